//! One Go module as a unit that `go test` runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;

use super::lint::{Golangci, Vet};
use super::module::Module;
use super::package::Package;
use super::test::{GoTest, pattern, top_level};
use super::toolchain::{Toolchain, locate};
use super::{Shared, names};
use crate::graph::{Files, Snapshot};
use crate::languages::{Call, Check, Linter, Meaning, Runner, SourceFile, Unit, Variant, aside};
use crate::model::{Config, Context, FilePath, Result, TestId, UnitId};
use crate::syntax::Role;

/// A module below a folder with one of these names is not the project's own code.
const ASIDE: &str = "node_modules test tests";

#[derive(Clone)]
pub struct GoUnit {
    id: UnitId,
    pub(super) shared: Arc<Shared>,
    module: Arc<Module>,
    pub(super) config: Arc<Config>,
    variant: Option<Arc<Variant>>,
}

impl GoUnit {
    pub(super) fn new(shared: Arc<Shared>, module: Arc<Module>, config: Arc<Config>) -> GoUnit {
        let id = UnitId { runner: "go test".into(), folder: module.folder().clone() };
        GoUnit { id, shared, module, config, variant: None }
    }

    pub(super) fn given(&self, test_args: Vec<String>, variant: Variant) -> GoUnit {
        let mut config = Config::clone(&self.config);
        config.go.test_args = test_args;
        GoUnit { config: Arc::new(config), variant: Some(Arc::new(variant)), ..self.clone() }
    }

    async fn toolchain(&self, context: &Context) -> Result<Arc<Toolchain>> {
        let (shared, arguments) = (&self.shared, &self.config.go.test_args);
        shared.toolchains.get(&shared.host.root, &self.id.folder, arguments, context).await
    }

    fn lint_check(&self, context: &Context) -> Check {
        let settings = Golangci::settings_file(&self.shared.host.root, &self.id.folder);
        let (found, advice) = match (settings, Golangci::program(context)) {
            _ if !self.config.go.lint.is_on() => (None, Some("tctx.toml turns it off.")),
            (Some(_), Some(program)) => (Some(program.display().to_string()), None),
            (Some(_), None) => {
                (Some("go vet".into()), Some("The project configures golangci-lint. Put it on PATH to use it."))
            }
            (None, _) => (Some("go vet".into()), None),
        };
        Check { name: "go lint", ok: true, found, advice: advice.map(str::to_owned) }
    }
}

#[async_trait]
impl Unit for GoUnit {
    fn id(&self) -> &UnitId {
        &self.id
    }

    fn on_request(&self) -> bool {
        let is_aside = |name: &str| name.starts_with(['.', '_']) || aside::is_aside(name, ASIDE);
        // A module that is itself named `test` holds the project's tests. One further down is a fixture.
        let names = self.id.folder.rsplit('/').enumerate();
        let mut names = names.filter(|&(height, name)| height > 0 || !matches!(name, "test" | "tests"));
        self.module.is_in_workspace.map_or_else(|| names.any(|(_, name)| is_aside(name)), |is_used| !is_used)
    }

    fn owns(&self, path: &FilePath) -> bool {
        self.shared.resolver().module_of(path).is_some_and(|(module, _)| *module.folder() == self.id.folder)
    }

    fn claims(&self, path: &FilePath) -> bool {
        self.is_named_like_tests(path) && self.module.is_in_pattern(path)
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        names::is_test(path) && !path.name().starts_with(['.', '_'])
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        let (resolver, scopes) = (self.shared.resolver(), &source.facts.scopes);
        let is_active = names::is_test(source.path)
            && resolver.module_of(source.path).is_some_and(|(_, it)| it.takes(source.path.name(), source.facts));
        (0..scopes.len()).filter(|&index| is_active && scopes[index].role == Role::Test).collect()
    }

    fn is_nested(&self, test: &str) -> bool {
        test.contains('/')
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        top_level(test)
    }

    fn is_configured_by(&self, path: &FilePath) -> bool {
        self.module.files.contains(path)
    }

    fn command(&self, tests: &[TestId], _files: &dyn Files) -> Vec<String> {
        let folders = tests.iter().filter_map(|test| test.file.parent());
        let packages: BTreeSet<String> = folders.map(|folder| Package::argument(&folder, &self.id.folder)).collect();
        let names: BTreeSet<&str> = tests.iter().map(|test| top_level(&test.name)).collect();
        let run = (!names.contains("")).then(|| ["-run".to_owned(), pattern(names)]);
        let start = ["go", "test", "-count=1"].map(str::to_owned).into_iter().chain(run.into_iter().flatten());
        start.chain(packages).chain(self.config.go.test_args.iter().cloned()).collect()
    }

    fn is_compiled(&self) -> bool {
        true
    }

    fn builds(&self, path: &FilePath) -> bool {
        let is_built = names::is_go(path) || names::is_native(path.name()) || names::is_manifest(path.name());
        let is_used = || self.module.locals.values().any(|folder| path.is_within(folder));
        is_built
            && if self.on_request() {
                path.is_within(&self.id.folder)
            } else {
                is_used() || self.is_configured_by(path)
            }
    }

    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        let toolchain = self.toolchain(context).await?;
        self.shared.adopt(&toolchain);
        Ok(Arc::new(GoTest {
            host: self.shared.host.clone(),
            unit: self.id.clone(),
            context: context.clone(),
            config: self.config.clone(),
            readers: self.shared.readers.clone(),
            shared: self.shared.clone(),
            variant: self.variant.clone(),
            toolchain,
        }))
    }

    async fn interpret(&self, call: &Call, files: &Snapshot) -> Option<Meaning> {
        self.meaning(call, files).await
    }

    fn variant(&self) -> Option<&Variant> {
        self.variant.as_deref()
    }

    async fn linters(&self, context: &Arc<Context>) -> Vec<Arc<dyn Linter>> {
        // A fixture is often wrong on purpose.
        if !self.config.go.lint.is_on() || self.on_request() {
            return Vec::new();
        }
        let Ok(toolchain) = self.toolchain(context).await else { return Vec::new() };
        let vet = Vet { root: self.shared.host.root.clone(), toolchain, context: context.clone() };
        vec![Golangci::instead_of(&vet).map_or_else(|| Arc::new(vet.clone()) as _, |it| Arc::new(it) as _)]
    }

    async fn doctor(&self, context: &Arc<Context>, trusted: bool) -> Vec<Check> {
        // Even `go env` may fetch and run the toolchain that go.mod names.
        let found = match trusted {
            true => self
                .toolchain(context)
                .await
                .map(|it| format!("{} at {}", it.setting("GOVERSION"), it.program.display())),
            false => locate(context).map(|program| program.display().to_string()),
        };
        vec![Check::of("go", found), self.lint_check(context)]
    }
}
