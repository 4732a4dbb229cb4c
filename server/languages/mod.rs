//! The languages, each behind the same traits. Nothing above this folder names one.

mod aside;
mod borrowed;
mod bridges;
mod command;
mod cpp;
mod csharp;
mod diagnostics;
mod drop_in;
mod filter;
mod go;
mod js;
mod jvm;
mod linter;
mod python;
mod report;
mod runner;
mod rust;
mod schemas;
mod steps;
mod traces;
mod types;
mod warm;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
pub use command::units as commands;
pub use drop_in::{Call, DROP_INS, DropIn, Ended, Meaning, Variant};
pub use linter::{Breadth, Edit, Finding, Fix, Linter, Position};
pub use runner::{Earlier, Ending, Events, Job, JobFiles, Runner};
pub use steps::{Costs, STEP_VARIABLES, Step};

use crate::graph::{Files, Resolver, Snapshot};
use crate::model::{Aspect, Config, Context, FilePath, ListedTest, Result, Root, TestId, UnitId};
use crate::store::Home;
use crate::syntax::{Facts, Grammar, Role, Scope};

/// Each workspace has its own, since a language remembers what its tools have answered.
pub fn registry(host: &Host) -> Vec<Box<dyn Language>> {
    let mut languages: Vec<Box<dyn Language>> = vec![Box::new(python::Python::new(host.clone()))];
    languages.push(Box::new(rust::Rust::new(host.clone())));
    languages.push(Box::new(go::Go::new(host.clone())));
    languages.extend(cpp::languages(host));
    languages.extend(js::languages(host));
    languages.extend(jvm::languages(host));
    languages.push(Box::new(csharp::CSharp::new(host.clone())));
    languages.extend(schemas::languages());
    languages
}

/// The names of the files that mark a project's folder.
pub fn manifests() -> impl Iterator<Item = &'static str> {
    python::manifests()
        .chain([rust::MANIFEST, js::MANIFEST, cpp::MANIFEST, csharp::MANIFEST])
        .chain(go::manifests())
        .chain(jvm::manifests())
}

#[test]
fn neovim_finds_a_root_by_the_same_files() {
    let settings = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/editors/nvim/lsp/tctx.lua")).unwrap();
    manifests().for_each(|name| assert!(settings.contains(&format!("'{name}',")), "{name}"));
}

#[derive(Clone, Debug)]
pub struct Host {
    pub root: Root,
    pub home: Home,
    /// This process serves more than one request, so helpers that are kept running pay off.
    pub is_daemon: bool,
    pub bridges: Arc<bridges::Bridges>,
}

pub trait Language: Send + Sync {
    fn grammar(&self) -> &'static dyn Grammar;
    fn is_source(&self, path: &FilePath) -> bool;
    /// Whether an import could load a file of this name, compiled forms included.
    fn may_be_imported(&self, name: &str) -> bool;
    /// Whether an edit to this file can change what `survey` finds.
    fn is_manifest(&self, path: &FilePath) -> bool;
    /// Finds the units among the files that are not ignored. It reads manifests and runs nothing.
    fn survey(&self, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>>;
    /// The same allocation for as long as it would give the same links.
    fn resolver(&self) -> Arc<dyn Resolver>;

    /// In a compiled language, the part of its file that a scope stands for. No probe sees what such code loads, so a
    /// footprint takes each scope that it reaches with that part, its links, its embedded files and its variables.
    fn compiled_aspect(&self, _scope: &Scope) -> Option<Aspect> {
        None
    }

    /// Programs in other languages serve, copy and render its files, as they do any asset.
    fn is_data_to_others(&self) -> bool {
        false
    }

    /// Its files describe something and are never run, so all code takes them for data.
    fn is_document(&self) -> bool {
        false
    }

    /// Whether a change to one source can alter the links of another, without being linked to itself.
    fn may_relink(&self, _changed: &FilePath, _file: &FilePath) -> bool {
        true
    }
}

/// A file as it is on disk or in a buffer, among the others.
pub struct SourceFile<'a> {
    pub path: &'a FilePath,
    pub facts: &'a Facts,
    pub files: &'a dyn Files,
}

