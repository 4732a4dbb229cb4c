//! Who declares each name, and so which files each file uses.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ANY_NAME, SUBTYPES, Source, qualify, split};
use crate::graph::{Link, Via};
use crate::model::FilePath;
use crate::syntax::{Reference, Role};

/// Files go by their place in `sources`.
pub struct Index {
    pub sources: Vec<Source>,
    numbers: FxHashMap<FilePath, usize>,
    /// For each module, those whose names it can use, itself included. Sorted.
    sees: Vec<Vec<usize>>,
    /// By simple name and then by namespace.
    declared: FxHashMap<String, FxHashMap<String, Vec<usize>>>,
    namespaces: FxHashSet<String>,
    uses: Vec<Uses>,
    /// The files whose types extend one of this file's directly.
    subtypes: Vec<Vec<usize>>,
    /// For each file: the files that it links to, and those that link to it, directly or through `SUBTYPES`.
    forwards: Vec<Vec<usize>>,
    backwards: Vec<Vec<usize>>,
}

#[derive(Default)]
struct Uses {
    /// Imported, extended or mentioned.
    named: Vec<usize>,
    /// Mentioned other than as a supertype, so any implementation may stand in.
    mentioned: Vec<usize>,
    bases: Vec<usize>,
}

/// The names that are in scope in one file.
struct View<'a> {
    index: &'a Index,
    source: &'a Source,
    open: FxHashSet<&'a str>,
    /// By the name that each binds, in full.
    imported: FxHashMap<&'a str, Vec<String>>,
}

impl Index {
    pub fn new(sources: Vec<Source>, sees: Vec<Vec<usize>>) -> Index {
        let numbers = sources.iter().map(|source| source.path.clone()).zip(0..).collect();
        let mut declared: FxHashMap<String, FxHashMap<String, Vec<usize>>> = FxHashMap::default();
        for (file, source) in sources.iter().enumerate() {
            for (namespace, name) in source.facts.exports.iter().chain(&source.declares).map(|it| split(it)) {
                declared.entry(name.into()).or_default().entry(namespace.into()).or_default().push(file);
            }
        }
        let namespaces = declared.values().flat_map(FxHashMap::keys).cloned().collect();
        let (uses, subtypes, forwards, backwards) = Default::default();
        let mut index = Index { sources, numbers, sees, declared, namespaces, uses, subtypes, forwards, backwards };
        let count = index.sources.len();
        index.uses = (0..count).into_par_iter().map(|file| View::new(&index, file).uses(file)).collect();

        index.subtypes = vec![Vec::new(); count];
        // The runner alone makes an instance of a test class.
        let has_tests = |file: &usize| index.sources[*file].facts.scopes.iter().any(|it| it.role == Role::Test);
        for file in (0..count).filter(|file| !has_tests(file)) {
            index.uses[file].bases.iter().for_each(|&base| index.subtypes[base].push(file));
        }
        // Node `count + file` is the file's `SUBTYPES`.
        let node = |(file, scope): (usize, u32)| file + count * scope as usize;
        let edges = |from: usize| index.edges(from % count, (from / count) as u32).into_iter().map(node).collect();
        index.forwards = (0..2 * count).into_par_iter().map(edges).collect();
        index.backwards = vec![Vec::new(); 2 * count];
        for (from, targets) in index.forwards.iter().enumerate() {
            targets.iter().for_each(|&to| index.backwards[to].push(from));
        }
        index
    }

    pub fn number(&self, path: &str) -> Option<usize> {
        self.numbers.get(path).copied()
    }

    pub fn sees(&self, module: usize, other: usize) -> bool {
        self.sees[module].binary_search(&other).is_ok()
    }

    /// The files that declare a qualified name or something around it, among those that a module sees.
    pub fn declaring(&self, module: usize, qualified: &str) -> Vec<usize> {
        let ends = qualified.match_indices('.').map(|(at, _)| at).chain([qualified.len()]);
        let files = ends.map(|end| split(&qualified[..end])).flat_map(|(namespace, name)| {
            [name, ANY_NAME].into_iter().filter_map(move |name| self.declared.get(name)?.get(namespace)).flatten()
        });
        files.copied().filter(|&file| self.sees(module, self.sources[file].module)).collect()
    }

    pub fn has_namespace(&self, namespace: &str) -> bool {
        self.namespaces.contains(namespace)
    }

    /// The names that several files declare, each with those files.
    pub fn clashes(&self) -> impl Iterator<Item = (&str, &[usize])> {
        let all = self.declared.iter().flat_map(|(name, it)| it.values().map(move |files| (&**name, &files[..])));
        all.filter(|(_, files)| files.len() > 1)
    }

    pub fn links(&self, file: usize) -> Vec<Link> {
        let count = self.sources.len();
        let link = |from: u32, node: usize| {
            let (to, to_scope) = (self.sources[node % count].path.clone(), (node / count) as u32);
            Link { from, to, to_scope, via: Via::Import }
        };
        let from = |scope: u32| self.forwards[file + count * scope as usize].iter().map(move |&to| link(scope, to));
        from(0).chain(from(SUBTYPES)).collect()
    }

    /// For each file, the nearest one with the property that it leads to, itself included.
    pub fn reaching(&self, has_property: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
        self.spread(&self.backwards, (0..self.sources.len()).filter(|&file| has_property(file)).collect())
    }

