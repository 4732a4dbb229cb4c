//! The text between tokens, in a language with the comments of C.

use std::ops::Range;

use crate::syntax::Layout;

#[derive(Clone, Copy, Default)]
pub struct Gaps {
    /// A block comment may hold another.
    pub nests: bool,
    /// A line end may end a statement, and a space beside `@`, `?` or `!` may change what that means.
    pub has_line_ends: bool,
    /// The end of the last token.
    last: u8,
}

impl Gaps {
    pub const FREE_FORM: Gaps = Gaps { nests: false, has_line_ends: false, last: 0 };
    pub const BY_LINES: Gaps = Gaps { nests: true, has_line_ends: true, last: 0 };

    /// The bytes outside comments. A block comment leaves a space, or a vertical tab if it holds a line end.
    pub fn bare<'a>(&self, mut text: &'a [u8]) -> impl Iterator<Item = u8> + use<'a> {
        let nests = self.nests;
        std::iter::from_fn(move || {
            let (length, byte) = match text {
                [b'/', b'/', ..] => (memchr::memchr(b'\n', text).unwrap_or(text.len()), b' '),
                [b'/', b'*', ..] => {
                    let length = comment_length(text, nests);
                    (length, if text[..length].contains(&b'\n') { 0x0b } else { b' ' })
                }
                _ => (1, *text.first()?),
            };
            text = &text[length..];
            Some(byte)
        })
    }

    /// The same without white space.
    pub fn code<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = u8> + use<'a> {
        self.bare(text).filter(|byte| !is_blank(*byte))
    }
}

fn is_blank(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0b
}

fn comment_length(text: &[u8], nests: bool) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < text.len() {
        match text[at..] {
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            [b'/', b'*', ..] if nests => (depth, at) = (depth + 1, at + 2),
            _ => at += 1,
        }
    }
    at
}

impl Layout for Gaps {
    fn gap(&mut self, source: &[u8], gap: Range<usize>, meaning: &mut Vec<u8>) {
        let text = &source[gap.clone()];
        // A grammar may hide a token, such as a semicolon.
        meaning.extend(self.code(text));
        let is_inside = self.has_line_ends && self.last != 0 && !text.is_empty();
        let Some(next) = source.get(gap.end).filter(|_| is_inside) else { return };
        if b"{([,".contains(&self.last) || b"})]".contains(next) {
            return;
        }
        let has = |wanted: u8| self.bare(text).any(|byte| byte == wanted);
        let is_tight = [self.last, *next].iter().any(|byte| b"@?!".contains(byte));
        meaning.extend([b'\n', 0x0b].into_iter().find(|&end| has(end)).or(is_tight.then_some(b' ')));
    }

    fn token(&mut self, text: &[u8]) {
        self.last = text.last().copied().unwrap_or(self.last);
    }

    fn broken_item(&mut self, _text: &[u8], _meaning: &mut Vec<u8>) -> bool {
        // A parser that has lost its way may take the inside of a string for a comment.
        false
    }
}
