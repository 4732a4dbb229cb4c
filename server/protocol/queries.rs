//! Every command but `run`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::FailureReport;
use crate::model::{BlindSpot, FilePath, Status};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AffectedRequest {
    pub files: Vec<String>,
    #[serde(alias = "symbol")]
    pub symbols: Vec<String>,
    #[serde(deserialize_with = "super::choices::since")]
    pub since: Option<String>,
    #[serde(alias = "noMocks", alias = "no-mocks")]
    pub no_mocks: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AffectedReport {
    pub changed: Vec<FilePath>,
    pub test_files: Vec<FilePath>,
    pub tests: Vec<AffectedTest>,
    pub affected_modules: Vec<FilePath>,
    pub untested_modified_files: Vec<FilePath>,
    pub commands: Vec<NativeCommand>,
    pub lint: Vec<LintFinding>,
    pub not_covered: Vec<BlindSpot>,
    pub symbols: Vec<SymbolReport>,
    /// The number of tests for each route that any takes.
    pub counts: BTreeMap<Route, usize>,
    /// One line, which also says why there is no test.
    pub summary: String,
    pub branch: Option<String>,
    /// Where `--report-out` has written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report_file: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SymbolReport {
    /// In full.
    pub name: String,
    pub file: FilePath,
    pub line: u32,
    pub tests: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AffectedTest {
    pub id: String,
    pub file: FilePath,
    pub name: String,
    pub via: Route,
    pub chain: Vec<FilePath>,
    /// For a symbol: the definitions on the way from it to the test's file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// For a symbol: the test's last result rests on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Call,
    Import,
    Mock,
    Data,
    Bridge,
    Rule,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NativeCommand {
    pub cwd: String,
    pub argv: Vec<String>,
    pub shell: String,
}

/// For `graph`, which takes one file, and `invalidate`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FilesRequest {
    pub file: Option<String>,
    pub files: Vec<String>,
    /// Accepted because the flag exists. Drawing is the client's job.
    pub format: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GraphReport {
    pub file: FilePath,
    pub dependencies: Vec<Neighbour>,
    pub dependents: Vec<Neighbour>,
    pub variables: Vec<String>,
    /// The links on the ways from and to the file that lead into another language.
    #[serde(default)]
    pub bridged: Vec<Edge>,
}

/// `from` depends on `to`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Edge {
    pub from: FilePath,
    pub to: FilePath,
    pub via: Route,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Neighbour {
    pub file: FilePath,
    pub via: Route,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExplainRequest {
    pub test: Option<String>,
    pub targets: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExplainReport {
    pub tests: Vec<Explanation>,
    pub structured_failures: Vec<FailureReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub id: String,
    pub status: Status,
    pub cached: bool,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LintRequest {
    pub files: Vec<String>,
    pub fix: bool,
    /// Only the linter of this name.
    pub linter: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LintReport {
    pub ok: bool,
    /// Those that the project has.
    pub linters: Vec<String>,
    pub lint: Vec<LintFinding>,
    pub fixed: Vec<FilePath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LintFinding {
    pub file: FilePath,
    pub row: u32,
    pub col: u32,
    pub code: String,
    pub message: String,
    pub linter: String,
    pub fixable: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatusReport {
    pub root: String,
    pub trusted: bool,
    pub pid: u32,
    pub files: usize,
    pub sources: usize,
    /// Since this daemon started.
    pub parsed: usize,
    pub tests: TestCounts,
    pub units: Vec<UnitStatus>,
    pub last_watcher_error: Option<String>,
    pub background: BackgroundStatus,
    pub audit: super::AuditHistory,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BackgroundStatus {
    pub enabled: bool,
    pub state: BackgroundState,
    /// The jobs that this daemon has started unasked.
    pub runs: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BackgroundState {
    Idle,
    /// For a request to end, or for a slot.
    Waiting,
    Running,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// Those that never ran too.
    pub stale: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnitStatus {
    pub runner: String,
    pub folder: String,
    pub test_files: usize,
    pub on_request: bool,
    pub warm_pid: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DoctorReport {
    pub ok: bool,
    pub checks: Vec<CheckReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckReport {
    pub name: String,
    /// The folder of the unit that it is about.
    pub unit: Option<String>,
    pub ok: bool,
    pub found: Option<String>,
    pub advice: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncRequest {
    /// Answer only when background work is done.
    pub settle: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WaitRequest {
    /// Answer only when there has been a later batch of saves than this.
    pub after: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WaitReport {
    pub batch: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SyncReport {
    pub files: usize,
    /// What tctx had not yet noticed.
    pub changed: Vec<FilePath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InvalidateReport {
    /// The number of tests that had a result.
    pub forgotten: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkspacesReport {
    pub workspaces: Vec<WorkspaceEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkspaceEntry {
    pub root: String,
    pub trusted: bool,
    pub running: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrustReport {
    pub root: String,
    pub trusted: bool,
    /// `authorize-worktrees` covers it, registered or not.
    pub as_work_tree: bool,
}
