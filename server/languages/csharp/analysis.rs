//! C#'s syntax: which text matters to its compiler, and what a file declares, names and tests.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use tree_sitter::Language;

use super::inputs;
use crate::languages::bridges;
use crate::languages::types::{ANY_NAME, Chain, Gaps, chains, qualify, split, subtypes_scope};
use crate::syntax::symbols::{Builder, Symbols};
use crate::syntax::{
    Cache, Capture, Facts, Fidelity, Grammar, Layout, Match, Node, Places, Reference, Role, Scope, Shape, Span, parts,
    span,
};

/// In a project's first source, the scope that stands for all the sources which the project sees.
pub const ALL_SOURCES: u32 = 2;

/// An attribute that ends in one of these marks a test, as `SkippableFact` and `DataTestMethod` do.
const TEST_ATTRIBUTES: [&str; 6] = ["Fact", "Theory", "Test", "TestCase", "TestCaseSource", "TestMethod"];
/// These act on every test of an assembly, although none names them.
const GENERAL_ATTRIBUTES: [&str; 6] = [
    "ModuleInitializer",
    "SetUpFixture",
    "AssemblyInitialize",
    "AssemblyCleanup",
    "CollectionDefinition",
    "InterceptsLocation",
];
/// The compiler calls extensions of these names for `foreach`, `await`, queries and the like.
const UNNAMED_EXTENSIONS: &str = "Add Deconstruct GetEnumerator GetAsyncEnumerator GetAwaiter GetPinnableReference Select \
    SelectMany Where Join GroupJoin GroupBy OrderBy OrderByDescending ThenBy ThenByDescending Cast";
/// Deeper definitions are not listed, as their names would grow with the depth.
const MAX_DEPTH: usize = 32;

pub struct CSharpGrammar;

impl Grammar for CSharpGrammar {
    fn language(&self) -> Language {
        tree_sitter_c_sharp::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        2
    }

    fn queries(&self) -> &'static [&'static str] {
        &[include_str!("../../../queries/csharp/definitions.scm"), include_str!("../../../queries/csharp/names.scm")]
    }

    fn cache(&self) -> &'static Cache {
        static CACHE: Cache = Cache::new();
        &CACHE
    }

    fn fidelity(&self, source: &[u8], _had_mark: bool) -> Fidelity {
        if str::from_utf8(source).is_ok() && !has_odd_line_end(source) {
            Fidelity::Exact
        } else {
            Fidelity::Approximate
        }
    }

    fn shape(&self, kind: &str) -> Shape {
        match kind {
            "comment" | "documentation_comment" => Shape::Comment,
            "interpolated_string_expression" | "character_literal" => Shape::Verbatim,
            _ if kind.ends_with("string_literal") => Shape::Verbatim,
            _ => Shape::Plain,
        }
    }

    /// In a part that `#if` skips, a comment hides no directive.
    fn is_directive(&self, comment: &[u8], _line: usize) -> bool {
        comment.split(|byte| *byte == b'\n').any(|line| line.trim_ascii_start().starts_with(b"#"))
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::new(LineEnds { gaps: Gaps::FREE_FORM, returns: Vec::new() })
    }

    fn symbols(&self, _source: &[u8], _root: Node, _matches: &[Match], _of: (&Facts, &Places)) -> Symbols {
        Builder::new().finish()
    }

    fn add_ports(&self, source: &[u8], _root: Node, facts: &mut Facts, _places: &mut Places) {
        facts.ports.extend(bridges::origin(source));
    }

    fn facts<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> (Facts, Places) {
        static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}_]\w*").expect("the pattern is valid"));
        let is_doubtful = root.has_error() || has_odd_line_end(source);
        let identifiers: Vec<Range<usize>> = match is_doubtful {
            true => WORD.find_iter(source).map(|word| word.range()).collect(),
            false => {
                matches.iter().filter(|it| it.capture == Capture::Reference).map(|it| it.node.byte_range()).collect()
            }
        };
        let chains = chains(source, identifiers.into_iter(), Gaps::FREE_FORM);
        let hub = Scope { symbol: "(sources)".into(), role: Role::Loading, ..Scope::default() };
        let scopes = vec![Scope { collected: is_doubtful.then_some(true), ..Scope::default() }, subtypes_scope(), hub];
        let (facts, places) =
            (Facts { scopes, ..Facts::default() }, Places { scopes: vec![Span::default(); 3], ..Places::default() });
        let (open, namespaces, usings, defined, references) = Default::default();
        let mut file = File { source, chains: &chains, facts, places, open, namespaces, usings, defined, references };
        matches.iter().for_each(|found| file.take(found));
        // What did not parse may declare anything, so the file acts on all who see it.
        file.facts.alters_process |= is_doubtful;
        file.finish()
    }
}

