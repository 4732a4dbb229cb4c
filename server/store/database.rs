//! The SQLite file that the work trees of one repository share.
//!
//! It is a cache: a row that cannot be read is a miss, and one that cannot be written costs a rerun, never a verdict.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Digest, Error, ErrorCode, FilePath, Result, Slot, UnitId};

const VERSION: u32 = 1;
/// Enough to go back and forth between a few branches and undo a run of edits.
const RECORDS_PER_SLOT: u32 = 16;

/// The numbers are stored.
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
}

pub struct Store {
    connection: Connection,
    data_version: i64,
}

impl Store {
    pub fn open(path: &Path) -> Result<Store> {
        let mut opened = connect(path);
        if opened.as_ref().is_err_and(is_damage) {
            tracing::warn!("{} is damaged: starting a new store", path.display());
            for suffix in ["sqlite", "sqlite-wal", "sqlite-shm"] {
                let _ = std::fs::rename(path.with_extension(suffix), path.with_extension(format!("damaged.{suffix}")));
            }
            opened = connect(path);
        }
        let (connection, version) = opened.map_err(Error::cannot(format!("open the store {}", path.display())))?;
        if version != VERSION {
            let message =
                format!("{} was written by a newer tctx. Upgrade, or set TCTX_HOME elsewhere", path.display());
            return Err(Error::new(ErrorCode::Internal, message));
        }
        let mut store = Store { connection, data_version: 0 };
        store.was_changed_by_others();
        Ok(store)
    }

    /// Whether another process has written since this was last asked.
    pub fn was_changed_by_others(&mut self) -> bool {
        let query = || self.connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0));
        logged(query()).is_none_or(|version| std::mem::replace(&mut self.data_version, version) != version)
    }

    pub fn get<T: DeserializeOwned>(&self, shelf: Shelf, key: &Digest) -> Option<T> {
        logged(memo(&self.connection, shelf, key))?
    }

    /// Newest first.
    pub fn records<T: DeserializeOwned>(&self, slot: &Slot) -> Vec<T> {
        let query = || {
            let sql = format!("SELECT data FROM records WHERE {IN_SLOT} ORDER BY sequence DESC");
            let mut select = self.connection.prepare_cached(&sql)?;
            let rows = select.query_map(columns(slot), |row| Ok(decode(row.get_ref(0)?.as_blob()?)))?;
            rows.filter_map(rusqlite::Result::transpose).collect()
        };
        logged(query()).unwrap_or_default()
    }

    /// All of it is written, or none.
    pub fn write(&mut self, write: impl FnOnce(&Writer) -> rusqlite::Result<()>) -> Result<()> {
        let transact = || {
            // A deferred transaction would fail, not wait, on finding another writer.
            let writer = Writer(self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?);
            write(&writer)?;
            writer.0.commit()
        };
        transact().map_err(Error::cannot("write to the store"))
    }
}

pub struct Writer<'a>(rusqlite::Transaction<'a>);

impl Writer<'_> {
    pub fn get<T: DeserializeOwned>(&self, shelf: Shelf, key: &Digest) -> rusqlite::Result<Option<T>> {
        memo(&self.0, shelf, key)
    }

    pub fn put(&self, shelf: Shelf, key: &Digest, value: &impl Serialize) -> rusqlite::Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)")?;
        insert.execute(params![shelf as u8, key.0, encode(value)?]).map(drop)
    }

    /// Makes this the slot's newest record, and lets the oldest go.
    pub fn add(&self, slot: &Slot, record: &impl Serialize) -> rusqlite::Result<()> {
        let (data, columns) = (encode(record)?, columns(slot));
        let id = Digest::of_value(&(&columns, &data));
        let [file, runner, folder, invocation] = &columns;
        let sql =
            "INSERT OR REPLACE INTO records (id, runner, folder, file, invocation, data) VALUES (?, ?, ?, ?, ?, ?)";
        self.0.prepare_cached(sql)?.execute(params![id.0, runner, folder, file, invocation, data])?;
        let oldest = format!("SELECT sequence FROM records WHERE {IN_SLOT} ORDER BY sequence DESC LIMIT -1 OFFSET");
        let sql = format!("DELETE FROM records WHERE sequence IN ({oldest} {RECORDS_PER_SLOT})");
        self.0.prepare_cached(&sql)?.execute(columns).map(drop)
    }

    /// Removes a record that a newer one has made redundant.
    pub fn remove(&self, slot: &Slot, record: &impl Serialize) -> rusqlite::Result<()> {
        let id = Digest::of_value(&(&columns(slot), &encode(record)?));
        self.0.prepare_cached("DELETE FROM records WHERE id = ?")?.execute([id.0]).map(drop)
    }

    /// Changes a file's records under every invocation. Each keeps its age, and what it was is forgotten.
    pub fn amend<T>(&self, unit: &UnitId, file: &FilePath, change: impl Fn(&mut T)) -> rusqlite::Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let place = [file.as_str(), &unit.runner, unit.folder.as_str()];
        let sql = "SELECT id, invocation, data FROM records WHERE file = ? AND runner = ? AND folder = ?";
        let mut select = self.0.prepare_cached(sql)?;
        let rows = select.query_map(place, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        for (old_id, invocation, old) in rows.collect::<rusqlite::Result<Vec<(Vec<u8>, String, Vec<u8>)>>>()? {
            let Some(mut record) = decode(&old) else { continue };
            change(&mut record);
            let data = encode(&record)?;
            if data != old {
                let id = Digest::of_value(&([place[0], place[1], place[2], &invocation], &data));
                self.0.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", [&old_id])?;
                self.0.execute(
                    "UPDATE OR REPLACE records SET id = ?, data = ? WHERE id = ?",
                    params![id.0, data, old_id],
                )?;
            }
        }
        Ok(())
    }

    /// Forgets the records of one test file, or all records.
    pub fn forget(&self, file: Option<&FilePath>) -> rusqlite::Result<()> {
        let file = [file.map(FilePath::as_str)];
        self.0.execute("INSERT OR IGNORE INTO forgotten SELECT id FROM records WHERE ?1 IS NULL OR file = ?1", file)?;
        self.0.execute("DELETE FROM records WHERE ?1 IS NULL OR file = ?1", file).map(drop)
    }

    pub fn clear(&self, shelf: Shelf) -> rusqlite::Result<()> {
        self.0.execute("DELETE FROM memos WHERE shelf = ?", [shelf as u8]).map(drop)
    }
}

