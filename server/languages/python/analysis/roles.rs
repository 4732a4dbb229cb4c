//! What pytest may take each definition for, and which fixtures it asks for.

use rustc_hash::FxHashSet;

use super::findings::Findings;
use super::module::{Call, Definition, Module, last_part, operands};
use super::values::Values;
use crate::syntax::{Capture, Match, Node, Reference, Role};

/// The role of each definition that has one. `named` holds the names that the file uses somewhere.
pub fn assign(module: &Module, matches: &[Match], named: &FxHashSet<&str>) -> Vec<Option<Role>> {
    let mut asserting = FxHashSet::default();
    let mut imports_pytest = false;
    for found in matches {
        match found.capture {
            Capture::Assertion => asserting.extend(module.function_at(found.node.start_byte())),
            Capture::Import => imports_pytest |= module.text(found.node) == "pytest",
            _ => {}
        }
    }

    let mut roles = vec![None; module.definitions.len()];
    let mut suites = FxHashSet::default();
    for (index, definition) in module.definitions.iter().enumerate().filter(|(_, it)| !it.is_local) {
        let name = definition.name;
        // The settings can give tests any name, so one that acts as a test and has no caller may be one, too.
        let acts_as_test = (imports_pytest || asserting.contains(&index)) && !named.contains(name);
        roles[index] = if definition.is_class {
            let is_suite = |base: &String| last_part(base).contains("Test") || suites.contains(base.as_str());
            (name.contains("Test") || bases(module, definition).iter().any(is_suite)).then_some(Role::Suite)
        } else if let Some(decorator) = fixture_decorator(module, definition) {
            let autouse = module.call(decorator).and_then(|it| it.keyword("autouse"));
            Some(Role::Fixture { automatic: autouse.is_some_and(|it| it.kind() != "false") })
        } else if is_hook(name) {
            definition.parent.is_none().then_some(Role::Hook)
        } else {
            let is_test = name.starts_with("test") || name.ends_with("_test") || name == "runTest";
            (is_test || (acts_as_test && !name.starts_with('_'))).then_some(Role::Test)
        };
        if roles[index].is_some() {
            for class in module.outwards(Some(index)).filter(|&it| module.definitions[it].is_class) {
                roles[class] = Some(Role::Suite);
                suites.insert(module.definitions[class].name);
            }
        }
    }
    roles
}

pub fn is_hook(name: &str) -> bool {
    name.starts_with("pytest_") && name != "pytest_plugins"
}

/// The name by which a fixture is requested.
pub fn fixture_name<'a>(module: &Module<'a>, definition: &Definition<'a>) -> String {
    let alias = fixture_decorator(module, definition).and_then(|it| module.call(it)?.keyword("name"));
    alias.and_then(|it| Values::new(module).literal(it)).unwrap_or_else(|| definition.name.to_owned())
}

pub fn bases<'a>(module: &Module<'a>, class: &Definition<'a>) -> Vec<String> {
    let arguments = class.node.child_by_field_name("superclasses").into_iter().flat_map(operands);
    let bases = arguments.map(|it| if it.kind() == "subscript" { it.named_child(0).unwrap_or(it) } else { it });
    let names = bases.filter(|it| matches!(it.kind(), "identifier" | "attribute")).map(|it| module.qualified(it));
    names.filter(|it| it != "object").collect()
}

/// The parameters that pytest fills with fixtures: those without a default.
pub fn parameters<'a>(module: &Module<'a>, function: &Definition<'a>) -> impl Iterator<Item = &'a str> {
    let parameters = function.node.child_by_field_name("parameters").into_iter().flat_map(operands);
    let names = parameters.map(|it| if it.kind() == "typed_parameter" { it.named_child(0).unwrap_or(it) } else { it });
    let names = names.filter(|it| it.kind() == "identifier").map(|it| module.text(it));
    names.filter(|it| !matches!(*it, "self" | "cls"))
}

/// A call that asks for fixtures by name.
pub fn request<'a>(findings: &mut Findings<'_, 'a>, call: &Call<'a>) {
    let is_request = matches!(call.method(), "usefixtures" | "getfixturevalue" | "lazy_fixture")
        || call.callee == "pytest_lazy_fixtures.lf";
    if is_request {
        for argument in call.positional().chain(call.keyword("argname")) {
            let name = findings.values.literal(argument);
            findings.add(argument, Reference::Fixture(name));
        }
    }
}

/// Whether a decorator may hand its function to code that never names it, as `@app.route` does.
pub fn may_be_registered<'a>(module: &Module<'a>, definition: &Definition<'a>) -> bool {
    let is_inert = |name: &str| ["contextlib.", "functools.", "dataclasses."].iter().any(|it| name.starts_with(it));
    definition.decorators().any(|it| !is_inert(&decorator_name(module, it)))
}

fn fixture_decorator<'a>(module: &Module<'a>, function: &Definition<'a>) -> Option<Node<'a>> {
    function.decorators().find(|&it| matches!(last_part(&decorator_name(module, it)), "fixture" | "yield_fixture"))
}

fn decorator_name<'a>(module: &Module<'a>, decorator: Node<'a>) -> String {
    module.qualified(decorator.child_by_field_name("function").unwrap_or(decorator))
}
