//! A profile: as text, as a page with charts, and beside a baseline.

mod compare;
mod html;
mod tables;

pub use compare::compare;
use console::style;
pub use html::profile_html;

use super::{Page, inert};
use crate::protocol::ProfileReport;

/// Of each table. Together they stay short enough for a pipe.
const MAX_ROWS: usize = 5;

pub fn profile(report: &ProfileReport) -> Page {
    let mut page = Page::default();
    for figure in tables::figures(report) {
        page.labelled(style(figure.name).cyan(), format_args!("{}{}", figure.shown, style(aside(&figure.note)).dim()));
    }
    for table in tables::tables(report) {
        page.line("");
        page.line(style(table.title).bold());
        for row in table.rows.iter().take(MAX_ROWS) {
            let note = aside(&row.note);
            page.line(format_args!("{:>9} {}{}", row.shown, inert(&row.name), style(inert(&note)).dim()));
        }
        if table.rows.len() > MAX_ROWS {
            let more = format!("and {} more; --json lists them all", table.rows.len() - MAX_ROWS);
            page.labelled(style(""), style(more).dim());
        }
    }
    page.line("");
    for remedy in &report.remedies {
        page.labelled(style("REMEDY").green(), format_args!("{}. {}", inert(&remedy.evidence), remedy.advice));
    }
    page.list(&report.failures, |page, id| page.labelled(style("FAIL").red(), inert(id)));
    for error in &report.errors {
        page.labelled(style("ERROR").red(), inert(error.message.lines().next().unwrap_or_default()));
    }
    warnings(report).for_each(|warning| page.labelled(style("WARNING").yellow(), inert(warning)));
    let label = match () {
        () if report.cancelled => style("Cancelled").yellow(),
        () if report.ok => style("Profiled").green(),
        () => style("Failed").red(),
    };
    page.labelled(label, report.tally());
    page
}

fn warnings(report: &ProfileReport) -> impl Iterator<Item = &String> {
    report.warnings.iter().chain(report.comparison.iter().flat_map(|comparison| &comparison.warnings))
}

fn aside(note: &str) -> String {
    if note.is_empty() { String::new() } else { format!(" · {note}") }
}
