//! One runner in one package.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::catalogue::{Catalogue, Invocation, Kind, Suite};
use super::drop_in::Given;
use super::installed::{PLUG_AND_PLAY, find_above, locate_node, version_of};
use super::patterns::Pattern;
use super::runner::JsRunner;
use super::{MANIFEST, Shared, lint, names, outputs, titles};
use crate::graph::{Files, Snapshot};
use crate::languages::borrowed::borrowed;
use crate::languages::{Call, Check, Linter, Meaning, Runner, SourceFile, Unit, Variant, bridges};
use crate::model::{Config, Context, Error, ErrorCode, FilePath, ListedTest, Result, Root, TestId, UnitId};
use crate::syntax::Role;

#[derive(Clone)]
pub struct JsUnit(Arc<Inner>, Option<Arc<Given>>);

pub struct Inner {
    pub(super) shared: Arc<Shared>,
    pub catalogue: Arc<Catalogue>,
    pub config: Arc<Config>,
    index: usize,
    /// What the runner takes, and what it leaves out.
    patterns: OnceLock<[Vec<Pattern>; 2]>,
    /// The runner's own patterns, as last asked about.
    reported: Mutex<(Vec<String>, Vec<Pattern>)>,
    homes: OnceLock<Vec<FilePath>>,
    shared_sources: OnceLock<Vec<FilePath>>,
    pub(super) runner_facts: OnceLock<Arc<super::runner::Fixed>>,
    pub(super) linted: OnceLock<Vec<Arc<lint::Settings>>>,
}

impl std::ops::Deref for JsUnit {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.0
    }
}

impl JsUnit {
    pub(super) fn new(shared: Arc<Shared>, catalogue: Arc<Catalogue>, index: usize, config: Arc<Config>) -> JsUnit {
        let (patterns, reported, homes, shared_sources, runner_facts, linted) = Default::default();
        JsUnit(
            Arc::new(Inner {
                shared,
                catalogue,
                config,
                index,
                patterns,
                reported,
                homes,
                shared_sources,
                runner_facts,
                linted,
            }),
            None,
        )
    }

    pub(super) fn given(&self, given: Given) -> JsUnit {
        JsUnit(self.0.clone(), Some(Arc::new(given)))
    }

    /// How the runner is started: as the test script says, unless a drop-in says otherwise.
    pub fn invocation(&self) -> &Invocation {
        self.1.as_ref().and_then(|given| given.invocation.as_ref()).unwrap_or(&self.suite().invocation)
    }

    pub fn suite(&self) -> &Suite {
        &self.catalogue.suites[self.index]
    }

    pub fn kind(&self) -> Kind {
        self.suite().invocation.kind
    }

    pub fn folder(&self) -> PathBuf {
        self.shared.host.root.absolute(&self.id().folder)
    }

    /// The folders of its own packages, and of those in the workspace that they depend on.
    pub fn homes(&self) -> &[FilePath] {
        self.0.homes.get_or_init(|| {
            let (catalogue, mut homes) = (&self.catalogue, BTreeSet::from([self.id().folder.clone()]));
            let mut pending: Vec<&FilePath> =
                catalogue.packages.value.keys().filter(|it| self.owns(&it.join(MANIFEST))).collect();
            homes.extend(pending.iter().copied().cloned());
            while let Some(folder) = pending.pop() {
                let used =
                    catalogue.packages.value[folder].dependencies().filter_map(|it| catalogue.folders_by_name.get(it));
                pending.extend(used.filter(|it| homes.insert((*it).clone())));
            }
            homes.into_iter().collect()
        })
    }

