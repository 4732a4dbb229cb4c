//! Where a line end means something, even inside a comment.

use std::ops::Range;

use crate::syntax::Layout;

/// A line end after one of these ends the statement, or makes the word a plain name.
fn ends_at_line_end(token: &[u8]) -> bool {
    matches!(token, b"return" | b"throw" | b"break" | b"continue" | b"yield" | b"await" | b"++" | b"--")
        || matches!(token, b"async" | b"let" | b"using" | b"get" | b"set" | b"static" | b"accessor")
        || matches!(token, b"type" | b"declare" | b"abstract" | b"namespace" | b"module" | b"interface")
}

#[derive(Default)]
pub struct LineEnds {
    is_sensitive: bool,
    /// The last token can end an expression.
    is_operand: bool,
}

impl Layout for LineEnds {
    fn gap(&mut self, source: &[u8], gap: Range<usize>, meaning: &mut Vec<u8>) {
        let next = &source[gap.end..];
        let starts = |starts: &[&str]| starts.iter().any(|start| next.starts_with(start.as_bytes()));
        let matters = || {
            (self.is_sensitive && !starts(&["}", ")", ";"]))
                || (self.is_operand && starts(&["++", "--", "=>", "!", "as ", "satisfies "]) && !starts(&["!="]))
        };
        if source[gap.clone()].contains(&b'\n') && !next.is_empty() && matters() {
            meaning.push(b'\n');
        }
    }

    fn token(&mut self, text: &[u8]) {
        self.is_sensitive = ends_at_line_end(text);
        self.is_operand = text.last().is_some_and(|last| !b"{([,;=&|?:".contains(last));
    }

    /// The parser lacks some of TypeScript, and mostly finds the statement's end all the same. An unclosed template,
    /// comment or bracket could swallow what follows.
    fn broken_item(&mut self, text: &[u8], _meaning: &mut Vec<u8>) -> bool {
        let count = |mark: &str| memchr::memmem::find_iter(text, mark).count();
        (self.is_sensitive, self.is_operand) = (true, true);
        count("`") % 2 == 0
            && [("/*", "*/"), ("{", "}"), ("(", ")")].iter().all(|(open, close)| count(open) == count(close))
    }
}
