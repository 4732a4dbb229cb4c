//! Code actions: a linter's fixes, running a test, and trusting the root.

use std::collections::HashMap;

use lsp_types::{CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command, TextEdit, WorkspaceEdit};

use super::diagnostics::{findings, lint_diagnostic, lint_range};
use super::session::Session;
use crate::languages::Edit;
use crate::protocol::command;

impl Session {
    pub async fn code_actions(&self, params: CodeActionParams) -> Option<Vec<CodeActionOrCommand>> {
        let (uri, range) = (params.text_document.uri, params.range);
        let path = self.path(&uri)?;
        let overlaps = |first: u32, last: u32| first <= range.end.line && range.start.line <= last;
        let (text, linted) = self.lint(&path).await.unwrap_or_default();
        let workspace_edit = |edits: &[&Edit]| {
            let edits =
                edits.iter().map(|edit| TextEdit::new(lint_range(&text, edit.start, edit.end), edit.text.clone()));
            Some(WorkspaceEdit::new(HashMap::from([(uri.clone(), edits.collect())])))
        };

        let (mut actions, mut all_safe) = (Vec::new(), Vec::<&Edit>::new());
        for (linter, finding) in findings(&linted) {
            let (Some(fix), diagnostic) = (&finding.fix, lint_diagnostic(&text, linter, finding)) else { continue };
            let clashes = |edit: &Edit| all_safe.iter().any(|other| edit.start <= other.end && other.start <= edit.end);
            if fix.is_safe && !fix.edits.iter().any(clashes) {
                all_safe.extend(&fix.edits);
            }
            if overlaps(diagnostic.range.start.line, diagnostic.range.end.line) {
                actions.push(CodeAction {
                    title: format!(
                        "{} ({linter} {}{})",
                        fix.title,
                        finding.code,
                        if fix.is_safe { "" } else { ", unsafe" }
                    ),
                    kind: Some(CodeActionKind::QUICKFIX),
                    is_preferred: Some(fix.is_safe),
                    diagnostics: Some(vec![diagnostic]),
                    edit: workspace_edit(&fix.edits.iter().collect::<Vec<_>>()),
                    ..CodeAction::default()
                });
            }
        }
        // Editors ask for this kind by name, on saving or from a menu of its own.
        if !all_safe.is_empty() && params.context.only.is_some() {
            let kind = Some(CodeActionKind::new("source.fixAll.tctx"));
            actions.push(CodeAction {
                title: "Apply the safe lint fixes".into(),
                kind,
                edit: workspace_edit(&all_safe),
                ..CodeAction::default()
            });
        }

        let mut commands = Vec::new();
        if self.abilities().lacks_lenses {
            let marks = self.marks(&path, false).await.unwrap_or_default();
            for mark in marks.iter().filter(|mark| overlaps(mark.span.first_line, mark.span.last_line)) {
                commands.push(
                    self.run_command(
                        format!("Run {}", mark.target.rsplit("::").next().unwrap_or_default()),
                        &mark.target,
                    ),
                );
            }
            for function in self.functions(&path, |_| 0).await {
                let has_tests = function.counts.is_some_and(|counts| counts != [0; 5]);
                if has_tests && overlaps(function.span.first_line, function.span.last_line) {
                    let title = format!("Run the tests that reach {}", function.name);
                    commands.push(self.function_command(title, &path, &function));
                }
            }
            commands.extend((!marks.is_empty()).then(|| self.run_command("Run the tests in this file".into(), &path)));
        }
        let workspace = &self.server.workspace;
        if !workspace.is_trusted() && workspace.has_units() {
            commands.push(Command::new(
                "Trust this folder to run its tests and linters".into(),
                command::REGISTER.into(),
                None,
            ));
        }
        actions.extend(commands.into_iter().map(|command| CodeAction {
            title: command.title.clone(),
            command: Some(command),
            ..CodeAction::default()
        }));

        let is_within = |kind: &CodeActionKind, wanted: &CodeActionKind| {
            format!("{}.", kind.as_str()).starts_with(&format!("{}.", wanted.as_str()))
        };
        if let Some(only) = &params.context.only {
            actions.retain(|action| {
                action.kind.as_ref().is_some_and(|kind| only.iter().any(|wanted| is_within(kind, wanted)))
            });
        }
        Some(actions.into_iter().map(CodeActionOrCommand::CodeAction).collect())
    }
}
