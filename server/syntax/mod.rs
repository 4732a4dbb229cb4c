//! Turns source text into hashes and facts. It is pure, and names no language: each one brings a `Grammar`.

pub mod declarations;
mod facts;
mod hash;
pub mod items;
mod nodes;
mod pieces;
pub mod ports;
mod query;
mod sections;
mod starts;
pub mod symbols;
mod tree;

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

pub use facts::*;
pub use hash::{Layout, Shape, of_bytes as hash_bytes};
pub use nodes::{parts, span, walk};
pub use query::{Capture, Match};
pub use sections::{Cut, Cuts, Section, SectionKind, Word};
pub use tree::{Node, Nodes};

use self::symbols::Symbols;
use crate::model::Digest;

/// A larger file is generated data more often than code, and its tree would take some 50 MB.
pub const MAX_SOURCE_BYTES: usize = 2 << 20;

/// In nodes, of which a call in a chain takes two, and a nested block two to six. The cost of an analysis rises steeply with it.
const MAX_DEPTH: usize = 2000;

/// Ordinary code of the largest size takes a tenth of this. Noise and very long chains take far longer.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Raise this when a change to this folder alters the analysis of any source.
const REVISION: u32 = 11;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// What the analysis needs to know about one language.
pub trait Grammar: Send + Sync {
    fn language(&self) -> Language;
    /// Raised when a change to the implementation alters the analysis of any source.
    fn revision(&self) -> u32;
    fn queries(&self) -> &'static [&'static str];
    /// A place to keep what is costly to derive from the other answers.
    fn cache(&self) -> &'static Cache;
    /// `source` is what follows the byte order mark, if there was one.
    fn fidelity(&self, source: &[u8], had_mark: bool) -> Fidelity;

    /// For a file that only holds code in places, or needs no parser: the whole analysis, in place of all else.
    fn by_hand(&self, _source: &[u8]) -> Option<Analysis> {
        None
    }

    /// For a language whose macros leave the tree flat: the whole analysis, in place of all the methods below.
    fn by_tokens(&self, _source: &[u8], _matches: &[Match]) -> Option<Analysis> {
        None
    }

    /// What a kind of named node means to the hashes.
    fn shape(&self, _kind: &str) -> Shape {
        Shape::Plain
    }

    /// Whether a comment on this line means something to a compiler or another tool.
    fn is_directive(&self, _comment: &[u8], _line: usize) -> bool {
        true
    }

    /// The parts of the file that a test can depend on one by one.
    fn cuts<'a>(&self, _source: &'a [u8], _root: Node<'a>, _matches: &[Match<'a>]) -> Cuts<'a> {
        Cuts::default()
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::new(hash::Literal)
    }

    /// `matches` are in source order, an outer node before those inside it.
    fn facts<'a>(&self, _source: &'a [u8], _root: Node<'a>, _matches: &[Match<'a>]) -> (Facts, Places) {
        unparsed()
    }

    /// Adds `Facts::ports` to the finished analysis of the same source.
    fn add_ports<'a>(&self, _source: &'a [u8], _root: Node<'a>, _facts: &mut Facts, _places: &mut Places) {}

    /// `facts` and `places` are those of the same source.
    fn symbols<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>], of: (&Facts, &Places)) -> Symbols;
}

/// How far tree-sitter's reading of a source can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    Exact,
    /// The language's own compiler may read it differently, so the tree gives facts but no hashes.
    Approximate,
    /// The parser must not see it.
    Unparsable,
}

pub struct Cache {
    query: OnceLock<Option<query::Compiled>>,
    shapes: OnceLock<Vec<Shape>>,
    vocabulary: OnceLock<tree::Vocabulary>,
}

impl Cache {
    pub const fn new() -> Cache {
        Cache { query: OnceLock::new(), shapes: OnceLock::new(), vocabulary: OnceLock::new() }
    }
}

pub struct Parsed {
    pub analysis: Analysis,
    pub tree: Option<Tree>,
}

