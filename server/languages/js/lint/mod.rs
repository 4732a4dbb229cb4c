//! ESLint and Biome: the project's own, each run from the folder of the nearest file that configures it.

mod biome;
mod eslint;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::analysis::settings::Settings as Configuration;
use super::installed::find_above;
use super::unit::JsUnit;
use super::{MANIFEST, names};
use crate::languages::{Breadth, Check, Finding, Linter, Position, Unit};
use crate::model::{Context, Digest, Error, ErrorCode, FilePath, Result};
use crate::process::{Command, Output};

/// Keeps a command line far below the system's limit.
const FILES_PER_CALL: usize = 500;
/// Ends a cycle of configurations that import one another.
const MAX_IMPORTED: usize = 32;
/// Plugins and rules read these from the folders above a file.
const ALSO_READ: &str = "package.json tsconfig.json .gitignore .editorconfig .eslintignore eslint-suppressions.json \
    .prettierrc .prettierrc.json .prettierignore prettier.config.js prettier.config.mjs prettier.config.cjs";
/// Settings with one of these words have rules that need a type checker, or at least other files.
const NEEDS_TYPES: &str = "projectService TypeChecked type-checked requiring-type-checking tsconfig";
const NEEDS_OTHERS: &str = "plugin-import import/ import-x eslint-config- \"project\" \"types\" noImportCycles \
    noUnresolvedImports noPrivateImports noFloatingPromises noMisusedPromises";

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Eslint,
    Biome,
}

impl Tool {
    fn name(self) -> &'static str {
        if self == Tool::Eslint { "eslint" } else { "biome" }
    }

    fn is_configured_by(self, name: &str) -> bool {
        match self {
            Tool::Eslint => name.starts_with("eslint.config.") || name.starts_with(".eslintrc"),
            Tool::Biome => matches!(name.trim_start_matches('.'), "biome.json" | "biome.jsonc"),
        }
    }
}

pub fn is_configuration(name: &str) -> bool {
    [Tool::Eslint, Tool::Biome].iter().any(|tool| tool.is_configured_by(name))
}

/// Where one linter is configured, for the files of one unit.
pub struct Settings {
    tool: Tool,
    /// By folder: the files that configure it, and those in the workspace that they take in.
    folders: BTreeMap<FilePath, BTreeSet<FilePath>>,
    breadth: Breadth,
}

impl Settings {
    fn read(unit: &JsUnit, tool: Tool) -> Option<Settings> {
        let (catalogue, root, home) = (&unit.catalogue, &unit.shared.host.root, &unit.id().folder);
        let is_in_manifest =
            |path: &FilePath| catalogue.package_of(path).is_some_and(|(_, it)| it.json.get("eslintConfig").is_some());
        let configures = |path: &&FilePath| {
            tool.is_configured_by(path.name())
                || (tool == Tool::Eslint && path.name() == MANIFEST && is_in_manifest(path))
        };
        let is_near = |path: &&FilePath| unit.owns(path) || path.parent().is_some_and(|folder| home.is_within(&folder));
        let (mut folders, mut text) = (BTreeMap::<FilePath, BTreeSet<FilePath>>::new(), String::new());
        for entry in catalogue.files.iter().filter(configures).filter(is_near) {
            let (files, mut pending) = (folders.entry(entry.parent()?).or_default(), vec![entry.clone()]);
            while let Some(path) = pending.pop().filter(|_| files.len() < MAX_IMPORTED) {
                let (own, folder) = (root.text(&path), path.parent()?);
                let imports =
                    if names::is_script(&path) { Configuration::parse(own.as_bytes()).imports } else { Vec::new() };
                // Anything in quotes may name a file to extend, or a package of the workspace with shared rules.
                let quoted = own.split(['"', '\'']).filter(|_| path.name() != MANIFEST);
                for name in imports.iter().map(String::as_str).chain(quoted) {
                    let relative = name.contains('.').then(|| catalogue.script_at(&folder.follow(name)?));
                    let shared = FilePath::from(name)
                        .ancestors()
                        .chain([name.into()])
                        .find_map(|it| catalogue.folders_by_name.get(&*it));
                    let shared = shared
                        .into_iter()
                        .filter(|it| !it.is_empty())
                        .flat_map(|it| catalogue.files.range(it.descendants()));
                    let found = relative
                        .flatten()
                        .into_iter()
                        .chain(shared.filter(|_| name.contains("lint") || name.contains("config")).cloned());
                    pending.extend(found.filter(|it| !files.contains(it) && *it != path));
                }
                text.push_str(if path.name() == MANIFEST { "" } else { &own });
                files.insert(path);
            }
        }
        let has = |words: &str| words.split_whitespace().any(|word| text.contains(word));
        let breadth = match () {
            () if tool == Tool::Eslint && has(NEEDS_TYPES) => Breadth::Build,
            () if has(NEEDS_OTHERS) => Breadth::Unit,
            () => Breadth::File,
        };
        (!folders.is_empty()).then_some(Settings { tool, folders, breadth })
    }

