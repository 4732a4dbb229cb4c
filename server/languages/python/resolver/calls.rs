//! What the search for a symbol's callers needs to know about Python's modules and about pytest.

use rustc_hash::FxHashMap;

use super::PythonResolver;
use super::modules::Modules;
use super::roots::{Roots, base};
use crate::graph::calls::{self, Calls, Module, Step};
use crate::graph::{Files, Link, Via};
use crate::languages::python::analysis::{OWN_MODULE, qualify};
use crate::model::FilePath;
use crate::syntax::Role;
use crate::syntax::symbols::FILE;

/// Each file has a search path of its own.
pub struct Importers<'a> {
    pub resolver: &'a PythonResolver,
    pub files: &'a dyn Files,
    pub known: FxHashMap<FilePath, Modules<'a>>,
}

impl calls::Modules for Importers<'_> {
    fn find(&mut self, from: &FilePath, module: &str) -> Module {
        if module == OWN_MODULE {
            return Module { files: vec![from.clone()], loaded: Vec::new() };
        }
        let new = || Modules::new(self.files, Roots::of(self.resolver, self.files, from));
        let found = self.known.entry(from.clone()).or_insert_with(new).find(from, module);
        let rival = found.rivals.last().filter(|_| found.files.is_empty());
        Module { files: found.module().or(rival).into_iter().cloned().collect(), loaded: found.files.clone() }
    }

    fn inner(&self, module: &str, name: &str) -> Option<String> {
        Some(qualify(module, name))
    }

    fn copies_imports(&self) -> bool {
        true
    }
}

/// Leads a test to its fixtures, and a test file to its `conftest.py` files and their hooks.
pub fn add(resolver: &PythonResolver, files: &dyn Files, path: &FilePath, links: &[Link], calls: &mut Calls) {
    let mut scopes: FxHashMap<FilePath, FxHashMap<u32, u32>> = FxHashMap::default();
    let mut place = |file: &FilePath, scope: u32| {
        let of_file = scopes.entry(file.clone()).or_insert_with(|| {
            let names = files.names(file).unwrap_or_default();
            names.definitions.iter().zip(0..).filter_map(|(it, index)| Some((it.scope?, index))).collect()
        });
        Some((file.clone(), *of_file.get(&scope)?))
    };
    let has_tests = resolver.collector(path).is_some();
    for link in links.iter().filter(|link| link.via == Via::Import) {
        let role = files.facts(&link.to).and_then(|facts| Some(facts.scopes.get(link.to_scope as usize)?.role));
        let step = match role {
            Some(Role::Fixture { .. }) if has_tests => Step::Now,
            Some(Role::Hook) => Step::Import,
            Some(Role::File) if has_tests && link.from == 0 => Step::Import,
            _ => continue,
        };
        if let Some((from, to)) = place(path, link.from).zip(place(&link.to, link.to_scope)) {
            calls.add(from, to, step);
        }
    }
    let package = path.ancestors().nth(usize::from(path.name() == "__init__.py")).map(|it| it.join("__init__.py"));
    if let Some(package) = package.filter(|it| files.is_file(it)) {
        calls.add((path.clone(), FILE), (package, FILE), Step::Import);
    }
}

/// A folder without an `__init__.py` may be a namespace package, so its name may come first too.
pub fn module_names(files: &dyn Files, path: &FilePath) -> Vec<String> {
    let dotted = |folder: &FilePath| {
        let name = path.below(folder).unwrap_or(path).trim_end_matches(".py");
        name.strip_suffix("/__init__").unwrap_or(name).replace('/', ".")
    };
    let base = base(files, path);
    let source_folder = base.ancestors().find(|it| it.name() == "src").filter(|_| base.name() != "src");
    source_folder.iter().chain([&base, &FilePath::root()]).map(dotted).collect()
}
