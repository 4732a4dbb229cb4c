//! Runs a build's stale test classes, whichever tool builds it.

mod classes;
mod clock;
mod contents;
mod failures;
mod footprints;
mod net;
mod results;
mod sets;
mod texts;
mod told;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub use self::classes::{Classes, outermost};
pub use self::clock::{Clock, Progress};
pub use self::contents::{Contents, walk};
pub use self::failures::Log;
pub use self::texts::Generated;
pub use self::told::{Ran, Told};

use super::layout::{Build, Layout, Project, Tool};
use super::resolver::Workspace;
use super::toolchain::Toolchain;
use super::{gradle, maven};
use crate::graph::Files;
use crate::languages::traces::Tracer;
use crate::languages::{Costs, Ending, Events, Host, Job, JobFiles, Runner, bridges};
use crate::model::{
    Config, Context, Digest, Error, FilePath, InputKey, Listing, Observation, Result, RunEvent, Scope, Stamped, UnitId,
    read_file,
};
use crate::process::{Command, strays};

pub struct JvmRunner {
    pub host: Host,
    pub unit: UnitId,
    pub context: Arc<Context>,
    pub config: Arc<Config>,
    pub toolchain: Arc<Stamped<Toolchain>>,
}

/// One call of the build tool.
pub struct Round<'a> {
    pub runner: &'a JvmRunner,
    pub job: &'a Job<'a>,
    pub workspace: &'a Workspace,
    pub layout: &'a Layout,
    pub build: &'a Build,
    /// By source set, for those of the build.
    pub contents: BTreeMap<usize, Contents>,
    pub classes: Classes,
    /// The files to run, by source set.
    pub asked: BTreeMap<usize, BTreeSet<FilePath>>,
    pub scratch: &'a Path,
    tracer: Tracer,
}

#[async_trait]
impl Runner for JvmRunner {
    fn tools(&self) -> Vec<(String, Digest)> {
        self.toolchain.value.tools.clone()
    }

    fn facets(&self) -> Vec<(String, Digest)> {
        self.toolchain.value.facets.clone()
    }

    fn inputs(&self) -> Vec<InputKey> {
        self.toolchain.value.variables.iter().cloned().map(InputKey::Variable).collect()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        bridges::beyond(file, files).chain([Observation::Uses(Scope::Module(file.clone()))]).collect()
    }

    fn is_untouched(&self) -> bool {
        self.toolchain.is_untouched()
    }

    fn costs(&self, files: &dyn Files) -> Costs {
        let workspace = Workspace::of(files);
        let builds = workspace.iter().flat_map(|it| &it.layout.builds).filter(|build| build.folder == self.unit.folder);
        let outputs = builds.flat_map(|build| &build.projects).map(|it| (self.host.root.absolute(&it.output), false));
        Costs { outputs: outputs.collect(), ..Costs::default() }
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let gone = || Error::cannot(format!("run {}", self.unit))("its files changed meanwhile. Try again");
        let workspace = Workspace::of(job.sources).ok_or_else(gone)?;
        let layout = &*workspace.layout;
        let number = layout.builds.iter().position(|build| build.folder == self.unit.folder).ok_or_else(gone)?;
        let scratch =
            tempfile::tempdir_in(self.host.home.socket_folder()?).map_err(Error::cannot("make a scratch folder"))?;
        let contents = layout.sets_of(number).map(|set| (set, Contents::of(&self.host.root, layout, set, job.sources)));
        let contents: BTreeMap<usize, Contents> = contents.collect();
        let mut round = Round {
            runner: self,
            job,
            workspace: &workspace,
            layout,
            build: &layout.builds[number],
            classes: Classes::new(&workspace, &contents),
            contents,
            asked: BTreeMap::new(),
            scratch: scratch.path(),
            tracer: Tracer::new(&self.host, false)?,
        };
        let takes_all = round.ask();
        if round.asked.is_empty() && !job.must_build {
            takes_all.then(|| events(discovered()));
            return Ok(Ending::default());
        }

        let mut clock = Clock::new(&round, events);
        let mut told = match round.build.tool {
            Tool::Maven => maven::run(&round, &mut clock, cancel).await?,
            Tool::Gradle => gradle::run(&round, &mut clock, cancel).await?,
        };
        let overdue = clock.into_started();
        let mut traces = round.tracer.traces();
        // Surefire also starts the JVM to learn the names of modules.
        traces.retain(|trace| !trace.accesses.iter().any(|it| it.path.contains("/plexus-java_jpms-")));
        // Many libraries ask for the machine's own name. A connection that follows a lookup is seen for itself.
        traces.iter_mut().for_each(|trace| trace.services.retain(|address| !address.ends_with(":53")));
        for (&set, ran) in &mut told.ran {
            let folder = self.host.root.absolute(&round.project(set).folder);
            ran.traces = traces.iter().filter(|trace| Path::new(&trace.folder) == folder).cloned().collect();
            (round.build.tool == Tool::Gradle).then(|| ran.traces.iter_mut().for_each(gradle::forget_daemon));
        }
        let crashed = results::report(&round, &mut told, overdue, cancel.is_cancelled(), events);
        footprints::observe(&round, &told, events);
        if !cancel.is_cancelled() {
            failures::report(&round, &told, events);
            told.broken.is_empty().then(|| events(RunEvent::Built));
            (takes_all && !crashed).then(|| events(discovered()));
        } else if told.log.has_errors() {
            // Maven goes on with an installed copy of the module that failed, and says which that was only at its end.
            events(RunEvent::Observed(Scope::Process, Observation::Spoiled("a module did not compile".into())));
        }
        Ok(Ending { crashed, compiled: Vec::new(), output: told.log.tail() })
    }
}

