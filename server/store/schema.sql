-- Version 1 of the store. Every `data` column holds a postcard encoding.

-- Values by their key. `shelf` is the number of a `Shelf`. A checksum may follow the encoding: see checked.rs.
CREATE TABLE memos (shelf INTEGER NOT NULL, key BLOB NOT NULL, data BLOB NOT NULL, PRIMARY KEY (shelf, key));

-- `id` is the hash of the slot and the data, and `sequence` orders a slot's records by age. Those from other machines
-- have negative numbers.
CREATE TABLE records (
    sequence INTEGER PRIMARY KEY,
    id BLOB NOT NULL UNIQUE,
    runner TEXT NOT NULL,
    folder TEXT NOT NULL,
    file TEXT NOT NULL,
    invocation TEXT NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX records_by_slot ON records (file, runner, folder, invocation);

-- The ids of records that the user invalidated, which no import may bring back.
CREATE TABLE forgotten (id BLOB PRIMARY KEY) WITHOUT ROWID;

PRAGMA user_version = 1;
