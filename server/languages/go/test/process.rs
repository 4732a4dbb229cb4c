//! Follows one test process through the events of `go test -json`.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::suite::top_level;
use crate::model::Status;

const MAX_OUTPUT: usize = 128 * 1024;
/// Go rounds a shorter time to nothing.
const UNMEASURED: Duration = Duration::from_millis(5);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Event {
    pub action: String,
    pub package: String,
    /// Of what was being built.
    pub import_path: String,
    pub test: String,
    pub output: String,
    pub elapsed: f64,
    pub failed_build: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Running,
    Paused,
    Ended(Status),
}

pub struct Test {
    pub name: String,
    pub state: State,
    pub output: String,
    pub duration: Duration,
    /// For a top-level test: all its subtests, by index.
    pub subtests: Vec<usize>,
    since: Instant,
    has_failed: bool,
}

impl Test {
    pub fn is_below(&self, other: &Test) -> bool {
        self.name.strip_prefix(&other.name).is_some_and(|rest| rest.starts_with('/'))
    }

    pub fn has_panicked(&self) -> bool {
        self.has_failed && self.output.lines().any(|line| line.starts_with("panic: "))
    }
}

#[derive(Default)]
pub struct Process {
    /// In the order of their start.
    pub tests: Vec<Test>,
    by_name: FxHashMap<String, usize>,
    /// The top-level test that began last.
    latest: Option<usize>,
    /// What belongs to no test.
    pub output: String,
    /// Whether the package passed.
    pub verdict: Option<bool>,
    /// It did not compile: the name under which the errors were reported.
    pub failed_build: Option<String>,
    /// It printed the `PASS` or `FAIL` that follows the last test.
    pub has_concluded: bool,
}

impl Process {
    /// Returns the index of a test whose state has changed.
    pub fn take(&mut self, event: Event) -> Option<usize> {
        if event.test.is_empty() {
            self.take_own(event);
            return None;
        }
        if event.action == "run" && !self.by_name.contains_key(&event.test) && self.is_test(&event.test) {
            self.add(&event.test);
        }
        let Some(&index) = self.by_name.get(&event.test) else {
            append(&mut self.output, &event.output);
            return None;
        };
        let test = &mut self.tests[index];
        test.has_failed |= event.action == "fail";
        test.state = match &*event.action {
            "run" | "cont" => State::Running,
            "pause" => State::Paused,
            "pass" | "fail" | "skip" if test.has_failed => State::Ended(Status::Failed),
            "pass" => State::Ended(Status::Passed),
            "skip" => State::Ended(Status::Skipped),
            _ => {
                let frames =
                    ["=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME ", "--- PASS: ", "--- FAIL: ", "--- SKIP: "];
                if !frames.iter().any(|frame| event.output.trim_start().starts_with(frame)) {
                    append(&mut test.output, &event.output);
                }
                return None;
            }
        };
        let measured = std::mem::replace(&mut test.since, Instant::now()).elapsed().min(UNMEASURED);
        test.duration = Duration::try_from_secs_f64(event.elapsed).unwrap_or_default().max(measured);
        Some(index)
    }

    fn take_own(&mut self, event: Event) {
        let line = event.output.trim_end();
        self.has_concluded |= matches!(line, "PASS" | "FAIL");
        if line.starts_with("FAIL\t") && (line.ends_with(" [build failed]") || line.ends_with(" [setup failed]")) {
            (self.failed_build, self.verdict) = (Some(String::new()), Some(false));
        }
        match &*event.action {
            "pass" | "skip" => self.verdict = Some(true),
            "fail" => self.verdict = Some(false),
            _ => append(&mut self.output, &event.output),
        }
        if !event.failed_build.is_empty() {
            self.failed_build = Some(event.failed_build);
        }
    }

    /// A benchmark never reports its end. A top-level name that begins inside a test is that test's own doing, as
    /// through `testing.RunTests`. For both, the exit code speaks.
    fn is_test(&self, name: &str) -> bool {
        match name.split_once('/') {
            Some((top, _)) => self.by_name.contains_key(top),
            None => {
                !name.starts_with("Benchmark") && self.latest.is_none_or(|it| self.tests[it].state != State::Running)
            }
        }
    }

    fn add(&mut self, name: &str) {
        let index = self.tests.len();
        match self.by_name.get(top_level(name)) {
            Some(&top) => self.tests[top].subtests.push(index),
            None => self.latest = Some(index),
        }
        self.by_name.insert(name.into(), index);
        let (output, duration, subtests, has_failed) = Default::default();
        let (name, state, since) = (name.into(), State::Running, Instant::now());
        self.tests.push(Test { name, state, output, duration, subtests, since, has_failed });
    }

    pub fn top_level(&self) -> impl Iterator<Item = (usize, &Test)> {
        self.tests.iter().enumerate().filter(|(_, test)| !test.name.contains('/'))
    }

