//! Keeps a store within its size limit, from a thread and a connection of its own.
//!
//! Losing a row must cost time and never a verdict. So a file's records go together, since a newer one may stand in front
//! of an older pass; a part goes only when no record reaches it; and what spoke against a pass is remembered.

use std::collections::hash_map;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::SystemTime;

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::StoreFile;
use super::rows::{Disowned, Shelf, memo};
use super::writer::Writer;
use crate::model::{Digest, Error, ErrorCode, FilePath, Part, Record, Result, Reuse, Seal, Status};

const VARIABLE: &str = "TCTX_STORE_MB";
/// Analyses take about 7 kB for each source, so 100,000 files leave most of this to results.
const DEFAULT_MB: u64 = 4096;
/// Rows in one transaction, so that other writers wait only briefly.
const BATCH: usize = 500;
/// What a row of `memos` takes, with its key twice.
const MEMO_BYTES: &str = "length(data) + 90";

/// Without these a pass that was withdrawn could be imported again.
const WITHDRAWALS: [Shelf; 2] = [Shelf::Forgotten, Shelf::Disowned];
/// These never go for their age, and nor do parts. Any other value may go at any time.
const KEPT: [Shelf; 4] = [Shelf::Audits, Shelf::Private, Shelf::Forgotten, Shelf::Disowned];

static RUNNING: Mutex<Vec<(PathBuf, JoinHandle<()>)>> = Mutex::new(Vec::new());

/// In bytes.
pub(super) fn limit() -> Result<u64> {
    let Some(text) = std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) else { return Ok(DEFAULT_MB << 20) };
    let megabytes = text.to_str().and_then(|text| text.parse::<u32>().ok()).filter(|&number| number > 0);
    megabytes.map(|number| u64::from(number) << 20).ok_or_else(|| {
        let message = format!("{VARIABLE} is {text:?}. Set it to a whole number of megabytes, such as {DEFAULT_MB}");
        Error::new(ErrorCode::InvalidConfig, message)
    })
}

pub(super) fn start_if_needed(connection: &Connection, path: &Path, limit: u64) {
    if used(connection).is_ok_and(|used| used <= limit) && !is_hollow(connection, limit) {
        return;
    }
    let mut running = RUNNING.lock();
    running.retain(|(_, thread)| !thread.is_finished());
    if running.iter().all(|(other, _)| other != path) {
        let own = path.to_owned();
        let evict = move || evict(&own, limit).unwrap_or_else(|error| tracing::warn!("{error}"));
        running.push((path.to_owned(), std::thread::spawn(evict)));
    }
}

/// For a process that would otherwise never live long enough to evict.
pub fn await_eviction() {
    let running = std::mem::take(&mut *RUNNING.lock());
    running.into_iter().for_each(|(_, thread)| drop(thread.join()));
}

/// Keeps every process from evicting, for a writer whose parts come some time before the records that reach them.
pub struct Reprieve(pub(super) PathBuf);

impl Reprieve {
    /// Waits for an eviction that is under way. The next one waits until the file is dropped.
    pub fn take(self) -> Result<File> {
        turn(&self.0, File::lock_shared).map_err(Error::cannot("write to the store"))
    }
}

fn turn(store: &Path, lock: fn(&File) -> std::io::Result<()>) -> std::io::Result<File> {
    let file = File::create(store.with_extension("evicting"))?;
    lock(&file).map(|()| file)
}

fn evict(path: &Path, limit: u64) -> Result<()> {
    let _turn = turn(path, File::lock).map_err(Error::cannot("make room in the store"))?;
    let mut store = Evictor { connection: StoreFile::open(path)?.1, goal: limit / 4 * 3 };
    let mut shrink = || {
        // No write that comes meanwhile starts another eviction.
        for _ in 0..8 {
            if used(&store.connection)? > limit {
                store.make_room()?;
            } else if is_hollow(&store.connection, limit) {
                // Free pages are used again, so this is needed only after a lower limit or a very large write.
                store.connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")?;
            }
        }
        rusqlite::Result::<()>::Ok(())
    };
    shrink().map_err(Error::cannot("make room in the store"))
}

