//! What an edit to each file costs: the summed durations of the tests whose footprints hold it.
//!
//! Footprints share most of their parts, so none is spelled out. They go down the graph of parts as bits, 128 at a time.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::graph::Holders;
use crate::model::{Digest, FilePath, FileSet, InputKey};
use crate::protocol::CostlyFile;
use crate::workspace::run::execute::UnitRun;
use crate::workspace::run::report::milliseconds;
use crate::workspace::state::State;

/// A number of tests, and their microseconds.
type Weight = (usize, u64);

/// A graph of files, sets of files and parts, in which each node comes after those that it holds. Files are first.
pub struct Reach {
    files: Vec<FilePath>,
    held: Vec<Vec<usize>>,
    /// By the node of a footprint.
    weights: BTreeMap<usize, Weight>,
}

impl Reach {
    pub fn of(state: &mut State, runs: &[UnitRun]) -> Reach {
        let results = runs.iter().flat_map(|run| run.plan.files.values().flat_map(|file| run.times(file)));
        let results: Vec<(Digest, u64)> = results.collect();
        let files: Vec<FilePath> = state.disk.files().iter().cloned().collect();
        let mut held = vec![Vec::new(); files.len()];

        let inputs = state.footprints.inputs_below(&Vec::from_iter(results.iter().map(|(footprint, _)| *footprint)));
        let sets = inputs.into_iter().filter_map(|key| if let InputKey::Files(set) = key { Some(set) } else { None });
        let mut nodes_of_sets: FxHashMap<FileSet, usize> = FxHashMap::default();
        for set in sets.collect::<Vec<_>>() {
            held.push((0..files.len()).filter(|&file| state.is_in_set(&set, &files[file])).collect());
            nodes_of_sets.insert(set, held.len() - 1);
        }

        let (held, mut nodes) = (std::cell::RefCell::new(held), FxHashMap::<Digest, usize>::default());
        let mut weights: BTreeMap<usize, Weight> = BTreeMap::new();
        for (footprint, duration_us) in results {
            state.footprints.fold(&footprint, &Holders::default(), &mut nodes, |part, nodes| {
                // The other keys change when a file comes or goes, and not when it is edited.
                let inputs = part.inputs().filter_map(|key| match &key {
                    InputKey::Source(path, _) | InputKey::Bytes(path) => files.binary_search(path).ok(),
                    InputKey::Files(set) => nodes_of_sets.get(set).copied(),
                    _ => None,
                });
                let mut own: Vec<usize> = inputs.chain(part.parts().filter_map(|it| nodes.get(it).copied())).collect();
                own.dedup();
                held.borrow_mut().push(own);
                held.borrow().len() - 1
            });
            if let Some(&node) = nodes.get(&footprint) {
                let (tests, time) = weights.entry(node).or_default();
                (*tests, *time) = (*tests + 1, *time + duration_us);
            }
        }
        Reach { files, held: held.into_inner(), weights }
    }

    /// The most costly first, with the cost taken once for each commit that changed the file.
    pub fn costly_files(&self, commits: Option<&FxHashMap<FilePath, usize>>) -> Vec<CostlyFile> {
        let reached = self.files.iter().zip(self.sums()).filter(|(_, (tests, _))| *tests > 0);
        let costly = reached.map(|(file, (tests, time))| CostlyFile {
            file: file.clone(),
            tests,
            duration_ms: milliseconds(time),
            commits: commits.map(|commits| commits.get(file).copied().unwrap_or_default()),
        });
        let mut costly: Vec<CostlyFile> = costly.collect();
        let weighed = |file: &CostlyFile| file.duration_ms * file.commits.unwrap_or_default().max(1) as f64;
        costly.sort_by(|a, b| weighed(b).total_cmp(&weighed(a)));
        costly
    }

    fn sums(&self) -> Vec<Weight> {
        let (mut sums, mut bits) = (vec![(0, 0); self.files.len()], vec![0u128; self.held.len()]);
        for wave in Vec::from_iter(&self.weights).chunks(u128::BITS as usize) {
            wave.iter().enumerate().for_each(|(bit, (node, _))| bits[**node] = 1 << bit);
            let mut known: FxHashMap<u128, Weight> = FxHashMap::default();
            for node in (0..=*wave[wave.len() - 1].0).rev() {
                let own = std::mem::take(&mut bits[node]);
                if own == 0 {
                    continue;
                }
                self.held[node].iter().for_each(|&inner| bits[inner] |= own);
                if let Some(sum) = sums.get_mut(node) {
                    let set = std::iter::successors(Some(own), |rest| Some(rest & (rest - 1)).filter(|&it| it != 0));
                    let weights = set.map(|rest| *wave[rest.trailing_zeros() as usize].1);
                    *sum = plus(*sum, *known.entry(own).or_insert_with(|| weights.fold((0, 0), plus)));
                }
            }
        }
        sums
    }
}

fn plus(one: Weight, other: Weight) -> Weight {
    (one.0 + other.0, one.1 + other.1)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_test_counts_once_for_a_file_however_many_ways_lead_there() {
        let mut random = fastrand::Rng::with_seed(3);
        let files: Vec<FilePath> = (0..40).map(|number| number.to_string().into()).collect();
        let mut held = vec![Vec::new(); files.len()];
        (40..500).for_each(|node| held.push((0..random.usize(..4)).map(|_| random.usize(..node)).collect()));
        let weights: BTreeMap<usize, Weight> =
            (200..500).map(|node| (node, (random.usize(1..3), random.u64(..99)))).collect();

        let mut expected = vec![(0, 0); files.len()];
        for (&top, &weight) in &weights {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![top]);
            while let Some(node) = pending.pop() {
                pending.extend(held[node].iter().filter(|&&inner| seen.insert(inner)));
            }
            seen.range(..files.len()).for_each(|&file| expected[file] = plus(expected[file], weight));
        }
        assert_eq!(Reach { files, held, weights }.sums(), expected);
    }
}
