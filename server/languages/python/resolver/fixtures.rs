//! Links tests to what pytest gives them: conftest files, plugins, fixtures and the members of their base classes.
//!
//! A fixture's own requests are answered from where the test stands, since a nearer definition overrides them too. So
//! each test links to all the fixtures that it ends up with, and fixtures do not link to one another.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Linker;
use super::roots::conftests;
use crate::graph::Via;
use crate::languages::python::analysis::qualify;
use crate::model::FilePath;
use crate::syntax::{Facts, Reference, Role, Scope};

/// How many files a name is followed through, which bounds the recursion.
const MAX_REEXPORTS: usize = 16;

/// A scope of some file.
#[derive(Clone)]
struct Definition {
    path: FilePath,
    facts: Arc<Facts>,
    index: usize,
}

/// The fixtures that one class, module or plugin offers, by the name that requests them.
type Offer = FxHashMap<String, Vec<Definition>>;

pub fn link(linker: &mut Linker) {
    let Some(project) = linker.resolver.collector(linker.path) else { return };
    let file = Definition { path: linker.path.clone(), facts: Arc::new(linker.facts.clone()), index: 0 };
    let packages = linker.resolver.projects.packages().iter().filter(|it| linker.path.is_within(&it.folder));
    let registered = packages.flat_map(|it| it.plugins.iter().map(String::as_str));
    let plugins: Vec<&str> =
        project.settings.option("-p").filter(|it| !it.starts_with("no:")).chain(registered).collect();
    let offers: Vec<Offer> = providers(linker, &file, &plugins).iter().map(|it| module_offer(linker, it)).collect();

    // For each suite, its own offer and its bases'; and the scopes whose requests it inherits.
    let mut suites: FxHashMap<usize, (Vec<Offer>, Vec<Definition>)> = FxHashMap::default();
    let scopes = &file.facts.scopes;
    for index in (0..scopes.len()).filter(|&it| scopes[it].role == Role::Suite) {
        let classes = lineage(linker, file.at(index));
        let inherited: Vec<Definition> = classes[1..].iter().flat_map(Definition::with_members).collect();
        inherited.iter().for_each(|it| linker.add(index, &it.path, it.index, Via::Import));
        suites.insert(index, (classes.iter().map(class_offer).collect(), inherited));
    }

    for (index, scope) in scopes.iter().enumerate().filter(|(_, it)| !matches!(it.role, Role::Fixture { .. })) {
        let around = std::iter::successors(Some(index), |&it| (it != 0).then(|| scopes[it].parent as usize));
        let class_offers = around.filter_map(|it| suites.get(&it)).flat_map(|(offers, _)| offers);
        let visible: Vec<&Offer> = class_offers.chain(&offers).collect();

        let mut wanted: Vec<Option<&str>> = requests(scope).collect();
        if let Some((_, inherited)) = suites.get(&index) {
            wanted.extend(inherited.iter().flat_map(|it| requests(it.scope())));
        }
        // A class may override what the file's automatic fixtures and marks ask for, so a suite asks again.
        if matches!(scope.role, Role::File | Role::Suite) {
            let all = visible.iter().flat_map(|offer| offer.iter());
            let automatic =
                all.filter(|(_, it)| it.iter().any(|it| it.scope().role == Role::Fixture { automatic: true }));
            wanted.extend(automatic.map(|(name, _)| Some(name.as_str())));
            wanted.extend(project.settings.usefixtures.iter().map(|it| Some(it.as_str())));
            wanted.extend(requests(&scopes[0]));
        }
        provide(linker, index, &visible, wanted);
    }
}

/// Links a scope to the fixtures that it requests, and to those that they request.
fn provide<'a>(linker: &mut Linker, from: usize, visible: &[&'a Offer], wanted: Vec<Option<&'a str>>) {
    // With each name, the first offer that may answer it.
    let mut pending: Vec<(Option<&str>, usize)> = wanted.into_iter().map(|it| (it, 0)).collect();
    let mut seen = FxHashSet::default();
    while let Some((name, first)) = pending.pop() {
        if !seen.insert((name, first)) {
            continue;
        }
        let Some(name) = name else {
            let all = visible.iter().flat_map(|offer| offer.values().flatten());
            all.for_each(|it| linker.add(from, &it.path, it.index, Via::Guess));
            continue;
        };
        let mut offers = visible.iter().enumerate().skip(first);
        let Some((level, fixtures)) = offers.find_map(|(level, it)| Some((level, it.get(name)?))) else { continue };
        for fixture in fixtures {
            linker.add(from, &fixture.path, fixture.index, Via::Import);
            // A fixture that requests its own name gets the one that it overrides.
            pending.extend(requests(fixture.scope()).map(|it| (it, if it == Some(name) { level + 1 } else { 0 })));
        }
    }
}

