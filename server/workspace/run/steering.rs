//! What shapes a run besides its selection: the shard, the budget and the git diff.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::execute::Request;
use super::order::Clues;
use super::plan::Plan;
use super::selection::Selection;
use super::shard::Split;
use crate::languages::Unit;
use crate::model::{Context, Result};
use crate::protocol::RunRequest;
use crate::workspace::Workspace;
use crate::workspace::cache::Binding;
use crate::workspace::diff::Diff;

#[derive(Default)]
pub struct Steering {
    pub split: Option<Arc<Split>>,
    pub budget: Option<Duration>,
    /// A run that is all cached never asks for it.
    diff: OnceCell<Diff>,
}

/// Stops a run at the end of its budget, unless it is dropped first.
pub struct Deadline {
    pub passed: CancellationToken,
    _timer: Option<AbortOnDropHandle<()>>,
}

impl Deadline {
    pub fn new(end: Option<Instant>, stop: &CancellationToken) -> Deadline {
        let passed = CancellationToken::new();
        let timer = end.map(|end| {
            let tokens = [passed.clone(), stop.clone()];
            AbortOnDropHandle::new(tokio::spawn(async move {
                tokio::time::sleep_until(end.into()).await;
                tokens.iter().for_each(CancellationToken::cancel);
            }))
        });
        Deadline { passed, _timer: timer }
    }
}

impl Workspace {
    pub(super) async fn steering(
        &self,
        units: &[Arc<dyn Unit>],
        context: &Context,
        flags: &RunRequest,
    ) -> Result<Steering> {
        let mut steering = Steering { budget: flags.budget.map(|budget| budget.0), ..Steering::default() };
        if let Some(shard) = flags.shard {
            let tracked = self.tracked_files(context).await?;
            let split = self.with(|state| Split::new(state, units, tracked.as_ref(), shard, &flags.timings));
            steering.split = Some(Arc::new(split));
        }
        Ok(steering)
    }

    /// Empty in the background, where the last save says more and nobody reads the report.
    pub(super) async fn diff_for<'a>(&self, context: &Context, request: &Request<'a>) -> &'a Diff {
        let diff = async || match request.is_background {
            true => Diff::default(),
            false => self.diff(context, request.flags.since.as_deref()).await,
        };
        request.steering.diff.get_or_init(diff).await
    }

    /// None where there is nothing to put in order.
    pub(super) async fn clues(&self, plan: &Plan, request: &Request<'_>) -> Clues {
        if plan.is_audit || !(plan.has_choice() || request.steering.budget.is_some()) {
            return Clues::default();
        }
        let diff = self.diff_for(&plan.binding.context, request).await;
        self.with(|state| Clues::new(state, plan, diff))
    }

    /// Puts first the units whose likeliest failure is likeliest, as only a few run at once.
    pub(super) async fn rank_units(
        &self,
        bindings: &[Binding],
        selections: &mut Vec<(usize, Selection)>,
        request: &Request<'_>,
    ) {
        let mut ranked = Vec::new();
        for (index, selection) in selections.drain(..) {
            let plan = self.with(|state| Plan::new(state, &bindings[index], &selection, request.flags, None));
            let clues = self.clues(&plan, request).await;
            let best = self.with(|state| self.rank_files(state, &plan, &clues)).into_values().min();
            ranked.push((best, (index, selection)));
        }
        // A unit with nothing to run comes first, and takes no time.
        ranked.sort_by_key(|(best, _)| *best);
        selections.extend(ranked.into_iter().map(|(_, selection)| selection));
    }
}
