//! Looks up what is known of a test file today, among the records of its slot.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::census::Census;
use super::doubts::Doubts;
use crate::graph::View;
use crate::languages::{SourceFile, Unit};
use crate::model::{
    Config, Digest, Discovery, Entry, Failure, FilePath, ListedTest, Record, Seal, Slot, Status, TestResult, UnitId,
};
use crate::syntax::{Role, Span};
use crate::workspace::disk::Kind;
use crate::workspace::state::State;

/// The store's records, once read. Dropped whole when another process writes to the store.
#[derive(Default)]
pub struct Shelves {
    slots: FxHashMap<Slot, Shelved>,
    discoveries: FxHashMap<Slot, Arc<[Arc<Discovery>]>>,
    builds: FxHashMap<Slot, Arc<[Arc<Seal>]>>,
    /// For a unit: the survey and the patterns that its candidates were worked out from.
    candidates: FxHashMap<UnitId, Candidates>,
    /// For a unit: the files of a discovery that are not among some candidates.
    strays: FxHashMap<UnitId, Strays>,
    pub(super) censuses: FxHashMap<UnitId, Census>,
    /// Parts that were found in the store, with all below them, since results were last taken from elsewhere.
    pub stored_footprints: FxHashSet<Digest>,
    /// The same allocation for as long as no record has come or gone.
    pub stamp: Arc<()>,
}

struct Shelved {
    /// Newest first.
    records: Arc<[Arc<Record>]>,
    /// Worked out for the first verdict.
    doubts: OnceCell<Option<Arc<Doubts>>>,
    /// The record that last held on disk. After a revert it is not the newest, and it is the one to measure changes from.
    last_valid: Option<Arc<Record>>,
    /// The generation of the footprints at which that record gave every verdict, with no doubt.
    held_whole_at: Option<u64>,
}

struct Candidates {
    survey: u64,
    patterns: Option<Vec<String>>,
    files: Arc<BTreeSet<FilePath>>,
}

struct Strays {
    discovery: Arc<Discovery>,
    candidates: Arc<BTreeSet<FilePath>>,
    files: Vec<FilePath>,
}

impl Shelves {
    /// Those of the results that have been read.
    pub fn footprints(&self) -> impl Iterator<Item = &Digest> {
        let entries = self.slots.values().flat_map(|slot| slot.records.iter()).flat_map(|record| &record.entries);
        entries.filter_map(|entry| Some(&entry.result.as_ref()?.seal.footprint))
    }

    pub fn forget(&mut self, slot: &Slot) {
        self.stamp = Arc::default();
        self.slots.remove(slot);
        self.discoveries.remove(slot);
        self.builds.remove(slot);
    }
}

pub struct FileVerdict {
    pub slot: Slot,
    /// The record that lists the tests, or failing that the last one that did.
    pub record: Option<Arc<Record>>,
    /// The runner would list the same tests today. Otherwise `tests` is a guess from the source and older records.
    pub is_listed: bool,
    pub tests: Vec<TestVerdict>,
}

impl FileVerdict {
    /// The record that lists the tests has a result that holds for each.
    fn is_whole_record(&self) -> bool {
        let is_own = |(test, entry): (&TestVerdict, &Entry)| {
            test.current().zip(entry.result.as_ref()).is_some_and(|(given, own)| Arc::ptr_eq(given, own))
        };
        self.is_listed && self.record.as_ref().is_some_and(|record| self.tests.iter().zip(&record.entries).all(is_own))
    }

    pub fn seals(&self) -> impl Iterator<Item = &Seal> {
        let results = self.tests.iter().filter_map(|test| Some(&test.result.as_ref()?.seal));
        self.record.iter().map(|record| &record.seal).chain(results)
    }

    /// Why the file's tests cannot be listed today.
    pub fn error(&self) -> Option<&Arc<Failure>> {
        self.record.as_ref().filter(|_| self.is_listed)?.error.as_ref()
    }
}

#[derive(Clone)]
pub struct TestVerdict {
    pub test: Arc<ListedTest>,
    /// The result that holds today, or failing that the last one.
    pub result: Option<Arc<TestResult>>,
    pub holds: bool,
}

impl TestVerdict {
    pub fn current(&self) -> Option<&Arc<TestResult>> {
        self.result.as_ref().filter(|_| self.holds)
    }

