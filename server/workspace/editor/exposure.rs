//! Which results the unsaved buffers can bear on. Without this, each keystroke would hash every footprint again.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::Footprints;
use crate::model::{Digest, InputKey};
use crate::workspace::cache::FileVerdict;

#[derive(Default)]
pub struct Exposure {
    /// Those in unsaved buffers. Typing changes their fingerprints, and rarely the set.
    inputs: FxHashSet<InputKey>,
    /// Whether each footprint has one of them, at any depth.
    known: FxHashMap<Digest, bool>,
}

impl Exposure {
    pub fn set_inputs(&mut self, inputs: FxHashSet<InputKey>) {
        if inputs != self.inputs {
            *self = Exposure { inputs, known: FxHashMap::default() };
        }
    }

    /// If not, whatever holds of the file's verdict on disk also holds in the editor.
    pub fn touches(&mut self, footprints: &Footprints, verdict: &FileVerdict) -> bool {
        let results = verdict.tests.iter().filter_map(|test| Some(&test.result.as_ref()?.seal));
        let mut seals = verdict.record.iter().map(|record| &record.seal).chain(results);
        seals.any(|seal| self.is_exposed(footprints, seal.footprint))
    }

    fn is_exposed(&mut self, footprints: &Footprints, footprint: Digest) -> bool {
        footprints.fold(&footprint, &mut self.known, |part, known| {
            part.parts.iter().any(|below| known[below]) || part.inputs.iter().any(|input| self.inputs.contains(input))
        });
        // One that is not loaded may hold anything.
        self.known.get(&footprint).is_none_or(|&is_exposed| is_exposed)
    }
}
