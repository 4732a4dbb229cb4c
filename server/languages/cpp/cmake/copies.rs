//! Files that a project copies into its build folder. CMake neither renews nor removes them as a fresh build would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Builder;
use crate::graph::Files;
use crate::languages::cpp::names;
use crate::model::{Digest, FilePath, Signature, read_file};

/// Files with one name and one content.
#[derive(Default, Serialize, Deserialize)]
pub struct Copies {
    originals: Vec<PathBuf>,
    copies: BTreeSet<PathBuf>,
    /// Of the originals, and of the names beside them.
    state: [Digest; 2],
}

impl Builder<'_> {
    /// Notes what CMake or the build has written since then.
    pub(super) fn note_made(&mut self, since: SystemTime) {
        let (root, setup) = (&self.host.root, self.setup);
        if !setup.is_built_here(&setup.build) {
            return;
        }
        let mut walk = ignore::WalkBuilder::new(&setup.build);
        let is_cmake_s =
            |name: &std::ffi::OsStr| ["CMakeFiles", "_deps", ".cmake", ".git"].iter().any(|it| name == *it);
        walk.standard_filters(false).filter_entry(move |entry| !is_cmake_s(entry.file_name()));
        let is_new = |path: &PathBuf| Signature::of(path).is_some_and(|it| it.changed_at() >= since);
        let made: Vec<PathBuf> = walk.build().flatten().map(|entry| entry.into_path()).filter(is_new).collect();

        let mut by_name: FxHashMap<String, Vec<&PathBuf>> = FxHashMap::default();
        for path in made.iter().filter(|path| !path.is_symlink()) {
            by_name.entry(root.key(path).name().into()).or_default().push(path);
        }
        let identity = |path: &Path| Some(Digest::of_value(&(root.key(path).name(), Digest::of(read_file(path)?))));
        let (mut found, mut shared) = (BTreeMap::<Digest, Copies>::new(), BTreeSet::new());
        for file in self.sources.below(&FilePath::root()).iter().filter(|file| by_name.contains_key(file.name())) {
            let path = root.absolute(file);
            if let Some(identity) = Some(&path).filter(|it| !setup.is_built_here(it)).and_then(|it| identity(it)) {
                found.entry(identity).or_default().originals.push(path);
                shared.insert(file.name().to_owned());
            }
        }
        for &copy in shared.iter().flat_map(|name| &by_name[name]) {
            if let Some(group) = identity(copy).and_then(|it| found.get_mut(&it)) {
                group.copies.insert(copy.clone());
            }
        }
        let mut listings = Listings::default();
        for (identity, mut group) in found.into_iter().filter(|(_, group)| !group.copies.is_empty()) {
            group.state = group.state_now(&mut listings);
            group.copies.extend(self.ledger.notes.copies.remove(&identity).into_iter().flat_map(|old| old.copies));
            self.ledger.notes.copies.insert(identity, group);
        }
        self.made.extend(made.into_iter().chain(self.ledger.notes.copies.values().flat_map(|it| it.copies.clone())));
    }

    /// Removes those that may no longer be made, or not so. Returns whether it takes CMake to make some again.
    pub(super) fn remove_outdated_copies(&mut self, have_scripts_changed: bool) -> bool {
        let (notes, mut listings) = (&mut self.ledger.notes, Listings::default());
        let (mut must_configure, mut must_build) = (false, false);
        notes.copies.retain(|_, group| {
            let is_configured = |copy: &PathBuf| notes.configured_files.contains(copy);
            let now = group.state_now(&mut listings);
            // CMake itself notices a new file in a folder that it copies. A new copy of a header would cost a build.
            let has_grown = now[1] != group.state[1] && !group.copies.iter().all(is_configured);
            let is_data = group.copies.iter().any(|copy| !names::is_source(&copy.to_string_lossy()));
            if now[0] == group.state[0] && !has_grown && !(have_scripts_changed && is_data) {
                return true;
            }
            let gone = |original: &PathBuf| original.ancestors().skip(1).take_while(|it| !it.exists()).count();
            let gone = group.originals.iter().map(gone).max().unwrap_or_default();
            for copy in &group.copies {
                *(if is_configured(copy) { &mut must_configure } else { &mut must_build }) = true;
                let _ = std::fs::remove_file(copy);
                copy.ancestors().skip(1).take(gone).for_each(|folder| drop(std::fs::remove_dir(folder)));
            }
            false
        });
        notes.removals += u64::from(must_build);
        if must_build {
            self.ledger.save();
        }
        must_configure
    }
}

type Listings = FxHashMap<PathBuf, Digest>;

impl Copies {
    fn state_now(&self, listings: &mut Listings) -> [Digest; 2] {
        let mut listing = |folder: &Path| {
            *listings.entry(folder.into()).or_insert_with(|| {
                let entries = folder.read_dir().into_iter().flatten().flatten();
                Digest::of_value(&entries.map(|entry| entry.file_name()).collect::<BTreeSet<_>>())
            })
        };
        let beside: Vec<_> = self.originals.iter().filter_map(|it| it.parent()).map(&mut listing).collect();
        let signatures: Vec<_> = self.originals.iter().map(|it| Signature::of(it)).collect();
        [Digest::of_value(&signatures), Digest::of_value(&beside)]
    }
}
