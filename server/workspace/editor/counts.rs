//! How many of the root's tests stand each way, in one editor's view.

use super::{Buffers, Editor};
use crate::graph::View;
use crate::model::{Result, Status};
use crate::protocol::OverviewCounts;

impl Editor {
    pub async fn counts(&self, buffers: &Buffers) -> Result<OverviewCounts> {
        let mut counts = OverviewCounts::default();
        for binding in self.workspace.bindings(&self.context).await? {
            self.workspace.with(|state| {
                let (unit, verdicts) = (&*binding.unit, state.verdicts(&binding));
                let view = self.view_with(state, buffers);
                counts.errors += state.activity.breakage.get(unit.id()).map_or(0, |breakage| breakage.len());
                for saved in verdicts {
                    let verdict = if view == View::SAVED { saved } else { state.verdict(view, unit, saved.slot) };
                    counts.errors += usize::from(verdict.error().is_some());
                    let is_broken = state.fails_to_build(unit, &verdict.slot.file);
                    let live = state.live(view, unit, &verdict.slot.file);
                    for test in &verdict.tests {
                        let status = match live.get(&test.test.name) {
                            Some(outcome) => outcome.as_ref().map(|outcome| outcome.status),
                            None if is_broken => Some(Status::Unknown),
                            None => Some(
                                test.current()
                                    .filter(|it| it.is_shown())
                                    .map_or(Status::Unknown, |it| it.outcome.status),
                            ),
                        };
                        match status {
                            None => counts.running += 1,
                            Some(Status::Failed) => counts.failed += 1,
                            // Running everything leaves these out, so they would be stale for ever.
                            _ if unit.on_request() => {}
                            Some(Status::Passed) => counts.passed += 1,
                            Some(Status::Skipped) => counts.skipped += 1,
                            Some(Status::Unknown) => counts.stale += 1,
                        }
                    }
                }
            });
        }
        Ok(counts)
    }
}
