//! Turns what the test processes of a job did into run events, and decides what must run next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::process::{Process, State, Test};
use super::round::Round;
use super::suite::Suite;
use super::{GoTest, code, failure, inputs};
use crate::languages::diagnostics::without_chatter;
use crate::languages::go::packages::Packages;
use crate::languages::{Events, Job};
use crate::model::{Failure, FilePath, Frame, Observation, Outcome, RunEvent, Scope, Status, name_from_text};

const ALONE: &str = "it ran without the other tests of its package that may share state with it";
const BESIDE_FAILURE: &str = "a test that may share state with it failed";
const IN_COMPANY: &str = "it failed beside a test that has come to share state with it";
const EXPECTED: &str = "it failed, as the test that started it expects";
const BESIDE_IGNORED: &str = "a test that git ignores failed beside it";

pub struct Session<'a> {
    pub runner: &'a GoTest,
    pub job: &'a Job<'a>,
    pub packages: &'a Packages,
    pub events: Events<'a>,
    /// By package.
    pub suites: BTreeMap<usize, Suite>,
    pub compiled: BTreeSet<usize>,
    pub rounds: usize,
}

impl Session<'_> {
    pub fn observe(&mut self, scope: &Scope, observations: impl IntoIterator<Item = Observation>) {
        observations.into_iter().for_each(|it| (self.events)(RunEvent::Observed(scope.clone(), it)));
    }

    /// Passes on a change to a top-level test. Its subtests wait until they have been listed.
    pub fn report(&mut self, package: usize, process: &Process, index: usize) {
        let test = &process.tests[index];
        if test.name.contains('/') {
            return;
        }
        let outcome = self.outcome(package, process, test, test);
        let subtests = test.subtests.iter().map(|&at| &process.tests[at]).filter(|_| outcome.is_some());
        let subtests =
            subtests.filter_map(|it| Some((it.name.clone(), self.outcome(package, process, test, it)?))).collect();
        let Some(suite) = self.suites.get_mut(&package) else { return };
        suite.adopt(&test.name);
        suite.failed.extend((test.state == State::Ended(Status::Failed)).then(|| test.name.clone()));
        for id in suite.ids(&test.name) {
            let code = Observation::Uses(code::test_scope(suite, &test.name));
            (self.events)(RunEvent::Observed(Scope::Test(id.clone()), code));
            (self.events)(match &outcome {
                Some(outcome) => RunEvent::Finished(id, outcome.clone()),
                None if test.state == State::Paused => RunEvent::Paused(id),
                None => RunEvent::Started(id),
            });
        }
        let has_company = suite.has_company(&test.name);
        suite.finished.extend(outcome.map(|_| (test.name.clone(), (subtests, has_company))));
    }

    fn outcome(&self, package: usize, process: &Process, top: &Test, test: &Test) -> Option<Outcome> {
        let State::Ended(status) = test.state else { return None };
        // A real subtest fails its parent, so this one was started through `testing.RunTests`.
        if status == Status::Failed && top.state != test.state {
            let (duration_us, skip_reason) = (test.duration.as_micros() as u64, Some(EXPECTED.into()));
            return Some(Outcome { status: Status::Skipped, duration_us, failure: None, skip_reason });
        }
        let failure = (status == Status::Failed).then(|| {
            let mut failure = self.failure(package, &test.output);
            if failure.message.is_empty() {
                let mut subtests = top.subtests.iter().map(|&at| &process.tests[at]);
                match subtests.find(|it| it.state == State::Ended(Status::Failed) && it.is_below(test)) {
                    Some(failed) => failure.message = format!("{} failed", failed.name),
                    // Go prints a subtest's panic under its top-level test.
                    None if top.has_panicked() => failure = self.failure(package, &top.output),
                    None => failure.message = "it failed with no message".into(),
                }
            }
            if process.verdict.is_some() {
                failure.message = format!("the test process ended during this test\n{}", failure.message);
            }
            Arc::new(failure)
        });
        let skip_reason = (status == Status::Skipped).then(|| failure::skip_reason(&test.output)).flatten();
        Some(Outcome { status, duration_us: test.duration.as_micros() as u64, failure, skip_reason })
    }

    fn failure(&self, package: usize, output: &str) -> Failure {
        let (root, all) = (&self.runner.host.root, &self.packages.all);
        let find = |name: &str| {
            let imported = std::iter::once_with(|| self.packages.closure(package)).flatten();
            let mut sources = std::iter::once(package).chain(imported).flat_map(|index| &all[index].sources);
            let named = sources.find(|source| source.path.name() == name).map(|source| source.path.clone());
            named.or_else(|| name.starts_with('/').then(|| root.key(name)))
        };
        failure::of_test(root, output, &find)
    }

    pub fn absorb(&mut self, mut round: Round, is_cancelled: bool) {
        self.rounds += 1;
        let processes = std::mem::take(&mut round.processes);
        let is_cut_short =
            is_cancelled || (self.job.fail_fast && processes.values().any(|it| it.verdict == Some(false)));
        let is_silent = processes.values().all(|process| process.verdict.is_none());
        for (package, mut process) in processes {
            let has_tests = self.suites.get(&package).is_some_and(|suite| suite.next.is_some());
            let is_built = process.failed_build.is_none() && (process.verdict == Some(true) || has_tests);
            if is_built && process.verdict.is_some() && !is_cancelled {
                self.compiled.insert(package);
            } else if !is_cancelled && (process.verdict.is_some() || !is_cut_short) {
                self.break_build(package, &process, &round, is_silent);
            }
            let mut next = None;
            if has_tests && is_built && (process.verdict.is_some() || !process.tests.is_empty()) {
                self.observe_process(package, &process, &round);
                next = self.conclude(package, &mut process, is_cancelled).filter(|_| !is_cut_short);
            }
            self.suites.get_mut(&package).into_iter().for_each(|suite| suite.next = next.take());
        }
    }

    fn observe_process(&mut self, index: usize, process: &Process, round: &Round) {
        let (suite, package) = (&self.suites[&index], &self.packages.all[index]);
        let Some((site, _)) = suite.entry_point(package) else { return };
        let scope = Scope::Shared(format!("process {} {}", self.rounds, package.folder));
        let folder = self.runner.host.root.absolute(&package.folder).canonicalize().unwrap_or_default();
        let trace = round.traces.iter().find(|trace| name_from_text(&trace.folder) == folder.as_os_str());
        let log = process.has_concluded.then(|| round.log_of(index));
        let (trace, built) = trace.map(|trace| self.runner.without_builds(trace, self.job.sources)).unzip();
        let events = self.runner.traced((scope.clone(), &site), trace.as_ref(), log.as_deref(), round.scratch.path());
        let built = built.into_iter().flatten().map(|it| RunEvent::Observed(scope.clone(), it));
        events.into_iter().chain(built).for_each(&mut self.events);

        // What the process read decides which subtests there are, so it counts for the listing.
        let ran = suite.next.iter().flatten().chain(process.top_level().map(|(_, test)| &test.name));
        let files: BTreeSet<FilePath> = ran.flat_map(|name| suite.ids(name)).map(|id| id.file).collect();
        let others = suite.files.iter().filter(|file| file.is_opaque || suite.all.is_empty());
        for file in files.into_iter().chain(others.map(|file| file.path.clone())) {
            (self.events)(RunEvent::Observed(Scope::Listing(file), Observation::Uses(scope.clone())));
        }
    }

    /// Returns the tests for another process.
    fn conclude(&mut self, index: usize, process: &mut Process, is_cancelled: bool) -> Option<BTreeSet<String>> {
        let suspects = if is_cancelled || process.has_blamed_panic() { Vec::new() } else { process.suspects() };
        let suite = self.suites.get_mut(&index)?;
        let is_unclear = suspects.len() > 1 && !std::mem::replace(&mut suite.is_serial, true) && !self.job.fail_fast;
        for &suspect in suspects.iter().filter(|_| !is_unclear) {
            process.blame(suspect);
            self.report(index, process, suspect);
        }

        let suite = self.suites.get_mut(&index)?;
        let mut remaining = suite.next.clone()?;
        for (_, test) in process.top_level() {
            match test.state {
                State::Ended(_) => drop(remaining.remove(&test.name)),
                _ => suite.ids(&test.name).into_iter().for_each(|id| (self.events)(RunEvent::Paused(id))),
            }
        }
        let has_failure = process.has_failure();
        if is_cancelled {
            // The program's exit code may have had the last word, as where `TestMain` looks for what a test has leaked.
            let has_main = super::suite::test_main(&self.packages.all[index]).is_some();
            if (remaining.is_empty() || has_main) && process.verdict != Some(true) {
                let scope = inputs::scope_of(&self.packages.all[index], true);
                self.observe(&scope, [Observation::Spoiled("it was interrupted".into())]);
            }
            return None;
        }
        if process.verdict == Some(true) || (process.has_concluded && has_failure) {
            suite.absent.extend(remaining.into_iter().filter(|_| !(has_failure && self.job.fail_fast)));
            let confirms = std::mem::take(&mut suite.needs_confirming) && !has_failure;
            return confirms.then(|| suite.widen());
        }
        suite.needs_confirming = false;
        // `TestMain` may check what the tests have done between them.
        if std::mem::take(&mut suite.may_widen) && process.has_concluded {
            return Some(suite.widen());
        }
        if !is_unclear && !has_failure {
            self.break_program(index, process);
            return None;
        }
        let has_progressed = is_unclear || Some(&remaining) != suite.next.as_ref();
        (has_progressed && !remaining.is_empty()).then_some(remaining)
    }

    /// Withdraws the results of the package's tests.
    fn hide(&mut self, index: usize, at: &FilePath, failure: &Arc<Failure>) {
        // Its folder would hide the packages below it too.
        for hides in self.packages.all[index].sources.iter().map(|source| source.path.clone()) {
            (self.events)(RunEvent::Broken { at: at.clone(), hides, failure: failure.clone() });
        }
    }

    fn break_program(&mut self, index: usize, process: &Process) {
        let Some((at, line)) = self.suites[&index].entry_point(&self.packages.all[index]) else { return };
        // The go command files what follows the last test under that test.
        let last = process.tests.last().filter(|_| !process.has_concluded).map_or("", |test| &test.output);
        let output = [last, &process.output].concat();
        let mut failure = self.failure(index, &output);
        failure.message = format!("the test program failed outside any test\n{}", failure.message);
        failure.frames.insert(0, Frame::new(at.clone(), line));
        self.hide(index, &at, &Arc::new(failure));
    }

    /// With `is_silent`, the go command gave up before it came to any package.
    fn break_build(&mut self, index: usize, process: &Process, round: &Round, is_silent: bool) {
        let (runner, folder) = (self.runner, &self.packages.all[index].folder);
        let named = |name: &str| round.build_output.get(name).map(String::as_str);
        let own = process.failed_build.as_deref().and_then(named).or_else(|| named(""));
        let all = || round.build_output.values().map(String::as_str).collect();
        let output = if is_silent { all() } else { own.unwrap_or_default().to_owned() } + &process.output;
        let output = without_chatter(&output);
        let mut failures = failure::of_build(&runner.host.root, &runner.toolchain.folder, &output);
        if failures.is_empty() {
            let (at, what) = match is_silent {
                true => (runner.unit.folder.join("go.mod"), "`go test` did not start"),
                false => (folder.clone(), "the package does not build"),
            };
            failures.insert(at, failure::of_output(what, &output));
        }
        for (at, failure) in failures {
            let failure = Arc::new(failure);
            self.hide(index, &at, &failure);
            if is_silent {
                (self.events)(RunEvent::Broken { at, hides: runner.unit.folder.clone(), failure });
            }
        }
    }

    /// Lists each file again, now with its subtests.
    pub fn finish(&mut self) {
        for suite in std::mem::take(&mut self.suites).into_values() {
            let package = &self.packages.all[suite.package];
            let scope = inputs::scope_of(package, true);
            for file in suite.files.iter().filter(|file| file.is_taken) {
                (self.events)(RunEvent::Listed(file.path.clone(), suite.last_listing(file)));
                self.observe(&Scope::Listing(file.path.clone()), [Observation::Uses(scope.clone())]);
                // A test's code decides which subtests it has.
                let tests = file.listing.tests.iter().filter(|test| !test.name.contains('/'));
                let code = tests.map(|test| Observation::Uses(code::test_scope(&suite, &test.name)));
                self.observe(&Scope::Cases(file.path.clone()), code);
            }
            // The next run knows of no new file that is ignored, so only its neighbours can lead back to it.
            let mut ignored = package.active(true).filter(|source| source.is_unlisted);
            let failed: BTreeSet<FilePath> =
                suite.failed.iter().flat_map(|it| suite.ids(it)).map(|it| it.file).collect();
            if ignored.any(|source| failed.contains(&source.path)) {
                self.observe(&scope, [Observation::Volatile(BESIDE_IGNORED.into())]);
            }
            for (name, (subtests, has_company)) in &suite.finished {
                for (name, outcome) in subtests {
                    suite.ids(name).into_iter().for_each(|id| (self.events)(RunEvent::Finished(id, outcome.clone())));
                }
                // A test that it broke may have an older pass that still holds, so the two must run together again.
                let doubt = match suite.failed.contains(name) {
                    _ if !has_company => Some(ALONE),
                    true => suite.companions.contains(name).then_some(IN_COMPANY),
                    false => suite.may_have_harmed(name).then_some(BESIDE_FAILURE),
                };
                let code = Observation::Uses(code::test_scope(&suite, name));
                let observations = doubt.map(|it| Observation::Volatile(it.into())).into_iter().chain([code]);
                for id in subtests.iter().map(|(name, _)| name).chain([name]).flat_map(|name| suite.ids(name)) {
                    self.observe(&Scope::Test(id), observations.clone());
                }
            }
        }
    }
}
