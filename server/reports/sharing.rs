//! `cache-export`, `cache-import` and `authorize-worktrees`.

use console::style;

use super::{Page, inert};
use crate::protocol::{ExportReport, ImportReport, WorktreesReport, count};

pub fn export(report: &ExportReport) -> Page {
    let mut page = Page::default();
    let (results, size) = (count(report.exported, "result"), indicatif::HumanBytes(report.bytes as u64));
    page.labelled(style("Exported").green(), format_args!("{results} to {} ({size})", inert(&report.file)));
    if report.withheld > 0 {
        let results = count(report.withheld, "result");
        page.labelled(
            style("Withheld").yellow(),
            format_args!("{results} that would tell a path or a variable's value"),
        );
    }
    page
}

pub fn import(report: &ImportReport) -> Page {
    let mut page = Page::default();
    let (results, file) = (count(report.imported, "result"), inert(&report.file));
    page.labelled(style("Imported").green(), format_args!("{results} from {file} · {} already here", report.known));
    if report.refused > 0 {
        let causes = "invalidated here, too old, contradicted by a failure, or tied to another place";
        page.labelled(style("Refused").yellow(), format_args!("{}: {causes}", count(report.refused, "result")));
    }
    page
}

pub fn worktrees(report: &WorktreesReport) -> Page {
    let (mut page, repository) = (Page::default(), inert(&report.repository));
    if report.authorized {
        page.line(format_args!("The work trees of {repository} are trusted, and so will new ones be."));
    } else {
        page.line(format_args!("The work trees of {repository} are no longer trusted as such."));
        if !report.trusted_roots.is_empty() {
            page.line("These stay trusted until you run `tctx unregister` in each:");
        }
    }
    page.list(&report.trusted_roots, |page, root| page.line(format_args!("    {}", inert(root))));
    page
}
