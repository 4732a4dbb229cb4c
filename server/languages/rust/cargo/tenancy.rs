//! Keeps apart the checkouts that share a build folder.
//!
//! Cargo gives a package's outputs the same names in every checkout, and takes them for fresh if they are newer than the
//! sources, whosever those were. So the checkouts take turns, and each trusts only the outputs that it saw being made.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::metadata::Metadata;
use crate::model::{Digest, Signature, read_file};
use crate::store::{decode_note, encode_note};

const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
/// Within the build folder. The number is the version of what it holds.
const OWN_FOLDER: &str = "tctx-checkouts-1";
/// Locks go by package, so that other projects in the same folder seldom wait, and are few enough to hold open.
const LOCKS: u8 = 128;
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// One checkout's turn, which ends when this is dropped.
pub struct Tenancy {
    _locks: Vec<File>,
    /// Where the outputs that this checkout made are listed. There is no list if no other checkout can have built here.
    list: Option<PathBuf>,
    /// The identity of each, by the hash of its path.
    own: BTreeMap<Digest, Digest>,
}

/// Cargo tags a folder only if it makes it, and without the tag its contents would count as sources.
pub fn make_output_folder(folder: &Path) {
    if !folder.exists() && std::fs::create_dir_all(folder).is_ok() {
        let _ = std::fs::write(folder.join("CACHEDIR.TAG"), CACHE_TAG);
    }
}

/// Whether a checkout has built here through tctx that did not have the folder to itself.
pub fn has_guests(build: &Path) -> bool {
    build.join(OWN_FOLDER).read_dir().into_iter().flatten().flatten().any(|it| it.path().extension().is_none())
}

pub fn identity(output: &Path) -> Option<Digest> {
    Some(Digest::of_value(&Signature::of(output)?.identity()))
}

impl Tenancy {
    /// Waits for the turn in the folders that a build writes to. Nothing if that was cancelled.
    pub async fn take(
        metadata: &Metadata,
        [target, build]: [&Path; 2],
        on_wait: &(dyn Fn() + Sync),
        cancel: &CancellationToken,
    ) -> Option<Tenancy> {
        let local = metadata.packages.iter().filter(|package| package.is_local());
        let numbers: BTreeSet<u8> = local.map(|package| Digest::of(&package.name).0[0] % LOCKS).collect();
        let mut locks = Vec::new();
        // Programs are linked into the target folder under their plain names, so that one needs turns too.
        for folder in BTreeSet::from([target, build].map(own_folder)) {
            // Where these cannot be made, cargo cannot build either, and says why.
            let open = |number| File::create(folder.join(format!("{number}.lock"))).ok();
            for lock in numbers.iter().filter_map(open) {
                while let Err(TryLockError::WouldBlock) = lock.try_lock() {
                    on_wait();
                    cancel.run_until_cancelled(tokio::time::sleep(LOOK_EVERY)).await?;
                }
                locks.push(lock);
            }
        }

        let folder = own_folder(build);
        let usual = metadata.workspace_root.canonicalize().map(|it| it.join("target"));
        let is_private = usual.is_ok_and(|usual| folder.starts_with(usual)) && !has_guests(build);
        let name = Digest::of_value(metadata.workspace_root.as_os_str()).short();
        let list = (!is_private).then(|| folder.join(name));
        let own = list.as_deref().and_then(read_file).and_then(|bytes| decode_note(&bytes));
        let tenancy = Tenancy { _locks: locks, list, own: own.unwrap_or_default() };
        // Whoever has had this folder to itself must learn of a guest before the guest builds.
        tenancy.save();
        Some(tenancy)
    }

    pub fn is_shared(&self) -> bool {
        self.list.is_some()
    }

    /// Notes the outputs that a build has just made, and returns those that it found fresh and may be another checkout's.
    pub fn sort<'a>(&mut self, outputs: impl Iterator<Item = (&'a Path, bool)>) -> Vec<PathBuf> {
        let mut foreign = Vec::new();
        for (output, is_new) in outputs.filter(|_| self.list.is_some()) {
            let key = Digest::of_value(output.as_os_str());
            match identity(output) {
                Some(identity) if is_new => drop(self.own.insert(key, identity)),
                Some(identity) if self.own.get(&key) != Some(&identity) => foreign.push(output.to_owned()),
                _ => {}
            }
        }
        self.save();
        foreign
    }

    /// Losing the list costs a build.
    fn save(&self) {
        if let Some((path, bytes)) = self.list.as_ref().zip(encode_note(&self.own).ok()) {
            std::fs::write(path, bytes)
                .unwrap_or_else(|error| tracing::warn!("cannot write {}: {error}", path.display()));
        }
    }
}

/// With links resolved, so that it has one name.
fn own_folder(outputs: &Path) -> PathBuf {
    make_output_folder(outputs);
    let folder = outputs.join(OWN_FOLDER);
    std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).unwrap_or(folder)
}
