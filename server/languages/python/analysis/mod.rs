//! Python's syntax: which text matters to CPython, and what a file imports, defines and reads.

mod findings;
mod habits;
mod imports;
mod inputs;
mod layout;
mod literals;
mod module;
mod positions;
mod roles;
mod scopes;
mod sections;
mod source;
mod standard;
mod symbols;
mod values;
mod words;

#[cfg(test)]
mod tests;

use tree_sitter::Language;

pub use module::qualify;
pub use standard::is_standard;
pub use symbols::OWN_MODULE;

use self::findings::Findings;
use self::module::Module;
use crate::languages::bridges;
use crate::syntax::symbols::Symbols;
use crate::syntax::{Cache, Capture, Cuts, Facts, Fidelity, Grammar, Layout, Match, Node, Places, Shape};

pub struct PythonGrammar;

impl Grammar for PythonGrammar {
    fn language(&self) -> Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        4
    }

    fn queries(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../../queries/python/imports.scm"),
            include_str!("../../../../queries/python/definitions.scm"),
            include_str!("../../../../queries/python/tests.scm"),
            include_str!("../../../../queries/python/inputs.scm"),
        ]
    }

    fn cache(&self) -> &'static Cache {
        static CACHE: Cache = Cache::new();
        &CACHE
    }

    fn fidelity(&self, source: &[u8], had_mark: bool) -> Fidelity {
        source::fidelity(source, had_mark)
    }

    fn shape(&self, kind: &str) -> Shape {
        match kind {
            "string" => Shape::Verbatim,
            "comment" => Shape::Comment,
            "line_continuation" => Shape::Spacing,
            _ => Shape::Plain,
        }
    }

    fn is_directive(&self, comment: &[u8], line: usize) -> bool {
        source::is_directive(comment, line)
    }

    fn cuts<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> Cuts<'a> {
        sections::of(&Module::new(source, matches), root, matches)
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::<layout::LogicalLines>::default()
    }

    fn facts<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> (Facts, Places) {
        let matches = reachable(matches);
        let module = Module::new(source, &matches);
        let findings = Findings::collect(&module, &matches);
        let (scopes, places) = scopes::assemble(&module, root, &matches, findings.references);
        let habits = habits::of(&module, &matches);
        let facts = Facts {
            scopes,
            exports: findings.exports,
            reads_positions: positions::readers(&module, &matches).of_positions.is_some(),
            shares_state: habits.shares_state,
            reads_filters: habits.reads_filters,
            alters_process: habits.alters_process,
            ..Facts::default()
        };
        (facts, places)
    }

    fn add_ports(&self, source: &[u8], root: Node, facts: &mut Facts, _places: &mut Places) {
        facts.ports = bridges::routes::python::ports(source, root);
        facts.ports.extend(bridges::origin(source));
    }

    fn symbols<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>], of: (&Facts, &Places)) -> Symbols {
        symbols::of(&Module::new(source, matches), root, matches, of.1)
    }
}

fn reachable<'a>(matches: &[Match<'a>]) -> Vec<Match<'a>> {
    let mut resume = 0;
    let is_reached = |found: &&Match| {
        if found.capture == Capture::Unreachable {
            resume = resume.max(found.node.end_byte());
        }
        found.node.start_byte() >= resume
    };
    matches.iter().filter(is_reached).copied().collect()
}
