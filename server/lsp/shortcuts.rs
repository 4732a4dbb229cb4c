//! The commands that an editor binds to keys. A run answers at once, and says how it ended in a message.

use std::sync::Arc;

use lsp_types::MessageType;
use serde_json::{Value, json};

use super::commands::document;
use super::cursor::{Cursor, Nearest};
use super::session::Session;
use crate::model::{CHANGED_MEANWHILE, Error, ErrorCode, FilePath, Result};
use crate::protocol::{RunReport, RunRequest, command, count, shortcut};

impl Session {
    /// Only a client that cannot send an unlisted command is told of the shortcuts. Others may have their own by these names.
    pub fn advertised_commands(&self) -> Vec<String> {
        let shortcuts = shortcut::ALL.iter().filter(|_| self.abilities().lacks_lenses);
        shortcuts.chain(command::ALL).map(|&name| name.into()).collect()
    }

    pub async fn shortcut(self: &Arc<Self>, name: &str, arguments: &[Value]) -> Result<String> {
        let (cursor, refuse) = (self.cursor(arguments)?, |message| Error::new(ErrorCode::InvalidRequest, message));
        let request = match (name, cursor) {
            (shortcut::SHOW_OUTPUT, cursor) => return document(self.output(cursor.as_ref()).await?),
            (shortcut::SHOW_FAILURES, _) => return document(self.failures().await?),
            (shortcut::SHOW_AFFECTED, _) => return document(self.affected_tests().await?),
            (shortcut::STOP_RUNS, _) => {
                let running = self.cancellations.lock();
                running.values().for_each(|run| run.cancel());
                return document(json!({ "stopped": running.len() }));
            }
            (shortcut::RUN_NEAREST, Some(cursor @ Cursor { line: Some(_), .. })) => self.run_at(&cursor).await?,
            (shortcut::RUN_NEAREST, _) => {
                return Err(refuse("this command was not told where the cursor is. Use its key, or a code action"));
            }
            (shortcut::RUN_FILE, Some(Cursor { file, .. })) => self.run_of([&file]),
            (shortcut::RUN_FILE, None) => {
                let request = self.run_of(self.documents.lock().keys().filter(|file| !file.is_outside()));
                Some(request).filter(|it| !it.targets.is_empty()).ok_or_else(|| refuse("no file is open. Open one"))?
            }
            (shortcut::RUN_AFFECTED, _) => RunRequest { since: Some("HEAD".into()), ..RunRequest::default() },
            (shortcut::RUN_LAST, _) => {
                let last = self.last_run.lock().clone();
                last.ok_or_else(|| refuse("this editor has started no run yet. Run some tests first"))?
            }
            _ => RunRequest { all: true, ..RunRequest::default() },
        };
        self.run(RunRequest { wait: Some(false), ..request }, None).await
    }

    async fn run_at(&self, cursor: &Cursor) -> Result<RunRequest> {
        Ok(match self.nearest(cursor).await? {
            Nearest::Test(mark) => RunRequest { targets: vec![self.target(&mark.target)], ..RunRequest::default() },
            Nearest::Function(function) => {
                let functions = vec![self.target(&format!("{}::{}", cursor.file, function.name))];
                RunRequest { functions, ..RunRequest::default() }
            }
            Nearest::File => self.run_of([&cursor.file]),
        })
    }

    fn run_of<'a>(&self, files: impl IntoIterator<Item = &'a FilePath>) -> RunRequest {
        let target = |file: &FilePath| if file.is_outside() { file.to_string() } else { self.target(file) };
        RunRequest { targets: files.into_iter().map(target).collect(), ..RunRequest::default() }
    }

    /// For a run whose report nobody waits for.
    pub async fn tell_outcome(&self, outcome: &Result<RunReport>) {
        let unsaved = self.documents.lock().values().filter(|document| !document.is_saved()).count();
        let caveat = if unsaved > 0 {
            format!(" (without the edits in {})", count(unsaved, "unsaved file"))
        } else {
            String::new()
        };
        let abilities = self.abilities();
        if let Ok(report) = outcome
            && (abilities.lacks_lenses || abilities.wants_overview)
        {
            let (kind, words) = verdict(report);
            self.client.show_message(kind, format!("tctx: {words}{caveat}")).await;
        }
        for error in outcome.as_ref().map_or_else(std::slice::from_ref, |report| &report.errors) {
            let caveat = if error.code == ErrorCode::RejectedTarget { &*caveat } else { "" };
            self.show_error(&format!("{}{caveat}", error.message)).await;
        }
    }
}

fn verdict(report: &RunReport) -> (MessageType, String) {
    let cached = if report.summary.cached > 0 { format!(", {} cached", report.summary.cached) } else { String::new() };
    let change = report.tests.iter().filter_map(|test| test.note.as_ref()).find(|it| it.ends_with(CHANGED_MEANWHILE));
    match report {
        RunReport { cancelled: true, .. } => (MessageType::WARNING, format!("stopped: {}", report.tally())),
        RunReport { ok: false, .. } => (MessageType::WARNING, format!("✗ {}", report.tally())),
        RunReport { tests, .. } if tests.is_empty() => (MessageType::INFO, "no test is affected".into()),
        _ if let Some(change) = change => (MessageType::WARNING, format!("○ {}, but {change}", report.tally())),
        _ => (MessageType::INFO, format!("✓ {}{cached}", report.tally())),
    }
}
