//! What a runner reports while it works.

use std::fmt;
use std::sync::Arc;

use super::{BlindSpot, Failure, FilePath, InputKey, Listing, Outcome};

/// A test within its unit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId {
    pub file: FilePath,
    pub name: String,
}

impl TestId {
    pub fn format(file: &FilePath, name: &str) -> String {
        if name.is_empty() { file.as_str().to_owned() } else { [file.as_str(), "::", name].concat() }
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&TestId::format(&self.file, &self.name))
    }
}

#[derive(Clone, Debug)]
pub enum RunEvent {
    /// The runner has been through its files. `patterns` say which names it would look at.
    Discovered {
        patterns: Vec<String>,
    },
    /// The whole unit compiles. What it was built from is observed under `Scope::Build`.
    Built,
    /// The runner has got further with something that is no test, such as a long build, and so has not hung.
    Advanced,
    Listed(FilePath, Listing),
    /// A failure that belongs to no one test. Nothing is known of the files within `hides`.
    Broken {
        at: FilePath,
        hides: FilePath,
        failure: Arc<Failure>,
    },
    /// A test of this file has left something behind that its neighbours can see.
    SharesState(FilePath),
    /// Something that the user should know, and that changes no verdict.
    Notice(String),
    /// Starts the clock for the test's timeout.
    Started(TestId),
    /// Stops that clock, until the test is started again.
    Paused(TestId),
    Finished(TestId, Outcome),
    /// Stops the test's clock, and takes back a pass or a skip that its process did not live to confirm.
    Withdrawn(TestId),
    Observed(Scope, Observation),
    /// The tests themselves made, changed or removed this path.
    Wrote {
        path: FilePath,
        existed: bool,
    },
    /// The tests set this file's times, which is no change to it as an input.
    Retimed(FilePath),
}

/// Who made an observation. A test takes those of its own scope, its file's listing and the process, and of every scope
/// that one of them uses, so work that was done once counts for all who rely on it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Process,
    /// A source file, as loaded.
    Module(FilePath),
    /// One of a file's `Facts::scopes`, with all that it links to.
    Item(FilePath, u32),
    /// The build gate of a compiled unit. No test takes it.
    Build,
    /// The listing of a file's tests.
    Listing(FilePath),
    /// What that listing depends on, but not each test in it.
    Cases(FilePath),
    /// Anything else that outlives a test, such as a fixture or an installed package. Only the runner reads the name.
    Shared(String),
    Test(TestId),
    /// What ran during some of a file's tests. It counts for the others too if they turn out to share state.
    Batch(FilePath, u32),
}

#[derive(Clone, Debug)]
pub enum Observation {
    Input(InputKey),
    Uses(Scope),
    /// A source was loaded, and this much of it was used.
    Ran(FilePath, Execution),
    /// It had the means to read any constant of this source, or of every loaded one, without naming it.
    Explored(Option<FilePath>),
    /// The observations of this scope are incomplete. These inputs stand in for what is missing.
    Unobserved {
        spot: BlindSpot,
        instead: Vec<InputKey>,
    },
    /// A compiled program ran unwatched. How far that widens depends on what its source can do.
    Untraced(BlindSpot),
    /// It talked to a service that it did not start.
    Service {
        spot: BlindSpot,
        address: String,
    },
    /// It used a service only for what the run itself creates there, such as a test database.
    ScratchService,
    /// What it did cannot be relied on, for the reason given.
    Spoiled(String),
    /// Its result may be shown, but a run must execute it again, for the reason given.
    Volatile(String),
}

/// Lines count from 0.
#[derive(Clone, Debug)]
pub enum Execution {
    /// The functions that begin on these lines ran, or ones inside them did.
    Started(Vec<u32>),
    /// The default arguments of the function that begins on this line were read.
    Inspected(u32),
    /// Any of it may have run.
    Unknown,
    /// Any of it but these stretches, which are in order.
    Outside(Arc<[Idle]>),
}

/// A stretch of a source whose compiled code is all in one function that did not run. Columns are bytes.
#[derive(Clone, Copy, Debug)]
pub struct Idle {
    /// The first and the last place that some of that code comes from.
    pub first: (u32, u32),
    pub last: (u32, u32),
    /// The next place from which code may have run.
    pub until: (u32, u32),
}
