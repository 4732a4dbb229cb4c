//! What `run` would have served of one unit, and where a real run disagrees.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use crate::graph::View;
use crate::model::{Failure, FilePath, Seal, Status, TestId, TestResult};
use crate::protocol::Source;
use crate::store::Shelf;
use crate::workspace::run::execute::UnitRun;
use crate::workspace::run::plan::{Plan, Row};
use crate::workspace::run::selection::{Selection, Wanted};
use crate::workspace::state::State;

pub struct Served {
    pub plan: Plan,
    /// The files whose list of tests holds.
    pub files: BTreeMap<FilePath, ServedFile>,
    pub is_sample: bool,
    /// When the results passed, where that is known. The audit's own run writes over it in the store.
    pub times: FxHashMap<Seal, SystemTime>,
}

pub struct ServedFile {
    pub seal: Seal,
    /// Its tests share state.
    pub together: bool,
    /// Those to check, by name.
    pub results: BTreeMap<String, Arc<TestResult>>,
}

/// What can fail.
#[derive(Clone)]
pub enum Subject {
    Test(TestId),
    /// Listing a file's tests.
    File(FilePath),
    /// The run as a whole, by the file or folder to blame.
    Run(FilePath),
}

#[derive(Clone)]
pub struct Failed {
    pub failure: Arc<Failure>,
    pub result: Option<Arc<TestResult>>,
}

/// A failure that the cache would have hidden.
pub struct Suspect {
    pub subject: Subject,
    pub stored: Option<Arc<TestResult>>,
    /// Of the result or the listing that hid it.
    pub seal: Option<Seal>,
    pub failed: Failed,
}

#[derive(Default)]
pub struct Comparison {
    pub agreed: usize,
    pub unchecked: usize,
    pub other_failures: usize,
    pub suspects: Vec<Suspect>,
}

impl Served {
    pub fn new(state: &mut State, plan: Plan) -> Served {
        state.bind(&plan.binding);
        let (mut files, mut times) = (BTreeMap::new(), FxHashMap::default());
        for (file, planned) in plan.files.iter().filter(|(_, planned)| planned.is_listed) {
            let Some(record) = state.verdict(View::SAVED, &*plan.binding.unit, plan.slot(file)).record else {
                continue;
            };
            let cached = planned.rows.iter().filter(|row| row.source == Source::Cache);
            let results: BTreeMap<_, _> =
                cached.filter_map(|row| Some((row.test.name.clone(), row.result.clone()?))).collect();
            for result in results.values() {
                times.entry(result.seal).or_insert_with(|| state.store.get(Shelf::Passes, &result.seal.dep_hash));
            }
            files.insert(file.clone(), ServedFile { seal: record.seal, together: record.together, results });
        }
        let times = times.into_iter().filter_map(|(seal, time)| Some((seal, time?))).collect();
        Served { plan, files, is_sample: false, times }
    }

    pub fn count(&self) -> usize {
        self.files.values().map(|file| file.results.len()).sum()
    }

    /// What the audit executes: all that was asked for, or the sample and the `whole` files.
    pub fn selection(&self, whole: &[&FilePath]) -> Selection {
        if !self.is_sample {
            return self.plan.selection.clone();
        }
        let sampled = self.files.iter().flat_map(|(file, it)| it.results.keys().map(move |name| (file, Some(name))));
        self.narrowed(sampled.chain(whole.iter().map(|&file| (file, None))))
    }

