//! What a language tells the graph: which scope leads to which.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Beyond;
use super::calls::{Calls, Modules, Place};
use crate::model::{Digest, FilePath};
use crate::syntax::Facts;
use crate::syntax::symbols::Names;

/// Turns references into links. It is pure: all that it knows is its own fields and `Files`.
pub trait Resolver: Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// The links that start in one source file. Every scope depends on its own file's scope without saying so.
    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link>;
    /// What it is known by in `Files::summary`.
    fn name(&self) -> &'static str;

    /// The hash of its own fields, with which the next daemon can take over its links.
    fn identity(&self) -> Option<Digest> {
        None
    }

    /// Lets go of what it has kept only to be quick at resolving many files.
    fn rest(&self) {}

    /// An index over many files, made again only when something that it asked of `files` has changed.
    fn summarise(&self, _files: &dyn Files) -> Option<Summary> {
        None
    }

    /// How the paths in a file's `Names` lead to other files. Nothing if `add_calls` does it all.
    fn modules<'a>(&'a self, _files: &'a dyn Files) -> Option<Box<dyn Modules + 'a>> {
        None
    }

    /// Adds the calls that follow from a file's links, and that its `Names` do not spell out.
    fn add_calls(&self, _files: &dyn Files, _path: &FilePath, _links: &[Link], _calls: &mut Calls) {}

    /// The definitions that a file passes on under a path, in a language without `modules`.
    fn passed_on(&self, _files: &dyn Files, _file: &FilePath, _path: &[&str]) -> Vec<Place> {
        Vec::new()
    }

    /// What a user may call the module that a file belongs to, the usual name first.
    fn module_names(&self, _files: &dyn Files, _path: &FilePath) -> Vec<String> {
        Vec::new()
    }
}

pub type Summary = Arc<dyn Any + Send + Sync>;

/// The files of the workspace that are not ignored. Whatever is asked here becomes a dependency of the answer.
pub trait Files {
    fn is_file(&self, path: &str) -> bool;
    fn is_folder(&self, path: &str) -> bool;
    /// The files with this last component.
    fn named(&self, name: &str) -> Vec<FilePath>;
    /// The files at any depth below a folder.
    fn below(&self, folder: &FilePath) -> Vec<FilePath>;
    fn facts(&self, path: &str) -> Option<Arc<Facts>>;

    fn names(&self, _path: &str) -> Option<Arc<Names>> {
        None
    }

    /// For a runner. A resolver must not ask, since the answer rests on its own.
    fn beyond(&self, _path: &FilePath) -> Beyond {
        Beyond::default()
    }

    /// What `Resolver::summarise` gives for the resolver of this name.
    fn summary(&self, _resolver: &str) -> Option<Summary> {
        None
    }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Via {
    Import,
    Mock,
    /// The file is read, not loaded, so its own links are not followed.
    Data,
    /// Like `Data`, but by the compiler, so no probe sees it and the link alone puts the bytes in a footprint.
    Embed,
    /// A guess that stands in for an import which the source does not name. It serves `affected`, never a footprint.
    Guess,
}
