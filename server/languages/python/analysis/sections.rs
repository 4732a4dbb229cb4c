//! Divides a file into the bodies of its functions, its literal constants and defaults, and its tests.

use rustc_hash::FxHashSet;

use super::literals::{Literal, is_inert, is_pure, literal};
use super::module::{Definition, Module, operands};
use super::{positions, words};
use crate::syntax::{Capture, Cut, Cuts, Match, Node, SectionKind, Word, span, walk};

pub fn of<'a>(module: &Module<'a>, root: Node<'a>, matches: &[Match<'a>]) -> Cuts<'a> {
    let mut cuts = Vec::new();
    // The places where a name is given, and not used.
    let mut naming: FxHashSet<usize> = module.definitions.iter().map(|it| name_of(it).start_byte()).collect();
    for found in matches.iter().filter(|it| it.capture == Capture::Binding) {
        if let Some(node) = found.value.filter(|value| is_constant(module, found.node, *value)) {
            let (name, definition) = (module.text(found.node).into(), span(found.node, found.node));
            cuts.push(Cut { kind: SectionKind::Value, name, node, definition, residue: Vec::new() });
            naming.insert(found.node.start_byte());
        }
    }
    let mut found = words::of(module, matches, &naming);
    let readers = positions::readers(module, matches);
    found.words.extend(readers.of_positions.into_iter().flatten().map(|at| (at, Word::POSITIONS)));
    found.words.extend(readers.of_tables.into_iter().map(|at| (at, Word::LINE_TABLES)));

    let used: FxHashSet<_> = found.identifiers.iter().copied().collect();
    let top_level: FxHashSet<usize> = operands(root).map(|it| it.id()).collect();
    for (index, it) in module.definitions.iter().enumerate().filter(|(_, it)| !it.is_local) {
        let definition = span(it.outer, name_of(it));
        let mut cut =
            |kind, name: &str, node, residue| cuts.push(Cut { kind, name: name.into(), node, definition, residue });
        let is_in_place = match it.parent.map(|parent| &module.definitions[parent]) {
            Some(class) => is_suite(module, class) && it.outer.parent() == class.node.child_by_field_name("body"),
            None => top_level.contains(&it.outer.id()),
        };
        if is_in_place && !used.contains(it.name) && is_test(module, it) {
            cut(SectionKind::Test, it.name, it.outer, Vec::new());
        }
        let Some(body) = it.node.child_by_field_name("body").filter(|_| !it.is_class) else { continue };
        let mut path: Vec<&str> = module.outwards(Some(index)).map(|it| module.definitions[it].name).collect();
        path.reverse();
        let name = path.join(".");
        let class = it.parent.map(|parent| &module.definitions[parent]);
        cut(SectionKind::Body, &name, body, residue(module, body, class));
        let parameters = it.node.child_by_field_name("parameters").into_iter().flat_map(operands);
        let defaults = parameters.filter_map(|it| it.child_by_field_name("value"));
        for value in defaults.filter(|it| literal(module, *it).is_some_and(|it| it < Literal::Mutable)) {
            cut(SectionKind::Default, &name, value, Vec::new());
        }
    }
    Cuts { cuts, words: found.words, imported: found.imported, ..Cuts::default() }
}

fn name_of<'a>(definition: &Definition<'a>) -> Node<'a> {
    definition.node.child_by_field_name("name").unwrap_or(definition.node)
}

/// Frameworks look for lower-case and special names in a module, as pytest does for `collect_ignore`.
fn is_constant(module: &Module, target: Node, value: Node) -> bool {
    let name = module.text(target);
    let is_statement = |assignment: Node| {
        assignment.kind() == "assignment" && assignment.parent().is_some_and(|it| it.kind() == "expression_statement")
    };
    target.kind() == "identifier"
        && name.is_ascii()
        && (name.starts_with('_') || !name.contains(char::is_lowercase))
        && !name.starts_with("__")
        && module.owner_at(target.start_byte()).is_none()
        && literal(module, value).is_some()
        && target.parent().is_some_and(is_statement)
}

/// The docstring, whether the function is a generator, and whether it needs a cell that its class's maker may refuse it.
fn residue(module: &Module, body: Node, class: Option<&Definition>) -> Vec<u8> {
    let has_any = |node: Node, words: [&str; 2]| words.iter().any(|word| module.text(node).contains(word));
    let bases = class.and_then(|it| it.node.child_by_field_name("superclasses"));
    let needs_cell =
        bases.is_some_and(|it| has_any(it, ["metaclass", "NamedTuple"])) && has_any(body, ["super(", "__class__"]);
    let mut is_generator = false;
    if module.text(body).contains("yield") {
        let mut inner: Vec<std::ops::Range<usize>> = Vec::new();
        walk(body, &mut |node| match node.kind() {
            "function_definition" | "lambda" => {
                inner.extend(node.child_by_field_name("body").map(|it| it.byte_range()))
            }
            "yield" => is_generator |= !inner.iter().any(|range| range.contains(&node.start_byte())),
            _ => {}
        });
    }
    [&[is_generator, needs_cell].map(u8::from), docstring(body).map_or("", |it| module.text(it)).as_bytes()].concat()
}

pub fn docstring(body: Node) -> Option<Node> {
    let statement = operands(body).next().filter(|it| it.kind() == "expression_statement")?;
    let mut inwards = std::iter::successors(operands(statement).next(), |it| operands(*it).next());
    let value = inwards.find(|it| it.kind() != "parenthesized_expression")?;
    matches!(value.kind(), "string" | "concatenated_string").then_some(value)
}

fn is_suite(module: &Module, class: &Definition) -> bool {
    let bases = class.node.child_by_field_name("superclasses").map_or("", |it| module.text(it));
    class.name.contains("Test") || bases.contains("Test")
}

fn is_test<'a>(module: &Module<'a>, definition: &Definition<'a>) -> bool {
    let is_named = if definition.is_class { is_suite(module, definition) } else { definition.name.starts_with("test") };
    // A fixture is asked for by name from other files.
    is_named
        && is_defined_inertly(module, definition.outer)
        && !definition.decorators().any(|it| module.qualified(callee_of(it)) == "pytest.fixture")
}

fn callee_of(decorator: Node) -> Node {
    decorator.child_by_field_name("function").unwrap_or(decorator)
}

/// Whether a statement does nothing but bind its name.
fn is_defined_inertly<'a>(module: &Module<'a>, statement: Node<'a>) -> bool {
    let mut pending = vec![statement];
    while let Some(node) = pending.pop() {
        let is_harmless = match node.kind() {
            "decorated_definition" | "block" => {
                pending.extend(operands(node));
                true
            }
            "decorator" => operands(node).all(|it| is_pure(module, callee_of(it)) && is_inert(module, it)),
            "function_definition" => operands(node).all(|it| it.kind() == "block" || is_inert(module, it)),
            "class_definition" => {
                pending.extend(node.child_by_field_name("body"));
                let mut bases = node.child_by_field_name("superclasses").into_iter().flat_map(operands);
                bases.all(|it| module.qualified(it).starts_with("unittest.") || module.text(it) == "object")
            }
            "expression_statement" => {
                let binds_a_name = |it: Node| {
                    it.kind() != "augmented_assignment"
                        && it.child_by_field_name("left").is_none_or(|left| left.kind() == "identifier")
                        && it.child_by_field_name("right").is_none_or(|right| right.kind() != "assignment")
                };
                operands(node).all(|it| binds_a_name(it) && is_inert(module, it))
            }
            kind => kind == "pass_statement",
        };
        if !is_harmless {
            return false;
        }
    }
    true
}
