//! The folder that holds all of tctx's state, readable by its owner alone.

use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::model::{Digest, Error, ErrorCode, Result, Root};

/// A socket's address holds 104 bytes on macOS and 108 on Linux, and the names below need room too.
const MAX_SOCKET_FOLDER: usize = 70;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn locate() -> Result<Home> {
        let chosen = std::env::var_os("TCTX_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let default = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("tctx"));
        let is_writable = |path: &PathBuf| {
            let mut answers = path.ancestors().map(|folder| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK));
            answers.find(|answer| *answer != Err(rustix::io::Errno::NOENT)) == Some(Ok(()))
        };
        let spare = || Some(own_folder_in(&std::env::temp_dir()).ok()?.join("state"));
        let path =
            chosen.or_else(|| default().filter(is_writable)).or_else(spare).or_else(default).ok_or_else(|| {
                Error::new(ErrorCode::Internal, "there is no home folder to keep state in. Set TCTX_HOME to a folder")
            })?;
        std::path::absolute(path).map(Home).map_err(Error::cannot("find TCTX_HOME"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A folder inside, made if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        private_folder(self.0.join(name))
    }

    /// The folder for the lock, log and markers of one root's daemon.
    pub fn daemon_folder(&self, root: &Root) -> Result<PathBuf> {
        self.folder(Path::new("daemons").join(name_for(root.path())))
    }

    pub fn socket_folder(&self) -> Result<PathBuf> {
        if self.0.as_os_str().len() <= MAX_SOCKET_FOLDER {
            return self.folder("sockets");
        }
        own_folder_in(Path::new("/tmp"))
    }

    pub fn socket(&self, root: &Root) -> Result<PathBuf> {
        self.socket_named(&name_for(root.path()))
    }

    /// `daemon` is the name of its folder.
    pub(super) fn socket_named(&self, daemon: &str) -> Result<PathBuf> {
        Ok(self.socket_folder()?.join(name_for(&self.0.join(daemon)) + ".sock"))
    }

    /// Work trees of one repository give the same `project`, and so share a store.
    pub fn store(&self, project: &Path) -> Result<PathBuf> {
        Ok(self.folder("stores")?.join(name_for(project) + ".sqlite"))
    }

    /// Puts files that are compiled into the binary where a runner can load them, and returns their folder.
    pub fn unpack(&self, files: &[(&str, &str)]) -> Result<PathBuf> {
        let folder = self.0.join("probes").join(Digest::of_value(files).short());
        for (name, text) in files {
            let path = folder.join(name);
            if std::fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
                replace_file(&path, text.as_bytes())?;
            }
        }
        // Keeps it from being taken for litter.
        let _ = std::fs::File::create(folder.with_extension("used"));
        Ok(folder)
    }
}

/// In a folder where other users write too.
fn own_folder_in(shared: &Path) -> Result<PathBuf> {
    let user = rustix::process::getuid().as_raw();
    let folder = private_folder(shared.join(format!("tctx-{user}")))?;
    match folder.symlink_metadata() {
        Ok(found) if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 => Ok(folder),
        _ => {
            let message = format!("{} is not private. Remove it, or set TCTX_HOME to a shorter path", folder.display());
            Err(Error::new(ErrorCode::Internal, message))
        }
    }
}

pub(super) fn name_for(path: &Path) -> String {
    Digest::of(path.as_os_str().as_bytes()).short()
}

/// Nobody sees the file half written.
pub(super) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = private_folder(path.parent().unwrap_or(path).to_owned())?;
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(Error::cannot(format!("write {}", path.display())))
}

fn private_folder(path: PathBuf) -> Result<PathBuf> {
    match DirBuilder::new().recursive(true).mode(0o700).create(&path) {
        Ok(()) => Ok(path),
        Err(cause) => {
            let message =
                format!("cannot create {}: {cause}. Set TCTX_HOME to a folder that you can write", path.display());
            Err(Error::new(ErrorCode::Internal, message))
        }
    }
}
