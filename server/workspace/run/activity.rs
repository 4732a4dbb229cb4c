//! What is known of runs in this daemon alone: those in flight, and failures that belong to no stored result.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::model::{Failure, FilePath, Outcome, UnitId};

/// The tests of a run in flight, by file and name: `None` until each ends. A run stores its results only at its own end.
pub type Live = Arc<Mutex<FxHashMap<FilePath, FxHashMap<String, Option<Outcome>>>>>;

#[derive(Default)]
pub struct Activity {
    /// A unit runs one job at a time, since its tests may share files or a database.
    turns: FxHashMap<UnitId, Arc<tokio::sync::Mutex<()>>>,
    live: FxHashMap<UnitId, Live>,
    /// What stopped each unit's last run, by the file or folder to blame.
    pub breakage: FxHashMap<UnitId, BTreeMap<FilePath, Arc<Failure>>>,
}

impl Activity {
    pub fn turn(&mut self, unit: &UnitId) -> Arc<tokio::sync::Mutex<()>> {
        self.turns.entry(unit.clone()).or_default().clone()
    }

    pub fn live(&mut self, unit: &UnitId) -> Live {
        self.live.entry(unit.clone()).or_default().clone()
    }

    pub fn forget_breakage_in(&mut self, changed: &BTreeSet<FilePath>) {
        let is_outdated = |failure: &Failure| failure.frames.iter().any(|frame| changed.contains(&frame.file));
        self.breakage.values_mut().for_each(|breakage| breakage.retain(|_, failure| !is_outdated(failure)));
    }
}
