//! Hashes a tree without its ordinary comments and layout, in one walk.
//!
//! Tokens alone would lose meaning, because grammars hide line ends, indentation and parts of strings. So the walk
//! writes a stream of node kinds, tokens, whole strings, and whatever the language finds significant between tokens.

use std::ops::Range;

use super::pieces::{self, Piece, Row};
use super::{Cut, Grammar, Hashes, Node};
use crate::model::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// Taken as one token, whatever is inside.
    Verbatim,
    Comment,
    /// Left to the `Layout`, like white space.
    Spacing,
    /// The white space between its children is text, unless it holds a line end.
    Markup,
}

/// Follows a file from token to token, and writes down what the text between them means.
pub trait Layout {
    /// `gap` is the white space and comments before a token. The last one reaches the end of the source.
    fn gap(&mut self, source: &[u8], gap: Range<usize>, meaning: &mut Vec<u8>);
    fn token(&mut self, text: &[u8]);
    /// Passes over an item that did not parse. Returns false if what follows it cannot be trusted either.
    fn broken_item(&mut self, text: &[u8], meaning: &mut Vec<u8>) -> bool;
}

/// Takes every byte between tokens as meant.
pub struct Literal;

impl Layout for Literal {
    fn gap(&mut self, source: &[u8], gap: Range<usize>, meaning: &mut Vec<u8>) {
        meaning.extend_from_slice(&source[gap]);
    }

    fn token(&mut self, _text: &[u8]) {}

    fn broken_item(&mut self, _text: &[u8], _meaning: &mut Vec<u8>) -> bool {
        false
    }
}

#[repr(u8)]
enum Mark {
    Enter,
    Exit,
    Token,
    Gap,
    Directive,
    Broken,
}

impl From<Mark> for u8 {
    fn from(mark: Mark) -> u8 {
        mark as u8
    }
}

pub fn of_bytes(source: &[u8]) -> Hashes {
    // The context keeps a file from sharing a hash with another whose stream it happens to spell.
    let digest = Digest(blake3::derive_key("tctx unparsed source", source));
    Hashes::undivided(digest, digest)
}

/// Nothing if the tree is too broken to stand for its source. The cuts are sorted.
pub fn of_tree<'a>(grammar: &'a dyn Grammar, source: &'a [u8], root: Node<'a>, cuts: &'a [Cut<'a>]) -> Option<Hashes> {
    if root.is_error() {
        return None;
    }
    let mut walk = Walk {
        grammar,
        shapes: grammar.cache().shapes.get_or_init(|| shapes(grammar)),
        source,
        layout: grammar.layout(),
        position: 0,
        stream: Vec::with_capacity(source.len() * 4),
        rows: Vec::with_capacity(source.len() / 4),
        meaning: Vec::new(),
        open: Vec::new(),
        cuts,
        pieces: Vec::new(),
    };
    for item in root.children() {
        if item.has_error() {
            walk.broken_item(item)?;
        } else {
            walk.item(item);
        }
    }
    walk.gap_until(source.len());
    Some(pieces::hash(&walk.stream, &walk.pieces, &walk.rows))
}

fn shapes(grammar: &dyn Grammar) -> Vec<Shape> {
    let language = grammar.language();
    let shape = |id| match language.node_kind_for_id(id) {
        Some(kind) if language.node_kind_is_named(id) => grammar.shape(kind),
        _ => Shape::Plain,
    };
    (0..language.node_kind_count() as u16).map(shape).collect()
}

struct Walk<'a> {
    grammar: &'a dyn Grammar,
    shapes: &'a [Shape],
    source: &'a [u8],
    layout: Box<dyn Layout>,
    /// The end of the last token.
    position: usize,
    stream: Vec<u8>,
    rows: Vec<Row>,
    meaning: Vec<u8>,
    /// The nodes that have been entered and not left.
    open: Vec<Open<'a>>,
    /// Those that are still to come.
    cuts: &'a [Cut<'a>],
    pieces: Vec<Piece<'a>>,
}

struct Open<'a> {
    node: Node<'a>,
    shape: Shape,
    /// The indices of the pieces that it is the node of.
    pieces: Range<usize>,
}

impl<'a> Walk<'a> {
    fn item(&mut self, item: Node<'a>) {
        let mut node = item;
        loop {
            if let Some(child) = self.visit(node) {
                node = child;
                continue;
            }
            node = loop {
                let Some(parent) = self.open.last().map(|open| open.node) else { return };
                if let Some(next) = node.next_sibling() {
                    break next;
                }
                self.exit();
                node = parent;
            };
        }
    }

