//! Takes one unit from a plan to verdicts: the build gate, the jobs, and their results.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use futures::future::OptionFuture;
use rustc_hash::FxHashMap;
use tokio_util::sync::CancellationToken;

use super::activity::Live;
use super::evidence::Evidence;
use super::order::Clues;
use super::plan::{FilePlan, Plan, Row};
use super::record::{Recorded, record};
use super::selection::Selection;
use super::steering::Steering;
use super::{Observer, Progress, job, report};
use crate::graph::Snapshot;
use crate::languages::{Job, Runner};
use crate::model::{Failure, FilePath, Result, Reuse, RunEvent, Seal, Status, TestId, TestResult};
use crate::protocol::{RunRequest, Source};
use crate::workspace::Workspace;
use crate::workspace::cache::Binding;
use crate::workspace::state::State;

pub struct Request<'a> {
    pub flags: &'a RunRequest,
    pub observer: &'a Observer,
    pub cancel: &'a CancellationToken,
    /// Set off by the first verdict, when the edited code has most likely been compiled.
    pub compiled: &'a CancellationToken,
    pub steering: &'a Steering,
    pub is_background: bool,
    pub is_audit: bool,
}

pub struct UnitRun {
    pub plan: Plan,
    /// By the file or folder to blame.
    pub breakage: BTreeMap<FilePath, Arc<Failure>>,
    pub warnings: Vec<String>,
    /// A runner was interrupted, perhaps after its last test and before its last word.
    pub was_stopped: bool,
}

impl Workspace {
    pub(super) async fn run_unit(
        &self,
        binding: &Binding,
        selection: &Selection,
        request: &Request<'_>,
    ) -> Result<UnitRun> {
        let plan = self.gated_plan(binding, selection, request, None).await?;
        let mut run = UnitRun::new(plan);
        if request.flags.dry_run || !run.plan.has_work() {
            return Ok(run);
        }

        let slot = OptionFuture::from(request.is_background.then(|| self.background_slot(&binding.context)));
        let Some(slot) = request.cancel.run_until_cancelled(slot).await else { return Ok(run) };
        let _slot = slot.transpose()?;
        // Known before it has the turn, so that no request can wait behind it unawares.
        let speculation = request.is_background.then(|| Arc::new(run.plan.speculation(request.cancel)));
        let turn = self.with(|state| {
            let (unit, flights) = (binding.unit.id(), &mut state.activity.flights);
            if let Some(speculation) = &speculation {
                flights.insert(unit.clone(), Arc::downgrade(speculation));
            } else if let Some(flight) = flights.get(unit).and_then(Weak::upgrade)
                && (request.flags.no_cache || !run.plan.would_do(&flight))
            {
                flight.cancel.cancel();
            }
            state.activity.turn(unit)
        });
        let Some(_turn) = request.cancel.run_until_cancelled(turn.lock()).await else { return Ok(run) };
        // While we waited, another request may have done our work, and files and tools may have changed.
        self.synced(|_| Ok(()))?;
        let runner = binding.unit.runner(&binding.context).await?;
        let binding = Binding { runner: Some(runner.clone()), ..binding.clone() };
        self.with(State::update_resolvers);
        run.plan = self.gated_plan(&binding, selection, request, Some(&run.plan)).await?;

        let clues = self.clues(&run.plan, request).await;
        while run.plan.has_work() && !request.cancel.is_cancelled() {
            let has_waves = request.steering.budget.is_some_and(|budget| run.plan.hold_later_waves(&clues, budget));
            let due = run.plan.due();
            let goes_on = self.run_job(&mut run, &*runner, request, &clues).await?;
            let is_wave_done = run.plan.due() < due && run.breakage.is_empty();
            if has_waves {
                run.plan.release_waves();
            }
            if !goes_on && !(has_waves && is_wave_done && !(request.flags.fail_fast && run.has_failure())) {
                break;
            }
        }
        Ok(run)
    }

    /// Only a source that a served result rests on needs the compiler: the runner will judge the others.
    pub(super) async fn gated_plan(
        &self,
        binding: &Binding,
        selection: &Selection,
        request: &Request<'_>,
        earlier: Option<&Plan>,
    ) -> Result<Plan> {
        let flags = request.flags;
        loop {
            let runner = binding.runner.as_deref().filter(|_| !flags.dry_run);
            let compiler = runner.and_then(Runner::compiler);
            let (plan, ungated) = self.with(|state| {
                let rejected = state.inputs.rejections();
                let mut plan = Plan::new(state, binding, selection, flags, earlier);
                if let Some(split) = &request.steering.split {
                    plan.keep_shard(split);
                }
                if request.is_background {
                    plan.hold_back(state);
                }
                if request.is_audit {
                    plan.mark_audit();
                }
                let ungated = compiler.map(|compiler| state.ungated(binding.unit.id(), compiler, &plan.footprints()));
                let ungated = ungated.unwrap_or_default();
                // Looking for judgements may have turned up a stored refusal.
                ((state.inputs.rejections() == rejected).then_some(plan), ungated)
            });
            match (plan, runner) {
                (_, Some(runner)) if !ungated.is_empty() => self.gate(runner, ungated).await?,
                (Some(plan), _) => return Ok(plan),
                _ => {}
            }
        }
    }

