//! Turns a job's evidence into records, and stores them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::Evidence;
use super::footprint::{Builder, Sealed};
use super::plan::Plan;
use super::touches::Touches;
use crate::graph::View;
use crate::languages::{JobFiles, Runner};
use crate::model::{
    Aspect, Digest, Discovery, Entry, FilePath, InputKey, Listing, Outcome, Record, Result, Reuse, Scope, Seal, Slot,
    Status, TestId, TestResult,
};
use crate::store::Shelf;
use crate::workspace::cache::{DISCOVERY_TOOL, TestVerdict, build_slot, discovery_slot};
use crate::workspace::disk::Journal;
use crate::workspace::state::State;

pub struct Recorded {
    pub results: FxHashMap<TestId, Arc<TestResult>>,
    /// Files where a test that failed in company has just passed alone, on the same inputs. That pass proves nothing.
    /// Also those where a test has just turned out to leave something behind for others, which did not run.
    pub unconfirmed: Vec<FilePath>,
    pub stored: Result<()>,
    pub warning: Option<String>,
    /// Something has failed where the store holds a pass.
    overturns: bool,
}

impl Evidence {
    /// A file that the runner walked past has no tests, which is worth remembering too.
    pub fn complete_listings(&mut self, state: &mut State, plan: &Plan, files: &JobFiles) {
        let unit = &*plan.binding.unit;
        self.listings.retain(|file, _| state.is_included(unit, file));
        let Some(patterns) = &self.patterns else { return };
        let asked: Vec<FilePath> = match files {
            JobFiles::AllBut(left_out) => {
                let candidates = state.candidates(unit, Some(patterns));
                let asked = candidates.iter().chain(plan.files.keys());
                asked.filter(|file| left_out.binary_search(file).is_err()).cloned().collect()
            }
            JobFiles::Among(files) | JobFiles::Named(files) => files.clone(),
        };
        for file in asked {
            if !self.hides(&file) {
                self.listings.entry(file).or_default();
            }
        }
    }
}

