//! Footprints as salsa inputs, and their dep_hashes as a query over the present fingerprint of each input.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use salsa::Setter;

use super::Database;
use crate::model::{Digest, InputKey, Part};

#[salsa::input]
struct Input {
    #[returns(copy)]
    fingerprint: Digest,
}

#[salsa::input]
struct Footprint {
    inputs: Vec<Input>,
    parts: Vec<Footprint>,
}

/// Whose files are meant: those on disk, or those on disk under one editor's unsaved buffers.
#[salsa::input]
pub struct View {
    overrides: Overrides,
}

#[derive(Clone, Default, PartialEq)]
pub struct Overrides(FxHashMap<Input, Digest>);

#[salsa::tracked(returns(copy))]
fn dep_hash(db: &dyn salsa::Database, view: View, footprint: Footprint) -> Digest {
    Digest::of_value(&state(db, view, footprint))
}

/// What a dep_hash is the hash of: the inputs' fingerprints, then the parts' dep_hashes.
fn state(db: &dyn salsa::Database, view: View, footprint: Footprint) -> Vec<Digest> {
    let overrides = &view.overrides(db).0;
    let inputs =
        footprint.inputs(db).iter().map(|input| overrides.get(input).copied().unwrap_or(input.fingerprint(db)));
    inputs.chain(footprint.parts(db).iter().map(|&part| dep_hash(db, view, part))).collect()
}

#[derive(Default)]
pub struct Footprints {
    inputs: FxHashMap<InputKey, Input>,
    parts: FxHashMap<Digest, (Footprint, Arc<Part>)>,
    /// The dep_hashes that salsa has confirmed since the last change.
    confirmed: FxHashMap<(View, Footprint), Digest>,
}

impl Footprints {
    pub fn new_view(db: &Database) -> View {
        View::new(db, Overrides::default())
    }

    pub fn set_overrides(&mut self, db: &mut Database, view: View, overrides: Vec<(InputKey, Digest)>) {
        let known = overrides.into_iter().filter_map(|(key, fingerprint)| Some((*self.inputs.get(&key)?, fingerprint)));
        let overrides = Overrides(known.filter(|(input, fingerprint)| input.fingerprint(db) != *fingerprint).collect());
        if *view.overrides(db) != overrides {
            view.set_overrides(db).to(overrides);
            self.confirmed.retain(|(other, _), _| *other != view);
        }
    }

    /// Whether the input is known, and has another fingerprint on disk.
    pub fn differs(&self, db: &Database, key: &InputKey, fingerprint: &Digest) -> bool {
        self.inputs.get(key).is_some_and(|input| input.fingerprint(db) != *fingerprint)
    }

    pub fn has_input(&self, key: &InputKey) -> bool {
        self.inputs.contains_key(key)
    }

    pub fn set_input(&mut self, db: &mut Database, key: &InputKey, fingerprint: Digest) {
        match self.inputs.get(key) {
            None => drop(self.inputs.insert(key.clone(), Input::new(db, fingerprint))),
            Some(input) if input.fingerprint(db) == fingerprint => {}
            Some(input) => {
                input.set_fingerprint(db).to(fingerprint);
                self.confirmed.clear();
            }
        }
    }

    pub fn part(&self, id: &Digest) -> Option<&Arc<Part>> {
        self.parts.get(id).map(|(_, part)| part)
    }

    /// Works out a value for each part below a footprint that has none yet, after those of its own parts.
    pub fn fold<T>(
        &self,
        footprint: &Digest,
        values: &mut FxHashMap<Digest, T>,
        value_of: impl Fn(&Part, &FxHashMap<Digest, T>) -> T,
    ) {
        let mut pending = vec![(*footprint, false)];
        while let Some((id, parts_done)) = pending.pop() {
            let Some(part) = self.part(&id).filter(|_| !values.contains_key(&id)) else { continue };
            if parts_done {
                values.insert(id, value_of(part, values));
            } else {
                pending.push((id, true));
                pending.extend(part.parts.iter().map(|&part| (part, false)));
            }
        }
    }

    /// Does nothing unless the part's inputs have been set and its parts added.
    pub fn add(&mut self, db: &Database, id: Digest, part: Arc<Part>) {
        let inputs = part.inputs.iter().map(|key| self.inputs.get(key).copied()).collect();
        let parts = part.parts.iter().map(|id| Some(self.parts.get(id)?.0)).collect();
        if let (Some(inputs), Some(parts)) = (inputs, parts) {
            self.parts.entry(id).or_insert_with(|| (Footprint::new(db, inputs, parts), part));
        }
    }

    pub fn dep_hash(&mut self, db: &Database, view: View, id: &Digest) -> Option<Digest> {
        let footprint = self.parts.get(id)?.0;
        if let Some(&hash) = self.confirmed.get(&(view, footprint)) {
            return Some(hash);
        }
        // Parts first, so that salsa never recurses by more than one: a long import chain would overflow the stack.
        let mut pending = vec![(footprint, false)];
        while let Some((next, parts_done)) = pending.pop() {
            if parts_done {
                self.confirmed.insert((view, next), dep_hash(db, view, next));
            } else if !self.confirmed.contains_key(&(view, next)) {
                pending.push((next, true));
                pending.extend(next.parts(db).iter().map(|&part| (part, false)));
            }
        }
        self.confirmed.get(&(view, footprint)).copied()
    }

    /// The fingerprints of a part's inputs, then the dep_hashes of its parts.
    pub fn state(&mut self, db: &Database, view: View, id: &Digest) -> Option<Vec<Digest>> {
        self.dep_hash(db, view, id)?;
        Some(state(db, view, self.parts.get(id)?.0))
    }
}