/// Each of these ends a comment for the compiler, and not for the parser. A NUL is a sign of UTF-16.
fn has_odd_line_end(source: &[u8]) -> bool {
    let text = String::from_utf8_lossy(source);
    text.contains(['\0', '\u{85}', '\u{2028}', '\u{2029}']) || text.split('\r').skip(1).any(|it| !it.starts_with('\n'))
}

/// A string that spans lines keeps their ends as they are written.
struct LineEnds {
    gaps: Gaps,
    /// Where the last token had carriage returns.
    returns: Vec<usize>,
}

impl Layout for LineEnds {
    fn gap(&mut self, source: &[u8], gap: Range<usize>, meaning: &mut Vec<u8>) {
        meaning.extend(self.returns.drain(..).flat_map(usize::to_le_bytes));
        self.gaps.gap(source, gap, meaning);
    }

    fn token(&mut self, text: &[u8]) {
        self.returns.extend(memchr::memchr_iter(b'\r', text).filter(|_| text.contains(&b'"')));
    }

    fn broken_item(&mut self, _text: &[u8], _meaning: &mut Vec<u8>) -> bool {
        false
    }
}

/// A namespace, a type or a method that holds the place which is being read.
struct Open<'a> {
    node: Node<'a>,
    end: usize,
    namespace: String,
    /// With the types around it. Empty for a namespace.
    name: String,
    name_node: Node<'a>,
    /// That of a type, or of a method once it is known to be a test.
    scope: Option<u32>,
}

struct File<'a, 'c> {
    source: &'a [u8],
    chains: &'c [Chain],
    facts: Facts,
    places: Places,
    open: Vec<Open<'a>>,
    namespaces: FxHashSet<String>,
    usings: Vec<String>,
    /// Where the names of methods are.
    defined: FxHashSet<Range<usize>>,
    references: Vec<Reference>,
}

