//! One client's state, and the task that keeps what an editor shows up to date.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lsp_types::notification::Notification;
use lsp_types::{CodeLens, InitializeParams, MessageActionItem, MessageType, ProgressToken, Url};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tower_lsp::Client;

use super::Server;
use super::diagnostics::Published;
use super::document::Document;
use super::progress::Task;
use super::tree::Told;
use crate::model::{Context, FilePath, Result};
use crate::protocol::{TEST_RESULT, TestReport, count};
use crate::workspace::{Buffer, Editor, Mark};

/// While tests end by the hundred, an editor is told no more often than this.
pub const PACE: Duration = Duration::from_millis(40);
const TRUST: &str = "Trust";

pub struct Session {
    pub server: Server,
    pub client: Client,
    pub context: Arc<Context>,
    pub abilities: OnceLock<Abilities>,
    pub documents: Mutex<FxHashMap<FilePath, Document>>,
    /// Told when a document has changed.
    pub edited: Notify,
    /// The same, for the tree of tests.
    pub edits: watch::Sender<()>,
    pub told: tokio::sync::Mutex<Told>,
    /// By the progress token that can cancel each.
    pub cancellations: Mutex<HashMap<ProgressToken, CancellationToken>>,
    pub closed: CancellationToken,
    /// The lenses that the editor has, or has been told to fetch.
    pub lenses: Mutex<FxHashMap<FilePath, Vec<CodeLens>>>,
    /// The last run that this client started without waiting for it.
    pub last_run: Mutex<Option<crate::protocol::RunRequest>>,
    /// The last report that it was shown as a file.
    pub shown: Mutex<Option<tempfile::NamedTempFile>>,
    editor: OnceLock<Editor>,
}

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    /// It described what it can do with documents, and lenses were not among it.
    pub lacks_lenses: bool,
    pub refreshes_lenses: bool,
    pub shows_progress: bool,
    pub wants_results: bool,
    /// Its user has turned off the lenses and hovers of functions.
    pub declines_functions: bool,
    pub wants_overview: bool,
    /// It shows neither a command's result nor its error, and no capability says so.
    pub drops_answers: bool,
}

impl Abilities {
    pub fn of(params: &InitializeParams) -> Abilities {
        let capabilities = &params.capabilities;
        let lacks_lenses = capabilities.text_document.as_ref().is_some_and(|documents| documents.code_lens.is_none());
        let refresh =
            capabilities.workspace.as_ref().and_then(|workspace| workspace.code_lens.as_ref()?.refresh_support);
        let option = |name: &str| params.initialization_options.as_ref()?.get(name)?.as_bool();
        Abilities {
            lacks_lenses: lacks_lenses && refresh != Some(true),
            refreshes_lenses: refresh.unwrap_or(!lacks_lenses),
            shows_progress: capabilities.window.as_ref().and_then(|window| window.work_done_progress) == Some(true),
            wants_results: option("testResults") == Some(true),
            declines_functions: option("functionLenses") == Some(false),
            wants_overview: option("overview") == Some(true),
            drops_answers: params.client_info.as_ref().is_some_and(|client| client.name == "helix"),
        }
    }
}

enum TestResultNotification {}

impl Notification for TestResultNotification {
    type Params = Arc<TestReport>;
    const METHOD: &'static str = TEST_RESULT;
}

impl Session {
    pub fn new(server: Server, client: Client, context: Arc<Context>) -> Arc<Session> {
        server.workspace.welcome(&context, false);
        let (abilities, documents, edited, cancellations, closed, lenses, editor) = Default::default();
        Arc::new(Session {
            server,
            client,
            context,
            abilities,
            documents,
            edited,
            edits: watch::Sender::new(()),
            told: Default::default(),
            cancellations,
            closed,
            lenses,
            last_run: Mutex::default(),
            shown: Mutex::default(),
            editor,
        })
    }

