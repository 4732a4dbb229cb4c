//! The syntax of Java and Kotlin: which text matters to their compilers, and what a file declares, names and tests.

mod definitions;
mod file;
mod inputs;

#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::bytes::Regex;
use tree_sitter::Language;

pub use self::inputs::{handles_files, is_plain_library, may_name_file, reflection_kind};

use self::definitions::Definitions;
use self::file::File;
use crate::languages::types::{Gaps, qualify, split, subtypes_scope};
use crate::syntax::symbols::Symbols;
use crate::syntax::{
    Cache, Facts, Fidelity, Grammar, Layout, Match, Node, Places, Reference, Role, Scope, Shape, Span,
};

/// The scopes in which one file stands for all the sources, or all the unnamed files, that its source set sees.
pub const ALL_SOURCES: u32 = 2;
pub const ALL_ASSETS: u32 = 3;

/// What Kotlin's top-level operators are declared as, and every Kotlin file mentions.
const OPERATORS: &str = "()";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Java,
    Kotlin,
}

impl Dialect {
    pub fn of(path: &str) -> Option<Dialect> {
        path.ends_with(".java").then_some(Dialect::Java).or(path.ends_with(".kt").then_some(Dialect::Kotlin))
    }

    fn gaps(self) -> Gaps {
        match self {
            Dialect::Java => Gaps::FREE_FORM,
            Dialect::Kotlin => Gaps::BY_LINES,
        }
    }
}

impl Grammar for Dialect {
    fn language(&self) -> Language {
        match self {
            Dialect::Java => tree_sitter_java::LANGUAGE.into(),
            Dialect::Kotlin => tree_sitter_kotlin_ng::LANGUAGE.into(),
        }
    }

    fn revision(&self) -> u32 {
        2
    }

    fn queries(&self) -> &'static [&'static str] {
        match self {
            Dialect::Java => &[
                include_str!("../../../../queries/java/definitions.scm"),
                include_str!("../../../../queries/java/names.scm"),
            ],
            Dialect::Kotlin => &[
                include_str!("../../../../queries/kotlin/definitions.scm"),
                include_str!("../../../../queries/kotlin/names.scm"),
            ],
        }
    }

    fn cache(&self) -> &'static Cache {
        static CACHES: [Cache; 2] = [Cache::new(), Cache::new()];
        &CACHES[*self as usize]
    }

    fn fidelity(&self, source: &[u8], _had_mark: bool) -> Fidelity {
        // javac reads these escapes before it looks for the ends of comments and strings.
        static ENDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\u+00(?i:0a|0d|22|27|2a|2f|5c)").unwrap());
        let has_lone_return = memchr::memchr_iter(b'\r', source).any(|at| source.get(at + 1) != Some(&b'\n'));
        let is_text = str::from_utf8(source).is_ok() && !source.contains(&0) && !has_lone_return;
        if is_text && !(*self == Dialect::Java && ENDING.is_match(source)) {
            Fidelity::Exact
        } else {
            Fidelity::Approximate
        }
    }

    fn shape(&self, kind: &str) -> Shape {
        match kind {
            "string_literal" | "multiline_string_literal" | "character_literal" => Shape::Verbatim,
            "line_comment" | "block_comment" => Shape::Comment,
            _ => Shape::Plain,
        }
    }

    fn is_directive(&self, _comment: &[u8], _line: usize) -> bool {
        false
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::new(self.gaps())
    }

    fn symbols<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>], of: (&Facts, &Places)) -> Symbols {
        let file = File::new(*self, source, root, matches);
        Definitions::of(&file).symbols(&file, of.1)
    }

    fn facts<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> (Facts, Places) {
        let file = File::new(*self, source, root, matches);
        let (definitions, inputs, package) = (Definitions::of(&file), inputs::of(&file), file.package());
        let mut references = inputs.references;
        references.extend(file.imports().into_iter().map(|(name, alias)| {
            let (module, name) = split(&name);
            Reference::Import { module: module.into(), name: Some(name.into()), alias }
        }));
        references.extend(file.mentions().map(Reference::Member));
        references.extend((*self == Dialect::Kotlin).then(|| Reference::Member(OPERATORS.into())));
        references.extend(definitions.bases().map(Reference::Base));
        references.sort();
        references.dedup();

        let mut exports: Vec<String> = definitions.declared(&file).iter().map(|name| qualify(&package, name)).collect();
        exports.sort();
        exports.dedup();

        let hub = |symbol: &str| Scope { symbol: symbol.into(), role: Role::Loading, ..Scope::default() };
        // What does not parse may hide a test.
        let own = Scope { references, collected: root.has_error().then_some(true), ..Scope::default() };
        let mut scopes = vec![own, subtypes_scope(), hub("(sources)"), hub("(assets)")];
        let mut spans = vec![Span::default(); scopes.len()];
        definitions.add_scopes(&file, &mut scopes, &mut spans);
        let facts = Facts { scopes, exports, package, reads_positions: inputs.reads_positions, ..Facts::default() };
        (facts, Places { scopes: spans, unknowns: inputs.unknowns, ..Places::default() })
    }
}

pub fn references(facts: &Facts) -> &[Reference] {
    facts.scopes.first().map_or(&[], |scope| &scope.references)
}

/// The qualified names that a file imports.
pub fn imports(facts: &Facts) -> impl Iterator<Item = String> {
    references(facts).iter().filter_map(|reference| match reference {
        Reference::Import { module, name, .. } => Some(qualify(module, name.as_deref()?)),
        _ => None,
    })
}

/// The classes at the top of a file of which the runner could make an instance, by their simple names.
pub fn classes(facts: &Facts) -> impl Iterator<Item = &str> {
    let is_class = |it: &&Scope| it.role == Role::Suite && it.parent == 0 && it.collected != Some(false);
    facts.scopes.iter().filter(is_class).map(|scope| &*scope.name)
}

/// Whether Java knows the file's functions by a class that is named after the file.
pub fn has_facade(facts: &Facts) -> bool {
    facts.exports.iter().any(|name| split(name).1 == definitions::FACADE)
}
