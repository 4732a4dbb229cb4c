//! File system events, and the means to know that all of them have arrived.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashSet;
use tokio::sync::Notify;

use crate::model::{FilePath, Root};

/// A marker comes back in well under a millisecond. After this long, the watcher is taken to be silent.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Events {
    /// True for a path that was made, removed or renamed, and not just written to.
    pub paths: BTreeMap<FilePath, bool>,
    /// Those of the paths that have had more than their metadata changed.
    pub written: FxHashSet<FilePath>,
    /// Some events may be missing.
    pub lost: bool,
}

#[derive(Default)]
struct Inbox {
    events: Events,
    marker: Option<PathBuf>,
    error: Option<String>,
}

pub struct Watcher {
    /// Gone once it has failed in a way that would lose events.
    backend: Option<RecommendedWatcher>,
    inbox: Arc<(Mutex<Inbox>, Condvar)>,
    markers: PathBuf,
    watched: FxHashSet<PathBuf>,
    /// The most folders to watch, for a machine whose watches are needed elsewhere.
    limit: usize,
    /// With the folder that it led to. No event tells when a folder above it is moved, and another takes its place.
    root: (Root, Option<(u64, u64)>),
}

impl Watcher {
    /// `markers` is a folder outside the work tree. `wake` is told of each event.
    pub fn new(root: &Root, markers: PathBuf, wake: Arc<Notify>) -> Watcher {
        let inbox = Arc::new((Mutex::new(Inbox::default()), Condvar::new()));
        let own = (root.clone(), None);
        let (root, shared, marker_folder) = (root.clone(), inbox.clone(), markers.clone());
        let handler = move |event: notify::Result<notify::Event>| {
            let mut inbox = shared.0.lock();
            match event {
                Ok(event) if event.paths.iter().any(|path| path.starts_with(&marker_folder)) => {
                    if inbox.marker.take_if(|marker| event.paths.contains(marker)).is_some() {
                        shared.1.notify_all();
                    }
                    return;
                }
                Ok(event) if event.need_rescan() => {
                    // The marker may be among what was lost.
                    (inbox.events.lost, inbox.marker) = (true, None);
                    shared.1.notify_all();
                }
                Ok(event) => {
                    let in_place =
                        matches!(event.kind, EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_)));
                    let is_written = !matches!(event.kind, EventKind::Modify(ModifyKind::Metadata(_)));
                    for path in event.paths.iter().map(|path| root.key(path)) {
                        inbox.events.written.extend(is_written.then(|| path.clone()));
                        *inbox.events.paths.entry(path).or_default() |= !in_place;
                    }
                }
                Err(error) => (inbox.events.lost, inbox.error) = (true, Some(error.to_string())),
            }
            wake.notify_one();
        };
        // By default it would report every `open`, our own included.
        let config = notify::Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let backend = RecommendedWatcher::new(handler, config).and_then(|mut backend| {
            backend.watch(&markers, RecursiveMode::NonRecursive)?;
            Ok(backend)
        });
        let backend = backend.inspect_err(|error| inbox.0.lock().error = Some(error.to_string())).ok();
        let limit = std::env::var("TCTX_WATCH_LIMIT").ok().and_then(|text| text.parse().ok()).unwrap_or(usize::MAX);
        Watcher { backend, inbox, markers, watched: FxHashSet::default(), limit, root: own }
    }

    pub fn is_working(&self) -> bool {
        self.backend.is_some()
    }

    pub fn last_error(&self) -> Option<String> {
        self.inbox.0.lock().error.clone()
    }

    /// Watches one folder, not those below it: a recursive watch would cover what is ignored too.
    pub fn watch(&mut self, folder: &Path) {
        if !self.is_working() {
            return;
        }
        if self.watched.insert(folder.to_owned()) && self.watched.len() > self.limit {
            return self.give_up(format!("there are more than {} folders to watch (TCTX_WATCH_LIMIT)", self.limit));
        }
        if crate::platform::is_remote(folder) {
            return self.give_up(format!("{} is on a file system that may not report changes", folder.display()));
        }
        let Some(Err(error)) = self.backend.as_mut().map(|backend| backend.watch(folder, RecursiveMode::NonRecursive))
        else {
            return;
        };
        // What has gone or cannot be read holds no inputs, and its parent's watch will tell if that changes.
        if folder.read_dir().is_ok() {
            self.give_up(error.to_string());
        }
    }

    pub fn unwatch(&mut self, folder: &Path) {
        self.watched.remove(folder);
        // The watch of a folder that was removed has ended by itself.
        let _ = self.backend.as_mut().map(|backend| backend.unwatch(folder));
    }

    /// The events of every write that finished before this call. They share one queue, so they come before a marker's.
    pub fn flush(&mut self) -> Events {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        if self.is_working() {
            let marker = self.markers.join(format!("{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)));
            self.inbox.0.lock().marker = Some(marker.clone());
            let written = std::fs::File::create(&marker).and_then(|_| std::fs::remove_file(&marker));
            let arrived = || {
                let mut inbox = self.inbox.0.lock();
                !self.inbox.1.wait_while_for(&mut inbox, |inbox| inbox.marker.is_some(), FLUSH_TIMEOUT).timed_out()
            };
            match written {
                Ok(()) if arrived() => {}
                Ok(()) => self.give_up("the watcher has gone silent".into()),
                Err(error) => self.give_up(format!("cannot write {}: {error}", marker.display())),
            }
        }
        let mut events = std::mem::take(&mut self.inbox.0.lock().events);
        let folder = self.root.0.path().metadata().ok().map(|folder| (folder.dev(), folder.ino()));
        events.lost |= std::mem::replace(&mut self.root.1, folder) != folder || !self.is_working();
        events
    }

    fn give_up(&mut self, error: String) {
        tracing::warn!("checking every file on each request from now on: {error}");
        self.backend = None;
        self.inbox.0.lock().error = Some(error);
    }
}
