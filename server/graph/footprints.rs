//! Footprints as one graph over numbered inputs, and their dep_hashes over the present fingerprint of each.
//!
//! Each input and part knows the parts that hold it. A change forgets the dep_hashes above it and no others, so the cost
//! of an edit or a keystroke follows what it reaches and not the size of the suite.

use std::sync::atomic::{AtomicU32, Ordering};

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::sketch::{Sketch, subjects_of};
use crate::model::{Digest, FilePath, InputKey, Part};

/// Indices into `Footprints::inputs` or `Footprints::parts`. Most lists are short.
type Indices = SmallVec<[u32; 4]>;

struct Input {
    fingerprint: Digest,
    holders: Indices,
}

struct Node {
    inputs: Box<[u32]>,
    parts: Box<[u32]>,
    holders: Indices,
    /// On disk. A part has one only while all those below it do.
    dep_hash: Option<Digest>,
}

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
    inputs: IndexMap<InputKey, Input, FxBuildHasher>,
    parts: IndexMap<Digest, Node, FxBuildHasher>,
    by_path: FxHashMap<FilePath, Indices>,
    overlays: FxHashMap<View, Overlay>,
    generation: u64,
}

#[derive(Clone, Copy)]
pub struct KnownPart<'a> {
    all: &'a Footprints,
    node: &'a Node,
}

impl<'a> KnownPart<'a> {
    pub fn inputs(self) -> impl Iterator<Item = &'a InputKey> {
        self.node.inputs.iter().map(|&input| self.all.key(input))
    }

    pub fn parts(self) -> impl Iterator<Item = &'a Digest> {
        self.node.parts.iter().filter_map(|&part| Some(self.all.parts.get_index(part as usize)?.0))
    }
}

/// The parts that have one of some inputs, at any depth, among those that were known when it was made.
#[derive(Default)]
pub struct Holders(FixedBitSet);

impl Footprints {
    fn key(&self, input: u32) -> &InputKey {
        self.inputs.get_index(input as usize).expect("no input is ever removed").0
    }

    fn node(&self, part: u32) -> &Node {
        &self.parts[part as usize]
    }

    pub fn set_overrides(&mut self, view: View, overrides: Vec<(InputKey, Digest)>) {
        let differing = overrides.into_iter().filter_map(|(key, fingerprint)| {
            let (index, _, input) = self.inputs.get_full(&key)?;
            (input.fingerprint != fingerprint).then_some((index as u32, fingerprint))
        });
        let fingerprints: FxHashMap<u32, Digest> = differing.collect();
        if fingerprints.is_empty() {
            self.overlays.remove(&view);
        } else if self.overlays.get(&view).is_none_or(|overlay| overlay.fingerprints != fingerprints) {
            let exposed = self.above(fingerprints.keys().copied());
            self.overlays.insert(view, Overlay { fingerprints, exposed, dep_hashes: FxHashMap::default() });
        }
    }

    /// Whether the footprint may hash differently in the view and on disk. One that is not known may hold anything.
    pub fn is_exposed(&self, view: View, footprint: &Digest) -> bool {
        let is_exposed = |part| self.overlays.get(&view).is_some_and(|overlay| overlay.exposed.contains(part));
        self.parts.get_index_of(footprint).is_none_or(is_exposed)
    }

