//! Test failures and lint findings, as diagnostics.

use std::collections::BTreeMap;

use lsp_types::{
    CodeDescription, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString, Range, Url,
};
use ropey::Rope;
use rustc_hash::FxHashMap;

use super::document::{at_byte, at_char, line};
use super::lenses::{name_range, title};
use super::session::Session;
use crate::languages::{Finding, Position};
use crate::model::{CONFIG_FILE, Error, ErrorCode, FilePath, Frame, Result};
use crate::protocol::Overview;
use crate::workspace::{Linted, Mark, Problem};

const SOURCE: &str = "tctx";
/// When one edit fails thousands of tests, the lenses say so well enough.
const MAX_FAILURES_PER_FILE: usize = 200;

/// What the editor was last sent.
#[derive(Default)]
pub struct Published {
    /// Helix drops those of any version but its latest, so each version of a document gets its own.
    diagnostics: BTreeMap<FilePath, (Url, Vec<Diagnostic>, Option<i32>)>,
    overview: Option<Overview>,
    error: Option<Error>,
}

impl Session {
    pub async fn publish_diagnostics(&self, marks: &FxHashMap<FilePath, Vec<Mark>>, published: &mut Published) {
        self.publish_overview(marks, &mut published.overview).await;
        let mut all: BTreeMap<FilePath, Vec<Diagnostic>> = BTreeMap::new();
        let (mut error, mut texts) = (None, FxHashMap::default());
        match self.editor().problems(&self.buffers()).await {
            Ok(problems) => problems.iter().for_each(|problem| {
                let own = all.entry(problem.at.file.clone()).or_default();
                own.extend((own.len() < MAX_FAILURES_PER_FILE).then(|| self.failure(problem, &mut texts)));
            }),
            Err(cause) => error = Some(cause),
        }
        if let Some(error) = error.as_ref().filter(|error| error.code == ErrorCode::InvalidConfig) {
            let frame = Frame::new(CONFIG_FILE.into(), error.line.unwrap_or(1));
            let range = frame_range(&self.text(&frame.file), &frame);
            all.entry(frame.file).or_default().push(diagnostic(
                range,
                DiagnosticSeverity::ERROR,
                SOURCE,
                error.message.clone(),
            ));
        }

        let open: Vec<FilePath> = self.documents.lock().keys().cloned().collect();
        for path in open {
            let own = all.entry(path.clone()).or_default();
            match self.lint(&path).await {
                Ok((text, linted)) => {
                    own.extend(findings(&linted).map(|(linter, finding)| lint_diagnostic(&text, linter, finding)))
                }
                Err(cause) => error = error.or(Some(cause)),
            }
            if self.abilities().lacks_lenses {
                let text = self.text(&path);
                // Such a client may have had no way to ask for trust.
                let caveat = if self.server.workspace.is_trusted() { "" } else { " (running it trusts this folder)" };
                let hint = |mark: &Mark| {
                    diagnostic(name_range(&text, &mark.span), DiagnosticSeverity::HINT, SOURCE, title(mark) + caveat)
                };
                own.extend(marks.get(&path).into_iter().flatten().map(hint));
            }
        }

        let addressed = |(path, own): (FilePath, _)| {
            let version = self.documents.lock().get(&path).map(|document| document.version);
            Some((path.clone(), (self.uri(&path)?, own, version)))
        };
        let all: BTreeMap<_, _> = all.into_iter().filter_map(addressed).collect();
        for (path, (uri, own, _)) in &published.diagnostics {
            if !own.is_empty() && all.get(path).is_none_or(|(now, ..)| now != uri) {
                self.client.publish_diagnostics(uri.clone(), Vec::new(), None).await;
            }
        }
        for (_, (uri, own, version)) in all.iter().filter(|(path, now)| published.diagnostics.get(*path) != Some(now)) {
            self.client.publish_diagnostics(uri.clone(), own.clone(), *version).await;
        }
        if let Some(error) = error.as_ref().filter(|_| error != published.error) {
            self.show_error(&error.message).await;
        }
        (published.diagnostics, published.error) = (all, error);
    }

    /// The findings in an open document, with the text that they are about.
    pub async fn lint(&self, path: &FilePath) -> Result<(Rope, Linted)> {
        let open = self.documents.lock().get(path).map(|it| (it.text.clone(), it.is_saved(), it.linted.clone()));
        let (text, is_saved, last) = open.unwrap_or_else(|| (self.text(path), true, Linted::new()));
        let linted = self.server.workspace.lint_text(&self.context, path, (&text.to_string(), is_saved), &last).await?;
        self.documents.lock().get_mut(path).into_iter().for_each(|document| document.linted = linted.clone());
        Ok((text, linted))
    }

    pub fn failure(&self, Problem { id, at, failure }: &Problem, texts: &mut FxHashMap<FilePath, Rope>) -> Diagnostic {
        let mut range_of = |frame: &Frame| {
            frame_range(texts.entry(frame.file.clone()).or_insert_with(|| self.text(&frame.file)), frame)
        };
        let name = id.strip_prefix(at.file.as_str()).and_then(|rest| rest.strip_prefix("::")).unwrap_or(id);
        // Not every editor shows related places.
        let origin = failure
            .frames
            .last()
            .filter(|last| *last != at)
            .map(|last| format!(" at {}:{}", last.file, range_of(last).start.line + 1));
        let message = format!("{name} failed{}: {}", origin.unwrap_or_default(), failure.message);
        let related = failure.frames.iter().filter(|frame| *frame != at).filter_map(|frame| {
            let location = Location::new(self.uri(&frame.file)?, range_of(frame));
            Some(DiagnosticRelatedInformation { location, message: "in the traceback".into() })
        });
        let related_information = Some(related.collect::<Vec<_>>()).filter(|related| !related.is_empty());
        Diagnostic { related_information, ..diagnostic(range_of(at), DiagnosticSeverity::ERROR, SOURCE, message) }
    }
}

pub fn findings(linted: &Linted) -> impl Iterator<Item = (&'static str, &Finding)> {
    linted.iter().flat_map(|(_, linter, findings)| findings.iter().map(move |finding| (*linter, finding)))
}

pub fn lint_diagnostic(text: &Rope, linter: &str, finding: &Finding) -> Diagnostic {
    let severity = if finding.is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING };
    Diagnostic {
        code: Some(NumberOrString::String(finding.code.clone())),
        code_description: finding
            .url
            .as_ref()
            .and_then(|url| Url::parse(url).ok())
            .map(|href| CodeDescription { href }),
        ..diagnostic(lint_range(text, finding.start, finding.end), severity, linter, finding.message.clone())
    }
}

pub fn lint_range(text: &Rope, start: Position, end: Position) -> Range {
    let convert = |at: Position| at_char(text, at.row.saturating_sub(1), at.column.saturating_sub(1) as usize);
    Range::new(convert(start), convert(end))
}

/// From the frame's column, or the first word of its line, to the end of the line.
fn frame_range(text: &Rope, frame: &Frame) -> Range {
    let number = frame.line_in(&text.to_string()).saturating_sub(1);
    let (line, _) = line(text, number);
    let indent = line.len() - line.trim_start().len();
    let column = frame
        .col
        .map(|column| column.saturating_sub(1) as usize)
        .filter(|column| (indent..line.len()).contains(column));
    Range::new(at_byte(text, number, column.unwrap_or(indent)), at_byte(text, number, line.len()))
}

fn diagnostic(range: Range, severity: DiagnosticSeverity, source: &str, message: String) -> Diagnostic {
    Diagnostic { range, severity: Some(severity), source: Some(source.into()), message, ..Diagnostic::default() }
}
