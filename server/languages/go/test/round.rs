//! One `go test` command. It builds many packages, and tctx's launcher gives each test program its own flags.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::process::{Event, Process, append};
use super::session::Session;
use crate::languages::go::package::Package;
use crate::languages::traces::{Trace, Tracer};
use crate::model::{Error, Result, name_from_text};
use crate::process::launch::{Launch, launcher};

pub struct Round {
    /// By package.
    pub processes: BTreeMap<usize, Process>,
    /// By the name of what was being built. Under the empty name is all that was not an event.
    pub build_output: BTreeMap<String, String>,
    pub traces: Vec<Trace>,
    pub scratch: TempDir,
}

impl Round {
    pub fn log_of(&self, package: usize) -> PathBuf {
        self.scratch.path().join(format!("{package}.log"))
    }
}

impl Session<'_> {
    /// Runs the next tests of those packages that have any, and only builds the others.
    pub async fn round(&mut self, indices: &[usize], cancel: &CancellationToken) -> Result<Round> {
        let (runner, toolchain, packages) = (self.runner, &self.runner.toolchain, self.packages);
        let scratch = tempfile::tempdir_in(runner.host.home.socket_folder()?);
        let scratch = scratch.map_err(Error::cannot("make a scratch folder"))?;
        let processes = indices.iter().map(|&index| (index, Process::default())).collect();
        let mut round = Round { processes, build_output: BTreeMap::new(), traces: Vec::new(), scratch };
        let tracer = Tracer::new(&runner.host, false)?;
        for &index in indices {
            let folder = runner.host.root.absolute(&packages.all[index].folder);
            // The go command will say so if the folder has just gone.
            let saved = self.launch(index, &round, &tracer).save(round.scratch.path(), &folder);
            saved
                .or_else(|it| if folder.is_dir() { Err(it) } else { Ok(()) })
                .map_err(Error::cannot("plan the run"))?;
        }

        let words = launcher(round.scratch.path()).map_err(Error::cannot("find tctx's own binary"))?;
        let folders = || indices.iter().map(|&index| &packages.all[index].folder);
        let command =
            toolchain.command("test", &runner.context).args(["-json", "-count=1", "-exec"]).arg(quoted(&words));
        let command = command
            .args(self.job.fail_fast.then_some("-failfast"))
            .args(folders().map(|folder| name_from_text(&Package::argument(folder, &runner.unit.folder))))
            .args(&runner.config.go.test_args)
            .in_background(self.job.is_background);

        let paths = folders().map(|folder| toolchain.module.import_path(folder));
        let by_path: FxHashMap<String, usize> = paths.zip(indices.iter().copied()).collect();
        let mut on_line = |line: &[u8]| {
            let event = serde_json::from_slice(line).unwrap_or_else(|_| plain(&String::from_utf8_lossy(line)));
            match by_path.get(&event.package).and_then(|index| Some((*index, round.processes.get_mut(index)?))) {
                Some((index, process)) => {
                    if let Some(test) = process.take(event) {
                        self.report(index, process, test);
                    }
                }
                None => append(round.build_output.entry(event.import_path).or_default(), &event.output),
            }
        };
        command.lines(true, cancel, &mut on_line).await?;
        round.traces = tracer.traces();
        Ok(round)
    }

    fn launch(&self, index: usize, round: &Round, tracer: &Tracer) -> Launch {
        let Some(suite) = self.suites.get(&index).filter(|suite| suite.next.is_some()) else {
            return Launch { is_skipped: true, ..Launch::default() };
        };
        let is_traced = !suite.files.iter().any(|file| self.runner.config.untraced.matches(&file.path));
        let mut wrapper = if is_traced { tracer.wrapper.clone() } else { Vec::new() };
        let own = self.runner.toolchain.flags.get("exec").and_then(shlex::split);
        wrapper.extend(own.into_iter().flatten().map(OsString::from));
        let mut log = OsString::from("-test.testlogfile=");
        log.push(round.log_of(index));
        let arguments = suite.selection().into_iter().map(OsString::from).chain([log]).collect();
        Launch { is_skipped: false, wrapper, arguments }
    }
}

/// Before Go 1.24, a failed build is reported in plain text.
fn plain(line: &str) -> Event {
    let package = line.strip_prefix("FAIL\t").and_then(|rest| rest.split(' ').next()).unwrap_or_default();
    Event { action: "output".into(), package: package.into(), output: format!("{line}\n"), ..Event::default() }
}

/// The go command splits `-exec` at spaces outside quotes, and knows no escapes.
fn quoted(words: &[OsString]) -> OsString {
    let mut line = OsString::new();
    for word in words {
        let quote = if word.as_encoded_bytes().contains(&b'\'') { "\"" } else { "'" };
        line.extend([quote.as_ref(), word.as_os_str(), quote.as_ref(), " ".as_ref()]);
    }
    line
}
