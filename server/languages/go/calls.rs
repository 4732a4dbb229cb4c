//! What the search for a symbol's callers needs to know about Go's packages.

use super::analysis::OWN_PACKAGE;
use super::module::Origin;
use super::names;
use super::resolver::GoResolver;
use crate::graph::Files;
use crate::graph::calls::{Module, Modules};
use crate::model::FilePath;

pub struct Packages<'a>(pub &'a GoResolver, pub &'a dyn Files);

impl Modules for Packages<'_> {
    fn find(&mut self, from: &FilePath, import: &str) -> Module {
        let Packages(resolver, files) = *self;
        let Some((module, platform)) = resolver.module_of(from) else { return Module::default() };
        let sources = |folder: &FilePath, with_tests: bool| {
            let mut sources = resolver.entries(files, folder);
            sources.retain(|it| names::is_go(it) && (with_tests || !names::is_test(it)));
            sources.retain(|it| files.facts(it).is_some_and(|facts| platform.takes(it.name(), &facts)));
            sources
        };
        let folder = from.parent().unwrap_or_default();
        if import == OWN_PACKAGE {
            let (loaded, package) =
                (sources(&folder, names::is_test(from)), |it| Some(files.facts(it)?.package.clone()));
            let own = package(from);
            return Module {
                files: loaded.iter().filter(|it| package(it) == own).cloned().collect(),
                loaded: loaded.clone(),
            };
        }
        let Origin::Local(folders) = module.origin(import, platform.wants_vendor) else { return Module::default() };
        // An external test also sees what the package's own test files export.
        let mut found = folders.iter().map(|it| sources(it, *it == folder));
        let mut found = found.find(|it| !it.is_empty()).unwrap_or_default();
        found.retain(|it| files.facts(it).is_some_and(|facts| !facts.package.ends_with("_test")));
        Module { files: found, loaded: Vec::new() }
    }

    fn passes_on_imports(&self) -> bool {
        false
    }
}

/// The import path, the folder and the package's own name.
pub fn module_names(resolver: &GoResolver, files: &dyn Files, path: &FilePath) -> Vec<String> {
    let folder = path.parent().unwrap_or_default();
    let import_path = resolver.module_of(path).map(|(module, _)| module.import_path(&folder));
    let package = files.facts(path).map(|facts| facts.package.clone());
    import_path.into_iter().chain([folder.as_str().to_owned()]).chain(package).filter(|it| !it.is_empty()).collect()
}
