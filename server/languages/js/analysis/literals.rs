//! Expressions whose evaluation runs none of the project's code.

use super::values::{File, arguments, bare, is_function};
use crate::languages::js::names::is_among;
use crate::syntax::{Node, parts};

/// Anything deeper is not looked into.
const MAX_DEPTH: u32 = 16;
/// The depth of a value that can change even when it is only used, as a pattern with the `g` flag does.
pub const BOTTOMLESS: u32 = u32::MAX;
pub const MEASURES: &str = "length size";

/// If the expression is made of literals and cannot fail: how many members deep it holds something that can be changed.
pub fn depth(file: &File, node: Node) -> Option<u32> {
    nested(file, node, MAX_DEPTH)
}

fn nested(file: &File, node: Node, room: u32) -> Option<u32> {
    let (node, room) = (bare(node), room.checked_sub(1)?);
    let inner = |it: Node| nested(file, it, room);
    let is_number = |it: Node| inner(it).is_some() && !file.text(it).contains(['n', '"', '\'', '`', '[', '{', '/']);
    let only_argument = || Some(*arguments(node).first()?).filter(|_| arguments(node).len() == 1);
    match node.kind() {
        "number" | "string" | "true" | "false" | "null" | "undefined" => Some(0),
        "template_string" => parts(node).all(|it| it.kind() != "template_substitution").then_some(0),
        "regex" => Some(if file.field(node, "flags").contains(['g', 'y']) { BOTTOMLESS } else { 0 }),
        "unary_expression" if file.field(node, "operator") == "-" => parts(node).all(is_number).then_some(0),
        "binary_expression" => match file.field(node, "operator") {
            "+" if parts(node).all(|it| it.kind() == "string") => Some(0),
            "+" | "-" | "*" | "/" | "**" | "<<" | "|" => parts(node).all(is_number).then_some(0),
            _ => None,
        },
        "array" | "object" => parts(node).try_fold(1, |most, it| Some(inner(it)?.saturating_add(1).max(most))),
        "pair" if node.child_by_field_name("key")?.kind() != "computed_property_name" => {
            // Whoever reads a member of such a name is taken to get a number.
            let is_measure = is_among(MEASURES, &file.key(node.child_by_field_name("key")?));
            inner(node.child_by_field_name("value")?).map(|it| if is_measure && it > 0 { BOTTOMLESS } else { it })
        }
        "call_expression" if file.field(node, "function") == "Object.freeze" => {
            inner(only_argument()?).map(|depth| if depth == 1 && !file.text(node).contains("new") { 0 } else { depth })
        }
        "new_expression" if file.field(node, "constructor") == "Set" => {
            inner(only_argument().filter(|it| it.kind() == "array")?)
        }
        _ => None,
    }
}

/// Whether evaluating the expression leaves everything else as it was. It may fail.
pub fn is_inert(node: Node) -> bool {
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        match node.kind() {
            kind if is_function(kind) => {}
            "call_expression" | "new_expression" | "await_expression" | "update_expression" | "class" => return false,
            "assignment_expression" | "augmented_assignment_expression" | "spread_element" => return false,
            "unary_expression" if node.child(0).is_some_and(|it| it.kind() == "delete") => return false,
            _ => pending.extend(parts(node)),
        }
    }
    true
}

/// Whether the value of an expression or a declaration has nothing in it that could be changed by using it.
pub fn is_stateless(file: &File, node: Node) -> bool {
    let node = bare(node);
    match node.kind() {
        "template_string" | "unary_expression" | "enum_declaration" => true,
        "binary_expression" => !matches!(file.field(node, "operator"), "||" | "&&" | "??"),
        "call_expression" if matches!(file.field(node, "function"), "Symbol" | "Symbol.for") => true,
        "class" | "class_declaration" | "abstract_class_declaration" => is_plain_class(node),
        kind => is_function(kind) || depth(file, node) == Some(0),
    }
}

/// A static field can be assigned to under any other name that the class is given.
fn is_plain_class(class: Node) -> bool {
    let members = class.child_by_field_name("body").into_iter().flat_map(parts);
    parts(class).chain(members).all(|part| match part.kind() {
        "decorator" | "class_static_block" => false,
        "class_heritage" => is_inert(part),
        "public_field_definition" => {
            let value = part.child_by_field_name("value");
            part.child_by_field_name("decorator").is_none()
                && (!is_static(part) || value.is_some_and(|it| is_function(it.kind())))
        }
        _ => true,
    })
}

pub fn is_static(member: Node) -> bool {
    member.children().any(|it| it.kind().starts_with("static"))
}
