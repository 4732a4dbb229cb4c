//! Runs a program and writes down the files, programs and services that it and its children use.
//!
//! Compiled tests can hold no probe, so tctx starts them through itself. On Linux a seccomp filter holds each system
//! call of interest until it has been noted. Where that cannot be had, the program just runs, and leaves no trace.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod caller;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod calls;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod seccomp;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod sockets;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tracer;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

/// The first argument of tctx when it is the wrapper.
pub const WRAPPER: &str = "--traced";
/// Also watch `getenv`.
const WITH_VARIABLES: &str = "with-variables";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// Where the program was started.
    pub folder: String,
    /// False if something was done that the tracer could not read.
    pub is_complete: bool,
    /// In order. Only the first of a kind is kept for each path, and after that of a Go build the first of another.
    pub accesses: Vec<Access>,
    /// The addresses that were connected to, and that no traced process served.
    pub services: BTreeSet<String>,
    /// What the program itself read through `getenv`. Missing if that was not seen.
    pub variables: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Access {
    /// Absolute.
    pub path: String,
    pub kind: AccessKind,
    /// As the call began.
    pub existed: bool,
    /// For a write: what the file held before stays in it.
    pub keeps_content: bool,
    pub is_by_git: bool,
    /// By `go build`, `go run` or `go install`, or by their compiler.
    pub is_by_go_build: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AccessKind {
    /// Asked whether it is there, or for its metadata.
    Look,
    Read,
    List,
    /// Started as a program, by a traced process.
    Run,
    /// Made, changed or removed.
    Write,
    /// Had its times set.
    Retime,
}

/// The words to put before a program and its arguments. Each process so started leaves one file in `folder`.
pub fn wrapper(folder: &Path, with_variables: bool) -> std::io::Result<Vec<OsString>> {
    let mode = if with_variables { WITH_VARIABLES } else { "files" };
    Ok(vec![crate::platform::own_program()?.into(), WRAPPER.into(), mode.into(), folder.into()])
}

pub fn traces(folder: &Path) -> Vec<Trace> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let files = files.filter(|path| path.extension().is_some_and(|ending| ending == "trace"));
    files.map(|path| postcard::from_bytes(&std::fs::read(path).unwrap_or_default()).unwrap_or_default()).collect()
}

/// `arguments` are those after `WRAPPER`. It ends as the program does.
pub fn main(arguments: &[OsString]) -> ExitCode {
    let [_mode, _folder, program, rest @ ..] = arguments else {
        eprintln!("{WRAPPER} is for tctx's own use. See `tctx --help`");
        return ExitCode::from(2);
    };
    let command = || {
        let mut command = std::process::Command::new(program);
        command.args(rest);
        command
    };
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    tracer::run(command(), Path::new(_folder), _mode == WITH_VARIABLES);
    eprintln!("cannot run {}: {}", program.display(), command().exec());
    ExitCode::from(127)
}
