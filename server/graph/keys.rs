//! Numbers the keys of inputs. A large suite has some hundred thousand, so they are kept encoded, and each path once.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::slack::trim;
use crate::model::{FilePath, InputKey};

/// Where a list of numbers ends, or a number is missing.
pub(super) const NONE: u32 = u32::MAX;

struct Entry {
    /// An index into `Keys::paths`.
    path: u32,
    /// The key before it that has the same path.
    previous: u32,
    /// Where its bytes end in `Keys::encoded`. They follow those of the entry before.
    end: usize,
}

#[derive(Default)]
pub(super) struct Keys {
    /// Each with the last key that it decides.
    paths: IndexMap<FilePath, u32, FxBuildHasher>,
    entries: Vec<Entry>,
    /// The keys without their paths.
    encoded: Vec<u8>,
    numbers: HashTable<u32>,
}

impl Keys {
    pub fn find(&self, key: &InputKey) -> Option<u32> {
        let path = key.path().map_or(Some(NONE), |path| Some(self.paths.get_index_of(path)? as u32))?;
        let wanted = (path, &encode(key)[..]);
        self.numbers.find(FxBuildHasher.hash_one(wanted), |&number| self.identity(number) == wanted).copied()
    }

    /// The key must be new. It gets the next number.
    pub fn push(&mut self, key: &InputKey) {
        let number = self.entries.len() as u32;
        let (path, previous) = key.path().map_or((NONE, NONE), |path| {
            let (index, previous) = self.paths.insert_full(path.clone(), number);
            (index as u32, previous.unwrap_or(NONE))
        });
        self.encoded.extend(encode(key));
        self.entries.push(Entry { path, previous, end: self.encoded.len() });
        let mut numbers = std::mem::take(&mut self.numbers);
        let hash = |number: &u32| FxBuildHasher.hash_one(self.identity(*number));
        numbers.insert_unique(hash(&number), number, hash);
        self.numbers = numbers;
    }

    pub fn trim(&mut self) {
        trim(&mut self.entries);
        trim(&mut self.encoded);
    }

    fn identity(&self, number: u32) -> (u32, &[u8]) {
        let entry = &self.entries[number as usize];
        let start = number.checked_sub(1).map_or(0, |before| self.entries[before as usize].end);
        (entry.path, &self.encoded[start..entry.end])
    }

    pub fn get(&self, number: u32) -> InputKey {
        let mut key: InputKey = postcard::from_bytes(self.identity(number).1).expect("it was encoded here");
        if let Some((own, path)) = key.path_mut().zip(self.path(number)) {
            *own = path.clone();
        }
        key
    }

    pub fn path(&self, number: u32) -> Option<&FilePath> {
        Some(self.paths.get_index(self.entries[number as usize].path as usize)?.0)
    }

    pub fn paths(&self) -> impl ExactSizeIterator<Item = &FilePath> {
        self.paths.keys()
    }

    /// The numbers of those that a path decides, newest first.
    pub fn of(&self, path: &FilePath) -> impl Iterator<Item = u32> + use<'_> {
        let previous = |&number: &u32| Some(self.entries[number as usize].previous).filter(|it| *it != NONE);
        std::iter::successors(self.paths.get(path).copied(), previous)
    }
}

fn encode(key: &InputKey) -> Vec<u8> {
    let mut key = key.clone();
    key.path_mut().into_iter().for_each(|path| *path = FilePath::root());
    postcard::to_extend(&key, Vec::with_capacity(64)).expect("plain data serialises")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Aspect, FileSet};

    #[test]
    fn every_key_keeps_its_number_and_comes_back_whole() {
        let mut random = fastrand::Rng::with_seed(5);
        let (mut keys, mut pushed) = (Keys::default(), Vec::new());
        for _ in 0..3000 {
            let mut word = || ["", "a", "ab", "b", "é/a", "/a"][random.usize(..6)].repeat(random.usize(1..3));
            let (path, text) = (FilePath::from(word()), word());
            let key = match random.u8(..7) {
                0 => InputKey::Source(path, Aspect::Body(text)),
                1 => InputKey::Source(path, Aspect::Named(text)),
                2 => InputKey::Bytes(path),
                3 => InputKey::Stem { folder: path, stem: text },
                4 => InputKey::Entries { folder: path, glob: text, except: random.bool().then(String::new) },
                5 => InputKey::Files(FileSet::Below(path)),
                _ => InputKey::Variable(text),
            };
            let number = pushed.iter().position(|other| *other == key).map(|at| at as u32);
            assert_eq!(keys.find(&key), number, "{key:?}");
            if number.is_none() {
                keys.push(&key);
                pushed.push(key);
            }
        }
        keys.trim();
        assert_eq!((0..pushed.len() as u32).map(|number| keys.get(number)).collect::<Vec<_>>(), pushed);
        for path in pushed.iter().filter_map(InputKey::path) {
            let own = pushed.iter().rev().filter(|key| key.path() == Some(path));
            assert!(keys.of(path).map(|number| keys.get(number)).eq(own.cloned()));
        }
    }
}
