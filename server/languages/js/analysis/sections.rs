//! Divides a script into its outline and the bodies of its functions.

use super::values::{File, is_function};
use crate::syntax::{Cut, Cuts, SectionKind, parts, span};

/// A compiler moves these out of a function, or checks them, whether or not it is called.
const HOISTED: [&str; 5] = ["import(", "import.meta.glob", ".mock(", ".unmock(", ".hoisted("];

pub fn of<'a>(file: &File<'a>) -> Cuts<'a> {
    let mut cuts = Vec::new();
    let mut pending = vec![file.root];
    while let Some(node) = pending.pop() {
        let body = node.child_by_field_name("body").filter(|_| is_function(node.kind()));
        pending.extend(parts(node).filter(|part| Some(*part) != body));
        if let Some(body) = body.filter(|body| !HOISTED.iter().any(|call| file.text(*body).contains(call))) {
            let definition = span(node, node.child_by_field_name("name").unwrap_or(node));
            let name = file.field(node, "name").into();
            cuts.push(Cut { kind: SectionKind::Body, name, node: body, definition, residue: Vec::new() });
        }
    }
    Cuts { cuts, ..Cuts::default() }
}
