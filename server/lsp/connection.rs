//! Reads one client's messages and hands them to its `LspService`.
//!
//! This replaces tower-lsp's own loop, which lets notifications overtake each other, can deadlock when handlers wait for
//! the client, and ends the connection at the first malformed message.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::{FutureExt, SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::mpsc;
use tower_lsp::LspService;
use tower_lsp::jsonrpc::{self, Id, Request, Response};
use tower_service::Service;

use super::Server;
use super::handlers::Backend;
use super::session::Session;
use crate::protocol::framing::{Decoder, MAX_MESSAGE, encode, frame};
use crate::protocol::{HELLO, Hello, STOP, TESTS};

struct Reader {
    stream: OwnedReadHalf,
    decoder: Decoder,
    buffer: Box<[u8]>,
}

enum Incoming {
    Request(Request),
    Reply(Response),
    Malformed(Response),
}

pub async fn serve(server: Server, stream: UnixStream) {
    let (stream, mut writer) = stream.into_split();
    let mut reader = Reader { stream, decoder: Decoder::new(MAX_MESSAGE), buffer: vec![0; 1 << 14].into() };
    let Some(Incoming::Request(first)) = reader.next().await else { return };
    let (method, id, params) = first.into_parts();
    let hello: Hello = params.and_then(|params| serde_json::from_value(params).ok()).unwrap_or_default();
    let is_welcome = method == HELLO && hello.build == server.build;
    let _ = writer.write_all(&encode(&Response::from_ok(id.unwrap_or_default(), is_welcome.into()))).await;
    if !is_welcome {
        if method == HELLO || method == STOP {
            server.stopping.cancel();
            // The connection closes with the process, which tells the client that it may start another.
            std::future::pending::<()>().await;
        }
        return;
    }

    let (outbox, mut outgoing) = mpsc::unbounded_channel::<Vec<u8>>();
    let mut session = None;
    let build = LspService::build(|client| {
        Backend(session.insert(Session::new(server, client, Arc::new(hello.context))).clone())
    });
    let build = build.custom_method("window/workDoneProgress/cancel", Backend::cancel_progress);
    let (mut service, socket) = build.custom_method(TESTS, Backend::tests).finish();
    let _closed = session.map(|session| session.closed.clone().drop_guard());
    let (mut from_server, mut replies) = socket.split();

    // An empty message ends the writer, after all that came before it.
    let writing = tokio::spawn(async move {
        loop {
            let message = tokio::select! {
                // A notification that a handler sent comes before that handler's reply.
                biased;
                Some(request) = from_server.next() => encode(&request),
                message = outgoing.recv() => message.unwrap_or_default(),
            };
            if message.is_empty() || writer.write_all(&message).await.is_err() {
                break;
            }
        }
    });

    while let Some(incoming) = reader.next().await {
        let request = match incoming {
            Incoming::Request(request) => request,
            Incoming::Reply(reply) => {
                let _ = AssertUnwindSafe(replies.send(reply)).catch_unwind().await;
                continue;
            }
            Incoming::Malformed(error) => {
                let _ = outbox.send(encode(&error));
                continue;
            }
        };
        if request.method() == "exit" || std::future::poll_fn(|context| service.poll_ready(context)).await.is_err() {
            break;
        }
        let (id, outbox) = (request.id().cloned(), outbox.clone());
        let is_in_order = id.is_none() || matches!(request.method(), "initialize" | "shutdown");
        let is_command = request.method() == "workspace/executeCommand";
        let handling = AssertUnwindSafe(service.call(request)).catch_unwind().map(move |handled| {
            let panicked = || id.map(|id| Response::from_error(id, jsonrpc::Error::internal_error()));
            if let Some(response) = handled.map_or_else(|_| panicked(), |response| response.ok().flatten()) {
                let _ = outbox.send(if is_command { with_document(&response) } else { encode(&response) });
            }
        });
        if is_in_order { handling.await } else { drop(tokio::spawn(handling)) }
    }
    let _ = outbox.send(Vec::new());
    let _ = writing.await;
}

/// The reply to a command, whose result is the text of its document.
fn with_document(response: &Response) -> Vec<u8> {
    let Some(Value::String(document)) = response.result() else { return encode(response) };
    frame(format!(r#"{{"jsonrpc":"2.0","result":{document},"id":{}}}"#, json!(response.id())).as_bytes())
}

impl Reader {
    async fn next(&mut self) -> Option<Incoming> {
        loop {
            if let Some(body) = self.decoder.take() {
                let message = body.and_then(|body| {
                    serde_json::from_slice(&body).map_err(|error| format!("a message is not JSON: {error}"))
                });
                return Some(
                    message
                        .map_or_else(|problem| malformed(Id::Null, jsonrpc::Error::parse_error(), problem), classify),
                );
            }
            let count = self.stream.read(&mut self.buffer).await.ok().filter(|&count| count > 0)?;
            self.decoder.feed(&self.buffer[..count]);
        }
    }
}

fn classify(mut message: Value) -> Incoming {
    let id = message.get("id").and_then(|id| serde_json::from_value(id.clone()).ok()).unwrap_or(Id::Null);
    let invalid = |id, error: serde_json::Error| {
        malformed(id, jsonrpc::Error::invalid_request(), format!("a message is not JSON-RPC: {error}"))
    };
    if message.get("method").is_none() && (message.get("result").is_some() || message.get("error").is_some()) {
        // The id of a reply is one of ours, so an error must not carry it.
        return serde_json::from_value(message).map_or_else(|error| invalid(Id::Null, error), Incoming::Reply);
    }
    // Clients send `null` or `{}` where tower-lsp insists on nothing.
    let takes_nothing = |method: &Value| method == "shutdown" || method == TESTS;
    if let Some(fields) = message.as_object_mut().filter(|fields| fields.get("method").is_some_and(takes_nothing)) {
        fields.remove("params");
    }
    serde_json::from_value(message).map_or_else(|error| invalid(id, error), Incoming::Request)
}

fn malformed(id: Id, error: jsonrpc::Error, problem: String) -> Incoming {
    tracing::warn!("{problem}");
    Incoming::Malformed(Response::from_error(id, jsonrpc::Error { message: problem.into(), ..error }))
}
