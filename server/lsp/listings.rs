//! What an editor shows in a window or a list: a test's output, the failures and the affected tests.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Nearest};
use super::lenses::{glyph, state_standing, state_title};
use super::session::Session;
use crate::model::{Failure, FilePath, Result, TestId};
use crate::protocol::{AffectedRequest, OutputReport, PlaceReport, PlacesReport, count};
use crate::reports::inert;
use crate::workspace::{Mark, MarkState, Problem, Standing};

/// One edit can fail thousands of tests, each with a long output.
const MAX_OUTPUTS: usize = 50;

impl Session {
    /// Of the nearest tests. With no cursor, or no test near it, of every failure.
    pub async fn output(&self, cursor: Option<&Cursor>) -> Result<OutputReport> {
        let problems = self.editor().all_problems(&self.buffers()).await?;
        let mut tests: Vec<(Standing, String, String)> = Vec::new();
        let mut add = |file: &FilePath, mark: &Mark| {
            let test = |(name, state): &(String, MarkState)| {
                (state_standing(state), TestId::format(file, name), state_detail(state))
            };
            tests.extend(mark.tests.iter().map(test));
        };
        if let Some(cursor @ Cursor { file, .. }) = cursor {
            match self.nearest(cursor).await? {
                Nearest::Test(mark) => add(file, &mark),
                Nearest::File => self.marks(file, false).await?.iter().for_each(|mark| add(file, mark)),
                Nearest::Function(function) => {
                    tests.extend(function.tests.into_iter().map(|(standing, id)| (standing, id, String::new())));
                }
            }
        }

        // A test with no verdict may owe that to a build or a collection, whose failure is named after a path.
        let lacks_verdict = tests.iter().any(|(standing, ..)| *standing == Standing::Stale);
        let standings: FxHashMap<&str, Standing> = tests.iter().map(|(standing, id, _)| (&**id, *standing)).collect();
        let is_meant = |Problem { id, .. }: &&Problem| {
            tests.is_empty() || standings.contains_key(&**id) || (lacks_verdict && !id.contains("::"))
        };
        let failures: Vec<&Problem> = problems.iter().filter(is_meant).collect();
        let mut parts: Vec<String> = failures.iter().take(MAX_OUTPUTS).map(|it| account(&it.id, &it.failure)).collect();
        parts.extend((failures.len() > MAX_OUTPUTS).then(|| format!("and {} more", failures.len() - MAX_OUTPUTS)));
        let others = tests.iter().filter(|(standing, ..)| *standing != Standing::Failed);
        let others: Vec<String> = others
            .map(|(standing, id, detail)| format!("{} {}{}", glyph(*standing), inert(id), inert(detail)))
            .collect();
        parts.extend((!others.is_empty()).then(|| others.join("\n")));
        if failures.is_empty() {
            parts.push(if tests.is_empty() { NO_FAILURE } else { "tctx keeps the output of failures only." }.into());
        }
        Ok(OutputReport { text: parts.join("\n\n") + "\n" })
    }

    pub async fn failures(&self) -> Result<PlacesReport> {
        let (problems, mut texts) = (self.editor().all_problems(&self.buffers()).await?, FxHashMap::default());
        let place = |problem: &Problem| {
            let diagnostic = self.failure(problem, &mut texts);
            self.place(&problem.at.file, diagnostic.range.start.line, &diagnostic.message)
        };
        let mut places: Vec<_> = problems.iter().filter_map(place).collect();
        places.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
        let summary = if places.is_empty() { NO_FAILURE.into() } else { count(places.len(), "failure") };
        Ok(PlacesReport { summary, places })
    }

    /// Those that the uncommitted changes reach.
    pub async fn affected_tests(&self) -> Result<PlacesReport> {
        let report = self.server.workspace.affected(&self.context, &AffectedRequest::default()).await?;
        let mut places = Vec::new();
        for file in &report.test_files {
            let marks = self.marks(file, false).await?;
            let own = marks.iter().flat_map(|mark| mark.tests.iter().map(|(name, state)| (name, (mark.span, state))));
            let own: FxHashMap<_, _> = own.collect();
            let first = places.len();
            for test in report.tests.iter().filter(|test| test.file == *file) {
                let known = own.get(&test.name);
                let standing = known.map_or(Standing::Stale, |(_, state)| state_standing(state));
                let cause = test.chain.first().filter(|changed| *changed != file);
                let cause = cause.map(|changed| format!(" (through {changed})")).unwrap_or_default();
                let text = format!("{} {}{cause}", glyph(standing), test.name);
                places.extend(self.place(file, known.map_or(0, |(span, _)| span.name_line), &text));
            }
            if places.len() == first {
                places.extend(self.place(file, 0, "○ the whole file"));
            }
            places[first..].sort_by_key(|place| place.line);
        }
        Ok(PlacesReport { summary: report.summary, places })
    }

    fn place(&self, file: &FilePath, line: u32, text: &str) -> Option<PlaceReport> {
        let text = plain(text.lines().next().unwrap_or_default());
        Some(PlaceReport { uri: self.uri(file)?, file: file.to_string(), line: line + 1, text })
    }
}

const NO_FAILURE: &str = "No test is known to fail on the code as it is now.";

fn state_detail(state: &MarkState) -> String {
    let skip_reason = if let MarkState::Known { outcome, .. } = state { outcome.skip_reason.as_ref() } else { None };
    format!(" {}{}", state_title(state), skip_reason.map(|reason| format!(": {reason}")).unwrap_or_default())
}

fn account(id: &str, Failure { message, output, .. }: &Failure) -> String {
    let is_repeated = output.contains(message.lines().next().unwrap_or_default());
    let parts = [(!is_repeated).then_some(message), Some(output)].into_iter().flatten();
    let parts =
        parts.map(|part| plain(part.trim_end().trim_start_matches(['\r', '\n']))).filter(|part| !part.is_empty());
    std::iter::once(format!("✗ {}", inert(id))).chain(parts).collect::<Vec<_>>().join("\n\n")
}

/// Without colours, and with nothing that could steer a terminal.
fn plain(text: &str) -> String {
    console::strip_ansi_codes(text).lines().map(inert).collect::<Vec<_>>().join("\n")
}
