//! `tctx lsp`: passes messages between an editor's pipes and the daemon of the folder that the editor names.

use std::io::Write;
use std::net::Shutdown;
use std::path::{Path, PathBuf};

use lsp_types::Url;
use serde_json::{Value, json};

use super::client::{Connection, read_message};
use super::ledger::REQUEST_FAILED;
use super::reconnect;
use crate::model::{Context, Error, ErrorCode, Result};
use crate::protocol::framing::{Decoder, MAX_MESSAGE, encode, frame};
use crate::store::Home;
use crate::workspace::find_root;

pub fn relay(named_root: Option<&Path>, in_process: bool) -> Result<()> {
    // The root is in `initialize`. Whatever comes first, the server gets it byte for byte.
    let (mut decoder, mut read) = (Decoder::new(MAX_MESSAGE), Vec::new());
    let Some(first) = read_message(&mut std::io::stdin(), &mut decoder, &mut read) else { return Ok(()) };
    let first: Value = first.ok().and_then(|body| serde_json::from_slice(&body).ok()).unwrap_or_default();
    let folder = editor_folder(&first["params"]).unwrap_or_else(|| ".".into());
    let connect = |messages: &[u8]| {
        let root = find_root(named_root, &folder)?;
        Connection::open(&root, &Home::locate()?, Context::of_this_process(), in_process, messages)
    };
    let reconnects = first["params"]["initializationOptions"]["reconnect"] == true;
    let opening = if reconnects { encode(&first) } else { read };
    let mut connection = connect(&opening).inspect_err(|error| {
        let error = json!({ "code": REQUEST_FAILED, "message": error.message, "data": { "retry": false } });
        let _ = send(&encode(&json!({ "jsonrpc": "2.0", "id": first["id"], "error": error })));
    })?;
    if reconnects {
        return reconnect::relay(first, decoder, connection, connect);
    }

    let mut to_server = connection.stream.try_clone().map_err(Error::cannot("share the connection"))?;
    let (has_left, left) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let (mut input, mut read) = (std::io::stdin(), Vec::new());
        let is_exit = |body: &[u8]| {
            body.len() < 200 && serde_json::from_slice::<Value>(body).is_ok_and(|message| message["method"] == "exit")
        };
        while let Some(message) = read_message(&mut input, &mut decoder, &mut read) {
            if message.is_ok_and(|body| is_exit(&body)) {
                let _ = has_left.send(());
            }
            if to_server.write_all(&std::mem::take(&mut read)).is_err() {
                return;
            }
        }
        let _ = has_left.send(());
        let _ = to_server.shutdown(Shutdown::Write);
    });

    while let Some(body) = connection.receive() {
        if send(&frame(&body)).is_err() {
            return Ok(());
        }
    }
    if left.try_recv().is_ok() {
        return Ok(());
    }
    Err(Error::new(ErrorCode::Internal, "the daemon has stopped. Restart the language server in the editor"))
}

fn editor_folder(params: &Value) -> Option<PathBuf> {
    let uri = params["rootUri"].as_str().or(params["workspaceFolders"][0]["uri"].as_str());
    uri.and_then(|uri| Url::parse(uri).ok()?.to_file_path().ok())
        .or_else(|| params["rootPath"].as_str().map(PathBuf::from))
}

pub(super) fn send(bytes: &[u8]) -> std::io::Result<()> {
    let mut output = std::io::stdout().lock();
    output.write_all(bytes).and_then(|()| output.flush())
}
