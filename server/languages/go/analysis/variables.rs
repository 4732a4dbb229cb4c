//! What a package's variable does when the program starts, and how easily it can be changed afterwards.

use super::file::File;
use super::mentions::field;
use crate::syntax::declarations::Use;
use crate::syntax::{Node, parts};

const BASIC_TYPES: &str = "bool byte error float32 float64 int int16 int32 int64 int8 rune string uint uint16 uint32 \
    uint64 uint8 uintptr embed.FS time.Duration *regexp.Regexp";

/// Whether working out its value may have an effect, or panic.
pub fn runs_code(file: &File, spec: Node) -> bool {
    // `var _ Eater = (*Goat)(nil)` only asks the compiler to check.
    let is_typed_nil = |it: &Node| {
        let inner = file.text(*it).strip_prefix("(*").and_then(|it| it.strip_suffix(")(nil)"));
        inner.is_some_and(|it| !it.contains('('))
    };
    let values = field(spec, "value").into_iter().flat_map(parts).filter(|it| !is_typed_nil(it));
    any_within(values.collect(), |node| match node.kind() {
        "call_expression" => !is_harmless(file, node),
        "selector_expression" => file.member(node).is_none(),
        "unary_expression" => matches!(operator(node), "*" | "<-"),
        "binary_expression" => {
            let is_literal = |it: &Node| it.kind().ends_with("_literal");
            matches!(operator(node), "/" | "%" | "<<" | ">>" | "==" | "!=")
                && !field(node, "right").iter().all(is_literal)
        }
        "type_conversion_expression" => !field(node, "type").iter().all(|it| it.kind() == "slice_type"),
        kind => matches!(kind, "index_expression" | "slice_expression" | "type_assertion_expression"),
    })
}

fn is_harmless(file: &File, call: Node) -> bool {
    let arguments: Vec<Node> = field(call, "arguments").into_iter().flat_map(parts).collect();
    field(call, "function").pop().is_some_and(|callee| match file.text(callee) {
        "new" | "len" => true,
        "make" => arguments.iter().skip(1).all(|it| it.kind() == "int_literal"),
        name => is_basic(name) || file.member(callee) == Some(("errors", "New")),
    })
}

/// The least use of the variable that may change what a later user sees. With `Write`, no value that it may be given
/// has state of its own.
pub fn changed_by(file: &File, spec: Node) -> Use {
    let values = field(spec, "value").into_iter().flat_map(parts);
    let of_values = values.map(|value| of_value(file, value)).min();
    match field(spec, "type").pop() {
        Some(it) if it.kind() == "function_type" => of_values.map_or(Use::Call, |it| it.min(Use::Call)),
        Some(it) if file.text(it) == "error" => of_values.unwrap_or(Use::Call),
        Some(it) if is_basic(file.text(it)) => Use::Write,
        // A named type may have methods that change it.
        Some(_) => of_values.map_or(Use::Look, |it| it.min(Use::Pass)),
        None => of_values.unwrap_or(Use::Write),
    }
}

fn of_value(file: &File, value: Node) -> Use {
    match value.kind() {
        "composite_literal" if is_flat(value) => Use::Pass,
        "composite_literal" => Use::Look,
        "identifier" | "selector_expression" => Use::Pass,
        "binary_expression" | "true" | "false" => Use::Write,
        "unary_expression" if matches!(operator(value), "-" | "+" | "!" | "^") => Use::Write,
        "call_expression" => match field(value, "function").pop().map(|it| (file.text(it), file.member(it))) {
            Some((_, Some(("errors", _) | ("fmt", "Errorf" | "Sprintf") | ("regexp", "MustCompile")))) => Use::Write,
            Some((_, Some(("reflect", "TypeOf" | "TypeFor") | ("strings", "NewReplacer")))) => Use::Write,
            Some((_, Some(("flag" | "os", "Bool" | "String" | "Int" | "Duration" | "Getenv")))) => Use::Write,
            Some((name, _)) if is_basic(name) => Use::Write,
            _ => Use::Look,
        },
        "func_literal" => Use::Call,
        kind if kind.ends_with("_literal") => Use::Write,
        _ => Use::Look,
    }
}

/// A table whose elements are copied whole to those who read them.
fn is_flat(literal: Node) -> bool {
    let Some(table) = field(literal, "type").pop() else { return false };
    let element = [field(table, "element"), field(table, "value")].concat();
    let has_structs = element.iter().all(|it| it.kind() == "struct_type");
    let has_fields = |node: Node| {
        let is_field = |it: Node| {
            it.kind() == "keyed_element" && parts(it).take(1).flat_map(parts).all(|key| key.kind() == "identifier")
        };
        parts(node).all(is_field)
    };
    let entries: Vec<Node> = field(literal, "body").into_iter().flat_map(parts).collect();
    let is_empty_map = entries.is_empty() && table.kind() == "map_type";
    let refers = |node: Node| matches!(node.kind(), "pointer_type" | "slice_type" | "map_type" | "channel_type");
    let holds_more = |node: Node| match node.kind() {
        "literal_value" => !has_structs && !has_fields(node),
        "unary_expression" => operator(node) == "&",
        kind => matches!(kind, "composite_literal" | "call_expression" | "type_conversion_expression"),
    };
    !element.is_empty() && !is_empty_map && !any_within(element, refers) && !any_within(entries, holds_more)
}

fn is_basic(name: &str) -> bool {
    BASIC_TYPES.split(' ').any(|it| it == name)
}

fn operator(node: Node<'_>) -> &str {
    node.child_by_field_name("operator").map_or("", |it| it.kind())
}

/// Leaves out the functions among the nodes, and their types.
fn any_within<'a>(mut pending: Vec<Node<'a>>, is_meant: impl Fn(Node<'a>) -> bool) -> bool {
    while let Some(node) = pending.pop() {
        if is_meant(node) {
            return true;
        }
        if !matches!(node.kind(), "func_literal" | "function_type") {
            pending.extend(parts(node));
        }
    }
    false
}
