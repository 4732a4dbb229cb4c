//! All that a workspace knows, behind one lock. `sync` is the only way in for changes on disk.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use tokio::sync::watch;

use super::cache::{Inputs, Shelves};
use super::disk::{Changes, Disk, Kind};
use super::run::Activity;
use crate::graph::{Database, Footprints, Sources, View};
use crate::languages::{self, Host, Language, Unit};
use crate::model::{CONFIG_FILE, Config, Digest, FilePath, Result};
use crate::store::{Shelf, Store};
use crate::syntax::{self, Analysis};

/// Files read at a time while indexing, which bounds the memory that their bytes take.
const BATCH: usize = 256;

pub struct State {
    pub host: Host,
    pub languages: Arc<[Box<dyn Language>]>,
    pub disk: Disk,
    pub store: Store,

    pub db: Database,
    pub sources: Sources,
    pub footprints: Footprints,
    /// The files as they are on disk. Verdicts come from this view alone.
    pub saved: View,
    pub spare_views: Vec<View>,

    pub inputs: Inputs,
    pub shelves: Shelves,
    pub activity: Activity,
    /// While `tctx.toml` has a mistake, no request is answered.
    pub config: Result<Arc<Config>>,
    pub units: Vec<Arc<dyn Unit>>,

    /// Goes up whenever a file may have changed.
    pub revision: u64,
    /// Goes up whenever a file comes or goes, or the units are found again.
    pub survey: u64,
    pub parsed: usize,
    indexing: watch::Sender<Indexing>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Indexing {
    pub done: usize,
    pub total: usize,
    /// The first index is complete.
    pub ready: bool,
}

impl State {
    pub fn new(host: Host, disk: Disk, store: Store, indexing: watch::Sender<Indexing>) -> State {
        let db = Database::default();
        State {
            languages: languages::registry(&host).into(),
            host,
            disk,
            store,
            sources: Sources::new(&db),
            footprints: Footprints::default(),
            saved: Footprints::new_view(&db),
            spare_views: Vec::new(),
            db,
            inputs: Inputs::default(),
            shelves: Shelves::default(),
            activity: Activity::default(),
            config: Ok(Arc::default()),
            units: Vec::new(),
            revision: 0,
            survey: 0,
            parsed: 0,
            indexing,
        }
    }

    /// Takes in every write that finished before the call. Returns the paths that may have changed.
    pub fn sync(&mut self, everything: bool) -> BTreeSet<FilePath> {
        if self.store.was_changed_by_others() {
            self.shelves = Shelves::default();
        }
        let is_first = self.survey == 0;
        let changes = self.disk.sync(everything);
        if changes.paths.is_empty() && !is_first {
            return changes.paths;
        }
        self.revision += 1;
        tracing::debug!(paths = changes.paths.len(), first = ?changes.paths.first(), "the disk has changed");

        let is_known = |path: &&FilePath| self.disk.files().contains(*path) || self.inputs.names_source(path);
        let (known, gone): (Vec<&FilePath>, Vec<&FilePath>) = changes.paths.iter().partition(is_known);
        gone.into_iter().for_each(|path| self.sources.remove(path));
        let appeared = self.analyse(&known);

        let is_manifest = |path: &FilePath| {
            **path == *CONFIG_FILE || self.languages.iter().any(|language| language.is_manifest(path))
        };
        let manifests: Vec<&FilePath> = changes.paths.iter().filter(|path| is_manifest(path)).collect();
        let has_new_files = is_first || appeared || !changes.came_or_went.is_empty();
        if has_new_files {
            self.sources.set_files(&mut self.db, self.disk.files());
        }
        if has_new_files || !manifests.is_empty() {
            // Known to the disk from here on, so that a change is seen through a link too.
            manifests.into_iter().for_each(|path| _ = self.disk.node(path));
            self.find_units();
        }
        self.host.bridges.builds.refresh(&self.sources.files(&self.db), self.sources.revision());
        self.refresh_inputs(&changes.paths);
        self.activity.forget_breakage_in(&changes.paths);
        if !is_first {
            self.note_edits(&changes);
        }
        self.indexing.send_if_modified(|indexing| !std::mem::replace(&mut indexing.ready, true));
        changes.paths
    }

    /// Not folders, and not ignored files that no test is known to read.
    fn note_edits(&mut self, changes: &Changes) {
        let mut edits: Vec<FilePath> = changes.paths.difference(&changes.doubted).cloned().collect();
        edits.retain(|path| {
            self.disk.files().contains(path)
                || changes.came_or_went.contains(path)
                || (!self.inputs.keys_of(path).is_empty() && self.disk.node(path).kind != Kind::Folder)
        });
        let sources: Vec<FilePath> = edits.iter().filter(|path| self.language_of(path).is_some()).cloned().collect();
        if !sources.is_empty() {
            self.activity.last_edit = sources;
        }
        self.activity.note_edits(edits);
    }

