//! One parsed file, and the names that it writes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use rustc_hash::FxHashSet;

use super::Dialect;
use crate::languages::types::{Chain, chains};
use crate::syntax::{Capture, Fidelity, Grammar, Match, Node};

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}_]\w*").unwrap());

pub struct File<'a, 'tree> {
    pub dialect: Dialect,
    pub source: &'tree [u8],
    matches: &'a [Match<'tree>],
    /// The tree may have missed something, so every word counts as a name, even in a comment.
    pub is_doubtful: bool,
    /// In source order, outside the package's name and the imports.
    pub chains: Vec<Chain>,
}

impl<'a, 'tree> File<'a, 'tree> {
    pub fn new(dialect: Dialect, source: &'tree [u8], root: Node<'tree>, matches: &'a [Match<'tree>]) -> Self {
        let is_doubtful = root.has_error() || dialect.fidelity(source, false) != Fidelity::Exact;
        let mut file = File { dialect, source, matches, is_doubtful, chains: Vec::new() };
        let identifiers: Vec<Range<usize>> = if is_doubtful {
            WORD.find_iter(source).map(|word| word.range()).collect()
        } else {
            let header = file.found(Capture::Import).chain(file.found(Capture::Exports));
            let header: Vec<Range<usize>> = header.map(|it| it.node.byte_range()).collect();
            let header_end = header.iter().map(|it| it.end).max().unwrap_or_default();
            let is_in_header = |at: usize| at < header_end && header.iter().any(|it| it.contains(&at));
            let all = file.found(Capture::Reference).map(|it| it.node.byte_range());
            all.filter(|it| !is_in_header(it.start)).collect()
        };
        file.chains = chains(source, identifiers.into_iter(), dialect.gaps());
        file
    }

    pub fn found(&self, capture: Capture) -> impl Iterator<Item = &'a Match<'tree>> + use<'a, 'tree> {
        self.matches.iter().filter(move |it| it.capture == capture)
    }

    pub fn text(&self, node: Node) -> Cow<'tree, str> {
        String::from_utf8_lossy(self.source.get(node.byte_range()).unwrap_or_default())
    }

    pub fn name(&self, node: Node) -> String {
        self.text(node).trim_matches('`').into()
    }

    /// The first name within a node.
    pub fn chain_in(&self, node: Node) -> Option<&Chain> {
        self.chains.get(self.chains.partition_point(|chain| chain.bytes.end <= node.start_byte()))
    }

    pub fn package(&self) -> String {
        self.headers(Capture::Exports, "package").into_iter().next().map(|(name, _)| name).unwrap_or_default()
    }

    /// Each qualified name, with its alias.
    pub fn imports(&self) -> Vec<(String, Option<String>)> {
        self.headers(Capture::Import, "import")
    }

    fn headers(&self, capture: Capture, keyword: &str) -> Vec<(String, Option<String>)> {
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            let name = r"(?:[\w$]+|`[^`\n]+`)";
            let path = format!(r"{name}(?:\s*\.\s*(?:{name}|\*))*");
            let pattern = format!(r"(?:^|[\r\n;)])\s*(package|import)\s+(?:static\s+)?({path})(?:\s+as\s+({name}))?");
            Regex::new(&pattern).unwrap()
        });
        let plain = |text: &[u8]| String::from_utf8_lossy(text).replace(|it: char| it.is_whitespace() || it == '`', "");
        let read = |text: &[u8]| {
            let found = HEADER.captures_iter(text).filter(|it| &it[1] == keyword.as_bytes());
            found.map(|it| (plain(&it[2]), it.get(3).map(|alias| plain(alias.as_bytes())))).collect::<Vec<_>>()
        };
        let bare = |node: Node| self.dialect.gaps().bare(self.text(node).as_bytes()).collect::<Vec<u8>>();
        let mut headers: Vec<_> = self.found(capture).flat_map(|it| read(&bare(it.node))).collect();
        headers.extend(self.is_doubtful.then(|| read(self.source)).into_iter().flatten());
        headers
    }

    /// The names that may stand for something in another file.
    pub fn mentions(&self) -> impl Iterator<Item = String> {
        let defined = self.found(Capture::Definition).filter_map(|it| it.name).filter(|_| !self.is_doubtful);
        let defined: FxHashSet<Range<usize>> = defined.map(|name| name.byte_range()).collect();
        let types = self.found(Capture::Reference).filter(|it| it.node.kind() == "type_identifier");
        let types: FxHashSet<usize> = types.map(|it| it.node.start_byte()).collect();
        let may_be_foreign = move |chain: &&Chain| {
            // In Java, a lone identifier in an expression is a variable or a method.
            let is_lone = chain.name.starts_with(char::is_lowercase) && !chain.name.contains('.');
            let is_local = (chain.follows_dot || is_lone) && !types.contains(&chain.bytes.start);
            self.is_doubtful || !(defined.contains(&chain.bytes) || (self.dialect == Dialect::Java && is_local))
        };
        let written = self.chains.iter().filter(may_be_foreign).map(|chain| chain.name.clone());
        written.chain(self.templates()).chain(self.escaped())
    }

    /// Kotlin's grammar may take `$name` for text.
    fn templates(&self) -> Vec<String> {
        static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$`?([\p{L}_]\w*)").unwrap());
        let found = TEMPLATE.captures_iter(self.source).take_while(|_| self.dialect == Dialect::Kotlin);
        let strings: Vec<Range<usize>> = self.found(Capture::Literal).map(|it| it.node.byte_range()).collect();
        let is_in_string = |found: &Captures| {
            let at = found.get(0).map_or(0, |it| it.start());
            let around = strings[..strings.partition_point(|it| it.start <= at)].iter().rev().take(8);
            around.into_iter().any(|it| it.contains(&at))
        };
        found.filter(is_in_string).map(|it| String::from_utf8_lossy(&it[1]).into_owned()).collect()
    }

    /// The names that show only once Java's Unicode escapes have been read.
    fn escaped(&self) -> Vec<String> {
        static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\u+([0-9a-fA-F]{4})").unwrap());
        if !self.is_doubtful || !ESCAPE.is_match(self.source) {
            return Vec::new();
        }
        let text = ESCAPE.replace_all(self.source, |found: &Captures| {
            let code = str::from_utf8(&found[1]).ok().and_then(|digits| u32::from_str_radix(digits, 16).ok());
            code.and_then(char::from_u32).unwrap_or(' ').to_string()
        });
        let words = WORD.find_iter(&text).map(|word| word.range());
        chains(&text, words, self.dialect.gaps()).into_iter().map(|chain| chain.name).collect()
    }
}
