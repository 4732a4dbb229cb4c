//! Each test's status, as a lens and as a hover.

use std::sync::Arc;

use lsp_types::{CodeLens, Command, Hover, HoverContents, MarkupContent, MarkupKind, Position, Range, Url};
use ropey::Rope;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::document::at_byte;
use super::session::Session;
use crate::model::{FilePath, Status};
use crate::protocol::{code_span, command, count, duration};
use crate::syntax::Span;
use crate::workspace::{Mark, MarkState, Standing};

/// A hover lists this many parameters of one test.
const MAX_LISTED: usize = 10;

impl Session {
    pub async fn code_lenses(&self, uri: &Url) -> Vec<CodeLens> {
        let Some(path) = self.path(uri) else { return Vec::new() };
        let lenses = self.lenses_of(&path, &self.marks(&path, false).await.unwrap_or_default()).await;
        // The state may have moved on while we worked, and the upkeep have compared it with an older answer.
        if self.lenses.lock().insert(path, lenses.clone()).is_none_or(|before| before != lenses) {
            self.edited.notify_one();
        }
        lenses
    }

    /// Tells the editor if its lenses are out of date. Returns the marks of its open files.
    pub async fn refresh_lenses(self: &Arc<Self>) -> FxHashMap<FilePath, Vec<Mark>> {
        let mut paths: Vec<FilePath> = self.documents.lock().keys().cloned().collect();
        paths.extend(self.lenses.lock().keys().filter(|path| !paths.contains(path)).cloned().collect::<Vec<_>>());
        let (mut all, mut is_outdated) = (FxHashMap::default(), false);
        for path in paths {
            let marks = self.marks(&path, false).await.unwrap_or_default();
            let lenses = self.lenses_of(&path, &marks).await;
            is_outdated |= self.lenses.lock().insert(path.clone(), lenses.clone()).unwrap_or_default() != lenses;
            all.insert(path, marks);
        }
        if is_outdated && self.abilities().refreshes_lenses {
            let client = self.client.clone();
            self.spawn(async move { drop(client.code_lens_refresh().await) });
        }
        all
    }

    async fn lenses_of(&self, path: &FilePath, marks: &[Mark]) -> Vec<CodeLens> {
        let mut lenses = self.test_lenses(path, marks);
        if !self.abilities().lacks_lenses {
            let mut functions = self.function_lenses(path).await;
            functions.retain(|lens| !marks.iter().any(|mark| mark.span.name_line == lens.range.start.line));
            lenses.extend(functions);
        }
        lenses
    }

    fn test_lenses(&self, path: &FilePath, marks: &[Mark]) -> Vec<CodeLens> {
        if marks.is_empty() {
            return Vec::new();
        }
        let text = self.text(path);
        let lens =
            |range, title, target: &str| CodeLens { range, command: Some(self.run_command(title, target)), data: None };
        let tests: Vec<&MarkState> = marks.iter().flat_map(|mark| &mark.tests).map(|(_, state)| state).collect();
        let of_tests = marks.iter().map(|mark| lens(name_range(&text, &mark.span), title(mark), &mark.target));
        std::iter::once(lens(Range::default(), group_title(&tests), path)).chain(of_tests).collect()
    }

    pub fn run_command(&self, title: String, target: &str) -> Command {
        Command::new(title, command::RUN.into(), Some(vec![json!({ "targets": [self.target(target)], "wait": false })]))
    }

    /// A relative target is looked for in the editor's folder first, which matters only if that is below the root.
    pub fn target(&self, target: &str) -> String {
        let (root, folder) = (self.server.workspace.root().path(), std::path::Path::new(&self.context.folder));
        if folder != root && folder.starts_with(root) { format!("{}/{target}", root.display()) } else { target.into() }
    }

    /// Only on a test's header, so that it does not crowd the main server's hovers in its body.
    pub async fn hover(&self, uri: &Url, position: Position) -> Option<Hover> {
        let path = self.path(uri)?;
        let is_here = |mark: &Mark| (mark.span.first_line..=mark.span.name_line).contains(&position.line);
        if !self.marks(&path, false).await.ok()?.iter().any(is_here) {
            return self.function_hover(&path, position).await;
        }
        let mark = self.marks(&path, true).await.ok()?.into_iter().find(is_here)?;

        let mut tests: Vec<_> = mark.tests.iter().collect();
        tests.sort_by_key(|(_, state)| symbol(state) == '✓');
        let mut lines: Vec<String> = tests.iter().take(MAX_LISTED).map(|(name, state)| explain(name, state)).collect();
        lines.extend((tests.len() > MAX_LISTED).then(|| format!("and {} more", tests.len() - MAX_LISTED)));
        let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value: lines.join("\n\n") });
        Some(Hover { contents, range: Some(name_range(&self.text(&path), &mark.span)) })
    }
}

