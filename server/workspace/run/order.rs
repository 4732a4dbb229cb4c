//! The order of a run: whatever is likeliest to tell the user something comes first.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Weak;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::mentions::Terms;
use super::plan::{FilePlan, Plan, Row};
use crate::model::{FilePath, TestId};
use crate::protocol::Source;
use crate::workspace::Workspace;
use crate::workspace::diff::Diff;
use crate::workspace::state::State;

/// Durations count by their power of two, in this unit, so that noise does not shuffle the runner's own order.
const GRAIN_US: u64 = 100_000;

/// What the git diff and earlier budgets say about the tests that a plan has yet to run.
#[derive(Default)]
pub struct Clues {
    changed: Vec<FilePath>,
    cut_off: FxHashSet<TestId>,
    /// Those that were edited or that name something in the change, by file. An empty name is the rest of the file.
    concerned: FxHashMap<FilePath, FxHashSet<String>>,
}

impl Clues {
    pub fn new(state: &State, plan: &Plan, diff: &Diff) -> Clues {
        let terms = Terms::of(diff);
        let (changed, cut_off) = (diff.files.keys().cloned().collect(), state.activity.cut_off.clone());
        let mut clues = Clues { changed, cut_off, ..Clues::default() };
        let mut naming: FxHashMap<&str, Vec<TestId>> = FxHashMap::default();
        let mut tests = 0;
        for (file, own) in plan.files.iter().filter(|(_, own)| own.has_work() && !diff.files.is_empty()) {
            let text = if terms.is_empty() { String::new() } else { state.host.root.text(file) };
            let edited = diff.files.get(file).map_or(&[][..], |edit| &edit.lines);
            if edited.is_empty() && terms.named_in(&text).is_empty() {
                tests += own.rows.iter().filter(|row| row.is_due()).count();
                continue;
            }
            let mut lines: Vec<&str> = text.lines().collect();
            let spans: Vec<_> = own.rows.iter().map(|row| (row, span(state, plan, file, row))).collect();
            let mut note = |name: &str, source: &[&str]| {
                for term in terms.named_in(&source.join("\n")) {
                    naming.entry(term).or_default().push(TestId { file: file.clone(), name: name.into() });
                }
            };
            for (row, span) in spans.iter().filter(|(row, _)| row.is_due()) {
                tests += 1;
                note(&row.test.name, lines.get(span.clone()).unwrap_or_default());
                if edited.iter().any(|it| (it.start as usize) < span.end && span.start < it.end as usize) {
                    clues.concerned.entry(file.clone()).or_default().insert(row.test.name.clone());
                }
            }
            spans.into_iter().for_each(|(_, span)| lines.get_mut(span).unwrap_or_default().fill(""));
            note("", &lines);
        }
        // A word that most tests use, such as the program's name, tells none of them apart.
        for test in naming.into_values().filter(|named| named.len() * 2 <= tests + 1).flatten() {
            clues.concerned.entry(test.file).or_default().insert(test.name);
        }
        clues
    }

    /// 0 where a test is concerned, 1 where only the code around the tests is.
    fn distance(&self, file: &FilePath) -> u8 {
        self.concerned.get(file).map_or(2, |names| names.iter().all(String::is_empty).into())
    }
}

/// The lines that define a test. Empty where the source does not show them.
fn span(state: &State, plan: &Plan, file: &FilePath, row: &Row) -> Range<usize> {
    let scope = state.scope_of(&*plan.binding.unit, file, &row.test.name).filter(|(_, is_defined)| *is_defined);
    let found = scope.zip(state.sources.gist(file)).map(|((scope, _), gist)| gist.spans[scope]);
    found.map_or(0..0, |span| span.first_line as usize..span.last_line as usize + 1)
}

impl Workspace {
    /// Earlier failures, then open files, those that name what changed, those nearest the change, and the quickest.
    pub(super) fn rank_files(&self, state: &State, plan: &Plan, clues: &Clues) -> FxHashMap<FilePath, u32> {
        let open: Vec<_> = self.open.lock().iter().filter_map(Weak::upgrade).collect();
        let distances = |changed: &[FilePath]| {
            let impact = (!changed.is_empty()).then(|| state.sources.impact(&state.db, changed));
            move |file: &FilePath| impact.as_ref().and_then(|it| Some(it.chain(it.find(file, None)?).0.len()))
        };
        let (from_save, from_diff) = (distances(&state.activity.last_edit), distances(&clues.changed));
        let rank = |(file, plan): (&FilePath, &FilePlan)| {
            let steps = |steps: Option<usize>| steps.map_or(u8::MAX, |steps| steps.min(254) as u8);
            let is_open = open.iter().any(|other| **other == *file);
            let bytes = [
                u8::from(!plan.has_failed()) << 3 | u8::from(!is_open) << 2 | clues.distance(file),
                steps(from_save(file)),
                steps(from_diff(file)),
                (plan.expected_us() / GRAIN_US + 1).ilog2() as u8,
            ];
            (file.clone(), u32::from_be_bytes(bytes))
        };
        plan.files.iter().filter(|(_, plan)| plan.has_work()).map(rank).collect()
    }
}

/// Under a budget a unit's tests run in up to three jobs, since within a file a runner keeps its own order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wave {
    Likely,
    Ordinary,
    /// It last took longer than the whole budget, or was cut off by one.
    Long,
}

impl Plan {
    /// Whether there are files to put in order.
    pub fn has_choice(&self) -> bool {
        !self.is_indivisible() && self.files.values().filter(|file| file.has_work()).nth(1).is_some()
    }

    /// Holds back all but the first wave that has tests to run, and returns whether it held any.
    pub fn hold_later_waves(&mut self, clues: &Clues, budget: Duration) -> bool {
        let wave = |file: &FilePath, row: &Row| match &row.result {
            _ if clues.cut_off.contains(&TestId { file: file.clone(), name: row.test.name.clone() }) => Wave::Long,
            Some(result) if u128::from(result.outcome.duration_us) > budget.as_micros() => Wave::Long,
            Some(result) if result.outcome.failure.is_some() => Wave::Likely,
            _ if clues.concerned.get(file).is_some_and(|names| names.contains(&row.test.name)) => Wave::Likely,
            _ => Wave::Ordinary,
        };
        let waves_of = |file: &FilePath, plan: &FilePlan| -> BTreeSet<Wave> {
            let mut waves: BTreeSet<Wave> =
                plan.rows.iter().filter(|row| row.is_due()).map(|it| wave(file, it)).collect();
            if waves.is_empty() && plan.has_work() {
                waves.insert(if plan.has_failed() { Wave::Likely } else { Wave::Ordinary });
            }
            waves
        };
        let waves: BTreeSet<Wave> = self.files.iter().flat_map(|(file, plan)| waves_of(file, plan)).collect();
        let Some(&first) = waves.first().filter(|_| waves.len() > 1) else { return false };
        for (file, plan) in &mut self.files {
            plan.is_held = plan.has_work() && !waves_of(file, plan).contains(&first);
            for row in plan.rows.iter_mut().filter(|row| row.is_due()) {
                row.is_held = plan.is_held || (!plan.is_together && wave(file, row) != first);
            }
        }
        true
    }

    pub fn release_waves(&mut self) {
        for plan in self.files.values_mut() {
            let was_split =
                plan.rows.iter().any(|row| row.is_held) && plan.rows.iter().any(|it| it.source == Source::Run);
            plan.is_held = false;
            plan.rows.iter_mut().for_each(|row| row.is_held = false);
            // The job has only just shown it.
            if was_split && plan.is_together {
                plan.rerun_all("it shares state with a test that must run");
            }
        }
    }
}
