//! One Python project as a unit that pytest runs.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::Shared;
use super::drop_in::Given;
use super::environment::Environment;
use super::interpreter::{Interpreter, TIED, missing};
use super::projects::{Project, Projects};
use super::pytest::{self, Keeper, Pytest, SettingsFile, settings};
use super::ruff::Ruff;
use crate::graph::{Files, Snapshot};
use crate::languages::borrowed::borrowed;
use crate::languages::{Call, Check, Filters, Linter, Meaning, Narrowing, Runner, SourceFile, Unit, Variant, bridges};
use crate::model::{Config, Context, FilePath, Result, Stamped, TestId, UnitId};

pub struct PythonUnit {
    id: UnitId,
    pub(super) shared: Arc<Shared>,
    projects: Arc<Projects>,
    index: usize,
    pub(super) config: Arc<Config>,
    folder: PathBuf,
    settings_file: Mutex<Option<Arc<Stamped<SettingsFile>>>>,
    given: Option<Given>,
}

impl PythonUnit {
    pub(super) fn new(shared: Arc<Shared>, projects: Arc<Projects>, index: usize, config: Arc<Config>) -> PythonUnit {
        let id = UnitId { runner: "pytest".into(), folder: projects.all()[index].folder.clone() };
        let folder = shared.host.root.absolute(&id.folder);
        PythonUnit { id, shared, projects, index, config, folder, settings_file: Mutex::default(), given: None }
    }

    pub(super) fn given(&self, given: Given) -> PythonUnit {
        let plain = PythonUnit::new(self.shared.clone(), self.projects.clone(), self.index, self.config.clone());
        PythonUnit { given: Some(given), ..plain }
    }

    pub(super) fn reads_filters(&self, files: &dyn Files) -> bool {
        files.named("conftest.py").iter().any(|path| files.facts(path).is_some_and(|facts| facts.reads_filters))
    }

    fn keeper(&self) -> Option<Arc<Keeper>> {
        let is_wanted = self.shared.host.is_daemon && self.config.python.warm.is_on();
        is_wanted.then(|| self.shared.keepers.lock().entry(self.id.folder.clone()).or_default().clone())
    }

    pub(super) fn project(&self) -> &Project {
        &self.projects.all()[self.index]
    }

    async fn interpreter(&self, context: &Context, may_run: bool) -> Result<Interpreter> {
        self.shared.locator.locate(&self.shared.host.root, &self.folder, &self.config.python, context, may_run).await
    }

    async fn environment(&self, interpreter: &Interpreter, context: &Context) -> Result<Arc<Environment>> {
        let shared = &self.shared;
        let environment = shared.environments.get(&shared.host, interpreter, &self.folder, context).await?;
        shared.set_search_path(&self.id.folder, &environment.search_path);
        Ok(environment)
    }

    fn require_pytest(&self, interpreter: &Interpreter, environment: &Environment) -> Result<()> {
        let python = interpreter.path.display();
        let is_managed = |lock: &str| self.folder.ancestors().any(|above| above.join(lock).exists());
        let install = || match () {
            () if is_managed("uv.lock") => "`uv sync`, or `uv add --dev pytest`".to_owned(),
            () if is_managed("poetry.lock") => "`poetry install`, or `poetry add --group dev pytest`".to_owned(),
            () => format!("`{python} -m pip install --upgrade pytest`"),
        };
        let major = |version: &str| version.split('.').next()?.parse::<u32>().ok();
        match environment.version_of("pytest") {
            // Major version 0 is a checkout of pytest that has no tag.
            Some(version) if major(version).is_some_and(|major| (1..7).contains(&major)) => {
                Err(missing(format!("{python} has pytest {version}, and tctx needs 7 or later. Run {}", install())))
            }
            _ if environment.can_import("pytest") => Ok(()),
            _ => {
                let origin = interpreter.origin;
                Err(missing(format!("pytest is not installed for {python}, found through {origin}. Run {}", install())))
            }
        }
    }

