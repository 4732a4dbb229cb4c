//! Writes up a run.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::execute::UnitRun;
use super::plan::{Plan, Row};
use crate::model::{FilePath, Outcome, Reuse, Status, TestId};
use crate::protocol::{Estimate, Mode, NativeCommand, RunReport, RunRequest, Skips, Source, Summary, TestReport};
use crate::workspace::affected::to_name;
use crate::workspace::cache::Reasons;
use crate::workspace::diff::Diff;
use crate::workspace::state::State;
use crate::workspace::suspects::{Inquiry, describe};

pub fn build(state: &mut State, runs: &[UnitRun], flags: &RunRequest, diff: &Diff) -> RunReport {
    let (mut summary, mut tests, mut failures) = (Summary::default(), Vec::new(), Vec::new());
    let (mut blind_spots, mut saved_us) = (BTreeSet::new(), 0);
    let (mut inquiry, mut skips) = (Inquiry::new(diff), BTreeMap::new());
    for run in runs {
        failures.extend(run.breakage.iter().map(|(at, failure)| describe(at.to_string(), failure, Vec::new())));
        for (file, plan) in &run.plan.files {
            if let Some(error) = plan.error.as_ref().filter(|_| plan.is_listed) {
                failures.push(inquiry.report(state, &run.plan.slot(file), "", None, error));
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
                    if let Some(failure) = &result.outcome.failure {
                        let (slot, footprint) = (run.plan.slot(file), Some(result.seal.footprint));
                        failures.push(inquiry.report(state, &slot, &row.test.name, footprint, failure));
                    }
                    if status == Status::Skipped {
                        let reason = result.outcome.skip_reason.as_deref().unwrap_or_default();
                        let first = || TestId::format(file, &row.test.name);
                        skips
                            .entry(reason)
                            .or_insert_with(|| Skips { reason: reason.into(), tests: 0, first: first() })
                            .tests += 1;
                    }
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
                        Some(state.sources.gist(file)?.spans[scope].name_line + 1)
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
        over_budget: false,
        summary,
        tests,
        structured_failures: failures,
        lint: Vec::new(),
        fixed: Vec::new(),
        not_covered: blind_spots.into_iter().cloned().collect(),
        errors: Vec::new(),
        warnings: runs.iter().flat_map(|run| run.warnings.clone()).collect(),
        skips: skips.into_values().collect(),
        commands: flags.dry_run.then(|| runs.iter().filter_map(|run| command(state, &run.plan)).collect()),
        estimate: flags.dry_run.then(|| estimate(runs)),
        unverified: None,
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
        repeats: None,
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
        repeats: None,
    }
}

pub fn milliseconds(microseconds: u64) -> f64 {
    microseconds as f64 / 1000.0
}

/// What the tests that have no verdict took last time.
pub fn estimate(runs: &[UnitRun]) -> Estimate {
    let rows = runs.iter().flat_map(|run| run.plan.files.values()).flat_map(|plan| &plan.rows);
    let last: Vec<Option<u64>> =
        rows.filter(|row| row.is_due()).map(|row| Some(row.result.as_ref()?.outcome.duration_us)).collect();
    let unmeasured = last.iter().filter(|duration| duration.is_none()).count();
    Estimate { duration_ms: milliseconds(last.into_iter().flatten().sum()), unmeasured }
}

/// What a user would type to run the same tests without tctx.
fn command(state: &State, plan: &Plan) -> Option<NativeCommand> {
    let (unit, mut tests) = (&*plan.binding.unit, Vec::new());
    for (file, own) in plan.files.iter().filter(|(_, own)| own.has_work()) {
        let due: Vec<&str> = own.rows.iter().filter(|row| row.is_due()).map(|row| &*row.test.name).collect();
        // Otherwise the file would only be listed again.
        if !due.is_empty() || (own.known.is_empty() && !own.was_passed_over && unit.is_named_like_tests(file)) {
            let is_whole = due.len() == own.known.len();
            tests.extend(to_name(unit, file, due.into_iter().filter(|_| !is_whole)));
        }
    }
    state.command(unit, &tests, &plan.narrowing.arguments).filter(|_| !tests.is_empty())
}
