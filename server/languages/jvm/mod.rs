//! Java and Kotlin: static analysis, Maven Surefire and Gradle.

mod analysis;
mod assets;
mod calls;
mod gradle;
mod layout;
mod loose;
mod maven;
mod names;
mod resolver;
mod run;
mod toolchain;
mod unit;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use self::analysis::Dialect;
use self::layout::Layout;
use self::loose::LooseTests;
use self::resolver::JvmResolver;
use self::unit::JvmUnit;
use super::{Host, Language, Unit};
use crate::graph::Resolver;
use crate::model::{Aspect, Config, FilePath};
use crate::syntax::{Grammar, Scope};

struct Jvm {
    dialect: Dialect,
    host: Host,
    /// By dialect.
    resolvers: Arc<Mutex<[Arc<JvmResolver>; 2]>>,
}

pub fn languages(host: &Host) -> [Box<dyn Language>; 2] {
    let resolvers = Arc::default();
    [Dialect::Java, Dialect::Kotlin]
        .map(|dialect| Box::new(Jvm { dialect, host: host.clone(), resolvers: Arc::clone(&resolvers) }) as _)
}

pub fn manifests() -> impl Iterator<Item = &'static str> {
    [maven::MANIFEST].into_iter().chain(gradle::SETTINGS)
}

impl Language for Jvm {
    fn grammar(&self) -> &'static dyn Grammar {
        match self.dialect {
            Dialect::Java => &Dialect::Java,
            Dialect::Kotlin => &Dialect::Kotlin,
        }
    }

    fn is_source(&self, path: &FilePath) -> bool {
        Dialect::of(path) == Some(self.dialect)
    }

    fn may_be_imported(&self, _name: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &FilePath) -> bool {
        let name = path.name();
        self.dialect == Dialect::Java && (name.ends_with(maven::MANIFEST) || gradle::is_script(name))
    }

    fn survey(&self, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
        if self.dialect != Dialect::Java {
            return Vec::new();
        }
        let layout = Arc::new(Layout::survey(files, &|path| self.host.root.read(path)));
        let mut resolvers = self.resolvers.lock();
        if resolvers[0].layout != layout {
            *resolvers = [false, true].map(|is_second| Arc::new(JvmResolver { layout: layout.clone(), is_second }));
        }
        let tested: BTreeSet<usize> = files.iter().filter_map(|path| Some(layout.test_set(path)?.build)).collect();
        let unit = |build| Arc::new(JvmUnit::new(self.host.clone(), layout.clone(), build, config.clone())) as _;
        let loose = LooseTests::new(layout.clone());
        let loose = files.iter().any(|path| loose.claims(path)).then(|| Arc::new(loose) as _);
        super::wanted(tested.into_iter().map(unit).chain(loose), files, config)
    }

    fn resolver(&self) -> Arc<dyn Resolver> {
        self.resolvers.lock()[self.dialect as usize].clone()
    }

    fn compiled_aspect(&self, _scope: &Scope) -> Option<Aspect> {
        Some(Aspect::Whole)
    }
}
