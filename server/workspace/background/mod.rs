//! Speculation: a save starts the tests that it reaches, before anyone asks.

mod edits;
mod preload;
mod slots;
mod supervisor;

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::sync::Arc;

pub use edits::Edits;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::Workspace;
use crate::model::{Config, Context, FilePath, Result};
use crate::protocol::{BackgroundState, BackgroundStatus, RunRequest};

const REMEMBERED_REQUESTS: usize = 4;

#[derive(Default)]
pub struct Background {
    /// The latest client's.
    context: Mutex<Option<Arc<Context>>>,
    /// Newest first, each with the folder that its targets start from.
    remembered: Mutex<VecDeque<(RunRequest, String)>>,
    /// Told when the state has edits.
    pub(super) edited: Notify,
    /// The files that wait for the linters which read a whole unit, with the context of whoever asked last.
    unlinted: Mutex<(BTreeSet<FilePath>, Arc<Context>)>,
    lint_asked: Notify,
    editor_came: Notify,
    board: watch::Sender<Board>,
}

#[derive(Clone, Copy, Default)]
struct Board {
    /// The requested runs that are under way.
    requests: usize,
    /// There are edits to judge, or work that they have caused.
    is_busy: bool,
    is_waiting: bool,
    is_preloading: bool,
    jobs: u64,
    /// Counts the batches of saves.
    batch: u64,
}

/// While this lives, no background job starts.
pub struct Precedence<'a>(&'a Background);

impl Drop for Precedence<'_> {
    fn drop(&mut self) {
        self.0.board.send_modify(|board| board.requests -= 1);
    }
}

impl Background {
    pub fn make_way(&self, request: &RunRequest, context: &Context) -> Precedence<'_> {
        let RunRequest { targets, since, keyword, marker, .. } = request.clone();
        let folder = if targets.is_empty() { String::new() } else { context.folder.clone() };
        let essence = (RunRequest { targets, since, keyword, marker, ..RunRequest::default() }, folder);
        let mut remembered = self.remembered.lock();
        remembered.retain(|other| *other != essence);
        remembered.push_front(essence);
        remembered.truncate(REMEMBERED_REQUESTS);
        self.make_way_once()
    }

    /// For a request that is not to be repeated in the background.
    pub fn make_way_once(&self) -> Precedence<'_> {
        self.board.send_modify(|board| board.requests += 1);
        Precedence(self)
    }

    pub fn count_job(&self) {
        self.board.send_modify(|board| (board.jobs, board.is_waiting) = (board.jobs + 1, false));
    }

    fn set_waiting(&self, is_waiting: bool) {
        self.board.send_if_modified(|board| std::mem::replace(&mut board.is_waiting, is_waiting) != is_waiting);
    }

    async fn wait_for(&self, holds: impl FnMut(&Board) -> bool) -> Board {
        self.board.subscribe().wait_for(holds).await.map(|board| *board).unwrap_or_default()
    }

    async fn yield_to_requests(&self) {
        let requests = self.board.borrow().requests;
        self.set_waiting(requests > 0);
        self.wait_for(|board| board.requests == 0).await;
        self.set_waiting(false);
    }
}

impl Workspace {
    /// Background runs use the variables of the latest client. Without a daemon, only an editor stays to see them.
    pub fn welcome(&self, context: &Arc<Context>, is_editor: bool) {
        if is_editor || self.host.is_daemon {
            *self.background.context.lock() = Some(context.clone());
        }
        if is_editor {
            self.background.board.send_modify(|board| board.is_preloading = true);
            self.background.editor_came.notify_one();
        }
    }

    /// Has the linters that read a whole unit look at these files, once no background test is waiting.
    pub fn lint_soon(&self, context: &Arc<Context>, files: impl IntoIterator<Item = FilePath>) {
        let mut unlinted = self.background.unlinted.lock();
        unlinted.0.extend(files);
        unlinted.1 = context.clone();
        self.background.lint_asked.notify_one();
    }

    /// The context for background runs, unless they are off.
    fn speculation_context(&self, config: &Result<Arc<Config>>) -> Option<Arc<Context>> {
        let is_allowed = config.as_ref().is_ok_and(|config| config.background.enabled.is_on());
        let context = self.background.context.lock().clone();
        context.filter(|context| is_allowed && context.get("TCTX_SPECULATE") != Some("0") && self.is_trusted())
    }

    pub(super) fn background_status(&self, config: &Result<Arc<Config>>) -> BackgroundStatus {
        let board = *self.background.board.borrow();
        let state = match () {
            () if !board.is_busy => BackgroundState::Idle,
            () if board.is_waiting => BackgroundState::Waiting,
            () => BackgroundState::Running,
        };
        BackgroundStatus { enabled: self.speculation_context(config).is_some(), state, runs: board.jobs }
    }

    pub(super) async fn background_slot(&self, context: &Context) -> Result<File> {
        loop {
            self.background.yield_to_requests().await;
            let slot = slots::take(&self.host.home, context, || self.background.set_waiting(true)).await?;
            if self.background.board.borrow().requests == 0 {
                return Ok(slot);
            }
        }
    }

    /// The number of the latest batch of saves, as soon as it is past `after`.
    pub async fn next_batch(&self, after: Option<u64>) -> u64 {
        self.background.wait_for(|board| Some(board.batch) > after).await.batch
    }

    /// Returns when all that the changes so far have set off is done.
    pub async fn settle(&self) {
        loop {
            self.background.wait_for(|board| !board.is_busy && !board.is_preloading).await;
            let (units, has_edits) = self.with(|state| {
                self.sync_state(state, false);
                (state.units.clone(), !state.activity.edits.is_empty())
            });
            // The supervisor marks itself busy before it takes them.
            if has_edits {
                self.background.board.send_modify(|board| board.is_busy = true);
                self.background.edited.notify_one();
            } else if !self.background.board.borrow().is_busy {
                futures::future::join_all(units.iter().map(|unit| unit.settle())).await;
                return;
            }
        }
    }
}
