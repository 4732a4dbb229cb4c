//! Logical lines and their indentation, as CPython's tokenizer finds them.
//!
//! tree-sitter accepts a statement that is out of line with its siblings, and an expression that runs on after a line
//! end. So the hashes take each line's start and nesting level from the text, and do not rely on the tree for them.

use std::ops::Range;

use memchr::{memchr, memmem};

use crate::syntax::Layout;

#[derive(Default)]
pub struct LogicalLines {
    brackets: usize,
    /// The indentation of each open block. Each begins with the one before it.
    blocks: Vec<Vec<u8>>,
    /// Something unusual was seen, so levels mean nothing from here on and indentation is taken as it stands.
    is_irregular: bool,
    follows_broken_item: bool,
}

const LINE: u8 = 0;
const IRREGULAR_LINE: u8 = 1;
const LITERAL: u8 = 2;
const TOUCHING: u8 = 3;

impl Layout for LogicalLines {
    fn gap(&mut self, source: &[u8], gap: Range<usize>, meaning: &mut Vec<u8>) {
        let text = &source[gap.clone()];
        let is_last = gap.end == source.len();
        let follows_broken_item = std::mem::take(&mut self.follows_broken_item);
        let spacing = Spacing::of(text, gap.start == 0);
        let indentation = spacing.line_start.map(|start| &text[start..]).filter(|_| self.brackets == 0);

        // A backslash is plain layout only between two tokens of one logical line.
        let has_stray_backslash = spacing.is_continued && (is_last || indentation.is_some());
        // A broken item may have been cut off anywhere, unless a new line starts at the margin or the file ends.
        let is_cut_off = follows_broken_item && !indentation.map_or(is_last, <[u8]>::is_empty);
        if spacing.is_foreign || has_stray_backslash || is_cut_off {
            self.give_up_levels(meaning);
            write_literal(text, meaning);
        } else if let Some(indentation) = indentation.filter(|_| !is_last) {
            self.line(indentation, meaning);
        } else if gap.is_empty() && gap.start > 0 && !is_last && may_fuse(source[gap.start - 1], source[gap.start]) {
            meaning.push(TOUCHING);
        }
    }

    fn token(&mut self, text: &[u8]) {
        match text {
            b"(" | b"[" | b"{" => self.brackets += 1,
            b")" | b"]" | b"}" => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
    }

    fn broken_item(&mut self, text: &[u8], meaning: &mut Vec<u8>) -> bool {
        if !self.blocks.is_empty() {
            self.give_up_levels(meaning);
        }
        self.follows_broken_item = true;
        // If a long string is left open, what looks like code and comments below is its text.
        [b"\"\"\"", b"'''"].iter().all(|quotes| memmem::find_iter(text, quotes).count().is_multiple_of(2))
    }
}

impl LogicalLines {
    fn line(&mut self, indentation: &[u8], meaning: &mut Vec<u8>) {
        match self.level(indentation) {
            Some(level) => {
                meaning.push(LINE);
                meaning.extend_from_slice(&(level as u32).to_le_bytes());
            }
            None => {
                self.give_up_levels(meaning);
                meaning.push(IRREGULAR_LINE);
                write_literal(indentation, meaning);
            }
        }
    }

    /// Nothing for indentation that mixes tabs with spaces, or that returns to no open block.
    fn level(&mut self, indentation: &[u8]) -> Option<usize> {
        let is_uniform = indentation.iter().all(|&byte| byte == indentation[0] && byte != b'\x0C');
        if self.is_irregular || !is_uniform {
            return None;
        }
        if indentation.is_empty() {
            self.blocks.clear();
        } else if let Some(index) = self.blocks.iter().rposition(|block| block == indentation) {
            self.blocks.truncate(index + 1);
        } else if self.blocks.last().is_none_or(|block| indentation.starts_with(block)) {
            self.blocks.push(indentation.to_vec());
        } else {
            return None;
        }
        Some(self.blocks.len())
    }

    /// The lines that follow are compared with the open blocks, so those are written down as they stand, too.
    fn give_up_levels(&mut self, meaning: &mut Vec<u8>) {
        self.is_irregular = true;
        for block in self.blocks.drain(..) {
            write_literal(&block, meaning);
        }
    }
}

struct Spacing {
    /// Where the last line that begins in the gap begins.
    line_start: Option<usize>,
    is_continued: bool,
    /// It holds something that tree-sitter skips and CPython does not, such as a zero-width space.
    is_foreign: bool,
}

impl Spacing {
    fn of(text: &[u8], starts_file: bool) -> Spacing {
        let mut spacing = Spacing { line_start: starts_file.then_some(0), is_continued: false, is_foreign: false };
        let mut at = 0;
        while at < text.len() {
            match text[at..] {
                [b' ' | b'\t' | b'\x0C' | b'\r', ..] => {}
                [b'\n', ..] => spacing.line_start = Some(at + 1),
                [b'#', ..] => at += memchr(b'\n', &text[at..]).unwrap_or(text.len()) - 1,
                [b'\\', b'\n', ..] => (spacing.is_continued, at) = (true, at + 1),
                [b'\\', b'\r', b'\n', ..] => (spacing.is_continued, at) = (true, at + 2),
                _ => spacing.is_foreign = true,
            }
            at += 1;
        }
        spacing
    }
}

/// tree-sitter looks only for the tokens that it expects, so it may split what CPython reads as one: `1or`, `:=`.
fn may_fuse(left: u8, right: u8) -> bool {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    match (left, right) {
        (b'*', b'*') | (b'/', b'/') | (b'<', b'<' | b'>') | (b'>' | b'-', b'>') | (b'.', b'0'..=b'9') => true,
        (_, b'=') => b"+-*/%@&|^<>=!:".contains(&left),
        _ => is_word(left) && is_word(right),
    }
}

fn write_literal(text: &[u8], meaning: &mut Vec<u8>) {
    meaning.push(LITERAL);
    meaning.extend_from_slice(&(text.len() as u32).to_le_bytes());
    meaning.extend_from_slice(text);
}
