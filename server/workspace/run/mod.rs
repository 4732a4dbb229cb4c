//! `run`: verdicts for the selected tests, executing only those with no valid result.

mod activity;
mod audit;
mod drop_in;
mod evidence;
mod execute;
mod focus;
mod footprint;
mod holds;
mod job;
mod mentions;
mod narrowing;
mod order;
mod outside;
mod plan;
mod profile;
mod record;
mod remote;
mod repeat;
mod report;
mod selection;
mod shard;
mod steering;
mod touches;

use std::sync::Arc;
use std::time::Instant;

pub use activity::Activity;
use futures::{FutureExt, StreamExt};
pub use plan::{named_slot, plain_slot};
use tokio_util::sync::CancellationToken;

use self::execute::{Request, UnitRun};
use self::selection::{Demand, Selected, Selection};
use self::steering::Deadline;
use super::Workspace;
use super::cache::Binding;
use super::diff::Diff;
use super::targets::nearest;
use crate::graph::View;
use crate::languages::Unit;
use crate::model::{Context, Error, ErrorCode, FilePath, Result, Status, TestId};
use crate::protocol::{LintReport, RunReport, RunRequest};

pub enum Progress {
    /// A runner is starting.
    Collecting,
    /// This many more tests will be executed.
    Planned(usize),
    Finished(Status),
}

pub type Observer = dyn Fn(Progress) + Send + Sync;

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Request,
    DropIn(&'a drop_in::Chosen),
    /// With `changed`, it takes the tests which those files reach.
    Background {
        changed: Option<&'a [FilePath]>,
    },
}

impl Workspace {
    /// Cancelling ends the runners, stores what had finished and still gives a report.
    pub async fn run(
        &self,
        context: &Arc<Context>,
        flags: &RunRequest,
        observer: &Observer,
        cancel: &CancellationToken,
    ) -> Result<RunReport> {
        if flags.require_trust && !flags.dry_run {
            self.require_trust()?;
        }
        let _first = (!flags.dry_run).then(|| self.background.make_way(flags, context));
        match flags.repeat.filter(|_| !flags.dry_run) {
            Some(rounds) => self.repeat(rounds.get(), context, flags, observer, cancel).await,
            None => self.run_for(Origin::Request, context, flags, observer, cancel).await,
        }
    }

