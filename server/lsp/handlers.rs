//! The protocol's methods. Notifications are handled in order, so their handlers are quick and never wait for the client.

use std::sync::Arc;

use lsp_types::*;
use serde_json::{Value, json};
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::Result;

use super::document::Document;
use super::session::{Abilities, Session};
use crate::protocol::{self, TreeReport};

pub struct Backend(pub Arc<Session>);

impl Backend {
    pub async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.0.cancellations.lock().entry(params.token).or_default().cancel();
    }

    pub async fn tests(&self) -> Result<protocol::Document<TreeReport>> {
        Ok(self.0.tests().await)
    }

    fn edit(&self, uri: &Url, edit: impl FnOnce(&mut Document)) {
        if let Some(path) = self.0.path(uri) {
            self.0.documents.lock().get_mut(&path).map(edit);
            self.0.note_edit();
        }
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        if self.0.abilities.get_or_init(|| Abilities::of(&params)).wants_results {
            self.0.forward_results();
        }
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        };
        let capabilities = ServerCapabilities {
            text_document_sync: Some(sync.into()),
            code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
            hover_provider: Some(true.into()),
            code_action_provider: Some(true.into()),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: self.0.advertised_commands(),
                work_done_progress_options: WorkDoneProgressOptions { work_done_progress: Some(true) },
            }),
            experimental: Some(json!({ "root": self.0.server.workspace.root().path().to_string_lossy() })),
            ..Default::default()
        };
        let server_info = Some(ServerInfo { name: "tctx".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
        Ok(InitializeResult { capabilities, server_info })
    }

    /// The command line never sends this, and so costs no upkeep.
    async fn initialized(&self, _: InitializedParams) {
        self.0.server.workspace.welcome(&self.0.context, true);
        self.0.spawn(self.0.clone().keep_editor_current());
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.closed.cancel();
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        if let Some(path) = self.0.path(&uri) {
            let workspace = &self.0.server.workspace;
            let mut document = Document::open(uri, version, &text, workspace.root().read(&path));
            document.open_mark = Some(workspace.mark_open(path.clone()));
            workspace.lint_soon(&self.0.context, [path.clone()]);
            self.0.documents.lock().insert(path, document);
            self.0.note_edit();
        }
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let uri = &params.text_document.uri;
        let on_disk = self.0.path(uri).and_then(|path| self.0.server.workspace.root().read(&path));
        self.edit(uri, |document| {
            document.version = params.text_document.version;
            params.content_changes.into_iter().for_each(|change| document.change(change));
            on_disk.iter().for_each(|bytes| document.note_reload(bytes));
        });
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.edit(&params.text_document.uri, Document::mark_saved);
        self.0.server.workspace.lint_soon(&self.0.context, self.0.path(&params.text_document.uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        if let Some(path) = self.0.path(&params.text_document.uri) {
            self.0.documents.lock().remove(&path);
            self.0.lenses.lock().remove(&path);
            self.0.note_edit();
        }
    }

    // tower-lsp logs a warning for each of these unless it is handled.
    async fn did_change_configuration(&self, _: DidChangeConfigurationParams) {}

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {}

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        Ok(Some(self.0.code_lenses(&params.text_document.uri).await))
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        Ok(self.0.hover(&text_document.uri, position).await)
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        Ok(self.0.code_actions(params).await)
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        Ok(Some(self.0.execute(params).await))
    }
}
