//! The space that build output takes.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use crate::languages::Costs;
use crate::model::Root;
use crate::protocol::{BuildOutput, ProfileReport};

/// `costs` has an entry for each of the report's units. A folder that several use, or that is in another, counts once.
pub fn measure(root: &Root, costs: &[Costs], report: &mut ProfileReport, cancel: &CancellationToken) {
    let real = |(folder, shared): &(PathBuf, bool)| Some((folder.canonicalize().ok()?, *shared));
    let folders: BTreeMap<PathBuf, bool> = costs.iter().flat_map(|costs| &costs.outputs).filter_map(real).collect();
    let outermost = folders.iter().filter(|(folder, _)| !folder.ancestors().skip(1).any(|it| folders.contains_key(it)));
    let sizes: Vec<_> = outermost.map(|(folder, &shared)| (folder, shared, used_by(folder, cancel))).collect();
    if cancel.is_cancelled() {
        return;
    }
    for (unit, costs) in report.units.iter_mut().zip(costs) {
        let own: Vec<PathBuf> = costs.outputs.iter().filter_map(real).map(|(folder, _)| folder).collect();
        let sizes = sizes.iter().filter(|(folder, ..)| own.contains(folder));
        unit.figures.disk_bytes = sizes.map(|(.., bytes)| *bytes).reduce(|sum, bytes| sum + bytes);
    }
    report.totals.disk_bytes = sizes.iter().map(|(.., bytes)| *bytes).reduce(|sum, bytes| sum + bytes);
    report.disk =
        sizes.into_iter().map(|(it, shared, bytes)| BuildOutput { folder: root.key(it), bytes, shared }).collect();
    report.disk.sort_by_key(|output| std::cmp::Reverse(output.bytes));
}

/// As `du` counts: in blocks, and a file with several names once.
fn used_by(folder: &Path, cancel: &CancellationToken) -> u64 {
    let (walk, mut seen) = (ignore::WalkBuilder::new(folder).standard_filters(false).build(), FxHashSet::default());
    let found = walk.take_while(|_| !cancel.is_cancelled()).filter_map(|entry| entry.ok()?.metadata().ok());
    found.filter(|it| it.nlink() == 1 || seen.insert((it.dev(), it.ino()))).map(|it| it.blocks() * 512).sum()
}
