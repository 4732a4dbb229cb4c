//! One Cargo workspace as a unit.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::cargo::{Arguments, Cargo, LOCK_FILE, TOOLCHAIN_FILES, View, find_cargo};
use super::clippy::Clippy;
use super::drop_in::Given;
use super::layout::{Described, TargetKind};
use super::resolver::Crates;
use super::runner::{CargoTest, native_command};
use super::{MANIFEST, Memory, Shared};
use crate::graph::{Files, Snapshot};
use crate::languages::{Call, Check, Linter, Meaning, Runner, SourceFile, Unit, Variant};
use crate::model::{Config, Context, FilePath, Result, TestId, UnitId};

#[derive(Clone)]
pub struct RustUnit {
    id: UnitId,
    pub(super) shared: Arc<Shared>,
    pub(super) memory: Arc<Memory>,
    /// For the folder of each package and each workspace in the root, the folder of the workspace.
    owners: Arc<BTreeMap<FilePath, FilePath>>,
    pub(super) config: Arc<Config>,
    pub(super) given: Option<Arc<Given>>,
}

impl RustUnit {
    pub(super) fn new(
        shared: Arc<Shared>,
        memory: Arc<Memory>,
        owners: Arc<BTreeMap<FilePath, FilePath>>,
        config: Arc<Config>,
    ) -> RustUnit {
        let id = UnitId { runner: "cargo".into(), folder: memory.workspace.folder.clone() };
        RustUnit { id, shared, memory, owners, config, given: None }
    }

    pub(super) fn given(&self, cargo_args: Vec<String>, given: Given) -> RustUnit {
        let mut config = Config::clone(&self.config);
        config.rust.cargo_args = cargo_args;
        RustUnit { config: Arc::new(config), given: Some(Arc::new(given)), ..self.clone() }
    }

    fn members(&self) -> &[Described] {
        &self.memory.workspace.members
    }

    fn cargo(&self, context: &Arc<Context>) -> Result<Cargo> {
        Ok(Cargo {
            host: self.shared.host.clone(),
            program: find_cargo(context)?,
            workspace: self.memory.workspace.clone(),
            folder: self.shared.host.root.absolute(&self.id.folder),
            context: context.clone(),
            config: self.config.clone(),
            arguments: Arguments::new(&self.config.rust.cargo_args),
        })
    }

    pub(super) async fn view(&self, cargo: &Cargo, insists: bool, cancel: &CancellationToken) -> Result<Arc<View>> {
        let view = self.memory.views.get(cargo, insists, cancel).await?;
        if let Ok(resolved) = &view.resolved {
            self.shared.set_answer(&self.memory, &resolved.described);
        }
        Ok(view)
    }

    async fn bind(&self, context: &Arc<Context>) -> Result<(Cargo, Arc<View>)> {
        let cargo = self.cargo(context)?;
        let view = self.view(&cargo, false, &CancellationToken::new()).await?;
        Ok((cargo, view))
    }

    fn is_cargo_setting(&self, path: &FilePath) -> bool {
        let is_above = |folder: Option<FilePath>| folder.is_some_and(|folder| self.id.folder.is_within(&folder));
        match path.name() {
            MANIFEST | LOCK_FILE if path.parent().as_ref() == Some(&self.id.folder) => true,
            MANIFEST => path.parent().is_some_and(|folder| self.memory.built.lock().contains(&folder)),
            "config" | "config.toml" => path.parent().is_some_and(|it| it.name() == ".cargo" && is_above(it.parent())),
            name => TOOLCHAIN_FILES.contains(&name) && is_above(path.parent()),
        }
    }
}

#[async_trait]
impl Unit for RustUnit {
    fn id(&self) -> &UnitId {
        &self.id
    }

    fn on_request(&self) -> bool {
        self.memory.workspace.on_request
    }

    fn owns(&self, path: &FilePath) -> bool {
        let is_nearest = || path.ancestors().find_map(|above| self.owners.get(&above)) == Some(&self.id.folder);
        let is_root = || self.members().iter().flat_map(|it| &it.package.targets).any(|target| target.root == *path);
        !path.is_outside() && (is_nearest() || is_root())
    }

