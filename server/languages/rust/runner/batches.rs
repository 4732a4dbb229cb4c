//! Runs one file's chosen tests in one process, and finds the test to blame if that process dies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::ExitStatus;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::Session;
use super::failures::{Places, ending};
use super::libtest::{self, Mark, Transcript};
use super::listing::Suite;
use super::pool::Marks;
use crate::languages::traces::Tracer;
use crate::model::{Failure, FilePath, InputKey, Observation, Outcome, Result, RunEvent, Scope, Status, TestId};

/// Far below any system's limit on a command line.
const NAME_BYTES: usize = 96 << 10;
const SYSTEM_FOLDERS: [&str; 4] = ["/etc/", "/lib/", "/lib64/", "/usr/"];

pub struct Batch<'a> {
    suite: &'a Suite<'a>,
    /// With libtest's names, in the order in which it starts them.
    tests: Vec<(String, TestId)>,
    /// Nothing may run beside it.
    is_alone: bool,
    /// Its output is not captured, since a process that dies takes that along.
    is_suspect: bool,
    /// It is all that the unit's own filters leave of its binary, so they stand in for the names.
    is_whole: bool,
}

/// What one process did.
struct Attempt {
    number: usize,
    status: ExitStatus,
    transcript: Transcript,
    stderr: String,
    progress: Vec<Progress>,
    is_isolated: bool,
}

#[derive(Clone, Default)]
struct Progress {
    started: Option<Instant>,
    duration_us: u64,
    mark: Option<Mark>,
}

impl<'a> Batch<'a> {
    pub fn within_the_argument_limit(
        suite: &'a Suite<'a>,
        tests: Vec<(String, TestId)>,
        is_alone: bool,
    ) -> Vec<Batch<'a>> {
        let longest = tests.iter().map(|(native, _)| native.len()).max().unwrap_or(0);
        let chunks = tests.chunks((NAME_BYTES / (longest + 1 + size_of::<usize>())).max(1));
        chunks
            .map(|tests| Batch { suite, tests: tests.to_vec(), is_alone, is_suspect: false, is_whole: false })
            .collect()
    }

    /// As cargo runs them.
    pub fn one_for_each_binary(batches: Vec<Batch<'a>>) -> Vec<Batch<'a>> {
        let mut joined = BTreeMap::new();
        for batch in batches {
            let empty = Batch { tests: Vec::new(), is_alone: true, is_whole: true, ..batch };
            joined.entry(batch.suite.id).or_insert(empty).tests.extend(batch.tests);
        }
        joined.into_values().collect()
    }

    fn part(&self, indices: &[usize]) -> Batch<'a> {
        Batch { tests: indices.iter().map(|&index| self.tests[index].clone()).collect(), is_whole: false, ..*self }
    }
}

pub fn outcome(mark: &Mark, duration_us: u64) -> Outcome {
    let (status, skip_reason) = match mark {
        Mark::Passed => (Status::Passed, None),
        Mark::Failed => (Status::Failed, None),
        Mark::Ignored(reason) => (Status::Skipped, reason.clone()),
    };
    Outcome { status, duration_us, failure: None, skip_reason }
}

impl Attempt {
    /// Each test's true mark, if the closing report, the exit code and the lines of ignored tests all agree.
    fn confirmed(&self, batch: &Batch) -> Option<Vec<Mark>> {
        if !batch.suite.has_harness {
            return Some(vec![if self.status.success() { Mark::Passed } else { Mark::Failed }]);
        }
        let report = self.transcript.report()?;
        let is_only = batch.tests.len() == 1;
        let mark = |((native, _), progress): (&(String, TestId), &Progress)| match &progress.mark {
            _ if report.failed.contains(native) => Mark::Failed,
            Some(Mark::Ignored(reason)) if report.ignored > 0 => Mark::Ignored(reason.clone()),
            _ if is_only && report.ignored > 0 => Mark::Ignored(None),
            _ => Mark::Passed,
        };
        let marks: Vec<Mark> = batch.tests.iter().zip(&self.progress).map(mark).collect();
        let count = |wanted: Mark| marks.iter().filter(|mark| **mark == wanted).count();
        let ends_alike = if report.failed.is_empty() { self.status.success() } else { self.status.code() == Some(101) };
        let total = report.passed + report.ignored + report.failed.len();
        let counts = (count(Mark::Passed), count(Mark::Failed), marks.len());
        (ends_alike && counts == (report.passed, report.failed.len(), total)).then_some(marks)
    }

    fn output(&self) -> String {
        format!("{}\n{}", self.transcript.text().trim(), self.stderr)
    }
}

