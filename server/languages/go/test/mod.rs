//! Runs a module's tests through `go test -json`.

mod children;
mod code;
mod failure;
mod gate;
mod inputs;
mod process;
mod round;
mod session;
mod suite;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub use self::failure::located;
pub use self::suite::{pattern, top_level};

use self::gate::Gate;
use self::session::Session;
use self::suite::Suite;
use super::package::Source;
use super::packages::{Loader, Packages};
use super::toolchain::Toolchain;
use super::variables::Readers;
use super::{Shared, names};
use crate::graph::Files;
use crate::languages::{Costs, Ending, Events, Host, Job, JobFiles, Runner, Step, Variant, bridges};
use crate::model::{
    Config, Context, Digest, Error, FilePath, FileSet, InputKey, Observation, Result, RunEvent, Scope, UnitId,
};

/// The variables that the runtime, the standard library or the loader reads where Go's test log does not see it.
const RUNTIME_VARIABLES: &str = "GODEBUG GOGC GOMAXPROCS GOMEMLIMIT GORACE GOTRACEBACK TZ ZONEINFO LD_LIBRARY_PATH \
                                 LD_PRELOAD PKG_CONFIG_PATH";

pub struct GoTest {
    pub host: Host,
    pub unit: UnitId,
    pub toolchain: Arc<Toolchain>,
    pub context: Arc<Context>,
    pub config: Arc<Config>,
    pub readers: Arc<Readers>,
    pub(super) shared: Arc<Shared>,
    pub variant: Option<Arc<Variant>>,
}

#[async_trait]
impl Runner for GoTest {
    fn tools(&self) -> Vec<(String, Digest)> {
        self.toolchain.tools.clone()
    }

    fn facets(&self) -> Vec<(String, Digest)> {
        self.toolchain.facets.clone()
    }

    fn inputs(&self) -> Vec<InputKey> {
        let everything = self.toolchain.is_redirected().then(|| InputKey::Files(FileSet::Below(FilePath::root())));
        RUNTIME_VARIABLES.split_whitespace().map(|name| InputKey::Variable(name.into())).chain(everything).collect()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        bridges::beyond(file, files).chain([Observation::Uses(Scope::Module(file.clone()))]).collect()
    }

    fn is_untouched(&self) -> bool {
        self.toolchain.is_untouched()
    }

    fn adopt(&self) {
        self.shared.adopt(&self.toolchain);
    }

    fn step(&self, process: &crate::process::meter::Process) -> Option<Step> {
        super::steps::step(process, &self.host.root, &self.toolchain)
    }

    fn costs(&self, _files: &dyn Files) -> Costs {
        Costs { outputs: vec![(self.toolchain.setting("GOCACHE").into(), true)], ..Costs::default() }
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let (own, asked) = self.folders(job);
        let gated: Vec<FilePath> = own.into_iter().filter(|_| job.must_build).collect();
        let mut folders = gated.clone();
        folders.extend(asked.iter().filter(|folder| gated.binary_search(folder).is_err()).cloned());
        let (root, snapshot, is_background) = (&self.host.root, job.sources, job.is_background);
        let loader = Loader { root, toolchain: &self.toolchain, context: &self.context, snapshot, is_background };
        let packages = Arc::new(loader.load(&folders, cancel).await?);
        let tested: Vec<usize> = (0..folders.len()).filter(|&index| asked.contains(&folders[index])).collect();
        let (reaches, observed) = self.reach((&packages, &tested), job, cancel).await?;
        if cancel.is_cancelled() {
            return Ok(Ending::default());
        }

        observed.into_iter().for_each(&mut *events);
        let asks = asks(&job.files);
        let plan = |(index, reach)| (index, Suite::plan(&packages, (index, reach), job, &self.config, &asks));
        let suites = reaches.into_iter().map(plan).collect();
        let (compiled, rounds) = Default::default();
        let mut session = Session { runner: self, job, packages: &packages, events, suites, compiled, rounds };
        session.begin();
        let mut gate = Gate::open(self, &packages, gated.len());
        let doubted = gate.doubted();

        let variables = self.variables(&packages, &session.suites);
        let mut to_build: Vec<usize> = doubted.iter().map(|(index, _)| *index).collect();
        while let Some(indices) = session.next_packages(&mut to_build).filter(|_| !cancel.is_cancelled()) {
            let round = session.round(&indices, cancel).await?;
            session.absorb(round, cancel.is_cancelled());
        }
        for (index, inputs) in variables.await.map_err(Error::cannot("find the variables that Go code reads"))? {
            session.observe(&inputs::scope_of(&packages.all[index], true), inputs.into_iter().map(Observation::Input));
        }
        session.finish();

        let (compiled, others): (Vec<_>, Vec<_>) = doubted.into_iter().partition(|it| session.compiled.contains(&it.0));
        gate.remember(compiled);
        if job.must_build && others.is_empty() {
            session.observe(&Scope::Build, gate.inputs().into_iter().map(Observation::Input));
            (session.events)(RunEvent::Built);
        }
        Ok(Ending::default())
    }
}

