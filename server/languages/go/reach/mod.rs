//! Which declarations each test of a program can reach.
//!
//! No types are inferred. A method is reached once its type is, and some reached or installed code can call its name.
//! That depends on the whole program, so it is worked out for each test when it runs, and not kept as links.

mod effects;
mod index;
mod installed;
mod sharing;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::index::{Id, Index};
pub use self::installed::Calls;
pub use self::sharing::Group;
use self::sharing::{Sharing, Touches};
use super::package::Source;
use crate::syntax::Role;
use crate::syntax::declarations::Kind;

/// What the tests of one package depend on, beside the shells of the program's files.
#[derive(Default)]
pub struct Reach {
    /// A file could not be divided, so every test depends on all the code.
    pub is_undivided: bool,
    /// Declarations from which the links lead to all that counts for every test.
    pub common: Vec<Id>,
    /// The same for each test.
    pub tests: BTreeMap<String, Vec<Id>>,
    /// The tests that can leave something behind for one another.
    pub groups: Vec<Group>,
    /// `TestMain` can see what the tests have done, so it may miss one that is taken away.
    pub is_watched: bool,
}

pub struct Program<'i, 'a> {
    index: &'i Index<'a>,
    tested: usize,
    /// The packages that it is built from.
    packages: Vec<usize>,
}

/// Declarations that are closed under the links, with the methods that may be called among them.
#[derive(Clone, Default)]
struct Closure<'a> {
    seen: FxHashSet<Id>,
    /// Those of them that no link may lead to.
    starts: Vec<Id>,
    called: FxHashSet<&'a str>,
    /// By name, the methods of reached types that nothing calls yet.
    waiting: FxHashMap<&'a str, Vec<Id>>,
    reflects: bool,
    restarts: bool,
}

impl<'i, 'a> Program<'i, 'a> {
    pub fn new(index: &'i Index<'a>, tested: usize) -> Program<'i, 'a> {
        Program { index, tested, packages: index.packages.closure(tested) }
    }

