//! The regular expressions that mean the same to Go, to JavaScript and to tctx.

use regex::{Regex, RegexBuilder};

/// Nothing for an expression that one of them refuses, or that two may read differently.
pub fn portable_regex(text: &str, ignores_case: bool) -> Option<Regex> {
    let (mut own, mut characters) = (String::new(), text.chars().peekable());
    let (mut in_class, mut last) = (false, '(');
    while let Some(character) = characters.next() {
        let next = characters.peek().copied();
        match character {
            '\\' => match characters.next()? {
                'd' if !in_class => own.push_str("[0-9]"),
                'w' if !in_class => own.push_str("[0-9A-Za-z_]"),
                'b' if !in_class && !matches!(characters.peek(), Some('*' | '+' | '?')) => own.push_str(r"(?-u:\b)"),
                sign if sign.is_ascii_punctuation() => own.push_str(&regex::escape(&sign.to_string())),
                _ => return None,
            },
            '[' if in_class || next == Some(']') => return None,
            '^' if in_class && next == Some(']') => return None,
            '&' | '-' | '~' if in_class && next == Some(character) => return None,
            '{' | '}' if !in_class => return None,
            '?' if !in_class && last == '(' && next != Some(':') => return None,
            '*' | '+' if !in_class && "*+?^$".contains(last) => return None,
            '?' if !in_class && "?^$".contains(last) => return None,
            _ => {
                in_class = if in_class { character != ']' } else { character == '[' };
                own.push(character);
            }
        }
        last = character;
    }
    RegexBuilder::new(&own).case_insensitive(ignores_case).build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;

    #[test]
    fn common_expressions_are_read() {
        for (text, name) in [("^Test(A|B)$", "TestB"), (r"a\.b\d+?", "a.b12"), ("[a-c]*\\<x", "b<x"), ("(?:é )", "é ")]
        {
            assert!(portable_regex(text, false).unwrap().is_match(name), "{text}");
        }
        assert!(!portable_regex(r"^\w$", false).unwrap().is_match("é"));
        assert!(portable_regex("CART", true).unwrap().is_match("cart"));
    }

    #[test]
    fn doubtful_ones_are_left_to_the_runner() {
        for text in ["(", "a**", "a++", "^*", "(?i)a", "(?=a)", "a{2}", "[[:alpha:]]", "[]a]", "[a&&b]", r"\pL", "\\"] {
            assert!(portable_regex(text, false).is_none(), "{text}");
        }
    }

    #[test]
    fn what_is_read_matches_what_it_was_written_to() {
        dice::play(300, |dice| {
            let text = dice.mutate_text(r"^Test(?:A|[b-c]+?)\.\d*\w$");
            // The classes that were rewritten mean the same for these names.
            let (Some(own), Ok(plain)) = (portable_regex(&text, false), Regex::new(&text)) else { return };
            for name in ["TestA.1x", "Testbc.x", "TestA", "-", ""].iter().filter(|_| !text.contains(['<', '>'])) {
                assert_eq!(own.is_match(name), plain.is_match(name), "{text} on {name}");
            }
        });
    }
}
