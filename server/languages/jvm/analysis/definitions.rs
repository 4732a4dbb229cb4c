//! A file's classes and functions: which can be named from elsewhere, and which are tests.

use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::file::File;
use super::{Dialect, OPERATORS};
use crate::languages::types::split;
use crate::syntax::symbols::{Builder, FILE, Kind, Symbols, Usage};
use crate::syntax::{Capture, Node, Places, Reference, Role, Scope, Span, parts, span};

/// Stands in a Kotlin file's declarations for the class that is named after the file.
pub const FACADE: &str = "(file)";

const TEST_ANNOTATIONS: [&str; 8] =
    ["Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory", "Property", "CartesianTest"];

/// Deeper definitions are not listed, as their names would grow with the depth.
const MAX_DEPTH: usize = 32;

struct Definition<'tree> {
    node: Node<'tree>,
    name: Node<'tree>,
    kind: Kind,
    parent: Option<usize>,
    is_annotated: bool,
    is_annotated_as_test: bool,
    bases: Vec<String>,
}

pub struct Definitions<'tree>(Vec<Definition<'tree>>);

impl<'tree> Definitions<'tree> {
    pub fn of(file: &File<'_, 'tree>) -> Definitions<'tree> {
        let (mut all, mut open) = (Vec::<Definition>::new(), Vec::<usize>::new());
        for (node, name) in file.found(Capture::Definition).filter_map(|it| Some((it.node, it.name?))) {
            while open.pop_if(|outer| all[*outer].node.end_byte() <= node.start_byte()).is_some() {}
            let kind = match node.kind() {
                "method_declaration" | "constructor_declaration" | "function_declaration" => Kind::Function,
                "property_declaration" | "type_alias" => Kind::Value,
                _ => Kind::Class,
            };
            if open.len() < MAX_DEPTH {
                let parent = open.last().copied();
                open.push(all.len());
                let (is_annotated, is_annotated_as_test, bases) = Default::default();
                all.push(Definition { node, name, kind, parent, is_annotated, is_annotated_as_test, bases });
            }
        }

        // An annotation stands before its definition's name, and a supertype after it.
        let next = |all: &[Definition], node: Node| all.partition_point(|it| it.name.start_byte() < node.start_byte());
        for found in file.found(Capture::Assertion) {
            let is_test = file.chain_in(found.node).is_some_and(|it| TEST_ANNOTATIONS.contains(&split(&it.name).1));
            let index = next(&all, found.node);
            if let Some(definition) = all.get_mut(index) {
                definition.is_annotated |= definition.node.start_byte() <= found.node.start_byte();
                definition.is_annotated_as_test |= is_test;
            }
        }
        for found in file.found(Capture::Member) {
            let owner = next(&all, found.node).checked_sub(1).map(|index| &mut all[index]);
            let is_in_header = |owner: &&mut Definition| {
                let body = parts(owner.node).last().filter(|last| last.kind().ends_with("body"));
                found.node.end_byte() <= body.map_or(owner.node.end_byte(), |body| body.start_byte())
            };
            if let Some(owner) = owner.filter(|it| it.kind == Kind::Class).filter(is_in_header) {
                owner.bases.extend(file.chain_in(found.node).map(|chain| chain.name.clone()));
            }
        }
        Definitions(all)
    }

    fn top_level(&self) -> impl Iterator<Item = &Definition<'tree>> {
        self.0.iter().filter(|it| it.parent.is_none())
    }

    pub fn bases(&self) -> impl Iterator<Item = String> {
        self.top_level().flat_map(|it| it.bases.iter().cloned())
    }

    /// The simple names by which other files can reach this one.
    pub fn declared(&self, file: &File) -> Vec<String> {
        static JVM_NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"@file\s*:[^"]*JvmName\s*\(\s*(?:name\s*=\s*)?"([^"]+)""#).unwrap());
        let mut names = Vec::new();
        for definition in self.top_level().filter(|it| !it.has_modifier(file, "private")) {
            names.push(file.name(definition.name));
            names.extend(definition.has_modifier(file, "operator").then(|| OPERATORS.into()));
            names.extend((definition.kind != Kind::Class).then(|| FACADE.into()));
        }
        let renamed = JVM_NAME.captures(file.source).filter(|_| file.dialect == Dialect::Kotlin);
        names.extend(renamed.map(|it| String::from_utf8_lossy(&it[1]).into_owned()));
        names.extend(file.is_doubtful.then(|| declared_in_text(file)).into_iter().flatten());
        names
    }

    /// A suite for each class outside a function, and a test for each of its test methods.
    pub fn add_scopes(&self, file: &File, scopes: &mut Vec<Scope>, spans: &mut Vec<Span>) {
        let (mut suites, mut seen) = (vec![None; self.0.len()], FxHashSet::default());
        for (index, definition) in self.0.iter().enumerate() {
            let Some(parent) = definition.parent.map_or(Some(0), |parent| suites[parent]) else { continue };
            let (own, class) = (file.name(definition.name), definition.parent.map(|parent| &self.0[parent]));
            let role = match (definition.kind, class) {
                (Kind::Class, _) => Role::Suite,
                (Kind::Function, Some(class)) if definition.is_test_of(class, file) => Role::Test,
                _ => continue,
            };
            let name = if parent == 0 { own } else { format!("{}.{own}", scopes[parent].name) };
            if !seen.insert(name.clone()) {
                continue;
            }
            let is_inherited = (parent > 0 && scopes[parent].collected == Some(false))
                || (role == Role::Suite && definition.is_abstract(file));
            suites[index] = (role == Role::Suite).then_some(scopes.len());
            let (symbol, collected) = (name.clone(), is_inherited.then_some(false));
            let references = definition.bases.iter().cloned().map(Reference::Base).collect();
            scopes.push(Scope { name, symbol, parent: parent as u32, role, collected, references });
            spans.push(span(definition.node, definition.name));
        }
    }

    pub fn symbols(&self, file: &File, places: &Places) -> Symbols {
        let mut builder = Builder::new();
        for definition in &self.0 {
            let parent = definition.parent.map_or(FILE, |parent| parent as u32 + 1);
            let (name, span) = (file.name(definition.name), span(definition.node, definition.name));
            let index = builder.define(parent, definition.kind, &name, span);
            // A library may call an override or a method such as `@BeforeEach`.
            builder.definition(index).is_implicit = definition.kind == Kind::Class
                || (definition.is_annotated && !definition.is_annotated_as_test)
                || ["override", "operator"].iter().any(|word| definition.has_modifier(file, word));
        }
        for chain in &file.chains {
            let last = self.0.partition_point(|it| it.node.start_byte() <= chain.bytes.start).checked_sub(1);
            let mut around = std::iter::successors(last, |&index| self.0[index].parent);
            let owner = around.find(|&index| chain.bytes.start < self.0[index].node.end_byte());
            if owner.is_none_or(|owner| self.0[owner].name.byte_range() != chain.bytes) {
                let owner = owner.map_or(FILE, |owner| owner as u32 + 1);
                chain.name.split('.').for_each(|part| builder.member(owner, part, Usage::Now));
            }
        }
        builder.match_scopes(&places.scopes);
        builder.finish()
    }
}

