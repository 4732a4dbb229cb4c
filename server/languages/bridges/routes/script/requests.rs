//! Calls of `fetch` and axios, and of the project's own clients around them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::express::router_of;
use crate::languages::bridges::routes::patterns::join;
use crate::languages::bridges::routes::tree::{Call, File, METHODS};
use crate::languages::bridges::routes::{AXIOS, FETCH};
use crate::syntax::ports::{HOLE, NAME_END, Port};
use crate::syntax::symbols::{FILE, Names};
use crate::syntax::{Node, parts};

/// Stands for an address that the function around the call is given.
const GIVEN: &str = "\u{1}";
const MAYBE_GIVEN: &str = "\u{3}";
/// How many of a file's own clients a request is followed through.
const MAX_WRAPPERS: usize = 3;
/// A parameter is taken for an address if its name ends in one of these.
const ADDRESSES: [&str; 7] = ["path", "url", "uri", "endpoint", "route", "input", "resource"];

pub struct Request {
    /// The item at the top level that makes it. Empty for a plain statement.
    pub owner: String,
    pub client: String,
    pub method: String,
    pub url: String,
}

pub struct Clients {
    pub ports: Vec<Port>,
    pub requests: Vec<Request>,
}

pub fn of(file: &File, names: &Names) -> Clients {
    let is_axios = |name: &str| name == AXIOS || names.imports.iter().any(|it| it.bound == name && it.module == AXIOS);
    let top_level = names.children(FILE, None).map(|it| &*names.definitions[it as usize].name);
    let bound: FxHashSet<&str> = top_level.chain(names.imports.iter().map(|it| &*it.bound)).collect();
    let mut bases: FxHashMap<String, String> = FxHashMap::default();
    for call in
        file.calls.iter().filter(|it| it.name == "create" && it.receiver.is_some_and(|it| is_axios(file.text(it))))
    {
        let base = file.option(&call.arguments, "baseURL");
        let base = base.map(|it| file.string_with(it, call.owner, &|node| constant(file, &bound, node)));
        let name = file.target(call.node).filter(|_| call.owner.is_empty()).unwrap_or(call.owner);
        bases.insert(if name.is_empty() { "default" } else { name }.into(), base.unwrap_or_default());
    }
    bases.extend(file.values("", "axios.defaults.baseURL").iter().map(|it| (AXIOS.to_owned(), file.string(*it, ""))));

    let mut requests: Vec<Request> =
        file.calls.iter().filter_map(|call| request(file, call, &is_axios, &bound)).collect();
    let wrappers: Vec<Request> = requests.extract_if(.., |it| it.url.contains(GIVEN)).collect();
    for wrapper in std::iter::repeat_n(&wrappers, MAX_WRAPPERS).flatten().filter(|it| !it.owner.is_empty()) {
        let before = wrapper.url.split(GIVEN).next().unwrap_or_default();
        let base = match wrapper.client.split('.').next().unwrap_or_default() {
            FETCH | AXIOS => Some(before.to_owned()),
            inner => bases.get(inner).map(|base| if base.is_empty() { before.into() } else { join(base, before) }),
        };
        if let Some(base) = base {
            bases.entry(wrapper.owner.clone()).or_insert(base);
        }
    }
    // A client's own fixed address, as in `${base}/users/${path}`, is a request too.
    let fixed = wrappers.into_iter().map(|it| Request { url: it.url.replace(GIVEN, "\0"), ..it });
    requests.extend(fixed.filter(|it| it.url.ends_with("/\0") && it.url.matches('/').count() > 2));
    requests.retain(|it| {
        it.url.contains(['/', NAME_END]) || (!it.method.is_empty() && !it.url.is_empty() && !it.url.starts_with(HOLE))
    });
    let clients = bases.into_iter().map(|(name, base)| Port::Client { name, base });
    Clients { ports: clients.chain(addresses(file)).collect(), requests }
}

fn addresses(file: &File) -> impl Iterator<Item = Port> {
    let entries = file.constants().flat_map(|(name, value)| {
        let pairs = parts(value).filter(move |_| value.kind() == "object");
        let entry = |pair: Node<'_>| pair.child_by_field_name("key").map(|key| format!("{name}.{}", file.text(key)));
        let inner: Vec<_> = pairs.filter_map(|pair| entry(pair).zip(pair.child_by_field_name("value"))).collect();
        inner.into_iter().chain([(name.to_owned(), value)])
    });
    let is_address = |value: &str| value.trim_start_matches(HOLE).starts_with('/') || value.starts_with("http");
    let values = entries.map(|(name, value)| (name, file.string(value, "")));
    values
        .filter(move |(_, value)| is_address(value) && value.len() < 200)
        .map(|(name, value)| Port::Address { name, value })
}

