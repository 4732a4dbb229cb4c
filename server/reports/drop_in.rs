//! A drop-in's run.

use console::style;

use super::Page;
use crate::protocol::{Mode, RunReport};

/// Runners differ on whether it is a failure to have nothing to run.
pub fn drop_in(report: &RunReport) -> Page {
    if report.mode != Mode::NoTests || report.cancelled {
        let mut page = super::run(report);
        // It knows only the results of a plain run.
        page.failures_command = None;
        return page;
    }
    let mut page = Page::default();
    page.labelled(if report.ok { style("Passed").green() } else { style("Failed").red() }, "no tests to run");
    page
}
