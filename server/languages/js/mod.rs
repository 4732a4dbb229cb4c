//! JavaScript and TypeScript, with components and stylesheets: static analysis, Vitest, Jest, `node --test` and linters.

mod analysis;
mod catalogue;
mod drop_in;
mod installed;
mod lint;
mod names;
mod outputs;
mod patterns;
mod resolver;
mod runner;
mod titles;
mod unit;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use self::analysis::Dialect;
use self::catalogue::Catalogue;
pub use self::drop_in::{JEST_DROP_IN, VITEST_DROP_IN};
use self::installed::Installations;
use self::resolver::JsResolver;
use self::runner::Keeper;
use self::unit::JsUnit;
use super::{Host, Language, Unit};
use crate::graph::Resolver;
use crate::model::{Aspect, Config, FilePath};
use crate::syntax::{Grammar, Scope};

pub const MANIFEST: &str = "package.json";

/// One for each grammar. They share their units and their resolver.
struct JavaScript(Dialect, Arc<Shared>);

/// What the units of one workspace have in common. It outlives them.
struct Shared {
    host: Host,
    installations: Installations,
    keeper: Arc<Keeper>,
    resolver: Mutex<Arc<JsResolver>>,
}

pub fn languages(host: &Host) -> impl Iterator<Item = Box<dyn Language>> {
    let (installations, keeper) = Default::default();
    let resolver = Mutex::new(Arc::new(JsResolver::new(Arc::default())));
    let shared = Arc::new(Shared { host: host.clone(), installations, keeper, resolver });
    let dialects = [Dialect::Script, Dialect::TypeScript, Dialect::Component, Dialect::Style];
    dialects.into_iter().map(move |dialect| Box::new(JavaScript(dialect, shared.clone())) as _)
}

impl Language for JavaScript {
    fn grammar(&self) -> &'static dyn Grammar {
        match self.0 {
            Dialect::Script => &Dialect::Script,
            Dialect::TypeScript => &Dialect::TypeScript,
            Dialect::Component => &Dialect::Component,
            Dialect::Style => &Dialect::Style,
        }
    }

    fn is_source(&self, path: &FilePath) -> bool {
        match self.0 {
            Dialect::Script => matches!(names::ending(path), "js" | "jsx" | "mjs" | "cjs" | "tsx"),
            Dialect::TypeScript => matches!(names::ending(path), "ts" | "mts" | "cts"),
            Dialect::Component => names::is_component(path),
            Dialect::Style => names::is_style(path),
        }
    }

    fn may_be_imported(&self, _name: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &FilePath) -> bool {
        self.0 == Dialect::Script && self.1.resolver.lock().catalogue.is_made_from(path)
    }

    fn survey(&self, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
        if self.0 != Dialect::Script || !files.iter().any(|path| names::is_source(path) || path.name() == MANIFEST) {
            return Vec::new();
        }
        let earlier = self.1.resolver.lock().catalogue.clone();
        let catalogue = Arc::new(Catalogue::read(&self.1.host.root, files, config, &earlier));
        *self.1.resolver.lock() = Arc::new(JsResolver::new(catalogue.clone()));
        let unit = |index| Arc::new(JsUnit::new(self.1.clone(), catalogue.clone(), index, config.clone())) as _;
        (0..catalogue.suites.len()).map(unit).collect()
    }

    fn resolver(&self) -> Arc<dyn Resolver> {
        self.1.resolver.lock().clone()
    }

    /// A footprint follows links only for what a type checker reads, or a file that failed to load.
    fn compiled_aspect(&self, _scope: &Scope) -> Option<Aspect> {
        Some(Aspect::Whole)
    }

    fn is_data_to_others(&self) -> bool {
        true
    }

    /// The probe names the places where an import looked, and a change there is noticed by itself.
    fn may_relink(&self, _changed: &FilePath, _file: &FilePath) -> bool {
        false
    }
}