/// A hole with the name of what may be a constant of another file, or a property of one.
fn constant(file: &File, bound: &FxHashSet<&str>, node: Node) -> Option<String> {
    let name = file.path(node).filter(|_| matches!(node.kind(), "identifier" | "member_expression"))?;
    let is_spelled_out = !name.contains('.') && file.values("", name).len() == 1;
    (bound.contains(name.split('.').next()?) && !is_spelled_out).then(|| format!("{HOLE}{name}{NAME_END}"))
}

fn request<'a>(
    file: &File<'a>,
    call: &Call<'a>,
    is_axios: &dyn Fn(&str) -> bool,
    bound: &FxHashSet<&str>,
) -> Option<Request> {
    let receiver = call.receiver.map_or(Some(""), |it| file.path(it))?;
    let root = Some(receiver.split('.').next()?).filter(|it| !it.is_empty()).unwrap_or(call.name);
    let client = match root {
        _ if call.name == FETCH && matches!(root, FETCH | "window" | "globalThis" | "global" | "self") => FETCH.into(),
        _ if is_axios(root) => AXIOS.into(),
        "this" => call.owner.to_owned(),
        _ if !bound.contains(root) && file.values(call.owner, root).is_empty() => return None,
        _ if router_of(file, call).is_some() => return None,
        _ if !bound.contains(root) => call.owner.to_owned(),
        _ if receiver.is_empty() => call.name.to_owned(),
        _ => format!("{receiver}.{}", call.name),
    };
    let settings: Vec<Node> = call.arguments.iter().map(|it| followed(file, call, *it)).collect();
    // A client of the project's own may take the method first.
    let verb = Some(file.string(*settings.first()?, call.owner).to_lowercase()).filter(|it| METHODS.contains(&&**it));
    let address = file.option(&settings[..1], "url").or(settings.get(usize::from(verb.is_some())).copied())?;
    let given = |node: Node| {
        let name = Some(file.text(node)).filter(|_| node.kind().ends_with("identifier"))?;
        let is_address =
            ADDRESSES.iter().any(|it| name.to_lowercase().ends_with(it)) && !name.to_lowercase().contains("base");
        let is_unknown = !bound.contains(name) && file.values(call.owner, name).is_empty();
        is_unknown.then(|| if is_address { GIVEN } else { MAYBE_GIVEN }.to_owned())
    };
    let url = file.string_with(address, call.owner, &|node| given(node).or_else(|| constant(file, bound, node)));
    // Under any name, what follows a base that is not spelled out, or nothing, is an address.
    let url = match url.strip_suffix(MAYBE_GIVEN).map(|start| start.replace(MAYBE_GIVEN, "\0")) {
        Some(start)
            if start.is_empty()
                || start.ends_with([HOLE, NAME_END]) && !start.contains('/')
                || start.ends_with("/api") =>
        {
            start + GIVEN
        }
        _ => url,
    };
    let url = url.replace(MAYBE_GIVEN, "\0");
    let is_verb = METHODS.contains(&call.name);
    let is_known = client == FETCH || client == AXIOS;
    let is_path = (url.starts_with(['/', HOLE]) && url.contains('/')) || url.contains(GIVEN) || url.contains("://");
    if !(is_known || is_path || is_verb) || url.contains([' ', '\n']) || url.len() > 500 {
        return None;
    }
    let has_only_literals = settings[1..].iter().all(|it| it.kind() == "object" && !file.text(*it).contains("..."));
    let method = match file.option(&settings, "method") {
        _ if is_verb => call.name.to_owned(),
        _ if let Some(verb) = verb => verb,
        Some(method) => {
            Some(file.string(method, call.owner).to_lowercase()).filter(|it| !it.contains(HOLE)).unwrap_or_default()
        }
        None if is_known && has_only_literals && address.kind() != "new_expression" => "get".into(),
        None => String::new(),
    };
    Some(Request { owner: call.owner.into(), client, method, url })
}

/// The object that a name stands for.
fn followed<'a>(file: &File<'a>, call: &Call<'a>, node: Node<'a>) -> Node<'a> {
    match file.values(call.owner, file.text(node)) {
        [value] if node.kind() == "identifier" && value.kind() == "object" => *value,
        _ => node,
    }
}
