//! The routes of axum.

use rustc_hash::FxHashMap;

use super::tree::{Call, File, METHODS, add_factories, readable, with_braces};
use crate::languages::bridges::holds;
use crate::syntax::items::Kind;
use crate::syntax::ports::Port;
use crate::syntax::{Facts, Node, Places};

struct Reader<'a, 'f> {
    file: &'f File<'a>,
    /// The router that each call in a chain of them adds to.
    chains: FxHashMap<Node<'a>, String>,
}

pub fn ports(source: &[u8], root: Node, facts: &Facts, places: &Places) -> Vec<Port> {
    if !holds(source, "Router") && !holds(source, ".route(") {
        return Vec::new();
    }
    let text = readable(source);
    let file = File::new(&text, root);
    let is_function =
        |index: &usize| facts.items.get(*index).is_some_and(|it| matches!(it.kind, Kind::Function | Kind::Method));
    let mut functions: Vec<((u32, u32), u32)> = (0..places.scopes.len())
        .filter(is_function)
        .map(|it| ((places.scopes[it].name_line, places.scopes[it].name_columns.0), it as u32))
        .collect();
    functions.sort_unstable();

    let (mut reader, mut ports) = (Reader { file: &file, chains: FxHashMap::default() }, Vec::new());
    // The last call of a chain comes first.
    for call in &file.calls {
        let start = call.node.start_position();
        let before = functions.partition_point(|(name, _)| *name <= (start.row as u32, start.column as u32));
        let scope = functions[..before].last().map_or(0, |(_, scope)| *scope);
        let own = reader.chain(call);
        if let Some(port) = reader.port(call, scope, own.clone()) {
            ports.extend([port, Port::Router { name: own, prefix: String::new() }]);
        }
    }
    add_factories(&mut ports);
    ports
}

impl<'a> Reader<'a, '_> {
    /// A chain is named after the variable that it is given to or begins with, or else by where it ends.
    fn chain(&mut self, call: &Call<'a>) -> String {
        let own = self.chains.remove(&call.node).unwrap_or_else(|| self.name_of(call.node, call.owner));
        self.chains.extend(call.receiver.map(|receiver| (receiver, own.clone())));
        own
    }

    fn name_of(&self, chain: Node<'a>, owner: &'a str) -> String {
        let start =
            self.calls(chain, owner).last().and_then(|first| first.receiver).filter(|it| it.kind() == "identifier");
        let variable = start.map(|it| self.file.text(it)).filter(|it| it.starts_with(char::is_lowercase));
        let position = || self.file.calls.partition_point(|it| it.node.start_byte() < chain.start_byte()).to_string();
        format!("{owner}/{}", self.file.target(chain).or(variable).map_or_else(position, Into::into))
    }

    /// From the last to the first.
    fn calls(&self, chain: Node<'a>, owner: &'a str) -> impl Iterator<Item = Call<'a>> {
        let call = move |node: Node<'a>| self.file.call(node, owner).filter(|_| node.kind() == "call_expression");
        std::iter::successors(call(chain), move |last| call(last.receiver?))
    }

    fn port(&self, call: &Call<'a>, scope: u32, own: String) -> Option<Port> {
        let (file, owner) = (self.file, call.owner);
        let mount = |prefix: String, inner: Node<'a>| {
            let calls: Vec<Call> = self.calls(inner, owner).collect();
            let inner = match calls.last() {
                None => file.variable(owner, file.path(inner)?),
                Some(_) if calls.iter().any(|it| matches!(it.name, "route" | "nest" | "merge")) => {
                    self.name_of(inner, owner)
                }
                Some(first) => file.variable(
                    owner,
                    file.path(first.node.child_by_field_name("function")?)?.trim_end_matches(".clone"),
                ),
            };
            Some(Port::Mount { scope, outer: own.clone(), prefix: with_braces(&prefix), inner, replaces: false })
        };
        match (call.name, &call.arguments[..]) {
            ("nest", &[prefix, inner]) => mount(file.string(prefix, owner), inner),
            ("merge", &[inner]) => mount(String::new(), inner),
            ("route", &[path, answer]) => {
                let is_answer = |it: &Call| METHODS.contains(&it.name) || it.name == "any";
                let answers: Vec<Call> = self.calls(answer, owner).filter(is_answer).collect();
                let methods = answers.iter().map(|it| (it.name != "any").then(|| it.name.to_owned()));
                let handlers = answers.iter().map(|it| Some(file.path(*it.arguments.first()?)?.to_owned()));
                Some(Port::Route {
                    scope,
                    router: own,
                    methods: methods.collect::<Option<_>>().unwrap_or_default(),
                    path: with_braces(&file.string(path, owner)),
                    handlers: handlers.collect::<Option<_>>().unwrap_or_default(),
                })
            }
            _ => None,
        }
    }
}
