//! Links the scopes that stand for no item of their own: a crate's root, a file's listing, a module as a whole.

use rustc_hash::{FxHashMap, FxHashSet};

use super::data;
use super::links::Linker;
use super::names::Want;
use super::tree::{Definition, ModuleId, MountId, NodeId};
use crate::graph::Via;
use crate::languages::rust::analysis::{DOCS, EVERYTHING, LISTING, known};
use crate::syntax::Role;
use crate::syntax::items::Kind;

impl Linker<'_, '_> {
    pub fn stand_ins(&mut self) {
        let tree = self.tree;
        for (id, krate) in tree.crates.iter().enumerate() {
            let Some(root) = tree.fixed_in_root(id, 0) else { continue };
            self.add(root, tree.dependencies(id).filter_map(|it| tree.fixed_in_root(it, 0)));
            self.add(root, krate.build_script.map(|it| self.edges.programs[it].clone()).unwrap_or_default());
        }
        for mount in 0..tree.mounts.len() {
            self.listing(mount);
            self.docs(mount);
        }
        for id in (0..tree.nodes.len()).filter(|&it| tree.kind(it) == Kind::Generated) {
            self.generated(id);
        }
        let mut done = FxHashSet::default();
        while let Some(id) = self.wanted.pop() {
            if done.insert(id) {
                let module = tree.nodes[id].module;
                self.contents(id, module);
                if tree.modules[module].parent.is_none() {
                    tree.dependencies(tree.crate_of(id)).for_each(|it| self.everything(id, tree.crates[it].root));
                }
            }
        }
    }

    /// Whether other code can use the node.
    pub fn is_code(&self, node: NodeId) -> bool {
        let item = self.tree.nodes[node].item;
        let stands_in = matches!(item.kind, Kind::Order | Kind::Listing | Kind::Everything | Kind::Docs);
        !item.is_test && !stands_in && !matches!(item.kind, Kind::Generated | Kind::Environment | Kind::Methods)
    }

    /// All that can be named through a module.
    pub fn everything(&mut self, from: NodeId, module: ModuleId) {
        if self.tree.modules[module].mounts.is_empty() {
            self.contents(from, module)
        } else {
            self.files_of(from, module)
        }
    }

    fn files_of(&mut self, from: NodeId, module: ModuleId) {
        let tree = self.tree;
        let nodes = tree.modules[module].mounts.iter().filter_map(|&it| tree.fixed(it, EVERYTHING));
        self.wanted.extend(nodes.clone());
        self.add(from, nodes);
    }

    pub fn whole_crate(&mut self, from: NodeId) {
        self.everything(from, self.tree.crates[self.tree.crate_of(from)].root);
    }

    fn contents(&mut self, from: NodeId, start: ModuleId) {
        let (tree, mut seen, mut pending) = (self.tree, FxHashSet::from_iter([start]), vec![start]);
        let needs_test = |module: ModuleId| tree.modules[module].node.is_some_and(|it| tree.nodes[it].needs_test);
        while let Some(id) = pending.pop() {
            let module = &tree.modules[id];
            let is_seen = |&it: &NodeId| self.is_code(it) && (needs_test(id) || !tree.nodes[it].needs_test);
            let nodes: Vec<NodeId> = module.nodes.iter().copied().filter(is_seen).collect();
            self.add(from, nodes);
            let exports = module.imports.iter().map(|&it| &tree.imports[it]).filter(|it| it.is_public);
            let exported = exports
                .flat_map(|it| &it.targets)
                .filter_map(|it| if let Definition::Module(it) = it { Some(*it) } else { None });
            let children = module.children.iter().copied().filter(|&it| needs_test(id) || !needs_test(it));
            for next in children.chain(exported).filter(|&it| seen.insert(it)) {
                if tree.modules[next].mounts.is_empty() { pending.push(next) } else { self.files_of(from, next) }
            }
        }
    }

    /// All that a single name can mean in a module.
    pub fn all_in_view(&mut self, from: NodeId, module: ModuleId) {
        let tree = self.tree;
        let globs = self.expansions[from].context.imports.iter().filter(|(name, _)| *name == "*");
        let starts = globs.flat_map(|(_, it)| it.modules()).chain([module]);
        let parent = tree.modules[module].parent.filter(|_| tree.modules[module].mounts.is_empty());
        for (owner, _) in starts.chain(parent).flat_map(|it| tree.in_view(it)) {
            let nodes: Vec<NodeId> = tree.modules[owner].nodes.iter().copied().filter(|&it| self.is_code(it)).collect();
            self.add(from, nodes);
        }
    }

