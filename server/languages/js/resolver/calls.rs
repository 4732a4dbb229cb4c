//! What the search for a symbol's callers needs to know about JavaScript's modules.

use super::JsResolver;
use crate::graph::Files;
use crate::graph::calls::{Module, Modules};
use crate::model::FilePath;

pub struct Specifiers<'a>(pub &'a JsResolver, pub &'a dyn Files);

impl Modules for Specifiers<'_> {
    fn find(&mut self, from: &FilePath, module: &str) -> Module {
        // With a query, a bundler gives something other than the module's exports.
        let targets = if module.contains('?') { Vec::new() } else { self.0.paths.resolve(self.1, from, module) };
        Module { files: targets.into_iter().map(|it| it.path).collect(), loaded: Vec::new() }
    }
}

/// The path as an import would write it, without an ending and without `index`.
pub fn module_names(path: &FilePath) -> Vec<String> {
    let stem = path.rsplit_once('.').map_or(&**path, |(stem, _)| stem);
    [stem].into_iter().chain(stem.strip_suffix("/index")).map(String::from).collect()
}
