//! The tests of one package: which to run, and what has become of them over the job's processes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::languages::Job;
use crate::languages::go::analysis::is_unparsed;
use crate::languages::go::package::{Package, Source};
use crate::languages::go::packages::Packages;
use crate::languages::go::reach::{Group, Reach};
use crate::model::{Config, FilePath, InputKey, ListedTest, Listing, Outcome, TestId};
use crate::syntax::Role;

/// Linux takes no longer argument than 128 KiB.
const MAX_PATTERN: usize = 100_000;

pub struct Suite {
    pub package: usize,
    pub files: Vec<TestFile>,
    /// The top-level tests for the next process. There is none to start if this is `None`.
    pub next: Option<BTreeSet<String>>,
    /// Several tests were running when a process died, so the next runs one at a time.
    pub is_serial: bool,
    pub reach: Reach,
    /// The top-level tests that run only because they share state with one that must.
    pub companions: BTreeSet<String>,
    /// Only some tests are run, but all may be if the program then fails outside any.
    pub may_widen: bool,
    /// A test that failed before is run without the others. If it passes so, they must all run.
    pub needs_confirming: bool,
    /// For each top-level test that ran: its subtests in order, and whether all that share state with it ran too.
    pub finished: BTreeMap<String, (Vec<(String, Outcome)>, bool)>,
    /// Asked for, and passed over by a process that ended well.
    pub absent: BTreeSet<String>,
    /// The top-level tests that failed.
    pub failed: BTreeSet<String>,
    pub all: BTreeSet<String>,
    /// By top-level test: indices into `files`. A package and its external tests may use the same name.
    homes: FxHashMap<String, Vec<usize>>,
    /// The tests that use shared state, and have no pass from beside those that can now change it.
    unchecked: BTreeSet<String>,
    has_excluded: bool,
}

pub struct TestFile {
    pub path: FilePath,
    pub listing: Listing,
    /// The job reports on it.
    pub is_taken: bool,
    /// It did not parse in full, so it may hold more tests than are listed.
    pub is_opaque: bool,
}

pub fn top_level(name: &str) -> &str {
    name.split('/').next().unwrap_or(name)
}

impl Suite {
    pub fn plan(
        packages: &Packages,
        (index, mut reach): (usize, Reach),
        job: &Job,
        config: &Config,
        asks: &dyn Fn(&Source) -> bool,
    ) -> Suite {
        let package = &packages.all[index];
        let sources = package.active(true).filter(|source| !config.exclude.matches(&source.path));
        let mut files: Vec<TestFile> = sources.map(|source| TestFile::new(source, job, asks(source))).collect();
        let (mut chosen, mut allowed) = (BTreeSet::new(), BTreeSet::new());
        let mut homes: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (number, TestFile { path, listing, is_taken, .. }) in files.iter().enumerate() {
            let name = |index: usize| listing.tests[index].name.clone();
            let due = if *is_taken { (job.choose)(path, listing) } else { Vec::new() };
            chosen.extend(due.into_iter().map(|index| top_level(&name(index)).to_owned()));
            allowed.extend((job.allow)(path, listing).into_iter().map(name));
            let own = listing.tests.iter().filter(|test| !test.name.contains('/'));
            own.for_each(|test| homes.entry(test.name.clone()).or_default().push(number));
        }
        let all: BTreeSet<String> = homes.keys().cloned().collect();
        let may_run_all = all.iter().all(|name| allowed.contains(name) || chosen.contains(name));

        reach.groups.extend(reach.is_undivided.then(|| Group { writers: all.clone(), ..Group::default() }));
        let mut unchecked = BTreeSet::new();
        let mut companions: BTreeSet<String> = BTreeSet::new();
        for group in &mut reach.groups {
            group.writers.retain(|name| all.contains(name));
            group.readers.retain(|name, _| all.contains(name));
            if !group.members().any(|name| chosen.contains(name)) {
                continue;
            }
            for (name, &company) in &group.readers {
                let mut ids = homes[name].iter().map(|&it| TestId { file: files[it].path.clone(), name: name.clone() });
                if !ids.all(|id| (job.rests_on)(&id, &InputKey::Company(company))) {
                    unchecked.insert(name.clone());
                }
            }
            let needed = group.members().filter(|name| group.writers.contains(*name) || unchecked.contains(*name));
            companions.extend(needed.filter(|name| allowed.contains(*name) && !chosen.contains(*name)).cloned());
        }
        companions.iter().flat_map(|name| &homes[name]).for_each(|&home| files[home].is_taken = true);
        chosen.extend(companions.iter().cloned());

        // A program with no tests can still fail, in `init` or `TestMain`.
        let needs_start = |file: &TestFile| all.is_empty() || (file.is_opaque && file.listing.tests.is_empty());
        let is_blind = files.iter().any(|file| file.is_taken && needs_start(file));
        let runs_all = may_run_all && is_blind;
        files.iter_mut().for_each(|file| file.is_taken |= runs_all);
        let next = if runs_all { Some(all.clone()) } else { (!chosen.is_empty()).then_some(chosen) };
        let has_failed = files.iter().any(|file| (job.earlier)(&file.path).has_failed);
        Suite {
            package: index,
            may_widen: may_run_all && next.as_ref() != Some(&all),
            needs_confirming: may_run_all && has_failed && next.as_ref() != Some(&all),
            has_excluded: files.len() < package.active(true).count(),
            is_serial: false,
            finished: BTreeMap::new(),
            absent: BTreeSet::new(),
            failed: BTreeSet::new(),
            files,
            next,
            reach,
            companions,
            unchecked,
            all,
            homes,
        }
    }

