//! What the relay notes of an editor's session, so that the session can outlive a daemon.

use std::collections::{BTreeMap, HashSet};

use lsp_types::{DidChangeTextDocumentParams, DidOpenTextDocumentParams, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lsp::Document;
use crate::protocol::DISCONNECTED;

pub const REQUEST_FAILED: i32 = -32803;
/// Of the relay's own requests, whose answers it keeps to itself.
const OWN_ID: &str = "tctx/relay";

pub struct Ledger {
    initialize: Value,
    documents: BTreeMap<Url, Document>,
    /// The editor's requests that have no answer yet, by id.
    waiting: Vec<Value>,
    /// The same for the daemon's.
    asked: Vec<Value>,
    with_diagnostics: HashSet<String>,
    progress: Vec<Value>,
}

impl Ledger {
    pub fn new(initialize: Value) -> Ledger {
        let (documents, asked, with_diagnostics, progress) = Default::default();
        Ledger { waiting: vec![initialize["id"].clone()], initialize, documents, asked, with_diagnostics, progress }
    }

    /// Returns false for an answer that the present daemon has not asked for.
    pub fn note_editor(&mut self, message: &Value) -> bool {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (None, Some(id)) => return remove(&mut self.asked, id),
            (Some(_), Some(id)) => self.waiting.push(id.clone()),
            (Some("textDocument/didOpen"), _) => {
                if let Ok(DidOpenTextDocumentParams { text_document: it }) = Deserialize::deserialize(params) {
                    self.documents.insert(it.uri.clone(), Document::open(it.uri, it.version, &it.text, None));
                }
            }
            (Some("textDocument/didChange"), _) => {
                if let Ok(DidChangeTextDocumentParams { text_document, content_changes }) =
                    Deserialize::deserialize(params)
                    && let Some(document) = self.documents.get_mut(&text_document.uri)
                {
                    document.version = text_document.version;
                    content_changes.into_iter().for_each(|change| document.change(change));
                }
            }
            (Some("textDocument/didClose"), _) => {
                if let Ok(uri) = Url::deserialize(&params["textDocument"]["uri"]) {
                    self.documents.remove(&uri);
                }
            }
            _ => {}
        }
        true
    }

    /// Returns false for what the editor must not see.
    pub fn note_daemon(&mut self, message: &Value) -> bool {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (None, Some(id)) if id == OWN_ID => return false,
            (None, Some(id)) => drop(remove(&mut self.waiting, id)),
            (Some(_), Some(id)) => self.asked.push(id.clone()),
            (Some("textDocument/publishDiagnostics"), _) => {
                let uri = params["uri"].as_str().unwrap_or_default();
                match params["diagnostics"].get(0) {
                    Some(_) => self.with_diagnostics.insert(uri.into()),
                    None => self.with_diagnostics.remove(uri),
                };
            }
            (Some("$/progress"), _) => match params["value"]["kind"].as_str() {
                Some("begin") => self.progress.push(params["token"].clone()),
                Some("end") => drop(remove(&mut self.progress, &params["token"])),
                _ => {}
            },
            _ => {}
        }
        true
    }

    pub fn is_initialized(&self) -> bool {
        !self.waiting.contains(&self.initialize["id"])
    }

    /// The messages that take from the editor's screen all that a daemon has put there, and say why.
    pub fn withdraw(&mut self, why: &str) -> Vec<Value> {
        self.asked.clear();
        let error = json!({ "code": REQUEST_FAILED, "message": why });
        let failed = self.waiting.drain(..).map(|id| json!({ "jsonrpc": "2.0", "id": id, "error": error }));
        let clear = |uri| notification("textDocument/publishDiagnostics", json!({ "uri": uri, "diagnostics": [] }));
        let end = |token| notification("$/progress", json!({ "token": token, "value": { "kind": "end" } }));
        let mut messages: Vec<Value> =
            failed.chain(self.with_diagnostics.drain().map(clear)).chain(self.progress.drain(..).map(end)).collect();
        if self.initialize["params"]["capabilities"]["workspace"]["codeLens"]["refreshSupport"] == true {
            messages.push(json!({ "jsonrpc": "2.0", "id": OWN_ID, "method": "workspace/codeLens/refresh" }));
        }
        messages.push(notification(DISCONNECTED, json!({})));
        messages.push(notification("window/showMessage", json!({ "type": 2, "message": format!("tctx: {why}") })));
        messages
    }

    /// The messages that bring a new daemon to where the last one was.
    pub fn replay(&self) -> Vec<Value> {
        let mut initialize = self.initialize.clone();
        initialize["id"] = OWN_ID.into();
        let open = |Document { uri, version, text, .. }: &Document| {
            let document = json!({ "uri": uri, "languageId": "", "version": version, "text": text.to_string() });
            notification("textDocument/didOpen", json!({ "textDocument": document }))
        };
        // The documents come first, or the first marks would take no account of their unsaved edits.
        let documents = self.documents.values().map(open);
        [initialize].into_iter().chain(documents).chain([notification("initialized", json!({}))]).collect()
    }

    /// The answer to a request, while there is no daemon.
    pub fn answer_nothing(&mut self, id: &Value) -> Value {
        remove(&mut self.waiting, id);
        json!({ "jsonrpc": "2.0", "id": id, "result": null })
    }
}

fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

fn remove(values: &mut Vec<Value>, value: &Value) -> bool {
    values.iter().position(|other| other == value).map(|at| values.swap_remove(at)).is_some()
}
