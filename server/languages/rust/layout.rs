//! The packages and targets of every Cargo workspace in the root: by cargo's word once trusted, else by the manifests.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::FilePath;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// Members, and the path dependencies within the root.
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    pub folder: FilePath,
    pub edition: u16,
    /// Those that `cargo test` turns on. `None` if they are not known, and any may be on.
    pub features: Option<BTreeSet<String>>,
    /// As `rustc --print cfg` writes them: `unix`, `target_os="linux"`. `None` if they are not known. The
    /// project's flags and profile are not applied, so only those that name the platform are certain.
    pub cfg: Option<BTreeSet<String>>,
    pub targets: Vec<Target>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub kind: TargetKind,
    pub name: String,
    pub root: FilePath,
    /// `cargo test` runs it.
    pub is_tested: bool,
    pub has_doctests: bool,
    pub has_harness: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TargetKind {
    Library,
    ProcMacro,
    Binary,
    Test,
    Example,
    Bench,
    BuildScript,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// What the source calls it.
    pub name: String,
    /// An index into `Layout::packages`. `None` for one from a registry or from outside the root.
    pub package: Option<usize>,
    pub kind: DependencyKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DependencyKind {
    Normal,
    Development,
    Build,
}

/// Indices into `Layout::packages` and `Package::targets`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub package: usize,
    pub target: usize,
}

/// A package that has no place in a layout yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    pub package: Package,
    /// For each of its dependencies, the folder within the root.
    pub folders: Vec<Option<FilePath>>,
}

impl Described {
    /// In one order, whoever described it.
    pub fn sorted(mut self) -> Described {
        self.package.targets.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        let mut both: Vec<_> = self.package.dependencies.into_iter().zip(self.folders).collect();
        both.sort_by(|(a, _), (b, _)| (&a.name, a.kind).cmp(&(&b.name, b.kind)));
        both.dedup();
        (self.package.dependencies, self.folders) = both.into_iter().unzip();
        self
    }
}

impl Layout {
    /// Each package comes with the workspace that describes it. Of two for one folder, the first counts.
    pub fn join<'a>(described: impl Iterator<Item = (&'a FilePath, &'a Described)>) -> Layout {
        let mut by_folder = BTreeMap::new();
        for (workspace, it) in described {
            by_folder.entry(&it.package.folder).or_insert((workspace, it));
        }
        let places: BTreeMap<&FilePath, usize> = by_folder.keys().copied().zip(0..).collect();
        let (mut packages, mut shared) = (Vec::new(), Vec::new());
        for (workspace, it) in by_folder.values() {
            let mut package = it.package.clone();
            for (dependency, folder) in package.dependencies.iter_mut().zip(&it.folders) {
                dependency.package = folder.as_ref().and_then(|folder| places.get(folder).copied());
                let other = folder.as_ref().and_then(|folder| by_folder.get(folder));
                shared.extend(dependency.package.filter(|_| other.is_some_and(|(other, _)| other != workspace)));
            }
            packages.push(package);
        }
        // Another workspace builds these too, with features and flags of its own.
        let mut seen = BTreeSet::new();
        while let Some(index) = shared.pop() {
            if seen.insert(index) {
                let package: &mut Package = &mut packages[index];
                (package.features, package.cfg) = (None, None);
                shared.extend(package.dependencies.iter().filter_map(|dependency| dependency.package));
            }
        }
        Layout { packages }
    }

    pub fn target_at(&self, id: TargetId) -> &Target {
        &self.packages[id.package].targets[id.target]
    }

    pub fn find_target(&self, folder: &FilePath, kind: TargetKind, name: &str) -> Option<TargetId> {
        let package = self.packages.binary_search_by(|package| package.folder.cmp(folder)).ok()?;
        let target = self.packages[package].targets.iter().position(|it| it.kind == kind && it.name == name)?;
        Some(TargetId { package, target })
    }
}
