//! Crates that other languages load once they are built: Python extensions and WebAssembly packages.
//!
//! Their tests run what was last built, which need not be today's source. `ledger` tells, and `runner` acts on it.

mod crates;
mod ledger;
mod products;
mod rebuild;
mod runner;
mod sieve;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::bytes::Regex;

pub use self::products::{Kind, Product};
pub use self::runner::{Loader, guarded};

use self::crates::Crates;
use self::ledger::Ledger;
use super::holds;
use crate::graph::{Bridge, Linked};
use crate::model::{Config, FilePath, Root, UnitId};
use crate::syntax::ports::Port;

#[derive(Debug, Default)]
pub struct Builds {
    crates: Mutex<Arc<Crates>>,
    /// With the graph's revision when their users were found.
    products: Mutex<(u64, Arc<[Product]>)>,
    ledger: Ledger,
    /// For each unit, the builds that an earlier state of the sources has left behind.
    outdated: Mutex<BTreeMap<UnitId, Vec<String>>>,
    /// Held while a build runs, since several units may need the same one.
    building: tokio::sync::Mutex<()>,
}

impl Builds {
    pub(super) fn survey(&self, root: &Root, files: &BTreeSet<FilePath>, config: &Config) -> Arc<dyn Bridge> {
        let (found, mut known) = (Crates::read(root, files, config), self.crates.lock());
        if **known != found {
            *known = Arc::new(found);
            *self.products.lock() = Default::default();
        }
        known.clone()
    }

    /// Call whenever a file may have changed. `revision` is that of the graph's links.
    pub fn refresh(&self, files: &dyn Linked, revision: u64) {
        let (seen, known) = self.products.lock().clone();
        let mut products = known.to_vec();
        if seen != revision {
            products = products::with_users(&self.crates.lock(), files);
        }
        products.iter_mut().for_each(|product| product.hash(files));
        *self.products.lock() = (revision, products.into());
    }

    pub fn warnings(&self, unit: &UnitId) -> Vec<String> {
        self.outdated.lock().get(unit).cloned().unwrap_or_default()
    }

    pub fn products(&self) -> Arc<[Product]> {
        self.products.lock().1.clone()
    }
}

/// What a Rust file offers to Python and JavaScript.
pub fn rust_ports(source: &[u8]) -> Vec<Port> {
    static MODULE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?m)^\s*(#\[[^\]]*\bpymodule\b[^\]]*\](?:\s*(?:#\[[^\]]*\]|//.*))*)\s*(?:pub\S*\s+)?(?:fn|mod)\s+(\w+)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\bname\s*=\s*"(\w+)""#).expect("the pattern is valid"));
    let modules = holds(source, "pymodule").then(|| MODULE.captures_iter(source)).into_iter().flatten().map(|found| {
        let renamed = NAME.captures(&found[1]);
        Port::Extension(String::from_utf8_lossy(renamed.as_ref().map_or(&found[2], |it| &it[1])).into())
    });
    modules
        .chain((holds(source, "wasm_bindgen]") || holds(source, "wasm_bindgen(")).then_some(Port::WebAssembly))
        .collect()
}
