//! `run`.

use serde::{Deserialize, Serialize};

use super::LintFinding;
use crate::model::{BlindSpot, Error, FilePath, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    pub targets: Vec<String>,
    /// Each is `FILE::NAME`, and stands for the tests that the lens of that function counts.
    pub functions: Vec<String>,
    pub all: bool,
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
    /// False answers at once, and leaves the run to go on.
    pub wait: Option<bool>,
    /// Leaves the passes and skips that came from the cache out of `tests`. `summary` still counts them.
    pub brief: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunReport {
    pub ok: bool,
    pub mode: Mode,
    pub dry_run: bool,
    pub cancelled: bool,
    pub summary: Summary,
    pub tests: Vec<TestReport>,
    pub structured_failures: Vec<FailureReport>,
    pub lint: Vec<LintFinding>,
    pub fixed: Vec<FilePath>,
    pub not_covered: Vec<BlindSpot>,
    /// Why some of several units could not run at all.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameReport {
    pub file: FilePath,
    pub line: u32,
}
