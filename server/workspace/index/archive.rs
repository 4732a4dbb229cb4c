//! Whole analyses by content: in the store, or else made again from the file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::graph::Archive;
use crate::languages::Language;
use crate::model::{Digest, FilePath, Root};
use crate::store::{Encoded, Shelf, Store};
use crate::syntax::{self, Analysis};
use crate::workspace::disk::hash_file;

pub struct Analyses {
    root: Root,
    languages: Arc<[Box<dyn Language>]>,
    /// By language.
    versions: Vec<Digest>,
    store: PathBuf,
    /// A connection of its own, since runners ask without the workspace's lock.
    reader: OnceLock<Option<Mutex<Store>>>,
    unstored: Mutex<Vec<Encoded>>,
}

impl Analyses {
    pub fn new(root: Root, languages: Arc<[Box<dyn Language>]>, store: PathBuf) -> Analyses {
        let versions = languages.iter().map(|language| syntax::version(language.grammar())).collect();
        Analyses { root, languages, versions, store, reader: OnceLock::new(), unstored: Mutex::default() }
    }

    pub fn rest(&self) {
        self.reader.get().into_iter().flatten().for_each(|store| store.lock().rest());
    }

    pub(super) fn key(&self, language: usize, content: Digest) -> Digest {
        Digest::of_value(&(content, self.versions[language]))
    }

    /// The analysis waits for `store_new`.
    pub(super) fn parse(&self, language: usize, content: Digest, bytes: &[u8]) -> Analysis {
        let analysis = syntax::analyse(self.languages[language].grammar(), bytes, None).analysis;
        let entry = Encoded::new(self.key(language, content), &analysis);
        self.unstored.lock().push(entry);
        analysis
    }

    pub(super) fn store_new(&self, store: &mut Store) {
        let new = std::mem::take(&mut *self.unstored.lock());
        if !new.is_empty() {
            let stored = store.write(|writer| new.iter().try_for_each(|it| writer.put_encoded(Shelf::Analyses, it)));
            stored.unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }
}

impl Archive for Analyses {
    fn analysis(&self, path: &FilePath, language: usize, content: Digest) -> Option<Analysis> {
        let reader = self.reader.get_or_init(|| Store::open(&self.store).ok().map(Mutex::new));
        let stored = reader.as_ref().map(Mutex::lock).and_then(|mut store| {
            let key = &self.key(language, content);
            // The store may have been set aside for a new one.
            store
                .get(Shelf::Analyses, key)
                .or_else(|| store.was_changed_by_others().then(|| store.get(Shelf::Analyses, key))?)
        });
        stored.or_else(|| {
            let path = self.root.absolute(path);
            let (now, bytes) = path.is_file().then(|| read_source(&path))?;
            (now == content).then(|| self.parse(language, content, &bytes))
        })
    }
}

/// The content hash, and the bytes to analyse. A file that is too large or unreadable is stood in for by a byte string
/// that no grammar accepts and that differs as the file does.
pub fn read_source(path: &Path) -> (Digest, Vec<u8>) {
    let is_small = path.metadata().is_ok_and(|metadata| metadata.len() <= syntax::MAX_SOURCE_BYTES as u64);
    if let Some(Ok(bytes)) = is_small.then(|| std::fs::read(path)) {
        return (Digest::of(&bytes), bytes);
    }
    let content = hash_file(path);
    let mut stand_in = content.0.to_vec();
    stand_in.resize(syntax::MAX_SOURCE_BYTES + 1, 0);
    (content, stand_in)
}
