//! tctx's picture of the disk. `sync` brings it up to date: by events where a folder is watched, by `stat` elsewhere.

mod limit;
mod node;
mod scan;
mod special;
mod watcher;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

pub use node::{Kind, UNREADABLE, hash_file};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
pub use scan::is_incidental;
use tokio::sync::Notify;

use self::node::{Entries, Node};
use self::scan::Scanner;
use self::watcher::Watcher;
use crate::languages::Host;
use crate::model::{Digest, FilePath, Result, Root};

pub struct Disk {
    root: Root,
    scanner: Scanner,
    watcher: Watcher,
    /// The files and folders that are not ignored. The folders are the ones that are watched.
    files: BTreeSet<FilePath>,
    folders: BTreeSet<FilePath>,
    nodes: BTreeMap<FilePath, Node>,
    /// The nodes that no watch covers: ignored, outside the root, or behind a link.
    polled: FxHashSet<FilePath>,
    journals: Vec<Weak<Mutex<Journal>>>,
    /// There are too many files. None is listed then, and each `sync` looks again.
    is_overfull: bool,
}

#[derive(Default)]
pub struct Changes {
    /// Every path that may be different now, and each folder whose entries may be.
    pub paths: BTreeSet<FilePath>,
    /// The files that joined or left those that are not ignored.
    pub came_or_went: BTreeSet<FilePath>,
    /// Those of the paths that look the same, but had changed too lately for that to be proof.
    pub doubted: BTreeSet<FilePath>,
}

/// What happened on disk since a moment, even if it has been undone.
pub struct Journal {
    pub started: SystemTime,
    pub touches: BTreeMap<FilePath, Touch>,
    /// Events were lost, so only change times can tell.
    pub has_gaps: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Touch {
    /// It was made, removed or renamed.
    pub structural: bool,
    /// More than its metadata changed.
    pub written: bool,
    /// It was, at some point, among what is not ignored.
    pub listed: bool,
}

impl Disk {
    /// Knows nothing until the first `sync`.
    pub fn new(host: &Host, in_git: bool, wake: Arc<Notify>) -> Result<Disk> {
        let markers = host.home.folder(host.home.daemon_folder(&host.root)?.join("markers"))?;
        Ok(Disk {
            root: host.root.clone(),
            scanner: Scanner {
                root: host.root.clone(),
                in_git,
                home: host.home.path().to_owned(),
                limit: limit::files()?,
            },
            watcher: Watcher::new(&host.root, markers, wake),
            files: BTreeSet::new(),
            folders: BTreeSet::new(),
            nodes: BTreeMap::new(),
            polled: FxHashSet::default(),
            journals: Vec::new(),
            is_overfull: false,
        })
    }

    pub fn files(&self) -> &BTreeSet<FilePath> {
        &self.files
    }

    pub fn is_watching(&self) -> bool {
        self.watcher.is_working()
    }

    pub fn folders(&self) -> &BTreeSet<FilePath> {
        &self.folders
    }

    pub fn last_watcher_error(&self) -> Option<String> {
        self.watcher.last_error()
    }

    /// It is kept up to date by each `sync`, for as long as the caller holds it.
    pub fn start_journal(&mut self) -> Arc<Mutex<Journal>> {
        let journal =
            Arc::new(Mutex::new(Journal { started: SystemTime::now(), touches: BTreeMap::new(), has_gaps: false }));
        self.journals.push(Arc::downgrade(&journal));
        journal
    }

