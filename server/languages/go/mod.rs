//! Go: static analysis, `go test`, `go vet` and golangci-lint.

mod analysis;
mod calls;
mod drop_in;
mod embed;
mod flags;
mod linked;
mod lint;
mod manifest;
mod module;
mod names;
mod package;
mod packages;
mod platform;
mod published;
mod reach;
mod resolver;
mod steps;
mod test;
mod toolchain;
mod unit;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use self::analysis::GoGrammar;
pub use self::drop_in::GoDropIn;
use self::flags::BuildFlags;
use self::module::Module;
use self::platform::Platform;
use self::resolver::GoResolver;
pub use self::steps::PACKAGE_VARIABLE;
use self::toolchain::{Toolchain, Toolchains};
use self::unit::GoUnit;
use self::variables::Readers;
use super::{Host, Language, Unit};
use crate::graph::Resolver;
use crate::model::{Aspect, Config, FilePath};
use crate::syntax::{Grammar, Role, Scope};

pub struct Go(Arc<Shared>);

/// What the units of one workspace have in common. It outlives them.
struct Shared {
    host: Host,
    toolchains: Toolchains,
    readers: Arc<Readers>,
    resolver: Mutex<Arc<GoResolver>>,
}

impl Shared {
    fn resolver(&self) -> Arc<GoResolver> {
        self.resolver.lock().clone()
    }

    /// The go command's word replaces what was guessed from the manifests.
    fn adopt(&self, toolchain: &Toolchain) {
        let (mut resolver, folder) = (self.resolver.lock(), toolchain.module.folder());
        let differs = |(module, platform): &(_, _)| *module != toolchain.module || *platform != toolchain.platform;
        if resolver.modules.get(folder).is_some_and(differs) {
            let mut modules = resolver.modules.clone();
            modules.insert(folder.clone(), (toolchain.module.clone(), toolchain.platform.clone()));
            *resolver = Arc::new(GoResolver { modules });
        }
    }
}

impl Go {
    pub fn new(host: Host) -> Go {
        let (toolchains, readers, resolver) = Default::default();
        Go(Arc::new(Shared { host, toolchains, readers, resolver }))
    }
}

impl Language for Go {
    fn grammar(&self) -> &'static dyn Grammar {
        &GoGrammar
    }

    fn is_source(&self, path: &FilePath) -> bool {
        names::is_go(path)
    }

    fn may_be_imported(&self, _name: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &FilePath) -> bool {
        matches!(path.name(), "go.mod" | "go.work" | "modules.txt")
    }

    fn survey(&self, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
        let (root, mut resolver) = (&self.0.host.root, self.0.resolver.lock());
        let guessed = BuildFlags::among(&config.go.test_args).apply(Platform::of_this_machine());
        let (mut modules, mut units) = (BTreeMap::new(), Vec::<Arc<dyn Unit>>::new());
        for manifest in files.iter().filter(|path| path.name() == "go.mod") {
            let folder = manifest.parent().unwrap_or_default();
            // It is often ignored, and may be above the root.
            let work = root.absolute(&folder).ancestors().map(|above| above.join("go.work")).find(|it| it.is_file());
            let module = Arc::new(Module::read(root, &folder, work.map(|path| root.key(path)).as_ref()));
            units.push(Arc::new(GoUnit::new(self.0.clone(), module.clone(), config.clone())));
            // What the go command has said stands until it is asked again, or a run's links would change under it.
            let known = resolver.modules.get(&folder).filter(|(_, platform)| platform.release.is_some()).cloned();
            modules.insert(folder, known.unwrap_or_else(|| (module, guessed.clone())));
        }
        if resolver.modules != modules {
            *resolver = Arc::new(GoResolver { modules });
        }
        units
    }

    fn resolver(&self) -> Arc<dyn Resolver> {
        self.0.resolver()
    }

    fn compiled_aspect(&self, scope: &Scope) -> Option<Aspect> {
        Some(if scope.role == Role::File { Aspect::Shell } else { Aspect::Body(scope.symbol.clone()) })
    }

    fn may_relink(&self, changed: &FilePath, file: &FilePath) -> bool {
        changed.parent() == file.parent() && (names::is_test(file) || !names::is_test(changed))
    }
}

pub fn manifests() -> impl Iterator<Item = &'static str> {
    ["go.mod", "go.work"].into_iter()
}
