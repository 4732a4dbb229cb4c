//! Replaces a file that the user has named, so that nobody sees it half written.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::model::{Error, ErrorCode, Result};

/// Such as `/dev/stdout` or a pipe, which can be written only once.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) || path.parent() == Some(Path::new("/dev"))
}

/// Makes the file's folder, and finds out before any work is done whether the file can be written there.
pub fn prepare(path: &Path, flag: &str) -> Result<()> {
    if is_stream(path) { Ok(()) } else { draft(path).map(drop).map_err(unusable(path, flag)) }
}

pub fn replace(path: &Path, text: &str, flag: &str) -> Result<()> {
    let write = || {
        if is_stream(path) {
            return std::fs::File::options().append(true).open(path)?.write_all(text.as_bytes());
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut file = draft(&real)?;
        file.write_all(text.as_bytes())?;
        Ok(file.persist(real).map(drop)?)
    };
    write().map_err(unusable(path, flag))
}

fn draft(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(io::Error::other("it is a folder"));
    }
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

fn unusable(path: &Path, flag: &str) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        let message = format!("cannot write {}: {cause}. Give {flag} another file", path.display());
        Error::new(ErrorCode::InvalidRequest, message)
    }
}