struct Evictor {
    connection: Connection,
    goal: u64,
}

impl Evictor {
    fn make_room(&mut self) -> rusqlite::Result<()> {
        let mut pinned = self.drop_unreached_parts()?;
        self.drop_oldest_memos(self.goal / 2)?;
        while self.results_must_go()? && (self.merge_withdrawals(pinned)? || self.drop_oldest_files()?) {
            pinned = self.drop_unreached_parts()?;
        }
        self.drop_oldest_memos(0)?;
        let sql = "DELETE FROM memos WHERE shelf = ? AND NOT EXISTS (SELECT 1 FROM records)";
        self.connection.execute(sql, [Shelf::Private as u8]).map(drop)
    }

    fn has_room(&self) -> rusqlite::Result<bool> {
        Ok(used(&self.connection)? <= self.goal)
    }

    /// Not for the sake of analyses that have been written meanwhile.
    fn results_must_go(&mut self) -> rusqlite::Result<bool> {
        let snapshot = self.connection.transaction()?;
        let (used, sql) = (used(&snapshot)?, format!("SELECT coalesce(sum({MEMO_BYTES}), 0) {}", loose_memos()));
        let loose = || snapshot.query_row(&sql, [], |row| row.get(0).map(i64::unsigned_abs));
        Ok(used > self.goal && used.saturating_sub(loose()?) > self.goal / 2)
    }

    /// Returns the bytes of those that stay for a withdrawal alone. A part that is written again meanwhile has a new
    /// row, and so stays.
    fn drop_unreached_parts(&mut self) -> rusqlite::Result<u64> {
        let snapshot = self.connection.transaction()?;
        let (mut recorded, mut disowned) = (FxHashSet::default(), FxHashSet::default());
        snapshot
            .prepare("SELECT data FROM records")?
            .query_map([], |row| {
                let data = row.get_ref(0)?.as_blob()?;
                // Records of every kind begin with their seal.
                let results = postcard::from_bytes::<Record>(data).into_iter().flat_map(|record| record.entries);
                let seals =
                    results.filter_map(|entry| Some(entry.result?.seal)).chain(postcard::from_bytes::<Seal>(data));
                recorded.extend(seals.map(|seal| seal.footprint));
                Ok(())
            })?
            .collect::<rusqlite::Result<()>>()?;
        // A disowned seal counts against a pass for as long as it can be shown to hold.
        snapshot
            .prepare("SELECT data FROM memos WHERE shelf = ?")?
            .query_map([Shelf::Disowned as u8], |row| {
                let seals: Disowned = postcard::from_bytes(row.get_ref(0)?.as_blob()?).unwrap_or_default();
                disowned.extend(seals.into_iter().map(|(_, seal)| seal.footprint));
                Ok(())
            })?
            .collect::<rusqlite::Result<()>>()?;

        // With whether a record reaches it. Those are at the end, and so are found first.
        let tops = disowned.into_iter().map(|id| (id, false)).chain(recorded.into_iter().map(|id| (id, true)));
        let (mut pending, mut reached) = (Vec::from_iter(tops), FxHashMap::default());
        while let Some((id, is_recorded)) = pending.pop() {
            if let hash_map::Entry::Vacant(unseen) = reached.entry(id) {
                unseen.insert(is_recorded);
                let below = memo::<Part>(&snapshot, Shelf::Parts, &id)?.into_iter().flat_map(|part| part.parts);
                pending.extend(below.map(|id| (id, is_recorded)));
            }
        }
        let (mut unreached, mut pinned) = (Vec::new(), 0);
        snapshot
            .prepare(&format!("SELECT rowid, key, {MEMO_BYTES} FROM memos WHERE shelf = ?"))?
            .query_map([Shelf::Parts as u8], |row| {
                match reached.get(&Digest(row.get(1)?)) {
                    Some(true) => {}
                    Some(false) => pinned += u64::from(row.get::<_, u32>(2)?),
                    None => unreached.push(row.get(0)?),
                }
                Ok(())
            })?
            .collect::<rusqlite::Result<()>>()?;
        drop(snapshot);
        unreached.chunks(BATCH).try_for_each(|rows| self.delete_memos(rows)).map(|()| pinned)
    }

