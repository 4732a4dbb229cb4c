//! The expression language of `-k` and `-m`, which is pytest's.

use std::iter::Peekable;
use std::sync::Arc;
use std::vec::IntoIter;

use super::{Filters, Narrowing};
use crate::model::ListedTest;

impl Narrowing {
    pub(super) fn new(keyword: Option<Expression>, marker: Option<Expression>, arguments: Vec<String>) -> Narrowing {
        let keeps = move |test: &ListedTest| {
            let has_keyword = |word: &str| {
                let word = word.to_lowercase();
                test.keywords.iter().any(|keyword| keyword.to_lowercase().contains(&word))
            };
            let has_marker = |name: &str| test.markers.iter().any(|marker| marker == name);
            keyword.as_ref().is_none_or(|keyword| keyword.matches(&has_keyword))
                && marker.as_ref().is_none_or(|marker| marker.matches(&has_marker))
        };
        Narrowing { keeps: Arc::new(keeps), arguments }
    }

    /// For a runner that has no such flags. Text that is no expression is taken as one word.
    pub(super) fn without_runner(filters: &Filters) -> Narrowing {
        let read = |text: &Option<String>| {
            let text = text.as_deref().filter(|text| !text.trim().is_empty())?;
            Some(Expression::parse(text).unwrap_or_else(|| Expression(Term::Name(text.into()))))
        };
        Narrowing::new(read(&filters.keyword), read(&filters.marker), Vec::new())
    }
}

/// pytest recurses on each level and on each operator, so far beyond these it may fail where we would not.
const MAX_DEPTH: usize = 50;
const MAX_TOKENS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression(Term);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Term {
    Name(String),
    Not(Box<Term>),
    All(Vec<Term>),
    Any(Vec<Term>),
}

type Tokens<'a> = Peekable<IntoIter<&'a str>>;

impl Expression {
    /// Nothing for text that pytest must judge itself: what is invalid, very deep, or gives a marker arguments.
    ///
    /// An empty expression matches nothing, as in pytest, which takes an empty option for no filter before it parses.
    pub fn parse(text: &str) -> Option<Expression> {
        let mut tokens = tokens(text)?.into_iter().peekable();
        let term = if tokens.peek().is_none() { Term::Any(Vec::new()) } else { any(&mut tokens, 0)? };
        tokens.next().is_none().then_some(Expression(term))
    }

    pub fn matches(&self, holds: &dyn Fn(&str) -> bool) -> bool {
        self.0.matches(holds)
    }
}

impl Term {
    fn matches(&self, holds: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Term::Name(name) => holds(name),
            Term::Not(term) => !term.matches(holds),
            Term::All(terms) => terms.iter().all(|it| it.matches(holds)),
            Term::Any(terms) => terms.iter().any(|it| it.matches(holds)),
        }
    }
}

fn tokens(text: &str) -> Option<Vec<&str>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start_matches([' ', '\t']);
    while !rest.is_empty() {
        let length = if rest.starts_with(['(', ')']) { 1 } else { rest.find(|it| !is_word(it)).unwrap_or(rest.len()) };
        if length == 0 || tokens.len() == MAX_TOKENS {
            return None;
        }
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start_matches([' ', '\t']);
    }
    Some(tokens)
}

/// Rust counts some combining marks and symbols as letters, and Python's `\w` does not. So this keeps to the blocks
/// where the two agree: Latin, Greek, Cyrillic, kana, Han and Hangul.
fn is_word(character: char) -> bool {
    let is_agreed = matches!(
        character,
        '\0'..='\u{2FF}' | '\u{370}'..='\u{52F}' | '\u{3041}'..='\u{30FF}' | '\u{4E00}'..='\u{9FEF}'
            | '\u{AC00}'..='\u{D7A3}'
    );
    (is_agreed && character.is_alphanumeric()) || "_:+-.[]\\/".contains(character)
}

fn any(tokens: &mut Tokens, depth: usize) -> Option<Term> {
    separated(tokens, "or", |tokens| separated(tokens, "and", |tokens| operand(tokens, depth)).map(Term::All))
        .map(Term::Any)
}

fn separated(tokens: &mut Tokens, separator: &str, item: impl Fn(&mut Tokens) -> Option<Term>) -> Option<Vec<Term>> {
    let mut terms = vec![item(tokens)?];
    while tokens.next_if_eq(&separator).is_some() {
        terms.push(item(tokens)?);
    }
    Some(terms)
}

fn operand(tokens: &mut Tokens, depth: usize) -> Option<Term> {
    match tokens.next().filter(|_| depth < MAX_DEPTH)? {
        "not" => Some(Term::Not(Box::new(operand(tokens, depth + 1)?))),
        "(" => any(tokens, depth + 1).filter(|_| tokens.next() == Some(")")),
        ")" | "and" | "or" => None,
        name => Some(Term::Name(name.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dice;

    #[test]
    fn expressions_mean_what_they_mean_to_pytest() {
        let holds = |name: &str| matches!(name, "yes" | "a/b.py::T[1-x+\\]" | "größe" | "None");
        for (text, expected) in [
            ("", Some(false)),
            (" \tyes ", Some(true)),
            ("yes or no and no", Some(true)),
            ("(yes or no) and no", Some(false)),
            ("not no and not not yes", Some(true)),
            ("not(yes)or(no)", Some(false)),
            ("notyes", Some(false)),
            ("a/b.py::T[1-x+\\] and größe and None", Some(true)),
            ("yes no", None),
            ("yes and", None),
            ("or yes", None),
            ("()", None),
            ("(yes", None),
            ("yes)", None),
            ("yes\n", None),
            ("yes*", None),
            ("'yes'", None),
            ("yes(speed=1)", None),
            ("Ⓐ", None),
        ] {
            assert_eq!(Expression::parse(text).map(|it| it.matches(&holds)), expected, "{text:?}");
        }
    }

    #[test]
    fn very_large_expressions_are_left_to_pytest() {
        for text in ["(".repeat(60) + "a" + &")".repeat(60), "not ".repeat(100_000) + "a", "a or ".repeat(1000) + "a"] {
            assert_eq!(Expression::parse(&text), None);
        }
    }

    #[test]
    fn any_expression_that_is_read_can_be_negated() {
        let holds = |name: &str| name.len().is_multiple_of(2);
        dice::play(3000, |dice| {
            let text = dice.mutate_text("not (ab or größe) and c[1-x] or not not d");
            let Some(read) = Expression::parse(&text).filter(|_| !text.trim().is_empty()) else { return };
            assert_ne!(Expression::parse(&format!("not ({text})")).unwrap().matches(&holds), read.matches(&holds));
        });
    }
}