    /// The runner's version, where that can be told without running anything.
    fn installed_runner(&self, root: &Root) -> Result<Option<String>> {
        let (folder, at) = (root.absolute(&self.id().folder), &self.id().folder);
        let missing = |message: String| Err(Error::new(ErrorCode::MissingRunner, message));
        if let Some(problem) = self.catalogue.packages.value.get(at).and_then(|it| it.problem.as_ref()) {
            let message = format!("{} is not a JSON object: {problem}. Correct it and try again", at.join(MANIFEST));
            return Err(Error::new(ErrorCode::InvalidConfig, message));
        }
        let (name, oldest) = match self.kind() {
            Kind::Vitest => ("vitest", 3),
            Kind::Jest => ("jest", 29),
            Kind::Node => return Ok(None),
            Kind::Stories | Kind::None => {
                return missing(format!(
                    "the test script in {} starts none of Vitest, Jest and `node --test`. Run it by hand, or name one that does as `script` under [javascript] in tctx.toml",
                    at.join(MANIFEST)
                ));
            }
        };
        let version = find_above(&folder, &format!("node_modules/{name}/{MANIFEST}")).and_then(|it| version_of(&it));
        match version {
            Some(version)
                if version.split('.').next().and_then(|it| it.parse().ok()).is_some_and(|it: u32| it < oldest) =>
            {
                missing(format!(
                    "tctx needs {name} {oldest} or later, and {at} has {version}. Upgrade it, or add its tests to `exclude` in tctx.toml"
                ))
            }
            None if find_above(&folder, PLUG_AND_PLAY).is_none() => missing(format!(
                "{name} is not installed for {}. Install the packages first, as with `npm install`",
                at.join(MANIFEST)
            )),
            version => Ok(version),
        }
    }
}

#[async_trait]
impl Unit for JsUnit {
    fn id(&self) -> &UnitId {
        &self.suite().id
    }

    fn on_request(&self) -> bool {
        self.suite().on_request
    }

    fn owns(&self, path: &FilePath) -> bool {
        self.catalogue.home_of(path) == Some(&self.id().folder)
    }

    fn claims(&self, path: &FilePath) -> bool {
        let parse = |texts: &Vec<String>| texts.iter().map(|it| Pattern::parse(it)).collect();
        let is_broken = || self.catalogue.packages.value.get(&self.id().folder).is_some_and(|it| it.problem.is_some());
        let [include, exclude] = match names::is_script(path) {
            true if is_broken() => return names::is_test(path),
            true => self.patterns.get_or_init(|| [&self.suite().include, &self.suite().exclude].map(parse)),
            false => return false,
        };
        include.iter().any(|it| it.matches(path)) && !exclude.iter().any(|it| it.matches(path))
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        let is_alone =
            self.catalogue.suites_in(&self.id().folder).iter().filter(|it| it.invocation.kind != Kind::Stories).count()
                == 1;
        self.kind() != Kind::Stories && names::is_test(path) && (is_alone || self.claims(path))
    }

    fn matches(&self, patterns: &[String], path: &FilePath) -> bool {
        if !names::is_source(path) {
            return false;
        }
        let mut reported = self.reported.lock();
        if reported.0 != patterns {
            *reported = (patterns.to_vec(), patterns.iter().map(|it| Pattern::parse(it)).collect());
        }
        self.claims(path) || reported.1.iter().any(|it| it.matches(path))
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        let (scopes, is_story) = (&source.facts.scopes, names::is_story(source.path));
        let is_test =
            |&index: &usize| scopes[index].role == Role::Test && scopes[index].collected.is_some() == is_story;
        let is_own =
            names::is_script(source.path) && (self.claims(source.path) || self.is_named_like_tests(source.path));
        (0..scopes.len()).filter(|_| is_own).filter(is_test).collect()
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        test
    }

    fn scope_of(&self, source: &SourceFile, test: &str) -> Option<(usize, bool)> {
        titles::scope_of(source.facts, test)
    }

    fn scopes_of(&self, source: &SourceFile, tests: &[&ListedTest]) -> Vec<Option<usize>> {
        titles::scopes_of(source.facts, tests)
    }

    fn means(&self, wanted: &str, test: &str) -> bool {
        titles::means(wanted, test)
            || (self.claims(&self.id().folder.join("_.stories.js")) && test.replace(' ', "") == wanted)
    }

