//! One run of rustdoc, with each doctest's process traced, and the verdicts that it gives.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::batches::outcome;
use super::doctests::{Library, parts};
use super::libtest::{self, Mark, Transcript};
use super::pool::Marks;
use super::{Session, failures};
use crate::languages::traces::Trace;
use crate::model::{Failure, Frame, Observation, Result, RunEvent, Scope, TestId};

/// Since this version of Rust, rustdoc can start its tests through another program.
const RUNS_THROUGH_TOOLS: u32 = 88;
/// Doctests that are merged into one binary get a process each only if they know that binary, and rustdoc does not tell
/// them when another program starts it.
const OWN_BINARY: (&str, &str) = ("RUSTDOC_DOCTEST_BIN_PATH", "/proc/self/exe");
/// What that binary prints if the variable has had no effect.
const ONE_PROCESS: &str = "doctests will be run in the same process";
/// Doctests that were not listed have no clocks. After this silence, they are listed and run again.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Ran {
    /// With each one's microseconds.
    pub marks: BTreeMap<String, (Mark, u64)>,
    transcript: Transcript,
    /// Every test that was announced has a mark, and the exit code agrees with them.
    pub is_sound: bool,
    account: String,
    scope: Option<Scope>,
}

impl Session<'_> {
    /// `timed` are in the order in which rustdoc starts them.
    pub(super) async fn run_rustdoc(
        &self,
        library: &Library<'_>,
        filters: &[String],
        timed: &[(String, TestId)],
        may_trace: bool,
    ) -> Result<Ran> {
        let (seat, threads) = (self.pool.seat(self.pool.threads, true).await, self.pool.threads);
        if self.is_stopping() {
            return Ok(Ran::default());
        }
        let can_trace =
            may_trace && self.view.toolchain.minor_version() >= RUNS_THROUGH_TOOLS && !library.rustdoc.has_runner();
        let site = library
            .files
            .iter()
            .find(|file| self.cargo.config.untraced.matches(&file.path))
            .unwrap_or(&library.files[0]);
        let tracer = if can_trace { self.tracer_for(&site.path)? } else { None };
        let mut arguments = [filters, &self.cargo.arguments.for_running(), &self.shuffling()].concat();
        arguments.extend(self.cargo.arguments.threads().map(|threads| format!("--test-threads={threads}")));
        let mut command = self.rustdoc_command(library.rustdoc, &arguments);
        if let Some((program, rest)) = tracer.as_ref().and_then(|tracer| tracer.wrapper.split_first()) {
            let rest = rest.iter().map(|word| format!("--test-runtool-arg={}", word.display()));
            command = command.arg("--test-runtool").arg(program).args(rest).env(OWN_BINARY.0, OWN_BINARY.1);
        }

        let (mut ran, mut awaited, mut has_run_one) = (Ran::default(), 0, false);
        let (mut clocks, mut next) = (Vec::<(usize, Instant)>::new(), 0);
        let (heard, mut hearing) = watch::channel(false);
        let mut last = Instant::now();
        let mut on_line = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            let is_open = |name: &str| awaited > 0 && parts(name).is_some() && !ran.marks.contains_key(name);
            if let Some((name, mark)) = ran.transcript.add(&line, is_open) {
                let clock = clocks.iter().position(|&(index, _)| timed[index].0 == name).map(|at| clocks.remove(at));
                clock.iter().for_each(|&(index, _)| (self.events)(RunEvent::Paused(timed[index].1.clone())));
                has_run_one |= mark == Mark::Passed && !line.contains(") - compile");
                ran.marks.insert(name, (mark, clock.map_or(last, |(_, started)| started).elapsed().as_micros() as u64));
                awaited -= 1;
            } else if let Some(count) =
                libtest::announced(&line).filter(|_| awaited == 0 && line.starts_with("running"))
            {
                awaited = count;
            } else {
                return;
            }
            last = Instant::now();
            (self.events)(RunEvent::Advanced);
            heard.send_replace(awaited > 0 && timed.is_empty());
            while clocks.len() < threads.min(awaited) && next < timed.len() {
                if !ran.marks.contains_key(&timed[next].0) {
                    (self.events)(RunEvent::Started(timed[next].1.clone()));
                    clocks.push((next, last));
                }
                next += 1;
            }
        };
        let stop = self.cancel.child_token();
        let limit = self.cargo.config.time_limit(self.job.is_background);
        let silence = async {
            let patience = limit.map_or(Duration::MAX, |limit| limit.min(PATIENCE));
            while tokio::time::timeout(patience, hearing.changed()).await.is_ok() || !*hearing.borrow() {}
            stop.cancel();
            std::future::pending().await
        };
        let (status, stderr) =
            tokio::select! { ended = command.lines(false, &stop, &mut on_line) => ended?, never = silence => never };
        clocks.iter().for_each(|&(index, _)| (self.events)(RunEvent::Paused(timed[index].1.clone())));

        if tracer.is_some() && stderr.contains(ONE_PROCESS) {
            drop(seat);
            return Box::pin(self.run_rustdoc(library, filters, timed, false)).await;
        }

        let has_failures = ran.marks.values().any(|(mark, _)| *mark == Mark::Failed);
        ran.is_sound = awaited == 0 && status.success() != has_failures && !stop.is_cancelled();
        ran.account = format!("rustdoc {}\n{}\n{stderr}", failures::ending(status), ran.transcript.text().trim());
        let (scope, traces) = (Scope::Shared(format!("process {}", seat.number)), tracer.map(|it| it.traces()));
        seat.leave(Marks::default());
        let traces: Vec<Option<&Trace>> = match &traces {
            Some(traces) if !traces.is_empty() || !has_run_one => traces.iter().map(Some).collect(),
            _ => vec![None],
        };
        traces.into_iter().for_each(|trace| self.observe_trace(&scope, &site.path, None, trace));
        Ok(Ran { scope: Some(scope), ..ran })
    }

    pub(super) fn report(&self, library: &Library, chosen: &[(String, TestId)], ran: &Ran) {
        // A process that was killed has left no trace.
        let Some(scope) = ran.scope.as_ref().filter(|_| ran.is_sound || !self.cancel.is_cancelled()) else { return };
        let failed = ran.marks.iter().filter(|(_, (mark, _))| *mark == Mark::Failed).map(|(name, _)| name.clone());
        let failed: BTreeSet<String> = failed.collect();
        let (sections, places) = (ran.transcript.sections(&failed), self.places(library.folder));
        // Where rustdoc failed and no doctest did, nothing that it said can be relied on.
        let is_unexplained = !ran.is_sound && failed.is_empty();
        for (native, test) in chosen {
            self.observe(&Scope::Test(test.clone()), [Observation::Uses(scope.clone())]);
            let (mut failure, duration_us) = match ran.marks.get(native).filter(|_| !is_unexplained) {
                Some((Mark::Failed, duration_us)) => {
                    (places.explain(sections.get(native).unwrap_or(&ran.account), "main"), *duration_us)
                }
                Some((mark, duration_us)) => {
                    self.finish(test, outcome(mark, *duration_us));
                    continue;
                }
                None => {
                    (Failure { message: "rustdoc gave no verdict".into(), ..places.explain(&ran.account, "main") }, 0)
                }
            };
            // A panic within a doctest names a line of the program that rustdoc made of it.
            if let Some((_, file, _, line)) = parts(native) {
                let own = Frame::new(self.root().key(self.metadata.workspace_root.join(file)), line);
                let is_compile_error = failure.message.starts_with("error");
                failure.frames.retain(|frame| is_compile_error || frame.file != own.file);
                failure.frames.splice(..0, (!own.file.is_outside()).then(|| own.anchored(self.root())));
            }
            self.fail(test, duration_us, failure);
        }
    }
}
