//! Stylesheets. They count as their bytes: a test can read the text, and the names in a CSS module are hashed from it.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::{LOADING, facts_of, import};
use crate::syntax::{Analysis, Anchor, Location, Places, Reference, Span, hash_bytes};

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid constant")
}

/// The first group that took part in each match.
pub fn found(regex: &Regex, text: &[u8]) -> Vec<String> {
    let groups = regex.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    groups.map(|group| String::from_utf8_lossy(group.as_bytes()).into_owned()).collect()
}

pub fn analyse(source: &[u8]) -> Analysis {
    let mut facts = facts_of(references(source), Vec::new(), Vec::new(), Vec::new());
    facts.scopes[LOADING as usize].collected = Some(false);
    let places = Places { scopes: vec![Span::default(); facts.scopes.len()], ..Places::default() };
    Analysis { hashes: hash_bytes(source), facts: Arc::new(facts), places }
}

/// A stylesheet is named by `Reference::Plugin`, since it is looked for in other places than a script is.
pub fn references(source: &[u8]) -> Vec<Reference> {
    static COMMENT: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?s-u)("[^"\n]*"|'[^'\n]*'|url\([^)]*\))|/\*.*?\*/|//[^\n]*"#));
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)@import\b((?:[^;\n,]|,\s*)+)"));
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?-u)["']([^"']+)["']|url\(\s*([^"')\s]+)|^\s*([\w./-]+)\s*$"#));
    static USE: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?-u)(?:@use|@forward|@reference|\bfrom|load-css\(|:import\()\s*["']([^"']+)["']"#));
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?-u)@(?:config|plugin)\s*["']([^"']+)["']"#));
    static URL: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?-u)url\(\s*["']?([^"')?#:]+)["')?#]"#));

    let text = COMMENT.replace_all(source, b"$1");
    let imported = found(&IMPORT, &text).into_iter().flat_map(|list| found(&NAME, list.as_bytes()));
    let sheets = imported.chain(found(&USE, &text)).map(Reference::Plugin);
    let scripts = found(&SCRIPT, &text).into_iter().map(|module| import(&module));
    sheets.chain(scripts).chain(found(&URL, &text).iter().map(|path| asset(path))).collect()
}

pub fn asset(path: &str) -> Reference {
    Reference::Data(Location { anchor: Anchor::File, glob: format!("../{}", globset::escape(path.trim())) })
}