    /// Until there is room, or they take no more than `kept` bytes.
    fn drop_oldest_memos(&mut self, kept: u64) -> rusqlite::Result<()> {
        if self.has_room()? {
            return Ok(());
        }
        let sql = format!("SELECT rowid, {MEMO_BYTES} {} ORDER BY rowid", loose_memos());
        let rows: Vec<(i64, u32)> =
            self.connection.prepare(&sql)?.query_map([], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;
        let (mut left, mut rows) = (rows.iter().map(|(_, size)| u64::from(*size)).sum::<u64>(), rows.into_iter());
        while left > kept && !self.has_room()? {
            let enough = kept.max(left.saturating_sub(self.goal / 64));
            let mut batch = Vec::new();
            while let Some((row, size)) = (left > enough && batch.len() < BATCH).then(|| rows.next()).flatten() {
                left -= u64::from(size);
                batch.push(row);
            }
            self.delete_memos(&batch)?;
        }
        Ok(())
    }

    /// The eighth of the test files whose records were written longest ago. Returns false if there were none.
    fn drop_oldest_files(&mut self) -> rusqlite::Result<bool> {
        let sql = "SELECT file FROM records GROUP BY file ORDER BY max(sequence)";
        let files: Vec<String> =
            self.connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        for batch in files[..files.len().div_ceil(8)].chunks(BATCH / 16) {
            self.write(|writer| batch.iter().try_for_each(|file| drop_file(writer, &file.as_str().into())))?;
        }
        Ok(!files.is_empty())
    }

    /// Past an eighth of the room, they give way to one note: nothing that was made elsewhere until now counts here.
    /// `pinned` are the bytes of their parts. Returns whether they did.
    fn merge_withdrawals(&mut self, pinned: u64) -> rusqlite::Result<bool> {
        let chosen = format!("FROM memos WHERE shelf IN ({})", list(&WITHDRAWALS));
        let sql = format!("SELECT coalesce(sum({MEMO_BYTES}), 0) + 40 * (SELECT count(*) FROM forgotten) {chosen}");
        if self.connection.query_row(&sql, [], |row| row.get::<_, i64>(0))?.unsigned_abs() + pinned <= self.goal / 8 {
            return Ok(false);
        }
        self.write(|writer| {
            let sql = format!("DELETE {chosen}; DELETE FROM forgotten; DELETE FROM records WHERE sequence <= 0;");
            writer.0.execute_batch(&sql)?;
            writer.put(Shelf::Forgotten, &Digest::of_value(&None::<FilePath>), &SystemTime::now())
        })?;
        Ok(true)
    }

    fn delete_memos(&mut self, rows: &[i64]) -> rusqlite::Result<()> {
        self.write(|writer| {
            // A row's number may have been used again since it was chosen.
            let sql = format!("DELETE FROM memos WHERE rowid = ? AND +shelf NOT IN ({})", list(&KEPT));
            let mut delete = writer.0.prepare_cached(&sql)?;
            rows.iter().try_for_each(|row| delete.execute([row]).map(drop))
        })
    }

    fn write(&mut self, write: impl FnOnce(&Writer) -> rusqlite::Result<()>) -> rusqlite::Result<()> {
        let began = std::time::Instant::now();
        let writer = Writer(self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?);
        write(&writer)?;
        writer.0.commit()?;
        // SQLite keeps no queue: a writer that waits gets its turn only if it looks while the store is free.
        std::thread::sleep(began.elapsed());
        Ok(())
    }
}

/// A failure or a flaky result also kept passes from elsewhere out, and goes on doing so.
fn drop_file(writer: &Writer, file: &FilePath) -> rusqlite::Result<()> {
    let mut delete = writer.0.prepare_cached("DELETE FROM records WHERE file = ? RETURNING data")?;
    let records = delete.query_map([file.as_str()], |row| Ok(postcard::from_bytes(row.get_ref(0)?.as_blob()?).ok()))?;
    let records: Vec<Option<Record>> = records.collect::<rusqlite::Result<_>>()?;
    let doubts = records.into_iter().flatten().flat_map(|record| record.entries).filter_map(|entry| {
        let result = entry.result.filter(|it| it.reuse == Reuse::Flaky || it.outcome.status == Status::Failed)?;
        Some((Some(entry.test.name.clone()), result.seal))
    });
    let doubts: Disowned = doubts.collect();
    if doubts.is_empty() { Ok(()) } else { writer.disown(file, &doubts) }
}

fn loose_memos() -> String {
    format!("FROM memos WHERE +shelf NOT IN ({}, {})", list(&KEPT), Shelf::Parts as u8)
}

fn list(shelves: &[Shelf]) -> String {
    shelves.iter().map(|&shelf| (shelf as u8).to_string()).collect::<Vec<_>>().join(", ")
}

fn pragma(connection: &Connection, name: &str) -> rusqlite::Result<u64> {
    connection.prepare_cached(&format!("PRAGMA {name}"))?.query_row([], |row| row.get(0).map(i64::unsigned_abs))
}

fn used(connection: &Connection) -> rusqlite::Result<u64> {
    let pages = pragma(connection, "page_count")?.saturating_sub(pragma(connection, "freelist_count")?);
    Ok(pages * pragma(connection, "page_size")?)
}

/// Whether the file is more than a quarter over the limit.
fn is_hollow(connection: &Connection, limit: u64) -> bool {
    let size = pragma(connection, "page_count").and_then(|pages| Ok(pages * pragma(connection, "page_size")?));
    size.is_ok_and(|size| size > limit / 4 * 5)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{Entry, InputKey, ListedTest, Outcome, Slot, TestResult, UnitId};
    use crate::store::Store;

    const LIMIT: u64 = 1 << 20;

    fn slot(file: usize) -> Slot {
        let unit = UnitId { runner: "runner".into(), folder: FilePath::root() };
        Slot { unit, file: format!("file{file}").into(), invocation: [].into() }
    }

    /// Each file has a footprint of two parts, of about 10 kB.
    fn add(writer: &Writer, file: usize, reuse: Reuse) -> rusqlite::Result<Seal> {
        let below = Part::new(vec![InputKey::Variable(format!("{file:10000}"))], Vec::new());
        let top = Part::new(vec![InputKey::Environment], vec![below.id()]);
        [&below, &top].iter().try_for_each(|part| writer.put(Shelf::Parts, &part.id(), part))?;
        let seal = Seal { footprint: top.id(), dep_hash: Digest::ABSENT };
        let outcome = Outcome { status: Status::Passed, duration_us: 1, failure: None, skip_reason: None };
        let result = TestResult { outcome, seal, reuse, company: None, blind_spots: Vec::new(), uses_service: false };
        let test = Arc::new(ListedTest { name: "test".into(), ..ListedTest::default() });
        let entries = vec![Entry { test, defined: true, result: Some(Arc::new(result)) }];
        writer.add(&slot(file), &Record { seal, settled: true, together: false, error: None, entries })?;
        Ok(seal)
    }

    fn is_whole(store: &Store, id: &Digest) -> bool {
        store.get::<Part>(Shelf::Parts, id).is_some_and(|part| part.parts.iter().all(|id| is_whole(store, id)))
    }

    fn evicted(fill: impl FnOnce(&Writer) -> rusqlite::Result<()>) -> (Store, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.sqlite");
        let mut store = Store::open(&path).unwrap();
        store.write(fill).unwrap();
        assert!(used(&Connection::open(&path).unwrap()).unwrap() > 2 * LIMIT);
        evict(&path, LIMIT).unwrap();
        assert!(path.metadata().unwrap().len() <= LIMIT);
        assert!(store.was_changed_by_others());
        (store, folder)
    }

    #[test]
    fn old_analyses_and_unreached_parts_go_before_any_result() {
        let key = |number: usize| Digest::of_value(&number);
        let (store, _folder) = evicted(|writer| {
            (0..120).try_for_each(|file| add(writer, file, Reuse::Allowed).map(drop))?;
            writer.0.execute_batch("DELETE FROM records WHERE sequence > 20")?;
            (0..400).try_for_each(|number| writer.put(Shelf::Analyses, &key(number), &vec![1u8; 4000]))
        });
        assert!((0..20).all(|file| is_whole(&store, &store.records::<Seal>(&slot(file))[0].footprint)));
        assert_eq!(store.keys(Shelf::Parts, 1000).len(), 40);
        assert_eq!([0, 399].map(|it| store.get::<Vec<u8>>(Shelf::Analyses, &key(it)).is_some()), [false, true]);
    }

    #[test]
    fn a_file_s_records_go_together_and_what_was_flaky_stays_disowned() {
        let mut flaky = None;
        let (store, _folder) = evicted(|writer| {
            add(writer, 0, Reuse::Allowed)?;
            add(writer, 1, Reuse::Allowed)?;
            flaky = Some(add(writer, 1, Reuse::Flaky)?);
            (2..250).try_for_each(|file| add(writer, file, Reuse::Allowed).map(drop))?;
            add(writer, 0, Reuse::Flaky).map(drop)
        });
        assert_eq!([0, 1, 2, 249].map(|file| store.records::<Record>(&slot(file)).len()), [2, 0, 0, 1]);
        assert_eq!(store.disowned(&slot(1).file), [(Some("test".into()), flaky.unwrap())].into());
        assert!(is_whole(&store, &flaky.unwrap().footprint));
        assert!(store.slots().iter().all(|slot| is_whole(&store, &store.records::<Seal>(slot)[0].footprint)));
    }

    #[test]
    fn too_many_withdrawals_become_one_that_covers_all_from_elsewhere() {
        let before = SystemTime::now();
        let (store, _folder) = evicted(|writer| {
            let seal = add(writer, 0, Reuse::Allowed)?;
            writer.adopt(&slot(1), &seal)?;
            let seals: Disowned = (0..100).map(|number| (Some(format!("{number:200}")), seal)).collect();
            (1..100).try_for_each(|file| writer.disown(&slot(file).file, &seals))
        });
        assert!(store.forgotten_at(&slot(1).file).is_some_and(|moment| moment >= before));
        assert_eq!([0, 1].map(|file| store.records::<Seal>(&slot(file)).len()), [1, 0]);
    }

    #[test]
    fn the_footprints_of_withdrawals_do_not_push_results_out() {
        let (store, _folder) = evicted(|writer| {
            for file in 10..250 {
                let seal = add(writer, file, Reuse::Allowed)?;
                writer.disown(&slot(file).file, &[(None, seal)].into())?;
            }
            writer.0.execute_batch("DELETE FROM records")?;
            (0..10).try_for_each(|file| add(writer, file, Reuse::Allowed).map(drop))
        });
        assert!((0..10).all(|file| is_whole(&store, &store.records::<Seal>(&slot(file))[0].footprint)));
        assert!(store.forgotten_at(&slot(10).file).is_some());
    }

    #[test]
    fn parts_that_come_before_their_records_outlast_an_eviction_that_they_set_off() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.sqlite");
        let mut store = Store::open(&path).unwrap();
        let reprieve = store.reprieve().take().unwrap();
        let part = Part::new(vec![InputKey::Environment], Vec::new());
        let fill = |writer: &Writer| {
            (0..400)
                .try_for_each(|number| writer.put(Shelf::Analyses, &Digest::of_value(&number), &vec![1u8; 4000]))?;
            writer.put(Shelf::Parts, &part.id(), &part)
        };
        store.write(fill).unwrap();
        assert!(File::open(path.with_extension("evicting")).unwrap().try_lock().is_err());
        std::thread::scope(|scope| {
            scope.spawn(|| evict(&path, LIMIT).unwrap());
            store.write(|writer| writer.adopt(&slot(0), &Seal { footprint: part.id(), ..Seal::default() })).unwrap();
            drop(reprieve);
        });
        assert!(is_whole(&store, &part.id()) && used(&Connection::open(&path).unwrap()).unwrap() <= LIMIT);
    }
}
