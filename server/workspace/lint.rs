//! Runs the project's own linters on what the cache has no findings for.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Workspace;
use super::disk::Kind;
use super::lint_cache::Keys;
use super::targets::Target;
use crate::languages::{Breadth, Finding, Linter, Unit};
use crate::model::{Context, Digest, Error, ErrorCode, FilePath, Result};
use crate::protocol::{LintFinding, LintReport, LintRequest};
use crate::store::Shelf;

/// For each linter: the key of its findings, its name, and the findings.
pub type Linted = Vec<(Digest, &'static str, Vec<Finding>)>;

type Linters = Vec<(Arc<dyn Unit>, Arc<dyn Linter>)>;

#[derive(Clone, Copy, PartialEq)]
enum Patience {
    Any,
    /// A linter that costs a build gives only what is in the cache.
    NoBuild,
}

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
        self.lint_with(&linters, &files, request.fix, Patience::Any).await
    }

    /// What a run lints: the files with uncommitted changes, or outside git all of them.
    ///
    /// A linter that compiles waits for `compiled`. Beside the tests' build it would compile the same code a second time.
    pub(super) async fn lint_changed(
        &self,
        context: &Arc<Context>,
        since: Option<&str>,
        fix: bool,
        compiled: impl Future<Output = ()>,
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
        if linters.iter().any(|(_, linter)| linter.breadth() == Breadth::Unit) {
            compiled.await;
        }
        self.lint_with(&linters, &files, fix, if fix { Patience::Any } else { Patience::NoBuild }).await
    }

    pub(super) async fn lint_files(&self, context: &Arc<Context>, files: &[FilePath]) -> Result<LintReport> {
        self.lint_with(&self.linters(context).await, files, false, Patience::NoBuild).await
    }

    /// Runs the linters that read more than one file, so that their findings are there when someone looks.
    pub(super) async fn lint_widely(&self, context: &Arc<Context>, files: &[FilePath]) -> Result<()> {
        let mut linters = self.linters(context).await;
        linters.retain(|(unit, linter)| {
            linter.breadth() != Breadth::File && files.iter().any(|file| applies(&**unit, &**linter, file))
        });
        if !linters.is_empty() {
            let _slot = self.background_slot(context).await?;
            self.lint_with(&linters, files, false, Patience::Any).await?;
            self.announce();
        }
        Ok(())
    }

    /// An editor's text, saved or not. A buffer has a new text with every keystroke, so only `last` remembers it.
    ///
    /// A linter that reads more than one file knows only saved ones, and is not waited for.
    pub async fn lint_text(
        &self,
        context: &Arc<Context>,
        file: &FilePath,
        (text, is_saved): (&str, bool),
        last: &Linted,
    ) -> Result<Linted> {
        let mut linted = Vec::new();
        for (unit, linter) in
            self.linters(context).await.iter().filter(|(unit, linter)| applies(&**unit, &**linter, file))
        {
            let is_wide = linter.breadth() != Breadth::File;
            if is_wide && !is_saved {
                continue;
            }
            let (key, known) = self.with(|state| {
                let content = if is_wide { state.disk.content(file) } else { None };
                let key = Keys::new(state, &**unit, &**linter).of(file, content.unwrap_or_else(|| Digest::of(text)));
                let remembered = last.iter().find(|(other, ..)| *other == key).map(|(.., findings)| findings.clone());
                (key, remembered.or_else(|| state.store.get(Shelf::Lint, &key)))
            });
            let findings = match known {
                Some(findings) => findings,
                None if is_wide => continue,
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

    async fn lint_with(&self, linters: &Linters, files: &[FilePath], fix: bool, waits: Patience) -> Result<LintReport> {
        let mut report = LintReport::default();
        for (unit, linter) in linters {
            report.linters.push(linter.name().into());
            let mut files = files.to_vec();
            files.retain(|file| applies(&**unit, &**linter, file));
            if files.is_empty() {
                continue;
            }
            let (found, fixed) = self.findings(&**unit, &**linter, files, fix, waits).await?;
            report.fixed.extend(fixed);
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

    /// From the cache where it has them. Also returns the files that were fixed.
    async fn findings(
        &self,
        unit: &dyn Unit,
        linter: &dyn Linter,
        mut files: Vec<FilePath>,
        fix: bool,
        waits: Patience,
    ) -> Result<(BTreeMap<FilePath, Vec<Finding>>, Vec<FilePath>)> {
        let (mut found, mut fixed) = (BTreeMap::new(), Vec::new());
        let is_build = linter.breadth() == Breadth::Build;
        let (journal, unknown) = self.synced(|state| {
            files.retain(|file| state.disk.node(file).kind == Kind::File);
            let mut unknown = state.lint_keys(unit, linter, &files);
            unknown.retain(|file, (_, key)| {
                let is_final = |known: &Vec<Finding>| !fix || !known.iter().any(is_fixable);
                found.extend(state.store.get(Shelf::Lint, key).filter(is_final).map(|known| (file.clone(), known)));
                !found.contains_key(file)
            });
            if is_build && waits == Patience::NoBuild {
                unknown.clear();
            } else if is_build && !fix && !unknown.is_empty() {
                let all = state.disk.files().iter().filter(|file| applies(unit, linter, file));
                unknown = state.lint_keys(unit, linter, &all.cloned().collect::<Vec<_>>());
            }
            Ok((state.disk.start_journal(), unknown))
        })?;
        if unknown.is_empty() {
            return Ok((found, fixed));
        }

        let asked: Vec<FilePath> = unknown.keys().cloned().collect();
        found.extend(asked.iter().map(|file| (file.clone(), Vec::new())));
        for (file, finding) in linter.check(&asked, fix).await? {
            found
                .get_mut(&file)
                .filter(|_| unknown.contains_key(&file))
                .into_iter()
                .for_each(|own| own.push(finding.clone()));
        }
        self.synced(|state| {
            let (now, journal) = (state.lint_keys(unit, linter, &asked), journal.lock());
            let is_shaken = linter.breadth() != Breadth::File
                && journal.touches.iter().any(|(path, touch)| touch.listed && unit.builds(path));
            let mut steady = Vec::new();
            for (file, &(content, key)) in &unknown {
                if now.get(file).map(|(now, _)| *now) != Some(content) {
                    fixed.extend(fix.then(|| file.clone()));
                } else if now[file].1 == key && !is_shaken && !journal.touches.contains_key(file) {
                    steady.push((key, &found[file]));
                }
            }
            state.store_findings(&steady);
            Ok(())
        })?;
        let wanted: FxHashSet<FilePath> = files.into_iter().collect();
        found.retain(|file, _| wanted.contains(file));
        Ok((found, fixed))
    }
}

fn applies(unit: &dyn Unit, linter: &dyn Linter, file: &FilePath) -> bool {
    linter.takes(file) && file.is_within(&unit.id().folder) && unit.owns(file)
}

fn is_fixable(finding: &Finding) -> bool {
    finding.fix.as_ref().is_some_and(|fix| fix.is_safe)
}
