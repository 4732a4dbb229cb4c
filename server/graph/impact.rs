//! What a change reaches: a breadth-first walk over the links, reversed and packed as integers.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::bridges::crossings;
use super::sources::{Source, Tree, links};
use super::{Link, Via};
use crate::model::{Digest, FilePath};
use crate::syntax::Role;

/// One scope of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(u32);

/// A link or a crossing. A greater one is less direct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hop {
    pub is_crossing: bool,
    pub via: Via,
}

impl Hop {
    const DIRECT: Hop = Hop { is_crossing: false, via: Via::Import };

    pub(super) fn along<'a>(links: &'a [Link], crossings: &'a [Link]) -> impl Iterator<Item = (&'a Link, Hop)> {
        let hop = |is_crossing| move |link: &'a Link| (link, Hop { is_crossing, via: link.via });
        links.iter().map(hop(false)).chain(crossings.iter().map(hop(true)))
    }
}

/// Links as an earlier daemon resolved them, which takes most of the time of a restart.
#[derive(Default, Serialize, Deserialize)]
pub struct Edges {
    /// All that they were resolved from.
    pub basis: Digest,
    /// To a node from one that depends on it, sorted. Only those from a language whose resolver has an identity.
    pub(super) edges: Vec<(u32, u32, Via)>,
}

/// The hash of all that links are resolved from, and by language whether that covers its resolver.
#[salsa::tracked]
pub(super) fn basis(db: &dyn salsa::Database, tree: Tree) -> (Digest, Vec<bool>) {
    let index = tree.index(db);
    let identities: Vec<Option<Digest>> = tree.resolvers(db).iter().map(|resolver| resolver.identity()).collect();
    let file = |path| (path, index.sources.get(path).map(|source| source.digests(db)));
    let files: Vec<_> = index.files.iter().map(file).collect();
    (Digest::of_value(&(&identities, files)), identities.iter().map(Option::is_some).collect())
}

pub(super) fn edges(db: &dyn salsa::Database, tree: Tree) -> Edges {
    let ((basis, is_covered), adjacency, index) = (basis(db, tree), adjacency(db, tree), tree.index(db));
    let mut is_kept = Vec::new();
    for (file, end) in adjacency.files.iter().zip(&adjacency.first_node[1..]) {
        let is_covered = |source: &Source| is_covered.get(source.language(db)) == Some(&true);
        is_kept.resize(*end as usize, index.sources.get(file).is_some_and(is_covered));
    }
    let all = (0..is_kept.len() as u32).flat_map(|to| adjacency.dependents(to).iter().map(move |&edge| (to, edge)));
    let kept = all.filter(|(_, (from, hop))| is_kept[*from as usize] && !hop.is_crossing);
    Edges { basis: *basis, edges: kept.map(|(to, (from, hop))| (to, from, hop.via)).collect() }
}

pub(super) struct Adjacency {
    /// Sorted.
    files: IndexSet<FilePath, FxBuildHasher>,
    /// The nodes of `files[i]` are `first_node[i]..first_node[i + 1]`.
    first_node: Vec<u32>,
    /// The nodes that depend on node `n` are `dependents[first_dependent[n]..first_dependent[n + 1]]`.
    first_dependent: Vec<u32>,
    dependents: Vec<(u32, Hop)>,
    /// The nodes with `Role::Loading`, sorted.
    loading: Vec<u32>,
}

