//! A small LSP client on `tctx lsp`. It speaks raw JSON, so that it shares no code with the server.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use serde_json::{Value, json};

use super::{DEADLINE, Project, items, text};

const REFRESH: &str = "workspace/codeLens/refresh";

/// Counts columns in UTF-16. It acknowledges the server's requests by itself, except questions to the user.
pub struct Editor<'a> {
    project: &'a Project,
    relay: Child,
    messages: Receiver<Value>,
    /// Messages that have arrived and that no wait has claimed.
    inbox: Vec<Value>,
    diagnostics: HashMap<String, Value>,
    /// The last request id or document version given out.
    counter: u64,
}

#[derive(Debug)]
pub struct Lens {
    pub line: u64,
    pub title: String,
    pub command: Value,
}

pub fn range(start: (u64, u64), end: (u64, u64)) -> Value {
    json!({"start": {"line": start.0, "character": start.1}, "end": {"line": end.0, "character": end.1}})
}

/// The connection.
impl<'a> Editor<'a> {
    /// An initialised editor whose workspace has been indexed.
    pub fn connect(project: &'a Project) -> Editor<'a> {
        let mut editor = Editor::spawn(project);
        editor.initialize(Value::Null);
        editor.execute("tctx.status", json!([]));
        editor
    }

    /// An editor that has not said anything yet.
    pub fn spawn(project: &'a Project) -> Editor<'a> {
        Editor::spawn_in(project, &project.root)
    }

    pub fn spawn_in(project: &'a Project, folder: &Path) -> Editor<'a> {
        let mut command = project.tctx_command(&["lsp"]);
        let mut relay = command.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(relay.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || std::iter::from_fn(|| read_message(&mut output)).try_for_each(|m| sender.send(m)));
        Editor { project, relay, messages, inbox: Vec::new(), diagnostics: HashMap::new(), counter: 0 }
    }

    /// Returns the server's answer.
    pub fn initialize(&mut self, options: Value) -> Value {
        let capabilities = json!({
            "workspace": {"codeLens": {"refreshSupport": true}, "executeCommand": {}},
            "window": {"workDoneProgress": true, "showMessage": {}},
            "textDocument": {
                "synchronization": {"didSave": true},
                "codeLens": {},
                "hover": {"contentFormat": ["markdown", "plaintext"]},
                "publishDiagnostics": {"relatedInformation": true},
                "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "source"]}}},
            },
        });
        let root = self.project.uri("");
        let parameters = json!({
            "processId": null,
            "clientInfo": {"name": "e2e"},
            "rootUri": root,
            "workspaceFolders": [{"uri": root, "name": "project"}],
            "capabilities": capabilities,
            "initializationOptions": options,
        });
        let result = self.request("initialize", parameters);
        self.notify("initialized", json!({}));
        result
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.relay.stdin.as_mut().unwrap().write_all(bytes).expect("tctx lsp closed its input");
    }

    pub fn hang_up(&mut self) {
        self.relay.stdin = None;
    }

    pub fn send_body(&mut self, body: &[u8]) {
        self.send_bytes(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_body(message.to_string().as_bytes());
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        self.send(json!({"method": method, "params": parameters}));
    }

    pub fn reply(&mut self, request: &Value, result: &Value) {
        self.send(json!({"id": request["id"], "result": result}));
    }

    /// Sends a request and returns its id.
    pub fn ask(&mut self, method: &str, parameters: Value) -> u64 {
        self.counter += 1;
        self.send(json!({"id": self.counter, "method": method, "params": parameters}));
        self.counter
    }

    /// The whole response to a request, be it a result or an error.
    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.wait_for("a response", |message| message["id"] == id && message.get("method").is_none())
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.ask(method, parameters);
        let mut response = self.response(id);
        assert!(response.get("error").is_none(), "{method} failed: {response}");
        response["result"].take()
    }

    #[track_caller]
    pub fn execute(&mut self, command: &str, arguments: Value) -> Value {
        self.request("workspace/executeCommand", json!({"command": command, "arguments": arguments}))
    }

    /// Claims the earliest message that is `wanted`, waiting for one if need be.
    #[track_caller]
    pub fn wait_for(&mut self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + DEADLINE;
        loop {
            if let Some(index) = self.inbox.iter().position(&wanted) {
                return self.inbox.remove(index);
            }
            self.receive(what, deadline);
        }
    }

    /// The unclaimed messages with a method that have arrived so far.
    pub fn received(&self, method: &str) -> Vec<&Value> {
        self.inbox.iter().filter(|message| message["method"] == method).collect()
    }

    /// Waits for `tctx lsp` to end and returns its exit code.
    pub fn exit_code(&mut self) -> Option<i32> {
        loop {
            match self.messages.recv_timeout(DEADLINE) {
                Ok(_) => {}
                Err(RecvTimeoutError::Disconnected) => return self.relay.wait().unwrap().code(),
                Err(RecvTimeoutError::Timeout) => panic!("tctx lsp did not end"),
            }
        }
    }

    #[track_caller]
    fn receive(&mut self, what: &str, deadline: Instant) {
        let message = match self.messages.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(message) => message,
            Err(error) => {
                let unclaimed: Vec<_> = self.inbox.iter().map(ToString::to_string).collect();
                panic!("waiting for {what}: {error}. Unclaimed messages:\n{}", unclaimed.join("\n"));
            }
        };
        match message["method"].as_str() {
            Some("textDocument/publishDiagnostics") => {
                let parameters = &message["params"];
                self.diagnostics.insert(text(&parameters["uri"]).to_owned(), parameters["diagnostics"].clone());
            }
            Some("window/showMessageRequest") | None => {}
            Some("window/showDocument") => self.reply(&message, &json!({"success": true})),
            Some(_) if message.get("id").is_some() => self.reply(&message, &Value::Null),
            Some(_) => {}
        }
        self.inbox.push(message);
    }
}

/// Documents, named by their path in the project.
impl Editor<'_> {
    pub fn document(&self, file: &str) -> Value {
        json!({"uri": self.project.uri(file)})
    }

    pub fn open(&mut self, file: &str) {
        let (uri, text) = (self.project.uri(file), self.project.read(file));
        let document = json!({"uri": uri, "languageId": "python", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    pub fn change(&mut self, file: &str, changes: Value) {
        self.counter += 1;
        let document = json!({"uri": self.project.uri(file), "version": self.counter});
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    }

    pub fn edit(&mut self, file: &str, start: (u64, u64), end: (u64, u64), text: &str) {
        self.change(file, json!([{"range": range(start, end), "text": text}]));
    }

    pub fn set_text(&mut self, file: &str, text: &str) {
        self.change(file, json!([{"text": text}]));
    }

    /// Says that the buffer was saved; the caller has written the file.
    pub fn saved(&mut self, file: &str) {
        self.notify("textDocument/didSave", json!({"textDocument": self.document(file)}));
    }

    pub fn close(&mut self, file: &str) {
        self.notify("textDocument/didClose", json!({"textDocument": self.document(file)}));
    }

    /// The lenses of the file and of its tests, from the top.
    #[track_caller]
    pub fn lenses(&mut self, file: &str) -> Vec<Lens> {
        self.lenses_with(file, "targets")
    }

    #[track_caller]
    pub fn function_lenses(&mut self, file: &str) -> Vec<Lens> {
        self.lenses_with(file, "functions")
    }

    #[track_caller]
    fn lenses_with(&mut self, file: &str, argument: &str) -> Vec<Lens> {
        let result = self.request("textDocument/codeLens", json!({"textDocument": self.document(file)}));
        let lens = |lens: &Value| Lens {
            line: lens["range"]["start"]["line"].as_u64().unwrap(),
            title: text(&lens["command"]["title"]).to_owned(),
            command: lens["command"].clone(),
        };
        let mut lenses: Vec<_> = result.as_array().into_iter().flatten().map(lens).collect();
        lenses.retain(|lens| lens.command["arguments"][0][argument].is_array());
        lenses.sort_by_key(|lens| lens.line);
        lenses
    }

    /// Waits until the lenses below the file's own start with these marks, and returns them. `?` is any mark.
    /// Like a real editor, it asks again only when the server says that they have changed.
    #[track_caller]
    pub fn await_marks(&mut self, file: &str, marks: &str) -> Vec<Lens> {
        loop {
            self.inbox.retain(|message| message["method"] != REFRESH);
            let mut lenses = self.lenses(file);
            lenses.retain(|lens| lens.line > 0);
            let fits = |(lens, mark): (&Lens, char)| mark == '?' || lens.title.starts_with(mark);
            if lenses.len() == marks.chars().count() && lenses.iter().zip(marks.chars()).all(fits) {
                return lenses;
            }
            self.await_refresh(&format!("the marks {marks} in {file}, which has {lenses:?}"));
        }
    }

    #[track_caller]
    pub fn await_refresh(&mut self, purpose: &str) {
        self.wait_for(&format!("a lens refresh, for {purpose}"), |message| message["method"] == REFRESH);
    }

    /// Waits until the diagnostics last published for the file are `wanted`, and returns them.
    #[track_caller]
    pub fn await_diagnostics(&mut self, file: &str, wanted: impl Fn(&[Value]) -> bool) -> Value {
        let (uri, deadline) = (self.project.uri(file), Instant::now() + DEADLINE);
        loop {
            match self.diagnostics.get(&uri) {
                Some(published) if wanted(items(published)) => return published.clone(),
                _ => self.receive(&format!("other diagnostics in {file}"), deadline),
            }
        }
    }

    /// The text of the hover at a position; empty if there is none.
    #[track_caller]
    pub fn hover(&mut self, file: &str, line: u64, character: u64) -> String {
        let position = json!({"line": line, "character": character});
        let hover =
            self.request("textDocument/hover", json!({"textDocument": self.document(file), "position": position}));
        hover.get("contents").map(ToString::to_string).unwrap_or_default()
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        let _ = self.relay.kill();
        let _ = self.relay.wait();
    }
}

/// Returns `None` at the end of the stream. Anything but well-formed messages is a fault of the server.
fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut length = None;
    loop {
        let line = output.by_ref().lines().next()?.ok()?;
        match line.split_once(": ") {
            None if line.is_empty() => break,
            Some(("Content-Length", number)) => length = number.parse().ok(),
            Some(("Content-Type", _)) => {}
            _ => panic!("tctx lsp wrote something that is no header: {line:?}"),
        }
    }
    let mut body = vec![0; length.expect("a message without a length")];
    output.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).expect("a message that is not JSON"))
}
