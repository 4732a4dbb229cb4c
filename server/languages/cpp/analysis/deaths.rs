//! Death tests that may expect a line number, such as the one that `assert` prints.

use std::sync::LazyLock;

use regex::Regex;

use super::tokens::{Kind, Token};

const MACROS: &str = "EXPECT_DEATH ASSERT_DEATH EXPECT_EXIT ASSERT_EXIT EXPECT_DEBUG_DEATH ASSERT_DEBUG_DEATH \
                      EXPECT_DEATH_IF_SUPPORTED ASSERT_DEATH_IF_SUPPORTED";
/// Any other name in a pattern may stand for any text.
const MATCHERS: &str = "testing _ HasSubstr ContainsRegex MatchesRegex StartsWith EndsWith AllOf AnyOf Not Eq";
const MAX_TOKENS: usize = 4096;

static ANY_NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:\[0-9\]|\\+d)[+*]").expect("it is valid"));
static SOME_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b\d|\\[a-z]\d|\\d|:digit:|:\.+:").expect("it is valid"));

/// Where each begins.
pub fn expecting_lines(tokens: &[Token]) -> Vec<usize> {
    let is_call = |&at: &usize| {
        tokens[at].is_loud() && tokens.get(at + 1).is_some_and(|it| it.is("(")) && tokens[at].is_among(MACROS)
    };
    let may_tell_lines = |token: &Token| match token.kind {
        Kind::Text => SOME_NUMBER.is_match(&ANY_NUMBER.replace_all(&token.name(), " ")),
        _ => token.is_word() && !token.is_among(MATCHERS),
    };
    let expects = |&at: &usize| last_argument(&tokens[at + 2..]).is_none_or(|it| it.iter().any(may_tell_lines));
    (0..tokens.len()).filter(is_call).filter(expects).collect()
}

fn last_argument<'a>(tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    let (mut depth, mut start) = (0, 0);
    for (index, token) in tokens.iter().enumerate().take(MAX_TOKENS) {
        match &*token.text {
            b"(" => depth += 1,
            b")" if depth == 0 => return Some(&tokens[start..index]),
            b")" => depth -= 1,
            b"," if depth == 0 => start = index + 1,
            _ => {}
        }
    }
    None
}
