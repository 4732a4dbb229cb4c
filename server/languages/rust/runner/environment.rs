//! Starts a test binary as cargo would: in its package's folder, with cargo's variables and the configured runner.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Session;
use crate::languages::rust::cargo::{Cargo, Compiled, Script, View};
use crate::languages::rust::layout::TargetKind;
use crate::model::{name_from_text, text_from_name};
use crate::process::Command;

const LIBRARY_PATH: &str = crate::platform::LIBRARY_PATH.0;
/// Since this version of Rust, an integration test also finds its package's programs in variables.
const PROGRAMS_IN_VARIABLES: u32 = 94;

/// As many as libtest would use.
pub fn threads(cargo: &Cargo, view: &View) -> usize {
    let configured = view.settings.variables(&cargo.context);
    let variable = configured.get("RUST_TEST_THREADS").map(String::as_str).or(cargo.context.get("RUST_TEST_THREADS"));
    let asked = cargo.arguments.threads().or_else(|| variable?.parse().ok()).filter(|&threads| threads > 0);
    asked.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
}

fn text(path: &Path) -> String {
    text_from_name(path.as_os_str())
}

impl Session<'_> {
    /// The words that the user has cargo put before this binary.
    pub(super) fn configured_runner(&self, executable: &Path) -> Vec<String> {
        let toolchain = &self.view.toolchain;
        let named =
            toolchain.targets.iter().find(|triple| executable.starts_with(self.metadata.build_folder.join(triple)));
        let triple = named.map_or(toolchain.triple(), String::as_str);
        self.view.settings.runner(triple, &toolchain.cfg, &self.cargo.context, &self.cargo.folder)
    }

    pub(super) fn test_command(&self, compiled: &Compiled, wrapper: &[OsString]) -> Command {
        let executable = compiled.artifact.executable.clone().unwrap_or_default();
        let runner = self.configured_runner(&executable).into_iter().map(|word| name_from_text(&word));
        let mut words = wrapper.iter().cloned().chain(runner).chain([executable.clone().into()]);
        let command =
            Command::new(words.next().unwrap_or_default(), self.package(compiled).folder(), &self.cargo.context);
        let variables = self.variables(compiled, &executable);
        let command = variables.iter().fold(command, |command, (name, value)| command.env(name, name_from_text(value)));
        command.args(words).in_background(self.job.is_background)
    }

    fn variables(&self, compiled: &Compiled, executable: &Path) -> BTreeMap<String, String> {
        let (package, toolchain, context) = (self.package(compiled), &self.view.toolchain, &self.cargo.context);
        let mut variables: BTreeMap<String, String> = toolchain.rustup_variables(context).into_iter().collect();
        variables.extend(self.view.settings.variables(context));
        let mut set = |name: &str, value: &str| drop(variables.insert(name.to_owned(), value.to_owned()));

        let profile = executable.ancestors().nth(2).unwrap_or(executable);
        if let Some(script) = self.script_of(compiled, profile) {
            set("OUT_DIR", &text(&script.run.out_dir));
            script.run.env.iter().for_each(|(name, value)| set(name, value));
        }
        set(LIBRARY_PATH, &self.library_path(profile));
        set("CARGO", &text(&toolchain.program("cargo").unwrap_or_else(|| self.cargo.program.clone())));
        set("CARGO_MANIFEST_DIR", &text(package.folder()));
        set("CARGO_MANIFEST_PATH", &text(&package.manifest_path));
        set("CARGO_PKG_NAME", &package.name);
        set("CARGO_PKG_VERSION", &package.version);
        let version = package.version.split('+').next().unwrap_or_default();
        let (numbers, pre) = version.split_once('-').unwrap_or((version, ""));
        for (part, value) in ["MAJOR", "MINOR", "PATCH", "PRE"].into_iter().zip(numbers.split('.').chain([pre])) {
            set(&format!("CARGO_PKG_VERSION_{part}"), value);
        }
        for field in ["description", "homepage", "license", "license_file", "readme", "repository", "rust_version"] {
            set(&format!("CARGO_PKG_{}", field.to_uppercase()), package.field(field));
        }
        let authors = package.fields.get("authors").and_then(|it| it.as_array()).into_iter().flatten();
        set("CARGO_PKG_AUTHORS", &authors.filter_map(|it| it.as_str()).collect::<Vec<_>>().join(":"));

        let is_integration = matches!(compiled.artifact.target.kind(), TargetKind::Test | TargetKind::Bench);
        if is_integration && toolchain.minor_version() >= PROGRAMS_IN_VARIABLES {
            let own = self.build.compiled.iter().filter(|it| it.package == compiled.package).map(|it| &it.artifact);
            for program in own.filter(|it| it.target.kind() == TargetKind::Binary && !it.profile.test) {
                let path = program.executable.as_deref().map(text).unwrap_or_default();
                set(&format!("CARGO_BIN_EXE_{}", program.target.name), &path);
            }
        }
        variables
    }

    /// A script runs twice if the compiler itself uses the package too. The binary's inputs may tell which run is its own.
    fn script_of(&self, compiled: &Compiled, profile: &Path) -> Option<&Script> {
        let inputs = compiled.entry.as_ref().map_or(&[][..], |entry| &entry.inputs.files);
        let runs = self.build.scripts.iter().filter(|script| script.package == compiled.package);
        runs.max_by_key(|it| {
            (inputs.iter().any(|file| file.starts_with(&it.run.out_dir)), it.run.out_dir.starts_with(profile))
        })
    }

    fn library_path(&self, profile: &Path) -> String {
        let (metadata, toolchain, context) = (self.metadata, &self.view.toolchain, &self.cargo.context);
        let linked = self.build.scripts.iter().flat_map(|script| &script.run.linked_paths);
        let linked = linked.map(|path| PathBuf::from(path.split_once('=').map_or(&**path, |(_, path)| path)));
        let mut folders: Vec<PathBuf> = linked.filter(|path| path.starts_with(profile)).collect();
        folders.sort();
        folders.dedup();
        folders.extend(profile.strip_prefix(&metadata.build_folder).map(|rest| metadata.target_folder.join(rest)));
        folders.push(profile.join("deps"));
        folders.push(toolchain.sysroot.join("lib/rustlib").join(toolchain.triple()).join("lib"));
        folders.extend(toolchain.is_by_rustup.then(|| toolchain.sysroot.join("lib")));
        let inherited = context.get(LIBRARY_PATH).filter(|value| !value.is_empty());
        let usual = crate::platform::LIBRARY_PATH.1;
        let folders = folders.iter().map(|folder| text(folder)).chain(inherited.or(usual).map(str::to_owned));
        folders.collect::<Vec<_>>().join(":")
    }
}
