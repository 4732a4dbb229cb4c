//! Links between languages. A bridge indexes what files provide, and each consumer looks itself up in that.
//!
//! These *crossings* are kept apart from a language's own links: no compiler or probe on one side knows the other.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lookup::Lookup;
use super::sources::{Source, Tree, links};
use super::{Files, Hop, Link, Via};
use crate::model::{Digest, FilePath};
use crate::syntax::ports::{Port, Topic};
use crate::syntax::{Facts, Role};

pub trait Bridge: Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// Nothing if no file could cross it.
    fn index(&self, files: &dyn Linked) -> Option<Arc<dyn Providers>>;
}

pub trait Providers: Send + Sync {
    /// With `Via::Import`, a crossing leads on to all that its end depends on. With `Via::Embed`, it is to that file alone.
    /// A `Via::Guess` serves `affected`, never a footprint.
    fn crossings(&self, files: &dyn Linked, path: &FilePath, facts: &Facts) -> Vec<Link>;
}

/// The files, and what their own languages make of them.
pub trait Linked: Files {
    /// Sorted by file.
    fn ports(&self, topic: Topic) -> &[(FilePath, Port)];
    fn links(&self, path: &str) -> &[Link];
    /// The files that an import in `from` leads to.
    fn module(&self, from: &FilePath, module: &str) -> Vec<FilePath>;
    /// The definitions that a dotted name in a file stands for, each as its file and its name there.
    fn definitions(&self, from: &FilePath, name: &str) -> Vec<(FilePath, String)>;
    /// `Hashes::whole`. An index must not ask for it, or every edit would make that again.
    fn hash(&self, path: &str) -> Option<Digest>;
}

#[salsa::tracked]
pub(super) fn ports(db: &dyn salsa::Database, tree: Tree, topic: Topic) -> Vec<(FilePath, Port)> {
    let mut found = Vec::new();
    for (path, source) in &tree.index(db).sources {
        let own = source.facts(db).ports.iter().filter(|port| port.topic() == Some(topic));
        found.extend(own.map(|port| (path.clone(), port.clone())));
    }
    found.sort();
    found
}

#[salsa::tracked(no_eq)]
fn index(db: &dyn salsa::Database, tree: Tree, bridge: usize) -> Option<Arc<dyn Providers>> {
    tree.bridges(db).get(bridge)?.index(&Lookup::new(db, tree))
}

fn indices(db: &dyn salsa::Database, tree: Tree) -> impl Iterator<Item = &Arc<dyn Providers>> {
    (0..tree.bridges(db).len()).filter_map(move |bridge| index(db, tree, bridge).as_ref())
}

#[salsa::tracked(returns(copy))]
fn has_any(db: &dyn salsa::Database, tree: Tree) -> bool {
    indices(db, tree).next().is_some()
}

#[salsa::tracked]
fn crossings_of(db: &dyn salsa::Database, tree: Tree, source: Source) -> Vec<Link> {
    let (files, path, facts) = (&Lookup::new(db, tree), source.path(db), source.facts(db));
    let mut found: Vec<Link> = indices(db, tree).flat_map(|it| it.crossings(files, path, facts)).collect();
    found.retain(|link| link.to != *path);
    found.sort_unstable();
    found.dedup();
    found
}

/// A workspace with no bridge pays nothing for each file.
pub(super) fn crossings(db: &dyn salsa::Database, tree: Tree, source: Source) -> &[Link] {
    if has_any(db, tree) { crossings_of(db, tree, source) } else { &[] }
}

/// What is on the far side of the bridges that a file leads to.
#[derive(Default)]
pub struct Beyond {
    pub sources: BTreeSet<FilePath>,
    /// Those that such a source reads.
    pub data: BTreeSet<FilePath>,
    /// A shortest way to each bridge and over it: each step from a file to the one that it depends on.
    pub ways: BTreeSet<(FilePath, FilePath, Hop)>,
}

/// A scope, and whether a bridge has been crossed on the way to it.
type Place<'db> = (&'db FilePath, u32, bool);
/// What starts in each of a file's scopes.
type Steps<'db> = FxHashMap<u32, Vec<(&'db Link, Hop)>>;

pub(super) fn beyond(db: &dyn salsa::Database, tree: Tree, file: &FilePath) -> Beyond {
    let (sources, mut beyond) = (&tree.index(db).sources, Beyond::default());
    let Some((file, source)) = sources.get_key_value(file).filter(|_| has_any(db, tree)) else { return beyond };
    let mut pending: Vec<Place> = (0..source.facts(db).scopes.len() as u32).map(|scope| (file, scope, false)).collect();
    let mut seen: FxHashSet<Place> = pending.iter().copied().collect();
    let mut by_scope: FxHashMap<&FilePath, Steps> = FxHashMap::default();
    let mut came_from: FxHashMap<&FilePath, (&FilePath, Hop)> = FxHashMap::default();
    let mut next = 0;
    while let Some(&(path, scope, has_crossed)) = pending.get(next) {
        next += 1;
        beyond.sources.extend(has_crossed.then(|| path.clone()));
        let Some(&source) = sources.get(path) else { continue };
        if source.facts(db).scopes.get(scope as usize).is_some_and(|it| it.role != Role::Loading) {
            pending.extend(Some((path, 0, has_crossed)).filter(|place| seen.insert(*place)));
        }
        let steps = by_scope.entry(path).or_insert_with(|| {
            let mut steps = Steps::default();
            for step in Hop::along(links(db, tree, source), crossings_of(db, tree, source)) {
                steps.entry(step.0.from).or_default().push(step);
            }
            steps
        });
        for &(link, hop) in steps.get(&scope).into_iter().flatten() {
            if hop.is_crossing && !has_crossed {
                let mut step = Some((path, &link.to, hop));
                while let Some((from, to, hop)) = step
                    && beyond.ways.insert((from.clone(), to.clone(), hop))
                {
                    step = came_from.get(from).map(|&(before, hop)| (before, from, hop));
                }
            }
            match link.via {
                Via::Embed if hop.is_crossing => drop(beyond.sources.insert(link.to.clone())),
                Via::Data | Via::Embed => beyond.data.extend(has_crossed.then(|| link.to.clone())),
                Via::Guess if hop.is_crossing => {}
                // A mock is there so that the test does not go that way.
                Via::Mock if !has_crossed => {}
                Via::Import | Via::Mock | Via::Guess => {
                    let place = (&link.to, link.to_scope, has_crossed || hop.is_crossing);
                    if !place.2 && link.to != *path && link.to != *file {
                        came_from.entry(&link.to).or_insert((path, hop));
                    }
                    pending.extend(seen.insert(place).then_some(place));
                }
            }
        }
    }
    beyond
}
