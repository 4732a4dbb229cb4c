//! Asks the test binaries what they hold, and gives each test to the file that defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use rustc_hash::FxHashMap;

use super::batches::Batch;
use super::inputs::{items, target_scope};
use super::{Session, failures, libtest};
use crate::graph::Files;
use crate::languages::rust::cargo::Compiled;
use crate::languages::rust::layout::TargetId;
use crate::languages::{JobFiles, SourceFile, Unit};
use crate::model::{Failure, FilePath, ListedTest, Listing, Observation, Result, RunEvent, Scope, TestId};

/// A test binary.
pub struct Suite<'a> {
    pub id: TargetId,
    pub compiled: &'a Compiled,
    pub has_harness: bool,
}

/// A file that the job asks for.
pub struct TestFile {
    pub path: FilePath,
    /// Each with an index into the suites, and libtest's name.
    tests: Vec<(usize, String, Arc<ListedTest>)>,
    error: Option<Arc<Failure>>,
    /// The doctests that its source shows.
    pub doctests: Vec<Arc<ListedTest>>,
    /// The libraries whose doctests it may hold.
    pub documented: Vec<TargetId>,
}

impl TestFile {
    /// The doctests come last.
    pub fn listing(&self, doctests: &[Arc<ListedTest>]) -> Listing {
        let tests = self.tests.iter().map(|(.., test)| test).chain(doctests).cloned().collect();
        Listing { tests, together: false, error: self.error.clone() }
    }
}

/// Gives a name that has been used before the next of `#2`, `#3` and so on.
pub fn numbered(name: &str, counts: &mut FxHashMap<String, u32>) -> String {
    match *counts.entry(name.to_owned()).and_modify(|count| *count += 1).or_insert(1) {
        1 => name.to_owned(),
        count => format!("{name}#{count}"),
    }
}

pub fn listed_test(file: &FilePath, name: String, line: u32, marker: Option<&str>) -> Arc<ListedTest> {
    let (keywords, markers) = (vec![name.clone(), file.name().to_owned()], Vec::from_iter(marker.map(str::to_owned)));
    Arc::new(ListedTest { name, line, keywords, markers })
}

