//! Where the cursor is, as a key binding can say it, and which tests that means.

use std::path::PathBuf;

use serde_json::Value;

use super::session::Session;
use crate::model::{Error, ErrorCode, FilePath, Result};
use crate::syntax::Span;
use crate::workspace::{FunctionMark, Mark, as_path};

pub struct Cursor {
    pub file: FilePath,
    /// From 0.
    pub line: Option<u32>,
}

pub enum Nearest {
    Test(Mark),
    Function(FunctionMark),
    /// The tests in the file, or else those that it reaches.
    File,
}

impl Session {
    /// The arguments are `[FOLDER] FILE [LINE]`, or none.
    pub fn cursor(&self, arguments: &[Value]) -> Result<Option<Cursor>> {
        let invalid = || {
            let message = "the command takes a file and a line, as in \"tests/test_cart.py\" 14, or nothing";
            Error::new(ErrorCode::InvalidRequest, message)
        };
        let (names, line) = match arguments {
            [] => return Ok(None),
            [names @ .., Value::Number(line)] => {
                let line = line.as_u64().and_then(|line| u32::try_from(line).ok()?.checked_sub(1));
                (names, Some(line.ok_or_else(invalid)?))
            }
            names => (names, None),
        };
        let (folder, name) = match names {
            [Value::String(name)] => (&self.context.folder, name),
            [Value::String(folder), Value::String(name)] => (folder, name),
            _ => return Err(invalid()),
        };
        // Helix spells a file outside its folder so.
        let below_home = name.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        let path: PathBuf = below_home.unwrap_or_else(|| as_path(folder).join(as_path(name)));
        Ok(Some(Cursor { file: self.server.workspace.key(&path), line }))
    }

    /// The test around the cursor, else the function around it, else the test above it, else the file.
    pub async fn nearest(&self, Cursor { file, line }: &Cursor) -> Result<Nearest> {
        let Some(line) = *line else { return Ok(Nearest::File) };
        let is_around = |span: &Span| (span.first_line..=span.last_line).contains(&line);
        let (around, others): (Vec<_>, Vec<_>) =
            self.marks(file, false).await?.into_iter().partition(|mark| is_around(&mark.span));
        if let Some(mark) = around.into_iter().max_by_key(|mark| mark.span.first_line) {
            return Ok(Nearest::Test(mark));
        }
        let listed = |span: &Span| if is_around(span) { usize::MAX } else { 0 };
        let functions = self.editor().functions(file, &self.buffers(), listed).await?.into_iter();
        let function = functions.filter(|it| is_around(&it.span)).max_by_key(|it| it.span.first_line);
        let above = others.into_iter().rfind(|mark| mark.span.first_line < line);
        Ok(function.map(Nearest::Function).or(above.map(Nearest::Test)).unwrap_or(Nearest::File))
    }
}
