//! The analysis of C and C++. Macros mislead any parser, so all that decides validity is read from tokens.

mod code;
mod deaths;
mod effects;
mod hashes;
mod items;
mod references;
mod symbols;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeSet;
use std::sync::Arc;

use tree_sitter::Language;

pub use self::effects::Activity;
pub use self::items::is_hook;

use self::code::Code;
use self::tokens::Token;
use crate::syntax::symbols::Symbols;
use crate::syntax::{
    Analysis, Cache, Facts, Fidelity, Grammar, Match, Node, Places, Reference, Role, Scope, Span, hash_bytes,
};

/// The scope that stands for what a file does when its program starts. Tests follow it.
pub const STARTING: u32 = 1;

/// Stands in `Facts::exports` for a `main` that runs GoogleTest.
pub const TEST_MAIN: &str = "RUN_ALL_TESTS";

/// Stands among the references of a test that may expect a line number.
const LINES: &str = "(line numbers)";

pub struct CppGrammar;

impl Grammar for CppGrammar {
    fn language(&self) -> Language {
        tree_sitter_cpp::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        2
    }

    fn queries(&self) -> &'static [&'static str] {
        &[include_str!("../../../../queries/cpp/definitions.scm")]
    }

    fn cache(&self) -> &'static Cache {
        static CACHE: Cache = Cache::new();
        &CACHE
    }

    fn fidelity(&self, _source: &[u8], _had_mark: bool) -> Fidelity {
        Fidelity::Approximate
    }

    /// Tables and amalgamations would cost the parser much, for symbols that nobody asks about.
    fn by_hand(&self, source: &[u8]) -> Option<Analysis> {
        (source.len() > 256 << 10).then(|| analyse(source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source)))
    }

    fn by_tokens(&self, source: &[u8], _matches: &[Match]) -> Option<Analysis> {
        Some(analyse(source))
    }

    fn symbols<'a>(&self, source: &'a [u8], _root: Node<'a>, matches: &[Match<'a>], of: (&Facts, &Places)) -> Symbols {
        symbols::symbols(source, matches, of)
    }
}

pub fn has_tests(facts: &Facts) -> bool {
    facts.scopes.last().is_some_and(|scope| scope.role == Role::Test)
}

/// Whether this test, or without a name any, is a death test that may expect a line number.
pub fn expects_lines(facts: &Facts, test: Option<&str>) -> bool {
    let tests = facts.scopes.iter().filter(|scope| scope.role == Role::Test && test.is_none_or(|it| it == scope.name));
    tests.flat_map(|scope| &scope.references).any(|it| matches!(it, Reference::Member(name) if name == LINES))
}

pub fn activity(facts: &Facts) -> Activity {
    match facts.scopes.get(STARTING as usize).map(|scope| scope.collected) {
        Some(None) => Activity::None,
        Some(Some(true)) => Activity::Likely,
        Some(Some(false)) | None => Activity::Possible,
    }
}

/// `Facts::exports` are the names that it defines. A `Member` is one that it declares, and a `Mock` one that is weak.
fn analyse(source: &[u8]) -> Analysis {
    let tokens = tokens::tokens(source);
    let mut outline = items::outline(&Code::new(&tokens));
    // Whether these trigraphs continue a line or close a character depends on the compiler's flags.
    let has_trigraph = [b"??/", b"??'"].iter().any(|it| memchr::memmem::find(source, *it).is_some());
    let hashes = if has_trigraph { hash_bytes(source) } else { hashes::hashes(&tokens, &outline) };
    let mut found = references::find(&tokens, &outline);
    let mut activity = outline.activity.max(effects::of_marks(&tokens));
    let mut expecting = BTreeSet::new();
    for at in deaths::expecting_lines(&tokens) {
        let test = outline.tests.get(outline.tests.partition_point(|test| test.body.end <= at));
        match test.filter(|test| test.body.contains(&at) && tokens[at].directive.is_none()) {
            Some(test) => drop(expecting.insert(test.name.clone())),
            None => found.reads_positions = true,
        }
    }
    if is_google_test(&tokens) {
        // It takes lines only to report them, and lists the variables only for a death test's own process.
        found.references.retain(|reference| matches!(reference, Reference::Import { .. }));
        (found.reads_positions, found.unknowns, activity) = (false, Vec::new(), Activity::None);
    } else if outline.defined.contains("main") && tokens.iter().any(|token| token.is(TEST_MAIN)) {
        outline.defined.insert(TEST_MAIN.into());
    }
    found.references.extend(outline.declared.difference(&outline.defined).cloned().map(Reference::Member));
    found.references.extend(outline.weak.into_iter().map(Reference::Mock));

    let collected = (activity != Activity::None).then_some(activity == Activity::Likely);
    let mut scopes = vec![
        Scope { references: found.references.into_iter().collect(), ..Scope::default() },
        Scope { symbol: "(starting)".into(), role: Role::Loading, collected, ..Scope::default() },
    ];
    let (mut spans, mut seen) = (vec![Span::default(); scopes.len()], BTreeSet::new());
    for test in outline.tests.iter().filter(|test| seen.insert(&test.name)) {
        let references = expecting.contains(&test.name).then(|| Reference::Member(LINES.into())).into_iter().collect();
        let (name, symbol) = (test.name.clone(), test.name.clone());
        scopes.push(Scope { name, symbol, role: Role::Test, references, ..Scope::default() });
        spans.push(test.span);
    }
    let exports = outline.defined.into_iter().collect();
    let facts = Facts { scopes, exports, reads_positions: found.reads_positions, ..Facts::default() };
    let places = Places { scopes: spans, unknowns: found.unknowns, ..Places::default() };
    Analysis { hashes, facts: Arc::new(facts), places }
}

/// Whether the file is part of a copy of GoogleTest itself.
fn is_google_test(tokens: &[Token]) -> bool {
    let guards = ["GOOGLETEST_INCLUDE_", "GOOGLEMOCK_INCLUDE_", "GTEST_INCLUDE_GTEST_", "GMOCK_INCLUDE_GMOCK_"];
    let is_guard =
        |token: &Token| token.directive == Some(2) && guards.iter().any(|it| token.text.starts_with(it.as_bytes()));
    let is_inside = |words: &[Token]| words[0].is("namespace") && words[1].is("testing") && words[2].is("{");
    let is_private = |token: &Token| token.is_among("GTEST_API_ GTEST_CHECK_ GTEST_LOG_ GTEST_IMPL_");
    tokens.iter().any(is_guard) || (tokens.windows(3).any(is_inside) && tokens.iter().any(is_private))
}
