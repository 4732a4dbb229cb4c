//! Splits Rust into tokens and pairs its brackets. It accepts any text.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Text,
    /// A number, a character or a lifetime.
    Literal,
    /// One character of an operator, or `::`, `->` or `=>`.
    Mark,
    Open,
    Close,
    OuterDoc,
    InnerDoc,
}

pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub start: usize,
    pub line: u32,
    pub column: u32,
    /// The bracket that it stands within.
    pub group: Option<usize>,
    /// For an opening bracket, the one that closes it, or the number of tokens. For any other, itself.
    last: usize,
}

pub struct Tokens<'a> {
    pub list: Vec<Token<'a>>,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Tokens<'a> {
        let (mut list, mut open) = (Vec::<Token>::new(), Vec::<usize>::new());
        let is_attribute = |rest: &str| ["[", "//", "/*"].iter().any(|it| rest.trim_start().starts_with(it));
        let has_shebang = source.strip_prefix("#!").is_some_and(|it| !is_attribute(it));
        let mut start = if has_shebang { line_length(source) } else { 0 };
        let (mut line, mut line_start) = (0, 0);
        while start < source.len() {
            let (class, length) = next(&source[start..]);
            let text = &source[start..start + length];
            if let Some(class) = class {
                let index = list.len();
                if let Some(opening) = open.pop_if(|_| class == Class::Close) {
                    list[opening].last = index;
                }
                let (column, group) = ((start - line_start) as u32, open.last().copied());
                list.push(Token { class, text, start, line, column, group, last: index });
                open.extend((class == Class::Open).then_some(index));
            }
            for at in memchr::memchr_iter(b'\n', text.as_bytes()) {
                (line, line_start) = (line + 1, start + at + 1);
            }
            start += length;
        }
        let count = list.len();
        open.into_iter().for_each(|opening| list[opening].last = count);
        Tokens { list }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.list.len()
    }

    /// Empty past the end.
    pub fn text(&self, at: usize) -> &'a str {
        self.list.get(at).map_or("", |it| it.text)
    }

    pub fn before(&self, at: usize, distance: usize) -> &'a str {
        at.checked_sub(distance).map_or("", |at| self.text(at))
    }

    pub fn is(&self, at: usize, class: Class) -> bool {
        self.list.get(at).is_some_and(|it| it.class == class)
    }

    /// A word without its `r#`.
    pub fn name(&self, at: usize) -> Option<&'a str> {
        self.is(at, Class::Word).then(|| self.text(at).trim_start_matches("r#"))
    }

    /// What follows a token, or the group that it opens.
    pub fn after(&self, at: usize) -> usize {
        self.list.get(at).map_or(at + 1, |it| (it.last + 1).min(self.list.len()))
    }

    /// Empty unless the token opens a group.
    pub fn inside(&self, at: usize) -> Range<usize> {
        self.list.get(at).filter(|it| it.class == Class::Open).map_or(at..at, |it| at + 1..it.last)
    }

    /// The tokens of a range that are in none of its groups.
    pub fn level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&at| Some(self.after(at))).take_while(move |&at| at < range.end)
    }

    /// The parts of a range between its commas.
    pub fn arguments(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut start = range.start;
        let ends = self.level(range.clone()).filter(|&at| self.text(at) == ",").chain([range.end]);
        ends.map(|end| std::mem::replace(&mut start, end + 1)..end).filter(|it| !it.is_empty()).collect()
    }

    pub fn joined(&self, range: Range<usize>) -> String {
        range.map(|at| self.text(at)).collect()
    }

    /// Whether nothing stands between a token and the next.
    pub fn touches_next(&self, at: usize) -> bool {
        matches!(self.list.get(at..at + 2), Some([this, next]) if this.start + this.text.len() == next.start)
    }

    /// What a string stands for.
    pub fn string(&self, at: usize) -> Option<String> {
        let (prefix, rest) = self.is(at, Class::Text).then(|| self.text(at).split_once('"'))??;
        let content = rest.rsplit_once('"')?.0.replace("\r\n", "\n");
        Some(if prefix.contains('r') { content } else { unescape(&content) })
    }
}

