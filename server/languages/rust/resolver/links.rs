//! Links each item to what it names, and to what the macros that it invokes name.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::data;
use super::expansion::Expansion;
use super::methods::Block;
use super::names::{Context, Found, Want};
use super::scope::Scopes;
use super::tree::{CrateId, Definition, ModuleId, NodeId, Tree};
use crate::graph::Via;
use crate::languages::rust::analysis::{ORDER, known};
use crate::languages::rust::layout::TargetKind;
use crate::model::FilePath;
use crate::syntax::Reference;
use crate::syntax::items::{Kind, Mentions};

#[derive(Default)]
pub struct Edges {
    /// By node.
    pub items: Vec<Vec<NodeId>>,
    pub files: Vec<(NodeId, FilePath, Via)>,
    /// By crate.
    pub programs: Vec<Vec<NodeId>>,
    /// The items that may write tests under names which their own text does not hold.
    pub namers: FxHashSet<NodeId>,
    /// The `Kind::Docs` nodes that stand for doctests which have no scope in their file.
    pub hidden_docs: FxHashSet<NodeId>,
}

pub struct Linker<'t, 'a> {
    pub tree: &'t Tree<'a>,
    pub expansions: &'t [Expansion<'a>],
    pub scopes: Scopes<'t, 'a>,
    pub edges: Edges,
    /// The `Kind::Everything` nodes that something links to. The others are left without links.
    pub wanted: Vec<NodeId>,
    pub blocks: Vec<Block>,
    /// The items with an `impl` for a type that is not known. What they show may be in anyone's sight.
    pub strays: FxHashSet<NodeId>,
    /// By a crate of procedural macros and a crate that uses it.
    outputs: FxHashMap<(CrateId, CrateId), Rc<Output>>,
}

/// What the code that a procedural macro writes may do, going by the words in the macro's source.
#[derive(Default)]
pub struct Output {
    pub nodes: Vec<NodeId>,
    pub pastes: bool,
    pub implements: bool,
    pub registers: bool,
}

impl<'t, 'a> Linker<'t, 'a> {
    pub fn run(tree: &Tree<'a>) -> Edges {
        let expand =
            |id| if tree.kind(id) == Kind::Macro { Expansion::none(tree, id) } else { Expansion::of(tree, id) };
        let expansions: Vec<Expansion> = (0..tree.nodes.len()).map(expand).collect();
        let edges = Edges { items: vec![Vec::new(); tree.nodes.len()], ..Edges::default() };
        let (scopes, (wanted, blocks, strays, outputs)) = (Scopes::new(tree, &expansions), Default::default());
        let mut linker = Linker { tree, expansions: &expansions, scopes, edges, wanted, blocks, strays, outputs };
        linker.edges.programs = (0..tree.crates.len()).map(|it| linker.program(it)).collect();
        for node in 0..tree.nodes.len() {
            linker.item(node);
            linker.attach(node);
        }
        linker.stand_ins();
        linker.calls();
        linker.tie_sharers();
        linker.edges
    }

    pub fn add(&mut self, from: NodeId, to: impl IntoIterator<Item = NodeId>) {
        self.edges.items[from].extend(to);
    }

    fn item(&mut self, id: NodeId) {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        let node = &tree.nodes[id];
        self.add(id, node.parent);
        match node.item.kind {
            // Its names mean what they do where it is invoked.
            Kind::Macro => return,
            Kind::Invocation if expansion.only_wraps => return self.macros(id, id),
            // An attribute on a module may rewrite it.
            Kind::Module if !expansion.calls_foreign && expansion.procedures.is_empty() => {}
            // Which of its methods it leads to is settled when it is attached.
            Kind::Impl if node.item.is_inherent => {}
            Kind::Mount => {}
            _ => self.descendants(id, id),
        }
        self.macros(id, id);
        for (_, found) in &expansion.context.imports {
            self.found(id, found);
        }
        let mut context = expansion.context.clone();
        let pastes =
            expansion.mentions(tree).any(|it| it.pastes) && tree.target(context.home).kind != TargetKind::ProcMacro;
        for &source in &expansion.sources {
            context.home = tree.crate_of(source);
            self.names(id, &context, &tree.nodes[source].item.mentions);
            self.files(id, id, source);
        }
        // A module as a whole does not stand for what only tests can use.
        let completed = expansion.completed_paths(tree);
        let ends = completed.nodes().chain(completed.trail.iter().copied());
        self.add(id, ends.filter(|&it| tree.nodes[it].needs_test && !tree.nodes[it].item.is_test));
        if pastes {
            self.all_in_view(id, context.module);
        }
        for &procedure in &expansion.procedures {
            let output = self.output(tree.crate_of(procedure), tree.crate_of(id));
            self.add(id, output.nodes.iter().copied());
            if output.pastes {
                self.all_in_view(id, context.module);
            }
        }
        self.traits(id);
        self.programs(id);
        if !node.unread.is_empty() || expansion.mentions(tree).any(|it| it.includes.contains(&None)) {
            self.all_in_view(id, node.module);
            self.whole_crate(id);
        }
        self.edges.items[id].sort_unstable();
        self.edges.items[id].dedup();
    }