pub fn record(
    state: &mut State,
    plan: &Plan,
    runner: &dyn Runner,
    job: &JobFiles,
    evidence: &Evidence,
    journal: &Journal,
) -> Recorded {
    let unit = &*plan.binding.unit;
    let mut common = state.bind(&plan.binding);
    common.extend(runner.inputs());
    let listings: BTreeMap<&FilePath, &Listing> =
        evidence.listings.iter().filter(|(file, _)| !evidence.hides(file)).collect();
    let tests = evidence.outcomes.keys().filter(|test| listings.contains_key(&test.file)).cloned().map(Scope::Test);
    let roots = listings
        .keys()
        .map(|&file| Scope::Listing(file.clone()))
        .chain(tests)
        .chain([Scope::Process, Scope::Build])
        .collect();
    let touches = Touches { journal, written: &evidence.written, retimed: &evidence.retimed };
    let mut builder = Builder::new(state, (&plan.binding, runner), evidence, touches, common, roots);

    let warning = builder.borrowing.take().map(|reason| {
        format!("a test does not test this work tree: {reason}. Install the project's packages in this tree")
    });
    let mut recorded =
        Recorded { results: FxHashMap::default(), unconfirmed: Vec::new(), stored: Ok(()), warning, overturns: false };
    let mut records = Vec::new();
    for (&file, listing) in &listings {
        let slot = plan.slot(file);
        if let Some(record) = record_file(&mut builder, plan, &slot, listing, evidence, &mut recorded) {
            records.push((builder.state.records(&slot), slot, record));
        }
    }

    let walked = evidence.patterns.as_ref().filter(|_| evidence.breakage.is_empty());
    let discovery = walked.zip(if let JobFiles::AllBut(left_out) = job { Some(left_out) } else { None }).and_then(
        |(patterns, left_out)| {
            // The tool stands for the set of these sources, and the sources themselves show an edit during the run.
            let state = &builder.state;
            let sources = unit
                .discovery_sources(&state.sources.files(&state.db))
                .into_iter()
                .map(|path| InputKey::Source(path, Aspect::Whole));
            let with_tests =
                listings.iter().filter(|(_, listing)| **listing != &Listing::default()).map(|(&file, _)| file);
            let mut files: Vec<FilePath> = with_tests.chain(left_out).cloned().collect();
            files.sort();
            // No scan would find a new test file beside one that is ignored.
            let ignored = files.iter().filter(|file| !state.disk.files().contains(*file));
            let folders = ignored.filter_map(FilePath::parent).map(InputKey::Listing);
            let inputs =
                sources.chain(folders).chain([InputKey::Tool(unit.id().clone(), DISCOVERY_TOOL.into())]).collect();
            let sealed = builder
                .seal(Scope::Process, &FilePath::root(), inputs)
                .filter(|sealed| !matches!(sealed.reuse, Reuse::Unsettled(_)))?;
            Some((
                discovery_slot(unit.id(), &plan.invocation),
                Discovery { seal: sealed.seal, patterns: patterns.clone(), files },
            ))
        },
    );

    let built = evidence.is_built.then(|| builder.seal(Scope::Build, &FilePath::root(), Vec::new())).flatten();
    let built = built.filter(|it| !matches!(it.reuse, Reuse::Unsettled(_))).map(|it| (build_slot(unit), it.seal));

    let parts = builder.parts;
    let states: Vec<Vec<Digest>> = parts.keys().filter_map(|id| state.footprints.state(View::SAVED, id)).collect();
    let passes = recorded.results.values().filter(|result| !is_failure(&result.outcome));
    let (passes, now): (FxHashSet<_>, _) = (passes.map(|pass| pass.seal.dep_hash).collect(), SystemTime::now());
    let (made, inputs) = (records.iter().map(|(_, slot, it)| (slot, it)), parts.values().flat_map(|it| &it.inputs));
    let private = state.private_texts(&plan.binding.context, made, inputs);
    recorded.stored = state.store.write(|writer| {
        private.iter().try_for_each(|text| writer.offer(Shelf::Private, text, &()))?;
        parts.iter().try_for_each(|(id, part)| writer.put(Shelf::Parts, id, part))?;
        states.iter().try_for_each(|state| writer.put(Shelf::States, &Digest::of_value(state), state))?;
        passes.iter().try_for_each(|dep_hash| writer.put(Shelf::Passes, dep_hash, &now))?;
        for (older, slot, record) in &records {
            older.iter().filter(|old| is_outdone(old, record)).try_for_each(|old| writer.remove(slot, old))?;
            writer.add(slot, record)?;
        }
        built.iter().try_for_each(|(slot, seal)| writer.add(slot, seal))?;
        discovery.iter().try_for_each(|(slot, discovery)| writer.add(slot, discovery))
    });
    if recorded.overturns {
        recorded.stored = state.store.withdrew(recorded.stored);
    }
    records
        .iter()
        .map(|(_, slot, _)| slot)
        .chain(discovery.iter().map(|(slot, _)| slot))
        .chain(built.iter().map(|(slot, _)| slot))
        .for_each(|slot| state.shelves.forget(slot));
    recorded
}

