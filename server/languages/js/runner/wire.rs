//! The messages that pass between the daemon and the probe, one JSON document a line. Paths are absolute.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::Status;

/// One that is marked as a question waits for its answer.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// Asks for an order: `{"check": […]}` for the build gate, or `{"files": […]}` to run tests.
    Ready,
    /// The order is done. The process asks to be woken for the next.
    Resting,
    /// It was woken, and something that it has loaded has changed.
    Unfit,
    Checked(Vec<bool>),
    /// Asks which of these to run, in order. A file is there once for each project that takes it.
    Found {
        files: Vec<String>,
        /// A folder, a NUL and a glob; or a regular expression.
        patterns: Vec<String>,
        /// Files that would be test files if they held tests.
        sources: Vec<String>,
    },
    Began(String),
    /// Asks for a `Choice` of names. Each test is a name and a line.
    Listed {
        file: String,
        tests: Vec<(String, u32)>,
    },
    /// Asks for a `Choice` of titles, or none for all, where a file cannot be listed without running it.
    Titles(String),
    Started(String, String),
    /// The test is over, though its verdict may be held up by the next.
    Left(String, String),
    Finished(Finished),
    /// Asks only to be acknowledged. A scope is empty for the process, a test file, or begins with `module:`.
    Observed(Vec<(String, Vec<Vec<Value>>)>),
    Executed {
        file: String,
        scripts: Vec<Script>,
        /// The tests of each batch, or none for what ran outside them and counts for all.
        batches: Vec<Option<Vec<String>>>,
    },
    /// The file has a snapshot that the plain runner would have written.
    Unwritten(String),
    Ended {
        file: String,
        error: Option<Failure>,
        /// The runner's own count of failed tests.
        #[serde(default)]
        failures: u32,
    },
    /// A failure that belongs to no one test.
    Broken {
        file: Option<String>,
        failure: Failure,
    },
}

#[derive(Serialize)]
pub struct Choice {
    pub chosen: Vec<String>,
    /// It is worth observing the tests one by one.
    pub apart: bool,
}

/// A module in which some function ran.
#[derive(Deserialize)]
pub struct Script {
    pub path: String,
    /// A file that holds what V8 was given, until the next order.
    pub code: Option<String>,
    /// Those that ran and those directly within them, in the order of the code, an outer one first.
    pub functions: Vec<Function>,
    /// For each batch, the indices of those that ran.
    pub ran: Vec<Vec<usize>>,
}

#[derive(Deserialize)]
pub struct Function {
    pub start: usize,
    pub end: usize,
    pub name: String,
}

#[derive(Deserialize)]
pub struct Finished {
    pub file: String,
    pub name: String,
    pub status: Status,
    pub milliseconds: f64,
    pub failure: Option<Failure>,
    pub reason: Option<String>,
    pub line: Option<u32>,
}

#[derive(Deserialize)]
pub struct Failure {
    pub message: String,
    pub output: String,
    pub frames: Vec<(String, u32, u32)>,
}

/// The first element of an observation. The second is a path unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Read,
    /// Read by the runner, and so as a module if it was loaded.
    Fetched,
    /// Read by the runner for its settings.
    Setting,
    /// Read by a type checker.
    Checked,
    Looked,
    Listed,
    /// Anything below this folder may have been read.
    Tree,
    /// An import looked for this name, with any ending.
    Variants,
    /// A module in which only those functions ran that a `Script` tells of.
    Loaded,
    /// A module in which any function may have run.
    Ran,
    /// A module whose types were checked.
    Typed,
    /// A module that did not compile.
    Failed,
    /// Another scope.
    Uses,
    /// A name.
    Variable,
    Environment,
    /// With whether it existed before.
    Wrote,
    Retimed,
    /// The file of the call, which may be empty, with its line.
    Child,
    Git,
    /// Named on the command line of such a process.
    Program,
    /// The name of a compiled addon.
    Native,
    /// An address.
    Service,
    /// A `:` and a port, or a socket's path.
    Listens,
    /// The probe itself failed, in this way.
    Lost,
    /// All that one run of the file did, or the main process so far, has been reported.
    Watched,
}