fn discovered() -> RunEvent {
    RunEvent::Discovered { patterns: vec!["test sources".into()] }
}

impl Round<'_> {
    /// Returns false if a file is left for later. A class runs whole or not at all.
    fn ask(&mut self) -> bool {
        let files: Vec<FilePath> = match &self.job.files {
            JobFiles::AllBut(left_out) => {
                let all = self.contents.values().flat_map(|contents| &contents.files);
                all.filter(|file| left_out.binary_search(file).is_err()).cloned().collect()
            }
            JobFiles::Among(files) | JobFiles::Named(files) => files.clone(),
        };
        let mut takes_all = true;
        for file in files {
            let Some(set) = self.layout.test_number(&file).filter(|set| self.contents.contains_key(set)) else {
                continue;
            };
            let known = Listing { tests: (self.job.earlier)(&file).tests, ..Listing::default() };
            if self.job.is_background && (self.job.allow)(&file, &known).len() < known.tests.len() {
                takes_all = false;
            } else {
                self.asked.entry(set).or_default().insert(file);
            }
        }
        takes_all
    }

    pub fn project(&self, set: usize) -> &Project {
        &self.build.projects[self.layout.sets[set].map_or(0, |set| set.project)]
    }

    /// The paths that turn the profiles of a set's module on or off.
    pub fn switches(&self, set: usize) -> impl Iterator<Item = PathBuf> {
        self.project(set).switches.iter().map(|path| {
            match path.strip_prefix("~/").zip(self.runner.context.path("HOME")) {
                Some((rest, home)) => home.join(rest),
                None => self.runner.host.root.absolute(&FilePath::root()).join(path),
            }
        })
    }

    pub fn is_asked(&self, set: usize, file: &FilePath) -> bool {
        self.asked.get(&set).is_some_and(|files| files.contains(file))
    }

    pub fn command(&self) -> Command {
        let (runner, words) = (self.runner, &self.runner.toolchain.value.words);
        let command = Command::new(&words[0], &runner.host.root.absolute(&self.build.folder), &runner.context);
        command.args(&words[1..]).in_background(self.job.is_background)
    }

    pub fn test_sets(&self) -> impl Iterator<Item = usize> {
        self.contents.keys().copied().filter(|&set| self.layout.is_test(set))
    }

    /// A stand-in for `java` that starts it under the tracer, unless tctx.toml says that a test cannot bear that.
    pub fn traced_java(&self, java: &Path) -> std::io::Result<Option<PathBuf>> {
        let is_untraced = self.asked.values().flatten().any(|file| self.runner.config.untraced.matches(file));
        if is_untraced || !crate::platform::CAN_FOLLOW_PROCESSES {
            return Ok(None);
        }
        let (path, java) = (self.scratch.join("jdk/bin/java"), java.canonicalize()?);
        // Surefire tells from this file whether the JDK knows modules. A version manager's shim has none.
        let Some(release) = java.ancestors().skip(2).take(2).find_map(|home| read_file(&home.join("release"))) else {
            return Ok(None);
        };
        let quoted =
            |words: &[OsString]| shlex::try_join(words.iter().map(|it| it.to_str()).collect::<Option<Vec<_>>>()?).ok();
        let Some((own, tracer)) = quoted(&[java.clone().into()]).zip(quoted(&self.tracer.wrapper)) else {
            return Ok(None);
        };
        std::fs::create_dir_all(self.scratch.join("jdk/bin"))?;
        let script = include_str!("java.sh").replacen("@mark@", &strays::mark_of_tests(&self.runner.context), 1);
        std::fs::write(&path, script.replacen("@tracer@", &tracer, 1).replacen("@java@", &own, 1))?;
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o700))?;
        std::fs::write(self.scratch.join("jdk/release"), release)?;
        // The folder may not allow programs.
        Ok(rustix::fs::access(&path, rustix::fs::Access::EXEC_OK).is_ok().then_some(path))
    }

    /// Where tctx keeps what it knows of the build's output.
    pub fn state_file(&self, ending: &str) -> Result<PathBuf> {
        let (host, unit) = (&self.runner.host, &self.runner.unit);
        Ok(host.home.daemon_folder(&host.root)?.join(format!(
            "{}-{}.{ending}",
            unit.runner,
            Digest::of_value(unit).short()
        )))
    }
}
