//! Brings the analyses of sources up to date: from the last daemon's index, from the store, or by parsing.

mod archive;
mod remembered;

use std::sync::Arc;

use rayon::prelude::*;
use tokio::sync::watch;

pub use self::archive::Analyses;
use self::archive::read_source;
use self::remembered::Remembered;
use super::disk::Kind;
use super::state::State;
use crate::graph::Sketch;
use crate::languages::Unit;
use crate::model::{Digest, FilePath, Signature};
use crate::store::Shelf;
use crate::syntax::Analysis;

/// Files read at a time, which bounds the memory that their bytes take.
const BATCH: usize = 256;
/// Reading this many sources takes long enough for an editor not to wait.
const MANY: usize = 1000;

#[derive(Clone, Default)]
pub struct Indexing {
    pub done: usize,
    pub total: usize,
    /// The first index is complete.
    pub ready: bool,
    /// Until then, once they have been found: all that there is to go by without the lock.
    pub units: Option<Arc<[Arc<dyn Unit>]>>,
    /// An editor should not wait for it.
    pub is_long: bool,
}

pub struct Index {
    pub analyses: Arc<Analyses>,
    /// Of the binary, for what is left to the next daemon.
    version: Digest,
    /// Kept while some footprints are not loaded, and read again if it is needed later.
    pub sketch: Option<Arc<Sketch>>,
    /// Until the first index is complete.
    remembered: Remembered,
    /// How many sources have been read since the index was last written down.
    unremembered: usize,
    pub parsed: usize,
    progress: watch::Sender<Indexing>,
}

impl Index {
    pub fn new(analyses: Analyses, progress: watch::Sender<Indexing>) -> Index {
        Index {
            analyses: Arc::new(analyses),
            version: Signature::of_binary(std::env::current_exe().ok()),
            sketch: None,
            remembered: Remembered::default(),
            unremembered: 0,
            parsed: 0,
            progress,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.progress.borrow().ready
    }

    pub fn announce_units(&self, units: &[Arc<dyn Unit>]) {
        self.progress.send_modify(|indexing| indexing.units = Some(units.into()));
    }

    pub fn mark_ready(&mut self) {
        if !self.is_ready() {
            self.remembered = Remembered::default();
            self.progress.send_modify(|indexing| (indexing.ready, indexing.units) = (true, None));
        }
    }
}

impl State {
    /// Brings the facts of the sources among these paths up to date. Returns whether one appeared or vanished.
    pub fn analyse(&mut self, paths: &[&FilePath]) -> bool {
        let sources: Vec<(&FilePath, usize)> =
            paths.iter().filter_map(|&path| Some((path, self.language_of(path)?))).collect();
        self.disk.look_at(sources.iter().map(|&(path, _)| path));
        let (mut appeared, mut unread) = (false, Vec::new());
        for (path, language) in sources {
            let is_there = self.disk.node(path).kind == Kind::File;
            appeared |= self.sources.content(path).is_some() != is_there;
            if !is_there {
                self.sources.remove(&self.db, path);
            } else if !self.recall(path, language) {
                unread.push((path, language));
            }
        }

        if unread.len() > MANY && !self.index.is_ready() {
            self.index.progress.send_modify(|indexing| indexing.is_long = true);
        }
        for (number, batch) in unread.chunks(BATCH).enumerate() {
            self.index.progress.send_if_modified(|indexing| {
                (indexing.done, indexing.total) = (number * BATCH, unread.len());
                !indexing.ready
            });
            self.analyse_batch(batch, unread.len() <= MANY);
        }
        self.index.unremembered += unread.len();
        appeared
    }

    fn analyse_batch(&mut self, batch: &[(&FilePath, usize)], keeps_details: bool) {
        let (root, analyses) = (&self.host.root, self.index.analyses.clone());
        let read: Vec<_> = batch.par_iter().map(|(path, _)| read_source(&root.absolute(path))).collect();
        let mut changed = Vec::new();
        for (&(path, language), (content, bytes)) in batch.iter().zip(read) {
            self.disk.node(path).content = Some(content);
            if !self.sources.is_current(path, content) {
                let stored: Option<Analysis> = self.store.get(Shelf::Analyses, &analyses.key(language, content));
                self.index.parsed += usize::from(stored.is_none());
                changed.push(((path, language, content), stored, bytes));
            }
        }

        let complete = |(file @ (_, language, content), stored, bytes): (_, Option<Analysis>, Vec<u8>)| {
            let analysis = stored.unwrap_or_else(|| analyses.parse(language, content, &bytes));
            (file, Arc::new(analysis.gist()), keeps_details.then_some(analysis))
        };
        let complete: Vec<_> = changed.into_par_iter().map(complete).collect();
        for (file, gist, details) in complete {
            self.sources.set(&mut self.db, file, gist, details);
        }
        self.lighten();
    }

    /// Stores what has been parsed, and lets go of details that the store can give back.
    pub fn lighten(&mut self) {
        self.index.analyses.store_new(&mut self.store);
        self.sources.lighten(&self.db, false);
    }
}
