//! The tests of each function in one file, kept from one keystroke to the next.
//!
//! A test that was watched, and whose result holds, counts for the functions that it ran. Any other counts for those
//! that it can reach too. Who counts is worked out from the saved files, so a keystroke only asks how each test stands.

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::footprints::Search;
use super::naming::is_symbol;
use super::roster::Member;
use crate::graph::View;
use crate::graph::calls::{Place, Point, members};
use crate::languages::Unit;
use crate::model::{Aspect, FilePath, InputKey, Outcome, Status, TestId};
use crate::syntax::Facts;
use crate::syntax::symbols::{Kind, Names};
use crate::workspace::affected::takes_part;
use crate::workspace::cache::Binding;
use crate::workspace::state::State;

/// In the order in which they need attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Running,
    Failed,
    Stale,
    Passed,
    Skipped,
}

impl Standing {
    pub const ALL: [Standing; 5] =
        [Standing::Running, Standing::Failed, Standing::Stale, Standing::Passed, Standing::Skipped];

    fn of(outcome: &Outcome) -> Standing {
        match outcome.status {
            Status::Passed => Standing::Passed,
            Status::Failed => Standing::Failed,
            Status::Skipped => Standing::Skipped,
            Status::Unknown => Standing::Stale,
        }
    }
}

#[derive(Default)]
pub struct Coverage {
    /// The units that may have tests for the file, with the files that lead to it.
    units: Vec<Arc<dyn Unit>>,
    dependents: FxHashSet<FilePath>,
    /// The survey and the revision of the links that those were found at.
    located: Option<(u64, u64)>,

    /// The tests that count for any function.
    tests: Vec<Member>,
    /// By qualified name, indices into `tests`.
    functions: BTreeMap<String, FixedBitSet>,
    /// The state of the disk, the calls and the results that those were found at.
    counted: Option<(u64, u64, Arc<()>)>,
    /// By where a test starts, the functions that it can reach. It outlives an edit that changes no name.
    reached: FxHashMap<Vec<Place>, FixedBitSet>,

    /// Has a group for each function, and then one for the whole file.
    search: Search,

    /// The inputs that unsaved edits change, and the tests that rest on them.
    edited: Option<(Vec<InputKey>, FixedBitSet)>,
}

impl Coverage {
    /// The qualified name and the index of each function that is no test.
    pub fn functions_in(facts: &Facts, names: &Names) -> Vec<(String, u32)> {
        let is_test = |index: u32| facts.items.get(index as usize).is_some_and(|item| item.is_test);
        let all =
            (0..names.definitions.len() as u32).filter(|&it| names.definitions[it as usize].kind == Kind::Function);
        all.filter(|&it| is_symbol(names, it) && !is_test(it)).map(|it| (names.written(it), it)).collect()
    }

    /// Nothing for a function that the saved file does not have.
    pub fn tests_of(&self, function: &str) -> Option<&FixedBitSet> {
        self.functions.get(function)
    }

    pub fn id(&self, test: usize) -> String {
        TestId::format(&self.tests[test].file, &self.tests[test].test.name)
    }

    /// The units whose bindings `update` needs.
    pub fn units(&mut self, state: &State, file: &FilePath) -> Vec<Arc<dyn Unit>> {
        let now = Some((state.survey, state.sources.revision()));
        if std::mem::replace(&mut self.located, now) != now {
            let impact = state.sources.impact(&state.db, std::slice::from_ref(file));
            self.dependents = impact.files().into_iter().chain([file]).cloned().collect();
            let is_near = |unit: &&Arc<dyn Unit>| {
                let is_own = |it: &FilePath| it.is_within(&unit.id().folder) && unit.owns(it);
                unit.is_runnable() && self.dependents.iter().any(|it| is_own(it) && (it == file || unit.claims(it)))
            };
            self.units = state.units.iter().filter(is_near).cloned().collect();
            self.counted = None;
        }
        self.units.clone()
    }

    pub fn update(&mut self, state: &mut State, bindings: &[Binding], file: &FilePath) {
        let (disk, calls, results) = (state.revision, state.sources.calls_revision(), state.shelves.stamp.clone());
        match self.counted.replace((disk, calls, results.clone())) {
            Some(before) if (before.0, before.1) == (disk, calls) && Arc::ptr_eq(&before.2, &results) => return,
            Some(before) if before.1 == calls => {}
            _ => self.reached.clear(),
        }
        let mut functions: BTreeMap<String, Vec<Place>> = BTreeMap::new();
        let source = state.sources.facts(file).zip(state.sources.places(file));
        for (name, index) in source.iter().flat_map(|(facts, it)| Coverage::functions_in(facts, &it.symbols.names)) {
            functions.entry(name).or_default().push((file.clone(), index));
        }
        let (roster, used) = self.used(state, bindings, file, &functions.values().collect::<Vec<_>>());

        let mut sets = vec![FixedBitSet::new(); functions.len()];
        (self.tests, self.edited) = (Vec::new(), None);
        for (member, used) in roster.into_iter().zip(used).filter(|(_, used)| !used.is_clear()) {
            used.ones().for_each(|function| sets[function].grow_and_insert(self.tests.len()));
            self.tests.push(member);
        }
        self.functions = functions.into_keys().zip(sets).collect();
    }

