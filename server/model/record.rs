//! What runs leave behind. These types are the store's format: a change to one needs a new store version.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Digest, FilePath, Root, Seal};

/// A runner and the folder that it runs in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnitId {
    pub runner: Arc<str>,
    pub folder: FilePath,
}

impl fmt::Display for UnitId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} in {}", self.runner, self.folder)
    }
}

/// What records are looked up by. The dep_hash cannot be the key, since observed inputs are not known beforehand.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub unit: UnitId,
    pub file: FilePath,
    /// The arguments that change what the runner does.
    pub invocation: Arc<[String]>,
}

/// All that was known about one test file at one moment. Never changed once stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Covers the list of tests. Each result has its own seal.
    pub seal: Seal,
    /// False if an input changed while the tests were being listed.
    pub settled: bool,
    /// The tests share state, so a result depends on which of them ran.
    pub together: bool,
    /// Why some or all of the file's tests could not be listed.
    pub error: Option<Arc<Failure>>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub test: Arc<ListedTest>,
    /// The file's source defined the test, so the test is gone once that definition is.
    pub defined: bool,
    pub result: Option<Arc<TestResult>>,
}

/// Where a unit's runner looks for tests, in its own words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discovery {
    pub seal: Seal,
    /// A new file that matches one of these may hold tests.
    pub patterns: Vec<String>,
    /// The files that held tests, ignored ones too.
    pub files: Vec<FilePath>,
}

/// The tests that a runner found in one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub tests: Vec<Arc<ListedTest>>,
    pub together: bool,
    pub error: Option<Arc<Failure>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListedTest {
    /// The runner's own. Empty for the one entry of a file that was skipped whole.
    pub name: String,
    /// From 1.
    pub line: u32,
    /// What the runner's name filter and marker filter can match.
    pub keywords: Vec<String>,
    pub markers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub outcome: Outcome,
    pub seal: Seal,
    pub reuse: Reuse,
    /// Set where tests share state and only some of them ran: the hash of their names.
    pub company: Option<Digest>,
    pub blind_spots: Vec<BlindSpot>,
    /// Any service, also one that leaves the result reusable. Two runs at once could collide there.
    pub uses_service: bool,
}

impl TestResult {
    /// Whether an editor shows it. A pass that belongs to no one state of the inputs would mislead.
    pub fn is_shown(&self) -> bool {
        !matches!(self.reuse, Reuse::Unsettled(_)) || self.outcome.status == Status::Failed
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub duration_us: u64,
    pub failure: Option<Arc<Failure>>,
    pub skip_reason: Option<String>,
}

impl Outcome {
    /// About three days, so that no sum of durations overflows. A test that fakes the clock can claim any time.
    pub const LONGEST_US: u64 = 1 << 38;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    Unknown,
}

/// Whether a result may stand in for a run while its seal holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reuse {
    Allowed,
    /// It has both passed and failed on these inputs.
    Flaky,
    /// It depends on something that has no fingerprint, for the reason given. It is still shown.
    Volatile(String),
    /// It belongs to no one state of the inputs, for the reason given.
    Unsettled(String),
}

/// Ends the reason of a result that may describe files which are gone by now.
pub const CHANGED_MEANWHILE: &str = "changed while it ran";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// The runner's whole account, with captured output.
    pub output: String,
    /// Within the root, outermost first.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub file: FilePath,
    /// From 1.
    pub line: u32,
    /// In bytes, from 1, where the runner knows it.
    pub col: Option<u32>,
    /// The hash of the line's text, and how many lines before it had the same. A comment can move a line and leave the
    /// failure valid.
    pub anchor: Option<(Digest, u32)>,
}

impl Frame {
    pub fn new(file: FilePath, line: u32) -> Frame {
        Frame { file, line, col: None, anchor: None }
    }

    pub fn anchored(self, root: &Root) -> Frame {
        let text = root.text(&self.file);
        self.anchored_in(&text)
    }

    pub fn anchored_in(self, text: &str) -> Frame {
        let before = self.line.saturating_sub(1) as usize;
        let alike = |own: &str| text.lines().take(before).filter(|line| line.trim() == own).count() as u32;
        Frame { anchor: text.lines().nth(before).map(str::trim).map(|own| (Digest::of(own), alike(own))), ..self }
    }

    /// Where the line is in the file's present text.
    pub fn line_in(&self, text: &str) -> u32 {
        let found = self.anchor.and_then(|(hash, alike)| {
            (1..).zip(text.lines()).filter(|(_, line)| Digest::of(line.trim()) == hash).nth(alike as usize)
        });
        found.map_or(self.line, |(number, _)| number)
    }
}

/// A place where tctx could not see what a test depends on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlindSpot {
    pub file: FilePath,
    pub line: u32,
    pub kind: String,
    pub effect: Effect,
    pub hint: String,
}

impl BlindSpot {
    pub fn new(file: &FilePath, line: u32, kind: &str, effect: Effect, hint: impl Into<String>) -> BlindSpot {
        BlindSpot { file: file.clone(), line, kind: kind.into(), effect, hint: hint.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Widened,
    Volatile,
    /// The tests that reach a symbol this way may be missing from the answer.
    Unseen,
}
