//! Reads attributes, through `cfg_attr`, and the conditions in them.

use std::ops::Range;

use super::paths;
use super::tokens::{Class, Tokens};
use crate::syntax::items::Condition;

const MAX_DEPTH: usize = 24;

pub struct Attribute {
    pub path: String,
    /// What is in its brackets, or after its `=`.
    pub arguments: Range<usize>,
    pub has_value: bool,
    /// The conditions of the `cfg_attr`s around it.
    pub guards: Vec<Range<usize>>,
}

/// The opening bracket of an attribute that begins at this token.
pub fn bracket(tokens: &Tokens, at: usize) -> Option<usize> {
    let bracket = at + 1 + usize::from(tokens.text(at + 1) == "!");
    (tokens.text(at) == "#" && tokens.text(bracket) == "[").then_some(bracket)
}

/// The end of the attributes and documentation that begin here: the inner ones, or the outer ones.
pub fn skip(tokens: &Tokens, range: Range<usize>, inner: bool) -> usize {
    let mut at = range.start;
    while at < range.end {
        at = match bracket(tokens, at) {
            Some(bracket) if (bracket == at + 2) == inner => tokens.after(bracket),
            None if tokens.is(at, if inner { Class::InnerDoc } else { Class::OuterDoc }) => at + 1,
            _ => break,
        };
    }
    at.min(range.end)
}

pub fn all(tokens: &Tokens, range: Range<usize>) -> Vec<Attribute> {
    tokens.level(range).filter_map(|at| bracket(tokens, at)).flat_map(|at| within(tokens, at)).collect()
}

/// What one pair of brackets holds.
pub fn within(tokens: &Tokens, bracket: usize) -> Vec<Attribute> {
    let (mut found, mut pending) = (Vec::new(), vec![(tokens.inside(bracket), Vec::new())]);
    while let Some((range, guards)) = pending.pop() {
        let (path, end) = paths::read(tokens, range.start).unwrap_or((String::new(), range.start));
        let has_value = tokens.text(end) == "=";
        let arguments =
            if tokens.is(end, Class::Open) { tokens.inside(end) } else { end + usize::from(has_value)..range.end };
        match &*path {
            "cfg_attr" if guards.len() < MAX_DEPTH => {
                let mut parts = tokens.arguments(arguments).into_iter();
                let guards: Vec<_> = guards.into_iter().chain(parts.next()).collect();
                pending.extend(parts.rev().map(|it| (it, guards.clone())));
            }
            "" if tokens.text(end) == "unsafe" => pending.push((tokens.inside(end + 1), guards)),
            _ => found.push(Attribute { path, arguments, has_value, guards }),
        }
    }
    found
}

impl Attribute {
    pub fn guard(&self, tokens: &Tokens) -> Condition {
        Condition::All(self.guards.iter().map(|it| condition(tokens, it.clone())).collect())
    }

    /// The macros that it calls.
    pub fn macros(&self, tokens: &Tokens) -> Vec<String> {
        if self.path != "derive" {
            return Vec::from_iter((!self.path.is_empty()).then(|| self.path.clone()));
        }
        let derives = tokens.arguments(self.arguments.clone());
        derives.into_iter().filter_map(|it| Some(paths::read(tokens, it.start)?.0)).collect()
    }
}

pub fn conditions(tokens: &Tokens, attributes: &[Attribute]) -> Vec<Condition> {
    let unguarded = attributes.iter().filter(|it| it.path == "cfg" && it.guards.is_empty());
    unguarded.map(|it| condition(tokens, it.arguments.clone())).collect()
}

pub fn condition(tokens: &Tokens, range: Range<usize>) -> Condition {
    match &tokens.arguments(range)[..] {
        [only] => predicate(tokens, only.clone(), 0),
        _ => Condition::Unknown,
    }
}

fn predicate(tokens: &Tokens, range: Range<usize>, depth: usize) -> Condition {
    let Some(name) = tokens.name(range.start).filter(|_| depth < MAX_DEPTH) else { return Condition::Unknown };
    let parts = || {
        let parts = tokens.arguments(tokens.inside(range.start + 1));
        parts.into_iter().map(|it| predicate(tokens, it, depth + 1)).collect()
    };
    match (name, range.len(), tokens.string(range.start + 2)) {
        ("true", 1, _) => Condition::All(Vec::new()),
        ("false", 1, _) => Condition::Any(Vec::new()),
        (_, 1, _) => Condition::Flag(name.into()),
        (_, 3, Some(value)) => Condition::Flag(format!("{name}=\"{value}\"")),
        ("all", ..) => Condition::All(parts()),
        ("any", ..) => Condition::Any(parts()),
        ("not", ..) => Condition::Not(Box::new(Condition::All(parts()))),
        _ => Condition::Unknown,
    }
}
