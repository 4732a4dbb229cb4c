//! Turns one run's messages and its ending into run events.
//!
//! A pass stands only once its file has ended in every project that runs it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::JsRunner;
use super::driver::Outcome as Exit;
use super::observations::Observations;
use super::wire::{self, Choice, Message};
use crate::languages::js::catalogue::Kind;
use crate::languages::js::patterns::glob_in;
use crate::languages::js::titles::{SEPARATOR, SHOWN_HOLE, unnumbered};
use crate::languages::{Ending, Events, Job, JobFiles, Unit};
use crate::model::{
    Failure, FilePath, Frame, InputKey, ListedTest, Listing, Observation, Outcome, RunEvent, Scope, Status, TestId,
    name_from_text,
};

/// Follows a file's name.
pub const UNWRITTEN: &str = "has new snapshots, which tctx does not write. Run it once by itself";

pub struct Session<'a> {
    runner: &'a JsRunner,
    job: &'a Job<'a>,
    events: Events<'a>,
    stop: &'a CancellationToken,
    files: BTreeMap<FilePath, FileRun>,
    observations: Observations<'a>,
    is_discovered: bool,
    is_broken: bool,
}

#[derive(Default)]
pub struct FileRun {
    /// How many projects run it, and in how many it has ended.
    pub runs: usize,
    ended: usize,
    has_begun: bool,
    tests: Vec<Arc<ListedTest>>,
    names: FxHashSet<String>,
    chosen: FxHashSet<String>,
    running: BTreeSet<String>,
    verdicts: FxHashMap<String, Status>,
    pub error: Option<Arc<Failure>>,
    /// Node was told to leave tests out, so what it reports is not all that there is.
    is_filtered: bool,
}

impl FileRun {
    pub fn has_failed(&self) -> bool {
        self.error.is_some() || self.verdicts.values().any(|status| *status == Status::Failed)
    }

    pub fn has_ended(&self) -> bool {
        self.ended >= self.runs
    }

    pub fn tests_that(&self, ended: Status) -> impl Iterator<Item = &String> {
        self.verdicts.iter().filter(move |(_, status)| **status == ended).map(|(name, _)| name)
    }

    fn listing(&self) -> Listing {
        Listing { tests: self.tests.clone(), together: false, error: self.error.clone() }
    }
}

