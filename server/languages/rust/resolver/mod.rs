//! Links each Rust item to the items that it can reach, by following names as the compiler would.
//!
//! It infers no types. So a type leads to all of its `impl`s, and a name that several items could answer leads to each.

mod calls;
mod catalogue;
mod conditions;
mod data;
mod expansion;
mod impls;
mod imports;
mod invocations;
mod links;
mod methods;
mod mounts;
mod names;
mod scope;
mod sharing;
mod stand_ins;
mod test_names;
mod tree;

#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::catalogue::Crates;
use self::links::Linker;
use self::tree::Tree;
use super::layout::Layout;
use crate::graph::calls::{Calls, Place};
use crate::graph::{Files, Link, Resolver, Summary};
use crate::model::FilePath;
use crate::syntax::Facts;

const NAME: &str = "rust";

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
        NAME
    }

    fn links(&self, files: &dyn Files, path: &FilePath, _facts: &Facts) -> Vec<Link> {
        Crates::of(files).map(|it| it.links(path)).unwrap_or_default()
    }

    fn add_calls(&self, files: &dyn Files, path: &FilePath, links: &[Link], calls: &mut Calls) {
        calls::add(files, path, links, calls);
    }

    fn passed_on(&self, files: &dyn Files, file: &FilePath, path: &[&str]) -> Vec<Place> {
        calls::passed_on(files, file, path).unwrap_or_default()
    }

    fn module_names(&self, files: &dyn Files, path: &FilePath) -> Vec<String> {
        calls::module_names(files, path)
    }

    fn summarise(&self, files: &dyn Files) -> Option<Summary> {
        let all = if self.layout.packages.is_empty() { Vec::new() } else { files.below(&FilePath::root()) };
        let sources = all.into_iter().filter(|it| it.ends_with(".rs"));
        let sources = sources.filter_map(|path| Some((files.facts(&path)?, path))).map(|(facts, path)| (path, facts));
        let sources = sources.collect();
        let tree = Tree::new(&self.layout, files, &sources);
        Some(Arc::new(Crates::new(self.layout.clone(), &tree, Linker::run(&tree))))
    }
}
