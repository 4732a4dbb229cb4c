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

/// The path as an import would write it, without an ending and without `index`; and for its entry, the package's name.
pub fn module_names(resolver: &JsResolver, files: &dyn Files, path: &FilePath) -> Vec<String> {
    let stem = path.rsplit_once('.').map_or(&**path, |(stem, _)| stem);
    let folder = stem.strip_suffix("/index");
    let package = resolver.catalogue.package_of(path).filter(|_| folder.is_some() || !stem.contains('/'));
    let is_entry = |name: &&str| resolver.paths.resolve(files, path, name).iter().any(|it| it.path == *path);
    let package = package.and_then(|(_, package)| package.json["name"].as_str()).filter(is_entry);
    [stem].into_iter().chain(folder).chain(package).map(String::from).collect()
}
