//! The tree of tests, for an editor that lists them all.

use serde::Serialize;

use crate::model::{Error, FilePath};

/// The request for what has changed since the connection last asked.
pub const TESTS: &str = "tctx/tests";
/// The notification that it is time to ask again. At most one follows each answer.
pub const TESTS_CHANGED: &str = "tctx/testsChanged";

#[derive(Serialize)]
pub struct TreeReport {
    pub trusted: bool,
    /// Why no test can be shown.
    pub error: Option<Error>,
    /// Each replaces what was sent of that file. One with no nodes has left the tree.
    pub files: Vec<FileNodes>,
}

#[derive(Serialize)]
pub struct FileNodes {
    pub file: FilePath,
    /// A node comes after its parent.
    pub nodes: Vec<Node>,
}

/// A test, a suite, or a definition that gives rise to several tests.
#[derive(Serialize)]
pub struct Node {
    /// The runner's own. Empty for what stands for the whole file.
    pub name: String,
    /// The name without what its parents' say already.
    pub label: String,
    /// An index into the file's nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// Of its name.
    pub line: u32,
    pub last_line: u32,
    /// `FILE::NAME` is a target that means it. Other nodes are run through their children.
    pub runnable: bool,
    /// Only a test has one.
    #[serde(flatten)]
    pub state: Option<NodeState>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum NodeState {
    Passed {
        duration_ms: f64,
    },
    Failed {
        duration_ms: f64,
        failure: Option<NodeFailure>,
    },
    Skipped {
        reason: Option<String>,
    },
    /// A build or a collection has failed.
    Broken {
        failure: NodeFailure,
    },
    Running,
    Stale {
        reason: String,
    },
    NeverRun,
}

#[derive(Serialize)]
pub struct NodeFailure {
    pub message: String,
    pub output: String,
    /// Outermost first, at the lines where they are now.
    pub frames: Vec<super::FrameReport>,
    /// The index of the frame to show it at. Without one, it belongs at the node.
    pub at: Option<usize>,
}
