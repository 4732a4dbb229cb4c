//! `CMakeLists.txt` as a source. It counts as its bytes, and is a node of the graph only to have links.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::names::MANIFEST;
use super::resolver::ManifestResolver;
use crate::graph::Resolver;
use crate::languages::{Language, Unit};
use crate::model::{Config, FilePath};
use crate::syntax::symbols::Symbols;
use crate::syntax::{Analysis, Cache, Facts, Fidelity, Grammar, Match, Node, Places, Role, Scope, Span, hash_bytes};

/// The symbol of the scope that `ManifestResolver` links from.
pub const ACTIVE_SOURCES: &str = "(the sources that act as a program starts)";

pub struct Manifests(pub Arc<ManifestResolver>);

impl Language for Manifests {
    fn grammar(&self) -> &'static dyn Grammar {
        &ManifestGrammar
    }

    fn is_source(&self, path: &FilePath) -> bool {
        path.name() == MANIFEST
    }

    fn may_be_imported(&self, _name: &str) -> bool {
        false
    }

    fn is_manifest(&self, _path: &FilePath) -> bool {
        false
    }

    fn survey(&self, _files: &BTreeSet<FilePath>, _config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
        Vec::new()
    }

    fn resolver(&self) -> Arc<dyn Resolver> {
        self.0.clone()
    }

    fn is_data_to_others(&self) -> bool {
        true
    }
}

struct ManifestGrammar;

impl Grammar for ManifestGrammar {
    /// It is never parsed.
    fn language(&self) -> tree_sitter::Language {
        tree_sitter_cpp::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        1
    }

    fn queries(&self) -> &'static [&'static str] {
        &[]
    }

    fn cache(&self) -> &'static Cache {
        static CACHE: Cache = Cache::new();
        &CACHE
    }

    fn fidelity(&self, _source: &[u8], _had_mark: bool) -> Fidelity {
        Fidelity::Approximate
    }

    fn by_hand(&self, source: &[u8]) -> Option<Analysis> {
        let scopes =
            vec![Scope::default(), Scope { symbol: ACTIVE_SOURCES.into(), role: Role::Deferred, ..Scope::default() }];
        let places = Places { scopes: vec![Span::default(); scopes.len()], ..Places::default() };
        Some(Analysis { hashes: hash_bytes(source), facts: Arc::new(Facts { scopes, ..Facts::default() }), places })
    }

    fn symbols<'a>(&self, _source: &'a [u8], _root: Node<'a>, _: &[Match<'a>], _of: (&Facts, &Places)) -> Symbols {
        Symbols::default()
    }
}
