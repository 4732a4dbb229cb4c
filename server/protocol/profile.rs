//! `profile`. A figure that is missing was not measured. The document is also the format of a baseline.

use serde::{Deserialize, Serialize};

use super::{count, duration};
use crate::model::{Error, FilePath};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileRequest {
    pub targets: Vec<String>,
    /// Leaves the processes alone, for tests that cannot bear being traced.
    #[serde(alias = "noTrace", alias = "no-trace")]
    pub no_trace: bool,
}

/// Each list has its most costly entry first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProfileReport {
    pub ok: bool,
    pub cancelled: bool,
    /// RFC 3339, in UTC.
    pub date: String,
    pub targets: Vec<String>,
    pub cores: usize,
    /// Over the last minute, as the run began and as it ended.
    pub load_before: Option<f64>,
    pub load_after: Option<f64>,
    /// The number of tests that got a verdict.
    pub executed: usize,
    pub totals: Figures,
    pub units: Vec<UnitProfile>,
    pub build_units: Vec<BuildUnit>,
    pub test_binaries: Vec<TestBinary>,
    pub test_files: Vec<FileTime>,
    pub tests: Vec<TestTime>,
    pub programs: Vec<Program>,
    pub disk: Vec<BuildOutput>,
    pub costly_files: Vec<CostlyFile>,
    pub remedies: Vec<Remedy>,
    /// The ids of the tests, builds and collections that failed.
    pub failures: Vec<String>,
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
    /// Only the command line compares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    pub wall_ms: f64,
    pub cpu_ms: Option<f64>,
    /// While anything was being built.
    pub build_ms: Option<f64>,
    /// Until an interpreted runner had listed its first tests.
    pub collection_ms: Option<f64>,
    /// The rest of the runners' time.
    pub run_ms: Option<f64>,
    pub processes: Option<usize>,
    pub disk_bytes: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnitProfile {
    pub name: String,
    pub compiled: bool,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuildUnit {
    pub unit: String,
    pub name: String,
    pub dependency: bool,
    pub duration_ms: f64,
    pub cpu_ms: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestBinary {
    pub unit: String,
    pub name: String,
    /// Over all its starts.
    pub duration_ms: Option<f64>,
    pub cpu_ms: Option<f64>,
    pub starts: usize,
    pub bytes: Option<u64>,
    pub debug_bytes: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileTime {
    pub file: FilePath,
    pub tests: usize,
    pub duration_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestTime {
    pub id: String,
    pub duration_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub name: String,
    pub started_by: String,
    pub processes: usize,
    pub cpu_ms: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BuildOutput {
    pub folder: FilePath,
    pub bytes: u64,
    /// Other projects fill it too.
    pub shared: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CostlyFile {
    pub file: FilePath,
    /// Those whose footprints hold the file, and their summed durations.
    pub tests: usize,
    pub duration_ms: f64,
    /// How many of the latest commits changed it.
    pub commits: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remedy {
    pub kind: String,
    /// The figure that supports it.
    pub evidence: String,
    pub advice: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The baseline's.
    pub date: String,
    pub load_before: Option<f64>,
    pub totals: Figures,
    /// The tests and build units that both have, with the largest difference first.
    pub tests: Vec<Change>,
    pub build_units: Vec<Change>,
    pub added_tests: usize,
    pub removed_tests: usize,
    /// Why the two may not be comparable.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub name: String,
    pub before_ms: f64,
    pub after_ms: f64,
}

impl ProfileReport {
    /// Such as `12 tests in 3.1 s, 1 failure`.
    pub fn tally(&self) -> String {
        let failures = self.failures.len() + self.errors.len();
        let failures = if failures > 0 { format!(", {}", count(failures, "failure")) } else { String::new() };
        format!("{} in {}{failures}", count(self.executed, "test"), duration(self.totals.wall_ms))
    }
}

pub fn size(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ ..999_500.0 => format!("{:.0} kB", (bytes / 1e3).ceil()),
        bytes @ ..999_950_000.0 => format!("{:.1} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}
