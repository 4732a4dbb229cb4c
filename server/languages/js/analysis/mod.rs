//! The syntax of scripts, components and stylesheets: which text matters, and what a file imports, tests and reads.

mod bindings;
mod calls;
mod components;
mod definitions;
mod layout;
mod literals;
mod loading;
mod modules;
mod sections;
pub mod settings;
mod state;
mod styles;
mod suites;
mod symbols;
#[cfg(test)]
mod tests;
mod values;
mod words;

use tree_sitter::Language;

pub use self::values::{HERE, HOLE};

use self::values::File;
use crate::languages::bridges;
use crate::syntax::symbols::Symbols;
use crate::syntax::{
    Analysis, Cache, Cuts, Facts, Fidelity, Grammar, Layout, Match, Node, Places, Reference, Role, Scope, Shape, Span,
};

/// Every file has these scopes after its own. The first has the modules that are loaded with the file, the second what
/// the file passes on from others, and the third what only a type checker follows.
pub const LOADING: u32 = 1;
pub const EXPORTS: u32 = 2;
pub const TYPES: u32 = 3;

/// Comments that a compiler, a runner or a linter reads.
const DIRECTIVES: &str = "eslint @ts- biome- @jsx @jest- @vitest- @vite- @module-tag @flow @noflow @babel @refresh \
    @vue- svelte-ignore __PURE__ __NO_SIDE_EFFECTS__ webpack sourceMappingURL sourceURL <reference <amd-module";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// In which `<T>x` is a cast.
    TypeScript,
    /// JavaScript, JSX and TSX.
    Script,
    Component,
    Style,
}

impl Grammar for Dialect {
    fn language(&self) -> Language {
        match self {
            Dialect::Script => tree_sitter_typescript::LANGUAGE_TSX.into(),
            _ => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        }
    }

    fn revision(&self) -> u32 {
        const REVISION: u32 = 5;
        REVISION * 4 + *self as u32
    }

    fn queries(&self) -> &'static [&'static str] {
        static ALL: [&str; 3] = [
            include_str!("../../../../queries/javascript/modules.scm"),
            include_str!("../../../../queries/javascript/calls.scm"),
            include_str!("../../../../queries/javascript/markup.scm"),
        ];
        if *self == Dialect::Script { &ALL } else { &ALL[..2] }
    }

    fn cache(&self) -> &'static Cache {
        static CACHES: [Cache; 2] = [Cache::new(), Cache::new()];
        &CACHES[usize::from(*self == Dialect::Script)]
    }

    fn fidelity(&self, source: &[u8], had_mark: bool) -> Fidelity {
        // Each of these ends a line for JavaScript, and not everywhere for the parser.
        let is_odd = |text: &str| {
            text.contains(['\0', '\u{2028}', '\u{2029}']) || text.split('\r').skip(1).any(|it| !it.starts_with('\n'))
        };
        let is_exact =
            str::from_utf8(source).is_ok_and(|text| !is_odd(text)) && !(had_mark && source.starts_with(b"#!"));
        if is_exact { Fidelity::Exact } else { Fidelity::Approximate }
    }

    fn by_hand(&self, source: &[u8]) -> Option<Analysis> {
        match self {
            Dialect::Component => Some(components::analyse(source)),
            Dialect::Style => Some(styles::analyse(source)),
            _ => None,
        }
    }

    fn shape(&self, kind: &str) -> Shape {
        match kind {
            "string" | "template_string" | "template_literal_type" | "regex" | "jsx_text" => Shape::Verbatim,
            "comment" => Shape::Comment,
            "jsx_element" => Shape::Markup,
            _ => Shape::Plain,
        }
    }

    fn is_directive(&self, comment: &[u8], _line: usize) -> bool {
        let text = String::from_utf8_lossy(comment);
        DIRECTIVES.split_whitespace().any(|word| text.contains(word))
    }

    fn cuts<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> Cuts<'a> {
        sections::of(&File::new(source, root), matches)
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::<layout::LineEnds>::default()
    }

    fn symbols<'a>(&self, source: &'a [u8], root: Node<'a>, _matches: &[Match<'a>], of: (&Facts, &Places)) -> Symbols {
        symbols::of(&File::new(source, root), of.0, of.1)
    }

    fn add_ports(&self, source: &[u8], root: Node, facts: &mut Facts, places: &mut Places) {
        bridges::routes::script::add_ports(source, root, facts, places);
        facts.ports.extend(bridges::origin(source));
    }

    fn facts<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> (Facts, Places) {
        let file = File::new(source, root);
        let (modules, calls) = (modules::of(&file, matches), calls::of(&file, matches));
        let suites = suites::of(&file, matches);
        let own = [modules.imports, calls.references].concat();
        let mut facts = facts_of(own, modules.loads, modules.passed_on, modules.types);
        facts.scopes[LOADING as usize].collected = Some(loading::acts(&file));
        facts.exports = modules.exports;
        facts.reads_positions = calls.reads_positions || (calls.reads_stack && !suites.is_empty());
        facts.alters_process = modules.is_global;

        let scopes = vec![Span::default(); facts.scopes.len()];
        let mut places = Places { scopes, unknowns: calls.unknowns, ..Places::default() };
        for (scope, span) in suites {
            facts.scopes.push(scope);
            places.scopes.push(span);
        }
        (facts, places)
    }
}

fn facts_of(own: Vec<Reference>, loads: Vec<Reference>, passed_on: Vec<Reference>, types: Vec<Reference>) -> Facts {
    let scope = |symbol: &str, role, mut references: Vec<Reference>| {
        references.sort();
        references.dedup();
        Scope { symbol: symbol.into(), role, references, ..Scope::default() }
    };
    let scopes = vec![
        scope("", Role::File, own),
        scope("loading", Role::Loading, loads),
        scope("exports", Role::Helper, passed_on),
        scope("types", Role::Helper, types),
    ];
    Facts { scopes, ..Facts::default() }
}

/// A module that is loaded for its own sake.
fn import(module: &str) -> Reference {
    Reference::Import { module: module.into(), name: None, alias: None }
}

/// A module of which any export may be used.
fn import_all(module: &str) -> Reference {
    Reference::Import { module: module.into(), name: Some("*".into()), alias: None }
}

pub fn references(facts: &Facts, scope: u32) -> &[Reference] {
    facts.scopes.get(scope as usize).map_or(&[], |scope| &scope.references)
}

/// Whether loading the file can do more than define things, or can fail.
pub fn acts_on_load(facts: &Facts) -> bool {
    facts.scopes.get(LOADING as usize).is_none_or(|scope| scope.collected != Some(false))
}

/// Whether the file declares types that other files see without importing it.
pub fn declares_globals(facts: &Facts) -> bool {
    facts.alters_process
}
