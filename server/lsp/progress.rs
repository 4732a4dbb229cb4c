//! One piece of work, shown through `$/progress`. Reporting never waits for the client.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use lsp_types::notification::Progress;
use lsp_types::request::WorkDoneProgressCreate;
use lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::session::Session;

const PACE: Duration = Duration::from_millis(50);

pub struct Task {
    reports: watch::Sender<WorkDoneProgressReport>,
    end: oneshot::Sender<Option<String>>,
    /// Fires when the last message has been sent.
    sent: CancellationToken,
    /// Otherwise the token is the client's, which must hear the end before the reply.
    is_own: bool,
}

impl Task {
    /// Without a token from the client, makes one if the client shows such progress. `cancel` makes it cancellable.
    pub fn begin(
        session: &Arc<Session>,
        token: Option<ProgressToken>,
        title: &str,
        cancel: Option<&CancellationToken>,
    ) -> Task {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (reports, mut latest) = watch::channel(WorkDoneProgressReport::default());
        let (end, mut ended) = oneshot::channel();
        let (is_own, sent) = (token.is_none(), CancellationToken::new());
        let on_sent = sent.clone().drop_guard();
        if is_own && !session.abilities().shows_progress {
            return Task { reports, end, sent, is_own };
        }
        let token =
            token.unwrap_or_else(|| ProgressToken::String(format!("tctx/{}", COUNT.fetch_add(1, Ordering::Relaxed))));
        // The client may have cancelled already.
        if let Some(cancel) = cancel
            && session
                .cancellations
                .lock()
                .insert(token.clone(), cancel.clone())
                .is_some_and(|early| early.is_cancelled())
        {
            cancel.cancel();
        }

        let begin = WorkDoneProgressBegin {
            title: title.into(),
            cancellable: Some(cancel.is_some()),
            message: None,
            percentage: Some(0),
        };
        let (session, closed) = (session.clone(), session.closed.clone());
        let sending = async move {
            let _on_sent = on_sent;
            let send = |progress| {
                let params = ProgressParams { token: token.clone(), value: ProgressParamsValue::WorkDone(progress) };
                session.client.send_notification::<Progress>(params)
            };
            let create = WorkDoneProgressCreateParams { token: token.clone() };
            if !is_own || session.client.send_request::<WorkDoneProgressCreate>(create).await.is_ok() {
                send(WorkDoneProgress::Begin(begin)).await;
                let reporting = async {
                    while latest.changed().await.is_ok() {
                        let report = latest.borrow_and_update().clone();
                        send(WorkDoneProgress::Report(report)).await;
                        tokio::time::sleep(PACE).await;
                    }
                    std::future::pending().await
                };
                let message = tokio::select! { biased; never = reporting => never, message = &mut ended => message.ok().flatten() };
                send(WorkDoneProgress::End(WorkDoneProgressEnd { message })).await;
            }
            session.cancellations.lock().remove(&token);
        };
        tokio::spawn(closed.run_until_cancelled_owned(sending));
        Task { reports, end, sent, is_own }
    }

    pub fn reporter(&self) -> impl Fn(String, usize, usize) + Send + Sync + use<> {
        let reports = self.reports.clone();
        move |message, done, total| {
            let percentage = Some((done * 100).checked_div(total).unwrap_or(0).min(100) as u32);
            reports.send_replace(WorkDoneProgressReport { cancellable: None, message: Some(message), percentage });
        }
    }

    pub fn report(&self, message: String, done: usize, total: usize) {
        self.reporter()(message, done, total);
    }

    /// Returns what fires once the end has been sent.
    pub async fn end(self, message: Option<String>) -> CancellationToken {
        let _ = self.end.send(message);
        if !self.is_own {
            self.sent.cancelled().await;
        }
        self.sent
    }
}