/// Where the tree cannot be trusted: what follows a keyword, in a line that is not indented or is within no braces.
fn declared_in_text(file: &File) -> Vec<String> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        let keyword = r"\b(?:fun\s+interface|enum\s+class|class|interface|object|enum|record|typealias|fun|va[lr])\b";
        Regex::new(&format!(r"{keyword}\s*(?:<[^=(]*?>\s+)?(?:(?:[\w.]+(?:<[^=(]*>)?|\(.*?\))\??\.)?`?(\w+)")).unwrap()
    });
    let (mut names, mut depth) = (Vec::new(), 0);
    for line in file.source.split(|byte| b"\r\n".contains(byte)) {
        if depth <= 0 || !line.first().is_some_and(u8::is_ascii_whitespace) {
            names.extend(DECLARATION.captures_iter(line).map(|it| String::from_utf8_lossy(&it[1]).into_owned()));
            names.extend(memchr::memmem::find(line, b"operator ").map(|_| OPERATORS.into()));
        }
        depth += line.iter().map(|byte| i64::from(*byte == b'{') - i64::from(*byte == b'}')).sum::<i64>();
    }
    names.extend((file.dialect == Dialect::Kotlin).then(|| FACADE.into()));
    names
}

impl Definition<'_> {
    fn has_modifier(&self, file: &File, word: &str) -> bool {
        let modifiers = parts(self.node).find(|it| it.kind() == "modifiers");
        modifiers.is_some_and(|all| all.children().any(|it| file.text(it) == word))
    }

    fn is_abstract(&self, file: &File) -> bool {
        self.has_modifier(file, "abstract")
            || self.node.children().any(|it| matches!(it.kind(), "interface" | "@interface"))
    }

    /// JUnit 3 goes by the name, and TestNG lets a class's annotation stand for its public methods.
    fn is_test_of(&self, class: &Definition, file: &File) -> bool {
        let is_plain = || {
            let is_public = self.has_modifier(file, "public") && !self.has_modifier(file, "static");
            is_public && self.node.child_by_field_name("type").is_some_and(|it| it.kind() == "void_type")
        };
        let is_named =
            file.text(self.name).starts_with("test") && class.bases.iter().any(|it| it.ends_with("TestCase"));
        self.is_annotated_as_test || ((is_named || class.is_annotated_as_test) && is_plain() && !self.is_annotated)
    }
}
