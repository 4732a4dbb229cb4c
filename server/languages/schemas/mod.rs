//! Protobuf and GraphQL: documents that import one another, and hold no tests.

mod graphql;
mod protobuf;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use self::graphql::{GraphqlGrammar, GraphqlResolver};
use self::protobuf::{ProtobufGrammar, ProtobufResolver};
use super::{Language, Unit};
use crate::graph::{Link, Resolver, Via};
use crate::model::{Config, FilePath};
use crate::syntax::ports::Port;
use crate::syntax::{Facts, Grammar, Layout, Places, Reference, Scope, Span};

struct Documents {
    endings: &'static [&'static str],
    grammar: &'static dyn Grammar,
    resolver: Arc<dyn Resolver>,
}

pub fn languages() -> [Box<dyn Language>; 2] {
    let endings = &[".graphql", ".graphqls", ".gql"];
    [
        Box::new(Documents { endings: &[".proto"], grammar: &ProtobufGrammar, resolver: Arc::new(ProtobufResolver) }),
        Box::new(Documents { endings, grammar: &GraphqlGrammar, resolver: Arc::new(GraphqlResolver) }),
    ]
}

impl Language for Documents {
    fn grammar(&self) -> &'static dyn Grammar {
        self.grammar
    }

    fn is_source(&self, path: &FilePath) -> bool {
        self.endings.iter().any(|ending| path.ends_with(ending))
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
        self.resolver.clone()
    }

    fn is_document(&self) -> bool {
        true
    }
}

/// Nothing between two tokens means anything.
struct FreeForm;

impl Layout for FreeForm {
    fn gap(&mut self, _source: &[u8], _gap: Range<usize>, _meaning: &mut Vec<u8>) {}

    fn token(&mut self, _text: &[u8]) {}

    fn broken_item(&mut self, _text: &[u8], _meaning: &mut Vec<u8>) -> bool {
        false
    }
}

fn importing(modules: impl Iterator<Item = String>) -> (Facts, Places) {
    let references: Vec<_> = modules.map(|module| Reference::Import { module, name: None, alias: None }).collect();
    let ports = Vec::from_iter((!references.is_empty()).then_some(Port::Document));
    let facts = Facts { scopes: vec![Scope { references, ..Scope::default() }], ports, ..Facts::default() };
    (facts, Places { scopes: vec![Span::default()], ..Places::default() })
}

fn links_by(facts: &Facts, find: impl Fn(&str) -> Vec<FilePath>) -> Vec<Link> {
    let references = facts.scopes.iter().flat_map(|scope| &scope.references);
    let modules =
        references.filter_map(|it| if let Reference::Import { module, .. } = it { Some(module) } else { None });
    let found: BTreeSet<FilePath> = modules.flat_map(|module| find(module)).collect();
    found.into_iter().map(|to| Link { from: 0, to, to_scope: 0, via: Via::Import }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{analyse, query_error};

    const PROTO: &str = r#"syntax = "proto3" ; import "a.proto" ; message Order { int64 id = 1 ; repeated string tags = 2 [ json_name = "a//b" ] ; }"#;
    const GRAPHQL: &str = r##"query Orders ( $id : ID = "a#b" ) { order ( id : $id ) { id total } }"##;

    fn hash(grammar: &dyn Grammar, text: &str) -> crate::model::Digest {
        analyse(grammar, text.as_bytes(), None).analysis.hashes.whole
    }

    #[test]
    fn comments_and_layout_leave_the_hash_alone_and_every_word_changes_it() {
        let mut random = fastrand::Rng::with_seed(3);
        let cases: [(&dyn Grammar, &str, &[&str]); 2] = [
            (&ProtobufGrammar, PROTO, &[" ", "\r\n", " // note\n", " /* a\n b */ "]),
            (&GraphqlGrammar, GRAPHQL, &[" ", "\r\n", " # important\n", "\t"]),
        ];
        for (grammar, text, gaps) in cases {
            assert_eq!(query_error(grammar), None);
            let words: Vec<&str> = text.split(' ').collect();
            for _ in 0..50 {
                let spaced: String = words.iter().flat_map(|word| [*word, gaps[random.usize(..gaps.len())]]).collect();
                assert_eq!(hash(grammar, &format!("\u{feff}{spaced}")), hash(grammar, text), "{spaced}");
            }
            for index in 0..words.len() {
                let mut edited: Vec<String> = words.iter().map(|word| word.to_string()).collect();
                edited[index].insert(words[index].len() - 1, 'x');
                assert_ne!(hash(grammar, &edited.join(" ")), hash(grammar, text), "{edited:?}");
            }
        }
    }

    #[test]
    fn a_graphql_import_is_no_comment() {
        let with = |line: &str| hash(&GraphqlGrammar, &format!("{line}\n{GRAPHQL}"));
        assert_ne!(with("#import './a.graphql'"), with("#import './b.graphql'"));
        assert_eq!(with("# imports nothing"), with(""));
    }
}
