//! The reports that need no file of their own.

use console::style;

use super::{Page, inert};
use crate::model::Status;
use crate::protocol::*;

pub fn explain(report: &ExplainReport) -> Page {
    let mut page = Page::default();
    page.list(&report.tests, |page, test| {
        let label = match test.status {
            _ if test.cached => style("CACHED").green(),
            Status::Failed => style("FAIL").red(),
            Status::Unknown => style("STALE").yellow(),
            _ => style("UNCACHED").yellow(),
        };
        page.labelled(label, format_args!("{}: {}", inert(&test.id), inert(&test.reason)));
    });
    page.failures(&report.structured_failures);
    if report.tests.is_empty() && report.structured_failures.is_empty() {
        page.line("No test is known to fail on the files as they are now.");
    }
    page
}

pub fn lint(report: &LintReport) -> Page {
    let mut page = Page::default();
    page.list_of(usize::MAX, &report.fixed, |page, file| page.labelled(style("FIXED").green(), inert(file)));
    page.list_of(usize::MAX, &report.lint, Page::finding);
    match (report.linters.join(", "), report.lint.len()) {
        (linters, _) if linters.is_empty() => {
            page.line("The project has no linter, so there is no lint. `tctx doctor` says more.")
        }
        (linters, 0) => page.labelled(style("Clean").green(), format_args!("{linters} found nothing")),
        (linters, found) => {
            page.labelled(style("Failed").red(), format_args!("{} from {linters}", count(found, "finding")))
        }
    }
    page
}

pub fn status(report: &StatusReport) -> Page {
    let mut page = Page::default();
    let mut field = |name, value: String| page.labelled(style(name).cyan(), inert(&value));
    let TestCounts { passed, failed, skipped, stale } = report.tests;
    field("root", report.root.clone());
    field(
        "trusted",
        if report.trusted { "yes" } else { "no: tctx only parses it, until `tctx register` or `tctx run`" }.into(),
    );
    field("daemon", format!("process {}", report.pid));
    field(
        "files",
        format!(
            "{}, {} of them source; {} parsed since the daemon started",
            report.files, report.sources, report.parsed
        ),
    );
    field("tests", format!("{passed} passed, {failed} failed, {skipped} skipped, {stale} stale or never run"));
    field("audits", report.audit.describe());
    let state = match report.background.state {
        BackgroundState::Idle => "idle",
        BackgroundState::Waiting => "waiting for a request or for another daemon",
        BackgroundState::Running => "running",
    };
    let runs = count(report.background.runs as usize, "run");
    field("unasked", if report.background.enabled { format!("{state}; {runs} so far") } else { "off".into() });
    for unit in &report.units {
        let warm = unit.warm_pid.map(|id| format!(", kept warm in process {id}")).unwrap_or_default();
        let only = if unit.on_request { ", run only when named" } else { "" };
        field(
            "unit",
            format!("{} in {}: {}{only}{warm}", unit.runner, unit.folder, count(unit.test_files, "test file")),
        );
    }
    report.last_watcher_error.iter().for_each(|error| field("watcher", error.clone()));
    page
}

pub fn doctor(report: &DoctorReport) -> Page {
    let mut page = Page::default();
    for check in &report.checks {
        let mark = match (check.ok, &check.advice) {
            (false, _) => style("✗").red(),
            (true, Some(_)) => style("–").yellow(),
            (true, None) => style("✓").green(),
        };
        let unit = check
            .unit
            .as_ref()
            .filter(|unit| *unit != ".")
            .map(|unit| format!(" in {}", inert(unit)))
            .unwrap_or_default();
        let words: Vec<_> = [&check.found, &check.advice].into_iter().flatten().map(|text| inert(text)).collect();
        page.line(format_args!("{mark} {}{unit}: {}", style(&check.name).bold(), words.join("\n    ")));
    }
    page
}

pub fn sync(report: &SyncReport) -> Page {
    let mut page = Page::default();
    page.list(&report.changed, |page, file| page.labelled(style("CHANGED").cyan(), inert(file)));
    page.labelled(style("Synced").green(), count(report.files, "file"));
    page
}

pub fn invalidate(report: &InvalidateReport) -> Page {
    let mut page = Page::default();
    page.labelled(style("Forgot").green(), count(report.forgotten, "result"));
    page
}

pub fn workspaces(report: &WorkspacesReport) -> Page {
    let mut page = Page::default();
    for entry in &report.workspaces {
        let (trust, daemon) =
            (if entry.trusted { "trusted" } else { "not trusted" }, if entry.running { "running" } else { "stopped" });
        page.line(format_args!("{} {}", inert(&entry.root), style(format!("({trust}, {daemon})")).dim()));
    }
    if report.workspaces.is_empty() {
        page.line("tctx has not been used anywhere yet.");
    }
    page
}

pub fn trust(report: &TrustReport) -> Page {
    let mut page = Page::default();
    let consequence = if report.trusted {
        "is trusted: tctx may run its tests and linters"
    } else {
        "is not trusted: tctx only parses it"
    };
    page.line(format_args!("{} {consequence}.", inert(&report.root)));
    if report.as_work_tree {
        page.line("It is so as a work tree of its repository, until you run `tctx authorize-worktrees --revoke`.");
    }
    page
}
