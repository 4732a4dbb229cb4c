//! All that one job reported.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Failure, FilePath, Listing, Observation, Outcome, RunEvent, Scope, Status, TestId};

#[derive(Default)]
pub struct Evidence {
    /// Set once the runner has been through its files.
    pub patterns: Option<Vec<String>>,
    pub is_built: bool,
    pub listings: BTreeMap<FilePath, Listing>,
    pub outcomes: FxHashMap<TestId, Outcome>,
    /// Those that were started and have not finished.
    pub running: FxHashSet<TestId>,
    pub observations: FxHashMap<Scope, Vec<Observation>>,
    /// With whether each existed before the tests first wrote to it.
    pub written: FxHashMap<FilePath, bool>,
    pub retimed: BTreeSet<FilePath>,
    /// By the file or folder to blame.
    pub breakage: BTreeMap<FilePath, Arc<Failure>>,
    pub sharing: BTreeSet<FilePath>,
    pub notices: BTreeSet<String>,
    pub hidden: Hidden,
}

/// The files and folders that a run's breakage left in doubt.
#[derive(Clone, Default)]
pub struct Hidden(Vec<FilePath>);

impl Hidden {
    pub fn covers(&self, file: &FilePath) -> bool {
        self.0.iter().any(|folder| folder.is_empty() || file.is_within(folder))
    }
}

impl Evidence {
    pub fn add(&mut self, event: RunEvent) {
        if let RunEvent::Finished(test, outcome) = &event
            && outcome.status != Status::Unknown
        {
            self.running.remove(test);
        }
        match event {
            RunEvent::Discovered { patterns } => self.patterns = Some(patterns),
            RunEvent::Built => self.is_built = true,
            RunEvent::Started(test) => drop(self.running.insert(test)),
            RunEvent::Advanced | RunEvent::Paused(_) => {}
            RunEvent::SharesState(file) => drop(self.sharing.insert(file)),
            RunEvent::Notice(text) => drop(self.notices.insert(text)),
            RunEvent::Listed(file, listing) => drop(self.listings.insert(file, listing)),
            RunEvent::Broken { at, hides, failure } => {
                self.breakage.entry(at).or_insert(failure);
                self.hidden.0.push(hides);
            }
            RunEvent::Finished(_, outcome) if outcome.status == Status::Unknown => {}
            // A runner may run a test more than once, and no later pass makes up for a failure.
            RunEvent::Finished(test, _) if self.outcomes.get(&test).is_some_and(|old| old.status == Status::Failed) => {
            }
            RunEvent::Finished(test, outcome) => {
                let duration_us = outcome.duration_us.min(Outcome::LONGEST_US);
                self.outcomes.insert(test, Outcome { duration_us, ..outcome });
            }
            RunEvent::Withdrawn(test) if self.outcomes.get(&test).is_some_and(|old| old.status == Status::Failed) => {}
            RunEvent::Withdrawn(test) => drop(self.outcomes.remove(&test)),
            RunEvent::Observed(scope, observation) => self.observations.entry(scope).or_default().push(observation),
            RunEvent::Retimed(path) => drop(self.retimed.insert(path)),
            RunEvent::Wrote { path, existed } => drop(self.written.entry(path).or_insert(existed)),
        }
    }

    /// The sources that the job loaded or tried to.
    pub fn modules(&self) -> Vec<FilePath> {
        let used = self.observations.values().flatten().filter_map(|observation| match observation {
            Observation::Uses(Scope::Module(file)) => Some(file),
            _ => None,
        });
        let failures = self
            .outcomes
            .values()
            .map(|outcome| &outcome.failure)
            .chain(self.listings.values().map(|listing| &listing.error));
        let blamed = failures.flatten().flat_map(|failure| &failure.frames).map(|frame| &frame.file);
        let collected = self.listings.iter().filter(|(_, listing)| listing.error.is_some()).map(|(file, _)| file);
        used.chain(blamed).chain(collected).cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether a failure elsewhere puts in doubt whatever was or was not said of this file.
    pub fn hides(&self, file: &FilePath) -> bool {
        self.hidden.covers(file)
    }
}
