//! Turns the names that one file's definitions mention into edges.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lookup::{Found, Lookup};
use super::{Calls, Edge, End, Place, Step};
use crate::graph::Files;
use crate::model::FilePath;
use crate::syntax::Word;
use crate::syntax::symbols::{Definition, FILE, Kind, Names, Usage};

pub fn resolve(files: &dyn Files, lookup: Lookup, path: &FilePath, names: &Names) -> Calls {
    let importers = names.imports.iter().map(|it| it.owner).collect();
    let members = names.paths.iter().filter_map(|path| path.strip_prefix('.')).collect();
    let (found, open, calls) = Default::default();
    let mut linker = Linker { files, lookup, path, names, importers, members, found, open, calls };
    for import in names.imports.iter().filter(|it| it.loads) {
        for file in linker.lookup.loaded_by(path, import) {
            linker.calls.add((path.clone(), import.owner), (file, FILE), Step::Import);
        }
    }
    for (definition, index) in names.definitions.iter().zip(0..) {
        definition.mentions.iter().for_each(|&(text, usage)| linker.mention(index, text, usage));
        linker.membership(index, definition);
    }
    linker.calls
}

struct Linker<'a, 'l> {
    files: &'a dyn Files,
    lookup: Lookup<'l>,
    path: &'a FilePath,
    names: &'a Names,
    /// The definitions that have imports of their own.
    importers: FxHashSet<u32>,
    /// The members that the file names.
    members: FxHashSet<&'a str>,
    /// By the nearest definition that can bind a name, and the path.
    found: FxHashMap<(u32, u32), Rc<Found>>,
    open: FxHashMap<Place, bool>,
    calls: Calls,
}

impl Linker<'_, '_> {
    fn own(&self, index: u32) -> Place {
        (self.path.clone(), index)
    }

    fn add(&mut self, from: u32, to: End, step: Step, through: Option<FilePath>) {
        self.calls.edges.push(Edge { from: End::Definition(self.own(from)), to, step, through });
    }

    fn find(&mut self, owner: u32, text: u32) -> Rc<Found> {
        let binds = |it: &u32| self.importers.contains(it) || self.names.definitions[*it as usize].kind == Kind::Group;
        let place = self.own(self.names.outwards(owner).find(binds).unwrap_or(FILE));
        let find = || Rc::new(self.lookup.path(&place, &self.names.paths[text as usize]));
        self.found.entry((place.1, text)).or_insert_with(find).clone()
    }

    fn mention(&mut self, from: u32, text: u32, usage: Usage) {
        let step = match usage {
            Usage::Later => Step::Later,
            Usage::Loading => Step::Loading,
            Usage::Mock => Step::Mock,
            // It matters only to those whom the function decorates.
            Usage::Store => return,
            _ => Step::Now,
        };
        if let Some(member) = self.names.paths[text as usize].strip_prefix('.') {
            return self.add(from, End::Member(Word::of(member)), step, None);
        }
        let found = self.find(from, text);
        let offered = found.offered.iter().map(|place| (place, &None));
        for (place, through) in found.named.iter().map(|(place, through)| (place, through)).chain(offered) {
            // Whoever holds an object as a whole can call any of its functions, and a mock replaces them all.
            let is_whole = |names: &Names| {
                step == Step::Mock || matches!(names.definitions[place.1 as usize].kind, Kind::Value | Kind::Group)
            };
            let names = self.files.names(&place.0).filter(|names| is_whole(names));
            for index in names.map_or(vec![place.1], |names| names.inwards(place.1)) {
                self.add(from, End::Definition((place.0.clone(), index)), step, through.clone());
            }
        }
        for place in found.passed.iter().filter(|_| step != Step::Mock) {
            self.add(from, End::Definition(place.clone()), step, None);
        }
        found.members.iter().for_each(|member| self.add(from, End::Member(Word::of(member)), step, None));
        if usage == Usage::Decorator {
            self.decorate(from, &found);
        }
    }

    /// `@app.route` gives a function to `app`, and `@register` to whatever that stores things in.
    fn decorate(&mut self, function: u32, decorator: &Found) {
        let mut holders = decorator.passed.clone();
        for (place, _) in &decorator.named {
            let Some(names) = self.files.names(&place.0) else { continue };
            let stores = names.definitions[place.1 as usize].mentions.iter().filter(|(_, it)| *it == Usage::Store);
            for (text, _) in stores {
                let found = self.lookup.path(place, &names.paths[*text as usize]);
                holders.extend(found.named.into_iter().map(|(place, _)| place).chain(found.passed));
            }
        }
        if !holders.is_empty() || decorator.named.is_empty() {
            self.calls.registered.push(function);
        }
        holders.into_iter().for_each(|holder| self.calls.add(holder, (self.path.clone(), function), Step::Later));
    }

    fn membership(&mut self, index: u32, definition: &Definition) {
        let owners = match &definition.receiver {
            Some(name) => self.lookup.path(&self.own(FILE), name).named.into_iter().map(|(place, _)| place).collect(),
            None if index == FILE => Vec::new(),
            None => vec![self.own(definition.parent)],
        };
        let is_member = definition.receiver.is_some()
            || matches!(self.names.definitions[definition.parent as usize].kind, Kind::Class | Kind::Value);
        for owner in owners {
            let is_offered = is_member && !definition.is_implicit && definition.scope.is_none() && self.is_open(&owner);
            let is_unnamed = || !self.members.contains(&*definition.name);
            self.calls.registered.extend((is_offered && is_unnamed()).then_some(index));
            if definition.is_implicit || is_offered {
                self.calls.add(owner, self.own(index), if is_offered { Step::Later } else { Step::Now });
            } else if is_member {
                self.calls.add(owner, self.own(index), Step::Method(Word::of(&definition.name)));
            }
        }
    }

    /// Whether a class descends from one outside the workspace, which may call any of its methods.
    fn is_open(&mut self, class: &Place) -> bool {
        if let Some(&known) = self.open.get(class) {
            return known;
        }
        let (mut pending, mut seen, mut is_open) = (vec![class.clone()], FxHashSet::default(), false);
        while let Some(place) = pending.pop() {
            let Some(names) = self.files.names(&place.0).filter(|_| seen.insert(place.clone())) else { continue };
            let bases = names.definitions[place.1 as usize].mentions.iter().filter(|(_, it)| *it == Usage::Base);
            for (text, _) in bases {
                let found = self.lookup.path(&place, &names.paths[*text as usize]);
                is_open |= found.named.is_empty();
                pending.extend(found.named.into_iter().map(|(place, _)| place));
            }
        }
        *self.open.entry(class.clone()).or_insert(is_open)
    }
}
