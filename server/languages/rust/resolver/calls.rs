//! The links between items, as calls. Each of a file's scopes is the definition with the same index.

use super::Crates;
use crate::graph::calls::{Calls, Step};
use crate::graph::{Files, Link, Via};
use crate::model::FilePath;
use crate::syntax::items::Kind;
use crate::syntax::symbols::FILE;

/// Leaves out the links that only say which tests exist, or which of them go stale together.
pub fn add(files: &dyn Files, path: &FilePath, links: &[Link], calls: &mut Calls) {
    let Some(own) = files.facts(path) else { return };
    for link in links.iter().filter(|link| link.via == Via::Import) {
        let facts = files.facts(&link.to).unwrap_or_default();
        let Some((from, to)) = own.items.get(link.from as usize).zip(facts.items.get(link.to_scope as usize)) else {
            continue;
        };
        if !matches!(to.kind, Kind::Listing | Kind::Order) && !(from.is_test && to.is_test) {
            let step = if link.to_scope == FILE { Step::Import } else { Step::Now };
            calls.add((path.clone(), link.from), (link.to.clone(), link.to_scope), step);
        }
    }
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
