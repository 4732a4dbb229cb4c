//! Follows the build tool while it runs, so that a class which hangs runs out of time.
//!
//! Surefire says only when a class begins and ends. So a class gets the time of all its tests, and the clocks of those
//! that have no result are started when the time of one is left.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitStatus;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Round;
use super::results::{missing_tests, name_of};
use crate::languages::Events;
use crate::languages::report::Case;
use crate::model::{FilePath, Result, RunEvent, TestId};
use crate::process::Command;

/// It stays below the silence after which a runner is taken to hang.
const LONGEST_WAIT: Duration = Duration::from_secs(540);

/// With the set of tests and the class.
pub enum Progress {
    Built,
    Began(usize, String),
    Finished(usize, String, Box<Case>),
    Ended(usize, String),
}

pub struct Clock<'a> {
    round: &'a Round<'a>,
    events: Events<'a>,
    /// When to start the clocks of each running class.
    waiting: BTreeMap<(FilePath, String), Instant>,
    finished: BTreeMap<FilePath, Vec<String>>,
    started: BTreeMap<FilePath, BTreeSet<String>>,
}

impl<'a> Clock<'a> {
    pub fn new(round: &'a Round<'a>, events: Events<'a>) -> Clock<'a> {
        let (waiting, finished, started) = Default::default();
        Clock { round, events, waiting, finished, started }
    }

    /// The tests whose clocks are running.
    pub fn into_started(self) -> BTreeMap<FilePath, BTreeSet<String>> {
        self.started
    }

    /// Runs the command to its end. `read` gets each line that it prints.
    pub async fn follow(
        &mut self,
        command: Command,
        cancel: &CancellationToken,
        read: &mut (dyn FnMut(&str) -> Vec<Progress> + Send),
    ) -> Result<ExitStatus> {
        let (send, mut receive) = mpsc::unbounded_channel();
        let mut on_line = |line: &[u8]| {
            // An interrupted tool calls tests skipped or ended that are neither.
            if cancel.is_cancelled() {
                return;
            }
            let line = String::from_utf8_lossy(line);
            read(console::strip_ansi_codes(&line).trim_end()).into_iter().for_each(|it| _ = send.send(it));
        };
        let mut running = std::pin::pin!(command.lines(true, cancel, &mut on_line));
        loop {
            let next = self.waiting.values().min().copied().map(tokio::time::sleep_until);
            tokio::select! {
                biased;
                Some(progress) = receive.recv() => self.note(progress),
                ended = &mut running => {
                    std::iter::from_fn(|| receive.try_recv().ok()).for_each(|progress| self.note(progress));
                    return Ok(ended?.0);
                }
                Some(()) = futures::future::OptionFuture::from(next) => self.start_due(),
            }
        }
    }

    fn note(&mut self, progress: Progress) {
        (self.events)(RunEvent::Advanced);
        let (Progress::Began(set, class) | Progress::Finished(set, class, _) | Progress::Ended(set, class)) = &progress
        else {
            return;
        };
        let round = self.round;
        let Some(file) = round.classes.file(*set, class).filter(|file| round.is_asked(*set, file)) else { return };
        let limit = round.runner.config.time_limit(round.job.is_background);
        let key = (file.clone(), class.clone());
        for name in self.started.remove(file).into_iter().flatten() {
            (self.events)(RunEvent::Paused(TestId { file: file.clone(), name }));
        }
        match &progress {
            Progress::Began(..) => {
                let others = (round.job.earlier)(file).tests.len().saturating_sub(1) as u32;
                let wait = limit.map(|limit| limit.saturating_mul(others).min(LONGEST_WAIT));
                self.waiting.extend(wait.map(|wait| (key, Instant::now() + wait)));
            }
            Progress::Finished(_, _, case) => {
                self.finished.entry(file.clone()).or_default().push(name_of(round, file, class, case));
                // A tool that tells of each test needs no more than the time of one.
                self.waiting.extend(limit.map(|limit| (key, Instant::now() + limit.min(Duration::from_secs(1)))));
            }
            _ => drop(self.waiting.remove(&key)),
        }
    }

    fn start_due(&mut self) {
        for ((file, class), _) in self.waiting.extract_if(.., |_, due| *due <= Instant::now()) {
            let finished = self.finished.get(&file).map_or(&[][..], Vec::as_slice);
            for name in missing_tests(self.round, &file, &class, finished) {
                (self.events)(RunEvent::Started(TestId { file: file.clone(), name: name.clone() }));
                self.started.entry(file.clone()).or_default().insert(name);
            }
        }
    }
}
