//! Footprints as one graph over numbered inputs, and their dep_hashes over the present fingerprint of each.
//!
//! Each input and part knows the parts that hold it. A change forgets the dep_hashes above it and no others, so the cost
//! of an edit or a keystroke follows what it reaches and not the size of the suite.

use std::sync::atomic::{AtomicU32, Ordering};

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::keys::Keys;
use super::parts::Parts;
use super::sketch::{Sketch, subjects_of};
use super::slack::trim;
use crate::model::{Digest, FilePath, InputKey, Part};

/// Whose files are meant: those on disk, or those on disk under one editor's unsaved buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View(u32);

impl View {
    pub const SAVED: View = View(0);

    pub fn unused() -> View {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        View(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// How a view differs from the disk.
struct Overlay {
    fingerprints: FxHashMap<u32, Digest>,
    /// The parts above those inputs.
    exposed: FixedBitSet,
    dep_hashes: FxHashMap<u32, Digest>,
}

#[derive(Default)]
pub struct Footprints {
    keys: Keys,
    /// By input, on disk.
    fingerprints: Vec<Digest>,
    parts: Parts,
    /// By part, on disk. A part has one only while all those below it do.
    dep_hashes: Vec<Option<Digest>>,
    overlays: FxHashMap<View, Overlay>,
    generation: u64,
}

#[derive(Clone, Copy)]
pub struct KnownPart<'a> {
    all: &'a Footprints,
    number: u32,
}

impl<'a> KnownPart<'a> {
    pub fn inputs(self) -> impl Iterator<Item = InputKey> {
        self.all.parts.inputs_in(self.number).map(move |input| self.all.keys.get(input))
    }

    pub fn parts(self) -> impl Iterator<Item = &'a Digest> {
        self.all.parts.parts_in(self.number).map(move |part| self.all.parts.id(part))
    }
}

/// The parts that have one of some inputs, at any depth, among those that were known when it was made.
#[derive(Default)]
pub struct Holders(FixedBitSet);

impl Footprints {
    pub fn rest(&mut self) {
        self.keys.trim();
        self.parts.trim();
        trim(&mut self.fingerprints);
        trim(&mut self.dep_hashes);
    }

    pub fn set_overrides(&mut self, view: View, overrides: Vec<(InputKey, Digest)>) {
        let known = overrides.into_iter().filter_map(|(key, fingerprint)| Some((self.keys.find(&key)?, fingerprint)));
        let fingerprints: FxHashMap<u32, Digest> =
            known.filter(|(input, fingerprint)| self.fingerprints[*input as usize] != *fingerprint).collect();
        if fingerprints.is_empty() {
            self.overlays.remove(&view);
        } else if self.overlays.get(&view).is_none_or(|overlay| overlay.fingerprints != fingerprints) {
            let exposed = self.parts.above(fingerprints.keys().copied());
            self.overlays.insert(view, Overlay { fingerprints, exposed, dep_hashes: FxHashMap::default() });
        }
    }

    /// Whether the footprint may hash differently in the view and on disk. One that is not known may hold anything.
    pub fn is_exposed(&self, view: View, footprint: &Digest) -> bool {
        let is_exposed = |part| self.overlays.get(&view).is_some_and(|overlay| overlay.exposed.contains(part as usize));
        self.parts.find(footprint).is_none_or(is_exposed)
    }

    pub fn holders<'a>(&self, keys: impl Iterator<Item = &'a InputKey>) -> Holders {
        Holders(self.parts.above(keys.filter_map(|key| self.keys.find(key))))
    }

    pub fn ids_of<'a>(&'a self, holders: &'a Holders) -> impl Iterator<Item = &'a Digest> {
        holders.0.ones().map(|part| self.parts.id(part as u32))
    }

