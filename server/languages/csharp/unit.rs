//! One test project as a unit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::projects::{Project, Projects};
use super::runner::{Builder, Dotnet};
use crate::graph::Files;
use crate::languages::{Check, Host, Runner, SourceFile, Unit, aside, command};
use crate::model::{Config, Context, Digest, Error, ErrorCode, FilePath, Pattern, Result, TestId, UnitId, glob};
use crate::process::find_program;
use crate::syntax::{Facts, Role, Scope};

/// A project below a folder with one of these names is not the workspace's own code.
const ASIDE: &str = "testassets templates";
/// A longer filter is left out, and all the tests run.
const MAX_FILTER: usize = 30_000;

#[derive(Clone)]
pub struct DotnetUnit {
    id: UnitId,
    pub host: Host,
    projects: Arc<Projects>,
    index: usize,
    borrowed: Vec<Pattern>,
    pub builder: Arc<Builder>,
    pub config: Arc<Config>,
}

impl DotnetUnit {
    pub fn new(
        host: Host,
        (projects, index): (Arc<Projects>, usize),
        builder: Arc<Builder>,
        config: Arc<Config>,
    ) -> DotnetUnit {
        let id = UnitId { runner: "dotnet test".into(), folder: projects.all[index].folder.clone() };
        let borrowed = projects.seen_by(index).flat_map(|it| &it.borrowed).filter_map(|it| glob(it).ok()).collect();
        DotnetUnit { id, host, projects, index, borrowed, builder, config }
    }

    pub fn project(&self) -> &Project {
        &self.projects.all[self.index]
    }

    pub fn seen(&self) -> impl Iterator<Item = &Project> {
        self.projects.seen_by(self.index)
    }

    fn sees(&self, path: &FilePath) -> bool {
        self.projects.owner(path).is_some_and(|it| self.project().sees.contains(&it))
    }
}

pub fn classes(facts: &Facts) -> impl Iterator<Item = &Scope> {
    facts.scopes.iter().filter(|scope| scope.role == Role::Suite)
}

/// Takes the classes of these files. Nothing if only a run of all the tests is sure to.
pub fn filter<'a>(paths: impl Iterator<Item = &'a FilePath>, files: &dyn Files) -> Option<String> {
    let mut names = BTreeSet::new();
    for path in paths {
        let facts = files.facts(path).filter(|it| it.scopes.len() > 1 && it.scopes[0].collected.is_none())?;
        names.extend(classes(&facts).filter(|it| it.parent == 0).map(|it| format!("FullyQualifiedName~{}", it.symbol)));
    }
    Some(Vec::from_iter(names).join("|")).filter(|it| it.len() <= MAX_FILTER)
}

fn locate(context: &Context) -> Result<PathBuf> {
    let message =
        "there is no `dotnet` on PATH. Install the .NET SDK, or leave its tests out with `exclude` in tctx.toml";
    find_program("dotnet", context).ok_or_else(|| Error::new(ErrorCode::MissingRunner, message))
}

/// The names of the SDKs and runtimes that are installed beside the program.
pub fn releases(program: &Path) -> Digest {
    let home = program.canonicalize().unwrap_or_default().with_file_name("");
    let inside = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let all = inside(home.join("sdk")).chain(inside(home.join("shared")).flat_map(inside));
    Digest::of_value(
        &all.filter_map(|it| Some(it.strip_prefix(&home).ok()?.as_os_str().to_owned())).collect::<BTreeSet<_>>(),
    )
}

#[async_trait]
impl Unit for DotnetUnit {
    fn id(&self) -> &UnitId {
        &self.id
    }

    fn on_request(&self) -> bool {
        let is_commanded = self
            .config
            .command
            .iter()
            .any(|it| self.id.folder.is_within(&it.folder.0) && it.argv.words()[0].ends_with("dotnet"));
        is_commanded || self.id.folder.split('/').any(|name| aside::is_aside(&name.to_lowercase(), ASIDE))
    }

    fn owns(&self, path: &FilePath) -> bool {
        self.claims(path) || *path == self.project().file
    }

    fn claims(&self, path: &FilePath) -> bool {
        path.ends_with(".cs") && self.projects.owner(path) == Some(self.index)
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        self.claims(path) && ["Test.cs", "Tests.cs"].iter().any(|ending| path.ends_with(ending))
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        let scopes = &source.facts.scopes;
        let tests = (0..scopes.len()).filter(|&it| scopes[it].role == Role::Test && scopes[it].collected.is_none());
        let with_classes = tests.flat_map(|test| {
            std::iter::successors(Some(test), |&it| Some(scopes[it].parent as usize).filter(|&it| it > 0))
        });
        with_classes.filter(|_| self.claims(source.path)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        command::definition_of(test)
    }

    fn scope_of(&self, source: &SourceFile, test: &str) -> Option<(usize, bool)> {
        command::scope_of(source.facts, test)
    }

    fn means(&self, wanted: &str, test: &str) -> bool {
        command::means(wanted, test)
    }

    /// Any file of a project that is no source may be embedded, or copied beside the tests.
    fn is_configured_by(&self, path: &FilePath) -> bool {
        (self.sees(path) && !path.ends_with(".cs"))
            || self.seen().any(|it| it.settings.contains(path))
            || self.borrowed.iter().any(|it| it.matches(path))
    }

    fn command(&self, tests: &[TestId], files: &dyn Files) -> Vec<String> {
        let chosen = filter(tests.iter().map(|test| &test.file), files).filter(|it| !it.is_empty());
        let words = ["dotnet".into(), "test".into(), format!("./{}", self.project().file.name())].into_iter();
        words
            .chain(self.config.csharp.dotnet_args.clone())
            .chain(chosen.into_iter().flat_map(|it| ["--filter".into(), it]))
            .collect()
    }

    fn is_compiled(&self) -> bool {
        true
    }

    fn builds(&self, path: &FilePath) -> bool {
        (self.sees(path) || self.is_configured_by(path)) && (!self.on_request() || path.is_within(&self.id.folder))
    }

    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        let program = locate(context)?;
        Ok(Arc::new(Dotnet { unit: self.clone(), context: context.clone(), releases: releases(&program), program }))
    }

    async fn doctor(&self, context: &Arc<Context>, _trusted: bool) -> Vec<Check> {
        vec![Check::of_program("dotnet", locate(context))]
    }
}
