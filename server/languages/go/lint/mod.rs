//! `go vet`, and golangci-lint where the project configures it.

mod golangci;
mod vet;

use std::ops::Range;

pub use self::golangci::Golangci;
pub use self::vet::Vet;

use crate::languages::{Edit, Position};

/// A file's bytes. Go's tools count in bytes, and findings in characters.
struct Text {
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

impl Text {
    fn new(bytes: Vec<u8>) -> Text {
        let line_starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', &bytes).map(|at| at + 1)).collect();
        Text { bytes, line_starts }
    }

    /// Both count from 1.
    fn at(&self, line: u32, column: Option<u32>) -> Position {
        let start = self.line_starts.get(line.saturating_sub(1) as usize).copied().unwrap_or(self.bytes.len());
        self.position(start + column.unwrap_or(1).saturating_sub(1) as usize)
    }

    fn position(&self, offset: usize) -> Position {
        let offset = offset.min(self.bytes.len());
        let row = self.line_starts.partition_point(|&start| start <= offset);
        let before = String::from_utf8_lossy(&self.bytes[self.line_starts[row - 1]..offset]);
        Position { row: row as u32, column: before.trim_start_matches('\u{feff}').chars().count() as u32 + 1 }
    }

    fn edit(&self, range: Range<usize>, text: String) -> Edit {
        Edit { start: self.position(range.start), end: self.position(range.end), text }
    }
}
