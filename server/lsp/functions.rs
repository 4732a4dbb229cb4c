//! The tests of each function, as a lens and as a hover.

use lsp_types::{CodeLens, Command, Hover, HoverContents, MarkupContent, MarkupKind, Position};
use serde_json::json;

use super::lenses::{glyph, name_range};
use super::session::Session;
use crate::model::FilePath;
use crate::protocol::{code_span, command, count};
use crate::syntax::Span;
use crate::workspace::{FunctionMark, Standing};

/// A hover names this many tests.
const MAX_LISTED: usize = 20;

impl Session {
    pub async fn functions(&self, path: &FilePath, listed: impl Fn(&Span) -> usize) -> Vec<FunctionMark> {
        if self.abilities().declines_functions {
            return Vec::new();
        }
        self.editor().functions(path, &self.buffers(), listed).await.unwrap_or_default()
    }

    pub async fn function_lenses(&self, path: &FilePath) -> Vec<CodeLens> {
        let functions = self.functions(path, |_| 0).await;
        let text = std::cell::LazyCell::new(|| self.text(path));
        let lens = |function: &FunctionMark| CodeLens {
            range: name_range(&text, &function.span),
            command: Some(self.function_command(title(function), path, function)),
            data: None,
        };
        functions.iter().map(lens).collect()
    }

    /// It names the function and not its tests, of which there may be thousands.
    pub fn function_command(&self, title: String, path: &FilePath, function: &FunctionMark) -> Command {
        let target = self.target(&format!("{path}::{}", function.name));
        Command::new(title, command::RUN.into(), Some(vec![json!({ "functions": [target], "wait": false })]))
    }

    /// Only on the line of the function's name, so that it does not crowd the main server's hovers.
    pub async fn function_hover(&self, path: &FilePath, position: Position) -> Option<Hover> {
        let is_here = |span: &Span| span.name_line == position.line;
        let functions = self.functions(path, |span| if is_here(span) { MAX_LISTED } else { 0 }).await;
        let function = functions.iter().find(|function| is_here(&function.span))?;
        let (name, total) = (code_span(&function.name), function.counts.iter().flatten().sum::<usize>());
        let mut text = match (function.counts, total) {
            (None, _) => format!("No test reaches {name} until the file is saved."),
            (_, 0) => format!("No test reaches {name}."),
            (_, 1) => format!("1 test reaches {name}:\n"),
            _ => format!("{total} tests reach {name}:\n"),
        };
        text.extend(function.tests.iter().map(|(standing, id)| format!("\n- {} {}", glyph(*standing), code_span(id))));
        text.extend((total > MAX_LISTED).then(|| format!("\n- and {} more", total - MAX_LISTED)));
        let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value: text });
        Some(Hover { contents, range: Some(name_range(&self.text(path), &function.span)) })
    }
}

/// Counts the tests that most need attention. A skip needs none.
fn title(function: &FunctionMark) -> String {
    let Some(counts) = function.counts else { return "no test reaches this function until it is saved".into() };
    let total: usize = counts.iter().sum();
    match Standing::ALL.into_iter().zip(counts).find(|(_, number)| *number > 0) {
        None => "no test reaches this function".into(),
        Some((standing, number)) if standing == Standing::Failed || number < total => {
            format!("{} {number} of {}", glyph(standing), count(total, "test"))
        }
        Some((standing, _)) => format!("{} {}", glyph(standing), count(total, "test")),
    }
}
