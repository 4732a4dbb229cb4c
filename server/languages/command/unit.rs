//! One `[[command]]` as a unit.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::names::{definition_of, means, scope_of};
use super::runner::CommandRunner;
use crate::graph::Files;
use crate::languages::{Check, Host, Runner, SourceFile, Unit};
use crate::model::{CONFIG_FILE, CommandConfig, Context, Error, ErrorCode, FilePath, REPORTS, Result, TestId, UnitId};
use crate::process::find_program;
use crate::syntax::Role;

#[derive(Clone)]
pub struct CommandUnit {
    id: UnitId,
    pub host: Host,
    pub settings: Arc<CommandConfig>,
    /// Those of its inputs that are not ignored, and the files that its arguments name.
    pub files: Arc<BTreeSet<FilePath>>,
    /// The files that a case of its report may be from.
    pub holders: Arc<BTreeSet<FilePath>>,
    /// The one of them that takes the cases which name no file.
    pub anchor: Option<FilePath>,
    /// Those of its globs that match none of `files`.
    unmatched: Vec<String>,
}

impl CommandUnit {
    pub fn new(host: Host, settings: CommandConfig, all: &BTreeSet<FilePath>) -> CommandUnit {
        let (folder, has_tests) = (&settings.folder.0, !settings.tests.texts().is_empty());
        let is_input = |path: &&FilePath| settings.inputs.matches(path) || settings.tests.matches(path);
        let named = settings.argv.words().iter().filter_map(|word| folder.follow(word)).filter(|it| all.contains(it));
        let files: BTreeSet<FilePath> = all.iter().filter(is_input).cloned().chain(named).collect();
        let holders = files.range(folder.descendants()).filter(|it| !has_tests || settings.tests.matches(it));
        let mut holders: BTreeSet<FilePath> = holders.cloned().collect();
        let shallowest = holders.iter().min_by_key(|it| (it.matches('/').count(), it.name().starts_with('.'))).cloned();
        let anchor = if folder.is_empty() && !has_tests { Some(CONFIG_FILE.into()) } else { shallowest };
        holders.extend(anchor.clone());
        let unmatched =
            settings.inputs.unmatched(&files).chain(settings.tests.unmatched(&files)).map(String::from).collect();
        let id = UnitId { runner: settings.name.as_str().into(), folder: folder.clone() };
        let (settings, files, holders) = (Arc::new(settings), Arc::new(files), Arc::new(holders));
        CommandUnit { id, host, settings, files, holders, anchor, unmatched }
    }

    pub fn test_files(&self) -> impl Iterator<Item = &FilePath> {
        self.holders.iter().filter(|it| self.claims(it))
    }

    fn program(&self, context: &Context) -> Result<PathBuf> {
        let (name, word) = (&self.settings.name, &self.settings.argv.words()[0]);
        // A slip there would keep a pass for ever.
        let is_ignored_file = |text: &&str| self.host.root.absolute(&(*text).into()).is_file();
        if let Some(text) = self.unmatched.iter().map(String::as_str).find(|text| !is_ignored_file(text)) {
            let message = format!(
                "`{text}` of the command `{name}` matches no file that git does not ignore. Write it from the root in {CONFIG_FILE}, or leave it out"
            );
            return Err(Error::new(ErrorCode::InvalidConfig, message));
        }
        if self.anchor.is_none() {
            let message =
                format!("the command `{name}` has no test file or input in {}. Correct {CONFIG_FILE}", self.id.folder);
            return Err(Error::new(ErrorCode::InvalidConfig, message));
        }
        let (found, place) = match word.contains('/') {
            true => (
                Some(self.host.root.absolute(&self.id.folder).join(word)).filter(|it| it.is_file()),
                format!("in {}", self.id.folder),
            ),
            false => (find_program(word, context), "on PATH".into()),
        };
        let message = || {
            format!("the command `{name}` needs `{word}`, which is not {place}. Install it, or correct {CONFIG_FILE}")
        };
        found.ok_or_else(|| Error::new(ErrorCode::MissingRunner, message()))
    }
}

#[async_trait]
impl Unit for CommandUnit {
    fn id(&self) -> &UnitId {
        &self.id
    }

    fn on_request(&self) -> bool {
        false
    }

    /// The command can only run them all.
    fn takes_workers(&self) -> bool {
        false
    }

    fn is_declared(&self) -> bool {
        true
    }

    fn owns(&self, path: &FilePath) -> bool {
        self.holders.contains(path)
    }

    fn claims(&self, path: &FilePath) -> bool {
        self.owns(path) && (self.settings.tests.matches(path) || self.anchor.as_ref() == Some(path))
    }

    fn is_named_like_tests(&self, path: &FilePath) -> bool {
        self.claims(path)
    }

    fn tests_in(&self, source: &SourceFile) -> Vec<usize> {
        let scopes = &source.facts.scopes;
        (0..scopes.len())
            .filter(|&it| scopes[it].role == Role::Test && self.settings.tests.matches(source.path))
            .collect()
    }

    fn definition_of<'a>(&self, test: &'a str) -> &'a str {
        definition_of(test)
    }

    fn scope_of(&self, source: &SourceFile, test: &str) -> Option<(usize, bool)> {
        scope_of(source.facts, test)
    }

    fn means(&self, wanted: &str, test: &str) -> bool {
        means(wanted, test)
    }

    fn is_configured_by(&self, path: &FilePath) -> bool {
        self.files.contains(path) || self.settings.inputs.matches(path)
    }

    fn command(&self, _tests: &[TestId], _files: &dyn Files) -> Vec<String> {
        self.settings.argv.words().iter().map(|word| word.replace(REPORTS, ".")).collect()
    }

    async fn runner(&self, context: &Arc<Context>) -> Result<Arc<dyn Runner>> {
        Ok(Arc::new(CommandRunner { unit: self.clone(), context: context.clone(), program: self.program(context)? }))
    }

    async fn doctor(&self, context: &Arc<Context>, _trusted: bool) -> Vec<Check> {
        vec![Check::of_program("command", self.program(context))]
    }
}
