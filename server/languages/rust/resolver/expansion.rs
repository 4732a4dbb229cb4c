//! Finds the macros that an item invokes, and what an invocation may define. No macro is expanded.

use rustc_hash::FxHashSet;

use super::names::{Context, Found, Want};
use super::tree::{Definition, NodeId, Tree};
use crate::languages::rust::analysis::known;
use crate::syntax::items::{Kind, Mentions};

pub struct Expansion<'a> {
    /// With the imports of the item and of its macros.
    pub context: Context<'a>,
    /// The item, then the `macro_rules` that it invokes at any remove. Their names count where the item stands.
    pub sources: Vec<NodeId>,
    /// Those of the sources that may write what stands beside the item.
    pub outer: Vec<NodeId>,
    /// The workspace's procedural macros.
    pub procedures: Vec<NodeId>,
    /// Each macro's name, as it was resolved.
    pub found: Vec<Found>,
    /// The macros outside the workspace that may write what stands beside the item.
    pub foreign: Vec<&'a str>,
    /// It uses a macro or an attribute from outside the workspace that may do anything with its arguments.
    pub calls_foreign: bool,
    /// Macros of one name, of which the order of the text picks one.
    pub rivals: Vec<NodeId>,
}

impl<'a> Expansion<'a> {
    pub fn none(tree: &Tree<'a>, node: NodeId) -> Expansion<'a> {
        let (procedures, found, foreign, rivals) = Default::default();
        let (context, sources, outer) = (Context::of(tree, node), vec![node], vec![node]);
        Expansion { context, sources, outer, procedures, found, foreign, calls_foreign: false, rivals }
    }

    pub fn of(tree: &Tree<'a>, node: NodeId) -> Expansion<'a> {
        let mut this = Expansion::none(tree, node);
        this.context.import(tree, &tree.nodes[node].item.mentions.imports);
        // A macro that was read as nested is read again if it turns out to be outer too.
        let (mut seen, mut pending) = (FxHashSet::from_iter([(node, true), (node, false)]), vec![(node, true)]);
        while let Some((source, is_outer)) = pending.pop() {
            let mentions = &tree.nodes[source].item.mentions;
            this.context.home = tree.crate_of(source);
            if !this.sources.contains(&source) {
                this.sources.push(source);
                this.context.may_be_nested |= mentions.keywords.iter().any(|it| it == "mod");
                this.context.import(tree, &mentions.imports);
            }
            this.outer.extend((is_outer && source != node).then_some(source));
            // One macro may be handed to another by name.
            let handed = mentions.loose.iter().filter(|it| tree.may_be_macro(known::last(it)));
            let calls = mentions.macros.iter().chain(&mentions.attributes).map(|it| (it, true));
            for (path, is_call) in calls.chain(handed.map(|it| (it, false))) {
                let is_outer = is_outer && (!is_call || mentions.outer_macros.binary_search(path).is_ok());
                let found = this.resolve(tree, source, path);
                for next in found.nodes() {
                    match tree.kind(next) {
                        Kind::Procedure => this.procedures.push(next),
                        Kind::Invocation
                            if !tree
                                .textual
                                .get(known::last(path))
                                .is_some_and(|it| it.iter().any(|it| it.1 == next)) => {}
                        _ => pending.extend(seen.insert((next, is_outer)).then_some((next, is_outer))),
                    }
                }
                let rules: Vec<NodeId> = found.nodes().filter(|&it| tree.kind(it) == Kind::Macro).collect();
                let is_foreign = rules.is_empty() && found.nodes().all(|it| tree.kind(it) != Kind::Procedure)
                    || found.definitions.contains(&Definition::Foreign);
                if rules.len() + usize::from(is_foreign || known::is_standard_macro(path)) > 1 {
                    this.rivals.extend(rules);
                }
                if is_call && is_foreign && mentions.declared.binary_search(path).is_err() {
                    this.calls_foreign |= !known::is_standard_macro(path) && !known::is_self_contained(path);
                    this.foreign.extend(is_outer.then_some(&**path));
                }
                this.found.extend((is_call || found.nodes().next().is_some()).then_some(found));
            }
        }
        this.context.home = tree.crate_of(node);
        this.procedures.sort_unstable();
        this.procedures.dedup();
        this
    }

    fn resolve(&self, tree: &Tree<'a>, source: NodeId, path: &str) -> Found {
        let mut found = tree.resolve(&self.context, path, Want::Macro);
        // With `local_inner_macros`, a macro's body names those of its own crate.
        if tree.modules[self.context.module].krate != self.context.home
            || found.definitions.is_empty() && source != self.sources[0]
        {
            tree.lookup(tree.crates[self.context.home].root, path, Want::Macro, &mut found);
        }
        found
    }

    pub fn mentions(&self, tree: &Tree<'a>) -> impl Iterator<Item = &'a Mentions> {
        self.sources.iter().map(|&it| &tree.nodes[it].item.mentions)
    }

    /// Whether the invocation's items count as if they stood in its place.
    pub fn only_wraps(&self, tree: &Tree<'a>) -> bool {
        let node = &tree.nodes[self.sources[0]];
        if node.item.kind != Kind::Invocation || node.children.is_empty() || !node.mounts.is_empty() {
            return false;
        }
        let found = tree.resolve(&self.context, &node.item.name, Want::Macro);
        let wraps = |it: NodeId| tree.nodes[it].item.mentions.only_wraps;
        known::last(&node.item.name) == "cfg_if"
            || if found.nodes().next().is_some() {
                found.nodes().all(wraps)
            } else {
                known::is_wrapper(&node.item.name)
            }
    }

    /// Whether what stands beside the invocation may be written by code that cannot be read here.
    pub fn is_opaque(&self, tree: &Tree<'a>) -> bool {
        let includes_output = self.mentions(tree).any(|it| it.includes.contains(&None));
        let is_unknown = |it: &&str| !known::is_contained(it) && known::last(it) != "include";
        includes_output || !self.procedures.is_empty() || self.foreign.iter().any(is_unknown)
    }
}

impl<'a> Tree<'a> {
    fn may_be_macro(&self, name: &str) -> bool {
        self.textual.contains_key(name)
    }

    /// Adds the names, imports and files that invocations may bring. Returns whether anything is new.
    pub fn expand_invocations(&mut self) -> bool {
        let before = (self.expanded.len(), self.nodes.len());
        for id in 0..self.nodes.len() {
            if self.kind(id) != Kind::Invocation {
                continue;
            }
            let (expansion, mut pending) = (Expansion::of(self, id), Vec::new());
            let has_items = self.nodes[id].children.iter().any(|&it| self.nodes[it].mount == self.nodes[id].mount);
            if has_items && expansion.only_wraps(self) {
                continue;
            }
            let item = self.nodes[id].item;
            let has_keyword = |word| expansion.mentions(self).any(|it| it.keywords.iter().any(|it| it == word));
            let exports = expansion.mentions(self).any(|it| it.attributes.iter().any(|it| it == "macro_export"));
            let (defines_macros, is_opaque) = (has_keyword("macro_rules"), expansion.is_opaque(self));
            for source in expansion.outer {
                if !self.expanded.insert((id, source)) {
                    continue;
                }
                let mentions = &self.nodes[source].item.mentions;
                let takes_names = mentions.outer_declared.iter().any(|it| it == "$") || (source == id && is_opaque);
                let given = item.mentions.loose.iter().chain(&item.mentions.declared).filter(|_| takes_names);
                let given = given.map(|it| known::last(it));
                let spelt = mentions.outer_declared.iter().filter(|_| source != id || !has_items).map(|it| &**it);
                for name in spelt.chain(given) {
                    self.add_guess(id, name);
                    if defines_macros {
                        self.add_macro(id, name, exports);
                    }
                }
                if source != id || !has_items {
                    mentions
                        .imports
                        .iter()
                        .filter(|it| it.is_outer)
                        .for_each(|it| self.add_import(id, it, source, true));
                    self.add_files(id, source, &mut pending);
                }
                if source == id {
                    self.add_folder(id, &mut pending);
                }
            }
            self.mount(pending);
        }
        before != (self.expanded.len(), self.nodes.len())
    }
}
