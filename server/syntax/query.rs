//! Runs a grammar's queries, and holds the capture vocabulary that `docs/queries.md` describes.

use std::cmp::Reverse;
use std::time::Instant;

use tree_sitter::{Query, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use super::starts::{self, Start};
use super::{Grammar, Node, until};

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

/// All of a grammar's queries as one.
pub struct Compiled {
    query: Query,
    /// By capture index.
    slots: Vec<Slot>,
    /// By kind.
    starts: Option<Vec<Start>>,
}

impl Compiled {
    pub fn new(grammar: &dyn Grammar) -> Result<Compiled, String> {
        let (language, text) = (grammar.language(), grammar.queries().join("\n"));
        let mut query = Query::new(&language, &text).map_err(|it| it.to_string())?;
        let starts = starts::take(&mut query, &text, &language);
        let slot = |name: &&str| match VOCABULARY.iter().find(|(known, _)| known == name) {
            Some(&(_, slot)) => Ok(slot),
            None if name.starts_with('_') => Ok(Slot::Private),
            None => Err(format!("unknown capture @{name}")),
        };
        let slots = query.capture_names().iter().map(slot).collect::<Result<_, _>>()?;
        Ok(Compiled { query, slots, starts })
    }
}

/// Every match in source order, or nothing if the deadline came first.
pub fn run<'tree>(
    grammar: &dyn Grammar,
    source: &[u8],
    root: Node<'tree>,
    deadline: Instant,
) -> Option<Vec<Match<'tree>>> {
    let compiled = grammar.cache().query.get_or_init(|| Compiled::new(grammar).ok()).as_ref()?;
    let (mut cursor, mut matches) = (QueryCursor::new(), Vec::new());
    if let Some(starts) = &compiled.starts {
        cursor.set_max_start_depth(Some(0));
        for node in root.descendants() {
            let Some(start) = starts.get(usize::from(node.kind_id())) else { continue };
            for &capture in &start.captures {
                matches.extend(compiled.matched([(capture, node)].into_iter()));
            }
            if start.has_pattern {
                compiled.search(&mut cursor, source, node, deadline, &mut matches);
            }
        }
    } else {
        compiled.search(&mut cursor, source, root, deadline, &mut matches);
    }
    // A query that is stopped just ends early.
    until(deadline).continue_value()?;
    matches.sort_by_key(|it| (it.node.start_byte(), Reverse(it.node.end_byte()), it.capture));
    Some(matches)
}

impl Compiled {
    fn search<'tree>(
        &self,
        cursor: &mut QueryCursor,
        source: &[u8],
        top: Node<'tree>,
        deadline: Instant,
        matches: &mut Vec<Match<'tree>>,
    ) {
        let mut progress = |_: &QueryCursorState| until(deadline);
        let options = QueryCursorOptions::new().progress_callback(&mut progress);
        let text = |node: tree_sitter::Node| std::iter::once(source.get(node.byte_range()).unwrap_or_default());
        let mut found = cursor.matches_with_options(&self.query, top.original(), text, options);
        while let Some(next) = found.next() {
            matches.extend(self.matched(next.captures().iter().filter_map(|it| Some((it.index, top.find(it.node)?)))));
        }
    }

    fn matched<'tree>(&self, captures: impl Iterator<Item = (u32, Node<'tree>)>) -> Option<Match<'tree>> {
        let (mut main, mut name, mut alias, mut value) = (None, None, None, None);
        for (index, node) in captures {
            match self.slots[index as usize] {
                Slot::Main(capture) => main = Some((capture, node)),
                Slot::Name => name = Some(node),
                Slot::Alias => alias = Some(node),
                Slot::Value => value = Some(node),
                Slot::Private => {}
            }
        }
        main.map(|(capture, node)| Match { capture, node, name, alias, value })
    }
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