    /// The items that stand in a node, and those of the files that its tokens include or mount.
    pub fn descendants(&mut self, from: NodeId, of: NodeId) {
        let (tree, mut pending) = (self.tree, vec![of]);
        while let Some(node) = pending.pop().map(|it| &tree.nodes[it]) {
            let children = node.children.iter().copied().filter(|&it| tree.kind(it) != Kind::Doctest);
            pending.extend(children.clone());
            self.add(from, children);
            for &mount in &node.mounts {
                let mount = &tree.mounts[mount];
                self.add(from, mount.nodes[..=ORDER].iter().flatten().copied());
            }
        }
    }

    /// Links the macros that a node invokes, but not what their output names.
    pub fn macros(&mut self, from: NodeId, node: NodeId) {
        let (tree, expansion) = (self.tree, &self.expansions[node]);
        for found in &expansion.found {
            self.add(from, found.nodes().chain(found.trail.iter().copied()));
            for (module, name) in &found.misses {
                let is_standard = known::is_standard_macro(name) || known::is_self_contained(name);
                self.missed(from, node, (*module, name), !is_standard && !known::is_test_attribute(name));
            }
        }
        if !expansion.rivals.is_empty() {
            let ends = expansion.rivals.iter().copied().chain([node]);
            let holders = ends.flat_map(|it| tree.holders(it).chain([it]));
            self.add(
                from,
                holders
                    .flat_map(|it| [Some(it).filter(|&it| it != node), tree.fixed(tree.nodes[it].mount, ORDER)])
                    .flatten(),
            );
        }
    }

    fn names(&mut self, id: NodeId, context: &Context<'a>, mentions: &'a Mentions) {
        let tree = self.tree;
        for path in &mentions.paths {
            self.found(id, &tree.resolve(context, path, Want::Item));
        }
        for name in mentions.locals.iter().filter(|it| tree.entries.contains_key(&***it)) {
            self.found(id, &tree.resolve(context, name, Want::Constant));
        }
        for path in &mentions.loose {
            let found = Found { misses: Vec::new(), ..tree.resolve(context, path, Want::Item) };
            self.found(id, &found);
            found.modules().for_each(|module| self.everything(id, module));
        }
    }

    pub fn found(&mut self, from: NodeId, found: &Found) {
        let tree = self.tree;
        let modules = found.modules().filter_map(|it| tree.modules[it].node);
        self.add(from, found.nodes().chain(modules).chain(found.trail.iter().copied()));
        for (module, name) in &found.misses {
            self.missed(from, from, (*module, name), !known::is_in_prelude(name));
        }
    }

    fn missed(&mut self, from: NodeId, node: NodeId, (module, name): (ModuleId, &str), may_be_generated: bool) {
        let (surroundings, expansion) = (self.scopes.of(module), &self.expansions[node]);
        self.add(from, surroundings.globs.iter().copied());
        let is_own = |it: &Mentions| it.declared.binary_search_by(|own| own.as_str().cmp(name)).is_ok();
        if may_be_generated && !(module == expansion.context.module && expansion.mentions(self.tree).any(is_own)) {
            self.add(from, surroundings.generators.iter().chain(&surroundings.generator_trail).copied());
        }
    }

    /// A method may be that of any trait in scope.
    fn traits(&mut self, id: NodeId) {
        let (tree, expansion) = (self.tree, &self.expansions[id]);
        if tree.kind(id) == Kind::Import {
            return;
        }
        let calls_any = expansion.sources.len() > 1
            || !expansion.procedures.is_empty()
            || expansion.mentions(tree).flat_map(|it| &it.macros).any(|it| !known::is_standard_macro(it));
        let members = &tree.nodes[id].item.mentions.members;
        let globs = expansion.context.imports.iter().filter(|(name, _)| *name == "*").flat_map(|(_, it)| it.modules());
        for module in globs.chain([expansion.context.module]).filter(|_| calls_any || !members.is_empty()) {
            let surroundings = self.scopes.of(module);
            let used = surroundings.traits.iter().filter(|it| calls_any || members.iter().any(|name| it.has(name)));
            self.add(id, used.flat_map(|it| it.nodes.iter().copied()));
        }
    }

