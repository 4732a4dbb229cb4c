//! `describe` and `test` calls, and stories that play.
//!
//! A scope's name is its titles joined by ` > `. Its symbol is the same, with a `HOLE` for each part that is computed.

use rustc_hash::FxHashMap;

use super::values::{File, HOLE, arguments, is_function};
use crate::languages::js::names::is_among;
use crate::languages::js::titles::{self, SEPARATOR};
use crate::syntax::{Capture, Match, Node, Role, Scope, Span, parts, span};

/// The scopes that every file has come before these.
const FIRST: usize = super::TYPES as usize + 1;
/// Names grow with the depth, and nobody nests suites this deep.
const MAX_DEPTH: usize = 32;

const TESTS: &str = "test it xtest xit fit";
const SUITES: &str = "describe suite xdescribe fdescribe";
const MODIFIERS: &str = "each for only skip todo fails failing concurrent sequential shuffle skipIf runIf";

pub struct Defined<'a> {
    pub scope: Scope,
    pub span: Span,
    pub call: Node<'a>,
}

pub fn of<'a>(file: &File<'a>, matches: &[Match<'a>]) -> Vec<(Scope, Span)> {
    let stories = matches.iter().filter(|it| it.capture == Capture::Member && file.text(it.node) == "play");
    let mut stories: Vec<_> = stories.flat_map(|it| played(file, it.node)).collect();
    stories.sort_by_key(|(_, span)| span.name_line);
    stories.dedup_by_key(|(_, span)| span.name_line);
    calls(file, matches).into_iter().map(|it| (it.scope, it.span)).chain(stories).collect()
}

pub fn calls<'a>(file: &File<'a>, matches: &[Match<'a>]) -> Vec<Defined<'a>> {
    let mut found: Vec<Defined> = Vec::new();
    // The suites and tests around the call, each with where it ends.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut counts: FxHashMap<String, u32> = FxHashMap::default();
    for call in matches.iter().filter(|it| it.capture == Capture::Call).map(|it| it.node) {
        open.truncate(open.partition_point(|&(_, end)| end > call.start_byte()));
        let Some((role, is_table, title)) = definition(file, call, !open.is_empty()) else { continue };
        let value = file.value(title);
        let shown = if value.contains(HOLE) { titles::shown(&value) } else { value.clone() };
        let pattern = if is_table { titles::with_holes(&value) } else { value };

        let parent = open.last().map(|&(index, _)| index);
        let within = |own: String, above: fn(&Scope) -> &str| match parent {
            Some(index) => [above(&found[index].scope), SEPARATOR, &own].concat(),
            None => own,
        };
        let (mut name, symbol) = (within(shown, |it| &it.name), within(pattern, |it| &it.symbol));
        if role == Role::Test
            && let count @ 2.. = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1)
        {
            name = format!("{name}#{count}");
        }
        if open.len() < MAX_DEPTH {
            open.push((found.len(), call.end_byte()));
            let parent = parent.map_or(0, |index| (FIRST + index) as u32);
            let scope = Scope { name, symbol, parent, role, ..Scope::default() };
            found.push(Defined { scope, span: header(call, title), call });
        }
    }
    found
}

/// The lens goes on the call's first line, above any table.
fn header(call: Node, title: Node) -> Span {
    let mut first = call;
    while let Some(inner) = first.child_by_field_name("function").or_else(|| first.child_by_field_name("object")) {
        first = inner;
    }
    let is_near = title.end_position().row == call.start_position().row;
    span(call, if is_near { title } else { first })
}

/// What a call defines, whether from a table, and its title.
fn definition<'a>(file: &File<'a>, call: Node<'a>, is_nested: bool) -> Option<(Role, bool, Node<'a>)> {
    let (mut callee, mut names) = (call.child_by_field_name("function")?, Vec::new());
    // `test.each(rows)` and `test.skipIf(it)` only give the function that defines tests.
    if is_among("each for skipIf runIf", file.callee(call)) {
        return None;
    }
    while callee.kind() != "identifier" && names.len() < 6 {
        names.extend(callee.child_by_field_name("property").map(|it| file.text(it)));
        callee = callee.child_by_field_name("object").or_else(|| callee.child_by_field_name("function"))?;
    }
    let mut name = file.text(callee);
    let arguments = arguments(call);
    let has_body = || arguments.iter().skip(1).any(|it| is_function(it.kind()));
    // A subtest, as in `t.test(…)`, or `test.describe(…)`.
    if let Some(last) = names.pop_if(|last| (*last == "test" && is_nested && has_body()) || *last == "describe") {
        name = last;
    }
    let role = match name {
        _ if !names.iter().all(|it| is_among(MODIFIERS, it)) => return None,
        name if is_among(TESTS, name) => Role::Test,
        name if is_among(SUITES, name) => Role::Suite,
        _ => return None,
    };
    let title = *arguments.first()?;
    let is_titled = matches!(title.kind(), "string" | "template_string");
    (is_titled || has_body()).then_some((role, names.iter().any(|it| is_among("each for", it)), title))
}

/// The stories that a `play` property belongs to. One in the default export is that of them all.
fn played<'a>(file: &File<'a>, play: Node<'a>) -> Vec<(Scope, Span)> {
    let Some(holder) = play.parent() else { return Vec::new() };
    let statement =
        || std::iter::successors(Some(holder), Node::parent).take(8).find(|it| it.parent() == Some(file.root));
    let is_assigned = holder.kind() == "member_expression"
        && holder.parent().is_some_and(|it| it.child_by_field_name("left") == Some(holder));
    let Some(statement) =
        (is_assigned || matches!(holder.kind(), "pair" | "method_definition")).then(statement).flatten()
    else {
        return Vec::new();
    };
    let declarators = |statement: Node<'a>| statement.child_by_field_name("declaration").into_iter().flat_map(parts);
    let is_story = declarators(statement).next().is_some();
    let is_meant = |(own, declarator): &(Node, Node)| match () {
        () if is_assigned => file.field(*declarator, "name") == file.field(holder, "object"),
        () => !is_story || *own == statement,
    };
    let exported = parts(file.root).flat_map(|statement| declarators(statement).map(move |it| (statement, it)));
    let story = |(statement, declarator): (Node, Node)| {
        let name = declarator.child_by_field_name("name").filter(|_| declarator.kind() == "variable_declarator")?;
        let (own, collected) = (String::from(file.text(name)), Some(true));
        let scope = Scope { name: own.clone(), symbol: own, role: Role::Test, collected, ..Scope::default() };
        Some((scope, span(statement, name)))
    };
    exported.filter(is_meant).filter_map(story).collect()
}
