//! What is kept of the tree: each file's links, the targets that compile it, and the names of its tests.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::NAME;
use super::links::Edges;
use super::tree::{NodeId, Tree};
use crate::graph::{Files, Link, Via};
use crate::languages::SourceFile;
use crate::languages::rust::analysis::{DOCS, LISTING, known};
use crate::languages::rust::layout::{Layout, Target, TargetId};
use crate::model::FilePath;
use crate::syntax::Facts;
use crate::syntax::items::Kind;

pub struct Crates {
    layout: Arc<Layout>,
    pub(super) sources: FxHashMap<FilePath, Source>,
    targets: BTreeMap<TargetId, Compiled>,
}

#[derive(Default)]
pub(super) struct Source {
    pub mounts: Vec<(TargetId, String)>,
    links: Vec<Link>,
    /// The symbols of the items that may write tests under names which their own text does not hold.
    pub namers: FxHashSet<String>,
    has_hidden_docs: bool,
}

#[derive(Default)]
struct Compiled {
    files: Vec<FilePath>,
    /// The files of modules, test functions and invocations' arguments, by their path in the crate.
    places: FxHashMap<String, FilePath>,
    program: Vec<(FilePath, u32)>,
}

impl Crates {
    pub fn of(files: &dyn Files) -> Option<Arc<Crates>> {
        files.summary(NAME)?.downcast().ok()
    }

    pub(super) fn new(layout: Arc<Layout>, tree: &Tree, edges: Edges) -> Crates {
        let place = |node: NodeId| (tree.mounts[tree.nodes[node].mount].path.clone(), tree.nodes[node].index);
        let mut paths: Vec<String> = Vec::new();
        for module in &tree.modules {
            paths.push(module.parent.map_or(String::new(), |it| qualify(&paths[it], module.name)));
        }
        let mut targets: BTreeMap<TargetId, Compiled> = BTreeMap::new();
        for (id, (krate, program)) in tree.crates.iter().zip(&edges.programs).enumerate() {
            let root = tree.target(id).root.clone();
            let program = program.iter().map(|&it| place(it)).chain([(root.clone(), 0)]).collect();
            targets.insert(krate.target, Compiled { files: vec![root], program, ..Compiled::default() });
        }

        let mut sources: FxHashMap<FilePath, Source> = FxHashMap::default();
        for (id, mount) in tree.mounts.iter().enumerate() {
            let (module, path) = (&tree.modules[mount.module], &paths[mount.module]);
            let target = tree.crates[module.krate].target;
            let (source, compiled) =
                (sources.entry(mount.path.clone()).or_default(), targets.entry(target).or_default());
            source.mounts.push((target, path.clone()));
            compiled.files.push(mount.path.clone());
            if module.mounts.contains(&id) {
                compiled.places.entry(path.clone()).or_insert_with(|| mount.path.clone());
            }
            for &from in mount.nodes.iter().flatten() {
                let node = &tree.nodes[from];
                if node.item.kind == Kind::Module || (node.item.kind == Kind::Function && node.item.is_test) {
                    let name = qualify(&paths[node.module], &node.item.name);
                    compiled.places.insert(if node.item.is_test { name + "()" } else { name }, mount.path.clone());
                }
                let link = |(to, to_scope)| Link { from: node.index, to, to_scope, via: Via::Import };
                source.links.extend(edges.items[from].iter().filter(|&&to| to != from).map(|&to| link(place(to))));
                source.namers.extend(edges.namers.contains(&from).then(|| node.scope.symbol.clone()));
                source.has_hidden_docs |= edges.hidden_docs.contains(&from);
            }
        }
        for (node, to, via) in edges.files {
            let (path, from) = place(node);
            sources.entry(path).or_default().links.push(Link { from, to, to_scope: 0, via });
        }
        for (id, krate) in tree.crates.iter().enumerate() {
            let unread = tree
                .modules
                .iter()
                .filter(|it| it.krate == id)
                .flat_map(|it| &it.nodes)
                .flat_map(|&it| &tree.nodes[it].unread);
            let files = &mut targets.entry(krate.target).or_default().files;
            files.extend(unread.cloned());
            files.sort_unstable();
            files.dedup();
            // A root that could not be parsed is mounted all the same.
            let mounts = &mut sources.entry(tree.target(id).root.clone()).or_default().mounts;
            mounts.push((krate.target, String::new()));
        }
        for source in sources.values_mut() {
            source.links.sort_unstable();
            source.links.dedup();
            source.mounts.sort_unstable();
            source.mounts.dedup();
        }
        Crates { layout, sources, targets }
    }

