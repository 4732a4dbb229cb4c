//! `profile`: executes the tests, one unit at a time so that none slows another, and measures where the time goes.

mod disk;
mod edits;
mod processes;
mod remedies;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use self::edits::Reach;
use super::execute::{Request, UnitRun};
use super::plan::FilePlan;
use super::report::{self, milliseconds};
use super::selection::Selection;
use super::{Observer, Progress};
use crate::languages::{Costs, STEP_VARIABLES};
use crate::model::{Context, Digest, Result, Status};
use crate::process::meter;
use crate::protocol::{Figures, FileTime, ProfileReport, ProfileRequest, RunRequest, TestTime, UnitProfile};
use crate::workspace::Workspace;
use crate::workspace::cache::Binding;

/// One profile, while it is being taken.
struct Taking<'a> {
    asked: &'a ProfileRequest,
    flags: RunRequest,
    observer: Arc<Observer>,
    cancel: &'a CancellationToken,
    report: ProfileReport,
    /// For each of the report's units.
    costs: Vec<Costs>,
}

impl Workspace {
    /// Cancelling ends the runners, and gives the figures so far.
    pub async fn profile(
        &self,
        context: &Arc<Context>,
        asked: &ProfileRequest,
        observer: Arc<Observer>,
        cancel: &CancellationToken,
    ) -> Result<ProfileReport> {
        let flags = RunRequest { targets: asked.targets.clone(), no_cache: true, ..RunRequest::default() };
        let _first = self.background.make_way(&flags, context);
        if !self.is_trusted() {
            self.set_trusted(true)?;
        }
        let units = self.runnable_units()?;
        let (bindings, selected, errors) = self.select_among(&units, context, &flags.targets, None).await?;
        let report = ProfileReport {
            date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            targets: asked.targets.clone(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            load_before: load_average(),
            errors,
            ..ProfileReport::default()
        };
        let (mut taking, mut runs) = (Taking { asked, flags, observer, cancel, report, costs: Vec::new() }, Vec::new());
        for (index, selection) in selected.selections.iter().take_while(|_| !cancel.is_cancelled()) {
            match self.profile_unit(&bindings[*index], selection, &mut taking).await {
                Ok(run) => runs.push(run),
                Err(error) => taking.report.errors.push(error),
            }
        }
        let Taking { flags, mut report, costs, .. } = taking;
        (report.load_after, report.cancelled) = (load_average(), cancel.is_cancelled());
        if runs.is_empty() && !report.errors.is_empty() {
            return Err(report.errors.swap_remove(0));
        }
        if report.errors.is_empty() && !report.cancelled && runs.iter().all(UnitRun::is_conclusive) {
            selected.demands.iter().try_for_each(|demand| self.check_demand(demand, &runs, &flags))?;
        }

        let verdicts = self.with(|state| report::build(state, &runs, &flags, &Default::default()));
        report.ok = verdicts.ok && report.errors.is_empty() && !report.cancelled;
        report.executed = verdicts.summary.ran;
        report.failures = verdicts.structured_failures.into_iter().map(|failure| failure.id).collect();
        let mut untimed = FxHashSet::default();
        for run in runs.extract_if(.., |run| run.is_untimed()) {
            let unit = run.plan.binding.unit.id();
            report.warnings.push(format!("the tests of {unit} were not measured: the runner gave no durations"));
            untimed.extend(run.plan.files.into_keys());
        }
        let (reach, has_workers) = self.with(|state| {
            (Reach::of(state, &runs), state.config.as_ref().is_ok_and(|config| config.workers.is_some()))
        });
        let timed = verdicts.tests.into_iter().filter(|it| it.status != Status::Unknown && !untimed.contains(&it.file));
        report.tests = timed.map(|test| TestTime { id: test.id, duration_ms: test.duration_ms }).collect();
        report.test_files = runs.iter().flat_map(file_times).collect();
        let commits = self.commits_by_file(context).await;
        tokio::task::block_in_place(|| {
            report.costly_files = reach.costly_files(commits.as_ref());
            disk::measure(self.root(), &costs, &mut report, cancel);
        });
        sum_up(&mut report);
        if !report.cancelled {
            report.remedies = remedies::suggest(&report, &costs, has_workers);
        }
        Ok(report)
    }

    async fn profile_unit(&self, binding: &Binding, selection: &Selection, taking: &mut Taking<'_>) -> Result<UnitRun> {
        let marks = Arc::new(Marks::default());
        let (noted, outer) = (marks.clone(), taking.observer.clone());
        let observer = move |progress| {
            noted.note(&progress);
            outer(progress);
        };
        let request = Request {
            steering: &Default::default(),
            flags: &taking.flags,
            observer: &observer,
            cancel: taking.cancel,
            compiled: &CancellationToken::new(),
            is_background: false,
            // The runner keeps its own order, so that two profiles can be compared.
            is_audit: true,
        };
        let running =
            async { (self.run_unit(binding, selection, &request).await, marks.began.get().map(Instant::elapsed)) };
        let ((run, wall), processes) = meter::measure(running, !taking.asked.no_trace, &STEP_VARIABLES).await;
        let (run, report) = (run?, &mut taking.report);
        // The run may have made what the first runner lacked, such as a lock file.
        let runner = binding.unit.runner(&binding.context).await?;

        let (name, compiled) = (binding.unit.id().to_string(), binding.unit.is_compiled());
        let in_ms = |time: Duration| milliseconds(time.as_micros() as u64);
        let collection_ms = marks.collection.get().copied().filter(|_| !compiled).map(in_ms);
        let mut figures = Figures { wall_ms: in_ms(wall.unwrap_or_default()), collection_ms, ..Figures::default() };
        match processes {
            Some(processes) => processes::account(&processes, &*runner, &name, &mut figures, report),
            None if taking.asked.no_trace => {}
            None => {
                report.warnings.push(format!("the processes of {name} were not measured: that needs ptrace, on Linux"))
            }
        }
        let before_tests = figures.build_ms.unwrap_or_default() + collection_ms.unwrap_or_default();
        figures.run_ms = (!compiled || figures.build_ms.is_some()).then(|| (figures.wall_ms - before_tests).max(0.0));
        report.units.push(UnitProfile { name, compiled, figures });
        taking.costs.push(self.with(|state| runner.costs(&state.sources.files(&state.db))));
        Ok(run)
    }
}

/// The clock starts with the first job, so a wait for another request's run is left out.
#[derive(Default)]
struct Marks {
    began: OnceLock<Instant>,
    latest_job: Mutex<Option<Instant>>,
    collection: OnceLock<Duration>,
}

impl Marks {
    fn note(&self, progress: &Progress) {
        match progress {
            Progress::Collecting => _ = self.began.set(*self.latest_job.lock().insert(Instant::now())),
            Progress::Planned(_) => _ = self.latest_job.lock().map(|job| self.collection.set(job.elapsed())),
            _ => {}
        }
    }
}

impl UnitRun {
    /// No test that passes takes no time at all.
    fn is_untimed(&self) -> bool {
        let outcomes =
            || self.plan.files.values().flat_map(|it| &it.rows).filter_map(|it| Some(&it.verdict()?.outcome));
        outcomes().any(|it| it.status == Status::Passed) && outcomes().all(|it| it.duration_us == 0)
    }

