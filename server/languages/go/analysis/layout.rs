//! What the text between tokens means: hidden semicolons, a build constraint, cgo's preamble and an example's output.

use std::ops::Range;

use super::header;
use crate::syntax::Layout;

const SEMICOLON: u8 = b';';

#[derive(Default)]
pub struct Gaps {
    /// A line end after the last token would end a statement.
    may_end: bool,
    depth: usize,
    /// The last token was a `func` at the top level.
    names_function: bool,
    in_example: bool,
    /// From its output on, any comment in an example can change what is expected.
    has_output: bool,
}

impl Layout for Gaps {
    fn gap(&mut self, source: &[u8], gap: Range<usize>, meaning: &mut Vec<u8>) {
        let (text, next) = (&source[gap.clone()], &source[gap.end..]);
        if self.may_end && text.contains(&b'\n') && !matches!(next.first(), None | Some(b')' | b'}')) {
            meaning.push(SEMICOLON);
        }
        if !text.contains(&b'/') {
            return;
        }
        if gap.start == 0 {
            let header = String::from_utf8_lossy(text) + "package";
            meaning.extend(header::condition(&header).unwrap_or_default().bytes());
        }
        self.has_output |= self.in_example && text.windows(7).any(|word| word.eq_ignore_ascii_case(b"output:"));
        if self.has_output || imports_c(next) {
            meaning.extend(text.iter().filter(|&&byte| byte != b'\r'));
        }
    }

    fn token(&mut self, text: &[u8]) {
        self.in_example |= self.names_function && text.starts_with(b"Example");
        match text {
            b"{" => self.depth += 1,
            b"}" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if text == b"}" && self.depth == 0 {
            (self.in_example, self.has_output) = (false, false);
        }
        self.names_function = self.depth == 0 && text == b"func";
        let is_closing = |last: &u8| last.is_ascii_alphanumeric() || !last.is_ascii() || b"_)]}\"'`".contains(last);
        self.may_end = text.last().is_some_and(is_closing) || matches!(text, b"++" | b"--");
    }

    fn broken_item(&mut self, text: &[u8], _meaning: &mut Vec<u8>) -> bool {
        *self = Gaps { may_end: true, ..Gaps::default() };
        // Where the parser lost its way inside a function, the comments that follow may be that function's output.
        memchr::memmem::find(text, b"Example").is_none()
    }
}

/// Whether this is `"C"`, or an import declaration that holds it.
fn imports_c(next: &[u8]) -> bool {
    let is_c = |text: &[u8]| text.starts_with(b"\"C\"") || text.starts_with(b"`C`");
    let Some(rest) = next.strip_prefix(b"import").map(<[u8]>::trim_ascii_start) else { return is_c(next) };
    let end = if rest.starts_with(b"(") { b')' } else { b'\n' };
    rest.split(|&byte| byte == end).next().unwrap_or_default().windows(3).any(is_c)
}
