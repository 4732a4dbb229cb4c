//! A long-running child, such as a test runner, with everything that it starts.

use std::collections::VecDeque;
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::tree::{Group, Tree};
use super::{Command, cannot_run};
use crate::model::{Error, Result};

/// The end of a runner's output is where it explains itself.
const KEPT_OUTPUT: usize = 32 * 1024;
/// Output that comes in reads smaller than this, such as a dot for each test, is left to gather between them.
const TRICKLE: usize = 1024;
const TRICKLE_PAUSE: Duration = Duration::from_millis(20);
/// Time to tear down fixtures after an interrupt.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it kills its process group.
pub struct Child {
    child: tokio::process::Child,
    group: Group,
    tree: Tree,
    output: JoinHandle<String>,
    exited: CancellationToken,
}

impl Command {
    pub fn spawn(mut self) -> Result<Child> {
        let program = self.0.get_program().to_owned();
        let (reader, writer) = std::io::pipe().map_err(cannot_run(&program))?;
        self.0.stderr(writer.try_clone().map_err(cannot_run(&program))?).stdout(writer);
        let tree = Tree::mark(&mut self.0);
        // A daemon that a script started in the background inherits an ignored SIGINT, and would pass that on.
        // SAFETY: `signal` is allowed between fork and exec.
        unsafe {
            self.0.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let reader = pipe::Receiver::from_owned_fd(reader.into()).map_err(cannot_run(&program))?;
        let child = tokio::process::Command::from(self.0).spawn().map_err(cannot_run(&program))?;
        let exited = CancellationToken::new();
        let output = tokio::spawn(keep_end(reader, exited.clone()));
        Ok(Child { group: Group::led_by(&child), child, tree, output, exited })
    }
}

impl Child {
    /// Waits for the process, and returns the end of what it printed. Cancelling interrupts it as Ctrl-C would, and then
    /// kills it and every descendant, also those that left its group.
    pub async fn finish(mut self, cancel: &CancellationToken) -> Result<(ExitStatus, String)> {
        let status = tokio::select! {
            status = self.child.wait() => status,
            () = cancel.cancelled() => {
                let before = self.tree.members(self.child.id());
                self.group.interrupt();
                let _ = tokio::time::timeout(GRACE, self.child.wait()).await;
                self.tree.kill(self.child.id(), before);
                self.group.kill();
                self.child.wait().await
            }
        };
        self.group.kill();
        self.exited.cancel();
        Ok((status.map_err(Error::cannot("wait for the runner"))?, self.output.await.unwrap_or_default()))
    }
}

/// Stops when the process has exited and the pipe is empty, since a grandchild may hold the pipe open for ever.
async fn keep_end(mut reader: pipe::Receiver, exited: CancellationToken) -> String {
    let mut kept = VecDeque::new();
    let mut buffer = vec![0; KEPT_OUTPUT];
    // A pipe holds 64 KiB, so whatever comes after these reads is a grandchild's.
    let mut last_reads = 4;
    while last_reads > 0 {
        let read = tokio::select! {
            biased;
            () = exited.cancelled() => {
                last_reads -= 1;
                rustix::io::read(&reader, &mut buffer).map_err(Into::into)
            }
            read = reader.read(&mut buffer) => read,
        };
        let Ok(count @ 1..) = read else { break };
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT));
        if count < TRICKLE {
            exited.run_until_cancelled(tokio::time::sleep(TRICKLE_PAUSE)).await;
        }
    }
    String::from_utf8_lossy(kept.make_contiguous()).trim().to_owned()
}