    fn claims(&self, path: &FilePath) -> bool {
        path.ends_with(".rs") && self.owns(path)
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        let members = self.members().iter().filter(|member| path.is_within(&member.package.folder));
        members.flat_map(|it| &it.package.targets).any(|target| target.kind == TargetKind::Test && target.root == *path)
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        Crates::of(source.files).map(|crates| crates.tests_in(source)).unwrap_or_default()
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        // Each of an item's doctests has a definition of its own.
        let repeated =
            test.rsplit_once('#').filter(|(name, number)| !name.contains(' ') && number.parse::<u32>().is_ok());
        repeated.map_or(test, |(name, _)| name)
    }

    fn name_of(&self, source: &SourceFile, scope: usize) -> String {
        let plain = || source.facts.scopes[scope].name.clone();
        Crates::of(source.files).map_or_else(plain, |crates| crates.name_of(source, scope))
    }

    fn scope_of(&self, source: &SourceFile, test: &str) -> Option<(usize, bool)> {
        Crates::of(source.files)?.scope_of(source, test)
    }

    fn is_configured_by(&self, path: &FilePath) -> bool {
        self.is_cargo_setting(path)
    }

    fn command(&self, tests: &[TestId], files: &dyn Files) -> Vec<String> {
        native_command(&Arguments::new(&self.config.rust.cargo_args), tests, files)
    }

    fn is_compiled(&self) -> bool {
        true
    }

    fn builds(&self, path: &FilePath) -> bool {
        let is_of_a_dependency = || {
            let package = path.ancestors().find(|above| self.owners.contains_key(above));
            package.is_some_and(|package| self.memory.built.lock().contains(&package))
        };
        (path.ends_with(".rs") && (self.owns(path) || is_of_a_dependency())) || self.is_cargo_setting(path)
    }

    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        let (cargo, view) = self.bind(context).await?;
        Ok(Arc::new(CargoTest { unit: self.clone(), cargo, view }))
    }

    async fn interpret(&self, call: &Call, files: &Snapshot) -> Option<Meaning> {
        self.meaning(call, &self.bind(&call.context).await.ok()?.1, files)
    }

    fn variant(&self) -> Option<&Variant> {
        Some(&self.given.as_ref()?.variant)
    }

    async fn linters(&self, context: &Arc<Context>) -> Vec<Arc<dyn Linter>> {
        let clippy = self.bind(context).await.ok().and_then(|(cargo, view)| Clippy::find(self, cargo, view));
        clippy.into_iter().map(|clippy| Arc::new(clippy) as _).collect()
    }

    async fn doctor(&self, context: &Arc<Context>, trusted: bool) -> Vec<Check> {
        let good = |name, found: String| Check { name, ok: true, found: Some(found), advice: None };
        let bad = |name, advice: String| Check { name, ok: false, found: None, advice: Some(advice) };
        let bound = match find_cargo(context) {
            Ok(program) if !trusted => return vec![good("cargo", program.display().to_string())],
            _ => self.bind(context).await,
        };
        let (cargo, view) = match bound {
            Ok(bound) => bound,
            Err(error) => return vec![bad("cargo", error.message)],
        };
        let Some(rustc) = view.toolchain.rustc_version.lines().next() else {
            return vec![good("cargo", cargo.program.display().to_string())];
        };
        let mut checks = vec![
            good("cargo", format!("{} at {}", view.toolchain.cargo_version, cargo.program.display())),
            good("rustc", rustc.to_owned()),
        ];
        match &view.resolved {
            Err(_) if self.on_request() => {}
            Err(failure) => checks.push(bad("manifest", format!("{}. `cargo metadata` shows more.", failure.message))),
            Ok(_) => {
                let found = Clippy::find(self, cargo, view.clone()).map(|clippy| clippy.program.display().to_string());
                let advice = match self.config.rust.clippy.is_on() {
                    false => "tctx.toml turns it off.",
                    true => "For lint, run `rustup component add clippy`.",
                };
                checks.push(Check { name: "clippy", ok: true, advice: found.is_none().then(|| advice.into()), found });
            }
        }
        checks
    }
}
