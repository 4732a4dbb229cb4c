//! `workspace/executeCommand`: each command takes one optional object and returns a versioned document.

use std::sync::Arc;

use lsp_types::{ExecuteCommandParams, ProgressToken};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::progress::Task;
use super::session::Session;
use crate::model::{Error, ErrorCode, Result, Status};
use crate::protocol::{
    AuditRequest, Document, DropInRequest, ErrorReport, ProfileReport, ProfileRequest, RunReport, RunRequest,
    SyncRequest, WaitReport, WaitRequest, command, count, shortcut,
};
use crate::workspace::Progress;

impl Session {
    /// An error is an ordinary result, so that a program gets the same document as from the command line.
    ///
    /// It is returned as text, which the connection puts into the reply as it is: a large one is slow to make as a `Value`.
    pub async fn execute(self: &Arc<Self>, params: ExecuteCommandParams) -> Value {
        if self.abilities().drops_answers {
            self.spawn(self.clone().execute_and_show(params));
            return Value::Null;
        }
        self.dispatch(params).await.or_else(|error| document(ErrorReport { error })).map_or(Value::Null, Value::String)
    }

    pub async fn dispatch(self: &Arc<Self>, params: ExecuteCommandParams) -> Result<String> {
        let (workspace, context) = (&self.server.workspace, &self.context);
        let (arguments, token) = (params.arguments, params.work_done_progress_params.work_done_token);
        match &*params.command {
            command::RUN => self.run(request(arguments)?, token).await,
            command::AUDIT => self.audit(request(arguments)?, token).await,
            command::DROP_IN => self.drop_in(request(arguments)?, token).await,
            command::PROFILE => self.profile(request(arguments)?, token).await,
            command::AFFECTED => document(workspace.affected(context, &request(arguments)?).await?),
            command::GRAPH => document(workspace.graph(context, &request(arguments)?)?),
            command::EXPLAIN => document(workspace.explain(context, &request(arguments)?).await?),
            command::LINT => document(workspace.lint(context, &request(arguments)?).await?),
            command::STATUS => document(workspace.status(context).await?),
            command::DOCTOR => document(workspace.doctor(context).await),
            command::SYNC => {
                let (SyncRequest { settle }, report) = (request(arguments)?, workspace.sync()?);
                if settle {
                    self.server.stopping.run_until_cancelled(workspace.settle()).await;
                }
                document(report)
            }
            command::WAIT => {
                let WaitRequest { after } = request(arguments)?;
                let batch = self.closed.run_until_cancelled(workspace.next_batch(after)).await;
                document(WaitReport { batch: batch.or(after).unwrap_or_default() })
            }
            command::INVALIDATE => document(workspace.invalidate(context, &request(arguments)?).await?),
            command::WORKSPACES => document(workspace.workspaces()),
            name @ (command::REGISTER | command::UNREGISTER) => {
                workspace.set_trusted(name == command::REGISTER)?;
                document(workspace.trust_report())
            }
            command::AUTHORIZE_WORKTREES => document(workspace.authorize_worktrees(&request(arguments)?)?),
            command::CACHE_EXPORT => document(workspace.export(context, &request(arguments)?)?),
            command::CACHE_IMPORT => document(workspace.import(context, &request(arguments)?).await?),
            name if shortcut::ALL.contains(&name) => self.shortcut(name, &arguments).await,
            #[cfg(debug_assertions)]
            "tctx.panic" => workspace.panic_under_lock(),
            name => {
                let error = Error::new(
                    ErrorCode::InvalidRequest,
                    format!("there is no command `{name}`. Use one of the candidates"),
                );
                Err(Error { candidates: command::ALL.iter().map(|&name| name.into()).collect(), ..error })
            }
        }
    }

    /// The run has a task of its own: it must store what it finished even if this request is cancelled, and it goes on if
    /// the client only goes away.
    pub async fn run(self: &Arc<Self>, request: RunRequest, token: Option<ProgressToken>) -> Result<String> {
        let (session, cancel, waits) = (self.clone(), self.server.stopping.child_token(), request.wait != Some(false));
        let on_drop = cancel.clone().drop_guard();
        if !waits {
            *self.last_run.lock() = Some(request.clone());
        }
        let running = self.server.runs.spawn(async move {
            let task = Task::begin(&session, token, "Testing", Some(&cancel));
            let report = session.run_with_progress(request, &task, &cancel).await;
            let ended = task.end(report.as_ref().ok().map(RunReport::tally)).await;
            if !waits {
                let (teller, outcome) = (session.clone(), report.clone());
                // The end of the progress would wipe an earlier message from Helix's screen.
                session.spawn(async move {
                    ended.cancelled().await;
                    teller.tell_outcome(&outcome).await;
                });
            }
            report
        });
        let report = if waits { Some(running.await) } else { None };
        on_drop.disarm();
        match report {
            Some(report) => document(report.map_err(Error::cannot("finish the run"))??),
            None => document(json!({ "started": true })),
        }
    }