    pub fn status(&self) -> Status {
        self.current().map_or(Status::Unknown, |result| result.outcome.status)
    }
}

/// The slot of a unit's discovery. No test file has the empty path.
pub fn discovery_slot(unit: &UnitId, invocation: &Arc<[String]>) -> Slot {
    Slot { unit: unit.clone(), file: FilePath::root(), invocation: invocation.clone() }
}

/// The slot of the states in which a unit is known to compile. No test file has that path.
pub fn build_slot(unit: &dyn Unit) -> Slot {
    let invocation = unit.variant().map(|variant| variant.build_key[..].into()).unwrap_or_default();
    Slot { unit: unit.id().clone(), file: "/".into(), invocation }
}

impl State {
    /// The unit must have been bound.
    pub fn is_built(&mut self, unit: &dyn Unit) -> bool {
        // The build of the whole unit covers that of a part.
        let is_part = unit.variant().is_some_and(|variant| variant.key.is_empty());
        let whole = is_part.then(|| Slot { invocation: Arc::default(), ..build_slot(unit) });
        whole.into_iter().chain([build_slot(unit)]).any(|slot| {
            let known = self.shelves.builds.entry(slot).or_insert_with_key(|it| self.store.records(it).into());
            known.clone().iter().any(|seal| self.holds(View::SAVED, seal))
        })
    }

    /// Whether the file's last build failed, and none is known to work today. A run would then serve none of its results.
    pub fn fails_to_build(&mut self, unit: &dyn Unit, file: &FilePath) -> bool {
        let is_hidden = self.activity.hidden.get(unit.id()).is_some_and(|hidden| hidden.covers(file));
        unit.is_compiled() && is_hidden && !self.is_built(unit)
    }

    /// Newest first.
    pub fn records(&mut self, slot: &Slot) -> Arc<[Arc<Record>]> {
        self.shelved(slot).records.clone()
    }

    fn shelved(&mut self, slot: &Slot) -> &mut Shelved {
        self.shelves.slots.entry(slot.clone()).or_insert_with(|| Shelved {
            records: self.store.records(slot).into(),
            doubts: OnceCell::new(),
            last_valid: None,
            held_whole_at: None,
        })
    }

    /// The unit's discovery that holds today, or failing that the last, and whether it holds.
    fn discovery(&mut self, unit: &UnitId, invocation: &Arc<[String]>) -> Option<(Arc<Discovery>, bool)> {
        let slot = discovery_slot(unit, invocation);
        let known =
            self.shelves.discoveries.entry(slot).or_insert_with_key(|slot| self.store.records(slot).into()).clone();
        let valid = known.iter().find(|discovery| self.holds(View::SAVED, &discovery.seal));
        Some((valid.or(known.first())?.clone(), valid.is_some()))
    }

    /// The files that may hold the unit's tests, and whether the runner's own word on where it looks still holds.
    pub fn test_files(&mut self, unit: &dyn Unit, invocation: &Arc<[String]>) -> (Arc<BTreeSet<FilePath>>, bool) {
        let discovery = self.discovery(unit.id(), invocation);
        let patterns = discovery.as_ref().filter(|(_, holds)| *holds).map(|(discovery, _)| &discovery.patterns);
        let mut files = self.candidates(unit, patterns);
        // The runner knows nothing of ignore files, so it may have found tests where tctx does not look.
        for file in discovery.as_ref().map(|(it, _)| self.strays(unit.id(), it, &files)).unwrap_or_default() {
            if self.disk.node(&file).kind == Kind::File && self.is_included(unit, &file) {
                Arc::make_mut(&mut files).insert(file);
            }
        }
        (files, patterns.is_some())
    }

    fn strays(&mut self, unit: &UnitId, of: &Arc<Discovery>, candidates: &Arc<BTreeSet<FilePath>>) -> Vec<FilePath> {
        let is_current = |it: &&Strays| Arc::ptr_eq(&it.discovery, of) && Arc::ptr_eq(&it.candidates, candidates);
        if let Some(known) = self.shelves.strays.get(unit).filter(is_current) {
            return known.files.clone();
        }
        let files: Vec<FilePath> = of.files.iter().filter(|file| !candidates.contains(*file)).cloned().collect();
        let strays = Strays { discovery: of.clone(), candidates: candidates.clone(), files: files.clone() };
        self.shelves.strays.insert(unit.clone(), strays);
        files
    }

