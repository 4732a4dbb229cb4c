//! What one daemon leaves for the next, so that a restart reads and resolves only what has changed.
//!
//! A source is known again by its signature, which holds the inode and the change time. One that was too fresh to be
//! proof is never written down.

use std::sync::{Arc, mpsc};

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::graph::{Edges, Sketch};
use crate::model::{Digest, FilePath, Signature};
use crate::store::Memento;
use crate::syntax::Gist;
use crate::workspace::disk::UNREADABLE;
use crate::workspace::state::State;

const GISTS: &str = "index-1";
const EDGES: &str = "links-1";
const SKETCH: &str = "footprints-1";
/// Fewer sources than this are read again sooner than the index is written.
const WORTH_WRITING: usize = 200;

type Entry = (Signature, Digest, Arc<Gist>);

type Gists = FxHashMap<FilePath, Entry>;

#[derive(Default)]
pub struct Remembered(Gists);

type Mementos = (Option<Gists>, Option<Edges>, Option<Arc<Sketch>>);

/// The files are being read on another core.
pub struct Recollection(mpsc::Receiver<Mementos>);

impl State {
    fn memento(&self, name: &str) -> Memento {
        Memento::new(&self.host.home, &self.host.root, name, self.index.version)
    }

    pub fn begin_to_remember(&self) -> Recollection {
        let ([gists, edges, sketch], (sender, receiver)) =
            ([GISTS, EDGES, SKETCH].map(|it| self.memento(it)), mpsc::channel());
        // Without a thread, there is nothing to receive.
        let _ =
            std::thread::Builder::new().spawn(move || drop(sender.send((gists.read(), edges.read(), sketch.read()))));
        Recollection(receiver)
    }

    /// Looks at the sources among these files while it waits.
    pub fn remember(&mut self, recollection: Recollection, files: &[&FilePath]) {
        let sources: Vec<&FilePath> = files.iter().copied().filter(|path| self.language_of(path).is_some()).collect();
        self.disk.look_at(sources.into_iter());
        let (gists, edges, sketch) = recollection.0.recv().unwrap_or_default();
        (self.index.remembered, self.index.sketch) = (Remembered(gists.unwrap_or_default()), sketch);
        edges.into_iter().for_each(|edges| self.sources.set_earlier_edges(&mut self.db, edges));
    }

    pub fn sketch(&mut self) -> Arc<Sketch> {
        let read = || Arc::new(self.memento(SKETCH).read().unwrap_or_default());
        let sketch = self.index.sketch.clone().unwrap_or_else(read);
        self.index.sketch.insert(sketch).clone()
    }

    /// Returns whether the file is as the last daemon knew it.
    pub(super) fn recall(&mut self, path: &FilePath, language: usize) -> bool {
        let Some((signature, content, gist)) = self.index.remembered.0.remove(path) else { return false };
        let node = self.disk.node(path);
        let is_same = node.settled_signature() == Some(signature);
        if is_same {
            node.content = Some(content);
            self.sources.set(&mut self.db, (path, language, content), gist, None);
        }
        is_same
    }

    /// A daemon may be killed, so this much is not left to the end.
    pub fn write_gists_if_due(&mut self) {
        // The share keeps the cost of writing in step with the work that it saves.
        if self.index.unremembered >= WORTH_WRITING.max(self.sources.count(&self.db) / 50) {
            self.write_gists();
        }
    }

    pub fn leave_for_next_daemon(&mut self) {
        if self.sources.count(&self.db) < WORTH_WRITING {
            return;
        }
        if self.index.unremembered > 0 {
            self.write_gists();
        }
        self.sources.new_edges(&self.db).into_iter().for_each(|edges| self.leave(EDGES, &edges));

        // Only what is loaded can be sketched, and a sketch that covers less is not worth writing.
        let earlier = self.sketch();
        let footprints = || self.shelves.footprints();
        let loaded = footprints().filter(|id| self.footprints.part(id).is_some()).count();
        if loaded > footprints().filter(|id| earlier.covers(id)).count() {
            self.leave(SKETCH, &self.footprints.sketch(footprints()));
        }
    }

    fn leave(&self, name: &str, value: &impl Serialize) {
        self.memento(name).write(value).unwrap_or_else(|error| tracing::warn!("{error}"));
    }

    fn write_gists(&mut self) {
        self.index.unremembered = 0;
        let entries = self.disk.known_nodes().filter_map(|(path, node)| {
            let content = node.content.filter(|&it| it != UNREADABLE && self.sources.is_current(path, it))?;
            Some((path, (node.settled_signature()?, content, self.sources.gist(path)?)))
        });
        self.leave(GISTS, &entries.collect::<Vec<_>>());
    }
}
