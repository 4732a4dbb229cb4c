//! What the search for a symbol's callers needs: a function is reached by those who reach its file and say its name.

use crate::graph::calls::{Calls, Edge, End, Step};
use crate::graph::{Files, Link, Via};
use crate::model::FilePath;
use crate::syntax::Word;
use crate::syntax::symbols::FILE;

pub fn add(files: &dyn Files, path: &FilePath, links: &[Link], calls: &mut Calls) {
    let Some(names) = files.names(path) else { return };
    let own = |index: u32| (path.clone(), index);
    for link in links.iter().filter(|link| link.via == Via::Import) {
        calls.add(own(FILE), (link.to.clone(), FILE), Step::Now);
    }
    for (definition, index) in names.definitions.iter().zip(0..) {
        if index != FILE {
            let step = if definition.is_implicit { Step::Now } else { Step::Method(Word::of(&definition.name)) };
            calls.add(own(definition.parent), own(index), step);
            calls.add(own(index), own(FILE), Step::Now);
        }
        for name in definition.mentions.iter().map(|(name, _)| names.paths[*name as usize].trim_start_matches('.')) {
            let (from, to) = (End::Definition(own(index)), End::Member(Word::of(name)));
            calls.edges.push(Edge { from, to, step: Step::Now, through: None });
        }
    }
}
