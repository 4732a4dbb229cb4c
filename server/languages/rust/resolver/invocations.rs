//! Adds to the tree what an invocation may define, going by its arguments and by the bodies of its macros.

use super::expansion::Expansion;
use super::tree::{NodeId, Tree};
use crate::syntax::items::Kind;

impl Tree<'_> {
    /// Returns whether anything is new.
    pub fn expand_invocations(&mut self) -> bool {
        let before = (self.expanded.len(), self.nodes.len());
        for id in 0..self.nodes.len() {
            if self.kind(id) == Kind::Invocation {
                self.expand(id);
            }
        }
        before != (self.expanded.len(), self.nodes.len())
    }

    fn expand(&mut self, id: NodeId) {
        let (expansion, item, mut pending) = (Expansion::of(self, id), self.nodes[id].item, Vec::new());
        let is_exported = expansion.mentions(self).any(|it| it.attributes.iter().any(|it| it == "macro_export"));
        let is_opaque = expansion.is_opaque(self);
        // Among items, the other names are mostly types. One that it does define is found when nothing else does.
        let loose = item.mentions.loose.iter().filter(|it| !item.holds_items && !it.contains(':'));
        let given = loose.chain(&item.mentions.declared);

        for &source in expansion.outer.iter().filter(|_| !expansion.only_wraps) {
            if !self.expanded.insert((id, source)) {
                continue;
            }
            let mentions = &self.nodes[source].item.mentions;
            if (source == id && is_opaque) || mentions.outer_declared.iter().any(|it| it == "$") {
                given.clone().for_each(|it| self.add_guess(id, it));
            }
            if mentions.outer_rules.iter().any(|it| it == "$") {
                given.clone().for_each(|it| self.add_macro(id, it, is_exported));
            }
            // Its own items are in the tree already.
            if source != id || !item.holds_items {
                mentions.outer_declared.iter().for_each(|it| self.add_guess(id, it));
                mentions.outer_rules.iter().for_each(|it| self.add_macro(id, it, is_exported));
                mentions.imports.iter().filter(|it| it.is_outer).for_each(|it| self.add_import(id, it, source, true));
                self.add_files(id, source, &mut pending);
            }
            if source == id {
                self.add_folder(id, &mut pending);
            }
        }
        self.mount(pending);
    }
}
