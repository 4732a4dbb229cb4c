//! How values and records lie in the store's tables, for those who read them and those who write them.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checked::{self, Unreadable};
use super::file::damage;
use crate::model::{Digest, Seal, Slot};

/// The numbers are stored. Eviction takes the oldest values of every shelf that it does not list as kept.
#[derive(Clone, Copy)]
pub enum Shelf {
    /// By content and grammar.
    Analyses = 1,
    /// By id.
    Parts = 2,
    /// By dep_hash: the fingerprints behind it, which tell what changed since.
    States = 3,
    /// Whether a compiler accepts a file, by content and compiler.
    Gate = 4,
    /// By content, path and settings.
    Lint = 5,
    /// By dep_hash: when a test last passed with it.
    Passes = 6,
    /// The sums over all audits.
    Audits = 7,
    /// The hashes of names and messages that held a path or a variable's value when they were recorded.
    Private = 8,
    /// By remote cache and record: it is there.
    Published = 9,
    /// By test file, or by none for all: when its results were last forgotten.
    Forgotten = 10,
    /// By file: the seals of what was forgotten, or failed on another machine.
    Disowned = 11,
}

/// Each with its test, or with none if it is a record's own.
pub type Disowned = BTreeSet<(Option<String>, Seal)>;

pub(super) const IN_SLOT: &str = "file = ? AND runner = ? AND folder = ? AND invocation = ?";

pub(super) fn memo<T: DeserializeOwned>(
    connection: &Connection,
    shelf: Shelf,
    key: &Digest,
) -> rusqlite::Result<Option<T>> {
    let mut select = connection.prepare_cached("SELECT data FROM memos WHERE shelf = ? AND key = ?")?;
    let found = select.query_row(params![shelf as u8, key.0], |row| {
        match checked::decode(&key.0, row.get_ref(0)?.as_blob()?) {
            Ok(value) => Ok(Some(value)),
            Err(Unreadable::Strange) if !matches!(shelf, Shelf::Forgotten | Shelf::Disowned) => Ok(None),
            Err(_) => Err(damage()),
        }
    });
    found.optional().map(Option::flatten)
}

/// `Digest::of_value` of the two, without copying the data byte by byte.
pub(super) fn record_id(columns: &[impl Serialize; 4], data: &[u8]) -> Digest {
    let start = postcard::to_stdvec(&(columns, data.len())).unwrap_or_default();
    blake3::Hasher::new().update(&start).update(data).finalize().into()
}

pub(super) fn columns(slot: &Slot) -> [String; 4] {
    let invocation = serde_json::Value::from(&*slot.invocation).to_string();
    [slot.file.as_str().into(), slot.unit.runner.to_string(), slot.unit.folder.as_str().into(), invocation]
}

pub(super) fn encode_memo(key: &Digest, value: &impl Serialize) -> rusqlite::Result<Vec<u8>> {
    checked::encode(&key.0, value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub(super) fn encode(value: &impl Serialize) -> rusqlite::Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub(super) fn decode<T: DeserializeOwned>(data: &[u8]) -> Option<T> {
    postcard::from_bytes(data).ok()
}
