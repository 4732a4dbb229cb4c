//! Links each item to the inherent methods that it can call.
//!
//! Only code that knows a value's type can call one, and the compiler learns that type from what the code names: from
//! signatures, fields and `impl`s, but never from the body of another function. So a call leads to the methods of that
//! name among the types which are *in sight* in that way.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::links::Linker;
use super::names::Want;
use super::tree::{Definition, NodeId};
use crate::graph::components;
use crate::languages::rust::analysis::known;
use crate::syntax::items::Kind;

/// An inherent `impl` that does not lead to its methods.
pub struct Block {
    pub node: NodeId,
    /// The types that it is surely for.
    pub subject: Option<Vec<NodeId>>,
}

/// The name of a method, and the types that the path to it gives, if it does.
type Call<'a> = (&'a str, Option<Vec<NodeId>>);

/// Some of the blocks, as one bit for each.
#[derive(Clone, Default, PartialEq)]
struct Blocks(Vec<u64>);

impl Blocks {
    fn has(&self, block: usize) -> bool {
        self.0.get(block / 64).is_some_and(|word| word >> (block % 64) & 1 == 1)
    }

    fn insert(&mut self, block: usize) {
        self.0.resize(self.0.len().max(block / 64 + 1), 0);
        self.0[block / 64] |= 1 << (block % 64);
    }

    fn add(&mut self, other: &Blocks) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }
}

struct Sight {
    /// By node, what it shows to one who names it.
    shown: Vec<Vec<u32>>,
    /// By node, the blocks that it shows at any remove.
    blocks: Vec<Rc<Blocks>>,
    /// By node, its index among the blocks.
    numbers: FxHashMap<NodeId, usize>,
}

