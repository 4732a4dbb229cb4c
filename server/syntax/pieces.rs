//! Hashes a file's stream of tokens with and without each of its sections.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Cut, Hashes, SectionKind};
use crate::model::{Aspect, Digest};

/// Where a cut's node is in the stream.
pub struct Piece<'a> {
    pub cut: &'a Cut<'a>,
    pub stream: Range<usize>,
    /// Its tokens, by their numbers.
    pub tokens: Range<usize>,
}

/// The line that a token is on.
pub type Row = [u8; 4];

/// Stands where a piece was taken out. No mark of the stream has this value.
const HOLE: u8 = u8::MAX;

/// The pieces are in the order of the stream, an outer one first.
pub fn hash(stream: &[u8], pieces: &[Piece], rows: &[Row]) -> Hashes {
    use SectionKind::{Body, Default, Test, Value};
    let file = |kinds: &[SectionKind]| without(stream, 0..stream.len(), pieces, kinds);
    let has = |kind| pieces.iter().any(|piece| piece.cut.kind == kind);
    let whole = Digest::of(stream);
    let outline = if has(Body) { file(&[Body]) } else { whole };
    let frame = if has(Value) || has(Default) { file(&[Body, Value, Default]) } else { outline };
    let shell = if has(Test) { file(&[Body, Value, Default, Test]) } else { frame };

    let (mut bodies, mut named, mut body_lines) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let mut groups: Vec<&Piece> = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        let name = &piece.cut.name;
        let own = || Digest::of(&stream[piece.stream.clone()]);
        if matches!(piece.cut.kind, Body | Default) {
            add(&mut body_lines, name.clone(), Digest::of(rows[piece.tokens.clone()].as_flattened()));
        }
        match piece.cut.kind {
            Body => add(
                &mut bodies,
                name.clone(),
                without(stream, piece.stream.clone(), &pieces[index + 1..], &[Body, Default]),
            ),
            Value => add(&mut named, name.clone(), own()),
            Default => {
                add(&mut bodies, name.clone(), own());
                add(&mut named, Aspect::defaults_of(name), own());
            }
            Test => {
                groups.retain(|group| piece.stream.start < group.stream.end);
                let path: Vec<&String> = groups.iter().map(|group| &group.cut.name).collect();
                let head = without(stream, piece.stream.clone(), &pieces[index + 1..], &[Body, Test]);
                add(&mut named, name.clone(), Digest::of_value(&(path, head)));
                groups.push(piece);
            }
            SectionKind::File | SectionKind::Imports | SectionKind::Alias => {}
        }
    }
    let (bodies, named) = (bodies.into_iter().collect(), named.into_iter().collect());
    let (lines, body_lines) = (Digest::of(rows.as_flattened()), body_lines.into_values().collect());
    Hashes {
        whole,
        outline,
        frame,
        shell,
        bodies,
        named,
        lines,
        outline_lines: outline_lines(pieces, rows),
        body_lines,
    }
}

/// A function shows which lines it spans without being called, so of a body only the tokens on each line are left out.
fn outline_lines(pieces: &[Piece], rows: &[Row]) -> Digest {
    let (mut kept, mut copied) = (Vec::with_capacity(size_of_val(rows)), 0);
    for Piece { cut, tokens, .. } in pieces.iter().filter(|piece| piece.cut.kind == SectionKind::Body) {
        if tokens.start >= copied {
            kept.extend_from_slice(rows[copied..tokens.start].as_flattened());
            // No row is this high. The name is needed because the shell does not say where the tests stand.
            kept.extend([HOLE; size_of::<Row>()]);
            super::hash::write_text(&mut kept, HOLE, cut.name.as_bytes());
            kept.extend(rows[tokens.clone()].chunk_by(Row::eq).flat_map(|line| line[0]));
            kept.extend([HOLE; size_of::<Row>()]);
            copied = tokens.end;
        }
    }
    kept.extend_from_slice(rows[copied..].as_flattened());
    Digest::of(kept)
}

fn add(hashes: &mut BTreeMap<String, Digest>, name: String, digest: Digest) {
    hashes.entry(name).and_modify(|it| *it = Digest::of_value(&(*it, digest))).or_insert(digest);
}

/// A test leaves no hole, so that one can be added unseen.
fn without(stream: &[u8], range: Range<usize>, pieces: &[Piece], kinds: &[SectionKind]) -> Digest {
    let (mut kept, mut copied) = (Vec::new(), range.start);
    for piece in pieces.iter().take_while(|piece| piece.stream.start < range.end) {
        if piece.stream.start >= copied && kinds.contains(&piece.cut.kind) {
            kept.extend_from_slice(&stream[copied..piece.stream.start]);
            if piece.cut.kind != SectionKind::Test {
                super::hash::write_text(&mut kept, HOLE, &piece.cut.residue);
            }
            copied = piece.stream.end;
        }
    }
    kept.extend_from_slice(&stream[copied..range.end]);
    Digest::of(kept)
}
