//! Expressions whose evaluation runs none of the project's code.

use super::is_standard;
use super::module::{Module, operands};
use crate::syntax::{Node, walk};

/// Anything deeper is not looked into.
const MAX_DEPTH: usize = 16;

const PURE_BUILTINS: &[&str] = &[
    "bool",
    "bytes",
    "bytearray",
    "chr",
    "classmethod",
    "complex",
    "dict",
    "enumerate",
    "float",
    "frozenset",
    "hasattr",
    "int",
    "len",
    "list",
    "max",
    "min",
    "object",
    "property",
    "range",
    "repr",
    "set",
    "slice",
    "sorted",
    "staticmethod",
    "str",
    "tuple",
    "zip",
];

/// They build values, and change nothing.
const PURE_MODULES: &[&str] =
    &["collections", "datetime", "decimal", "fractions", "itertools", "math", "os.path", "pathlib", "platform", "re"];

const TEST_TOOLS: &[&str] = &[
    "pytest.mark",
    "pytest.param",
    "pytest.approx",
    "pytest.raises",
    "pytest.fixture",
    "unittest",
    "mock",
    "hypothesis",
    "freezegun",
    "django.test.override_settings",
];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Literal {
    Number,
    Hashable,
    Mutable,
}

/// What kind of literal it is, if it is one that cannot fail.
pub fn literal(module: &Module, node: Node) -> Option<Literal> {
    nested(module, node, MAX_DEPTH)
}

fn nested(module: &Module, node: Node, depth: usize) -> Option<Literal> {
    let depth = depth.checked_sub(1)?;
    let widest = |least| {
        operands(node).try_fold(least, |most, it| nested(module, it, depth).map(|it| if it > most { it } else { most }))
    };
    let operator = || node.child_by_field_name("operator").map(|it| it.kind());
    match node.kind() {
        "integer" | "float" => Some(Literal::Number),
        "true" | "false" | "none" | "ellipsis" => Some(Literal::Hashable),
        "string" => {
            let prefix = module.text(node).split(['"', '\'']).next()?;
            (!prefix.contains(['f', 'F', 't', 'T'])).then_some(Literal::Hashable)
        }
        "parenthesized_expression" => widest(Literal::Number),
        "tuple" | "expression_list" | "concatenated_string" => widest(Literal::Hashable),
        "list" | "dictionary" => widest(Literal::Mutable),
        "set" => (widest(Literal::Hashable)? == Literal::Hashable).then_some(Literal::Mutable),
        "pair" if nested(module, node.child_by_field_name("key")?, depth)? < Literal::Mutable => {
            nested(module, node.child_by_field_name("value")?, depth)
        }
        "unary_operator" | "binary_operator" if matches!(operator()?, "+" | "-" | "*") => {
            widest(Literal::Number).filter(|it| *it == Literal::Number)
        }
        "binary_operator" if matches!(operator()?, "**" | "<<") => {
            let is_small = |it| module.text(it).parse::<u16>().is_ok_and(|number| number <= 1024);
            operands(node).all(is_small).then_some(Literal::Number)
        }
        _ => None,
    }
}

/// Whether evaluating the expression leaves everything else as it was. It may fail.
pub fn is_inert<'a>(module: &Module<'a>, node: Node<'a>) -> bool {
    let (mut is_inert, mut resume) = (true, 0);
    walk(node, &mut |part| match part.kind() {
        _ if part.start_byte() < resume => {}
        "lambda" if part.child_by_field_name("parameters").is_none_or(|it| !module.text(it).contains('=')) => {
            resume = part.end_byte();
        }
        "named_expression" => is_inert = false,
        "call" => is_inert &= part.child_by_field_name("function").is_some_and(|it| is_pure(module, it)),
        _ => {}
    });
    is_inert
}

/// Whether calling it is inert.
pub fn is_pure<'a>(module: &Module<'a>, callee: Node<'a>) -> bool {
    let (root, name) = (module.chain(callee).0, module.qualified(callee));
    let is_within =
        |outer: &&str| name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    match (root.kind(), module.import_of(root)) {
        ("string", _) => true,
        ("identifier", Some(import)) => {
            (TEST_TOOLS.iter().any(is_within) || (is_standard(import) && PURE_MODULES.iter().any(is_within)))
                && !name.contains(".settings.")
        }
        ("identifier", None) => {
            (PURE_BUILTINS.contains(&&*name) || name.ends_with("Error"))
                && module.variable(root).is_none()
                && !module.definitions.iter().any(|it| it.parent.is_none() && it.name == name)
        }
        _ => false,
    }
}