pub fn name_range(text: &Rope, span: &Span) -> Range {
    let (line, (start, end)) = (span.name_line, span.name_columns);
    Range::new(at_byte(text, line, start as usize), at_byte(text, line, end as usize))
}

pub fn state_standing(state: &MarkState) -> Standing {
    match state {
        MarkState::Running => Standing::Running,
        MarkState::Known { outcome, .. } if outcome.status == Status::Passed => Standing::Passed,
        MarkState::Known { outcome, .. } if outcome.status == Status::Failed => Standing::Failed,
        MarkState::Known { outcome, .. } if outcome.status == Status::Skipped => Standing::Skipped,
        _ => Standing::Stale,
    }
}

/// That of the test which most needs attention.
pub fn standing(mark: &Mark) -> Standing {
    mark.tests.iter().map(|(_, state)| state_standing(state)).min().unwrap_or(Standing::Stale)
}

pub fn glyph(standing: Standing) -> char {
    match standing {
        Standing::Running => '↻',
        Standing::Failed => '✗',
        Standing::Stale => '○',
        Standing::Passed => '✓',
        Standing::Skipped => '–',
    }
}

fn symbol(state: &MarkState) -> char {
    glyph(state_standing(state))
}

pub fn title(mark: &Mark) -> String {
    match &mark.tests[..] {
        [(_, state)] => format!("{} {}", symbol(state), state_title(state)),
        tests => group_title(&tests.iter().map(|(_, state)| state).collect::<Vec<_>>()),
    }
}

pub fn state_title(state: &MarkState) -> String {
    match state {
        MarkState::Running => "running".into(),
        MarkState::Known { outcome, .. } => {
            format!("{} · {}", word(symbol(state)), duration(outcome.duration_us as f64 / 1000.0))
        }
        MarkState::Stale(reason) => format!("stale: {reason}"),
        MarkState::NeverRun => "not run yet".into(),
    }
}

fn word(symbol: char) -> &'static str {
    match symbol {
        '↻' => "running",
        '✗' => "failed",
        '✓' => "passed",
        '–' => "skipped",
        _ => "to run",
    }
}

/// Takes the mark of the state that most needs attention.
fn group_title(tests: &[&MarkState]) -> String {
    let counts =
        ['↻', '✗', '○', '✓', '–'].map(|mark| (mark, tests.iter().filter(|state| symbol(state) == mark).count()));
    let present: Vec<(char, usize)> = counts.into_iter().filter(|(_, number)| *number > 0).collect();
    let (mark, total) = (present.first().map_or('○', |(mark, _)| *mark), count(tests.len(), "test"));
    let tally = match present.len() {
        1 => format!("{total} {}", word(mark)),
        _ => format!(
            "{total}: {}",
            present.iter().map(|&(mark, number)| format!("{number} {}", word(mark))).collect::<Vec<_>>().join(", ")
        ),
    };
    let times = tests
        .iter()
        .map(|state| if let MarkState::Known { outcome, .. } = state { Some(outcome.duration_us) } else { None });
    let time = times.sum::<Option<u64>>().map(|time| format!(" · {}", duration(time as f64 / 1000.0)));
    format!("{mark} {tally}{}", time.unwrap_or_default())
}

fn explain(name: &str, state: &MarkState) -> String {
    let text = match state {
        MarkState::Running => "is running.".into(),
        MarkState::Known { outcome, is_cached, reason } => {
            let verdict = format!("{} in {}", word(symbol(state)), duration(outcome.duration_us as f64 / 1000.0));
            let detail = outcome.failure.as_ref().map(|failure| &failure.message).or(outcome.skip_reason.as_ref());
            let detail = detail.map(|detail| format!(": {}", code_span(detail))).unwrap_or_default();
            format!(
                "{verdict}{detail}. It is {}: {}.",
                if *is_cached { "cached" } else { "run again each time" },
                plain(reason)
            )
        }
        MarkState::Stale(reason) => format!("is stale: {}.", plain(reason)),
        MarkState::NeverRun => "is stale: it has never run.".into(),
    };
    format!("{} {} {text}", symbol(state), code_span(name))
}

/// A reason holds paths. Those that Markdown could take for markup become code.
fn plain(text: &str) -> String {
    let is_safe = |word: &str| {
        !word.contains(['*', '`', '[', '<', '\\', '~', '&', '$', '\n'])
            && !word.contains("__")
            && !word.contains("/_")
            && !word.starts_with('_')
    };
    text.split(' ').map(|word| if is_safe(word) { word.into() } else { code_span(word) }).collect::<Vec<_>>().join(" ")
}
