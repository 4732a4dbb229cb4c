//! Splits a source into preprocessing tokens, as a compiler does before it knows of any macro.

use std::borrow::Cow;

const OPERATORS: [&str; 33] = [
    "%:%:", "<<=", ">>=", "<=>", "->*", "...", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", ".*", "<:", ":>", "<%", "%>", "%:",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    /// A string, a character, or the name of a header in angle brackets.
    Text,
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// Without line continuations.
    pub text: Cow<'a, [u8]>,
    pub line: u32,
    pub column: u32,
    /// White space or a comment comes before it.
    pub is_spaced: bool,
    /// Its place in a directive, where the `#` is 0.
    pub directive: Option<u32>,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text.as_bytes()
    }

    /// `words` are separated by spaces.
    pub fn is_among(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.is(word))
    }

    pub fn is_word(&self) -> bool {
        self.kind == Kind::Word
    }

    /// Whether it is written in capitals, as macros are.
    pub fn is_loud(&self) -> bool {
        self.is_word() && self.text.len() > 1 && !self.text.iter().any(u8::is_ascii_lowercase)
    }

    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.text)
    }
}

pub fn tokens(source: &[u8]) -> Vec<Token<'_>> {
    let mut reader = Reader { source, at: 0 };
    let mut tokens: Vec<Token> = Vec::new();
    let (mut is_spaced, mut is_first, mut directive) = (false, true, None::<u32>);
    let (mut line, mut line_start, mut counted) = (0, 0, 0);
    while let Some(byte) = reader.peek() {
        if matches!(byte, b'\n' | b'\r') {
            (is_first, directive) = (true, None);
        }
        if reader.eat_if(|it| it.is_ascii_whitespace() || it == 0x0b) || reader.comment() {
            is_spaced = true;
            continue;
        }
        let start = reader.at;
        for end in memchr::memchr_iter(b'\n', &source[counted..start]) {
            (line, line_start) = (line + 1, counted + end + 1);
        }
        counted = start;
        let (kind, is_raw) = reader.token(directive.is_some() && takes_header(&tokens));
        let text = cleaned(&source[start..reader.at], is_raw);
        let opens = is_first && matches!(&*text, b"#" | b"%:");
        directive = if opens { Some(0) } else { directive.map(|place| place + 1) };
        tokens.push(Token { kind, text, line, column: (start - line_start) as u32, is_spaced, directive });
        (is_spaced, is_first) = (false, false);
    }
    tokens
}

fn takes_header(before: &[Token]) -> bool {
    match before {
        [.., name] if name.directive == Some(1) => name.is_among("include include_next import embed"),
        [.., name, open] => open.is("(") && name.is_among("__has_include __has_include_next __has_embed"),
        _ => false,
    }
}

/// The length of the line continuation that the text begins with. Compilers allow spaces after the backslash.
fn continuation(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\\")?;
    let spaces = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match &rest[spaces..] {
        [b'\r', b'\n', ..] => Some(spaces + 3),
        [b'\n' | b'\r', ..] => Some(spaces + 2),
        _ => None,
    }
}

/// A raw string keeps its continuations, but reads CRLF as LF.
fn cleaned(text: &[u8], is_raw: bool) -> Cow<'_, [u8]> {
    if memchr::memchr2(b'\n', b'\r', text).is_none() {
        return text.into();
    }
    let (mut kept, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let skipped = if is_raw { text[at..].starts_with(b"\r\n").then_some(1) } else { continuation(&text[at..]) };
        kept.extend(skipped.is_none().then(|| text[at]));
        at += skipped.unwrap_or(1);
    }
    kept.into()
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    source: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn peek(&mut self) -> Option<u8> {
        while self.source.get(self.at) == Some(&b'\\')
            && let Some(length) = continuation(&self.source[self.at..])
        {
            self.at += length;
        }
        self.source.get(self.at).copied()
    }

    fn eat_if(&mut self, is_wanted: impl Fn(u8) -> bool) -> bool {
        let is_eaten = self.peek().is_some_and(is_wanted);
        self.at += usize::from(is_eaten);
        is_eaten
    }

    fn eat(&mut self, text: &str) -> bool {
        let mut ahead = *self;
        let is_eaten = text.bytes().all(|wanted| ahead.eat_if(|byte| byte == wanted));
        self.at = if is_eaten { ahead.at } else { self.at };
        is_eaten
    }

    fn eat_within_line(&mut self) -> bool {
        self.eat_if(|byte| !matches!(byte, b'\n' | b'\r'))
    }

    fn comment(&mut self) -> bool {
        if self.peek() != Some(b'/') {
            return false;
        }
        if self.eat("//") {
            while self.eat_within_line() {}
            return true;
        }
        let is_comment = self.eat("/*");
        while is_comment && !self.eat("*/") && self.eat_if(|_| true) {}
        is_comment
    }

    /// Takes at least one byte. Says whether the token is a raw string.
    fn token(&mut self, may_be_header: bool) -> (Kind, bool) {
        let (start, first) = (self.at, self.source[self.at]);
        if may_be_header && matches!(first, b'<' | b'"') {
            self.at += 1;
            while !self.eat(if first == b'<' { ">" } else { "\"" }) && self.eat_within_line() {}
            return (Kind::Text, false);
        }
        if first.is_ascii_digit() || (first == b'.' && self.source.get(start + 1).is_some_and(u8::is_ascii_digit)) {
            self.number();
            return (Kind::Number, false);
        }
        while self.eat_if(is_in_word) {}
        let word = cleaned(&self.source[start..self.at], false);
        let is_raw = matches!(&*word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R") && self.raw_string();
        if is_raw || (matches!(&*word, b"" | b"L" | b"u" | b"U" | b"u8") && self.quoted()) {
            while self.eat_if(is_in_word) {}
            return (Kind::Text, is_raw);
        }
        if !word.is_empty() {
            return (Kind::Word, false);
        }
        if !OPERATORS.iter().any(|operator| operator.as_bytes()[0] == first && self.eat(operator)) {
            self.at += 1;
        }
        (Kind::Mark, false)
    }

    fn number(&mut self) {
        loop {
            let mut ahead = *self;
            let is_exponent = ahead.eat_if(|it| b"eEpP".contains(&it)) && ahead.eat_if(|it| b"+-".contains(&it));
            if !is_exponent {
                ahead = *self;
                ahead.eat("'");
                if !ahead.eat_if(|byte| is_in_word(byte) || byte == b'.') {
                    return;
                }
            }
            *self = ahead;
        }
    }

    /// One that is not closed ends with its line.
    fn quoted(&mut self) -> bool {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) else { return false };
        while !self.eat(quote) {
            self.eat("\\");
            if !self.eat_within_line() {
                break;
            }
        }
        true
    }

    fn raw_string(&mut self) -> bool {
        let Some(rest) = self.source[self.at..].strip_prefix(b"\"") else { return false };
        let Some(length) = rest.iter().take(17).position(|&byte| byte == b'(') else { return false };
        let end = [b")", &rest[..length], b"\""].concat();
        self.at += 1 + memchr::memmem::find(rest, &end).map_or(rest.len(), |at| at + end.len());
        true
    }
}
