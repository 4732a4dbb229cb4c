//! The messages that pass between the daemon and the probe, one JSON document a line. Paths are absolute.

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
    },
    Broken {
        at: String,
        hides: String,
        failure: Failure,
    },
    Notice(String),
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
    Environment,
    /// With whether the path existed before.
    Wrote(String, bool),
    Compiled(String),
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
