//! Reports as text for a person. Nothing here does more than format what it is given.

mod affected;
mod audit;
mod ci;
mod drop_in;
mod failures;
mod graph;
mod hooks;
mod page;
mod profile;
mod queries;
mod run;
mod sharing;

use std::borrow::Cow;

pub use affected::{affected, affected_markdown};
pub use audit::audit;
pub use ci::ReportFormat;
use console::style;
pub use drop_in::drop_in;
pub use graph::{GraphFormat, graph};
pub use hooks::differing;
pub use page::{Length, Page};
pub use profile::{compare, profile, profile_html};
pub use queries::*;
pub use run::{run, watching};
pub use sharing::{export, import, worktrees};

use crate::model::{BlindSpot, Effect, Error};
use crate::protocol::LintFinding;

/// A list for reading stops here, and says how many it left out.
const MAX_LISTED: usize = 20;

impl Page {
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
        self.list_of(most, spots, |page, spot| {
            let label = match spot.effect {
                Effect::Widened => "WIDENED",
                Effect::Volatile => "VOLATILE",
                Effect::Unseen => "UNSEEN",
            };
            page.labelled(
                style(label).dim(),
                style(format!("{}:{} {}: {}", inert(&spot.file.to_string()), spot.line, spot.kind, inert(&spot.hint)))
                    .dim(),
            );
        });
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
pub fn error(error: &Error) -> Page {
    let mut page = Page::default();
    let (first, rest) = error.message.split_once('\n').unwrap_or((&error.message, ""));
    page.line(format_args!("{} {}", style("error:").for_stderr().red().bold(), inert(first.trim_end())));
    // What a tool printed comes after our own words, and ends with its reason.
    page.excerpt(rest, rest.lines().last().unwrap_or_default());
    if !error.candidates.is_empty() {
        page.line("Did you mean:");
        page.list(&error.candidates, |page, candidate| page.line(format_args!("    {}", inert(candidate))));
    }
    page
}
