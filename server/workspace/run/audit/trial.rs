//! Audits one unit: the real run, and the retries that tell what kind of failure the cache would have hidden.

use super::cause::Change;
use super::served::{Comparison, Served, Subject, Suspect, outcomes};
use crate::graph::View;
use crate::model::{Error, ErrorCode, FilePath, Result, Reuse};
use crate::protocol::AuditReport;
use crate::workspace::Workspace;
use crate::workspace::run::execute::Request;
use crate::workspace::run::selection::Selection;
use crate::workspace::state::State;

/// A test that fails every other time, by chance, is taken for a miss in one audit of eight that it fails in.
const RETRIES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Missed,
    FailsInCompany,
    /// Only a sample can show it: the real suite passes, as the cache said.
    FailsAlone,
    Flaky,
}

/// How a suspect has done since it first failed.
#[derive(Clone, Copy, Default)]
struct Retries {
    passed_alone: bool,
    failed_alone: bool,
    passed_in_company: Option<bool>,
}

pub struct Trial {
    pub suspects: Vec<(Suspect, Kind)>,
    comparison: Comparison,
    /// Why the runner did not get to some tests.
    obstacle: Option<Error>,
    warnings: Vec<String>,
}

impl Retries {
    fn is_mixed(&self) -> bool {
        self.passed_alone && self.failed_alone
    }

    fn kind(&self) -> Kind {
        match (self.passed_alone, self.failed_alone, self.passed_in_company) {
            (true, false, Some(false)) => Kind::FailsInCompany,
            (false, true, Some(true)) => Kind::FailsAlone,
            (true, ..) | (.., Some(true)) => Kind::Flaky,
            _ => Kind::Missed,
        }
    }
}

impl Workspace {
    pub(super) async fn try_unit(&self, served: &Served, request: &Request<'_>) -> Result<Trial> {
        let binding = &served.plan.binding;
        let run = self.run_unit(binding, &served.selection(&[]), request).await?;
        let mut comparison = served.compare(&run);
        let mut suspects = std::mem::take(&mut comparison.suspects);
        let errors = run.plan.files.iter().filter_map(|(file, it)| Some((file, it.error.as_ref()?)));
        let obstacle = run.breakage.iter().chain(errors).next().filter(|_| comparison.unchecked > 0);
        let obstacle = obstacle.map(|(at, failure)| {
            let message = format!("{at} keeps tests from running. Mend it and audit again: {}", failure.message);
            Error::new(ErrorCode::RunnerFailed, message)
        });

        // After an edit, the cache would not have served the result.
        let (before, mut warnings) = (suspects.len(), run.warnings);
        self.with(|state| {
            self.sync_state(state, false);
            state.bind(binding);
            let is_unedited = served.files.values().all(|file| state.holds(View::SAVED, &file.seal));
            suspects.retain(|suspect| suspect.seal.map_or(is_unedited, |seal| state.holds(View::SAVED, &seal)));
            state.drop_results(served, &suspects)
        })?;
        let retries = self.retry(served, &mut suspects, request).await;
        let retries = retries.unwrap_or_else(|error| {
            warnings.push(format!("the failures could not be tried again: {error}"));
            vec![Retries::default(); suspects.len()]
        });
        let mut suspects: Vec<_> = suspects.into_iter().zip(retries.iter().map(Retries::kind)).collect();
        // An edit that was undone meanwhile may explain a failure that did not come back.
        suspects.retain(|(suspect, kind)| {
            let is_unsettled = suspect.failed.result.as_ref().is_some_and(|it| matches!(it.reuse, Reuse::Unsettled(_)));
            !(is_unsettled && *kind == Kind::Flaky)
        });
        comparison.unchecked += before - suspects.len();
        self.with(|state| state.distrust_passes(served, suspects.iter().map(|(suspect, _)| suspect)))?;
        Ok(Trial { suspects, comparison, obstacle, warnings })
    }

    /// First by themselves, and then, where that leaves it open, beside the tests that the real suite has.
    async fn retry(&self, served: &Served, suspects: &mut [Suspect], request: &Request<'_>) -> Result<Vec<Retries>> {
        let mut retries = vec![Retries::default(); suspects.len()];
        for round in 0..=RETRIES {
            let is_alone = round < RETRIES;
            let is_open = |it: &Retries| !it.is_mixed() && (is_alone || it.passed_alone || served.is_sample);
            let open: Vec<usize> = (0..suspects.len()).filter(|&index| is_open(&retries[index])).collect();
            if open.is_empty() || request.cancel.is_cancelled() {
                break;
            }
            let subjects: Vec<Subject> = open.iter().map(|&index| suspects[index].subject.clone()).collect();
            let run = self.run_unit(&served.plan.binding, &choose(served, &subjects, is_alone), request).await?;
            if request.cancel.is_cancelled() {
                break;
            }
            for (index, outcome) in open.into_iter().zip(outcomes(&run, subjects.iter())) {
                match outcome {
                    None => {}
                    Some(outcome) if !is_alone => retries[index].passed_in_company = Some(outcome.is_ok()),
                    Some(Ok(())) => retries[index].passed_alone = true,
                    // Its footprint has nothing in it that other tests brought.
                    Some(Err(failed)) => (retries[index].failed_alone, suspects[index].failed) = (true, failed),
                }
            }
        }
        Ok(retries)
    }
}

fn choose(served: &Served, subjects: &[Subject], is_alone: bool) -> Selection {
    let in_files = || subjects.iter().filter(|subject| !matches!(subject, Subject::Run(_)));
    if is_alone && in_files().count() == subjects.len() {
        return served.narrowed(subjects.iter().map(|subject| (subject.file(), subject.name())));
    }
    served.selection(&in_files().map(Subject::file).collect::<Vec<&FilePath>>())
}

impl Trial {
    pub fn write_up(self, state: &mut State, served: &Served, changes: &[Change], report: &mut AuditReport) {
        report.summary.compared += self.comparison.agreed + self.suspects.len();
        report.summary.unchecked += self.comparison.unchecked;
        report.summary.other_failures += self.comparison.other_failures;
        report.errors.extend(self.obstacle);
        report.warnings.extend(self.warnings);
        for (suspect, kind) in &self.suspects {
            let is_miss = matches!(kind, Kind::Missed | Kind::FailsInCompany);
            let list = if is_miss { &mut report.misses } else { &mut report.flaky };
            list.push(state.finding(served, suspect, *kind, changes));
        }
    }
}
