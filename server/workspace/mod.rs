//! The one owner of state: it watches the disk, plans and runs tests, and answers every request. It names no language.

mod affected;
mod background;
mod cache;
mod diff;
mod disk;
mod editor;
mod explain;
mod git;
mod guards;
mod health;
mod index;
mod lint;
mod lint_cache;
mod location;
mod queries;
mod run;
mod sharing;
mod state;
mod suspects;
mod symbols;
mod targets;
mod trust;

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

pub use editor::{Bases, Buffer, Editor, FileTests, FunctionMark, Mark, MarkState, Problem};
pub use index::Indexing;
pub use lint::Linted;
pub use location::{find_root, is_project, share_repository};
use parking_lot::Mutex;
pub use queries::workspaces;
pub use run::Progress;
pub use symbols::Standing;
pub use targets::as_path;
use tokio::sync::{Notify, broadcast, watch};
pub use trust::is_trusted;

use self::background::Background;
use self::cache::Binding;
use self::disk::Disk;
use self::location::Repository;
use self::state::State;
use crate::languages::{Host, Language, Unit};
use crate::model::{Context, Error, ErrorCode, FilePath, Result, Root};
use crate::platform;
use crate::protocol::TestReport;
use crate::store::Home;

/// Lets a save by renaming, or a burst of writes, arrive as one batch.
const SETTLE: Duration = Duration::from_millis(15);
/// So long without a request ends a spell of work.
pub const QUIET: Duration = Duration::from_millis(250);
/// The longest that a request waits for the units before it goes for the lock. They never come after a panic.
const FIRST_SCAN: Duration = Duration::from_secs(1);
/// How often every file is looked at, in case an event was lost without a word.
const RECONCILE: Duration = Duration::from_secs(10 * 60);
/// The same without a watcher. It is stretched so that looking takes no more than a fiftieth of the time.
const POLL: Duration = Duration::from_secs(1);

pub struct Workspace {
    host: Host,
    languages: Arc<[Box<dyn Language>]>,
    repository: Option<Repository>,
    state: Mutex<State>,
    indexing: watch::Receiver<Indexing>,
    /// Ticks whenever something that an editor shows may have changed.
    changed: watch::Sender<()>,
    tested: broadcast::Sender<Arc<TestReport>>,
    uncommitted: Mutex<Option<git::Snapshot>>,
    background: Background,
    used: Arc<Notify>,
    /// The files that are open in some editor.
    open: Mutex<Vec<Weak<FilePath>>>,
}

impl Workspace {
    /// Returns at once, and indexes in the background.
    pub fn open(root: Root, home: Home, is_daemon: bool) -> Result<Arc<Workspace>> {
        home.remember(&root)?;
        let repository = Repository::around(&root);
        let project =
            repository.as_ref().map_or_else(|| root.path().to_owned(), |repository| repository.project(&root));
        let store = home.store(&project)?;
        let (host, wake) = (Host { root, home, is_daemon, bridges: Arc::default() }, Arc::new(Notify::new()));
        let disk = Disk::new(&host, repository.is_some(), wake.clone())?;
        let (progress, indexing) = watch::channel(Indexing::default());
        let state = State::new(host.clone(), disk, store, progress)?;
        let workspace = Arc::new(Workspace {
            host,
            languages: state.languages.clone(),
            repository,
            state: Mutex::new(state),
            indexing,
            changed: watch::Sender::new(()),
            // A client that falls this far behind misses some notifications, and still gets the report.
            tested: broadcast::Sender::new(1 << 14),
            uncommitted: Mutex::default(),
            background: Background::default(),
            used: Arc::default(),
            open: Mutex::default(),
        });

        tokio::spawn(follow_disk(Arc::downgrade(&workspace), wake));
        tokio::spawn(release_memory(Arc::downgrade(&workspace), workspace.used.clone()));
        Ok(workspace)
    }

    pub fn root(&self) -> &Root {
        &self.host.root
    }

    pub fn is_trusted(&self) -> bool {
        trust::is_trusted(&self.host.home, &self.host.root)
    }

    pub fn set_trusted(&self, trusted: bool) -> Result<()> {
        if trusted {
            self.host.home.trust(&self.host.root)?
        } else {
            self.host.home.distrust(&self.host.root)?
        }
        self.announce();
        Ok(())
    }

    /// Whether there is anything here that tctx could run.
    pub fn has_units(&self) -> bool {
        self.with(|state| !state.units.is_empty())
    }

