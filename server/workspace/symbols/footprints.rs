//! Looks for inputs in recorded footprints, which is how tctx knows what a test was seen to run.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::Holders;
use crate::graph::calls::Place;
use crate::languages::Unit;
use crate::model::{Aspect, Digest, FilePath, InputKey};
use crate::syntax::SectionKind;
use crate::syntax::symbols::FILE;
use crate::workspace::state::State;

/// Says which of several groups of inputs a footprint has one of. Each part is looked at once.
#[derive(Default)]
pub struct Search {
    groups: FxHashMap<InputKey, Vec<usize>>,
    found: FxHashMap<Digest, Arc<FixedBitSet>>,
    holders: Option<Holders>,
    none: Arc<FixedBitSet>,
}

impl Search {
    pub fn new(groups: Vec<Vec<InputKey>>) -> Search {
        let mut search = Search::default();
        for (index, keys) in groups.into_iter().enumerate() {
            keys.into_iter().for_each(|key| search.groups.entry(key).or_default().push(index));
        }
        search
    }

    /// Keeps what it has found, if the other looks for the same.
    pub fn turn_to(&mut self, other: Search) {
        if self.groups != other.groups {
            *self = other;
        }
    }

    /// The unit's test files that have a stored result with one of the inputs, which are all of this file.
    /// The unit must have been bound.
    pub fn files_in(&mut self, state: &mut State, unit: &dyn Unit, file: &FilePath) -> FxHashSet<FilePath> {
        state.load_results(unit, std::slice::from_ref(file), |_| true);
        state.files_resting_on(unit, self.holders.insert(state.footprints.holders(self.groups.keys())))
    }

    /// The footprint must have been loaded.
    pub fn find(&mut self, state: &State, footprint: &Digest) -> Arc<FixedBitSet> {
        if let Some(known) = self.found.get(footprint).or(self.groups.is_empty().then_some(&self.none)) {
            return known.clone();
        }
        let holders = self.holders.get_or_insert_with(|| state.footprints.holders(self.groups.keys()));
        state.footprints.fold(footprint, holders, &mut self.found, |part, known| {
            let mut all = self.none.clone();
            for inner in part.parts().filter_map(|part| known.get(part)) {
                if all.is_subset(inner) {
                    all = inner.clone();
                } else if !inner.is_subset(&all) {
                    Arc::make_mut(&mut all).union_with(inner);
                }
            }
            for &group in part.inputs().filter_map(|key| self.groups.get(&key)).flatten() {
                Arc::make_mut(&mut all).grow_and_insert(group);
            }
            all
        });
        self.found.get(footprint).unwrap_or(&self.none).clone()
    }
}

impl State {
    /// The inputs that a footprint has if its test was seen to use a definition.
    pub(super) fn observable_keys(&self, (file, index): &Place) -> Vec<InputKey> {
        let Some(places) = self.sources.places(file) else { return Vec::new() };
        let Some(span) = places.symbols.spans.get(*index as usize).filter(|_| *index != FILE) else {
            return Vec::new();
        };
        let is_inside = |first, last| span.first_line <= first && last <= span.last_line;
        let inside = places.sections.iter().filter(|it| is_inside(it.definition.first_line, it.definition.last_line));
        let aspects = inside.filter_map(|section| match section.kind {
            SectionKind::Body => Some(Aspect::Body(section.name.clone())),
            SectionKind::Value => Some(Aspect::Named(section.name.clone())),
            _ => None,
        });
        aspects.map(|aspect| InputKey::Source(file.clone(), aspect)).collect()
    }
}
