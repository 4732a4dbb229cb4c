//! `tctx mcp`: the daemon's commands as tools of the Model Context Protocol, with short answers.

mod roots;
mod tools;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, InputRequest,
    InputRequiredResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{oneshot, watch};

use self::roots::Surroundings;
use self::tools::{Call, TOOLS};
use crate::daemon::Client;
use crate::model::{Error, ErrorCode, Result, Root};
use crate::reports::{self, Length};
use crate::store::Home;
use crate::workspace;

/// A client that offers roots may still never send them.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(5);
/// Clients end a call that has shown no progress for a while, and one test can take minutes.
const HEARTBEAT: Duration = Duration::from_secs(10);
const ROOTS: &str = "roots";

/// Serves on stdio until the client leaves.
pub fn serve(given: Option<PathBuf>, in_process: bool) -> Result<()> {
    console::set_colors_enabled(false);
    console::set_colors_enabled_stderr(false);
    let server = Server { given, in_process, home: Home::locate()?, last: Mutex::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(Error::cannot("start the server"))?;
    let served = runtime.block_on(async {
        let service = server.serve(rmcp::transport::stdio()).await.map_err(Error::cannot("greet the MCP client"))?;
        service.waiting().await.map(drop).map_err(Error::cannot("serve the MCP client"))
    });
    // In this process, the runners must be ended. A read of stdin would hold up a plain shutdown.
    runtime.shutdown_timeout(if in_process { ROOTS_TIMEOUT } else { Duration::ZERO });
    served
}

struct Server {
    given: Option<PathBuf>,
    in_process: bool,
    home: Home,
    last: Mutex<Option<Root>>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tctx", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.txt"))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(TOOLS.clone()))
    }

    /// A failing test is an answer. Only a call that has none is an error.
    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("there is no tool `{}`", params.name), None);
        let tool = TOOLS.iter().find(|tool| tool.name == params.name).ok_or_else(unknown)?;
        let answer = match Call::new(tool, params.arguments.clone().unwrap_or_default()) {
            Ok(Some(call)) => match offered_roots(&params, &context).await {
                Some(offered) => self.answer(call, offered, &context).await,
                None => {
                    let asked = [(ROOTS.into(), InputRequest::ListRoots(Default::default()))];
                    return Ok(InputRequiredResult::from_input_requests(asked.into()).into());
                }
            },
            Ok(None) => {
                let page = reports::workspaces(&workspace::workspaces(&self.home));
                Ok(page.render(Length::Short { whole: "tctx --full workspaces" }))
            }
            Err(error) => Err(error),
        };
        let result = match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => {
                let text = reports::error(&error).render(Length::Short { whole: "tctx --full doctor" });
                CallToolResult::error(vec![ContentBlock::text(text)])
            }
        };
        Ok(result.into())
    }
}

impl Server {
    async fn answer(&self, call: Call, offered: Vec<String>, context: &RequestContext<RoleServer>) -> Result<String> {
        let (given, last, home) = (self.given.clone(), self.last.lock().clone(), self.home.clone());
        let root = Surroundings { given, last, offered, home }.root_of(&call)?;
        let name = root.path().display().to_string();
        let document = self.ask(&root, &call, context).await?;
        let page = (call.draw)(&document).map_err(|error| match error.code {
            ErrorCode::UntrustedRoot => {
                let command = shlex::try_join(["tctx", "--root", &name, "register"]).unwrap_or_default();
                let message = format!(
                    "{name} is not trusted, and its tests are code. Ask the user to trust it with `{command}`. \
                     `tctx authorize-worktrees` in a trusted checkout covers that repository's work trees"
                );
                Error { message, ..error }
            }
            _ => Error { message: format!("in {name}: {}", error.message), ..error },
        });
        *self.last.lock() = Some(root);
        Ok(page?.within(&name).render(Length::Short { whole: &call.in_full(&name) }))
    }

    /// Passes progress on, and a cancellation back.
    async fn ask(&self, root: &Root, call: &Call, context: &RequestContext<RoleServer>) -> Result<Box<RawValue>> {
        let mut client = Client::new(root.clone(), self.home.clone(), self.in_process).in_root();
        let (command, request) = (call.command, call.request.clone());
        let ((opened, stream), (reports, mut latest)) = (oneshot::channel(), watch::channel(String::from("starting")));
        // The server that `--no-daemon` starts has a runtime of its own, which cannot live on a thread of this one.
        let (answered, mut answer) = oneshot::channel();
        let calling = std::thread::spawn(move || {
            let sent = client.send(command, &request, false).map(|stream| drop(opened.send(stream.try_clone())));
            let notified = |_: &str, params: &Value| {
                if let Some(message) =
                    params["value"]["message"].as_str().filter(|_| params["value"]["kind"] == "report")
                {
                    reports.send_replace(message.into());
                }
            };
            let _ = answered.send(sent.and_then(|()| client.answer(notified)));
        });
        tokio::task::spawn_blocking(move || calling.join());

        let mut count = 0.0;
        loop {
            tokio::select! {
                document = &mut answer => return document.map_err(Error::cannot("hear from the daemon"))?,
                () = context.ct.cancelled() => {
                    if let Ok(Ok(mut stream)) = stream.await {
                        let _ = stream.write_all(&Client::cancellation());
                    }
                    return Err(Error::new(ErrorCode::InvalidRequest, "the call was cancelled. What had finished is kept"));
                }
                Ok(()) = latest.changed() => {}
                () = tokio::time::sleep(HEARTBEAT) => {}
            }
            if let Some(token) = context.meta.get_progress_token() {
                // It must grow with each notification, which no count of tests does.
                count += 1.0;
                let message = latest.borrow_and_update().clone();
                let _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, count).with_message(message))
                    .await;
            }
        }
    }
}

/// The URIs of the client's roots. Nothing if it must be asked for them in a reply, as the latest protocol has it.
#[expect(deprecated, reason = "clients still offer roots")]
async fn offered_roots(params: &CallToolRequestParams, context: &RequestContext<RoleServer>) -> Option<Vec<String>> {
    let listed = if context.client_capabilities().is_none_or(|client| client.roots.is_none()) {
        None
    } else if context
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
    {
        params.input_responses.as_ref()?.get(ROOTS).and_then(|listed| serde_json::from_value(listed.clone()).ok())
    } else {
        tokio::time::timeout(ROOTS_TIMEOUT, context.peer.list_roots()).await.ok().and_then(Result::ok)
    };
    Some(listed.into_iter().flat_map(|listed| listed.roots).map(|root| root.uri).collect())
}
