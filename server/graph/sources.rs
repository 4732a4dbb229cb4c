//! Source files as salsa inputs, and the links that their facts resolve to.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::{Durability, Setter};

use super::bridges::{Bridge, Linked, crossings};
use super::calls::{self, Calls, Network, Place};
use super::details::{Analysed, Archive, Depot};
use super::impact::{self, Edges, Hop, Impact};
use super::lookup::Lookup;
use super::slack::trim;
use super::{Database, Link, Resolver, Snapshot, Summary};
use crate::model::{Digest, FilePath};
use crate::syntax::symbols::Names;
use crate::syntax::{Analysis, Facts, Gist, Hashes, Places, Reference, Unknown};

/// Separate fields, so that an edit which leaves `facts` alone leaves every link alone.
#[salsa::input]
pub(super) struct Source {
    pub path: FilePath,
    #[returns(copy)]
    pub language: usize,
    pub facts: Arc<Facts>,
    /// `Gist::names`, through which a query depends on the names that it finds in `latest`.
    #[returns(copy)]
    names_hash: Digest,
    latest: RwLock<Arc<Analysed>>,
}

impl Source {
    /// A query that uses this does not depend on it.
    pub fn analysed(self, db: &dyn salsa::Database) -> Arc<Analysed> {
        self.latest(db).read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Of its facts and its names.
    pub fn digests(self, db: &dyn salsa::Database) -> (Digest, Digest) {
        self.facts(db);
        (self.analysed(db).gist.facts_hash, self.names_hash(db))
    }

    pub fn names(self, db: &dyn salsa::Database) -> Arc<Names> {
        self.names_hash(db);
        self.analysed(db).places().symbols.names.clone()
    }
}

#[salsa::input]
pub(super) struct Tree {
    pub index: Index,
    /// By language.
    pub resolvers: Vec<Arc<dyn Resolver>>,
    pub bridges: Vec<Arc<dyn Bridge>>,
    pub earlier: Option<Edges>,
}

/// The files that are not ignored.
#[derive(Clone, Default)]
pub(super) struct Index {
    pub files: BTreeSet<FilePath>,
    pub sources: FxHashMap<FilePath, Source>,
    pub folders: FxHashSet<FilePath>,
    pub by_name: FxHashMap<Box<str>, Vec<FilePath>>,
}

#[salsa::tracked]
pub(super) fn links(db: &dyn salsa::Database, tree: Tree, source: Source) -> Vec<Link> {
    resolve(&Lookup::new(db, tree), source)
}

#[salsa::tracked(no_eq)]
fn calls_in(db: &dyn salsa::Database, tree: Tree, source: Source) -> Arc<Calls> {
    let Some(resolver) = tree.resolvers(db).get(source.language(db)) else { return Arc::default() };
    let (files, path) = (&Lookup::new(db, tree), source.path(db));
    let lookup = resolver.modules(files).map(|modules| calls::Lookup::new(files, modules));
    let mut calls = lookup.map(|lookup| calls::resolve(files, lookup, path, &source.names(db))).unwrap_or_default();
    resolver.add_calls(files, path, links(db, tree, source), &mut calls);
    Arc::new(calls)
}

#[salsa::tracked]
fn unknowns(db: &dyn salsa::Database, tree: Tree) -> BTreeMap<Unknown, Vec<(FilePath, u32)>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (path, source) in &tree.index(db).sources {
        for (scope, index) in source.facts(db).scopes.iter().zip(0..) {
            for reference in &scope.references {
                if let Reference::Unknown(unknown) = reference {
                    found.entry(*unknown).or_default().push((path.clone(), index));
                }
            }
        }
    }
    found.values_mut().for_each(|scopes| scopes.sort_unstable());
    found
}

#[salsa::tracked(no_eq)]
pub(super) fn summary(db: &dyn salsa::Database, tree: Tree, language: usize) -> Option<Summary> {
    tree.resolvers(db).get(language)?.summarise(&Lookup::new(db, tree))
}

