//! Builds one test project, and runs the classes of its stale files through `dotnet test`.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::{SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use regex::Regex;
use rustc_hash::FxHashMap;
use tokio_util::sync::CancellationToken;

use super::inputs::is_injector;
use super::resolver::Workspace;
use super::unit::{DotnetUnit, classes, filter};
use crate::graph::{Files, Snapshot};
use crate::languages::command::{Execution, Placed, failed, name_of, scope_of};
use crate::languages::diagnostics::without_chatter;
use crate::languages::report::Case;
use crate::languages::{Costs, Ending, Events, Job, JobFiles, Runner, Step, Unit, bridges};
use crate::model::{
    BlindSpot, Context, Digest, Effect, Error, FilePath, FileSet, Frame, InputKey, Observation, Result, RunEvent,
    Scope, TestId,
};
use crate::process::Command;
use crate::process::meter::{self, Process};
use crate::syntax::{Reference, Unknown};

/// Read by MSBuild or the runtime, beside those whose names begin with `DOTNET_`.
const STEERING_VARIABLES: [&str; 8] = [
    "Configuration",
    "CI",
    "TZ",
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "ASPNETCORE_ENVIRONMENT",
    "VSTestTestCaseFilter",
];

/// Test projects share what they refer to, so one is built and run at a time. It holds the second at which each project
/// was last seen to be built from all that was there.
#[derive(Default)]
pub struct Builder(tokio::sync::Mutex<BTreeMap<FilePath, i64>>);

pub struct Dotnet {
    pub unit: DotnetUnit,
    pub context: Arc<Context>,
    pub program: PathBuf,
    pub releases: Digest,
}

impl Dotnet {
    fn command(&self, verb: &str, job: &Job) -> Command {
        let (root, project) = (&self.unit.host.root, self.unit.project());
        let command = Command::new(&self.program, &root.absolute(&project.folder), &self.context);
        let command = command.env("DOTNET_CLI_UI_LANGUAGE", "en").arg(verb).arg(root.absolute(&project.file));
        let command = match meter::is_on() {
            true => command.env("MSBUILDDISABLENODEREUSE", "1").env("UseSharedCompilation", "false"),
            false if verb == "build" => command.keeping_servers(),
            false => command,
        };
        command.args(&self.unit.config.csharp.dotnet_args).arg("--nologo").in_background(job.is_background)
    }

    fn all_sources(&self) -> impl Iterator<Item = InputKey> {
        self.unit.seen().map(|it| InputKey::Files(FileSet::Below(it.folder.clone())))
    }

    /// MSBuild goes by modification times, so it would pass over a file that has changed since then and has an older one.
    fn has_backdated(&self, sources: &Snapshot, since: i64) -> bool {
        let files = sources.below(&FilePath::root()).into_iter().filter(|it| self.unit.builds(it));
        files
            .filter_map(|it| self.unit.host.root.absolute(&it).metadata().ok())
            .any(|it| it.ctime() >= since && it.mtime() + 1 < it.ctime())
    }

    fn frames(&self, pattern: &Regex, text: &str) -> Vec<(Frame, String)> {
        let root = &self.unit.host.root;
        let frame = |found: regex::Captures| {
            let file = Some(root.key(&found[1])).filter(|it| !it.is_outside() && root.absolute(it).is_file())?;
            let frame = Frame::new(file, found[2].parse().ok()?).anchored(root);
            Some((frame, found.get(3).map_or("", |it| it.as_str()).to_owned()))
        };
        pattern.captures_iter(text).filter_map(frame).take(32).collect()
    }

