//! A unit bound to a toolchain: the part of a language that executes tests.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::{Costs, Step};
use crate::graph::{Files, Snapshot};
use crate::model::{Digest, FilePath, InputKey, ListedTest, Listing, Observation, Result, RunEvent, TestId};
use crate::process::meter::Process;

pub type Events<'a> = &'a mut (dyn FnMut(RunEvent) + Send);

#[async_trait]
pub trait Runner: Send + Sync {
    /// What it vouches for, by a name fit to show, and by version rather than location. Every test depends on these.
    fn tools(&self) -> Vec<(String, Digest)>;
    /// Other inputs of every test, such as the variables that steer the runner.
    fn inputs(&self) -> Vec<InputKey>;
    /// What a file's tests depend on because of where the file is.
    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation>;
    /// False once anything behind `tools` has been touched, even if it was put back.
    fn is_untouched(&self) -> bool;

    /// Like `tools`, but for those tests alone that name one in an `InputKey::Tool`, such as one package's dependencies.
    fn facets(&self) -> Vec<(String, Digest)> {
        Vec::new()
    }

    /// Makes the language's links those of this toolchain again, if another client's has been asked since.
    fn adopt(&self) {}

    /// Identifies the compiler behind `compiles`. There is none where the unit is compiled as a whole.
    fn compiler(&self) -> Option<Digest> {
        None
    }

    /// The build gate of an interpreted language: whether the real compiler accepts each file.
    async fn compiles(&self, files: &[FilePath]) -> Result<Vec<bool>> {
        Ok(vec![true; files.len()])
    }

    /// What one of the processes of its jobs was for, if it can tell.
    fn step(&self, _process: &Process) -> Option<Step> {
        None
    }

    fn costs(&self, _files: &dyn Files) -> Costs {
        Costs::default()
    }

    /// Lists the job's files and executes the tests that it chooses. A test without a `Finished` event has not passed.
    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending>;
}

#[derive(Clone)]
pub struct Job<'a> {
    pub files: JobFiles,
    /// To load whichever files are run.
    pub shared_sources: &'a [FilePath],
    /// The workspace as the job begins. Empty unless the unit is compiled.
    pub sources: &'a Snapshot,
    /// The job must report `Built` or `Broken`, even if it has no files.
    pub must_build: bool,
    pub arguments: &'a [String],
    /// Picks the tests to execute from a fresh listing, by index.
    pub choose: &'a (dyn Fn(&FilePath, &Listing) -> Vec<usize> + Send + Sync),
    /// Like `choose`, but with the selected tests that have a valid result and could be executed all the same.
    pub allow: &'a (dyn Fn(&FilePath, &Listing) -> Vec<usize> + Send + Sync),
    /// For a file of the job.
    pub earlier: &'a (dyn Fn(&FilePath) -> Earlier + Send + Sync),
    /// Whether a selected test has a valid pass or skip with this input in its footprint.
    pub rests_on: &'a (dyn Fn(&TestId, &InputKey) -> bool + Send + Sync),
    /// A file with a lower rank should run sooner. Among equals, and within a file, the runner's own order holds.
    pub rank: &'a (dyn Fn(&FilePath) -> u32 + Send + Sync),
    pub fail_fast: bool,
    /// Nobody has asked for it, so it should yield the processor.
    pub is_background: bool,
}

/// What was last known of a file, for a runner that learns of some tests only by running others.
#[derive(Default)]
pub struct Earlier {
    pub tests: Vec<Arc<ListedTest>>,
    /// One of them has failed on today's inputs.
    pub has_failed: bool,
    /// Its source shows that there is no point in observing its tests one by one.
    pub shares_state: bool,
}

#[derive(Clone, Debug)]
pub enum JobFiles {
    /// Whatever the runner finds by itself, except these.
    AllBut(Vec<FilePath>),
    /// Those of these that the runner would find by itself.
    Among(Vec<FilePath>),
    /// These, as if the user had named them.
    Named(Vec<FilePath>),
}

#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// A test took the process down, and has been reported as failed. Later tests may not have been reached.
    pub crashed: bool,
    /// The sources that the compiler accepted on the way, which need no build gate.
    pub compiled: Vec<FilePath>,
    /// The last that the runner printed. After an interrupt, it may tell where a test was stuck.
    pub output: String,
}
