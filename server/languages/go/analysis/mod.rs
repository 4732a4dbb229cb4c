//! Go's syntax: which text matters to the go command, and what a file imports, tests and reads.

mod declarations;
mod file;
mod header;
mod inputs;
mod layout;
mod mentions;
mod symbols;
mod variables;

#[cfg(test)]
mod tests;

use tree_sitter::Language;

pub use self::inputs::VariableRead;
pub use self::symbols::OWN_PACKAGE;

use self::file::File;
use crate::languages::bridges;
use crate::syntax::symbols::Symbols;
use crate::syntax::{
    Cache, Capture, Cuts, Facts, Fidelity, Grammar, Layout, Match, Node, Places, Reference, Role, Scope, Shape, Span,
    Unknown, parts, span, walk,
};

pub struct GoGrammar;

impl Grammar for GoGrammar {
    fn language(&self) -> Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn revision(&self) -> u32 {
        4
    }

    fn queries(&self) -> &'static [&'static str] {
        &[
            include_str!("../../../../queries/go/imports.scm"),
            include_str!("../../../../queries/go/definitions.scm"),
            include_str!("../../../../queries/go/inputs.scm"),
        ]
    }

    fn cache(&self) -> &'static Cache {
        static CACHE: Cache = Cache::new();
        &CACHE
    }

    fn fidelity(&self, source: &[u8], _had_mark: bool) -> Fidelity {
        let is_text = str::from_utf8(source).is_ok() && !source.contains(&0);
        if is_text { Fidelity::Exact } else { Fidelity::Approximate }
    }

    fn shape(&self, kind: &str) -> Shape {
        match kind {
            "interpreted_string_literal" | "raw_string_literal" | "rune_literal" => Shape::Verbatim,
            "comment" => Shape::Comment,
            _ => Shape::Plain,
        }
    }

    fn is_directive(&self, comment: &[u8], _line: usize) -> bool {
        // `go generate` is no part of a build.
        ["//go:", "//line ", "/*line ", "//export ", "//extern "].iter().any(|it| comment.starts_with(it.as_bytes()))
            && !comment.starts_with(b"//go:generate ")
    }

    fn cuts<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> Cuts<'a> {
        Cuts { cuts: declarations::cuts(&File::new(source, root, matches)), ..Cuts::default() }
    }

    fn layout(&self) -> Box<dyn Layout> {
        Box::<layout::Gaps>::default()
    }

    fn symbols<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>], of: (&Facts, &Places)) -> Symbols {
        symbols::of(&File::new(source, root, matches), of.1)
    }

    fn add_ports(&self, source: &[u8], root: Node, facts: &mut Facts, _places: &mut Places) {
        facts.ports = bridges::routes::go::ports(source, root);
        facts.ports.extend(bridges::origin(source));
    }

    fn facts<'a>(&self, source: &'a [u8], root: Node<'a>, matches: &[Match<'a>]) -> (Facts, Places) {
        let file = File::new(source, root, matches);
        let inputs = inputs::of(&file, matches);
        let mut references = inputs.references;
        references.extend(matches.iter().filter(|it| it.capture == Capture::Import).map(|found| {
            let module = file.text(found.node).trim_matches(['"', '`']).into();
            Reference::Import { module, name: None, alias: found.alias.map(|alias| file.text(alias).into()) }
        }));
        references.sort();
        references.dedup();

        // What does not parse may hide a test.
        let mut scopes = vec![Scope { references, collected: root.has_error().then_some(true), ..Scope::default() }];
        let mut spans = vec![Span::default()];
        for found in matches.iter().filter(|it| it.capture == Capture::Definition) {
            let Some((name, role)) = found.name.and_then(|name| Some((name, role(&file, found.node, name)?))) else {
                continue;
            };
            scopes.push(Scope {
                name: file.text(name).into(),
                symbol: file.text(name).into(),
                role,
                ..Scope::default()
            });
            spans.push(span(found.node, name));
        }
        for (number, (item, read)) in inputs.computed.into_iter().enumerate() {
            let references = vec![read.reference()];
            scopes.push(Scope { symbol: number.to_string(), role: Role::Helper, references, ..Scope::default() });
            spans.push(span(item, item));
        }

        let clause = file.items.iter().find(|item| item.kind() == "package_clause");
        let package = clause.and_then(|clause| parts(*clause).next());
        let facts = Facts {
            scopes,
            package: package.map(|name| file.text(name).into()).unwrap_or_default(),
            condition: header::condition(&String::from_utf8_lossy(source)),
            reads_positions: inputs.reads_positions,
            ..Facts::default()
        };
        let declarations = declarations::of(&file).filter(|_| self.fidelity(source, false) == Fidelity::Exact);
        (facts, Places { scopes: spans, unknowns: inputs.unknowns, declarations, ..Places::default() })
    }
}

/// What a file imports, embeds and reads.
pub fn references(facts: &Facts) -> impl Iterator<Item = &Reference> {
    facts.scopes.iter().take(1).flat_map(|scope| &scope.references)
}

pub fn is_unparsed(facts: &Facts) -> bool {
    references(facts).any(|it| *it == Reference::Unknown(Unknown::Unparsed))
}

pub fn uses_cgo(facts: &Facts) -> bool {
    imports(facts).any(|path| path == "C")
}

/// The paths that a file imports.
pub fn imports(facts: &Facts) -> impl Iterator<Item = &str> {
    references(facts).filter_map(|reference| match reference {
        Reference::Import { module, .. } => Some(&**module),
        _ => None,
    })
}

/// What `go test` would make of a function, if its file is a test file.
fn role(file: &File, function: Node, name: Node) -> Option<Role> {
    let name = file.text(name);
    let is_named = |start| name.strip_prefix(start).is_some_and(|rest: &str| !rest.starts_with(char::is_lowercase));
    let parameters: Vec<Node> = parts(function.child_by_field_name("parameters")?).collect();
    let takes_t = || parameters.iter().any(|it| file.text(*it).ends_with('T'));
    if name == "TestMain" && !takes_t() {
        return Some(Role::Hook);
    }
    let is_example = is_named("Example") && parameters.is_empty() && function.child_by_field_name("result").is_none();
    let is_test = is_named("Test") || is_named("Fuzz") || (is_example && has_output(file, function));
    is_test.then_some(Role::Test)
}

/// An example is run only if its last group of comments begins with the output to expect.
fn has_output(file: &File, function: Node) -> bool {
    let (mut group, mut last) = (String::new(), None::<Node>);
    walk(function, &mut |node| {
        if node.kind() != "comment" {
            return;
        }
        let is_joined = last.is_some_and(|last| {
            let between = file.source.get(last.end_byte()..node.start_byte()).unwrap_or_default();
            let line_ends = between.iter().filter(|&&byte| byte == b'\n').count();
            let before = file.source[..last.start_byte()].rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
            // A comment after code is a group of its own.
            between.trim_ascii().is_empty() && line_ends <= usize::from(before.trim_ascii().is_empty())
        });
        if !is_joined {
            group.clear();
        }
        let text = file.text(node).get(2..).unwrap_or_default();
        group.extend([text, "\n"].into_iter().filter(|_| !text.starts_with("go:")));
        last = Some(node);
    });
    let group = group.trim_start().to_ascii_lowercase();
    group.starts_with("output:") || group.starts_with("unordered output:")
}
