//! Finds the code that looks at line numbers.

use super::module::Module;
use crate::syntax::{Capture, Match};

const POSITIONS: &[&str] = &["f_lineno", "tb_lineno", "co_firstlineno", "co_lines", "co_positions", "getsourcelines"];

/// Where a `lineno` is one of the running code's. A parser's nodes have one too, which says nothing of this source.
const POSITION_SOURCES: &[&str] =
    &["inspect", "traceback", "warnings", "logging", "caplog", "recwarn", "warns", "excinfo"];

/// The offsets of the places that do, if the file does. There are none where it may have a library do so at any time.
pub fn readers<'a>(module: &Module<'a>, matches: &[Match<'a>]) -> Option<Vec<usize>> {
    let (mut certain, mut possible, mut has_source) = (Vec::new(), Vec::new(), false);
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