    fn shared_sources(&self, _files: &dyn Files) -> Vec<FilePath> {
        let find = || {
            let (catalogue, suite) = (&self.catalogue, self.suite());
            let mut sources = BTreeSet::new();
            for configuration in catalogue.configurations_of(suite) {
                sources.extend(names::is_script(&configuration.entry).then(|| configuration.entry.clone()));
                let named = configuration.settings.shared.iter().filter(|it| it.contains(['.', '/']));
                sources.extend(named.filter_map(|it| catalogue.script_at(&configuration.path(it)?)));
            }
            // Such as `--import ./setup.js` and `--config unit.js`.
            let flags = suite
                .invocation
                .node_flags
                .iter()
                .chain(suite.invocation.arguments.iter().filter(|_| self.kind() != Kind::Node));
            let named = flags.filter_map(|it| suite.id.folder.follow(it.rsplit('=').next()?));
            sources.extend(named.filter(|it| names::is_script(it) && !self.claims(it) && catalogue.files.contains(it)));
            sources.into_iter().collect()
        };
        self.0.shared_sources.get_or_init(find).clone()
    }

    fn discovery_sources(&self, _files: &dyn Files) -> Vec<FilePath> {
        self.catalogue
            .configurations_of(self.suite())
            .map(|it| it.entry.clone())
            .filter(|it| names::is_script(it))
            .collect()
    }

    fn is_configured_by(&self, path: &FilePath) -> bool {
        let (folder, name) = (path.parent().unwrap_or_default(), path.name());
        let is_near = || self.id().folder.is_within(&folder) || self.owns(path);
        let is_extended = || {
            let own = self.catalogue.tsconfigs.keys().filter(|it| self.owns(it));
            own.into_iter().any(|own| self.catalogue.tsconfig_chain(own, true).contains(path))
        };
        let is_anothers = ["vite", "vitest"].iter().any(|it| names::configures(it, name))
            && self.kind() != Kind::Vitest
            || names::configures("jest", name) && self.kind() != Kind::Jest;
        // An import that cannot be resolved without those settings could lead to any source.
        let is_unresolved = || {
            let is_used = self.catalogue.package_of(path).is_some_and(|(folder, _)| self.homes().contains(folder));
            is_used && [&folder, &self.id().folder].iter().any(|it| !self.catalogue.tsconfig_problems(it).is_empty())
        };
        (names::is_setting(name) && is_near() && !is_anothers)
            || (names::is_source(path) && is_unresolved())
            || (name == MANIFEST && self.homes().contains(&folder))
            || (self.catalogue.tsconfigs.contains_key(path) && is_extended())
    }

    fn command(&self, tests: &[TestId], _files: &dyn Files) -> Vec<String> {
        let (invocation, folder) = (&self.suite().invocation, &self.id().folder);
        let relative = |test: &TestId| format!("./{}", test.file.below(folder).unwrap_or_default());
        let files: BTreeSet<String> = tests.iter().map(relative).collect();
        let (program, filter): (&[&str], _) = match self.kind() {
            Kind::Vitest => (&["npx", "vitest", "run"], Some("-t")),
            Kind::Jest => (&["npx", "jest", "--runTestsByPath"], Some("-t")),
            Kind::Node => (&["node", "--test"], None),
            Kind::Stories | Kind::None => return Vec::new(),
        };
        let variables = invocation.variables.iter().filter(|(_, value)| !value.contains('$'));
        let mut variables: Vec<String> = variables.map(|(name, value)| format!("{name}={value}")).collect();
        let flags = &invocation.node_flags;
        variables.extend((filter.is_some() && !flags.is_empty()).then(|| format!("NODE_OPTIONS={}", flags.join(" "))));

        let mut words: Vec<String> =
            (!variables.is_empty()).then(|| "env".into()).into_iter().chain(variables).collect();
        words.extend((!invocation.wrapper.is_empty()).then(|| "npx".into()));
        words.extend(invocation.wrapper.iter().cloned().chain(program.iter().map(|it| it.to_string())));
        words.extend(flags.iter().filter(|_| filter.is_none()).cloned().chain(files));
        // The script's own paths come before its first flag.
        words.extend(invocation.arguments.iter().skip_while(|it| !it.starts_with('-')).cloned());
        if let Some(flag) = filter.filter(|_| tests.iter().all(|test| !test.name.is_empty())) {
            words.extend([flag.into(), titles::name_pattern(tests.iter().map(|test| &*test.name))]);
        }
        words
    }

