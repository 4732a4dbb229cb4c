//! Vue and Svelte components. Their scripts are analysed as TypeScript, in place, and all the rest counts as its bytes.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::styles::{self, asset, found, regex};
use super::{Dialect, LOADING, import_all};
use crate::model::Digest;
use crate::syntax::{self, Analysis, Hashes};

pub fn analyse(source: &[u8]) -> Analysis {
    static SCRIPT: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?s-u)<!--.*?-->|<script\b((?:"[^"]*"|'[^']*'|[^>"'])*)>(.*?)</script"#));
    static STYLE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s-u)<style\b[^>]*>(.*?)</style"));
    static MODULE: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?-u)(?:<(?:script|style|template)\b[^>]*\bsrc=|\bimport\(\s*)["']([^"']+)["']"#));
    static ASSET: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?-u)\s(?:src|href|poster)=["'](\.[^"'?#]+)"#));

    let mut code: Vec<u8> = source.iter().map(|&byte| if byte == b'\n' { byte } else { b' ' }).collect();
    let (mut rest, mut copied, mut dialect) = (Vec::new(), 0, Dialect::TypeScript);
    for block in SCRIPT.captures_iter(source) {
        let (Some(whole), Some(attributes), Some(script)) = (block.get(0), block.get(1), block.get(2)) else {
            continue;
        };
        code[script.range()].copy_from_slice(script.as_bytes());
        if attributes.as_bytes().windows(2).any(|it| it == b"sx") {
            dialect = Dialect::Script;
        }
        // A script within the markup is sent to the page as it is.
        let before = source[..whole.start()].strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&source[..whole.start()]);
        if before.last().is_none_or(|&byte| byte == b'\n') && !is_within_markup(&source[copied..whole.start()]) {
            rest.push(&source[copied..script.start()]);
            copied = script.end();
            // Two scripts are not one: what moves between them runs at another time.
            code[script.end()..][..4].copy_from_slice(b";{};");
        }
    }
    rest.push(&source[copied..]);

    let Analysis { hashes, facts, mut places } = syntax::analyse(&dialect, &code, None).analysis;
    let mut facts = Arc::unwrap_or_clone(facts);
    let own = &mut facts.scopes[0].references;
    for text in &rest {
        own.extend(found(&STYLE, text).iter().flat_map(|sheet| styles::references(sheet.as_bytes())));
        own.extend(found(&MODULE, text).iter().map(|module| import_all(module)));
        own.extend(found(&ASSET, text).iter().map(|path| asset(path)));
    }
    // The markup may use any import, and what looks like the top level runs for each instance.
    let passed_on = facts.scopes.get(super::EXPORTS as usize).map(|scope| scope.references.clone());
    facts.scopes[0].references.extend(passed_on.into_iter().flatten());
    if let Some(loading) = facts.scopes.get_mut(LOADING as usize) {
        let has_module = |text: &&[u8]| text.ends_with(b"module>") || text.ends_with(b"module\">");
        let is_deferred = !rest.iter().any(has_module) && !facts.exports.iter().any(|name| name == "default");
        loading.collected = loading.collected.map(|acts| acts && !is_deferred);
    }
    facts.exports.push("default".into());
    places.symbols.offer_everything();
    let whole = Digest::of_value(&(hashes.whole, rest));
    let hashes = Hashes::undivided(whole, hashes.lines);
    Analysis { hashes, facts: Arc::new(facts), places }
}

fn is_within_markup(before: &[u8]) -> bool {
    let count = |text: &str| memchr::memmem::find_iter(before, text).count();
    ["svelte:head", "template", "div"].iter().any(|tag| count(&format!("<{tag}")) > count(&format!("</{tag}")))
}