    fn ruff(&self, interpreter: Option<&Interpreter>, context: &Arc<Context>) -> Option<Ruff> {
        let (setting, python) = (self.config.python.ruff, interpreter.map(|found| found.path.as_path()));
        (setting != Some(false))
            .then(|| Ruff::find(&self.shared.host.root, &self.folder, python, setting.is_some(), context))?
    }

    fn ruff_check(&self, interpreter: Option<&Interpreter>, context: &Arc<Context>) -> Check {
        let found = self.ruff(interpreter, context).map(|ruff| ruff.program.display().to_string());
        let advice = match self.config.python.ruff {
            _ if found.is_some() => None,
            Some(false) => Some("tctx.toml turns it off."),
            None if !Ruff::is_configured(&self.shared.host.root, &self.folder) => {
                Some("The project does not use it. For lint, install Ruff in the project's environment.")
            }
            _ => Some("The project asks for Ruff, so lint is missing. Install it in the project's environment."),
        };
        Check { name: "ruff", ok: true, found, advice: advice.map(str::to_owned) }
    }
}

#[async_trait]
impl Unit for PythonUnit {
    fn id(&self) -> &UnitId {
        &self.id
    }

    fn on_request(&self) -> bool {
        self.project().on_request
    }

    fn owns(&self, path: &FilePath) -> bool {
        self.projects.owner(path).is_none_or(|owner| owner.folder == self.id.folder)
    }

    fn claims(&self, path: &FilePath) -> bool {
        self.project().claims(path)
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        self.project().is_test_file(path)
    }

    fn matches(&self, patterns: &[String], path: &FilePath) -> bool {
        patterns.iter().any(|pattern| settings::matches_pattern(pattern, path))
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        self.project().tests(source.facts)
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        // xdist adds `@group`, and tctx `#2`.
        test.split(['[', '@', '#']).next().unwrap_or(test)
    }

    fn observes_functions(&self) -> bool {
        true
    }

    fn shared_sources(&self, files: &dyn Files) -> Vec<FilePath> {
        let mut conftests = self.discovery_sources(files);
        conftests.retain(|path| files.facts(path).is_some_and(|facts| pytest::acts_on_session(&facts)));
        conftests
    }

    fn discovery_sources(&self, files: &dyn Files) -> Vec<FilePath> {
        let mut conftests = files.named("conftest.py");
        conftests.retain(|path| path.is_within(&self.id.folder) && self.owns(path) && self.project().in_scope(path));
        conftests
    }

    fn companions(&self, file: &FilePath, files: &dyn Files) -> Vec<FilePath> {
        // Outside a package, two files of one name are one module name, and pytest refuses the second.
        let is_loose = |path: &FilePath| !files.is_file(&path.parent().unwrap_or_default().join("__init__.py"));
        let mut namesakes = if is_loose(file) { files.named(file.name()) } else { Vec::new() };
        namesakes.retain(|other| other != file && is_loose(other) && self.owns(other));
        namesakes
    }

    fn is_configured_by(&self, path: &FilePath) -> bool {
        let name = path.name();
        let pins_packages = matches!(name, "uv.lock" | "poetry.lock" | "pdm.lock" | "Pipfile.lock" | ".python-version")
            || (name.starts_with("requirements") && name.ends_with(".txt"));
        (pins_packages || settings::CONFIG_FILES.contains(&name))
            && path.parent().is_some_and(|folder| self.id.folder.is_within(&folder))
    }

    fn narrow(&self, filters: &Filters, context: &Context, files: &dyn Files) -> Narrowing {
        let from_variable = context.get("PYTEST_ADDOPTS").and_then(shlex::split).unwrap_or_default();
        let options =
            self.project().settings.addopts.iter().chain(&self.config.python.pytest_args).chain(&from_variable);
        pytest::narrow(filters, &options.collect::<Vec<_>>(), &|| self.reads_filters(files))
    }

