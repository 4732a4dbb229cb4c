//! Links a file to the other files of its package, and to those of the packages that it imports.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::module::{Module, Origin};
use super::platform::Platform;
use super::{analysis, calls, names};
use crate::graph::calls::Modules;
use crate::graph::{Files, Link, Resolver, Summary, Via};
use crate::model::{FilePath, glob};
use crate::syntax::{Facts, Reference};

/// A package of more files is reached through its first, so that the links do not grow with the square of its size.
const MAX_DIRECT: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GoResolver {
    /// By folder.
    pub modules: BTreeMap<FilePath, (Arc<Module>, Platform)>,
}

/// The Go files and native files of each folder.
type Folders = FxHashMap<FilePath, Vec<FilePath>>;

impl GoResolver {
    pub fn module_of(&self, path: &FilePath) -> Option<&(Arc<Module>, Platform)> {
        path.ancestors().find_map(|folder| self.modules.get(&folder))
    }

    /// The Go files and native files of a folder.
    pub fn entries(&self, files: &dyn Files, folder: &FilePath) -> Vec<FilePath> {
        files.summary(self.name()).and_then(|it| it.downcast_ref::<Folders>()?.get(folder).cloned()).unwrap_or_default()
    }
}

impl Resolver for GoResolver {
    fn name(&self) -> &'static str {
        "go"
    }

    fn modules<'a>(&'a self, files: &'a dyn Files) -> Option<Box<dyn Modules + 'a>> {
        Some(Box::new(calls::Packages(self, files)))
    }

    fn module_names(&self, files: &dyn Files, path: &FilePath) -> Vec<String> {
        calls::module_names(self, files, path)
    }

    fn summarise(&self, files: &dyn Files) -> Option<Summary> {
        let mut folders = Folders::default();
        let all = if self.modules.is_empty() { Vec::new() } else { files.below(&FilePath::root()) };
        for path in all.into_iter().filter(|path| names::is_go(path) || names::is_native(path.name())) {
            folders.entry(path.parent().unwrap_or_default()).or_default().push(path);
        }
        Some(Arc::new(folders))
    }

    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let summary = files.summary(self.name());
        let folders = summary.as_ref().and_then(|summary| summary.downcast_ref::<Folders>());
        let Some(((module, platform), folders)) = self.module_of(path).zip(folders) else { return Vec::new() };
        if !platform.takes(path.name(), facts) {
            return Vec::new();
        }
        let folder = path.parent().unwrap_or_default();
        let mut linker = Linker { files, folders, platform, path, links: Vec::new() };
        linker.package(&folder, false, Via::Import);
        if names::is_test(path) {
            linker.package(&folder, true, Via::Import);
        }
        linker.beside(&folder);

        // A module that is built as part of another has its imports resolved by that one.
        let uses_it = |other: &&Arc<Module>| {
            let is_built = other.is_in_workspace != Some(false);
            other.folder() == module.folder() || (is_built && other.locals.values().any(|it| it == module.folder()))
        };
        let views: Vec<_> = self.modules.values().map(|(other, _)| other).filter(uses_it).collect();
        for reference in analysis::references(facts) {
            match reference {
                Reference::Import { module: import, .. } => views.iter().for_each(|view| linker.import(view, import)),
                Reference::Embed(location) => linker.data(&folder, location.glob.trim_start_matches("all:")),
                Reference::Data(location) => linker.data(&folder, &location.glob),
                Reference::ImportPrefix(_) => linker.programs(module.folder()),
                _ => {}
            }
        }
        linker.links.sort();
        linker.links.dedup();
        linker.links
    }
}

struct Linker<'a> {
    files: &'a dyn Files,
    folders: &'a Folders,
    platform: &'a Platform,
    path: &'a FilePath,
    links: Vec<Link>,
}

impl<'a> Linker<'a> {
    fn add(&mut self, targets: impl IntoIterator<Item = FilePath>, via: Via) {
        let others = targets.into_iter().filter(|to| to != self.path);
        self.links.extend(others.map(|to| Link { from: 0, to, to_scope: 0, via }));
    }

    fn entries(&self, folder: &FilePath) -> &'a [FilePath] {
        self.folders.get(folder).map_or(&[], Vec::as_slice)
    }

    /// The active files, which are either the test files or the others. One that is gone has no facts.
    fn sources(&self, folder: &FilePath, tests: bool) -> impl Iterator<Item = &'a FilePath> + use<'a> {
        let (files, platform) = (self.files, self.platform);
        let sources = self.entries(folder).iter().filter(move |it| names::is_go(it) && names::is_test(it) == tests);
        sources.filter(move |it| platform.takes(it.name(), &files.facts(it).unwrap_or_default()))
    }

    fn package(&mut self, folder: &FilePath, tests: bool, via: Via) {
        let mut sources = self.sources(folder, tests).peekable();
        let is_direct = self.entries(folder).len() <= MAX_DIRECT || sources.peek() == Some(&self.path);
        self.add(sources.take(if is_direct { usize::MAX } else { 1 }).cloned(), via);
    }

    /// A run takes these as far as they are used. The first file speaks for the others, which lead to it.
    fn beside(&mut self, folder: &FilePath) {
        if self.sources(folder, names::is_test(self.path)).next() == Some(self.path) {
            let is_built = |it: &&FilePath| !names::is_go(it) && self.platform.takes_name(it.name());
            let mut targets: Vec<FilePath> = self.entries(folder).iter().filter(is_built).cloned().collect();
            if names::is_test(self.path) {
                targets.extend(self.files.below(&folder.join("testdata")));
            }
            self.add(targets, Via::Data);
        }
    }

    fn import(&mut self, view: &Module, import: &str) {
        if let Origin::Local(folders) = view.origin(import, self.platform.wants_vendor)
            && let Some(folder) = folders.iter().find(|folder| self.folders.contains_key(*folder))
        {
            self.package(folder, false, Via::Import);
        }
    }

    /// A child `go build` or `go run` may be of any program.
    fn programs(&mut self, module: &FilePath) {
        for folder in self.folders.keys().filter(|folder| folder.is_within(module)) {
            let first = self.sources(folder, false).next().and_then(|first| self.files.facts(first));
            if first.is_some_and(|facts| facts.package == "main") {
                self.package(folder, false, Via::Guess);
            }
        }
    }

    fn data(&mut self, folder: &FilePath, pattern: &str) {
        let (mut start, mut elements) = (folder.clone(), pattern.split('/').peekable());
        while let Some(name) = elements.next_if(|name| !name.contains(['*', '?', '[', '\\'])) {
            start = match name {
                "" | "." => start,
                ".." => start.parent().unwrap_or_default(),
                name => start.join(name),
            };
        }
        let rest = elements.map(names::glob_of).collect::<Vec<_>>().join("/");
        let Some(matcher) = glob(if rest.is_empty() { "*" } else { &rest }).ok().filter(|_| !pattern.starts_with('/'))
        else {
            return;
        };
        let mut found = self.files.below(&start);
        found.retain(|path| matcher.matches(&path.below(&start).unwrap_or_default().into()));
        found.extend(self.files.is_file(&start).then_some(start));
        self.add(found, Via::Data);
    }
}