impl GoTest {
    /// The folders that `./...` or a drop-in takes, and those of the job's test files.
    fn folders(&self, job: &Job) -> (BTreeSet<FilePath>, BTreeSet<FilePath>) {
        let (module, files) = (&self.toolchain.module, job.sources);
        let is_own = |folder: &FilePath| {
            let above = std::iter::once(folder.clone()).chain(folder.ancestors());
            !above.take_while(|above| above != module.folder()).any(|above| files.is_file(&above.join("go.mod")))
                && folder.below(module.folder()).is_some_and(|rest| !module.manifest.passes_over(rest))
        };
        let mut sources = files.below(module.folder());
        sources.retain(|file| names::is_go(file) && self.variant.as_ref().is_none_or(|it| (it.takes)(file)));
        let mut own: BTreeSet<FilePath> = sources.iter().filter_map(FilePath::parent).collect();
        own.retain(is_own);
        let asked = match &job.files {
            JobFiles::AllBut(left_out) => {
                let left_out: BTreeSet<&FilePath> = left_out.iter().collect();
                let tests = sources.iter().filter(|file| names::is_test(file) && !left_out.contains(file));
                tests.filter_map(FilePath::parent).filter(|folder| own.contains(folder)).collect()
            }
            JobFiles::Among(files) | JobFiles::Named(files) => files.iter().filter_map(FilePath::parent).collect(),
        };
        (own, asked)
    }

    /// Worked out while the tests run.
    fn variables(
        &self,
        packages: &Arc<Packages>,
        suites: &BTreeMap<usize, Suite>,
    ) -> tokio::task::JoinHandle<Vec<(usize, Vec<InputKey>)>> {
        let tested: Vec<usize> = suites.values().filter(|suite| suite.next.is_some()).map(|it| it.package).collect();
        let (readers, root, packages) = (self.readers.clone(), self.host.root.clone(), packages.clone());
        tokio::task::spawn_blocking(move || {
            tested.iter().copied().zip(readers.inputs(&root, &packages, &tested)).collect()
        })
    }
}

/// Whether the job means a test file in one of its folders. It cannot name a new one that git ignores.
fn asks(files: &JobFiles) -> impl Fn(&Source) -> bool {
    let (JobFiles::AllBut(listed) | JobFiles::Among(listed) | JobFiles::Named(listed)) = files;
    let listed: BTreeSet<&FilePath> = listed.iter().collect();
    move |source| match files {
        JobFiles::AllBut(_) => !listed.contains(&source.path),
        _ => source.is_unlisted || listed.contains(&source.path),
    }
}

impl Session<'_> {
    fn begin(&mut self) {
        let (runner, packages) = (self.runner, self.packages);
        let used: BTreeSet<usize> = self.suites.keys().flat_map(|&index| packages.closure(index)).collect();
        let sides = used.into_iter().map(|index| (index, false)).chain(self.suites.keys().map(|&index| (index, true)));
        for (index, tests) in sides.collect::<Vec<_>>() {
            let package = &packages.all[index];
            self.observe(&inputs::scope_of(package, tests), runner.observe(packages, package, tests));
        }
        (self.events)(RunEvent::Discovered { patterns: vec!["*_test.go".into()] });
        for file in self.suites.values().flat_map(|suite| &suite.files).filter(|file| file.is_taken) {
            (self.events)(RunEvent::Listed(file.path.clone(), file.listing.clone()));
        }
    }

    /// Those with tests to run, the most urgent first, and then those that must only be built.
    fn next_packages(&self, to_build: &mut Vec<usize>) -> Option<Vec<usize>> {
        let mut suites: Vec<&Suite> = self.suites.values().filter(|suite| suite.next.is_some()).collect();
        suites.sort_by_cached_key(|suite| suite.files.iter().map(|file| (self.job.rank)(&file.path)).min());
        let others = to_build.drain(..).filter(|index| self.suites.get(index).is_none_or(|suite| suite.next.is_none()));
        Some(suites.iter().map(|suite| suite.package).chain(others).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    }
}
