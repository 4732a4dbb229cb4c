//! Finds the files behind a dotted name, as Python's path finder does.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::roots::{Roots, base};
use crate::graph::Files;
use crate::languages::python::analysis::is_standard;
use crate::model::FilePath;

pub struct Modules<'a> {
    files: &'a dyn Files,
    roots: Roots<'a>,
    /// By absolute name.
    known: FxHashMap<String, Rc<Found>>,
}

#[derive(Clone, Default)]
pub struct Found {
    /// Each package's `__init__.py` on the way, and the module.
    pub files: Vec<FilePath>,
    /// What the name would load instead if the importing file were run as a script.
    pub rivals: Vec<FilePath>,
    /// The file of the last part that is a module, unless that is a namespace package.
    pub last: Option<FilePath>,
    /// The first part that is no module, and so must be defined in `last`.
    pub rest: Option<String>,
    /// Where the submodules of the last module are.
    folders: Vec<FilePath>,
}

impl Found {
    /// The file, if the whole name is a module.
    pub fn module(&self) -> Option<&FilePath> {
        self.last.as_ref().filter(|_| self.rest.is_none())
    }
}

impl<'a> Modules<'a> {
    pub fn new(files: &'a dyn Files, roots: Roots<'a>) -> Self {
        Modules { files, roots, known: FxHashMap::default() }
    }

    /// Follows a name as far as it is made of modules. A relative one starts from `importer`.
    pub fn find(&mut self, importer: &FilePath, name: &str) -> Rc<Found> {
        let absolute = name.trim_start_matches('.');
        let Some(levels) = (name.len() - absolute.len()).checked_sub(1) else { return self.absolute(name) };
        let Some(folder) = importer.ancestors().nth(levels) else { return Rc::default() };
        let last = Some(folder.join("__init__.py")).filter(|it| self.files.is_file(it));
        let package = Found { files: Vec::from_iter(last.clone()), last, folders: vec![folder], ..Found::default() };
        Rc::new(absolute.split('.').filter(|it| !it.is_empty()).fold(package, |found, part| self.step(found, part)))
    }

    /// The modules whose names begin with a prefix. Without one, those of the importer's top package.
    pub fn starting_with(&mut self, importer: &FilePath, prefix: &str) -> Vec<FilePath> {
        let (package, start) = prefix.split_at(prefix.rfind('.').map_or(0, |it| it + 1));
        let (mut modules, folders) = if prefix.is_empty() {
            let base = base(self.files, importer);
            (Vec::new(), Vec::from_iter(importer.ancestors().take_while(|it| *it != base).last()))
        } else if package.is_empty() {
            (Vec::new(), self.roots.all.clone())
        } else {
            let is_dots = package.bytes().all(|it| it == b'.');
            let found = self.find(importer, if is_dots { package } else { &package[..package.len() - 1] });
            (found.files.clone(), if found.rest.is_none() { found.folders.clone() } else { Vec::new() })
        };
        for folder in folders {
            let is_wanted =
                |it: &FilePath| it.ends_with(".py") && it.below(&folder).is_some_and(|it| it.starts_with(start));
            modules.extend(self.files.below(&folder).into_iter().filter(is_wanted));
        }
        modules
    }

    fn absolute(&mut self, name: &str) -> Rc<Found> {
        if let Some(found) = self.known.get(name) {
            return found.clone();
        }
        let found = if is_standard(name) {
            // The library's own module beats a folder without an `__init__.py`.
            let top = self.search(self.roots.leading.clone(), name.split('.').next().unwrap_or(name));
            if top.last.is_some() { self.search(self.roots.leading.clone(), name) } else { Found::default() }
        } else {
            let mut found = self.search(self.roots.all.clone(), name);
            if found.files.is_empty() && self.roots.elsewhere().next().is_some() {
                found = self.search(self.roots.elsewhere().cloned().collect(), name);
            }
            found.rivals = self.search(Vec::from_iter(self.roots.script.clone()), name).files;
            found
        };
        self.known.entry(name.to_owned()).or_insert(Rc::new(found)).clone()
    }

    fn search(&self, folders: Vec<FilePath>, name: &str) -> Found {
        name.split('.').fold(Found { folders, ..Found::default() }, |found, part| self.step(found, part))
    }

    /// The first folder with a package or a module of this name wins. Failing that, all plain folders form a namespace.
    fn step(&self, mut found: Found, part: &str) -> Found {
        if found.rest.is_some() {
            return found;
        }
        let mut portions = Vec::new();
        for folder in found.folders.iter().filter(|_| !part.is_empty()) {
            let inner = folder.join(part);
            let is_folder = self.files.is_folder(&inner);
            let init = is_folder.then(|| inner.join("__init__.py")).filter(|it| self.files.is_file(it));
            let submodules = Vec::from_iter(init.is_some().then(|| inner.clone()));
            if let Some(file) =
                init.or_else(|| Some(format!("{inner}.py").into()).filter(|it: &FilePath| self.files.is_file(it)))
            {
                found.files.push(file.clone());
                return Found { last: Some(file), folders: submodules, ..found };
            }
            portions.extend(is_folder.then_some(inner));
        }
        if portions.is_empty() {
            return Found { rest: Some(part.to_owned()), ..found };
        }
        Found { last: None, folders: portions, ..found }
    }
}
