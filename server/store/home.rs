//! The folder that holds all of tctx's state, readable by its owner alone.

use std::fs::{DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::model::{Digest, Error, ErrorCode, Result, Root};

/// A socket's address holds 104 bytes on macOS and 108 on Linux, and the names below need room too.
const MAX_SOCKET_FOLDER: usize = 70;
/// What a folder's mode lets its group and everybody else do.
const SHARED: u32 = 0o077;
const SHARED_WRITING: u32 = 0o022;
const PUBLIC_WRITING: u32 = 0o002;
const ROOT: u32 = 0;
/// In such a folder, as in `/tmp`, nobody can move another's entries.
const STICKY: u32 = 0o1000;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn locate() -> Result<Home> {
        let chosen = std::env::var_os("TCTX_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let default = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("tctx"));
        let is_writable = |path: &PathBuf| {
            let mut answers = path.ancestors().map(|folder| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK));
            // Root can write anywhere, also in the home of whoever ran `sudo -E`.
            answers.find(|answer| *answer != Err(rustix::io::Errno::NOENT)) == Some(Ok(()))
                && !path.metadata().is_ok_and(|found| found.uid() != user())
        };
        let spare = || Some(own_folder_in(&std::env::temp_dir()).ok()?.join("state"));
        let path =
            chosen.or_else(|| default().filter(is_writable)).or_else(spare).or_else(default).ok_or_else(|| {
                Error::new(ErrorCode::Internal, "there is no home folder to keep state in. Set TCTX_HOME to a folder")
            })?;
        Home::at(std::path::absolute(path).map_err(Error::cannot("find TCTX_HOME"))?)
    }

    /// The folder may be there already, and hold more than tctx's. So others may list it, but not replace what is in it.
    fn at(path: PathBuf) -> Result<Home> {
        // If this fails, so does making the first folder inside, which says why.
        let _ = DirBuilder::new().recursive(true).mode(0o700).create(&path);
        if let Some(found) = path.metadata().ok().filter(|found| found.is_dir()) {
            if found.uid() == user() {
                close(&path, found.mode(), if found.mode() & STICKY == 0 { SHARED_WRITING } else { 0 })?;
            } else if found.uid() != ROOT && !was_put_in_place(&path) {
                return Err(not_private(&path, "belongs to another user", "Set TCTX_HOME to a folder of your own"));
            }
        }
        Ok(Home(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A folder inside, made if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        private_folder(self.0.join(name))
    }

    /// A folder inside, if it is there and nobody else can have written to it.
    pub(super) fn existing_folder(&self, name: &str) -> Option<PathBuf> {
        Some(self.0.join(name)).filter(|path| keep_private(path).is_ok())
    }

    /// The folder for the lock, log and markers of one root's daemon.
    pub fn daemon_folder(&self, root: &Root) -> Result<PathBuf> {
        self.folder(self.folder("daemons")?.join(name_for(root.path())))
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
        let folder = self.folder("probes")?.join(Digest::of_value(files).short());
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

/// By this user or by root, as a container's volume is. In a folder like `/tmp`, anybody may have made it.
fn was_put_in_place(path: &Path) -> bool {
    let parent = path.parent().and_then(|parent| parent.metadata().ok());
    parent.is_some_and(|parent| [user(), ROOT].contains(&parent.uid()) && parent.mode() & SHARED_WRITING == 0)
}

/// In a folder where other users write too.
fn own_folder_in(shared: &Path) -> Result<PathBuf> {
    private_folder(shared.join(format!("tctx-{}", user())))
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
        Ok(()) => keep_private(&path).map(|()| path),
        Err(cause) => {
            let message =
                format!("cannot create {}: {cause}. Set TCTX_HOME to a folder that you can write", path.display());
            Err(Error::new(ErrorCode::Internal, message))
        }
    }
}

/// Closes a folder that was opened to others, as CI does with a cache for its group. One that everybody can write may
/// hold their code or their word on trust already.
fn keep_private(path: &Path) -> Result<()> {
    let unreadable = || Error::cannot(format!("read {}", path.display()));
    let (link, found) = (path.symlink_metadata().map_err(unreadable())?, path.metadata().map_err(unreadable())?);
    if link.uid() != user() || found.uid() != user() {
        let advice = "If you trust it, take it over with `chown -R`. Or set TCTX_HOME to a short path of your own";
        return Err(not_private(path, "belongs to another user", advice));
    }
    if found.mode() & PUBLIC_WRITING != 0 {
        let advice = "If you trust it, close it with `chmod -R o-w`. Or set TCTX_HOME to a short path of your own";
        return Err(not_private(path, "can be written by other users", advice));
    }
    close(path, found.mode(), SHARED)
}

fn close(path: &Path, mode: u32, rights: u32) -> Result<()> {
    if mode & rights == 0 {
        return Ok(());
    }
    std::fs::set_permissions(path, Permissions::from_mode(mode & !rights))
        .map_err(Error::cannot(format!("make {} private", path.display())))
}

fn not_private(path: &Path, problem: &str, advice: &str) -> Error {
    Error::new(ErrorCode::Internal, format!("{} {problem}, so tctx keeps nothing there. {advice}", path.display()))
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{lchown, symlink};

    use super::*;

    fn folder_with(mode: u32) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        std::fs::set_permissions(&folder, Permissions::from_mode(mode)).unwrap();
        folder
    }

    #[test]
    fn a_home_loses_only_the_rights_that_matter() {
        for (before, after) in [(0o777, 0o755), (0o775, 0o755), (0o700, 0o700), (0o1777, 0o1777)] {
            let folder = folder_with(before);
            Home::at(folder.path().into()).unwrap();
            assert_eq!(folder.path().metadata().unwrap().mode() & 0o7777, after);
        }
    }

    #[test]
    fn a_cache_that_was_opened_to_its_group_is_closed_again() {
        let folder = folder_with(0o2775);
        private_folder(folder.path().into()).unwrap();
        assert_eq!(folder.path().metadata().unwrap().mode() & 0o777, 0o700);
    }

    /// As for the sockets' folder in `/tmp`, which anybody can make first.
    #[test]
    fn a_folder_that_another_could_have_prepared_is_refused() {
        let refusal = |path: &Path| private_folder(path.into()).unwrap_err().message;
        assert!(refusal(folder_with(0o1777).path()).contains("can be written by other users"));
        let (own, other) = (folder_with(0o700), folder_with(0o700));
        let link = own.path().join("link");
        symlink(&own, &link).unwrap();
        assert!(private_folder(link.clone()).is_ok());
        // Only root can give a file away.
        for path in [&link, other.path()].into_iter().filter(|_| user() == 0) {
            lchown(path, Some(65534), None).unwrap();
            assert!(refusal(path).contains("belongs to another user"));
        }
    }
}
