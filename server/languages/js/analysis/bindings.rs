//! What the names in a block stand for.

use rustc_hash::FxHashMap;

use super::literals::{BOTTOMLESS, depth, is_stateless};
use super::values::{File, arguments, bare, declared};
use crate::syntax::{Node, parts, walk};

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// It lasts for one call or one test.
    Local,
    /// A `beforeEach` gives it a new value. A helper that the hook calls may still see the old one.
    Renewed,
    /// It lasts as long as its module, and holds something that can be changed this many members deep.
    Lasting(u32),
    /// Without a name, the whole module.
    Imported { source: Node<'a>, name: Option<&'a str> },
}

#[derive(Default)]
pub struct Names<'a> {
    pub outer: Option<usize>,
    pub bound: FxHashMap<&'a str, Binding<'a>>,
}

impl<'a> Names<'a> {
    /// Takes what a block, a function, a loop or a `catch` declares. `lasts` says that it runs as the file loads.
    pub fn declare(&mut self, file: &File<'a>, owner: Node<'a>, lasts: bool) {
        let unknown = if lasts { Binding::Lasting(BOTTOMLESS) } else { Binding::Local };
        let loop_variable = owner.child_by_field_name("kind").and_then(|_| owner.child_by_field_name("left"));
        let parameters = ["parameters", "parameter"].into_iter().filter_map(|it| owner.child_by_field_name(it));
        for pattern in parameters.chain(loop_variable) {
            self.bind(file, pattern, unknown);
        }
        for statement in parts(owner).map(declared) {
            match statement.kind() {
                "import_statement" => self.import(file, statement),
                "lexical_declaration" | "variable_declaration" => {
                    parts(statement).for_each(|declarator| self.variable(file, declarator, lasts));
                }
                kind if kind.ends_with("_declaration") && !is_type(kind) => {
                    let is_fixed = lasts && is_stateless(file, statement);
                    self.bound
                        .insert(file.field(statement, "name"), if is_fixed { Binding::Lasting(0) } else { unknown });
                }
                _ => {}
            }
        }
        for name in parts(owner).filter(|_| lasts).flat_map(|statement| renewed_by(file, statement)) {
            self.bound.entry(name).and_modify(|binding| *binding = Binding::Renewed);
        }
    }

    fn variable(&mut self, file: &File<'a>, declarator: Node<'a>, lasts: bool) {
        let Some(pattern) = declarator.child_by_field_name("name") else { return };
        if let Some(source) = required(file, declarator).filter(|_| lasts) {
            if pattern.kind() == "identifier" {
                self.bound.insert(file.text(pattern), Binding::Imported { source, name: None });
            }
            for part in parts(pattern) {
                let text = |field| file.text(part.child_by_field_name(field).unwrap_or(part));
                self.bound.insert(text("value"), Binding::Imported { source, name: Some(text("key")) });
            }
            return;
        }
        let binding = match declarator.child_by_field_name("value") {
            _ if !lasts => Binding::Local,
            None => Binding::Lasting(0),
            Some(value) if pattern.kind() == "identifier" && is_stateless(file, value) => Binding::Lasting(0),
            Some(value) => Binding::Lasting(depth(file, value).unwrap_or(BOTTOMLESS)),
        };
        self.bind(file, pattern, binding);
    }

    fn bind(&mut self, file: &File<'a>, pattern: Node<'a>, binding: Binding<'a>) {
        let mut pending = vec![pattern];
        while let Some(node) = pending.pop() {
            let field = |name| node.child_by_field_name(name);
            match node.kind() {
                "identifier" | "shorthand_property_identifier_pattern" => {
                    self.bound.insert(file.text(node), binding);
                }
                "formal_parameters" | "object_pattern" | "array_pattern" | "rest_pattern" => {
                    pending.extend(parts(node))
                }
                "pair_pattern" => pending.extend(field("value")),
                _ => pending.extend(field("pattern").or_else(|| field("left"))),
            }
        }
    }

    fn import(&mut self, file: &File<'a>, statement: Node<'a>) {
        let Some(source) = source_of(statement) else { return };
        walk(statement, &mut |node| {
            let (local, name) = match node.kind() {
                "import_clause" => (parts(node).find(|it| it.kind() == "identifier"), Some("default")),
                "namespace_import" | "import_require_clause" => (parts(node).next(), None),
                "import_specifier" => (parts(node).last(), Some(file.field(node, "name").trim_matches(['"', '\'']))),
                _ => return,
            };
            self.bound.extend(local.map(|local| (file.text(local), Binding::Imported { source, name })));
        });
    }
}

pub fn source_of(statement: Node<'_>) -> Option<Node<'_>> {
    statement.child_by_field_name("source").or_else(|| parts(statement).next()?.child_by_field_name("source"))
}

/// The module in `const name = require("…")` or `const { one, two: other } = require("…")`.
pub fn required<'a>(file: &File<'a>, declarator: Node<'a>) -> Option<Node<'a>> {
    let call = bare(declarator.child_by_field_name("value")?);
    let source = *(file.field(call, "function") == "require").then(|| arguments(call))?.first()?;
    let is_name = |part: Node| match part.kind() {
        "pair_pattern" => parts(part).all(|it| it.kind().ends_with("identifier")),
        kind => kind == "shorthand_property_identifier_pattern",
    };
    let pattern = declarator.child_by_field_name("name")?;
    // A `var` reaches beyond its block.
    let is_kept_in =
        declarator.parent().is_some_and(|it| it.kind() == "lexical_declaration" || it.parent() == Some(file.root));
    (is_kept_in && source.kind() == "string" && pattern.kind() != "array_pattern" && parts(pattern).all(is_name))
        .then_some(source)
}

/// Whether nothing of such a node is left once the file is compiled.
pub fn is_type(kind: &str) -> bool {
    matches!(
        kind,
        "type_annotation"
            | "type_arguments"
            | "type_parameters"
            | "type_predicate_annotation"
            | "asserts_annotation"
            | "implements_clause"
            | "interface_declaration"
            | "type_alias_declaration"
            | "ambient_declaration"
            | "function_signature"
            | "method_signature"
            | "abstract_method_signature"
            | "index_signature"
    )
}

/// The variables to which a `beforeEach` gives a new value before it does anything else.
fn renewed_by<'a>(file: &File<'a>, statement: Node<'a>) -> Vec<&'a str> {
    let hook = parts(statement).next().filter(|call| file.field(*call, "function") == "beforeEach");
    let body = hook.and_then(|call| arguments(call).first()?.child_by_field_name("body"));
    let mut steps: Vec<Node> = body.into_iter().flat_map(parts).map_while(|step| parts(step).next()).collect();
    steps.truncate(steps.iter().take_while(|it| it.kind() == "assignment_expression").count());
    let is_new = |&(index, name): &(usize, &str)| {
        let mut is_read = false;
        for value in steps[..=index].iter().filter_map(|step| step.child_by_field_name("right")) {
            walk(value, &mut |node| is_read |= node.kind() != "property_identifier" && file.text(node) == name);
        }
        !is_read
    };
    steps.iter().map(|step| file.field(*step, "left")).enumerate().filter(is_new).map(|(_, name)| name).collect()
}
