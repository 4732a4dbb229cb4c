//! `run`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{Budget, LintFinding, NativeCommand, Shard};
use crate::model::{BlindSpot, Error, FilePath, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    pub targets: Vec<String>,
    /// Each is `FILE::NAME`, and stands for the tests that the lens of that function counts.
    pub functions: Vec<String>,
    pub all: bool,
    #[serde(deserialize_with = "super::choices::since")]
    pub since: Option<String>,
    #[serde(alias = "dryRun", alias = "dry-run")]
    pub dry_run: bool,
    #[serde(alias = "k")]
    pub keyword: Option<String>,
    #[serde(alias = "m")]
    pub marker: Option<String>,
    #[serde(alias = "x", alias = "failFast")]
    pub fail_fast: bool,
    #[serde(alias = "noCache", alias = "no-cache")]
    pub no_cache: bool,
    #[serde(alias = "noRerunFailed", alias = "no-rerun-failed")]
    pub no_rerun_failed: bool,
    pub fix: bool,
    pub budget: Option<Budget>,
    pub repeat: Option<NonZeroU32>,
    pub shard: Option<Shard>,
    /// Milliseconds by test file, which balance the shards.
    pub timings: BTreeMap<FilePath, f64>,
    /// In a large suite and with nothing else to select by, leaves out the tests that `unverified` then counts.
    pub focus: bool,
    /// Refuses a root that is not trusted, which running its tests would otherwise trust.
    pub require_trust: bool,
    /// False answers at once, and leaves the run to go on.
    pub wait: Option<bool>,
    /// Leaves the passes and skips that came from the cache out of `tests`. `summary` still counts them.
    pub brief: bool,
}

impl RunRequest {
    /// It does not say which tests it wants.
    pub fn selects_nothing(&self) -> bool {
        let has_filter = self.since.is_some() || self.keyword.is_some() || self.marker.is_some();
        self.targets.is_empty() && !self.all && !has_filter && self.shard.is_none()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunReport {
    pub ok: bool,
    pub mode: Mode,
    pub dry_run: bool,
    pub cancelled: bool,
    /// The budget ran out before the tests did.
    pub over_budget: bool,
    pub summary: Summary,
    pub tests: Vec<TestReport>,
    pub structured_failures: Vec<FailureReport>,
    pub lint: Vec<LintFinding>,
    pub fixed: Vec<FilePath>,
    pub not_covered: Vec<BlindSpot>,
    /// Why some of several units could not run at all.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
    pub skips: Vec<Skips>,
    /// In a dry run, the runners' own commands for the pending tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commands: Option<Vec<NativeCommand>>,
    /// Of the pending tests, in a dry run or over budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unverified: Option<Unverified>,
}

/// The tests that were skipped for one reason, cached ones too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skips {
    pub reason: String,
    pub tests: usize,
    /// The id of one of them.
    pub first: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    /// What the tests took last time, without builds and the runners' start.
    pub duration_ms: f64,
    /// The tests that have never run, and so are not in it.
    pub unmeasured: usize,
}

/// A file whose source does not show its tests counts only among the files.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Unverified {
    pub tests: usize,
    pub files: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    InstantCacheHit,
    HybridDelta,
    FullRun,
    NoTests,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub unknown: usize,
    pub ran: usize,
    pub cached: usize,
    /// How long the cached tests took when they ran.
    pub saved_ms: f64,
    pub elapsed_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestReport {
    pub id: String,
    pub file: FilePath,
    pub line: u32,
    pub name: String,
    pub status: Status,
    pub source: Source,
    pub duration_ms: f64,
    /// Why it was not served from the cache.
    pub reason: Option<String>,
    /// Why it was skipped, or why its result will not be reused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    #[serde(flatten)]
    pub repeats: Option<Repeats>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Repeats {
    pub runs: u32,
    pub failures: u32,
    pub failure_rate: f64,
}

impl Repeats {
    pub fn new(runs: u32, failures: u32) -> Repeats {
        Repeats { runs, failures, failure_rate: f64::from(failures) / f64::from(runs.max(1)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Cache,
    Run,
    Joined,
    Pending,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailureReport {
    /// A test's, or the path of a file or folder that could not be collected.
    pub id: String,
    pub message: String,
    pub output: String,
    pub frames: Vec<FrameReport>,
    pub suspected_culprit_files: Vec<FilePath>,
    pub suspects: Vec<Suspect>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suspect {
    /// Nothing for a variable or a tool.
    pub file: Option<FilePath>,
    /// Or a class or a constant.
    pub function: Option<String>,
    pub line: Option<u32>,
    pub basis: Basis,
    /// All of that in words.
    pub what: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// It has changed since the test last passed.
    LastPass,
    /// No pass is known, and the git diff changes it.
    Diff,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameReport {
    pub file: FilePath,
    pub line: u32,
}
