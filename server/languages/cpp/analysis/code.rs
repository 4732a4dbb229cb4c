//! A source's tokens outside directives, with their brackets paired.

use std::ops::{Deref, Range};

use super::tokens::Token;

pub struct Code<'a> {
    tokens: Vec<&'a Token<'a>>,
    /// For each, its index among all tokens.
    pub origins: Vec<usize>,
    /// For an opening bracket the one that closes it, and otherwise the token itself.
    ends: Vec<usize>,
}

impl<'a> Deref for Code<'a> {
    type Target = [&'a Token<'a>];

    fn deref(&self) -> &Self::Target {
        &self.tokens
    }
}

impl<'a> Code<'a> {
    /// Each branch of an `#if` starts with the brackets that were open before it.
    pub fn new(all: &'a [Token<'a>]) -> Code<'a> {
        let (mut tokens, mut origins, mut ends) = (Vec::<&Token>::new(), Vec::new(), Vec::new());
        // The open brackets are a linked list, so that a branch can go back to an earlier state.
        let (mut innermost, mut outer, mut branches) = (None::<usize>, Vec::new(), Vec::new());
        for (origin, token) in all.iter().enumerate() {
            match (token.directive, &*token.text) {
                (Some(1), b"if" | b"ifdef" | b"ifndef") => branches.push(innermost),
                (Some(1), b"else" | b"elif" | b"elifdef" | b"elifndef") => {
                    innermost = branches.last().copied().unwrap_or(innermost)
                }
                (Some(1), b"endif") => drop(branches.pop()),
                (Some(_), _) => {}
                (None, text) => {
                    let index = tokens.len();
                    tokens.push(token);
                    origins.push(origin);
                    ends.push(index);
                    outer.push(innermost);
                    match (innermost.map(|open| (open, &*tokens[open].text)), text) {
                        (_, b"(" | b"[" | b"{") => innermost = Some(index),
                        (Some((open, b"(")), b")") | (Some((open, b"[")), b"]") | (Some((open, b"{")), b"}") => {
                            (ends[open], innermost) = (index, outer[open]);
                        }
                        _ => {}
                    }
                }
            }
        }
        Code { tokens, origins, ends }
    }

    pub fn has(&self, index: usize, text: &str) -> bool {
        self.tokens.get(index).is_some_and(|token| token.is(text))
    }

    pub fn end(&self, index: usize) -> usize {
        self.ends[index]
    }

    /// What stands between a bracket and its partner.
    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.ends[open].max(open + 1)
    }

    /// The tokens of a stretch that are in no brackets of its own. An opening bracket stands for its group.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> + '_ {
        let next = |&index: &usize| self.ends.get(index).map(|end| end + 1);
        std::iter::successors(Some(range.start), next).take_while(move |&index| index < range.end)
    }

    /// The same, without the arguments of templates.
    pub fn unangled(&self, range: Range<usize>) -> Vec<usize> {
        let (mut kept, mut depth, mut is_value) = (Vec::new(), 0_usize, false);
        for index in self.outermost(range) {
            let is_operator = index > 0 && self.has(index - 1, "operator");
            match &*self.tokens[index].text {
                _ if is_operator || is_value => kept.push(index),
                b"<" => depth += 1,
                text @ (b">" | b">>") if depth > 0 => depth = depth.saturating_sub(text.len()),
                text if depth == 0 => {
                    is_value = text == b"=";
                    kept.push(index);
                }
                _ => {}
            }
        }
        kept
    }
}
