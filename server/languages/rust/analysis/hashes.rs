//! Hashes tokens. Comments that are no documentation, and layout, leave no trace.

use std::ops::Range;

use super::tokens::{Class, Tokens};
use crate::model::Digest;

/// The pairs that mean something else with a space between them.
const OPERATORS: &[&str] =
    &["&&", "||", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "..", ".=", "<-"];

#[derive(Clone, Default)]
pub struct Stream(Vec<u8>);

impl Stream {
    pub fn of(tokens: &Tokens, range: Range<usize>) -> Stream {
        let mut stream = Stream::default();
        stream.tokens(tokens, range);
        stream
    }

    /// The holes are sorted, and leave no trace.
    pub fn without(tokens: &Tokens, range: Range<usize>, holes: &[Range<usize>]) -> Stream {
        let (mut stream, mut start) = (Stream::default(), range.start);
        for hole in holes {
            stream.tokens(tokens, std::mem::replace(&mut start, hole.end)..hole.start);
        }
        stream.tokens(tokens, start..range.end);
        stream
    }

    pub fn tokens(&mut self, tokens: &Tokens, range: Range<usize>) {
        let mut quoted_until = 0;
        for at in range {
            let text = tokens.text(at);
            self.text(text);
            // `stringify!` keeps apart what the source does.
            if text == "stringify" && tokens.text(at + 1) == "!" {
                quoted_until = quoted_until.max(tokens.inside(at + 2).end);
            }
            let is_pair = || OPERATORS.iter().any(|it| it.strip_prefix(text) == Some(tokens.text(at + 1)));
            let is_spacing_meant = at < quoted_until || (tokens.is(at + 1, Class::Mark) && is_pair());
            self.0.push(u8::from(tokens.touches_next(at) && is_spacing_meant));
        }
    }

    /// The compiler reads CRLF as LF, inside strings too.
    pub fn text(&mut self, text: &str) {
        match memchr::memchr(b'\r', text.as_bytes()) {
            None => self.0.extend_from_slice(text.as_bytes()),
            Some(_) => self.0.extend_from_slice(text.replace("\r\n", "\n").as_bytes()),
        }
        // No UTF-8 has this byte.
        self.0.push(0xFF);
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

/// Columns count too, since whatever gives a line can give a column.
pub fn positions(tokens: &Tokens) -> Digest {
    Digest::of_value(&tokens.list.iter().map(|it| (it.line, it.column)).collect::<Vec<_>>())
}