    /// Only tests lead up to the crate's root. A helper that two crates mount would otherwise tie them together.
    fn listing(&mut self, mount: MountId) {
        let tree = self.tree;
        let Some(listing) = tree.fixed(mount, LISTING) else { return };
        self.add(listing, tree.holders(listing).chain(tree.fixed_in_root(tree.crate_of(listing), 0)));
        let mut namesakes: FxHashMap<(&str, bool), NodeId> = FxHashMap::default();
        for &id in tree.mounts[mount].nodes.iter().flatten().filter(|&&it| tree.kind(it) != Kind::Method) {
            let (node, expansion) = (&tree.nodes[id], &self.expansions[id]);
            let is_rewritten =
                node.item.attributes.iter().any(|it| !known::is_self_contained(it) || known::is_test_attribute(it));
            let writes_tests =
                || expansion.mentions(tree).flat_map(|it| &it.attributes).any(|it| known::is_test_attribute(it));
            let is_entry = match node.item.kind {
                Kind::Invocation => {
                    !expansion.only_wraps && (writes_tests() || expansion.calls_foreign && node.needs_test)
                }
                Kind::Docs | Kind::Generated => true,
                _ => node.scope.role == Role::Test,
            };
            if is_entry {
                self.add(id, [listing]);
            }
            if node.item.kind == Kind::Invocation {
                self.macros(listing, id);
                if !expansion.only_wraps && (writes_tests() || expansion.is_opaque(tree) || !node.unread.is_empty()) {
                    expansion.sources.iter().for_each(|&source| self.files(listing, id, source));
                }
                self.add(listing, node.mounts.iter().filter_map(|&it| tree.fixed(it, 0)));
            } else if is_rewritten {
                self.attributes(listing, id);
            }
            let names_tests = |&source: &NodeId| {
                let mentions = &tree.nodes[source].item.mentions;
                mentions.pastes
                    || (source != id
                        && mentions.declared.iter().any(|it| it != "$")
                        && mentions.attributes.iter().any(|it| known::is_test_attribute(it)))
            };
            let is_namer = match node.item.kind {
                Kind::Invocation => expansion.is_opaque(tree) || expansion.sources.iter().any(names_tests),
                kind => kind == Kind::Other || (is_rewritten && !node.item.is_test),
            };
            self.edges.namers.extend(is_namer.then_some(id));
            // Which of them a result belongs to cannot be told from its name.
            if node.item.is_test {
                let first = *namesakes.entry((&node.scope.name, node.item.kind == Kind::Doctest)).or_insert(id);
                self.add(id, [first]);
                self.add(first, [id]);
            }
        }
    }

    /// What an item's attributes are, without what its body calls.
    fn attributes(&mut self, listing: NodeId, id: NodeId) {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        let item = tree.nodes[id].item;
        for path in &item.attributes {
            let found = tree.resolve(&expansion.context, path, Want::Macro);
            self.add(listing, found.nodes().chain(found.trail.iter().copied()));
        }
        // These take their cases from files, or from a template.
        if item.attributes.iter().any(|it| matches!(known::last(it), "apply")) {
            self.add(listing, [id]);
        }
        if expansion.calls_foreign || !expansion.procedures.is_empty() {
            let files = item.mentions.file_names.iter().flat_map(|it| data::guessed(tree, id, it));
            self.edges.files.extend(files.map(|it| (listing, it, Via::Embed)));
        }
    }

    fn docs(&mut self, mount: MountId) {
        let tree = self.tree;
        let (Some(docs), Some(listing)) = (tree.fixed(mount, DOCS), tree.fixed(mount, LISTING)) else { return };
        let nodes = |mount: MountId| tree.mounts[mount].nodes.iter().flatten().copied();
        let doctests = |mount: MountId| nodes(mount).filter(|&it| tree.kind(it) == Kind::Doctest);
        if tree.crates[tree.crate_of(docs)].doctests.is_none() {
            return;
        }
        self.add(docs, doctests(mount));
        self.files(listing, docs, docs);
        let hides = |&it: &NodeId| {
            let expansion = &self.expansions[it];
            !tree.nodes[it].unread.is_empty()
                || (tree.kind(it) != Kind::Macro
                    && !expansion.only_wraps
                    && expansion.mentions(tree).any(|it| it.hides_doctests))
        };
        let hiders: Vec<NodeId> = nodes(mount).filter(hides).collect();
        let mut is_partial = !hiders.is_empty();
        let may_hide = |it: NodeId| self.expansions[it].is_opaque(tree) && !tree.nodes[it].needs_test;
        if is_partial || nodes(mount).filter(|&it| tree.kind(it) == Kind::Invocation).any(may_hide) {
            self.whole_crate(docs);
            hiders.iter().filter(|&&it| tree.kind(it) == Kind::Invocation).for_each(|&it| self.files(listing, it, it));
            self.add(docs, hiders);
        }
        // Where a module is documented on both sides, rustdoc puts all its doctests in the outer file.
        for &inner in nodes(mount).filter(|&it| tree.nodes[it].item.has_docs).flat_map(|it| &tree.nodes[it].mounts) {
            let computed = tree.fixed(inner, DOCS).filter(|&it| tree.nodes[it].item.mentions.hides_doctests);
            let moved: Vec<NodeId> =
                doctests(inner).filter(|&it| tree.nodes[it].scope.name.is_empty()).chain(computed).collect();
            is_partial |= !moved.is_empty();
            self.add(docs, moved.iter().copied());
            self.add(listing, moved);
        }
        if is_partial {
            self.edges.hidden_docs.insert(docs);
            doctests(mount).for_each(|it| self.add(it, [docs]));
        }
    }

    fn generated(&mut self, id: NodeId) {
        let tree = self.tree;
        let node = &tree.nodes[id];
        for &other in tree.modules[node.module].nodes.iter().filter(|&&it| tree.nodes[it].mount == node.mount) {
            if tree.kind(other) == Kind::Invocation
                || self.edges.namers.contains(&other)
                || tree.nodes[other].item.attributes.iter().any(|it| !known::is_self_contained(it))
            {
                self.add(id, [other]);
                self.descendants(id, other);
                // The tests of a module that it mounts under a name which is not known here.
                for &mount in &tree.nodes[other].mounts {
                    self.add(id, tree.mounts[mount].nodes.iter().flatten().copied());
                }
            }
        }
    }
}