    pub fn has_failure(&self) -> bool {
        self.top_level().any(|(_, test)| test.has_failed)
    }

    /// A panic in a test's own goroutine is reported as that test's failure before the process ends.
    pub fn has_blamed_panic(&self) -> bool {
        self.tests.iter().any(Test::has_panicked)
    }

    /// The top-level tests that were executing when the process ended, and not just waiting for paused subtests.
    pub fn suspects(&self) -> Vec<usize> {
        let is_executing = |top: &Test| {
            let open =
                || top.subtests.iter().map(|&it| &self.tests[it]).filter(|it| !matches!(it.state, State::Ended(_)));
            let waits = |test: &Test| open().any(|it| it.is_below(test));
            top.state == State::Running && open().chain([top]).any(|test| test.state == State::Running && !waits(test))
        };
        let executing: Vec<usize> = self.top_level().filter(|(_, top)| is_executing(top)).map(|(at, _)| at).collect();
        let running = self.top_level().filter(|(_, top)| top.state == State::Running).map(|(at, _)| at);
        if executing.is_empty() { running.collect() } else { executing }
    }

    /// Fails a top-level test and its running subtests, with the last that the process printed.
    pub fn blame(&mut self, index: usize) {
        let mut own = self.tests[index].subtests.clone();
        own.push(index);
        own.retain(|&at| self.tests[at].state == State::Running);
        for test in own {
            let test = &mut self.tests[test];
            append(&mut test.output, &self.output);
            (test.state, test.has_failed) = (State::Ended(Status::Failed), true);
        }
    }
}

/// Past the limit, the middle goes.
pub fn append(output: &mut String, text: &str) {
    output.push_str(text);
    if output.len() > MAX_OUTPUT {
        let (start, end) = (MAX_OUTPUT / 4, output.len() - MAX_OUTPUT / 4);
        output.replace_range(output.floor_char_boundary(start)..output.floor_char_boundary(end), "\n[…]\n");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;
    use crate::languages::go::test::failure;
    use crate::model::Root;

    const EVENTS: &str = r#"{"Action":"start","Package":"shop"}
{"Action":"run","Test":"TestA"}
{"Action":"run","Test":"TestA/é"}
{"Action":"pause","Test":"TestA/é"}
{"Action":"cont","Test":"TestA/é"}
{"Action":"output","Test":"TestA/é","Output":"    a_test.go:7: no\n        more\n"}
{"Action":"fail","Test":"TestA/é","Elapsed":0.5}
{"Action":"fail","Test":"TestA","Elapsed":1}
{"Action":"run","Test":"TestB"}
{"Action":"pass","Test":"TestB","Elapsed":0}
{"Action":"run","Test":"TestC"}
{"Action":"output","Test":"TestC","Output":"panic: no [recovered]\n\t/shop/a.go:3:1 +0x1\n"}
{"Action":"output","Output":"FAIL\n"}
{"Action":"fail","Elapsed":2}"#;

    /// As it stands once the process has died.
    fn follow(text: &str) -> Process {
        let mut process = Process::default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).for_each(|event| _ = process.take(event));
        process.suspects().into_iter().for_each(|suspect| process.blame(suspect));
        process
    }

    #[test]
    fn events_that_are_cut_or_damaged_make_no_pass() {
        let passed = |process: &Process| -> Vec<String> {
            process
                .tests
                .iter()
                .filter(|it| it.state == State::Ended(Status::Passed))
                .map(|it| it.name.clone())
                .collect()
        };
        assert_eq!(passed(&follow(EVENTS)), ["TestB"]);
        let root = Root::new("/shop".as_ref());
        dice::play(1000, |dice| {
            let process = follow(dice.cut(EVENTS));
            assert!(process.verdict.is_none() && passed(&process).iter().all(|name| name == "TestB"));

            let mut lines: Vec<&str> = EVENTS.lines().collect();
            let (one, other) = (dice.0.usize(..lines.len()), dice.0.usize(..lines.len()));
            lines.swap(one, other);
            let damaged = dice.mutate_text(&lines.join("\n"));
            let process = follow(&damaged);
            let passes = passed(&process).len() + usize::from(process.verdict == Some(true));
            assert!(passes <= damaged.matches(r#""Action":"pass""#).count());
            for test in &process.tests {
                let failure = failure::of_test(&root, &test.output, &|name| Some(name.into()));
                assert!(failure.frames.iter().all(|frame| !frame.file.is_outside()));
                assert!(failure::of_build(&root, root.path(), &test.output).is_empty());
            }
        });
    }

    #[test]
    fn output_is_bounded_however_it_comes() {
        dice::play(20, |dice| {
            let mut output = String::new();
            for _ in 0..8 {
                append(&mut output, &dice.pick(&["x", "é", "\u{1f600}"]).repeat(dice.0.usize(..MAX_OUTPUT / 2)));
                assert!(output.len() <= MAX_OUTPUT);
            }
        });
    }
}
