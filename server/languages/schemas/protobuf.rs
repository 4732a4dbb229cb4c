//! `.proto` files.

use tree_sitter::Language;

use super::{FreeForm, importing, links_by};
use crate::graph::{Files, Link, Resolver};
use crate::model::FilePath;
use crate::syntax::ports::{Port, Schema};
use crate::syntax::symbols::{Builder, Symbols};
use crate::syntax::{Cache, Capture, Facts, Fidelity, Grammar, Layout, Match, Node, Places, Shape};

pub struct ProtobufGrammar;

impl Grammar for ProtobufGrammar {
    fn language(&self) -> Language {
        tree_sitter_proto::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        1
    }

    fn queries(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../queries/protobuf/imports.scm"),
            include_str!("../../../queries/protobuf/definitions.scm"),
        ]
    }

    fn cache(&self) -> &'static Cache {
        static CACHE: Cache = Cache::new();
        &CACHE
    }

    fn fidelity(&self, _source: &[u8], _had_mark: bool) -> Fidelity {
        Fidelity::Exact
    }

    fn shape(&self, kind: &str) -> Shape {
        match kind {
            "string" => Shape::Verbatim,
            "comment" => Shape::Comment,
            _ => Shape::Plain,
        }
    }

    /// Plugins take orders from comments such as `// @gotags: valid:"ip"`.
    fn is_directive(&self, comment: &[u8], _line: usize) -> bool {
        comment.contains(&b'@')
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::new(FreeForm)
    }

    fn facts<'a>(&self, source: &'a [u8], _root: Node<'a>, matches: &[Match<'a>]) -> (Facts, Places) {
        let text = |node: Node| node.text(source).trim_matches(['"', '\'']).to_owned();
        let (mut schema, mut imports) = (Schema::default(), Vec::new());
        for found in matches {
            match (found.capture, found.name, found.value) {
                (Capture::Import, ..) => imports.push(text(found.node)),
                (Capture::Binding, Some(name), Some(value)) => schema.options.push((text(name), text(value))),
                (Capture::Binding, ..) => schema.package = text(found.node),
                (_, name, _) => schema.names.extend(name.map(text)),
            }
        }
        let (mut facts, places) = importing(imports.into_iter());
        facts.ports.push(Port::Schema(schema));
        (facts, places)
    }

    fn symbols(&self, _source: &[u8], _root: Node, _matches: &[Match], _of: (&Facts, &Places)) -> Symbols {
        Builder::new().finish()
    }
}

#[derive(Debug)]
pub struct ProtobufResolver;

impl Resolver for ProtobufResolver {
    fn name(&self) -> &'static str {
        "protobuf"
    }

    /// The include paths are known only to whoever runs `protoc`. The nearest folder above the file that fits is one.
    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link> {
        links_by(facts, |import| {
            let near =
                path.ancestors().filter_map(|above| above.follow(import)).find(|it| it != path && files.is_file(it));
            let anywhere = || {
                let alike = files.named(FilePath::from(import).name()).into_iter();
                alike
                    .filter(|it| it != path && it.strip_suffix(import).is_some_and(|rest| rest.ends_with('/')))
                    .collect()
            };
            near.map_or_else(anywhere, |near| vec![near])
        })
    }
}
