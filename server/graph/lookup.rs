//! The database as resolvers, bridges and runners see it.

use std::cell::OnceCell;
use std::sync::Arc;

use super::bridges::{self, Beyond, Linked};
use super::calls::{self, Modules};
use super::sources::{Tree, links, summary};
use super::{Files, Link, Summary};
use crate::model::{Digest, FilePath};
use crate::syntax::Facts;
use crate::syntax::ports::{Port, Topic};
use crate::syntax::symbols::{FILE, Names};

pub(super) struct Lookup<'a> {
    pub db: &'a dyn salsa::Database,
    pub tree: Tree,
    /// Files to treat as present.
    ghosts: &'a [FilePath],
    /// With ghosts, by language: salsa's summaries know nothing of them.
    summaries: Vec<OnceCell<Option<Summary>>>,
}

impl<'a> Lookup<'a> {
    pub fn new(db: &'a dyn salsa::Database, tree: Tree) -> Lookup<'a> {
        Lookup { db, tree, ghosts: &[], summaries: Vec::new() }
    }

    pub fn with_ghosts(db: &'a dyn salsa::Database, tree: Tree, ghosts: &'a [FilePath]) -> Lookup<'a> {
        Lookup { db, tree, ghosts, summaries: tree.resolvers(db).iter().map(|_| OnceCell::new()).collect() }
    }

    fn modules(&self, of: &FilePath) -> Option<Box<dyn Modules + '_>> {
        let language = self.tree.index(self.db).sources.get(of)?.language(self.db);
        self.tree.resolvers(self.db).get(language)?.modules(self)
    }
}

impl Files for Lookup<'_> {
    fn is_file(&self, path: &str) -> bool {
        let index = self.tree.index(self.db);
        index.sources.contains_key(path)
            || index.files.contains(path)
            || self.ghosts.iter().any(|ghost| **ghost == *path)
    }

    fn is_folder(&self, path: &str) -> bool {
        self.tree.index(self.db).folders.contains(path)
            || self.ghosts.iter().any(|ghost| ghost.strip_prefix(path).is_some_and(|rest| rest.starts_with('/')))
    }

    fn named(&self, name: &str) -> Vec<FilePath> {
        let present = self.tree.index(self.db).by_name.get(name).into_iter().flatten();
        present.chain(self.ghosts.iter().filter(|ghost| ghost.name() == name)).cloned().collect()
    }

    fn below(&self, folder: &FilePath) -> Vec<FilePath> {
        let present = self.tree.index(self.db).files.range(folder.descendants());
        present.chain(self.ghosts.iter().filter(|ghost| ghost.is_within(folder))).cloned().collect()
    }

    fn facts(&self, path: &str) -> Option<Arc<Facts>> {
        self.tree.index(self.db).sources.get(path).map(|source| source.facts(self.db).clone())
    }

    fn names(&self, path: &str) -> Option<Arc<Names>> {
        self.tree.index(self.db).sources.get(path).map(|source| source.names(self.db))
    }

    fn beyond(&self, path: &FilePath) -> Beyond {
        bridges::beyond(self.db, self.tree, path)
    }

    fn summary(&self, resolver: &str) -> Option<Summary> {
        let mut resolvers = self.tree.resolvers(self.db).iter().enumerate();
        let (language, resolver) = resolvers.find(|(_, it)| it.name() == resolver)?;
        match self.summaries.get(language) {
            Some(own) => own.get_or_init(|| resolver.summarise(self)).clone(),
            None => summary(self.db, self.tree, language).clone(),
        }
    }
}

impl Linked for Lookup<'_> {
    fn ports(&self, topic: Topic) -> &[(FilePath, Port)] {
        bridges::ports(self.db, self.tree, topic)
    }

    fn links(&self, path: &str) -> &[Link] {
        self.tree.index(self.db).sources.get(path).map_or(&[], |&source| links(self.db, self.tree, source))
    }

    fn module(&self, from: &FilePath, module: &str) -> Vec<FilePath> {
        self.modules(from).map(|mut modules| modules.find(from, module).files).unwrap_or_default()
    }

    fn definitions(&self, from: &FilePath, name: &str) -> Vec<(FilePath, String)> {
        let Some(modules) = self.modules(from) else { return Vec::new() };
        // A function may import the name for itself.
        let (names, root) = (self.names(from).unwrap_or_default(), name.split('.').next());
        let owner = names.imports.iter().filter(|it| Some(&*it.bound) == root).map(|it| it.owner).min();
        let found = calls::Lookup::new(self, modules).path(&(from.clone(), owner.unwrap_or(FILE)), name);
        let places = found.named.into_iter().map(|(place, _)| place).chain(found.passed).chain(found.offered);
        let outermost = |(file, index): calls::Place| {
            let name = self.names(&file)?.qualified(index).first()?.to_string();
            Some((file, name))
        };
        let mut definitions: Vec<_> = places.filter_map(outermost).collect();
        definitions.dedup();
        definitions
    }

    fn hash(&self, path: &str) -> Option<Digest> {
        Some(self.tree.index(self.db).sources.get(path)?.analysed(self.db).gist.whole)
    }
}
