//! A run: what was executed and why, failures in full, and one closing line.

use console::style;

use super::{Page, inert};
use crate::model::Status;
use crate::protocol::{FailureReport, Mode, RunReport, Source, TestReport, count, duration};

pub fn run(report: &RunReport) -> Page {
    let mut page = Page::default();
    page.list(&report.fixed, |page, file| page.labelled(style("FIXED").green(), inert(file)));

    let executed: Vec<&TestReport> = report.tests.iter().filter(|test| test.source != Source::Cache).collect();
    let mut files: Vec<&[&TestReport]> = executed.chunk_by(|a, b| a.file == b.file).collect();
    files.sort_by_key(|tests| !tests.iter().any(|test| test.status == Status::Failed));
    page.list(&files, |page, tests| page.file(tests, report.dry_run));

    page.failures(&report.structured_failures);
    for error in &report.errors {
        page.labelled(style("ERROR").red(), inert(error.message.lines().next().unwrap_or_default()));
    }
    let flaky: Vec<&TestReport> = report.tests.iter().filter(|test| test.flaky).collect();
    page.list(&flaky, |page, test| {
        page.labelled(
            style("FLAKY").magenta(),
            format_args!("{} has both passed and failed on these inputs", inert(&test.id)),
        )
    });
    let uncached: Vec<&&TestReport> =
        executed.iter().filter(|test| test.status == Status::Passed && !test.flaky && test.note.is_some()).collect();
    let uncached: Vec<&[&&TestReport]> = uncached.chunk_by(|a, b| a.note == b.note).collect();
    page.list(&uncached, |page, tests| {
        let (first, others) =
            (tests[0], if tests.len() > 1 { format!(" and {} more", tests.len() - 1) } else { String::new() });
        page.labelled(
            style("UNCACHED").yellow(),
            format_args!("{}{others}: {}", inert(&first.id), inert(first.note.as_deref().unwrap_or_default())),
        );
    });
    page.list(&report.lint, Page::finding);
    report
        .warnings
        .iter()
        .for_each(|warning| page.labelled(style("WARNING").yellow(), inert(&warning.replace('\n', " "))));
    // They matter when they have just cost something.
    if executed.iter().any(|test| test.reason.as_deref() != Some("it has never run")) || report.mode == Mode::FullRun {
        page.blind_spots(&report.not_covered);
    }
    page.closing_line(report);
    page
}

pub fn watching() -> Page {
    let mut page = Page::default();
    page.labelled(style("Watching").cyan(), style("for the next save; Ctrl-C ends").dim());
    page.line("");
    page
}

impl Page {
    fn file(&mut self, tests: &[&TestReport], dry_run: bool) {
        let with = |status| tests.iter().filter(|test| test.status == status).count();
        let label = match () {
            () if dry_run => style("WOULD RUN").cyan(),
            () if with(Status::Failed) > 0 => style("FAIL").red(),
            () if with(Status::Unknown) > 0 => style("NOT RUN").yellow(),
            () if with(Status::Passed) > 0 => style("PASS").green(),
            () => style("SKIP").yellow(),
        };
        let counted = tests.iter().filter(|test| dry_run || test.status != Status::Unknown);
        let time = duration(counted.map(|test| test.duration_ms).sum::<f64>().abs());
        let what = if let [test] = tests {
            inert(&test.id).into_owned()
        } else {
            format!("{} ({})", inert(&tests[0].file), count(tests.len(), "test"))
        };
        let reason = tests.iter().find_map(|test| test.reason.as_deref()).map(|reason| format!(" · {}", inert(reason)));
        self.labelled(
            label,
            format_args!("{} {what}{}", style(format!("[{time:>7}]")).dim(), style(reason.unwrap_or_default()).dim()),
        );
    }

    pub(super) fn failures(&mut self, failures: &[FailureReport]) {
        for failure in failures {
            self.line("");
            self.labelled(style("FAIL").red(), style(inert(&failure.id)).bold());
            if !failure.output.contains(failure.message.lines().next().unwrap_or_default()) {
                self.indented(&failure.message);
            }
            self.indented(&failure.output);
            if !failure.suspected_culprit_files.is_empty() {
                let files: Vec<_> = failure.suspected_culprit_files.iter().map(|file| inert(file)).collect();
                self.line(style(format!("    suspected: {}", files.join(", "))).dim());
            }
        }
        if !failures.is_empty() {
            self.line("");
        }
        // The last thing on the screen should be the list of what to fix.
        if failures.len() > 1 {
            self.list(failures, |page, failure| {
                let message = inert(failure.message.lines().next().unwrap_or_default());
                page.labelled(style("FAIL").red(), format_args!("{} {}", inert(&failure.id), style(message).dim()));
            });
        }
    }

    fn closing_line(&mut self, report: &RunReport) {
        let summary = &report.summary;
        if report.dry_run {
            let text = format!("{} would run, {} cached", count(summary.unknown, "test"), summary.cached);
            return self.labelled(style("Dry run").cyan(), text);
        }
        let label = match () {
            () if report.cancelled => style("Cancelled").yellow(),
            () if report.ok => style("Passed").green(),
            () => style("Failed").red(),
        };
        let tally =
            if report.mode == Mode::NoTests && report.ok { "no test is affected".into() } else { report.tally() };
        let (elapsed, saved) = (duration(summary.elapsed_ms), duration(summary.saved_ms));
        self.labelled(
            label,
            format_args!("[{elapsed:>7}] {tally} · {} ran, {} cached, {saved} saved", summary.ran, summary.cached),
        );
    }
}
