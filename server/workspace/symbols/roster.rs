//! The tests that are known today, and the definitions at which each of them starts.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::calls::Place;
use crate::languages::{SourceFile, Unit};
use crate::model::{FilePath, ListedTest, TestResult};
use crate::syntax::Role;
use crate::syntax::symbols::{FILE, Names};
use crate::workspace::affected::may_have_tests;
use crate::workspace::cache::Binding;
use crate::workspace::state::State;

pub struct Member {
    /// An index into the bindings.
    pub unit: usize,
    pub file: FilePath,
    /// An empty name stands for the tests of a file of which none is known.
    pub test: Arc<ListedTest>,
    /// The one that holds, or failing that the last.
    pub result: Option<Arc<TestResult>>,
    pub holds: bool,
}

/// A test that a suite has from a base.
struct Heirloom {
    suite: usize,
    symbol: String,
    file: FilePath,
    scope: u32,
}

impl State {
    /// The tests of each file are consecutive. `homes` decide whether a unit that runs only on request counts.
    pub(super) fn roster(
        &mut self,
        bindings: &[Binding],
        homes: &[FilePath],
        is_wanted: impl Fn(usize, &FilePath) -> bool,
    ) -> Vec<Member> {
        let mut roster = Vec::new();
        for (index, verdict) in self.test_verdicts(bindings, homes, is_wanted) {
            let (unit, file) = (&*bindings[index].unit, &verdict.slot.file);
            let mut unlisted = if verdict.is_listed { Vec::new() } else { self.inherited_tests(unit, file) };
            if !unlisted.is_empty() {
                let mut known: FxHashSet<String> =
                    verdict.tests.iter().map(|it| unit.definition_of(&it.test.name).into()).collect();
                unlisted.retain(|name| known.insert(name.clone()));
            }
            let is_unknown = verdict.tests.is_empty() && unlisted.is_empty() && may_have_tests(unit, &verdict);
            unlisted.extend(is_unknown.then(String::new));
            let member = |test, result, holds| Member { unit: index, file: file.clone(), test, result, holds };
            roster.extend(verdict.tests.iter().map(|it| member(it.test.clone(), it.result.clone(), it.holds)));
            let listed = |name| Arc::new(ListedTest { name, line: 1, keywords: Vec::new(), markers: Vec::new() });
            roster.extend(unlisted.into_iter().map(|name| member(listed(name), None, false)));
        }
        roster
    }

    fn inherited_tests(&self, unit: &dyn Unit, path: &FilePath) -> Vec<String> {
        let (heirlooms, files) = (self.heirlooms(path), &self.sources.files(&self.db));
        let Some(facts) = self.sources.facts(path).filter(|_| !heirlooms.is_empty()) else {
            return Vec::new();
        };
        let source = SourceFile { path, facts, files };
        let suites = unit.tests_in(&source);
        let collected = heirlooms.iter().filter(|it| suites.contains(&it.suite));
        collected.map(|it| format!("{}::{}", unit.name_of(&source, it.suite), it.symbol)).collect()
    }

    fn heirlooms(&self, file: &FilePath) -> Vec<Heirloom> {
        let scope = |file, index: u32| self.sources.facts(file)?.scopes.get(index as usize);
        let heirlooms = self.sources.links(&self.db, file).iter().filter_map(|link| {
            scope(file, link.from).filter(|it| it.role == Role::Suite)?;
            let test = scope(&link.to, link.to_scope).filter(|it| it.role == Role::Test && it.parent != 0)?;
            let (suite, symbol) = (link.from as usize, test.symbol.clone());
            let is_own = link.to == *file && test.parent == link.from;
            (!is_own).then(|| Heirloom { suite, symbol, file: link.to.clone(), scope: link.to_scope })
        });
        heirlooms.collect()
    }

    pub(super) fn starts(&self, bindings: &[Binding], members: &[&Member]) -> Vec<Vec<Place>> {
        let (files, none) = (&self.sources.files(&self.db), Arc::<Names>::default());
        let names_of = |file| self.sources.places(file).map_or(&none, |places| &places.symbols.names);
        let (mut starts, mut shared) = (Vec::new(), FxHashMap::default());
        for tests in members.chunk_by(|a, b| (a.unit, &a.file) == (b.unit, &b.file)) {
            let (unit, path, names) = (&*bindings[tests[0].unit].unit, &tests[0].file, names_of(&tests[0].file));
            let shared = shared.entry(tests[0].unit).or_insert_with(|| unit.shared_sources(files));
            let listed: Vec<&ListedTest> = tests.iter().map(|it| &*it.test).collect();
            let scopes = match self.sources.facts(path) {
                Some(facts) => unit.scopes_of(&SourceFile { path, facts, files }, &listed),
                None => vec![None; tests.len()],
            };
            let definitions: FxHashMap<u32, u32> =
                names.definitions.iter().zip(0..).filter_map(|(it, index)| Some((it.scope?, index))).collect();
            let heirlooms = self.heirlooms(path);
            for (test, scope) in listed.iter().zip(scopes) {
                // A test that no definition stands for may be anywhere in its file.
                let own = scope.and_then(|scope| definitions.get(&(scope as u32)).copied()).unwrap_or(FILE);
                let is_meant = |it: &&Heirloom| {
                    Some(it.suite) == scope && unit.sections_of(&test.name).last() == Some(&&*it.symbol)
                };
                let inherited = heirlooms.iter().filter(is_meant).filter_map(|it| {
                    let names = &self.sources.places(&it.file)?.symbols.names;
                    let index = names.definitions.iter().position(|other| other.scope == Some(it.scope))?;
                    Some((it.file.clone(), index as u32))
                });
                let mut start: Vec<Place> = inherited.collect();
                let inside = if start.is_empty() { names.inwards(own) } else { Vec::new() };
                start.extend(inside.into_iter().chain(names.outwards(own)).map(|index| (path.clone(), index)));
                start.extend(shared.iter().map(|file| (file.clone(), FILE)));
                starts.push(start);
            }
        }
        starts
    }
}
