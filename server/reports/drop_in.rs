//! A drop-in's run.

use console::style;

use super::Page;
use crate::protocol::{Mode, RunReport};

/// Runners differ on whether it is a failure to have nothing to run.
pub fn drop_in(report: &RunReport) -> Page {
    if report.mode != Mode::NoTests || report.cancelled {
        return super::run(report);
    }
    let mut page = Page::default();
    page.labelled(if report.ok { style("Passed").green() } else { style("Failed").red() }, "no tests to run");
    page
}
