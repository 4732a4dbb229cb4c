//! A store's file: opening it, telling damage from a passing fault, and setting it aside.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode as Sqlite, TransactionBehavior};
use rustix::fs::Access;

use crate::model::{Error, ErrorCode, Result};

const VERSION: i64 = 1;
/// A number beyond these is garbage.
const CONCEIVABLE_VERSIONS: std::ops::Range<i64> = 0..128;
/// Each file has the store's name with one of these endings.
const ENDINGS: [&str; 3] = ["sqlite", "sqlite-wal", "sqlite-shm"];

pub(super) struct StoreFile {
    pub path: PathBuf,
    identity: Option<(u64, u64)>,
}

impl StoreFile {
    pub fn open(path: &Path) -> Result<(StoreFile, Connection)> {
        StoreFile { path: path.to_owned(), identity: None }.reopen(false)
    }

    /// Opens what is at the path now. `is_damaged` speaks of this file, which another process may have replaced already.
    pub fn reopen(&self, is_damaged: bool) -> Result<(StoreFile, Connection)> {
        let path = &self.path;
        // Changing the journal mode does not wait for other connections, so openers take turns.
        let turn = File::create(path.with_extension("lock"));
        let _ = turn.as_ref().map(File::lock);
        let mut opened = if is_damaged && self.is_in_place() { Err(damage()) } else { connect(path) };
        if opened.as_ref().is_err_and(|error| self.is_damage(error)) {
            tracing::warn!("{} is damaged: starting a new store", path.display());
            for ending in ENDINGS.iter().rev() {
                let _ = std::fs::rename(path.with_extension(ending), path.with_extension(format!("damaged.{ending}")));
            }
            opened = connect(path);
        }
        let (connection, version) = opened.map_err(|cause| {
            let advice = "Check that its disk has room and can be written, or set TCTX_HOME elsewhere";
            Error::new(ErrorCode::Internal, format!("cannot open the store {}: {cause}. {advice}", path.display()))
        })?;
        if version != VERSION {
            let message =
                format!("{} was written by a newer tctx. Upgrade, or set TCTX_HOME elsewhere", path.display());
            return Err(Error::new(ErrorCode::Internal, message));
        }
        Ok((StoreFile { path: path.clone(), identity: identity(path) }, connection))
    }

    pub fn is_in_place(&self) -> bool {
        identity(&self.path) == self.identity
    }

    /// Garbage can read as any error at all, such as a missing column. So this lists those that are not the file's fault.
    pub fn is_damage(&self, error: &rusqlite::Error) -> bool {
        use rusqlite::Error::*;
        let is_writable =
            |path: &Path| matches!(rustix::fs::access(path, Access::WRITE_OK), Ok(()) | Err(rustix::io::Errno::NOENT));
        match error {
            SqliteFailure(error, _) | SqlInputError { error, .. } => match error.code {
                // A byte of the header can say so too.
                Sqlite::ReadOnly => {
                    ENDINGS.iter().all(|ending| is_writable(&self.path.with_extension(ending)))
                        && self.path.parent().is_some_and(is_writable)
                }
                Sqlite::DatabaseBusy
                | Sqlite::DatabaseLocked
                | Sqlite::FileLockingProtocolFailed
                | Sqlite::DiskFull
                | Sqlite::SystemIoFailure
                | Sqlite::CannotOpen
                | Sqlite::PermissionDenied
                | Sqlite::OutOfMemory
                | Sqlite::TooBig
                | Sqlite::OperationInterrupted => false,
                _ => true,
            },
            ToSqlConversionFailure(_) => false,
            _ => true,
        }
    }

    /// It is there while the store holds passes that should have been withdrawn. Being empty, it fits on a full disk.
    pub fn doubt(&self) -> PathBuf {
        self.path.with_extension("doubt")
    }
}

pub(super) fn damage() -> rusqlite::Error {
    let error = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
    rusqlite::Error::SqliteFailure(error, Some("a value is not as it was written".into()))
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, i64)> {
    let mut connection = Connection::open(path)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216;",
    )?;
    let version = |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get(0));
    if version(&connection)? == 0 {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.commit()?;
    }
    let version = version(&connection)?;
    if CONCEIVABLE_VERSIONS.contains(&version) { Ok((connection, version)) } else { Err(damage()) }
}
