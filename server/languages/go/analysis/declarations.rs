//! Divides a file into the declarations that count only for the tests that reach them, and the shell that counts for all.
//!
//! The shell keeps the imports, the directives, all that runs at the start, and the signatures of methods, which decide
//! what a type implements.

use std::sync::Arc;

use super::file::File;
use super::mentions::{self, field};
use super::{GoGrammar, role, variables};
use crate::model::Digest;
use crate::syntax::declarations::{Declaration, Kind};
use crate::syntax::{Cut, Grammar, Node, Role, SectionKind, parts, span, walk};

/// A declaration of one of these names changes the meaning of code that did not lead to it before.
const PREDECLARED: &str = "any append bool byte cap clear close comparable complex complex128 complex64 copy delete \
    error false float32 float64 imag int int16 int32 int64 int8 iota len make max min new nil panic print println real \
    recover rune string true uint uint16 uint32 uint64 uint8 uintptr";

struct Divider<'f, 'a> {
    file: &'f File<'a>,
    /// Each with the node that its hash covers.
    found: Vec<(Declaration, Node<'a>)>,
    /// How many variables so far run code for their values.
    computed: usize,
}

/// Nothing if the file did not parse in full.
pub fn of(file: &File) -> Option<Arc<[Declaration]>> {
    (!file.root.has_error()).then(|| divide(file).into_iter().map(|(declaration, _)| declaration).collect())
}

/// The outline keeps what each declaration mentions, so it changes whenever a test may come to reach something else.
pub fn cuts<'a>(file: &File<'a>) -> Vec<Cut<'a>> {
    let all = if file.root.has_error() { Vec::new() } else { divide(file) };
    let cut = |(declaration, node): (Declaration, Node<'a>)| {
        let residue = Digest::of_value(&declaration).0.to_vec();
        let name = declaration.body?;
        let cut = |kind, residue| Cut { kind, name: name.clone(), node, definition: span(node, node), residue };
        Some([cut(SectionKind::Test, Vec::new()), cut(SectionKind::Body, residue)])
    };
    all.into_iter().filter_map(cut).flatten().collect()
}

fn divide<'a>(file: &File<'a>) -> Vec<(Declaration, Node<'a>)> {
    let mut divider = Divider { file, found: Vec::new(), computed: 0 };
    let mut directives = Vec::new();
    for item in file.root.named_children() {
        let (first, is_group) =
            (divider.found.len(), !matches!(item.kind(), "function_declaration" | "method_declaration"));
        if is_group {
            walk(item, &mut |node| directives.extend(directive(file, node)));
        }
        match item.kind() {
            "comment" => continue,
            "function_declaration" | "method_declaration" => divider.function(item),
            _ => divider.group(item),
        }
        // Only its place says which declaration a directive is for.
        for text in directives.drain(..) {
            for (declaration, _) in &mut divider.found[first..] {
                declaration.body = None;
                declaration.is_root |= text.starts_with("//export ") || text.starts_with("//go:wasmexport ");
            }
        }
    }
    for at in memchr::memmem::find_iter(file.source, "//go:linkname") {
        let line = file.source[at..].split(|&byte| byte == b'\n').next().unwrap_or_default();
        let line = String::from_utf8_lossy(line);
        let names = line.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty()).skip(2);
        let link = Declaration { kind: Kind::Link, names: names.map(Into::into).collect(), ..Declaration::default() };
        divider.found.push((Declaration { is_root: true, ..link }, file.root));
    }
    divider.found
}

fn directive<'a>(file: &File<'a>, node: Node) -> Option<&'a str> {
    (node.kind() == "comment").then(|| file.text(node)).filter(|text| GoGrammar.is_directive(text.as_bytes(), 0))
}

impl<'a> Divider<'_, 'a> {
    fn add(&mut self, mut declaration: Declaration, node: Node<'a>) {
        let is_predeclared = |name: &String| PREDECLARED.split(' ').any(|it| it == name);
        let is_method = matches!(declaration.kind, Kind::Method(_));
        declaration.is_root |= !is_method && declaration.names.iter().any(is_predeclared);
        // An alias can give its methods to another type.
        declaration.body.take_if(|_| declaration.is_root || declaration.kind == Kind::Alias);
        self.found.push((declaration, node));
    }

    fn function(&mut self, item: Node<'a>) {
        let Some(name) = field(item, "name").pop() else { return };
        let (text, mut owner) = (self.file.text(name), None);
        for receiver in field(item, "receiver") {
            walk(receiver, &mut |node| {
                owner = owner.or((node.kind() == "type_identifier").then(|| self.file.text(node)))
            });
        }
        let is_root = owner.is_none() && (text == "init" || role(self.file, item, name) == Some(Role::Hook));
        let (kind, body, node) = match (owner, field(item, "body").pop()) {
            (Some(owner), body) => (Kind::Method(owner.into()), body.map(|_| format!("{owner}.{text}")), body),
            (None, _) => (Kind::Function, Some(text.into()), None),
        };
        let mentions = mentions::of(self.file, &[item], is_root);
        self.add(Declaration { kind, body, names: vec![text.into()], is_root, mentions }, node.unwrap_or(item));
    }

    fn group(&mut self, item: Node<'a>) {
        let inner =
            parts(item).flat_map(|it| if it.kind() == "var_spec_list" { parts(it).collect() } else { vec![it] });
        let is_spec = |it: &Node| matches!(it.kind(), "type_spec" | "type_alias" | "const_spec" | "var_spec");
        let specs: Vec<Node> = inner.filter(is_spec).collect();
        // A constant's value may depend on its place in the list.
        let is_counted = |spec: &Node| field(*spec, "value").is_empty() || self.file.text(*spec).contains("iota");
        if specs.len() == 1 || (item.kind() == "const_declaration" && specs.iter().any(is_counted)) {
            self.specs(&specs, item);
        } else {
            specs.iter().for_each(|&spec| self.specs(&[spec], spec));
        }
    }

    fn specs(&mut self, specs: &[Node<'a>], node: Node<'a>) {
        let (file, first) = (self.file, specs[0]);
        let names: Vec<String> =
            specs.iter().flat_map(|&it| field(it, "name")).map(|it| file.text(it).into()).collect();
        let mut body = names.first().cloned();
        let kind = match first.kind() {
            "type_spec" => Kind::Type,
            "type_alias" => Kind::Alias,
            "const_spec" => Kind::Constant,
            _ => Kind::Variable(variables::changed_by(file, first)),
        };
        let is_root = first.kind() == "var_spec" && variables::runs_code(file, first);
        self.computed += usize::from(is_root);
        // A copy of another variable depends on which code has run before it is made.
        if first.kind() == "var_spec" && self.computed > 0 {
            body = body.map(|name| format!("{name} after {}", self.computed));
        }
        let read =
            specs.iter().flat_map(|&it| ["type_parameters", "type", "value"].map(|name| field(it, name)).concat());
        let mentions = mentions::of(file, &read.collect::<Vec<_>>(), false);
        self.add(Declaration { kind, body, names, is_root, mentions }, node);
    }
}
