//! The tests and suites that can be added, changed or removed without their neighbours noticing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::literals::{depth, is_inert};
use super::suites::{self, Defined};
use super::values::{File, HOLE, arguments, is_function};
use crate::languages::js::names::is_among;
use crate::languages::js::titles;
use crate::syntax::{Cut, Match, Node, Role, SectionKind, parts};

pub const HOOKS: &str = "beforeAll beforeEach afterEach afterAll before after";
/// These act on the other tests of the file.
const FOCUSED: &str = "only fit fdescribe";

#[derive(Default)]
pub struct Definitions<'a> {
    pub cuts: Vec<Cut<'a>>,
    /// By the node's id: the statements that define a test or a suite,
    pub statements: FxHashSet<usize>,
    /// those of them that are a test and a section,
    pub tests: FxHashSet<usize>,
    /// and the suites' functions, which run as the file loads, each with the suite's name.
    pub suites: FxHashMap<usize, String>,
}

pub fn of<'a>(file: &File<'a>, matches: &[Match<'a>]) -> Definitions<'a> {
    let (all, mut found) = (suites::calls(file, matches), Definitions::default());
    let by_call: FxHashMap<usize, &Defined> = all.iter().map(|it| (it.call.id(), it)).collect();
    let clashing = clashing(&all);

    // Each comes after the suite around it.
    let mut placed: Vec<(Node, &Defined, bool)> = Vec::new();
    let mut blocks = vec![(file.root, true)];
    while let Some((block, is_distinct)) = blocks.pop() {
        for statement in parts(block).filter(|it| it.kind() == "expression_statement" && !it.has_error()) {
            let Some(&defined) = parts(statement).next().and_then(|call| by_call.get(&call.id())) else { continue };
            let is_distinct = is_distinct && !clashing.contains(&*defined.scope.symbol);
            found.statements.insert(statement.id());
            placed.push((statement, defined, is_distinct));
            if let Some(function) = function_of(defined) {
                found.suites.insert(function.id(), defined.scope.name.clone());
                blocks.extend(function.child_by_field_name("body").map(|body| (body, is_distinct)));
            }
        }
    }

    let mut cut = FxHashSet::default();
    for (statement, defined, is_distinct) in placed.into_iter().rev() {
        let is_test = defined.scope.role == Role::Test;
        let holds_only_definitions = || {
            let body = function_of(defined).and_then(|it| it.child_by_field_name("body"));
            body.is_some_and(|body| parts(body).all(|it| cut.contains(&it.id()) || only_defines(file, it)))
        };
        if is_distinct && is_called_inertly(file, defined.call) && (is_test || holds_only_definitions()) {
            cut.insert(statement.id());
            found.tests.extend(is_test.then(|| statement.id()));
            let (name, definition) = (defined.scope.name.clone(), defined.span);
            found.cuts.push(Cut { kind: SectionKind::Test, name, node: statement, definition, residue: Vec::new() });
        }
    }
    found
}

fn function_of<'a>(defined: &Defined<'a>) -> Option<Node<'a>> {
    arguments(defined.call).into_iter().find(|it| defined.scope.role == Role::Suite && is_function(it.kind()))
}

/// The titles that more than one definition may give, so that a name does not say which of them is meant.
fn clashing<'d>(all: &'d [Defined]) -> FxHashSet<&'d str> {
    let titles = || all.iter().map(|it| (&*it.scope.symbol, it.scope.role == Role::Test));
    let mut seen = FxHashSet::default();
    let mut clashing: FxHashSet<&str> = titles().filter(|it| !seen.insert(*it)).map(|(title, _)| title).collect();
    for (pattern, is_test) in titles().filter(|(title, _)| title.contains(HOLE)) {
        for (other, _) in titles().filter(|it| it.1 == is_test && it.0 != pattern && titles::overlap(pattern, it.0)) {
            clashing.extend([pattern, other]);
        }
    }
    clashing
}

/// Goes through the calls of `test.skipIf(…).each(…)(…)`.
fn is_called_inertly(file: &File, call: Node) -> bool {
    let mut link = Some(call);
    while let Some(node) = link {
        let given = node.child_by_field_name("arguments");
        let name = file.text(node.child_by_field_name("property").unwrap_or(node));
        let is_focused = || arguments(node).iter().any(|it| it.kind() == "object" && file.text(*it).contains("only"));
        if given.is_some_and(|it| !is_inert(it) || is_focused()) || (given.is_none() && is_among(FOCUSED, name)) {
            return false;
        }
        link = node.child_by_field_name("function").or_else(|| node.child_by_field_name("object"));
    }
    true
}

fn only_defines(file: &File, statement: Node) -> bool {
    match statement.kind() {
        "function_declaration" | "interface_declaration" | "type_alias_declaration" | "empty_statement" => true,
        "lexical_declaration" => parts(statement)
            .filter_map(|it| it.child_by_field_name("value"))
            .all(|value| is_function(value.kind()) || depth(file, value).is_some()),
        _ => hook(file, statement).is_some_and(|call| arguments(call).into_iter().all(is_inert)),
    }
}

/// The call, if the statement is such as `beforeEach(…)`.
pub fn hook<'a>(file: &File, statement: Node<'a>) -> Option<Node<'a>> {
    let call = parts(statement).next().filter(|_| statement.kind() == "expression_statement");
    call.filter(|call| is_among(HOOKS, file.field(*call, "function")))
}