    /// With `everything`, does not rely on the watcher.
    pub fn sync(&mut self, everything: bool) -> Changes {
        let mut events = self.watcher.flush();
        // Git makes a work tree's folder first, and then the file that says what it is.
        let marked = events.paths.keys().filter(|path| path.name() == ".git").filter_map(FilePath::parent);
        let mut targets: BTreeSet<FilePath> = marked.filter(|it| !it.is_empty() && self.folders.contains(it)).collect();
        events.paths.retain(|path, _| !is_incidental(path.name()) && !path.is_outside());
        let was_listed: Vec<bool> = events.paths.keys().map(|path| self.is_listed(path)).collect();

        if everything || events.lost || self.folders.is_empty() {
            targets.insert(FilePath::root());
        }
        for (path, &structural) in &events.paths {
            if scan::decides_ignoring(path.name()) {
                targets.extend(path.parent());
            } else if (structural || self.folders.contains(path)) && self.needs_scan(path) {
                targets.insert(path.clone());
            }
        }
        let mut changes = Changes { came_or_went: self.rescan(&targets), ..Changes::default() };

        let mut suspects: BTreeSet<FilePath> = self.polled.iter().cloned().collect();
        for folder in targets.iter().chain(events.paths.keys()) {
            suspects.extend(self.nodes.range(folder.descendants()).map(|(path, _)| path.clone()));
        }
        suspects.extend(targets);
        for (path, &structural) in &events.paths {
            changes.paths.insert(path.clone());
            changes.paths.extend(path.parent().filter(|_| structural));
        }
        for path in suspects.difference(&changes.paths.clone()) {
            let stamp = self.nodes.get(path).map(Node::stamp);
            if self.refresh(path, false) {
                changes.paths.insert(path.clone());
                changes.doubted.extend((self.nodes.get(path).map(Node::stamp) == stamp).then(|| path.clone()));
            }
        }
        for (path, &structural) in &events.paths {
            self.refresh(path, true);
            if let Some(parent) = path.parent().filter(|_| structural) {
                self.refresh(&parent, true);
            }
        }
        changes.paths.extend(changes.came_or_went.iter().cloned());

        self.journals.retain(|journal| journal.strong_count() > 0);
        for journal in self.journals.iter().filter_map(Weak::upgrade) {
            let Journal { touches, has_gaps, .. } = &mut *journal.lock();
            *has_gaps |= events.lost;
            for ((path, structural), was_listed) in events.paths.iter().zip(&was_listed) {
                let touch = touches.entry(path.clone()).or_default();
                touch.structural |= structural;
                touch.written |= events.written.contains(path);
                touch.listed |= was_listed | self.is_listed(path);
            }
            touches.extend(
                changes
                    .came_or_went
                    .iter()
                    .map(|path| (path.clone(), Touch { structural: true, written: true, listed: true })),
            );
        }
        changes
    }

    /// Whether events can be trusted to tell of changes in this folder.
    pub fn is_watched(&self, folder: &FilePath) -> bool {
        self.watcher.is_working() && self.folders.contains(folder)
    }

    fn is_listed(&self, path: &FilePath) -> bool {
        self.files.contains(path) || self.folders.contains(path)
    }

    /// Not for a file that was saved by renaming, nor for one that has come and gone.
    fn needs_scan(&self, path: &FilePath) -> bool {
        match self.root.absolute(path).symlink_metadata() {
            Ok(metadata) => !(metadata.is_file() && self.files.contains(path)),
            Err(_) => self.is_listed(path),
        }
    }

    fn rescan(&mut self, targets: &BTreeSet<FilePath>) -> BTreeSet<FilePath> {
        if targets.is_empty() {
            return BTreeSet::new();
        }
        let mut before = BTreeSet::new();
        for target in targets {
            before.extend(self.files.take(target));
            before.extend(self.files.extract_if(target.descendants(), |_| true));
            // A folder that was moved keeps its watch, under a name that is no longer its own.
            let below: Vec<FilePath> = self.folders.extract_if(target.descendants(), |_| true).collect();
            for folder in self.folders.take(target).into_iter().chain(below) {
                self.watcher.unwatch(&self.root.absolute(&folder));
            }
        }
        let found = self.scanner.scan(targets, &mut self.watcher);
        let after: BTreeSet<FilePath> = found.files.into_iter().collect();
        self.folders.extend(found.folders);
        self.is_overfull = self.files.len() + after.len() > self.scanner.limit;
        if self.is_overfull {
            std::mem::take(&mut self.folders).iter().for_each(|it| self.watcher.unwatch(&self.root.absolute(it)));
            before.append(&mut self.files);
            return before;
        }
        self.files.extend(after.iter().cloned());
        &before ^ &after
    }

