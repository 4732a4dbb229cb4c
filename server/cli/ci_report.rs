//! `run --report-format` and `--report-out`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{Cli, output_file, parse, print};
use crate::model::{Error, ErrorCode, Result};
use crate::protocol::{RunReport, RunRequest, command};
use crate::reports::{self, ReportFormat};

const FLAG: &str = "--report-out";

#[derive(Args, Clone)]
pub struct CiReport {
    /// Write a report for CI, cached results included [default: by the ending of --report-out, .xml or .sarif]
    #[arg(long, value_enum, value_name = "FORMAT", conflicts_with_all = ["watch", "dry_run"])]
    report_format: Option<ReportFormat>,
    /// Replace this file with that report [default: print the report instead of the usual text]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["watch", "dry_run"])]
    report_out: Option<PathBuf>,
}

impl Cli {
    /// Asks for a run, prints its answer, and writes the report if one is wanted.
    pub(super) fn run_reported(&self, mut request: RunRequest, wanted: &CiReport) -> Result<RunReport> {
        let Some(format) = wanted.format()? else { return self.ask(command::RUN, request, reports::run) };
        request.brief = false;
        let Some(path) = wanted.report_out.as_deref().filter(|path| *path != Path::new("-")) else {
            if self.json {
                let message = "--json and the report cannot both be printed. Give --report-out a file";
                return Err(Error::new(ErrorCode::InvalidRequest, message));
            }
            let outcome = self.caller().and_then(|mut caller| parse(&caller.call(command::RUN, &request)?));
            print(&format.render(outcome.as_ref()));
            return outcome;
        };

        // Should this process be killed, no earlier report is left to speak for its run.
        if !output_file::is_stream(path) {
            let unfinished = Error::new(ErrorCode::Internal, "the run has not finished");
            output_file::replace(path, &format.render(Err(&unfinished)), FLAG)?;
        }
        let outcome = self.ask(command::RUN, request, reports::run);
        // The run has been answered, and stdout holds no second document.
        if let Err(error) = output_file::replace(path, &format.render(outcome.as_ref()), FLAG) {
            super::print_error(error, false);
        }
        outcome
    }
}

impl CiReport {
    fn format(&self) -> Result<Option<ReportFormat>> {
        let (None, Some(path)) = (self.report_format, &self.report_out) else { return Ok(self.report_format) };
        match path.to_string_lossy().to_lowercase() {
            name if name.ends_with(".xml") => Ok(Some(ReportFormat::Junit)),
            name if name.ends_with(".sarif") || name.ends_with(".sarif.json") => Ok(Some(ReportFormat::Sarif)),
            _ => {
                let message =
                    format!("{} ends in neither .xml nor .sarif. Add --report-format junit or sarif", path.display());
                Err(Error::new(ErrorCode::InvalidRequest, message))
            }
        }
    }
}
