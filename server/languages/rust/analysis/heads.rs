//! Finds where each item of a list begins and ends, and what kind it is.

use std::ops::Range;

use super::tokens::{Class, Tokens};
use super::{attributes, paths};
use crate::syntax::items::Kind;

pub struct Head {
    pub kind: Kind,
    /// With its attributes.
    pub range: Range<usize>,
    pub attributes: Range<usize>,
    pub is_public: bool,
    pub keyword: usize,
    /// The token that names it, or else the keyword.
    pub name: usize,
    /// The bracket that opens its last group.
    pub body: Option<usize>,
}

pub fn split(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = Head> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        start = (start..range.end).find(|&at| tokens.text(at) != ";")?;
        let head = read(tokens, start..range.end);
        start = head.range.end;
        Some(head)
    })
}

pub fn read(tokens: &Tokens, range: Range<usize>) -> Head {
    let attributes = range.start..attributes::skip(tokens, range.clone(), false);
    let is_public = tokens.text(attributes.end) == "pub";
    let mut keyword = attributes.end + usize::from(is_public);
    if is_public && tokens.text(keyword) == "(" {
        keyword = tokens.after(keyword);
    }
    while is_qualifier(tokens, keyword) {
        keyword += 1;
    }
    let (kind, name) = kind_and_name(tokens, keyword);

    let rest = keyword..range.end;
    let is_body =
        |at| tokens.text(at) == "{" && !(tokens.before(at, 1) == "!" && tokens.is(at.wrapping_sub(2), Class::Word));
    let last = match kind {
        Kind::Import | Kind::Value | Kind::Alias => tokens.level(rest).find(|&at| tokens.text(at) == ";"),
        Kind::Invocation | Kind::Macro => tokens.level(rest).find(|&at| tokens.is(at, Class::Open)),
        Kind::Other => tokens.level(rest).find(|&at| matches!(tokens.text(at), ";" | "{")),
        _ => paths::outside_angles(tokens, rest).find(|&at| tokens.text(at) == ";" || is_body(at)),
    };
    let end = last.map_or(range.end, |at| tokens.after(at));
    let body = last.filter(|&at| tokens.is(at, Class::Open));
    // The last item in `thread_local!` needs no semicolon.
    let kind = if last.is_none() && kind != Kind::Value { Kind::Other } else { kind };
    Head { kind, range: range.start..end, attributes, is_public, keyword, name, body }
}

fn is_qualifier(tokens: &Tokens, at: usize) -> bool {
    let next = tokens.text(at + 1);
    match tokens.text(at) {
        "async" | "unsafe" => true,
        "default" | "safe" | "auto" => tokens.is(at + 1, Class::Word),
        "const" => matches!(next, "fn" | "unsafe" | "async" | "extern" | "trait" | "impl"),
        "extern" => next == "fn" || (tokens.is(at + 1, Class::Text) && tokens.text(at + 2) == "fn"),
        _ => tokens.is(at, Class::Text) && tokens.before(at, 1) == "extern",
    }
}

fn kind_and_name(tokens: &Tokens, keyword: usize) -> (Kind, usize) {
    let next = keyword + 1;
    let named = |kind, at| if tokens.is(at, Class::Word) { (kind, at) } else { (Kind::Other, keyword) };
    match (tokens.text(keyword), tokens.text(next)) {
        ("use", _) | ("extern", "crate") => (Kind::Import, keyword),
        ("extern", _) => (Kind::Extern, keyword),
        ("impl", _) => (Kind::Impl, keyword),
        ("mod", _) => named(if tokens.text(next + 1) == "{" { Kind::Module } else { Kind::Mount }, next),
        ("fn", _) => named(Kind::Function, next),
        ("static", "mut" | "ref") => named(Kind::Value, next + 1),
        ("static" | "const", _) => named(Kind::Value, next),
        ("struct" | "enum", _) => named(Kind::Type, next),
        ("union", _) if tokens.is(next, Class::Word) => (Kind::Type, next),
        ("type", _) => named(Kind::Alias, next),
        ("trait", _) => named(Kind::Trait, next),
        ("macro_rules", "!") if tokens.is(next + 1, Class::Word) => (Kind::Macro, next + 1),
        _ => match paths::read(tokens, keyword) {
            Some((_, end)) if tokens.text(end) == "!" && tokens.is(end + 1, Class::Open) => (Kind::Invocation, end - 1),
            _ => (Kind::Other, keyword),
        },
    }
}

/// The tokens that name an enum's variants.
pub fn variants(tokens: &Tokens, body: usize) -> Vec<usize> {
    let parts = tokens.arguments(tokens.inside(body)).into_iter();
    let is_whole = |&at: &usize| matches!(tokens.text(at + 1), "," | "(" | "{" | "=" | "}");
    parts.map(|it| attributes::skip(tokens, it, false)).filter(is_whole).collect()
}