    /// The files that match the runner's patterns, or without those the settings as tctx reads them.
    pub fn candidates(&mut self, unit: &dyn Unit, patterns: Option<&Vec<String>>) -> Arc<BTreeSet<FilePath>> {
        let known = self.shelves.candidates.get(unit.id());
        if let Some(known) = known.filter(|known| known.survey == self.survey && known.patterns.as_ref() == patterns) {
            return known.files.clone();
        }
        let is_candidate = |path: &&FilePath| {
            patterns.map_or_else(|| unit.claims(path), |patterns| unit.matches(patterns, path))
                && self.is_included(unit, path)
        };
        let files: Arc<BTreeSet<_>> =
            Arc::new(self.disk.files().range(unit.id().folder.descendants()).filter(is_candidate).cloned().collect());
        let known = Candidates { survey: self.survey, patterns: patterns.cloned(), files: files.clone() };
        self.shelves.candidates.insert(unit.id().clone(), known);
        files
    }

    pub fn is_included(&self, unit: &dyn Unit, file: &FilePath) -> bool {
        let is_commanded = |config: &Config| !unit.is_declared() && config.is_commanded(file);
        unit.owns(file)
            && !self.config.as_ref().is_ok_and(|config| config.exclude.matches(file) || is_commanded(config))
    }

    /// The scope that defines a test, with true; or the suite that inherits it, with false.
    pub fn scope_of(&self, unit: &dyn Unit, file: &FilePath, test: &str) -> Option<(usize, bool)> {
        let facts = self.sources.facts(file)?;
        unit.scope_of(&SourceFile { path: file, facts, files: &self.sources.files(&self.db) }, test)
    }

    /// The unit must have been bound.
    pub fn verdict(&mut self, view: View, unit: &dyn Unit, slot: Slot) -> FileVerdict {
        self.refresh_links();
        let now = Some(self.footprints.generation()).filter(|_| view == View::SAVED);
        let known = self.shelves.slots.get(&slot).filter(|known| now.is_some() && known.held_whole_at == now);
        if let Some(record) = known.and_then(|known| known.last_valid.clone()) {
            let held =
                |entry: &Entry| TestVerdict { test: entry.test.clone(), result: entry.result.clone(), holds: true };
            let tests = record.entries.iter().map(held).collect();
            return FileVerdict { slot, record: Some(record), is_listed: true, tests };
        }

        let mut verdict = self.look_up(view, unit, slot);
        match self.doubts_in(&verdict.slot) {
            Some(doubts) => doubts.withdraw(&mut verdict.tests, |seal| self.holds(view, seal)),
            None if now.is_some() => {
                self.shelved(&verdict.slot).held_whole_at = now.filter(|_| verdict.is_whole_record())
            }
            None => {}
        }
        verdict
    }

    fn doubts_in(&self, slot: &Slot) -> Option<Arc<Doubts>> {
        let shelved = self.shelves.slots.get(slot)?;
        shelved.doubts.get_or_init(|| Doubts::of(&self.store, slot, &shelved.records).map(Arc::new)).clone()
    }

    /// For a caller that needs only the names of a file's tests and the blind spots of their results.
    ///
    /// Where the source and all the records agree on those, it is no matter which record holds, and no footprint is loaded.
    pub fn roll_call(&mut self, unit: &dyn Unit, slot: Slot) -> FileVerdict {
        let records = self.records(&slot);
        if let Some(newest) = records.first().filter(|it| self.footprints.part(&it.seal.footprint).is_none()) {
            fn told(entry: &Entry) -> impl PartialEq {
                (&entry.test.name, entry.defined, entry.result.as_ref().map(|result| &result.blind_spots))
            }
            let agrees = |it: &Arc<Record>| {
                it.error.is_none() && it.entries.iter().map(told).eq(newest.entries.iter().map(told))
            };
            let tests = self.guess_tests(unit, &slot.file, Some(newest));
            let names = newest.entries.iter().map(|entry| &entry.test.name);
            if records.iter().all(agrees)
                && tests.iter().map(|it| &it.test.name).eq(names)
                && self.doubts_in(&slot).is_none()
            {
                return FileVerdict { slot, record: Some(newest.clone()), is_listed: false, tests };
            }
        }
        self.verdict(View::SAVED, unit, slot)
    }