    pub(super) async fn run_for(
        &self,
        origin: Origin<'_>,
        context: &Arc<Context>,
        flags: &RunRequest,
        observer: &Observer,
        cancel: &CancellationToken,
    ) -> Result<RunReport> {
        let is_background = matches!(origin, Origin::Background { .. });
        let started = Instant::now();
        if flags.all && (!flags.targets.is_empty() || flags.since.is_some()) {
            return Err(Error::new(
                ErrorCode::InvalidRequest,
                "--all takes every test. Leave it out, or leave out the targets and --since",
            ));
        }
        if is_background {
            self.require_trust()?;
        } else if !flags.dry_run && !self.is_trusted() {
            self.set_trusted(true)?;
        }
        let units = self.runnable_units()?;
        let fixing = flags.fix && !flags.dry_run;
        let since = flags.since.as_deref();
        let fixed = if fixing { Some(self.lint_changed(context, since, true, async {}).await) } else { None };

        let changed = match (origin, since) {
            (Origin::Background { changed: Some(changed) }, _) => Some(changed.to_vec()),
            (_, Some(since)) => Some(self.changed_files(context, Some(since)).await?),
            _ => None,
        };
        let (bindings, mut selected, mut errors) = match origin {
            Origin::DropIn(chosen) => chosen.selected(),
            _ => self.select_among(&units, context, &flags.targets, changed).await?,
        };
        let unverified = self.focus(&bindings, &mut selected, context, flags).await;
        let steering = &self.steering(&units, context, flags).await?;

        // Whoever cancels a background run of one unit cancels its whole batch, so that the batch is taken up again.
        let stop = if is_background { cancel.clone() } else { cancel.child_token() };
        let compiled = CancellationToken::new();
        let request =
            Request { flags, observer, cancel: &stop, compiled: &compiled, steering, is_background, is_audit: false };
        let deadline = Deadline::new(steering.budget.map(|budget| started + budget), &stop);
        let sharing = self.read_remote(context, &bindings, &selected, &request).await;
        if steering.budget.is_some() && selected.selections.len() > side_by_side(selected.selections.len()) {
            self.rank_units(&bindings, &mut selected.selections, &request).await;
        }
        let runs: Vec<_> = selected
            .selections
            .iter()
            .map(|(index, selection)| self.run_or_stop(&bindings[*index], selection, &request).boxed())
            .collect();
        let side_by_side = side_by_side(runs.len());
        let runs =
            futures::stream::iter(runs).buffered(side_by_side).collect::<Vec<_>>().inspect(|_| compiled.cancel());
        let lint = async {
            match fixed {
                Some(fixed) => fixed,
                None if !matches!(origin, Origin::Request) => Ok(LintReport::default()),
                None => self.lint_changed(context, since, false, compiled.cancelled()).await,
            }
        };
        let (runs, lint) = tokio::join!(runs, deadline.passed.run_until_cancelled(lint));
        let runs: Vec<UnitRun> =
            runs.into_iter().filter_map(|run| run.map_err(|error| errors.push(error)).ok()).collect();
        if runs.is_empty() && !errors.is_empty() {
            return Err(errors.swap_remove(0));
        }
        // What a target means may all be in other shards.
        if errors.is_empty() && runs.iter().all(|run| run.is_conclusive() && !run.plan.may_match_elsewhere) {
            selected.demands.iter().try_for_each(|demand| self.check_demand(demand, &runs, flags))?;
        }

        let diff = if runs.iter().any(UnitRun::has_failure) {
            self.diff_for(context, &request).await
        } else {
            &Diff::default()
        };
        let mut report = self.with(|state| report::build(state, &runs, flags, diff));
        match lint {
            Some(Ok(lint)) => (report.lint, report.fixed) = (lint.lint, lint.fixed),
            Some(Err(error)) => report.warnings.push(error.message),
            None => report.warnings.push("the budget ran out before the linters had finished".into()),
        }
        report.warnings.extend(sharing.after_run(&runs, cancel).await);
        if !is_background {
            report.warnings.extend(self.with(|state| state.idle_guards(&bindings)));
        }
        report.warnings.extend(shard::idle_filter(&runs, flags));
        if deadline.passed.is_cancelled()
            && !flags.dry_run
            && runs.iter().any(|it| it.was_stopped || it.plan.has_work())
        {
            (report.ok, report.over_budget, report.estimate) = (false, true, Some(report::estimate(&runs)));
        }
        report.unverified = unverified;
        report.cancelled = cancel.is_cancelled();
        report.ok &= errors.is_empty() && !report.cancelled;
        report.errors = errors;
        report.summary.elapsed_ms = report::milliseconds(started.elapsed().as_micros() as u64);
        Ok(report)
    }

    fn runnable_units(&self) -> Result<Vec<Arc<dyn Unit>>> {
        self.synced(|state| Ok(state.units.iter().filter(|unit| unit.is_runnable()).cloned().collect()))
    }

    /// Also returns why some of the selected units cannot run.
    async fn select_among(
        &self,
        units: &[Arc<dyn Unit>],
        context: &Arc<Context>,
        targets: &[String],
        changed: Option<Vec<FilePath>>,
    ) -> Result<(Vec<Binding>, Selected, Vec<Error>)> {
        let (bindings, mut missing): (Vec<Binding>, Vec<Option<Error>>) =
            futures::future::join_all(units.iter().map(|unit| self.binding(unit, context))).await.into_iter().unzip();
        let mut selected = self.with(|state| {
            state.update_resolvers();
            let mut selected = state.select(&bindings, context, targets, changed)?;
            // A folder of scripts needs no test runner.
            selected.selections.retain(|(index, selection)| {
                missing[*index].is_none()
                    || !matches!(selection, Selection::Everything)
                    || !state.candidates(&*bindings[*index].unit, None).is_empty()
            });
            Ok(selected)
        })?;
        let mut errors = Vec::new();
        selected.selections.retain(|(index, _)| {
            errors.extend(missing[*index].take());
            bindings[*index].runner.is_some() || !self.is_trusted()
        });
        Ok((bindings, selected, errors))
    }

