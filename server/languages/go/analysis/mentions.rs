//! The names that a declaration takes from outside itself, and what it does with each.

use rustc_hash::FxHashMap;

use super::file::File;
use crate::syntax::declarations::{Mention, Mentions, Use};
use crate::syntax::{Node, parts};

enum Step<'a> {
    Read(Node<'a>, Use),
    Bind(Vec<Node<'a>>),
    Open,
    Close,
    /// Enters or leaves a function literal, which may be called at any time.
    Depth(i32),
}

struct Reader<'f, 'a> {
    file: &'f File<'a>,
    found: Mentions,
    /// How many of the open blocks bind each name.
    locals: FxHashMap<&'a str, usize>,
    blocks: Vec<Vec<&'a str>>,
    /// Above zero in code that may run while the tests do.
    depth: i32,
    /// What follows the last dot of the latest call.
    callee: Option<Node<'a>>,
}

/// With `is_early`, the nodes are evaluated before the first test or after the last.
pub fn of<'a>(file: &File<'a>, nodes: &[Node<'a>], is_early: bool) -> Mentions {
    let (found, locals, blocks) = Default::default();
    let mut reader = Reader { file, found, locals, blocks, depth: i32::from(!is_early), callee: None };
    let mut pending: Vec<Step> = nodes.iter().rev().map(|&node| Step::Read(node, Use::Pass)).collect();
    while let Some(step) = pending.pop() {
        match step {
            Step::Read(node, usage) => pending.extend(reader.read(node, usage).into_iter().rev()),
            Step::Bind(names) => reader.bind(names),
            Step::Open => reader.blocks.push(Vec::new()),
            Step::Close => reader.close(),
            Step::Depth(change) => reader.depth += change,
        }
    }
    let mut found = reader.found;
    found.names.sort_unstable();
    found.names.dedup();
    found.members.sort_unstable();
    found.members.dedup();
    found
}

pub fn field<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name).filter(Node::is_named).collect()
}

fn each<'a>(nodes: impl IntoIterator<Item = Node<'a>>, usage: Use) -> Vec<Step<'a>> {
    nodes.into_iter().map(|node| Step::Read(node, usage)).collect()
}

fn chain<'a, const N: usize>(lists: [Vec<Step<'a>>; N]) -> Vec<Step<'a>> {
    lists.into_iter().flatten().collect()
}

