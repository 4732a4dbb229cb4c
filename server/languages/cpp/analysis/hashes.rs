//! Hashes preprocessing tokens, so that no macro can mislead it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::items::Outline;
use super::tokens::Token;
use crate::model::Digest;
use crate::syntax::Hashes;

/// The shell lacks the tests' bodies, and the outline those of all functions.
pub fn hashes(tokens: &[Token], outline: &Outline) -> Hashes {
    let (mut stream, mut starts, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    let mut depth = 0_u32;
    for (index, token) in tokens.iter().enumerate() {
        let is_code = token.directive.is_none();
        depth = depth.saturating_sub(u32::from(is_code && token.is(")")));
        // Any parentheses may hold a macro's arguments, which `#` turns into a string with a space wherever there was one.
        let is_first_argument = depth == 1 && index > 0 && tokens[index - 1].is("(");
        let spacing_counts = token.directive.map_or(depth > 0 && !is_first_argument, |place| place > 2);
        depth += u32::from(is_code && token.is("("));
        let place = token.directive.map_or(0, |place| 1 + u8::from(place == 0));
        starts.push(stream.len());
        stream.extend([place, u8::from(spacing_counts && token.is_spaced)]);
        stream.extend((token.text.len() as u32).to_le_bytes());
        stream.extend_from_slice(&token.text);
        lines.extend([token.line, token.column].map(u32::to_le_bytes).as_flattened());
    }
    starts.push(stream.len());
    let part = |range: Range<usize>| &stream[starts[range.start]..starts[range.end]];
    // A directive acts on all that follows it, wherever it stands.
    let without = |cuts: &mut dyn Iterator<Item = &Range<usize>>| {
        let (mut hasher, mut from) = (blake3::Hasher::new(), 0);
        for cut in cuts.filter(|cut| tokens[(*cut).clone()].iter().all(|token| token.directive.is_none())) {
            hasher.update(part(from..cut.start));
            from = cut.end;
        }
        Digest::from(hasher.update(part(from..tokens.len())).finalize())
    };

    let mut bodies: BTreeMap<&str, Vec<&[u8]>> = BTreeMap::new();
    outline.tests.iter().for_each(|test| bodies.entry(&test.name).or_default().push(part(test.body.clone())));
    let frame = without(&mut outline.bodies.iter());
    Hashes {
        outline: frame,
        frame,
        shell: without(&mut outline.tests.iter().map(|test| &test.body)),
        bodies: bodies.into_iter().map(|(name, parts)| (name.into(), Digest::of_value(&parts))).collect(),
        ..Hashes::undivided(Digest::of(&stream), Digest::of(&lines))
    }
}
