//! The ports of JavaScript and TypeScript, which has both routes and requests.

mod callers;
mod express;
mod requests;

use std::sync::LazyLock;

use regex::bytes::Regex;

pub use self::callers::scopes_of_export;

use super::tree::{File, readable};
use crate::syntax::{Facts, Node, Places};

/// `places.symbols` must be complete.
pub fn add_ports(source: &[u8], root: Node, facts: &mut Facts, places: &mut Places) {
    // One of these is in any file that has a port.
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"fetch|axios|express|Router|\.use\(|["'],\s*["'`]/|[(=:]\s*["'`](?:/|http)|[(=:]\s*`\$\{[\w.]+\}/|\.(?:get|post|put|patch|delete)(?:<|\(\s*["'`])"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    if !SIGNS.is_match(source) {
        return;
    }
    let text = readable(source);
    let (file, names) = (File::new(&text, root), places.symbols.names.clone());
    let (routes, clients) = (express::ports(&file, &names), requests::of(&file, &names));
    let requests = callers::place(clients.requests, facts, places);
    facts.ports.extend(routes.into_iter().chain(clients.ports).chain(requests));
    facts.ports.sort();
    facts.ports.dedup();
}