    fn guess_tests(&self, unit: &dyn Unit, path: &FilePath, record: Option<&Record>) -> Vec<TestVerdict> {
        let files = &self.sources.files(&self.db);
        let source = self.sources.gist(path).map(|gist| (SourceFile { path, facts: &gist.facts, files }, &*gist.spans));
        guess_tests(unit, record, source)
    }

    fn look_up(&mut self, view: View, unit: &dyn Unit, slot: Slot) -> FileVerdict {
        let records = self.records(&slot);
        let mut valid = records.iter().filter(|record| record.settled && self.holds(view, &record.seal));
        let Some(listing) = valid.next().cloned() else {
            let record = self.shelved(&slot).last_valid.as_ref().or(records.first()).cloned();
            let mut tests = self.guess_tests(unit, &slot.file, record.as_deref());
            // A listing also rests on the definitions of all the tests, and a result only on its own.
            if unit.observes_functions() || unit.is_compiled() {
                self.find_results(view, &records, &mut tests);
            }
            return FileVerdict { tests, slot, record, is_listed: false };
        };
        if view == View::SAVED {
            self.shelved(&slot).last_valid = Some(listing.clone());
        }

        let mut tests = Vec::with_capacity(listing.entries.len());
        // Neighbours mostly share a seal.
        let mut last = None;
        for entry in &listing.entries {
            let holds = entry.result.as_ref().is_some_and(|result| match last {
                Some((seal, holds)) if seal == &result.seal => holds,
                _ => last.insert((&result.seal, self.holds(view, &result.seal))).1,
            });
            tests.push(TestVerdict { test: entry.test.clone(), result: entry.result.clone(), holds });
        }
        // A result that reads more than the listing does can hold in an older record only.
        if records.len() > 1 {
            self.find_results(view, &records, &mut tests);
        }
        FileVerdict { slot, record: Some(listing), is_listed: true, tests }
    }

    /// Gives each test that has no valid result the newest that any record holds.
    fn find_results(&mut self, view: View, records: &[Arc<Record>], tests: &mut [TestVerdict]) {
        let missing = tests.iter().enumerate().filter(|(_, test)| !test.holds);
        let mut missing: FxHashMap<String, usize> =
            missing.map(|(index, test)| (test.test.name.clone(), index)).collect();
        for entry in records.iter().flat_map(|record| &record.entries) {
            if missing.is_empty() {
                break;
            }
            if let Some((&index, result)) = missing.get(&entry.test.name).zip(entry.result.as_ref())
                && self.holds(view, &result.seal)
            {
                (tests[index].result, tests[index].holds) = (Some(result.clone()), true);
                missing.remove(&entry.test.name);
            }
        }
    }
}

/// The tests that the last record had and the source has not lost, then those that only the source shows.
fn guess_tests(unit: &dyn Unit, record: Option<&Record>, source: Option<(SourceFile, &[Span])>) -> Vec<TestVerdict> {
    let defined = source.iter().flat_map(|(source, spans)| {
        // A definition whose title is computed stands for the tests that it gave last time.
        let generated = record.iter().flat_map(|record| &record.entries).filter(|entry| !entry.defined);
        let generated = unit.scopes_of(source, &generated.map(|entry| &*entry.test).collect::<Vec<_>>());
        let generated: FxHashSet<usize> = generated.into_iter().flatten().collect();
        let is_new = move |index: &usize| source.facts.scopes[*index].role == Role::Test && !generated.contains(index);
        let tests = unit.tests_in(source).into_iter().filter(is_new);
        tests.map(|index| (unit.name_of(source, index), spans[index].name_line + 1))
    });
    let defined: Vec<(String, u32)> = defined.collect();
    let names: FxHashSet<&str> = defined.iter().map(|(name, _)| unit.definition_of(name)).collect();

    let mut seen = FxHashSet::default();
    let mut tests = Vec::new();
    for entry in record.iter().flat_map(|record| &record.entries) {
        let definition = unit.definition_of(&entry.test.name);
        if !entry.defined || names.contains(definition) {
            seen.insert(definition);
            tests.push(TestVerdict { test: entry.test.clone(), result: entry.result.clone(), holds: false });
        }
    }
    for (name, line) in defined.iter().filter(|(name, _)| seen.insert(unit.definition_of(name))) {
        let test = ListedTest { name: name.into(), line: *line, keywords: vec![name.into()], markers: Vec::new() };
        tests.push(TestVerdict { test: Arc::new(test), result: None, holds: false });
    }
    tests
}
