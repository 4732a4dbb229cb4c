//! Which definition leads to which, across files, and so which tests reach a symbol.

mod lookup;
mod network;
mod resolve;
mod wave;

pub use lookup::{Lookup, Module, Modules};
pub use network::{Network, Point};
pub use resolve::resolve;
pub use wave::{Wave, members};

use crate::model::FilePath;
use crate::syntax::Word;

/// A file, and an index into its `Names::definitions`.
pub type Place = (FilePath, u32);

/// The edges that one file's source gives rise to. Some start in other files.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Calls {
    pub edges: Vec<Edge>,
    /// The definitions that are handed to code which calls them without naming them.
    pub registered: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: End,
    pub to: End,
    pub step: Step,
    /// The file in which the name is looked up when the code runs, if not the one that defines it. A mock replaces
    /// only what is looked up where it was put.
    pub through: Option<FilePath>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum End {
    Definition(Place),
    /// Any member of this name.
    Member(Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Now,
    /// Taken by those who use the definition, and not by those who merely load a file that calls it.
    Later,
    /// A call that a file makes as it loads.
    Loading,
    /// To a file that is loaded.
    Import,
    /// From a class to its method. It is taken only by those who also name a member like that.
    Method(Word),
    /// Leads no further.
    Mock,
}

impl Calls {
    pub fn add(&mut self, from: Place, to: Place, step: Step) {
        self.edges.push(Edge { from: End::Definition(from), to: End::Definition(to), step, through: None });
    }
}
