//! `--repeat`: runs the tests again and again, and counts how often each fails.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};
use tokio_util::sync::CancellationToken;

use super::report::milliseconds;
use super::{Observer, Origin};
use crate::model::{Context, Result, Status};
use crate::protocol::{Budget, Repeats, RunReport, RunRequest, Summary, TestReport};
use crate::workspace::Workspace;

impl Workspace {
    /// It stops early where a build fails, since every round would.
    pub(super) async fn repeat(
        &self,
        rounds: u32,
        context: &Arc<Context>,
        flags: &RunRequest,
        observer: &Observer,
        cancel: &CancellationToken,
    ) -> Result<RunReport> {
        let started = Instant::now();
        let round = async |fix| {
            let budget = flags.budget.map(|Budget(whole)| Budget(whole.saturating_sub(started.elapsed())));
            let flags = RunRequest { no_cache: true, budget, fix, ..flags.clone() };
            let mut report = self.run_for(Origin::Request, context, &flags, observer, cancel).await?;
            report.tests.iter_mut().for_each(count_once);
            Ok(report)
        };
        let mut all = round(flags.fix).await?;
        for _ in 1..rounds {
            let is_stuck = all.summary.ran == 0 || all.cancelled || all.over_budget;
            if is_stuck || (flags.fail_fast && !all.ok) {
                break;
            }
            add(&mut all, round(false).await?);
        }
        let with = |status| all.tests.iter().filter(|test| test.status == status).count();
        let [passed, failed, skipped, unknown] =
            [Status::Passed, Status::Failed, Status::Skipped, Status::Unknown].map(with);
        let (ran, elapsed_ms) = (passed + failed + skipped, milliseconds(started.elapsed().as_micros() as u64));
        all.summary = Summary { passed, failed, skipped, unknown, ran, elapsed_ms, ..Summary::default() };
        Ok(all)
    }
}

fn count_once(test: &mut TestReport) {
    let (runs, failures) = (u32::from(test.status != Status::Unknown), u32::from(test.status == Status::Failed));
    test.repeats = Some(Repeats::new(runs, failures));
    test.reason = Some("--repeat".into());
}

/// A test has failed if it did in any round. Its duration is the mean.
fn add(all: &mut RunReport, round: RunReport) {
    // Two units can hold tests of one id.
    let mut places: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    all.tests.iter().enumerate().rev().for_each(|(at, test)| places.entry(test.id.clone()).or_default().push(at));
    for test in round.tests {
        let Some(known) = places.get_mut(&test.id).and_then(Vec::pop).map(|at| &mut all.tests[at]) else {
            all.tests.push(test);
            continue;
        };
        let Some((old, new)) = known.repeats.zip(test.repeats).filter(|(_, new)| new.runs > 0) else { continue };
        let sum = Repeats::new(old.runs + new.runs, old.failures + new.failures);
        known.duration_ms = (known.duration_ms * f64::from(old.runs) + test.duration_ms) / f64::from(sum.runs);
        if known.status != Status::Failed {
            (known.status, known.source, known.note) = (test.status, test.source, test.note);
        }
        known.flaky |= test.flaky || (1..sum.runs).contains(&sum.failures);
        known.repeats = Some(sum);
    }
    let failed: FxHashSet<String> = all.structured_failures.iter().map(|failure| failure.id.clone()).collect();
    all.structured_failures.extend(round.structured_failures.into_iter().filter(|it| !failed.contains(&it.id)));
    let errors: Vec<_> = round.errors.into_iter().filter(|error| !all.errors.contains(error)).collect();
    let warnings: Vec<_> = round.warnings.into_iter().filter(|warning| !all.warnings.contains(warning)).collect();
    all.errors.extend(errors);
    all.warnings.extend(warnings);
    (all.ok, all.cancelled, all.over_budget) = (all.ok && round.ok, round.cancelled, round.over_budget);
}