impl<'a> Reader<'_, 'a> {
    fn bind(&mut self, names: Vec<Node<'a>>) {
        let Some(block) = self.blocks.last_mut() else { return };
        for name in names.into_iter().map(|it| self.file.text(it)) {
            *self.locals.entry(name).or_default() += 1;
            block.push(name);
        }
    }

    fn close(&mut self) {
        for name in self.blocks.pop().unwrap_or_default() {
            self.locals.entry(name).and_modify(|count| *count -= 1);
        }
    }

    fn is_outer(&self, node: Node) -> bool {
        let name = self.file.text(node);
        name != "_" && self.locals.get(name).is_none_or(|count| *count == 0)
    }

    fn mention(&mut self, name: Node, member: Option<Node<'a>>, usage: Use) {
        let is_callee = member.is_some() && member == self.callee;
        let (name, member) = (self.file.text(name).into(), member.map(|it| self.file.text(it).into()));
        self.found.names.push(Mention { name, member, usage, is_callee, is_early: self.depth == 0 });
    }

    /// Returns what to do next, in order.
    fn read(&mut self, node: Node<'a>, usage: Use) -> Vec<Step<'a>> {
        let read = |name, usage| each(field(node, name), usage);
        let has_token = |token: &str| node.children().any(|it| it.kind() == token);
        let bind = |name| vec![Step::Bind(field(node, name).into_iter().flat_map(parts).collect())];
        let without = |name| each(parts(node).filter(|it| !field(node, name).contains(it)), Use::Pass);
        match node.kind() {
            "identifier" | "type_identifier" => {
                if self.is_outer(node) {
                    self.mention(node, None, usage);
                }
                Vec::new()
            }
            "qualified_type" => {
                field(node, "package").into_iter().for_each(|it| self.mention(it, field(node, "name").pop(), usage));
                Vec::new()
            }
            "selector_expression" => self.selector(node, usage),
            "call_expression" => self.call(node),
            "interpreted_string_literal" | "raw_string_literal" => {
                self.found.restarts |= self.file.text(node).contains("test.run");
                Vec::new()
            }
            "expression_list" | "parenthesized_expression" => each(parts(node), usage),
            "binary_expression" => each(parts(node), Use::Look),
            "unary_expression" if has_token("&") || has_token("<-") => read("operand", Use::Write),
            "unary_expression" => read("operand", usage),
            "index_expression" if usage > Use::Pass => chain([read("operand", usage), read("index", Use::Look)]),
            "index_expression" => each(parts(node), Use::Look),
            "inc_statement" | "dec_statement" => each(parts(node), Use::Write),
            "assignment_statement" => chain([read("left", Use::Write), read("right", Use::Pass)]),
            "short_var_declaration" => chain([read("right", Use::Pass), bind("left")]),
            "range_clause" | "receive_statement" if has_token(":=") => chain([read("right", Use::Look), bind("left")]),
            "range_clause" | "receive_statement" => chain([read("left", Use::Write), read("right", Use::Look)]),
            "var_spec" | "const_spec" => chain([without("name"), vec![Step::Bind(field(node, "name"))]]),
            "parameter_declaration" | "variadic_parameter_declaration" => read("type", Use::Pass),
            "function_declaration" | "method_declaration" => self.function(node),
            "func_literal" => chain([vec![Step::Depth(1)], self.function(node), vec![Step::Depth(-1)]]),
            "type_switch_statement" => {
                let head = [field(node, "initializer"), field(node, "value")].concat();
                let cases: Vec<Node> = parts(node).filter(|it| it.kind().ends_with("_case")).collect();
                // The name is not yet bound in the types of a case.
                let types = cases.iter().flat_map(|&it| field(it, "type"));
                let before = each(head.into_iter().chain(types), Use::Pass);
                chain([vec![Step::Open], before, bind("alias"), each(cases, Use::Pass), vec![Step::Close]])
            }
            "block"
            | "if_statement"
            | "for_statement"
            | "expression_switch_statement"
            | "expression_case"
            | "type_case"
            | "default_case"
            | "communication_case" => chain([vec![Step::Open], each(parts(node), Use::Pass), vec![Step::Close]]),
            _ => each(parts(node), Use::Pass),
        }
    }

    fn function(&self, node: Node<'a>) -> Vec<Step<'a>> {
        let lists = ["receiver", "parameters", "result"].map(|name| field(node, name)).concat();
        let parameters = lists.iter().filter(|it| it.kind() == "parameter_list").flat_map(|&it| parts(it));
        let bound = Step::Bind(parameters.flat_map(|it| field(it, "name")).collect());
        let signature = each(field(node, "type_parameters").into_iter().chain(lists), Use::Pass);
        chain([signature, vec![Step::Open, bound], each(field(node, "body"), Use::Pass), vec![Step::Close]])
    }

    fn selector(&mut self, node: Node<'a>, usage: Use) -> Vec<Step<'a>> {
        let Some((operand, member)) = field(node, "operand").pop().zip(field(node, "field").pop()) else {
            return Vec::new();
        };
        self.found.reflects |= self.file.text(member) == "MethodByName";
        self.found.restarts |= matches!(self.file.member(node), Some(("os", "Args" | "Executable")))
            && self.file.imports.iter().any(|(_, path)| matches!(*path, "os/exec" | "syscall"));
        if operand.kind() == "identifier" && self.is_outer(operand) {
            self.mention(operand, Some(member), usage);
            return Vec::new();
        }
        self.found.members.push(self.file.text(member).into());
        vec![Step::Read(operand, usage)]
    }

    fn call(&mut self, node: Node<'a>) -> Vec<Step<'a>> {
        let arguments: Vec<Node> = field(node, "arguments").into_iter().flat_map(parts).collect();
        let Some(callee) = field(node, "function").pop() else { return each(arguments, Use::Pass) };
        self.callee = field(callee, "field").pop();
        let method = self.callee.map_or("", |it| self.file.text(it));
        self.found.reflects |= matches!((method, arguments.len()), ("Method", 1) | ("Methods", 0));
        let first = match self.file.text(callee) {
            "len" | "cap" => Use::Look,
            "delete" | "clear" | "copy" | "close" => Use::Write,
            _ => Use::Pass,
        };
        let (head, rest) = arguments.split_at(arguments.len().min(1));
        let types = each(field(node, "type_arguments"), Use::Pass);
        let callee = Step::Read(callee, if method.is_empty() { Use::Look } else { Use::Call });
        chain([vec![callee], types, each(head.to_vec(), first), each(rest.to_vec(), Use::Pass)])
    }
}
