//! The end of what a process prints, which is where a runner explains itself.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::model::{Error, Result};

const KEPT_OUTPUT: usize = 32 * 1024;
/// Output that comes in reads smaller than this, such as a dot for each test, is left to gather between them.
const TRICKLE: usize = 1024;
const TRICKLE_PAUSE: Duration = Duration::from_millis(20);

pub struct Tail {
    reading: JoinHandle<String>,
    exited: DropGuard,
    /// Keeps a named pipe from reading as ended before the process has opened it.
    _writer: Option<pipe::Sender>,
}

impl Tail {
    pub(super) fn of(reader: pipe::Receiver) -> Tail {
        let exited = CancellationToken::new();
        Tail { reading: tokio::spawn(keep_end(reader, exited.clone())), exited: exited.drop_guard(), _writer: None }
    }

    /// Makes a named pipe, for a process that is not our own child to print to.
    pub fn at(path: &Path) -> Result<Tail> {
        let open = || {
            let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
            // SAFETY: the name is a valid C string. If this fails, so does opening the pipe.
            unsafe { libc::mkfifo(name.as_ptr(), 0o600) };
            let reader = pipe::OpenOptions::new().open_receiver(path)?;
            std::io::Result::Ok(Tail { _writer: Some(pipe::OpenOptions::new().open_sender(path)?), ..Tail::of(reader) })
        };
        open().map_err(Error::cannot("make a pipe for the runner"))
    }

    /// Call once the process has exited.
    pub(super) async fn end(self) -> String {
        drop(self.exited);
        self.reading.await.unwrap_or_default()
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