    async fn audit(self: &Arc<Self>, request: AuditRequest, token: Option<ProgressToken>) -> Result<String> {
        self.apart("audit", |session, cancel| async move {
            let task = Task::begin(&session, token, "Auditing", Some(&cancel));
            let observer = session.follow(&task, &cancel).await;
            let report = session.server.workspace.audit(&session.context, &request, &observer, &cancel).await;
            task.end(report.as_ref().ok().map(|report| report.tally())).await;
            report
        })
        .await
    }

    async fn profile(self: &Arc<Self>, request: ProfileRequest, token: Option<ProgressToken>) -> Result<String> {
        self.apart("profile", |session, cancel| async move {
            let task = Task::begin(&session, token, "Profiling", Some(&cancel));
            let observer = Arc::new(session.follow(&task, &cancel).await);
            let report = session.server.workspace.profile(&session.context, &request, observer, &cancel).await;
            task.end(report.as_ref().ok().map(ProfileReport::tally)).await;
            report
        })
        .await
    }

    /// Work that executes tests has a task of its own for the same reasons as a run.
    async fn apart<T: Serialize + Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(Arc<Self>, CancellationToken) -> F,
    ) -> Result<String> {
        let cancel = self.server.stopping.child_token();
        let on_drop = cancel.clone().drop_guard();
        let report = self.server.runs.spawn(work(self.clone(), cancel)).await;
        on_drop.disarm();
        document(report.map_err(Error::cannot(format!("finish the {name}")))??)
    }

    async fn drop_in(self: &Arc<Self>, request: DropInRequest, token: Option<ProgressToken>) -> Result<String> {
        self.apart("run", |session, cancel| async move {
            let task = Task::begin(&session, token, "Testing", Some(&cancel));
            let observer = session.follow(&task, &cancel).await;
            let report = session.server.workspace.drop_in(&session.context, &request, &observer, &cancel).await;
            task.end(report.as_ref().ok().and_then(|report| report.run.as_ref()).map(RunReport::tally)).await;
            report
        })
        .await
    }

    async fn run_with_progress(
        &self,
        mut request: RunRequest,
        task: &Task,
        cancel: &CancellationToken,
    ) -> Result<RunReport> {
        for function in &request.functions {
            request.targets.extend(self.editor().tests_of(function).await?);
        }
        let observer = self.follow(task, cancel).await;
        self.server.workspace.run(&self.context, &request, &observer, cancel).await
    }

    /// Shows the indexing until it is done, and returns what shows the tests.
    async fn follow(&self, task: &Task, cancel: &CancellationToken) -> impl Fn(Progress) + Send + Sync + use<> {
        let mut indexing = self.server.workspace.indexing();
        while let now = { indexing.borrow_and_update().clone() }
            && !now.ready
        {
            task.report(format!("indexing {}", count(now.total, "source file")), now.done, now.total);
            if cancel.run_until_cancelled(indexing.changed()).await.is_none_or(|changed| changed.is_err()) {
                break;
            }
        }

        let (report, counts) = (task.reporter(), Mutex::new((0, 0, 0)));
        move |progress| {
            let (total, done, failed) = &mut *counts.lock();
            match progress {
                Progress::Collecting => return report("collecting".into(), *done, *total),
                Progress::Planned(more) => *total += more,
                Progress::Finished(status) => {
                    (*done, *failed) = (*done + 1, *failed + usize::from(status == Status::Failed))
                }
            }
            let failures = if *failed > 0 { format!(", {failed} failed") } else { String::new() };
            report(format!("{done}/{total}{failures}"), *done, *total);
        }
    }
}

fn request<T: DeserializeOwned + Default>(arguments: Vec<Value>) -> Result<T> {
    let invalid = |problem: String| {
        Error::new(ErrorCode::InvalidRequest, format!("{problem}. The command takes one object that mirrors its flags"))
    };
    match <[Value; 1]>::try_from(arguments) {
        Ok([Value::Null]) => Ok(T::default()),
        // Lua spells an empty object so.
        Ok([Value::Array(empty)]) if empty.is_empty() => Ok(T::default()),
        Ok([object @ Value::Object(_)]) => serde_json::from_value(object).map_err(|error| invalid(error.to_string())),
        Err(none) if none.is_empty() => Ok(T::default()),
        _ => Err(invalid("the arguments are not one object".into())),
    }
}

pub fn document(report: impl Serialize) -> Result<String> {
    serde_json::to_string(&Document::new(report)).map_err(Error::cannot("write the report"))
}
