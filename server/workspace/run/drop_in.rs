//! A drop-in's call: the run that it means, and the exit code that the runner would give for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use super::plan::{FilePlan, Plan};
use super::selection::{Selected, Selection, Wanted};
use super::{Observer, Origin};
use crate::graph::View;
use crate::languages::{Call, DROP_INS, DropIn, Ended, Meaning, Unit};
use crate::model::{Context, Error, ErrorCode, FilePath, Result, Status};
use crate::protocol::{DropInReport, DropInRequest, RunReport, RunRequest, Source};
use crate::workspace::Workspace;
use crate::workspace::cache::Binding;
use crate::workspace::state::State;
use crate::workspace::targets::locate;

/// What a call has selected, all in one unit.
pub struct Chosen {
    binding: Binding,
    selections: Vec<Selection>,
}

impl Chosen {
    /// As `select_among` gives it.
    pub(super) fn selected(&self) -> (Vec<Binding>, Selected, Vec<Error>) {
        let selections = self.selections.iter().map(|selection| (0, selection.clone())).collect();
        (vec![self.binding.clone()], Selected { selections, ..Selected::default() }, Vec::new())
    }
}

impl Workspace {
    /// The report has no run if the real runner must answer.
    pub async fn drop_in(
        &self,
        context: &Arc<Context>,
        request: &DropInRequest,
        observer: &Observer,
        cancel: &CancellationToken,
    ) -> Result<DropInReport> {
        let unknown = || Error::new(ErrorCode::InvalidRequest, format!("there is no drop-in `{}`", request.name));
        let drop_in = DROP_INS.iter().find(|it| it.name() == request.name).ok_or_else(unknown)?;
        let (arguments, is_interactive) = (request.arguments.clone(), request.interactive);
        let call = Call { arguments, context: context.clone(), is_interactive };
        let Some((meaning, chosen)) = self.understand(*drop_in, &call).await? else {
            return Ok(DropInReport::default());
        };

        let flags = RunRequest { fail_fast: meaning.fail_fast, no_cache: meaning.no_cache, ..RunRequest::default() };
        let _first = self.background.make_way_once();
        let mut run = match self.run_for(Origin::DropIn(&chosen), context, &flags, observer, cancel).await {
            Err(error) if error.code == ErrorCode::Internal => return Err(error),
            Err(_) => return Ok(DropInReport::default()),
            Ok(run) => run,
        };
        let exit_code = self.with(|state| state.ended(&meaning, &chosen, &run)).and_then(|it| (meaning.exit_code)(&it));
        run.ok = exit_code == Some(0) && !run.cancelled;
        run.tests.retain(|test| !request.brief || test.source != Source::Cache || test.status == Status::Failed);
        Ok(DropInReport { exit_code, run: (exit_code.is_some() || run.cancelled).then_some(run) })
    }

    async fn understand(&self, drop_in: &dyn DropIn, call: &Call) -> Result<Option<(Meaning, Chosen)>> {
        let (place, mut units) = (locate(self.root(), &drop_in.place(call)), self.runnable_units()?);
        units.retain(|unit| *unit.id().runner == *drop_in.runner() && place.is_within(&unit.id().folder));
        let Some(unit) = units.into_iter().max_by_key(|unit| unit.id().folder.len()) else { return Ok(None) };
        if !self.is_trusted() {
            self.set_trusted(true)?;
        }
        let (plain, None) = self.binding(&unit, &call.context).await else { return Ok(None) };
        let files = self.with(|state| {
            state.bind(&plain);
            state.update_resolvers();
            state.sources.snapshot(&state.db, state.disk.files().iter())
        });
        let Some(meaning) = unit.interpret(call, &files).await else { return Ok(None) };
        let (binding, None) = self.binding(&meaning.unit, &call.context).await else { return Ok(None) };
        let selections = self.with(|state| state.selections_of(&meaning, &binding, &plain));
        Ok(selections.map(|selections| (meaning, Chosen { binding, selections })))
    }
}

impl Plan {
    pub(super) fn takes(&self, file: &FilePath) -> bool {
        self.binding.unit.variant().is_none_or(|variant| (variant.takes)(file))
    }

