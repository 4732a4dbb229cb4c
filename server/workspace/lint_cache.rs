//! The keys under which a linter's findings are stored: by content, path and settings.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::state::State;
use crate::languages::{Breadth, Finding, Linter, Unit};
use crate::model::{Digest, FilePath};
use crate::store::Shelf;

impl State {
    /// Each file's content, and the key of its findings.
    pub(super) fn lint_keys(
        &mut self,
        unit: &dyn Unit,
        linter: &dyn Linter,
        files: &[FilePath],
    ) -> BTreeMap<FilePath, (Digest, Digest)> {
        self.disk.hash_all(files);
        let mut keys = Keys::new(self, unit, linter);
        let contents = files.iter().filter_map(|file| Some((file, self.disk.content(file)?)));
        contents.map(|(file, content)| (file.clone(), (content, keys.of(file, content)))).collect()
    }

    pub(super) fn store_findings(&mut self, findings: &[(Digest, &Vec<Finding>)]) {
        let stored = self
            .store
            .write(|writer| findings.iter().try_for_each(|(key, findings)| writer.put(Shelf::Lint, key, findings)));
        stored.unwrap_or_else(|error| tracing::warn!("{error}"));
    }
}

pub struct Keys<'a> {
    linter: &'a dyn Linter,
    /// Which files exist decides, for one thing, which imports are the project's own. For some linters, their bytes too.
    neighbours: Digest,
    settings: FxHashMap<FilePath, Digest>,
}

impl<'a> Keys<'a> {
    pub fn new(state: &mut State, unit: &dyn Unit, linter: &'a dyn Linter) -> Keys<'a> {
        let neighbours = if linter.breadth() == Breadth::File {
            let files = state.disk.files().range(unit.id().folder.descendants()).filter(|file| linter.takes(file));
            Digest::of_value(&files.collect::<Vec<_>>())
        } else {
            let files: Vec<FilePath> = state.disk.files().iter().filter(|file| unit.builds(file)).cloned().collect();
            state.disk.hash_all(&files);
            Digest::of_value(&files.iter().map(|file| (file, state.disk.content(file))).collect::<Vec<_>>())
        };
        Keys { linter, neighbours, settings: FxHashMap::default() }
    }

    pub fn of(&mut self, file: &FilePath, content: Digest) -> Digest {
        let settings = self
            .settings
            .entry(file.parent().unwrap_or_default())
            .or_insert_with_key(|folder| self.linter.settings(folder));
        Digest::of_value(&(self.linter.name(), file, content, *settings, self.neighbours))
    }
}