    /// These tests, with those that they share state with. No name stands for all that was asked for in the file.
    pub fn narrowed<'a>(&self, tests: impl Iterator<Item = (&'a FilePath, Option<&'a String>)>) -> Selection {
        let mut files: BTreeMap<FilePath, Wanted> = BTreeMap::new();
        for (file, name) in tests {
            let stands_alone = self.files.get(file).is_some_and(|file| !file.together);
            match name.filter(|_| stands_alone) {
                Some(name) => files.entry(file.clone()).or_insert_with(Wanted::none).add(Wanted::only(name)),
                None => drop(files.insert(file.clone(), self.plan.selection.wanted(file).cloned().unwrap_or_default())),
            }
        }
        match self.plan.selection {
            Selection::Named(_) => Selection::Named(files),
            _ => Selection::Files(files),
        }
    }

    pub fn compare(&self, run: &UnitRun) -> Comparison {
        let mut found = Comparison { unchecked: self.count(), ..Comparison::default() };
        for (at, failure) in &run.breakage {
            // With work to do, `run` would have started the runner too.
            if self.plan.has_work() {
                found.other_failures += 1;
            } else {
                let failed = Failed { failure: failure.clone(), result: None };
                found.suspects.push(Suspect { subject: Subject::Run(at.clone()), stored: None, seal: None, failed });
            }
        }
        for (file, real) in run.plan.files.iter().filter(|(_, real)| real.is_listed) {
            let (served, planned) = (self.files.get(file), self.plan.files.get(file));
            // `run` would not have asked the runner what is in the file, or whether there is such a file.
            let is_unasked = planned.map_or(self.plan.is_discovered, |planned| !planned.has_work());
            let seal = served.map(|served| served.seal);
            let mut note = |subject, stored: Option<&Arc<TestResult>>, failed| match stored {
                None if !is_unasked => found.other_failures += 1,
                _ => {
                    let seal = stored.map(|stored| stored.seal).or(seal);
                    found.suspects.push(Suspect { subject, stored: stored.cloned(), seal, failed })
                }
            };
            if let Some(error) = &real.error {
                note(Subject::File(file.clone()), None, Failed { failure: error.clone(), result: None });
            }
            let mut judged = 0;
            for row in real.rows.iter().filter(|row| row.verdict().is_some()) {
                let stored = served.and_then(|served| served.results.get(&row.test.name));
                judged += usize::from(stored.is_some());
                match failure_of(row) {
                    Some(failed) => {
                        note(Subject::Test(TestId { file: file.clone(), name: row.test.name.clone() }), stored, failed)
                    }
                    None => found.agreed += usize::from(stored.is_some()),
                }
            }
            // The error stands for the tests that it hides.
            let hidden = served.filter(|_| is_unasked && real.error.is_some()).map(|served| served.results.len());
            found.unchecked -= hidden.unwrap_or(judged).min(found.unchecked);
        }
        if found.suspects.iter().any(|suspect| matches!(suspect.subject, Subject::Run(_))) {
            found.unchecked = 0;
        }
        found
    }
}

impl Subject {
    pub fn file(&self) -> &FilePath {
        match self {
            Subject::Test(TestId { file, .. }) | Subject::File(file) | Subject::Run(file) => file,
        }
    }

    pub fn name(&self) -> Option<&String> {
        if let Subject::Test(test) = self { Some(&test.name) } else { None }
    }
}

/// How each subject did in a run. `None` where the run did not get that far.
pub fn outcomes<'a>(
    run: &UnitRun,
    subjects: impl Iterator<Item = &'a Subject>,
) -> impl Iterator<Item = Option<Result<(), Failed>>> {
    let rows =
        run.plan.files.iter().flat_map(|(file, it)| it.rows.iter().map(move |row| ((file, &row.test.name), row)));
    let rows: FxHashMap<_, _> = rows.filter(|(_, row)| row.verdict().is_some()).collect();
    let whole = |error: Option<&Arc<Failure>>| {
        error.map_or(Ok(()), |failure| Err(Failed { failure: failure.clone(), result: None }))
    };
    let outcome = |subject: &Subject| match subject {
        Subject::Test(test) => rows.get(&(&test.file, &test.name)).map(|row| failure_of(row).map_or(Ok(()), Err)),
        Subject::File(file) => run.plan.files.get(file).filter(|it| it.is_listed).map(|it| whole(it.error.as_ref())),
        Subject::Run(_) => Some(whole(run.breakage.values().next())),
    };
    subjects.map(outcome).collect::<Vec<_>>().into_iter()
}

fn failure_of(row: &Row) -> Option<Failed> {
    let result = row.verdict().filter(|result| result.outcome.status == Status::Failed)?;
    Some(Failed { failure: result.outcome.failure.clone().unwrap_or_default(), result: Some(result.clone()) })
}