fn next(text: &str) -> (Option<Class>, usize) {
    let first = text.chars().next().unwrap_or_default();
    let (class, length) = match text.as_bytes() {
        [b'/', b'/', b'/', b'/', ..] => return (None, line_length(text)),
        [b'/', b'/', b'/', ..] => (Class::OuterDoc, line_length(text)),
        [b'/', b'/', b'!', ..] => (Class::InnerDoc, line_length(text)),
        [b'/', b'/', ..] => return (None, line_length(text)),
        [b'/', b'*', b'*', b'*' | b'/', ..] => return (None, comment_length(text.as_bytes())),
        [b'/', b'*', b'*', ..] => (Class::OuterDoc, comment_length(text.as_bytes())),
        [b'/', b'*', b'!', ..] => (Class::InnerDoc, comment_length(text.as_bytes())),
        [b'/', b'*', ..] => return (None, comment_length(text.as_bytes())),
        [b':', b':', ..] | [b'-' | b'=', b'>', ..] => (Class::Mark, 2),
        [b'(' | b'[' | b'{', ..] => (Class::Open, 1),
        [b')' | b']' | b'}', ..] => (Class::Close, 1),
        [b'"', ..] => (Class::Text, quoted_length(text.as_bytes())),
        [b'\'', b'\\', ..] => (Class::Literal, quoted_length(text.as_bytes())),
        [b'\'', ..] => match text[1..].char_indices().nth(1) {
            Some((at, '\'')) => (Class::Literal, at + 2),
            _ => (Class::Literal, 1 + word_length(&text[1..])),
        },
        [b'0'..=b'9', ..] => (Class::Literal, word_length(text)),
        _ if is_space(first) => return (None, text.find(|it| !is_space(it)).unwrap_or(text.len())),
        _ if is_in_word(first) => word_or_string(text),
        _ => (Class::Mark, first.len_utf8()),
    };
    (Some(class), length)
}

fn word_or_string(text: &str) -> (Class, usize) {
    let length = word_length(text);
    let (word, rest) = text.split_at(length);
    let hashes = || rest.bytes().take_while(|&it| it == b'#').count();
    match word {
        "b" | "c" if rest.starts_with('"') => (Class::Text, length + quoted_length(rest.as_bytes())),
        "r" | "br" | "cr" if rest[hashes()..].starts_with('"') => {
            let (start, closing) = (length + hashes() + 1, format!("\"{}", &rest[..hashes()]));
            (Class::Text, text[start..].find(&closing).map_or(text.len(), |at| start + at + closing.len()))
        }
        "r" if rest.starts_with('#') => (Class::Word, 2 + word_length(&rest[1..])),
        _ => (Class::Word, length),
    }
}

fn is_space(character: char) -> bool {
    matches!(character, '\t'..='\r' | ' ' | '\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}')
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || !(character.is_ascii() || is_space(character))
}

fn word_length(text: &str) -> usize {
    text.find(|it| !is_in_word(it)).unwrap_or(text.len())
}

fn line_length(text: &str) -> usize {
    text.find('\n').map_or(text.len(), |end| end - usize::from(text[..end].ends_with('\r')))
}

fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

fn comment_length(text: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < text.len() {
        (at, depth) = match text[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}

fn unescape(mut rest: &str) -> String {
    let mut value = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        value.push_str(plain);
        let mut characters = escape.chars();
        let (letter, tail) = (characters.next(), characters.as_str());
        let coded = |split: Option<(&str, _)>| {
            let (digits, tail) = split?;
            Some((char::from_u32(u32::from_str_radix(digits.trim_start_matches('{'), 16).ok()?), tail))
        };
        let character;
        (character, rest) = match letter {
            Some('n') => (Some('\n'), tail),
            Some('t') => (Some('\t'), tail),
            Some('r') => (Some('\r'), tail),
            Some('0') => (Some('\0'), tail),
            Some('\n') => (None, tail.trim_start()),
            Some('x') => coded(tail.split_at_checked(2)).unwrap_or((None, tail)),
            Some('u') => coded(tail.split_once('}')).unwrap_or((None, "")),
            other => (other, tail),
        };
        value.extend(character);
    }
    value + rest
}