    /// Returns whether a known node may have changed.
    fn refresh(&mut self, path: &FilePath, was_touched: bool) -> bool {
        let Some(known) = self.nodes.get(path) else { return false };
        let now = Node::read(&self.root.absolute(path));
        let changed = was_touched || !known.is_still(&now);
        self.decide_polling(path, &now);
        if changed {
            self.nodes.insert(path.clone(), now);
        }
        changed
    }

    fn decide_polling(&mut self, path: &FilePath, node: &Node) {
        let nearest = || {
            let exists = |folder: &FilePath| self.root.absolute(folder).symlink_metadata().is_ok();
            path.ancestors().find(|folder| self.folders.contains(folder) || exists(folder))
        };
        let watched = if node.kind == Kind::Folder { Some(path.clone()) } else { nearest() };
        if !node.is_shared
            && watched.is_some_and(|folder| self.folders.contains(&folder))
            && !path.split('/').any(is_incidental)
        {
            self.polled.remove(path);
        } else if !self.polled.contains(path) {
            self.polled.insert(path.clone());
        }
    }

    /// From now on, `sync` reports changes to this path wherever it is.
    pub fn node(&mut self, path: &FilePath) -> &mut Node {
        if !self.nodes.contains_key(path) {
            let node = Node::read(&self.root.absolute(path));
            self.decide_polling(path, &node);
            return self.nodes.entry(path.clone()).or_insert(node);
        }
        self.nodes.get_mut(path).expect("it was just found")
    }

    /// Makes `node` immediate for these paths, using every core.
    pub fn look_at<'a>(&mut self, paths: impl Iterator<Item = &'a FilePath>) {
        let unknown: Vec<&FilePath> = paths.filter(|path| !self.nodes.contains_key(*path)).collect();
        let read = |path: &&FilePath| Node::read(&self.root.absolute(path));
        let nodes: Vec<Node> = unknown.par_iter().with_min_len(64).map(read).collect();
        for (path, node) in unknown.into_iter().zip(nodes) {
            self.decide_polling(path, &node);
            self.nodes.insert(path.clone(), node);
        }
    }

    /// Only where the watcher will tell if the path comes back.
    pub fn forget_if_absent(&mut self, path: &FilePath) {
        if self.is_watching()
            && !self.polled.contains(path)
            && self.nodes.get(path).is_some_and(|node| node.kind == Kind::Absent)
        {
            self.nodes.remove(path);
        }
    }

    pub fn known_nodes(&self) -> impl Iterator<Item = (&FilePath, &Node)> {
        self.nodes.iter()
    }

    /// The hash of a regular file's bytes.
    pub fn content(&mut self, path: &FilePath) -> Option<Digest> {
        let root = self.root.clone();
        let node = self.node(path);
        (node.kind == Kind::File).then(|| *node.content.get_or_insert_with(|| hash_file(&root.absolute(path))))
    }

    /// Makes `content` immediate for these files, using every core.
    pub fn hash_all(&mut self, paths: &[FilePath]) {
        let mut unhashed = paths.to_vec();
        unhashed.retain(|path| matches!(self.node(path), Node { kind: Kind::File, content: None, .. }));
        let hashes: Vec<Digest> = unhashed.par_iter().map(|path| hash_file(&self.root.absolute(path))).collect();
        unhashed.iter().zip(hashes).for_each(|(path, hash)| self.node(path).content = Some(hash));
    }

    pub fn entries(&mut self, folder: &FilePath) -> Option<Entries> {
        let root = self.root.clone();
        let node = self.node(folder);
        (node.kind == Kind::Folder)
            .then(|| node.entries.get_or_insert_with(|| node::list_folder(&root.absolute(folder))).clone())
    }
}
