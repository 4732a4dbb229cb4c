//! Turns a Python file's references into links, as the import system and pytest would follow them.

mod calls;
mod data;
mod fixtures;
mod modules;
mod roots;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::modules::Modules;
use self::roots::Roots;
use super::analysis::qualify;
use super::projects::{Project, Projects};
use crate::graph::calls::Calls;
use crate::graph::{Files, Link, Resolver, Via};
use crate::model::{Digest, FilePath};
use crate::syntax::{Facts, Reference, Role};

#[derive(Debug, PartialEq)]
pub struct PythonResolver {
    projects: Arc<Projects>,
    search_paths: BTreeMap<FilePath, Vec<FilePath>>,
}

impl PythonResolver {
    /// `search_paths` holds, by project folder, the workspace's folders that its interpreter has on `sys.path`.
    pub fn new(projects: Arc<Projects>, search_paths: BTreeMap<FilePath, Vec<FilePath>>) -> Self {
        PythonResolver { projects, search_paths }
    }

    /// The project that collects tests from a file, if one does.
    fn collector(&self, path: &FilePath) -> Option<&Project> {
        self.projects.owner(path).filter(|it| it.is_test_file(path))
    }
}

impl Resolver for PythonResolver {
    fn name(&self) -> &'static str {
        "python"
    }

    fn identity(&self) -> Option<Digest> {
        Some(Digest::of(format!("{self:?}")))
    }

    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let modules = Modules::new(files, Roots::of(self, files, path));
        let mut linker = Linker { resolver: self, files, path, facts, modules, links: Vec::new() };
        linker.own_package();
        linker.own_scopes();
        for (from, scope) in facts.scopes.iter().enumerate() {
            scope.references.iter().for_each(|it| linker.reference(from, it));
        }
        fixtures::link(&mut linker);

        let mut links = linker.links;
        links.retain(|it| it.to != *path || it.via == Via::Data || (it.to_scope != 0 && it.to_scope != it.from));
        links.sort_unstable();
        links.dedup();
        links
    }

    fn modules<'a>(&'a self, files: &'a dyn Files) -> Option<Box<dyn crate::graph::calls::Modules + 'a>> {
        Some(Box::new(calls::Importers { resolver: self, files, known: Default::default() }))
    }

    fn add_calls(&self, files: &dyn Files, path: &FilePath, links: &[Link], calls: &mut Calls) {
        calls::add(self, files, path, links, calls);
    }

    fn module_names(&self, files: &dyn Files, path: &FilePath) -> Vec<String> {
        calls::module_names(files, path)
    }
}

/// Gathers the links of one file.
struct Linker<'a> {
    resolver: &'a PythonResolver,
    files: &'a dyn Files,
    path: &'a FilePath,
    facts: &'a Facts,
    modules: Modules<'a>,
    links: Vec<Link>,
}

impl Linker<'_> {
    fn add(&mut self, from: usize, to: &FilePath, to_scope: usize, via: Via) {
        self.links.push(Link { from: from as u32, to: to.clone(), to_scope: to_scope as u32, via });
    }

    fn own_package(&mut self) {
        let package = self.path.ancestors().nth(usize::from(self.path.name() == "__init__.py"));
        if let Some(init) = package.map(|it| it.join("__init__.py")).filter(|it| self.files.is_file(it)) {
            self.add(0, &init, 0, Via::Import);
        }
    }

    /// A scope depends on its suite. What nobody has to ask for, or what is no test after all, counts for the scope
    /// around it.
    fn own_scopes(&mut self) {
        let collected = self.resolver.collector(self.path).map(|it| it.tests(self.facts)).unwrap_or_default();
        let is_collected = |index: usize| collected.binary_search(&index).is_ok();
        for (index, scope) in self.facts.scopes.iter().enumerate().skip(1) {
            let parent = scope.parent as usize;
            self.add(index, self.path, parent, Via::Import);
            let counts_for_parent = match scope.role {
                Role::Test | Role::Suite => !is_collected(index),
                // A class that pytest does not collect may be registered as a plugin.
                Role::Fixture { automatic } => automatic || (parent != 0 && !is_collected(parent)),
                Role::Hook | Role::Deferred => true,
                Role::File | Role::Helper | Role::Loading => false,
            };
            if counts_for_parent {
                self.add(parent, self.path, index, Via::Import);
            }
        }
    }

    fn reference(&mut self, from: usize, reference: &Reference) {
        match reference {
            Reference::Import { module, name, .. } => self.import(from, module, name.as_deref()),
            Reference::Member(name) => self.name(from, name, Via::Import),
            Reference::Mock(name) => self.name(from, name, Via::Mock),
            Reference::Plugin(name) => self.load(from, name),
            Reference::ImportPrefix(prefix) => {
                for module in self.modules.starting_with(self.path, prefix) {
                    self.add(from, &module, 0, Via::Guess);
                }
            }
            Reference::Scope(index) => self.add(from, self.path, *index as usize, Via::Import),
            Reference::Data(location) | Reference::Embed(location) => {
                for file in data::files(self, location) {
                    self.add(from, &file, 0, Via::Data);
                }
            }
            Reference::Script(location) => {
                let scripts = data::files(self, location);
                let via = if location.glob.contains('*') { Via::Guess } else { Via::Import };
                scripts.iter().for_each(|it| self.add(from, it, 0, via));
            }
            Reference::Fixture(_) | Reference::Base(_) | Reference::Variable(_) | Reference::Unknown(_) => {}
            Reference::Provides(_) | Reference::Consumes(_) | Reference::Modules(_) => {}
        }
    }

    fn import(&mut self, from: usize, module: &str, name: Option<&str>) {
        match name {
            Some("*") => {
                self.name(from, module, Via::Import);
                let package = self.modules.find(self.path, module).module().and_then(|it| self.files.facts(it));
                for export in package.iter().flat_map(|it| &it.exports) {
                    self.load(from, &qualify(module, export));
                }
            }
            Some(name) => self.name(from, &qualify(module, name), Via::Import),
            None => self.name(from, module, Via::Import),
        }
    }

    /// Links the modules that are loaded on the way to a name, but nothing that is defined in them.
    fn load(&mut self, from: usize, name: &str) {
        for file in &self.modules.find(self.path, name).files {
            self.add(from, file, 0, Via::Import);
        }
    }

    /// Links the modules on the way to a name, and the definitions that it reaches and their file's scope leaves out.
    fn name(&mut self, from: usize, name: &str, via: Via) {
        let found = self.modules.find(self.path, name);
        found.files.iter().chain(&found.rivals).for_each(|it| self.add(from, it, 0, via));
        let Some(module) = found.last.as_ref().filter(|it| *it != self.path) else { return };
        let Some(facts) = self.files.facts(module) else { return };
        let has_tests = self.resolver.collector(module).is_some();
        let mut is_reached = vec![false; facts.scopes.len()];
        for (index, scope) in facts.scopes.iter().enumerate().skip(1) {
            let is_left_out =
                scope.role == Role::Helper || (has_tests && matches!(scope.role, Role::Test | Role::Suite));
            is_reached[index] = is_reached[scope.parent as usize]
                || (scope.parent == 0 && is_left_out && found.rest.as_ref().is_none_or(|it| *it == scope.symbol));
            if is_reached[index] {
                self.add(from, module, index, via);
            }
        }
    }
}
