//! The functions, classes, values and tests that a script defines, and what each of them names.

mod calls;
mod modules;

use rustc_hash::FxHashMap;

use super::bindings::is_type;
use super::values::{File, bare, is_function};
use crate::languages::js::names::is_among;
use crate::syntax::symbols::{Builder, FILE, Kind, Symbols, Usage};
use crate::syntax::{Facts, Node, Places, Role, Span, parts, span};

/// No name of interest has more parts, and the limit keeps very long chains from taking quadratic time.
const MAX_NAME_PARTS: usize = 12;
/// What the language calls without its being named.
const IMPLICIT: &str = "constructor toString valueOf toJSON then next";
const PLAIN_BASES: &str = "Array Map Set WeakMap Object Promise EventEmitter EventTarget";

#[derive(Clone, Copy)]
struct Within {
    owner: u32,
    usage: Usage,
    /// The file, the namespace or the suite whose own statement this is.
    namespace: Option<u32>,
    /// It runs when the file is loaded.
    is_loading: bool,
}

impl Within {
    fn body_of(owner: u32) -> Within {
        Within { owner, usage: Usage::Now, namespace: None, is_loading: false }
    }

    fn statements_of(owner: u32) -> Within {
        Within { owner, usage: Usage::Now, namespace: Some(owner), is_loading: true }
    }

    fn inner(self) -> Within {
        Within { namespace: None, ..self }
    }
}

struct Reader<'f, 'a> {
    file: &'f File<'a>,
    builder: Builder,
    pending: Vec<(Node<'a>, Within)>,
    /// For each local name, the bytes in which it is bound.
    locals: FxHashMap<&'a str, Vec<std::ops::Range<usize>>>,
    /// The tests and suites that have not been met yet, by where their names stand.
    tests: FxHashMap<(u32, u32), (Role, Span)>,
    /// The functions, classes and values at the top level so far.
    top_level: FxHashMap<&'a str, u32>,
}

pub fn of(file: &File, facts: &Facts, places: &Places) -> Symbols {
    let tests = facts.scopes.iter().zip(&places.scopes).filter(|(it, _)| matches!(it.role, Role::Test | Role::Suite));
    let tests = tests.map(|(scope, span)| ((span.name_line, span.name_columns.0), (scope.role, *span))).collect();
    let (pending, locals, top_level) = Default::default();
    let mut reader = Reader { file, builder: Builder::new(), pending, locals, tests, top_level };
    reader.builder.exports();
    reader.push([file.root], Within::statements_of(FILE));
    while let Some((node, within)) = reader.pending.pop() {
        let count = reader.pending.len();
        reader.visit(node, within);
        reader.pending[count..].reverse();
    }
    reader.builder.match_scopes(&places.scopes);
    reader.builder.finish()
}

impl<'a> Reader<'_, 'a> {
    fn push(&mut self, nodes: impl IntoIterator<Item = Node<'a>>, within: Within) {
        self.pending.extend(nodes.into_iter().map(|node| (node, within)));
    }

    fn visit(&mut self, node: Node<'a>, within: Within) {
        let field = |name| node.child_by_field_name(name);
        match (node.kind(), within.namespace) {
            ("identifier" | "shorthand_property_identifier" | "member_expression", _) => {
                self.name(node, None, within.usage, within)
            }
            ("program" | "lexical_declaration" | "variable_declaration" | "expression_statement", _) => {
                self.push(parts(node), within)
            }
            ("import_statement", _) => self.import(node),
            ("export_statement", _) => self.export(node, within),
            ("variable_declarator", _) => self.declarator(node, within),
            ("assignment_expression", _) => self.assignment(node, within),
            ("call_expression" | "new_expression", _) => self.call(node, within),
            ("decorator", _) => self.decorator(node, within),
            (kind, Some(parent)) if kind.ends_with("_declaration") || matches!(kind, "internal_module" | "module") => {
                if let Some(name) = field("name").filter(|_| !is_type(kind)) {
                    self.define(parent, (self.file.text(name), name), node, node);
                }
            }
            ("statement_block" | "for_statement" | "for_in_statement" | "catch_clause", _) => {
                self.bind_locals(node);
                self.push(parts(node), within.inner());
            }
            ("shorthand_property_identifier_pattern", _) => {
                self.builder.member(within.owner, self.file.text(node), within.usage)
            }
            ("pair_pattern", _) => {
                self.builder.member(within.owner, self.file.field(node, "key"), within.usage);
                self.push(field("value"), within.inner());
            }
            ("subscript_expression", _) if field("index").is_some_and(|it| it.kind() == "string") => {
                let key = field("index").map(|it| self.file.value(it));
                field("object").into_iter().for_each(|it| self.name(it, key.as_deref(), within.usage, within));
            }
            (kind, _) if is_function(kind) => {
                self.function(node, Within { usage: Usage::Later, is_loading: false, ..within.inner() })
            }
            ("as_expression" | "satisfies_expression", _) => self.push(parts(node).next(), within.inner()),
            (kind, _) if node.is_leaf() || is_type(kind) => {}
            _ => self.push(parts(node), within.inner()),
        }
    }

