//! One Maven reactor or Gradle build as a unit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::analysis::Dialect;
use super::layout::{Build, Layout, Place, Tool};
use super::names::{class_names, definition_of, is_named_for_failsafe, is_named_like_tests, scope_of, stem, tests_in};
use super::run::JvmRunner;
use super::toolchain::{Toolchain, locate_java, locate_tool};
use crate::graph::Files;
use crate::languages::{Check, Host, Runner, SourceFile, Unit, aside};
use crate::model::{Config, Context, FilePath, Pattern, Result, Stamped, TestId, UnitId, glob};
use crate::syntax;

/// A build below a folder with one of these names is not the project's own code.
const ASIDE: &str = "resources it target build android";

type Found = (Arc<Context>, Arc<Stamped<Toolchain>>);

pub struct JvmUnit {
    id: UnitId,
    host: Host,
    layout: Arc<Layout>,
    build: usize,
    config: Arc<Config>,
    /// For each set of tests, Surefire's includes and excludes.
    patterns: FxHashMap<usize, [Vec<Pattern>; 2]>,
    /// That of the last client.
    toolchain: Mutex<Option<Found>>,
}

impl JvmUnit {
    pub fn new(host: Host, layout: Arc<Layout>, build: usize, config: Arc<Config>) -> JvmUnit {
        let own = &layout.builds[build];
        let runner = if own.tool == Tool::Maven { "maven" } else { "gradle" };
        let id = UnitId { runner: runner.into(), folder: own.folder.clone() };
        let patterns = layout.sets_of(build).filter_map(|set| Some((set, &layout.project(set)?.surefire)));
        let patterns =
            patterns.map(|(set, it)| (set, [class_globs(&it.includes), class_globs(&it.excludes)])).collect();
        JvmUnit { id, host, layout, build, config, patterns, toolchain: Mutex::default() }
    }

    fn build(&self) -> &Build {
        &self.layout.builds[self.build]
    }

    /// A test that reflects reaches every class, so the graph cannot tell an oddly named class of tests from a helper.
    fn defines_tests(&self, path: &FilePath) -> bool {
        let text = self.host.root.read(path).filter(|it| memchr::memmem::find(it, b"Test").is_some());
        Dialect::of(path)
            .zip(text)
            .is_some_and(|(dialect, text)| !tests_in(&syntax::analyse(&dialect, &text, None).analysis.facts).is_empty())
    }

    fn test_number(&self, path: &FilePath) -> Option<usize> {
        self.layout.test_number(path).filter(|set| self.patterns.contains_key(set))
    }
}

/// Surefire's patterns, for paths without their endings. Only a run tells what a regular expression takes.
fn class_globs(patterns: &[String]) -> Vec<Pattern> {
    let each = patterns.iter().flat_map(|it| it.split(',')).map(str::trim).filter(|it| !it.starts_with(['%', '!']));
    let stems = each.map(|it| [".java", ".class", ".kt", ".*"].iter().fold(it, |it, end| it.trim_end_matches(end)));
    stems.filter_map(|stem| glob(&format!("**/{}", stem.trim_start_matches("**/").replace('.', "/"))).ok()).collect()
}

#[async_trait]
impl Unit for JvmUnit {
    fn id(&self) -> &UnitId {
        &self.id
    }

    fn on_request(&self) -> bool {
        let is_aside = |name: &str| name.starts_with('.') || aside::is_aside(name, ASIDE);
        // One that is itself named `tests` holds the project's tests. One further down is a fixture.
        let is_fixture = self.id.folder.rsplit('/').skip(1).any(|name| matches!(name, "test" | "tests"));
        self.build().is_special || is_fixture || self.id.folder.split('/').any(is_aside)
    }

    fn owns(&self, path: &FilePath) -> bool {
        self.test_number(path).is_some()
    }

    fn claims(&self, path: &FilePath) -> bool {
        let Some([includes, excludes]) = self.test_number(path).map(|set| &self.patterns[&set]) else { return false };
        let matches = |patterns: &[Pattern]| patterns.iter().any(|it| it.matches(&stem(path).into()));
        match self.build().tool {
            Tool::Gradle => !path.contains("src/testFixtures/"),
            Tool::Maven if includes.is_empty() => is_named_like_tests(path) && !matches(excludes),
            Tool::Maven => matches(includes) && !matches(excludes),
        }
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        let Some(project) = self.test_number(path).and_then(|set| self.layout.project(set)) else { return false };
        // A file that is named so is sought only where tctx's own reading of the includes says.
        let knows_includes = project.surefire.outside_parent.is_none()
            && !project.surefire.includes.iter().any(|it| it.contains(['%', '$']));
        is_named_like_tests(path) || is_named_for_failsafe(path) || (knows_includes && self.defines_tests(path))
    }

