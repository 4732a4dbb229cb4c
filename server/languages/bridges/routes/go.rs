//! The routes of `net/http`.

use super::tree::{Call, File, add_factories, readable};
use crate::languages::bridges::holds;
use crate::syntax::Node;
use crate::syntax::ports::{HOLE, Port};

pub fn ports(source: &[u8], root: Node) -> Vec<Port> {
    if !holds(source, ".Handle") && !holds(source, "NewServeMux") {
        return Vec::new();
    }
    let text = readable(source);
    let file = File::new(&text, root);
    let mut ports: Vec<Port> = file.calls.iter().filter_map(|call| ports_of(&file, call)).flatten().collect();
    add_factories(&mut ports);
    ports
}

fn ports_of<'a>(file: &File<'a>, call: &Call<'a>) -> Option<Vec<Port>> {
    let router = |node: Node<'a>| {
        Some(file.variable(call.owner, file.path(node.child_by_field_name("function").unwrap_or(node))?))
    };
    if call.name == "NewServeMux" {
        let name = file.variable(call.owner, file.target(call.node)?);
        return Some(vec![Port::Router { name, prefix: String::new() }]);
    }
    let ("Handle" | "HandleFunc", &[pattern, handler]) = (call.name, &call.arguments[..]) else { return None };
    let outer = router(call.receiver?)?;
    if let Some(wrapper) = file.call(handler, call.owner).filter(|it| it.name == "StripPrefix")
        && let [prefix, inner] = wrapper.arguments[..]
        && let Some(inner) = router(inner).filter(|it| !it.starts_with("http."))
    {
        let prefix = file.string(prefix, call.owner);
        let route = route(&file.string(pattern, call.owner), outer.clone(), Vec::new());
        return Some(
            route.into_iter().chain([Port::Mount { scope: 0, outer, prefix, inner, replaces: false }]).collect(),
        );
    }
    let handlers = file.path(handler).map(Into::into).into_iter().collect();
    Some(vec![route(&file.string(pattern, call.owner), outer, handlers)?])
}

/// A pattern is `[METHOD ][HOST]/PATH`. One that ends in a slash takes all below it.
fn route(pattern: &str, router: String, handlers: Vec<String>) -> Option<Port> {
    let (method, rest) = pattern.split_once(' ').unwrap_or(("", pattern));
    let path = &rest[rest.find(['/', HOLE])?..];
    let path = match path.rsplit_once('/') {
        Some((start, "{$}")) => start.to_owned(),
        Some((start, last)) if last.is_empty() || last.ends_with("...}") => format!("{start}/{{*}}"),
        _ => path.to_owned(),
    };
    let methods = (!method.is_empty() && !method.contains(HOLE)).then(|| method.to_lowercase()).into_iter().collect();
    Some(Port::Route { scope: 0, router, methods, path, handlers })
}