/// The modules that offer fixtures to a test file, nearest first. Each is linked.
fn providers(linker: &mut Linker, file: &Definition, plugins: &[&str]) -> Vec<Definition> {
    let mut providers = vec![file.clone()];
    for conftest in conftests(linker.resolver, linker.files, linker.path) {
        linker.add(0, &conftest, 0, Via::Import);
        providers.extend(module(linker, &conftest));
    }
    let mut next = 0;
    let mut names: Vec<String> = Vec::new();
    while let Some(provider) = providers.get(next).cloned() {
        names.extend(provider.scope().references.iter().filter_map(|it| match it {
            Reference::Plugin(name) => Some(name.clone()),
            _ => None,
        }));
        if next == 0 {
            names.extend(plugins.iter().map(|it| it.to_string()));
        }
        for name in names.drain(..) {
            linker.load(0, &name);
            let found = linker.modules.find(&provider.path, &name);
            let new = found.module().filter(|&path| providers.iter().all(|it| it.path != *path));
            providers.extend(new.and_then(|it| module(linker, it)));
        }
        next += 1;
    }
    providers
}

fn module_offer(linker: &mut Linker, module: &Definition) -> Offer {
    offer(bound(linker, module, None, &mut FxHashSet::default(), 0))
}

fn class_offer(class: &Definition) -> Offer {
    offer(class.members().map(|it| (it.scope().symbol.clone(), it)).collect())
}

fn offer(bindings: Vec<(String, Definition)>) -> Offer {
    let mut offer = Offer::default();
    for (symbol, definition) in bindings {
        let scope = definition.scope();
        if matches!(scope.role, Role::Fixture { .. }) {
            // Without a `name=`, a fixture goes by the name that it was imported as.
            let name = if scope.name == scope.symbol { symbol } else { scope.name.clone() };
            offer.entry(name).or_default().push(definition);
        }
    }
    offer
}

/// The scopes that a module binds to a name, or to any name, by definition or by import.
fn bound(
    linker: &mut Linker,
    module: &Definition,
    wanted: Option<&str>,
    visited: &mut FxHashSet<(FilePath, Option<String>)>,
    depth: usize,
) -> Vec<(String, Definition)> {
    if depth == MAX_REEXPORTS || !visited.insert((module.path.clone(), wanted.map(str::to_owned))) {
        return Vec::new();
    }
    let is_wanted = |symbol: &str| wanted.is_none_or(|it| it == symbol);
    let own = module.members().filter(|it| is_wanted(&it.scope().symbol));
    let mut bindings: Vec<_> = own.map(|it| (it.scope().symbol.clone(), it)).collect();
    for reference in &module.scope().references {
        let Reference::Import { module: source, name: Some(name), alias } = reference else { continue };
        let symbol = alias.as_ref().unwrap_or(name);
        if name == "*" {
            let found = linker.modules.find(&module.path, source);
            if let Some(source) = found.module().and_then(|it| self::module(linker, it)) {
                bindings.extend(bound(linker, &source, wanted, visited, depth + 1));
            }
        } else if is_wanted(symbol) {
            let found = named(linker, &module.path, &qualify(source, name), visited, depth + 1);
            bindings.extend(found.into_iter().map(|it| (symbol.clone(), it)));
        }
    }
    bindings
}

/// The scopes that a qualified name stands for.
fn named(
    linker: &mut Linker,
    importer: &FilePath,
    name: &str,
    visited: &mut FxHashSet<(FilePath, Option<String>)>,
    depth: usize,
) -> Vec<Definition> {
    let found = linker.modules.find(importer, name);
    let (Some(source), Some(symbol)) = (found.last.as_ref().and_then(|it| module(linker, it)), &found.rest) else {
        return Vec::new();
    };
    bound(linker, &source, Some(symbol), visited, depth).into_iter().map(|(_, it)| it).collect()
}

/// A suite and then its bases, in whatever files they are.
fn lineage(linker: &mut Linker, suite: Definition) -> Vec<Definition> {
    let mut classes = vec![suite];
    let mut next = 0;
    while let Some(class) = classes.get(next).cloned() {
        for reference in &class.scope().references {
            let Reference::Base(name) = reference else { continue };
            let visited = &mut FxHashSet::default();
            let bases = if name.contains('.') {
                named(linker, &class.path, name, visited, 0)
            } else {
                bound(linker, &class.at(0), Some(name), visited, 0).into_iter().map(|(_, it)| it).collect()
            };
            for base in bases {
                if classes.iter().all(|it| (&it.path, it.index) != (&base.path, base.index)) {
                    classes.push(base);
                }
            }
        }
        next += 1;
    }
    classes
}

fn module(linker: &Linker, path: &FilePath) -> Option<Definition> {
    let facts = linker.files.facts(path).filter(|it| !it.scopes.is_empty())?;
    Some(Definition { path: path.clone(), facts, index: 0 })
}

fn requests(scope: &Scope) -> impl Iterator<Item = Option<&str>> {
    scope.references.iter().filter_map(|it| match it {
        Reference::Fixture(name) => Some(name.as_deref()),
        _ => None,
    })
}

impl Definition {
    fn scope(&self) -> &Scope {
        &self.facts.scopes[self.index]
    }

    /// Another scope of the same file.
    fn at(&self, index: usize) -> Definition {
        Definition { index, ..self.clone() }
    }

    fn members(&self) -> impl Iterator<Item = Definition> {
        let later = self.index + 1..self.facts.scopes.len();
        later.filter(|&it| self.facts.scopes[it].parent as usize == self.index).map(|it| self.at(it))
    }

    fn with_members(&self) -> impl Iterator<Item = Definition> {
        std::iter::once(self.clone()).chain(self.members())
    }
}
