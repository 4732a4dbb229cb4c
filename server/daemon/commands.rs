//! Sends commands to a root's daemon as an LSP client, one at a time.

use std::io::Write;
use std::os::unix::net::UnixStream;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Connection;
use crate::model::{Context, Error, ErrorCode, Result, Root, text_from_name};
use crate::protocol::ErrorReport;
use crate::protocol::framing::encode;
use crate::store::Home;

const COMMAND_ID: u32 = 2;
const TOKEN: &str = "command";

#[derive(Deserialize)]
struct Message {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    result: Option<Box<RawValue>>,
    error: Option<Value>,
}

pub struct Client {
    root: Root,
    home: Home,
    context: Context,
    in_process: bool,
    /// Opened by the first command, which goes out with the greeting.
    connection: Option<Connection>,
}

impl Client {
    pub fn new(root: Root, home: Home, in_process: bool) -> Client {
        Client { root, home, context: Context::of_this_process(), in_process, connection: None }
    }

    /// For a caller whose own folder means nothing.
    pub fn in_root(mut self) -> Client {
        self.context.folder = text_from_name(self.root.path().as_os_str());
        self
    }

    /// What to write to the stream to end the command's run. The report still comes.
    pub fn cancellation() -> Vec<u8> {
        encode(&json!({ "jsonrpc": "2.0", "method": "window/workDoneProgress/cancel", "params": { "token": TOKEN } }))
    }

    /// The first command settles whether each test is notified.
    pub fn send(&mut self, name: &str, request: &impl Serialize, wants_tests: bool) -> Result<&UnixStream> {
        let execute = json!({ "command": name, "arguments": [request], "workDoneToken": TOKEN });
        let execute = encode(
            &json!({ "jsonrpc": "2.0", "id": COMMAND_ID, "method": "workspace/executeCommand", "params": execute }),
        );
        let connection = match &mut self.connection {
            Some(connection) => {
                // If the daemon has gone, reading will tell.
                let _ = connection.stream.write_all(&execute);
                connection
            }
            none => {
                let initialize = json!({ "capabilities": {}, "initializationOptions": { "testResults": wants_tests } });
                let initialize =
                    encode(&json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": initialize }));
                let (context, first) = (self.context.clone(), [initialize, execute].concat());
                none.insert(Connection::open(&self.root, &self.home, context, self.in_process, &first)?)
            }
        };
        Ok(&connection.stream)
    }

    /// Waits for the document, which may be an error's. `notified` gets each notification's method and parameters.
    pub fn answer(&mut self, mut notified: impl FnMut(&str, &Value)) -> Result<Box<RawValue>> {
        while let Some(body) = self.connection.as_mut().and_then(Connection::receive) {
            let message: Message = serde_json::from_slice(&body).map_err(Error::cannot("read the daemon's answer"))?;
            match (message.method.as_deref(), message.result, message.error) {
                (Some(method), ..) => notified(method, &message.params),
                (None, Some(result), _) if message.id == Some(COMMAND_ID.into()) => return Ok(result),
                (None, _, Some(error)) => {
                    let said = error["message"].as_str().unwrap_or_default();
                    let log = self.home.daemon_folder(&self.root)?.join("log");
                    return Err(Error::new(
                        ErrorCode::Internal,
                        format!("the daemon failed: {said}. See {}", log.display()),
                    ));
                }
                _ => {}
            }
        }
        Err(Error::new(ErrorCode::Internal, "the daemon stopped before it answered. Try again"))
    }
}

pub fn parse<T: DeserializeOwned>(document: &RawValue) -> Result<T> {
    let unreadable = Error::cannot("read the daemon's answer");
    serde_json::from_str(document.get()).map_err(|cause| error_in(document).unwrap_or_else(|| unreadable(cause)))
}

pub fn unless_error(document: Box<RawValue>) -> Result<Box<RawValue>> {
    error_in(&document).map_or(Ok(document), Err)
}

fn error_in(document: &RawValue) -> Option<Error> {
    serde_json::from_str(document.get()).ok().map(|ErrorReport { error }| error)
}