    fn program(&self, unit: &JsUnit) -> Option<PathBuf> {
        let homes = std::iter::once(&unit.id().folder).chain(self.folders.keys());
        let name = format!("node_modules/.bin/{}", self.tool.name());
        homes.into_iter().find_map(|it| find_above(&unit.shared.host.root.absolute(it), &name))
    }
}

fn configured(unit: &JsUnit) -> &[Arc<Settings>] {
    let read = || {
        [Tool::Eslint, Tool::Biome].into_iter().filter_map(|tool| Settings::read(unit, tool)).map(Arc::new).collect()
    };
    unit.linted.get_or_init(read)
}

pub fn linters(unit: &JsUnit, context: &Arc<Context>) -> Vec<Arc<dyn Linter>> {
    let linter = |settings: &Arc<Settings>| {
        let program = settings.program(unit)?;
        Some(Arc::new(JsLinter { unit: unit.clone(), settings: settings.clone(), program, context: context.clone() })
            as _)
    };
    configured(unit).iter().filter_map(linter).collect()
}

pub fn checks(unit: &JsUnit) -> Vec<Check> {
    let check = |settings: &Arc<Settings>| {
        let found = settings.program(unit).map(|program| program.display().to_string());
        let advice = found.is_none().then(|| "The project configures it. Install it to use it.".into());
        Check { name: settings.tool.name(), ok: true, found, advice }
    };
    configured(unit).iter().map(check).collect()
}

struct JsLinter {
    unit: JsUnit,
    settings: Arc<Settings>,
    program: PathBuf,
    context: Arc<Context>,
}

impl JsLinter {
    fn home_of(&self, path: &FilePath) -> Option<FilePath> {
        path.ancestors().find(|folder| self.settings.folders.contains_key(folder))
    }

    fn command(&self, folder: &std::path::Path) -> Command {
        Command::new(&self.program, folder, &self.context)
    }

    /// Every file that may shape the findings in a folder.
    fn setting_files(&self, folder: &FilePath) -> Vec<FilePath> {
        let folders = || std::iter::once(folder.clone()).chain(folder.ancestors());
        let own = folders().filter_map(|it| self.settings.folders.get(&it)).flatten().cloned();
        own.chain(folders().flat_map(|it| ALSO_READ.split_whitespace().map(move |name| it.join(name)))).collect()
    }

    fn failure(&self, home: &FilePath, output: &Output) -> Error {
        let (name, said) = (self.name(), console::strip_ansi_codes(&output.stderr));
        Error::new(ErrorCode::RunnerFailed, format!("{name} failed. Run it in {home} to see why.\n{said}"))
    }
}

#[async_trait]
impl Linter for JsLinter {
    fn name(&self) -> &'static str {
        self.settings.tool.name()
    }

    fn takes(&self, path: &FilePath) -> bool {
        let is_biomes = self.settings.tool == Tool::Biome && matches!(names::ending(path), "css" | "json" | "jsonc");
        (names::is_script(path) || names::is_component(path) || is_biomes) && self.home_of(path).is_some()
    }

    fn settings(&self, folder: &FilePath) -> Digest {
        let (unit, root) = (&self.unit, &self.unit.shared.host.root);
        let contents: Vec<_> = self.setting_files(folder).iter().map(|path| root.read(path).map(Digest::of)).collect();
        let packages = unit.shared.installations.packages(root, &unit.catalogue, unit.homes());
        let variables =
            ["NODE_ENV", "CI", "ESLINT_USE_FLAT_CONFIG", "BIOME_CONFIG_PATH"].map(|name| self.context.get(name));
        Digest::of_value(&(contents, packages.fingerprint.value, variables))
    }

    fn breadth(&self) -> Breadth {
        self.settings.breadth
    }

    async fn check(&self, files: &[FilePath], fix: bool) -> Result<Vec<(FilePath, Finding)>> {
        let mut by_home: BTreeMap<FilePath, Vec<FilePath>> = BTreeMap::new();
        files
            .iter()
            .for_each(|file| by_home.entry(self.home_of(file).unwrap_or_default()).or_default().push(file.clone()));
        let mut findings = Vec::new();
        for (home, files) in &by_home {
            for batch in files.chunks(FILES_PER_CALL) {
                findings.extend(match self.settings.tool {
                    Tool::Eslint => self.eslint_files(home, batch, fix).await?,
                    Tool::Biome => self.biome_files(home, batch, fix).await?,
                });
            }
        }
        Ok(findings)
    }

    async fn check_text(&self, file: &FilePath, text: &str) -> Result<Vec<Finding>> {
        let home = self.home_of(file).unwrap_or_default();
        match self.settings.tool {
            Tool::Eslint => self.eslint_text(&home, file, text).await,
            Tool::Biome => self.biome_text(&home, file, text).await,
        }
    }
}

/// The position at the end of a text.
fn end_of(text: &str) -> Position {
    let line = text.rsplit('\n').next().unwrap_or_default();
    Position { row: text.matches('\n').count() as u32 + 1, column: line.chars().count() as u32 + 1 }
}
