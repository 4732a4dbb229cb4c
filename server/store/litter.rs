//! Clears away the state that nothing will use again: that of deleted roots, older binaries and killed daemons.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Home;
use super::home::name_for;
use crate::model::Repository;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A root may only seem to be gone, as on a drive that is not mounted.
const UNUSED: Duration = DAY.saturating_mul(14);
/// The user named these, and nothing can make them again.
const BASELINES: &str = "baselines";

impl Home {
    /// Does nothing if that was done within a day.
    pub fn clear_litter(&self) {
        let stamp = self.path().join("cleared");
        if (stamp.exists() && !is_older(&stamp, DAY)) || File::create(&stamp).is_err() {
            return;
        }
        let roots = self.roots();
        let project = |root| Repository::around(root).map_or_else(|| root.path().into(), |it| it.project(root));
        let names = roots.iter().flat_map(|root| [name_for(root.path()), name_for(&project(root))]);
        let in_use: BTreeSet<String> = names.collect();

        for family in families(&self.path().join("stores")) {
            let is_store = |path: &PathBuf| in_use.contains(&stem(path)) && !name(path).contains(".damaged.");
            remove_if_unused(family.into_iter().filter(|path| !is_store(path)).collect());
        }
        for folder in entries(&self.path().join("daemons")).into_iter().filter(|it| !in_use.contains(&name(it))) {
            let lock = File::open(folder.join("lock"));
            if lock.as_ref().map_or(true, |lock| lock.try_lock().is_ok()) && is_older(&folder, UNUSED) {
                let own = entries(&folder).into_iter().filter(|path| name(path) != BASELINES);
                let known = self.path().join("known").join(name(&folder) + ".json");
                remove_if_unused(own.chain([known]).chain(self.socket_named(&name(&folder))).collect());
                let _ = std::fs::remove_dir(&folder);
            }
        }
        families(&self.path().join("probes")).into_iter().for_each(remove_if_unused);
        entries(&self.path().join("bytecode")).into_iter().for_each(|file| remove_if_unused(vec![file]));
        // Every run renews its scratch folder, and a warm runner that has none leaves within the hour.
        let scratch = self.socket_folder().map(|folder| entries(&folder)).unwrap_or_default();
        scratch.iter().filter(|it| name(it).starts_with(".tmp") && is_older(it, 2 * DAY)).for_each(|it| remove(it));
    }

    /// Those of all daemons that have ever run, whatever has become of their roots.
    pub fn sockets(&self) -> Vec<PathBuf> {
        entries(&self.path().join("daemons")).iter().filter_map(|it| self.socket_named(&name(it)).ok()).collect()
    }
}

/// All of them or none.
fn remove_if_unused(paths: Vec<PathBuf>) {
    if paths.iter().all(|path| is_older(path, UNUSED)) {
        paths.iter().for_each(|path| remove(path));
    }
}

fn remove(path: &Path) {
    let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
}

/// So is what is not there.
fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.symlink_metadata().and_then(|found| found.modified());
    modified.map_or(true, |time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

/// Only names such as tctx gives, since `TCTX_HOME` may be a folder with other things in it.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let is_hash = |text: String| text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_own = |path: &PathBuf| is_hash(stem(path)) || is_hash(name(folder)) || name(path).starts_with(".tmp");
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).filter(is_own).collect();
    paths.sort();
    paths
}

/// The entries that differ only in their endings.
fn families(folder: &Path) -> Vec<Vec<PathBuf>> {
    entries(folder).chunk_by(|one, other| stem(one) == stem(other)).map(<[_]>::to_vec).collect()
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn stem(path: &Path) -> String {
    path.file_prefix().unwrap_or_default().to_string_lossy().into_owned()
}
