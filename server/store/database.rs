//! The SQLite file that the work trees of one repository share.
//!
//! It is a cache: a row that cannot be read is a miss, and one that cannot be written costs a rerun, never a verdict.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Digest, Error, ErrorCode, FilePath, Record, Result, Seal, Slot, UnitId};

const VERSION: u32 = 1;
/// Enough to go back and forth between a few branches and undo a run of edits.
pub const RECORDS_PER_SLOT: u32 = 16;
/// The records from other machines are numbered from here. They rank behind those made here, and have room of their own.
const FIRST_ADOPTED: i64 = i64::MIN / 2;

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
        self.records_where(slot, "true")
    }

    /// Without those from other machines.
    pub fn own_records<T: DeserializeOwned>(&self, slot: &Slot) -> Vec<T> {
        self.records_where(slot, "sequence > 0")
    }

    fn records_where<T: DeserializeOwned>(&self, slot: &Slot, kin: &str) -> Vec<T> {
        let query = || {
            let sql = format!("SELECT data FROM records WHERE {IN_SLOT} AND {kin} ORDER BY sequence DESC");
            let mut select = self.connection.prepare_cached(&sql)?;
            let rows = select.query_map(columns(slot), |row| Ok(decode(row.get_ref(0)?.as_blob()?)))?;
            rows.filter_map(rusqlite::Result::transpose).collect()
        };
        logged(query()).unwrap_or_default()
    }

    /// The last that were written, newest first.
    pub fn keys(&self, shelf: Shelf, most: usize) -> Vec<Digest> {
        let query = || {
            let sql = "SELECT key FROM memos WHERE shelf = ? ORDER BY rowid DESC LIMIT ?";
            let mut select = self.connection.prepare_cached(sql)?;
            let most = i64::try_from(most).unwrap_or(i64::MAX);
            select.query_map(params![shelf as u8, most], |row| row.get(0).map(Digest))?.collect()
        };
        logged(query()).unwrap_or_default()
    }

    /// Those that have a record.
    pub fn slots(&self) -> Vec<Slot> {
        let query = || {
            let sql = "SELECT DISTINCT file, runner, folder, invocation FROM records ORDER BY 1, 2, 3, 4";
            let mut select = self.connection.prepare(sql)?;
            let rows = select.query_map([], |row| {
                let (file, runner, folder, invocation): (String, String, String, String) = row.try_into()?;
                let unit = UnitId { runner: runner.into(), folder: folder.into() };
                Ok(serde_json::from_str(&invocation).ok().map(|invocation| Slot {
                    unit,
                    file: file.into(),
                    invocation,
                }))
            })?;
            rows.filter_map(rusqlite::Result::transpose).collect()
        };
        logged(query()).unwrap_or_default()
    }

    /// When the file's results were last forgotten. That also goes for older ones which were not here at the time.
    pub fn forgotten_at(&self, file: &FilePath) -> Option<SystemTime> {
        [Some(file), None].iter().filter_map(|file| self.get(Shelf::Forgotten, &Digest::of_value(file))).max()
    }

    /// Whether this very record was amended, or forgotten before there was a shelf for its seals.
    pub fn was_forgotten(&self, slot: &Slot, record: &impl Serialize) -> bool {
        let query = || {
            let id = Digest::of_value(&(&columns(slot), &encode(record)?));
            self.connection.prepare_cached("SELECT 1 FROM forgotten WHERE id = ?")?.exists([id.0])
        };
        logged(query()).unwrap_or(true)
    }

    pub fn disowned(&self, file: &FilePath) -> Disowned {
        self.get(Shelf::Disowned, &Digest::of(file.as_str())).unwrap_or_default()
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

/// A value made ready for the store beforehand, by any thread.
pub struct Encoded(Vec<u8>);

impl Encoded {
    pub fn of(value: &impl Serialize) -> Encoded {
        Encoded(encode(value).expect("plain data serialises"))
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

    pub fn put_encoded(&self, shelf: Shelf, key: &Digest, value: &Encoded) -> rusqlite::Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)")?;
        insert.execute(params![shelf as u8, key.0, value.0]).map(drop)
    }

    /// Leaves a value that is there.
    pub fn offer(&self, shelf: Shelf, key: &Digest, value: &impl Serialize) -> rusqlite::Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO memos VALUES (?, ?, ?)")?;
        insert.execute(params![shelf as u8, key.0, encode(value)?]).map(drop)
    }

    /// Makes this the slot's newest record, and lets the oldest go.
    pub fn add(&self, slot: &Slot, record: &impl Serialize) -> rusqlite::Result<()> {
        self.insert(slot, record, ("REPLACE", "sequence > 0", 1))
    }

    /// The same for a record from another machine.
    pub fn adopt(&self, slot: &Slot, record: &impl Serialize) -> rusqlite::Result<()> {
        self.insert(slot, record, ("IGNORE", "sequence <= 0", FIRST_ADOPTED))
    }

    fn insert(
        &self,
        slot: &Slot,
        record: &impl Serialize,
        (if_there, kin, first): (&str, &str, i64),
    ) -> rusqlite::Result<()> {
        let (data, columns) = (encode(record)?, columns(slot));
        let id = Digest::of_value(&(&columns, &data));
        let [file, runner, folder, invocation] = &columns;
        let next = format!("coalesce((SELECT max(sequence) FROM records WHERE {kin}) + 1, {first})");
        let sql = format!("INSERT OR {if_there} INTO records VALUES ({next}, ?, ?, ?, ?, ?, ?)");
        self.0.prepare_cached(&sql)?.execute(params![id.0, runner, folder, file, invocation, data])?;
        let oldest =
            format!("SELECT sequence FROM records WHERE {IN_SLOT} AND {kin} ORDER BY sequence DESC LIMIT -1 OFFSET");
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
                self.put(Shelf::Forgotten, &Digest::of_value(&Some(file)), &SystemTime::now())?;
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
        self.put(Shelf::Forgotten, &Digest::of_value(&file), &SystemTime::now())?;
        let chosen = if file.is_some() { "file = ?" } else { "? IS NULL" };
        let mut delete = self.0.prepare_cached(&format!("DELETE FROM records WHERE {chosen} RETURNING file, data"))?;
        let rows = delete.query_map([file.map(FilePath::as_str)], |row| <(String, Vec<u8>)>::try_from(row))?;
        for (file, data) in rows.collect::<rusqlite::Result<Vec<_>>>()? {
            // Records of every kind begin with their seal.
            let mut seals = Disowned::from_iter(decode::<Seal>(&data).map(|seal| (None, seal)));
            let entries = decode::<Record>(&data).into_iter().flat_map(|record| record.entries);
            seals.extend(entries.filter_map(|it| Some((Some(it.test.name.clone()), it.result?.seal))));
            self.disown(&file.into(), &seals)?;
        }
        Ok(())
    }

    /// No pass from another machine is taken for these.
    pub fn disown(&self, file: &FilePath, more: &Disowned) -> rusqlite::Result<()> {
        let mut seals: Disowned = self.get(Shelf::Disowned, &Digest::of(file.as_str()))?.unwrap_or_default();
        seals.extend(more.iter().cloned());
        self.put(Shelf::Disowned, &Digest::of(file.as_str()), &seals)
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
    fn adopted_records_rank_last_and_push_out_only_each_other() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(&folder.path().join("store.sqlite")).unwrap();
        store.write(|writer| (100..120u32).try_for_each(|number| writer.adopt(&slot("a"), &number))).unwrap();
        store.write(|writer| (0..16u32).try_for_each(|number| writer.add(&slot("a"), &number))).unwrap();
        store.write(|writer| [3u32, 110, 120].iter().try_for_each(|number| writer.adopt(&slot("a"), number))).unwrap();
        assert_eq!(store.records::<u32>(&slot("a")), (0..16).rev().chain((105..=120).rev()).collect::<Vec<_>>());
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