/// A runner, a folder and a configuration. Only the `async` methods may start a process, and only in a trusted root.
#[async_trait]
pub trait Unit: Send + Sync {
    fn id(&self) -> &UnitId;
    /// Its tests run only when a target names them, as befits an example or a fixture.
    fn on_request(&self) -> bool;
    /// Whether its files can be shared among workers. A compiled unit is built once, and its runner uses every core.
    fn takes_workers(&self) -> bool {
        !self.is_compiled()
    }
    /// Whether `tctx.toml` describes it. The test files that it names there are then no other unit's.
    fn is_declared(&self) -> bool {
        false
    }
    /// Whether the file is this unit's to run, and not a nested unit's.
    fn owns(&self, path: &FilePath) -> bool;
    /// Whether the bare runner would look for tests in the file, going by the settings as tctx reads them.
    fn claims(&self, path: &FilePath) -> bool;
    /// Whether the name is that of a test file, wherever the file is.
    fn is_named_like_tests(&self, path: &FilePath) -> bool;
    /// Whether a file matches one of the patterns that the runner reported.
    fn matches(&self, _patterns: &[String], path: &FilePath) -> bool {
        self.claims(path)
    }
    /// The indices of the scopes that look like tests or suites.
    fn tests_in(&self, source: &SourceFile) -> Vec<usize>;
    /// The name of the scope that defines a test: the test's own name without its parameters.
    fn definition_of<'a>(&self, test: &'a str) -> &'a str;
    /// The sources that act on every test of the unit, wherever they are.
    fn shared_sources(&self, _files: &dyn Files) -> Vec<FilePath> {
        Vec::new()
    }
    /// The sources that can change where the runner looks for tests.
    fn discovery_sources(&self, _files: &dyn Files) -> Vec<FilePath> {
        Vec::new()
    }
    /// Test files that the runner must list along with this one, because they can clash with it.
    fn companions(&self, _file: &FilePath, _files: &dyn Files) -> Vec<FilePath> {
        Vec::new()
    }
    /// Whether a change to the file may change the runner's settings or the installed packages.
    fn is_configured_by(&self, path: &FilePath) -> bool;
    fn narrow(&self, filters: &Filters, _context: &Context, _files: &dyn Files) -> Narrowing {
        Narrowing::without_runner(filters)
    }
    /// The runner's own command for these tests, from the unit's folder, if it has one. An empty name is a whole file.
    fn command(&self, tests: &[TestId], files: &dyn Files) -> Vec<String>;

    /// Finds the toolchain that the context leads to. Cheap when nothing has changed.
    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>>;
    async fn linters(&self, _context: &Arc<Context>) -> Vec<Arc<dyn Linter>> {
        Vec::new()
    }
    async fn doctor(&self, context: &Arc<Context>, trusted: bool) -> Vec<Check>;

    /// The runner's name for the test or suite that a scope defines, without parameters.
    fn name_of(&self, source: &SourceFile, scope: usize) -> String {
        source.facts.scopes[scope].name.clone()
    }

    /// The scope that defines a test, with true; or the suite that inherits it, with false.
    fn scope_of(&self, source: &SourceFile, test: &str) -> Option<(usize, bool)> {
        let definition = self.definition_of(test);
        // Where a name is defined twice, the later definition is the one that runs.
        let find = |name: &str, role| source.facts.scopes.iter().rposition(|it| it.role == role && it.name == name);
        let suites = || definition.rmatch_indices("::").find_map(|(at, _)| find(&definition[..at], Role::Suite));
        find(definition, Role::Test).map(|scope| (scope, true)).or_else(|| Some((suites()?, false)))
    }

    /// The scope that defines each of a file's tests, for a unit that needs to see them together to tell.
    fn scopes_of(&self, source: &SourceFile, tests: &[&ListedTest]) -> Vec<Option<usize>> {
        tests.iter().map(|test| Some(self.scope_of(source, &test.name)?.0)).collect()
    }

    /// Whether a name that the user gave means this test: the test itself, a group that holds it, or all its parameters.
    fn means(&self, wanted: &str, test: &str) -> bool {
        names_test(wanted, test)
    }

    /// Whether the test runs inside another that is listed too, whose duration then includes its own.
    fn is_nested(&self, _test: &str) -> bool {
        false
    }

    /// False for tests that the project has no runner for. Only `affected` lists them.
    fn is_runnable(&self) -> bool {
        true
    }

    /// Whether the probe sees every module that a test loads, so that the graph's links add nothing to a footprint.
    fn observes_modules(&self) -> bool {
        false
    }

    /// Whether the probe reports `Observation::Ran` for every source that is loaded. Each result then rests on all that
    /// could change it, so it holds even while its file waits to be listed again.
    fn observes_functions(&self) -> bool {
        false
    }

    /// The names of the sections that define a test: its groups, and then its own.
    fn sections_of<'a>(&self, test: &'a str) -> Vec<&'a str> {
        self.definition_of(test).split("::").collect()
    }

    /// What the user should know about any run, cached or not. `is_used` says whether a result rests on a folder's files.
    fn warnings(&self, _is_used: &dyn Fn(&FilePath) -> bool) -> Vec<String> {
        Vec::new()
    }

    /// Whether the unit is compiled as a whole. None of its results is then served until a job has reported `Built`, on
    /// inputs that still hold.
    fn is_compiled(&self) -> bool {
        false
    }

    /// Whether a change to the file could break that build, as far as the path tells.
    fn builds(&self, _path: &FilePath) -> bool {
        false
    }

    /// What a [`DropIn`]'s call asks of the unit. Nothing if the real runner must answer.
    async fn interpret(&self, _call: &Call, _files: &Snapshot) -> Option<Meaning> {
        None
    }

    /// Set in the unit of a `Meaning`.
    fn variant(&self) -> Option<&Variant> {
        None
    }

    /// The process that is kept warm for this unit's runs.
    fn warm_process(&self) -> Option<u32> {
        None
    }

    /// Returns when no such process is still starting.
    async fn settle(&self) {}
}

