//! The functions, methods, types and values that a file declares, and what each of them names.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::file::File;
use crate::syntax::symbols::{Blindness, Builder, EVERY_NAME, FILE, Kind, OWN_NAME, Symbols, Usage};
use crate::syntax::{Node, Places, parts, span, walk};

/// What stands for a file's own package where a module is named.
pub const OWN_PACKAGE: &str = ".";

/// No name of interest has more parts, and the limit keeps very long chains from taking quadratic time.
const MAX_NAME_PARTS: usize = 12;
/// The methods through which the standard library uses a value.
const IMPLICIT: &str = "String GoString Format Error Unwrap Is As Len Less Swap Push Pop Read Write Close Seek ReadAt \
    WriteAt ReadFrom WriteTo ServeHTTP RoundTrip Scan Value Set LogValue Handle Enabled Open MarshalJSON UnmarshalJSON \
    MarshalText UnmarshalText MarshalBinary UnmarshalBinary MarshalXML UnmarshalXML MarshalYAML UnmarshalYAML";

struct Reader<'f, 'a> {
    file: &'f File<'a>,
    builder: Builder,
    /// By the node of each local binding that has been asked about.
    extents: FxHashMap<usize, Range<usize>>,
}

pub fn of(file: &File, places: &Places) -> Symbols {
    let mut reader = Reader { file, builder: Builder::new(), extents: FxHashMap::default() };
    reader.builder.import(FILE, EVERY_NAME, OWN_PACKAGE, None);
    for &item in &file.items {
        match item.kind() {
            "function_declaration" | "method_declaration" => reader.function(item),
            "import_declaration" => walk(item, &mut |node| reader.import(node)),
            "type_declaration" | "var_declaration" | "const_declaration" => {
                let lists =
                    parts(item).map(|it| if it.kind().ends_with("_list") { parts(it).collect() } else { vec![it] });
                lists.flatten().for_each(|spec| reader.spec(spec));
            }
            _ => {}
        }
    }
    reader.builder.match_scopes(&places.scopes);
    reader.builder.finish()
}