    fn build_failure(&self, build: &Execution) -> RunEvent {
        static ERROR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^\s*(/.+?)\((\d+),[\d,]+\): (error .*?)(?: \[/.*\])?\r?$").expect("the pattern is valid")
        });
        let output = without_chatter(&build.output);
        match self.frames(&ERROR, &output).into_iter().next() {
            Some((frame, message)) => failed(frame.file.clone(), message, &output, vec![frame]),
            None => failed(
                self.unit.project().file.clone(),
                format!("dotnet build failed ({})", build.status),
                &output,
                Vec::new(),
            ),
        }
    }

    /// A case whose class is in no source belongs to the project's file.
    fn place(&self, case: &Case, homes: &FxHashMap<String, Vec<FilePath>>, sources: &Snapshot) -> Placed {
        static FRAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r" in (/.+):line (\d+)").expect("the pattern is valid"));
        let class = case.class.split(['(', '<', '`']).next().unwrap_or_default().replace('+', ".");
        let parts = homes.get(&class).map_or(&[][..], Vec::as_slice);
        let name = name_of(case, &FilePath::root());
        let found = parts.iter().filter_map(|file| Some((file, scope_of(&*sources.facts(file)?, &name)?)));
        let found = found.min_by_key(|(_, (_, is_defined))| !is_defined);
        let line = found.and_then(|(file, (scope, _))| Some(sources.places(file)?.scopes.get(scope)?.name_line + 1));
        let file = found.map(|(file, _)| file).or(parts.first()).unwrap_or(&self.unit.project().file).clone();
        let frames = self.frames(&FRAME, &case.output).into_iter().rev().map(|(frame, _)| frame).collect();
        Placed { id: TestId { file, name }, line: line.unwrap_or(1), frames }
    }

    fn widen(&self, file: &FilePath, sources: &Snapshot) -> Vec<Observation> {
        let hint = "its tests depend on their whole projects. To narrow that, declare their inputs in tctx.toml, with `complete = true`";
        let unobserved = |file: &FilePath, line, kind: &str, more: Option<FileSet>| Observation::Unobserved {
            spot: BlindSpot::new(file, line, kind, Effect::Widened, hint),
            instead: self.all_sources().chain(more.map(InputKey::Files)).collect(),
        };
        let opaque = self.unit.seen().find(|it| it.is_opaque).map(|it| &it.file);
        let opaque = opaque.or(Some(file).filter(|it| **it == self.unit.project().file));
        let mut observations = Vec::from_iter(opaque.map(|it| unobserved(it, 1, "unparsed-file", None)));
        let Some(workspace) = Workspace::of(sources) else { return observations };
        for (unknown, source) in workspace.index.number(file).map(|it| workspace.unknowns(it)).unwrap_or_default() {
            let line =
                sources.places(&source.path).and_then(|it| it.unknowns.iter().find(|(kind, _)| *kind == unknown));
            let injects = || {
                source.facts.scopes[0]
                    .references
                    .iter()
                    .any(|it| matches!(it, Reference::Member(name) if is_injector(name)))
            };
            let (kind, more) = match unknown {
                Unknown::Read => ("computed-path", Some(FileSet::DataBelow(FilePath::root()))),
                Unknown::Process => ("child-process", Some(FileSet::Below(FilePath::root()))),
                _ => (if injects() { "dependency-injection" } else { "reflection" }, None),
            };
            observations.push(unobserved(&source.path, line.map_or(1, |(_, line)| line + 1), kind, more));
        }
        observations
    }

    async fn test(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let (project, sources) = (self.unit.project(), job.sources);
        let own: BTreeSet<FilePath> =
            sources.below(&project.folder).into_iter().filter(|it| self.unit.claims(it)).collect();
        let (asked, is_whole): (BTreeSet<FilePath>, _) = match &job.files {
            JobFiles::AllBut(_) => (own.clone(), true),
            JobFiles::Among(files) | JobFiles::Named(files) => {
                (files.iter().cloned().collect(), files.contains(&project.file))
            }
        };
        let chosen = if is_whole { None } else { filter(asked.iter(), sources) };
        let (mut cases, mut output) = (Vec::new(), String::new());
        if chosen.as_ref().is_none_or(|it| !it.is_empty()) {
            let scratch = tempfile::tempdir_in(self.unit.host.home.socket_folder()?)
                .map_err(Error::cannot("make a scratch folder"))?;
            let command = self
                .command("test", job)
                .args(["--no-build", "--logger", "trx", "--results-directory"])
                .arg(scratch.path());
            let command = command.args(chosen.iter().flat_map(|it| ["--filter", it]));
            let run = Execution::of("dotnet test".into(), command, cancel).await?;
            let is_aborted = run.output.to_lowercase().contains("test run was aborted");
            let read = run.cases(
                &Execution::reports_in(scratch.path()),
                "Describe the right command under [[command]] in tctx.toml",
            );
            match if is_aborted { Err("a test took its process down".into()) } else { read } {
                _ if cancel.is_cancelled() => return Ok(Ending::default()),
                Ok(read) => (cases, output) = (read, run.output),
                Err(message) => {
                    events(failed(project.file.clone(), message, &run.output, Vec::new()));
                    return Ok(Ending::default());
                }
            }
        }
        let mut homes = FxHashMap::<_, Vec<_>>::default();
        for (file, facts) in own.iter().filter_map(|file| Some((file, sources.facts(file)?))) {
            classes(&facts).for_each(|class| homes.entry(class.symbol.clone()).or_default().push(file.clone()));
        }
        for file in asked.iter().chain([&project.file]) {
            self.widen(file, sources)
                .into_iter()
                .for_each(|it| events(RunEvent::Observed(Scope::Listing(file.clone()), it)));
        }
        // A filter also takes the classes whose names only begin alike.
        let is_asked =
            |placed: &Placed| asked.contains(&placed.id.file) || (chosen.is_none() && placed.id.file == project.file);
        Execution::tell(&cases, &asked, &|case| Some(self.place(case, &homes, sources)).filter(is_asked), events);
        Ok(Ending { output, ..Ending::default() })
    }
}

