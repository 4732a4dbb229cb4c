//! Follows a path to all that it may mean. Nothing shadows: a name that two items could answer leads to both.

use super::tree::{CrateId, Definition, Entry, ModuleId, NodeId, Tree};
use crate::syntax::items::{Import, Kind};

/// Where a path is written.
#[derive(Clone)]
pub struct Context<'a> {
    pub module: ModuleId,
    /// What `$crate` means.
    pub home: CrateId,
    /// It may stand in a module that the tree does not have, so `super` may lead less far.
    pub may_be_nested: bool,
    /// What a `use` within the item binds.
    pub imports: Vec<(&'a str, Found)>,
}

#[derive(Clone, Default)]
pub struct Found {
    pub definitions: Vec<Definition>,
    /// The `use` and `mod` items on the way.
    pub trail: Vec<NodeId>,
    /// The names that nothing is known to define, each with the module where it was looked for.
    pub misses: Vec<(ModuleId, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Want {
    Any,
    /// What can stand before `::`.
    Container,
    /// Anything but a macro.
    Item,
    Macro,
    /// What a pattern or a type can name.
    Constant,
}

impl<'a> Context<'a> {
    /// Without the node's own imports.
    pub fn of(tree: &Tree<'a>, id: NodeId) -> Context<'a> {
        let (node, home) = (&tree.nodes[id], tree.crate_of(id));
        let module = tree.crates[home].doctests.filter(|_| node.item.kind == Kind::Doctest).unwrap_or(node.module);
        let item = node.parent.filter(|_| node.item.kind == Kind::Method).unwrap_or(id);
        let may_be_nested = node.item.kind == Kind::Invocation
            || tree.nodes[item].parent.is_some_and(|it| tree.kind(it) != Kind::Module)
            || node.item.mentions.keywords.iter().any(|it| it == "mod");
        Context { module, home, may_be_nested, imports: Vec::new() }
    }

    /// Twice, since an import may rely on a later one.
    pub fn import(&mut self, tree: &Tree<'a>, imports: &'a [Import]) {
        let first = self.imports.len();
        self.imports.extend(imports.iter().map(|it| (&*it.name, Found::default())));
        for (at, import) in imports.iter().enumerate().chain(imports.iter().enumerate()) {
            let want = if import.name == "*" { Want::Container } else { Want::Any };
            self.imports[first + at].1 = tree.resolve_import(self, &import.path, want);
        }
    }
}

impl Found {
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.definitions.iter().filter_map(|it| if let Definition::Node(node) = it { Some(*node) } else { None })
    }

    pub fn modules(&self) -> impl Iterator<Item = ModuleId> {
        self.definitions.iter().filter_map(|it| if let Definition::Module(module) = it { Some(*module) } else { None })
    }

    pub fn add(&mut self, other: Found) {
        self.definitions.extend(other.definitions);
        self.trail.extend(other.trail);
        self.misses.extend(other.misses);
    }
}

impl<'a> Tree<'a> {
    /// In the 2015 edition, a `use` starts from the crate's root.
    pub fn resolve_import(&self, context: &Context, path: &str, want: Want) -> Found {
        let mut found = self.resolve(context, path, want);
        let is_relative = !matches!(path.split("::").next(), Some("" | "crate" | "$crate" | "self" | "super"));
        if is_relative && self.crates[context.home].package.edition < 2018 {
            found.add(self.resolve(context, &format!("::{path}"), want));
        }
        found
    }

    pub fn resolve(&self, context: &Context, path: &str, want: Want) -> Found {
        let mut found = Found::default();
        let is_global = path.starts_with("::");
        let mut segments = path.trim_start_matches(':').split("::").peekable();
        let first = segments.next().unwrap_or_default();
        let wanted = |is_last: bool| if is_last { want } else { Want::Container };
        self.start(context, (first, is_global), wanted(segments.peek().is_none()), &mut found);
        while let Some(segment) = segments.next() {
            let want = wanted(segments.peek().is_none());
            found.definitions.sort_unstable();
            found.definitions.dedup();
            for definition in std::mem::take(&mut found.definitions) {
                match definition {
                    Definition::Module(module) if segment == "super" => self.parents(context, module, &mut found),
                    Definition::Module(module) => {
                        found.trail.extend(self.modules[module].node);
                        self.lookup_or_miss(module, segment, want, &mut found);
                    }
                    // It may have written a module, whose imports and files count for the one around it.
                    Definition::Node(node) if self.kind(node) == Kind::Invocation => {
                        found.definitions.push(definition);
                        self.lookup(self.nodes[node].module, segment, want, &mut found);
                    }
                    _ => found.definitions.push(definition),
                }
            }
        }
        found.definitions.sort_unstable();
        found.definitions.dedup();
        found
    }

    fn start(&self, context: &Context, (name, is_global): (&str, bool), want: Want, found: &mut Found) {
        let module = context.module;
        let krate = &self.crates[self.modules[module].krate];
        let is_doctest = krate.doctests == Some(module);
        match name {
            "crate" if is_doctest => return found.definitions.push(Definition::Module(module)),
            "crate" => return found.definitions.push(Definition::Module(krate.root)),
            "$crate" => return found.definitions.push(Definition::Module(self.crates[context.home].root)),
            "self" => return found.definitions.push(Definition::Module(module)),
            "super" => return self.parents(context, module, found),
            _ => {}
        }
        if !matches!(want, Want::Macro | Want::Constant) {
            let root =
                |it: &Option<CrateId>| it.map_or(Definition::Foreign, |it| Definition::Module(self.crates[it].root));
            found.definitions.extend(krate.externs.get(name).map(root));
            // An `extern crate` in the root is seen from everywhere.
            for &entry in self.entries.get(name).and_then(|it| it.get(&krate.root)).into_iter().flatten() {
                if matches!(entry, Entry::Imported(id) if self.nodes[self.imports[id].node].scope.symbol.starts_with("extern"))
                {
                    self.take(entry, true, want, found);
                }
            }
        }
        if is_global {
            if self.crates[context.home].package.edition < 2018 || krate.package.edition < 2018 {
                self.lookup(krate.root, name, want, found);
            }
            return;
        }
        for (bound, import) in &context.imports {
            if *bound == name {
                found.definitions.extend(import.definitions.iter().filter(|&&it| self.fits(it, want)));
            } else if *bound == "*" {
                import.modules().for_each(|it| self.lookup_or_miss(it, name, want, found));
            }
        }
        if matches!(want, Want::Macro | Want::Any) {
            let visible = self.textual.get(name).into_iter().flatten();
            let visible = visible.filter(|(home, _)| self.outwards(module).any(|it| it == *home));
            found.definitions.extend(visible.map(|&(_, node)| Definition::Node(node)));
            for import in krate.macro_uses.iter().map(|&it| &self.imports[it]) {
                let before = found.definitions.len();
                for target in &import.targets {
                    if let &Definition::Module(root) = target {
                        self.lookup(root, name, Want::Macro, found);
                    }
                }
                found.trail.extend((found.definitions.len() > before).then_some(import.node));
            }
            // A doctest may have a `#[macro_use] extern crate` of its own.
            for root in krate.externs.values().flatten().filter(|_| is_doctest).map(|&it| self.crates[it].root) {
                self.lookup(root, name, Want::Macro, found);
            }
        }
        self.lookup(module, name, want, found);
        if self.is_certain(&found.definitions) {
            found.misses.clear();
        } else if want != Want::Constant {
            found.misses.push((module, name.into()));
        }
    }

    fn parents(&self, context: &Context, module: ModuleId, found: &mut Found) {
        let stays = context.may_be_nested.then_some(module);
        found.definitions.extend(self.modules[module].parent.into_iter().chain(stays).map(Definition::Module));
    }

    /// An invocation's names are guesses.
    fn is_certain(&self, definitions: &[Definition]) -> bool {
        definitions.iter().any(|it| !matches!(*it, Definition::Node(node) if self.kind(node) == Kind::Invocation))
    }

    fn lookup_or_miss(&self, module: ModuleId, name: &str, want: Want, found: &mut Found) {
        let before = found.definitions.len();
        self.lookup(module, name, want, found);
        if want != Want::Constant && !self.is_certain(&found.definitions[before..]) {
            found.misses.push((module, name.into()));
        }
    }

    pub fn lookup(&self, module: ModuleId, name: &str, want: Want, found: &mut Found) {
        let reach = &self.modules[module].reach;
        // A variant may share its name with a type. Its glob leads on to the enum.
        for glob in self.variants.get(name).into_iter().flatten().map(|&it| &self.imports[it]) {
            if glob.module == module || reach.contains_key(&glob.module) {
                found.trail.extend(self.globs_to(module, glob.module).chain([glob.node]));
            }
        }
        let Some(owners) = self.entries.get(name) else { return };
        let mut visit = |owner: ModuleId, sees_private: bool| {
            let before = found.definitions.len();
            owners.get(&owner).into_iter().flatten().for_each(|&entry| self.take(entry, sees_private, want, found));
            if found.definitions.len() > before {
                found.trail.extend(self.globs_to(module, owner));
            }
        };
        visit(module, true);
        if reach.len() < owners.len() {
            reach.iter().for_each(|(&owner, step)| visit(owner, step.sees_private));
        } else {
            owners
                .keys()
                .for_each(|owner| reach.get(owner).into_iter().for_each(|step| visit(*owner, step.sees_private)));
        }
    }

    pub fn take(&self, entry: Entry, sees_private: bool, want: Want, found: &mut Found) {
        match entry {
            Entry::Defined { definition, is_public } if (is_public || sees_private) && self.fits(definition, want) => {
                found.definitions.push(definition)
            }
            Entry::Imported(id) if self.imports[id].is_public || sees_private => {
                let before = found.definitions.len();
                found.definitions.extend(self.imports[id].targets.iter().filter(|&&it| self.fits(it, want)));
                found.trail.extend((found.definitions.len() > before).then_some(self.imports[id].node));
            }
            _ => {}
        }
    }

    pub fn fits(&self, definition: Definition, want: Want) -> bool {
        let (kind, defines_macro) = match definition {
            Definition::Foreign => return want != Want::Constant,
            Definition::Module(_) => return !matches!(want, Want::Macro | Want::Constant),
            Definition::Node(node) => (self.kind(node), self.nodes[node].defines_macro),
        };
        match (want, kind) {
            (Want::Any, _) => true,
            (Want::Constant, _) => matches!(kind, Kind::Value | Kind::Type | Kind::Alias),
            (Want::Macro, _) => kind == Kind::Procedure || defines_macro,
            (_, Kind::Macro) => false,
            (Want::Container, _) => !matches!(kind, Kind::Function | Kind::Value | Kind::Procedure),
            (Want::Item, _) => true,
        }
    }
}
