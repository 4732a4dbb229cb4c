//! Passes a job's events on, and takes back the verdicts of the tests that turn out to have loaded an old build.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::languages::Events;
use crate::model::{FilePath, FileSet, InputKey, Observation, Outcome, RunEvent, Scope, TestId};

#[derive(Default)]
pub struct Sieve {
    /// Some build is known to be old, so nobody is shown a verdict before the end.
    holds_back: bool,
    /// The scopes that use each scope.
    uses: FxHashMap<Scope, Vec<Scope>>,
    /// The scopes that were seen to use each build.
    loads: FxHashMap<usize, Vec<Scope>>,
    /// The scopes that may have done anything, as by starting a process.
    unobserved: Vec<Scope>,
    /// Each with its outcome, if that has been held back.
    finished: Vec<(TestId, Option<Outcome>)>,
    void: FxHashSet<Scope>,
}

impl Sieve {
    pub fn new(holds_back: bool) -> Sieve {
        Sieve { holds_back, ..Sieve::default() }
    }

    /// `used` is the build that an observation shows to be in use, and whether it is of that very file.
    pub fn take(&mut self, event: RunEvent, used: Option<(usize, bool)>, events: Events<'_>) {
        match &event {
            RunEvent::Observed(scope, observation) => {
                used.into_iter().for_each(|(build, _)| self.loads.entry(build).or_default().push(scope.clone()));
                match observation {
                    _ if used.is_some_and(|(_, is_itself)| is_itself) => return,
                    Observation::Uses(other) => self.uses.entry(other.clone()).or_default().push(scope.clone()),
                    Observation::Ran(file, _) => {
                        self.uses.entry(Scope::Module(file.clone())).or_default().push(scope.clone())
                    }
                    Observation::Unobserved { instead, .. }
                        if instead.contains(&InputKey::Files(FileSet::Below(FilePath::root()))) =>
                    {
                        self.unobserved.push(scope.clone())
                    }
                    _ => {}
                }
            }
            RunEvent::Finished(test, outcome) => {
                self.finished.push((test.clone(), self.holds_back.then(|| outcome.clone())));
                if self.holds_back {
                    return events(RunEvent::Paused(test.clone()));
                }
            }
            RunEvent::Withdrawn(test) => {
                self.finished.retain(|(other, outcome)| {
                    other != test || outcome.as_ref().is_some_and(|it| it.failure.is_some())
                });
            }
            _ => {}
        }
        events(event)
    }

    /// The scopes that use a build themselves, or one of the scopes that stand for it.
    pub fn users(&self, build: usize, stand_ins: &[Scope], with_unobserved: bool) -> BTreeSet<Scope> {
        let indirect = stand_ins.iter().filter_map(|scope| self.uses.get(scope));
        indirect
            .chain(self.loads.get(&build))
            .chain(with_unobserved.then_some(&self.unobserved))
            .flatten()
            .cloned()
            .collect()
    }

    /// Voids these scopes and all that rest on them.
    pub fn void(&mut self, scopes: BTreeSet<Scope>) {
        let mut pending = Vec::from_iter(scopes);
        while let Some(scope) = pending.pop() {
            if self.void.insert(scope.clone()) {
                pending.extend(self.uses.get(&scope).into_iter().flatten().cloned());
                if let Scope::Batch(file, _) | Scope::Cases(file) | Scope::Module(file) = scope {
                    pending.push(Scope::Listing(file));
                }
            }
        }
    }

    pub fn finish(self, events: Events<'_>) {
        for (test, outcome) in self.finished {
            let own = [Scope::Process, Scope::Listing(test.file.clone()), Scope::Test(test.clone())];
            match outcome {
                _ if own.iter().any(|scope| self.void.contains(scope)) => events(RunEvent::Withdrawn(test)),
                Some(outcome) => events(RunEvent::Finished(test, outcome)),
                None => {}
            }
        }
    }
}
