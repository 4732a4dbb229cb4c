//! Finds outputs that cargo takes for fresh and may not be. It goes by modification times alone, so it misses an older
//! file that is moved in. Change times and inodes show that.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::dep_info::DepInfo;
use crate::model::{Digest, Signature};

/// Seconds and nanoseconds.
type Time = (i64, i64);

/// What is known of each output, by the name that cargo reports, for as long as it is the same file.
#[derive(Default)]
pub struct Ledger(Mutex<FxHashMap<PathBuf, (Digest, Arc<Entry>)>>);

pub struct Entry {
    pub inputs: DepInfo,
    /// Without this file, cargo makes the output again.
    pub output: PathBuf,
    made_at: Time,
    /// The identities of the inputs, when they were first looked at after the output was made.
    first_seen: Mutex<Option<Digest>>,
}

impl Entry {
    /// `marks` are files of which the oldest has the time at which the inputs were read.
    pub fn new(inputs: DepInfo, output: PathBuf, marks: &[&Path]) -> Entry {
        let times = marks.iter().filter_map(|mark| mark.metadata().ok()).map(|it| (it.mtime(), it.mtime_nsec()));
        Entry { inputs, output, made_at: times.min().unwrap_or_default(), first_seen: Mutex::default() }
    }
}

impl Ledger {
    pub fn entry(&self, path: &Path, read: impl FnOnce() -> Option<Entry>) -> Option<Arc<Entry>> {
        let identity = Digest::of_value(&Signature::of(path)?.identity());
        if let Some((_, entry)) = self.0.lock().get(path).filter(|(known, _)| *known == identity) {
            return Some(entry.clone());
        }
        let entry = Arc::new(read()?);
        self.0.lock().insert(path.to_owned(), (identity, entry.clone()));
        Some(entry)
    }
}

/// One look at the disk, shared by all the outputs of a build.
pub struct Inspection<'a> {
    /// Moving this or a folder above it takes the outputs along.
    outputs: &'a Path,
    files: FxHashMap<PathBuf, (Time, Digest)>,
    folders: FxHashMap<PathBuf, Time>,
}

fn changed(metadata: &Metadata) -> Time {
    (metadata.ctime(), metadata.ctime_nsec())
}

impl<'a> Inspection<'a> {
    pub fn new(outputs: &'a Path) -> Inspection<'a> {
        Inspection { outputs, files: FxHashMap::default(), folders: FxHashMap::default() }
    }

    /// Whether one of these files may differ from what the output was made of.
    pub fn doubts<'b>(&mut self, entry: &Entry, files: impl Iterator<Item = &'b PathBuf>) -> bool {
        let (times, identities): (Vec<Time>, Vec<Digest>) = files.map(|file| self.file(file)).unzip();
        let now = Digest::of_value(&identities);
        // A file system with whole seconds cannot order two events within one.
        let is_later = |time: &Time| *time > entry.made_at || (*time == entry.made_at && time.1 == 0);
        *entry.first_seen.lock().get_or_insert(now) != now || times.iter().any(is_later)
    }

    /// When the path last came to mean what it does, and the file's identity.
    fn file(&mut self, path: &Path) -> (Time, Digest) {
        if let Some(known) = self.files.get(path) {
            return *known;
        }
        let (link, file) = (path.symlink_metadata().ok(), path.metadata().ok());
        let folders = path.ancestors().skip(1).take_while(|above| !self.outputs.starts_with(above));
        let moved = folders.map(|folder| *self.folders.entry(folder.to_owned()).or_insert_with(|| moved_at(folder)));
        let time = link.iter().chain(&file).map(changed).chain(moved).max().unwrap_or_default();
        let identity = Digest::of_value(&file.map(|file| Signature::new(&file).identity()));
        *self.files.entry(path.to_owned()).or_insert((time, identity))
    }
}

/// A new entry sets both of a folder's times, and a move only its change time.
fn moved_at(folder: &Path) -> Time {
    let was_moved = |it: &Metadata| it.is_symlink() || changed(it) != (it.mtime(), it.mtime_nsec());
    folder.symlink_metadata().ok().filter(was_moved).as_ref().map(changed).unwrap_or_default()
}
