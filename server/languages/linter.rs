//! The project's own linter, with its own settings.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::model::{Digest, FilePath, Result};

#[async_trait]
pub trait Linter: Send + Sync {
    fn name(&self) -> &'static str;
    fn takes(&self, path: &FilePath) -> bool;
    /// Covers the program, and every setting that applies to the files of a folder.
    fn settings(&self, folder: &FilePath) -> Digest;
    /// With `fix`, first applies the safe fixes to the files.
    async fn check(&self, files: &[FilePath], fix: bool) -> Result<Vec<(FilePath, Finding)>>;

    /// Called only at `Breadth::File`.
    async fn check_text(&self, _file: &FilePath, _text: &str) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    fn breadth(&self) -> Breadth {
        Breadth::File
    }
}

/// What a file's findings depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breadth {
    File,
    /// Every saved file that the unit builds.
    Unit,
    /// The same, and it costs a build of its own. `check` is given all the files, and `run` never waits for it.
    Build,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub code: String,
    pub message: String,
    pub is_error: bool,
    pub start: Position,
    pub end: Position,
    pub url: Option<String>,
    pub fix: Option<Fix>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub title: String,
    pub is_safe: bool,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub start: Position,
    pub end: Position,
    pub text: String,
}

/// Both count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub row: u32,
    pub column: u32,
}
