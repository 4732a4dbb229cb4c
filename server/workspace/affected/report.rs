//! Makes a report of what was reached, with the runners' own commands.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Reach;
use crate::languages::Unit;
use crate::model::{FilePath, TestId};
use crate::protocol::{AffectedReport, AffectedTest, NativeCommand, count};
use crate::workspace::cache::Binding;
use crate::workspace::state::State;
use crate::workspace::symbols::SymbolReach;

/// Past this many, a command names the whole file.
const MAX_NAMED_TESTS: usize = 20;

/// What a command names to run these tests of a file. With none, it names the file.
pub fn to_name<'a>(unit: &dyn Unit, file: &FilePath, tests: impl Iterator<Item = &'a str>) -> Vec<TestId> {
    let mut names: BTreeSet<&str> = tests.map(|name| unit.definition_of(name)).collect();
    if names.is_empty() || names.len() > MAX_NAMED_TESTS {
        names = BTreeSet::from([""]);
    }
    names.into_iter().map(|name| TestId { file: file.clone(), name: name.into() }).collect()
}

impl State {
    /// The runner's own, if it has one.
    pub fn command(&self, unit: &dyn Unit, tests: &[TestId], arguments: &[String]) -> Option<NativeCommand> {
        let mut argv = Some(unit.command(tests, &self.sources.files(&self.db))).filter(|argv| !argv.is_empty())?;
        argv.extend_from_slice(arguments);
        let shell = shlex::Quoter::new().allow_nul(true).join(argv.iter().map(String::as_str)).unwrap_or_default();
        Some(NativeCommand { cwd: unit.id().folder.to_string(), argv, shell })
    }

    pub(super) fn affected_report(
        &self,
        bindings: &[Binding],
        changed: Vec<FilePath>,
        by_files: Reach,
        by_symbols: SymbolReach,
    ) -> AffectedReport {
        let SymbolReach { mut reach, symbols, callers } = by_symbols;
        reach.add(by_files);
        let mut by_unit: BTreeMap<usize, Vec<TestId>> = BTreeMap::new();
        for reached in &reach.files {
            let names = reached.tests.iter().map(|test| &*test.name).filter(|_| !reached.is_whole);
            by_unit.entry(reached.unit).or_default().extend(to_name(
                &*bindings[reached.unit].unit,
                &reached.file,
                names,
            ));
        }
        let commands =
            by_unit.into_iter().filter_map(|(index, tests)| self.command(&*bindings[index].unit, &tests, &[]));

        let test_files: BTreeSet<FilePath> = reach.files.iter().map(|reached| reached.file.clone()).collect();
        let tests: Vec<AffectedTest> = reach.files.into_iter().flat_map(|reached| reached.tests).collect();
        let causes: FxHashSet<&FilePath> = tests.iter().filter_map(|test| test.chain.first()).collect();
        let is_untested = |path: &&FilePath| {
            let reaches_tests = || {
                self.sources
                    .impact(&self.db, std::slice::from_ref(path))
                    .files()
                    .iter()
                    .any(|file| test_files.contains(*file))
            };
            self.language_of(path).is_some()
                && self.disk.files().contains(*path)
                && !causes.contains(path)
                && !reaches_tests()
        };
        let mut modules = reach.dependents;
        modules.extend(callers.into_iter().filter(|file| symbols.iter().all(|symbol| symbol.file != *file)));
        modules.retain(|file| !test_files.contains(file) && changed.binary_search(file).is_err());
        modules.sort_unstable();
        modules.dedup();
        let mut counts = BTreeMap::new();
        tests.iter().for_each(|test| *counts.entry(test.via).or_default() += 1);
        let names: Vec<&str> = symbols.iter().map(|symbol| &*symbol.name).collect();
        let summary = match (test_files.len(), changed.len(), names.join(", ")) {
            (0, 0, names) if names.is_empty() => "nothing has changed".into(),
            (0, 0, names) => format!("no test reaches {names}"),
            (0, changed, _) => format!("no test is reached by {}", count(changed, "changed file")),
            (files, ..) => format!("{} in {}", count(tests.len(), "test"), count(files, "file")),
        };
        AffectedReport {
            commands: commands.collect(),
            untested_modified_files: changed.iter().filter(is_untested).cloned().collect(),
            test_files: test_files.into_iter().collect(),
            affected_modules: modules,
            not_covered: reach.blind_spots.into_iter().collect(),
            lint: Vec::new(),
            branch: None,
            report_file: None,
            changed,
            tests,
            symbols,
            counts,
            summary,
        }
    }
}

impl Reach {
    /// A test that both have keeps its way in this one.
    fn add(&mut self, other: Reach) {
        self.blind_spots.extend(other.blind_spots);
        self.dependents.extend(other.dependents);
        let known: FxHashMap<_, _> = self.files.iter().map(|it| (it.unit, it.file.clone())).zip(0..).collect();
        for mut reached in other.files {
            let Some(own) = known.get(&(reached.unit, reached.file.clone())).map(|&at: &usize| &mut self.files[at])
            else {
                self.files.push(reached);
                continue;
            };
            let names: FxHashSet<&String> = own.tests.iter().map(|test| &test.name).collect();
            reached.tests.retain(|test| !names.contains(&test.name));
            own.tests.extend(reached.tests);
            own.is_whole |= reached.is_whole;
        }
    }
}
