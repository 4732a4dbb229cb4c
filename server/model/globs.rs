//! Globs over paths, as settings and footprints have them.

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;

use super::FilePath;

/// Globs relative to the root. One that matches a folder matches all that is in it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Patterns(Vec<Pattern>);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(GlobMatcher);

pub fn glob(text: &str) -> Result<Pattern, globset::Error> {
    let text = text.trim_start_matches("./").trim_end_matches('/');
    let text = if matches!(text, "" | ".") { "**" } else { text };
    Ok(Pattern(GlobBuilder::new(text).literal_separator(true).build()?.compile_matcher()))
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Pattern, globset::Error> {
        glob(&text)
    }
}

impl Pattern {
    pub fn matches(&self, path: &FilePath) -> bool {
        std::path::Path::new(path.as_str()).ancestors().any(|path| self.0.is_match(path))
    }
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, path: &FilePath) -> bool {
        self.0.iter().any(|pattern| pattern.matches(path))
    }

    /// The texts of those that match none of the files.
    pub fn unmatched<'a>(&'a self, files: &'a std::collections::BTreeSet<FilePath>) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(|pattern| !files.iter().any(|it| pattern.matches(it)))
            .map(|pattern| pattern.0.glob().glob())
    }

    pub fn texts(&self) -> Vec<&str> {
        self.0.iter().map(|pattern| pattern.0.glob().glob()).collect()
    }
}
