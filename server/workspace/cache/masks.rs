//! What stands for a fingerprint in the states that travel, where the value behind it could be guessed.

use crate::model::Digest;

const FILLER: u8 = 0xEE;

/// One byte of a `hint` is kept. That mostly tells two tools apart, and is too little to confirm a guess.
pub fn masked(hint: Option<Digest>) -> Digest {
    let mut mask = Digest([FILLER; 32]);
    mask.0[..2].copy_from_slice(&hint.map_or([0, 0], |hint| [1, hint.0[0]]));
    mask
}

pub fn is_known_to_differ(was: &Digest, is: &Digest) -> bool {
    if was.0[2..] == [FILLER; 30] { ![masked(None), masked(Some(*is))].contains(was) } else { was != is }
}
