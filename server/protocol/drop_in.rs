//! A runner's own command line, as a drop-in passes it on.

use serde::{Deserialize, Serialize};

use super::RunReport;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DropInRequest {
    pub name: String,
    pub arguments: Vec<String>,
    /// Standard input is a terminal.
    pub interactive: bool,
    /// As for `run`.
    pub brief: bool,
}

/// Without a run, the client must start the real runner.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct DropInReport {
    /// A run that was cancelled may have none.
    pub exit_code: Option<u8>,
    pub run: Option<RunReport>,
}
