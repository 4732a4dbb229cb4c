//! Code actions: a linter's fixes, running a test, and trusting the root.

use std::collections::HashMap;

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command, Range, TextEdit, Url, WorkspaceEdit,
};
use serde_json::json;

use super::diagnostics::{findings, lint_diagnostic, lint_range};
use super::lenses::state_standing;
use super::session::Session;
use crate::languages::Edit;
use crate::model::FilePath;
use crate::protocol::{command, shortcut};
use crate::syntax::Span;
use crate::workspace::Standing;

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

        let mut commands =
            if self.abilities().lacks_lenses { self.test_commands(&path, &uri, range).await } else { Vec::new() };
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

    /// What a client with lenses has those for.
    async fn test_commands(&self, path: &FilePath, uri: &Url, range: Range) -> Vec<Command> {
        let overlaps = |span: &Span| span.first_line <= range.end.line && range.start.line <= span.last_line;
        let (marks, mut commands) = (self.marks(path, false).await.unwrap_or_default(), Vec::new());
        let output = |title: String, span: &Span| {
            let cursor = vec![json!(uri), json!(span.name_line + 1)];
            self.abilities().drops_answers.then(|| Command::new(title, shortcut::SHOW_OUTPUT.into(), Some(cursor)))
        };
        for mark in marks.iter().filter(|mark| overlaps(&mark.span)) {
            let name = mark.target.rsplit("::").next().unwrap_or_default();
            commands.push(self.run_command(format!("Run {name}"), &mark.target));
            if mark.tests.iter().any(|(_, state)| state_standing(state) == Standing::Failed) {
                commands.extend(output(format!("Show the output of {name}"), &mark.span));
            }
        }
        for function in self.functions(path, |_| 0).await.iter().filter(|function| overlaps(&function.span)) {
            let (name, counts) = (&function.name, function.counts.unwrap_or_default());
            if counts != [0; 5] {
                commands.push(self.function_command(format!("Run the tests that reach {name}"), path, function));
            }
            if counts[Standing::Failed as usize] > 0 {
                commands.extend(output(format!("Show the output of the tests that reach {name}"), &function.span));
            }
        }
        commands.extend((!marks.is_empty()).then(|| self.run_command("Run the tests in this file".into(), path)));
        if self.server.workspace.has_units() {
            commands.push(Command::new("Run the affected tests".into(), shortcut::RUN_AFFECTED.into(), None));
            commands.push(Command::new("Run all tests".into(), shortcut::RUN_ALL.into(), None));
        }
        commands
    }
}
