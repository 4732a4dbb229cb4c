//! The links between items, as calls. Each of a file's scopes is the definition with the same index.

use super::Crates;
use crate::graph::calls::{Calls, Place, Step};
use crate::graph::{Files, Link, Via};
use crate::model::FilePath;
use crate::syntax::items::Kind;
use crate::syntax::symbols::{self, FILE};

/// Leaves out the links that only say which tests exist, or which of them go stale together.
pub fn add(files: &dyn Files, path: &FilePath, links: &[Link], calls: &mut Calls) {
    let Some(own) = files.facts(path) else { return };
    for link in links.iter().filter(|link| link.via == Via::Import) {
        let facts = files.facts(&link.to).unwrap_or_default();
        let Some((from, to)) = own.items.get(link.from as usize).zip(facts.items.get(link.to_scope as usize)) else {
            continue;
        };
        let is_bookkeeping = matches!(to.kind, Kind::Listing | Kind::Order) || (from.is_test && to.is_test);
        if !is_bookkeeping {
            let step = if link.to_scope == FILE { Step::Import } else { Step::Now };
            calls.add((path.clone(), link.from), (link.to.clone(), link.to_scope), step);
        }
    }
}

/// What a `use` at the top of the file gives a name to, or a method of that.
pub fn passed_on(files: &dyn Files, file: &FilePath, path: &[&str]) -> Option<Vec<Place>> {
    let (facts, crates) = (files.facts(file)?, Crates::of(files)?);
    let (name, member) = path.split_first().filter(|(_, member)| member.len() <= 1)?;
    let is_meant = |link: &Link| {
        let item = facts.items.get(link.from as usize).filter(|_| facts.scopes[link.from as usize].parent == FILE);
        item.is_some_and(|item| item.kind == Kind::Import && item.name == *name)
    };
    let mut found = Vec::new();
    for Link { to, to_scope, .. } in crates.links(file).into_iter().filter(is_meant) {
        let Some(names) = files.names(&to) else { continue };
        let is_item = |it: &&symbols::Definition| !it.name.is_empty() && it.kind != symbols::Kind::Group;
        let Some(item) = names.definitions.get(to_scope as usize).filter(is_item) else { continue };
        let is_wanted = |index: &u32| match member {
            [] => *index == to_scope,
            _ => names.qualified(*index).ends_with(&[&item.name, member[0]]),
        };
        found.extend((0..names.definitions.len() as u32).filter(is_wanted).map(|index| (to.clone(), index)));
    }
    Some(found)
}

/// The module's path from its crate's name, and from `crate`.
pub fn module_names(files: &dyn Files, path: &FilePath) -> Vec<String> {
    let Some(crates) = Crates::of(files) else { return Vec::new() };
    let names = crates.mounts(path).into_iter().flat_map(|(target, module)| {
        let name = crates.target(target).name.replace('-', "_");
        [name, "crate".into()].map(|start| super::catalogue::qualify(&start, &module))
    });
    names.collect()
}
