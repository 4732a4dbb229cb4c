//! Rust's syntax: the items of a file, and what each one names.

use std::ops::Range;

use tree_sitter::{Language, Node};

use crate::model::Aspect;
use crate::syntax::{Cache, Facts, Fidelity, Grammar, Layout, Match, Places, Scope, Shape, Span};

pub struct RustGrammar;

pub fn aspect(scope: &Scope) -> Aspect {
    Aspect::Body(scope.symbol.clone())
}

struct FreeForm;

impl Layout for FreeForm {
    fn gap(&mut self, source: &[u8], gap: Range<usize>, meaning: &mut Vec<u8>) {
        meaning.extend(source[gap].iter().filter(|it| !it.is_ascii_whitespace()));
    }

    fn token(&mut self, _text: &[u8]) {}

    fn broken_item(&mut self, _text: &[u8], _meaning: &mut Vec<u8>) -> bool {
        false
    }
}

impl Grammar for RustGrammar {
    fn language(&self) -> Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        0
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

    fn shape(&self, _kind: &str) -> Shape {
        Shape::Plain
    }

    fn is_directive(&self, _comment: &[u8], _line: usize) -> bool {
        false
    }

    fn documentation<'tree>(&self, _body: Node<'tree>) -> Option<Node<'tree>> {
        None
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::new(FreeForm)
    }

    fn facts<'a>(&self, _source: &'a [u8], _root: Node<'a>, _matches: &[Match<'a>]) -> (Facts, Places) {
        let places = Places { scopes: vec![Span::default()], unknowns: Vec::new() };
        (Facts { scopes: vec![Scope::default()], ..Facts::default() }, places)
    }
}