    /// The footprint of each of a file's results, and the microseconds that no other result includes.
    fn times<'a>(&'a self, file: &'a FilePlan) -> impl Iterator<Item = (Digest, u64)> {
        file.rows.iter().filter_map(|row| {
            let (result, is_nested) = (row.verdict()?, self.plan.binding.unit.is_nested(&row.test.name));
            Some((result.seal.footprint, if is_nested { 0 } else { result.outcome.duration_us }))
        })
    }
}

fn file_times(run: &UnitRun) -> impl Iterator<Item = FileTime> {
    let files = run.plan.files.iter().map(|(file, plan)| FileTime {
        file: file.clone(),
        tests: run.times(plan).count(),
        duration_ms: milliseconds(run.times(plan).map(|(_, time)| time).sum()),
    });
    files.filter(|file| file.tests > 0)
}

/// A total is missing as soon as one unit lacks its share of it.
fn sum_up(report: &mut ProfileReport) {
    let (units, totals) = (&report.units, &mut report.totals);
    let sum = |is_due: fn(&UnitProfile) -> bool, of: fn(&Figures) -> Option<f64>| {
        let shares = units.iter().filter(|unit| is_due(unit) || of(&unit.figures).is_some());
        shares.map(|unit| of(&unit.figures)).reduce(|sum, share| Some(sum? + share?)).flatten()
    };
    totals.wall_ms = sum(|_| true, |it| Some(it.wall_ms)).unwrap_or_default();
    totals.cpu_ms = sum(|_| true, |it| it.cpu_ms);
    totals.build_ms = sum(|unit| unit.compiled, |it| it.build_ms);
    totals.collection_ms = sum(|unit| !unit.compiled, |it| it.collection_ms);
    totals.run_ms = sum(|_| true, |it| it.run_ms);
    totals.processes = units.iter().map(|unit| unit.figures.processes).sum();

    report.build_units.sort_by(|a, b| b.duration_ms.total_cmp(&a.duration_ms));
    report.test_binaries.sort_by(|a, b| b.duration_ms.unwrap_or(0.0).total_cmp(&a.duration_ms.unwrap_or(0.0)));
    report.test_files.sort_by(|a, b| b.duration_ms.total_cmp(&a.duration_ms));
    report.tests.sort_by(|a, b| b.duration_ms.total_cmp(&a.duration_ms));
    report.programs.sort_by_key(|program| std::cmp::Reverse(program.processes));
    if let Some(load) = report.load_before.filter(|load| *load > report.cores as f64) {
        let cores = crate::protocol::count(report.cores, "core");
        report
            .warnings
            .push(format!("the load was already {load:.1} on {cores}, so wall times are longer than they need be"));
    }
}

fn load_average() -> Option<f64> {
    let mut load = 0.0;
    // SAFETY: there is room for the one number that is asked for.
    (unsafe { libc::getloadavg(&mut load, 1) } == 1).then(|| (load * 100.0).round() / 100.0)
}
