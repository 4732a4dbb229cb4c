//! Joins identifiers into qualified names by the text between them, which reads alike in every grammar.

use std::ops::Range;

use super::Gaps;

/// Longer ones are chains of members, and begin anew.
const MAX_PARTS: usize = 16;

#[derive(Debug)]
pub struct Chain {
    /// The identifiers, joined by dots.
    pub name: String,
    pub bytes: Range<usize>,
    /// It begins with a member of some other value.
    pub follows_dot: bool,
}

/// `identifiers` are in source order. `::` joins as a dot does, and the marks that escape an identifier are dropped.
pub fn chains(source: &[u8], identifiers: impl Iterator<Item = Range<usize>>, gaps: Gaps) -> Vec<Chain> {
    let (mut chains, mut parts) = (Vec::<Chain>::new(), 0);
    for bytes in identifiers {
        let text = String::from_utf8_lossy(source.get(bytes.clone()).unwrap_or_default());
        let text = text.trim_matches(['`', '@']);
        let before = source.get(chains.last().map_or(0, |last| last.bytes.end)..bytes.start).unwrap_or_default();
        let is_joined = [&b"."[..], b"::"].iter().any(|joint| gaps.code(before).eq(joint.iter().copied()));
        match chains.last_mut() {
            Some(last) if is_joined && parts < MAX_PARTS => {
                last.name.extend([".", text]);
                last.bytes.end = bytes.end;
                parts += 1;
            }
            _ => {
                // On another line, the dot may end a comment.
                let follows_dot = before.ends_with(b".") && !before.ends_with(b"..");
                chains.push(Chain { name: text.into(), bytes, follows_dot });
                parts = 1;
            }
        }
    }
    chains
}
