//! An open buffer: the only place where text and syntax trees are kept.

use std::sync::Arc;

use lsp_types::{Position, TextDocumentContentChangeEvent, Url};
use ropey::Rope;
use tree_sitter::{InputEdit, Point, Tree};

use crate::model::{Digest, FilePath};
use crate::workspace::{Buffer, Linted, Workspace};

const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Document {
    pub uri: Url,
    pub version: i32,
    pub text: Rope,
    pub linted: Linted,
    /// Keeps the file's tests at the front of each run.
    pub open_mark: Option<Arc<FilePath>>,
    /// The text as it was when it last stood for the file on disk, whose bytes may be in another encoding.
    saved: Option<Digest>,
    /// Edited along with the text, so that the next parse reuses most of it.
    tree: Option<Tree>,
    /// Worked out when it is first needed after an edit.
    buffer: Option<Buffer>,
}

impl Document {
    pub fn open(uri: Url, version: i32, text: &str, on_disk: Option<Vec<u8>>) -> Document {
        // What the editor made of bytes that are not UTF-8 cannot be checked.
        let is_saved = on_disk.is_some_and(|bytes| str::from_utf8(&bytes).map_or(true, |saved| is_same(saved, text)));
        let saved = is_saved.then(|| Digest::of(text));
        Document {
            uri,
            version,
            text: Rope::from_str(text),
            linted: Linted::new(),
            open_mark: None,
            saved,
            tree: None,
            buffer: None,
        }
    }

    pub fn is_saved(&self) -> bool {
        self.saved == Some(Digest::of(self.text.to_string()))
    }

    pub fn change(&mut self, change: TextDocumentContentChangeEvent) {
        self.buffer = None;
        let Some(range) = change.range else {
            (self.text, self.tree) = (Rope::from_str(&change.text), None);
            return;
        };
        let start = char_at(&self.text, range.start);
        let end = char_at(&self.text, range.end).max(start);
        let ((start_byte, start_position), (old_end_byte, old_end_position)) = (self.point(start), self.point(end));
        self.text.remove(start..end);
        self.text.insert(start, &change.text);
        let (new_end_byte, new_end_position) = self.point(start + change.text.chars().count());
        if let Some(tree) = &mut self.tree {
            tree.edit(&InputEdit {
                start_byte,
                old_end_byte,
                new_end_byte,
                start_position,
                old_end_position,
                new_end_position,
            });
        }
    }

    pub fn mark_saved(&mut self) {
        self.saved = Some(Digest::of(self.text.to_string()));
        self.buffer.iter_mut().for_each(|buffer| buffer.saved = self.saved);
    }

    /// An editor that reloads a file reports that as an edit, and no save follows.
    pub fn note_reload(&mut self, on_disk: &[u8]) {
        if str::from_utf8(on_disk).is_ok_and(|saved| is_same(saved, &self.text.to_string())) {
            self.mark_saved();
        }
    }

    pub fn buffer(&mut self, workspace: &Workspace, path: &FilePath) -> Buffer {
        let analyse = || {
            let text = self.text.to_string();
            let parsed =
                workspace.parse(path, &text, self.tree.take().filter(|_| !text.starts_with(BYTE_ORDER_MARK)).as_ref());
            let (analysis, tree) = parsed.map(|parsed| (Arc::new(parsed.analysis), parsed.tree)).unzip();
            // The offsets of a tree do not count a byte order mark, and ours do.
            self.tree = tree.flatten().filter(|_| !text.starts_with(BYTE_ORDER_MARK));
            Buffer { content: Digest::of(&text), analysis, saved: self.saved }
        };
        self.buffer.get_or_insert_with(analyse).clone()
    }

    fn point(&self, char: usize) -> (usize, Point) {
        let (byte, row) = (self.text.char_to_byte(char), self.text.char_to_line(char));
        (byte, Point { row, column: byte - self.text.line_to_byte(row) })
    }
}

/// But for what editors change as they load a file.
fn is_same(one: &str, other: &str) -> bool {
    fn lines(text: &str) -> std::str::Lines<'_> {
        text.trim_start_matches(BYTE_ORDER_MARK).trim_end_matches(['\r', '\n']).lines()
    }
    lines(one).eq(lines(other))
}

/// Without its line ending, and the first without a byte order mark. Also gives the UTF-16 column where it starts.
pub fn line(text: &Rope, number: u32) -> (String, u32) {
    let line = text.get_line(number as usize).map(String::from).unwrap_or_default();
    let bare = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| number == 0);
    (bare.unwrap_or(&line).trim_end_matches(['\r', '\n']).to_owned(), u32::from(bare.is_some()))
}

pub fn at_byte(text: &Rope, number: u32, byte: usize) -> Position {
    let (line, start) = line(text, number);
    Position::new(number, start + line[..line.floor_char_boundary(byte)].encode_utf16().count() as u32)
}

pub fn at_char(text: &Rope, number: u32, char: usize) -> Position {
    let (line, start) = line(text, number);
    Position::new(number, start + line.chars().take(char).map(char::len_utf16).sum::<usize>() as u32)
}

/// A position past the end of its line or of the text means that end.
fn char_at(text: &Rope, position: Position) -> usize {
    let Some(whole) = text.get_line(position.line as usize) else { return text.len_chars() };
    let ending = whole.chars_at(whole.len_chars()).reversed().take_while(|char| matches!(char, '\r' | '\n')).count();
    let line = whole.slice(..whole.len_chars() - ending);
    text.line_to_char(position.line as usize)
        + line.utf16_cu_to_char((position.character as usize).min(line.len_utf16_cu()))
}

#[cfg(test)]
mod tests {
    use lsp_types::Range;

    use super::*;

    fn edited(text: &str, start: (u32, u32), end: (u32, u32), new: &str) -> String {
        let mut document = Document::open(Url::parse("file:///a").unwrap(), 0, text, None);
        let range = Some(Range::new(Position::new(start.0, start.1), Position::new(end.0, end.1)));
        document.change(TextDocumentContentChangeEvent { range, range_length: None, text: new.into() });
        document.text.to_string()
    }

    #[test]
    fn columns_are_utf16_and_are_clamped() {
        assert_eq!(edited("a😀b\n", (0, 3), (0, 4), "c"), "a😀c\n");
        assert_eq!(edited("ab\r\ncd", (0, 99), (0, 99), "!"), "ab!\r\ncd");
        assert_eq!(edited("a\u{2028}b\nc", (1, 0), (7, 7), "d"), "a\u{2028}b\nd");
        assert_eq!(edited("abc", (0, 2), (0, 1), "-"), "ab-c");
        let text = Rope::from_str("é😀x\n");
        assert_eq!((at_byte(&text, 0, 6), at_char(&text, 0, 2)), (Position::new(0, 3), Position::new(0, 3)));
    }
}
