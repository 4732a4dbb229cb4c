//! Ties together those of a file's tests that can change what another one sees, since they run in one process.

use super::links::Linker;
use super::tree::NodeId;
use crate::languages::rust::analysis::{LISTING, known};
use crate::syntax::items::Kind;

impl Linker<'_, '_> {
    pub fn tie_sharers(&mut self) {
        let tree = self.tree;
        let mut users = vec![Vec::new(); tree.nodes.len()];
        for (from, used) in self.edges.items.iter().enumerate() {
            used.iter().for_each(|&to| users[to].push(from));
        }
        let mentions = |id: NodeId| self.expansions[id].mentions(tree);
        let names = |id, is_meant: fn(&str) -> bool| {
            mentions(id).flat_map(|it| &it.paths).any(|path| path.split("::").any(is_meant))
        };
        let has_keyword = |id, word: &str| mentions(id).flat_map(|it| &it.keywords).any(|it| it == word);

        let is_type = |id| matches!(tree.kind(id), Kind::Type | Kind::Alias);
        let cells = spread(&users, |id| is_type(id) && names(id, known::is_shared_cell), is_type);
        let is_mutable = |id| {
            has_keyword(id, "mut")
                || names(id, known::is_shared_cell)
                || self.edges.items[id].iter().any(|&it| cells[it])
                // Within a function, such a cell is nearly always a memo.
                || (tree.kind(id) == Kind::Value && names(id, known::is_set_once))
        };
        // Every test leads to its crate's root, and so to an allocator or whatever else is registered there.
        let is_used = |id| !matches!(tree.kind(id), Kind::File | Kind::Listing);
        let fills_a_global = |id| {
            let imported = mentions(id).flat_map(|it| &it.imports).flat_map(|it| it.path.split("::"));
            let called = mentions(id).flat_map(|it| &it.members).map(|it| &**it);
            names(id, known::fills_a_global) || imported.chain(called).any(known::fills_a_global)
        };
        let is_state = |id| (has_keyword(id, "static") && is_mutable(id)) || fills_a_global(id);
        let uses_static = spread(&users, is_state, is_used);
        let changes_process = spread(&users, |id| names(id, known::changes_the_process), is_used);

        for (id, mount) in tree.mounts.iter().enumerate() {
            let listing = tree.fixed(id, LISTING);
            let is_test = |&it: &NodeId| {
                !matches!(tree.kind(it), Kind::Doctest | Kind::Docs)
                    && listing.is_some_and(|listing| self.edges.items[it].contains(&listing))
            };
            let mut tests: Vec<NodeId> = mount.nodes.iter().flatten().copied().filter(is_test).collect();
            // A `main` that is a test has a process to itself, and the file's stand-in leads to tests that are here too.
            tests.retain(|&it| match tree.kind(it) {
                Kind::Function => tree.nodes[it].item.is_test,
                kind => kind != Kind::Generated,
            });
            if !tests.iter().any(|&it| changes_process[it]) {
                tests.retain(|&it| uses_static[it]);
            }
            for (&test, &next) in tests.iter().zip(tests.iter().cycle().skip(1)) {
                self.edges.items[test].push(next);
            }
        }
    }
}

/// Marks the seeds, and all who use one through nodes that pass the mark on.
fn spread(users: &[Vec<NodeId>], is_seed: impl Fn(NodeId) -> bool, passes: impl Fn(NodeId) -> bool) -> Vec<bool> {
    let mut marks: Vec<bool> = (0..users.len()).map(is_seed).collect();
    let mut pending: Vec<NodeId> = (0..users.len()).filter(|&it| marks[it]).collect();
    while let Some(id) = pending.pop() {
        pending.extend(users[id].iter().filter(|&&it| passes(it) && !std::mem::replace(&mut marks[it], true)));
    }
    marks
}
