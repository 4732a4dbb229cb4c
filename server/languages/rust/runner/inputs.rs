//! What the build shows that the source does not: each package's dependencies, what its build script declared, and the
//! files and variables that rustc read.

use std::collections::BTreeSet;
use std::path::Path;

use super::Session;
use crate::graph::{Files, Resolver, Via};
use crate::languages::Unit;
use crate::languages::rust::MANIFEST;
use crate::languages::rust::cargo::metadata::Target;
use crate::languages::rust::cargo::{Compiled, Script, facets};
use crate::languages::rust::layout::{DependencyKind, TargetId, TargetKind};
use crate::languages::rust::resolver::RustResolver;
use crate::model::{BlindSpot, Effect, FilePath, FileSet, InputKey, Observation, Scope};
use crate::syntax::Reference;

/// Packages that go through all the variables, which no trace shows.
const VARIABLE_LISTERS: &[&str] =
    &["config", "envious", "envy", "figment", "serde-env", "serde-envfile", "serde_env", "twelf"];

pub fn items(scopes: Vec<(FilePath, u32)>) -> impl Iterator<Item = Observation> {
    scopes.into_iter().map(|(file, scope)| Observation::Uses(Scope::Item(file, scope)))
}

/// What counts for all that is built with a package.
fn package_scope(package: usize) -> Scope {
    Scope::Shared(format!("package {package}"))
}

/// What counts for all of a target's tests.
pub fn target_scope(package: usize, target: &Target) -> Scope {
    Scope::Shared(format!("{} {} of package {package}", target.section(), target.name))
}

/// Cargo makes these from the manifest and the place of the build.
fn is_cargo_s(name: &str) -> bool {
    ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_NAME"].iter().any(|start| name.starts_with(start))
        || matches!(name, "CARGO" | "CARGO_PRIMARY_PACKAGE" | "CARGO_TARGET_TMPDIR" | "OUT_DIR")
}

