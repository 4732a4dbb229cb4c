//! The relay for an editor that restarts no language server. When the daemon goes, it takes the marks off the screen, and
//! starts another once the user does something. To start one at once would undo `tctx daemon stop`, and repeat a crash.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use serde_json::Value;

use super::client::{Connection, read_message};
use super::ledger::Ledger;
use super::relay::send;
use crate::model::{Error, ErrorCode, Result};
use crate::protocol::framing::{Decoder, encode, frame};

const STOPPED: &str = "the daemon has stopped. An edit or a command starts it again";
/// What only the user causes. After a start has failed, only the first two try again, so that typing does not.
const WAKING: [&str; 5] = [
    "workspace/executeCommand",
    "textDocument/didSave",
    "textDocument/didOpen",
    "textDocument/didChange",
    "textDocument/codeAction",
];

enum Event {
    Editor(Vec<u8>),
    EditorLeft,
    Daemon(Vec<u8>),
    DaemonLeft,
}

/// Dropping it ends the connection, and with `--no-daemon` the server and its runners.
struct Link {
    stream: UnixStream,
    reader: Option<JoinHandle<()>>,
}

/// `connection` has been sent `initialize`, and `decoder` holds what came after that.
pub fn relay(
    initialize: Value,
    mut decoder: Decoder,
    connection: Connection,
    connect: impl Fn(&[u8]) -> Result<Connection>,
) -> Result<()> {
    let (events, inbox) = channel();
    let (build, mut ledger, mut link) =
        (super::build(), Ledger::new(initialize), Some(Link::new(connection, &events)?));
    let from_editor = events.clone();
    std::thread::spawn(move || {
        while let Some(message) = read_message(&mut std::io::stdin(), &mut decoder, &mut Vec::new()) {
            // An empty body gets the daemon's answer to a malformed message.
            let _ = from_editor.send(Event::Editor(message.unwrap_or_default()));
        }
        let _ = from_editor.send(Event::EditorLeft);
    });

    let read = |body: &[u8]| serde_json::from_slice::<Value>(body).unwrap_or_default();
    let reconnect = |ledger: &Ledger| {
        // An old relay would keep stopping the new binary's daemon.
        if super::build() != build {
            return Err(Error::new(ErrorCode::Internal, "the binary has changed. Restart the language server"));
        }
        connect(&encode_all(&ledger.replay()))
    };
    let (mut is_leaving, mut has_failed) = (false, false);
    for event in &inbox {
        let to_editor = match event {
            Event::EditorLeft => break,
            Event::Daemon(body) if ledger.note_daemon(&read(&body)) => frame(&body),
            Event::Daemon(_) => continue,
            Event::DaemonLeft if !ledger.is_initialized() => {
                return Err(Error::new(ErrorCode::Internal, "the daemon has stopped. Restart the language server"));
            }
            Event::DaemonLeft => {
                link = None;
                encode_all(&ledger.withdraw(STOPPED))
            }
            Event::Editor(body) => {
                let message = read(&body);
                let method = message["method"].as_str().unwrap_or_default();
                if method == "exit" {
                    break;
                }
                is_leaving |= method == "shutdown";
                let waking = if has_failed { &WAKING[..2] } else { &WAKING };
                let mut failure = None;
                if link.is_none() && !is_leaving && waking.contains(&method) {
                    let connection = reconnect(&ledger).and_then(|connection| Link::new(connection, &events));
                    link = connection.map_err(|error| failure = Some(error)).ok();
                    has_failed = failure.is_some();
                }
                // To exit would make the editor say only that, in place of the cause.
                if let Some(error) = failure {
                    ledger.note_editor(&message);
                    let _ = send(&encode_all(&ledger.withdraw(&error.message)));
                    continue;
                }
                match (ledger.note_editor(&message), &mut link, message.get("id")) {
                    (true, Some(link), _) => {
                        // If the daemon has gone, reading will tell.
                        let _ = link.stream.write_all(&frame(&body));
                        continue;
                    }
                    (true, None, Some(id)) => encode(&ledger.answer_nothing(id)),
                    _ => continue,
                }
            }
        };
        if send(&to_editor).is_err() {
            break;
        }
    }
    Ok(())
}

impl Link {
    fn new(mut connection: Connection, events: &Sender<Event>) -> Result<Link> {
        let (stream, events) =
            (connection.stream.try_clone().map_err(Error::cannot("share the connection"))?, events.clone());
        let reader = std::thread::spawn(move || {
            while let Some(body) = connection.receive() {
                let _ = events.send(Event::Daemon(body));
            }
            let _ = events.send(Event::DaemonLeft);
        });
        Ok(Link { stream, reader: Some(reader) })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.stream.shutdown(Shutdown::Both);
        self.reader.take().map(JoinHandle::join);
    }
}

fn encode_all(messages: &[Value]) -> Vec<u8> {
    messages.iter().flat_map(encode).collect()
}
