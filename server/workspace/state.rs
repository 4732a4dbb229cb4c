//! All that a workspace knows, behind one lock. `sync` is the only way in for changes on disk.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::watch;

use super::cache::{Inputs, Shelves};
use super::disk::{Changes, Disk, Kind};
use super::index::{Analyses, Index, Indexing};
use super::run::Activity;
use crate::graph::{Database, Footprints, Sources};
use crate::languages::{self, Host, Language, Unit};
use crate::model::{CONFIG_FILE, Config, FilePath, Result};
use crate::store::Store;

pub struct State {
    pub host: Host,
    pub languages: Arc<[Box<dyn Language>]>,
    pub disk: Disk,
    pub store: Store,

    pub db: Database,
    pub sources: Sources,
    pub footprints: Footprints,
    pub index: Index,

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
}

impl State {
    pub fn new(host: Host, disk: Disk, store_file: PathBuf, progress: watch::Sender<Indexing>) -> Result<State> {
        let (db, store) = (Database::default(), Store::open(&store_file)?);
        let languages: Arc<[Box<dyn Language>]> = languages::registry(&host).into();
        let index = Index::new(Analyses::new(host.root.clone(), languages.clone(), store_file), progress);
        Ok(State {
            languages,
            host,
            disk,
            store,
            sources: Sources::new(&db, index.analyses.clone()),
            footprints: Footprints::default(),
            index,
            db,
            inputs: Inputs::default(),
            shelves: Shelves::default(),
            activity: Activity::default(),
            config: Ok(Arc::default()),
            units: Vec::new(),
            revision: 0,
            survey: 0,
        })
    }

    /// Takes in every write that finished before the call. Returns the paths that may have changed.
    pub fn sync(&mut self, everything: bool) -> BTreeSet<FilePath> {
        if self.store.was_changed_by_others() {
            self.shelves = Shelves::default();
        }
        self.lighten();
        let is_first = !self.index.is_ready();
        let recollection = is_first.then(|| self.begin_to_remember());
        let changes = self.disk.sync(everything || is_first);
        if changes.paths.is_empty() && !is_first {
            return changes.paths;
        }
        self.revision += 1;
        tracing::debug!(paths = changes.paths.len(), first = ?changes.paths.first(), "the disk has changed");

        let is_manifest = |path: &FilePath| {
            **path == *CONFIG_FILE || self.languages.iter().any(|language| language.is_manifest(path))
        };
        let manifests: Vec<&FilePath> = changes.paths.iter().filter(|path| is_manifest(path)).collect();
        // Known to the disk from here on, so that a change is seen through a link too.
        manifests.iter().for_each(|path| _ = self.disk.node(path));
        if is_first {
            self.find_units();
            if self.config.is_ok() && self.disk.refuse_if_overfull().is_ok() {
                self.index.announce_units(&self.units);
            }
        }

        let is_known = |path: &&FilePath| self.disk.files().contains(*path) || self.footprints.names_source(path);
        let (known, gone): (Vec<&FilePath>, Vec<&FilePath>) = changes.paths.iter().partition(is_known);
        gone.iter().for_each(|path| self.sources.remove(&self.db, path));
        recollection.into_iter().for_each(|recollection| self.remember(recollection, &known));
        let has_new_files = self.analyse(&known) || is_first || !changes.came_or_went.is_empty();
        if has_new_files {
            self.sources.set_files(&mut self.db, self.disk.files());
        }
        if !is_first && (has_new_files || !manifests.is_empty()) {
            self.find_units();
        }
        self.host.bridges.builds.refresh(&self.sources.files(&self.db), self.sources.revision());
        self.refresh_inputs(&changes.paths);
        self.activity.forget_breakage_in(&changes.paths);
        if !is_first {
            self.note_edits(&changes);
        }
        for path in gone {
            if self.language_of(path).is_some() && !self.footprints.names(path) {
                self.disk.forget_if_absent(path);
            }
        }
        self.write_gists_if_due();
        self.index.mark_ready();
        changes.paths
    }

    /// For work that reads many rows of the store.
    pub fn reading<T>(&mut self, act: impl FnOnce(&mut State) -> T) -> T {
        let is_outermost = self.store.begin_reading();
        let done = act(self);
        if is_outermost {
            self.store.end_reading();
        }
        done
    }

    /// After a spell of work: lets go of what only made that quicker.
    pub fn rest(&mut self) {
        self.sources.rest(&self.db);
        self.footprints.rest();
        self.inputs.rest();
        self.store.rest();
        self.index.analyses.rest();
        let is_loaded = |footprint| self.footprints.part(footprint).is_some();
        self.index.sketch.take_if(|_| self.shelves.footprints().all(is_loaded));
    }

    /// Not folders, and not ignored files that no test is known to read.
    fn note_edits(&mut self, changes: &Changes) {
        let mut edits: Vec<FilePath> = changes.paths.difference(&changes.doubted).cloned().collect();
        edits.retain(|path| {
            self.disk.files().contains(path)
                || changes.came_or_went.contains(path)
                || (self.footprints.names(path) && self.disk.node(path).kind != Kind::Folder)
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
