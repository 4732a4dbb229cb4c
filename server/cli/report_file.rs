//! Writes a report to a file without ever replacing one.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::model::{Error, ErrorCode, Result};

/// Takes `name.md`, or else the first of `name-2.md`, `name-3.md` and so on that is free. Returns that path.
pub fn write(wanted: &Path, text: &str) -> Result<PathBuf> {
    let unusable = |cause: String| {
        let message = format!("cannot write {}: {cause}. Give --report-out another file", wanted.display());
        Error::new(ErrorCode::InvalidRequest, message)
    };
    let stem = wanted.file_stem().filter(|_| !wanted.is_dir()).ok_or_else(|| unusable("it is a folder".into()))?;
    wanted.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|cause| unusable(cause.to_string()))?;
    let (mut path, mut number) = (wanted.to_owned(), 1u64);
    loop {
        match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => return Ok(path),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(cause) => return Err(unusable(cause.to_string())),
        }
        let mut name = stem.to_owned();
        name.push(format!("-{number}"));
        path = wanted.with_file_name(name).with_added_extension(wanted.extension().unwrap_or_default());
    }
}
