//! Turns one pytest run's messages and exit status into run events.

mod observations;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Pytest, wire};
use crate::languages::diagnostics::Warnings;
use crate::languages::{Ending, Events, Job};
use crate::model::{
    Error, ErrorCode, Failure, FilePath, Frame, ListedTest, Listing, Observation, Outcome, Result, RunEvent, Scope,
    Status, TestId, name_from_text,
};

const TESTS_FAILED: i32 = 1;
const INTERRUPTED: i32 = 2;
const USAGE_ERROR: i32 = 4;
const NO_TESTS: i32 = 5;

pub struct Session<'a> {
    pytest: &'a Pytest,
    job: &'a Job<'a>,
    events: Events<'a>,
    collected: bool,
    failed: bool,
    broken: bool,
    /// Why a message could not be read. It may have held an input or a failure.
    garbled: Option<String>,
    /// Once for each worker that has one set up.
    open_fixtures: Vec<String>,
    /// Their failures wait for the process's last words.
    crashed: Vec<TestId>,
    compiled: Vec<FilePath>,
    pub lessons: Vec<wire::Lessons>,
    pub is_unfit: bool,
    pub exit_code: Option<u8>,
}

/// One process's view: tests travel as indices into its own collection.
#[derive(Default)]
pub struct Connection {
    tests: Vec<TestId>,
    running: Option<usize>,
    /// By the probe's number: the file and the line, from 0, of each function that has a body of its own.
    functions: Vec<Option<(FilePath, u32)>>,
}

impl Connection {
    pub fn is_testing(&self) -> bool {
        self.running.is_some()
    }
}