impl<'a> Session<'a> {
    pub(super) fn suites(&self) -> Vec<Suite<'a>> {
        let built =
            self.build.compiled.iter().filter(|it| it.artifact.profile.test && it.artifact.executable.is_some());
        let suite = |compiled: &'a Compiled| {
            let Some(id) = self.target_of(compiled) else {
                let path = compiled.artifact.target.src_path.display();
                (self.events)(RunEvent::Notice(format!(
                    "the tests of {path} were not run, since they are outside the root or ignored"
                )));
                return None;
            };
            Some(Suite { id, compiled, has_harness: self.crates.layout().target_at(id).has_harness })
        };
        let mut suites: Vec<Suite> = built.filter_map(suite).collect();
        suites.sort_by_key(|suite| suite.id);
        suites
    }

    pub(super) fn with_source<T>(&self, path: &FilePath, ask: impl FnOnce(&SourceFile) -> T) -> Option<T> {
        let facts = self.job.sources.facts(path)?;
        Some(ask(&SourceFile { path, facts: &facts, files: self.job.sources }))
    }

    /// A file that is another unit's, or that no scan finds, gives its tests to the target's root.
    pub(super) fn home_of(&self, id: TargetId, file: FilePath) -> FilePath {
        let is_own = self.unit.claims(&file) && self.job.sources.is_file(&file);
        if is_own { file } else { self.crates.layout().target_at(id).root.clone() }
    }

    /// In the order in which to run them. There are none if the job was cancelled.
    pub(super) async fn list(&self, suites: &[Suite<'_>]) -> Result<Option<Vec<TestFile>>> {
        let root_of = |suite: &Suite| self.crates.layout().target_at(suite.id).root.clone();
        let asked: BTreeSet<FilePath> = match &self.job.files {
            JobFiles::Among(files) | JobFiles::Named(files) => files.iter().cloned().collect(),
            JobFiles::AllBut(left_out) => {
                let known = self.job.sources.below(&FilePath::root()).into_iter().filter(|file| self.unit.claims(file));
                known.chain(suites.iter().map(root_of)).filter(|file| left_out.binary_search(file).is_err()).collect()
            }
        };
        let mut holders: BTreeMap<TargetId, Vec<&FilePath>> = BTreeMap::new();
        for file in &asked {
            self.crates.mounts(file).into_iter().for_each(|(id, _)| holders.entry(id).or_default().push(file));
        }
        for suite in suites {
            holders.entry(suite.id).or_default().extend(asked.get(&root_of(suite)));
        }
        // A feature or a build script can give tests to a file that has none.
        for (place, package) in self.metadata.packages.iter().enumerate() {
            for target in &package.targets {
                for &file in self.id_of(package, target).and_then(|id| holders.get(&id)).into_iter().flatten() {
                    self.observe(&Scope::Listing(file.clone()), [Observation::Uses(target_scope(place, target))]);
                }
            }
        }

        let wanted = (0..suites.len()).filter(|&index| !holders[&suites[index].id].is_empty());
        let asking: Vec<_> =
            wanted.map(|index| async move { Ok((index, self.names_in(&suites[index]).await?)) }).collect();
        let answers: Vec<_> = futures::stream::iter(asking).buffered(self.pool.threads).try_collect().await?;
        if self.cancel.is_cancelled() {
            return Ok(None);
        }

        let mut files: BTreeMap<&FilePath, TestFile> = asked.iter().map(|path| (path, self.test_file(path))).collect();
        let mut counts: FxHashMap<FilePath, FxHashMap<String, u32>> = FxHashMap::default();
        for (index, answer) in answers {
            let suite = &suites[index];
            for file in &holders[&suite.id] {
                files.entry(file).and_modify(|file| file.error = file.error.take().or(answer.clone().err()));
            }
            for native in answer.unwrap_or_default() {
                let path = if suite.has_harness { self.crates.file_of(suite.id, &native) } else { root_of(suite) };
                let Some(file) = files.get_mut(&self.home_of(suite.id, path)) else { continue };
                let name = numbered(&native, counts.entry(file.path.clone()).or_default());
                let scope = self.with_source(&file.path, |source| self.crates.scope_of(source, &name)).flatten();
                let line = scope.map_or(1, |(scope, _)| self.line_of(&file.path, scope));
                file.tests.push((index, native, listed_test(&file.path, name, line, None)));
            }
        }
        let mut files: Vec<TestFile> = files.into_values().collect();
        files.sort_by_key(|file| (self.job.rank)(&file.path));
        Ok(Some(files))
    }

    fn line_of(&self, file: &FilePath, scope: usize) -> u32 {
        self.job.sources.places(file).and_then(|places| places.scopes.get(scope)).map_or(1, |span| span.name_line + 1)
    }

    fn test_file(&self, path: &FilePath) -> TestFile {
        let documented = self.documented_by(path);
        let shown = |source: &SourceFile| {
            let named = self.crates.tests_in(source).into_iter().map(|it| (self.crates.name_of(source, it), it));
            let doctests = named.filter(|(name, _)| name.contains(' ') && !documented.is_empty());
            doctests.map(|(name, scope)| listed_test(path, name, self.line_of(path, scope), Some("doctest"))).collect()
        };
        let doctests = self.with_source(path, shown).unwrap_or_default();
        TestFile { path: path.clone(), tests: Vec::new(), error: None, doctests, documented }
    }

    async fn names_in(&self, suite: &Suite<'_>) -> Result<Result<Vec<String>, Arc<Failure>>> {
        let name = &suite.compiled.artifact.target.name;
        if !suite.has_harness {
            return Ok(Ok(vec![name.clone()]));
        }
        let command = self.test_command(suite.compiled, &[]).args(["--list", "--format=terse"]);
        let mut names = Vec::new();
        let mut on_line =
            |line: &[u8]| names.extend(libtest::listed(&String::from_utf8_lossy(line)).map(str::to_owned));
        let (status, output) =
            command.args(self.cargo.arguments.for_listing()).lines(false, self.cancel, &mut on_line).await?;
        let message = format!("the test binary {name} {} before it listed its tests", failures::ending(status));
        Ok(if status.success() { Ok(names) } else { Err(Arc::new(Failure { message, output, frames: Vec::new() })) })
    }

    /// Reports the file's tests, and returns the chosen ones other than doctests.
    pub(super) fn announce<'b>(&self, file: &TestFile, suites: &'b [Suite<'b>]) -> Vec<Batch<'b>> {
        let listing = file.listing(&file.doctests);
        let chosen = (self.job.choose)(&file.path, &listing);
        (self.events)(RunEvent::Listed(file.path.clone(), listing));

        let chosen: Vec<_> = chosen.into_iter().filter_map(|index| file.tests.get(index)).collect();
        let mut batches = Vec::new();
        for group in chosen.chunk_by(|a, b| a.0 == b.0) {
            let suite = &suites[group[0].0];
            let id = |test: &ListedTest| TestId { file: file.path.clone(), name: test.name.clone() };
            let tests: Vec<(String, TestId)> =
                group.iter().map(|(_, native, test)| (native.clone(), id(test))).collect();
            let is_serial = |source: &SourceFile| tests.iter().any(|(native, _)| self.crates.is_serial(source, native));
            let is_alone = !suite.has_harness || self.with_source(&file.path, is_serial) == Some(true);
            if !suite.has_harness {
                self.observe(&Scope::Test(tests[0].1.clone()), items(self.crates.program(suite.id)));
            }
            batches.extend(Batch::within_the_argument_limit(suite, tests, is_alone));
        }
        batches
    }
}
