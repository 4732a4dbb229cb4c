//! Whether a file gives tests a way to leave something behind for one another.

use tree_sitter::Node;

use super::file::File;
use crate::syntax::parts;
use crate::syntax::{Capture, Match};

pub fn is_shared(file: &File, matches: &[Match]) -> bool {
    let is_after_start = |node: Node| {
        let name = file.item_of(node).child_by_field_name("name");
        name.is_none_or(|name| !matches!(file.text(name), "init" | "TestMain"))
    };
    matches.iter().any(|found| match found.capture {
        Capture::Mutation => is_after_start(found.node) && is_global(file, found.node),
        Capture::Member => is_after_start(found.node) && file.member(found.node).is_some_and(alters_process),
        Capture::Binding => file.item_of(found.node).kind() == "var_declaration" && may_hold_state(file, found.node),
        _ => false,
    })
}

fn is_global(file: &File, mut target: Node) -> bool {
    while let Some(operand) = parts(target).next() {
        target = operand;
    }
    file.text(target) != "_" && file.locals(target).is_empty()
}

fn alters_process((package, name): (&str, &str)) -> bool {
    match package {
        "os" | "syscall" => matches!(name, "Setenv" | "Unsetenv" | "Clearenv" | "Chdir"),
        "net/http" => matches!(name, "Handle" | "HandleFunc"),
        "log" | "log/slog" | "flag" | "runtime/debug" => name.starts_with("Set"),
        "math/rand" => name == "Seed",
        _ => name.starts_with("Register") || name.starts_with("MustRegister"),
    }
}

/// A method or a callee can change such a variable, with no assignment to it in sight.
fn may_hold_state(file: &File, name: Node) -> bool {
    let Some(spec) = name.parent().filter(|spec| spec.kind() == "var_spec" && file.text(name) != "_") else {
        return false;
    };
    let Some(values) = spec.child_by_field_name("value") else {
        return spec.child_by_field_name("type").is_none_or(|it| !matches!(file.text(it), "embed.FS" | "string"));
    };
    parts(values).any(|value| match value.kind() {
        "composite_literal" => value.child_by_field_name("type").is_none_or(|it| {
            !matches!(it.kind(), "slice_type" | "array_type" | "implicit_length_array_type" | "map_type")
        }),
        "call_expression" => !matches!(
            value.child_by_field_name("function").and_then(|function| file.member(function)),
            Some(("errors" | "fmt" | "regexp" | "reflect" | "flag" | "os", _))
        ),
        kind => !kind.ends_with("_literal") && !matches!(kind, "true" | "false"),
    })
}
