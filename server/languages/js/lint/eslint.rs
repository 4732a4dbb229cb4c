//! ESLint's JSON report. It counts in UTF-16.

use std::ffi::OsString;
use std::path::PathBuf;

use ropey::Rope;
use serde::Deserialize;

use super::JsLinter;
use crate::languages::{Edit, Finding, Fix, Position};
use crate::model::{FilePath, Result};

const ERROR: u8 = 2;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    file_path: PathBuf,
    messages: Vec<Message>,
    /// The text that the messages are about, which is `output` after a fix.
    source: Option<String>,
    output: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    severity: u8,
    message: String,
    /// Missing where it only says that the file is ignored.
    line: Option<usize>,
    column: Option<usize>,
    end_line: Option<usize>,
    end_column: Option<usize>,
    fix: Option<Replacement>,
    #[serde(default)]
    suggestions: Vec<Suggestion>,
}

#[derive(Deserialize)]
struct Replacement {
    range: (isize, isize),
    text: String,
}

#[derive(Deserialize)]
struct Suggestion {
    desc: String,
    fix: Replacement,
}

impl JsLinter {
    pub(super) async fn eslint_files(
        &self,
        home: &FilePath,
        files: &[FilePath],
        fix: bool,
    ) -> Result<Vec<(FilePath, Finding)>> {
        let root = &self.unit.shared.host.root;
        let arguments =
            fix.then(|| "--fix".into()).into_iter().chain(files.iter().map(|file| root.absolute(file).into()));
        let reports = self.eslint(home, arguments.collect(), "").await?;
        let of_file = |report: Report| {
            let file = root.key(&report.file_path);
            report.findings().into_iter().map(move |finding| (file.clone(), finding))
        };
        Ok(reports.into_iter().flat_map(of_file).collect())
    }

    pub(super) async fn eslint_text(&self, home: &FilePath, file: &FilePath, text: &str) -> Result<Vec<Finding>> {
        let arguments =
            vec!["--stdin".into(), "--stdin-filename".into(), self.unit.shared.host.root.absolute(file).into()];
        Ok(self.eslint(home, arguments, text).await?.into_iter().flat_map(Report::findings).collect())
    }

    async fn eslint(&self, home: &FilePath, arguments: Vec<OsString>, input: &str) -> Result<Vec<Report>> {
        let command = self.command(&self.unit.shared.host.root.absolute(home)).args(["--format", "json"]);
        let output = command.args(arguments).output(input.as_bytes()).await?;
        // A configuration may print something of its own first.
        let last = output.stdout.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let reports = matches!(output.status.code(), Some(0 | 1)).then(|| serde_json::from_slice(last).ok());
        reports.flatten().ok_or_else(|| self.failure(home, &output))
    }
}

impl Report {
    fn findings(self) -> Vec<Finding> {
        let text = Rope::from_str(self.output.or(self.source).unwrap_or_default().trim_start_matches('\u{feff}'));
        let at_offset = |offset: usize| {
            let character = text.utf16_cu_to_char(offset.min(text.len_utf16_cu()));
            let row = text.char_to_line(character);
            Position { row: row as u32 + 1, column: (character - text.line_to_char(row)) as u32 + 1 }
        };
        let at = |line: usize, column: Option<usize>| {
            let start = text.char_to_utf16_cu(text.line_to_char(line.saturating_sub(1).min(text.len_lines() - 1)));
            at_offset(start + column.unwrap_or(1).saturating_sub(1))
        };
        let fix = |title: String, is_safe, Replacement { range, text }| {
            let [start, end] = [range.0, range.1].map(|offset| at_offset(offset.max(0) as usize));
            Fix { title, is_safe, edits: vec![Edit { start, end, text }] }
        };
        let finding = |message: Message| {
            let start = at(message.line?, message.column);
            let suggested = message.suggestions.into_iter().next().map(|it| fix(it.desc, false, it.fix));
            let is_core = message.rule_id.as_ref().filter(|rule| !rule.contains('/'));
            Some(Finding {
                url: is_core.map(|rule| format!("https://eslint.org/docs/latest/rules/{rule}")),
                fix: message.fix.map(|it| fix("Fix this problem".into(), true, it)).or(suggested),
                code: message.rule_id.unwrap_or_else(|| "eslint".into()),
                message: message.message,
                is_error: message.severity == ERROR,
                end: message.end_line.map_or(start, |line| at(line, message.end_column)),
                start,
            })
        };
        self.messages.into_iter().filter_map(finding).collect()
    }
}
