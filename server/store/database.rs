//! The SQLite file that the work trees of one repository share.
//!
//! It is a cache: a row that cannot be read is a miss, and one that cannot be written costs a rerun, never a verdict.
//! A row may also speak against a pass, so a store that has lost one through damage or a failed write serves nothing.

use std::cell::Cell;
use std::path::Path;
use std::time::SystemTime;

use rusqlite::{Connection, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::eviction;
use super::file::{StoreFile, damage};
use super::rows::{Disowned, IN_SLOT, Shelf, columns, decode, encode, memo, record_id};
use super::writer::Writer;
use crate::model::{Digest, Error, FilePath, Result, Slot, UnitId};

pub struct Store {
    connection: Connection,
    data_version: i64,
    file: StoreFile,
    limit: u64,
    is_damaged: Cell<bool>,
    /// A write that should have withdrawn a pass has failed, and the records have not been forgotten since.
    is_doubted: bool,
}

impl Store {
    pub fn open(path: &Path) -> Result<Store> {
        let (limit, (file, connection)) = (eviction::limit()?, StoreFile::open(path)?);
        let mut store =
            Store { connection, data_version: 0, file, limit, is_damaged: Cell::new(false), is_doubted: false };
        store.was_changed_by_others();
        Ok(store)
    }

    /// Whether another process has written since this was last asked. It also mends the store, which counts as such.
    pub fn was_changed_by_others(&mut self) -> bool {
        self.end_reading();
        let was_unsound = self.mend();
        let query = || self.connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0));
        let version = self.logged(query());
        version.is_none_or(|version| std::mem::replace(&mut self.data_version, version) != version) || was_unsound
    }

    /// Returns whether there was a need.
    fn mend(&mut self) -> bool {
        let is_lost = self.is_damaged.get() || !self.file.is_in_place();
        if is_lost {
            match self.file.reopen(self.is_damaged.get()) {
                Ok(opened) => ((self.file, self.connection), self.is_damaged) = (opened, Cell::new(false)),
                Err(error) => tracing::debug!("{error}"),
            }
        }
        self.is_doubted |= self.file.doubt().exists();
        let was_doubted = self.is_doubted;
        if was_doubted && self.write(|writer| writer.forget(None)).is_ok() {
            let _ = std::fs::remove_file(self.file.doubt());
            self.is_doubted = false;
        }
        is_lost || was_doubted
    }

    /// For every read. After damage, the next call of `was_changed_by_others` starts a new store.
    fn logged<T>(&self, result: rusqlite::Result<T>) -> Option<T> {
        let note = |error: &rusqlite::Error| {
            if !self.is_damaged.replace(self.is_damaged.get() || self.file.is_damage(error)) {
                tracing::warn!("cannot read the store: {error}");
            }
        };
        result.inspect_err(note).ok()
    }

    /// Makes the reads that follow share one lock, which takes as long to get as a row. Returns false if they do already.
    ///
    /// They do not see what others write meanwhile. A write ends it, and so does `was_changed_by_others`.
    pub fn begin_reading(&self) -> bool {
        self.connection.is_autocommit() && self.command("BEGIN")
    }

    pub fn end_reading(&self) {
        if !self.connection.is_autocommit() {
            self.command("ROLLBACK");
        }
    }

    /// Lets go of the pages in memory.
    pub fn rest(&self) {
        self.logged(self.connection.release_memory());
    }

    fn command(&self, sql: &str) -> bool {
        self.logged(self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute([]))).is_some()
    }

    pub fn get<T: DeserializeOwned>(&self, shelf: Shelf, key: &Digest) -> Option<T> {
        self.logged(memo(&self.connection, shelf, key))?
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
            let sql = format!("SELECT id, data FROM records WHERE {IN_SLOT} AND {kin} ORDER BY sequence DESC");
            let (mut select, columns) = (self.connection.prepare_cached(&sql)?, columns(slot));
            let rows = select.query_map(columns.each_ref(), |row| {
                let data = row.get_ref(1)?.as_blob()?;
                if record_id(&columns, data).0 == row.get::<_, [u8; 32]>(0)? { Ok(decode(data)) } else { Err(damage()) }
            })?;
            rows.filter_map(rusqlite::Result::transpose).collect()
        };
        self.logged(query()).filter(|_| !self.is_doubted && !self.is_damaged.get()).unwrap_or_default()
    }

    /// The last that were written, newest first.
    pub fn keys(&self, shelf: Shelf, most: usize) -> Vec<Digest> {
        let query = || {
            let sql = "SELECT key FROM memos WHERE shelf = ? ORDER BY rowid DESC LIMIT ?";
            let mut select = self.connection.prepare_cached(sql)?;
            let most = i64::try_from(most).unwrap_or(i64::MAX);
            select.query_map(params![shelf as u8, most], |row| row.get(0).map(Digest))?.collect()
        };
        self.logged(query()).unwrap_or_default()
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
        self.logged(query()).unwrap_or_default()
    }

    /// When the file's results were last forgotten. That also goes for older ones which were not here at the time.
    pub fn forgotten_at(&self, file: &FilePath) -> Option<SystemTime> {
        [Some(file), None].iter().filter_map(|file| self.get(Shelf::Forgotten, &Digest::of_value(file))).max()
    }

    /// Whether this very record was amended, or forgotten before there was a shelf for its seals.
    pub fn was_forgotten(&self, slot: &Slot, record: &impl Serialize) -> bool {
        let query = || {
            let id = record_id(&columns(slot), &encode(record)?);
            self.connection.prepare_cached("SELECT 1 FROM forgotten WHERE id = ?")?.exists([id.0])
        };
        self.logged(query()).unwrap_or(true)
    }

    pub fn disowned(&self, file: &FilePath) -> Disowned {
        self.get(Shelf::Disowned, &Digest::of(file.as_str())).unwrap_or_default()
    }

    pub fn reprieve(&self) -> eviction::Reprieve {
        eviction::Reprieve(self.file.path.clone())
    }

    /// All of it is written, or none.
    pub fn write(&mut self, write: impl FnOnce(&Writer) -> rusqlite::Result<()>) -> Result<()> {
        self.end_reading();
        let transact = || {
            // A deferred transaction would fail, not wait, on finding another writer.
            let writer = Writer(self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?);
            write(&writer)?;
            writer.0.commit()
        };
        let written = transact();
        match &written {
            Ok(()) => eviction::start_if_needed(&self.connection, &self.file.path, self.limit),
            Err(error) => *self.is_damaged.get_mut() |= self.file.is_damage(error),
        }
        written.map_err(Error::cannot("write to the store"))
    }

    /// Call after a write that was to withdraw a pass, with its result. If it failed, no record is served until all have
    /// been forgotten.
    pub fn withdrew(&mut self, written: Result<()>) -> Result<()> {
        if written.is_ok() {
            // The log's end can be lost with the power.
            self.logged(self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)"));
        } else {
            self.is_doubted = true;
            let _ = std::fs::File::create(self.file.doubt());
        }
        written
    }

    /// For a write whose purpose is to withdraw passes.
    pub fn withdraw(&mut self, write: impl FnOnce(&Writer) -> rusqlite::Result<()>) -> Result<()> {
        let written = self.write(write);
        self.withdrew(written)
    }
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
    fn a_spell_of_reading_holds_up_no_write_and_hides_no_change() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.sqlite");
        let (mut first, mut second) = (Store::open(&path).unwrap(), Store::open(&path).unwrap());
        assert!(first.begin_reading() && !first.begin_reading());
        assert!(first.records::<u32>(&slot("a")).is_empty());
        second.write(|writer| writer.add(&slot("a"), &1u32)).unwrap();
        first.write(|writer| writer.add(&slot("a"), &2u32)).unwrap();
        assert!(first.was_changed_by_others() && first.begin_reading());
        assert_eq!(first.records::<u32>(&slot("a")), [2, 1]);
        second.write(|writer| writer.forget(None)).unwrap();
        assert!(first.was_changed_by_others() && first.records::<u32>(&slot("a")).is_empty());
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
    fn a_record_has_the_id_that_the_first_release_gave_it() {
        let (columns, data) = (columns(&slot("é")), vec![200u8; 300]);
        assert_eq!(record_id(&columns, &data), Digest::of_value(&(&columns, &data)));
    }

    #[test]
    fn a_damaged_record_hides_those_behind_it_and_every_connection_gets_the_new_store() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.sqlite");
        let (mut first, mut second) = (Store::open(&path).unwrap(), Store::open(&path).unwrap());
        first.write(|writer| (1..3u32).try_for_each(|number| writer.add(&slot("a"), &number))).unwrap();
        first.connection.execute_batch("UPDATE records SET data = x'07' WHERE sequence = 2").unwrap();
        assert!(first.records::<u32>(&slot("a")).is_empty() && second.records::<u32>(&slot("a")).is_empty());
        assert!(first.was_changed_by_others());
        first.write(|writer| writer.add(&slot("a"), &3u32)).unwrap();
        assert!(second.was_changed_by_others());
        drop(first);
        assert_eq!(second.records::<u32>(&slot("a")), [3]);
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
