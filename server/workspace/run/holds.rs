//! What a background run leaves out, and whether a request can wait for one.

use rustc_hash::FxHashMap;
use tokio_util::sync::CancellationToken;

use super::activity::Speculation;
use super::plan::{Plan, Row};
use crate::graph::View;
use crate::model::{FilePath, Reuse, TestId};
use crate::protocol::Source;
use crate::workspace::state::State;

impl Plan {
    /// Holds back the tests that are excluded, slow or users of a service, and those whose result still holds although a
    /// request would run them again.
    pub fn hold_back(&mut self, state: &mut State) {
        let config = state.config.clone().unwrap_or_default();
        let (rules, unit) = (&config.background, self.binding.unit.clone());
        let is_let_in = |file: &FilePath| rules.services.matches(file);
        let mut neighbours = None;
        let slots: Vec<_> =
            self.files.iter().filter(|(_, plan)| plan.has_work()).map(|(file, _)| self.slot(file)).collect();
        for slot in slots {
            let file = slot.file.clone();
            let verdict = state.verdict(View::SAVED, &*unit, slot);
            let uses_service = uses_service(verdict.tests.iter().filter_map(|test| test.result.as_deref()))
                .unwrap_or_else(|| neighbours.get_or_insert_with(|| Neighbours::of(state, self)).of_file(&file));
            let Some(plan) = self.files.get_mut(&file) else { continue };
            let is_excluded = rules.exclude.matches(&file);
            plan.holds_newcomers = is_excluded || (uses_service && !is_let_in(&file));
            for row in plan.rows.iter_mut().filter(|row| row.source == Source::Pending) {
                let id = TestId { file: file.clone(), name: row.test.name.clone() };
                let was_tried = state.activity.overdue.contains(&id) || state.activity.attempted.contains(&id);
                row.is_held = is_excluded
                    || was_tried
                    || row.result.as_ref().map_or(plan.holds_newcomers, |result| {
                        let is_slow =
                            rules.slow.0.is_some_and(|slow| u128::from(result.outcome.duration_us) > slow.as_micros());
                        let is_shown = matches!(result.reuse, Reuse::Volatile(_) | Reuse::Flaky)
                            && state.holds(View::SAVED, &result.seal);
                        is_slow || is_shown || (result.uses_service && !is_let_in(&file))
                    });
            }
            // Even collecting such a file may reach the service.
            plan.is_held = plan.holds_newcomers && !plan.rows.iter().any(Row::is_due);
        }
        if !self.is_discovered {
            self.holds_strangers = !rules.exclude.texts().is_empty()
                || neighbours.unwrap_or_else(|| Neighbours::of(state, self)).of_file(&FilePath::root());
        }
    }

    /// Call once the plan has been held back.
    pub fn speculation(&self, cancel: &CancellationToken) -> Speculation {
        Speculation { work: self.work().collect(), invocation: self.invocation.clone(), cancel: cancel.clone() }
    }

    /// Whether all that the background run means to do is this plan's work too, so that waiting for it loses nothing.
    pub fn would_do(&self, flight: &Speculation) -> bool {
        let own: rustc_hash::FxHashSet<TestId> = self.work().collect();
        flight.invocation == self.invocation && flight.work.is_subset(&own)
    }

    fn work(&self) -> impl Iterator<Item = TestId> {
        self.files.iter().filter(|(_, plan)| plan.has_work()).flat_map(|(file, plan)| {
            let names = plan.rows.iter().filter(|row| row.is_due()).map(|row| row.test.name.clone());
            names.chain([String::new()]).map(|name| TestId { file: file.clone(), name })
        })
    }
}

/// `None` if there is no result to go by.
fn uses_service<'a>(results: impl Iterator<Item = &'a crate::model::TestResult>) -> Option<bool> {
    results.map(|result| result.uses_service).max()
}

/// For each folder with a result at any depth: whether a test directly in it uses a service, and whether any below does.
struct Neighbours(FxHashMap<FilePath, (Option<bool>, bool)>);

impl Neighbours {
    fn of(state: &mut State, plan: &Plan) -> Neighbours {
        let mut folders: FxHashMap<FilePath, (Option<bool>, bool)> = FxHashMap::default();
        for verdict in state.verdicts(&plan.binding) {
            let Some(uses) = uses_service(verdict.tests.iter().filter_map(|test| test.result.as_deref())) else {
                continue;
            };
            for (height, folder) in verdict.slot.file.ancestors().enumerate() {
                let (directly, below) = folders.entry(folder).or_default();
                *directly = (*directly).max((height == 0).then_some(uses));
                *below |= uses;
            }
        }
        Neighbours(folders)
    }

    fn of_file(&self, file: &FilePath) -> bool {
        let mut nearest = file.ancestors().chain([FilePath::root()]).filter_map(|folder| self.0.get(&folder));
        nearest.next().is_some_and(|&(directly, below)| directly.filter(|_| !file.is_empty()).unwrap_or(below))
    }
}