    /// The runner goes by the names of classes, and by settings that tctx may not have seen.
    fn matches(&self, _patterns: &[String], path: &FilePath) -> bool {
        self.owns(path)
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        if self.owns(source.path) { tests_in(source.facts) } else { Vec::new() }
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        definition_of(test)
    }

    fn scope_of(&self, source: &SourceFile, test: &str) -> Option<(usize, bool)> {
        scope_of(source.facts, test)
    }

    fn means(&self, wanted: &str, test: &str) -> bool {
        let begins =
            |test: &str| test.strip_prefix(wanted).is_some_and(|it| it.is_empty() || it.starts_with(['.', '[', '#']));
        begins(test) || test.match_indices('.').any(|(at, _)| begins(&test[at + 1..]))
    }

    fn is_configured_by(&self, path: &FilePath) -> bool {
        self.build().settings.contains(path)
    }

    fn command(&self, tests: &[TestId], files: &dyn Files) -> Vec<String> {
        let chosen: BTreeSet<&FilePath> = tests.iter().map(|test| &test.file).collect();
        let mut by_project: BTreeMap<usize, Vec<String>> = Default::default();
        for (set, file) in chosen.into_iter().filter_map(|file| Some((self.test_number(file)?, file))) {
            by_project.entry(set).or_default().extend(class_names(file, files));
        }
        by_project.retain(|_, classes| !classes.is_empty());
        if by_project.is_empty() {
            return Vec::new();
        }
        let (wrapper, program) = self.build().tool.programs();
        let mut words = vec![if self.config.jvm.wrapper.is_on() && files.is_file(&self.id.folder.join(wrapper)) {
            format!("./{wrapper}")
        } else {
            program.into()
        }];
        let projects = by_project.iter().filter_map(|(&set, classes)| Some((self.layout.project(set)?, classes)));
        if self.build().tool == Tool::Gradle {
            for (project, classes) in projects {
                words.push(format!("{}:test", project.name.trim_end_matches(':')));
                words.extend(classes.iter().flat_map(|class| ["--tests".into(), class.clone()]));
            }
            return [words, self.config.jvm.gradle_args.clone()].concat();
        }
        let classes: Vec<String> = by_project.values().flatten().cloned().collect();
        words.extend(["test".into(), format!("-Dtest={}", classes.join(","))]);
        if self.build().projects.len() > 1 {
            let modules: Vec<String> = projects.map(|(project, _)| format!(":{}", project.name)).collect();
            words.extend([
                "-pl".into(),
                modules.join(","),
                "-am".into(),
                "-Dsurefire.failIfNoSpecifiedTests=false".into(),
            ]);
        }
        [words, self.config.jvm.maven_args.clone()].concat()
    }

    fn is_compiled(&self) -> bool {
        true
    }

    fn builds(&self, path: &FilePath) -> bool {
        let is_source = matches!(self.layout.place(path), Place::Sources(set) if self.patterns.contains_key(&set));
        let is_manifest = || self.build().projects.iter().any(|project| project.manifests.contains(path));
        (is_source || is_manifest() || self.is_configured_by(path))
            && (!self.on_request() || path.is_within(&self.id.folder))
    }

    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        let mut known = self.toolchain.lock();
        let toolchain = match known.as_ref().filter(|(own, it)| own.variables == context.variables && it.holds()) {
            Some((_, toolchain)) => toolchain.clone(),
            None => Arc::new(Toolchain::find(&self.host.root, self.build(), &self.config.jvm, context)?),
        };
        *known = Some((context.clone(), toolchain.clone()));
        let (host, unit, config) = (self.host.clone(), self.id.clone(), self.config.clone());
        Ok(Arc::new(JvmRunner { host, unit, context: context.clone(), config, toolchain }))
    }

    async fn doctor(&self, context: &Arc<Context>, _trusted: bool) -> Vec<Check> {
        let tool = locate_tool(&self.host.root, self.build(), &self.config.jvm, context);
        vec![Check::of_program(self.build().tool.programs().1, tool), Check::of_program("java", locate_java(context))]
    }
}
