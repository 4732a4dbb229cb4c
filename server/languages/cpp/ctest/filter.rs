//! GoogleTest's `--gtest_filter`.

use regex::RegexSet;

pub enum Filter {
    /// The names of tests, in full. `gtest_discover_tests` makes one such filter for each test.
    Exact(Vec<String>),
    Patterns {
        wanted: RegexSet,
        unwanted: RegexSet,
    },
}

impl Filter {
    pub fn new(text: &str) -> Filter {
        if !text.is_empty() && !text.contains(['*', '?', '-']) {
            return Filter::Exact(text.split(':').map(str::to_owned).collect());
        }
        let (wanted, unwanted) = text.split_once('-').unwrap_or((text, ""));
        let set = |patterns: &str| {
            let pattern = |it| format!("^{}$", regex::escape(it).replace(r"\*", ".*").replace(r"\?", "."));
            RegexSet::new(patterns.split(':').map(pattern)).unwrap_or_default()
        };
        Filter::Patterns { wanted: set(if wanted.is_empty() { "*" } else { wanted }), unwanted: set(unwanted) }
    }

    pub fn takes(&self, test: &str) -> bool {
        match self {
            Filter::Exact(names) => names.iter().any(|name| name == test),
            Filter::Patterns { wanted, unwanted } => wanted.is_match(test) && !unwanted.is_match(test),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_means_what_it_does_to_google_test() {
        let cases = [("A.b", true), ("A.bc", false), ("*", true), ("X.*:A.?", true), ("-A.*", false), ("A*-*.c", true)];
        for (filter, takes) in cases {
            assert_eq!(Filter::new(filter).takes("A.b"), takes, "{filter}");
        }
    }
}