#[salsa::tracked(no_eq)]
pub(super) fn adjacency(db: &dyn salsa::Database, tree: Tree) -> Arc<Adjacency> {
    let index = tree.index(db);
    let files: IndexSet<FilePath, FxBuildHasher> = index.files.iter().cloned().collect();
    let mut first_node = vec![0];
    let mut nodes = FxHashMap::default();
    let mut total = 0;
    for file in &files {
        let scopes = index.sources.get(file).map_or(1, |source| source.facts(db).scopes.len().max(1)) as u32;
        nodes.insert(file, total..total + scopes);
        total += scopes;
        first_node.push(total);
    }

    let earlier = tree.earlier(db).as_ref().filter(|earlier| earlier.basis == basis(db, tree).0);
    let (mut edges, mut loading) = (Vec::new(), Vec::new());
    edges
        .extend(earlier.iter().flat_map(|it| &it.edges).map(|&(to, from, via)| (to, from, Hop { via, ..Hop::DIRECT })));
    for (file, &source) in &index.sources {
        let own = &nodes[file];
        let is_there = earlier.is_some() && basis(db, tree).1.get(source.language(db)) == Some(&true);
        for (node, scope) in own.clone().zip(&source.facts(db).scopes).skip(1) {
            if scope.role == Role::Loading {
                loading.push(node);
            } else if !is_there {
                edges.push((own.start, node, Hop::DIRECT));
            }
        }
        let links = if is_there { &[] } else { &links(db, tree, source)[..] };
        for (link, hop) in Hop::along(links, crossings(db, tree, source)) {
            let to = nodes.get(&link.to).and_then(|scopes| scopes.clone().nth(link.to_scope as usize));
            edges.extend(to.zip(own.clone().nth(link.from as usize)).map(|(to, from)| (to, from, hop)));
        }
    }
    // Quick where most are an earlier daemon's, which are in order.
    edges.sort();
    edges.dedup();
    loading.sort_unstable();
    let mut first_dependent = vec![0; total as usize + 1];
    for &(to, ..) in &edges {
        first_dependent[to as usize + 1] += 1;
    }
    for node in 0..total as usize {
        first_dependent[node + 1] += first_dependent[node];
    }
    let dependents = edges.iter().map(|&(_, from, hop)| (from, hop)).collect();
    Arc::new(Adjacency { files, first_node, first_dependent, dependents, loading })
}

impl Adjacency {
    fn nodes(&self, file: &FilePath) -> std::ops::Range<u32> {
        self.files.get_index_of(file).map_or(0..0, |at| self.first_node[at]..self.first_node[at + 1])
    }

    fn file(&self, node: u32) -> &FilePath {
        &self.files[self.first_node.partition_point(|&first| first <= node) - 1]
    }

    fn dependents(&self, node: u32) -> &[(u32, Hop)] {
        &self.dependents[self.first_dependent[node as usize] as usize..self.first_dependent[node as usize + 1] as usize]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Start,
    From(u32, Hop),
    /// An index into `Impact::ghosts`.
    FromGhost(u32, Hop),
}

pub struct Impact {
    adjacency: Arc<Adjacency>,
    /// For the nodes that were reached.
    steps: FxHashMap<u32, Step>,
    /// Nearest first.
    reached: Vec<u32>,
    ghosts: Vec<FilePath>,
}

impl Impact {
    fn new(adjacency: &Arc<Adjacency>) -> Impact {
        Impact { adjacency: adjacency.clone(), steps: FxHashMap::default(), reached: Vec::new(), ghosts: Vec::new() }
    }

    pub(super) fn walk(
        adjacency: &Arc<Adjacency>,
        changed: &[FilePath],
        ghost_links: Vec<(FilePath, Link, Hop)>,
    ) -> Self {
        let mut impact = Impact::new(adjacency);
        let nodes = changed.iter().flat_map(|file| adjacency.nodes(file));
        for node in nodes.filter(|node| adjacency.loading.binary_search(node).is_err()) {
            impact.reach(node, Step::Start);
        }
        let edited = impact.reached.len();
        for (file, link, hop) in ghost_links {
            if let Some(node) = adjacency.nodes(&file).nth(link.from as usize) {
                impact.reach(node, Step::FromGhost(impact.ghosts.len() as u32, hop));
                impact.ghosts.push(link.to);
            }
        }
        impact.spread(edited)
    }