    /// Returns whether another job could get further.
    async fn run_job(
        &self,
        run: &mut UnitRun,
        runner: &dyn Runner,
        request: &Request<'_>,
        clues: &Clues,
    ) -> Result<bool> {
        let unit = run.plan.binding.unit.clone();
        let (journal, files, shared_sources, live, ranks, config, _writing) = self.synced(|state| {
            state.bind(&run.plan.binding);
            let shared_sources = unit.shared_sources(&state.sources.files(&state.db));
            let (files, live) = (run.plan.job_files(state), state.activity.start_live(unit.id(), state.revision));
            let ranks =
                if run.plan.has_choice() { self.rank_files(state, &run.plan, clues) } else { FxHashMap::default() };
            let config = state.config.clone()?;
            Ok((state.disk.start_journal(), files, shared_sources, live, ranks, config, state.activity.jobs.clone()))
        })?;
        let sources = self.with(|state| match unit.is_compiled() {
            true => state.sources.snapshot(&state.db, state.disk.files().iter()),
            false => Snapshot::default(),
        });
        if request.is_background {
            self.background.count_job();
        }
        let plan = &run.plan;
        let _shown = ShownAsRunning::new(self, live.clone(), plan);
        (request.observer)(Progress::Collecting);

        let mut evidence = Evidence::default();
        let choose = |file: &FilePath, listing: &_| plan.choose(file, listing);
        let rank = |file: &FilePath| ranks.get(file).copied().filter(|_| !plan.is_audit).unwrap_or(u32::MAX);
        let job = Job {
            files,
            shared_sources: &shared_sources,
            sources: &sources,
            must_build: plan.must_build,
            arguments: &plan.narrowing.arguments,
            choose: &choose,
            allow: &|file, listing| plan.allow(file, listing),
            earlier: &|file| plan.earlier(file),
            rests_on: &|test, key| {
                let has_key = |footprint| self.with(|state| state.footprints.is_below(key, &footprint));
                plan.served_pass(test).is_some_and(|result| has_key(result.seal.footprint))
            },
            rank: &rank,
            is_background: request.is_background,
            fail_fast: request.flags.fail_fast,
        };
        tracing::debug!(unit = %unit.id(), files = ?job.files, "starting a job");
        let mut lines = FxHashMap::default();
        let mut on_event = |event: RunEvent| {
            if matches!(event, RunEvent::Finished(..)) {
                request.compiled.cancel();
            }
            self.relay(&event, plan, &live, &mut lines, request.observer);
            evidence.add(event);
        };
        let ended = job::supervise(runner, &job, plan, &config, &mut on_event, request.cancel).await?;
        let (ending, overdue) = (ended.ending, ended.overdue);
        run.was_stopped |= request.cancel.is_cancelled();

        // A file that does not compile must count as its bytes before it is sealed, or its failure would be taken for one
        // of the good file that parses alike.
        let suspects = self.with(|state| {
            self.sync_state(state, false);
            evidence.complete_listings(state, plan, &job.files);
            let Some(compiler) = runner.compiler() else { return Vec::new() };
            // An ignored file is not known until a footprint names it.
            let unknown = ending.compiled.iter().filter(|path| state.sources.content(path).is_none());
            state.analyse(&unknown.collect::<Vec<_>>());
            let journal = journal.lock();
            let compiled = ending.compiled.iter().filter(|path| !journal.touches.contains_key(*path));
            let compiled =
                compiled.filter_map(|path| Some(((path.clone(), state.sources.content(path)?), true))).collect();
            state.record_judgements(compiler, compiled);
            state.unjudged(compiler, evidence.modules())
        });
        if !suspects.is_empty() {
            self.gate(runner, suspects).await?;
        }
        let recorded = self.with(|state| {
            self.sync_state(state, false);
            state.update_resolvers();
            state.activity.breakage.insert(unit.id().clone(), evidence.breakage.clone());
            state.activity.hidden.insert(unit.id().clone(), evidence.hidden.clone());
            state.activity.note_written(evidence.written.keys().chain(&evidence.retimed));
            state.activity.attempted.extend(evidence.outcomes.keys().filter(|_| request.is_background).cloned());
            state
                .activity
                .cut_off
                .extend(evidence.running.iter().filter(|_| request.steering.budget.is_some()).cloned());
            state.activity.cut_off.retain(|test| !evidence.outcomes.contains_key(test));
            state.activity.overdue.retain(|test| !evidence.outcomes.contains_key(test));
            state.activity.overdue.extend(overdue.iter().filter(|_| request.is_background).cloned());
            record(state, plan, runner, &job.files, &evidence, &journal.lock())
        });

        run.warnings.extend(recorded.stored.as_ref().err().map(|error| format!("results were not saved: {error}")));
        run.warnings.extend(recorded.warning.clone());
        run.warnings.extend(std::mem::take(&mut evidence.notices));
        let goes_on =
            !recorded.unconfirmed.is_empty() || ((ending.crashed || !overdue.is_empty()) && !request.flags.fail_fast);
        run.plan.absorb(&evidence, &recorded);
        if request.is_background {
            self.with(|state| run.plan.hold_back(state));
        }
        run.breakage.append(&mut evidence.breakage);
        Ok(goes_on && run.breakage.is_empty())
    }

