//! Has CTest run some entries, each through the tracer. They are written into a script of their own, with all their
//! properties, so that CTest alone decides what those mean.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::entries::Entry;
use super::listing::Test;
use super::session::Session;
use crate::languages::cpp::cmake::{list, text};
use crate::languages::report::{self, Case};
use crate::languages::traces::{Trace, Tracer};
use crate::model::{Error, ErrorCode, FilePath, Result, RunEvent, TestId, read_file};
use crate::process::Command;

const MAX_OUTPUT: usize = 128 << 10;

/// CTest's line for the start of a test, for its end, and for a line that it printed.
static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^(?: +Start +(\d+):| *\d+/\d+ Test +#(\d+): t\d+ [ .]*\**(.*?)(?: +[\d.]+ sec|\. Regex=\[|$)|(\d+): (.*))",
    )
    .expect("it is valid")
});

/// One process.
#[derive(Default)]
pub struct Launch {
    pub entry: usize,
    /// None for an entry that only helps others.
    pub tests: Vec<Test>,
    /// CTest's, once it has ended.
    pub verdict: Option<Case>,
    /// How CTest words its end, such as `Exception: SegFault`.
    pub ending: String,
    /// GoogleTest's, if it lived to report.
    pub cases: Option<Vec<Case>>,
    /// The test that had begun and not ended.
    pub running: Option<String>,
    pub output: String,
    pub trace: Option<Trace>,
}

impl Session<'_> {
    pub(super) async fn launch(&mut self, entries: &[Entry], file: &FilePath, launches: &mut [Launch]) -> Result<()> {
        let runner = self.runner;
        let folder = tempfile::tempdir_in(self.scratch.path()).map_err(Error::cannot("make a scratch folder"))?;
        let own = |number: usize, ending: &str| folder.path().join(format!("{number}.{ending}"));
        let tracers: Vec<Tracer> =
            launches.iter().map(|_| Tracer::new(&runner.host, self.watches_variables())).collect::<Result<_>>()?;
        let numbers: FxHashMap<&str, usize> = launches.iter().map(|it| &*entries[it.entry].name).zip(0..).collect();
        let mut script = String::new();
        for (number, (launch, tracer)) in launches.iter().zip(&tracers).enumerate() {
            let entry = &entries[launch.entry];
            let wrapper = tracer.wrapper.iter().filter(|_| !runner.config.untraced.matches(file));
            let wrapper = wrapper.map(|word| word.to_string_lossy().into_owned());
            let mut words: Vec<String> = wrapper.chain(entry.command.iter().cloned()).collect();
            if entry.command.is_empty() {
                words = vec![own(number, "missing").display().to_string()];
            }
            if launch.tests.iter().any(|test| test.has_company) {
                let names: Vec<&str> = launch.tests.iter().filter_map(|test| test.case.as_deref()).collect();
                write(&own(number, "flags"), &format!("--gtest_filter={}\n", names.join(":")))?;
                words.push(format!("--gtest_flagfile={}", own(number, "flags").display()));
            }
            if launch.tests.iter().any(|test| test.case.is_some()) {
                words.push(format!("--gtest_output=xml:{}", own(number, "xml").display()));
            }
            let words: Vec<String> = words.iter().map(|word| quoted(word)).collect();
            let _ = writeln!(script, "add_test(t{number} {})", words.join(" "));
            for (name, value) in entry.properties.iter().filter(|(name, _)| *name != "RESOURCE_GROUPS") {
                let value = match &**name {
                    "DEPENDS" => {
                        list(value).iter().filter_map(|it| numbers.get(text(it))).map(|it| format!("t{it};")).collect()
                    }
                    _ => property(value),
                };
                let _ = writeln!(script, "set_tests_properties(t{number} PROPERTIES {name} {})", quoted(&value));
            }
        }
        write(&folder.path().join("CTestTestfile.cmake"), &script)?;

        let mut command = Command::new(&runner.setup.ctest, folder.path(), &runner.context);
        command = command
            .args(["--verbose", "--output-junit", "report.xml"])
            .env_remove("CTEST_PROGRESS_OUTPUT")
            .env_remove("CTEST_OUTPUT_ON_FAILURE");
        command = command.args(runner.config.workers.map(|count| format!("-j{count}")));
        command = command.args(self.job.fail_fast.then_some("--stop-on-failure"));
        let mut on_line = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            follow(&console::strip_ansi_codes(&line), file, launches).into_iter().for_each(&mut *self.events);
        };
        let (_, said) = command.in_background(self.job.is_background).lines(false, self.cancel, &mut on_line).await?;

        let read = |path: &Path| report::parse(&read_file(path)?).ok();
        let verdicts = read(&folder.path().join("report.xml"));
        if verdicts.is_none() && !self.cancel.is_cancelled() {
            let message = format!("CTest wrote no report. tctx needs CMake 3.21 or later.\n{said}");
            return Err(Error::new(ErrorCode::RunnerFailed, message));
        }
        for verdict in verdicts.into_iter().flatten() {
            let number = verdict.name.strip_prefix('t').and_then(|number| number.parse::<usize>().ok());
            if let Some((number, launch)) = number.and_then(|number| Some((number, launches.get_mut(number)?))) {
                (launch.cases, launch.trace) = (read(&own(number, "xml")), tracers[number].traces().pop());
                launch.verdict = Some(verdict);
            }
        }
        Ok(())
    }
}

