//! `audit`: executes the tests that the cache would have served, and compares.

mod cause;
mod ledger;
mod sample;
mod served;
mod trial;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use futures::{FutureExt, StreamExt};
use tokio_util::sync::CancellationToken;

use self::sample::Share;
use self::served::Served;
use super::execute::{Request, UnitRun};
use super::{Observer, report, side_by_side};
use crate::model::{Context, Result};
use crate::protocol::{AuditReport, AuditRequest, RunRequest};
use crate::workspace::Workspace;

impl Workspace {
    /// Cancelling ends the runners, and still drops the results that were seen to be wrong.
    pub async fn audit(
        &self,
        context: &Arc<Context>,
        asked: &AuditRequest,
        observer: &Observer,
        cancel: &CancellationToken,
    ) -> Result<AuditReport> {
        let (started, began) = (Instant::now(), SystemTime::now());
        let share = asked.sample.as_deref().map(Share::parse).transpose()?;
        let flags = RunRequest { targets: asked.targets.clone(), ..RunRequest::default() };
        let _first = self.background.make_way(&flags, context);
        if !self.is_trusted() {
            self.set_trusted(true)?;
        }
        let units = self.runnable_units()?;
        let (bindings, selected, mut errors) = self.select_among(&units, context, &flags.targets, None).await?;
        if selected.selections.is_empty() && !errors.is_empty() {
            return Err(errors.swap_remove(0));
        }

        let (compiled, steering) = (CancellationToken::new(), &Default::default());
        let lookup = Request {
            flags: &flags,
            observer,
            cancel,
            compiled: &compiled,
            steering,
            is_background: false,
            is_audit: false,
        };
        let sharing = self.read_remote(context, &bindings, &selected, &lookup).await;
        let mut plans = Vec::new();
        for (index, selection) in &selected.selections {
            plans.push(UnitRun::new(self.gated_plan(&bindings[*index], selection, &lookup, None).await?));
        }
        if errors.is_empty() && plans.iter().all(UnitRun::is_conclusive) {
            selected.demands.iter().try_for_each(|demand| self.check_demand(demand, &plans, &flags))?;
        }
        let mut served: Vec<Served> =
            self.with(|state| plans.into_iter().map(|run| Served::new(state, run.plan)).collect());
        let mut report = AuditReport { errors, ..AuditReport::default() };
        report.summary.cached = served.iter().map(Served::count).sum();
        if let Some(share) = share {
            share.draw(&mut served);
        }
        served.retain(|served| served.count() > 0);

        let flags = RunRequest { no_cache: true, ..flags.clone() };
        let real = Request { flags: &flags, is_audit: true, ..lookup };
        let trials: Vec<_> = served.iter().map(|served| self.try_unit(served, &real).boxed()).collect();
        let trials: Vec<_> = futures::stream::iter(trials).buffered(side_by_side(served.len())).collect().await;

        let has_suspects = trials.iter().flatten().any(|trial| !trial.suspects.is_empty());
        let changes = if has_suspects { self.changes_before(began) } else { Vec::new() };
        self.with(|state| {
            for (served, trial) in served.iter().zip(trials) {
                match trial {
                    Ok(trial) => trial.write_up(state, served, &changes, &mut report),
                    Err(error) => {
                        report.summary.unchecked += served.count();
                        report.errors.push(error);
                    }
                }
            }
            (report.summary.missed, report.summary.flaky) = (report.misses.len(), report.flaky.len());
            // Half an audit may not have told flaky from missed.
            if report.summary.compared > 0 && !cancel.is_cancelled() {
                let counted = state.count_audit(&report.summary);
                report.warnings.extend(counted.err().map(|error| format!("the miss rate was not saved: {error}")));
            }
            report.history = state.audit_history();
        });
        self.announce();
        report.warnings.extend(sharing.write(served.iter().map(|served| &served.plan).collect(), cancel).await);
        report.cancelled = cancel.is_cancelled();
        report.ok = report.misses.is_empty() && report.errors.is_empty() && !report.cancelled;
        report.summary.elapsed_ms = report::milliseconds(started.elapsed().as_micros() as u64);
        Ok(report)
    }
}
