//! Whether loading a file does more than define things.

use rustc_hash::FxHashSet;

use super::modules::bound_by;
use super::values::{File, arguments, declared, is_function};
use crate::languages::js::names::is_among;
use crate::syntax::{Node, parts, walk};

/// They keep what they are given, and call none of it.
const HARMLESS_CALLS: &str = "Map Set WeakMap WeakSet Symbol freeze memo forwardRef createContext lazy defineComponent";
const GLOBALS: &str = "undefined NaN Infinity Object Array String Number Boolean Symbol Math Date Error TypeError \
    RangeError Map Set Promise JSON Event EventTarget";
const INERT: &str = "import_statement empty_statement hash_bang_line interface_declaration type_alias_declaration \
    ambient_declaration function_signature method_signature abstract_method_signature index_signature export_clause \
    namespace_export string number regex true false null undefined type_annotation type_arguments type_parameters \
    implements_clause property_identifier private_property_identifier type_identifier accessibility_modifier";
/// These do nothing of their own, so it is a matter of their parts.
const HOLDERS: &str = "export_statement lexical_declaration variable_declaration variable_declarator object pair array \
    expression_statement parenthesized_expression unary_expression binary_expression ternary_expression template_string \
    template_substitution string_fragment escape_sequence member_expression class class_declaration \
    abstract_class_declaration class_body class_heritage extends_clause enum_declaration enum_body enum_assignment \
    non_null_expression computed_property_name spread_element";

pub fn acts(file: &File) -> bool {
    let own: FxHashSet<&str> = parts(file.root).flat_map(|it| bound_by(file, declared(it))).collect();
    let mut imported = FxHashSet::default();
    for statement in parts(file.root).filter(|it| it.kind() == "import_statement") {
        walk(statement, &mut |node| imported.extend((node.kind() == "identifier").then(|| file.text(node))));
    }

    let mut pending: Vec<Node> = parts(file.root).collect();
    while let Some(node) = pending.pop() {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            _ if node.has_error() && !file.text(node).starts_with("export type *") => return true,
            _ if node.has_error() => {}
            kind if is_function(kind) || is_among(INERT, kind) => {}
            kind if is_among(HOLDERS, kind) => pending.extend(parts(node)),
            "as_expression" | "satisfies_expression" => pending.extend(parts(node).next()),
            "identifier" | "shorthand_property_identifier" => {
                let name = file.text(node);
                if !own.contains(name) && !imported.contains(name) && !is_among(GLOBALS, name) {
                    return true;
                }
            }
            "public_field_definition" => {
                pending.extend(field("decorator"));
                pending.extend(field("value").filter(|_| node.children().any(|it| it.kind() == "static")));
            }
            "call_expression" | "new_expression" if is_among(HARMLESS_CALLS, file.callee(node)) => {
                pending.extend(arguments(node));
            }
            // Such as `Button.displayName = "Button"`.
            "assignment_expression" if field("left").is_some_and(|it| own.contains(file.field(it, "object"))) => {
                pending.extend(field("right"));
            }
            _ => return true,
        }
    }
    false
}
