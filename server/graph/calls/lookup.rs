//! Follows a dotted path through a file's definitions and imports, and through the modules that pass names on.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Place;
use crate::graph::Files;
use crate::model::FilePath;
use crate::syntax::symbols::{DEFAULT_EXPORT, EVERY_NAME, FILE, Import, Kind, Names, OWN_NAME};

/// How many modules a name is followed through, which bounds the recursion.
const MAX_DEPTH: usize = 64;

/// What a language says about its modules.
pub trait Modules {
    /// The module that a file means by this text.
    fn find(&mut self, from: &FilePath, module: &str) -> Module;

    /// The text for the module that is inside another under this name.
    fn inner(&self, _module: &str, _name: &str) -> Option<String> {
        None
    }

    /// Whether what a module imports can be imported from it in turn.
    fn passes_on_imports(&self) -> bool {
        true
    }

    /// Whether an imported name keeps its value when a mock replaces the original.
    fn copies_imports(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Module {
    /// Those that define its names.
    pub files: Vec<FilePath>,
    /// Those that importing it loads besides.
    pub loaded: Vec<FilePath>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Meaning {
    Definition(Place),
    /// As a file writes it.
    Module(FilePath, String),
}

/// What a path leads to.
#[derive(Default)]
pub struct Found {
    /// What the whole path names, each with `Edge::through`.
    pub named: Vec<(Place, Option<FilePath>)>,
    /// The definitions that it passes through, or that hold what it names.
    pub passed: Vec<Place>,
    /// What is in a module that the path names as a whole.
    pub offered: Vec<Place>,
    /// The names that are left when it reaches a value of which nothing is known.
    pub members: Vec<String>,
}

pub struct Lookup<'a> {
    files: &'a dyn Files,
    modules: Box<dyn Modules + 'a>,
    found: FxHashMap<(FilePath, String), Rc<Module>>,
    /// The names that have been asked of files for the present path, since modules may import one another.
    asked: FxHashSet<(FilePath, String)>,
}

impl<'a> Lookup<'a> {
    pub fn new(files: &'a dyn Files, modules: Box<dyn Modules + 'a>) -> Lookup<'a> {
        Lookup { files, modules, found: FxHashMap::default(), asked: FxHashSet::default() }
    }

    pub fn module(&mut self, from: &FilePath, module: &str) -> Rc<Module> {
        let find = || Rc::new(self.modules.find(from, module));
        self.found.entry((from.clone(), module.into())).or_insert_with(find).clone()
    }

    /// The files that an import loads.
    pub fn loaded_by(&mut self, file: &FilePath, import: &Import) -> Vec<FilePath> {
        let inner = import.name.as_ref().and_then(|name| self.modules.inner(&import.module, name));
        let modules = inner.iter().chain([&import.module]).map(|module| self.module(file, module));
        modules.flat_map(|module| [&module.files[..], &module.loaded].concat()).collect()
    }

    /// A path as the code of a definition writes it.
    pub fn path(&mut self, (file, owner): &Place, path: &str) -> Found {
        self.asked.clear();
        let mut names = path.split('.');
        let start = self.root(file, *owner, names.next().unwrap_or_default(), 0);
        self.follow(start, file, names)
    }

    /// A path that starts among a file's exports.
    pub fn exported_path(&mut self, file: &FilePath, path: &[&str]) -> Found {
        self.asked.clear();
        let Some((first, rest)) = path.split_first() else { return Found::default() };
        let start = self.export(file, first, 0);
        self.follow(start, file, rest.iter().copied())
    }

    fn follow<'p>(&mut self, start: Vec<Meaning>, file: &FilePath, names: impl Iterator<Item = &'p str>) -> Found {
        let (mut found, mut is_lost) = (Found::default(), false);
        let mut meanings: Vec<_> = start.into_iter().map(|it| (it, Some(file.clone()))).collect();
        for name in names {
            let mut next = Vec::new();
            for (meaning, _) in meanings {
                self.asked.clear();
                let inner = self.step(&meaning, name, 0);
                let through = match meaning {
                    Meaning::Module(from, module) => self.module(&from, &module).files.first().cloned(),
                    Meaning::Definition(place) => {
                        is_lost |= inner.is_empty();
                        found.passed.push(place);
                        None
                    }
                };
                next.extend(inner.into_iter().map(|it| (it, through.clone())));
            }
            found.members.extend(is_lost.then(|| name.into()));
            meanings = next;
        }
        for (meaning, through) in meanings {
            match meaning {
                Meaning::Definition(place) => {
                    let through = through.filter(|it| self.modules.copies_imports() && *it != place.0);
                    found.named.push((place, through));
                }
                module => found.offered.extend(self.offered(module)),
            }
        }
        found
    }

    /// The nearest meaning of a name, as seen from within a definition.
    fn root(&mut self, file: &FilePath, owner: u32, name: &str, depth: usize) -> Vec<Meaning> {
        let Some(names) = self.files.names(file).filter(|it| !it.definitions.is_empty()) else { return Vec::new() };
        let mut found = Vec::new();
        for around in names.outwards(owner) {
            if matches!(names.definitions[around as usize].kind, Kind::File | Kind::Group) {
                found.extend(defined(file, &names, around, name));
            }
            let mut is_bound = !found.is_empty();
            for import in names.imports.iter().filter(|it| it.owner == around) {
                if import.bound == name || (import.bound == OWN_NAME && self.calls_itself(file, import, name)) {
                    is_bound = true;
                    found.extend(self.imported(file, import, depth));
                }
            }
            if is_bound {
                return found;
            }
        }
        if names.exports.is_none() { self.among_all(file, &names, name, depth) } else { found }
    }

