//! Runs the chosen tests of one file, and judges each by what CTest and GoogleTest report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::CTest;
use super::claims::Unbuilt;
use super::entries::{Entry, helpers_of};
use super::launch::Launch;
use super::listing::Test;
use super::session::Session;
use crate::graph::Files;
use crate::languages::cpp::analysis::expects_lines;
use crate::languages::cpp::cmake::frames;
use crate::languages::cpp::names;
use crate::languages::report::Case;
use crate::languages::traces::Trace;
use crate::model::{
    Aspect, Failure, FilePath, InputKey, Observation, Outcome, Result, RunEvent, Scope, Status, TestId,
};

impl Session<'_> {
    /// It stops early if a test needs something that has not been built.
    pub(super) async fn run_file(&mut self, entries: &[Entry], file: &FilePath, mut tests: Vec<Test>) -> Result<()> {
        while !tests.is_empty() && !self.is_over() {
            let mut by_entry: BTreeMap<usize, Vec<Test>> = BTreeMap::new();
            tests.drain(..).for_each(|test| by_entry.entry(test.entry).or_default().push(test));
            for helper in helpers_of(entries, by_entry.keys().copied()) {
                by_entry.entry(helper).or_default();
            }
            let targets = by_entry.keys().filter_map(|&entry| self.program_of(&entries[entry])).collect();
            let is_unknown =
                by_entry.keys().any(|&entry| entries[entry].command.is_empty() && !entries[entry].is("DISABLED"));
            if self.require(Unbuilt { targets, is_unknown }) {
                break;
            }
            let mut launches: Vec<_> =
                by_entry.into_iter().map(|(entry, tests)| Launch { entry, tests, ..Launch::default() }).collect();
            self.launch(entries, file, &mut launches).await?;
            let by_entry: FxHashMap<usize, &Launch> = launches.iter().map(|launch| (launch.entry, launch)).collect();
            for launch in launches.iter().filter(|launch| !launch.tests.is_empty()) {
                let Some(verdict) = &launch.verdict else { continue };
                let mut helpers = helpers_of(entries, [launch.entry].into_iter());
                helpers.remove(&launch.entry);
                let scope = self.new_scope();
                let unbuilt = self.observe_launch(
                    (&scope, file),
                    entries,
                    launch,
                    helpers.iter().map(|it| by_entry[it]).collect(),
                );
                if self.require(unbuilt) {
                    continue;
                }
                let cases = launch.cases.iter().flatten().map(|case| (format!("{}.{}", case.class, case.name), case));
                let judge = Judge { runner: self.runner, launch, verdict, cases: cases.collect() };
                let outcomes: Vec<_> = launch.tests.iter().map(|test| judge.outcome(test)).collect();
                for (test, outcome) in launch.tests.iter().zip(outcomes) {
                    match outcome {
                        Some(outcome) => self.finish(file, test, &scope, outcome),
                        None => tests.push(test.clone()),
                    }
                }
            }
        }
        Ok(())
    }

    fn program_of(&self, entry: &Entry) -> Option<usize> {
        self.programs.target_at(Path::new(entry.command.first()?))
    }

    /// What a fixture did counts as the test's own doing, so that the files which it makes are scratch.
    fn observe_launch(
        &mut self,
        at: (&Scope, &FilePath),
        entries: &[Entry],
        launch: &Launch,
        helpers: Vec<&Launch>,
    ) -> Unbuilt {
        let is_cleanup = |it: &&Launch| entries[it.entry].properties.contains_key("FIXTURES_CLEANUP");
        let (after, before): (Vec<&Launch>, Vec<&Launch>) = helpers.into_iter().partition(is_cleanup);
        let mut whole = Trace { is_complete: true, variables: Some(BTreeSet::new()), ..Trace::default() };
        for part in before.into_iter().chain([launch]).chain(after) {
            let entry = &entries[part.entry];
            let required = entry.texts("REQUIRED_FILES").map(|path| entry.folder().unwrap_or(Path::new("")).join(path));
            let mut uses: Vec<_> =
                required.map(|path| Observation::Input(InputKey::Presence(self.runner.host.root.key(path)))).collect();
            match (self.program_of(entry), entry.command.first()) {
                (Some(_), _) if part.entry == launch.entry => {}
                (Some(program), _) => uses.push(self.uses_of_whole(program)),
                (None, Some(program)) => {
                    let program = Path::new(program);
                    match self.runner.setup.is_built_here(program) {
                        true => uses.extend(self.made(program, true)),
                        false => uses.push(Observation::Input(self.bytes(program))),
                    }
                    // A shell or an interpreter copies the variables, and reads none through the C library.
                    uses.push(Observation::Input(InputKey::Environment));
                }
                (None, None) => {}
            }
            if let Some(program) = self.program_of(entry).filter(|_| entry.expects_lines()) {
                uses.push(self.uses_of_lines(program, None));
            }
            self.observe(at.0, uses);
            if entry.is("DISABLED") {
                continue;
            }
            let trace = part.trace.clone().unwrap_or_default();
            whole.is_complete &= trace.is_complete;
            whole.accesses.extend(trace.accesses);
            whole.services.extend(trace.services);
            whole.variables = whole.variables.zip(trace.variables).map(|(all, more)| &all | &more);
        }
        self.observe_trace(at, Some(&whole), launch.tests[0].program)
    }

    fn finish(&mut self, file: &FilePath, test: &Test, process: &Scope, outcome: Outcome) {
        let mut uses = vec![Observation::Uses(process.clone())];
        uses.extend(self.uses_of_test(file, test));
        // Any test before it in the process may have left something behind.
        uses.extend(test.has_company.then(|| Observation::Input(InputKey::Source(file.clone(), Aspect::Whole))));
        if let Some((program, case)) = test.program.zip(test.case.as_ref())
            && self.job.sources.facts(file).is_some_and(|facts| expects_lines(&facts, Some(&names::definition(case))))
        {
            uses.push(self.uses_of_lines(program, Some(file)));
        }
        let id = TestId { file: file.clone(), name: test.listed.name.clone() };
        self.observe(&Scope::Test(id.clone()), uses);
        self.has_failed |= outcome.status == Status::Failed;
        self.finished.insert(id.clone());
        (self.events)(RunEvent::Finished(id, outcome));
    }

    pub(super) fn uses_of_test(&mut self, file: &FilePath, test: &Test) -> Option<Observation> {
        Some(if test.case.is_some() {
            self.uses_of_file(test.program?, file)
        } else {
            self.uses_of_whole(test.program?)
        })
    }
}

