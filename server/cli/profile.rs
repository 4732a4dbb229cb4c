//! `profile`, with its baselines and its page. The daemon only measures.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;

use super::{Cli, ERROR, INTERRUPTED, code_for, output_file, parse};
use crate::model::{Error, ErrorCode, Result, read_file};
use crate::protocol::{Document, ProfileReport, ProfileRequest, command};
use crate::reports;
use crate::store::Home;

const SAVE: &str = "--save-baseline";
const HTML: &str = "--html";

#[derive(Args)]
pub struct Profile {
    /// As for `run` [default: every test]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Keep the figures under a name, or in a file: that has a slash or ends in .json
    #[arg(long, value_name = "NAME|FILE", num_args = 0..=1, default_missing_value = "default")]
    save_baseline: Option<PathBuf>,
    /// Compare with figures that were kept
    #[arg(long, visible_alias = "compare", value_name = "NAME|FILE", num_args = 0..=1, default_missing_value = "default")]
    baseline: Option<PathBuf>,
    /// Also write a page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Do not follow the processes, for tests that use ptrace themselves
    #[arg(long)]
    no_trace: bool,
}

impl Cli {
    pub(super) fn profile(&self, asked: Profile) -> Result<u8> {
        let Profile { targets, save_baseline, baseline, html, no_trace } = asked;
        // A suite may take long, so whatever can be wrong with the files is found first.
        let baseline = baseline.map(|name| load(&self.baseline_file(&name)?, &name)).transpose()?;
        let saved = save_baseline.map(|name| self.baseline_file(&name)).transpose()?;
        if let Some(path) = &saved {
            output_file::prepare(path, SAVE)?;
            // The flag's value is optional, so this may well be a target.
            if read_file(path).is_some_and(|bytes| !bytes.is_empty() && document(&bytes).is_none()) {
                let message = format!("{} is not a baseline, and stays. Put targets before {SAVE}", path.display());
                return Err(Error::new(ErrorCode::InvalidRequest, message));
            }
        }
        html.iter().try_for_each(|path| output_file::prepare(path, HTML))?;

        let request = ProfileRequest { targets, no_trace };
        let mut report: ProfileReport = parse(&self.caller()?.call(command::PROFILE, &request)?)?;
        if let Some(path) = saved.filter(|_| !report.cancelled) {
            let text = serde_json::to_string(&Document::new(&report)).map_err(Error::cannot("write the baseline"))?;
            output_file::replace(&path, &(text + "\n"), SAVE)?;
        }
        report.comparison = baseline.map(|baseline| reports::compare(&baseline, &report));
        html.iter().try_for_each(|path| output_file::replace(path, &reports::profile_html(&report), HTML))?;
        self.print(&report, self.text(&reports::profile(&report)))?;
        Ok(match () {
            () if report.cancelled => INTERRUPTED,
            () if !report.errors.is_empty() && report.failures.is_empty() => ERROR,
            () => code_for(report.ok),
        })
    }

    fn baseline_file(&self, name: &Path) -> Result<PathBuf> {
        if name.as_os_str().as_encoded_bytes().contains(&b'/') || name.extension().is_some_and(|it| it == "json") {
            return Ok(name.to_owned());
        }
        if name.exists() || name.file_name().is_none() {
            let message = format!(
                "`{}` could be a target or a baseline. Put targets first, and ./ before a file",
                name.display()
            );
            return Err(Error::new(ErrorCode::InvalidRequest, message));
        }
        Ok(Home::locate()?.daemon_folder(&self.root()?)?.join("baselines").join(name).with_added_extension("json"))
    }
}

/// If it is a profile, of any version.
fn document(bytes: &[u8]) -> Option<Value> {
    let document: Value = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).ok()?;
    (document["version"].is_u64() && document["totals"].is_object()).then_some(document)
}

fn load(path: &Path, name: &Path) -> Result<ProfileReport> {
    let name = name.display();
    let refused = |why: String| Error::new(ErrorCode::InvalidRequest, format!("{why}. {SAVE} makes one"));
    let bytes = read_file(path).ok_or_else(|| refused(format!("there is no baseline `{name}`")))?;
    let document = document(&bytes).ok_or_else(|| refused(format!("`{name}` is not a baseline in UTF-8 JSON")))?;
    if document["version"] != 1 {
        return Err(refused(format!(
            "the baseline `{name}` has version {}, and this tctx reads 1",
            document["version"]
        )));
    }
    serde_json::from_value(document).map_err(|cause| refused(format!("the baseline `{name}` is damaged: {cause}")))
}
