//! Writes up a run.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::execute::UnitRun;
use super::plan::Row;
use crate::model::{Failure, FilePath, Outcome, Reuse, Slot, Status, TestId};
use crate::protocol::{FailureReport, FrameReport, Mode, RunReport, RunRequest, Source, Summary, TestReport};
use crate::workspace::cache::Reasons;
use crate::workspace::state::State;

pub fn build(state: &mut State, runs: &[UnitRun], flags: &RunRequest) -> RunReport {
    let (mut summary, mut tests, mut failures) = (Summary::default(), Vec::new(), Vec::new());
    let (mut blind_spots, mut saved_us) = (BTreeSet::new(), 0);
    for run in runs {
        failures.extend(run.breakage.iter().map(|(at, failure)| describe(at.to_string(), failure, Vec::new())));
        for (file, plan) in &run.plan.files {
            if let Some(error) = plan.error.as_ref().filter(|_| plan.is_listed) {
                failures.push(state.failure_report(&run.plan.slot(file), "", error));
            }
            // Tests that were only guessed at have no place beside the runner's own word, which here was a failure.
            let rows = if plan.is_listed || run.breakage.is_empty() { &plan.rows[..] } else { &[] };
            let mut lines = None;
            for row in rows {
                let verdict = row.verdict();
                let status = verdict.map_or(Status::Unknown, |result| result.outcome.status);
                *match status {
                    Status::Passed => &mut summary.passed,
                    Status::Failed => &mut summary.failed,
                    Status::Skipped => &mut summary.skipped,
                    Status::Unknown => &mut summary.unknown,
                } += 1;
                if let Some(result) = verdict {
                    blind_spots.extend(&result.blind_spots);
                    failures.extend(
                        result
                            .outcome
                            .failure
                            .iter()
                            .map(|failure| state.failure_report(&run.plan.slot(file), &row.test.name, failure)),
                    );
                    if row.source == Source::Cache {
                        summary.cached += 1;
                        saved_us += result.outcome.duration_us;
                    } else {
                        summary.ran += 1;
                    }
                }
                if !flags.brief || row.source != Source::Cache || status == Status::Failed {
                    // A comment can move a test without making its record stale.
                    let lines = lines.get_or_insert_with(FxHashMap::default);
                    let unit = &*run.plan.binding.unit;
                    let line = lines.entry(unit.definition_of(&row.test.name)).or_insert_with(|| {
                        let (scope, _) = state.scope_of(unit, file, &row.test.name)?;
                        Some(state.sources.facts(&state.db, file)?.1.scopes[scope].name_line + 1)
                    });
                    tests.push(test_report(file, line.unwrap_or(row.test.line), row, status));
                }
            }
        }
    }

    summary.saved_ms = milliseconds(saved_us);
    let executed = summary.ran + summary.unknown > 0 || !failures.is_empty() && summary.cached == 0;
    let mode = match (executed, summary.cached > 0) {
        (true, true) => Mode::HybridDelta,
        (true, false) => Mode::FullRun,
        (false, true) => Mode::InstantCacheHit,
        (false, false) => Mode::NoTests,
    };
    let is_complete = flags.dry_run || (summary.unknown == 0 && runs.iter().all(|run| run.plan.is_listed()));
    RunReport {
        ok: failures.is_empty() && is_complete,
        mode,
        dry_run: flags.dry_run,
        cancelled: false,
        summary,
        tests,
        structured_failures: failures,
        lint: Vec::new(),
        fixed: Vec::new(),
        not_covered: blind_spots.into_iter().cloned().collect(),
        errors: Vec::new(),
        warnings: runs.iter().flat_map(|run| run.warnings.clone()).collect(),
    }
}

fn test_report(file: &FilePath, line: u32, row: &Row, status: Status) -> TestReport {
    let verdict = row.verdict();
    TestReport {
        id: TestId::format(file, &row.test.name),
        file: file.clone(),
        line,
        name: row.test.name.clone(),
        status,
        source: row.source,
        duration_ms: row.result.as_ref().map_or(0.0, |result| milliseconds(result.outcome.duration_us)),
        reason: row.reason.clone(),
        note: verdict.and_then(|result| Reasons::why_not_reused(result).or_else(|| result.outcome.skip_reason.clone())),
        flaky: verdict.is_some_and(|result| result.reuse == Reuse::Flaky),
    }
}

/// A test that has just ended.
pub fn live(test: &TestId, line: u32, outcome: &Outcome) -> TestReport {
    TestReport {
        id: test.to_string(),
        file: test.file.clone(),
        line,
        name: test.name.clone(),
        status: outcome.status,
        source: Source::Run,
        duration_ms: milliseconds(outcome.duration_us),
        reason: None,
        note: outcome.failure.as_ref().map(|failure| failure.message.clone()).or_else(|| outcome.skip_reason.clone()),
        flaky: false,
    }
}

pub fn milliseconds(microseconds: u64) -> f64 {
    microseconds as f64 / 1000.0
}

impl State {
    /// An empty name stands for the file, whose tests could not be listed.
    pub fn failure_report(&mut self, slot: &Slot, name: &str, failure: &Failure) -> FailureReport {
        let mut report = describe(TestId::format(&slot.file, name), failure, self.culprits(slot, name));
        for (shown, frame) in report.frames.iter_mut().zip(&failure.frames) {
            shown.line = frame.line_in(&self.host.root.text(&frame.file));
        }
        report
    }
}

/// With no earlier pass to compare with, the innermost frame is the best guess at a culprit.
pub fn describe(id: String, failure: &Failure, mut culprits: Vec<FilePath>) -> FailureReport {
    if culprits.is_empty() {
        culprits.extend(failure.frames.last().map(|frame| frame.file.clone()));
    }
    FailureReport {
        id,
        message: failure.message.clone(),
        output: failure.output.clone(),
        frames: failure.frames.iter().map(|frame| FrameReport { file: frame.file.clone(), line: frame.line }).collect(),
        suspected_culprit_files: culprits,
    }
}
