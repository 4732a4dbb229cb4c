//! The runners' globs and regular expressions for paths.

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::names;
use crate::model::FilePath;

pub enum Pattern {
    /// For paths in the root.
    Glob(GlobMatcher),
    /// For those paths with a `/` before them.
    Regex(Regex),
    /// It could not be read, so it may match any script.
    Unknown,
}

impl Pattern {
    /// A glob begins with `/`, which is the root, and a regular expression with `~`.
    pub fn parse(text: &str) -> Pattern {
        let pattern = match text.split_at_checked(1) {
            Some(("/", glob)) => {
                let glob = GlobBuilder::new(&with_braces(glob)).literal_separator(true).empty_alternates(true).build();
                glob.ok().map(|glob| Pattern::Glob(glob.compile_matcher()))
            }
            Some((_, regex)) => Regex::new(regex).ok().map(Pattern::Regex),
            None => None,
        };
        pattern.unwrap_or(Pattern::Unknown)
    }

    pub fn matches(&self, path: &FilePath) -> bool {
        match self {
            Pattern::Glob(glob) => glob.is_match(path.as_str()),
            Pattern::Regex(regex) => regex.is_match(&format!("/{path}")),
            Pattern::Unknown => names::is_script(path),
        }
    }
}

/// The text of the pattern for a glob that is relative to a folder.
pub fn glob_in(folder: &FilePath, glob: &str) -> String {
    let start = glob.len() - glob.trim_start_matches(['.', '/']).len();
    let start = glob[..start].rfind('/').map_or(0, |at| at + 1);
    let folder = folder.follow(&glob[..start]).unwrap_or_default();
    format!("/{}", FilePath::from(globset::escape(&folder)).join(&glob[start..]).as_str())
}

/// Writes extended globs such as `?(c|m)` with braces. Those that braces cannot say are widened to `*`.
fn with_braces(glob: &str) -> String {
    let (mut written, mut open) = (String::new(), Vec::new());
    for character in glob.chars() {
        match character {
            '(' => {
                let kind = written.chars().last().filter(|last| "?@+*!".contains(*last));
                written.truncate(written.len() - usize::from(kind.is_some()));
                open.push((kind, written.len()));
                written.push('{');
            }
            '|' if !open.is_empty() => written.push(','),
            ')' => match open.pop() {
                Some((Some('?'), _)) => written.push_str(",}"),
                Some((Some('*' | '!'), start)) => written.replace_range(start.., "{*}"),
                // Without alternatives it may be a folder's name, as in `app/(shop)`.
                Some((None, start)) if !written[start..].contains(',') => {
                    written = format!("{written},({})}}", &written[start + 1..]);
                }
                Some(_) => written.push('}'),
                None => written.push(')'),
            },
            other => written.push(other),
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runners_globs_match_what_they_match_there() {
        for (glob, path, expected) in [
            ("**/*.{test,spec}.?(c|m)[jt]s?(x)", "web/a/b.spec.mts", true),
            ("**/*.{test,spec}.?(c|m)[jt]s?(x)", "web/b.test.tsx", true),
            ("**/*.{test,spec}.?(c|m)[jt]s?(x)", "web/b.test.json", false),
            ("**/?(*.)+(spec|test).?([mc])[jt]s?(x)", "web/test.js", true),
            ("**/?(*.)+(spec|test).?([mc])[jt]s?(x)", "web/contest.js", false),
            ("./(shop)/*.(js|ts)", "web/(shop)/a.ts", true),
            ("../lib/*.js", "lib/a.js", true),
            ("*.js", "a.js", false),
        ] {
            let pattern = Pattern::parse(&glob_in(&"web".into(), glob));
            assert_eq!(pattern.matches(&path.into()), expected, "{glob} and {path}");
        }
    }
}