impl Session<'_> {
    pub(super) fn tracer_for(&self, file: &FilePath) -> Result<Option<Tracer>> {
        let is_traced = crate::platform::CAN_FOLLOW_PROCESSES && !self.cargo.config.untraced.matches(file);
        is_traced.then(|| Tracer::new(&self.cargo.host, true)).transpose()
    }

    pub(super) fn places<'b>(&'b self, package: &'b Path) -> Places<'b> {
        Places { root: self.root(), workspace: &self.metadata.workspace_root, package }
    }

    /// Returns whether a test was blamed for the end of a process.
    pub(super) async fn run_batch(&self, batch: Batch<'_>) -> Result<bool> {
        let Some(attempt) = self.attempt(&batch).await? else { return Ok(false) };
        let withdraw = || batch.tests.iter().for_each(|(_, test)| (self.events)(RunEvent::Withdrawn(test.clone())));
        let marks = attempt.confirmed(&batch);
        if self.cancel.is_cancelled() && marks.as_ref().is_none_or(|marks| marks.contains(&Mark::Failed)) {
            withdraw();
            *self.interrupted.lock() = attempt.output();
            return Ok(false);
        }
        let Some(marks) = marks else {
            withdraw();
            return Box::pin(self.isolate(&batch, &attempt)).await;
        };

        let mut failed = Vec::new();
        for (index, ((mark, progress), (_, test))) in marks.iter().zip(&attempt.progress).zip(&batch.tests).enumerate()
        {
            if *mark == Mark::Failed {
                (self.events)(RunEvent::Withdrawn(test.clone()));
                failed.push(index);
            } else if progress.mark.as_ref() != Some(mark) {
                self.finish(test, outcome(mark, progress.duration_us));
            }
        }
        if failed.is_empty() {
            return Ok(false);
        }
        // Cargo runs one binary at a time, and the tests within one can take turns through a static lock.
        let output = attempt.output();
        let lost_a_port = output.contains("AddrInUse") || output.contains("already in use");
        if self.pool.had_company(attempt.number)
            && (lost_a_port || !attempt.is_isolated && self.pool.clashed(attempt.number).await)
        {
            return Box::pin(self.run_batch(Batch { is_alone: true, ..batch })).await;
        }

        let names: BTreeSet<String> = failed.iter().map(|&index| batch.tests[index].0.clone()).collect();
        let (sections, places) =
            (attempt.transcript.sections(&names), self.places(self.package(batch.suite.compiled).folder()));
        for index in failed {
            let (native, test) = &batch.tests[index];
            let failure = match sections.get(native).filter(|_| !batch.is_suspect) {
                // What its children printed is not captured.
                Some(own) if !attempt.stderr.is_empty() => {
                    let failure = places.explain(own, native);
                    Failure { output: format!("{}\n\nNot captured:\n{}", failure.output, attempt.stderr), ..failure }
                }
                Some(own) => places.explain(own, native),
                None if batch.suite.has_harness => places.explain(&output, native),
                None => died(&places, &attempt, "main", "the test"),
            };
            self.fail(test, attempt.progress[index].duration_us, failure);
        }
        Ok(false)
    }

    /// After a process has ended without a sound report: the tests that were running go one by one, the others together.
    async fn isolate(&self, batch: &Batch<'_>, attempt: &Attempt) -> Result<bool> {
        let places = self.places(self.package(batch.suite.compiled).folder());
        let was_running =
            |index: &usize| attempt.progress[*index].started.is_some() && attempt.progress[*index].mark.is_none();
        let (mut suspects, mut others): (Vec<usize>, Vec<usize>) = (0..batch.tests.len()).partition(was_running);
        if suspects.is_empty() {
            std::mem::swap(&mut suspects, &mut others);
        }
        let mut has_culprit = false;
        for &index in suspects.iter().filter(|_| !batch.is_suspect) {
            has_culprit |= self.run_batch(Batch { is_suspect: true, ..batch.part(&[index]) }).await?;
        }
        has_culprit |= !others.is_empty() && self.run_batch(batch.part(&others)).await?;
        let is_unexplained = !has_culprit && (batch.is_suspect || !attempt.status.success()) && !self.is_stopping();
        for &index in suspects.iter().filter(|_| is_unexplained) {
            let (native, test) = &batch.tests[index];
            let what = if batch.tests.len() == 1 {
                "before the test had a verdict, its process"
            } else {
                "among other tests, its process"
            };
            self.fail(test, attempt.progress[index].duration_us, died(&places, attempt, native, what));
        }
        Ok(has_culprit || is_unexplained)
    }

    async fn attempt(&self, batch: &Batch<'_>) -> Result<Option<Attempt>> {
        let (Batch { suite, tests, .. }, threads) = (batch, self.pool.threads);
        let file = &tests[0].1.file;
        // Without a trace, a clash with another process would go unseen.
        let is_untraced = !crate::platform::CAN_FOLLOW_PROCESSES || self.cargo.config.untraced.matches(file);
        let seat = self.pool.seat(tests.len(), batch.is_alone || is_untraced).await;
        if self.is_stopping() {
            return Ok(None);
        }
        let tracer = self.tracer_for(file)?;
        let command = self.test_command(suite.compiled, tracer.as_ref().map_or(&[], |tracer| &tracer.wrapper));
        let command = match suite.has_harness {
            false => command.args(&self.cargo.arguments.harness),
            true if batch.is_whole => command.arg("--color=never").args(&self.cargo.arguments.harness),
            true => command
                .env_remove("RUST_TEST_NOCAPTURE")
                .args(["--color=never", "--exact"])
                .args(self.cargo.arguments.threads().map(|threads| format!("--test-threads={threads}")))
                .args(batch.is_suspect.then_some("--nocapture"))
                .args(self.cargo.arguments.for_running())
                .args(tests.iter().map(|(native, _)| native)),
        };

        let places: FxHashMap<&str, usize> = tests.iter().map(|(native, _)| native.as_str()).zip(0..).collect();
        let (mut transcript, mut progress) = (Transcript::default(), vec![Progress::default(); tests.len()]);
        // libtest does not say when a test starts, but it starts them in order and keeps its threads busy.
        let (mut next, mut finished, mut has_begun) = (0, 0, false);
        let mut start_more = |progress: &mut [Progress], finished: usize| {
            let end = tests.len().min(finished + threads);
            for index in std::mem::replace(&mut next, end)..end {
                if progress[index].mark.is_none() {
                    progress[index].started = Some(Instant::now());
                    (self.events)(RunEvent::Started(tests[index].1.clone()));
                }
            }
        };
        start_more(&mut progress, 0);
        let mut on_line = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            if !has_begun && libtest::announced(&line).is_some() {
                has_begun = true;
                progress.iter_mut().filter_map(|it| it.started.as_mut()).for_each(|started| *started = Instant::now());
            }
            let is_open =
                |name: &str| suite.has_harness && places.get(name).is_some_and(|&it| progress[it].mark.is_none());
            let Some((name, mark)) = transcript.add(&line, is_open) else { return };
            let (own, test) = (&mut progress[places[&*name]], &tests[places[&*name]].1);
            own.duration_us = own.started.map_or(0, |started| started.elapsed().as_micros() as u64);
            match own.mark.insert(mark).clone() {
                Mark::Failed => (self.events)(RunEvent::Withdrawn(test.clone())),
                mark => self.finish(test, outcome(&mark, own.duration_us)),
            }
            finished += 1;
            seat.set_unfinished(tests.len() - finished);
            start_more(&mut progress, finished);
        };
        let (status, stderr) = command.lines(false, self.cancel, &mut on_line).await?;
        for unmarked in progress.iter_mut().filter(|it| it.mark.is_none()) {
            unmarked.duration_us = unmarked.started.map_or(0, |started| started.elapsed().as_micros() as u64);
        }

        let (number, trace) = (seat.number, tracer.and_then(|tracer| tracer.traces().pop()));
        let is_fixed = |path: &str| {
            let is_system_s =
                SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it)) && self.root().key(path).is_outside();
            is_system_s || self.is_tooling(path.as_ref()) || self.is_library_search(path.as_ref())
        };
        let marks = trace.as_ref().map(|trace| Marks::of(trace, is_fixed)).unwrap_or_default();
        let is_isolated = marks.is_empty();
        seat.leave(marks);

        let scope = Scope::Shared(format!("process {number}"));
        self.observe_trace(&scope, file, Some(suite.compiled), trace.as_ref());
        let runner = self.configured_runner(suite.compiled.artifact.executable.as_deref().unwrap_or(Path::new("")));
        let runner = runner.first().filter(|program| program.contains('/'));
        self.observe(&scope, runner.map(|program| Observation::Input(InputKey::Bytes(self.root().key(program)))));
        tests.iter().for_each(|(_, test)| self.observe(&Scope::Test(test.clone()), [Observation::Uses(scope.clone())]));
        Ok(Some(Attempt { number, status, transcript, stderr, progress, is_isolated }))
    }
}

fn died(places: &Places, attempt: &Attempt, thread: &str, what: &str) -> Failure {
    let (failure, ending) = (places.explain(&attempt.output(), thread), ending(attempt.status));
    let has_cause = !attempt.stderr.is_empty();
    let message = if has_cause { format!("{what} {ending}: {}", failure.message) } else { format!("{what} {ending}") };
    Failure { message, ..failure }
}
