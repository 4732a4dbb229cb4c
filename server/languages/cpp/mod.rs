//! C and C++: static analysis, and tests that CMake builds and CTest runs.

mod analysis;
mod cmake;
mod ctest;
mod database;
mod index;
mod manifest;
mod names;
mod project;
mod resolver;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::names::MANIFEST;

use self::analysis::CppGrammar;
use self::database::{DATABASE, Database};
use self::manifest::Manifests;
use self::resolver::{CppResolver, ManifestResolver};
use self::unit::CppUnit;
use super::{Host, Language, Unit};
use crate::graph::Resolver;
use crate::model::{Aspect, Config, FilePath, Stamped};
use crate::syntax::{Grammar, Role, Scope};

pub fn languages(host: &Host) -> [Box<dyn Language>; 2] {
    let (resolver, databases, surveyed) = Default::default();
    let shared = Arc::new(Shared { host: host.clone(), resolver, databases, surveyed });
    [Box::new(Cpp(shared)), Box::new(Manifests(Arc::new(ManifestResolver)))]
}

struct Cpp(Arc<Shared>);

/// What the units of one workspace have in common. It outlives them.
struct Shared {
    host: Host,
    resolver: Mutex<Arc<CppResolver>>,
    /// The folders of all projects, and the settings. Nothing in a workspace without C or C++.
    surveyed: Mutex<Option<(Vec<FilePath>, Arc<Config>)>>,
    databases: Mutex<BTreeMap<PathBuf, Stamped<Option<Arc<Database>>>>>,
}

impl Shared {
    /// A build folder is mostly ignored, so no watcher tells when its database changes.
    fn read_databases(&self) {
        let Some((projects, config)) = self.surveyed.lock().clone() else { return };
        let (root, mut known) = (&self.host.root, self.databases.lock());
        let mut read = |folder: &FilePath| {
            let folder = root.absolute(folder);
            let places = [project::user_folder(&folder, &config.cpp), Some(folder.clone()), Some(folder.join("build"))];
            let path = places.into_iter().flatten().map(|place| place.join(DATABASE)).find(|path| path.is_file())?;
            if !known.get(&path).is_some_and(Stamped::holds) {
                let database = Stamped::derive(|stamp| {
                    stamp(&path);
                    Database::read(root, &path).map(Arc::new)
                });
                known.insert(path.clone(), database);
            }
            known[&path].value.clone()
        };
        let projects = projects.iter().map(|folder| (folder.clone(), read(folder))).collect();
        let (new, mut old) = (CppResolver { projects, database: read(&FilePath::root()) }, self.resolver.lock());
        if **old != new {
            *old = Arc::new(new);
        }
    }
}

impl Language for Cpp {
    fn grammar(&self) -> &'static dyn Grammar {
        &CppGrammar
    }

    fn is_source(&self, path: &FilePath) -> bool {
        names::is_source(path)
    }

    fn may_be_imported(&self, _name: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &FilePath) -> bool {
        names::is_cmake(path)
    }

    fn survey(&self, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
        if !files.iter().any(|path| names::is_source(path) || path.name() == MANIFEST) {
            return Vec::new();
        }
        let projects = project::projects(&self.0.host.root, files);
        *self.0.surveyed.lock() = Some((projects.keys().cloned().collect(), config.clone()));
        let tested: Arc<BTreeSet<FilePath>> = Arc::new(projects.into_iter().filter(|it| it.1).map(|it| it.0).collect());
        let is_stray = |path: &FilePath| names::is_test(path) && !path.ancestors().any(|it| tested.contains(&it));
        let strays = files.iter().any(|path| is_stray(path) && !names::is_aside(path)).then_some(None);
        let unit = |folder| Arc::new(CppUnit::new(self.0.clone(), config.clone(), folder, tested.clone())) as _;
        super::wanted(tested.iter().cloned().map(Some).chain(strays).map(unit), files, config)
    }

    fn resolver(&self) -> Arc<dyn Resolver> {
        self.0.read_databases();
        self.0.resolver.lock().clone()
    }

    fn compiled_aspect(&self, scope: &Scope) -> Option<Aspect> {
        Some(if scope.role == Role::Test { Aspect::Body(scope.symbol.clone()) } else { Aspect::Shell })
    }

    /// Other languages build these files into extensions, in ways that only their bytes can stand for.
    fn is_data_to_others(&self) -> bool {
        true
    }
}
