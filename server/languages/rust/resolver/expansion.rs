//! Finds the macros that an item invokes, at any remove. No macro is expanded.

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
    /// One of those may call methods that the source does not name.
    pub hides_calls: bool,
    /// Macros of one name, of which the order of the text picks one.
    pub rivals: Vec<NodeId>,
    /// It is an invocation whose items count as if they stood in its place.
    pub only_wraps: bool,
}

impl<'a> Expansion<'a> {
    pub fn none(tree: &Tree<'a>, node: NodeId) -> Expansion<'a> {
        let (procedures, found, foreign, rivals) = Default::default();
        let (context, sources, outer) = (Context::of(tree, node), vec![node], vec![node]);
        Expansion {
            context,
            sources,
            outer,
            procedures,
            found,
            foreign,
            calls_foreign: false,
            hides_calls: false,
            rivals,
            only_wraps: false,
        }
    }

    pub fn of(tree: &Tree<'a>, node: NodeId) -> Expansion<'a> {
        let mut this = Expansion::none(tree, node);
        if let Some(wrapper) = this.wrapper(tree) {
            return Expansion { found: vec![wrapper], only_wraps: true, ..this };
        }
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
            let handed = mentions.loose.iter().filter(|it| tree.textual.contains_key(known::last(it)));
            let calls = mentions.macros.iter().chain(&mentions.attributes).map(|it| (it, true));
            for (path, is_call) in calls.chain(handed.map(|it| (it, false))) {
                let is_outer = is_outer && (!is_call || mentions.outer_macros.binary_search(path).is_ok());
                let found = this.resolve(tree, source, path);
                let bodies = found.nodes().filter(|&it| tree.kind(it) != Kind::Procedure);
                pending.extend(bodies.map(|it| (it, is_outer)).filter(|&it| seen.insert(it)));
                let is_own = mentions.declared.binary_search(path).is_ok()
                    && mentions.keywords.iter().any(|it| it == "macro_rules");
                if this.note(tree, path, found) && is_call && !is_own {
                    let is_unknown = !known::is_standard_macro(path) && !known::is_self_contained(path);
                    this.calls_foreign |= is_unknown;
                    this.hides_calls |= is_unknown && !known::shows_its_calls(path);
                    this.foreign.extend(is_outer.then_some(&**path));
                }
            }
        }
        this.context.home = tree.crate_of(node);
        this.procedures.sort_unstable();
        this.procedures.dedup();
        this
    }

    fn wrapper(&self, tree: &Tree<'a>) -> Option<Found> {
        let node = &tree.nodes[self.sources[0]];
        if node.item.kind != Kind::Invocation || !node.item.holds_items {
            return None;
        }
        let found = tree.resolve(&self.context, &node.item.name, Want::Macro);
        let wraps = match found.nodes().next() {
            _ if known::last(&node.item.name) == "cfg_if" => true,
            Some(_) => found.nodes().all(|it| tree.nodes[it].item.mentions.only_wraps),
            None => known::is_wrapper(&node.item.name),
        };
        wraps.then_some(found)
    }

    fn resolve(&self, tree: &Tree<'a>, source: NodeId, path: &str) -> Found {
        let mut found = tree.resolve(&self.context, path, Want::Macro);
        if source != self.sources[0] && found.nodes().next().is_none() {
            // With `local_inner_macros`, a macro's body names those of its own crate.
            tree.lookup(tree.crates[self.context.home].root, path, Want::Macro, &mut found);
        }
        if source != self.sources[0] && tree.kind(source) == Kind::Invocation {
            found.add(tree.resolve(&Context::of(tree, source), path, Want::Macro));
        }
        found
    }

    /// Returns whether the macro may be one from outside the workspace.
    fn note(&mut self, tree: &Tree<'a>, path: &str, found: Found) -> bool {
        let (procedures, rules): (Vec<_>, Vec<_>) = found.nodes().partition(|&it| tree.kind(it) == Kind::Procedure);
        let is_foreign = found.nodes().next().is_none() || found.definitions.contains(&Definition::Foreign);
        if rules.len() + usize::from(is_foreign || known::is_standard_macro(path)) > 1 {
            self.rivals.extend(rules);
        }
        self.procedures.extend(procedures);
        self.found.push(found);
        is_foreign
    }

    pub fn mentions(&self, tree: &Tree<'a>) -> impl Iterator<Item = &'a Mentions> {
        self.sources.iter().map(|&it| &tree.nodes[it].item.mentions)
    }

    /// The ends of the paths that a macro may put together from a module and a name, within the item's own crate.
    pub fn completed_paths(&self, tree: &Tree<'a>) -> Found {
        let (mut found, krate) = (Found::default(), tree.crate_of(self.sources[0]));
        let loose = || self.mentions(tree).flat_map(|it| &it.loose);
        if loose().any(|path| tree.resolve(&self.context, path, Want::Container).modules().next().is_some()) {
            let names = loose().chain(self.mentions(tree).flat_map(|it| &it.members));
            let owners = names.filter_map(|name| tree.entries.get(&**name)).flatten();
            for (_, entries) in owners.filter(|(module, _)| tree.modules[**module].krate == krate) {
                entries.iter().for_each(|&entry| tree.take(entry, true, Want::Item, &mut found));
            }
        }
        found
    }

    /// Whether what stands beside the invocation may be written by code that cannot be read here.
    pub fn is_opaque(&self, tree: &Tree<'a>) -> bool {
        let includes_output = self.mentions(tree).any(|it| it.includes.contains(&None));
        let is_unknown = |it: &&str| !known::is_contained(it) && known::last(it) != "include";
        includes_output || !self.procedures.is_empty() || self.foreign.iter().any(is_unknown)
    }
}