impl<'a> Session<'a> {
    pub fn new(pytest: &'a Pytest, job: &'a Job<'a>, events: Events<'a>) -> Session<'a> {
        let (crashed, compiled) = (Vec::new(), Vec::new());
        Session {
            pytest,
            job,
            events,
            collected: false,
            failed: false,
            broken: false,
            garbled: None,
            crashed,
            compiled,
            open_fixtures: Vec::new(),
            lessons: Vec::new(),
            is_unfit: false,
            exit_code: None,
        }
    }

    /// Returns the answer, if the message needs one.
    pub fn receive(&mut self, connection: &mut Connection, line: &[u8]) -> Option<Vec<usize>> {
        match serde_json::from_slice(line).inspect_err(|error| self.garbled = Some(error.to_string())) {
            Ok(wire::Message::Collected { patterns, files, tests, is_ordered }) => {
                return Some(self.collect(connection, patterns, files, tests, is_ordered));
            }
            Ok(wire::Message::Observed(observations)) => {
                observations.into_iter().for_each(|(scope, observation)| self.observe(connection, scope, observation));
            }
            Ok(wire::Message::Broken { at, hides, failure }) => {
                (self.failed, self.broken) = (true, true);
                let (at, hides, failure) = (self.key(&at), self.key(&hides), self.failure(failure));
                (self.events)(RunEvent::Broken { at, hides, failure });
            }
            Ok(wire::Message::SharesState(file)) => {
                let file = self.key(&file);
                (self.events)(RunEvent::SharesState(file));
            }
            Ok(wire::Message::Opened(fixture)) => self.open_fixtures.push(fixture),
            Ok(wire::Message::Closed(fixture)) => {
                self.open_fixtures.swap_remove(self.open_fixtures.iter().position(|it| *it == fixture)?);
            }
            Ok(wire::Message::Leaving(code)) => self.exit_code = Some(code),
            Ok(wire::Message::Notice(text)) => (self.events)(RunEvent::Notice(text)),
            Ok(wire::Message::Warned(all)) => {
                let mut warnings = Warnings::default();
                all.iter().for_each(|(file, line, text, times)| warnings.add(text, (self.key(file), *line), *times));
                warnings.notices("pytest").into_iter().for_each(&mut *self.events);
            }
            Ok(wire::Message::Learned(lessons)) => self.lessons.push(lessons),
            Ok(wire::Message::Unfit(lessons)) => (self.lessons, self.is_unfit) = (vec![lessons], true),
            Ok(wire::Message::Started(test)) => {
                connection.running = Some(test);
                (self.events)(RunEvent::Started(connection.tests.get(test)?.clone()));
            }
            Ok(wire::Message::Finished { test, status, seconds, failure, reason }) => {
                connection.running = None;
                self.failed |= status == Status::Failed;
                let failure = failure.map(|failure| self.failure(failure));
                let outcome = Outcome { status, duration_us: (seconds * 1e6) as u64, failure, skip_reason: reason };
                (self.events)(RunEvent::Finished(connection.tests.get(test)?.clone(), outcome));
            }
            // The probe must not be left waiting.
            Err(_) if line.starts_with(b"{\"collected\"") => return Some(Vec::new()),
            Err(_) => {}
        }
        None
    }

    pub fn disconnect(&mut self, connection: Connection) {
        self.crashed.extend(connection.running.and_then(|test| connection.tests.get(test)).cloned());
    }

    pub fn end(mut self, status: ExitStatus, output: String, cancelled: bool) -> Result<Ending> {
        for fixture in std::mem::take(&mut self.open_fixtures) {
            let spoiled = Observation::Spoiled("a shared fixture that it uses was not torn down".into());
            (self.events)(RunEvent::Observed(Scope::Shared(fixture), spoiled));
        }
        let crashed = !self.crashed.is_empty();
        for test in std::mem::take(&mut self.crashed) {
            let message = format!("the test took its process down ({status})");
            let failure = Some(Arc::new(Failure { message, output: output.clone(), frames: Vec::new() }));
            (self.events)(RunEvent::Observed(Scope::Test(test.clone()), Observation::Spoiled("it crashed".into())));
            (self.events)(RunEvent::Finished(
                test,
                Outcome { status: Status::Failed, duration_us: 0, failure, skip_reason: None },
            ));
        }

        let is_explained = match status.code() {
            _ if cancelled || crashed => true,
            Some(0 | NO_TESTS) => self.collected,
            Some(TESTS_FAILED | INTERRUPTED) => self.failed,
            Some(USAGE_ERROR) if !self.broken && !self.job.arguments.is_empty() => {
                let said = output.lines().skip_while(|line| !line.starts_with("ERROR")).collect::<Vec<_>>().join("\n");
                return Err(Error::new(
                    ErrorCode::RunnerFailed,
                    format!("pytest refused the filter. Correct it.\n{said}"),
                ));
            }
            _ => self.broken,
        };
        if !is_explained || self.garbled.is_some() {
            let message = match &self.garbled {
                Some(cause) => format!("tctx could not read what pytest reported: {cause}"),
                None if self.collected => format!("pytest failed although no test did ({status})"),
                None => format!("pytest stopped before it had collected the tests ({status})"),
            };
            let (at, failure) = (
                self.pytest.host.root.key(&self.pytest.folder),
                Failure { message, output: output.clone(), frames: Vec::new() },
            );
            (self.events)(RunEvent::Broken { at, hides: FilePath::root(), failure: Arc::new(failure) });
        }
        Ok(Ending { crashed, compiled: self.compiled, output })
    }

    fn collect(
        &mut self,
        connection: &mut Connection,
        patterns: Vec<String>,
        files: Vec<wire::File>,
        tests: Vec<wire::Test>,
        is_ordered: bool,
    ) -> Vec<usize> {
        // For each file, its listing and where its tests are in pytest's order.
        let mut listings: BTreeMap<FilePath, (Listing, Vec<usize>)> = BTreeMap::new();
        let mut skipped = Vec::new();
        for wire::File { file, error, skipped: reason, together } in files {
            self.failed |= error.is_some();
            let (file, error) = (self.key(&file), error.map(|error| self.failure(error)));
            let mut listing = Listing { tests: Vec::new(), together, error };
            if let Some(reason) = reason.filter(|_| !tests.iter().any(|test| self.key(&test.file) == file)) {
                listing.tests.push(Arc::new(ListedTest {
                    line: 1,
                    keywords: vec![file.name().into()],
                    ..ListedTest::default()
                }));
                skipped.push((file.clone(), reason));
            }
            listings.insert(file, (listing, Vec::new()));
        }

        let mut counts: FxHashMap<TestId, u32> = FxHashMap::default();
        let mut keys: FxHashMap<String, FilePath> = FxHashMap::default();
        for (index, wire::Test { file, name, line, keywords, markers }) in tests.into_iter().enumerate() {
            let mut id = TestId { file: keys.entry(file).or_insert_with_key(|file| self.key(file)).clone(), name };
            if let count @ 2.. = *counts.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1) {
                id.name = format!("{}#{count}", id.name);
            }
            let (listing, indices) = listings.entry(id.file.clone()).or_default();
            listing.tests.push(Arc::new(ListedTest { name: id.name.clone(), line, keywords, markers }));
            indices.push(index);
            connection.tests.push(id);
        }

        let mut chosen: Vec<usize> = Vec::new();
        for (file, (listing, indices)) in &listings {
            chosen.extend((self.job.choose)(file, listing).into_iter().filter_map(|test| indices.get(test)));
        }
        let rank = |index: usize| if is_ordered { 0 } else { (self.job.rank)(&connection.tests[index].file) };
        chosen.sort_by_cached_key(|&index| (rank(index), index));

        // Every xdist worker collects the same tests.
        if !std::mem::replace(&mut self.collected, true) {
            listings.into_iter().for_each(|(file, (listing, _))| (self.events)(RunEvent::Listed(file, listing)));
            (self.events)(RunEvent::Discovered { patterns });
            for (file, reason) in skipped {
                let outcome =
                    Outcome { status: Status::Skipped, duration_us: 0, failure: None, skip_reason: Some(reason) };
                (self.events)(RunEvent::Finished(TestId { file, name: String::new() }, outcome));
            }
        }
        chosen
    }

    fn failure(&self, failure: wire::Failure) -> Arc<Failure> {
        let frames =
            failure.frames.into_iter().map(|(file, line, col)| Frame { col, ..Frame::new(self.key(&file), line) });
        let frames = frames
            .filter(|frame| !frame.file.is_outside())
            .map(|frame| frame.anchored(&self.pytest.host.root))
            .collect();
        Arc::new(Failure { message: failure.message, output: failure.output, frames })
    }

    fn key(&self, path: &str) -> FilePath {
        let path = PathBuf::from(name_from_text(path));
        self.pytest.host.root.key(Path::new(&self.pytest.folder).join(path))
    }
}
