//! GraphQL schemas and operations.

use tree_sitter::Language;

use super::{FreeForm, importing, links_by};
use crate::graph::{Files, Link, Resolver};
use crate::model::FilePath;
use crate::syntax::symbols::{Builder, Symbols};
use crate::syntax::{Cache, Facts, Fidelity, Grammar, Layout, Match, Node, Places, Shape};

pub struct GraphqlGrammar;

impl Grammar for GraphqlGrammar {
    fn language(&self) -> Language {
        tree_sitter_graphql::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        1
    }

    fn queries(&self) -> &'static [&'static str] {
        &[include_str!("../../../queries/graphql/imports.scm")]
    }

    fn cache(&self) -> &'static Cache {
        static CACHE: Cache = Cache::new();
        &CACHE
    }

    /// A carriage return ends a comment for GraphQL, and not for the parser.
    fn fidelity(&self, source: &[u8], _had_mark: bool) -> Fidelity {
        let is_alone = |at: usize| source.get(at + 1) != Some(&b'\n');
        if memchr::memchr_iter(b'\r', source).any(is_alone) { Fidelity::Approximate } else { Fidelity::Exact }
    }

    fn shape(&self, kind: &str) -> Shape {
        match kind {
            "string_value" => Shape::Verbatim,
            "comment" => Shape::Comment,
            "comma" => Shape::Spacing,
            _ => Shape::Plain,
        }
    }

    fn is_directive(&self, comment: &[u8], _line: usize) -> bool {
        imported_by(&String::from_utf8_lossy(comment)).is_some()
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::new(FreeForm)
    }

    fn facts<'a>(&self, source: &'a [u8], _root: Node<'a>, matches: &[Match<'a>]) -> (Facts, Places) {
        importing(matches.iter().filter_map(|found| Some(imported_by(found.node.text(source))?.into())))
    }

    fn symbols(&self, _source: &[u8], _root: Node, _matches: &[Match], _of: (&Facts, &Places)) -> Symbols {
        Builder::new().finish()
    }
}

fn imported_by(comment: &str) -> Option<&str> {
    let rest = comment.strip_prefix('#')?.trim_start().strip_prefix("import")?;
    rest.starts_with([' ', '\t', '"', '\'']).then(|| rest.split(['"', '\'']).nth(1))?
}

#[derive(Debug)]
pub struct GraphqlResolver;

impl Resolver for GraphqlResolver {
    fn name(&self) -> &'static str {
        "graphql"
    }

    /// A path that begins with a bundler's alias or a package's name means the files that end like the rest of it.
    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link> {
        links_by(facts, |import| {
            let near = path.parent().and_then(|folder| folder.follow(import)).filter(|it| files.is_file(it));
            let aliased = || {
                let rest = import.split_once('/').filter(|_| !import.starts_with('.'))?.1;
                let rest = rest
                    .split_once('/')
                    .filter(|_| import.starts_with('@') && !import.starts_with("@/"))
                    .map_or(rest, |it| it.1);
                let alike = files.named(FilePath::from(rest).name()).into_iter();
                Some(alike.filter(|it| it.ends_with(rest)).collect())
            };
            near.map(|near| vec![near]).or_else(aliased).unwrap_or_default()
        })
    }
}
