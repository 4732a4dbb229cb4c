//! `audit`.

use serde::{Deserialize, Serialize};

use super::{FailureReport, count};
use crate::model::{BlindSpot, Error, FilePath, Status};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditRequest {
    pub targets: Vec<String>,
    /// A share of the cached results, such as `5%`.
    pub sample: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuditReport {
    pub ok: bool,
    pub cancelled: bool,
    pub summary: AuditSummary,
    /// The cache would have hidden these failures.
    pub misses: Vec<Finding>,
    /// These failed once, and do not fail reliably.
    pub flaky: Vec<Finding>,
    /// With this audit counted in.
    pub history: AuditHistory,
    /// Why some cached results could not be checked.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuditSummary {
    /// The results that `run` would have served.
    pub cached: usize,
    pub compared: usize,
    pub missed: usize,
    pub flaky: usize,
    /// Chosen for the audit, but not reached, or edited meanwhile.
    pub unchecked: usize,
    /// Failures that `run` shows too.
    pub other_failures: usize,
    pub elapsed_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    #[serde(flatten)]
    pub failure: FailureReport,
    /// Missing where the cache knew of no such test, or of no error in the file.
    pub served: Option<Status>,
    pub cause: Cause,
    pub explanation: String,
    pub advice: String,
    /// What the failing run depended on, and the stored result does not.
    pub new_inputs: Vec<String>,
    /// The files that changed since the result was stored, and that its footprint does not cover.
    pub changed_files: Vec<FilePath>,
    pub not_covered: Vec<BlindSpot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    NewInput,
    ChangedFile,
    BlindSpot,
    OutsideState,
    Order,
    Chance,
}

/// The sums over all audits of a repository.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct AuditHistory {
    pub audits: u64,
    pub compared: u64,
    pub missed: u64,
    pub flaky: u64,
    /// From 0 to 1. Missing until something has been compared.
    pub miss_rate: Option<f64>,
}

impl AuditReport {
    /// Such as `1 missed, 2 flaky among 12 of 240 cached results`.
    pub fn tally(&self) -> String {
        let AuditSummary { cached, compared, missed, flaky, .. } = self.summary;
        if cached == 0 && compared == 0 {
            return "nothing to compare: no result is cached. Run `tctx run` first".into();
        }
        let flaky = if flaky > 0 { format!(", {flaky} flaky") } else { String::new() };
        let share = if compared < cached { format!("{compared} of ") } else { String::new() };
        format!("{missed} missed{flaky} among {share}{}", count(cached.max(compared), "cached result"))
    }
}

impl AuditHistory {
    pub fn describe(&self) -> String {
        let Some(rate) = self.miss_rate else { return "no miss rate yet; `tctx audit` measures it".into() };
        let percent = match rate * 100.0 {
            percent if percent > 0.0 && percent < 0.01 => "under 0.01".into(),
            percent => ((percent * 100.0).round() / 100.0).to_string(),
        };
        let audits = count(self.audits as usize, "audit");
        format!("miss rate {percent}%: {} of {} compared in {audits}", self.missed, self.compared)
    }
}
