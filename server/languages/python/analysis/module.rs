//! An index of one file's definitions, imports and variables, which says what a name stands for at a place.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::syntax::{Capture, Match, Node};

/// No name of interest has more parts, and the limit keeps very long chains from taking quadratic time.
const MAX_NAME_PARTS: usize = 12;

pub struct Module<'a> {
    source: &'a [u8],
    /// In source order, so a definition follows the one that holds it.
    pub definitions: Vec<Definition<'a>>,
    /// What each imported name stands for, with the offset of the import.
    imported: FxHashMap<&'a str, Vec<(usize, String)>>,
    /// By the definition that they are local to, and their name.
    variables: FxHashMap<(Option<usize>, &'a str), Vec<Assignment<'a>>>,
}

pub struct Definition<'a> {
    pub node: Node<'a>,
    /// With the decorators.
    pub outer: Node<'a>,
    pub name: &'a str,
    pub is_class: bool,
    pub body: Range<usize>,
    pub parent: Option<usize>,
    /// It is inside a function, so neither an importer nor pytest can see it.
    pub is_local: bool,
}

struct Assignment<'a> {
    /// Where it takes effect.
    at: usize,
    value: Option<Node<'a>>,
}

pub struct Variable<'a> {
    /// It belongs to a function.
    pub is_local: bool,
    /// What was last assigned to it, or what it is an element of.
    pub value: Option<Node<'a>>,
}

impl<'a> Module<'a> {
    pub fn new(source: &'a [u8], matches: &[Match<'a>]) -> Module<'a> {
        let mut module =
            Module { source, definitions: Vec::new(), imported: FxHashMap::default(), variables: FxHashMap::default() };
        for found in matches {
            match found.capture {
                Capture::Definition => module.define(found.node),
                Capture::Import => module.import(found),
                Capture::Binding => module.bind(found.node, found.value),
                _ => {}
            }
        }
        module
    }

    fn define(&mut self, outer: Node<'a>) {
        let node = outer.child_by_field_name("definition").unwrap_or(outer);
        let (Some(name), Some(body)) = (node.child_by_field_name("name"), node.child_by_field_name("body")) else {
            return;
        };
        if self.definitions.last().is_some_and(|decorated| decorated.node == node) {
            return;
        }
        let parent = self.definition_at(outer.start_byte());
        let is_local = parent.is_some_and(|it| self.definitions[it].is_local || !self.definitions[it].is_class);
        let (name, is_class) = (self.text(name), node.kind() == "class_definition");
        let index = self.definitions.len();
        self.definitions.push(Definition { node, outer, name, is_class, body: body.byte_range(), parent, is_local });

        let unknown = || Assignment { at: outer.start_byte(), value: None };
        if is_local {
            self.variables.entry((parent, name)).or_default().push(unknown());
        }
        for parameter in node.child_by_field_name("parameters").into_iter().flat_map(operands) {
            // The name comes first in every form: `a: int = 1`, `*a: int`.
            let first = std::iter::successors(Some(parameter), |it| it.named_child(0)).last().unwrap_or(parameter);
            self.variables.entry((Some(index), self.text(first))).or_default().push(unknown());
        }
    }

    fn import(&mut self, found: &Match<'a>) {
        let module = self.dotted(found.node);
        let (bound, meaning) = match (found.name, found.alias) {
            (Some(name), alias) => (alias.unwrap_or(name), qualify(&module, self.text(name))),
            (None, Some(alias)) => (alias, module),
            (None, None) => {
                let first = found.node.named_child(0).unwrap_or(found.node);
                (first, self.text(first).to_owned())
            }
        };
        self.imported.entry(self.text(bound)).or_default().push((bound.start_byte(), meaning));
    }

    fn bind(&mut self, target: Node<'a>, value: Option<Node<'a>>) {
        let owner = self.owner_at(target.start_byte());
        let at = value.map_or(0, |it| it.end_byte()).max(target.end_byte());
        for name in elements(target).into_iter().filter(|it| it.kind() == "identifier") {
            let value = value.filter(|_| name.byte_range() == target.byte_range());
            self.variables.entry((owner, self.text(name))).or_default().push(Assignment { at, value });
        }
    }

    /// Empty for text that is not UTF-8.
    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    /// A module's name in an import statement, without any spacing.
    pub fn dotted(&self, node: Node) -> String {
        self.text(node).chars().filter(|&it| !it.is_whitespace() && it != '\\').collect()
    }

    /// The innermost definition around an offset, counting its decorators and its header.
    pub fn definition_at(&self, at: usize) -> Option<usize> {
        let last = self.definitions.partition_point(|it| it.outer.start_byte() <= at).checked_sub(1);
        self.outwards(last).find(|&index| at < self.definitions[index].outer.end_byte())
    }

    /// The innermost definition whose body holds an offset.
    pub fn owner_at(&self, at: usize) -> Option<usize> {
        self.outwards(self.definition_at(at)).find(|&index| self.definitions[index].body.contains(&at))
    }

    /// The outermost function whose body holds an offset. Code without one runs when the module is imported.
    pub fn function_at(&self, at: usize) -> Option<usize> {
        self.outwards(self.owner_at(at)).filter(|&index| !self.definitions[index].is_class).last()
    }

    /// A definition and those around it.
    pub fn outwards(&self, start: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(start, |&index| self.definitions[index].parent)
    }

    pub fn variable(&self, name: Node) -> Option<Variable<'a>> {
        let (text, at) = (self.text(name), name.start_byte());
        let innermost = self.owner_at(at);
        // A method does not see its class's variables.
        let visible = self.outwards(innermost).filter(|&it| Some(it) == innermost || !self.definitions[it].is_class);
        visible.map(Some).chain([None]).find_map(|owner| {
            let assignments = self.variables.get(&(owner, text))?;
            // An inner function runs after the code around it, as a rule.
            let done = if owner == innermost { assignments.partition_point(|it| it.at <= at) } else { usize::MAX };
            let value = assignments[..done.min(assignments.len())].last().and_then(|it| it.value);
            Some(Variable { is_local: owner.is_some_and(|it| !self.definitions[it].is_class), value })
        })
    }

    /// Whether the body of a class, or the top level, assigns to a name.
    pub fn assigns(&self, owner: Option<usize>, name: &'a str) -> bool {
        self.variables.contains_key(&(owner, name))
    }

    /// The qualified name that an import has bound to an identifier.
    pub fn import_of(&self, name: Node) -> Option<&str> {
        let imports = self.imported.get(self.text(name))?;
        let earlier = imports.partition_point(|(at, _)| *at <= name.start_byte());
        let is_shadowed = self.variable(name).is_some_and(|it| it.is_local);
        (!is_shadowed).then(|| imports[earlier.saturating_sub(1)].1.as_str())
    }

    /// A dotted expression with aliases undone: `os.environ.get` for `env.get`, after `from os import environ as env`
    /// or `env = os.environ`. A start that is no name is left empty, as in `.read_text`.
    pub fn qualified(&self, node: Node<'a>) -> String {
        let (root, mut attributes) = self.chain(node);
        let mut start = "";
        if root.kind() == "identifier" {
            start = self.import_of(root).unwrap_or_else(|| {
                let value = self.variable(root).and_then(|it| it.value).filter(|it| it.kind() == "attribute");
                let alias = value.map(|it| self.chain(it)).and_then(|(root, more)| Some((self.import_of(root)?, more)));
                alias.map_or(self.text(root), |(start, more)| {
                    attributes.extend(more);
                    start
                })
            });
        }
        attributes.iter().rev().fold(start.to_owned(), |name, attribute| name + "." + attribute)
    }

    /// What a run of attributes starts from, and their names, the last one first.
    pub fn chain(&self, mut node: Node<'a>) -> (Node<'a>, Vec<&'a str>) {
        let mut attributes = Vec::new();
        while let Some((object, attribute)) = self.attribute(node).filter(|_| attributes.len() < MAX_NAME_PARTS) {
            attributes.push(attribute);
            node = object;
        }
        (node, attributes)
    }

    /// The two sides of `object.attribute`.
    pub fn attribute(&self, node: Node<'a>) -> Option<(Node<'a>, &'a str)> {
        if node.kind() != "attribute" {
            return None;
        }
        Some((node.child_by_field_name("object")?, self.text(node.child_by_field_name("attribute")?)))
    }

    pub fn call(&self, node: Node<'a>) -> Option<Call<'a>> {
        let function = node.child_by_field_name("function")?;
        let receiver = self.attribute(function).map(|(object, _)| object);
        Some(Call { node, callee: self.qualified(function), receiver, source: self.source })
    }
}