    fn is_whole(&self) -> bool {
        self.next.as_ref() == Some(&self.all)
    }

    /// The tests that may share state with a top-level test.
    fn group_of(&self, name: &str) -> Option<&Group> {
        self.reach.groups.iter().find(|group| group.has(name) || self.reach.is_undivided)
    }

    /// Whether the present process has all that can affect the test, and all that it may affect in a new way.
    pub fn has_company(&self, name: &str) -> bool {
        let is_here = |name: &String| self.next.as_ref().is_some_and(|next| next.contains(name));
        let is_complete = |group: &Group| {
            let mut affected = self.unchecked.iter().filter(|it| group.has(it) && group.writers.contains(name));
            group.writers.iter().all(is_here) && affected.all(is_here)
        };
        self.group_of(name).is_none_or(is_complete)
    }

    /// Whether it can change state that a failed test uses.
    pub fn may_have_harmed(&self, name: &str) -> bool {
        self.group_of(name).is_some_and(|it| it.writers.contains(name) && self.failed.iter().any(|name| it.has(name)))
    }

    /// Makes the job report on every file, and returns all the tests.
    pub fn widen(&mut self) -> BTreeSet<String> {
        (self.may_widen, self.needs_confirming) = (false, false);
        self.files.iter_mut().for_each(|file| file.is_taken = true);
        self.all.clone()
    }

    /// The flags that make the test program run the next tests.
    pub fn selection(&self) -> Vec<String> {
        let pattern = Some(pattern(self.next.iter().flatten())).filter(|pattern| pattern.len() < MAX_PATTERN);
        let run = pattern.filter(|_| self.has_excluded || !self.is_whole()).map(|it| format!("-test.run={it}"));
        run.into_iter().chain(self.is_serial.then(|| "-test.parallel=1".into())).collect()
    }

    /// Takes in a top-level test that the source did not show.
    pub fn adopt(&mut self, name: &str) {
        let home = self.files.iter().position(|file| file.is_opaque && file.is_taken);
        let home = home.or_else(|| self.files.iter().position(|file| file.is_taken));
        if let Some(home) = home.filter(|_| !self.homes.contains_key(name) && !self.has_excluded) {
            self.homes.insert(name.into(), vec![home]);
            let file = &mut self.files[home];
            file.listing.tests.push(listed(&file.path, name, 1));
        }
    }

    pub fn ids(&self, name: &str) -> Vec<TestId> {
        let files = self.homes.get(top_level(name)).into_iter().flatten().map(|&home| &self.files[home]);
        files.filter(|file| file.is_taken).map(|file| TestId { file: file.path.clone(), name: name.into() }).collect()
    }

    /// A test that ran has the subtests that it showed, and any other keeps those that it had.
    pub fn last_listing(&self, file: &TestFile) -> Listing {
        let mut tests = Vec::new();
        for test in file.listing.tests.iter().filter(|test| !self.absent.contains(top_level(&test.name))) {
            match self.finished.get(top_level(&test.name)) {
                Some(_) if test.name.contains('/') => {}
                ran => {
                    tests.push(test.clone());
                    let subtests = ran.into_iter().flat_map(|(subtests, _)| subtests);
                    tests.extend(subtests.map(|(name, _)| listed(&file.path, name, test.line)));
                }
            }
        }
        Listing { tests, ..Listing::default() }
    }

    /// The file to blame when the program fails as a whole, and the line in it.
    pub fn entry_point(&self, package: &Package) -> Option<(FilePath, u32)> {
        test_main(package).or_else(|| Some((self.files.first()?.path.clone(), 1)))
    }
}

pub fn test_main(package: &Package) -> Option<(FilePath, u32)> {
    package.active(true).find_map(|source| {
        let index = source.facts.scopes.iter().position(|scope| scope.role == Role::Hook)?;
        Some((source.path.clone(), source.places.scopes[index].name_line + 1))
    })
}

impl TestFile {
    fn new(source: &Source, job: &Job, is_taken: bool) -> TestFile {
        let is_opaque = is_unparsed(&source.facts) || source.facts.scopes[0].collected.is_some();
        let mut earlier: BTreeMap<String, Vec<Arc<ListedTest>>> = BTreeMap::new();
        for test in (job.earlier)(&source.path).tests {
            earlier.entry(top_level(&test.name).into()).or_default().push(test);
        }
        let mut tests = Vec::new();
        for (scope, span) in source.facts.scopes.iter().zip(&source.places.scopes) {
            if scope.role == Role::Test {
                tests.push(listed(&source.path, &scope.name, span.name_line + 1));
                tests.extend(earlier.remove(&scope.name).into_iter().flatten().filter(|it| it.name != scope.name));
            }
        }
        tests.extend(earlier.into_values().flatten().filter(|_| is_opaque));
        TestFile { path: source.path.clone(), listing: Listing { tests, ..Listing::default() }, is_taken, is_opaque }
    }
}

fn listed(file: &FilePath, name: &str, line: u32) -> Arc<ListedTest> {
    let keywords = vec![name.into(), file.as_str().into()];
    Arc::new(ListedTest { name: name.into(), line, keywords, markers: Vec::new() })
}

/// Matches these top-level tests and no others.
pub fn pattern(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let escape = |it: char| r"\.+*?()|[]{}^$".contains(it).then_some('\\').into_iter().chain([it]);
    let names: Vec<String> = names.into_iter().map(|name| name.as_ref().chars().flat_map(escape).collect()).collect();
    format!("^({})$", names.join("|"))
}
