//! What is known of runs in this daemon alone: those in flight, and failures that belong to no stored result.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio_util::sync::CancellationToken;

use super::evidence::Hidden;
use crate::model::{Failure, FilePath, Outcome, Status, TestId, UnitId};
use crate::workspace::background::Edits;

/// The tests of a run in flight, by file and name: `None` until each ends. A run stores its results only at its own end.
pub type Live = Arc<Mutex<FxHashMap<FilePath, FxHashMap<String, Option<Outcome>>>>>;

/// Tests that write new names on every run must not make the list grow for ever.
const MAX_WRITTEN: usize = 10_000;

/// A background run of one unit.
pub struct Speculation {
    /// The tests that it means to execute. An empty name stands for those of a file that nobody knows of yet.
    pub work: FxHashSet<TestId>,
    pub invocation: Arc<[String]>,
    pub cancel: CancellationToken,
}

#[derive(Default)]
pub struct Activity {
    /// A unit runs one job at a time, since its tests may share files or a database.
    turns: FxHashMap<UnitId, Arc<tokio::sync::Mutex<()>>>,
    /// With the revision of the disk that the run began at.
    live: FxHashMap<UnitId, (u64, Live)>,
    /// What stopped each unit's last run, by the file or folder to blame.
    pub breakage: FxHashMap<UnitId, BTreeMap<FilePath, Arc<Failure>>>,
    pub hidden: FxHashMap<UnitId, Hidden>,
    /// The background runs that have their unit's turn.
    pub flights: FxHashMap<UnitId, Weak<Speculation>>,
    /// Tests that ran out of time in the background. They stay out of it until a request has run them.
    pub overdue: FxHashSet<TestId>,
    /// Tests that were running when a budget ran out. Under the next they come last, so that others get their turn.
    pub cut_off: FxHashSet<TestId>,
    /// Those that the present batch has run already. A result that cannot be kept must not make it run them again.
    pub attempted: FxHashSet<TestId>,
    /// Each job holds a clone for as long as its tests may be writing.
    pub jobs: Arc<()>,
    written: FxHashSet<FilePath>,
    /// The changes that no background run has been considered for yet.
    pub edits: Edits,
    /// The sources that changed last.
    pub last_edit: Vec<FilePath>,
}

impl Activity {
    pub fn turn(&mut self, unit: &UnitId) -> Arc<tokio::sync::Mutex<()>> {
        self.turns.entry(unit.clone()).or_default().clone()
    }

    pub fn start_live(&mut self, unit: &UnitId, revision: u64) -> Live {
        let live = Live::default();
        self.live.insert(unit.clone(), (revision, live.clone()));
        live
    }

    /// A file's part of the run in flight. `revision` is that of the files on show, and `None` with unsaved edits.
    /// What a pass rests on is known only once the run ends, so after any change it counts as running until then.
    pub fn live(&self, unit: &UnitId, file: &FilePath, revision: Option<u64>) -> FxHashMap<String, Option<Outcome>> {
        let Some((since, live)) = self.live.get(unit) else { return FxHashMap::default() };
        let mut tests = live.lock().get(file).cloned().unwrap_or_default();
        if revision != Some(*since) {
            tests.values_mut().for_each(|outcome| _ = outcome.take_if(|it| it.status != Status::Failed));
        }
        tests
    }

    /// The files with a test that has failed in the run in flight.
    pub fn failing_files(&self, unit: &UnitId) -> Vec<FilePath> {
        let Some(live) = self.live.get(unit).map(|(_, live)| live.lock()) else { return Vec::new() };
        let failing = live.iter().filter(|(_, tests)| tests.values().flatten().any(|it| it.failure.is_some()));
        failing.map(|(file, _)| file.clone()).collect()
    }

    pub fn is_testing(&self, unit: &UnitId, file: &FilePath) -> bool {
        let flight = self.flights.get(unit).and_then(Weak::upgrade);
        flight.is_some_and(|flight| flight.work.iter().any(|test| test.file == *file))
    }

    pub fn note_edits(&mut self, paths: Vec<FilePath>) {
        let during_run = Arc::strong_count(&self.jobs) > 1;
        paths.into_iter().for_each(|path| *self.edits.entry(path).or_insert(during_run) &= during_run);
    }

    pub fn note_written<'a>(&mut self, paths: impl Iterator<Item = &'a FilePath>) {
        if self.written.len() > MAX_WRITTEN {
            self.written.clear();
        }
        self.written.extend(paths.filter(|path| !path.is_outside()).cloned());
    }

    pub fn drop_own_writes(&self, edits: &mut Edits) {
        let is_own =
            |path: &FilePath| self.written.contains(path) || path.ancestors().any(|it| self.written.contains(&it));
        edits.retain(|path, during_run| !(*during_run && is_own(path)));
    }

    pub fn forget_breakage_in(&mut self, changed: &BTreeSet<FilePath>) {
        let is_outdated = |failure: &Failure| failure.frames.iter().any(|frame| changed.contains(&frame.file));
        self.breakage.values_mut().for_each(|breakage| breakage.retain(|_, failure| !is_outdated(failure)));
    }
}