    pub fn abilities(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    pub fn note_edit(&self) {
        self.edited.notify_one();
        self.edits.send_replace(());
    }

    pub fn editor(&self) -> &Editor {
        self.editor.get_or_init(|| self.server.workspace.editor(self.context.clone()))
    }

    pub fn path(&self, uri: &Url) -> Option<FilePath> {
        Some(self.server.workspace.key(&uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?))
    }

    /// An open file keeps the spelling that the editor gave it.
    pub fn uri(&self, path: &FilePath) -> Option<Url> {
        let open = self.documents.lock().get(path).map(|document| document.uri.clone());
        open.or_else(|| Url::from_file_path(self.server.workspace.root().absolute(path)).ok())
    }

    pub fn text(&self, path: &FilePath) -> ropey::Rope {
        let open = self.documents.lock().get(path).map(|document| document.text.clone());
        open.unwrap_or_else(|| self.server.workspace.root().text(path).into())
    }

    pub fn buffers(&self) -> FxHashMap<FilePath, Buffer> {
        let buffer = |(path, document): (&FilePath, &mut Document)| {
            (path.clone(), document.buffer(&self.server.workspace, path))
        };
        tokio::task::block_in_place(|| self.documents.lock().iter_mut().map(buffer).collect())
    }

    pub async fn marks(&self, path: &FilePath, explain: bool) -> Result<Vec<Mark>> {
        self.editor().marks(path, &self.buffers(), explain).await
    }

    /// Runs until the client leaves.
    pub fn spawn(self: &Arc<Self>, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(task));
    }

    pub fn forward_results(self: &Arc<Self>) {
        let (client, mut results) = (self.client.clone(), self.server.workspace.results());
        self.spawn(async move {
            loop {
                match results.recv().await {
                    Ok(result) => client.send_notification::<TestResultNotification>(result).await,
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => break,
                }
            }
        });
    }

    pub async fn keep_editor_current(self: Arc<Self>) {
        self.show_indexing().await;
        self.spawn(self.clone().offer_trust());
        let (mut changes, mut published) = (self.server.workspace.changes(), Published::default());
        loop {
            let marks = self.refresh_lenses().await;
            self.publish_diagnostics(&marks, &mut published).await;
            let paced = tokio::time::sleep(PACE);
            tokio::select! {
                _ = changes.changed() => paced.await,
                () = self.edited.notified() => {}
            }
            changes.mark_unchanged();
        }
    }

    async fn show_indexing(self: &Arc<Self>) {
        let mut indexing = self.server.workspace.indexing();
        let task = Task::begin(self, None, "Indexing", None);
        while let now = { indexing.borrow_and_update().clone() }
            && !now.ready
        {
            task.report(format!("{} of {}", now.done, count(now.total, "source file")), now.done, now.total);
            if indexing.changed().await.is_err() {
                break;
            }
        }
        task.end(None).await;
    }

    async fn offer_trust(self: Arc<Self>) {
        let workspace = &self.server.workspace;
        if workspace.is_trusted() || !workspace.has_units() {
            return;
        }
        let question =
            format!("tctx has only read {}. Trust it to run its tests and linters?", workspace.root().path().display());
        let actions =
            [TRUST, "Not now"].map(|title| MessageActionItem { title: title.into(), properties: HashMap::new() });
        match self.client.show_message_request(MessageType::INFO, &question, Some(actions.into())).await {
            Ok(Some(answer)) if answer.title == TRUST => {
                if let Err(error) = workspace.set_trusted(true) {
                    self.show_error(&error.message).await;
                }
            }
            Ok(_) => {}
            Err(_) => {
                self.client
                    .show_message(MessageType::INFO, format!("{question} Then run a test, or `tctx register`."))
                    .await
            }
        }
    }

    /// In one line, since more make some editors stop for a key.
    pub async fn show_error(&self, message: &str) {
        self.client
            .show_message(
                MessageType::ERROR,
                format!("tctx: {}", message.split_whitespace().collect::<Vec<_>>().join(" ")),
            )
            .await;
    }
}