    async fn run_or_stop(&self, binding: &Binding, selection: &Selection, request: &Request<'_>) -> Result<UnitRun> {
        let mut run = self.run_unit(binding, selection, request).await?;
        let is_used =
            |folder: &FilePath| self.with(|state| state.footprints.paths().any(|path| path.is_within(folder)));
        run.warnings.extend(binding.unit.warnings(&is_used));
        if request.flags.fail_fast && run.has_failure() {
            request.cancel.cancel();
        }
        Ok(run)
    }

    /// A target or a filter that matches nothing is never a green.
    fn check_demand(&self, demand: &Demand, runs: &[UnitRun], flags: &RunRequest) -> Result<()> {
        let files = || runs.iter().flat_map(|run| run.plan.files.iter().map(move |(file, plan)| (run, file, plan)));
        let meant = || files().filter(|(_, file, _)| file.is_within(&demand.within));
        let is_named = |run: &UnitRun, test: &str| {
            test.is_empty() || demand.name.as_ref().is_none_or(|name| run.plan.binding.unit.means(name, test))
        };
        let filters = [("-k", &flags.keyword), ("-m", &flags.marker)];
        let filters: Vec<String> =
            filters.iter().filter_map(|(flag, text)| Some(format!("{flag} `{}`", text.as_ref()?))).collect();
        if meant()
            .any(|(run, _, plan)| plan.error.is_some() || plan.rows.iter().any(|row| is_named(run, &row.test.name)))
        {
            return Ok(());
        }
        let place = if demand.within.is_empty() {
            self.root().path().display().to_string()
        } else {
            format!("`{}`", demand.text)
        };
        let message = if !filters.is_empty() {
            // With several targets, it is enough that the filter leaves a test in one of them.
            if files().any(|(_, _, plan)| plan.error.is_some() || !plan.rows.is_empty()) {
                return Ok(());
            }
            format!("no test in {place} matches {}. Check the filter", filters.join(" and "))
        } else if demand.name.is_some() {
            format!("there is no test {place}. Check the name")
        } else {
            format!("there are no tests in {place}. `tctx doctor` shows what tctx found")
        };
        let known = meant().filter(|_| demand.name.is_some()).flat_map(|(run, file, _)| {
            let verdict = self.with(|state| state.verdict(View::SAVED, &*run.plan.binding.unit, run.plan.slot(file)));
            verdict
                .tests
                .into_iter()
                .map(|test| TestId::format(file, run.plan.binding.unit.definition_of(&test.test.name)))
        });
        let id = TestId::format(&demand.within, demand.name.as_deref().unwrap_or_default());
        Err(Error { candidates: nearest(&id, known), ..Error::new(ErrorCode::RejectedTarget, message) })
    }
}

/// How many of this many units may run at once.
fn side_by_side(units: usize) -> usize {
    if units > 1 { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 }
}

impl UnitRun {
    fn new(plan: plan::Plan) -> UnitRun {
        UnitRun { plan, breakage: Default::default(), warnings: Vec::new(), was_stopped: false }
    }

    fn has_failure(&self) -> bool {
        let is_failed = |row: &plan::Row| row.verdict().is_some_and(|result| result.outcome.status == Status::Failed);
        !self.breakage.is_empty()
            || self
                .plan
                .files
                .values()
                .any(|file| (file.is_listed && file.error.is_some()) || file.rows.iter().any(is_failed))
    }

    /// It is known which tests there are.
    fn is_conclusive(&self) -> bool {
        self.breakage.is_empty() && self.plan.is_listed()
    }
}
