//! Wording that the terminal and the editors share.

use super::RunReport;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn duration(milliseconds: f64) -> String {
    match milliseconds {
        ..9.95 => format!("{milliseconds:.1} ms"),
        ..999.5 => format!("{milliseconds:.0} ms"),
        ..59_950.0 => format!("{:.1} s", milliseconds / 1000.0),
        _ => {
            let seconds = (milliseconds / 1000.0).round() as u64;
            format!("{} min {} s", seconds / 60, seconds % 60)
        }
    }
}

/// A Markdown code span that the text cannot end.
pub fn code_span(text: &str) -> String {
    let text = text.lines().next().unwrap_or_default();
    let fence = "`".repeat(text.split(|char| char != '`').map(str::len).max().unwrap_or(0) + 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

impl RunReport {
    /// Such as `12 passed, 1 failed`.
    pub fn tally(&self) -> String {
        let summary = &self.summary;
        let errors = self.structured_failures.len().saturating_sub(summary.failed) + self.errors.len();
        let mut parts = vec![format!("{} passed", summary.passed)];
        for (number, word) in [(summary.failed, "failed"), (summary.skipped, "skipped"), (summary.unknown, "not run")] {
            parts.extend((number > 0).then(|| format!("{number} {word}")));
        }
        parts.extend((errors > 0).then(|| count(errors, "error")));
        parts.join(", ")
    }
}
