//! Divides a script into the bodies of its functions, its literal constants and defaults, and its tests.
//!
//! A body is named by the way to it, as in `Cart.add`, `handlers.save` and `outer.inner`. One without a name of its own
//! is numbered within the body around it, as in `outer.<1>`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::bindings::is_type;
use super::definitions::{self, Definitions};
use super::literals::depth;
use super::values::{File, bare, declared, is_function};
use super::words;
use crate::languages::js::names::is_among;
use crate::syntax::{Capture, Cut, Cuts, Match, Node, SectionKind, parts, span, walk};

/// A compiler moves these calls out of a function, or checks them, whether or not it is called.
const HOISTED: &str = "import glob globEager mock unmock hoisted";
/// Names grow with the depth. A function that is deeper still is part of the one around it.
const MAX_DEPTH: usize = 24;

pub fn of<'a>(file: &File<'a>, matches: &[Match<'a>]) -> Cuts<'a> {
    let definitions = definitions::of(file, matches);
    let mut cuts = words::of(file, &definitions);
    cuts.residue.extend(hoisted(file, matches));
    cuts.cuts.extend(constants(file).chain(bodies(file, &definitions)));
    cuts.cuts.extend(definitions.cuts);
    cuts
}

fn hoisted(file: &File, matches: &[Match]) -> Vec<u8> {
    let (mut tokens, mut resume) = (Vec::new(), 0);
    for call in matches.iter().filter(|it| it.capture == Capture::Call).map(|it| it.node) {
        if call.start_byte() >= resume && is_among(HOISTED, file.callee(call)) {
            resume = call.end_byte();
            walk(call, &mut |node| {
                if node.is_leaf() && node.kind() != "comment" {
                    tokens.extend(file.text(node).bytes().filter(|&byte| byte != b'\r').chain([0]));
                }
            });
        }
    }
    tokens
}

fn constants<'a>(file: &File<'a>) -> impl Iterator<Item = Cut<'a>> {
    let statements = parts(file.root).filter(|it| !it.has_error()).map(declared);
    statements.filter(|it| it.kind() == "lexical_declaration").flat_map(parts).filter_map(|declarator| {
        let name = declarator.child_by_field_name("name").filter(|it| it.kind() == "identifier")?;
        let node = declarator.child_by_field_name("value").filter(|value| depth(file, *value).is_some())?;
        let (definition, name) = (span(declarator, name), file.text(name).into());
        Some(Cut { kind: SectionKind::Value, name, node, definition, residue: Vec::new() })
    })
}

/// Where a node is.
#[derive(Clone, Default)]
struct Place<'a> {
    /// The names of the functions, classes and objects around it.
    path: Rc<str>,
    /// The name of the body or the suite around it.
    owner: Rc<str>,
    depth: usize,
    label: Option<Label<'a>>,
}

/// The name that an expression is given.
#[derive(Clone)]
struct Label<'a> {
    text: String,
    name: Node<'a>,
    definition: Node<'a>,
}

