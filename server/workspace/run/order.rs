//! The order of a job's files: whichever is likeliest to tell the user something comes first.

use std::sync::Weak;

use rustc_hash::FxHashMap;

use super::plan::Plan;
use crate::model::FilePath;
use crate::workspace::Workspace;
use crate::workspace::state::State;

/// Durations count by their power of two, in this unit, so that noise does not shuffle the runner's own order.
const GRAIN_US: u64 = 100_000;

impl Workspace {
    /// Earlier failures, then open files, then those nearest the last edit, then the quickest.
    pub(super) fn rank_files(&self, state: &State, plan: &Plan) -> FxHashMap<FilePath, u32> {
        let due: Vec<_> = plan.files.iter().filter(|(_, plan)| plan.has_work()).collect();
        if due.len() < 2 || plan.is_indivisible() {
            return FxHashMap::default();
        }
        let open: Vec<_> = self.open.lock().iter().filter_map(Weak::upgrade).collect();
        let edited = &state.activity.last_edit;
        let impact = (!edited.is_empty()).then(|| state.sources.impact(&state.db, edited));
        let distance =
            |file: &FilePath| impact.as_ref().and_then(|impact| Some(impact.chain(impact.find(file, None)?).0.len()));
        let rank = |(file, plan): (&FilePath, &super::plan::FilePlan)| {
            let bytes = [
                u8::from(!plan.has_failed()),
                u8::from(!open.iter().any(|other| **other == *file)),
                distance(file).and_then(|steps| steps.try_into().ok()).unwrap_or(u8::MAX),
                (plan.expected_us() / GRAIN_US + 1).ilog2() as u8,
            ];
            (file.clone(), u32::from_be_bytes(bytes))
        };
        due.into_iter().map(rank).collect()
    }
}
