//! The packages and targets of every Cargo workspace in the root: by cargo's word once trusted, else by the manifests.

use std::collections::BTreeSet;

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
    /// As `rustc --print cfg` writes them: `unix`, `target_os="linux"`. `None` if they are not known.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
