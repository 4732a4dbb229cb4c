//! The crates, modules and items that the compiler sees. A file is here once for each place where it is mounted.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::Files;
use crate::languages::rust::layout::{DependencyKind, Layout, Package, Target, TargetId, TargetKind};
use crate::model::FilePath;
use crate::syntax::items::{Item, Kind};
use crate::syntax::{Facts, Scope};

pub type CrateId = usize;
pub type ModuleId = usize;
pub type MountId = usize;
pub type NodeId = usize;
pub type ImportId = usize;

pub struct Tree<'a> {
    pub layout: &'a Layout,
    pub files: &'a dyn Files,
    pub sources: &'a BTreeMap<FilePath, Arc<Facts>>,
    pub crates: Vec<Crate<'a>>,
    pub modules: Vec<Module<'a>>,
    pub mounts: Vec<Mount<'a>>,
    pub nodes: Vec<Node<'a>>,
    pub imports: Vec<Import<'a>>,
    /// By name and by the module that binds it.
    pub entries: FxHashMap<&'a str, BTreeMap<ModuleId, Vec<Entry>>>,
    /// `macro_rules` by name, each with the outermost module that sees it.
    pub textual: FxHashMap<&'a str, Vec<(ModuleId, NodeId)>>,
    /// By a variant's name, the globs of the enums that have it.
    pub variants: FxHashMap<&'a str, Vec<ImportId>>,
    pub mount_counts: FxHashMap<(CrateId, FilePath), usize>,
    /// Each invocation with the macros whose definitions have been added in its place.
    pub expanded: FxHashSet<(NodeId, NodeId)>,
}

pub struct Crate<'a> {
    pub target: TargetId,
    pub root: ModuleId,
    /// Where a library's doctests stand: outside it, in a crate with no items.
    pub doctests: Option<ModuleId>,
    /// `None` for a crate outside the workspace.
    pub externs: BTreeMap<String, Option<CrateId>>,
    pub build_script: Option<CrateId>,
    /// The imports that bring in every macro of a crate.
    pub macro_uses: Vec<ImportId>,
    pub package: &'a Package,
}

#[derive(Default)]
pub struct Module<'a> {
    pub krate: CrateId,
    pub parent: Option<ModuleId>,
    pub name: &'a str,
    /// The `mod` item, or the invocation that wrote it.
    pub node: Option<NodeId>,
    /// Its files. An inline module has none.
    pub mounts: Vec<MountId>,
    pub children: Vec<ModuleId>,
    pub nodes: Vec<NodeId>,
    pub imports: Vec<ImportId>,
    /// Where its `macro_rules` are seen from: itself, or further out with `#[macro_use]`.
    pub macro_home: ModuleId,
    /// The modules that its globs lead to, at any remove.
    pub reach: BTreeMap<ModuleId, Step>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Step {
    /// The last glob on the way.
    pub glob: ImportId,
    pub sees_private: bool,
}

pub struct Mount<'a> {
    pub path: &'a FilePath,
    pub module: ModuleId,
    /// The `mod` item or the `include!`.
    pub by: Option<NodeId>,
    /// By scope. `None` for what `cfg` turns off.
    pub nodes: Vec<Option<NodeId>>,
}

pub struct Node<'a> {
    pub item: &'a Item,
    pub scope: &'a Scope,
    pub index: u32,
    pub mount: MountId,
    pub module: ModuleId,
    /// The inline module, invocation or `include!` that it stands in.
    pub parent: Option<NodeId>,
    pub children: Vec<NodeId>,
    pub needs_test: bool,
    pub defines_macro: bool,
    /// Where a `mod` item here looks for its file, and what its `#[path]` is relative to.
    pub folders: (FilePath, FilePath),
    /// The files that it mounts or includes as source.
    pub mounts: Vec<MountId>,
    /// Those that have no facts, because they are missing, ignored or not named `.rs`.
    pub unread: Vec<FilePath>,
}

pub struct Import<'a> {
    pub node: NodeId,
    pub module: ModuleId,
    pub path: &'a str,
    pub name: &'a str,
    /// What `$crate` means in it.
    pub home: CrateId,
    pub is_public: bool,
    pub targets: Vec<Definition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Definition {
    Module(ModuleId),
    Node(NodeId),
    /// Outside the workspace, or written by a macro that cannot be read.
    Foreign,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    Defined { definition: Definition, is_public: bool },
    Imported(ImportId),
}