    /// Returns the node's first child, if the walk goes into it.
    fn visit(&mut self, node: Node<'a>) -> Option<Node<'a>> {
        let kind = node.kind_id();
        let shape = self.shapes.get(usize::from(kind)).copied().unwrap_or(Shape::Plain);
        if self.open.last().is_some_and(|it| it.shape == Shape::Markup && it.node.start_byte() < node.start_byte()) {
            self.markup_until(node.start_byte());
        }
        match shape {
            Shape::Comment => self.comment(node),
            Shape::Spacing => {}
            _ => {
                let open = Open { node, shape, pieces: self.begin_pieces(node) };
                let [low, high] = kind.to_le_bytes();
                self.stream.extend_from_slice(&[Mark::Enter as u8, low, high]);
                if shape != Shape::Verbatim && !node.is_leaf() {
                    self.open.push(open);
                    return node.child(0);
                }
                self.token(node);
                self.end_pieces(open.pieces);
            }
        }
        None
    }

    /// A cut in an item that did not parse, or within a single token, is passed over and stays part of what holds it.
    fn begin_pieces(&mut self, node: Node<'a>) -> Range<usize> {
        let first = self.pieces.len();
        while let Some((cut, rest)) = self.cuts.split_first() {
            if cut.node == node {
                let (at, token) = (self.stream.len(), self.rows.len());
                self.pieces.push(Piece { cut, stream: at..at, tokens: token..token });
            } else if cut.node.start_byte() >= node.start_byte() {
                break;
            }
            self.cuts = rest;
        }
        first..self.pieces.len()
    }

    fn end_pieces(&mut self, pieces: Range<usize>) {
        for piece in &mut self.pieces[pieces] {
            (piece.stream.end, piece.tokens.end) = (self.stream.len(), self.rows.len());
        }
    }

    fn exit(&mut self) {
        let Some(open) = self.open.pop() else { return };
        self.stream.push(Mark::Exit as u8);
        self.end_pieces(open.pieces);
    }

    fn token(&mut self, node: Node) {
        let text = self.text(node);
        // An empty block stands wherever the parser gave up looking for one.
        if text.iter().all(u8::is_ascii_whitespace) {
            return write(&mut self.stream, Mark::Token, b"");
        }
        self.gap_until(node.start_byte());
        self.position = node.start_byte() + text.len();
        self.layout.token(text);
        write_text(&mut self.stream, Mark::Token, text);
        self.line_of(node);
    }

    fn comment(&mut self, node: Node) {
        let text = self.text(node);
        if self.grammar.is_directive(text, node.start_position().row) {
            // On a line of its own, a directive applies to other code than at the end of one.
            let before = self.source.get(self.position..node.start_byte()).unwrap_or_default();
            let is_alone = self.position == 0 || memchr::memchr(b'\n', before).is_some();
            write(&mut self.stream, Mark::Directive, text.trim_ascii_end());
            self.stream.push(u8::from(is_alone));
        }
    }

    fn broken_item(&mut self, item: Node) -> Option<()> {
        let text = self.text(item);
        self.gap_until(item.start_byte());
        self.position = item.end_byte();
        self.meaning.clear();
        self.layout.broken_item(text, &mut self.meaning).then_some(())?;
        write(&mut self.stream, Mark::Gap, &self.meaning);
        write(&mut self.stream, Mark::Broken, text);
        self.line_of(item);
        Some(())
    }

    fn markup_until(&mut self, end: usize) {
        let text = self.source.get(self.position..end).unwrap_or_default();
        let is_line_end = text.contains(&b'\n') && text.iter().all(|byte| b" \t\r\n".contains(byte));
        write_text(&mut self.stream, Mark::Gap, if is_line_end { b"\n" } else { text });
        self.position = self.position.max(end);
    }

    fn gap_until(&mut self, end: usize) {
        let end = end.min(self.source.len());
        self.meaning.clear();
        self.layout.gap(self.source, self.position.min(end)..end, &mut self.meaning);
        if !self.meaning.is_empty() {
            write(&mut self.stream, Mark::Gap, &self.meaning);
        }
    }

    fn line_of(&mut self, node: Node) {
        self.rows.push((node.start_position().row as u32).to_le_bytes());
    }

    fn text(&self, node: Node) -> &'a [u8] {
        self.source.get(node.byte_range()).unwrap_or_default()
    }
}

fn write(stream: &mut Vec<u8>, mark: impl Into<u8>, bytes: &[u8]) {
    stream.push(mark.into());
    stream.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    stream.extend_from_slice(bytes);
}

/// Compilers read CRLF as LF, inside strings too. A language where that is untrue says so in `Grammar::fidelity`.
pub(super) fn write_text(stream: &mut Vec<u8>, mark: impl Into<u8>, text: &[u8]) {
    if memchr::memchr(b'\r', text).is_none() {
        return write(stream, mark, text);
    }
    let kept = text.iter().enumerate().filter(|&(index, _)| !text[index..].starts_with(b"\r\n"));
    write(stream, mark, &kept.map(|(_, &byte)| byte).collect::<Vec<u8>>());
}