    pub(super) fn links(&self, path: &FilePath) -> Vec<Link> {
        self.sources.get(path).map(|it| it.links.clone()).unwrap_or_default()
    }

    pub(super) fn target(&self, id: TargetId) -> &Target {
        &self.layout.packages[id.package].targets[id.target]
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Each target that compiles the file, with the file's module path there.
    pub fn mounts(&self, path: &FilePath) -> Vec<(TargetId, String)> {
        self.sources.get(path).map(|it| it.mounts.clone()).unwrap_or_default()
    }

    /// With those that a `mod` or an `include!` names but that are missing or ignored.
    pub fn files(&self, target: TargetId) -> Vec<FilePath> {
        self.targets.get(&target).map(|it| it.files.clone()).unwrap_or_default()
    }

    /// The file that defines a test, or else that of the innermost module around it.
    pub fn file_of(&self, target: TargetId, test: &str) -> FilePath {
        let test = bare(test);
        let modules = test.rmatch_indices("::").map(|(at, _)| &test[..at]);
        let mut keys = modules.flat_map(|it| [it.to_owned(), format!("{it}()")]);
        let places = self.targets.get(&target).map(|it| &it.places);
        let found =
            places.and_then(|places| places.get(&format!("{test}()")).or_else(|| keys.find_map(|it| places.get(&it))));
        found.unwrap_or(&self.target(target).root).clone()
    }

    /// The scopes, beside the file's own text, that decide which tests it has.
    pub fn listing(&self, path: &FilePath, files: &dyn Files) -> Vec<(FilePath, u32)> {
        let is_parsed = files.facts(path).is_none_or(|it| it.scopes.len() > LISTING);
        vec![(path.clone(), if is_parsed { LISTING as u32 } else { 0 })]
    }

    /// Scopes from which all that the target's program can execute is reachable.
    pub fn program(&self, target: TargetId) -> Vec<(FilePath, u32)> {
        self.targets.get(&target).map(|it| it.program.clone()).unwrap_or_default()
    }

    /// True in doubt.
    pub fn has_doctests(&self, path: &FilePath, files: &dyn Files) -> bool {
        let has_any =
            |facts: Arc<Facts>| facts.items.len() <= DOCS || facts.items.iter().any(|it| it.kind == Kind::Doctest);
        // The file that mounts one without facts answers for it.
        self.sources.get(path).is_some_and(|it| it.has_hidden_docs) || files.facts(path).is_some_and(has_any)
    }

    pub fn is_serial(&self, source: &SourceFile, test: &str) -> bool {
        let Some((scope, _)) = self.scope_of(source, test) else { return false };
        let around =
            std::iter::successors(Some(scope), |&it| (it != 0).then(|| source.facts.scopes[it].parent as usize));
        let mut attributes = around.filter_map(|it| source.facts.items.get(it)).flat_map(|it| &it.mentions.attributes);
        attributes.any(|it| known::is_serial(it))
    }
}

pub(super) fn qualify(module: &str, name: &str) -> String {
    if module.is_empty() || name.is_empty() { format!("{module}{name}") } else { format!("{module}::{name}") }
}

/// A test's name without `r#`, and without the number that tells it from a namesake.
pub(super) fn bare(test: &str) -> String {
    let numbered = test.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(test, |(name, _)| name).replace("r#", "")
}
