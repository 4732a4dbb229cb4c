//! The requests and reports of `docs/json.md` and `docs/lsp.md`. Fields may be added, never changed.

mod audit;
mod choices;
mod describe;
mod drop_in;
pub mod framing;
mod profile;
mod queries;
mod run;
mod sharing;
mod shortcuts;
mod tree;

pub use audit::*;
pub use choices::{Budget, DEFAULT_BRANCH, Shard};
pub use describe::{code_span, count, duration};
pub use drop_in::*;
pub use profile::*;
pub use queries::*;
pub use run::*;
use serde::{Deserialize, Serialize};
pub use sharing::*;
pub use shortcuts::*;
pub use tree::*;

use crate::model::{Context, Error};

/// Every document is one of the reports, or an `ErrorReport`, with this `version` beside its fields.
#[derive(Serialize)]
pub struct Document<T> {
    version: u32,
    #[serde(flatten)]
    report: T,
}

impl<T> Document<T> {
    pub fn new(report: T) -> Document<T> {
        Document { version: 1, report }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ErrorReport {
    pub error: Error,
}

pub mod command {
    pub const RUN: &str = "tctx.run";
    pub const AUDIT: &str = "tctx.audit";
    /// For tctx's own command line, so it is not in `ALL`.
    pub const DROP_IN: &str = "tctx.dropIn";
    pub const PROFILE: &str = "tctx.profile";
    pub const AFFECTED: &str = "tctx.affected";
    pub const GRAPH: &str = "tctx.graph";
    pub const EXPLAIN: &str = "tctx.explain";
    pub const LINT: &str = "tctx.lint";
    pub const STATUS: &str = "tctx.status";
    pub const DOCTOR: &str = "tctx.doctor";
    pub const SYNC: &str = "tctx.sync";
    pub const WAIT: &str = "tctx.wait";
    pub const INVALIDATE: &str = "tctx.invalidate";
    pub const WORKSPACES: &str = "tctx.workspaces";
    pub const REGISTER: &str = "tctx.register";
    pub const UNREGISTER: &str = "tctx.unregister";
    pub const AUTHORIZE_WORKTREES: &str = "tctx.authorizeWorktrees";
    pub const CACHE_EXPORT: &str = "tctx.cacheExport";
    pub const CACHE_IMPORT: &str = "tctx.cacheImport";

    pub const ALL: &[&str] = &[
        RUN,
        AFFECTED,
        GRAPH,
        EXPLAIN,
        LINT,
        STATUS,
        DOCTOR,
        SYNC,
        WAIT,
        INVALIDATE,
        WORKSPACES,
        REGISTER,
        UNREGISTER,
        AUDIT,
        AUTHORIZE_WORKTREES,
        CACHE_EXPORT,
        CACHE_IMPORT,
        PROFILE,
    ];
}

/// The notification that reports each test as it ends, to clients that set `testResults` in `initializationOptions`.
pub const TEST_RESULT: &str = "tctx/testResult";

/// The request that tctx's own clients send ahead of `initialize`. Its result is whether the daemon will serve them.
pub const HELLO: &str = "tctx/hello";

/// The request that stops the daemon. The connection closes when it has gone.
pub const STOP: &str = "tctx/stop";

/// Must stay readable by every version, since it is how an old daemon learns that it has been replaced.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    /// Identifies the client's binary. A daemon started from another one declines, and stops.
    pub build: String,
    pub context: Context,
}
