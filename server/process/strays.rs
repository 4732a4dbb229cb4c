//! Ends the processes that have left their runner's group, such as a server that a test has forked.
//!
//! They go when no job is running any more, since tests of one job, or of two, may share them. What is left when tctx
//! itself ends, however it ends, is for the warden: a second process that only waits for that moment.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitCode, Stdio};
use std::sync::LazyLock;

use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard};

use super::tree::{self, Servers, Tree};
use crate::model::Context;

/// The first argument of tctx when it is the warden.
pub const WARDEN: &str = "--warden";

/// Begins the mark of every process that this one answers for. A process id alone could be used again.
static OWNER: LazyLock<String> = LazyLock::new(|| format!("{}-{:016x}-", std::process::id(), fastrand::u64(..)));
static WATCHING: Mutex<Option<Child>> = Mutex::new(None);
static JOBS: RwLock<()> = RwLock::const_new(());

/// No stray is ended while one of these lives.
pub struct Truce(Option<RwLockReadGuard<'static, ()>>);

impl Truce {
    pub async fn begin() -> Truce {
        Truce(Some(JOBS.read().await))
    }
}

impl Drop for Truce {
    fn drop(&mut self) {
        drop(self.0.take());
        if let Ok(no_jobs) = JOBS.try_write() {
            // Looking at every process takes milliseconds, for which no verdict should wait.
            std::thread::spawn(move || {
                Tree::of_all(&OWNER).kill_outside(Some(std::process::id()));
                drop(no_jobs);
            });
        }
    }
}

/// The start of the mark for a new child, from then on with a warden.
pub(super) fn owner() -> std::io::Result<&'static str> {
    let mut warden = WATCHING.lock();
    // The binary of the unit tests is no tctx.
    if !cfg!(test) && !warden.as_mut().is_some_and(|it| matches!(it.try_wait(), Ok(None))) {
        let mut command = std::process::Command::new(crate::platform::own_program()?);
        command.arg0("tctx").args([WARDEN, &OWNER]).env_clear().current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        *warden = Some(tree::in_own_session(&mut command).spawn()?);
    }
    Ok(&OWNER)
}

/// `NAME=value`, for a test process that a build tool starts. What the tests leave is then ended, unlike the tool's servers.
pub fn mark_of_tests(context: &Context) -> String {
    let is_kept = matches!(Servers::of_tests(context), Servers::Kept);
    format!("{}={}", tree::TESTS_MARK, if is_kept { "kept" } else { &OWNER })
}

/// Returns when every runner has been killed, warm ones too, with all that it has started.
pub fn end_all() {
    // Waiting closes its input.
    let _ = WATCHING.lock().take().map(|mut warden| warden.wait());
}

/// `arguments` are those after `WARDEN`.
pub fn main(arguments: &[OsString]) -> ExitCode {
    let Some(owner) = arguments.first().and_then(|it| it.to_str()).filter(|it| it.len() > 16 && it.ends_with('-'))
    else {
        eprintln!("{WARDEN} is for tctx's own use. See `tctx --help`");
        return ExitCode::from(2);
    };
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
    Tree::of_all(owner).kill_outside(None);
    ExitCode::SUCCESS
}