impl<'a> Tree<'a> {
    pub fn new(layout: &'a Layout, files: &'a dyn Files, sources: &'a BTreeMap<FilePath, Arc<Facts>>) -> Tree<'a> {
        let (crates, modules, mounts, nodes, imports, entries, textual, mount_counts, expanded) = Default::default();
        let mut tree = Tree {
            layout,
            files,
            sources,
            crates,
            modules,
            mounts,
            nodes,
            imports,
            entries,
            textual,
            variants: FxHashMap::default(),
            mount_counts,
            expanded,
        };
        tree.add_crates();
        tree.mount_roots();
        tree.resolve_imports();
        // A macro may write a module that defines a macro.
        while tree.expand_invocations() {
            tree.resolve_imports();
        }
        for import in tree.imports.iter_mut().filter(|it| it.targets.is_empty()) {
            import.targets.push(Definition::Foreign);
        }
        tree
    }

    fn add_crates(&mut self) {
        let packages = &self.layout.packages;
        let count_on = |next: &mut usize, it: &Package| Some(std::mem::replace(next, *next + it.targets.len()));
        let firsts: Vec<CrateId> = packages.iter().scan(0, count_on).collect();
        let find = |package: usize, kinds: &[TargetKind]| {
            Some(firsts.get(package)? + packages[package].targets.iter().position(|it| kinds.contains(&it.kind))?)
        };
        let library = |package| find(package, &[TargetKind::Library, TargetKind::ProcMacro]);
        for (index, package) in packages.iter().enumerate() {
            for (target, Target { kind, .. }) in package.targets.iter().enumerate() {
                let is_script = *kind == TargetKind::BuildScript;
                let standard = ["std", "core", "alloc", "proc_macro"].map(|it| (it.to_owned(), None));
                let mut externs = BTreeMap::from(standard);
                for dependency in
                    package.dependencies.iter().filter(|it| (it.kind == DependencyKind::Build) == is_script)
                {
                    let known = externs.entry(dependency.name.replace('-', "_")).or_default();
                    *known = known.or(dependency.package.and_then(library));
                }
                if let Some(own) = library(index).filter(|_| !is_script) {
                    let name = package.targets[own - firsts[index]].name.replace('-', "_");
                    externs.insert(name, Some(own));
                }
                let (id, root) = (self.crates.len(), self.add_module(self.crates.len(), None));
                let doctests = (library(index) == Some(id)).then(|| self.add_module(id, None));
                let build_script = find(index, &[TargetKind::BuildScript]).filter(|_| !is_script);
                let target = TargetId { package: index, target };
                self.crates.push(Crate {
                    target,
                    root,
                    doctests,
                    externs,
                    build_script,
                    macro_uses: Vec::new(),
                    package,
                });
            }
        }
    }

    pub fn add_module(&mut self, krate: CrateId, parent: Option<ModuleId>) -> ModuleId {
        let id = self.modules.len();
        self.modules.push(Module { krate, parent, macro_home: id, ..Module::default() });
        parent.into_iter().for_each(|parent| self.modules[parent].children.push(id));
        id
    }

    pub fn add_entry(&mut self, module: ModuleId, name: &'a str, entry: Entry) {
        let entries = self.entries.entry(name).or_default().entry(module).or_default();
        if entries.last() != Some(&entry) {
            entries.push(entry);
        }
    }

    pub fn kind(&self, node: NodeId) -> Kind {
        self.nodes[node].item.kind
    }

    pub fn crate_of(&self, node: NodeId) -> CrateId {
        self.modules[self.nodes[node].module].krate
    }

    pub fn target(&self, krate: CrateId) -> &'a Target {
        &self.crates[krate].package.targets[self.crates[krate].target.target]
    }

    /// A module and those around it.
    pub fn outwards(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(Some(module), |&it| self.modules[it].parent)
    }

    /// One of the scopes that every file has.
    pub fn fixed(&self, mount: MountId, scope: usize) -> Option<NodeId> {
        *self.mounts[mount].nodes.get(scope)?
    }

    pub fn fixed_in_root(&self, krate: CrateId, scope: usize) -> Option<NodeId> {
        self.fixed(*self.modules[self.crates[krate].root].mounts.first()?, scope)
    }

    /// The item that a node stands in, or that mounts its file, and so on up to the crate's root.
    pub fn holders(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let holder = |&it: &NodeId| self.nodes[it].parent.or(self.mounts[self.nodes[it].mount].by);
        std::iter::successors(holder(&node), holder)
    }

    pub fn dependencies(&self, krate: CrateId) -> impl Iterator<Item = CrateId> {
        self.crates[krate].externs.values().flatten().copied().filter(move |&it| it != krate)
    }

    /// A crate and all that it depends on in the workspace.
    pub fn linked_crates(&self, krate: CrateId) -> FxHashSet<CrateId> {
        let (mut found, mut pending) = (FxHashSet::from_iter([krate]), vec![krate]);
        while let Some(next) = pending.pop() {
            pending.extend(self.dependencies(next).filter(|&it| found.insert(it)));
        }
        found
    }
}
