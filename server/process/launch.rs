//! Lets a tool that starts every test program with the same words start each with its own.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use crate::model::Digest;

/// The first argument of tctx when it is the launcher.
pub const LAUNCHER: &str = "--launch";

/// How to start the program of one working folder.
#[derive(Default, Serialize, Deserialize)]
pub struct Launch {
    /// The program is built, but must not be started.
    pub is_skipped: bool,
    pub wrapper: Vec<OsString>,
    /// They go before the program's other arguments.
    pub arguments: Vec<OsString>,
}

impl Launch {
    pub fn save(&self, plans: &Path, working_folder: &Path) -> std::io::Result<()> {
        std::fs::write(plan_of(plans, working_folder)?, postcard::to_stdvec(self).map_err(std::io::Error::other)?)
    }
}

/// The words to put before a program, so that it is started as a `Launch` in `plans` says.
pub fn launcher(plans: &Path) -> std::io::Result<Vec<OsString>> {
    Ok(vec![crate::platform::own_program()?.into(), LAUNCHER.into(), plans.into()])
}

fn plan_of(plans: &Path, working_folder: &Path) -> std::io::Result<PathBuf> {
    Ok(plans.join(Digest::of(working_folder.canonicalize()?.as_os_str().as_encoded_bytes()).short()))
}

/// `arguments` are those after `LAUNCHER`.
pub fn main(arguments: &[OsString]) -> ExitCode {
    let plan = |plans: &OsString| std::fs::read(plan_of(Path::new(plans), Path::new(".")).ok()?).ok();
    let launch = arguments.first().and_then(plan).and_then(|bytes| postcard::from_bytes::<Launch>(&bytes).ok());
    let (Some(launch), [_, program, rest @ ..]) = (launch, arguments) else {
        eprintln!("{LAUNCHER} is for tctx's own use. See `tctx --help`");
        return ExitCode::from(2);
    };
    if launch.is_skipped {
        return ExitCode::SUCCESS;
    }
    let mut words = launch.wrapper.iter().chain([program]).chain(&launch.arguments).chain(rest);
    let error = std::process::Command::new(words.next().unwrap_or(program)).args(words).exec();
    eprintln!("cannot run {}: {error}", program.display());
    ExitCode::from(127)
}
