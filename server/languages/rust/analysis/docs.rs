//! Finds the doctests in documentation, with the Markdown parser that rustdoc uses.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::tokens::{Class, Tokens};
use super::{attributes, inputs, paths};
use crate::syntax::{Location, Span};

/// The documentation of one item, field or module.
#[derive(Default)]
pub struct Docs {
    /// With the line of the source that each comes from.
    lines: Vec<(String, u32)>,
    /// Only the compiler knows some of the text.
    pub is_computed: bool,
    pub embeds: Vec<Location>,
}

pub struct Block {
    pub code: String,
    pub span: Span,
}

impl Docs {
    /// `range` holds only attributes and doc comments.
    pub fn new(tokens: &Tokens, range: Range<usize>) -> Docs {
        let mut docs = Docs::default();
        for at in tokens.level(range) {
            let token = &tokens.list[at];
            if matches!(token.class, Class::OuterDoc | Class::InnerDoc) {
                docs.comment(token.text, token.line);
            }
            let found = attributes::bracket(tokens, at).map(|it| attributes::within(tokens, it)).unwrap_or_default();
            for attribute in found.into_iter().filter(|it| it.path == "doc" && it.has_value) {
                let Some(text) = tokens.string(attribute.arguments.start) else {
                    docs.computed(tokens, attribute.arguments);
                    continue;
                };
                // With a fence that `cfg_attr` may leave out, any of the other lines may be code.
                docs.is_computed |= !attribute.guards.is_empty() && (text.contains("```") || text.contains("~~~"));
                // A comment has a space after its slashes, which rustdoc allows for.
                docs.lines.extend(text.split('\n').map(|it| (format!(" {it}"), token.line)));
            }
        }
        docs
    }

    fn comment(&mut self, text: &str, line: u32) {
        let content = &text[3..];
        if text.starts_with("//") {
            return self.lines.push((content.into(), line));
        }
        let lines = content.trim_end_matches("*/").lines();
        let has_stars = lines.clone().skip(1).all(|it| it.trim().is_empty() || it.trim_start().starts_with('*'));
        let bare = lines.map(|it| it.trim_start().strip_prefix('*').filter(|_| has_stars).unwrap_or(it).to_owned());
        self.lines.extend(bare.zip(line..));
    }

    fn computed(&mut self, tokens: &Tokens, value: Range<usize>) {
        self.is_computed = true;
        for at in value.filter(|&at| tokens.text(at) == "include_str") {
            let argument = tokens.arguments(tokens.inside(at + 2)).into_iter().next();
            self.embeds.extend(argument.and_then(|it| inputs::location(tokens, it)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && !self.is_computed
    }

    pub fn text(&self) -> String {
        let indent = |line: &str| line.bytes().take_while(|it| matches!(it, b' ' | b'\t')).count();
        let written = self.lines.iter().filter(|(line, _)| !line.trim().is_empty());
        let shared = written.map(|(line, _)| indent(line)).min().unwrap_or(0);
        self.lines.iter().flat_map(|(line, _)| [&line[shared.min(indent(line))..], "\n"]).collect()
    }

    pub fn blocks(&self) -> Vec<Block> {
        let text = self.text();
        if !["```", "~~~", "    ", "\t"].iter().any(|it| text.contains(it)) {
            return Vec::new();
        }
        let ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line = |byte| self.lines.get(ends.partition_point(|&end| end < byte)).map_or(0, |(_, line)| *line);
        let (mut blocks, mut open) = (Vec::new(), None);
        for (event, bytes) in Parser::new_ext(&text, Options::ENABLE_FOOTNOTES).into_offset_iter() {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tags))) if !is_rust(&tags) => {}
                Event::Start(Tag::CodeBlock(_)) => {
                    let (first_line, last_line) = (line(bytes.start), line(bytes.end.saturating_sub(1)));
                    let span = Span { first_line, last_line, name_line: first_line, name_columns: (0, 0) };
                    open = Some(Block { code: String::new(), span });
                }
                Event::Text(code) => open.iter_mut().for_each(|block| block.code.push_str(&code)),
                Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
                _ => {}
            }
        }
        for block in &mut blocks {
            block.code = block.code.lines().flat_map(|it| [it.trim_start().trim_start_matches("# "), "\n"]).collect();
        }
        blocks
    }
}

fn is_rust(tags: &str) -> bool {
    let mut tags = tags.split([',', ' ', '\t']).filter(|it| !it.is_empty());
    let is_rustdocs = |tag: &str| {
        let known = ["ignore", "should_panic", "no_run", "compile_fail", "test_harness", "standalone", "edition", "{"];
        known.iter().any(|it| tag.starts_with(it))
    };
    tags.clone().any(|it| it == "rust") || tags.next().is_none_or(is_rustdocs)
}

/// The runs of attributes within an item that hold documentation, each with the name of what it stands on.
pub fn within<'t>(tokens: &Tokens<'t>, range: Range<usize>) -> Vec<(Range<usize>, &'t str)> {
    let (mut found, mut at) = (Vec::new(), range.start);
    while at < range.end {
        let inner_end = attributes::skip(tokens, at..range.end, true);
        let end = if inner_end > at { inner_end } else { attributes::skip(tokens, at..range.end, false) };
        if end > at {
            let is_name = |&it: &usize| paths::read(tokens, it).is_some() && tokens.text(it) != "macro_rules";
            let name = tokens.level(end..range.end).take(8).find(is_name).filter(|_| inner_end == at);
            found.push((at..end, name.map_or("", |it| tokens.text(it))));
        }
        at = end.max(at + 1);
    }
    found
}