/// Accepts any bytes. `edited_tree` is the tree of an earlier text, to which the edits since have been applied.
pub fn analyse(grammar: &dyn Grammar, source: &[u8], edited_tree: Option<&Tree>) -> Parsed {
    let text = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source);
    let fidelity = match text.len() {
        0..=MAX_SOURCE_BYTES => grammar.fidelity(text, text.len() < source.len()),
        _ => Fidelity::Unparsable,
    };
    if let Some(analysis) = (fidelity != Fidelity::Unparsable).then(|| grammar.by_hand(source)).flatten() {
        return Parsed { analysis, tree: None };
    }
    let deadline = Instant::now() + TIME_LIMIT;
    let tree = if fidelity == Fidelity::Unparsable { None } else { parse(grammar, text, edited_tree, deadline) };
    let nodes = tree.as_ref().map(|tree| nodes(grammar, tree));
    let root = nodes.as_ref().filter(|nodes| nodes.depth() < MAX_DEPTH).map(Nodes::root);
    let matches = root.and_then(|root| query::run(grammar, text, root, deadline));
    let matched = root.zip(matches.as_deref());
    let symbols = |of: (&Facts, &Places)| matched.map(|(root, it)| grammar.symbols(text, root, it, of));
    if let Some(mut analysis) = matches.as_ref().and_then(|matches| grammar.by_tokens(text, matches)) {
        analysis.places.symbols = symbols((&analysis.facts, &analysis.places)).unwrap_or_default();
        let Analysis { facts, places, .. } = &mut analysis;
        root.into_iter().for_each(|root| grammar.add_ports(text, root, Arc::make_mut(facts), places));
        return Parsed { analysis, tree };
    }

    let mut cuts = matched.map(|(root, it)| grammar.cuts(text, root, it)).unwrap_or_default();
    cuts.sort();
    let exact = root.filter(|_| fidelity == Fidelity::Exact);
    let hashes = exact.and_then(|root| hash::of_tree(grammar, text, root, &cuts.cuts));
    let hashes = hashes.map_or_else(|| hash::of_bytes(source), |it| it.with_residue(&cuts.residue));
    let (mut facts, mut places) = matched.map_or_else(unparsed, |(root, it)| grammar.facts(text, root, it));
    places.sections = cuts.into_sections();
    places.symbols = symbols((&facts, &places)).unwrap_or_default();
    matched.into_iter().for_each(|(root, _)| grammar.add_ports(text, root, &mut facts, &mut places));
    Parsed { analysis: Analysis { hashes, facts: Arc::new(facts), places }, tree }
}

/// The tree must be of this grammar.
pub fn nodes<'a>(grammar: &dyn Grammar, tree: &'a Tree) -> Nodes<'a> {
    Nodes::new(tree, grammar.cache().vocabulary.get_or_init(|| tree::Vocabulary::new(&grammar.language())))
}

/// Analyses that were stored under another version must not be used.
pub fn version(grammar: &dyn Grammar) -> Digest {
    let language = grammar.language();
    let release = language.metadata().map(|it| (it.major_version, it.minor_version, it.patch_version));
    let tables = (language.abi_version(), language.node_kind_count(), language.parse_state_count());
    let own = (REVISION, Word::of("shows how words are hashed"));
    Digest::of_value(&(own, grammar.revision(), grammar.queries(), language.name(), release, tables))
}

fn parse(grammar: &dyn Grammar, text: &[u8], edited_tree: Option<&Tree>, deadline: Instant) -> Option<Tree> {
    // A parser resumes a parse that was stopped, so none is kept between calls.
    let mut parser = Parser::new();
    parser.set_language(&grammar.language()).ok()?;
    let mut progress = |_: &ParseState| until(deadline);
    let mut parse_from = |old_tree| {
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(&mut |offset, _| text.get(offset..).unwrap_or_default(), old_tree, Some(options))
    };
    let tree = parse_from(edited_tree)?;
    // Recovery from an error depends on the earlier tree, and the same text must always give the same analysis.
    if edited_tree.is_some() && tree.root_node().has_error() { parse_from(None) } else { Some(tree) }
}

fn until(deadline: Instant) -> ControlFlow<()> {
    if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

fn unparsed() -> (Facts, Places) {
    let file = Scope { references: vec![Reference::Unknown(Unknown::Unparsed)], ..Scope::default() };
    let places = Places { scopes: vec![Span::default()], unknowns: vec![(Unknown::Unparsed, 0)], ..Places::default() };
    (Facts { scopes: vec![file], ..Facts::default() }, places)
}

/// Why a grammar's queries cannot be used, if they cannot.
#[cfg(test)]
pub fn query_error(grammar: &dyn Grammar) -> Option<String> {
    query::Compiled::new(grammar).err()
}