    pub fn language_of(&self, path: &FilePath) -> Option<usize> {
        self.languages.iter().position(|language| language.is_source(path))
    }

    /// Whether code in another language would take the file for data.
    pub fn is_data(&self, path: &FilePath) -> bool {
        let is_data = |language: &dyn Language| language.is_document() || language.is_data_to_others();
        self.language_of(path).is_none_or(|language| is_data(&*self.languages[language]))
    }

    /// Whether the file is code in no language.
    pub fn is_asset(&self, path: &FilePath) -> bool {
        self.language_of(path).is_none_or(|language| self.languages[language].is_document())
    }

    /// Brings the facts of the sources among these paths up to date. Returns whether one appeared or vanished.
    pub fn analyse(&mut self, paths: &[&FilePath]) -> bool {
        let mut appeared = false;
        let mut sources = Vec::new();
        for &path in paths {
            let Some(language) = self.language_of(path) else { continue };
            let (was_there, is_there) =
                (self.sources.content(&self.db, path).is_some(), self.disk.node(path).kind == Kind::File);
            appeared |= was_there != is_there;
            if is_there { sources.push((path, language)) } else { self.sources.remove(path) }
        }
        for (number, batch) in sources.chunks(BATCH).enumerate() {
            self.indexing.send_if_modified(|indexing| {
                (indexing.done, indexing.total) = (number * BATCH, sources.len());
                !indexing.ready
            });
            self.analyse_batch(batch);
        }
        appeared
    }

    fn analyse_batch(&mut self, batch: &[(&FilePath, usize)]) {
        let root = &self.host.root;
        let read: Vec<_> = batch.par_iter().map(|(path, _)| read_source(&root.absolute(path))).collect();
        let versions: Vec<Digest> = self.languages.iter().map(|language| syntax::version(language.grammar())).collect();
        let mut unparsed = Vec::new();
        for (&(path, language), (content, bytes)) in batch.iter().zip(read) {
            if self.sources.content(&self.db, path) != Some(content) {
                let key = Digest::of_value(&(content, versions[language]));
                match self.store.get(Shelf::Analyses, &key) {
                    Some(analysis) => self.sources.set(&mut self.db, path, language, content, analysis),
                    None => unparsed.push((path, language, content, key, bytes)),
                }
            }
        }
        if unparsed.is_empty() {
            return;
        }

        let languages = &self.languages;
        let parse = |(_, language, _, _, bytes): &(_, usize, _, _, Vec<u8>)| {
            syntax::analyse(languages[*language].grammar(), bytes, None).analysis
        };
        let analyses: Vec<Analysis> = unparsed.par_iter().map(parse).collect();
        self.parsed += analyses.len();
        let stored = self.store.write(|writer| {
            unparsed
                .iter()
                .zip(&analyses)
                .try_for_each(|((.., key, _), analysis)| writer.put(Shelf::Analyses, key, analysis))
        });
        stored.unwrap_or_else(|error| tracing::warn!("{error}"));
        for ((path, language, content, ..), analysis) in unparsed.into_iter().zip(analyses) {
            self.sources.set(&mut self.db, path, language, content, analysis);
        }
    }

    fn find_units(&mut self) {
        self.survey += 1;
        let path = FilePath::from(CONFIG_FILE);
        let bytes = (self.disk.node(&path).kind == Kind::File).then(|| std::fs::read(self.host.root.absolute(&path)));
        self.config = match bytes {
            None => Ok(Arc::default()),
            Some(bytes) => bytes
                .map_err(crate::model::Error::cannot(format!("read {CONFIG_FILE}")))
                .and_then(|bytes| Config::parse(&bytes))
                .map(Arc::new),
        };
        let config = self.config.clone().unwrap_or_default();
        self.units = self.languages.iter().flat_map(|language| language.survey(self.disk.files(), &config)).collect();
        self.units.extend(languages::commands(&self.host, self.disk.files(), &config));
        self.sources.set_bridges(&mut self.db, self.host.bridges.survey(&self.host.root, self.disk.files(), &config));
        self.update_resolvers();
    }

    /// A language's links can change with what its tools have answered.
    pub fn update_resolvers(&mut self) {
        self.sources.set_resolvers(&mut self.db, self.languages.iter().map(|language| language.resolver()).collect());
    }
}

/// The content hash, and the bytes to analyse. A file that is too large or unreadable is stood in for by a byte string
/// that no grammar accepts and that differs as the file does.
fn read_source(path: &std::path::Path) -> (Digest, Vec<u8>) {
    let is_small = path.metadata().is_ok_and(|metadata| metadata.len() <= syntax::MAX_SOURCE_BYTES as u64);
    if let Some(Ok(bytes)) = is_small.then(|| std::fs::read(path)) {
        return (Digest::of(&bytes), bytes);
    }
    let content = super::disk::hash_file(path);
    let mut stand_in = content.0.to_vec();
    stand_in.resize(syntax::MAX_SOURCE_BYTES + 1, 0);
    (content, stand_in)
}
