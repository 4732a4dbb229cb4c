//! Finds the few test files that a question is about, from their stored results, without judging all the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::graph::Holders;
use crate::languages::Unit;
use crate::model::{Digest, FilePath, Record, Slot};
use crate::workspace::run::{named_slot, plain_slot};
use crate::workspace::state::State;

/// Of one unit's test files. Each answer is worked out when it is first needed, and kept until a record comes or goes.
#[derive(Default)]
pub struct Census {
    files: Arc<BTreeSet<FilePath>>,
    stamp: Arc<()>,
    /// The footprint of each stored result with its file, sorted.
    footprints: Option<Arc<[(Digest, FilePath)]>>,
    /// All of those have been loaded.
    is_loaded: bool,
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

    /// Makes known every input of the unit's stored results that these paths decide. The unit must have been bound.
    pub fn load_results(&mut self, unit: &dyn Unit, paths: &[FilePath]) {
        if self.census(unit).is_loaded {
            return;
        }
        let (results, sketch) = (self.stored_footprints(unit), self.sketch());
        let near: FxHashSet<&Digest> = sketch.near(paths).collect();
        let mut is_loaded = true;
        for (footprint, _) in results.iter() {
            if near.contains(footprint) || !sketch.covers(footprint) {
                self.load_footprint(footprint);
            } else {
                is_loaded &= self.footprints.part(footprint).is_some();
            }
        }
        self.census(unit).is_loaded = is_loaded;
    }

    fn stored_footprints(&mut self, unit: &dyn Unit) -> Arc<[(Digest, FilePath)]> {
        let census = self.census(unit);
        if let Some(known) = &census.footprints {
            return known.clone();
        }
        let mut found = Vec::new();
        for file in census.files.clone().iter() {
            let records = self.records(&plain_slot(unit, file));
            let results = records.iter().flat_map(|record| &record.entries).filter_map(|entry| entry.result.as_ref());
            found.extend(results.map(|result| (result.seal.footprint, file.clone())));
        }
        found.sort_unstable();
        found.dedup();
        self.census(unit).footprints.insert(found.into()).clone()
    }

    /// The test files that have a stored result among the holders. Find those after `load_results`.
    pub fn files_resting_on(&mut self, unit: &dyn Unit, holders: &Holders) -> FxHashSet<FilePath> {
        let results = self.stored_footprints(unit);
        let files_of = |id: &Digest| {
            let (id, first) = (*id, results.partition_point(|(footprint, _)| footprint < id));
            results[first..].iter().take_while(move |(footprint, _)| *footprint == id).map(|(_, file)| file.clone())
        };
        self.footprints.ids_of(holders).flat_map(files_of).collect()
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
