//! Builds the programs that a job needs, and has CTest run their tests.

mod archives;
mod claims;
mod entries;
mod filter;
mod inputs;
mod launch;
mod listing;
mod programs;
mod reach;
mod session;
mod steps;
mod verdicts;

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::session::Session;
use super::cmake::{Builder, Setup, failure};
use super::names::MANIFEST;
use crate::graph::Files;
use crate::languages::{Costs, Ending, Events, Host, Job, Runner, Step, bridges};
use crate::model::{Config, Context, Digest, FilePath, InputKey, Observation, Result, RunEvent, Scope, UnitId};
use crate::process::meter::Process;

/// What the loader or a sanitizer reads before a program's own code runs.
const RUNTIME_VARIABLES: &str = "LD_LIBRARY_PATH LD_PRELOAD GLIBC_TUNABLES TZ LANG LC_ALL ASAN_OPTIONS UBSAN_OPTIONS";

pub struct CTest {
    pub host: Host,
    pub unit: UnitId,
    pub setup: Setup,
    pub context: Arc<Context>,
    pub config: Arc<Config>,
    /// The state of the user's cache when the last job had configured the folder.
    pub choices: Mutex<Option<Digest>>,
}

#[async_trait]
impl Runner for CTest {
    fn tools(&self) -> Vec<(String, Digest)> {
        vec![
            ("CMake, the compiler or their arguments".into(), self.setup.identity),
            ("the build folder's CMakeCache.txt".into(), self.setup.choices(&self.host, &self.context)),
        ]
    }

    fn inputs(&self) -> Vec<InputKey> {
        RUNTIME_VARIABLES.split(' ').map(|name| InputKey::Variable(name.into())).collect()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        bridges::beyond(file, files).chain([Observation::Uses(Scope::Module(file.clone()))]).collect()
    }

    fn is_untouched(&self) -> bool {
        self.setup.is_untouched()
            && self.choices.lock().is_none_or(|it| it == self.setup.choices(&self.host, &self.context))
    }

    fn step(&self, process: &Process) -> Option<Step> {
        steps::step(process, self)
    }

    fn costs(&self, _files: &dyn Files) -> Costs {
        steps::costs(self)
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let opening = cancel.run_until_cancelled(Builder::open((&self.host, &self.setup, &self.context), job, cancel));
        let Some(mut builder) = opening.await.transpose()? else { return Ok(Ending::default()) };
        let configured = builder.configure(events).await?;
        *self.choices.lock() = Some(self.setup.choices(&self.host, &self.context));
        match configured {
            Ok(model) => Session::new(self, job, &model, builder, events, cancel)?.run().await,
            Err(output) => {
                let failure = failure(&self.host.root, &self.setup.project, &output);
                let at = failure.frames.first().map_or_else(|| self.manifest(), |frame| frame.file.clone());
                events(RunEvent::Broken { at, hides: FilePath::root(), failure: Arc::new(failure) });
                Ok(Ending::default())
            }
        }
    }
}

impl CTest {
    fn manifest(&self) -> FilePath {
        self.unit.folder.join(MANIFEST)
    }
}