struct Judge<'a> {
    runner: &'a CTest,
    launch: &'a Launch,
    verdict: &'a Case,
    cases: FxHashMap<String, &'a Case>,
}

impl Judge<'_> {
    /// Nothing for a test that must run again, because another took its process down.
    fn outcome(&self, test: &Test) -> Option<Outcome> {
        let (launch, verdict) = (self.launch, self.verdict);
        let case = test.case.as_ref().and_then(|name| self.cases.get(name)).copied();
        // CTest also says "not run" of a test whose fixture failed or whose program is missing.
        let is_skip = verdict.message.is_empty() || verdict.message.starts_with("SKIP_");
        let status = match verdict.status {
            Status::Skipped if is_skip => Status::Skipped,
            Status::Passed => Status::Passed,
            _ => Status::Failed,
        };
        let has_failure = self.cases.values().any(|case| case.status == Status::Failed);
        let is_crashed = |test: &Test| launch.running.is_some() && test.case == launch.running;
        match case {
            Some(case) if case.status == Status::Failed && (test.has_company || status == Status::Failed) => {
                Some(self.failed(Some(case)))
            }
            Some(case) if case.status == Status::Skipped && (status != Status::Failed || has_failure) => {
                let reason = case.message.split_once('\n').map(|(_place, reason)| reason.to_owned());
                Some(Outcome { skip_reason: reason, ..case.outcome(Vec::new()) })
            }
            Some(case) if test.has_company && (has_failure || status == Status::Passed) => {
                Some(case.outcome(Vec::new()))
            }
            None if test.has_company && launch.cases.is_none() && launch.tests.iter().any(is_crashed) => {
                is_crashed(test).then(|| self.failed(None))
            }
            None if test.has_company && status == Status::Passed => Some(self.failed(None)),
            _ if status == Status::Failed => Some(self.failed(None)),
            _ => Some(Case { status, ..verdict.clone() }.outcome(Vec::new())),
        }
    }

    fn failed(&self, case: Option<&Case>) -> Outcome {
        let (runner, launch) = (self.runner, self.launch);
        let told = case.map_or(&launch.output, |case| &case.message);
        let frames = frames(&runner.host.root, &runner.setup.build, told);
        let message = match (case, &*launch.ending) {
            (Some(case), _) => case.message.split_once('\n').map_or(&*case.message, |(_, rest)| rest).into(),
            (None, "Passed") => "the program ended before the test did".into(),
            (None, "Not Run" | "") => format!("CTest did not run it: {}", self.verdict.message),
            (None, ending) => format!("CTest reports: {ending}"),
        };
        let output = case.filter(|_| launch.tests.len() > 1).map_or(&launch.output, |case| &case.output).trim().into();
        let (duration_us, failure) =
            (case.unwrap_or(self.verdict).duration_us, Some(Arc::new(Failure { message, output, frames })));
        Outcome { status: Status::Failed, duration_us, failure, skip_reason: None }
    }
}
