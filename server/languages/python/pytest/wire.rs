//! The messages that pass between the daemon and the probe, one JSON document a line. Paths are absolute.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Status;

#[derive(Serialize)]
pub struct Job {
    pub root: String,
    pub state: String,
    pub sites: Vec<String>,
    pub bytecode: String,
    pub salt: String,
    pub scratch: String,
    pub only: Option<Vec<String>>,
    pub without: Vec<String>,
    /// Folders that other units run.
    pub foreign: Vec<String>,
    pub shared: Vec<String>,
    /// The process is to wait for orders, and not to run anything itself.
    pub is_parent: bool,
}

pub fn line_of(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("strings and numbers serialise");
    line.push(b'\n');
    line
}

/// To a warm parent.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Preload(Lessons),
    /// There is time to prepare the next child. It has no reply.
    Rest,
    Fork {
        /// Those that differ from the parent's at its start.
        variables: BTreeMap<String, Option<String>>,
        /// One of them is more than the name of a terminal or a session.
        differs: bool,
        arguments: Vec<String>,
        output: String,
        niceness: i32,
    },
}

/// From a warm parent.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Ready,
    Forked(u32),
    /// It will not fork, for the reason given.
    Refused(String),
    /// With the status that `wait` gives.
    Exited(u32, i32),
}

/// What runs have shown of a project's imports.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lessons {
    /// Installed modules, in the order of their import, each with whether it was loaded only once tests ran.
    pub modules: Vec<(String, bool)>,
    /// What each of the project's modules imports as it loads.
    pub imports: BTreeMap<String, Vec<String>>,
    /// A module is not preloaded if it is, or loads, one of these, or if it reads one of these variables.
    pub avoided_modules: Vec<String>,
    pub avoided_variables: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Observed(Vec<(Scope, Observation)>),
    /// Is answered with the indices of the tests to run, in order.
    Collected {
        patterns: Vec<String>,
        files: Vec<File>,
        tests: Vec<Test>,
        /// The order of the files was chosen for a reason, and must stay.
        is_ordered: bool,
    },
    Broken {
        at: String,
        hides: String,
        failure: Failure,
    },
    Learned(Lessons),
    /// A forked run has found that a cold one could differ. It has reported nothing that counts.
    Unfit(Lessons),
    /// A forked run's last words: its exit code.
    Leaving(u8),
    SharesState(String),
    /// A shared fixture, by the name of its scope, has a teardown to come.
    Opened(String),
    /// That teardown has run without an error.
    Closed(String),
    Notice(String),
    /// Each with its file and line, and how often it came.
    Warned(Vec<(String, u32, String, usize)>),
    Started(usize),
    Finished {
        test: usize,
        status: Status,
        seconds: f64,
        failure: Option<Failure>,
        reason: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Process,
    Module(String),
    Listing(String),
    Shared(String),
    Test(usize),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observation {
    Uses(Scope),
    Read(String),
    Looked(String),
    Listed(String),
    /// Anything below this folder may have been read.
    Tree(String),
    /// An import looked for this stem in this folder.
    Candidate(String, String),
    Variable(String),
    /// One that is read under a computed name, after all have been listed.
    Copied(String),
    Environment,
    /// With whether the path existed before.
    Wrote(String, bool),
    Retimed(String),
    Compiled(String),
    /// The next functions to be numbered are this file's. Each is given by the line of the outermost one around it, if any.
    Functions(String, Vec<Option<u32>>),
    /// The numbers of functions that ran. The complement of a number means that only its defaults were read.
    Ran(Vec<i32>),
    /// Any function of this file may have run.
    Unwatched(String),
    /// Any constant of this file, or of all, may have been read.
    Explored(Option<String>),
    /// These begin with the file and line, which are empty and 0 where no line of the project was on the stack.
    Child(String, u32),
    Git(String, u32),
    Native(String, u32, String),
    Service(String, u32, String),
    ScratchService,
    Spoiled(String),
    /// The probe itself failed, with this kind of exception.
    Lost(String),
}

#[derive(Deserialize)]
pub struct File {
    pub file: String,
    pub error: Option<Failure>,
    pub skipped: Option<String>,
    pub together: bool,
}

#[derive(Deserialize)]
pub struct Test {
    pub file: String,
    pub name: String,
    pub line: u32,
    pub keywords: Vec<String>,
    pub markers: Vec<String>,
}

#[derive(Deserialize)]
pub struct Failure {
    pub message: String,
    pub output: String,
    pub frames: Vec<(String, u32, Option<u32>)>,
}
