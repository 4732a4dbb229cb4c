//! blake3 hashes, and a builder that keeps the fields of one apart.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The state of something that is not there: a missing file, an unset variable.
    pub const ABSENT: Digest = Digest([0; 32]);

    pub fn of(bytes: impl AsRef<[u8]>) -> Digest {
        blake3::hash(bytes.as_ref()).into()
    }

    /// Hashes a value through its compact serialised form, in which every field is delimited.
    pub fn of_value(value: &(impl Serialize + ?Sized)) -> Digest {
        Digest::of(postcard::to_stdvec(value).expect("plain data serialises"))
    }

    /// Enough hexadecimal digits to name a file.
    pub fn short(&self) -> String {
        blake3::Hash::from_bytes(self.0).to_hex()[..16].to_owned()
    }
}

impl Hash for Digest {
    /// It is a hash already.
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.0[24..]);
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Digest {
        Digest(*hash.as_bytes())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.short())
    }
}
