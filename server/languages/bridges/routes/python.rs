//! The routes of FastAPI, Starlette and Flask.

use super::tree::{Call, File, METHODS, add_factories, readable};
use crate::languages::bridges::holds;
use crate::syntax::ports::{HOLE, Port};
use crate::syntax::{Node, parts};

const ROUTERS: [&str; 6] = ["FastAPI", "APIRouter", "Starlette", "Flask", "Blueprint", "Quart"];
/// One of these is in any file that has a port.
const SIGNS: [&str; 6] = ["fastapi", "flask", "starlette", "route", "@app.", "blueprint"];

pub fn ports(source: &[u8], root: Node) -> Vec<Port> {
    let is_decorated = || memchr::memchr(b'@', source).is_some() && ["(\"/", "('/"].iter().any(|it| holds(source, it));
    if !SIGNS.iter().any(|sign| holds(source, sign)) && !is_decorated() {
        return Vec::new();
    }
    let text = readable(source);
    let file = File::new(&text, root);
    let mut ports: Vec<Port> = file.calls.iter().filter_map(|call| port(&file, call)).collect();
    add_factories(&mut ports);
    ports
}

fn port<'a>(file: &File<'a>, call: &Call<'a>) -> Option<Port> {
    let positional = |index: usize| call.arguments.get(index).copied().filter(|it| it.kind() != "keyword_argument");
    let option = |keys: &[&str]| keys.iter().find_map(|key| file.option(&call.arguments, key));
    let string = |node| file.string(node, call.owner);
    let router = |node: Node<'a>| {
        let named = file.path(node.child_by_field_name("function").unwrap_or(node))?;
        Some(file.variable(call.owner, named))
    };
    let prefix = || option(&["prefix", "url_prefix"]).map(string);
    let mount = |prefix: Option<String>, inner: Node<'a>| {
        let (outer, replaces) = (router(call.receiver?)?, call.name == "register_blueprint" && prefix.is_some());
        Some(Port::Mount {
            scope: 0,
            outer,
            prefix: with_braces(&prefix.unwrap_or_default()),
            inner: router(inner)?,
            replaces,
        })
    };
    let listed = || Some(parts(option(&["methods"])?).map(|it| string(it).to_lowercase()).collect::<Vec<_>>());
    let (methods, handler) = match call.name {
        name if ROUTERS.contains(&name) => {
            let name = file.variable(call.owner, file.target(call.node)?);
            return Some(Port::Router { name, prefix: with_braces(&prefix().unwrap_or_default()) });
        }
        "include_router" | "register_blueprint" => {
            return mount(prefix(), positional(0).or_else(|| option(&["router"]))?);
        }
        "mount" => return mount(Some(string(positional(0)?)), positional(1).or_else(|| option(&["app"]))?),
        "add_api_route" | "add_route" => (listed(), positional(1).or_else(|| option(&["endpoint"]))),
        "add_url_rule" => (listed(), option(&["view_func"]).or_else(|| positional(2))),
        "route" | "api_route" if is_decorator(call) => (listed().or(Some(vec!["get".into()])), None),
        name if METHODS.contains(&name) && is_decorator(call) => (Some(vec![name.into()]), None),
        _ => return None,
    };
    let path = string(positional(0).or_else(|| option(&["path", "rule"]))?);
    (path.is_empty() || path.starts_with(['/', HOLE])).then_some(Port::Route {
        scope: 0,
        router: router(call.receiver?)?,
        methods: methods.filter(|it| !it.is_empty() && !it.concat().contains(HOLE)).unwrap_or_default(),
        path: with_braces(&path),
        handlers: handler.and_then(|it| file.path(it)).map(Into::into).into_iter().collect(),
    })
}

fn is_decorator(call: &Call) -> bool {
    call.node.prev_sibling().is_some_and(|before| before.kind() == "@")
}

/// Flask writes `<int:id>` and `<path:rest>`, and Starlette `{rest:path}`.
fn with_braces(path: &str) -> String {
    path.replace("<path:", "{*")
        .replace('<', "{")
        .split('/')
        .map(|it| if it.ends_with(":path}") { "{*}" } else { it })
        .collect::<Vec<_>>()
        .join("/")
}
