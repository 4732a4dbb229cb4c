//! One CMake project as a unit that CTest runs, or the tests that no such project holds.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;

use super::cmake::Setup;
use super::ctest::CTest;
use super::{Shared, names, project};
use crate::graph::Files;
use crate::languages::{Check, Filters, Narrowing, Runner, SourceFile, Unit};
use crate::model::{Config, Context, Error, ErrorCode, FilePath, Result, TestId, UnitId};
use crate::syntax::Role;

pub struct CppUnit {
    id: UnitId,
    shared: Arc<Shared>,
    config: Arc<Config>,
    is_project: bool,
    /// The folders of all projects with tests.
    projects: Arc<BTreeSet<FilePath>>,
}

impl CppUnit {
    pub(super) fn new(
        shared: Arc<Shared>,
        config: Arc<Config>,
        project: Option<FilePath>,
        projects: Arc<BTreeSet<FilePath>>,
    ) -> CppUnit {
        let (is_project, folder) = (project.is_some(), project.unwrap_or_default());
        let id = UnitId { runner: if is_project { "ctest" } else { "c++" }.into(), folder };
        CppUnit { id, shared, config, is_project, projects }
    }

    fn setup(&self, context: &Context) -> Result<Setup> {
        if !self.is_project {
            let message = "no CMake project turns these tests on. Call enable_testing() in CMakeLists.txt";
            return Err(Error::new(ErrorCode::MissingRunner, message));
        }
        Setup::find(&self.shared.host, &self.id.folder, &self.config.cpp, context)
    }
}

#[async_trait]
impl Unit for CppUnit {
    fn id(&self) -> &UnitId {
        &self.id
    }

    fn on_request(&self) -> bool {
        // A project that is itself named `tests` holds the repository's tests. One further down is a fixture.
        let is_fixture = self.id.folder.rsplit('/').skip(1).any(|name| matches!(name, "test" | "tests"));
        names::is_aside(&self.id.folder) || is_fixture
    }

    fn owns(&self, path: &FilePath) -> bool {
        let project = path.ancestors().find(|folder| self.projects.contains(folder));
        let is_own =
            project.map_or(!self.is_project && !names::is_aside(path), |it| self.is_project && it == self.id.folder);
        is_own && may_hold_tests(path)
    }

    /// Any source may hold a `TEST`.
    fn claims(&self, path: &FilePath) -> bool {
        may_hold_tests(path)
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        names::is_test(path)
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        let scopes = &source.facts.scopes;
        (0..scopes.len()).filter(|&index| scopes[index].role == Role::Test).collect()
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        match names::definition(test) {
            Cow::Borrowed(definition) => definition,
            Cow::Owned(_) => test,
        }
    }

    /// A typed test counts as generated, since `definition_of` cannot lead back to its scope.
    fn scope_of(&self, source: &SourceFile, test: &str) -> Option<(usize, bool)> {
        let definition = names::definition(test);
        let scope = source.facts.scopes.iter().position(|it| it.role == Role::Test && it.name == definition)?;
        Some((scope, matches!(definition, Cow::Borrowed(_))))
    }

    /// The runner asks with an empty name whether any test of a file is meant.
    fn means(&self, wanted: &str, test: &str) -> bool {
        let begins =
            |name: &str| name.strip_prefix(wanted).is_some_and(|it| it.is_empty() || it.starts_with(['.', '/']));
        test.is_empty() || test == wanted || begins(names::without_repeat(test)) || begins(&names::definition(test))
    }

    fn narrow(&self, filters: &Filters, _context: &Context, _files: &dyn Files) -> Narrowing {
        let Narrowing { keeps, arguments } = Narrowing::without_runner(filters);
        Narrowing { keeps: Arc::new(move |test| test.name.is_empty() || keeps(test)), arguments }
    }

    fn is_configured_by(&self, path: &FilePath) -> bool {
        self.is_project
            && path.is_within(&self.id.folder)
            && (names::is_cmake(path) || path.strip_suffix(".in").is_some_and(names::is_source))
    }

    fn command(&self, tests: &[TestId], files: &dyn Files) -> Vec<String> {
        if !self.is_project {
            return Vec::new();
        }
        let folder = self.shared.host.root.absolute(&self.id.folder);
        let build = project::user_folder(&folder, &self.config.cpp).unwrap_or_else(|| "build".into());
        let build = build.strip_prefix(&folder).unwrap_or(&build).to_string_lossy();
        let mut command = ["ctest", "--test-dir", &build, "--output-on-failure"].map(str::to_owned).to_vec();
        // Only tests that were added one by one have a name that CTest knows.
        let scripts = files.below(&self.id.folder).into_iter().filter(names::is_cmake);
        let is_by_name =
            scripts.map(|it| self.shared.host.root.text(&it).to_lowercase()).all(|it| !it.contains("add_test("));
        let definitions = |test: &TestId| match &*test.name {
            "" => {
                let facts = files.facts(&test.file).unwrap_or_default();
                facts.scopes.iter().filter(|it| it.role == Role::Test).map(|it| it.name.clone()).collect()
            }
            name => vec![names::definition(name).into_owned()],
        };
        let definitions: Vec<Vec<String>> = tests.iter().map(definitions).collect();
        // A type may follow the suite's name.
        let pattern = |name: &String| name.replace("DISABLED_", "").replace('.', "[^.]*\\.");
        let patterns: BTreeSet<String> = definitions.iter().flatten().map(pattern).collect();
        if is_by_name && definitions.iter().all(|names| !names.is_empty()) {
            command.extend(["-R".into(), Vec::from_iter(patterns).join("|")]);
        }
        command
    }

    fn is_runnable(&self) -> bool {
        self.is_project
    }

    fn is_compiled(&self) -> bool {
        true
    }

    fn builds(&self, path: &FilePath) -> bool {
        self.is_project && path.is_within(&self.id.folder) && (names::is_source(path) || names::is_cmake(path))
    }

    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        let (host, setup) = (self.shared.host.clone(), self.setup(context)?);
        Ok(Arc::new(CTest {
            host,
            unit: self.id.clone(),
            setup,
            context: context.clone(),
            config: self.config.clone(),
            choices: Default::default(),
        }))
    }

    async fn doctor(&self, context: &Arc<Context>, _trusted: bool) -> Vec<Check> {
        let found = self.setup(context).map(|it| format!("{}, building in {}", it.cmake.display(), it.build.display()));
        vec![Check { ok: found.is_ok() || !self.is_project, ..Check::of("cmake", found) }]
    }
}

/// A test that is a whole program may belong to the file that adds it.
pub fn may_hold_tests(path: &FilePath) -> bool {
    (names::is_source(path) || path.name() == names::MANIFEST) && !names::is_cmake_s(path)
}
