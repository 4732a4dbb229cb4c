//! Reads paths, in tokens and in strings, and the header of an `impl`.

use std::ops::Range;

use super::known;
use super::tokens::{Class, Tokens};
use crate::syntax::items::Header;

/// The path that begins at a token, and what follows it.
pub fn read(tokens: &Tokens, start: usize) -> Option<(String, usize)> {
    let (mut path, mut at) = match tokens.text(start) {
        "$" if tokens.text(start + 1) == "crate" => ("$crate".to_owned(), start + 2),
        "::" if tokens.is(start + 1, Class::Word) => (String::new(), start),
        word if known::is_keyword(word) => return None,
        _ => (tokens.name(start)?.to_owned(), start + 1),
    };
    while let Some(name) = tokens.name(at + 1).filter(|_| tokens.text(at) == "::") {
        path.extend(["::", name]);
        at += 2;
    }
    Some((path, at))
}

pub fn last(path: &str) -> &str {
    path.rsplit(':').next().unwrap_or(path)
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with(char::is_numeric) && text.chars().all(is_in_name)
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whatever would be a path if the text were code.
pub fn in_text(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|it| !is_in_name(it) && it != ':').map(|it| it.trim_matches(':'));
    runs.filter(|it| it.split("::").all(is_name))
}

/// The names that a format string captures: `{net:>width$}`.
pub fn captures(text: &str) -> impl Iterator<Item = &str> {
    text.split('{').skip(1).filter_map(|it| it.split_once('}')).flat_map(|(field, _)| {
        let (name, format) = field.split_once(':').unwrap_or((field, ""));
        let counts =
            format.split_inclusive('$').filter_map(|it| it.strip_suffix('$')?.rsplit(|it| !is_in_name(it)).next());
        counts.map(|it| it.trim_start_matches(char::is_numeric)).chain([name.trim()]).filter(|it| is_name(it))
    })
}

/// The tokens of a range that are in no group and between no angle brackets.
pub fn outside_angles(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    tokens.level(range).filter(move |&at| {
        let before = depth;
        match tokens.text(at) {
            "<" => depth += 1,
            ">" => depth = depth.saturating_sub(1),
            ";" => depth = 0,
            _ => {}
        }
        before == 0 || tokens.text(at) == ";"
    })
}

/// The parts of an `impl`'s header, from the token after the keyword.
pub struct ImplParts {
    pub generics: Range<usize>,
    /// The trait, if any, and the type.
    pub both: Range<usize>,
    pub subject: Range<usize>,
}

impl ImplParts {
    pub fn new(tokens: &Tokens, range: Range<usize>) -> ImplParts {
        let mut outside = outside_angles(tokens, range.clone());
        let start = if tokens.text(range.start) == "<" { outside.nth(1).unwrap_or(range.end) } else { range.start };
        let (mut subject, mut end) = (start, range.end);
        for at in outside_angles(tokens, start..range.end) {
            match tokens.text(at) {
                "for" if subject == start && !matches!(tokens.before(at, 1), "dyn" | "+") => subject = at + 1,
                "where" | "{" | ";" | "impl" => {
                    end = at;
                    break;
                }
                _ => {}
            }
        }
        ImplParts { generics: range.start..start, both: start..end, subject: subject..end }
    }

    pub fn header(&self, tokens: &Tokens) -> Header {
        let is_parameter = |&at: &usize| matches!(tokens.before(at, 1), "<" | "," | "const");
        let names = outside_angles(tokens, self.generics.start + 1..self.generics.end);
        let parameters: Vec<&str> = names.filter(is_parameter).filter_map(|at| tokens.name(at)).collect();
        let path_at = |at| read(tokens, at).filter(|(path, _)| !parameters.contains(&&**path));

        let (mut header, mut at) = (Header::default(), self.both.start);
        while at < self.both.end {
            let path = path_at(at);
            header.is_open |= path.is_none() && matches!(tokens.text(at), "$" | "#" | "!");
            at = path.as_ref().map_or(at + 1 + usize::from(tokens.text(at) == "$"), |(_, end)| *end);
            header.paths.extend(path.map(|(path, _)| path));
        }
        // The rest of it is a macro's to write.
        header.is_open |= self.both.is_empty() && !self.generics.is_empty();
        let is_reference = |&at: &usize| matches!(tokens.text(at), "&" | "mut") || tokens.is(at, Class::Literal);
        let plain = self.subject.clone().find(|it| !is_reference(it)).and_then(path_at);
        header.subject = plain.filter(|&(_, end)| !matches!(tokens.text(end), "!" | "::")).map(|(path, _)| path);
        header
    }
}
