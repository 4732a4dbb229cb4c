//! The declarations of a job's packages, and what the names in each one lead to.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::effects::Effects;
use crate::languages::go::package::Source;
use crate::languages::go::packages::Packages;
use crate::languages::go::{analysis, names};
use crate::syntax::Reference;
use crate::syntax::declarations::{Declaration, Kind, Mention, Use};

pub type Id = usize;

/// A folder's index among the packages, the name in a package clause there, and a name that is declared under it.
type Key<'a> = (usize, &'a str, &'a str);

pub struct Node<'a> {
    pub package: usize,
    pub source: &'a Source,
    pub declaration: &'a Declaration,
    pub is_in_test: bool,
    links: OnceCell<Links<'a>>,
}

#[derive(Default)]
pub struct Links<'a> {
    pub uses: Vec<Id>,
    /// The names of the methods that it may call.
    pub members: Vec<&'a str>,
    /// The variables that it may change, each with `Mention::is_early`.
    pub changes: Vec<(Id, bool)>,
    pub effects: Effects,
}

pub struct Index<'a> {
    pub packages: &'a Packages,
    pub nodes: Vec<Node<'a>>,
    /// By package.
    pub ranges: Vec<Range<Id>>,
    named: FxHashMap<Key<'a>, Vec<Id>>,
    /// By the name of their type.
    methods: FxHashMap<Key<'a>, Vec<Id>>,
}

impl<'a> Node<'a> {
    fn key(&self, name: &'a str) -> Key<'a> {
        (self.package, &self.source.facts.package, name)
    }

    pub fn name(&self) -> &'a str {
        self.declaration.names.first().map_or("", |it| it)
    }
}

impl<'a> Index<'a> {
    pub fn new(packages: &'a Packages) -> Index<'a> {
        let (nodes, ranges, named, methods) = Default::default();
        let mut index = Index { packages, nodes, ranges, named, methods };
        for (number, package) in packages.all.iter().enumerate() {
            let first = index.nodes.len();
            for source in package.active(false).chain(package.active(true)) {
                source.places.declarations.iter().flat_map(|it| &**it).for_each(|it| index.add(number, source, it));
            }
            index.ranges.push(first..index.nodes.len());
        }
        index
    }

    fn add(&mut self, package: usize, source: &'a Source, declaration: &'a Declaration) {
        let (id, is_in_test) = (self.nodes.len(), names::is_test(&source.path));
        let node = Node { package, source, declaration, is_in_test, links: OnceCell::new() };
        match &declaration.kind {
            Kind::Method(owner) => self.methods.entry(node.key(owner)).or_default().push(id),
            Kind::Link => {}
            _ => declaration.names.iter().for_each(|name| self.named.entry(node.key(name)).or_default().push(id)),
        }
        self.nodes.push(node);
    }

    pub fn methods_of(&self, id: Id) -> impl Iterator<Item = Id> {
        let node = &self.nodes[id];
        let methods = (node.declaration.kind == Kind::Type).then(|| self.methods.get(&node.key(node.name())));
        methods.into_iter().flatten().flatten().copied()
    }

    /// Whether a method names its type by an alias, so that `methods_of` does not find it.
    pub fn is_stray(&self, id: Id) -> bool {
        let node = &self.nodes[id];
        let Kind::Method(owner) = &node.declaration.kind else { return false };
        !self.named.get(&node.key(owner)).into_iter().flatten().any(|&it| self.nodes[it].declaration.kind == Kind::Type)
    }

    pub fn links(&self, id: Id) -> &Links<'a> {
        self.nodes[id].links.get_or_init(|| self.resolve(&self.nodes[id]))
    }

    fn resolve(&self, node: &Node<'a>) -> Links<'a> {
        let (mentions, imports) = (&node.declaration.mentions, self.imports_of(node));
        let mut links = Links { members: mentions.members.iter().map(|it| &**it).collect(), ..Links::default() };
        for mention in &mentions.names {
            let Mention { name, member, .. } = mention;
            let (before, own) = (links.uses.len(), (mention.usage, mention.is_early));
            self.link(node, node.key(name), own, &mut links);
            for import in imports.iter().filter(|it| it.name == ".") {
                match import.local {
                    Some((package, clause)) => self.link(node, (package, clause, name), own, &mut links),
                    None if links.uses.len() == before => links.effects.note(import.path, name, mention),
                    None => {}
                }
            }
            let Some(member) = member else { continue };
            match imports.iter().find(|it| it.name == name).filter(|_| links.uses.len() == before) {
                Some(Import { local: Some((package, clause)), .. }) => {
                    let usage = if mention.is_callee { Use::Look } else { mention.usage };
                    self.link(node, (*package, clause, member), (usage, mention.is_early), &mut links)
                }
                Some(import) => links.effects.note(import.path, member, mention),
                None => links.members.push(member),
            }
        }
        links.uses.sort_unstable();
        links.uses.dedup();
        links
    }

    fn link(&self, from: &Node, key: Key<'a>, (usage, is_early): (Use, bool), links: &mut Links) {
        for &id in self.named.get(&key).into_iter().flatten() {
            let node = &self.nodes[id];
            if !node.is_in_test || (from.is_in_test && from.package == node.package) {
                links.uses.push(id);
                let is_changed = matches!(node.declaration.kind, Kind::Variable(least) if usage >= least);
                links.changes.extend(is_changed.then_some((id, is_early)));
            }
        }
    }

    fn imports_of(&self, node: &Node<'a>) -> Vec<Import<'a>> {
        let all = &self.packages.all;
        let known = &all[node.package].side(node.is_in_test).imports;
        let import = |reference: &'a Reference| {
            let Reference::Import { module: path, alias, .. } = reference else { return None };
            let found = known.iter().find(|(it, _)| it == path).map(|(_, package)| *package);
            let local = found.and_then(|package| {
                let mut clauses =
                    all[package].active(false).chain(all[package].active(true)).map(|it| &*it.facts.package);
                let first = clauses.next()?;
                Some((
                    package,
                    std::iter::once(first).chain(clauses).find(|it| !it.ends_with("_test")).unwrap_or(first),
                ))
            });
            let name = alias.as_deref().or(local.map(|(_, clause)| clause)).unwrap_or_else(|| usual_name(path));
            Some(Import { name, path, local })
        };
        analysis::references(&node.source.facts).filter_map(import).collect()
    }
}

struct Import<'a> {
    /// For an installed package, a guess.
    name: &'a str,
    path: &'a str,
    /// The package and its own name, if its source is known.
    local: Option<(usize, &'a str)>,
}

/// `rand` for `math/rand/v2`, and `yaml` for `gopkg.in/yaml.v3`.
fn usual_name(path: &str) -> &str {
    let is_version = |name: &&str| name.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let last = path.rsplit('/').find(|it| !is_version(it)).unwrap_or(path);
    last.trim_start_matches("go-").split(['.', '-']).next().unwrap_or(last)
}
