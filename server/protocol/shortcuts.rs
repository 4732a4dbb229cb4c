//! What a terminal editor binds to keys, and what it draws beside the lenses.

use lsp_types::Url;
use serde::{Deserialize, Serialize};

/// The commands that need no more than where the cursor is.
pub mod shortcut {
    pub const RUN_NEAREST: &str = "tctx.runNearest";
    pub const RUN_FILE: &str = "tctx.runFile";
    pub const RUN_AFFECTED: &str = "tctx.runAffected";
    pub const RUN_ALL: &str = "tctx.runAll";
    pub const RUN_LAST: &str = "tctx.runLast";
    pub const STOP_RUNS: &str = "tctx.stopRuns";
    pub const SHOW_OUTPUT: &str = "tctx.showOutput";
    pub const SHOW_FAILURES: &str = "tctx.showFailures";
    pub const SHOW_AFFECTED: &str = "tctx.showAffected";

    pub const ALL: &[&str] =
        &[RUN_NEAREST, RUN_FILE, RUN_AFFECTED, RUN_ALL, RUN_LAST, STOP_RUNS, SHOW_OUTPUT, SHOW_FAILURES, SHOW_AFFECTED];
}

/// The notification that carries an [`Overview`], to clients that set `overview` in `initializationOptions`.
pub const OVERVIEW: &str = "tctx/overview";

/// The relay's notification that the daemon has gone, to clients that set `reconnect` in `initializationOptions`.
pub const DISCONNECTED: &str = "tctx/disconnected";

/// How the tests stand in one editor, with its unsaved edits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub trusted: bool,
    pub counts: OverviewCounts,
    /// The open files that have tests.
    pub files: Vec<OverviewFile>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OverviewCounts {
    pub running: usize,
    pub failed: usize,
    /// Those that never ran too.
    pub stale: usize,
    pub passed: usize,
    pub skipped: usize,
    /// Builds, collections and settings that failed.
    pub errors: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverviewFile {
    pub uri: Url,
    pub version: i32,
    pub marks: Vec<OverviewMark>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverviewMark {
    pub line: u32,
    pub status: String,
}

/// The answer of `tctx.showFailures` and `tctx.showAffected`.
#[derive(Serialize, Deserialize)]
pub struct PlacesReport {
    /// One line, which also says why there is no place.
    pub summary: String,
    pub places: Vec<PlaceReport>,
}

#[derive(Serialize, Deserialize)]
pub struct PlaceReport {
    pub uri: Url,
    pub file: String,
    pub line: u32,
    pub text: String,
}

/// The answer of `tctx.showOutput`.
#[derive(Serialize, Deserialize)]
pub struct OutputReport {
    pub text: String,
}