    pub(super) fn is_indivisible(&self) -> bool {
        self.binding.unit.variant().is_some_and(|variant| variant.is_indivisible)
    }

    /// Serves all of an indivisible run, or none of it.
    pub(super) fn keep_together(&mut self) {
        if self.is_indivisible() && (!self.is_discovered || self.files.values().any(FilePlan::has_work)) {
            for file in self.files.values_mut() {
                file.rerun_all("the tests of this call run all together");
                file.is_listed = false;
            }
        }
    }
}

impl State {
    /// Nothing if the runner would take a file that tctx leaves to another unit, or to none.
    fn selections_of(&mut self, meaning: &Meaning, binding: &Binding, plain: &Binding) -> Option<Vec<Selection>> {
        let (unit, takes) = (&*binding.unit, &binding.unit.variant()?.takes);
        let below = self.disk.files().range(unit.id().folder.descendants());
        let mut taken = below.filter(|file| unit.claims(file) && takes(file));
        let mut named = meaning.targets.iter().map(|(file, _)| file);
        if !taken.all(|file| self.is_included(unit, file)) || !named.all(|file| self.is_included(unit, file)) {
            return None;
        }
        if meaning.targets.is_empty() {
            return Some(vec![Selection::Everything]);
        }
        let [mut found, mut others]: [BTreeMap<FilePath, Wanted>; 2] = Default::default();
        for (file, name) in &meaning.targets {
            // It may be ignored, and so not indexed.
            self.analyse(&[file]);
            let is_found = self.is_found_unnamed(plain, file);
            let wanted = name.as_deref().map(Wanted::only).unwrap_or_default();
            if is_found { &mut found } else { &mut others }
                .entry(file.clone())
                .or_insert_with(Wanted::none)
                .add(wanted);
        }
        let (found, others) = (Some(found).filter(|it| !it.is_empty()), Some(others).filter(|it| !it.is_empty()));
        Some(found.map(Selection::Files).into_iter().chain(others.map(Selection::Named)).collect())
    }

    /// Nothing if the run has no whole answer, or a target has turned out to hold no test.
    fn ended(&mut self, meaning: &Meaning, chosen: &Chosen, run: &RunReport) -> Option<Ended> {
        let unit: &dyn Unit = &*chosen.binding.unit;
        let tests: FxHashSet<&str> = run.tests.iter().map(|test| &*test.id).collect();
        let mut others: FxHashSet<&str> = run.structured_failures.iter().map(|it| &*it.id).collect();
        others.retain(|id| !tests.contains(id));
        let (has_tests, faults) = (run.tests.iter().any(|test| !test.name.is_empty()), others.len());
        let (mut has_test_files, mut unmet) = (has_tests, Vec::from_iter(&meaning.targets));
        for selection in chosen.selections.iter().filter(|_| !has_tests || faults > 0 || !meaning.targets.is_empty()) {
            let plan = Plan::new(self, &chosen.binding, selection, &RunRequest::default(), None);
            for file in plan.files.keys() {
                let verdict = self.verdict(View::SAVED, unit, plan.slot(file));
                let names = || verdict.tests.iter().map(|test| &test.test.name).filter(|name| !name.is_empty());
                has_test_files |= names().next().is_some();
                let has_error = verdict.error().is_some() && others.remove(file.as_str());
                let is_met = |wanted: &Option<String>| match wanted {
                    Some(wanted) => names().any(|name| unit.means(wanted, name)),
                    None => has_error || !verdict.tests.is_empty() || matches!(selection, Selection::Named(_)),
                };
                unmet.retain(|(own, wanted)| own != file || !is_met(wanted));
            }
        }
        let is_answered = run.errors.is_empty() && (run.ok || !run.structured_failures.is_empty());
        (is_answered && unmet.is_empty()).then_some(Ended {
            failed_tests: run.tests.iter().filter(|it| it.status == Status::Failed).map(|it| it.name.clone()).collect(),
            has_failed_file: others.len() < faults,
            is_broken: !others.is_empty(),
            has_tests,
            has_test_files,
            warnings: run.warnings.clone(),
        })
    }
}