/// Keeps the clocks of the tests, and what each process prints.
fn follow(line: &str, file: &FilePath, launches: &mut [Launch]) -> Vec<RunEvent> {
    let Some(found) = PROGRESS.captures(line) else { return Vec::new() };
    let number = [1, 2, 4].into_iter().find_map(|group| found.get(group)?.as_str().parse::<usize>().ok());
    let Some(launch) = number.and_then(|number| launches.get_mut(number.checked_sub(1)?)) else { return Vec::new() };
    let id = |test: &Test| TestId { file: file.clone(), name: test.listed.name.clone() };
    let (first, mut events) = (launch.tests.first().map(id), vec![RunEvent::Advanced]);
    if let Some(ending) = found.get(3) {
        launch.ending = ending.as_str().trim().into();
        events.extend(launch.tests.iter().map(id).map(RunEvent::Paused));
    } else if let Some(printed) = found.get(5).map(|it| it.as_str()) {
        let is_ctest_s = ["Test command: ", "Working Directory: ", "Test timeout computed "]
            .iter()
            .any(|it| printed.starts_with(it));
        if launch.output.len() > MAX_OUTPUT {
            launch.output.drain(..launch.output.floor_char_boundary(MAX_OUTPUT / 2));
        }
        launch.output.extend([printed, "\n"].into_iter().filter(|_| !is_ctest_s));
        let named = |name: &str| launch.tests.iter().find(|test| test.case.as_deref() == Some(name)).map(id);
        if let Some((_, name)) = printed.rsplit_once("[ RUN      ] ") {
            events.extend(first.map(RunEvent::Paused).into_iter().chain(named(name).map(RunEvent::Started)));
            launch.running = Some(name.into());
        } else if ["[       OK ] ", "[  FAILED  ] ", "[  SKIPPED ] "].iter().any(|end| printed.contains(end)) {
            let ended = launch.running.take().and_then(|name| named(&name));
            // Whatever hangs between tests is held against the first.
            events.extend(ended.map(RunEvent::Paused).into_iter().chain(first.map(RunEvent::Started)));
        }
    } else {
        events.extend(first.map(RunEvent::Started));
    }
    events
}

fn property(value: &Value) -> String {
    let joined = |values: Vec<&Value>| {
        values.into_iter().map(|it| property(it).replace(';', "\\;")).collect::<Vec<_>>().join(";")
    };
    match value {
        Value::String(text) => text.clone(),
        Value::Array(values) => joined(values.iter().collect()),
        Value::Object(_) => joined([&value["timeout"]].into_iter().chain(list(&value["regex"])).collect()),
        other => other.to_string(),
    }
}

/// As a bracket argument, in which nothing is expanded and a first line end is dropped.
fn quoted(text: &str) -> String {
    let runs: BTreeSet<usize> = text.split(|it| it != '=').map(str::len).collect();
    let marks = "=".repeat(runs.last().map_or(1, |longest| longest + 1));
    format!("[{marks}[\n{text}]{marks}]")
}

fn write(path: &Path, text: &str) -> Result<()> {
    std::fs::write(path, text).map_err(Error::cannot("write a script for CTest"))
}