fn resolve(lookup: &Lookup, source: Source) -> Vec<Link> {
    let db = lookup.db;
    let resolver = lookup.tree.resolvers(db).get(source.language(db));
    resolver.map(|resolver| resolver.links(lookup, source.path(db), source.facts(db))).unwrap_or_default()
}

pub struct Sources {
    tree: Tree,
    /// Ignored files and those outside the root are here too, once a footprint names them.
    analysed: FxHashMap<FilePath, (Source, Arc<Analysed>)>,
    depot: Arc<Depot>,
    /// salsa never frees an input, so that of a deleted file waits here for the next new one.
    retired: Vec<Source>,
    /// Goes up whenever a link may have changed.
    revision: u64,
    /// Goes up whenever the `Names` of a file change.
    renamings: u64,
    /// Some question has needed every link.
    was_walked: Cell<bool>,
}

impl Sources {
    pub fn new(db: &Database, archive: Arc<dyn Archive>) -> Sources {
        let tree = Tree::builder(Index::default(), Vec::new(), Vec::new(), None).durability(Durability::MEDIUM).new(db);
        let (depot, (analysed, retired)) = (Arc::new(Depot::new(archive)), Default::default());
        Sources { tree, analysed, depot, retired, revision: 0, renamings: 0, was_walked: Cell::new(false) }
    }

    /// Without `details`, the archive is asked for them when they are needed.
    pub fn set(
        &mut self,
        db: &mut Database,
        (path, language, content): (&FilePath, usize, Digest),
        gist: Arc<Gist>,
        details: Option<Analysis>,
    ) {
        let (facts, names) = (gist.facts.clone(), gist.names);
        let mut analysed = Analysed::new(path.clone(), language, content, gist, self.depot.clone());
        if let Some(details) = details {
            analysed = analysed.with_details(details);
        }
        let (analysed, had_stand_in) = (Arc::new(analysed), self.depot.take_missed(path));
        let Some(source) = self.source(path).or_else(|| self.recycle(db, path, language)) else {
            self.revision += 1;
            let source = Source::new(db, path.clone(), language, facts, names, RwLock::new(analysed.clone()));
            self.analysed.insert(path.clone(), (source, analysed));
            return;
        };
        self.replace(db, source, analysed);
        // A setter never compares.
        if *source.facts(db) != facts {
            source.set_facts(db).to(facts);
            self.revision += 1;
        }
        if source.names_hash(db) != names || had_stand_in {
            source.set_names_hash(db).to(names);
            self.renamings += 1;
        }
    }

    fn recycle(&mut self, db: &mut Database, path: &FilePath, language: usize) -> Option<Source> {
        let source = self.retired.pop()?;
        source.set_path(db).to(path.clone());
        source.set_language(db).to(language);
        self.revision += 1;
        Some(source)
    }

    fn replace(&mut self, db: &Database, source: Source, analysed: Arc<Analysed>) {
        *source.latest(db).write().unwrap_or_else(PoisonError::into_inner) = analysed.clone();
        self.analysed.insert(analysed.path.clone(), (source, analysed));
    }

    /// Lets go of the details that have been in memory longest, if there are too many.
    pub fn lighten(&mut self, db: &Database, is_resting: bool) {
        for path in self.depot.surplus(is_resting) {
            if let Some((source, analysed)) = self.analysed.get(&path) {
                self.replace(db, *source, Arc::new(analysed.without_details()));
            }
        }
    }

    /// Whether `set` has nothing to add for these bytes.
    pub fn is_current(&self, path: &FilePath, content: Digest) -> bool {
        self.content(path) == Some(content) && !self.depot.has_missed(path)
    }