impl<'a> Linker<'_, 'a> {
    pub fn calls(&mut self) {
        if self.blocks.is_empty() {
            return;
        }
        let (tree, sight) = (self.tree, self.sight());
        let mut by_name: FxHashMap<&str, Vec<(usize, NodeId)>> = FxHashMap::default();
        for (number, block) in self.blocks.iter().enumerate() {
            for &method in tree.nodes[block.node].children.iter().filter(|&&it| tree.kind(it) == Kind::Method) {
                by_name.entry(&tree.nodes[method].item.name).or_default().push((number, method));
            }
        }
        for id in (0..tree.nodes.len()).filter(|&it| !matches!(tree.kind(it), Kind::Macro | Kind::Import)) {
            let called = match tree.nodes[id].parent.filter(|_| tree.kind(id) == Kind::Methods) {
                Some(block) if sight.numbers.contains_key(&block) => self.all_of(block, &sight),
                _ if self.may_call_any(id) => self.any_in_sight(self.edges.items[id].clone(), &sight),
                _ => self.named_in_sight(id, &by_name, &sight),
            };
            self.add(id, called);
        }
    }

    fn sight(&mut self) -> Sight {
        let shown: Vec<Vec<u32>> = (0..self.tree.nodes.len()).map(|id| self.shown_by(id)).collect();
        let numbers: FxHashMap<NodeId, usize> = self.blocks.iter().map(|it| it.node).zip(0..).collect();
        let mut blocks: Vec<Rc<Blocks>> = vec![Rc::default(); shown.len()];
        for members in components(&shown) {
            let mut all = Blocks::default();
            members.iter().filter_map(|&it| numbers.get(&(it as usize))).for_each(|&number| all.insert(number));
            let below = || members.iter().flat_map(|&it| &shown[it as usize]).map(|&it| &blocks[it as usize]);
            below().for_each(|it| all.add(it));
            let all = below().find(|it| ***it == all).cloned().unwrap_or_else(|| Rc::new(all));
            members.iter().for_each(|&it| blocks[it as usize] = all.clone());
        }
        Sight { shown, blocks, numbers }
    }

    fn shown_by(&mut self, id: NodeId) -> Vec<u32> {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        let node = &tree.nodes[id];
        let hides_body = node.item.attributes.iter().all(|it| known::is_self_contained(it))
            && expansion.procedures.is_empty()
            && expansion.mentions(tree).all(|it| it.impls.is_empty() && it.includes.is_empty());
        let Some(signature) = node.item.signature.as_ref().filter(|_| hides_body) else {
            return self.edges.items[id].iter().map(|&it| it as u32).collect();
        };
        let all = std::mem::replace(&mut self.edges.items[id], Vec::from_iter(node.parent));
        signature.iter().for_each(|path| self.found(id, &tree.resolve(&expansion.context, path, Want::Item)));
        std::mem::replace(&mut self.edges.items[id], all).into_iter().map(|it| it as u32).collect()
    }

    /// Whether code that cannot be read here may stand in the item, or use what it shows.
    fn may_call_any(&self, id: NodeId) -> bool {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        expansion.hides_calls
            || self.strays.contains(&id)
            || !expansion.procedures.is_empty()
            || tree.kind(id) == Kind::Other
            || !tree.nodes[id].unread.is_empty()
            || expansion.mentions(tree).any(|it| it.pastes || it.includes.contains(&None))
    }

    fn named_in_sight(
        &self,
        id: NodeId,
        by_name: &FxHashMap<&str, Vec<(usize, NodeId)>>,
        sight: &Sight,
    ) -> Vec<NodeId> {
        let mut candidates: Vec<(usize, NodeId)> = Vec::new();
        for (name, types) in self.calls_in(id, |name| by_name.contains_key(name)) {
            let fits = |&&(block, _): &&(usize, NodeId)| match (&types, &self.blocks[block].subject) {
                (Some(types), Some(subject)) => subject.iter().any(|it| types.contains(it)),
                _ => true,
            };
            candidates.extend(by_name[name].iter().filter(fits));
        }
        let (mut seen, mut called) = (Blocks::default(), Vec::new());
        let mut new = if candidates.is_empty() { Vec::new() } else { [&self.edges.items[id][..], &[id]].concat() };
        while !new.is_empty() {
            new.iter().for_each(|&it| seen.add(&sight.blocks[it]));
            new = candidates.extract_if(.., |(block, _)| seen.has(*block)).map(|(_, method)| method).collect();
            called.extend(&new);
        }
        called
    }

    fn calls_in(&self, id: NodeId, is_method: impl Fn(&str) -> bool) -> Vec<Call<'a>> {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        let own = &tree.nodes[id].item.mentions;
        let mut names: Vec<&'a String> = own.methods.iter().chain(&own.loose).collect();
        // A macro may put any word after a dot.
        for source in expansion.mentions(tree).filter(|_| expansion.sources.len() > 1) {
            names.extend([&source.members, &source.methods, &source.loose, &source.paths].into_iter().flatten());
            names.extend(&source.locals);
        }
        let has_attributes = expansion.mentions(tree).any(|it| !it.attributes.is_empty());
        let implied =
            known::CALLED_BY_DERIVES.into_iter().filter(|_| has_attributes && tree.kind(id) != Kind::Function);
        let names = names.into_iter().flat_map(|it| it.split("::")).chain(implied);
        let mut calls: Vec<Call> = names.filter(|it| is_method(it)).map(|it| (it, None)).collect();
        let paths = own.paths.iter().filter_map(|it| it.rsplit_once("::")).filter(|(_, name)| is_method(name));
        calls.extend(paths.map(|(owner, name)| (name, self.types_named(id, owner))));
        calls.sort_unstable();
        calls.dedup();
        calls
    }

    /// The workspace's types that the beginning of a path means. Nothing in doubt, as for an alias.
    fn types_named(&self, id: NodeId, path: &str) -> Option<Vec<NodeId>> {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        let first = path.split("::").next().filter(|it| !it.is_empty())?;
        let found = tree.resolve(&expansion.context, path, Want::Container);
        let externs = &tree.crates[tree.crate_of(id)].externs;
        let is_installed = |path: &str| path.split("::").find(|it| !it.is_empty()).and_then(|it| externs.get(it));
        // An import that leads nowhere may be of an alias that a macro wrote.
        let imports = found.trail.iter().chain([&id]).flat_map(|&it| &tree.nodes[it].item.mentions.imports);
        let is_sure = |it: &Definition| match *it {
            Definition::Node(node) => tree.kind(node) == Kind::Type,
            Definition::Module(_) => true,
            Definition::Foreign => imports.clone().all(|it| is_installed(&it.path) == Some(&None)),
        };
        let is_known = found.definitions.iter().all(is_sure)
            && found.misses.iter().all(|(_, name)| known::is_in_prelude(name))
            && !tree.nodes[id].item.mentions.declared.iter().any(|it| it == first);
        is_known.then(|| found.nodes().collect())
    }

    /// The methods of a block, and the stand-ins for those that its type and its methods show.
    fn all_of(&self, block: NodeId, sight: &Sight) -> Vec<NodeId> {
        let (tree, methods) = (self.tree, &self.tree.nodes[block].children);
        let named = sight.shown[block].iter().map(|&it| it as usize);
        let own_types = named.clone().filter(|&it| tree.kind(it) == Kind::Type);
        let within = own_types.flat_map(|it| &sight.shown[it]).map(|&it| it as usize);
        let starts = named.chain(within).chain(methods.iter().copied()).collect();
        [methods.clone(), self.any_in_sight(starts, sight)].concat()
    }

    /// The nearest stand-ins for all the methods of a block. They lead on to the others.
    fn any_in_sight(&self, mut pending: Vec<NodeId>, sight: &Sight) -> Vec<NodeId> {
        let (tree, mut seen, mut found) = (self.tree, FxHashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            if sight.blocks[id].0.is_empty() || !seen.insert(id) {
                continue;
            }
            let shown = sight.shown[id].iter().map(|&it| it as usize);
            let is_own_block = |it: &NodeId| {
                sight.numbers.contains_key(it) && tree.kind(id) == Kind::Type && sight.shown[*it].contains(&(id as u32))
            };
            match sight.numbers.contains_key(&id).then_some(id).or_else(|| shown.clone().find(is_own_block)) {
                Some(block) => {
                    found.extend(tree.nodes[block].children.iter().find(|&&it| tree.kind(it) == Kind::Methods))
                }
                None => pending.extend(shown),
            }
        }
        found
    }
}