const IN_SLOT: &str = "file = ? AND runner = ? AND folder = ? AND invocation = ?";

fn memo<T: DeserializeOwned>(connection: &Connection, shelf: Shelf, key: &Digest) -> rusqlite::Result<Option<T>> {
    let mut select = connection.prepare_cached("SELECT data FROM memos WHERE shelf = ? AND key = ?")?;
    let found = select.query_row(params![shelf as u8, key.0], |row| Ok(decode(row.get_ref(0)?.as_blob()?)));
    found.optional().map(Option::flatten)
}

fn columns(slot: &Slot) -> [String; 4] {
    let invocation = serde_json::Value::from(&*slot.invocation).to_string();
    [slot.file.as_str().into(), slot.unit.runner.to_string(), slot.unit.folder.as_str().into(), invocation]
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    // Changing the journal mode does not wait for other connections, so openers take turns.
    let turn = std::fs::File::create(path.with_extension("lock"));
    let _ = turn.as_ref().map(std::fs::File::lock);
    let mut connection = Connection::open(path)?;
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")?;
    let version = |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get(0));
    if version(&connection)? == 0 {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.commit()?;
    }
    let version = version(&connection)?;
    Ok((connection, version))
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(rusqlite::ErrorCode::NotADatabase | rusqlite::ErrorCode::DatabaseCorrupt))
}

fn encode(value: &impl Serialize) -> rusqlite::Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn decode<T: DeserializeOwned>(data: &[u8]) -> Option<T> {
    postcard::from_bytes(data).ok()
}

fn logged<T>(result: rusqlite::Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::warn!("cannot read the store: {error}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slot(file: &str) -> Slot {
        Slot {
            unit: UnitId { runner: "runner".into(), folder: FilePath::root() },
            file: file.into(),
            invocation: [].into(),
        }
    }

    #[test]
    fn a_slot_keeps_its_newest_records_and_other_connections_notice() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.sqlite");
        let (mut first, mut second) = (Store::open(&path).unwrap(), Store::open(&path).unwrap());
        first.write(|writer| (0..20u32).try_for_each(|number| writer.add(&slot("a"), &number))).unwrap();
        first.write(|writer| writer.add(&slot("b"), &7u32)).unwrap();
        assert!(!first.was_changed_by_others());
        assert!(second.was_changed_by_others());
        assert_eq!(second.records::<u32>(&slot("a")), (4..20).rev().collect::<Vec<_>>());

        let double = |number: &mut u32| *number *= if *number == 18 { 2 } else { 1 };
        second.write(|writer| writer.amend(&slot("a").unit, &"a".into(), double)).unwrap();
        assert_eq!(first.records::<u32>(&slot("a"))[..3], [19, 36, 17]);
        second.write(|writer| writer.remove(&slot("a"), &36u32)).unwrap();
        assert_eq!(first.records::<u32>(&slot("a"))[..2], [19, 17]);

        second.write(|writer| writer.forget(Some(&"a".into()))).unwrap();
        assert!(first.records::<u32>(&slot("a")).is_empty());
        assert_eq!(first.records::<u32>(&slot("b")), [7]);
    }

    #[test]
    fn garbage_is_set_aside_and_a_newer_store_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.sqlite");
        std::fs::write(&path, [0xA5; 8192]).unwrap();
        Store::open(&path).unwrap().connection.execute_batch("PRAGMA user_version = 99").unwrap();
        assert!(Store::open(&path).is_err_and(|error| error.message.contains("newer tctx")));
    }
}
