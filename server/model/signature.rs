//! Telling from `stat` alone that a file has not changed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::Digest;

/// Includes the inode and the change time, which no tool can put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Signature {
    /// How far the time on a file can be behind the clock, where that time has fractions of a second.
    pub const TICK: Duration = Duration::from_millis(20);

    pub fn new(metadata: &Metadata) -> Signature {
        Signature {
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub fn of(path: &Path) -> Option<Signature> {
        path.metadata().ok().as_ref().map(Signature::new)
    }

    /// What stays the same when a file is only given another name.
    pub fn identity(&self) -> impl Serialize + use<> {
        (self.inode, self.size, self.modified)
    }

    /// Differs as soon as the binary is replaced.
    pub fn of_binary(path: Option<PathBuf>) -> Digest {
        Digest::of_value(&path.and_then(|path| Signature::of(&path)).map(|signature| signature.identity()))
    }

    pub fn changed_at(&self) -> SystemTime {
        UNIX_EPOCH + Duration::new(self.changed.0.max(0) as u64, self.changed.1 as u32)
    }

    /// A file that changed within the present tick of its file system's clock can change again and look the same.
    pub fn is_racy(&self) -> bool {
        let tick = if self.changed.1 == 0 { Duration::from_secs(2) } else { Signature::TICK };
        self.changed_at() + tick > SystemTime::now()
    }
}

/// A value that was derived from some paths, and holds while they do.
#[derive(Clone, Debug, Default)]
pub struct Stamped<T> {
    pub value: T,
    paths: Vec<(PathBuf, Option<Signature>)>,
    racy: bool,
}

impl<T> Stamped<T> {
    /// `derive` gets a function to call with each path before it reads that path.
    pub fn derive(derive: impl FnOnce(&mut dyn FnMut(&Path)) -> T) -> Stamped<T> {
        let (mut paths, mut racy) = (Vec::new(), false);
        let value = derive(&mut |path| {
            let signature = Signature::of(path);
            racy |= signature.is_some_and(|signature| signature.is_racy());
            paths.push((path.to_owned(), signature));
        });
        Stamped { value, paths, racy }
    }

    pub fn holds(&self) -> bool {
        !self.racy && self.is_untouched()
    }

    pub fn is_untouched(&self) -> bool {
        self.paths.iter().all(|(path, signature)| Signature::of(path) == *signature)
    }
}
