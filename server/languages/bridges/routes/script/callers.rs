//! Gives a request to the exports that can make it, so that a file of many calls ties no importer to all of them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::requests::Request;
use crate::syntax::ports::Port;
use crate::syntax::symbols::{FILE, Names};
use crate::syntax::{Facts, Places, Role, Scope, Span};

/// Begins the symbol of a scope that holds an export's requests.
const MARK: &str = "requests of ";

/// The scopes that hold the requests which an export can make.
pub fn scopes_of_export<'a>(facts: &'a Facts, name: &'a str) -> impl Iterator<Item = u32> + 'a {
    let exports = (0..facts.scopes.len() as u32)
        .rev()
        .map_while(|it| Some((it, facts.scopes[it as usize].symbol.strip_prefix(MARK)?)));
    // A name that the file does not list is `*`, or part of what CommonJS offers as a whole.
    let is_listed = facts.exports.iter().any(|it| it == name);
    exports.filter(move |(_, own)| *own == name || !is_listed).map(|(scope, _)| scope)
}

/// Adds a scope for each export that can make a request. What the file's own statements can make is the file's.
pub fn place(requests: Vec<Request>, facts: &mut Facts, places: &mut Places) -> Vec<Port> {
    let names = places.symbols.names.clone();
    let users = if requests.is_empty() { FxHashMap::default() } else { users(&names) };
    let mut exported: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for (name, path) in names.exports.iter().flatten() {
        exported.entry(root(path)).or_default().push(name);
    }
    let (mut ports, mut scopes, mut known) = (Vec::new(), BTreeMap::new(), FxHashMap::default());
    for Request { owner, client, method, url } in &requests {
        let own = known.entry(owner).or_insert_with(|| {
            let callers = callers(&users, owner);
            let exports: BTreeSet<&str> = callers.iter().filter_map(|it| exported.get(it)).flatten().copied().collect();
            if callers.contains("") || exports.is_empty() {
                return vec![0];
            }
            let scope = |export: &str| {
                *scopes.entry(export.to_owned()).or_insert_with(|| {
                    facts.scopes.push(Scope {
                        symbol: format!("{MARK}{export}"),
                        role: Role::Helper,
                        ..Scope::default()
                    });
                    places.scopes.push(Span::default());
                    facts.scopes.len() as u32 - 1
                })
            };
            exports.into_iter().map(scope).collect()
        });
        let port = |&scope| Port::Request { scope, client: client.clone(), method: method.clone(), url: url.clone() };
        ports.extend(own.iter().map(port));
    }
    ports
}

/// For each name, the definitions at the top level that mention it. The file and its tests have the empty name.
fn users(names: &Names) -> FxHashMap<&str, BTreeSet<&str>> {
    let mut users: FxHashMap<&str, BTreeSet<&str>> = FxHashMap::default();
    for (definition, index) in names.definitions.iter().zip(0..) {
        let top = names.outwards(index).take_while(|it| *it != FILE).last().map(|it| &names.definitions[it as usize]);
        let top = top.filter(|it| it.scope.is_none()).map_or("", |it| &it.name);
        for (path, _) in &definition.mentions {
            users.entry(root(&names.paths[*path as usize])).or_default().insert(top);
        }
    }
    users
}

/// The owner, and all that lead to it.
fn callers<'a>(users: &FxHashMap<&'a str, BTreeSet<&'a str>>, owner: &'a str) -> BTreeSet<&'a str> {
    let (mut found, mut pending) = (BTreeSet::from([owner]), vec![owner]);
    while let Some(name) = pending.pop().filter(|name| !name.is_empty()) {
        pending.extend(users.get(name).into_iter().flatten().filter(|user| found.insert(user)));
    }
    found
}

fn root(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}