impl<'a> Session<'a> {
    pub fn new(runner: &'a JsRunner, job: &'a Job<'a>, events: Events<'a>, stop: &'a CancellationToken) -> Session<'a> {
        let (files, observations) = (BTreeMap::new(), Observations::new(runner));
        Session { runner, job, events, stop, files, observations, is_discovered: false, is_broken: false }
    }

    /// Returns the answer, if the message is a question.
    pub fn receive(&mut self, message: Result<Message, String>) -> Option<Value> {
        match message {
            Ok(Message::Found { files, patterns, sources }) => return Some(self.discover(files, patterns, sources)),
            Ok(Message::Listed { file, tests }) => {
                let chosen = self.list(&self.key(&file), tests);
                return Some(self.choice(&file, chosen));
            }
            Ok(Message::Titles(file)) => {
                let titles = self.titles(&self.key(&file));
                return Some(self.choice(&file, titles));
            }
            Ok(Message::Executed { file, scripts, batches }) => {
                let (root, file) = (&self.runner.unit.shared.host.root, self.key(&file));
                self.observations.batches.add(root, file, scripts, batches);
            }
            Ok(Message::Observed(scopes)) => {
                self.observations.add(scopes);
                return Some(Value::Null);
            }
            Ok(Message::Began(file)) => {
                self.files.get_mut(&self.key(&file))?.has_begun = true;
                (self.events)(RunEvent::Advanced);
            }
            Ok(Message::Started(file, name)) => self.start(self.key(&file), name)?,
            Ok(Message::Left(file, name)) => self.leave(TestId { file: self.key(&file), name })?,
            Ok(Message::Finished(finished)) => self.finish(finished)?,
            Ok(Message::Unwritten(file)) => {
                let text = format!("{} {UNWRITTEN}", self.key(&file));
                (self.events)(RunEvent::Notice(text));
            }
            Ok(Message::Ended { file, error, failures }) => {
                let error = error.map(|error| self.failure(error));
                let run = self.files.get_mut(&self.key(&file))?;
                run.ended += 1;
                run.error = run.error.take().or(error);
                if failures > 0 && !run.has_failed() {
                    run.error = Some(plain("the runner counted a failure that no test reported".into(), ""));
                }
                if self.job.fail_fast && run.has_failed() {
                    self.stop.cancel();
                }
            }
            Ok(Message::Broken { file, failure }) => {
                let (file, failure) = (file.map(|file| self.key(&file)), self.failure(failure));
                match file.and_then(|file| self.files.get_mut(&file)) {
                    Some(run) => drop(run.error.get_or_insert(failure)),
                    None => self.break_down(failure),
                }
            }
            Ok(Message::Ready | Message::Resting | Message::Unfit | Message::Checked(_)) => {}
            Err(cause) => {
                self.break_down(plain(format!("tctx could not read what the runner reported: {cause}"), ""));
                self.stop.cancel();
            }
        }
        None
    }

    fn discover(&mut self, found: Vec<String>, patterns: Vec<String>, sources: Vec<String>) -> Value {
        let (unit, root) = (&self.runner.unit, &self.runner.unit.shared.host.root);
        let (JobFiles::AllBut(listed) | JobFiles::Among(listed) | JobFiles::Named(listed)) = &self.job.files;
        let (listed, is_listed_wanted) =
            (listed.iter().collect::<FxHashSet<_>>(), !matches!(self.job.files, JobFiles::AllBut(_)));
        let mut order: Vec<(FilePath, String)> = Vec::new();
        for text in found {
            let file = self.key(&text);
            let is_wanted = listed.contains(&file) == is_listed_wanted && !unit.config.exclude.matches(&file);
            if is_wanted && unit.owns(&file) && !self.stop.is_cancelled() {
                self.files.entry(file.clone()).or_default().runs += 1;
                order.push((file, text));
            }
        }
        order.sort_by_cached_key(|(file, _)| (self.job.rank)(file));
        for file in sources.iter().map(|it| root.key(name_from_text(it))).filter(|it| !self.files.contains_key(it)) {
            (self.events)(RunEvent::Observed(Scope::Listing(file.clone()), Observation::Input(InputKey::Bytes(file))));
        }

        let start = format!("{}/", root.path().display());
        let pattern = |text: &String| match text.split_once('\0') {
            Some((_, glob)) if glob.starts_with('!') => None,
            Some((_, glob)) if glob.starts_with('/') => {
                Some(format!("/{}", glob.replace('\\', "").strip_prefix(&start)?))
            }
            Some((folder, glob)) => {
                Some(glob_in(&Some(self.key(folder)).filter(|it| !it.is_outside()).unwrap_or_default(), glob))
            }
            None => Some(format!("~{}", text.replace("\\/", "/").replace(&start, "/"))),
        };
        let patterns = patterns.iter().filter_map(pattern).collect();
        self.is_discovered = !self.stop.is_cancelled();
        if self.is_discovered {
            (self.events)(RunEvent::Discovered { patterns });
        }
        order.into_iter().map(|(_, text)| text).collect()
    }

    fn choice(&self, file: &str, chosen: Option<Vec<String>>) -> Value {
        let chosen = chosen.unwrap_or_default();
        json!(Choice { apart: chosen.len() != 1 && !(self.job.earlier)(&self.key(file)).shares_state, chosen })
    }

    fn list(&mut self, file: &FilePath, tests: Vec<(String, u32)>) -> Option<Vec<String>> {
        let run = self.files.get_mut(file)?;
        let before = run.tests.len();
        for (name, line) in tests.into_iter().filter(|(name, _)| run.names.insert(name.clone())) {
            let keywords = vec![name.clone(), file.name().into()];
            run.tests.push(Arc::new(ListedTest { name, line, keywords, markers: Vec::new() }));
        }
        if run.tests.len() > before {
            let listing = run.listing();
            run.chosen.extend((self.job.choose)(file, &listing).into_iter().map(|it| listing.tests[it].name.clone()));
            (self.events)(RunEvent::Listed(file.clone(), listing));
        }
        Some(run.chosen.iter().cloned().collect())
    }

    /// Node picks tests by their own titles, and runs all the subtests of those.
    fn titles(&mut self, file: &FilePath) -> Option<Vec<String>> {
        self.files.get_mut(file)?.has_begun = true;
        let known = Listing { tests: (self.job.earlier)(file).tests, together: false, error: None };
        let chosen: Vec<&str> = (self.job.choose)(file, &known).into_iter().map(|it| &*known.tests[it].name).collect();
        if chosen.is_empty() || chosen.len() == known.tests.len() || chosen.iter().any(|it| it.contains(SHOWN_HOLE)) {
            return None;
        }
        self.list(file, known.tests.iter().map(|test| (test.name.clone(), test.line)).collect());
        let run = self.files.get_mut(file)?;
        run.is_filtered = true;
        let mut titles = BTreeSet::new();
        for name in chosen.into_iter().map(unnumbered) {
            let parents = name.match_indices(SEPARATOR).map(|(at, _)| &name[..at]).filter(|it| run.names.contains(*it));
            for name in parents.chain([name]) {
                titles.extend(name.match_indices(SEPARATOR).map(|(at, it)| &name[at + it.len()..]).chain([name]));
            }
        }
        Some(titles.into_iter().map(String::from).collect())
    }

    fn start(&mut self, file: FilePath, name: String) -> Option<()> {
        let run = self.files.get_mut(&file)?;
        // The verdict comes by another connection, and may have been quicker.
        if !run.verdicts.contains_key(&name) && (run.chosen.contains(&name) || !run.names.contains(&name)) {
            run.running.insert(name.clone());
            (self.events)(RunEvent::Started(TestId { file, name }));
        }
        Some(())
    }

    fn leave(&mut self, test: TestId) -> Option<()> {
        self.files.get_mut(&test.file)?.running.remove(&test.name).then(|| (self.events)(RunEvent::Paused(test)))
    }

    fn finish(&mut self, finished: wire::Finished) -> Option<()> {
        let wire::Finished { file, name, status, milliseconds, failure, reason, line } = finished;
        let (file, failure) = (self.key(&file), failure.map(|failure| self.failure(failure)));
        if self.runner.unit.kind() == Kind::Node && !self.files.get(&file)?.names.contains(&name) {
            self.list(&file, vec![(name.clone(), line.unwrap_or(1))]);
        }
        let id = TestId { file, name };
        self.leave(id.clone());
        let run = self.files.get_mut(&id.file)?;
        let is_filtered_out =
            run.is_filtered && reason.as_ref().is_some_and(|it| it.contains("does not match pattern"));
        // A test that one project skips and another runs has the verdict of the latter.
        let is_outranked = |old: &Status| *old == Status::Failed || status == Status::Skipped;
        if run.chosen.contains(&id.name) && !is_filtered_out && !run.verdicts.get(&id.name).is_some_and(is_outranked) {
            run.verdicts.insert(id.name.clone(), status);
            let skip_reason = reason.filter(|_| status == Status::Skipped);
            let outcome = Outcome { status, duration_us: (milliseconds * 1000.0) as u64, failure, skip_reason };
            (self.events)(RunEvent::Finished(id, outcome));
        }
        Some(())
    }

    pub fn end(mut self, exit: Exit) -> Ending {
        let (status, output) = match exit {
            Exit::Exited(status, output) => (Some(status), output),
            Exit::Resting | Exit::Unfit => (None, String::new()),
        };
        let how = status.filter(|it| !it.success()).map(|status| format!(" ({status})")).unwrap_or_default();
        let (was_stopped, mut crashed) = (self.stop.is_cancelled(), false);
        for file in self.files.keys().cloned().collect::<Vec<_>>() {
            crashed |= self.end_file(&file, (!was_stopped && !self.is_broken).then(|| (&*how, &*output)));
        }

        let has_failed = self.files.values().any(FileRun::has_failed);
        let is_complete = self.is_discovered && self.files.values().all(FileRun::has_ended);
        let is_explained = is_complete && (has_failed || status.is_none_or(|status| status.success()));
        if !is_explained && !was_stopped && !crashed && !self.is_broken {
            let name = &self.runner.unit.id().runner;
            let cause = output.lines().map(str::trim).find(|line| line.contains("Error")).unwrap_or_default();
            let what = if is_complete { "failed although no test did" } else { "stopped before it had run the tests" };
            self.break_down(plain(format!("{name} {what}{how}. {cause}").trim_end().into(), &output));
        }
        let compiled = self.observations.report(&self.files, self.events);
        Ending { crashed, compiled: if self.is_broken { Vec::new() } else { compiled }, output }
    }

    /// `death` is how the process ended and its last words, unless it was told to stop. Returns whether the file did that.
    fn end_file(&mut self, file: &FilePath, death: Option<(&str, &str)>) -> bool {
        let run = &self.files[file];
        let is_cut_short = !run.has_ended();
        // Tests that the runner never came to must not read as gone.
        if is_cut_short && (run.tests.is_empty() || self.runner.unit.kind() == Kind::Node) {
            let earlier = (self.job.earlier)(file).tests.into_iter().map(|test| (test.name.clone(), test.line));
            let running = run.running.iter().map(|name| (name.clone(), 1));
            self.list(file, earlier.chain(running).collect());
        }
        let Some(run) = self.files.get_mut(file) else { return false };
        let id = |name: &String| TestId { file: file.clone(), name: name.clone() };
        let death = death.filter(|_| is_cut_short && run.has_begun);
        if let Some((how, output)) = death {
            let failure = plain(format!("it took its process down{how}"), output);
            let mut culprits: Vec<&String> = run.running.iter().filter(|it| run.chosen.contains(*it)).collect();
            if culprits.is_empty() {
                run.error.get_or_insert(failure.clone());
                culprits.extend(&run.chosen);
            }
            for name in culprits {
                run.verdicts.insert(name.clone(), Status::Failed);
                let outcome = Outcome {
                    status: Status::Failed,
                    duration_us: 0,
                    failure: Some(failure.clone()),
                    skip_reason: None,
                };
                (self.events)(RunEvent::Finished(id(name), outcome));
            }
        }
        if is_cut_short {
            run.verdicts.keys().for_each(|name| (self.events)(RunEvent::Withdrawn(id(name))));
            let spoiled = Observation::Spoiled("its file did not run to the end".into());
            (self.events)(RunEvent::Observed(Scope::Listing(file.clone()), spoiled));
        } else if run.is_filtered && run.error.is_none() {
            run.tests.retain(|test| run.verdicts.contains_key(&test.name) || !run.chosen.contains(&test.name));
        }
        (self.events)(RunEvent::Listed(file.clone(), run.listing()));
        death.is_some()
    }

    fn break_down(&mut self, failure: Arc<Failure>) {
        self.is_broken = true;
        let at = failure.frames.last().map_or(&self.runner.unit.id().folder, |frame| &frame.file).clone();
        (self.events)(RunEvent::Broken { at, hides: FilePath::root(), failure });
    }

    fn failure(&self, failure: wire::Failure) -> Arc<Failure> {
        let frame = |(file, line, column): (String, u32, u32)| {
            let file = Some(self.key(&file)).filter(|file| !file.is_outside())?;
            let text = self.runner.unit.shared.host.root.text(&file);
            // JavaScript counts columns in UTF-16.
            let own = text.lines().nth(line.saturating_sub(1) as usize)?;
            let before: Vec<u16> = own.encode_utf16().take(column.saturating_sub(1) as usize).collect();
            let col = Some(String::from_utf16_lossy(&before).len() as u32 + 1);
            Some(Frame { col, ..Frame::new(file, line) }.anchored_in(&text))
        };
        let frames = failure.frames.into_iter().filter_map(frame).collect();
        Arc::new(Failure { message: failure.message, output: failure.output, frames })
    }

    fn key(&self, path: &str) -> FilePath {
        self.runner.unit.shared.host.root.key(name_from_text(path))
    }
}

fn plain(message: String, output: &str) -> Arc<Failure> {
    Arc::new(Failure { message, output: console::strip_ansi_codes(output).into(), frames: Vec::new() })
}
