//! Finds the flags, routes and settings that both a change and a test name.
//!
//! A test that drives a whole program depends on all of it, so the graph cannot tell which such test an edit is about.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::workspace::diff::Diff;

const SHORTEST: usize = 3;

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`"#).expect("the pattern is valid"));
/// A flag, a name of several words, or one that is being declared or set, which a parser of flags or settings may expose.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)--[A-Za-z][\w-]*|[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)+|[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+|\.\w+|^\s*(?:pub )?\w+\s*[:=]";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Without case and separators, so that `--dry-run`, `dry_run`, `DRY_RUN` and `dryRun` are one.
#[derive(Default)]
pub struct Terms(FxHashSet<String>);

impl Terms {
    pub fn of(diff: &Diff) -> Terms {
        Terms::in_change(diff.files.values().map(|edit| &*edit.text))
    }

    fn in_change<'a>(texts: impl Iterator<Item = &'a str>) -> Terms {
        let mut terms = FxHashSet::default();
        for text in texts {
            // Prose is a message, not a name.
            let quoted = quoted(text).filter(|it| !it.trim().contains(' ') || it.contains('/'));
            let names = NAME.find_iter(text).map(|found| found.as_str().trim().trim_start_matches("pub "));
            terms.extend(quoted.chain(names).flat_map(words));
        }
        Terms(terms)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that the strings in a test's source hold.
    pub fn named_in(&self, source: &str) -> FxHashSet<&str> {
        quoted(source).flat_map(words).filter_map(|word| self.0.get(&word).map(String::as_str)).collect()
    }
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    QUOTED.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|char: char| !char.is_alphanumeric() && char != '_' && char != '-');
    let words = words.map(|word| word.replace(['_', '-'], "").to_lowercase());
    words.filter(|word| word.len() >= SHORTEST && word.starts_with(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_a_route_and_a_setting_are_found_in_any_spelling() {
        let change = "    pub verbose: bool,\n if args.dry_run {\n@app.get('/orders/{id}')\n  log(\"could not read it\")\nmaxRetries += 1\n";
        let terms = Terms::in_change([change].into_iter());
        for (test, term) in [
            (r#"run(["--verbose"])"#, "verbose"),
            ("run('tool --dry-run x')", "dryrun"),
            ("client.get(`/orders/7`)", "orders"),
            (r#"env["MAX_RETRIES"] = "1""#, "maxretries"),
        ] {
            assert_eq!(Vec::from_iter(terms.named_in(test)), [term], "{test}");
        }
        assert!(terms.named_in("verbose = dry_run('could not', '/users')").is_empty());
    }
}