    fn is_runnable(&self) -> bool {
        self.kind() != Kind::Stories
    }

    fn observes_modules(&self) -> bool {
        true
    }

    fn observes_functions(&self) -> bool {
        true
    }

    fn sections_of<'a>(&self, test: &'a str) -> Vec<&'a str> {
        test.match_indices(titles::SEPARATOR).map(|(at, _)| &test[..at]).chain([test]).collect()
    }

    fn warnings(&self, is_used: &dyn Fn(&FilePath) -> bool) -> Vec<String> {
        let stale = |home| outputs::warnings(&self.shared.host.root, &self.catalogue, home, is_used);
        let warnings = self.homes().iter().flat_map(stale).chain(self.catalogue.tsconfig_problems(&self.id().folder));
        warnings.chain(self.shared.host.bridges.builds.warnings(self.id())).collect()
    }

    /// For the linters that look at more than one file.
    fn builds(&self, path: &FilePath) -> bool {
        let is_used = || self.catalogue.package_of(path).is_some_and(|(folder, _)| self.homes().contains(folder));
        (names::is_source(path) || names::ending(path) == "json") && is_used()
    }

    fn warm_process(&self) -> Option<u32> {
        self.shared.keeper.process(self.id())
    }

    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        let root = &self.shared.host.root;
        let lender = self.installed_runner(root).err().map(|error| {
            root.in_main_tree()
                .filter(|main| self.installed_runner(main).is_ok() && !self.folder().join("node_modules").exists())
                .ok_or(error)
        });
        let lender = lender.transpose()?;
        let runner = JsRunner::new(self.clone(), context.clone(), lender.as_ref().unwrap_or(root)).await?;
        let runner = bridges::guarded(self.id(), Arc::new(runner));
        let lack = "has no node_modules. Install the packages here, as with `npm install`";
        Ok(if lender.is_some() { borrowed(runner, self.id(), lack) } else { runner })
    }

    async fn interpret(&self, call: &Call, files: &Snapshot) -> Option<Meaning> {
        self.meaning(call, self.installed_runner(&self.shared.host.root).ok()??.split('.').next()?.parse().ok()?, files)
    }

    fn variant(&self) -> Option<&Variant> {
        Some(&self.1.as_ref()?.variant)
    }

    async fn linters(&self, context: &Arc<Context>) -> Vec<Arc<dyn Linter>> {
        let is_first = self.catalogue.suites_in(&self.id().folder).first().is_some_and(|it| it.id == *self.id());
        // A fixture is often wrong on purpose.
        let is_wanted = is_first && self.config.javascript.lint.is_on() && !self.on_request();
        if is_wanted { lint::linters(self, context) } else { Vec::new() }
    }

    async fn doctor(&self, context: &Arc<Context>, trusted: bool) -> Vec<Check> {
        let mut checks = Vec::new();
        if !matches!(self.kind(), Kind::Stories | Kind::None) {
            let node = match trusted {
                true => self
                    .shared
                    .installations
                    .node(&self.shared.host.root, &self.id().folder, context)
                    .await
                    .map(|it| format!("{} at {}", it.value.build, it.value.program.display())),
                false => locate_node(context).map(|program| program.display().to_string()),
            };
            checks.push(Check::of("node", node));
        }
        match self.kind() {
            Kind::Vitest => checks.push(Check::of(
                "vitest",
                self.installed_runner(&self.shared.host.root).map(Option::unwrap_or_default),
            )),
            Kind::Jest => checks
                .push(Check::of("jest", self.installed_runner(&self.shared.host.root).map(Option::unwrap_or_default))),
            Kind::None => checks.push(Check {
                ok: true,
                ..Check::of("test script", self.installed_runner(&self.shared.host.root).map(Option::unwrap_or_default))
            }),
            Kind::Node | Kind::Stories => {}
        }
        let problems = self.catalogue.tsconfig_problems(&self.id().folder).into_iter();
        checks.extend(problems.map(|it| Check { name: "tsconfig", ok: false, found: None, advice: Some(it) }));
        checks.extend(lint::checks(self).into_iter().filter(|_| self.is_runnable()));
        checks
    }
}
