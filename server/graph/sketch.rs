//! Which footprints may have an input that a path decides, in a form that is quick to read back.
//!
//! Loading every footprint of a large suite takes a second. With a sketch that an earlier daemon left, only those that a
//! question is about are loaded. A part never changes, so a sketch can be incomplete but not out of date.

use std::hash::BuildHasher;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use crate::model::{Digest, FilePath, InputKey};

/// Parts go by numbers.
#[derive(Default, Serialize, Deserialize)]
pub struct Sketch {
    pub(super) footprints: FxHashMap<Digest, u32>,
    /// The parts that hold part `n` are `holders[first_holder[n]..first_holder[n + 1]]`.
    pub(super) first_holder: Vec<u32>,
    pub(super) holders: Vec<u32>,
    /// The subject of each input with a part that has it, sorted.
    pub(super) subjects: Vec<(u32, u32)>,
}

/// The hash of what an input is about. Two that share one only make an answer wider.
pub(super) fn subjects_of(key: &InputKey) -> impl Iterator<Item = u32> {
    let entries = match key {
        InputKey::Stem { folder, stem } | InputKey::Variants { folder, stem } => Some(subject(folder, start(stem))),
        InputKey::Listing(folder) | InputKey::Entries { folder, .. } => Some(subject(folder, ANY_NAME)),
        InputKey::Files(_) => Some(subject(ANY_NAME, ANY_NAME)),
        _ => None,
    };
    key.path().map(|path| subject(path, ITSELF)).into_iter().chain(entries)
}

/// No name has a slash.
const ANY_NAME: &str = "/";
const ITSELF: &str = "//";

fn subject(path: &str, name: &str) -> u32 {
    FxBuildHasher.hash_one((path, name)) as u32
}

/// What a stem has in common with each name that it covers.
fn start(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

impl Sketch {
    pub fn covers(&self, footprint: &Digest) -> bool {
        self.footprints.contains_key(footprint)
    }

    /// Those of its footprints that a change to these paths may bear on.
    pub fn near(&self, changed: &[FilePath]) -> impl Iterator<Item = &Digest> {
        let mut pending = Vec::new();
        for path in changed {
            let folder = path.parent().unwrap_or_default();
            let places = [(&**path, ITSELF), (&folder, start(path.name())), (&folder, ANY_NAME), (ANY_NAME, ANY_NAME)];
            for wanted in places.map(|(path, name)| subject(path, name)) {
                let from = &self.subjects[self.subjects.partition_point(|(subject, _)| *subject < wanted)..];
                pending.extend(from.iter().take_while(|(subject, _)| *subject == wanted).map(|(_, part)| *part));
            }
        }
        let mut found = FixedBitSet::with_capacity(self.first_holder.len());
        while let Some(part) = pending.pop().map(|part| part as usize) {
            if !found.put(part) {
                pending.extend(&self.holders[self.first_holder[part] as usize..self.first_holder[part + 1] as usize]);
            }
        }
        self.footprints.iter().filter(move |(_, part)| found.contains(**part as usize)).map(|(id, _)| id)
    }
}
