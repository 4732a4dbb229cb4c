//! Shows a command's answer to an editor that would drop it: one line as a message, and more as a file.

use std::io::Write;
use std::sync::Arc;

use lsp_types::{ExecuteCommandParams, MessageType, ShowDocumentParams, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::session::Session;
use crate::model::{Error, Result};
use crate::protocol::{OutputReport, PlacesReport, WaitReport, command, shortcut};
use crate::reports::{self, GraphFormat, Length, Page, inert};
use crate::store::Home;

impl Session {
    pub async fn execute_and_show(self: Arc<Self>, params: ExecuteCommandParams) {
        let name = params.command.clone();
        let shown = async { self.show(&name, &text_of(&name, &self.dispatch(params).await?)?).await };
        if let Err(error) = shown.await {
            self.show_error(&error.message).await;
        }
    }

    async fn show(&self, name: &str, text: &str) -> Result<()> {
        match text.lines().count() {
            0 => {}
            1 => self.client.show_message(MessageType::INFO, format!("tctx: {}", text.trim())).await,
            _ => {
                let uri = self.write_report(name, text)?;
                // Without the focus it opens in a split, and leaves the user's file in view.
                let params =
                    ShowDocumentParams { uri: uri.clone(), external: None, take_focus: Some(false), selection: None };
                if self.client.show_document(params).await != Ok(true) {
                    return Err(Error::cannot("show the report")(format!("open {uri} yourself")));
                }
            }
        }
        Ok(())
    }

    /// Each has a new name, since the editor would not read an open file again. It replaces the one before.
    fn write_report(&self, name: &str, text: &str) -> Result<Url> {
        let folder = Home::locate()?.folder("shown")?;
        let prefix = format!("{}-", name.trim_start_matches("tctx.").trim_start_matches("show").to_lowercase());
        let file = tempfile::Builder::new().prefix(&prefix).suffix(".txt").tempfile_in(folder);
        let file = file.and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file));
        let file = file.map_err(Error::cannot("write the report"))?;
        let uri =
            Url::from_file_path(file.path()).map_err(|()| Error::cannot("show the report")("its path is relative"));
        *self.shown.lock() = Some(file);
        uri
    }
}

/// What the command line would print.
fn text_of(name: &str, document: &str) -> Result<String> {
    fn read<T: DeserializeOwned>(answer: Value) -> Result<T> {
        serde_json::from_value(answer).map_err(Error::cannot("read the report"))
    }
    fn page<T: DeserializeOwned>(answer: Value, page: impl Fn(&T) -> Page) -> Result<String> {
        Ok(console::strip_ansi_codes(&page(&read(answer)?).render(Length::Full)).into_owned())
    }
    let answer: Value = serde_json::from_str(document).map_err(Error::cannot("read the report"))?;
    match name {
        // The run says how it ended.
        _ if answer["started"] == true => Ok(String::new()),
        shortcut::STOP_RUNS => Ok(if answer["stopped"] == 0 { "this editor has no run under way" } else { "" }.into()),
        shortcut::SHOW_OUTPUT => read(answer).map(|OutputReport { text }| text),
        shortcut::SHOW_FAILURES | shortcut::SHOW_AFFECTED => {
            let PlacesReport { summary, places } = read(answer)?;
            let lines = places.iter().map(|place| format!("{}:{} {}\n", inert(&place.file), place.line, place.text));
            Ok(format!("{summary}\n{}", lines.collect::<String>()))
        }
        command::WAIT => {
            read(answer).map(|WaitReport { batch }| format!("the latest batch of saves is number {batch}"))
        }
        command::RUN => page(answer, reports::run),
        command::AFFECTED => page(answer, reports::affected),
        command::GRAPH => page(answer, |report| reports::graph(report, GraphFormat::Text)),
        command::EXPLAIN => page(answer, reports::explain),
        command::LINT => page(answer, reports::lint),
        command::STATUS => page(answer, reports::status),
        command::DOCTOR => page(answer, reports::doctor),
        command::SYNC => page(answer, reports::sync),
        command::INVALIDATE => page(answer, reports::invalidate),
        command::WORKSPACES => page(answer, reports::workspaces),
        command::REGISTER | command::UNREGISTER => page(answer, reports::trust),
        command::AUDIT => page(answer, reports::audit),
        command::AUTHORIZE_WORKTREES => page(answer, reports::worktrees),
        command::CACHE_EXPORT => page(answer, reports::export),
        command::CACHE_IMPORT => page(answer, reports::import),
        command::PROFILE => page(answer, reports::profile),
        _ => Ok(answer.to_string()),
    }
}
