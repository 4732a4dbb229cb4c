//! Finds the routes that an address can mean, in a tree of their segments from the last to the first.

use rustc_hash::FxHashMap;

use crate::syntax::ports::HOLE;

/// Longer addresses are cut off here.
const MAX_SEGMENTS: usize = 32;
/// A development server's proxy usually takes this off.
const PROXIED: &str = "api";

/// In the one form that every framework's is turned into, `{name}` is a parameter and `{*name}` takes all the rest.
pub struct Patterns {
    /// The first holds the whole routes, and the second those that take all the rest, without that segment.
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    literals: FxHashMap<String, usize>,
    parameter: Option<usize>,
    routes: Vec<usize>,
    /// The routes that end so, after a prefix that only a run can tell.
    open_routes: Vec<usize>,
}

pub fn join(prefix: &str, path: &str) -> String {
    format!("{}/{}", prefix.trim_end_matches('/'), path.trim_start_matches('/'))
}

impl Patterns {
    pub fn new<'a>(paths: impl Iterator<Item = &'a str>) -> Patterns {
        let mut nodes = vec![Node::default(), Node::default()];
        for (route, path) in paths.enumerate() {
            let known = path.rsplit(HOLE).next().unwrap_or(path);
            let mut segments: Vec<&str> = known.split('/').filter(|it| !it.is_empty()).take(MAX_SEGMENTS).collect();
            let rest = segments.iter().position(|segment| segment.starts_with("{*"));
            segments.truncate(rest.unwrap_or(MAX_SEGMENTS));
            // Nothing would be left to go by.
            if known.len() < path.len() && segments.is_empty() {
                continue;
            }
            let mut at = usize::from(rest.is_some());
            for segment in segments.into_iter().rev() {
                let (next, node) = (nodes.len(), &mut nodes[at]);
                at = match segment.contains('{') {
                    true => *node.parameter.get_or_insert(next),
                    false => *node.literals.entry(segment.into()).or_insert(next),
                };
                nodes.extend((at == next).then(Node::default));
            }
            if known.len() < path.len() { &mut nodes[at].open_routes } else { &mut nodes[at].routes }.push(route);
        }
        Patterns { nodes }
    }

    /// The routes that `allows` and that fit the address. One that takes all the rest counts only if none fits better.
    pub fn find(&self, url: &str, allows: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let Some((segments, is_open)) = segments(url) else { return Vec::new() };
        let proxied = segments.split_first().filter(|(first, _)| **first == PROXIED).map(|(_, rest)| rest);
        let whole = [&segments[..]].into_iter().chain(proxied).map(|it| (0, it));
        let starts = (0..=segments.len()).rev().map(|length| (1, &segments[..length]));
        let fitting = |(root, segments): (usize, &[&str])| {
            let mut found = self.matching(root, segments, is_open && !segments.is_empty());
            found.retain(|route| allows(*route));
            Some(found).filter(|found| !found.is_empty())
        };
        whole.chain(starts).find_map(fitting).unwrap_or_default()
    }

    /// With `is_open`, any literal segments may come before these.
    fn matching(&self, root: usize, segments: &[&str], is_open: bool) -> Vec<usize> {
        // Each with whether it was reached by a literal that is the same on both sides.
        let (mut found, mut reached) = (Vec::new(), vec![(root, false)]);
        for segment in segments.iter().rev() {
            let mut next = Vec::new();
            for (node, is_anchored) in reached.into_iter().map(|(at, is_anchored)| (&self.nodes[at], is_anchored)) {
                found.extend(node.open_routes.iter().filter(|_| is_anchored));
                next.extend(node.parameter.map(|at| (at, false)));
                match segment.split_once(HOLE) {
                    None => next.extend(node.literals.get(*segment).map(|at| (*at, true))),
                    Some((start, _)) => {
                        let fitting = node.literals.iter().filter(|(literal, _)| literal.starts_with(start));
                        next.extend(fitting.map(|(_, at)| (*at, !start.is_empty())));
                    }
                }
            }
            reached = next;
        }
        reached.retain(|(_, is_anchored)| *is_anchored || !is_open);
        while let Some((at, _)) = reached.pop() {
            let node = &self.nodes[at];
            found.extend(node.routes.iter().chain(&node.open_routes));
            reached.extend(node.literals.values().filter(|_| is_open).map(|at| (*at, true)));
        }
        found
    }
}

