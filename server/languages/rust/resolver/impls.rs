//! Ties what acts without being named to all that may meet it: an `impl` to its type, and the rest to its crate.
//!
//! An `impl` must name a type or a trait of its own crate, and hangs on that alone. So it never counts for the tests of
//! a crate further up.

use rustc_hash::FxHashSet;

use super::links::Linker;
use super::methods::Block;
use super::names::{Context, Found, Want};
use super::tree::{Definition, NodeId};
use crate::languages::rust::analysis::known;
use crate::syntax::items::{Header, Kind};

impl<'a> Linker<'_, 'a> {
    pub fn attach(&mut self, id: NodeId) {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        if matches!(tree.kind(id), Kind::Macro | Kind::Doctest | Kind::Import) || expansion.only_wraps {
            return;
        }
        let anchors = if self.is_registered(id) { None } else { self.anchors(id) };
        if tree.nodes[id].item.is_inherent {
            self.offer_methods(id, anchors.as_ref().is_some_and(|it| !it.is_empty()));
        }
        let may_implement =
            tree.kind(id) == Kind::Invocation || expansion.mentions(tree).any(|it| !it.impls.is_empty());
        self.strays.extend((anchors.is_none() && may_implement).then_some(id));
        let root = || Vec::from_iter(tree.fixed_in_root(tree.crate_of(id), 0));
        anchors.unwrap_or_else(root).into_iter().for_each(|anchor| self.add(anchor, [id]));
    }

    /// An inherent method waits to be named, unless a macro may give it other callers or its type is not known.
    fn offer_methods(&mut self, id: NodeId, has_type: bool) {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        let node = &tree.nodes[id];
        let is_plain = |it: NodeId| tree.nodes[it].item.attributes.iter().all(|it| known::is_self_contained(it));
        if !has_type || !is_plain(id) || !expansion.procedures.is_empty() || !node.mounts.is_empty() {
            return self.descendants(id, id);
        }
        let expansions = self.expansions;
        let is_rewritten = |&it: &NodeId| {
            !is_plain(it) || (!tree.nodes[it].item.attributes.is_empty() && !expansions[it].procedures.is_empty())
        };
        self.add(id, node.children.iter().copied().filter(is_rewritten));
        if node.children.iter().any(|&it| tree.kind(it) == Kind::Methods) {
            let subject = match &node.item.mentions.impls[..] {
                [header] => self.subject(id, &expansion.context, header),
                _ => None,
            };
            self.blocks.push(Block { node: id, subject });
        }
    }

    fn is_registered(&mut self, id: NodeId) -> bool {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        let node = &tree.nodes[id];
        let mut macros = expansion.mentions(tree).flat_map(|it| it.attributes.iter().chain(&it.macros));
        let is_unknown = |it: &String| !known::registers_nothing(it);
        macros.any(|it| known::registers(it))
            || !node.unread.is_empty()
            || (node.item.kind == Kind::Other
                && node.parent.is_none_or(|it| matches!(tree.kind(it), Kind::Module | Kind::Invocation)))
            || expansion.procedures.iter().any(|&it| self.output(tree.crate_of(it), tree.crate_of(id)).registers)
            || (matches!(node.item.kind, Kind::Function | Kind::Value)
                && !node.item.is_test
                && expansion.procedures.is_empty()
                && node.item.attributes.iter().any(is_unknown))
    }

    /// The items whose users may meet this one. Nothing if that cannot be told.
    fn anchors(&mut self, id: NodeId) -> Option<Vec<NodeId>> {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        let (node, mut context, mut anchors) = (&tree.nodes[id], expansion.context.clone(), Vec::new());
        let is_declared = |name: &String| expansion.mentions(tree).any(|it| it.declared.binary_search(name).is_ok());
        // An attribute may register an `impl` with its trait, as typetag's does.
        let is_rewritten =
            node.item.kind == Kind::Impl && !node.item.attributes.iter().all(|it| known::is_self_contained(it));
        let (mut is_open, mut is_loose) = (false, false);
        for &source in &expansion.sources {
            context.home = tree.crate_of(source);
            for header in &tree.nodes[source].item.mentions.impls {
                let own = self.subject(id, &context, header).filter(|_| !is_rewritten);
                let found = own.unwrap_or_else(|| self.local_types(id, &context, &header.paths));
                let is_for_own_type = header.subject.as_ref().is_some_and(is_declared) && node.item.kind != Kind::Impl;
                is_open |= header.is_open;
                is_loose |= found.is_empty() && !header.is_open && !header.paths.iter().any(is_declared);
                // A type within the item may share its name with one outside, but is then no user of the trait's.
                let subject = header.subject.iter().filter(|_| is_for_own_type).cloned().collect::<Vec<_>>();
                anchors.extend(if is_for_own_type { self.local_types(id, &context, &subject) } else { found });
            }
        }

        let is_invocation = node.item.kind == Kind::Invocation;
        let outputs: Vec<_> =
            expansion.procedures.iter().map(|&it| self.output(tree.crate_of(it), tree.crate_of(id))).collect();
        let implementing =
            || outputs.iter().filter(|it| it.implements && node.item.kind != Kind::Type && !node.item.is_test);
        let is_local_type = |&&it: &&NodeId| {
            tree.crate_of(it) == tree.crate_of(id) && matches!(tree.kind(it), Kind::Type | Kind::Trait)
        };
        anchors.extend(implementing().flat_map(|it| it.nodes.iter().filter(is_local_type)));
        let is_opaque = is_invocation && expansion.is_opaque(tree);
        if is_open || is_opaque || implementing().next().is_some() {
            for &source in &expansion.sources {
                context.home = tree.crate_of(source);
                let mentions = &tree.nodes[source].item.mentions;
                anchors.extend(self.local_types(id, &context, &mentions.loose));
                if !is_invocation && source == id && !outputs.is_empty() {
                    anchors.extend(self.local_types(id, &context, &mentions.paths));
                }
            }
        }
        if is_open {
            let mut completed = expansion.completed_paths(tree);
            completed.definitions.retain(|&it| tree.fits(it, Want::Container));
            anchors.extend(self.types_among(id, vec![completed]));
        }
        let includes_output = is_invocation && expansion.mentions(tree).any(|it| it.includes.contains(&None));
        if includes_output || (is_open && expansion.mentions(tree).any(|it| it.pastes)) {
            anchors.extend(self.types_around(id));
        }
        anchors.retain(|&it| it != id);

        let defines = expansion
            .mentions(tree)
            .any(|it| it.keywords.iter().any(|it| matches!(&**it, "struct" | "enum" | "union" | "trait")));
        let spells_items = !node.item.mentions.declared.is_empty() || !node.mounts.is_empty();
        let is_lost = anchors.is_empty()
            && !defines
            && !includes_output
            && ((is_open && (is_invocation || node.item.kind == Kind::Impl)) || (is_opaque && !spells_items));
        (!is_loose && !is_lost).then_some(anchors)
    }

    /// The type that an `impl` is for, if that is surely one of this crate's. Nobody can use the `impl` without it.
    fn subject(&self, id: NodeId, context: &Context<'a>, header: &Header) -> Option<Vec<NodeId>> {
        let tree = self.tree;
        let found = tree.resolve(context, header.subject.as_ref()?, Want::Container);
        let is_own = |it: NodeId| tree.kind(it) == Kind::Type && tree.crate_of(it) == tree.crate_of(id);
        let is_sure = found.definitions.iter().all(|it| matches!(*it, Definition::Node(node) if is_own(node)));
        (is_sure && !found.definitions.is_empty()).then(|| found.nodes().collect())
    }

    /// The types and traits of the node's own crate that some paths name, through aliases and macros too.
    fn local_types(&mut self, id: NodeId, context: &Context<'a>, paths: &[String]) -> Vec<NodeId> {
        self.types_among(id, paths.iter().map(|it| self.tree.resolve(context, it, Want::Container)).collect())
    }

    fn types_among(&mut self, id: NodeId, mut pending: Vec<Found>) -> Vec<NodeId> {
        let (tree, mut types, mut seen) = (self.tree, Vec::new(), FxHashSet::default());
        while let Some(found) = pending.pop() {
            let mut nodes: Vec<NodeId> = found.nodes().collect();
            for (module, name) in &found.misses {
                if name.starts_with(char::is_uppercase) && name.len() > 1 && !known::is_in_prelude(name) {
                    nodes.extend(&self.scopes.of(*module).generators);
                }
            }
            for node in nodes.into_iter().filter(|&it| tree.crate_of(it) == tree.crate_of(id) && seen.insert(it)) {
                types.extend((tree.kind(node) != Kind::Alias).then_some(node));
                let expansion = &self.expansions[node];
                let has_alias =
                    || expansion.mentions(tree).any(|it| it.keywords.iter().any(|it| it == "type" || it == "use"));
                if tree.kind(node) == Kind::Alias || (tree.kind(node) == Kind::Invocation && node != id && has_alias())
                {
                    let paths = expansion.mentions(tree).flat_map(|it| &it.paths);
                    pending.extend(paths.map(|it| tree.resolve(&expansion.context, it, Want::Container)));
                }
            }
        }
        types
    }

    /// The types and traits that code which cannot be read may have an `impl` for: those in view, and those that the
    /// build script spells out.
    fn types_around(&self, id: NodeId) -> Vec<NodeId> {
        let (tree, krate) = (self.tree, self.tree.crate_of(id));
        let mut found = Vec::new();
        for module in tree.in_view(tree.nodes[id].module).map(|(it, _)| &tree.modules[it]) {
            let imported = module.imports.iter().flat_map(|&it| &tree.imports[it].targets);
            found.extend(imported.filter_map(|it| if let Definition::Node(node) = it { Some(*node) } else { None }));
            found.extend(&module.nodes);
        }
        let script = (0..tree.nodes.len()).filter(|&it| Some(tree.crate_of(it)) == tree.crates[krate].build_script);
        let words = script.map(|it| &tree.nodes[it].item.mentions).flat_map(|it| it.words.iter().chain(&it.loose));
        let words: FxHashSet<&str> = words.flat_map(|it| it.split("::")).collect();
        found.extend((0..tree.nodes.len()).filter(|&it| words.contains(&*tree.nodes[it].item.name)));
        found.retain(|&it| tree.crate_of(it) == krate && matches!(tree.kind(it), Kind::Type | Kind::Trait));
        found
    }
}