    /// Defines a name for a value, which stands within `whole`.
    fn define(&mut self, parent: u32, (text, name): (&'a str, Node<'a>), whole: Node<'a>, value: Node<'a>) -> u32 {
        let value = bare(value);
        let kind = match value.kind() {
            "class" | "class_declaration" | "abstract_class_declaration" => Kind::Class,
            "internal_module" | "module" => Kind::Group,
            kind if is_function(kind) => Kind::Function,
            _ => Kind::Value,
        };
        let owner = self.builder.define(parent, kind, text, span(whole, name));
        self.top_level.extend((parent == FILE).then_some((text, owner)));
        let loading = Within { is_loading: true, ..Within::body_of(owner) };
        match kind {
            Kind::Function => self.function(value, Within::body_of(owner)),
            Kind::Class => self.class(value, loading),
            Kind::Group => {
                self.push(value.child_by_field_name("body").into_iter().flat_map(parts), Within::statements_of(owner))
            }
            _ if value.kind() == "object" => parts(value).for_each(|member| self.member(member, loading)),
            _ => self.push([value], loading),
        }
        owner
    }

    fn function(&mut self, function: Node<'a>, within: Within) {
        let field = |name| function.child_by_field_name(name);
        for parameters in field("parameters").or_else(|| field("parameter")).into_iter() {
            self.bind(parameters, function);
            self.push([parameters], within.inner());
        }
        self.push(field("name").filter(|it| it.kind() == "computed_property_name"), within.inner());
        match field("body") {
            Some(body) if within.namespace.is_some() && body.kind() == "statement_block" => {
                self.push(parts(body), within)
            }
            body => self.push(body, within),
        }
    }

    fn class(&mut self, class: Node<'a>, within: Within) {
        for part in parts(class).filter(|it| Some(*it) != class.child_by_field_name("name")) {
            if part.kind() == "class_body" {
                parts(part).for_each(|member| self.member(member, within));
                continue;
            }
            let extends = parts(part).find(|it| it.kind() == "extends_clause").and_then(|it| parts(it).next());
            let is_plain = |name: &str| name.ends_with("Error") || is_among(PLAIN_BASES, name);
            if let Some(base) = extends.filter(|it| !is_plain(self.file.text(*it))) {
                self.name(base, None, Usage::Base, within);
            }
            self.push([part], within);
        }
    }

    /// An entry of a class or of an object.
    fn member(&mut self, member: Node<'a>, within: Within) {
        let field = |name| member.child_by_field_name(name);
        let value = if member.kind() == "method_definition" { Some(member) } else { field("value") };
        let name = field("name").or_else(|| field("key"));
        match name.zip(value.filter(|it| is_function(bare(*it).kind()))) {
            Some((name, value)) => {
                let text = self.file.text(name).trim_matches(['"', '\'']);
                let method = self.define(within.owner, (text, name), member, value);
                self.builder.definition(method).is_implicit = text.starts_with('[') || is_among(IMPLICIT, text);
            }
            // A field gets its value when the class is used.
            None => self.push([member], Within { is_loading: member.kind() != "public_field_definition", ..within }),
        }
    }

    fn declarator(&mut self, declarator: Node<'a>, within: Within) {
        let Some(target) = declarator.child_by_field_name("name") else { return };
        let value = declarator.child_by_field_name("value");
        if value.is_some_and(|value| self.required(target, value, within.owner)) {
            return;
        }
        let Some(parent) = within.namespace else { return self.push([target].into_iter().chain(value), within) };
        let mut first = None;
        for name in bound_in(target) {
            let text = self.file.text(name);
            let own = value.filter(|_| first.is_none()).unwrap_or(name);
            let index = self.define(parent, (text, name), declarator, own);
            self.builder.mention(index, first.get_or_insert(text), Usage::Now);
            self.push((name != target).then_some(target), Within::body_of(index));
        }
    }

    fn assignment(&mut self, assignment: Node<'a>, within: Within) {
        let field = |name| assignment.child_by_field_name(name);
        let Some((left, right)) = field("left").zip(field("right")) else { return };
        if within.namespace == Some(FILE) {
            let (root, names) = self.chain(left);
            let path = [&[self.file.text(root)][..], &names].concat();
            let name = left.child_by_field_name("property").unwrap_or(left);
            if self.common_export(&path, name, assignment, right) {
                return;
            }
            if let [owner, "prototype", method] | [owner, method] = path[..]
                && let Some(&owner) = self.top_level.get(owner).filter(|_| is_function(bare(right).kind()))
            {
                let definition = self.builder.definition(owner);
                definition.kind = if definition.kind == Kind::Function { Kind::Class } else { definition.kind };
                let index = self.define(owner, (method, name), assignment, right);
                return self.builder.definition(index).is_implicit = is_among(IMPLICIT, method);
            }
        }
        let holder = left.child_by_field_name("object").filter(|_| left.kind() == "subscript_expression");
        holder.into_iter().for_each(|it| self.store(it, within));
        self.push([left, right], within.inner());
    }