/// `-k` and `-m`, in the runner's own language.
#[derive(Clone, Debug, Default)]
pub struct Filters {
    pub keyword: Option<String>,
    pub marker: Option<String>,
}

/// What tctx can filter by itself shares results with every other request. The rest goes to the runner.
#[derive(Clone)]
pub struct Narrowing {
    pub keeps: Arc<dyn Fn(&ListedTest) -> bool + Send + Sync>,
    pub arguments: Vec<String>,
}

/// One line of `doctor`.
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub found: Option<String>,
    pub advice: Option<String>,
}

impl Check {
    /// What was found, or else the error as the advice.
    pub fn of(name: &'static str, found: Result<String>) -> Check {
        let advice = found.as_ref().err().map(|error| error.message.clone());
        Check { name, ok: found.is_ok(), found: found.ok(), advice }
    }

    pub fn of_program(name: &'static str, found: Result<PathBuf>) -> Check {
        Check::of(name, found.map(|program| program.display().to_string()))
    }
}

/// Leaves out the units whose test files `tctx.toml` all excludes or gives to commands, so that nothing builds them.
fn wanted(
    units: impl Iterator<Item = Arc<dyn Unit>>,
    files: &BTreeSet<FilePath>,
    config: &Config,
) -> Vec<Arc<dyn Unit>> {
    let is_wanted = |unit: &Arc<dyn Unit>| {
        let mut own =
            files.range(unit.id().folder.descendants()).filter(|it| unit.owns(it) && unit.claims(it)).peekable();
        own.peek().is_none() || own.any(|it| !config.exclude.matches(it) && !config.is_commanded(it))
    };
    units.filter(is_wanted).collect()
}

fn names_test(wanted: &str, test: &str) -> bool {
    test.strip_prefix(wanted).is_some_and(|rest| {
        let is_repeat = rest.strip_prefix('#').is_some_and(|number| number.parse::<u32>().is_ok());
        rest.is_empty()
            || is_repeat
            || rest.starts_with("::")
            || (rest.starts_with(['[', '@', '/']) && !wanted.ends_with(']'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_takes_its_group_and_its_parameters_but_not_its_neighbours() {
        assert!(names_test("TestCart", "TestCart::test_sum[2]"));
        assert!(names_test("test_sum", "test_sum[a::b]"));
        assert!(!names_test("test_sum", "test_summary"));
        assert!(!names_test("test_sum[1]", "test_sum[1][2]"));
    }
}