    /// The files that the tokens of `source` name, when they are compiled in the place of `node`.
    pub fn files(&mut self, from: NodeId, node: NodeId, source: NodeId) {
        let (tree, expansion) = (self.tree, &self.expansions[node]);
        // No tracer sees what the compiler opens.
        let runs_in_compiler = tree.target(tree.crate_of(node)).kind == TargetKind::ProcMacro;
        let mut add = |paths: Vec<FilePath>, via| self.edges.files.extend(paths.into_iter().map(|it| (from, it, via)));
        for reference in &tree.nodes[source].scope.references {
            match reference {
                Reference::Embed(location) => add(data::embedded(tree, node, location), Via::Embed),
                Reference::Data(location) if from == node => {
                    add(data::read(tree, node, location), if runs_in_compiler { Via::Embed } else { Via::Data })
                }
                _ => {}
            }
        }
        let mentions = &tree.nodes[source].item.mentions;
        if expansion.calls_foreign || !expansion.procedures.is_empty() {
            mentions.file_names.iter().for_each(|it| add(data::guessed(tree, node, it), Via::Embed));
        }
        add(tree.nodes[source].unread.clone(), Via::Embed);
        if runs_in_compiler && mentions.computes_variable {
            let last = tree.mounts[tree.nodes[source].mount].nodes.last().copied().flatten();
            self.add(from, last);
        }
    }

    fn programs(&mut self, id: NodeId) {
        let (tree, own) = (self.tree, self.tree.crates[self.tree.crate_of(id)].target.package);
        for name in self.expansions[id].mentions(tree).flat_map(|it| &it.programs) {
            for krate in (0..tree.crates.len())
                .filter(|&it| matches!(tree.target(it).kind, TargetKind::Binary | TargetKind::Example))
            {
                let target = tree.target(krate);
                let is_own = target.kind == TargetKind::Binary && tree.crates[krate].target.package == own;
                if target.name == *name || (name.is_empty() && is_own) {
                    self.add(id, self.edges.programs[krate].clone());
                }
            }
        }
    }

    fn program(&mut self, krate: CrateId) -> Vec<NodeId> {
        let (tree, mut found) = (self.tree, Found::default());
        let root = tree.crates[krate].root;
        tree.lookup(root, "main", Want::Item, &mut found);
        let mut nodes: Vec<NodeId> = found.nodes().chain(found.trail.iter().copied()).collect();
        match tree.target(krate).kind {
            TargetKind::Library => nodes.extend(
                (0..tree.nodes.len())
                    .filter(|&it| tree.crate_of(it) == krate && self.is_code(it) && !tree.nodes[it].needs_test),
            ),
            TargetKind::ProcMacro => nodes.extend(
                tree.modules[root]
                    .nodes
                    .iter()
                    .filter(|&&it| matches!(tree.kind(it), Kind::Procedure | Kind::Invocation)),
            ),
            _ if found.nodes().all(|it| tree.kind(it) != Kind::Function) => {
                nodes.extend(tree.modules[root].nodes.iter().filter(|&&it| self.is_code(it)))
            }
            _ => {}
        }
        nodes.extend(tree.fixed_in_root(krate, 0));
        nodes
    }

    pub fn output(&mut self, macros: CrateId, user: CrateId) -> Rc<Output> {
        if let Some(known) = self.outputs.get(&(macros, user)) {
            return known.clone();
        }
        let (tree, mut output) = (self.tree, Output::default());
        let (authors, visible) = (tree.linked_crates(macros), tree.linked_crates(user));
        let is_author =
            |&id: &NodeId| authors.contains(&tree.crate_of(id)) && self.is_code(id) && !tree.nodes[id].needs_test;
        let mut pending: Vec<NodeId> = (0..tree.nodes.len()).filter(is_author).collect();
        let mut seen = FxHashSet::default();
        while let Some(source) = pending.pop() {
            let mentions = &tree.nodes[source].item.mentions;
            output.pastes |= mentions.pastes;
            output.implements |= mentions.impls.len() > usize::from(tree.kind(source) == Kind::Impl);
            let imports = mentions.imports.iter().filter(|_| tree.kind(source) != Kind::Import).map(|it| &it.path);
            let spelt = mentions.paths.iter().filter(|_| tree.kind(source) == Kind::Macro);
            let paths =
                [&mentions.loose, &mentions.words, &mentions.macros, &mentions.attributes].into_iter().flatten();
            for word in paths.chain(imports).chain(spelt).flat_map(|it| it.split("::")).filter(|it| seen.insert(*it)) {
                output.implements |= word == "impl";
                output.registers |= known::registers(word);
                let is_visible = |module: ModuleId| {
                    visible.contains(&tree.modules[module].krate) && tree.modules[module].krate != macros
                };
                let mut found = Found::default();
                for (_, entries) in
                    tree.entries.get(word).into_iter().flatten().filter(|(module, _)| is_visible(**module))
                {
                    entries.iter().for_each(|&entry| tree.take(entry, true, Want::Any, &mut found));
                }
                let rules = tree.textual.get(word).into_iter().flatten().filter(|(home, _)| is_visible(*home));
                found.definitions.extend(rules.map(|&(_, node)| Definition::Node(node)));
                pending.extend(found.nodes().filter(|&it| tree.kind(it) == Kind::Macro));
                output.nodes.extend(
                    found.nodes().chain(found.trail.iter().copied()).filter(|&it| !tree.nodes[it].item.is_test),
                );
            }
        }
        self.outputs.entry((macros, user)).or_insert(Rc::new(output)).clone()
    }
}
