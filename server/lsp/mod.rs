//! The language server: one `LspService` for each connection, all over one workspace.
//!
//! URIs and UTF-16 columns stop here.

mod actions;
mod commands;
mod connection;
mod cursor;
mod diagnostics;
mod document;
mod functions;
mod handlers;
mod lenses;
mod listings;
mod overview;
mod progress;
mod session;
mod shortcuts;
mod showing;
mod tree;

use std::sync::Arc;

pub use connection::serve;
pub use document::Document;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::workspace::Workspace;

/// What the connections share.
#[derive(Clone)]
pub struct Server {
    pub workspace: Arc<Workspace>,
    /// Identifies this binary.
    pub build: String,
    /// Runs outlive the connection that asked for them.
    pub runs: TaskTracker,
    pub stopping: CancellationToken,
    background: TaskTracker,
}

impl Server {
    pub fn new(workspace: Arc<Workspace>, build: String) -> Server {
        let (stopping, background) = (CancellationToken::new(), TaskTracker::new());
        background.spawn(workspace.clone().speculate(stopping.clone()));
        background.close();
        Server { workspace, build, runs: TaskTracker::new(), stopping, background }
    }

    /// Ends every runner, and returns when what had finished is stored.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.runs.close();
        self.runs.wait().await;
        self.background.wait().await;
        self.workspace.close();
    }
}
