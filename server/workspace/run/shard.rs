//! `--shard`: which of several machines takes each test file.
//!
//! Machines differ in what they have cached and in what lies about in their checkouts, so neither has a say. The files that
//! git tracks are dealt out by weight, and any other goes by the hash of its path.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::execute::UnitRun;
use super::plan::Plan;
use crate::languages::Unit;
use crate::model::{Digest, FilePath};
use crate::protocol::{RunRequest, Shard};
use crate::syntax::Role;
use crate::workspace::state::State;

/// What a file weighs besides its tests, in milliseconds. It keeps instant files from all going to one shard.
const FILE_MS: f64 = 10.0;

pub struct Split {
    shard: Shard,
    places: FxHashMap<FilePath, u32>,
}

impl Split {
    /// `tracked` is nothing outside git. `timings` are milliseconds by file.
    pub fn new(
        state: &State,
        units: &[Arc<dyn Unit>],
        tracked: Option<&BTreeSet<FilePath>>,
        shard: Shard,
        timings: &BTreeMap<FilePath, f64>,
    ) -> Split {
        let tracked = tracked.unwrap_or(state.disk.files());
        let files = state.sources.files(&state.db);
        let (mut tests, mut leaders) = (BTreeMap::new(), BTreeMap::new());
        for unit in units.iter().filter(|unit| !unit.on_request()) {
            for file in tracked.range(unit.id().folder.descendants()).filter(|it| state.is_included(&**unit, it)) {
                let scopes = state.sources.facts(file).map_or(&[][..], |facts| &facts.scopes);
                let count = scopes.iter().filter(|scope| scope.role == Role::Test).count();
                if timings.contains_key(file) || (unit.claims(file) && (count > 0 || unit.is_named_like_tests(file))) {
                    tests.insert(file, count.max(1) as f64);
                    // Files that can clash must meet, or the shards would pass where a whole run does not.
                    let companions = unit.companions(file, &files).into_iter().filter(|it| tracked.contains(it));
                    leaders.insert(file, companions.fold(file.clone(), FilePath::min));
                }
            }
        }

        let timed = || tests.iter().filter_map(|(file, count)| Some((timings.get(*file)?.max(0.0), count)));
        let timed_tests: f64 = timed().map(|(_, count)| count).sum();
        let test_ms = if timed_tests > 0.0 { timed().map(|(ms, _)| ms).sum::<f64>() / timed_tests } else { FILE_MS };
        let mut groups: BTreeMap<&FilePath, (u64, Vec<&FilePath>)> = BTreeMap::new();
        for (&file, count) in &tests {
            let (weight, members) = groups.entry(&leaders[file]).or_default();
            let ms = timings.get(file).map_or(count * test_ms, |ms| ms.max(0.0));
            *weight = weight.saturating_add((ms + FILE_MS) as u64);
            members.push(file);
        }
        Split { shard, places: deal(groups.into_values().collect(), shard.count) }
    }

    pub fn takes(&self, file: &FilePath) -> bool {
        let by_hash = || {
            let [a, b, c, d, ..] = Digest::of(file.as_str()).0;
            u32::from_le_bytes([a, b, c, d]) % self.shard.count + 1
        };
        self.places.get(file).copied().unwrap_or_else(by_hash) == self.shard.number
    }
}

/// The heaviest first, each to the shard with the least so far.
fn deal(mut groups: Vec<(u64, Vec<&FilePath>)>, count: u32) -> FxHashMap<FilePath, u32> {
    groups.sort_by_key(|(weight, _)| Reverse(*weight));
    let mut loads: BinaryHeap<Reverse<(u64, u32)>> = (1..=count).map(|number| Reverse((0, number))).collect();
    let mut places = FxHashMap::default();
    for (weight, files) in groups {
        if let Some(mut least) = loads.peek_mut() {
            let Reverse((load, number)) = &mut *least;
            *load = load.saturating_add(weight);
            places.extend(files.into_iter().map(|file| (file.clone(), *number)));
        }
    }
    places
}

impl Plan {
    pub fn keep_shard(&mut self, split: &Arc<Split>) {
        for (file, plan) in self.files.extract_if(.., |file, _| !split.takes(file)) {
            self.may_match_elsewhere |= !plan.is_listed || plan.error.is_some() || !plan.rows.is_empty();
            self.elsewhere.push(file);
        }
        self.split = Some(split.clone());
    }
}

/// A mistyped filter would pass on every shard, and one shard cannot always tell.
pub fn idle_filter(runs: &[UnitRun], flags: &RunRequest) -> Option<String> {
    let is_empty = runs.iter().flat_map(|run| run.plan.files.values()).all(|file| file.rows.is_empty());
    let is_idle = flags.shard.is_some() && (flags.keyword.is_some() || flags.marker.is_some()) && is_empty;
    is_idle.then(|| "no test in this shard matches the filter. If every shard says so, check it".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_shard_is_heavier_than_another_by_more_than_one_file() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..200 {
            let (count, files) = (random.u32(1..9), random.usize(..60));
            let files: Vec<(u64, FilePath)> =
                (0..files).map(|number| (random.u64(1..5000), format!("t{number}").as_str().into())).collect();
            let places = deal(files.iter().map(|(weight, file)| (*weight, vec![file])).collect(), count);
            let mut loads = vec![0; count as usize];
            files.iter().for_each(|(weight, file)| loads[places[file] as usize - 1] += weight);
            let heaviest = files.iter().map(|(weight, _)| *weight).max().unwrap_or(0);
            assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= heaviest, "{loads:?}");
        }
    }
}