impl<'a> Reader<'_, 'a> {
    fn import(&mut self, spec: Node<'a>) {
        let Some(path) = spec.child_by_field_name("path") else { return };
        let bound = match spec.child_by_field_name("name").map(|it| self.file.text(it)) {
            Some(".") => EVERY_NAME,
            name => name.unwrap_or(OWN_NAME),
        };
        self.builder.import(FILE, bound, self.file.text(path).trim_matches(['"', '`']), None);
    }

    fn function(&mut self, function: Node<'a>) {
        let Some(name) = function.child_by_field_name("name") else { return };
        let (text, mut receiver) = (self.file.text(name), None);
        if let Some(list) = function.child_by_field_name("receiver") {
            walk(list, &mut |it| receiver = receiver.or((it.kind() == "type_identifier").then(|| self.file.text(it))));
        }
        let owner = self.builder.define(FILE, Kind::Function, text, span(function, name));
        let definition = self.builder.definition(owner);
        definition.receiver = receiver.map(String::from);
        definition.is_implicit = match receiver {
            Some(_) => IMPLICIT.split(' ').any(|it| it == text),
            None => matches!(text, "init" | "TestMain"),
        };
        if text == "main" && receiver.is_none() {
            self.builder.blind(owner, name, Blindness::Program);
        }
        let signature = function.child_by_field_name("parameters").map_or("", |it| self.file.text(it));
        self.read(owner, parts(function).filter(|it| *it != name), false, signature.contains("testing."));
    }

    fn spec(&mut self, spec: Node<'a>) {
        let names: Vec<Node> = spec.children_by_field_name("name").filter(Node::is_named).collect();
        let kind = if spec.kind().starts_with("type_") { Kind::Class } else { Kind::Value };
        for &name in &names {
            let owner = self.builder.define(FILE, kind, self.file.text(name), span(spec, name));
            if name == names[0] {
                self.read(owner, parts(spec).filter(|it| !names.contains(it)), true, false);
            } else {
                self.builder.mention(owner, self.file.text(names[0]), Usage::Now);
            }
        }
    }

    fn read(&mut self, owner: u32, nodes: impl Iterator<Item = Node<'a>>, is_loading: bool, is_test: bool) {
        let mut pending: Vec<(Node, Usage)> = nodes.map(|node| (node, Usage::Now)).collect();
        while let Some((node, usage)) = pending.pop() {
            let field = |name| node.child_by_field_name(name);
            match node.kind() {
                "identifier" | "type_identifier" | "selector_expression" => {
                    pending.extend(self.name(owner, node, usage).map(|rest| (rest, usage)));
                    continue;
                }
                "qualified_type" => {
                    self.builder.mention(owner, &self.file.text(node).split_whitespace().collect::<String>(), usage);
                    continue;
                }
                // A test that assigns to a package's variable replaces it.
                "assignment_statement" if is_test => {
                    for target in field("left").into_iter().flat_map(parts) {
                        pending.extend(self.name(owner, target, Usage::Mock).map(|rest| (rest, usage)));
                    }
                    pending.extend(field("right").map(|it| (it, usage)));
                    continue;
                }
                // The keys of a struct's literal are fields.
                "composite_literal"
                    if field("type").is_some_and(|it| matches!(it.kind(), "type_identifier" | "qualified_type")) =>
                {
                    let entries = field("body").into_iter().flat_map(parts);
                    let values = entries.map(|it| {
                        it.child_by_field_name("value").filter(|_| it.kind() == "keyed_element").unwrap_or(it)
                    });
                    pending.extend(values.chain(field("type")).map(|it| (it, usage)));
                    continue;
                }
                "call_expression" => {
                    field("function").into_iter().for_each(|it| self.call(owner, it, is_loading && usage == Usage::Now))
                }
                _ => {}
            }
            let usage = if node.kind() == "func_literal" { Usage::Later } else { usage };
            pending.extend(parts(node).map(|part| (part, usage)));
        }
    }

    fn call(&mut self, owner: u32, callee: Node<'a>, is_loading: bool) {
        if is_loading {
            self.name(FILE, callee, Usage::Loading);
        }
        let method = callee.child_by_field_name("field").map_or("", |it| self.file.text(it));
        let is_imported = |path| self.file.imports.iter().any(|(_, it)| *it == path);
        let is_computed = match method {
            "MethodByName" | "Method" => is_imported("reflect"),
            "Lookup" => is_imported("plugin"),
            // The brackets of `New[Cart]()` hold a type, and those of `handlers[name]()` a value.
            _ => callee.child_by_field_name("index").is_some_and(|index| {
                let first = std::iter::successors(Some(index), |it| it.named_child(0)).last().unwrap_or(index);
                index.kind().ends_with("literal") || self.is_local(first)
            }),
        };
        if is_computed {
            self.builder.blind(owner, callee, Blindness::Dispatch);
        }
    }

    /// Mentions a name or a run of selectors. Returns what that starts from, unless it is a name.
    fn name(&mut self, owner: u32, node: Node<'a>, usage: Usage) -> Option<Node<'a>> {
        let (mut root, mut names) = (node, Vec::new());
        while root.kind() == "selector_expression" && names.len() < MAX_NAME_PARTS {
            names.push(self.file.text(root.child_by_field_name("field")?));
            root = root.child_by_field_name("operand")?;
        }
        let is_name = root.kind().ends_with("identifier");
        if is_name && !self.is_local(root) {
            names.push(self.file.text(root));
            names.reverse();
            self.builder.mention(owner, &names.join("."), usage);
        } else {
            names.iter().for_each(|name| self.builder.member(owner, name, usage));
        }
        (!is_name).then_some(root)
    }

    fn is_local(&mut self, name: Node) -> bool {
        let locals = if name.kind() == "identifier" { self.file.locals(name) } else { &[] };
        let earlier = &locals[..locals.partition_point(|it| it.start_byte() <= name.start_byte())];
        let mut extent = |binding: Node| self.extents.entry(binding.id()).or_insert_with(|| extent(binding)).clone();
        earlier.iter().rev().take(4).any(|&binding| binding == name || extent(binding).contains(&name.start_byte()))
    }
}

/// The bytes in which a name means this binding. In `total := total()`, the second name is still the outer one.
fn extent(binding: Node) -> Range<usize> {
    let is_scope = |it: &Node| {
        matches!(it.kind(), "block" | "func_literal" | "function_declaration" | "method_declaration")
            || it.kind().ends_with("_statement")
    };
    let mut around = std::iter::successors(binding.parent(), Node::parent);
    let Some(declaration) = around.find(|it| it.kind() != "expression_list") else { return 0..0 };
    // A type switch binds its name itself.
    if declaration.kind() == "type_switch_statement" {
        return binding.end_byte()..declaration.end_byte();
    }
    around.find(is_scope).map_or(0..0, |scope| declaration.end_byte()..scope.end_byte())
}