/// The new results, with the older ones of tests that did not run.
fn record_file(
    builder: &mut Builder,
    plan: &Plan,
    slot: &Slot,
    listing: &Listing,
    evidence: &Evidence,
    recorded: &mut Recorded,
) -> Option<Record> {
    let (unit, file) = (&*plan.binding.unit, &slot.file);
    let before = builder.state.verdict(View::SAVED, unit, slot.clone());
    recorded.overturns |= listing.error.is_some() && before.is_listed && before.error().is_none();
    let was_together = before.record.as_ref().is_some_and(|record| record.together);
    let before: FxHashMap<&str, &TestVerdict> =
        before.tests.iter().map(|test| (test.test.name.as_str(), test)).collect();
    let (selected, mut chosen) = (plan.selected(file, listing), plan.choose(file, listing));
    // A runner may have had to run more than it was asked to.
    let id_of = |index: usize| TestId { file: file.clone(), name: listing.tests[index].name.clone() };
    chosen.extend((0..listing.tests.len()).filter(|&index| evidence.outcomes.contains_key(&id_of(index))));
    chosen.sort_unstable();
    chosen.dedup();
    // The test that was seen to leave something behind may be among those that did not run.
    let is_sharing = (evidence.sharing.contains(file) || builder.shares_state(file)) && !listing.tests.is_empty();
    let together =
        plan.is_together(file, listing) || is_sharing || (was_together && chosen.len() < listing.tests.len());
    if is_sharing && !was_together && chosen.len() < selected.len() {
        recorded.unconfirmed.push(file.clone());
    }
    let company = (together && chosen.len() < listing.tests.len())
        .then(|| Plan::company(chosen.iter().map(|&index| &*listing.tests[index])));

    // A result from when the tests shared nothing says nothing of chance now that they do.
    let records = builder.state.records(slot);
    let apart = records.iter().filter(|record| is_sharing && !record.together).flat_map(|record| &record.entries);
    let apart: FxHashSet<Seal> = apart.filter_map(|entry| Some(entry.result.as_ref()?.seal)).collect();

    let mut entries = Vec::new();
    for test in &listing.tests {
        let id = TestId { file: file.clone(), name: test.name.clone() };
        let old = before.get(test.name.as_str());
        let mut result = old.and_then(|old| old.result.clone());
        if let Some(outcome) = evidence.outcomes.get(&id) {
            let Sealed { seal, reuse, blind_spots, uses_service } =
                builder.seal(Scope::Test(id.clone()), file, Vec::new())?;
            let mut new = TestResult { outcome: outcome.clone(), seal, reuse, company, blind_spots, uses_service };
            // A hook of this very test may have failed, and a later listing that leaves the test out would not show that.
            if listing.error.is_some() && outcome.status == Status::Passed && new.reuse == Reuse::Allowed {
                new.reuse = Reuse::Unsettled("its file failed outside any test".into());
            }
            recorded.overturns |=
                is_failure(outcome) && old.and_then(|old| old.current()).is_some_and(|old| !is_failure(&old.outcome));
            let rival =
                old.and_then(|old| old.current()).filter(|old| contradicts(old, &new) && !apart.contains(&old.seal));
            let is_doubted = |old: &TestResult| old.reuse == Reuse::Allowed && !is_failure(&old.outcome);
            let rival = rival.filter(|old| !(plan.is_audit && is_doubted(old)));
            if rival.is_some_and(|old| old.reuse == Reuse::Allowed && is_failure(&old.outcome))
                && chosen.len() < selected.len()
            {
                recorded.unconfirmed.push(file.clone());
            } else {
                if let Some(old) = rival {
                    // With the old seal, it stands in front of the old result for exactly as long as that would hold.
                    (new.reuse, new.seal) = (Reuse::Flaky, old.seal);
                }
                result = Some(recorded.results.entry(id).or_insert(Arc::new(new)).clone());
            }
        }
        let defined = builder.state.scope_of(unit, file, &test.name).is_some_and(|(_, defined)| defined);
        entries.push(Entry { test: test.clone(), defined, result });
    }
    let sealed = builder.seal(Scope::Listing(file.clone()), file, Vec::new())?;
    // What a service or a moving input said at collection may have decided which tests there are.
    let settled =
        sealed.reuse == Reuse::Allowed || (matches!(sealed.reuse, Reuse::Volatile(_)) && !listing.tests.is_empty());
    Some(Record { seal: sealed.seal, settled, together, error: listing.error.clone(), entries })
}

fn is_failure(outcome: &Outcome) -> bool {
    outcome.status == Status::Failed
}

/// Whether two results on the same inputs show the test to be flaky.
fn contradicts(old: &TestResult, new: &TestResult) -> bool {
    let differs = old.reuse == Reuse::Allowed && is_failure(&old.outcome) != is_failure(&new.outcome);
    new.reuse == Reuse::Allowed && old.company == new.company && (differs || old.reuse == Reuse::Flaky)
}

/// Whether the new record holds wherever the old one does, and has a result wherever that has one.
fn is_outdone(old: &Record, new: &Record) -> bool {
    let seal = |entry: &Entry| entry.result.as_ref().map(|result| result.seal);
    let covers = |(old, new): (&Entry, &Entry)| {
        old.test.name == new.test.name && seal(old).is_none_or(|old| Some(old) == seal(new))
    };
    old.seal == new.seal
        && new.settled
        && old.entries.len() == new.entries.len()
        && old.entries.iter().zip(&new.entries).all(covers)
}
