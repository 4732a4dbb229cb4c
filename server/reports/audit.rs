//! An audit: each miss with its failure and its likely cause, and one closing line.

use console::{StyledObject, style};

use super::{Page, inert};
use crate::model::Status;
use crate::protocol::{AuditReport, Finding, count, duration};

pub fn audit(report: &AuditReport) -> Page {
    let (mut page, summary) = (Page::default(), &report.summary);
    page.list(&report.misses, |page, miss| page.audited(style("MISSED").red(), miss));
    page.list(&report.flaky, |page, flaky| page.audited(style("FLAKY").magenta(), flaky));
    for error in &report.errors {
        page.labelled(style("ERROR").red(), inert(error.message.lines().next().unwrap_or_default()));
    }
    let mut warnings: Vec<String> = report.warnings.iter().map(|warning| warning.replace('\n', " ")).collect();
    if summary.unchecked > 0 {
        let results = count(summary.unchecked, "cached result");
        warnings.push(format!("{results} went unchecked: not reached, or edited during the audit"));
    }
    if summary.other_failures > 0 {
        let failures = count(summary.other_failures, "failure");
        warnings.push(format!("{failures} that the cache does not hide: see `tctx run`"));
    }
    warnings.iter().for_each(|warning| page.labelled(style("WARNING").yellow(), inert(warning)));

    if report.history.miss_rate.is_some() {
        page.labelled(style("So far").cyan(), report.history.describe());
    }
    let label = match () {
        () if report.cancelled => style("Cancelled").yellow(),
        () if !report.ok => style("Failed").red(),
        () if summary.compared == 0 => style("Audited").yellow(),
        () => style("Audited").green(),
    };
    page.labelled(label, format_args!("[{:>7}] {}", duration(summary.elapsed_ms), report.tally()));
    page
}

impl Page {
    fn audited(&mut self, label: StyledObject<&str>, finding: &Finding) {
        let served = match finding.served {
            Some(Status::Skipped) => "cached as skipped",
            Some(_) => "cached as passed",
            None => "the cache knew of no such failure",
        };
        self.labelled(label, format_args!("{} · {served}", style(inert(&finding.failure.id)).bold()));
        self.indented(&finding.failure.message);
        self.labelled(style("cause").dim(), inert(&finding.explanation));
        self.labelled(style("next").dim(), inert(&finding.advice));
        self.line("");
    }
}
