//! What the readers of routes need of a tree, in the terms that their four grammars share.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::ports::{HOLE, Port};
use crate::syntax::{Node, parts, walk};

pub const METHODS: [&str; 7] = ["get", "post", "put", "patch", "delete", "head", "options"];

/// Bounds the work on one value, however its constants refer to one another.
const STEPS: u32 = 64;

pub struct File<'a> {
    source: &'a str,
    /// In source order.
    pub calls: Vec<Call<'a>>,
    /// The values that are given to a name, by the item at the top level that does so and the name.
    values: FxHashMap<(&'a str, &'a str), Vec<Node<'a>>>,
    /// The name that each call's result is given.
    targets: FxHashMap<Node<'a>, &'a str>,
}

pub struct Call<'a> {
    pub node: Node<'a>,
    /// What is before the last dot.
    pub receiver: Option<Node<'a>>,
    pub name: &'a str,
    pub arguments: Vec<Node<'a>>,
    /// The name of the item at the top level that holds it. Empty for a plain statement.
    pub owner: &'a str,
}

impl<'a> File<'a> {
    pub fn new(source: &'a str, root: Node<'a>) -> File<'a> {
        let (calls, values, targets) = Default::default();
        let mut file = File { source, calls, values, targets };
        for item in items(root) {
            let owner = item.child_by_field_name("name").map_or("", |name| file.text(name));
            walk(item, &mut |node| file.visit(node, owner, item));
        }
        file
    }

    fn visit(&mut self, node: Node<'a>, owner: &'a str, item: Node<'a>) {
        let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        match node.kind() {
            "call" | "call_expression" | "new_expression" => self.calls.extend(self.call(node, owner)),
            "assignment"
            | "assignment_expression"
            | "variable_declarator"
            | "let_declaration"
            | "const_item"
            | "static_item"
            | "short_var_declaration"
            | "assignment_statement"
            | "var_spec"
            | "const_spec" => {
                let Some((name, value)) = field(&["left", "name", "pattern"]).zip(field(&["right", "value"])) else {
                    return;
                };
                let (name, value) = (self.text(name), bare(value));
                self.values.entry((if node == item { "" } else { owner }, name)).or_default().push(value);
                self.targets.insert(value, name);
            }
            _ => {}
        }
    }

    pub fn call(&self, node: Node<'a>, owner: &'a str) -> Option<Call<'a>> {
        // With type arguments, TypeScript's parser takes an `await` for part of what is called.
        let callee = bare(node.child_by_field_name("function").or_else(|| node.child_by_field_name("constructor"))?);
        let field = |names: &[&str]| names.iter().find_map(|name| callee.child_by_field_name(name));
        let (receiver, name) = match field(&["object", "operand", "path", "value"]).zip(field(&[
            "attribute",
            "property",
            "field",
            "name",
        ])) {
            Some((receiver, name)) => (Some(bare(receiver)), name),
            None => (None, callee),
        };
        let arguments = node.child_by_field_name("arguments").into_iter().flat_map(parts);
        let arguments = arguments.filter(|it| !it.kind().ends_with("comment")).map(bare).collect();
        Some(Call { node, receiver, name: self.text(name), arguments, owner })
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// A name, perhaps with others before it.
    pub fn path(&self, node: Node) -> Option<&'a str> {
        let is_plain = |it: char| it.is_alphanumeric() || "_$.:".contains(it);
        Some(self.text(node)).filter(|text| text.len() < 200 && text.chars().all(is_plain) && !text.is_empty())
    }

    pub fn target(&self, call: Node<'a>) -> Option<&'a str> {
        self.targets.get(&call).copied()
    }

    /// The values that a name is given, within an item or else at the top level.
    pub fn values(&self, owner: &'a str, name: &'a str) -> &[Node<'a>] {
        self.values.get(&(owner, name)).or_else(|| self.values.get(&("", name))).map_or(&[], Vec::as_slice)
    }

    /// The names that are given one value at the top level, each with that value.
    pub fn constants(&self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        let top_level = self.values.iter().filter(|((owner, _), values)| owner.is_empty() && values.len() == 1);
        top_level.map(|((_, name), values)| (*name, values[0]))
    }

    /// What a port calls a variable.
    pub fn variable(&self, owner: &'a str, name: &'a str) -> String {
        if !owner.is_empty() && self.values.contains_key(&(owner, name)) {
            format!("{owner}/{name}")
        } else {
            name.into()
        }
    }

    /// A keyword argument, or a property of an object that is one of these nodes.
    pub fn option(&self, among: &[Node<'a>], key: &str) -> Option<Node<'a>> {
        let entries = among.iter().flat_map(|it| if it.kind() == "object" { parts(*it).collect() } else { vec![*it] });
        entries.into_iter().find_map(|entry| match entry.kind() {
            "shorthand_property_identifier" => Some(entry).filter(|it| self.text(*it) == key),
            _ => {
                let name = entry.child_by_field_name("key").or_else(|| entry.child_by_field_name("name"))?;
                entry
                    .child_by_field_name("value")
                    .filter(|_| self.text(name).trim_matches(['"', '\'']) == key)
                    .map(bare)
            }
        })
    }

    /// As much of a string as the source spells out.
    pub fn string(&self, node: Node<'a>, owner: &'a str) -> String {
        self.string_with(node, owner, &|_| None)
    }

    /// `special` may give the text to put for a name.
    pub fn string_with(&self, node: Node<'a>, owner: &'a str, special: &dyn Fn(Node) -> Option<String>) -> String {
        let (mut text, mut pending, mut steps) = (String::new(), vec![node], 0);
        while let Some(node) = pending.pop().map(bare) {
            steps += 1;
            let field = |name| node.child_by_field_name(name);
            let operator = field("operator").map_or("", |it| self.text(it));
            match node.kind() {
                _ if steps > STEPS => return text + "\0",
                _ if let Some(own) = special(node) => text.push_str(&own),
                "string_start" | "string_end" => {}
                kind if kind.ends_with("_content") || kind == "string_fragment" => text.push_str(self.text(node)),
                "interpolation" | "template_substitution" => pending.extend(parts(node).next()),
                kind if kind.ends_with("string") || kind.ends_with("string_literal") => {
                    pending.extend(parts(node).collect::<Vec<_>>().into_iter().rev())
                }
                "binary_expression" | "binary_operator" if operator == "+" => {
                    pending.extend(field("right").into_iter().chain(field("left")))
                }
                // new URL("/users", base) and new Request("/users")
                "new_expression"
                    if field("constructor").is_some_and(|it| matches!(self.text(it), "URL" | "Request")) =>
                {
                    pending.extend(field("arguments").and_then(|it| parts(it).next()))
                }
                "identifier" | "shorthand_property_identifier" if let [value] = self.values(owner, self.text(node)) => {
                    pending.push(*value)
                }
                _ if text.ends_with(HOLE) => {}
                _ => text.push(HOLE),
            }
        }
        text
    }
}

/// The source with its bytes where they are.
pub fn readable(source: &[u8]) -> String {
    source.utf8_chunks().flat_map(|chunk| [chunk.valid().into(), "?".repeat(chunk.invalid().len())]).collect::<String>()
}

/// The definitions and statements at the top level, without what only exports, decorates or declares them.
fn items(root: Node<'_>) -> Vec<Node<'_>> {
    let (mut items, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        let holds_items = node == root
            || matches!(
                node.kind(),
                "export_statement" | "lexical_declaration" | "variable_declaration" | "decorated_definition"
            )
            || matches!(
                node.kind(),
                "var_declaration"
                    | "var_spec_list"
                    | "const_declaration"
                    | "mod_item"
                    | "impl_item"
                    | "declaration_list"
            );
        if holds_items { pending.extend(parts(node).collect::<Vec<_>>().into_iter().rev()) } else { items.push(node) }
    }
    items
}

/// What is inside any parentheses, casts, references and `await`.
pub fn bare(mut node: Node<'_>) -> Node<'_> {
    let wraps = |node: Node| {
        matches!(
            node.kind(),
            "parenthesized_expression" | "as_expression" | "satisfies_expression" | "non_null_expression"
        ) || matches!(node.kind(), "await_expression" | "reference_expression" | "expression_list" | "generic_function")
    };
    while let Some(inner) = wraps(node).then(|| parts(node).next()).flatten() {
        node = inner;
    }
    node
}

/// Turns `:id` and `*rest`, as Express and older versions of axum write them, into `{id}` and `{*rest}`.
pub fn with_braces(path: &str) -> String {
    let segment = |segment: &str| match segment {
        _ if segment.contains('*') => "{*}".to_owned(),
        _ if segment.contains(':') => "{}".to_owned(),
        _ => segment.to_owned(),
    };
    path.split('/').map(segment).collect::<Vec<_>>().join("/")
}

/// A function stands for the routers that it makes and mounts nowhere, since it most likely returns them.
pub fn add_factories(ports: &mut Vec<Port>) {
    let mounted = ports.iter().filter_map(|it| if let Port::Mount { inner, .. } = it { Some(inner) } else { None });
    let mounted: FxHashSet<&String> = mounted.collect();
    let mut added = Vec::new();
    for port in ports.iter() {
        if let Port::Router { name, .. } = port
            && let Some((function, _)) = name.split_once('/').filter(|_| !mounted.contains(name))
        {
            let (outer, inner, prefix) = (function.to_owned(), name.clone(), String::new());
            added.push(Port::Router { name: outer.clone(), prefix: prefix.clone() });
            added.push(Port::Mount { scope: 0, outer, prefix, inner, replaces: false });
        }
    }
    ports.extend(added);
    ports.sort();
    ports.dedup();
}