/// With whether they follow a base that is not known. Nothing for another's server, or if no segment is known.
fn segments(url: &str) -> Option<(Vec<&str>, bool)> {
    let url = url.split(['?', '#']).next()?;
    let path = match url.split_once("//").filter(|(scheme, _)| scheme.is_empty() || scheme.ends_with(':')) {
        Some((_, rest)) => {
            let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
            Some(path).filter(|_| may_be_ours(host))?
        }
        None => url,
    };
    let is_open = url.starts_with(HOLE);
    let all = path.trim_start_matches(|it| it == HOLE && is_open).split('/').filter(|it| !it.is_empty() && *it != ".");
    let segments: Vec<&str> = all.take(MAX_SEGMENTS).collect();
    (!path.contains(HOLE) || segments.iter().any(|it| !it.starts_with(HOLE))).then_some((segments, is_open))
}

fn may_be_ours(host: &str) -> bool {
    let name = host.split(':').next().unwrap_or(host);
    let is_local = [".localhost", ".local", ".test", ".internal"].iter().any(|ending| name.ends_with(ending));
    is_local || name.contains(HOLE) || !name.contains('.') || name.parse::<std::net::Ipv4Addr>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTES: [&str; 9] = [
        "/api/users",
        "/api/users/{id}",
        "/api/users/me",
        "/api/orders/{id}",
        "/admin/{org}/users",
        "/health",
        "\0/items/{id}",
        "/files/{*path}",
        "/{*page}",
    ];

    #[test]
    fn an_address_finds_the_routes_that_can_answer_it() {
        let patterns = Patterns::new(ROUTES.into_iter());
        let cases: [(&str, &[&str]); 15] = [
            ("/api/users/", &["/api/users"]),
            ("http://localhost:8000/api/users?page=\0", &["/api/users"]),
            ("/api/users\0", &["/api/users"]),
            ("/api/users/7", &["/api/users/{id}"]),
            ("/api/users/\0", &["/api/users/me", "/api/users/{id}"]),
            ("\0/users", &["/api/users"]),
            ("\0/orders/\0", &["/api/orders/{id}"]),
            ("/api/health", &["/health"]),
            ("/v1/items/3", &["\0/items/{id}"]),
            ("\0/items/\0", &["\0/items/{id}"]),
            ("/files/a/b.txt", &["/files/{*path}"]),
            ("/users", &["/{*page}"]),
            ("/v2/health", &["/{*page}"]),
            ("https://api.example.com/api/users", &[]),
            ("\0/\0", &[]),
        ];
        for (url, expected) in cases {
            let mut found: Vec<&str> = patterns.find(url, &|_| true).into_iter().map(|it| ROUTES[it]).collect();
            found.sort_unstable();
            assert_eq!(found, expected, "{url:?}");
        }
    }

    #[test]
    fn a_route_is_found_by_any_address_that_fills_it_in() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut route = || (0..random.usize(1..5)).map(|_| ["/a", "/b", "/c", "/{x}"][random.usize(..4)]).collect();
        let routes: Vec<String> = (0..200).map(|_| route()).collect();
        let patterns = Patterns::new(routes.iter().map(String::as_str));
        for (index, route) in routes.iter().enumerate() {
            let url = route.replace("{x}", "7");
            let fits = |other: &String| {
                other.split('/').count() == url.split('/').count()
                    && other.split('/').zip(url.split('/')).all(|(own, given)| own == given || own == "{x}")
            };
            let mut found = patterns.find(&url, &|_| true);
            found.sort_unstable();
            assert!(found.contains(&index));
            assert_eq!(found, (0..routes.len()).filter(|it| fits(&routes[*it])).collect::<Vec<_>>());
        }
    }
}
