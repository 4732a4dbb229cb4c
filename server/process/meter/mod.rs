//! Accounts for every process that one task starts, and for all that those start.
//!
//! A helper process follows them with `ptrace`, which stops a process only as it forks, executes, gets a signal or ends.
//! Each child waits for the helper before it executes, so none is missed. Only Linux has this.

#[cfg(target_os = "linux")]
mod follower;
#[cfg(target_os = "linux")]
mod image;

use std::collections::BTreeMap;
use std::io::{BufReader, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{ExitCode, Stdio};

use serde::{Deserialize, Serialize};

/// The first argument of tctx when it is the helper.
pub const METER: &str = "--meter";

tokio::task_local! {
    /// The helper's process id and the line to it, if there is one.
    static HELPER: Option<(u32, std::os::fd::RawFd)>;
}

/// A process, as the last program that it executed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    /// A parent's is lower than its children's.
    pub number: usize,
    pub parent: Option<usize>,
    /// With the program first. A very long list is cut short.
    pub arguments: Vec<String>,
    pub folder: String,
    /// Those that were asked for.
    pub variables: BTreeMap<String, String>,
    pub size: Option<Size>,
    pub started_us: u64,
    pub ended_us: u64,
    /// Without its children's.
    pub cpu_us: u64,
    /// It could not be followed, so nothing is known of its times or its children.
    pub is_lost: bool,
}

/// Of a program's file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Size {
    pub bytes: u64,
    pub debug_bytes: u64,
}

impl Process {
    pub fn program(&self) -> &str {
        match self.arguments.first().map_or("", String::as_str) {
            own if own.starts_with("/proc/") && own.ends_with("/exe") => "tctx",
            path => path.rsplit('/').next().unwrap_or(path),
        }
    }

    pub fn has(&self, argument: &str) -> bool {
        self.arguments.iter().any(|it| it == argument)
    }

    pub fn after(&self, flag: &str) -> Option<&str> {
        self.arguments.iter().skip_while(|it| *it != flag).nth(1).map(String::as_str)
    }
}

/// Whether this task is being measured. It must then leave no work to a process that is kept between runs.
pub fn is_on() -> bool {
    HELPER.try_with(|_| ()).is_ok()
}

/// Also gives the processes in the order of their start, each with the named variables. There are none where they
/// cannot be followed, or without `follows`.
pub async fn measure<T>(work: impl Future<Output = T>, follows: bool, variables: &[&str]) -> (T, Option<Vec<Process>>) {
    let helper = (follows && crate::platform::CAN_FOLLOW_PROCESSES).then(|| Helper::start(variables));
    let helper = helper.and_then(|it| it.inspect_err(|error| tracing::warn!("cannot start the meter: {error}")).ok());
    let line = helper.as_ref().and_then(|it| Some((it.process.id()?, std::os::fd::AsRawFd::as_raw_fd(&it.line))));
    let done = HELPER.scope(line, work).await;
    (done, futures::future::OptionFuture::from(helper.map(Helper::finish)).await.flatten())
}

/// If this task is being measured, the child hands itself to the helper before it executes.
pub(super) fn enrol(_command: &mut std::process::Command) {
    #[cfg(target_os = "linux")]
    if let Ok(Some((helper, line))) = HELPER.try_with(|helper| *helper) {
        // SAFETY: these only make system calls, on buffers of the stated lengths. The line outlives the task's work, and
        // one task starts one child at a time.
        unsafe {
            _command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(helper), 0, 0, 0);
                let (id, mut answer) = (libc::getpid().to_ne_bytes(), 0u8);
                if libc::send(line, id.as_ptr().cast(), id.len(), libc::MSG_NOSIGNAL) > 0 {
                    libc::read(line, (&raw mut answer).cast(), 1);
                }
                Ok(())
            })
        };
    }
}

struct Helper {
    process: tokio::process::Child,
    /// The helper ends when this closes, and the kernel then lets go of whatever it still follows.
    line: UnixStream,
    log: std::fs::File,
}

impl Helper {
    fn start(variables: &[&str]) -> std::io::Result<Helper> {
        let ((line, theirs), log) = (UnixStream::pair()?, tempfile::tempfile()?);
        let mut command = std::process::Command::new(crate::platform::own_program()?);
        command.arg(METER).args(variables).process_group(0);
        command.stdin(OwnedFd::from(theirs)).stdout(log.try_clone()?).stderr(Stdio::null());
        Ok(Helper { process: tokio::process::Command::from(command).spawn()?, line, log })
    }

    async fn finish(mut self) -> Option<Vec<Process>> {
        self.line.shutdown(std::net::Shutdown::Both).ok()?;
        self.process.wait().await.ok().filter(|status| status.success())?;
        self.log.rewind().ok()?;
        let records = serde_json::Deserializer::from_reader(BufReader::new(self.log)).into_iter();
        let mut processes: Vec<Process> = tokio::task::block_in_place(|| records.collect::<Result<_, _>>()).ok()?;
        processes.sort_by_key(|process| process.number);
        Some(processes)
    }
}

/// `_variables` are the arguments after `METER`. It fails if some child could not be followed.
pub fn main(_variables: Vec<String>) -> ExitCode {
    #[cfg(target_os = "linux")]
    if follower::serve(_variables).is_ok() {
        return ExitCode::SUCCESS;
    }
    eprintln!("{METER} is for tctx's own use. See `tctx --help`");
    ExitCode::from(2)
}
