//! The project's own linters, cached by content, path and settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Workspace;
use super::disk::Kind;
use super::state::State;
use super::targets::Target;
use crate::languages::{Finding, Linter, Unit};
use crate::model::{Context, Digest, Error, ErrorCode, FilePath, Result};
use crate::protocol::{LintFinding, LintReport, LintRequest};
use crate::store::Shelf;

/// For each linter: the key of its findings, its name, and the findings.
pub type Linted = Vec<(Digest, &'static str, Vec<Finding>)>;

type Linters = Vec<(Arc<dyn Unit>, Arc<dyn Linter>)>;

impl Workspace {
    /// With no file named, every file.
    pub async fn lint(&self, context: &Arc<Context>, request: &LintRequest) -> Result<LintReport> {
        let files = self.synced(|state| {
            let mut files = Vec::new();
            for text in &request.files {
                match state.target(context, text)? {
                    Target::Folder(folder) => files.extend(state.disk.files().range(folder.descendants()).cloned()),
                    Target::File(file) | Target::Test(file, _) => files.push(file),
                }
            }
            Ok(if request.files.is_empty() { state.disk.files().iter().cloned().collect() } else { files })
        })?;
        self.require_trust()?;
        let mut linters = self.linters(context).await;
        linters.retain(|(_, linter)| request.linter.as_ref().is_none_or(|name| name == linter.name()));
        self.lint_with(&linters, &files, request.fix).await
    }

    /// What a run lints: the files with uncommitted changes, or outside git all of them.
    pub(super) async fn lint_changed(
        &self,
        context: &Arc<Context>,
        since: Option<&str>,
        fix: bool,
    ) -> Result<LintReport> {
        let linters = self.linters(context).await;
        if linters.is_empty() {
            return Ok(LintReport::default());
        }
        let files = match self.changed_files(context, since).await {
            Err(Error { code: ErrorCode::NoGit, .. }) => {
                self.with(|state| state.disk.files().iter().cloned().collect())
            }
            changed => changed?,
        };
        self.lint_with(&linters, &files, fix).await
    }

    pub(super) async fn lint_files(&self, context: &Arc<Context>, files: &[FilePath]) -> Result<LintReport> {
        self.lint_with(&self.linters(context).await, files, false).await
    }

    /// An editor's text, saved or not. A buffer has a new text with every keystroke, so only `last` remembers it.
    pub async fn lint_text(
        &self,
        context: &Arc<Context>,
        file: &FilePath,
        text: &str,
        last: &Linted,
    ) -> Result<Linted> {
        let mut linted = Vec::new();
        for (unit, linter) in
            self.linters(context).await.iter().filter(|(unit, linter)| applies(&**unit, &**linter, file))
        {
            let (key, known) = self.with(|state| {
                let key = Keys::new(state, &**unit, &**linter).of(file, Digest::of(text));
                let remembered = last.iter().find(|(other, ..)| *other == key).map(|(.., findings)| findings.clone());
                (key, remembered.or_else(|| state.store.get(Shelf::Lint, &key)))
            });
            let findings = match known {
                Some(findings) => findings,
                None => linter.check_text(file, text).await?,
            };
            linted.push((key, linter.name(), findings));
        }
        Ok(linted)
    }

    /// There are none in a root that is not trusted.
    async fn linters(&self, context: &Arc<Context>) -> Linters {
        let mut linters = Vec::new();
        for unit in self.with(|state| state.units.clone()).into_iter().filter(|_| self.is_trusted()) {
            linters.extend(unit.linters(context).await.into_iter().map(|linter| (unit.clone(), linter)));
        }
        linters
    }

    async fn lint_with(&self, linters: &Linters, files: &[FilePath], fix: bool) -> Result<LintReport> {
        let mut report = LintReport::default();
        for (unit, linter) in linters {
            report.linters.push(linter.name().into());
            let mut files: Vec<FilePath> =
                files.iter().filter(|file| applies(&**unit, &**linter, file)).cloned().collect();
            if files.is_empty() {
                continue;
            }
            let mut found: BTreeMap<FilePath, Vec<Finding>> = BTreeMap::new();
            let (journal, unknown) = self.synced(|state| {
                files.retain(|file| state.disk.node(file).kind == Kind::File);
                state.disk.hash_all(&files);
                let mut keys = Keys::new(state, &**unit, &**linter);
                let mut unknown = BTreeMap::new();
                for (file, content) in
                    files.iter().filter_map(|file| Some((file, state.disk.content(file)?))).collect::<Vec<_>>()
                {
                    let key = keys.of(file, content);
                    let is_final = |known: &Vec<Finding>| !fix || !known.iter().any(is_fixable);
                    match state.store.get(Shelf::Lint, &key).filter(is_final) {
                        Some(known) => drop(found.insert(file.clone(), known)),
                        None => drop(unknown.insert(file.clone(), (content, key))),
                    }
                }
                Ok((state.disk.start_journal(), unknown))
            })?;

            if !unknown.is_empty() {
                found.extend(unknown.keys().map(|file| (file.clone(), Vec::new())));
                for (file, finding) in linter.check(&unknown.keys().cloned().collect::<Vec<_>>(), fix).await? {
                    found.entry(file).or_default().push(finding);
                }
                self.synced(|state| {
                    let mut keys = Keys::new(state, &**unit, &**linter);
                    let mut steady = Vec::new();
                    for (file, &(content, key)) in &unknown {
                        if state.disk.content(file) != Some(content) {
                            report.fixed.extend(fix.then(|| file.clone()));
                        } else if keys.of(file, content) == key && !journal.lock().touches.contains_key(file) {
                            steady.push((key, &found[file]));
                        }
                    }
                    state.store_findings(&steady);
                    Ok(())
                })?;
            }
            for (file, findings) in found {
                report.lint.extend(findings.into_iter().map(|finding| LintFinding {
                    file: file.clone(),
                    row: finding.start.row,
                    col: finding.start.column,
                    linter: linter.name().into(),
                    fixable: is_fixable(&finding),
                    code: finding.code,
                    message: finding.message,
                }));
            }
        }
        report.linters.sort();
        report.linters.dedup();
        report.lint.sort_by(|a, b| (&a.file, a.row, a.col).cmp(&(&b.file, b.row, b.col)));
        report.ok = report.lint.is_empty();
        Ok(report)
    }
}

impl State {
    fn store_findings(&mut self, findings: &[(Digest, &Vec<Finding>)]) {
        let stored = self
            .store
            .write(|writer| findings.iter().try_for_each(|(key, findings)| writer.put(Shelf::Lint, key, findings)));
        stored.unwrap_or_else(|error| tracing::warn!("{error}"));
    }
}

fn applies(unit: &dyn Unit, linter: &dyn Linter, file: &FilePath) -> bool {
    linter.takes(file) && file.is_within(&unit.id().folder) && unit.owns(file)
}

fn is_fixable(finding: &Finding) -> bool {
    finding.fix.as_ref().is_some_and(|fix| fix.is_safe)
}

struct Keys<'a> {
    linter: &'a dyn Linter,
    /// Which files exist decides, for one thing, which imports are the project's own.
    neighbours: Digest,
    settings: FxHashMap<FilePath, Digest>,
}

impl<'a> Keys<'a> {
    fn new(state: &State, unit: &dyn Unit, linter: &'a dyn Linter) -> Keys<'a> {
        let files = state.disk.files().range(unit.id().folder.descendants()).filter(|file| linter.takes(file));
        Keys { linter, neighbours: Digest::of_value(&files.collect::<Vec<_>>()), settings: FxHashMap::default() }
    }

    fn of(&mut self, file: &FilePath, content: Digest) -> Digest {
        let settings = self
            .settings
            .entry(file.parent().unwrap_or_default())
            .or_insert_with_key(|folder| self.linter.settings(folder));
        Digest::of_value(&(self.linter.name(), file, content, *settings, self.neighbours))
    }
}
