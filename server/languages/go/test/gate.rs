//! The build gate. It remembers in which states each package compiled, so that an edit costs only what it can break.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::GoTest;
use super::inputs::source_endings;
use crate::languages::go::package::Package;
use crate::languages::go::packages::Packages;
use crate::model::{Digest, FileSet, InputKey, read_file};
use crate::store::{decode_note, encode_note};

/// The states that are kept for each package, on average.
const HISTORY: usize = 16;

pub struct Gate<'a> {
    runner: &'a GoTest,
    packages: &'a Packages,
    /// The first `count` packages are the module's own.
    count: usize,
    /// Oldest first.
    passed: Vec<Digest>,
}

impl<'a> Gate<'a> {
    pub fn open(runner: &'a GoTest, packages: &'a Packages, count: usize) -> Gate<'a> {
        let bytes = runner.gate_file().as_deref().and_then(read_file).unwrap_or_default();
        Gate { runner, packages, count, passed: decode_note(&bytes).unwrap_or_default() }
    }

    /// A comment can break its own package, through a directive or `go vet`, but not an importer. There is no state
    /// for a package whose imports are not all known. `others` keeps the hashes of the packages that are not the module's own.
    fn state(&self, index: usize, others: &mut FxHashMap<usize, Digest>) -> Option<Digest> {
        let bytes = |package: &Package| {
            let sources: Vec<_> = package.sources.iter().map(|source| (&source.path, source.content)).collect();
            let exists = |key: &InputKey| key.path().is_some_and(|path| self.runner.host.root.absolute(path).exists());
            let embedded = package.library.embedded.iter().chain(&package.tests.embedded);
            Digest::of_value(&(package.code, sources, embedded.map(|key| (key, exists(key))).collect::<Vec<_>>()))
        };
        let own = &self.packages.all[index];
        let mut digests = vec![self.runner.toolchain.identity, bytes(own)];
        for next in self.packages.closure(index) {
            let package = Some(&self.packages.all[next]).filter(|it| !it.library.is_open)?;
            digests.push(if next < self.count {
                package.code
            } else {
                *others.entry(next).or_insert_with(|| bytes(package))
            });
        }
        (!own.tests.is_open && !self.runner.toolchain.is_redirected()).then(|| Digest::of_value(&digests))
    }

    /// The packages that have not been seen to compile as they are now, each with its state.
    pub fn doubted(&self) -> Vec<(usize, Option<Digest>)> {
        let passed: FxHashSet<&Digest> = self.passed.iter().collect();
        let is_built = |index: &usize| self.packages.all[*index].sources.iter().any(|source| source.is_active);
        let mut others = FxHashMap::default();
        let states = (0..self.count).filter(is_built).map(|index| (index, self.state(index, &mut others)));
        states.filter(|(_, state)| state.is_none_or(|state| !passed.contains(&state))).collect()
    }

    /// Losing this costs only time.
    pub fn remember(&mut self, compiled: Vec<(usize, Option<Digest>)>) {
        let used: FxHashSet<usize> = compiled.iter().flat_map(|(index, _)| self.packages.closure(*index)).collect();
        let is_steady = self.runner.toolchain.is_untouched()
            && used.iter().all(|&index| self.packages.all[index].is_untouched(&self.runner.host.root));
        let Some(path) = self.runner.gate_file().filter(|_| is_steady && !compiled.is_empty()) else { return };
        self.passed.extend(compiled.into_iter().filter_map(|(_, state)| state));
        let kept = &self.passed[self.passed.len().saturating_sub(HISTORY * self.count.max(HISTORY))..];
        let written = encode_note(&kept).and_then(|it| std::fs::write(path, it));
        written.unwrap_or_else(|error| tracing::warn!("cannot note which Go packages compile: {error}"));
    }

    /// All that could make the module stop compiling.
    pub fn inputs(&self) -> Vec<InputKey> {
        let (toolchain, module) = (&self.runner.toolchain, &self.runner.unit.folder);
        let below = if module.is_empty() { String::new() } else { globset::escape(module) + "/" };
        let globs = [format!("{below}**/*.{}", source_endings()), format!("{below}**/go.mod")];
        let mut inputs: Vec<InputKey> = globs.map(FileSet::Glob).map(InputKey::Files).into();
        inputs.extend(toolchain.module.files.iter().cloned().map(InputKey::Bytes));
        inputs.extend(toolchain.facets.iter().map(|(name, _)| InputKey::Tool(self.runner.unit.clone(), name.clone())));
        for (index, package) in self.packages.all.iter().enumerate().filter(|(_, it)| it.published.is_none()) {
            inputs.extend(package.library.embedded.iter().chain(&package.tests.embedded).map(|key| match key {
                InputKey::Bytes(path) => InputKey::Presence(path.clone()),
                key => key.clone(),
            }));
            if index >= self.count {
                let sources = package.sources.iter().map(|source| &source.path);
                inputs.extend(sources.chain(package.native.iter().map(|it| &it.0)).cloned().map(InputKey::Bytes));
                let (folder, glob) = (package.folder.clone(), format!("*.{}", source_endings()));
                inputs.push(InputKey::Entries { folder, glob, except: None });
            }
        }
        inputs
    }
}

impl GoTest {
    fn gate_file(&self) -> Option<PathBuf> {
        let folder = self.host.home.daemon_folder(&self.host.root).ok()?;
        Some(folder.join(format!("go-{}.compiled", Digest::of_value(&self.unit).short())))
    }
}
