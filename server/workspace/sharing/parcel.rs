//! What travels between machines. A bundle and each object of a remote cache is one parcel in an envelope.
//!
//! These types and those of `model` within them are the format: a change to one needs a new `VERSION`.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Discovery, FilePath, Part, Record, Seal, Slot, UnitId};

const MAGIC: &[u8; 12] = b"tctx results";
pub const VERSION: u32 = 1;
pub const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parcel {
    /// Within a slot, oldest first.
    pub items: Vec<Item>,
    /// By id, with marks in place of the paths outside the root.
    pub parts: Vec<(Digest, Part)>,
    /// For the shelf of that name, with whatever could be guessed masked.
    pub states: Vec<(Digest, Vec<Digest>)>,
    /// The keys of the sources that a compiler has accepted.
    pub accepted: Vec<Digest>,
    /// In a remote cache: the hash of the object that holds the three fields above.
    pub pack: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub unit: UnitId,
    pub invocation: Vec<String>,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    Tests(Tests),
    Discovery(Discovery),
    Built(Seal),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tests {
    pub file: FilePath,
    /// With no result but the passes and skips that may be served.
    pub record: Record,
    /// When each of those was made, by its dep_hash, in microseconds since 1970.
    pub times: Vec<(Digest, u64)>,
    /// The tests that failed or were flaky. Nobody should take a pass for them on the same inputs.
    pub doubts: Vec<(String, Seal)>,
}

impl Item {
    pub fn slot(&self) -> Slot {
        let file = match &self.content {
            Content::Tests(tests) => tests.file.clone(),
            Content::Discovery(_) => FilePath::root(),
            Content::Built(_) => "/".into(),
        };
        Slot { unit: self.unit.clone(), file, invocation: self.invocation.clone().into() }
    }

    pub fn seals(&self) -> BTreeSet<Seal> {
        match &self.content {
            Content::Tests(Tests { record, doubts, .. }) => {
                let results = record.entries.iter().filter_map(|entry| Some(entry.result.as_ref()?.seal));
                results.chain(doubts.iter().map(|(_, seal)| *seal)).chain([record.seal]).collect()
            }
            Content::Discovery(Discovery { seal, .. }) | Content::Built(seal) => [*seal].into(),
        }
    }

    pub fn results(&self) -> usize {
        let Content::Tests(tests) = &self.content else { return 0 };
        tests.record.entries.iter().filter(|entry| entry.result.is_some()).count()
    }
}

/// Why a parcel is refused.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    Foreign,
    Newer(u32),
    Damaged,
}

impl Parcel {
    /// The magic, the version, the hash of the body, and the body.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("plain data serialises");
        [&MAGIC[..], &VERSION.to_le_bytes(), &Digest::of(&body).0, &body].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Parcel, Flaw> {
        let rest =
            bytes.strip_prefix(MAGIC).ok_or(if MAGIC.starts_with(bytes) { Flaw::Damaged } else { Flaw::Foreign })?;
        let (version, rest) = rest.split_first_chunk().ok_or(Flaw::Damaged)?;
        let version = u32::from_le_bytes(*version);
        if version > VERSION {
            return Err(Flaw::Newer(version));
        }
        let (hash, body) = rest.split_first_chunk().ok_or(Flaw::Damaged)?;
        if version != VERSION || Digest::of(body).0 != *hash {
            return Err(Flaw::Damaged);
        }
        match postcard::take_from_bytes::<Parcel>(body) {
            Ok((parcel, [])) if parcel.is_sound() => Ok(parcel),
            _ => Err(Flaw::Damaged),
        }
    }
}

pub fn microseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::dice;
    use crate::model::{Entry, FileSet, InputKey, ListedTest};

    fn parcel(key: InputKey) -> Parcel {
        let part = Part::new(vec![key], Vec::new());
        let seal = Seal { footprint: part.id(), dep_hash: Digest::of("state") };
        let test = Arc::new(ListedTest { name: "adds".into(), line: 3, ..ListedTest::default() });
        let entries = vec![Entry { test, defined: true, result: None }];
        let record = Record { seal, settled: true, together: false, error: None, entries };
        let content = Content::Tests(Tests { file: "a/b".into(), record, times: Vec::new(), doubts: Vec::new() });
        let item = Item { unit: UnitId { runner: "r".into(), folder: "a".into() }, invocation: Vec::new(), content };
        Parcel { items: vec![item], parts: vec![(part.id(), part)], ..Parcel::default() }
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_refused() {
        let whole = parcel(InputKey::Bytes("a/data".into()));
        let bytes = whole.to_bytes();
        assert_eq!(Parcel::from_bytes(&bytes), Ok(whole));
        for at in 0..bytes.len() {
            assert_eq!(Parcel::from_bytes(&bytes[..at]), Err(Flaw::Damaged));
            let mut changed = bytes.clone();
            changed[at] ^= 2;
            assert!(Parcel::from_bytes(&changed).is_err(), "byte {at}");
        }
    }

    #[test]
    fn a_good_checksum_does_not_excuse_the_contents() {
        let nested = InputKey::Files(FileSet::Glob("{a,".repeat(300) + &"}".repeat(300)));
        let paths = ["/etc/shadow", "../up", "a//b", "\0above 1/../x", "\0standard 999/x"];
        for key in paths.map(|path| InputKey::Bytes(path.into())).into_iter().chain([nested]) {
            assert_eq!(Parcel::from_bytes(&parcel(key.clone()).to_bytes()), Err(Flaw::Damaged), "{key:?}");
        }
        let mut misnamed = parcel(InputKey::Environment);
        misnamed.parts[0].1.inputs.clear();
        assert_eq!(Parcel::from_bytes(&misnamed.to_bytes()), Err(Flaw::Damaged));
    }

    #[test]
    fn whatever_is_read_stays_in_the_root_and_is_written_back_the_same() {
        let glob = InputKey::Files(FileSet::Glob("a/{b,c}/*".into()));
        let stem = InputKey::Stem { folder: "a/b".into(), stem: "c".into() };
        let keys = [InputKey::Environment, InputKey::Bytes("\0above 1/a/b".into()), glob, stem];
        let samples = keys.map(|key| Parcel { pack: Some(Digest::of("pack")), ..parcel(key) }.to_bytes());
        dice::play(3000, |dice| {
            let bytes = dice.pick(&samples);
            let damaged = dice.mutate(bytes);
            assert!(damaged == *bytes || Parcel::from_bytes(&damaged).is_err());

            let body = dice.mutate(&bytes[48..]);
            let Ok(read) = Parcel::from_bytes(&[&bytes[..16], &Digest::of(&body).0, &body].concat()) else { return };
            let keys = read.parts.iter().flat_map(|(_, part)| &part.inputs).filter_map(|key| key.path().cloned());
            for path in read.items.iter().flat_map(|item| [item.slot().file, item.unit.folder.clone()]).chain(keys) {
                assert!(
                    (path.as_str() == "/" || !path.is_outside()) && !path.split('/').any(|name| name == ".."),
                    "{path:?}"
                );
            }
            assert_eq!(Parcel::from_bytes(&read.to_bytes()), Ok(read));
        });
    }
}
