//! What a process prints: line by line, or only the end, which is where a runner explains itself.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::model::{Error, Result};

const KEPT_OUTPUT: usize = 32 * 1024;
/// A pipe holds 64 KiB, so whatever comes after these reads of an ended process is a grandchild's.
const LAST_READS: u32 = 4;
const LONGEST_LINE: usize = 16 << 20;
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
    let mut last_reads = LAST_READS;
    while let Some(read) = next_read(&mut reader, &mut buffer, &exited, &mut last_reads).await {
        kept.extend(read);
        kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT));
        if read.len() < TRICKLE {
            exited.run_until_cancelled(tokio::time::sleep(TRICKLE_PAUSE)).await;
        }
    }
    String::from_utf8_lossy(kept.make_contiguous()).trim().to_owned()
}

/// Lines come without their ends, and one longer than `LONGEST_LINE` in pieces. It stops as `keep_end` does.
pub(super) async fn read_lines(
    mut reader: pipe::Receiver,
    exited: &CancellationToken,
    on_line: &mut (dyn FnMut(&[u8]) + Send),
) {
    let (mut line, mut buffer, mut last_reads) = (Vec::new(), vec![0; KEPT_OUTPUT], LAST_READS);
    while let Some(read) = next_read(&mut reader, &mut buffer, exited, &mut last_reads).await {
        for piece in read.split_inclusive(|&byte| byte == b'\n') {
            line.extend_from_slice(piece);
            if line.pop_if(|last| *last == b'\n').is_some() || line.len() > LONGEST_LINE {
                on_line(&line);
                line.clear();
            }
        }
    }
    if !line.is_empty() {
        on_line(&line);
    }
}

async fn next_read<'a>(
    reader: &mut pipe::Receiver,
    buffer: &'a mut [u8],
    exited: &CancellationToken,
    last_reads: &mut u32,
) -> Option<&'a [u8]> {
    let read = tokio::select! {
        biased;
        () = exited.cancelled() => {
            *last_reads = last_reads.checked_sub(1)?;
            rustix::io::read(&*reader, &mut *buffer).map_err(Into::into)
        }
        read = reader.read(buffer) => read,
    };
    read.ok().filter(|&count| count > 0).map(|count| &buffer[..count])
}