    pub fn indexing(&self) -> watch::Receiver<Indexing> {
        self.indexing.clone()
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn results(&self) -> broadcast::Receiver<Arc<TestReport>> {
        self.tested.subscribe()
    }

    /// The file counts as open for as long as the caller holds what is returned.
    pub fn mark_open(&self, file: FilePath) -> Arc<FilePath> {
        let (file, mut open) = (Arc::new(file), self.open.lock());
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&file));
        file
    }

    /// No input should cause a panic, so the test of what one costs has to ask for it.
    #[cfg(debug_assertions)]
    pub fn panic_under_lock(&self) -> ! {
        self.with(|_| panic!("a client has asked for it"))
    }

    /// Does not wait for a first index, of which nothing could be left.
    pub fn close(&self) {
        if self.indexing.borrow().ready {
            self.with(State::leave_for_next_daemon);
        }
    }

    fn announce(&self) {
        self.changed.send_replace(());
    }

    /// The lock is never held across an `await`, and never while a process runs.
    fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        self.used.notify_one();
        tokio::task::block_in_place(|| act(&mut self.state.lock()))
    }

    /// Like `with`, but sees every write that finished before the call, and refuses while `tctx.toml` has a mistake.
    fn synced<T>(&self, act: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        self.with(|state| {
            self.sync_state(state, false);
            state.disk.refuse_if_overfull()?;
            state.config.as_ref().map_err(Error::clone)?;
            act(state)
        })
    }

    fn sync_state(&self, state: &mut State, everything: bool) -> BTreeSet<FilePath> {
        let revision = state.revision;
        let changed = state.sync(everything);
        if state.revision != revision {
            self.announce();
            if !state.activity.edits.is_empty() {
                self.background.edited.notify_one();
            }
        }
        changed
    }

    fn require_trust(&self) -> Result<()> {
        let root = self.host.root.path().display();
        let message = || format!("{root} is not trusted, so tctx runs none of its tools. Run `tctx register` there");
        if self.is_trusted() { Ok(()) } else { Err(Error::new(ErrorCode::UntrustedRoot, message())) }
    }

    /// Also returns why there is no runner, if the root is trusted.
    async fn binding(&self, unit: &Arc<dyn Unit>, context: &Arc<Context>) -> (Binding, Option<Error>) {
        let runner = if self.is_trusted() { Some(unit.runner(context).await) } else { None };
        let error = runner.as_ref().and_then(|runner| runner.as_ref().err().cloned());
        (Binding { unit: unit.clone(), context: context.clone(), runner: runner.and_then(Result::ok) }, error)
    }

    async fn bindings(&self, context: &Arc<Context>) -> Result<Vec<Binding>> {
        // Tools take a while to say what they are. They can do so while the first index is being made.
        let mut indexing = self.indexing();
        let _ = tokio::time::timeout(FIRST_SCAN, indexing.wait_for(|it| it.ready || it.units.is_some())).await;
        let early = indexing.borrow().units.clone().unwrap_or_default();
        futures::future::join_all(early.iter().map(|unit| self.binding(unit, context))).await;

        let units = self.synced(|state| Ok(state.units.clone()))?;
        let bindings = futures::future::join_all(units.iter().map(|unit| self.binding(unit, context))).await;
        self.with(State::update_resolvers);
        Ok(bindings.into_iter().map(|(binding, _)| binding).collect())
    }
}

async fn follow_disk(workspace: Weak<Workspace>, wake: Arc<Notify>) {
    let mut reconciled = Instant::now();
    while let Some(workspace) = workspace.upgrade() {
        let (began, everything) = (Instant::now(), reconciled.elapsed() >= RECONCILE);
        // A panic costs this round only.
        let is_watching = tokio::task::spawn_blocking(move || {
            let state = &mut workspace.state.lock();
            workspace.sync_state(state, everything);
            state.disk.is_watching()
        });
        let pause = match is_watching.await {
            Ok(false) => POLL.max(began.elapsed() * 50),
            _ => RECONCILE,
        };
        reconciled = if everything { began } else { reconciled };
        let _ = tokio::time::timeout(pause, wake.notified()).await;
        tokio::time::sleep(SETTLE).await;
    }
}

/// Gives freed memory back after each spell of work. The allocator would only do that when it is next busy.
async fn release_memory(workspace: Weak<Workspace>, used: Arc<Notify>) {
    loop {
        used.notified().await;
        while tokio::time::timeout(QUIET, used.notified()).await.is_ok() {}
        let Some(workspace) = workspace.upgrade() else { return };
        tokio::task::block_in_place(|| workspace.state.try_lock().iter_mut().for_each(|state| state.rest()));
        // SAFETY: it takes no pointer. It looks only at the pages of the thread that calls it, and at those of none.
        let collect = || unsafe { libmimalloc_sys::mi_collect(true) };
        rayon::spawn_broadcast(move |_| collect());
        collect();
        platform::trim_system_heap();
    }
}