    /// Tells the requester and every editor, long before the results are stored.
    fn relay(
        &self,
        event: &RunEvent,
        plan: &Plan,
        live: &Live,
        lines: &mut FxHashMap<TestId, u32>,
        observer: &Observer,
    ) {
        match event {
            RunEvent::Listed(file, listing) => {
                let chosen: Vec<_> =
                    plan.choose(file, listing).into_iter().map(|index| &listing.tests[index]).collect();
                // A file may be listed again after some of its tests have finished.
                let before = lines.len();
                lines.extend(
                    chosen.iter().map(|test| (TestId { file: file.clone(), name: test.name.clone() }, test.line)),
                );
                let mut shown = live.lock();
                let mut old = shown.remove(file).unwrap_or_default();
                let tests = chosen.iter().map(|test| (test.name.clone(), old.remove(&test.name).flatten()));
                shown.insert(file.clone(), tests.collect());
                drop(shown);
                observer(Progress::Planned(lines.len() - before));
            }
            RunEvent::Finished(test, outcome) => {
                let Some(&line) = lines.get(test) else { return };
                live.lock().entry(test.file.clone()).or_default().insert(test.name.clone(), Some(outcome.clone()));
                observer(Progress::Finished(outcome.status));
                if self.tested.receiver_count() > 0 {
                    let _ = self.tested.send(Arc::new(report::live(test, line, outcome)));
                }
                self.announce();
            }
            _ => {}
        }
    }
}

/// Clears the marks however the job ends.
struct ShownAsRunning<'a>(&'a Workspace, Live);

impl<'a> ShownAsRunning<'a> {
    fn new(workspace: &'a Workspace, live: Live, plan: &Plan) -> ShownAsRunning<'a> {
        let pending = |plan: &FilePlan| {
            plan.rows.iter().filter(|row| row.is_due()).map(|row| (row.test.name.clone(), None)).collect()
        };
        *live.lock() = plan.files.iter().map(|(file, plan)| (file.clone(), pending(plan))).collect();
        workspace.announce();
        ShownAsRunning(workspace, live)
    }
}

impl Drop for ShownAsRunning<'_> {
    fn drop(&mut self) {
        *self.1.lock() = FxHashMap::default();
        self.0.announce();
    }
}

impl Plan {
    /// Replaces what was guessed of each file with what the runner said.
    fn absorb(&mut self, evidence: &Evidence, recorded: &Recorded) {
        if evidence.patterns.is_some() {
            self.mark_discovered();
        }
        self.must_build &= !evidence.is_built;
        if self.binding.unit.is_compiled() {
            let broken = self.files.iter_mut().filter(|(file, _)| evidence.hides(file));
            broken.for_each(|(_, plan)| plan.rerun_all("it does not compile"));
        }
        for (file, listing) in &evidence.listings {
            if !self.takes(file) {
                continue;
            }
            let mut before: FxHashMap<String, Row> = self
                .files
                .remove(file)
                .into_iter()
                .flat_map(|plan| plan.rows)
                .map(|row| (row.test.name.clone(), row))
                .collect();
            // A test that was not there before shares the reason of those that were.
            let reason =
                before.values().find_map(|row| row.reason.clone()).unwrap_or_else(|| "it has never run".into());
            let row = |index: usize| {
                let test = listing.tests[index].clone();
                let id = TestId { file: file.clone(), name: test.name.clone() };
                let new = || Row {
                    test: test.clone(),
                    result: None,
                    source: Source::Pending,
                    reason: Some(reason.clone()),
                    is_held: false,
                };
                let row = Row { test: test.clone(), ..before.remove(&test.name).unwrap_or_else(new) };
                let unstored = |outcome: &crate::model::Outcome| {
                    let (seal, reuse) = (Seal::default(), Reuse::Unsettled("the run failed as a whole".into()));
                    Arc::new(TestResult {
                        outcome: outcome.clone(),
                        seal,
                        reuse,
                        company: None,
                        blind_spots: Vec::new(),
                        uses_service: false,
                    })
                };
                match recorded.results.get(&id).cloned().or_else(|| evidence.outcomes.get(&id).map(unstored)) {
                    Some(result) if result.outcome.status != Status::Unknown => {
                        Row { result: Some(result), source: Source::Run, ..row }
                    }
                    _ => row,
                }
            };
            let rows = self.selected(file, listing).into_iter().map(row).collect();
            let mut plan = FilePlan { is_listed: true, error: listing.error.clone(), rows, ..FilePlan::default() };
            plan.known = listing.tests.clone();
            plan.is_together = self.is_together(file, listing) || evidence.sharing.contains(file);
            if recorded.unconfirmed.contains(file) {
                plan.rerun_all("a test beside it may act differently in company");
            }
            self.files.insert(file.clone(), plan);
        }
    }
}