    /// For each file, one of these that leads to it.
    pub fn reached_from(&self, files: Vec<usize>) -> Vec<Option<usize>> {
        self.spread(&self.forwards, files)
    }

    fn spread(&self, edges: &[Vec<usize>], mut queue: Vec<usize>) -> Vec<Option<usize>> {
        let (mut origins, mut next) = (vec![None; edges.len()], 0);
        queue.iter().for_each(|&file| origins[file] = Some(file));
        while let Some(&node) = queue.get(next) {
            for &other in &edges[node] {
                if origins[other].is_none() {
                    origins[other] = origins[node];
                    queue.push(other);
                }
            }
            next += 1;
        }
        origins.truncate(self.sources.len());
        origins
    }

    /// A type's own file links to the implementations that its module sees, and each user to the rest that it sees.
    fn edges(&self, file: usize, scope: u32) -> Vec<(usize, u32)> {
        let (module, module_of) = (self.sources[file].module, |file: usize| self.sources[file].module);
        let subtypes =
            |of: usize| self.subtypes[of].iter().copied().filter(move |&it| self.sees(module, module_of(it)));
        let with_subtypes = |file: usize| [(file, 0), (file, SUBTYPES)];
        let mut edges: Vec<(usize, u32)> = Vec::new();
        if scope == SUBTYPES {
            edges.extend(subtypes(file).flat_map(with_subtypes));
        } else {
            edges.extend(self.uses[file].named.iter().map(|&used| (used, 0)));
            for &used in self.uses[file].mentioned.iter().filter(|&&used| !self.subtypes[used].is_empty()) {
                edges.push((used, SUBTYPES));
                if module_of(used) != module {
                    let unseen = subtypes(used).filter(|&it| !self.sees(module_of(used), module_of(it)));
                    edges.extend(unseen.flat_map(with_subtypes));
                }
            }
        }
        edges.retain(|&(to, _)| to != file);
        edges.sort_unstable();
        edges.dedup();
        edges
    }
}

impl<'a> View<'a> {
    fn new(index: &'a Index, file: usize) -> View<'a> {
        let source = &index.sources[file];
        let open = source.opens.iter().chain([&source.facts.package]).map(String::as_str).collect();
        let mut view = View { index, source, open, imported: FxHashMap::default() };
        for reference in view.references() {
            match reference {
                Reference::Import { module, name: Some(name), alias } if name != ANY_NAME => {
                    view.imported.entry(alias.as_ref().unwrap_or(name)).or_default().push(qualify(module, name));
                }
                Reference::Import { module, .. } => drop(view.open.insert(module)),
                _ => {}
            }
        }
        view
    }

    fn references(&self) -> &'a [Reference] {
        self.source.facts.scopes.first().map_or(&[], |scope| &scope.references)
    }

    fn uses(&self, own: usize) -> Uses {
        let (mut uses, module) = (Uses::default(), self.source.module);
        // The open namespaces are among these for the sake of the types whose members are opened.
        let imports = self.imported.values().flatten().map(String::as_str).chain(self.open.iter().copied());
        uses.named.extend(imports.flat_map(|name| self.index.declaring(module, name)));
        self.in_open("", ANY_NAME, &mut uses.named);
        for reference in self.references() {
            match reference {
                Reference::Base(name) => self.resolve(name, &mut uses.bases),
                Reference::Member(name) => self.resolve(name, &mut uses.mentioned),
                _ => {}
            }
        }
        uses.bases.retain(|&base| base != own);
        uses.named.extend(uses.bases.iter().chain(&uses.mentioned));
        uses.mentioned.retain(|file| !uses.bases.contains(file));
        for files in [&mut uses.named, &mut uses.mentioned, &mut uses.bases] {
            files.sort_unstable();
            files.dedup();
        }
        uses
    }

    fn resolve(&self, name: &str, found: &mut Vec<usize>) {
        let (head, module) = (name.split('.').next().unwrap_or_default(), self.source.module);
        let mut is_hidden = false;
        for imported in self.imported.get(head).into_iter().flatten() {
            found.extend(self.index.declaring(module, &[imported, &name[head.len()..]].concat()));
            // A member of a type may be a field, which hides no type.
            is_hidden |= self.source.imports_hide && split(split(imported).0).1.starts_with(char::is_lowercase);
        }
        if head != name {
            found.extend(self.index.declaring(module, name));
        }
        let mut start: usize = 0;
        for part in name.split('.').take_while(|_| !is_hidden) {
            self.in_open(&name[..start.saturating_sub(1)], part, found);
            if start > 0 && self.source.has_extensions {
                self.in_open("", part, found);
            }
            start += part.len() + 1;
        }
    }

    /// `inner` is a namespace within an open one.
    fn in_open(&self, inner: &str, name: &str, found: &mut Vec<usize>) {
        let Some(namespaces) = self.index.declared.get(name) else { return };
        let files = self.open.iter().filter_map(|&open| match inner {
            "" => namespaces.get(open),
            _ => namespaces.get(&qualify(open, inner)),
        });
        let is_seen = |file: &&usize| self.index.sees(self.source.module, self.index.sources[**file].module);
        found.extend(files.flatten().filter(is_seen));
    }
}