    /// If the file was among those that are not ignored, `set_files` must follow before any query.
    pub fn remove(&mut self, db: &Database, path: &FilePath) {
        if let Some((source, analysed)) = self.analysed.get(path) {
            self.replace(db, *source, Arc::new(analysed.without_details()));
        }
        self.retired.extend(self.analysed.remove(path).map(|(source, _)| source));
    }

    fn source(&self, path: &str) -> Option<Source> {
        Some(self.analysed.get(path)?.0)
    }

    /// Call after the sources among the files have been `set`.
    pub fn set_files(&mut self, db: &mut Database, files: &BTreeSet<FilePath>) {
        let mut index = Index { files: files.clone(), ..Index::default() };
        for file in files {
            index.by_name.entry(file.name().into()).or_default().push(file.clone());
            index.sources.extend(self.source(file).map(|source| (file.clone(), source)));
            for folder in file.ancestors() {
                if !index.folders.insert(folder) {
                    break;
                }
            }
        }
        self.tree.set_index(db).to(index);
        self.revision += 1;
    }

    pub fn set_resolvers(&mut self, db: &mut Database, resolvers: Vec<Arc<dyn Resolver>>) {
        if !are_same(self.tree.resolvers(db), &resolvers) {
            self.tree.set_resolvers(db).to(resolvers);
            self.revision += 1;
        }
    }

    pub fn set_bridges(&mut self, db: &mut Database, bridges: Vec<Arc<dyn Bridge>>) {
        if !are_same(self.tree.bridges(db), &bridges) {
            self.tree.set_bridges(db).to(bridges);
        }
    }

    pub fn set_earlier_edges(&mut self, db: &mut Database, mut edges: Edges) {
        trim(&mut edges.edges);
        self.tree.set_earlier(db).to(Some(edges));
    }

    /// Nothing if they are those that were set, or if nobody has needed them.
    pub fn new_edges(&self, db: &Database) -> Option<Edges> {
        let is_known = || self.tree.earlier(db).as_ref().is_some_and(|it| it.basis == impact::basis(db, self.tree).0);
        (self.was_walked.get() && !is_known()).then(|| impact::edges(db, self.tree))
    }

    pub fn rest(&mut self, db: &Database) {
        self.lighten(db, true);
        self.tree.resolvers(db).iter().for_each(|resolver| resolver.rest());
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The summaries, and these files with their facts.
    pub fn snapshot<'a>(&self, db: &Database, files: impl Iterator<Item = &'a FilePath>) -> Snapshot {
        let analysis = |path: &FilePath| Some(self.analysed.get(path)?.1.clone());
        let resolvers = self.tree.resolvers(db).iter().enumerate();
        let summaries = resolvers.filter_map(|(index, it)| Some((it.name(), summary(db, self.tree, index).clone()?)));
        Snapshot { files: files.map(|path| (path.clone(), analysis(path))).collect(), summaries: summaries.collect() }
    }

    pub fn count(&self, db: &Database) -> usize {
        self.tree.index(db).sources.len()
    }

    /// The hash of the bytes that were analysed.
    pub fn content(&self, path: &str) -> Option<Digest> {
        Some(self.analysed.get(path)?.1.content)
    }

    pub fn gist(&self, path: &str) -> Option<&Arc<Gist>> {
        Some(&self.analysed.get(path)?.1.gist)
    }

    pub fn facts(&self, path: &str) -> Option<&Facts> {
        Some(&self.gist(path)?.facts)
    }

    /// This may have to fetch them.
    pub fn hashes(&self, path: &str) -> Option<&Hashes> {
        Some(self.analysed.get(path)?.1.hashes())
    }

    /// This may have to fetch them.
    pub fn places(&self, path: &str) -> Option<&Places> {
        Some(self.analysed.get(path)?.1.places())
    }

