//! `go vet -json`, on the packages of the files that are asked about.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::Text;
use crate::languages::go::analysis::GoGrammar;
use crate::languages::go::package::Package;
use crate::languages::go::test::located;
use crate::languages::go::toolchain::Toolchain;
use crate::languages::go::{manifest, names};
use crate::languages::{Breadth, Finding, Fix, Linter};
use crate::model::{Context, Digest, Error, ErrorCode, FilePath, Result, Root, name_from_text};
use crate::syntax;

/// The first release whose `go vet` has `-fix`.
const FIXES_SINCE: u32 = 26;

#[derive(Clone)]
pub struct Vet {
    pub root: Root,
    pub toolchain: Arc<Toolchain>,
    pub context: Arc<Context>,
}

/// By package and analyser. An analyser that failed gives an object instead of a list.
type Report = BTreeMap<String, BTreeMap<String, serde_json::Value>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Diagnostic {
    posn: String,
    end: String,
    message: String,
    suggested_fixes: Vec<SuggestedFix>,
}

#[derive(Deserialize)]
struct SuggestedFix {
    message: String,
    edits: Vec<SuggestedEdit>,
}

#[derive(Deserialize)]
struct SuggestedEdit {
    filename: PathBuf,
    start: usize,
    end: usize,
    new: String,
}

impl Vet {
    /// Naming a package that has no active file is an error, so those are left out.
    pub(super) fn packages(&self, files: &[FilePath]) -> Vec<OsString> {
        let mut folders = BTreeSet::new();
        for (file, folder) in files.iter().filter_map(|file| Some((file, file.parent()?))) {
            let facts = || syntax::analyse(&GoGrammar, &self.root.read(file).unwrap_or_default(), None).analysis.facts;
            if !folders.contains(&folder) && self.toolchain.platform.takes(file.name(), &facts()) {
                folders.insert(folder);
            }
        }
        folders
            .iter()
            .map(|folder| name_from_text(&Package::argument(folder, self.toolchain.module.folder())))
            .collect()
    }

    fn can_fix(&self) -> bool {
        manifest::release(self.toolchain.setting("GOVERSION")).is_some_and(|release| release >= FIXES_SINCE)
    }

    /// Whether it succeeded, and the lines of both streams: which of them has the report depends on the release.
    async fn call(&self, flag: &str, packages: &[OsString]) -> Result<(bool, Vec<String>)> {
        let command = self.toolchain.command("vet", &self.context).arg(flag).args(self.toolchain.flags.arguments());
        let mut lines = Vec::new();
        let mut on_line = |line: &[u8]| lines.push(String::from_utf8_lossy(line).into_owned());
        let (status, _) = command.args(packages).lines(true, &CancellationToken::new(), &mut on_line).await?;
        Ok((status.success(), lines))
    }

    fn finding(&self, code: &str, diagnostic: Diagnostic, texts: &mut Texts) -> Option<(FilePath, Finding)> {
        let place = located(&diagnostic.posn)?;
        let file = self.root.key(self.toolchain.folder.join(place.file));
        let text = texts.entry(file.clone()).or_insert_with(|| self.root.read(&file).map(Text::new)).as_ref()?;
        let start = text.at(place.line, place.column);
        let is_here = |fix: &SuggestedFix| fix.edits.iter().all(|edit| self.root.key(&edit.filename) == file);
        let fix = diagnostic.suggested_fixes.into_iter().next().filter(is_here).map(|fix| Fix {
            title: fix.message,
            is_safe: self.can_fix(),
            edits: fix.edits.into_iter().map(|edit| text.edit(edit.start..edit.end, edit.new)).collect(),
        });
        let end = located(&diagnostic.end).map_or(start, |end| text.at(end.line, end.column));
        let (is_error, message) = (code == "compile", diagnostic.message);
        Some((file, Finding { code: code.into(), message, is_error, start, end, url: None, fix }))
    }
}

type Texts = BTreeMap<FilePath, Option<Text>>;

#[async_trait]
impl Linter for Vet {
    fn name(&self) -> &'static str {
        "go vet"
    }

    fn takes(&self, path: &FilePath) -> bool {
        names::is_go(path) && self.toolchain.module.is_in_pattern(path)
    }

    fn settings(&self, _folder: &FilePath) -> Digest {
        self.toolchain.identity
    }

    fn breadth(&self) -> Breadth {
        Breadth::Unit
    }

    async fn check(&self, files: &[FilePath], fix: bool) -> Result<Vec<(FilePath, Finding)>> {
        let packages = self.packages(files);
        if packages.is_empty() {
            return Ok(Vec::new());
        }
        if fix && self.can_fix() {
            self.call("-fix", &packages).await?;
        }
        let (succeeded, lines) = self.call("-json", &packages).await?;
        let is_report =
            |line: &&String| line.starts_with(['{', '}']) || line.trim_start().starts_with(['"', '{', '}', ']']);
        let (report, others): (Vec<&String>, Vec<&String>) = lines.iter().partition(is_report);
        let report: String = report.into_iter().map(String::as_str).collect();

        let mut diagnostics = Vec::new();
        for report in serde_json::Deserializer::from_str(&report).into_iter::<Report>().map_while(Result::ok) {
            for (analyser, found) in report.into_values().flatten() {
                let found: Vec<Diagnostic> = serde_json::from_value(found).unwrap_or_default();
                diagnostics.extend(found.into_iter().map(|diagnostic| (analyser.clone(), diagnostic)));
            }
        }
        for line in others.iter().map(|line| line.strip_prefix("vet: ").unwrap_or(line)) {
            let error =
                |message: &str| Diagnostic { posn: line.into(), message: message.into(), ..Diagnostic::default() };
            diagnostics.extend(located(line).map(|place| ("compile".into(), error(place.rest))));
        }
        let mut texts = Texts::new();
        let mut findings: Vec<_> =
            diagnostics.into_iter().filter_map(|(code, it)| self.finding(&code, it, &mut texts)).collect();
        // A package is checked both with its tests and without.
        findings.sort_by(|(a, one), (b, other)| (a, one.start, &one.message).cmp(&(b, other.start, &other.message)));
        findings.dedup();
        if !succeeded && !findings.iter().any(|(file, it)| it.is_error && files.contains(file)) {
            let output = others.into_iter().map(String::as_str).collect::<Vec<_>>().join("\n");
            let message =
                format!("`go vet` failed in {}. Run it there to see why.\n{output}", self.toolchain.module.folder());
            return Err(Error::new(ErrorCode::RunnerFailed, message));
        }
        Ok(findings)
    }
}
