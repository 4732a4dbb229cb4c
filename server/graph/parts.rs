//! The parts of footprints by number, and which of them hold each part and each input. Nothing is ever removed.

use std::hash::BuildHasher;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::keys::NONE;
use super::slack::trim;
use crate::model::Digest;

struct Node {
    id: Digest,
    /// Where its edges to inputs, and then those to parts, end in `Parts::edges`. They follow those of the node before.
    ends: [u32; 2],
    /// The last edge that leads to it.
    held_by: u32,
}

struct Edge {
    holder: u32,
    /// An input or a part.
    held: u32,
    /// The edge before it that leads there too.
    previous: u32,
}

#[derive(Default)]
pub(super) struct Parts {
    nodes: Vec<Node>,
    numbers: HashTable<u32>,
    edges: Vec<Edge>,
    /// By input, the last edge that leads to it.
    inputs_held_by: Vec<u32>,
}

impl Parts {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn find(&self, id: &Digest) -> Option<u32> {
        self.numbers.find(FxBuildHasher.hash_one(id), |&part| self.id(part) == id).copied()
    }

    pub fn id(&self, part: u32) -> &Digest {
        &self.nodes[part as usize].id
    }

    /// The part must be new. It gets the next number.
    pub fn push(&mut self, id: Digest, inputs: &[u32], parts: &[u32]) {
        let holder = self.nodes.len() as u32;
        let mut link = |held: u32, last: &mut u32| {
            let previous = std::mem::replace(last, self.edges.len() as u32);
            self.edges.push(Edge { holder, held, previous });
        };
        for &input in inputs {
            self.inputs_held_by.resize(self.inputs_held_by.len().max(input as usize + 1), NONE);
            link(input, &mut self.inputs_held_by[input as usize]);
        }
        parts.iter().for_each(|&part| link(part, &mut self.nodes[part as usize].held_by));
        let ends = [self.edges.len() - parts.len(), self.edges.len()].map(|end| end as u32);
        self.nodes.push(Node { id, ends, held_by: NONE });
        let hash = |part: &u32| FxBuildHasher.hash_one(self.nodes[*part as usize].id);
        self.numbers.insert_unique(hash(&holder), holder, hash);
    }

    pub fn trim(&mut self) {
        trim(&mut self.nodes);
        trim(&mut self.edges);
        trim(&mut self.inputs_held_by);
    }

    pub fn inputs_in(&self, part: u32) -> impl Iterator<Item = u32> + use<'_> {
        let start = part.checked_sub(1).map_or(0, |before| self.nodes[before as usize].ends[1]);
        self.held(start..self.nodes[part as usize].ends[0])
    }

    pub fn parts_in(&self, part: u32) -> impl Iterator<Item = u32> + use<'_> {
        let [start, end] = self.nodes[part as usize].ends;
        self.held(start..end)
    }

    fn held(&self, edges: Range<u32>) -> impl Iterator<Item = u32> + use<'_> {
        self.edges[edges.start as usize..edges.end as usize].iter().map(|edge| edge.held)
    }

    pub fn holders_of_input(&self, input: u32) -> impl Iterator<Item = u32> + use<'_> {
        self.holders(self.inputs_held_by.get(input as usize).copied().unwrap_or(NONE))
    }

    pub fn holders_of_part(&self, part: u32) -> impl Iterator<Item = u32> + use<'_> {
        self.holders(self.nodes[part as usize].held_by)
    }

    fn holders(&self, last: u32) -> impl Iterator<Item = u32> + use<'_> {
        let edge = |index: u32| self.edges.get(index as usize);
        std::iter::successors(edge(last), move |it| edge(it.previous)).map(|it| it.holder)
    }

    /// The parts that have one of these inputs, at any depth.
    pub fn above(&self, inputs: impl Iterator<Item = u32>) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.len());
        let mut pending: Vec<u32> = inputs.flat_map(|input| self.holders_of_input(input)).collect();
        while let Some(part) = pending.pop() {
            if !found.put(part as usize) {
                pending.extend(self.holders_of_part(part));
            }
        }
        found
    }

    /// The inputs that these parts have, at any depth.
    pub fn below(&self, mut pending: Vec<u32>) -> FixedBitSet {
        let mut seen = FixedBitSet::with_capacity(self.len());
        let mut found = FixedBitSet::with_capacity(self.inputs_held_by.len());
        while let Some(part) = pending.pop() {
            if !seen.put(part as usize) {
                self.inputs_in(part).for_each(|input| found.insert(input as usize));
                pending.extend(self.parts_in(part));
            }
        }
        found
    }
}