    /// The tests that may count, and for each the functions that it counts for.
    fn used(
        &mut self,
        state: &mut State,
        bindings: &[Binding],
        file: &FilePath,
        functions: &[&Vec<Place>],
    ) -> (Vec<Member>, Vec<FixedBitSet>) {
        let keys = functions.iter().map(|places| places.iter().flat_map(|it| state.observable_keys(it)).collect());
        let mut keys: Vec<Vec<InputKey>> = keys.collect();
        let unwatched: FixedBitSet = (0..keys.len()).filter(|&it| keys[it].is_empty()).collect();
        // A footprint takes the whole file where the probe lost track.
        let lost = keys.len();
        keys.push(vec![InputKey::Source(file.clone(), Aspect::Whole)]);
        self.search.turn_to(Search::new(keys));

        let is_shared = |binding: &Binding| {
            binding.unit.shared_sources(&state.sources.files(&state.db)).iter().any(|it| self.dependents.contains(it))
        };
        let is_shared: Vec<bool> = bindings.iter().map(is_shared).collect();
        let is_linked = |unit: usize, file: &FilePath| is_shared[unit] || self.dependents.contains(file);
        let (homes, mut observers) = (std::slice::from_ref(file), FxHashSet::default());
        for binding in bindings.iter().filter(|it| it.unit.observes_functions() && takes_part(&*it.unit, homes)) {
            state.bind(binding);
            observers.extend(self.search.files_in(state, &*binding.unit, file));
        }
        let roster = state.roster(bindings, homes, |unit, file| is_linked(unit, file) || observers.contains(file));
        let (mut used, mut open) = (Vec::new(), Vec::new());
        for (index, member) in roster.iter().enumerate() {
            let result = member.result.as_ref().filter(|_| bindings[member.unit].unit.observes_functions());
            let seen = result.map(|result| self.search.find(state, &result.seal.footprint));
            let is_watched = member.holds && seen.as_ref().is_some_and(|seen| !seen.contains(lost));
            used.push(seen.iter().flat_map(|it| it.ones()).filter(|&it| it != lost).collect::<FixedBitSet>());
            if is_linked(member.unit, &member.file)
                && !member.test.name.is_empty()
                && !(is_watched && unwatched.is_clear())
            {
                open.push((index, is_watched));
            }
        }

        let starts = state.starts(bindings, &open.iter().map(|&(index, _)| &roster[index]).collect::<Vec<_>>());
        self.walk(state, functions, &starts);
        for ((index, is_watched), start) in open.into_iter().zip(&starts) {
            used[index].extend(self.reached[start].ones().filter(|&it| !is_watched || unwatched.contains(it)));
        }
        (roster, used)
    }

    /// Fills in `reached` for the starts that it lacks.
    fn walk(&mut self, state: &State, functions: &[&Vec<Place>], starts: &[Vec<Place>]) {
        let is_new = |start: &&Vec<Place>| {
            !self.reached.contains_key(*start) && self.reached.insert(start.to_vec(), FixedBitSet::new()).is_none()
        };
        let new: Vec<&Vec<Place>> = starts.iter().filter(is_new).collect();
        let network = state.sources.network(&state.db, new.iter().copied().flatten().map(|(file, _)| file));
        let targets: Vec<Vec<Point>> = functions.iter().map(|places| network.points(places)).collect();
        let mut found = vec![FixedBitSet::new(); new.len()];
        network.spread(&new.iter().map(|start| network.points(start)).collect::<Vec<_>>(), false, |wave| {
            for (function, arrivals) in targets.iter().map(|targets| wave.arrivals(targets)).enumerate() {
                let bits = members(arrivals.by_call | arrivals.by_import);
                bits.for_each(|bit| found[wave.first + bit].grow_and_insert(function));
            }
        });
        self.reached.extend(new.into_iter().cloned().zip(found));
    }

    /// The tests that have each of `Standing::ALL`. `edits` are the inputs that unsaved buffers change, sorted.
    pub fn standings(&mut self, state: &mut State, bindings: &[Binding], edits: &[InputKey]) -> [FixedBitSet; 5] {
        if self.edited.as_ref().is_none_or(|(keys, _)| keys != edits) {
            let mut search = Search::new(vec![edits.to_vec()]);
            let results = self.tests.iter().enumerate().filter_map(|(index, it)| Some((index, it.result.as_ref()?)));
            let touched = results.filter(|(_, it)| !search.find(state, &it.seal.footprint).is_clear());
            self.edited = Some((edits.to_vec(), touched.map(|(index, _)| index).collect()));
        }
        let mut standings = Standing::ALL.map(|_| FixedBitSet::with_capacity(self.tests.len()));
        let mut index = 0;
        for tests in self.tests.chunk_by(|a, b| a.unit == b.unit) {
            let binding = &bindings[tests[0].unit];
            state.bind(binding);
            let (mut live, revision) = (FxHashMap::default(), edits.is_empty().then_some(state.revision));
            for member in tests {
                let look_up = || state.activity.live(binding.unit.id(), &member.file, revision);
                let live = live.entry(&member.file).or_insert_with(look_up);
                let is_edited = self.edited.as_ref().is_some_and(|(_, touched)| touched.contains(index));
                let result = member.result.as_ref().filter(|it| !is_edited && it.is_shown());
                let standing = match live.get(&member.test.name) {
                    Some(outcome) => outcome.as_ref().map_or(Standing::Running, Standing::of),
                    None => match result {
                        _ if state.fails_to_build(&*binding.unit, &member.file) => Standing::Stale,
                        Some(result) if state.holds(View::SAVED, &result.seal) => Standing::of(&result.outcome),
                        _ => Standing::Stale,
                    },
                };
                standings[standing as usize].insert(index);
                index += 1;
            }
        }
        standings
    }
}
