//! Keeps a walk, and git, from opening an ignore file that is a FIFO or a device, which would never end.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::{Arc, mpsc};

use ignore::{DirEntry, WalkBuilder};

use super::Disk;
use crate::model::FilePath;

impl Disk {
    pub fn fifo_in_gits_way(&self) -> Option<FilePath> {
        let is_fifo =
            |path: &FilePath| self.root.absolute(path).symlink_metadata().is_ok_and(|it| it.file_type().is_fifo());
        self.folders.iter().map(|folder| folder.join(".gitignore")).find(is_fifo)
    }
}

/// Within a folder that has such a file, nothing is ignored. Those folders come last.
pub fn walk(
    mut usual: WalkBuilder,
    root: &Path,
    is_entered: impl Fn(&DirEntry) -> bool + Send + Sync + 'static,
) -> impl Iterator<Item = DirEntry> {
    let (is_entered, (postpone, postponed)) = (Arc::new(is_entered), mpsc::channel());
    let is_usual = !(has_special_ignore_file(root) && postpone.send(root.to_owned()).is_ok());
    let filter = is_entered.clone();
    usual.filter_entry(move |entry| {
        let is_special = || entry.file_type().is_some_and(|it| it.is_dir()) && has_special_ignore_file(entry.path());
        filter(entry) && !(is_special() && postpone.send(entry.path().to_owned()).is_ok())
    });
    let unfiltered = std::iter::from_fn(move || postponed.try_recv().ok()).flat_map(move |folder| {
        let filter = is_entered.clone();
        WalkBuilder::new(folder).standard_filters(false).filter_entry(move |entry| filter(entry)).build()
    });
    is_usual.then(|| usual.build()).into_iter().flatten().chain(unfiltered).flatten()
}

fn has_special_ignore_file(folder: &Path) -> bool {
    let is_special = |name| folder.join(name).metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
    [".gitignore", ".ignore"].into_iter().any(is_special)
}
