//! Grows the tree from each target's root file, through `mod` and `include!`.

use super::tree::{CrateId, Definition, Entry, Import, ModuleId, Mount, Node, NodeId, Tree};
use super::{conditions, data};
use crate::languages::rust::analysis::known;
use crate::model::FilePath;
use crate::syntax::items::{self, Condition, Kind};

/// `#[path]` can mount a file at more places than there is memory for.
const MAX_MOUNTS_IN_CRATE: usize = 64;

/// A file to read into a module.
pub struct Pending {
    path: FilePath,
    module: ModuleId,
    by: Option<NodeId>,
    /// Where its `mod` items look for their files.
    folder: FilePath,
}

impl<'a> Tree<'a> {
    pub fn mount_roots(&mut self) {
        for krate in 0..self.crates.len() {
            let path = self.target(krate).root.clone();
            let folder = path.parent().unwrap_or_default();
            self.mount(vec![Pending { path, module: self.crates[krate].root, by: None, folder }]);
        }
    }

    pub fn mount(&mut self, mut pending: Vec<Pending>) {
        while let Some(next) = pending.pop() {
            self.mount_file(next, &mut pending);
        }
    }

    fn mount_file(&mut self, Pending { path, module, by, folder }: Pending, pending: &mut Vec<Pending>) {
        let krate = self.modules[module].krate;
        let count = self.mount_counts.entry((krate, path.clone())).or_default();
        *count += 1;
        let source = self.sources.get_key_value(&path).filter(|_| *count <= MAX_MOUNTS_IN_CRATE);
        let Some((path, facts)) = source.filter(|(_, facts)| !facts.items.is_empty()) else {
            return by.into_iter().for_each(|by| self.nodes[by].unread.push(path.clone()));
        };
        let (mount, is_included) = (self.mounts.len(), by.is_some_and(|it| self.nodes[it].module == module));
        self.mounts.push(Mount { path, module, by, nodes: Vec::new() });
        by.into_iter().for_each(|by| self.nodes[by].mounts.push(mount));
        self.modules[module].mounts.extend((!is_included).then_some(mount));
        if facts.items[0].attributes.iter().any(|it| it == "macro_use") {
            self.export_macros(module);
        }

        // For each scope, the module and the folders of what stands in it.
        let top = (module, (folder, path.parent().unwrap_or_default()));
        let mut insides: Vec<(ModuleId, (FilePath, FilePath))> = Vec::new();
        let is_file_on = self.may_hold(&facts.items[0].conditions, krate);
        for (index, (item, scope)) in facts.items.iter().zip(&facts.scopes).enumerate() {
            let (module, folders) = insides.get(scope.parent as usize).unwrap_or(&top).clone();
            let around = self.fixed(mount, scope.parent as usize);
            let is_fixed =
                matches!(item.kind, Kind::File | Kind::Order | Kind::Listing | Kind::Everything | Kind::Docs);
            let is_on = is_fixed || (is_file_on && around.is_some() && self.may_hold(&item.conditions, krate));
            let id = self.nodes.len();
            self.mounts[mount].nodes.push(is_on.then_some(id));
            insides.push((module, folders.clone()));
            if !is_on {
                continue;
            }
            let parent = if scope.parent == 0 { by.filter(|_| is_included && !is_fixed) } else { around };
            let needs_test = item.conditions.iter().any(conditions::needs_test)
                || around.or(by).is_some_and(|it| self.nodes[it].needs_test);
            let (children, mounts, unread) = Default::default();
            let index = index as u32;
            self.nodes.push(Node {
                item,
                scope,
                index,
                mount,
                module,
                parent,
                children,
                needs_test,
                defines_macro: false,
                folders,
                mounts,
                unread,
            });
            parent.into_iter().for_each(|parent| self.nodes[parent].children.push(id));
            self.modules[module].nodes.extend((!is_fixed).then_some(id));
            if item.kind == Kind::Module {
                let folder = self.inline_folder(id);
                insides[index as usize] = (self.add_child(id, &item.name), (folder.clone(), folder));
            }
            self.define(id, pending);
        }
    }

    fn may_hold(&self, all: &[Condition], krate: CrateId) -> bool {
        all.iter().all(|it| conditions::holds(it, self.layout, self.crates[krate].target) != Some(false))
    }

