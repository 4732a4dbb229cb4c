//! The client's side: reaches the root's daemon, starting or replacing it if need be. It uses no threads, to start fast.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use serde_json::{Value, json};

use super::serve::InProcess;
use crate::model::{Context, Error, ErrorCode, Result, Root};
use crate::process::Command;
use crate::protocol::framing::{Decoder, encode};
use crate::protocol::{HELLO, Hello, STOP};
use crate::store::Home;

/// Covers an old daemon's grace for its runners, on a busy machine.
const START_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LOG: u64 = 1 << 20;
/// How long a daemon that has closed its connections may take to end.
const LAST_MOMENTS: Timespec = Timespec { tv_sec: 30, tv_nsec: 0 };

pub struct Connection {
    pub stream: UnixStream,
    decoder: Decoder,
    _server: Option<InProcess>,
}

impl Connection {
    /// `first` is sent right behind the greeting, to save a round trip. A daemon that declines never reads it.
    pub fn open(root: &Root, home: &Home, context: Context, in_process: bool, first: &[u8]) -> Result<Connection> {
        let build = if in_process { super::build() } else { super::build_of(super::installed().ok()) };
        let hello = Hello { build, context };
        let greeting =
            [&encode(&json!({ "jsonrpc": "2.0", "id": 0, "method": HELLO, "params": hello })), first].concat();
        if in_process {
            let (server, stream) = InProcess::start(root, home)?;
            return Connection::new(stream, Some(server))
                .greet(&greeting)
                .ok_or_else(|| Error::cannot("start the server")("it did not answer"));
        }

        let (socket, deadline) = (home.socket(root)?, Instant::now() + START_TIMEOUT);
        let mut starting: Option<std::process::Child> = None;
        let mut pause = Duration::from_micros(500);
        let log = || home.daemon_folder(root).map(|folder| folder.join("log"));
        while Instant::now() < deadline {
            if let Ok(stream) = UnixStream::connect(&socket) {
                // The greeting holds every variable.
                if !super::is_own_user(&stream) {
                    let message = format!("another user listens at {}. Remove that socket", socket.display());
                    return Err(Error::new(ErrorCode::Internal, message));
                }
                let Some(connection) = Connection::new(stream, None).greet(&greeting) else { continue };
                return Ok(connection);
            }
            match starting.as_mut().map(|daemon| daemon.try_wait()) {
                Some(Ok(None)) => {}
                Some(Ok(Some(status))) if !status.success() => return Err(failed_to_start(&log()?)),
                // It found the lock taken, by a daemon that is either starting or on its way out.
                _ => starting = Some(start(root, home, &log()?)?),
            }
            std::thread::sleep(pause);
            pause = (pause * 5 / 4).min(Duration::from_millis(50));
        }
        let message = format!("the daemon did not answer. See {}, or use --no-daemon", log()?.display());
        Err(Error::new(ErrorCode::Internal, message))
    }

    fn new(stream: UnixStream, server: Option<InProcess>) -> Connection {
        Connection { stream, decoder: Decoder::new(usize::MAX), _server: server }
    }

    fn greet(mut self, greeting: &[u8]) -> Option<Connection> {
        // A daemon that declines may close before it has read everything.
        let _ = self.stream.write_all(greeting);
        let answer: Value = serde_json::from_slice(&self.receive()?).ok()?;
        if answer["result"] == true {
            return Some(self);
        }
        self.wait_for_close();
        None
    }

    /// `None` when the daemon has gone.
    pub fn receive(&mut self) -> Option<Vec<u8>> {
        read_message(&mut self.stream, &mut self.decoder, &mut Vec::new())?.ok()
    }

    fn wait_for_close(&mut self) {
        while self.receive().is_some() {}
    }
}

/// Also copies what it reads to `raw`.
pub(super) fn read_message(
    reader: &mut impl Read,
    decoder: &mut Decoder,
    raw: &mut Vec<u8>,
) -> Option<Result<Vec<u8>, String>> {
    let mut buffer = [0; 1 << 14];
    loop {
        if let Some(message) = decoder.take() {
            return Some(message);
        }
        match reader.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(count) => {
                decoder.feed(&buffer[..count]);
                raw.extend_from_slice(&buffer[..count]);
            }
        }
    }
}

/// Returns when the daemon has gone, and whether there was one.
pub fn stop(socket: &Path) -> bool {
    let Ok(stream) = UnixStream::connect(socket) else { return false };
    let exit = crate::platform::peer_exit(stream.as_fd());
    let mut connection = Connection::new(stream, None);
    let _ = connection.stream.write_all(&encode(&json!({ "jsonrpc": "2.0", "id": 0, "method": STOP })));
    connection.wait_for_close();
    // It closes its connections first. The store and the log stay open, and keep their disk busy, until it has ended.
    if let Some(exit) = exit {
        let _ = retry_on_intr(|| poll(&mut [PollFd::new(&exit, PollFlags::IN)], Some(&LAST_MOMENTS)));
    }
    true
}

fn start(root: &Root, home: &Home, log: &Path) -> Result<std::process::Child> {
    let start = || {
        if log.metadata().is_ok_and(|log| log.len() > MAX_LOG) {
            std::fs::remove_file(log)?;
        }
        let log = std::fs::File::options().create(true).append(true).open(log)?;
        let arguments = ["--root".into(), root.path().into(), "daemon".into()];
        Command::detach(&super::installed()?, &arguments, ("TCTX_HOME", home.path()), log)
    };
    start().map_err(|cause: std::io::Error| match cause.kind() {
        ErrorKind::ReadOnlyFilesystem | ErrorKind::StorageFull => failed_to_start(log),
        _ => Error::cannot("start the daemon (--no-daemon needs none)")(cause),
    })
}

fn failed_to_start(log: &Path) -> Error {
    // On a full disk it could not say why, and the log ends with what an earlier one said.
    let folder = log.parent().unwrap_or(log);
    if let Err(cause) = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[0; 1 << 16])) {
        let message = format!("cannot write to {}: {cause}. Mend that, or set TCTX_HOME elsewhere", folder.display());
        return Error::new(ErrorCode::Internal, message);
    }
    let text = String::from_utf8_lossy(&std::fs::read(log).unwrap_or_default()).into_owned();
    let said = text.lines().last().unwrap_or("it left no message").trim_start_matches("error: ");
    Error::new(ErrorCode::Internal, format!("the daemon could not start: {said}"))
}
