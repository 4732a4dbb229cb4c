//! What a language tells the graph: which scope leads to which.

use std::fmt::Debug;
use std::sync::Arc;

use crate::model::FilePath;
use crate::syntax::Facts;

/// Turns references into links. It is pure: all that it knows is its own fields and `Files`.
pub trait Resolver: Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// The links that start in one source file. Every scope depends on its own file's scope without saying so.
    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link>;
}

/// The files of the workspace that are not ignored. Whatever is asked here becomes a dependency of the answer.
pub trait Files {
    fn is_file(&self, path: &str) -> bool;
    fn is_folder(&self, path: &str) -> bool;
    /// The files with this last component.
    fn named(&self, name: &str) -> Vec<FilePath>;
    /// The files at any depth below a folder.
    fn below(&self, folder: &FilePath) -> Vec<FilePath>;
    fn facts(&self, path: &str) -> Option<Arc<Facts>>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    /// An index into the linking file's `Facts::scopes`.
    pub from: u32,
    pub to: FilePath,
    /// An index into the linked file's `Facts::scopes`; 0 for the file itself, and for a file that is not source.
    pub to_scope: u32,
    pub via: Via,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Via {
    Import,
    Mock,
    /// The file is read, not loaded, so its own links are not followed.
    Data,
    /// A guess that stands in for an import which the source does not name. It serves `affected`, never a footprint.
    Guess,
}
