//! Rust: static analysis, cargo, libtest and Clippy.

mod analysis;
mod cargo;
mod clippy;
mod drop_in;
mod layout;
mod manifests;
mod resolver;
mod runner;
mod steps;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use self::analysis::RustGrammar;
use self::cargo::{Answer, Ledger, Views};
pub use self::drop_in::CargoDropIn;
use self::layout::Layout;
use self::manifests::Workspace;
pub use self::manifests::{Library, MANIFEST, libraries, parse as parse_manifest};
use self::resolver::RustResolver;
pub use self::steps::{PACKAGE_VARIABLE, step};
use self::unit::RustUnit;
use super::{Host, Language, Unit};
use crate::graph::Resolver;
use crate::model::{Aspect, Config, FilePath};
use crate::syntax::{Grammar, Scope};

pub struct Rust(Arc<Shared>);

/// What the units of one root have in common.
struct Shared {
    host: Host,
    ledger: Ledger,
    resolution: Mutex<Resolution>,
}

/// What is known of one Cargo workspace. It outlives the units, which are made anew whenever a file comes or goes, for as
/// long as the manifests describe the same packages.
struct Memory {
    workspace: Arc<Workspace>,
    views: Views,
    /// Cargo's last word on the packages.
    answer: Mutex<Option<Answer>>,
    /// The folders of the packages within the root that it builds, or has built.
    built: Mutex<BTreeSet<FilePath>>,
    rustdoc: runner::RustdocMemory,
}

struct Resolution {
    memories: BTreeMap<FilePath, Arc<Memory>>,
    layout: Arc<Layout>,
    resolver: Arc<RustResolver>,
}

impl Memory {
    fn new(workspace: Workspace) -> Memory {
        let folders = workspace.members.iter().flat_map(|it| it.folders.iter().flatten().chain([&it.package.folder]));
        let (built, (views, answer, rustdoc)) = (Mutex::new(folders.cloned().collect()), Default::default());
        Memory { workspace: Arc::new(workspace), views, answer, built, rustdoc }
    }
}

impl Resolution {
    fn update(&mut self) {
        let answers: Vec<_> = self.memories.values().map(|it| (&it.workspace, it.answer.lock().clone())).collect();
        let answered = |wants_members: bool| {
            answers.iter().flat_map(move |(workspace, answer)| {
                let packages = answer.iter().flat_map(|answer| answer.iter());
                packages
                    .filter(move |(_, is_member)| *is_member == wants_members)
                    .map(|(it, _)| (&workspace.folder, it))
            })
        };
        let read = answers.iter().flat_map(|(workspace, _)| workspace.members.iter().map(|it| (&workspace.folder, it)));
        let layout = Layout::join(answered(true).chain(read).chain(answered(false)));
        if *self.layout != layout {
            self.layout = Arc::new(layout);
            self.resolver = Arc::new(RustResolver::new(self.layout.clone()));
        }
    }
}

impl Shared {
    fn set_answer(&self, memory: &Memory, answer: &Answer) {
        let before = memory.answer.lock().replace(answer.clone());
        if before.is_none_or(|before| !Arc::ptr_eq(&before, answer)) {
            memory.built.lock().extend(answer.iter().map(|(it, _)| it.package.folder.clone()));
            self.resolution.lock().update();
        }
    }
}

impl Rust {
    pub fn new(host: Host) -> Rust {
        let layout: Arc<Layout> = Arc::default();
        let resolver = Arc::new(RustResolver::new(layout.clone()));
        let resolution = Mutex::new(Resolution { memories: BTreeMap::new(), layout, resolver });
        Rust(Arc::new(Shared { host, ledger: Ledger::default(), resolution }))
    }
}

impl Language for Rust {
    fn grammar(&self) -> &'static dyn Grammar {
        &RustGrammar
    }

    fn is_source(&self, path: &FilePath) -> bool {
        path.ends_with(".rs")
    }

    fn may_be_imported(&self, _name: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &FilePath) -> bool {
        path.name() == MANIFEST
    }

    fn survey(&self, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
        let mut workspaces = manifests::discover(&self.0.host.root, files);
        workspaces.iter_mut().for_each(|it| it.on_request |= config.exclude.matches(&it.folder.join(MANIFEST)));
        let mut resolution = self.0.resolution.lock();
        let remember = |workspace: Workspace| {
            let known =
                resolution.memories.get(&workspace.folder).filter(|known| *known.workspace == workspace).cloned();
            (workspace.folder.clone(), known.unwrap_or_else(|| Arc::new(Memory::new(workspace))))
        };
        resolution.memories = workspaces.into_iter().map(remember).collect();
        resolution.update();

        let mut owners = BTreeMap::new();
        for (folder, memory) in &resolution.memories {
            owners.insert(folder.clone(), folder.clone());
            owners.extend(memory.workspace.members.iter().map(|it| (it.package.folder.clone(), folder.clone())));
        }
        let owners = Arc::new(owners);
        let unit = |memory: &Arc<Memory>| {
            Arc::new(RustUnit::new(self.0.clone(), memory.clone(), owners.clone(), config.clone())) as _
        };
        resolution.memories.values().map(unit).collect()
    }

    fn resolver(&self) -> Arc<dyn Resolver> {
        self.0.resolution.lock().resolver.clone()
    }

    fn compiled_aspect(&self, scope: &Scope) -> Option<Aspect> {
        Some(analysis::aspect(scope))
    }
}
