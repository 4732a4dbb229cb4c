//! Reports as text for a person. Nothing here does more than format what it is given.

mod affected;
mod audit;
mod ci;
mod drop_in;
mod graph;
mod hooks;
mod profile;
mod queries;
mod run;
mod sharing;

use std::borrow::Cow;
use std::fmt::Write;

pub use affected::{affected, affected_markdown};
pub use audit::audit;
pub use ci::ReportFormat;
use console::style;
pub use drop_in::drop_in;
pub use graph::{GraphFormat, graph};
pub use hooks::differing;
pub use profile::{compare, profile, profile_html};
pub use queries::*;
pub use run::{run, watching};
pub use sharing::{export, import, worktrees};

use crate::model::{BlindSpot, Effect, Error};
use crate::protocol::LintFinding;

/// A list for reading stops here, and says how many it left out.
const MAX_LISTED: usize = 20;

/// Text with a column of coloured labels on its left.
#[derive(Default)]
pub struct Page(String);

impl Page {
    fn line(&mut self, text: impl std::fmt::Display) {
        let _ = writeln!(self.0, "{text}");
    }

    fn labelled(&mut self, label: console::StyledObject<&str>, text: impl std::fmt::Display) {
        self.line(format_args!("{:>9} {text}", label.bold()));
    }

    fn indented(&mut self, text: &str) {
        for line in text.lines() {
            let line = inert(line);
            let is_marked = line.starts_with("E ") || line.starts_with("> ");
            self.line(format!("    {}", if is_marked { style(&line).red() } else { style(&line) }).trim_end());
        }
    }

    fn list<T>(&mut self, items: &[T], mut show: impl FnMut(&mut Page, &T)) {
        items.iter().take(MAX_LISTED).for_each(|item| show(self, item));
        if items.len() > MAX_LISTED {
            self.labelled(
                style(""),
                style(format!("and {} more; --json lists them all", items.len() - MAX_LISTED)).dim(),
            );
        }
    }

    fn finding(&mut self, finding: &LintFinding) {
        let LintFinding { file, row, col, code, message, fixable, .. } = finding;
        let fixable = if *fixable { " (--fix can fix it)" } else { "" };
        let text = format!(
            "{}:{row}:{col} {} {}{}",
            inert(file),
            style(inert(code)).bold(),
            inert(message),
            style(fixable).dim()
        );
        self.labelled(style("LINT").yellow(), text);
    }

    fn blind_spots(&mut self, spots: &[BlindSpot]) {
        // What may be missing from an answer matters more than what was added to be safe.
        let most = if spots.iter().any(|spot| spot.effect == Effect::Unseen) { MAX_LISTED / 2 } else { 3 };
        for spot in spots.iter().take(most) {
            let label = match spot.effect {
                Effect::Widened => "WIDENED",
                Effect::Volatile => "VOLATILE",
                Effect::Unseen => "UNSEEN",
            };
            self.labelled(
                style(label).dim(),
                style(format!("{}:{} {}: {}", inert(&spot.file.to_string()), spot.line, spot.kind, inert(&spot.hint)))
                    .dim(),
            );
        }
        if spots.len() > most {
            self.labelled(
                style(""),
                style(format!("and {} more places; --json lists them all", spots.len() - most)).dim(),
            );
        }
    }
}

impl From<Page> for String {
    fn from(page: Page) -> String {
        page.0
    }
}

/// A name or a message may hold anything, and must not steer the terminal.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_active = |char: char| char.is_control() && char != '\t';
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|char| if is_active(char) { char.escape_default().to_string() } else { char.into() })
        .collect::<String>()
        .into()
}

/// For stderr.
pub fn error(error: &Error) -> String {
    let mut page = Page::default();
    let mut lines = error.message.lines().map(inert);
    page.line(format_args!("{} {}", style("error:").for_stderr().red().bold(), lines.next().unwrap_or_default()));
    lines.for_each(|line| page.line(line));
    if !error.candidates.is_empty() {
        page.line("Did you mean:");
        error.candidates.iter().for_each(|candidate| page.line(format_args!("    {}", inert(candidate))));
    }
    page.into()
}