    pub fn links<'db>(&self, db: &'db Database, path: &str) -> &'db [Link] {
        self.source(path).map_or(&[], |source| links(db, self.tree, source))
    }

    /// The links and the crossings that start in a file.
    pub fn hops<'db>(&self, db: &'db Database, path: &str) -> impl Iterator<Item = (&'db Link, Hop)> {
        let crossings = self.source(path).map_or(&[][..], |source| crossings(db, self.tree, source));
        Hop::along(self.links(db, path), crossings)
    }

    /// Goes up whenever a call may have changed.
    pub fn calls_revision(&self) -> u64 {
        self.revision + self.renamings
    }

    pub fn calls(&self, db: &Database, path: &str) -> Arc<Calls> {
        self.source(path).map(|source| calls_in(db, self.tree, source).clone()).unwrap_or_default()
    }

    /// The calls in these files, and in all that those lead to.
    pub fn network<'a>(&self, db: &Database, roots: impl Iterator<Item = &'a FilePath>) -> Network {
        let size = |path: &FilePath| self.places(path).map_or(0, |it| it.symbols.names.definitions.len());
        Network::new(roots, size, |path| self.calls(db, path))
    }

    pub fn module_names(&self, db: &Database, path: &FilePath) -> Vec<String> {
        self.resolver(db, path).map(|it| it.module_names(&self.files(db), path)).unwrap_or_default()
    }

    /// The definitions that a file offers under a path, wherever they are.
    pub fn exported(&self, db: &Database, file: &FilePath, path: &[&str]) -> Vec<Place> {
        let files = &self.files(db);
        let Some(resolver) = self.resolver(db, file) else { return Vec::new() };
        let Some(modules) = resolver.modules(files) else { return resolver.passed_on(files, file, path) };
        calls::Lookup::new(files, modules).exported_path(file, path).named.into_iter().map(|(place, _)| place).collect()
    }

    fn resolver<'db>(&self, db: &'db Database, path: &str) -> Option<&'db Arc<dyn Resolver>> {
        self.tree.resolvers(db).get(self.source(path)?.language(db))
    }

    pub fn files<'db>(&self, db: &'db Database) -> impl Linked + 'db {
        Lookup::new(db, self.tree)
    }

    /// All that a change to these files reaches. One that is gone reaches whatever would link to it if it came back.
    pub fn impact(&self, db: &Database, changed: &[FilePath]) -> Impact {
        self.was_walked.set(true);
        let index = self.tree.index(db);
        let ghosts: Vec<FilePath> = changed.iter().filter(|path| !index.files.contains(*path)).cloned().collect();
        let mut ghost_links = Vec::new();
        if !ghosts.is_empty() {
            let lookup = Lookup::with_ghosts(db, self.tree, &ghosts);
            let providers: Vec<_> = self.tree.bridges(db).iter().filter_map(|it| it.index(&lookup)).collect();
            for (path, &source) in &index.sources {
                let crossings = providers.iter().flat_map(|it| it.crossings(&lookup, path, source.facts(db)));
                let (links, crossings) = (resolve(&lookup, source), crossings.collect::<Vec<_>>());
                let hops = Hop::along(&links, &crossings).filter(|(link, _)| ghosts.contains(&link.to));
                ghost_links.extend(hops.map(|(link, hop)| (path.clone(), link.clone(), hop)));
            }
            ghost_links.sort();
        }
        Impact::walk(impact::adjacency(db, self.tree), changed, ghost_links)
    }

    /// The scopes whose source does not say what they depend on, in this way.
    pub fn scopes_with<'db>(&self, db: &'db Database, unknown: Unknown) -> &'db [(FilePath, u32)] {
        unknowns(db, self.tree).get(&unknown).map_or(&[], Vec::as_slice)
    }

    /// All that depends on these scopes.
    pub fn impact_of_scopes(&self, db: &Database, scopes: &[(FilePath, u32)]) -> Impact {
        Impact::from_scopes(impact::adjacency(db, self.tree), scopes)
    }
}

fn are_same<T: ?Sized>(old: &[Arc<T>], new: &[Arc<T>]) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| Arc::ptr_eq(old, new))
}