    fn command(&self, tests: &[TestId], _files: &dyn Files) -> Vec<String> {
        let argument = |test: &TestId| {
            let file = test.file.below(&self.id.folder).unwrap_or(&test.file);
            let guard = if file.starts_with(['-', '@']) { "./" } else { "" };
            format!("{guard}{}", TestId::format(&file.into(), &test.name))
        };
        let start = std::iter::once("pytest".to_owned()).chain(self.config.python.pytest_args.iter().cloned());
        start.chain(tests.iter().map(argument)).collect()
    }

    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        let interpreter = self.interpreter(context, true).await?;
        let environment = self.environment(&interpreter, context).await?;
        self.require_pytest(&interpreter, &environment)?;
        let mut known = self.settings_file.lock();
        let settings_file = known.take().filter(|file| file.holds());
        let settings_file = known.insert(settings_file.unwrap_or_else(|| Arc::new(SettingsFile::find(&self.folder))));
        let nested = self.projects.all().iter().map(|project| &project.folder);
        // A crate that is built again would be installed there.
        let may_install = interpreter.lender.is_some() && !self.shared.host.bridges.builds.products().is_empty();
        let is_tied = environment.is_tied_to_lender || may_install;
        let mut pytest = Pytest {
            host: self.shared.host.clone(),
            folder: self.folder.clone(),
            nested: nested
                .filter(|other| other.below(&self.id.folder).is_some_and(|rest| !rest.is_empty()))
                .cloned()
                .collect(),
            arguments: self.config.python.pytest_args.clone(),
            settings_file: settings_file.clone(),
            context: context.clone(),
            keeper: self.keeper(),
            environment,
        };
        // The warm parent has already read its own arguments.
        if let Some((arguments, folder)) = self.given.as_ref().and_then(|given| given.start.clone()) {
            pytest = Pytest { arguments, folder, keeper: None, ..pytest };
        }
        let runner = bridges::guarded(&self.id, Arc::new(pytest));
        Ok(if is_tied { borrowed(runner, &self.id, TIED) } else { runner })
    }

    async fn interpret(&self, call: &Call, files: &Snapshot) -> Option<Meaning> {
        let interpreter = self.interpreter(&call.context, true).await.ok()?;
        self.meaning(call, &*self.environment(&interpreter, &call.context).await.ok()?, files)
    }

    fn variant(&self) -> Option<&Variant> {
        Some(&self.given.as_ref()?.variant)
    }

    async fn linters(&self, context: &Arc<Context>) -> Vec<Arc<dyn Linter>> {
        let interpreter = self.interpreter(context, true).await.ok();
        self.ruff(interpreter.as_ref(), context).into_iter().map(|ruff| Arc::new(ruff) as _).collect()
    }

    fn warnings(&self, _is_used: &dyn Fn(&FilePath) -> bool) -> Vec<String> {
        self.shared.host.bridges.builds.warnings(&self.id)
    }

    fn warm_process(&self) -> Option<u32> {
        self.keeper()?.process()
    }

    async fn settle(&self) {
        if let Some(keeper) = self.keeper() {
            keeper.settle().await;
        }
    }

    async fn doctor(&self, context: &Arc<Context>, trusted: bool) -> Vec<Check> {
        let good = |name, found| Check { name, ok: true, found: Some(found), advice: None };
        let bad = |name, found, advice: String| Check { name, ok: false, found, advice: Some(advice) };
        let interpreter = match self.interpreter(context, trusted).await {
            Ok(interpreter) => interpreter,
            Err(error) => return vec![bad("python", None, error.message), self.ruff_check(None, context)],
        };
        let found = format!("{}, found through {}", interpreter.path.display(), interpreter.origin);
        let mut checks = if trusted {
            match self.environment(&interpreter, context).await {
                Err(error) => vec![bad("python", Some(found), error.message)],
                Ok(environment) => vec![
                    good("python", format!("{} at {found}", environment.description.version())),
                    match self.require_pytest(&interpreter, &environment) {
                        Ok(()) => good("pytest", environment.version_of("pytest").unwrap_or("unknown version").into()),
                        Err(error) => bad("pytest", None, error.message),
                    },
                ],
            }
        } else {
            vec![good("python", found), pytest::look_for(&interpreter.path)]
        };
        checks.push(self.ruff_check(Some(&interpreter), context));
        checks
    }
}
