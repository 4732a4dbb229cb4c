//! The kinds of node at which a query's patterns can start.
//!
//! tree-sitter tries every pattern at every node, which costs half as much as the parse. Most patterns only name a
//! kind, and need no matching at all. The others are tried only at the kind that they begin with.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Language, Query};

#[derive(Clone, Default)]
pub struct Start {
    /// The indices of the captures that every node of the kind gets.
    pub captures: Vec<u32>,
    /// A pattern that is still in the query begins with the kind.
    pub has_pattern: bool,
}

/// By kind. The patterns that they make needless are taken out of the query. Nothing, with the query left whole, if a
/// pattern can start anywhere.
pub fn take(query: &mut Query, text: &str, language: &Language) -> Option<Vec<Start>> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*;.*$"));
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\(\w+\)|\[(?:\s*\(\w+\))+\s*\])\s*@(\w+)$"));
    static FIRST: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\(?\((\w+)[\s)]"));
    // A wildcard and a supertype are no kinds that a node has.
    let kind = |name: &str| {
        let id = language.id_for_node_kind(name, true);
        (id != 0 && usize::from(id) < language.node_kind_count() && language.node_kind_is_visible(id)).then_some(id)
    };

    let (mut starts, mut needless) = (vec![Start::default(); language.node_kind_count()], Vec::new());
    for index in 0..query.pattern_count() {
        let own = text.get(query.start_byte_for_pattern(index)..query.end_byte_for_pattern(index))?;
        let own = COMMENT.replace_all(own, "");
        if let Some(plain) = PLAIN.captures(own.trim()) {
            for name in plain[1].split(|it: char| "[]()".contains(it) || it.is_whitespace()).filter(|it| !it.is_empty())
            {
                starts[usize::from(kind(name)?)].captures.push(query.capture_index_for_name(&plain[2])?);
            }
            needless.push(index);
        } else {
            let first = FIRST.captures(own.trim()).filter(|_| query.is_pattern_rooted(index))?;
            starts[usize::from(kind(&first[1])?)].has_pattern = true;
        }
    }
    needless.into_iter().for_each(|index| query.disable_pattern(index));
    Some(starts)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
