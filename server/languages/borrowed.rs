//! A runner for a work tree that has installed nothing. It vouches for the tools of the main tree, so that results which
//! hold are served, and it executes nothing: those tools would load the main tree's code.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::{Ending, Events, Job, Runner};
use crate::graph::Files;
use crate::model::{Digest, Error, ErrorCode, FilePath, InputKey, Observation, Result, UnitId};

struct Borrowed {
    lender: Arc<dyn Runner>,
    refusal: Error,
}

/// `lack` completes "this work tree …", and says what to do.
pub fn borrowed(lender: Arc<dyn Runner>, unit: &UnitId, lack: &str) -> Arc<dyn Runner> {
    let message = format!("some tests of {unit} must run, but this work tree {lack}");
    Arc::new(Borrowed { lender, refusal: Error::new(ErrorCode::MissingRunner, message) })
}

#[async_trait]
impl Runner for Borrowed {
    fn tools(&self) -> Vec<(String, Digest)> {
        self.lender.tools()
    }

    fn facets(&self) -> Vec<(String, Digest)> {
        self.lender.facets()
    }

    fn inputs(&self) -> Vec<InputKey> {
        self.lender.inputs()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        self.lender.surroundings(file, files)
    }

    fn is_untouched(&self) -> bool {
        self.lender.is_untouched()
    }

    fn compiler(&self) -> Option<Digest> {
        self.lender.compiler()
    }

    async fn compiles(&self, _files: &[FilePath]) -> Result<Vec<bool>> {
        Err(self.refusal.clone())
    }

    async fn run(&self, _job: &Job<'_>, _events: Events<'_>, _cancel: &CancellationToken) -> Result<Ending> {
        Err(self.refusal.clone())
    }
}