    /// Its active files, other than those of installed packages.
    pub fn sources(&self) -> impl Iterator<Item = &'a Source> {
        let all = &self.index.packages.all;
        self.packages.iter().flat_map(move |&it| all[it].active(false)).chain(all[self.tested].active(true))
    }

    /// The imports of installed packages, if there is a method that one of them could call.
    pub fn installed_imports(&self) -> BTreeSet<&'a str> {
        let (all, mut imports) = (&self.index.packages.all, BTreeSet::new());
        let is_method = |id: Id| matches!(self.index.nodes[id].declaration.kind, Kind::Method(_));
        if self.all().any(|id| is_method(id) && is_exported(self.index.nodes[id].name())) {
            for (package, tests) in self.packages.iter().map(|&it| (&all[it], false)).chain([(&all[self.tested], true)])
            {
                let local = package.side(tests).imports.iter().filter(|(_, it)| all[*it].published.is_none());
                let written = package.active(tests).flat_map(|source| super::analysis::imports(&source.facts));
                imports.extend(written.filter(|path| !local.clone().any(|(it, _)| it == path)));
            }
        }
        imports
    }

    /// With `runs_benchmarks`, those count as part of the start.
    pub fn reach(&self, calls: &Calls, runs_benchmarks: bool) -> Reach {
        let mut tests: BTreeMap<String, Vec<Id>> = BTreeMap::new();
        self.tests().for_each(|id| tests.entry(self.index.nodes[id].name().into()).or_default().push(id));
        let all = &self.index.packages.all;
        let is_open = all[self.tested].tests.is_open || self.packages.iter().any(|&it| all[it].library.is_open);
        if is_open || self.sources().any(|source| source.places.declarations.is_none()) {
            return Reach { is_undivided: true, ..Reach::default() };
        }

        let mut empty = Closure { reflects: calls.are_open || self.lent().next().is_some(), ..Closure::default() };
        let strays = self.all().filter(|&id| self.index.is_stray(id));
        let callable: Vec<Id> = strays.filter(|&id| empty.offer(self.index, calls, id)).collect();
        self.extend(&mut empty, calls, callable);
        let mut common = empty.clone();
        self.extend(&mut common, calls, self.roots(runs_benchmarks));

        let mut sharing = Sharing::new(self.index, &common.seen);
        let mut ordered: Vec<(&String, &mut Vec<Id>)> = tests.iter_mut().collect();
        ordered.sort_unstable_by_key(|(_, starts)| starts.first().copied());
        for (_, starts) in &mut ordered {
            let (mut own, mut joint) = (empty.clone(), Closure { starts: Vec::new(), ..common.clone() });
            self.extend(&mut own, calls, starts.clone());
            self.extend(&mut joint, calls, starts.clone());
            let touched = own.seen.iter().chain(joint.seen.difference(&common.seen));
            sharing.add(Touches::of(self.index, touched.copied()));
            **starts = joint.starts;
        }
        let is_main = |&id: &Id| self.index.nodes[id].is_in_test && self.index.nodes[id].name() == "TestMain";
        self.extend(&mut empty, calls, self.all().filter(is_main).collect());
        let is_watched = sharing.is_seen_by(&Touches::of(self.index, empty.seen.into_iter()));
        let groups = sharing.groups(&ordered.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>());
        Reach { is_undivided: false, common: common.starts, tests, groups, is_watched }
    }

    fn has(&self, id: Id) -> bool {
        !self.index.nodes[id].is_in_test || self.index.nodes[id].package == self.tested
    }

    fn all(&self) -> impl Iterator<Item = Id> {
        self.packages.iter().flat_map(|&it| self.index.ranges[it].clone()).filter(|&id| self.has(id))
    }

    fn tests(&self) -> impl Iterator<Item = Id> {
        let sources = self.index.packages.all[self.tested].active(true);
        let scopes = sources.flat_map(|source| &source.facts.scopes).filter(|scope| scope.role == Role::Test);
        let names: FxHashSet<&str> = scopes.map(|scope| &*scope.name).collect();
        self.index.ranges[self.tested].clone().filter(move |&id| {
            let node = &self.index.nodes[id];
            node.is_in_test && node.declaration.kind == Kind::Function && names.contains(node.name())
        })
    }

    /// The project's packages that installed ones import, as through `replace`.
    fn lent(&self) -> impl Iterator<Item = usize> {
        let all = &self.index.packages.all;
        let installed = self.packages.iter().filter(|&&it| all[it].published.is_some());
        installed.flat_map(|&it| &all[it].library.imports).map(|(_, it)| *it).filter(|&it| all[it].published.is_none())
    }

    fn roots(&self, runs_benchmarks: bool) -> Vec<Id> {
        let (nodes, packages) = (&self.index.nodes, &self.index.packages.all);
        let links = self.all().map(|id| nodes[id].declaration).filter(|it| it.kind == Kind::Link);
        let linked: FxHashSet<&String> = links.flat_map(|it| &it.names).collect();
        // Assembly can call any function of its package.
        let has_assembly = |&&package: &&usize| {
            let mut endings = packages[package].native.iter().filter_map(|(path, _)| path.rsplit('.').next());
            endings.any(|it| matches!(it, "s" | "S" | "sx" | "syso" | "swig" | "swigcxx"))
        };
        let whole: FxHashSet<usize> = self.packages.iter().filter(has_assembly).copied().chain(self.lent()).collect();
        let is_root = |&id: &Id| {
            let node = &nodes[id];
            node.declaration.is_root
                || node.declaration.names.iter().any(|name| linked.contains(name))
                || if node.is_in_test {
                    runs_benchmarks && node.name().starts_with("Benchmark")
                } else {
                    whole.contains(&node.package)
                }
        };
        self.all().filter(is_root).collect()
    }

    fn extend(&self, closure: &mut Closure<'a>, calls: &Calls, starts: Vec<Id>) {
        let mut pending = starts.clone();
        closure.starts.extend(starts);
        while let Some(id) = pending.pop() {
            if !closure.seen.insert(id) {
                continue;
            }
            let (links, mentions) = (self.index.links(id), &self.index.nodes[id].declaration.mentions);
            let methods = self.index.methods_of(id).filter(|&it| self.has(it));
            let mut woken: Vec<Id> = methods.filter(|&it| closure.offer(self.index, calls, it)).collect();
            for &name in links.members.iter().filter(|it| closure.called.insert(it)) {
                woken.extend(closure.waiting.remove(name).unwrap_or_default());
            }
            if mentions.reflects && !std::mem::replace(&mut closure.reflects, true) {
                woken.extend(closure.waiting.extract_if(|name, _| is_exported(name)).flat_map(|(_, methods)| methods));
            }
            if mentions.restarts && !std::mem::replace(&mut closure.restarts, true) {
                woken.extend(self.tests());
            }
            pending.extend(links.uses.iter().chain(&woken));
            closure.starts.extend(woken);
        }
    }
}

impl<'a> Closure<'a> {
    /// Returns whether something can call the method. If not, it waits.
    fn offer(&mut self, index: &Index<'a>, calls: &Calls, method: Id) -> bool {
        let name = index.nodes[method].name();
        let is_called =
            self.called.contains(name) || (is_exported(name) && (self.reflects || calls.names.contains(name)));
        if !is_called {
            self.waiting.entry(name).or_default().push(method);
        }
        is_called
    }
}

fn is_exported(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}