    fn store(&mut self, holder: Node<'a>, within: Within) {
        if holder.kind() == "identifier" && !within.is_loading {
            self.name(holder, None, Usage::Store, within);
        }
    }

    /// Notes the names that a block, a loop or a `catch` binds.
    fn bind_locals(&mut self, block: Node<'a>) {
        let has_keyword = block.child_by_field_name("kind").is_some();
        let left = block.child_by_field_name("left").filter(|_| has_keyword);
        left.or_else(|| block.child_by_field_name("parameter")).into_iter().for_each(|it| self.bind(it, block));
        for statement in parts(block).filter(|it| it.kind().ends_with("_declaration")) {
            let declarators = parts(statement).filter(|it| it.kind() == "variable_declarator");
            let is_own = |it: &Node<'a>| it.child_by_field_name("value").is_none_or(|it| self.module_in(it).is_none());
            let holders: Vec<Node> = declarators.filter(is_own).chain([statement]).collect();
            holders.iter().filter_map(|it| it.child_by_field_name("name")).for_each(|name| self.bind(name, block));
        }
    }

    fn bind(&mut self, pattern: Node<'a>, scope: Node) {
        for name in bound_in(pattern) {
            let ranges = self.locals.entry(self.file.text(name)).or_default();
            ranges.push(scope.byte_range());
        }
    }

    fn is_local(&self, name: Node) -> bool {
        // The latest are the nearest, and a name that is bound more often than this is no top-level one's too.
        let ranges = self.locals.get(self.file.text(name)).into_iter().flatten().rev().take(256);
        ranges.into_iter().any(|range| range.contains(&name.start_byte()))
    }

    /// What a run of members starts from, and their names.
    fn chain(&self, node: Node<'a>) -> (Node<'a>, Vec<&'a str>) {
        let (mut root, mut names) = (bare(node), Vec::new());
        while root.kind() == "member_expression" && names.len() < MAX_NAME_PARTS {
            let Some(object) = root.child_by_field_name("object") else { break };
            names.push(self.file.field(root, "property"));
            root = bare(object);
        }
        names.reverse();
        (root, names)
    }

    /// Mentions a name or a run of members, with one `more` after it.
    fn name(&mut self, node: Node<'a>, more: Option<&str>, usage: Usage, within: Within) {
        let (root, mut names) = self.chain(node);
        // As in `import("./cart").then(…)`, which hands the whole module on.
        if names.first() == Some(&"then") && self.module_in(root).is_some() {
            names.clear();
        }
        let (owner, is_name) =
            (if usage == Usage::Loading { FILE } else { within.owner }, root.kind().ends_with("identifier"));
        let start = match self.module_in(root) {
            Some((module, _)) => Some(self.builder.unnamed_import(owner, &module, true)),
            None => (is_name && !self.is_local(root)).then(|| self.file.text(root).to_owned()),
        };
        if let Some(start) = start {
            return self.builder.mention(owner, &[&[&*start][..], &names, more.as_slice()].concat().join("."), usage);
        }
        if usage == Usage::Mock {
            names.iter().for_each(|name| self.builder.member(owner, name, within.usage));
            more.iter().for_each(|name| self.builder.member(owner, name, usage));
        } else if matches!(usage, Usage::Now | Usage::Later | Usage::Loading) {
            names.iter().chain(&more).for_each(|name| self.builder.member(owner, name, usage));
        }
        let is_read = is_name || usage == Usage::Loading || (root.kind() == "member_expression" && names.is_empty());
        self.push((!is_read).then_some(root), within.inner());
    }
}

/// The names that a pattern or a list of parameters binds.
fn bound_in(pattern: Node<'_>) -> Vec<Node<'_>> {
    let (mut names, mut pending) = (Vec::new(), vec![pattern]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            "identifier" | "type_identifier" | "shorthand_property_identifier_pattern" => names.push(node),
            "formal_parameters" | "object_pattern" | "array_pattern" | "rest_pattern" => pending.extend(parts(node)),
            "pair_pattern" => pending.extend(node.child_by_field_name("value")),
            _ => pending.extend(node.child_by_field_name("pattern").or_else(|| node.child_by_field_name("left"))),
        }
    }
    names.reverse();
    names
}