impl<'a> File<'a, '_> {
    fn text(&self, node: Node) -> &'a str {
        node.text(self.source)
    }

    fn chains_in(&self, node: Node) -> impl Iterator<Item = &Chain> {
        let first = self.chains.partition_point(|chain| chain.bytes.end <= node.start_byte());
        self.chains[first..].iter().take_while(move |chain| chain.bytes.start < node.end_byte())
    }

    fn take(&mut self, found: &Match<'a>) {
        while self.open.pop_if(|outer| outer.end <= found.node.start_byte()).is_some() {}
        match (found.capture, found.name) {
            (Capture::Exports | Capture::Definition, _) if self.open.len() >= MAX_DEPTH => {
                self.facts.alters_process = true
            }
            (Capture::Exports, Some(name)) => self.namespace(found.node, name),
            (Capture::Definition, Some(name)) => self.definition(found.node, name),
            (Capture::Assertion, Some(name)) => self.attribute(name),
            (Capture::Member, _) => {
                let base = self.chains_in(found.node).next().map(|chain| Reference::Base(chain.name.clone()));
                self.references.extend(base.filter(|_| self.open.last().is_some_and(|it| !it.name.contains('.'))));
            }
            (Capture::Import, _) => self.using(found.node),
            (Capture::Global, _) => self.facts.alters_process = true,
            _ => {}
        }
    }

    fn namespace(&mut self, node: Node<'a>, name_node: Node<'a>) {
        let own = self.chains_in(name_node).last().map_or("", |it| it.name.trim_start_matches("namespace."));
        let namespace = qualify(self.open.last().map_or("", |it| &it.namespace), own);
        let end = if node.child_by_field_name("body").is_some() { node.end_byte() } else { usize::MAX };
        self.namespaces
            .extend(namespace.match_indices('.').map(|(at, _)| namespace[..at].to_owned()).chain([namespace.clone()]));
        self.facts.package = namespace.clone();
        self.open.push(Open { node, end, namespace, name: String::new(), name_node, scope: None });
    }

    fn definition(&mut self, node: Node<'a>, name_node: Node<'a>) {
        let own = self.text(name_node).trim_start_matches('@');
        let (namespace, outer) = self.open.last().map(|it| (it.namespace.clone(), it.name.clone())).unwrap_or_default();
        let mut open =
            Open { node, end: node.end_byte(), name: qualify(&outer, own), namespace, name_node, scope: None };
        let mut declared = Vec::new();
        if node.kind() == "method_declaration" {
            self.defined.insert(name_node.byte_range());
            let first = node.child_by_field_name("parameters").and_then(|it| parts(it).next());
            if first.is_some_and(|it| it.children().any(|word| self.text(word) == "this")) {
                declared.push(if UNNAMED_EXTENSIONS.split_whitespace().any(|it| it == own) { ANY_NAME } else { own });
            }
        } else {
            declared.extend([own, own.trim_end_matches("Attribute")].into_iter().filter(|_| outer.is_empty()));
            let members = node.child_by_field_name("body").into_iter().flat_map(parts);
            declared.extend(members.into_iter().any(|it| it.kind() == "extension_declaration").then_some(ANY_NAME));
            let is_abstract = parts(node).any(|it| it.kind() == "modifier" && self.text(it) == "abstract");
            open.scope = Some(self.add_scope(&open, Role::Suite, is_abstract));
        }
        self.facts.exports.extend(declared.into_iter().map(|name| qualify(&open.namespace, name)));
        self.open.push(open);
    }

    fn add_scope(&mut self, open: &Open, role: Role, is_abstract: bool) -> u32 {
        let parent = self.open.iter().rev().find_map(|it| it.scope).unwrap_or(0);
        let is_inherited =
            is_abstract || (role == Role::Test && self.facts.scopes[parent as usize].collected == Some(false));
        let (name, symbol, collected) =
            (open.name.clone(), qualify(&open.namespace, &open.name), is_inherited.then_some(false));
        self.facts.scopes.push(Scope { name, symbol, parent, role, collected, references: Vec::new() });
        self.places.scopes.push(span(open.node, open.name_node));
        self.facts.scopes.len() as u32 - 1
    }

    fn attribute(&mut self, name: Node) {
        let name = split(self.text(name)).1.split('<').next().unwrap_or_default().trim_end_matches("Attribute");
        self.facts.alters_process |= GENERAL_ATTRIBUTES.contains(&name);
        let is_due = |it: &mut Open| it.scope.is_none() && it.node.kind() == "method_declaration";
        let is_test = TEST_ATTRIBUTES.iter().any(|it| name.ends_with(it));
        if let Some(method) = self.open.pop_if(|it| is_test && is_due(it)) {
            let scope = Some(self.add_scope(&method, Role::Test, false));
            self.open.push(Open { scope, ..method });
        }
    }

    /// An alias opens its namespace too, since a name after a dot is looked for in all that are open.
    fn using(&mut self, node: Node) {
        let alias = node.child_by_field_name("name").map(|it| it.end_byte());
        let target = parts(node).filter(|it| alias.is_none_or(|end| it.start_byte() >= end)).last();
        let Some(name) =
            target.and_then(|it| self.chains_in(it).next()).map(|it| it.name.trim_start_matches("global.").to_owned())
        else {
            return;
        };
        if self.text(node).starts_with("global") {
            self.facts.alters_process = true;
            self.references.push(Reference::Provides(name.clone()));
        }
        // Within a namespace, the name may be relative to it or to one around it.
        let around = self.open.last().map_or("", |it| &it.namespace);
        let starts = around.match_indices('.').map(|(at, _)| &around[..at]).chain([around, ""]);
        self.usings.extend(starts.map(|start| qualify(start, &name)));
    }

    fn finish(mut self) -> (Facts, Places) {
        let opened = self.usings.iter().chain(&self.namespaces).cloned().chain([String::new()]);
        self.references.extend(opened.map(|module| Reference::Import {
            module,
            name: Some(ANY_NAME.into()),
            alias: None,
        }));
        let mentioned = self.chains.iter().filter(|chain| !self.defined.contains(&chain.bytes));
        self.references
            .extend(mentioned.map(|chain| Reference::Member(chain.name.trim_start_matches("global.").into())));
        inputs::add(self.source, self.chains, (&mut self.facts, &mut self.places), &mut self.references);
        self.references.sort();
        self.references.dedup();
        self.facts.scopes[0].references = self.references;
        self.facts.exports.sort();
        self.facts.exports.dedup();
        (self.facts, self.places)
    }
}