    fn calls_itself(&mut self, file: &FilePath, import: &Import, name: &str) -> bool {
        let module = self.module(file, &import.module);
        module.files.first().is_some_and(|file| self.files.facts(file).is_some_and(|facts| facts.package == name))
    }

    fn imported(&mut self, file: &FilePath, import: &Import, depth: usize) -> Vec<Meaning> {
        let module = Meaning::Module(file.clone(), import.module.clone());
        let Some(name) = &import.name else { return vec![module] };
        let found = self.step(&module, name, depth + 1);
        if found.is_empty() && name == DEFAULT_EXPORT { vec![module] } else { found }
    }

    /// A name among the modules of which a file takes every name.
    fn among_all(&mut self, file: &FilePath, names: &Names, name: &str, depth: usize) -> Vec<Meaning> {
        let imports = names.imports.iter().filter(|it| it.bound == EVERY_NAME);
        imports.flat_map(|it| self.step(&Meaning::Module(file.clone(), it.module.clone()), name, depth + 1)).collect()
    }

    fn step(&mut self, meaning: &Meaning, name: &str, depth: usize) -> Vec<Meaning> {
        match meaning {
            _ if depth > MAX_DEPTH => Vec::new(),
            Meaning::Definition((file, index)) => {
                self.files.names(file).map(|names| defined(file, &names, *index, name).collect()).unwrap_or_default()
            }
            Meaning::Module(from, module) => {
                let files = &self.module(from, module).files;
                let mut found: Vec<Meaning> = files.iter().flat_map(|file| self.export(file, name, depth)).collect();
                let is_defined = found.iter().any(|it| matches!(it, Meaning::Definition(_)));
                let inner = self.modules.inner(module, name).filter(|_| !is_defined);
                found.extend(inner.map(|inner| Meaning::Module(from.clone(), inner)));
                if found.is_empty() && name != DEFAULT_EXPORT {
                    let wholes: Vec<_> = files.iter().flat_map(|it| self.export(it, DEFAULT_EXPORT, depth)).collect();
                    found.extend(wholes.iter().flat_map(|whole| self.step(whole, name, depth + 1)));
                }
                found
            }
        }
    }

    fn export(&mut self, file: &FilePath, name: &str, depth: usize) -> Vec<Meaning> {
        let Some(names) = self.files.names(file) else { return Vec::new() };
        if !self.modules.passes_on_imports() {
            return defined(file, &names, FILE, name).collect();
        }
        if !self.asked.insert((file.clone(), name.into())) {
            return Vec::new();
        }
        let Some(exports) = &names.exports else { return self.root(file, FILE, name, depth) };
        let mut found = Vec::new();
        for (_, path) in exports.iter().filter(|(exported, _)| exported == name) {
            let mut path = path.split('.');
            let start = self.root(file, FILE, path.next().unwrap_or_default(), depth);
            found.extend(path.fold(start, |meanings, name| {
                let inner: Vec<_> = meanings.iter().flat_map(|it| self.step(it, name, depth + 1)).collect();
                if inner.is_empty() { meanings } else { inner }
            }));
        }
        if found.is_empty() && name != DEFAULT_EXPORT { self.among_all(file, &names, name, depth) } else { found }
    }

    /// All that code can take from a module that it holds as a value.
    fn offered(&mut self, module: Meaning) -> Vec<Place> {
        let (mut offered, mut pending, mut seen) = (Vec::new(), vec![module], FxHashSet::default());
        while let Some(meaning) = pending.pop() {
            let (from, module) = match meaning {
                Meaning::Module(from, module) => (from, module),
                Meaning::Definition(place) => {
                    offered.push(place);
                    continue;
                }
            };
            for file in self.module(&from, &module).files.iter().filter(|file| seen.insert((*file).clone())) {
                let Some(names) = self.files.names(file) else { continue };
                let wholes = names.imports.iter().filter(|it| it.bound == EVERY_NAME);
                pending.extend(wholes.map(|it| Meaning::Module(file.clone(), it.module.clone())));
                let own = names.children(FILE, None).map(|it| &names.definitions[it as usize].name);
                let taken = names.imports.iter().filter(|it| it.name.is_some() && it.owner == FILE).map(|it| &it.bound);
                let listed: Vec<&String> = match &names.exports {
                    Some(exports) => exports.iter().map(|(name, _)| name).collect(),
                    None => own.chain(taken).collect(),
                };
                for name in listed {
                    self.asked.clear();
                    pending.extend(self.export(file, name, 0));
                }
            }
        }
        offered
    }
}

fn defined<'a>(file: &'a FilePath, names: &'a Names, parent: u32, name: &'a str) -> impl Iterator<Item = Meaning> + 'a {
    let is_named = move |index: &u32| !name.is_empty() && names.definitions[*index as usize].receiver.is_none();
    names.children(parent, Some(name)).filter(is_named).map(|index| Meaning::Definition((file.clone(), index)))
}
