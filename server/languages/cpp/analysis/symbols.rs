//! A source's functions and classes, and the names that each uses.

use crate::syntax::symbols::{Builder, FILE, Kind, Symbols, Usage};
use crate::syntax::{Capture, Facts, Match, Node, Places, Role, span};

pub fn symbols(source: &[u8], matches: &[Match], (facts, places): (&Facts, &Places)) -> Symbols {
    let text = |node: Node| String::from_utf8_lossy(source.get(node.byte_range()).unwrap_or_default());
    let tests = facts.scopes.iter().zip(&places.scopes).filter(|(scope, _)| scope.role == Role::Test);
    let tests: Vec<_> = tests.map(|(_, span)| *span).collect();
    let mut builder = Builder::new().with_colons();
    let mut around: Vec<(u32, usize)> = Vec::new();
    for found in matches {
        while around.pop_if(|(_, end)| *end <= found.node.start_byte()).is_some() {}
        let owner = around.last().map_or(FILE, |(owner, _)| *owner);
        let (name, qualifier) = innermost(found.name.unwrap_or(found.node));
        if found.capture != Capture::Definition {
            if name.kind().ends_with("identifier") {
                builder.member(owner, &text(name), Usage::Now);
            }
            continue;
        }
        let test = tests.binary_search_by_key(&(name.start_position().row as u32), |test| test.first_line);
        let kind = match found.node.kind() {
            "function_definition" => Kind::Function,
            "namespace_definition" => Kind::Group,
            _ => Kind::Class,
        };
        let index = match test {
            Ok(test) if kind == Kind::Function => builder.define(owner, Kind::Block, "", tests[test]),
            _ => builder.define(owner, kind, &text(name), span(found.node, name)),
        };
        builder.definition(index).receiver = qualifier.map(|qualifier| text(qualifier).into());
        around.push((index, found.node.end_byte()));
    }
    builder.match_scopes(&places.scopes);
    builder.finish()
}

/// The plain name in a declarator or a callee, and the class or namespace right before it.
fn innermost(mut node: Node<'_>) -> (Node<'_>, Option<Node<'_>>) {
    let mut qualifier = None;
    loop {
        let scope = node.child_by_field_name("scope");
        qualifier = scope.map(|scope| scope.child_by_field_name("name").unwrap_or(scope)).or(qualifier);
        let inner = ["declarator", "name", "field"].into_iter().find_map(|field| node.child_by_field_name(field));
        match inner.or_else(|| node.named_child(0).filter(|_| node.kind() == "reference_declarator")) {
            Some(inner) => node = inner,
            None => return (node, qualifier),
        }
    }
}
