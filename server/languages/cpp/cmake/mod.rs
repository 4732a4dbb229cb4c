//! Configures and builds a CMake project, and says what each of its programs was made from.

mod build;
mod configure;
mod copies;
mod diagnostics;
mod flags;
mod ledger;
mod model;
mod objects;
mod rules;
mod setup;

use std::collections::BTreeSet;
use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

pub use self::diagnostics::{failure, frames};
pub use self::model::{Model, list, real, text};
pub use self::objects::{Object, Symbols};
pub use self::setup::{STEERING, Setup};

use self::ledger::Ledger;
use crate::graph::Snapshot;
use crate::languages::{Events, Host};
use crate::model::{Context, Result, RunEvent};
use crate::process::Command;

/// More output than this is dropped. The first errors are the ones that matter.
const MAX_OUTPUT: usize = 256 << 10;

/// A build folder, for as long as one job works in it.
pub struct Builder<'a> {
    host: &'a Host,
    setup: &'a Setup,
    context: &'a Context,
    sources: &'a Snapshot,
    is_background: bool,
    cancel: &'a CancellationToken,
    pub ledger: Ledger,
    /// The files and folders that this job's configuring and building wrote, and the copies that are up to date.
    pub made: BTreeSet<PathBuf>,
}

impl<'a> Builder<'a> {
    pub async fn open(
        (host, setup, context): (&'a Host, &'a Setup, &'a Context),
        job: &crate::languages::Job<'a>,
        cancel: &'a CancellationToken,
    ) -> Result<Builder<'a>> {
        let ledger = Ledger::open(host, &setup.build).await?;
        let (sources, is_background) = (job.sources, job.is_background);
        Ok(Builder { host, setup, context, sources, is_background, cancel, ledger, made: BTreeSet::new() })
    }

    /// What the command printed, if it failed.
    async fn execute(&self, command: Command, events: Events<'_>) -> Result<Option<String>> {
        let mut output = String::new();
        let mut on_line = |line: &[u8]| {
            events(RunEvent::Advanced);
            let line = String::from_utf8_lossy(line);
            if output.len() < MAX_OUTPUT && !line.starts_with('[') {
                output.extend([&*console::strip_ansi_codes(&line), "\n"]);
            }
        };
        let command = command.keeping_servers();
        let (status, _) = command.in_background(self.is_background).lines(true, self.cancel, &mut on_line).await?;
        Ok((!status.success()).then_some(output))
    }
}
