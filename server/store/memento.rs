//! A file in a daemon's folder that only saves time. One that is damaged, or of another version, is as good as none.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Home;
use super::home::replace_file;
use crate::model::{Digest, Error, Result, Root};

pub struct Memento {
    path: Result<PathBuf>,
    version: Digest,
}

impl Memento {
    pub fn new(home: &Home, root: &Root, name: &str, version: Digest) -> Memento {
        Memento { path: home.daemon_folder(root).map(|folder| folder.join(name)), version }
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = crate::model::read_file(self.path.as_ref().ok()?)?;
        let (data, checksum) = bytes.split_last_chunk()?;
        (self.checksum(data) == *checksum).then(|| postcard::from_bytes(data).ok())?
    }

    pub fn write(&self, value: &impl Serialize) -> Result<()> {
        let mut bytes = postcard::to_stdvec(value).map_err(Error::cannot("encode the index"))?;
        bytes.extend(self.checksum(&bytes));
        replace_file(self.path.as_ref().map_err(Error::clone)?, &bytes)
    }

    fn checksum(&self, data: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(&self.version.0, data).into()
    }
}
