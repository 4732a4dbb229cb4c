//! One job: it builds the targets that its files need, lists their tests and runs the chosen ones.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::CTest;
use super::claims::Unbuilt;
use super::entries::tested_targets;
use super::listing::Test;
use super::programs::Programs;
use crate::graph::Files;
use crate::languages::cpp::cmake::{Builder, Model, failure};
use crate::languages::cpp::names;
use crate::languages::cpp::unit::may_hold_tests;
use crate::languages::{Ending, Events, Job, JobFiles};
use crate::model::{Error, FilePath, Listing, Observation, Result, RunEvent, Scope, TestId};

pub struct Session<'a> {
    pub runner: &'a CTest,
    pub job: &'a Job<'a>,
    pub model: &'a Model,
    pub builder: Builder<'a>,
    pub events: Events<'a>,
    pub cancel: &'a CancellationToken,
    pub scratch: TempDir,
    /// The workspace's files, by their last component.
    pub by_name: FxHashMap<String, Vec<FilePath>>,
    targets: BTreeSet<usize>,
    builds_everything: bool,
    has_built_everything: bool,
    /// A test has turned out to need more than was built.
    must_build_more: bool,
    pub broken: BTreeSet<usize>,
    pub programs: Programs,
    pub observed: FxHashSet<Scope>,
    scopes: u32,
    pub finished: FxHashSet<TestId>,
    pub has_failed: bool,
}

