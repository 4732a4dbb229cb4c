//! A run: what was executed and why, failures in full, and one closing line.

use std::collections::BTreeMap;

use console::style;

use super::{Page, inert};
use crate::model::Status;
use crate::protocol::{Estimate, Mode, Repeats, RunReport, Source, TestReport, Unverified, count, duration};

pub fn run(report: &RunReport) -> Page {
    let mut page = Page::default();
    page.list(&report.fixed, |page, file| page.labelled(style("FIXED").green(), inert(file)));

    let executed: Vec<&TestReport> = report.tests.iter().filter(|test| test.source != Source::Cache).collect();
    let mut files: Vec<&[&TestReport]> = executed.chunk_by(|a, b| a.file == b.file).collect();
    files.sort_by_key(|tests| !tests.iter().any(|test| test.status == Status::Failed));
    page.either(|page, is_short| {
        if is_short && !report.dry_run {
            page.reasons(&executed);
            page.list_of(5, &report.skips, |page, skips| {
                let reason =
                    if skips.reason.is_empty() { String::new() } else { format!(": {}", inert(&skips.reason)) };
                page.labelled(
                    style("SKIP").yellow(),
                    format_args!("{}{}{reason}", inert(&skips.first), and_more(skips.tests)),
                );
            });
        } else {
            page.list(&files, |page, tests| page.file(tests, report.dry_run));
        }
    });

    page.failures(&report.structured_failures);
    page.failures_command = (!report.structured_failures.is_empty()).then_some("tctx --full explain");
    page.list(&report.errors, |page, error| {
        page.labelled(style("ERROR").red(), inert(error.message.lines().next().unwrap_or_default()))
    });
    page.failure_rates(&report.tests);
    let flaky: Vec<&TestReport> = report.tests.iter().filter(|test| test.flaky && test.repeats.is_none()).collect();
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
        let (first, others) = (tests[0], and_more(tests.len()));
        page.labelled(
            style("UNCACHED").yellow(),
            format_args!("{}{others}: {}", inert(&first.id), inert(first.note.as_deref().unwrap_or_default())),
        );
    });
    page.list(&report.lint, Page::finding);
    page.list(&report.warnings, |page, warning| {
        page.labelled(style("WARNING").yellow(), inert(&warning.replace('\n', " ")))
    });
    // They matter when they have just cost something.
    if executed.iter().any(|test| test.reason.as_deref() != Some("it has never run")) || report.mode == Mode::FullRun {
        page.blind_spots(&report.not_covered);
    }
    page.left_out(report);
    page.closing_line(report);
    page
}

fn and_more(all: usize) -> String {
    if all > 1 { format!(" and {} more", all - 1) } else { String::new() }
}

fn estimate(Estimate { duration_ms, unmeasured }: Estimate, tests: usize) -> String {
    let new = format!("{} never run", count(unmeasured, "test"));
    match (unmeasured, duration(duration_ms)) {
        (0, time) => format!("about {time}"),
        (_, time) if unmeasured < tests => format!("about {time} and {new}"),
        _ => "never timed".into(),
    }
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

    /// Why tests were executed, the commonest reason first.
    fn reasons(&mut self, tests: &[&TestReport]) {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        let reasons = tests.iter().filter(|test| test.source != Source::Pending).filter_map(|it| it.reason.as_deref());
        reasons.for_each(|reason| *counts.entry(reason).or_default() += 1);
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, tests)| std::cmp::Reverse(*tests));
        self.list_of(3, &counts, |page, (reason, tests)| {
            page.labelled(style("RAN").cyan(), format_args!("{} · {}", count(*tests, "test"), inert(reason)))
        });
        let pending: Vec<&TestReport> = tests.iter().copied().filter(|test| test.source == Source::Pending).collect();
        let files: Vec<_> = pending.chunk_by(|a, b| a.file == b.file).collect();
        self.list_of(10, &files, |page, tests| page.file(tests, false));
    }

    fn failure_rates(&mut self, tests: &[TestReport]) {
        let mut rates: Vec<_> = tests.iter().filter_map(|test| Some((test, test.repeats?))).collect();
        let rounds = rates.iter().map(|(_, repeats)| repeats.runs).max();
        let steady = rates.extract_if(.., |(_, repeats)| repeats.failures == 0).filter(|(_, it)| it.runs > 0).count();
        rates.sort_by(|(_, a), (_, b)| b.failure_rate.total_cmp(&a.failure_rate));
        self.list(&rates, |page, (test, Repeats { runs, failures, failure_rate })| {
            let label = if failures < runs { style("FLAKY").magenta() } else { style("FAIL").red() };
            let share = failure_rate * 100.0;
            page.labelled(label, format_args!("{} failed {failures} of {runs} runs ({share:.0}%)", inert(&test.id)));
        });
        if let Some(rounds) = rounds {
            let text = format!("{}; {} never failed", count(rounds as usize, "time"), count(steady, "test"));
            self.labelled(style("Repeated").cyan(), text);
        }
    }

    fn left_out(&mut self, report: &RunReport) {
        self.commands(report.commands.as_deref().unwrap_or_default());
        if let Some(left) = report.estimate.filter(|_| report.over_budget) {
            let text = match report.summary.unknown {
                0 => "a build, a collection or a teardown".into(),
                tests => format!("{}, {}", count(tests, "test"), estimate(left, tests)),
            };
            self.labelled(
                style("Pending").yellow(),
                format_args!("the budget ran out before {text}. Run again to go on"),
            );
        }
        if let Some(Unverified { tests, files }) = report.unverified {
            let (tests, files) = (count(tests, "test"), count(files, "file"));
            let text = format!("{tests} in {files} unverified: never run, and not reached by the uncommitted changes");
            self.labelled(style("Left").yellow(), format_args!("{text}. `all: true` runs them"));
        }
    }

    fn closing_line(&mut self, report: &RunReport) {
        let summary = &report.summary;
        if report.dry_run {
            let text = format!("{} would run, {} cached", count(summary.unknown, "test"), summary.cached);
            let time = report.estimate.filter(|_| summary.unknown > 0).map(|it| estimate(it, summary.unknown));
            return self
                .labelled(style("Dry run").cyan(), text + &time.map(|it| format!(" · {it}")).unwrap_or_default());
        }
        let label = match () {
            () if report.cancelled => style("Cancelled").yellow(),
            () if report.over_budget && report.structured_failures.is_empty() => style("Partial").yellow(),
            () if report.ok && report.unverified.is_some() => style("Partial").yellow(),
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