    fn inline_folder(&self, node: NodeId) -> FilePath {
        let Node { item, folders: (folder, base), .. } = &self.nodes[node];
        let place = item.places.iter().find(|(it, _)| self.may_hold(std::slice::from_ref(it), self.crate_of(node)));
        place.map_or_else(|| folder.join(&item.name), |(_, place)| data::resolve(base, place))
    }

    fn define(&mut self, id: NodeId, pending: &mut Vec<Pending>) {
        let Node { item, module, .. } = self.nodes[id];
        let entry = Entry::Defined { definition: Definition::Node(id), is_public: item.is_public };
        match item.kind {
            Kind::Mount => {
                let target = self.crates[self.crate_of(id)].target;
                let mut is_placed = false;
                for (condition, place) in &item.places {
                    let holds = conditions::holds(condition, self.layout, target);
                    if !is_placed && holds != Some(false) {
                        self.add_file_module(id, &item.name, "", Some(place), pending);
                    }
                    is_placed |= holds == Some(true);
                }
                if !is_placed && (item.places.is_empty() || self.has_file(id, "", &item.name)) {
                    self.add_file_module(id, &item.name, "", None, pending);
                }
            }
            Kind::Import => item.mentions.imports.iter().for_each(|it| self.add_import(id, it, id, item.is_public)),
            Kind::Function | Kind::Value | Kind::Type | Kind::Alias | Kind::Trait | Kind::Procedure => {
                self.add_entry(module, &item.name, entry)
            }
            Kind::Extern | Kind::Other => item.mentions.declared.iter().for_each(|it| self.add_guess(id, it)),
            Kind::Macro => self.add_macro(id, &item.name, item.attributes.iter().any(|it| it == "macro_export")),
            _ => {}
        }
        // What an invocation holds is dealt with when its macro is known, and a macro's body where it is invoked.
        if !matches!(item.kind, Kind::Invocation | Kind::Macro) {
            self.add_files(id, id, pending);
            if item.mentions.attributes.iter().any(|it| it == "macro_export") {
                item.mentions.declared.iter().for_each(|it| self.add_macro(id, it, true));
            }
        }
    }

    /// Mounts and includes, in the place of one node, the files that the tokens of another name.
    pub fn add_files(&mut self, id: NodeId, source: NodeId, pending: &mut Vec<Pending>) {
        let (own, mentions) = (&self.nodes[id].item.mentions, &self.nodes[source].item.mentions);
        for items::Mount { name, folder, place } in &mentions.mounts {
            let given = own.loose.iter().filter(|it| name == "$" && self.has_file(id, folder, it));
            for name in given.chain((name != "$").then_some(name)).collect::<Vec<_>>() {
                self.add_file_module(id, name, folder, place.as_deref(), pending);
            }
        }
        for location in mentions.includes.iter().flatten() {
            let mut paths = data::embedded(self, id, location);
            // Of all that a computed name could mean, those are meant that the invocation spells out.
            let is_named =
                |path: &FilePath| own.file_names.iter().any(|it| path.contains(it.trim_start_matches(['.', '/'])));
            if location.glob.contains('*') {
                self.nodes[id].unread.extend(paths.extract_if(.., |it| !is_named(it)));
            }
            for path in paths {
                let (module, folder) = (self.nodes[id].module, path.parent().unwrap_or_default());
                pending.extend((!self.is_within(id, &path)).then_some(Pending { path, module, by: Some(id), folder }));
            }
        }
    }

    /// `automod::dir!` mounts each file of a folder.
    pub fn add_folder(&mut self, id: NodeId, pending: &mut Vec<Pending>) {
        let item = self.nodes[id].item;
        let names = item.mentions.file_names.iter().filter(|_| known::last(&item.name) == "dir");
        for name in names {
            let folder = data::resolve(&self.crates[self.crate_of(id)].package.folder, name);
            for (path, _) in self.sources.range::<FilePath, _>(folder.descendants()) {
                let stem = path.below(&folder).map(|it| it.trim_end_matches(".rs").trim_end_matches("/mod"));
                if let Some(stem) = stem.filter(|it| !it.contains('/') && !self.is_within(id, path)) {
                    let (module, folder) = (self.add_child(id, stem), path.parent().unwrap_or_default());
                    pending.push(Pending { path: path.clone(), module, by: Some(id), folder });
                }
            }
        }
    }