impl Session<'_> {
    pub(super) fn observe_build(&self) {
        let tool = |name| Observation::Input(InputKey::Tool(self.unit.id().clone(), name));
        let mut gate: BTreeSet<InputKey> = BTreeSet::new();
        gate.insert(InputKey::Tool(self.unit.id().clone(), facets::TARGETS.into()));
        gate.insert(self.bytes(&self.metadata.workspace_root.join(MANIFEST)));

        for (place, package) in self.metadata.packages.iter().enumerate() {
            let scope = package_scope(place);
            let needed = package.uses.iter().filter(|it| it.kind != DependencyKind::Development);
            self.observe(&scope, needed.map(|it| Observation::Uses(package_scope(it.package))));
            if package.is_local() {
                self.observe(&scope, [tool(facets::of_package(package))]);
                self.observe(&Scope::Build, [tool(facets::of_package(package)), tool(facets::of_development(package))]);
                gate.insert(self.bytes(&package.manifest_path));
                // Also those that were not built, since a feature or a setting can change that.
                for target in &package.targets {
                    let development = package.uses.iter().filter(|it| it.kind == DependencyKind::Development);
                    let used =
                        development.map(|it| it.package).chain([place]).map(package_scope).map(Observation::Uses);
                    let own = [tool(facets::of_target(package, target)), tool(facets::of_development(package))];
                    self.observe(&target_scope(place, target), used.chain(own));
                }
            } else if VARIABLE_LISTERS.contains(&&*package.name) {
                self.observe(&scope, [Observation::Input(InputKey::Environment)]);
            }
            // No link starts in a package that is not analysed, such as one whose dependency is patched with ours.
            if !package.is_local() || self.root().key(package.folder()).is_outside() {
                self.observe(&scope, package.uses.iter().flat_map(|it| self.whole_library(it.package)));
            }
        }
        for script in &self.build.scripts {
            let inputs = self.script_inputs(script);
            self.observe(&package_scope(script.package), inputs.iter().cloned().map(Observation::Input));
            gate.extend(inputs);
        }
        for compiled in &self.build.compiled {
            let (target, inputs) = (&compiled.artifact.target, self.compiler_inputs(compiled));
            let is_for_others =
                target.kind() == TargetKind::BuildScript || (target.is_library() && !compiled.artifact.profile.test);
            let scope =
                if is_for_others { package_scope(compiled.package) } else { target_scope(compiled.package, target) };
            match self.target_of(compiled) {
                Some(id) => self.observe(&scope, self.beyond_the_graph(compiled, id, &inputs)),
                None => self.observe(&scope, inputs.iter().cloned().map(Observation::Input)),
            }
            gate.extend(inputs);
        }
        self.observe(&Scope::Build, gate.into_iter().map(Observation::Input));
    }

    fn bytes(&self, path: &Path) -> InputKey {
        InputKey::Bytes(self.root().key(path))
    }

    fn script_inputs(&self, script: &Script) -> Vec<InputKey> {
        let folder = self.root().key(self.metadata.packages[script.package].folder());
        let whole = (script.takes_package && !folder.is_outside()).then_some(InputKey::Files(FileSet::Below(folder)));
        if script.declares_nothing && whole.is_some() {
            return Vec::from_iter(whole);
        }
        let files = script.files.iter().map(|file| self.bytes(file));
        let folders = script.folders.iter().map(|folder| InputKey::Listing(self.root().key(folder)));
        let variables = script.variables.iter().filter(|name| !is_cargo_s(name)).cloned().map(InputKey::Variable);
        files.chain(folders).chain(variables).chain(whole).collect()
    }

    fn compiler_inputs(&self, compiled: &Compiled) -> Vec<InputKey> {
        let Some(inputs) = compiled.entry.as_ref().map(|entry| &entry.inputs) else {
            return Vec::from_iter(
                self.package(compiled).is_local().then(|| InputKey::Files(FileSet::Below(FilePath::root()))),
            );
        };
        let files = inputs.files.iter().filter(|file| !self.metadata.is_output(file)).map(|file| self.bytes(file));
        files.chain(inputs.variables.iter().filter(|name| !is_cargo_s(name)).cloned().map(InputKey::Variable)).collect()
    }

    /// Those of a target's inputs that the graph leads no test to, and the programs that the compiler runs.
    fn beyond_the_graph(&self, compiled: &Compiled, id: TargetId, inputs: &[InputKey]) -> Vec<Observation> {
        let kind = compiled.artifact.target.kind();
        let mut observations = Vec::new();
        if matches!(kind, TargetKind::BuildScript | TargetKind::ProcMacro) && !compiled.artifact.profile.test {
            observations.extend(items(self.crates.program(id)));
        }
        if compiled.entry.is_none() {
            let file = &self.crates.layout().target_at(id).root;
            let spot = BlindSpot::new(file, 1, "unknown-build-inputs", Effect::Widened, "run `cargo clean`");
            observations.push(Observation::Unobserved { spot, instead: inputs.to_vec() });
            return observations;
        }

        let files = self.crates.files(id);
        let mut unknown: BTreeSet<&InputKey> = inputs.iter().collect();
        files.iter().for_each(|file| _ = unknown.remove(&InputKey::Bytes(file.clone())));
        let resolver = RustResolver::new(self.crates.layout().clone());
        for file in &files {
            let Some(facts) = self.job.sources.facts(file).filter(|_| !unknown.is_empty()) else { continue };
            let mut embeds = false;
            for reference in facts.scopes.iter().flat_map(|scope| &scope.references) {
                embeds |= matches!(reference, Reference::Embed(_));
                if let Reference::Variable(name) = reference {
                    unknown.remove(&InputKey::Variable(name.clone()));
                }
            }
            for link in if embeds { resolver.links(self.job.sources, file, &facts) } else { Vec::new() } {
                unknown.retain(|key| link.via != Via::Embed || key.path() != Some(&link.to));
            }
        }
        // Source that the graph does not know may call anything.
        if unknown.iter().filter_map(|key| key.path()).any(|path| path.ends_with(".rs")) {
            let used = self.package(compiled).uses.iter().map(|it| it.package).chain([compiled.package]);
            observations.extend(self.whole_target(id).into_iter().chain(used.flat_map(|it| self.whole_library(it))));
        }
        observations.extend(unknown.into_iter().cloned().map(Observation::Input));
        observations
    }

    pub(super) fn whole_target(&self, id: TargetId) -> Vec<Observation> {
        let scopes = |file: FilePath| {
            let count = self.job.sources.facts(&file).map_or(1, |facts| facts.scopes.len() as u32);
            (0..count).map(move |scope| (file.clone(), scope))
        };
        items(self.crates.files(id).into_iter().flat_map(scopes).collect()).collect()
    }

    fn whole_library(&self, package: usize) -> Vec<Observation> {
        let package = &self.metadata.packages[package];
        let library = package.targets.iter().find(|target| target.is_library());
        library.and_then(|library| self.id_of(package, library)).map(|id| self.whole_target(id)).unwrap_or_default()
    }
}
