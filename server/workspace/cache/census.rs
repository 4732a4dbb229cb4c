//! Finds the few test files that a question is about, from their stored results, without judging all the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::graph::Holders;
use crate::languages::Unit;
use crate::model::{Digest, FilePath, Record, Slot};
use crate::workspace::run::{named_slot, plain_slot};
use crate::workspace::state::State;

/// The test files that have a stored result with each footprint.
type Owners = FxHashMap<Digest, SmallVec<[FilePath; 1]>>;

/// Of one unit's test files. Each answer is worked out when it is first needed, and kept until a record comes or goes.
#[derive(Default)]
pub struct Census {
    files: Arc<BTreeSet<FilePath>>,
    stamp: Arc<()>,
    footprints: Option<Arc<Owners>>,
    /// All of those have been loaded.
    is_loaded: bool,
    /// Or else some paths, with those that they may bear on and that have not been.
    near: Option<(Vec<FilePath>, Vec<Digest>)>,
    troubled: Option<Arc<[FilePath]>>,
}

impl State {
    fn census(&mut self, unit: &dyn Unit) -> &mut Census {
        let (files, stamp) = (self.test_files(unit, &Arc::default()).0, self.shelves.stamp.clone());
        let census = self.shelves.censuses.entry(unit.id().clone()).or_default();
        if !Arc::ptr_eq(&census.stamp, &stamp) || (!Arc::ptr_eq(&census.files, &files) && census.files != files) {
            *census = Census { files, stamp, ..Census::default() };
        }
        census
    }

    /// Makes known every input that these paths decide, of the stored results of some of the unit's test files.
    /// The unit must have been bound.
    pub fn load_results(&mut self, unit: &dyn Unit, paths: &[FilePath], is_wanted: impl Fn(&FilePath) -> bool) {
        let census = self.census(unit);
        if census.is_loaded {
            return;
        }
        let known = census.near.take().filter(|(known, _)| known == paths);
        let (paths, mut unloaded) = known.unwrap_or_else(|| (paths.to_vec(), self.unloaded_near(unit, paths)));
        let owners = self.stored_footprints(unit);
        let wanted = unloaded.extract_if(.., |id| owners.get(id).is_some_and(|files| files.iter().any(&is_wanted)));
        self.load_footprints(&wanted.collect::<Vec<_>>());
        self.census(unit).near = Some((paths, unloaded));
    }

    fn unloaded_near(&mut self, unit: &dyn Unit, paths: &[FilePath]) -> Vec<Digest> {
        let mut unloaded = self.unloaded_footprints(unit);
        self.census(unit).is_loaded = unloaded.is_empty();
        if !unloaded.is_empty() {
            let sketch = self.sketch();
            let near: FxHashSet<&Digest> = sketch.near(paths).collect();
            unloaded.retain(|footprint| near.contains(footprint) || !sketch.covers(footprint));
        }
        unloaded
    }

    /// Those of the unit's stored results. The unit must have been bound.
    pub fn unloaded_footprints(&mut self, unit: &dyn Unit) -> Vec<Digest> {
        self.stored_footprints(unit).keys().filter(|id| self.footprints.part(id).is_none()).copied().collect()
    }

    fn stored_footprints(&mut self, unit: &dyn Unit) -> Arc<Owners> {
        let census = self.census(unit);
        if let Some(known) = &census.footprints {
            return known.clone();
        }
        let (files, mut found) = (census.files.clone(), Owners::default());
        let records: Vec<_> =
            self.reading(|state| files.iter().map(|it| state.records(&plain_slot(unit, it))).collect());
        for (file, records) in files.iter().zip(records) {
            let results = records.iter().flat_map(|record| &record.entries).filter_map(|entry| entry.result.as_ref());
            for result in results {
                let owners = found.entry(result.seal.footprint).or_default();
                owners.extend((owners.last() != Some(file)).then(|| file.clone()));
            }
        }
        self.census(unit).footprints.insert(found.into()).clone()
    }

    /// The test files that have a stored result among the holders. Find those after `load_results`.
    pub fn files_resting_on(&mut self, unit: &dyn Unit, holders: &Holders) -> FxHashSet<FilePath> {
        let results = self.stored_footprints(unit);
        self.footprints.ids_of(holders).filter_map(|id| results.get(id)).flatten().cloned().collect()
    }

    /// The test files that have a stored failure, whether or not it holds. The unit must have been bound.
    pub fn troubled_files(&mut self, unit: &dyn Unit) -> Arc<[FilePath]> {
        let census = self.census(unit);
        if let Some(known) = &census.troubled {
            return known.clone();
        }
        let files = census.files.clone();
        let mut is_troubled = |slot: Slot| self.records(&slot).iter().any(|record| has_failure(record));
        let troubled = files.iter().filter(|file| {
            is_troubled(plain_slot(unit, file)) || (!unit.claims(file) && is_troubled(named_slot(unit, file)))
        });
        let troubled = troubled.cloned().collect();
        self.census(unit).troubled.insert(troubled).clone()
    }
}

fn has_failure(record: &Record) -> bool {
    let mut results = record.entries.iter().filter_map(|entry| entry.result.as_ref());
    record.error.is_some() || results.any(|result| result.outcome.failure.is_some())
}
