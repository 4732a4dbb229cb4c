//! Runs a workspace's tests: one build by cargo, and then the chosen tests straight from their binaries.

mod batches;
mod claims;
mod command;
mod doctest_runs;
mod doctests;
mod environment;
mod failures;
mod inputs;
mod libtest;
mod listing;
mod pool;
mod rustdoc;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
pub use command::native_command;
use parking_lot::Mutex;
pub use rustdoc::RustdocMemory;
use tokio_util::sync::CancellationToken;

use self::batches::Batch;
use self::pool::Pool;
use super::cargo::metadata::{Metadata, Package, Target};
use super::cargo::{Build, Cargo, Compiled, View, errors, facets};
use super::layout::TargetId;
use super::resolver::Crates;
use super::unit::RustUnit;
use crate::graph::Files;
use crate::languages::{Costs, Ending, Events, Job, Runner, Step, Unit};
use crate::model::{
    Aspect, Digest, Error, Failure, FilePath, InputKey, Observation, Outcome, Result, Root, RunEvent, Scope, Status,
    TestId,
};
use crate::process::meter::Process;

/// These steer libtest or the loader, whether or not a trace shows them.
const STEERING: [&str; 5] =
    ["RUST_TEST_THREADS", "RUST_MIN_STACK", "LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_FALLBACK_LIBRARY_PATH"];

pub struct CargoTest {
    pub unit: RustUnit,
    pub cargo: Cargo,
    pub view: Arc<View>,
}

/// One job, from the end of its build.
struct Session<'a> {
    unit: &'a RustUnit,
    cargo: &'a Cargo,
    view: &'a View,
    metadata: &'a Metadata,
    /// The arguments that make cargo take the unit's packages.
    selection: &'a [&'a str],
    build: &'a Build,
    crates: &'a Crates,
    job: &'a Job<'a>,
    cancel: &'a CancellationToken,
    pool: Pool,
    has_failed: AtomicBool,
    /// A test has run cargo, which may have built anything again.
    has_run_cargo: AtomicBool,
    /// What a process had printed when it was interrupted.
    interrupted: Mutex<String>,
    events: &'a (dyn Fn(RunEvent) + Sync),
}

#[async_trait]
impl Runner for CargoTest {
    fn tools(&self) -> Vec<(String, Digest)> {
        self.view.tools.clone()
    }

    fn facets(&self) -> Vec<(String, Digest)> {
        self.view.resolved.as_ref().map(|resolved| resolved.facets.clone()).unwrap_or_default()
    }

    fn inputs(&self) -> Vec<InputKey> {
        STEERING.map(|name| InputKey::Variable(name.into())).into()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        let whole = Observation::Input(InputKey::Source(file.clone(), Aspect::Whole));
        let Some(crates) = Crates::of(files) else { return vec![whole] };
        let mut observations: Vec<_> = inputs::items(crates.listing(file, files)).collect();
        if crates.mounts(file).is_empty() {
            observations.push(whole);
            observations.push(Observation::Input(InputKey::Tool(self.unit.id().clone(), facets::TARGETS.into())));
        }
        observations
    }

    fn is_untouched(&self) -> bool {
        self.view.resolved.is_ok() && self.view.is_untouched()
    }

    fn adopt(&self) {
        self.view.resolved.iter().for_each(|it| self.unit.shared.set_answer(&self.unit.memory, &it.described));
    }

    fn step(&self, process: &Process) -> Option<Step> {
        super::step(process)
    }

