//! Runs a grammar's queries, and holds the capture vocabulary that `docs/queries.md` describes.

use std::cmp::Reverse;
use std::time::Instant;

use tree_sitter::{Query, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator, Tree};

use super::{Grammar, Node, Nodes, until};

/// What a pattern found. Each pattern has exactly one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    Unreachable,
    Import,
    Exports,
    Plugins,
    Definition,
    Binding,
    Mutation,
    Global,
    Assertion,
    Collected,
    Call,
    Lookup,
    Path,
    Literal,
    Member,
    Reference,
}

#[derive(Clone, Copy, Debug)]
pub struct Match<'tree> {
    pub capture: Capture,
    pub node: Node<'tree>,
    pub name: Option<Node<'tree>>,
    pub alias: Option<Node<'tree>>,
    pub value: Option<Node<'tree>>,
}

#[derive(Clone, Copy)]
enum Slot {
    Main(Capture),
    Name,
    Alias,
    Value,
    /// Serves only a predicate.
    Private,
}

const VOCABULARY: &[(&str, Slot)] = &[
    ("unreachable", Slot::Main(Capture::Unreachable)),
    ("import", Slot::Main(Capture::Import)),
    ("exports", Slot::Main(Capture::Exports)),
    ("plugins", Slot::Main(Capture::Plugins)),
    ("definition", Slot::Main(Capture::Definition)),
    ("binding", Slot::Main(Capture::Binding)),
    ("mutation", Slot::Main(Capture::Mutation)),
    ("global", Slot::Main(Capture::Global)),
    ("assertion", Slot::Main(Capture::Assertion)),
    ("collected", Slot::Main(Capture::Collected)),
    ("call", Slot::Main(Capture::Call)),
    ("lookup", Slot::Main(Capture::Lookup)),
    ("path", Slot::Main(Capture::Path)),
    ("literal", Slot::Main(Capture::Literal)),
    ("member", Slot::Main(Capture::Member)),
    ("reference", Slot::Main(Capture::Reference)),
    ("name", Slot::Name),
    ("alias", Slot::Alias),
    ("value", Slot::Value),
];

/// All of a grammar's queries as one, so that the tree is walked once.
pub struct Compiled {
    query: Query,
    /// By capture index.
    slots: Vec<Slot>,
}

impl Compiled {
    pub fn new(grammar: &dyn Grammar) -> Result<Compiled, String> {
        let query = Query::new(&grammar.language(), &grammar.queries().join("\n")).map_err(|it| it.to_string())?;
        let slot = |name: &&str| match VOCABULARY.iter().find(|(known, _)| known == name) {
            Some(&(_, slot)) => Ok(slot),
            None if name.starts_with('_') => Ok(Slot::Private),
            None => Err(format!("unknown capture @{name}")),
        };
        let slots = query.capture_names().iter().map(slot).collect::<Result<_, _>>()?;
        Ok(Compiled { query, slots })
    }
}

/// Every match in source order, or nothing if the deadline came first.
pub fn run<'tree>(
    grammar: &dyn Grammar,
    source: &[u8],
    tree: &Tree,
    nodes: &'tree Nodes<'tree>,
    deadline: Instant,
) -> Option<Vec<Match<'tree>>> {
    let compiled = grammar.cache().query.get_or_init(|| Compiled::new(grammar).ok()).as_ref()?;
    let mut progress = |_: &QueryCursorState| until(deadline);
    let options = QueryCursorOptions::new().progress_callback(&mut progress);
    let text = |node: tree_sitter::Node| std::iter::once(source.get(node.byte_range()).unwrap_or_default());
    let mut cursor = QueryCursor::new();
    let mut found = cursor.matches_with_options(&compiled.query, tree.root_node(), text, options);

    let mut matches = Vec::new();
    while let Some(next) = found.next() {
        let (mut main, mut name, mut alias, mut value) = (None, None, None, None);
        for captured in next.captures() {
            match compiled.slots[captured.index as usize] {
                Slot::Main(capture) => main = nodes.find(captured.node).map(|node| (capture, node)),
                Slot::Name => name = nodes.find(captured.node),
                Slot::Alias => alias = nodes.find(captured.node),
                Slot::Value => value = nodes.find(captured.node),
                Slot::Private => {}
            }
        }
        matches.extend(main.map(|(capture, node)| Match { capture, node, name, alias, value }));
    }
    // A query that is stopped just ends early.
    until(deadline).continue_value()?;
    matches.sort_by_cached_key(|it| (it.node.start_byte(), Reverse(it.node.end_byte()), it.capture));
    Some(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_capture_is_documented() {
        let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/queries.md")).unwrap();
        for (name, _) in VOCABULARY {
            assert!(page.contains(&format!("`@{name}`")), "docs/queries.md does not describe @{name}");
        }
    }
}
