//! Finds the code that looks at line numbers.

use super::module::Module;
use crate::syntax::{Capture, Match};

const POSITIONS: &[&str] = &["f_lineno", "tb_lineno", "co_firstlineno", "getsourcelines"];
const LINE_TABLES: &[&str] = &["co_lines", "co_positions", "co_linetable", "co_lnotab", "findlinestarts"];

/// Where a `lineno` is one of the running code's. A parser's nodes have one too, which says nothing of this source.
const POSITION_SOURCES: &[&str] =
    &["inspect", "traceback", "warnings", "logging", "caplog", "recwarn", "warns", "excinfo"];

/// The offsets of the places that do, if the file does. There are none where it may have a library do so at any time.
pub fn readers<'a>(module: &Module<'a>, matches: &[Match<'a>]) -> Option<Vec<usize>> {
    let (mut certain, mut possible, mut has_source) = (table_readers(module, matches), Vec::new(), false);
    for &Match { capture, node, .. } in matches {
        match capture {
            Capture::Reference if POSITIONS.contains(&module.text(node)) => certain.push(node.start_byte()),
            Capture::Reference => has_source |= POSITION_SOURCES.contains(&module.text(node)),
            Capture::Literal if module.text(node).contains("%(lineno)") => return Some(Vec::new()),
            Capture::Member if matches!(module.attribute(node), Some((_, "lineno"))) => {
                possible.push(node.start_byte())
            }
            _ => {}
        }
    }
    certain.extend(possible.into_iter().filter(|_| has_source));
    Some(certain).filter(|it| !it.is_empty())
}

/// The offsets of the places that take a code object's lines apart.
pub fn table_readers<'a>(module: &Module<'a>, matches: &[Match<'a>]) -> Vec<usize> {
    let is_one = |it: &&Match| it.capture == Capture::Reference && LINE_TABLES.contains(&module.text(it.node));
    matches.iter().filter(is_one).map(|it| it.node.start_byte()).collect()
}
