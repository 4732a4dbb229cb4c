//! Finds the code that looks at line numbers.

use super::module::Module;
use crate::syntax::{Capture, Match};

const POSITIONS: &[&str] = &["f_lineno", "tb_lineno", "co_firstlineno", "getsourcelines"];
const LINE_TABLES: &[&str] = &["co_lines", "co_positions", "co_linetable", "co_lnotab", "findlinestarts"];

/// Where a `lineno` is one of the running code's. A parser's nodes have one too, which says nothing of this source.
const POSITION_SOURCES: &[&str] =
    &["inspect", "traceback", "warnings", "logging", "caplog", "recwarn", "warns", "excinfo"];

/// The offsets of the places that do.
pub struct Readers {
    /// Missing if the file reads none. Empty where it may have a library do so at any time.
    pub of_positions: Option<Vec<usize>>,
    /// Those that take a code object's lines apart.
    pub of_tables: Vec<usize>,
}

pub fn readers<'a>(module: &Module<'a>, matches: &[Match<'a>]) -> Readers {
    let (mut certain, mut possible, mut of_tables) = (Vec::new(), Vec::new(), Vec::new());
    let (mut has_source, mut has_format) = (false, false);
    for &Match { capture, node, .. } in matches {
        match capture {
            Capture::Reference if POSITIONS.contains(&module.text(node)) => certain.push(node.start_byte()),
            Capture::Reference if LINE_TABLES.contains(&module.text(node)) => of_tables.push(node.start_byte()),
            Capture::Reference => has_source |= POSITION_SOURCES.contains(&module.text(node)),
            Capture::Literal => has_format |= module.text(node).contains("%(lineno)"),
            Capture::Member if matches!(module.attribute(node), Some((_, "lineno"))) => {
                possible.push(node.start_byte())
            }
            _ => {}
        }
    }
    certain.extend(possible.into_iter().filter(|_| has_source));
    let all = [&of_tables[..], &certain].concat();
    Readers { of_positions: if has_format { Some(Vec::new()) } else { (!all.is_empty()).then_some(all) }, of_tables }
}
