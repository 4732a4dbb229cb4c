//! Gradle hashes a file again only when its size or modification time has changed. So tctx gives it a folder of its
//! own for those hashes, and a new one once a file has changed without showing it.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::languages::jvm::run::Round;
use crate::model::{Digest, Error, Result, Signature, read_file};
use crate::store::{decode_note, encode_note};

/// Past this many states of files, starting anew is cheaper than keeping them.
const MAX_KEPT: usize = 200_000;

pub fn folder(round: &Round) -> Result<PathBuf> {
    let path = round.state_file("files")?;
    let known = read_file(&path).and_then(|bytes| decode_note(&bytes));
    let (mut name, mut seen): (u64, FxHashMap<Digest, Digest>) =
        known.unwrap_or_else(|| (fastrand::u64(..), FxHashMap::default()));
    let inputs = round.contents.values().flat_map(|it| &it.files).chain(&round.build.settings);
    let inputs = inputs.chain(round.contents.keys().flat_map(|&set| &round.workspace.inputs[set]));
    let states = inputs.filter_map(|file| {
        let metadata = round.runner.host.root.absolute(file).metadata().ok()?;
        let shown = (file, metadata.size(), metadata.mtime(), metadata.mtime_nsec() / 1_000_000);
        Some((Digest::of_value(&shown), Digest::of_value(&Signature::new(&metadata))))
    });
    let states: Vec<(Digest, Digest)> = states.collect();
    let folder = |name: u64| round.state_file(&format!("{name:x}"));
    if seen.len() > MAX_KEPT || states.iter().any(|(shown, real)| seen.get(shown).is_some_and(|it| it != real)) {
        // A daemon keeps the old folder's hashes in memory.
        let _ = std::fs::remove_dir_all(folder(name)?);
        (name, seen) = (fastrand::u64(..), FxHashMap::default());
    }
    seen.extend(states);
    let bytes = encode_note(&(name, seen));
    bytes.and_then(|it| std::fs::write(path, it)).map_err(Error::cannot("note what Gradle has read"))?;
    folder(name)
}