    fn costs(&self, _files: &dyn Files) -> Costs {
        let metadata = self.view.resolved.iter().map(|resolved| &resolved.metadata);
        super::steps::costs(metadata.flat_map(|it| [it.target_folder.clone(), it.build_folder.clone()]))
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let (cargo, events) = (&self.cargo, Mutex::new(events));
        let events = |event| (*events.lock())(event);
        let broken = |(at, failure)| events(RunEvent::Broken { at, hides: FilePath::root(), failure });
        let view = match self.view.resolved {
            Ok(_) => self.view.clone(),
            Err(_) => self.unit.view(cargo, true, cancel).await?,
        };
        let resolved = match &view.resolved {
            Ok(resolved) => resolved,
            Err(failure) => {
                broken(errors::blamed(failure.clone(), self.unit.id().folder.clone()));
                return Ok(Ending::default());
            }
        };
        let (packages, targets) = self.unit.given.as_ref().map_or((&[][..], &[][..]), |it| (&it.packages, &it.targets));
        let packages: Vec<&str> = packages.iter().map(String::as_str).collect();
        let (metadata, selection) =
            (&resolved.metadata, if packages.is_empty() { resolved.selection } else { &packages });

        let command = || {
            let command = cargo.command("test").args(["--no-run", "--message-format=json"]);
            command.args(selection).args(targets).args(&cargo.arguments.cargo).in_background(job.is_background)
        };
        let (known, advanced) = ((metadata, &self.unit.shared.ledger), || events(RunEvent::Advanced));
        let folders = [&*metadata.target_folder, &metadata.build_folder];
        let build = Build::run(&command, known, folders, job.is_background, &advanced, cancel).await?;
        let Some(build) = &build else { return Ok(Ending::default()) };
        if !build.succeeded {
            errors::of_build(&cargo.host.root, &cargo.folder, metadata, build).into_iter().for_each(broken);
            return Ok(Ending::default());
        }

        errors::warnings(&cargo.host.root, metadata, build).notices("cargo").into_iter().for_each(&events);
        let crates =
            Crates::of(job.sources).ok_or("they have not been indexed").map_err(Error::cannot("find the crates"))?;
        let session = Session {
            unit: &self.unit,
            cargo,
            view: &view,
            metadata,
            selection,
            build,
            crates: &crates,
            job,
            cancel,
            pool: Pool::new(environment::threads(cargo, &view)),
            has_failed: AtomicBool::new(false),
            has_run_cargo: AtomicBool::new(false),
            interrupted: Mutex::default(),
            events: &events,
        };
        session.observe_build();
        events(RunEvent::Built);
        session.run().await?;
        if !session.has_run_cargo.load(Ordering::Relaxed) && build.was_replaced() {
            let reason = "another cargo built in the shared target folder while the tests ran";
            events(RunEvent::Notice(format!("{reason}, so they may have used its binaries. Run them again")));
            session.observe(&Scope::Process, [Observation::Spoiled(reason.into())]);
        }
        Ok(Ending { output: session.interrupted.into_inner(), ..Ending::default() })
    }
}

impl Session<'_> {
    async fn run(&self) -> Result<()> {
        let suites = self.suites();
        let Some(files) = self.list(&suites).await? else { return Ok(()) };
        (self.events)(RunEvent::Discovered { patterns: vec!["*.rs".into()] });
        let mut batches = files.iter().flat_map(|file| self.announce(file, &suites)).collect::<Vec<_>>();
        if self.is_indivisible() {
            batches = Batch::one_for_each_binary(batches);
        }
        let tests = futures::future::try_join_all(batches.into_iter().map(|batch| self.run_batch(batch)));
        tokio::try_join!(biased; tests, self.run_doctests(&files)).map(drop)
    }

    fn is_indivisible(&self) -> bool {
        self.unit.variant().is_some_and(|variant| variant.is_indivisible)
    }

    /// The flags of a seed's order, where the tests are kept together.
    fn shuffling(&self) -> Vec<String> {
        if self.is_indivisible() { self.cargo.arguments.for_shuffling() } else { Vec::new() }
    }

    fn root(&self) -> &Root {
        &self.cargo.host.root
    }

    fn package(&self, compiled: &Compiled) -> &Package {
        &self.metadata.packages[compiled.package]
    }

    /// None for a package outside the root.
    fn target_of(&self, compiled: &Compiled) -> Option<TargetId> {
        self.id_of(self.package(compiled), &compiled.artifact.target)
    }

    fn id_of(&self, package: &Package, target: &Target) -> Option<TargetId> {
        let folder = package.is_local().then(|| self.root().key(package.folder()))?;
        self.crates.layout().find_target(&folder, target.kind(), &target.name)
    }

    fn is_stopping(&self) -> bool {
        self.cancel.is_cancelled() || (self.job.fail_fast && self.has_failed.load(Ordering::Relaxed))
    }

    fn observe(&self, scope: &Scope, observations: impl IntoIterator<Item = Observation>) {
        observations.into_iter().for_each(|observation| (self.events)(RunEvent::Observed(scope.clone(), observation)));
    }

    fn finish(&self, test: &TestId, outcome: Outcome) {
        self.has_failed.fetch_or(outcome.status == Status::Failed, Ordering::Relaxed);
        (self.events)(RunEvent::Finished(test.clone(), outcome));
    }

    fn fail(&self, test: &TestId, duration_us: u64, failure: Failure) {
        self.finish(
            test,
            Outcome { status: Status::Failed, duration_us, failure: Some(Arc::new(failure)), skip_reason: None },
        );
    }
}
