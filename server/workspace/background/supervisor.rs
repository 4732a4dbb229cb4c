//! The loop that turns batches of edits into background runs, one at a time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::edits::{Cause, Edits, Judge, merge};
use crate::model::{Context, FilePath, Result};
use crate::protocol::RunRequest;
use crate::workspace::Workspace;
use crate::workspace::run::Origin;

/// Changes that are no further apart than this are one batch.
const QUIET: Duration = Duration::from_millis(40);
/// A file that never stops changing must not hold the others back.
const LONGEST_BURST: Duration = Duration::from_secs(2);
/// A lock on git's index that lasts longer has been left behind, or is held for someone who is writing a message.
const LONGEST_CHECKOUT: Duration = Duration::from_secs(30);

struct Flight {
    edits: Edits,
    cancel: CancellationToken,
    /// Gives whether it got to its end.
    task: JoinHandle<bool>,
}

#[derive(Default)]
struct Supervisor {
    judge: Judge,
    /// What is still to be run. After a checkout it waits for a save.
    pending: Edits,
    is_due: bool,
    flight: Option<Flight>,
    lints: JoinSet<()>,
    /// Stops the lint of whole units that is under way. It is cancelled once that has ended.
    wide_lint: Option<CancellationToken>,
}

impl Workspace {
    /// Runs until it is stopped, and returns when what had finished is stored.
    pub async fn speculate(self: Arc<Self>, stop: CancellationToken) {
        let mut own = Supervisor::default();
        let _preloading = AbortOnDropHandle::new(tokio::spawn(self.clone().preload_for_editors()));
        loop {
            if own.flight.is_none() && std::mem::take(&mut own.is_due) {
                own.flight = self.take_off(std::mem::take(&mut own.pending), &mut own.lints, &stop);
            }
            own.wide_lint.take_if(|cancel| {
                own.flight.iter().for_each(|_| cancel.cancel());
                cancel.is_cancelled()
            });
            if own.flight.is_none() && own.wide_lint.is_none() {
                own.wide_lint = self.start_wide_lint(&mut own.lints, &stop);
            }
            let is_busy = own.flight.is_some() || !own.lints.is_empty();
            self.background.board.send_modify(|board| board.is_busy = is_busy);
            tokio::select! {
                () = stop.cancelled() => break,
                () = self.background.edited.notified() => {
                    self.background.board.send_modify(|board| board.is_busy = true);
                    stop.run_until_cancelled(self.take_batch(&mut own)).await;
                }
                Some(finished) = OptionFuture::from(own.flight.as_mut().map(|flight| &mut flight.task)) => {
                    // A panic costs this batch only.
                    if let Some(flight) = own.flight.take().filter(|_| matches!(finished, Ok(false))) {
                        own.is_due |= !flight.cancel.is_cancelled();
                        merge(&mut own.pending, flight.edits);
                    }
                    self.background.set_waiting(false);
                }
                () = self.background.lint_asked.notified() => {}
                Some(_) = own.lints.join_next() => {}
            }
        }
        OptionFuture::from(own.flight.map(|flight| flight.task)).await;
    }

    fn start_wide_lint(
        self: &Arc<Self>,
        lints: &mut JoinSet<()>,
        stop: &CancellationToken,
    ) -> Option<CancellationToken> {
        let (files, context) = {
            let mut unlinted = self.background.unlinted.lock();
            (Vec::from_iter(std::mem::take(&mut unlinted.0)), unlinted.1.clone())
        };
        if files.is_empty() {
            return None;
        }
        let (workspace, cancel) = (self.clone(), stop.child_token());
        let own = cancel.clone();
        lints.spawn(async move {
            let _ended = own.drop_guard_ref();
            match own.run_until_cancelled(workspace.lint_widely(&context, &files)).await {
                Some(linted) => linted.unwrap_or_else(|error| tracing::debug!("no background lint: {error}")),
                None => workspace.lint_soon(&context, files),
            }
        });
        Some(cancel)
    }

