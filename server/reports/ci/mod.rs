//! A run as a file for CI: JUnit XML or SARIF.

mod junit;
mod sarif;

use std::fmt::Write;

use crate::model::{Error, name_from_text};
use crate::protocol::{RunReport, count};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ReportFormat {
    Junit,
    Sarif,
}

impl ReportFormat {
    /// A run that ended in an error has a report too, which no reader can take for a pass.
    pub fn render(self, outcome: Result<&RunReport, &Error>) -> String {
        let faults = outcome.map_or_else(|error| vec![error.message.clone()], faults);
        match self {
            ReportFormat::Junit => junit::render(outcome.ok(), &faults),
            ReportFormat::Sarif => sarif::render(outcome.ok(), &faults),
        }
    }
}

/// What went wrong with the run itself, and not with a test or a file.
fn faults(report: &RunReport) -> Vec<String> {
    let mut faults: Vec<String> = report.errors.iter().map(|error| error.message.clone()).collect();
    let is_unexplained = !report.ok && report.structured_failures.is_empty() && faults.is_empty();
    if report.cancelled || is_unexplained {
        let why = if report.cancelled { "was interrupted" } else { "is not complete" };
        let left = report.summary.unknown;
        let left = if left > 0 { format!(", with {} not run", count(left, "test")) } else { String::new() };
        faults.push(format!("the run {why}{left}"));
    }
    faults
}

/// Spells out what XML cannot hold or a viewer would obey, and the bytes of a name that is not UTF-8.
pub(super) fn legible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for chunk in name_from_text(text).as_encoded_bytes().utf8_chunks() {
        for char in chunk.valid().chars() {
            match char {
                '\t' | '\n' | '\r' => shown.push(char),
                _ if char.is_control() || matches!(char, '\u{fffe}' | '\u{ffff}') => {
                    shown.extend(char.escape_unicode())
                }
                _ => shown.push(char),
            }
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(shown, "\\x{byte:02x}"));
    }
    shown
}

/// For what a test printed, where colours only get in the way. In a name they may be all that tells two tests apart.
fn plain(text: &str) -> String {
    legible(&console::strip_ansi_codes(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ErrorCode;

    #[test]
    fn any_text_gives_documents_that_parse() {
        let pieces =
            ["\0", "\x1b[31m", "\x1b", "\u{fffe}", "\u{85}", "]]>", "<a", "&", "\"", "\r", "\n", "{0}", "\u{10ff80}"];
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..300 {
            let text: String = (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let error = Error::new(ErrorCode::Internal, &text);
            let xml = ReportFormat::Junit.render(Err(&error));
            let document = roxmltree::Document::parse(&xml).unwrap();
            let element = document.descendants().find(|node| node.has_tag_name("error")).unwrap();
            assert_eq!(element.attribute("message"), Some(&*plain(&text)));
            serde_json::from_str::<serde_json::Value>(&ReportFormat::Sarif.render(Err(&error))).unwrap();
        }
    }
}
