//! The routes of Express.

use crate::languages::bridges::routes::tree::{Call, File, METHODS, add_factories, with_braces};
use crate::syntax::Node;
use crate::syntax::ports::{HOLE, Port};
use crate::syntax::symbols::Names;

/// A call further down a chain is passed over.
const MAX_CHAIN: usize = 100;

pub fn ports(file: &File, names: &Names) -> Vec<Port> {
    let mut ports = Vec::new();
    for call in &file.calls {
        if makes_router(call) {
            let name = file.target(call.node).map(|name| file.variable(call.owner, name));
            ports.extend(name.map(|name| Port::Router { name, prefix: String::new() }));
        } else if call.name == "use" {
            ports.extend(mounts(file, names, call).into_iter().flatten());
        } else {
            ports.extend(route(file, call));
        }
    }
    add_factories(&mut ports);
    ports
}

fn makes_router(call: &Call) -> bool {
    matches!(call.name, "express" | "Router")
}

/// The router that a chain of calls begins with, and the path of a `.route(…)` in the chain.
pub fn router_of<'a>(file: &File<'a>, call: &Call<'a>) -> Option<(String, Option<Node<'a>>)> {
    let (mut start, mut path) = (call.receiver?, None);
    for _ in 0..MAX_CHAIN {
        let Some(before) = file.call(start, call.owner) else { break };
        path = path.or(before.arguments.first().copied().filter(|_| before.name == "route"));
        start = before.receiver?;
    }
    let name = file.path(start)?;
    let values = file.values(call.owner, name);
    let is_made = values.iter().any(|it| file.call(*it, call.owner).is_some_and(|it| makes_router(&it)));
    // One that is imported or handed in can be told from a client only by its name.
    let is_named = values.is_empty() && (matches!(name, "app" | "server") || name.to_lowercase().ends_with("router"));
    (is_made || is_named).then(|| (file.variable(call.owner, name), path))
}

fn route<'a>(file: &File<'a>, call: &Call<'a>) -> Option<Port> {
    let methods =
        METHODS.contains(&call.name).then(|| vec![call.name.into()]).or((call.name == "all").then(Vec::new))?;
    let (router, chained) = router_of(file, call)?;
    let (path, handlers) = chained
        .map(|path| (path, &call.arguments[..]))
        .or_else(|| call.arguments.split_first().map(|(path, rest)| (*path, rest)))?;
    let path =
        Some(file.string(path, call.owner)).filter(|it| it.starts_with(['/', '*', HOLE]) && !handlers.is_empty())?;
    let handlers =
        handlers.iter().map(|it| file.path(*it).map(String::from)).collect::<Option<_>>().unwrap_or_default();
    Some(Port::Route { scope: 0, router, methods, path: with_braces(&path), handlers })
}

/// Any argument may be a router. Those that turn out to be middleware lead to none.
fn mounts<'a>(file: &File<'a>, names: &Names, call: &Call<'a>) -> Option<Vec<Port>> {
    let (outer, _) = router_of(file, call)?;
    let first = Some(file.string(*call.arguments.first()?, call.owner));
    let prefix = first.filter(|it| it.contains('/')).unwrap_or_default();
    let inner = |node: Node<'a>| match file.call(node, call.owner) {
        Some(load) if load.name == "require" => {
            let module = file.string(*load.arguments.first()?, call.owner);
            Some(names.imports.iter().find(|it| it.module == module)?.bound.clone())
        }
        Some(factory) => Some(file.path(factory.node.child_by_field_name("function")?)?.to_owned()),
        None => Some(file.variable(call.owner, file.path(node)?)),
    };
    let mount =
        |inner| Port::Mount { scope: 0, outer: outer.clone(), prefix: with_braces(&prefix), inner, replaces: false };
    Some(call.arguments.iter().filter_map(|it| inner(*it)).map(mount).collect())
}
