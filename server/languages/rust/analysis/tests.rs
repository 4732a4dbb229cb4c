use super::RustGrammar;
use super::tokens::Tokens;
use crate::syntax::{Analysis, Anchor, Location, Reference, Unknown, analyse, query_error};

const SAMPLE: &str = r##"
//! The shop.
use std::{env, fmt::{self, Write as _}};
/// Doubles.
pub fn total<'a, T: Into<u32>>(net: &'a T) -> u32 where T: Copy {
    let (text, quote) = (r#"a "b" // c"#, '"');
    if a && b { x >> 1 } else { "two
lines".len() }
}
mod inner { macro_rules! m { ($($a:expr),*) => { $crate::f($($a);*) } } }
"##;

fn of(source: &str) -> Analysis {
    analyse(&RustGrammar, source.as_bytes(), None).analysis
}

fn references(body: &str) -> Vec<Reference> {
    of(&format!("fn f() {{ {body} }}")).facts.scopes.iter().flat_map(|it| it.references.clone()).collect()
}

#[test]
fn the_queries_compile() {
    assert_eq!(query_error(&RustGrammar), None);
}

#[test]
fn comments_and_layout_change_no_hash_and_no_fact() {
    let (original, tokens) = (of(SAMPLE), Tokens::new(SAMPLE));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let mut text = String::from(*random.choice(&["", "\u{feff}", "#!/bin/run\n"]).unwrap());
        for at in tokens.all() {
            text.push_str(tokens.text(at));
            if !tokens.touches_next(at) {
                text.push('\n');
                text.push_str(random.choice(["", "\t", "// é\n", "/* a /* b */ */", "//// c\n", "/**/"]).unwrap());
            }
        }
        let changed = of(&if random.bool() { text.replace('\n', "\r\n") } else { text });
        assert_eq!((&changed.hashes.bodies, &changed.facts), (&original.hashes.bodies, &original.facts));
        assert_eq!(changed.hashes.whole, original.hashes.whole);
    }
}

#[test]
fn what_means_something_changes_the_hash_of_an_item() {
    let pairs = [
        ("r\"a\"", "br\"a\""),
        ("r\"a\"", "r\" a\""),
        ("a && b", "a & &b"),
        ("m!($($a),*)", "m!($($a);*)"),
        ("stringify!(a+b)", "stringify!(a + b)"),
        ("'\"'; // \"\n1", "'\"'; // \"\n2"),
        ("\"/*\"; 1; \"*/\"", "\"/*\"; 2; \"*/\""),
        ("b'\\''; \"//\"; 1", "b'\\''; \"//\"; 2"),
        ("/// a\nx", "/// b\nx"),
    ];
    for (one, other) in pairs {
        let hash = |body| of(&format!("fn f() {{ {body}\n}}")).hashes.bodies.into_iter().find(|(it, _)| it == "fn f");
        assert_ne!(hash(one).unwrap(), hash(other).unwrap(), "{one}");
    }
}

#[test]
fn every_token_but_the_modules_own_docs_counts_for_some_item() {
    let (original, tokens) = (of(SAMPLE), Tokens::new(SAMPLE));
    let items = |it: &Analysis| it.hashes.bodies.iter().filter(|(it, _)| it != "(docs)").cloned().collect::<Vec<_>>();
    for token in &tokens.list[1..] {
        let changed = format!("{} other {}", &SAMPLE[..token.start], &SAMPLE[token.start + token.text.len()..]);
        assert_ne!(items(&of(&changed)), items(&original), "{changed}");
    }
}

#[test]
fn inputs_are_found_in_macros_too() {
    let variable = |name: &str| Reference::Variable(name.into());
    let location = |anchor, glob: &str| Location { anchor, glob: glob.into() };
    let cases = [
        (r#"assert!(std::env::var("A").is_ok())"#, vec![variable("A")]),
        (r#"option_env!("B"); env!("CARGO_PKG_NAME")"#, vec![variable("B")]),
        ("env::vars()", vec![Reference::Unknown(Unknown::Variable)]),
        ("fs::read(path)", vec![Reference::Unknown(Unknown::Read)]),
        ("Command::new(tool)", vec![Reference::Unknown(Unknown::Process)]),
        (r#"File::open("seats")"#, vec![Reference::Data(location(Anchor::WorkingFolder, "seats"))]),
        (r#"include_str!("a\x20b")"#, vec![Reference::Embed(location(Anchor::File, "../a b"))]),
        (r#"include_bytes!(concat!(env!("OUT_DIR"), "/a"))"#, vec![]),
    ];
    for (body, expected) in cases {
        assert_eq!(references(body), expected, "{body}");
    }
}

#[test]
fn code_that_reads_positions_is_marked() {
    let reads = |body| of(&format!("fn f() {{ {body} }}")).facts.reads_positions;
    assert!(["line!()", "Location::caller()", "info.location()"].into_iter().all(reads));
    assert!(!reads("let line = file!();"));
}