    fn candidates(&self, node: NodeId, inline: &str, name: &str) -> [FilePath; 2] {
        let folder = self.nodes[node].folders.0.join(&format!("{inline}{name}"));
        [format!("{}.rs", folder.as_str()).into(), folder.join("mod.rs")]
    }

    fn has_file(&self, node: NodeId, inline: &str, name: &str) -> bool {
        self.candidates(node, inline, name).iter().any(|it| self.files.is_file(it))
    }

    fn is_within(&self, node: NodeId, path: &FilePath) -> bool {
        self.holders(node).chain([node]).any(|it| self.mounts[self.nodes[it].mount].path == path)
    }

    fn add_file_module(
        &mut self,
        by: NodeId,
        name: &'a str,
        inline: &str,
        place: Option<&str>,
        pending: &mut Vec<Pending>,
    ) {
        let (folder, base) = &self.nodes[by].folders;
        let mut paths = match place {
            Some(place) if inline.is_empty() => vec![data::resolve(base, place)],
            Some(place) => vec![data::resolve(folder, &format!("{inline}{place}"))],
            None => self.candidates(by, inline, name).into(),
        };
        if paths.iter().any(|it| self.files.is_file(it)) {
            paths.retain(|it| self.files.is_file(it));
        }
        let module = self.add_child(by, name);
        for path in paths.into_iter().filter(|it| !self.is_within(by, it)) {
            let parent = path.parent().unwrap_or_default();
            let folder = if place.is_some() || path.name() == "mod.rs" { parent } else { parent.join(name) };
            pending.push(Pending { path, module, by: Some(by), folder });
        }
    }

    fn add_child(&mut self, by: NodeId, name: &'a str) -> ModuleId {
        let Node { item, module: parent, .. } = self.nodes[by];
        let module = self.add_module(self.crate_of(by), Some(parent));
        (self.modules[module].name, self.modules[module].node) = (name, Some(by));
        let is_written = !matches!(item.kind, Kind::Mount | Kind::Module);
        if is_written || item.attributes.iter().any(|it| it == "macro_use") {
            self.export_macros(module);
        }
        let is_public = is_written || item.is_public;
        self.add_entry(parent, name, Entry::Defined { definition: Definition::Module(module), is_public });
        module
    }

    fn export_macros(&mut self, module: ModuleId) {
        if let Some(parent) = self.modules[module].parent {
            self.modules[module].macro_home = self.modules[parent].macro_home;
        }
    }

    /// A name that the node may define.
    pub fn add_guess(&mut self, node: NodeId, name: &'a str) {
        self.add_entry(
            self.nodes[node].module,
            name,
            Entry::Defined { definition: Definition::Node(node), is_public: true },
        );
    }

    pub fn add_macro(&mut self, node: NodeId, name: &'a str, is_exported: bool) {
        let home = self.modules[self.nodes[node].module].macro_home;
        self.nodes[node].defines_macro = true;
        self.textual.entry(name).or_default().push((home, node));
        if is_exported {
            let entry = Entry::Defined { definition: Definition::Node(node), is_public: true };
            self.add_entry(self.crates[self.crate_of(node)].root, name, entry);
        }
    }

    /// `source` is the node whose tokens hold the import.
    pub fn add_import(&mut self, node: NodeId, import: &'a items::Import, source: NodeId, is_public: bool) {
        let (id, module, home) = (self.imports.len(), self.nodes[node].module, self.crate_of(source));
        let (path, name) = (&*import.path, &*import.name);
        self.imports.push(Import { node, module, path, name, home, is_public, targets: Vec::new() });
        self.modules[module].imports.push(id);
        if name != "*" {
            self.add_entry(module, name, Entry::Imported(id));
        }
        let is_written = node != source || self.kind(node) != Kind::Import;
        if path.starts_with("::") && (is_written || self.nodes[node].item.attributes.iter().any(|it| it == "macro_use"))
        {
            let krate = self.crate_of(node);
            self.crates[krate].macro_uses.push(id);
        }
    }
}