    async fn take_batch(&self, own: &mut Supervisor) {
        let began = Instant::now();
        let is_checking_out = || self.repository.as_ref().is_some_and(|repository| repository.is_locked());
        let mut was_locked = false;
        loop {
            let is_edited = tokio::time::timeout(QUIET, self.background.edited.notified()).await.is_ok();
            // Git moves `HEAD` a moment after it has let go of the index.
            let is_locked = std::mem::replace(&mut was_locked, is_checking_out()) || was_locked;
            if !(is_edited && began.elapsed() < LONGEST_BURST || is_locked && began.elapsed() < LONGEST_CHECKOUT) {
                break;
            }
        }
        let (cause, edits, context) = self.with(|state| {
            self.sync_state(state, false);
            let mut edits = std::mem::take(&mut state.activity.edits);
            (own.judge.cause(self, state, &mut edits), edits, self.speculation_context(&state.config))
        });
        tracing::debug!(paths = edits.len(), is_save = matches!(cause, Cause::Save), "a batch of edits");
        let is_useless = match (&cause, &context) {
            (Cause::Echo, _) => return,
            (Cause::Save, Some(context)) => own.flight.is_some() && self.outdates_flight(context, &edits).await,
            _ => true,
        };
        own.flight.iter().filter(|_| is_useless).for_each(|flight| flight.cancel.cancel());
        own.is_due = matches!(cause, Cause::Save);
        self.background.board.send_modify(|board| board.batch += u64::from(own.is_due));
        merge(&mut own.pending, edits);
    }

    /// Whether the edits reach a file that is being tested. Its results would be discarded.
    async fn outdates_flight(&self, context: &Arc<Context>, edits: &Edits) -> bool {
        let Ok(bindings) = self.bindings(context).await else { return true };
        self.with(|state| {
            let reach = state.reach(&bindings, &edits.keys().cloned().collect::<Vec<_>>());
            reach.files.iter().any(|it| state.activity.is_testing(bindings[it.unit].unit.id(), &it.file))
        })
    }

    fn take_off(
        self: &Arc<Self>,
        mut edits: Edits,
        lints: &mut JoinSet<()>,
        stop: &CancellationToken,
    ) -> Option<Flight> {
        let context = self.with(|state| {
            state.activity.drop_own_writes(&mut edits);
            state.activity.attempted.clear();
            self.speculation_context(&state.config).filter(|_| !edits.is_empty())
        })?;
        let changed: Vec<FilePath> = edits.keys().cloned().collect();
        self.lint_soon(&context, changed.clone());
        let (workspace, their_context, files) = (self.clone(), context.clone(), changed.clone());
        lints.spawn(async move { drop(workspace.lint_files(&their_context, &files).await) });

        let (workspace, cancel) = (self.clone(), stop.child_token());
        // A request cancels this one, after which the batch is taken up again.
        let yielding = cancel.child_token();
        let task = tokio::spawn(async move {
            let flown = workspace.fly(&context, &changed, &yielding).await;
            flown.unwrap_or_else(|error| tracing::debug!("no background run: {error}"));
            !yielding.is_cancelled()
        });
        Some(Flight { edits, cancel, task })
    }

    /// What was last asked for is the likeliest to be asked for next, so that goes first.
    async fn fly(&self, context: &Arc<Context>, changed: &[FilePath], cancel: &CancellationToken) -> Result<()> {
        cancel.run_until_cancelled(self.background.yield_to_requests()).await;
        let bindings = self.bindings(context).await?;
        let is_built = bindings.iter().any(|binding| changed.iter().any(|path| binding.unit.builds(path)));
        if !is_built && self.with(|state| state.reach(&bindings, changed).files.is_empty()) {
            return Ok(());
        }
        let remembered = self.background.remembered.lock().clone();
        let steps = remembered.into_iter().map(|(request, folder)| (request, folder, None));
        for (request, folder, changed) in steps.chain([(RunRequest::default(), String::new(), Some(changed))]) {
            if cancel.is_cancelled() {
                break;
            }
            let context = Arc::new(Context { folder, ..Context::clone(context) });
            let request = RunRequest { no_rerun_failed: true, brief: true, ..request };
            // A target that has gone since is no reason to leave the rest.
            let ran = self.run_for(Origin::Background { changed }, &context, &request, &|_| {}, cancel).await;
            ran.map(drop).unwrap_or_else(|error| tracing::debug!("a background run has failed: {error}"));
        }
        Ok(())
    }
}