fn bodies<'a>(file: &File<'a>, definitions: &Definitions) -> Vec<Cut<'a>> {
    let (mut cuts, mut counts) = (Vec::new(), FxHashMap::<Rc<str>, u32>::default());
    // What does not parse is hashed as its bytes, and a template as one token.
    let mut pending: Vec<_> = parts(file.root).filter(|it| !it.has_error()).map(|it| (it, Place::default())).collect();
    pending.reverse();
    while let Some((node, mut place)) = pending.pop() {
        let kind = node.kind();
        // Most nodes are short, and hold no function.
        let is_plain =
            node.byte_range().len() < 200 && !file.source[node.byte_range()].iter().any(|it| b">{".contains(it));
        if is_plain || kind == "template_string" || is_type(kind) || definitions.tests.contains(&node.id()) {
            continue;
        }
        let given = place.label.take();
        let own = || label(file, node, node.child_by_field_name("name")?);
        let mut offer = None;
        match kind {
            _ if place.depth > MAX_DEPTH => continue,
            _ if is_function(kind) && definitions.suites.contains_key(&node.id()) => {
                place.owner = definitions.suites[&node.id()].as_str().into();
            }
            _ if is_function(kind) => {
                let label = if kind.ends_with("declaration") { own() } else { given.or_else(own) };
                let name = match &label {
                    Some(label) => joined(&place.path, &label.text),
                    None => {
                        let count = counts.entry(place.owner.clone()).and_modify(|it| *it += 1).or_insert(1);
                        joined(&place.owner, &format!("<{count}>"))
                    }
                };
                cuts.extend(function(file, node, &name, label.as_ref()));
                let path = if label.is_some() { name.clone() } else { place.path };
                place = Place { path, owner: name, depth: place.depth + 1, label: None };
            }
            "class" | "class_declaration" | "abstract_class_declaration" | "object" | "internal_module" => {
                if let Some(label) = own().or(given.filter(|it| kind != "object" || it.text != "default")) {
                    (place.path, place.depth) = (joined(&place.path, &label.text), place.depth + 1);
                }
            }
            "parenthesized_expression" | "as_expression" | "satisfies_expression" | "arguments" => place.label = given,
            // As in `const Button = memo(() => …)`.
            "call_expression" if place.owner.is_empty() => offer = node.child_by_field_name("arguments").zip(given),
            _ => offer = offered(file, node),
        }
        let first = pending.len();
        pending.extend(parts(node).map(|part| {
            let label = offer.take_if(|(value, _)| *value == part).map(|(_, label)| label);
            (part, Place { label: label.or_else(|| place.label.clone()), ..place.clone() })
        }));
        pending[first..].reverse();
    }
    cuts
}

fn function<'a>(file: &File<'a>, node: Node<'a>, name: &str, label: Option<&Label>) -> Vec<Cut<'a>> {
    let definition = match label {
        Some(label) => span(label.definition, label.name),
        None => span(node, node.descendants().find(Node::is_leaf).unwrap_or(node)),
    };
    let cut = |kind, node| Cut { kind, name: name.into(), node, definition, residue: Vec::new() };
    let parameters = node.child_by_field_name("parameters").into_iter().flat_map(parts);
    let defaults = parameters.filter_map(|it| it.child_by_field_name("value")).filter(|it| depth(file, *it).is_some());
    let body = node.child_by_field_name("body").map(|body| cut(SectionKind::Body, body));
    defaults.map(|value| cut(SectionKind::Default, value)).chain(body).collect()
}

/// The part of the node that it gives a name to.
fn offered<'a>(file: &File<'a>, node: Node<'a>) -> Option<(Node<'a>, Label<'a>)> {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        "variable_declarator" | "public_field_definition" => {
            Some((field("value")?, label(file, node, field("name")?)?))
        }
        "pair" => Some((field("value")?, label(file, node, field("key")?)?)),
        "export_statement" => {
            let name = node.children().find(|it| it.kind() == "default")?;
            let value = field("value").filter(|value| bare(*value).child_by_field_name("name").is_none())?;
            Some((value, Label { text: "default".into(), name, definition: node }))
        }
        "assignment_expression" => {
            let (target, value) = (field("left")?, field("right")?);
            let mut label = label(file, node, target.child_by_field_name("property").unwrap_or(target))?;
            if let Some(class) = file.field(target, "object").strip_suffix(".prototype") {
                label.text = format!("{class}.{}", label.text);
            } else if file.text(target) == "module.exports" {
                label.text = "default".into();
                return bare(value).child_by_field_name("name").is_none().then_some((value, label));
            }
            Some((value, label))
        }
        _ => None,
    }
}

fn label<'a>(file: &File<'a>, definition: Node<'a>, name: Node<'a>) -> Option<Label<'a>> {
    let is_plain = name.kind().ends_with("identifier") || name.kind() == "string";
    is_plain.then(|| Label { text: file.key(name), name, definition })
}

fn joined(outer: &str, name: &str) -> Rc<str> {
    if outer.is_empty() { name.into() } else { format!("{outer}.{name}").into() }
}
