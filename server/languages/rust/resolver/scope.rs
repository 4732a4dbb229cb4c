//! What an item can use without naming it: the traits in scope, and whatever may define a name that nothing is seen to.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::expansion::Expansion;
use super::tree::{Definition, ModuleId, NodeId, Tree};
use crate::languages::rust::analysis::known;
use crate::syntax::items::Kind;

/// Something that a module offers, and the items to link for it.
pub struct Offer<'a> {
    /// Sorted. `None` if it may answer to any name.
    pub members: Option<&'a [String]>,
    pub nodes: Vec<NodeId>,
}

#[derive(Default)]
pub struct Surroundings<'a> {
    pub traits: Vec<Offer<'a>>,
    /// The globs of what cannot be read, and those that lead to them.
    pub globs: Vec<NodeId>,
    /// The items that may define any name.
    pub generators: Vec<NodeId>,
    /// The globs that lead to those.
    pub generator_trail: Vec<NodeId>,
}

pub struct Scopes<'t, 'a> {
    tree: &'t Tree<'a>,
    is_generator: Vec<bool>,
    writes_trait: Vec<bool>,
    /// By module, its nodes that are or may write traits, and its generators.
    notable: Vec<Vec<NodeId>>,
    known: FxHashMap<ModuleId, Rc<Surroundings<'a>>>,
}

impl Offer<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.members.is_none_or(|it| it.binary_search_by(|member| member.as_str().cmp(name)).is_ok())
    }
}

impl<'t, 'a> Scopes<'t, 'a> {
    pub fn new(tree: &'t Tree<'a>, expansions: &[Expansion<'a>]) -> Self {
        let generates = |(id, expansion): (NodeId, &Expansion<'a>)| {
            let node = &tree.nodes[id];
            let is_unknown = |it: &String| !known::is_self_contained(it) && !known::registers(it);
            match node.item.kind {
                Kind::Other => node.parent.is_none_or(|it| matches!(tree.kind(it), Kind::Module | Kind::Invocation)),
                Kind::Method => false,
                Kind::Invocation if expansion.only_wraps => false,
                Kind::Invocation => {
                    let derives = expansion.mentions(tree).any(|it| it.pastes || it.attributes.iter().any(is_unknown));
                    let takes_names = expansion.mentions(tree).any(|it| it.outer_declared.iter().any(|it| it == "$"));
                    derives
                        || (takes_names && !node.children.is_empty())
                        || expansion.is_opaque(tree)
                        || !node.unread.is_empty()
                }
                _ if node.item.is_test || node.item.attributes.is_empty() => false,
                _ => node.item.attributes.iter().any(is_unknown) || !expansion.procedures.is_empty(),
            }
        };
        let is_generator: Vec<bool> = expansions.iter().enumerate().map(generates).collect();
        let writes_trait = |(id, expansion): (NodeId, &Expansion<'a>)| match tree.kind(id) {
            Kind::Invocation | Kind::Other if !expansion.only_wraps => {
                expansion.is_opaque(tree)
                    || !tree.nodes[id].unread.is_empty()
                    || expansion.mentions(tree).any(|it| it.keywords.iter().any(|it| it == "trait" || it == "use"))
            }
            _ => false,
        };
        let writes_trait: Vec<bool> = expansions.iter().enumerate().map(writes_trait).collect();
        let is_notable = |&&id: &&NodeId| is_generator[id] || writes_trait[id] || tree.kind(id) == Kind::Trait;
        let notable = tree.modules.iter().map(|it| it.nodes.iter().filter(is_notable).copied().collect()).collect();
        Scopes { tree, is_generator, writes_trait, notable, known: FxHashMap::default() }
    }

    pub fn of(&mut self, module: ModuleId) -> Rc<Surroundings<'a>> {
        if !self.known.contains_key(&module) {
            self.known.insert(module, Rc::new(self.survey(module)));
        }
        self.known[&module].clone()
    }

    fn survey(&self, module: ModuleId) -> Surroundings<'a> {
        let (tree, mut found) = (self.tree, Surroundings::default());
        for (owner, sees_private) in tree.in_view(module) {
            let offer = |members, node| Offer { members, nodes: tree.globs_to(module, owner).chain([node]).collect() };
            let generators = found.generators.len();
            for &node in &self.notable[owner] {
                if self.writes_trait[node]
                    || (tree.kind(node) == Kind::Trait && (sees_private || tree.nodes[node].item.is_public))
                {
                    found.traits.push(offer(self.members(node), node));
                }
                found.generators.extend(self.is_generator[node].then_some(node));
            }
            // Anything may be in a file that cannot be read, or in a module that an attribute rewrites.
            let holder =
                tree.modules[owner].node.filter(|&it| self.is_generator[it] || !tree.nodes[it].unread.is_empty());
            found.generators.extend(holder);
            if found.generators.len() > generators {
                found.generator_trail.extend(tree.globs_to(module, owner));
            }
            let imports = tree.modules[owner].imports.iter().map(|&it| &tree.imports[it]);
            for import in imports.filter(|it| it.is_public || sees_private) {
                for &target in &import.targets {
                    match (target, import.name) {
                        (Definition::Module(_), _) => {}
                        (Definition::Node(node), "*") if tree.kind(node) == Kind::Type => {}
                        (_, "*") => {
                            found.globs.extend(offer(None, import.node).nodes);
                            found.traits.push(offer(None, import.node));
                        }
                        (Definition::Node(node), _) if self.writes_trait[node] || tree.kind(node) == Kind::Trait => {
                            found.traits.push(offer(self.members(node), import.node))
                        }
                        (Definition::Foreign, _) if known::may_be_trait(import.path) => {
                            found.traits.push(offer(None, import.node))
                        }
                        _ => {}
                    }
                }
            }
        }
        found
    }

    fn members(&self, node: NodeId) -> Option<&'a [String]> {
        let item = self.tree.nodes[node].item;
        let is_spelt_out = item.kind == Kind::Trait && item.members.first().is_none_or(|it| it != "*");
        (is_spelt_out && !self.is_generator[node]).then_some(&item.members)
    }
}