#[async_trait]
impl Runner for Dotnet {
    fn tools(&self) -> Vec<(String, Digest)> {
        let own = self.context.variables.keys().filter(|name| name.starts_with("DOTNET_"));
        let variables: Vec<_> = own.map(|name| (name, self.context.fingerprint(&self.unit.host.root, name))).collect();
        let settings = Digest::of_value(&(&self.unit.config.csharp.dotnet_args, variables));
        vec![("the .NET SDKs and runtimes".into(), self.releases), ("dotnet's settings".into(), settings)]
    }

    fn inputs(&self) -> Vec<InputKey> {
        let mut inputs: Vec<InputKey> = STEERING_VARIABLES.map(|name| InputKey::Variable(name.into())).into();
        for project in self.unit.seen() {
            let named = project.borrowed.iter().filter(|it| !it.contains(['*', '['])).map(|it| FilePath::from(&**it));
            inputs.extend(project.settings.iter().cloned().chain(named).map(InputKey::Bytes));
            let sets =
                project.borrowed.iter().cloned().map(FileSet::Glob).chain([FileSet::DataBelow(project.folder.clone())]);
            inputs.extend(sets.map(InputKey::Files));
        }
        inputs
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        bridges::beyond(file, files).chain([Observation::Uses(Scope::Module(file.clone()))]).collect()
    }

    fn is_untouched(&self) -> bool {
        super::unit::releases(&self.program) == self.releases
    }

    fn step(&self, process: &Process) -> Option<Step> {
        let name = self.unit.project().file.to_string();
        process
            .arguments
            .get(1)
            .is_some_and(|verb| verb == "build")
            .then_some(Step::Compile { name, is_dependency: false })
    }

    fn costs(&self, _files: &dyn Files) -> Costs {
        let folders = self.unit.seen().flat_map(|project| ["bin", "obj"].map(|name| project.folder.join(name)));
        Costs { outputs: folders.map(|it| (self.unit.host.root.absolute(&it), false)).collect(), ..Costs::default() }
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let Some(mut built) = cancel.run_until_cancelled(self.unit.builder.0.lock()).await else {
            return Ok(Ending::default());
        };
        let (file, now) = (&self.unit.project().file, SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        let is_doubted = self.has_backdated(job.sources, built.get(file).copied().unwrap_or_default());
        let command = self.command("build", job).args(is_doubted.then_some("--no-incremental"));
        let build = Execution::of("dotnet build".into(), command, cancel).await?;
        if !build.status.success() {
            events(self.build_failure(&build));
            return Ok(Ending::default());
        }
        built.insert(file.clone(), now.as_secs() as i64 - 1);
        self.all_sources().for_each(|key| events(RunEvent::Observed(Scope::Build, Observation::Input(key))));
        events(RunEvent::Built);
        self.test(job, events, cancel).await
    }
}
