//! What a run asks of the remote cache before it starts, and gives to it when it ends.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use super::execute::{Request, UnitRun};
use super::plan::{FilePlan, Plan, Row};
use super::selection::Selected;
use crate::graph::View;
use crate::model::{Context, Slot, TestResult};
use crate::protocol::Source;
use crate::workspace::Workspace;
use crate::workspace::cache::{Binding, build_slot, discovery_slot};
use crate::workspace::sharing::{Exchange, Wanted};
use crate::workspace::state::State;

#[derive(Default)]
pub struct Sharing<'a> {
    exchange: Option<Exchange<'a>>,
    /// Mistakes in variables.
    warnings: Vec<String>,
    /// Something was left to do after the remote had been read.
    has_work: bool,
}

impl Workspace {
    /// Nothing is contacted for a root that is not trusted, nor in the background, nor if every result is here.
    pub(super) async fn read_remote(
        &self,
        context: &Arc<Context>,
        bindings: &[Binding],
        selected: &Selected,
        request: &Request<'_>,
    ) -> Sharing<'_> {
        let mut sharing = Sharing::default();
        let Ok(config) = self.with(|state| state.config.clone()) else { return sharing };
        if request.is_background || !self.is_trusted() {
            return sharing;
        }
        sharing.warnings.extend(config.max_age(context).err().map(|problem| format!("{problem}. It was ignored")));
        let settings = config.remote(context).unwrap_or_else(|problem| {
            sharing.warnings.push(format!("{problem}. The remote cache was not used"));
            None
        });
        let Some(settings) = settings else { return sharing };
        let (exchange, mut asked) = (Exchange::new(self, context, settings), FxHashSet::default());
        // The other half of a budget is for the tests.
        let mut time_left = exchange.settings.timeout.min(request.steering.budget.map_or(Duration::MAX, |it| it / 2));
        // The runner's word on where it looks for tests may bring more files to light.
        loop {
            let mut wanted = Vec::new();
            sharing.has_work = false;
            for (index, selection) in &selected.selections {
                let Ok(plan) = self.gated_plan(&bindings[*index], selection, request, None).await else { continue };
                sharing.has_work |= plan.has_work();
                let mut slots =
                    if request.flags.no_cache { Vec::new() } else { self.with(|state| plan.missing(state)) };
                slots.retain(|slot| asked.insert(slot.clone()));
                wanted.extend((!slots.is_empty()).then_some(Wanted { binding: plan.binding, slots }));
            }
            if wanted.is_empty() || time_left.is_zero() {
                break;
            }
            let fetched = request.cancel.run_until_cancelled(exchange.fetch(&wanted, time_left)).await;
            time_left = fetched.unwrap_or_default();
            self.announce();
        }
        sharing.has_work &= !request.flags.dry_run;
        Sharing { exchange: Some(exchange), ..sharing }
    }
}

impl Sharing<'_> {
    /// Returns the warnings.
    pub(super) async fn after_run(self, runs: &[UnitRun], cancel: &CancellationToken) -> Vec<String> {
        let plans = runs.iter().map(|run| &run.plan).filter(|_| self.has_work).collect();
        self.write(plans, cancel).await
    }

    /// Returns the warnings.
    pub(super) async fn write(mut self, plans: Vec<&Plan>, cancel: &CancellationToken) -> Vec<String> {
        let Some(exchange) = self.exchange else { return self.warnings };
        if exchange.settings.write && !plans.is_empty() {
            let wanted = |plan: &Plan| {
                let unit = &*plan.binding.unit;
                let files = plan.files.keys().map(|file| plan.slot(file));
                let slots = files.chain([discovery_slot(unit.id(), &plan.invocation), build_slot(unit)]).collect();
                Wanted { binding: plan.binding.clone(), slots }
            };
            cancel.run_until_cancelled(exchange.publish(&plans.into_iter().map(wanted).collect::<Vec<_>>())).await;
        }
        self.warnings.extend(exchange.warnings());
        self.warnings
    }
}

impl Plan {
    /// The slots in which a record from elsewhere could save work. None could for a test that fails here, or is volatile.
    fn missing(&self, state: &mut State) -> Vec<Slot> {
        state.bind(&self.binding);
        let mut is_missing = |row: &Row| {
            let stands =
                |result: &Arc<TestResult>| state.holds(View::SAVED, &result.seal) && !state.has_expired(result);
            row.source == Source::Pending && !row.result.as_ref().is_some_and(stands)
        };
        let mut lacks =
            |plan: &FilePlan| (!plan.is_listed && plan.error.is_none()) || plan.rows.iter().any(&mut is_missing);
        let files = self.files.iter().filter(|(_, plan)| lacks(plan)).map(|(file, _)| self.slot(file));
        let unit = &*self.binding.unit;
        let discovery = (!self.is_discovered).then(|| discovery_slot(unit.id(), &self.invocation));
        files.chain(discovery).chain(self.must_build.then(|| build_slot(unit))).collect()
    }
}
