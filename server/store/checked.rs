//! postcard with a checksum behind it. Garbage often decodes, and must never be taken for what was stored.
//!
//! postcard ignores what follows a value, so every tctx can read these.

use serde::Serialize;
use serde::de::DeserializeOwned;

const MARK: [u8; 4] = *b"\xF5sum";

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    Damaged,
    /// It has no checksum, or holds a value of another type.
    Strange,
}

/// `key` is covered too, so that one value cannot pass for another.
pub(super) fn encode(key: &[u8], value: &impl Serialize) -> postcard::Result<Vec<u8>> {
    let mut bytes = postcard::to_stdvec(value)?;
    let sum = sum(key, &bytes);
    bytes.extend(sum.iter().chain(&MARK));
    Ok(bytes)
}

/// Also takes a value from before there were checksums, if nothing follows it.
pub(super) fn decode<T: DeserializeOwned>(key: &[u8], bytes: &[u8]) -> Result<T, Unreadable> {
    match bytes.strip_suffix(&MARK).and_then(<[u8]>::split_last_chunk) {
        Some((body, stored)) if *stored == sum(key, body) => postcard::from_bytes(body).or(Err(Unreadable::Strange)),
        Some(_) => Err(Unreadable::Damaged),
        None => match postcard::take_from_bytes(bytes) {
            Ok((value, [])) => Ok(value),
            _ => Err(Unreadable::Strange),
        },
    }
}

/// The bytes for a small state file.
pub fn encode_note(value: &impl Serialize) -> std::io::Result<Vec<u8>> {
    encode(&[], value).map_err(std::io::Error::other)
}

pub fn decode_note<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    decode(&[], bytes).ok()
}

fn sum(key: &[u8], body: &[u8]) -> [u8; 4] {
    (crc_fast::crc32_iscsi(key) ^ crc_fast::crc32_iscsi(body)).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_changed_byte_goes_unnoticed_and_older_values_are_read() {
        let value = (vec![7u32, 300, 9], "text".to_owned(), true);
        let read = decode::<(Vec<u32>, String, bool)>;
        let bytes = encode(b"key", &value).unwrap();
        assert_eq!(read(b"key", &bytes).as_ref(), Ok(&value));
        assert_eq!(read(b"other", &bytes), Err(Unreadable::Damaged));
        for (place, bit) in (0..bytes.len()).flat_map(|place| (0..8).map(move |bit| (place, bit))) {
            let mut changed = bytes.clone();
            changed[place] ^= 1 << bit;
            assert!(read(b"key", &changed).is_err(), "{place} {bit}");
        }
        assert_eq!(read(b"key", &postcard::to_stdvec(&value).unwrap()).as_ref(), Ok(&value));
        assert_eq!(postcard::from_bytes(&bytes), Ok(value));
    }
}
