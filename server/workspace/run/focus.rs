//! What an agent's bare request means in a large suite: the tests that its work bears on.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::selection::{Selected, Selection, Wanted};
use crate::model::{Context, FilePath};
use crate::protocol::{RunRequest, Unverified};
use crate::workspace::Workspace;
use crate::workspace::affected::may_have_tests;
use crate::workspace::cache::Binding;
use crate::workspace::state::State;

/// A suite of up to this many test files is run whole.
const MAX_WHOLE: usize = 64;

impl Workspace {
    pub(super) async fn focus(
        &self,
        bindings: &[Binding],
        selected: &mut Selected,
        context: &Context,
        flags: &RunRequest,
    ) -> Option<Unverified> {
        if !flags.focus || !flags.selects_nothing() {
            return None;
        }
        let changed = self.changed_files(context, None).await.unwrap_or_default();
        self.with(|state| state.focus(bindings, selected, &changed))
    }
}

impl State {
    /// Leaves out the tests that have never run and that the change does not reach, and counts them.
    fn focus(&mut self, bindings: &[Binding], selected: &mut Selected, changed: &[FilePath]) -> Option<Unverified> {
        let mut verdicts = self.test_verdicts(bindings, &[], |_, _| true);
        verdicts.retain(|(index, it)| !it.tests.is_empty() || may_have_tests(&*bindings[*index].unit, it));
        if verdicts.len() <= MAX_WHOLE {
            return None;
        }
        let reached = if changed.is_empty() { Vec::new() } else { self.reach(bindings, changed).files };
        let reached: BTreeMap<_, _> = reached.iter().map(|it| ((it.unit, &it.file), it)).collect();

        let mut unverified = Unverified::default();
        let mut choices: Vec<(BTreeMap<FilePath, Wanted>, bool)> = vec![Default::default(); bindings.len()];
        for (index, verdict) in &verdicts {
            let (unit, file, (files, is_narrowed)) = (&bindings[*index].unit, &verdict.slot.file, &mut choices[*index]);
            let reached = reached.get(&(*index, file));
            let known = verdict.tests.iter().filter(|test| test.result.is_some()).map(|test| &test.test.name);
            let names = known.chain(reached.into_iter().flat_map(|it| &it.tests).map(|test| &test.name));
            let names: FxHashSet<&str> = names.map(|name| unit.definition_of(name)).collect();
            let left = verdict.tests.iter().filter(|it| !names.contains(unit.definition_of(&it.test.name))).count();
            let was_broken = verdict.record.as_ref().is_some_and(|record| record.error.is_some());
            let is_known = left == 0 && (verdict.record.is_some() || !names.is_empty());
            if is_known || was_broken || reached.is_some_and(|it| it.is_whole) {
                files.insert(file.clone(), Wanted::default());
                continue;
            }
            (unverified.tests, unverified.files, *is_narrowed) = (unverified.tests + left, unverified.files + 1, true);
            for name in names {
                files.entry(file.clone()).or_insert_with(Wanted::none).add(Wanted::only(name));
            }
        }
        selected.selections.retain_mut(|(index, selection)| {
            let (files, true) = std::mem::take(&mut choices[*index]) else { return true };
            // A change that reaches no test must still compile.
            let is_needed = !files.is_empty() || changed.iter().any(|path| bindings[*index].unit.builds(path));
            *selection = Selection::Files(files);
            is_needed
        });
        selected.demands.clear();
        (unverified.files > 0).then_some(unverified)
    }
}
