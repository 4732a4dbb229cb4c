//! Flattens `use` trees.

use std::ops::Range;

use super::paths;
use super::tokens::Tokens;
use crate::syntax::items::Import;

/// Stands for a part that a macro is given.
pub const GIVEN: &str = "$";

/// The leaves of the tree that follows `use`, in no order.
pub fn leaves(tokens: &Tokens, tree: Range<usize>) -> Vec<Import> {
    let (mut found, mut pending) = (Vec::new(), vec![(String::new(), tree)]);
    'trees: while let Some((mut path, range)) = pending.pop() {
        let mut name = None;
        let mut level = tokens.level(range);
        while let Some(at) = level.next() {
            match tokens.text(at) {
                "{" => {
                    pending.extend(tokens.arguments(tokens.inside(at)).into_iter().map(|it| (path.clone(), it)));
                    continue 'trees;
                }
                "*" => name = Some("*"),
                "as" => {
                    name = Some(tokens.name(at + 1).unwrap_or(GIVEN));
                    break;
                }
                "self" if !path.is_empty() => {}
                "::" => path.push_str("::"),
                "$" if level.next().is_some_and(|it| tokens.text(it) == "crate") => path.push_str("$crate"),
                _ => match tokens.name(at) {
                    Some(segment) => path.push_str(segment),
                    None => {
                        path.push_str(GIVEN);
                        break;
                    }
                },
            }
        }
        let path = path.trim_end_matches(':');
        found.push(Import { name: name.unwrap_or(paths::last(path)).into(), path: path.into(), is_outer: true });
    }
    found
}

/// What follows `extern crate`.
pub fn of_crate(tokens: &Tokens, at: usize) -> Import {
    let name = tokens.name(at).unwrap_or_default();
    let alias = tokens.name(at + 2).filter(|_| tokens.text(at + 1) == "as");
    let path = if name == "self" { "crate".into() } else { format!("::{name}") };
    Import { path, name: alias.unwrap_or(name).into(), is_outer: true }
}