    pub fn holders<'a>(&self, keys: impl Iterator<Item = &'a InputKey>) -> Holders {
        Holders(self.above(keys.filter_map(|key| Some(self.inputs.get_index_of(key)? as u32))))
    }

    pub fn ids_of<'a>(&'a self, holders: &'a Holders) -> impl Iterator<Item = &'a Digest> {
        holders.0.ones().filter_map(|part| Some(self.parts.get_index(part)?.0))
    }

    /// Of those of these footprints that are known.
    pub fn sketch<'a>(&self, footprints: impl Iterator<Item = &'a Digest>) -> Sketch {
        let mut sketch = Sketch { first_holder: vec![0], ..Sketch::default() };
        sketch.footprints.extend(footprints.filter_map(|id| Some((*id, self.parts.get_index_of(id)? as u32))));
        for node in self.parts.values() {
            sketch.holders.extend(&node.holders);
            sketch.first_holder.push(sketch.holders.len() as u32);
        }
        for (key, input) in &self.inputs {
            let with_holders = |subject| input.holders.iter().map(move |&part| (subject, part));
            sketch.subjects.extend(subjects_of(key).flat_map(with_holders));
        }
        sketch.subjects.sort_unstable();
        sketch.subjects.dedup();
        sketch
    }

    fn above(&self, inputs: impl Iterator<Item = u32>) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.parts.len());
        let mut pending: Vec<u32> = inputs.flat_map(|input| &self.inputs[input as usize].holders).copied().collect();
        while let Some(part) = pending.pop() {
            if !found.put(part as usize) {
                pending.extend(&self.node(part).holders);
            }
        }
        found
    }

    /// Whether the input is known, and has another fingerprint on disk.
    pub fn differs(&self, key: &InputKey, fingerprint: &Digest) -> bool {
        self.inputs.get(key).is_some_and(|input| input.fingerprint != *fingerprint)
    }

    pub fn has_input(&self, key: &InputKey) -> bool {
        self.inputs.contains_key(key)
    }

    /// The known inputs that this path decides.
    pub fn keys_of(&self, path: &FilePath) -> impl Iterator<Item = &InputKey> + use<'_> {
        self.by_path.get(path).into_iter().flatten().map(|&input| self.key(input))
    }

    /// Those that decide a known input.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &FilePath> {
        self.by_path.keys()
    }

    pub fn names(&self, path: &FilePath) -> bool {
        self.by_path.contains_key(path)
    }

    pub fn names_source(&self, path: &FilePath) -> bool {
        self.keys_of(path).any(|key| matches!(key, InputKey::Source(..)))
    }

    pub fn set_input(&mut self, key: &InputKey, fingerprint: Digest) {
        let Some(input) = self.inputs.get_mut(key) else { return self.add_input(key.clone(), fingerprint) };
        if std::mem::replace(&mut input.fingerprint, fingerprint) == fingerprint {
            return;
        }
        self.generation += 1;
        let mut pending = input.holders.to_vec();
        while let Some(part) = pending.pop() {
            let node = &mut self.parts[part as usize];
            if node.dep_hash.take().is_some() {
                pending.extend(&node.holders);
            }
        }
        self.overlays.values_mut().for_each(|overlay| overlay.dep_hashes.clear());
    }

    fn add_input(&mut self, mut key: InputKey, fingerprint: Digest) {
        if let Some(path) = key.path_mut() {
            let entry = self.by_path.entry(path.clone());
            // The keys of one path share its text.
            *path = entry.key().clone();
            entry.or_default().push(self.inputs.len() as u32);
        }
        self.inputs.insert(key, Input { fingerprint, holders: Indices::new() });
    }

    /// Goes up whenever a dep_hash on disk may have changed.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Each once.
    pub fn inputs_below<'a>(&self, footprints: impl Iterator<Item = &'a Digest>) -> Vec<&InputKey> {
        let mut pending: Vec<u32> = footprints.filter_map(|id| Some(self.parts.get_index_of(id)? as u32)).collect();
        let (mut seen, mut found) = (FixedBitSet::with_capacity(self.parts.len()), FixedBitSet::new());
        while let Some(part) = pending.pop() {
            if !seen.put(part as usize) {
                found.extend(self.node(part).inputs.iter().map(|&input| input as usize));
                pending.extend(&self.node(part).parts);
            }
        }
        found.ones().map(|input| self.key(input as u32)).collect()
    }

    pub fn part(&self, id: &Digest) -> Option<KnownPart<'_>> {
        self.parts.get(id).map(|node| KnownPart { all: self, node })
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
        let is_wanted = |part: &usize| *part >= within.0.len() || within.0.contains(*part);
        let mut pending = Vec::from_iter(self.parts.get_index_of(footprint).filter(is_wanted).map(|it| (it, false)));
        while let Some((part, parts_done)) = pending.pop() {
            let Some((id, node)) = self.parts.get_index(part).filter(|(id, _)| !values.contains_key(*id)) else {
                continue;
            };
            if parts_done {
                values.insert(*id, value_of(KnownPart { all: self, node }, values));
            } else {
                pending.push((part, true));
                pending.extend(node.parts.iter().map(|&it| it as usize).filter(is_wanted).map(|it| (it, false)));
            }
        }
    }

    /// Does nothing unless the part's inputs have been set and its parts added.
    pub fn add(&mut self, id: Digest, part: &Part) {
        let inputs: Option<Box<[u32]>> =
            part.inputs.iter().map(|it| Some(self.inputs.get_index_of(it)? as u32)).collect();
        let parts: Option<Box<[u32]>> = part.parts.iter().map(|it| Some(self.parts.get_index_of(it)? as u32)).collect();
        let (Some(inputs), Some(parts), false) = (inputs, parts, self.parts.contains_key(&id)) else { return };
        let index = self.parts.len();
        inputs.iter().for_each(|&input| self.inputs[input as usize].holders.push(index as u32));
        parts.iter().for_each(|&below| self.parts[below as usize].holders.push(index as u32));
        for Overlay { fingerprints, exposed, .. } in self.overlays.values_mut() {
            if inputs.iter().any(|input| fingerprints.contains_key(input))
                || parts.iter().any(|&below| exposed.contains(below as usize))
            {
                exposed.grow_and_insert(index);
            }
        }
        self.parts.insert(id, Node { inputs, parts, holders: Indices::new(), dep_hash: None });
    }

    pub fn dep_hash(&mut self, view: View, id: &Digest) -> Option<Digest> {
        let top = self.parts.get_index_of(id)? as u32;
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
                    None => self.parts[part as usize].dep_hash = Some(hash),
                }
            } else if self.known_hash(view, part).is_none() {
                pending.push((part, true));
                pending.extend(self.node(part).parts.iter().map(|&below| (below, false)));
            }
        }
        self.known_hash(view, top)
    }

    fn known_hash(&self, view: View, part: u32) -> Option<Digest> {
        match self.overlays.get(&view).filter(|overlay| overlay.exposed.contains(part as usize)) {
            Some(overlay) => overlay.dep_hashes.get(&part).copied(),
            None => self.node(part).dep_hash,
        }
    }

    /// What a dep_hash is the hash of: the fingerprints of a part's inputs, then the dep_hashes of its parts.
    pub fn state(&mut self, view: View, id: &Digest) -> Option<Vec<Digest>> {
        self.dep_hash(view, id)?;
        self.state_of(view, self.parts.get_index_of(id)? as u32)
    }

    fn state_of(&self, view: View, part: u32) -> Option<Vec<Digest>> {
        let (node, overlay) = (self.node(part), self.overlays.get(&view));
        let fingerprint = |input: &u32| {
            let unsaved = overlay.and_then(|overlay| overlay.fingerprints.get(input));
            Some(*unsaved.unwrap_or(&self.inputs[*input as usize].fingerprint))
        };
        node.inputs
            .iter()
            .map(fingerprint)
            .chain(node.parts.iter().map(|&below| self.known_hash(view, below)))
            .collect()
    }
}