impl<'a> Session<'a> {
    pub fn new(
        runner: &'a CTest,
        job: &'a Job<'a>,
        model: &'a Model,
        builder: Builder<'a>,
        events: Events<'a>,
        cancel: &'a CancellationToken,
    ) -> Result<Session<'a>> {
        let scratch =
            tempfile::tempdir_in(runner.host.home.socket_folder()?).map_err(Error::cannot("make a scratch folder"))?;
        let mut by_name: FxHashMap<String, Vec<FilePath>> = FxHashMap::default();
        for file in job.sources.below(&FilePath::root()) {
            by_name.entry(file.name().into()).or_default().push(file);
        }
        let (targets, broken, programs, observed, finished) = Default::default();
        let (builds_everything, has_built_everything, must_build_more, has_failed, scopes) = Default::default();
        Ok(Session {
            runner,
            job,
            model,
            builder,
            events,
            cancel,
            scratch,
            by_name,
            targets,
            builds_everything,
            has_built_everything,
            must_build_more,
            broken,
            programs,
            observed,
            scopes,
            finished,
            has_failed,
        })
    }

    pub async fn run(mut self) -> Result<Ending> {
        let tested = tested_targets(self.model);
        self.targets = self.needed(&tested);
        self.observe_project();
        // The gate's record speaks for the whole project. For a part of it, the ledger does.
        let is_part = !self.targets.is_superset(&tested);
        if is_part {
            self.observe(&Scope::Build, vec![Observation::Spoiled("only some targets were built".into())]);
        }
        let only_builds =
            matches!(&self.job.files, JobFiles::Among(files) | JobFiles::Named(files) if files.is_empty());
        if is_part && only_builds && self.builder.has_built(&self.targets) {
            (self.events)(RunEvent::Built);
            return Ok(Ending::default());
        }
        loop {
            let is_built = self.build().await?;
            if self.cancel.is_cancelled() {
                return Ok(Ending::default());
            }
            if is_built {
                self.observe_build(&self.model.needed_by(self.targets.iter().copied()));

                (self.events)(RunEvent::Built);
            }
            if !only_builds {
                self.run_tests().await?;
            }
            if !std::mem::take(&mut self.must_build_more) || self.is_over() {
                return Ok(Ending::default());
            }
        }
    }

    /// The programs with tests that the job's files are part of, and for the gate those that the request means.
    fn needed(&self, tested: &BTreeSet<usize>) -> BTreeSet<usize> {
        let (JobFiles::Among(files) | JobFiles::Named(files)) = &self.job.files else { return tested.clone() };
        let any_test = Listing { tests: vec![Arc::default()], ..Listing::default() };
        let mut meant = if self.job.must_build { self.job.sources.below(&self.runner.unit.folder) } else { Vec::new() };
        meant.retain(|file| may_hold_tests(file) && !(self.job.allow)(file, &any_test).is_empty());
        let is_unclear = self.job.must_build && (meant.is_empty() || self.job.is_background);
        if is_unclear || files.iter().chain(&meant).any(|file| !names::is_compiled(file)) {
            return tested.clone();
        }
        let paths: BTreeSet<_> = files.iter().chain(&meant).map(|file| self.runner.host.root.absolute(file)).collect();
        let sources = |target: usize| &self.model.targets[target].sources;
        // One that no target compiles may be included by another.
        let compiled: FxHashSet<_> = (0..self.model.targets.len()).flat_map(sources).collect();
        let is_needed =
            |&program: &usize| self.model.linked_into(program).into_iter().any(|it| !sources(it).is_disjoint(&paths));
        let are_known = paths.iter().all(|path| compiled.contains(path));
        tested.iter().copied().filter(|program| !are_known || is_needed(program)).collect()
    }

    /// Returns whether all went well.
    async fn build(&mut self) -> Result<bool> {
        let built = self.builder.build(self.model, &self.targets, self.builds_everything, self.events).await?;
        self.programs = Programs::new(self.model, built.objects);
        self.has_built_everything = self.builds_everything;
        for (target, output) in &built.failures {
            let failure = Arc::new(failure(&self.runner.host.root, &self.runner.setup.build, output));
            let at = failure.frames.first().map_or_else(|| self.runner.manifest(), |frame| frame.file.clone());
            let mut hidden = vec![FilePath::root()];
            if let Some(target) = *target {
                self.broken.insert(target);
                hidden = self.files_of_broken(target);
            } else {
                self.broken.extend(0..self.model.targets.len());
            }
            for hides in hidden {
                (self.events)(RunEvent::Broken { at: at.clone(), hides, failure: failure.clone() });
            }
        }
        Ok(built.failures.is_empty())
    }

    /// The files whose tests may be in a program that was not built. Any file that no target compiles may be included.
    fn files_of_broken(&self, program: usize) -> Vec<FilePath> {
        let sources = |target: usize| &self.model.targets[target].sources;
        let own: FxHashSet<_> = self.model.linked_into(program).into_iter().flat_map(sources).collect();
        let compiled: FxHashSet<_> = (0..self.model.targets.len()).flat_map(sources).collect();
        let mut files = self.job.sources.below(&self.runner.unit.folder);
        files.retain(|file| {
            let path = self.runner.host.root.absolute(file);
            may_hold_tests(file) && (own.contains(&path) || !compiled.contains(&path))
        });
        files
    }

    async fn run_tests(&mut self) -> Result<()> {
        let entries = self.runner.entries(self.model).await?;
        let mut files = self.list(&entries).await?;
        if self.cancel.is_cancelled() || self.must_build_more {
            return Ok(());
        }
        let (JobFiles::AllBut(named) | JobFiles::Among(named) | JobFiles::Named(named)) = &self.job.files;
        let named: BTreeSet<&FilePath> = named.iter().collect();
        files.retain(|file, _| named.contains(file) != matches!(self.job.files, JobFiles::AllBut(_)));
        if !self.broken.is_empty() {
            let hidden: BTreeSet<FilePath> = self.broken.iter().flat_map(|&it| self.files_of_broken(it)).collect();
            files.retain(|file, _| !hidden.contains(file));
        }
        (self.events)(RunEvent::Discovered { patterns: Vec::new() });
        let mut chosen: Vec<(FilePath, Vec<Test>)> = self.announce(files);
        chosen.sort_by_key(|(file, _)| (self.job.rank)(file));
        for (file, tests) in chosen {
            self.run_file(&entries, &file, tests).await?;
        }
        Ok(())
    }

    /// Returns the tests to run.
    fn announce(&mut self, files: BTreeMap<FilePath, Vec<Test>>) -> Vec<(FilePath, Vec<Test>)> {
        let mut chosen = Vec::new();
        for (file, tests) in files {
            let mut uses: Vec<Observation> = tests.iter().filter_map(|test| self.uses_of_test(&file, test)).collect();
            uses.extend(tests.iter().filter_map(|test| test.listing.clone()).map(Observation::Uses));
            self.observe(&Scope::Cases(file.clone()), uses);
            let together = tests.iter().any(|test| test.has_company);
            let listing =
                Listing { tests: tests.iter().map(|test| test.listed.clone()).collect(), together, error: None };
            let mut picked: Vec<Test> =
                (self.job.choose)(&file, &listing).into_iter().map(|it| tests[it].clone()).collect();
            picked
                .retain(|test| !self.finished.contains(&TestId { file: file.clone(), name: test.listed.name.clone() }));
            (self.events)(RunEvent::Listed(file.clone(), listing));
            chosen.push((file, picked));
        }
        chosen
    }

    /// Returns whether that is more than has been built.
    pub fn require(&mut self, unbuilt: Unbuilt) -> bool {
        let targets: Vec<usize> = unbuilt.targets.into_iter().filter(|&it| !self.programs.is_built(it)).collect();
        let is_more = !targets.is_empty() || (unbuilt.is_unknown && !self.has_built_everything);
        self.targets.extend(targets);
        self.builds_everything |= unbuilt.is_unknown;
        self.must_build_more |= is_more;
        is_more
    }

    pub fn is_over(&self) -> bool {
        self.cancel.is_cancelled() || (self.has_failed && self.job.fail_fast)
    }

    pub fn new_scope(&mut self) -> Scope {
        self.scopes += 1;
        Scope::Shared(format!("process {}", self.scopes))
    }

    pub fn observe(&mut self, scope: &Scope, observations: Vec<Observation>) {
        observations.into_iter().for_each(|it| (self.events)(RunEvent::Observed(scope.clone(), it)));
    }
}
