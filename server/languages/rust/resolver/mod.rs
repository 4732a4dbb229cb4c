//! Turns a Rust file's references into links. Every file of a package counts for every other.

use std::sync::Arc;

use super::layout::{Layout, TargetId};
use crate::graph::{Files, Link, Resolver, Summary, Via};
use crate::languages::SourceFile;
use crate::model::FilePath;
use crate::syntax::Facts;

#[derive(Debug)]
pub struct RustResolver {
    layout: Arc<Layout>,
}

impl RustResolver {
    pub fn new(layout: Arc<Layout>) -> RustResolver {
        RustResolver { layout }
    }
}

impl Resolver for RustResolver {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn links(&self, files: &dyn Files, _path: &FilePath, _facts: &Facts) -> Vec<Link> {
        let sources = Crates::of(files).map(|it| it.sources.clone()).unwrap_or_default();
        sources.into_iter().map(|to| Link { from: 0, to, to_scope: 0, via: Via::Import }).collect()
    }

    fn summarise(&self, files: &dyn Files) -> Option<Summary> {
        let sources = files.below(&FilePath::root()).into_iter().filter(|it| it.ends_with(".rs")).collect();
        Some(Arc::new(Crates { layout: self.layout.clone(), sources }))
    }
}

pub struct Crates {
    layout: Arc<Layout>,
    sources: Vec<FilePath>,
}

impl Crates {
    pub fn of(files: &dyn Files) -> Option<Arc<Crates>> {
        files.summary("rust")?.downcast().ok()
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    fn root(&self, id: TargetId) -> FilePath {
        self.layout.packages[id.package].targets[id.target].root.clone()
    }

    pub fn mounts(&self, path: &FilePath) -> Vec<(TargetId, String)> {
        let packages = self.layout.packages.iter().enumerate();
        let ids =
            packages.flat_map(|(package, it)| (0..it.targets.len()).map(move |target| TargetId { package, target }));
        ids.filter(|&id| self.root(id) == *path).map(|id| (id, String::new())).collect()
    }

    pub fn files(&self, target: TargetId) -> Vec<FilePath> {
        let folder = self.root(target).parent().unwrap_or_default();
        self.sources.iter().filter(|it| it.is_within(&folder)).cloned().collect()
    }

    pub fn file_of(&self, target: TargetId, _test: &str) -> FilePath {
        self.root(target)
    }

    pub fn tests_in(&self, _source: &SourceFile) -> Vec<usize> {
        Vec::new()
    }

    pub fn name_of(&self, source: &SourceFile, scope: usize) -> String {
        source.facts.scopes[scope].name.clone()
    }

    pub fn scope_of(&self, _source: &SourceFile, _test: &str) -> Option<(usize, bool)> {
        None
    }

    pub fn listing(&self, path: &FilePath, _files: &dyn Files) -> Vec<(FilePath, u32)> {
        vec![(path.clone(), 0)]
    }

    pub fn program(&self, target: TargetId) -> Vec<(FilePath, u32)> {
        vec![(self.root(target), 0)]
    }

    pub fn has_doctests(&self, _path: &FilePath, _files: &dyn Files) -> bool {
        true
    }

    pub fn is_serial(&self, _source: &SourceFile, _test: &str) -> bool {
        false
    }
}