impl<'a> Definition<'a> {
    /// The expression after each `@`.
    pub fn decorators(&self) -> impl Iterator<Item = Node<'a>> {
        let decorators = (self.outer != self.node).then(|| operands(self.outer)).into_iter().flatten();
        decorators.filter(|it| it.kind() == "decorator").filter_map(|it| operands(it).next())
    }
}

pub struct Call<'a> {
    pub node: Node<'a>,
    /// As `Module::qualified` gives it.
    pub callee: String,
    pub receiver: Option<Node<'a>>,
    source: &'a [u8],
}

impl<'a> Call<'a> {
    /// The last part of the callee's name.
    pub fn method(&self) -> &str {
        last_part(&self.callee)
    }

    pub fn positional(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.arguments().filter(|it| !matches!(it.kind(), "keyword_argument" | "dictionary_splat"))
    }

    pub fn keyword(&self, name: &str) -> Option<Node<'a>> {
        let is_named = |it: Node| self.source.get(it.byte_range()) == Some(name.as_bytes());
        let mut keywords = self.arguments().filter(|it| it.kind() == "keyword_argument");
        keywords.find(|it| it.child_by_field_name("name").is_some_and(is_named))?.child_by_field_name("value")
    }

    pub fn argument(&self, position: usize, name: &str) -> Option<Node<'a>> {
        self.positional().nth(position).or_else(|| self.keyword(name))
    }

    fn arguments(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.node.child_by_field_name("arguments").into_iter().flat_map(operands)
    }
}

/// A node's named children, without comments and line continuations.
pub fn operands(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.named_children().filter(|it| !it.is_extra())
}

/// The leaves of nested lists and tuples, in order. Anything else is its own only element.
pub fn elements(node: Node<'_>) -> Vec<Node<'_>> {
    let (mut leaves, mut pending) = (Vec::new(), vec![node]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            "list"
            | "tuple"
            | "expression_list"
            | "parenthesized_expression"
            | "list_splat"
            | "pattern_list"
            | "tuple_pattern"
            | "list_pattern"
            | "list_splat_pattern"
            | "as_pattern_target" => {
                let count = pending.len();
                pending.extend(operands(node));
                pending[count..].reverse();
            }
            _ => leaves.push(node),
        }
    }
    leaves
}

/// `name` inside `module`, which may be all dots.
pub fn qualify(module: &str, name: &str) -> String {
    if module.ends_with('.') { format!("{module}{name}") } else { format!("{module}.{name}") }
}

pub fn last_part(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, last)| last)
}