    pub(super) fn from_scopes(adjacency: &Arc<Adjacency>, scopes: &[(FilePath, u32)]) -> Impact {
        let mut impact = Impact::new(adjacency);
        for node in scopes.iter().filter_map(|(file, scope)| adjacency.nodes(file).nth(*scope as usize)) {
            impact.reach(node, Step::Start);
        }
        impact.spread(0)
    }

    fn reach(&mut self, node: u32, step: Step) {
        if let Entry::Vacant(unreached) = self.steps.entry(node) {
            unreached.insert(step);
            self.reached.push(node);
        }
    }

    /// Only the first `edited` nodes have new bytes, so only they affect those who read them as data.
    fn spread(mut self, edited: usize) -> Impact {
        let (adjacency, mut next) = (self.adjacency.clone(), 0);
        while let Some(&node) = self.reached.get(next) {
            for &(dependent, hop) in adjacency.dependents(node) {
                if !matches!(hop.via, Via::Data | Via::Embed) || next < edited {
                    self.reach(dependent, Step::From(node, hop));
                }
            }
            next += 1;
        }
        self
    }

    /// The files with a scope that was reached, nearest first.
    pub fn files(&self) -> Vec<&FilePath> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.reached.iter().map(|&node| self.adjacency.file(node)).filter(|file| seen.insert(*file)).collect()
    }

    /// That scope of the file if it was reached; for `None`, any of its scopes that was.
    pub fn find(&self, file: &FilePath, scope: Option<usize>) -> Option<Node> {
        let mut nodes = self.adjacency.nodes(file);
        let reached = |node: &u32| self.steps.contains_key(node);
        scope.map_or(nodes.clone().find(reached), |scope| nodes.nth(scope).filter(reached)).map(Node)
    }

    /// The files on a shortest way from the change to a node, and the least direct kind of link on it.
    pub fn chain(&self, Node(mut node): Node) -> (Vec<FilePath>, Hop) {
        let (mut chain, mut weakest) = (Vec::new(), Hop::DIRECT);
        loop {
            chain.push(self.adjacency.file(node).clone());
            match self.steps[&node] {
                Step::From(previous, hop) => (node, weakest) = (previous, weakest.max(hop)),
                Step::FromGhost(ghost, hop) => {
                    chain.push(self.ghosts[ghost as usize].clone());
                    weakest = weakest.max(hop);
                    break;
                }
                Step::Start => break,
            }
        }
        chain.dedup();
        chain.reverse();
        (chain, weakest)
    }

    /// The steps of the shortest ways that cross a bridge, each from a file to the one that it depends on.
    pub fn bridged_steps(&self) -> Vec<(FilePath, FilePath, Hop)> {
        let step = |node: u32| if let Step::From(from, hop) = self.steps[&node] { Some((from, hop)) } else { None };
        let mut is_on_way = vec![false; self.adjacency.first_dependent.len()];
        for &node in &self.reached {
            is_on_way[node as usize] =
                step(node).is_some_and(|(from, hop)| hop.is_crossing || is_on_way[from as usize]);
        }
        let mut found = Vec::new();
        for &node in self.reached.iter().rev() {
            let Some((from, hop)) = step(node).filter(|_| is_on_way[node as usize]) else { continue };
            is_on_way[from as usize] = true;
            found.push((self.adjacency.file(node).clone(), self.adjacency.file(from).clone(), hop));
        }
        found.retain(|(from, to, _)| from != to);
        found
    }

    /// The files that link straight to this one.
    pub fn direct_dependents(&self, file: &FilePath) -> Vec<(FilePath, Hop)> {
        let edges = self.adjacency.nodes(file).flat_map(|node| self.adjacency.dependents(node));
        let dependents = edges.map(|&(node, hop)| (self.adjacency.file(node).clone(), hop));
        dependents.filter(|(dependent, _)| dependent != file).collect()
    }
}
