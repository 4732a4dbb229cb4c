//! What can be done to the store within one transaction.

use std::time::SystemTime;

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::file::damage;
use super::rows::{Disowned, IN_SLOT, Shelf, columns, decode, encode, encode_memo, memo, record_id};
use crate::model::{Digest, FilePath, Record, Seal, Slot, UnitId};

/// Enough to go back and forth between a few branches and undo a run of edits.
pub const RECORDS_PER_SLOT: u32 = 16;
/// The records from other machines are numbered from here. They rank behind those made here, and have room of their own.
const FIRST_ADOPTED: i64 = i64::MIN / 2;

/// A value with its key, made ready for the store beforehand by any thread.
pub struct Encoded(Digest, Vec<u8>);

impl Encoded {
    pub fn new(key: Digest, value: &impl Serialize) -> Encoded {
        Encoded(key, encode_memo(&key, value).expect("plain data serialises"))
    }
}

pub struct Writer<'a>(pub(super) rusqlite::Transaction<'a>);

impl Writer<'_> {
    pub fn get<T: DeserializeOwned>(&self, shelf: Shelf, key: &Digest) -> rusqlite::Result<Option<T>> {
        memo(&self.0, shelf, key)
    }

    pub fn put(&self, shelf: Shelf, key: &Digest, value: &impl Serialize) -> rusqlite::Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)")?;
        insert.execute(params![shelf as u8, key.0, encode_memo(key, value)?]).map(drop)
    }

    pub fn put_encoded(&self, shelf: Shelf, Encoded(key, value): &Encoded) -> rusqlite::Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)")?;
        insert.execute(params![shelf as u8, key.0, value]).map(drop)
    }

    /// Leaves a value that is there.
    pub fn offer(&self, shelf: Shelf, key: &Digest, value: &impl Serialize) -> rusqlite::Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO memos VALUES (?, ?, ?)")?;
        insert.execute(params![shelf as u8, key.0, encode_memo(key, value)?]).map(drop)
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
        let id = record_id(&columns, &data);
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
        let id = record_id(&columns(slot), &encode(record)?);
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
            let columns = [place[0], place[1], place[2], &invocation];
            if record_id(&columns, &old).0[..] != old_id {
                return Err(damage());
            }
            let Some(mut record) = decode(&old) else { continue };
            change(&mut record);
            let data = encode(&record)?;
            if data != old {
                let id = record_id(&columns, &data);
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