    /// Of those of these footprints that are known.
    pub fn sketch<'a>(&self, footprints: impl Iterator<Item = &'a Digest>) -> Sketch {
        let mut sketch = Sketch { first_holder: vec![0], ..Sketch::default() };
        sketch.footprints.extend(footprints.filter_map(|id| Some((*id, self.parts.find(id)?))));
        for part in 0..self.parts.len() as u32 {
            sketch.holders.extend(self.parts.holders_of_part(part));
            sketch.first_holder.push(sketch.holders.len() as u32);
        }
        for input in 0..self.fingerprints.len() as u32 {
            let with_holders = |subject| self.parts.holders_of_input(input).map(move |part| (subject, part));
            sketch.subjects.extend(subjects_of(&self.keys.get(input)).flat_map(with_holders));
        }
        sketch.subjects.sort_unstable();
        sketch.subjects.dedup();
        sketch
    }

    /// Whether the input is known, and has another fingerprint on disk.
    pub fn differs(&self, key: &InputKey, fingerprint: &Digest) -> bool {
        self.keys.find(key).is_some_and(|input| self.fingerprints[input as usize] != *fingerprint)
    }

    pub fn has_input(&self, key: &InputKey) -> bool {
        self.keys.find(key).is_some()
    }

    /// The known inputs that this path decides.
    pub fn keys_of(&self, path: &FilePath) -> impl Iterator<Item = InputKey> + use<'_> {
        self.keys.of(path).map(|input| self.keys.get(input))
    }

    /// Those that decide a known input.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &FilePath> {
        self.keys.paths()
    }

    pub fn names(&self, path: &FilePath) -> bool {
        self.keys.of(path).next().is_some()
    }

    pub fn names_source(&self, path: &FilePath) -> bool {
        self.keys_of(path).any(|key| matches!(key, InputKey::Source(..)))
    }

    pub fn set_input(&mut self, key: &InputKey, fingerprint: Digest) {
        let Some(input) = self.keys.find(key) else {
            self.keys.push(key);
            return self.fingerprints.push(fingerprint);
        };
        if std::mem::replace(&mut self.fingerprints[input as usize], fingerprint) == fingerprint {
            return;
        }
        self.generation += 1;
        let mut pending: Vec<u32> = self.parts.holders_of_input(input).collect();
        while let Some(part) = pending.pop() {
            if self.dep_hashes[part as usize].take().is_some() {
                pending.extend(self.parts.holders_of_part(part));
            }
        }
        self.overlays.values_mut().for_each(|overlay| overlay.dep_hashes.clear());
    }

    /// Goes up whenever a dep_hash on disk may have changed.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    fn below(&self, footprints: &[Digest]) -> impl Iterator<Item = u32> + use<> {
        let known = footprints.iter().filter_map(|id| self.parts.find(id));
        self.parts.below(known.collect()).into_ones().map(|input| input as u32)
    }

    /// Each once.
    pub fn inputs_below(&self, footprints: &[Digest]) -> Vec<InputKey> {
        self.below(footprints).map(|input| self.keys.get(input)).collect()
    }

    pub fn is_below(&self, key: &InputKey, footprint: &Digest) -> bool {
        self.keys.find(key).is_some_and(|wanted| self.below(&[*footprint]).any(|input| input == wanted))
    }

    /// The files of which these footprints have some aspect.
    pub fn sources_below(&self, footprints: &[Digest]) -> FxHashSet<&FilePath> {
        let mut sources = FxHashSet::default();
        for input in self.below(footprints) {
            let path = self.keys.path(input).filter(|path| !sources.contains(path));
            sources.extend(path.filter(|_| matches!(self.keys.get(input), InputKey::Source(..))));
        }
        sources
    }

    pub fn part(&self, id: &Digest) -> Option<KnownPart<'_>> {
        self.parts.find(id).map(|number| KnownPart { all: self, number })
    }

    /// Works out a value for each part below a footprint that has none yet, after those of its own parts. It passes over
    /// the parts that `within` rules out.
    pub fn fold<T>(
        &self,
        footprint: &Digest,
        within: &Holders,
        values: &mut FxHashMap<Digest, T>,
        value_of: impl Fn(KnownPart, &FxHashMap<Digest, T>) -> T,
    ) {
        let is_wanted = |part: &u32| *part as usize >= within.0.len() || within.0.contains(*part as usize);
        let mut pending = Vec::from_iter(self.parts.find(footprint).filter(is_wanted).map(|it| (it, false)));
        while let Some((number, parts_done)) = pending.pop() {
            let id = self.parts.id(number);
            if values.contains_key(id) {
                continue;
            }
            if parts_done {
                values.insert(*id, value_of(KnownPart { all: self, number }, values));
            } else {
                pending.push((number, true));
                pending.extend(self.parts.parts_in(number).filter(is_wanted).map(|it| (it, false)));
            }
        }
    }

    /// Does nothing unless the part's inputs have been set and its parts added.
    pub fn add(&mut self, id: Digest, part: &Part) {
        let inputs: Option<Vec<u32>> = part.inputs.iter().map(|key| self.keys.find(key)).collect();
        let parts: Option<Vec<u32>> = part.parts.iter().map(|below| self.parts.find(below)).collect();
        let (Some(inputs), Some(parts), None) = (inputs, parts, self.parts.find(&id)) else { return };
        for Overlay { fingerprints, exposed, .. } in self.overlays.values_mut() {
            if inputs.iter().any(|input| fingerprints.contains_key(input))
                || parts.iter().any(|&below| exposed.contains(below as usize))
            {
                exposed.grow_and_insert(self.parts.len());
            }
        }
        self.parts.push(id, &inputs, &parts);
        self.dep_hashes.push(None);
    }

    pub fn dep_hash(&mut self, view: View, id: &Digest) -> Option<Digest> {
        let top = self.parts.find(id)?;
        if let Some(hash) = self.known_hash(view, top) {
            return Some(hash);
        }
        // Without recursion: a long chain of imports would overflow the stack.
        let mut pending = vec![(top, false)];
        while let Some((part, parts_done)) = pending.pop() {
            if parts_done {
                let hash = Digest::of_value(&self.state_of(view, part)?);
                match self.overlays.get_mut(&view).filter(|overlay| overlay.exposed.contains(part as usize)) {
                    Some(overlay) => drop(overlay.dep_hashes.insert(part, hash)),
                    None => self.dep_hashes[part as usize] = Some(hash),
                }
            } else if self.known_hash(view, part).is_none() {
                pending.push((part, true));
                pending.extend(self.parts.parts_in(part).map(|below| (below, false)));
            }
        }
        self.known_hash(view, top)
    }

    fn known_hash(&self, view: View, part: u32) -> Option<Digest> {
        match self.overlays.get(&view).filter(|overlay| overlay.exposed.contains(part as usize)) {
            Some(overlay) => overlay.dep_hashes.get(&part).copied(),
            None => self.dep_hashes[part as usize],
        }
    }

    /// What a dep_hash is the hash of: the fingerprints of a part's inputs, then the dep_hashes of its parts.
    pub fn state(&mut self, view: View, id: &Digest) -> Option<Vec<Digest>> {
        self.dep_hash(view, id)?;
        self.state_of(view, self.parts.find(id)?)
    }

    fn state_of(&self, view: View, part: u32) -> Option<Vec<Digest>> {
        let overlay = self.overlays.get(&view);
        let fingerprint = |input: u32| {
            let unsaved = overlay.and_then(|overlay| overlay.fingerprints.get(&input));
            Some(*unsaved.unwrap_or(&self.fingerprints[input as usize]))
        };
        let below = self.parts.parts_in(part).map(|below| self.known_hash(view, below));
        self.parts.inputs_in(part).map(fingerprint).chain(below).collect()
    }
}
