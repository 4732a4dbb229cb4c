//! What tctx remembers of a build folder. Losing it costs only time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::copies::Copies;
use crate::languages::Host;
use crate::languages::cpp::project;
use crate::model::{Digest, Error, InputKey, Result};
use crate::store::{decode_note, encode_note};

/// While one is open, no other tctx works in the folder.
pub struct Ledger {
    file: File,
    pub opened: SystemTime,
    pub notes: Notes,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    /// What CMake read when it last configured the folder.
    pub inputs: Vec<InputKey>,
    /// The state of those inputs then, and that of the folder afterwards.
    pub configured: Option<[Digest; 2]>,
    /// The files in the folder that configuring makes or keeps up to date.
    pub configured_files: BTreeSet<PathBuf>,
    /// For each object file and program: its signature, and the state of what it was built from.
    pub products: BTreeMap<PathBuf, [Digest; 2]>,
    /// The last build that succeeded: its targets, the files that it read, and the state of those.
    pub last_build: Option<(BTreeSet<usize>, BTreeSet<PathBuf>, Digest)>,
    /// By their name and content.
    pub copies: BTreeMap<Digest, Copies>,
    /// How often copies that a build made have been removed. The commands that made them must then run again.
    pub removals: u64,
}

impl Ledger {
    pub async fn open(host: &Host, build: &Path) -> Result<Ledger> {
        let path = host.home.folder("builds")?.join(name_for(build));
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.map_err(Error::cannot(format!("open {}", path.display())))?;
        while matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let notes = decode_note(&std::fs::read(&path).unwrap_or_default()).unwrap_or_default();
        Ok(Ledger { file, opened: SystemTime::now(), notes })
    }

    pub fn save(&self) {
        let bytes = encode_note(&self.notes).unwrap_or_default();
        let written = self.file.set_len(0).and_then(|()| self.file.write_all_at(&bytes, 0));
        written.unwrap_or_else(|error| tracing::warn!("cannot note the state of a build folder: {error}"));
    }
}

fn name_for(build: &Path) -> String {
    Digest::of(build.as_os_str().as_encoded_bytes()).short() + ".ledger"
}

/// Removes those of tctx's own build folders whose project is gone.
pub fn prune(builds: &Path) {
    for build in builds.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let project = project::cache(&build).remove("CMAKE_HOME_DIRECTORY");
        if project.is_some_and(|(_, path)| matches!(Path::new(&path).try_exists(), Ok(false))) && !build.is_symlink() {
            let _ = std::fs::remove_file(builds.join(name_for(&build)));
            let _ = std::fs::remove_dir_all(&build);
        }
    }
}
