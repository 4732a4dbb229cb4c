//! Rust's syntax: the items of a file, a hash of each, and what each one names.
//!
//! To tree-sitter a macro's body and arguments are flat tokens and a doctest is a comment, yet all three hold items.
//! So items are read from tokens wherever they are, and the tree says only which names are local.

mod attributes;
mod docs;
mod hashes;
mod heads;
mod imports;
mod inputs;
pub mod known;
mod locals;
mod mentions;
mod paths;
mod scopes;
mod symbols;
mod tokens;

#[cfg(test)]
mod tests;

use tree_sitter::Language;

use self::locals::Locals;
use self::tokens::Tokens;
use crate::languages::bridges;
use crate::model::Aspect;
use crate::syntax::symbols::Symbols;
use crate::syntax::{Analysis, Cache, Facts, Fidelity, Grammar, Match, Node, Places, Scope};

/// The scopes that every file has, after its own.
pub const ORDER: usize = 1;
pub const LISTING: usize = 2;
pub const EVERYTHING: usize = 3;
pub const DOCS: usize = 4;

pub struct RustGrammar;

pub fn aspect(scope: &Scope) -> Aspect {
    Aspect::Body(scope.symbol.clone())
}

impl Grammar for RustGrammar {
    fn language(&self) -> Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        4
    }

    fn queries(&self) -> &'static [&'static str] {
        &[include_str!("../../../../queries/rust/locals.scm")]
    }

    fn cache(&self) -> &'static Cache {
        static CACHE: Cache = Cache::new();
        &CACHE
    }

    fn fidelity(&self, _source: &[u8], _had_mark: bool) -> Fidelity {
        Fidelity::Approximate
    }

    fn symbols(&self, _source: &[u8], _root: Node, _matches: &[Match], of: (&Facts, &Places)) -> Symbols {
        symbols::of(of.0, of.1)
    }

    fn add_ports(&self, source: &[u8], root: Node, facts: &mut Facts, places: &mut Places) {
        facts.ports = [bridges::rust_ports(source), bridges::routes::axum::ports(source, root, facts, places)].concat();
    }

    fn by_tokens(&self, source: &[u8], matches: &[Match]) -> Option<Analysis> {
        let tokens = Tokens::new(str::from_utf8(source).ok()?);
        Some(scopes::analyse(&tokens, &Locals::new(&tokens, matches)))
    }
}
