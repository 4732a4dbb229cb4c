//! Python: static analysis, the project's interpreter, pytest and Ruff.

mod analysis;
mod drop_in;
mod environment;
mod interpreter;
mod projects;
mod pytest;
mod resolver;
mod ruff;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use self::analysis::PythonGrammar;
pub use self::drop_in::PytestDropIn;
use self::environment::Environments;
use self::interpreter::Locator;
use self::projects::Projects;
use self::resolver::PythonResolver;
use self::unit::PythonUnit;
use super::{Host, Language, Unit};
use crate::graph::Resolver;
use crate::model::{Config, FilePath};
use crate::syntax::Grammar;

pub struct Python(Arc<Shared>);

/// What the units of one workspace have in common.
struct Shared {
    host: Host,
    locator: Locator,
    environments: Environments,
    resolution: Mutex<Resolution>,
    /// By project. They outlive the units, which are made anew whenever a file comes or goes.
    keepers: Mutex<BTreeMap<FilePath, Arc<pytest::Keeper>>>,
}

struct Resolution {
    projects: Arc<Projects>,
    /// By project: the workspace folders that its interpreter has on `sys.path`.
    search_paths: BTreeMap<FilePath, Vec<FilePath>>,
    resolver: Arc<PythonResolver>,
}

impl Resolution {
    fn update(&mut self) {
        let resolver = PythonResolver::new(self.projects.clone(), self.search_paths.clone());
        if *self.resolver != resolver {
            self.resolver = Arc::new(resolver);
        }
    }
}

impl Shared {
    fn set_search_path(&self, project: &FilePath, folders: &[FilePath]) {
        let mut resolution = self.resolution.lock();
        if resolution.search_paths.get(project).map_or(&[][..], Vec::as_slice) != folders {
            resolution.search_paths.insert(project.clone(), folders.to_vec());
            resolution.update();
        }
    }
}

impl Python {
    pub fn new(host: Host) -> Python {
        let resolver = Arc::new(PythonResolver::new(Arc::default(), BTreeMap::new()));
        let resolution = Mutex::new(Resolution { projects: Arc::default(), search_paths: BTreeMap::new(), resolver });
        Python(Arc::new(Shared {
            host,
            locator: Locator::default(),
            environments: Environments::default(),
            resolution,
            keepers: Mutex::default(),
        }))
    }
}

impl Language for Python {
    fn grammar(&self) -> &'static dyn Grammar {
        &PythonGrammar
    }

    fn is_source(&self, path: &FilePath) -> bool {
        path.ends_with(".py")
    }

    fn may_be_imported(&self, name: &str) -> bool {
        [".py", ".pyc", ".so"].iter().any(|ending| name.ends_with(ending))
    }

    fn is_manifest(&self, path: &FilePath) -> bool {
        projects::is_manifest(path)
    }

    fn survey(&self, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
        let mut projects = Projects::discover(files, &|path| self.0.host.root.read(path));
        projects.set_aside_excluded(files, &|path| config.exclude.matches(path));
        let projects = Arc::new(projects);
        let mut resolution = self.0.resolution.lock();
        resolution.projects = projects.clone();
        resolution.update();
        let is_wanted = |folder: &FilePath| projects.all().iter().any(|project| project.folder == *folder);
        self.0.keepers.lock().retain(|folder, _| config.python.warm.is_on() && is_wanted(folder));
        let unit = |index| Arc::new(PythonUnit::new(self.0.clone(), projects.clone(), index, config.clone())) as _;
        (0..projects.all().len()).map(unit).collect()
    }

    fn resolver(&self) -> Arc<dyn Resolver> {
        self.0.resolution.lock().resolver.clone()
    }
}

pub fn manifests() -> impl Iterator<Item = &'static str> {
    pytest::settings::CONFIG_FILES.iter().copied().chain(["setup.py"])
}
