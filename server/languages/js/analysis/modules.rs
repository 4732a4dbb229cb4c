//! `import` and `export` statements.

use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use super::values::File;
use super::{import, import_all};
use crate::syntax::{Capture, Match, Node, Reference, parts, walk};

#[derive(Default)]
pub struct Modules {
    /// What the file's own code uses.
    pub imports: Vec<Reference>,
    pub loads: Vec<Reference>,
    /// With the exported name as the alias, which `export *` lacks.
    pub passed_on: Vec<Reference>,
    pub types: Vec<Reference>,
    /// The names that the file itself defines and exports.
    pub exports: Vec<String>,
    pub is_global: bool,
}

/// What an import binds: the module, and the name in it.
type Bound = FxHashMap<String, (String, String)>;

pub fn of<'a>(file: &File<'a>, matches: &[Match<'a>]) -> Modules {
    let (mut modules, mut bound) = (Modules::default(), Bound::default());
    let statements = |capture| matches.iter().filter(move |it| it.capture == capture).map(|it| it.node);
    statements(Capture::Import).for_each(|statement| modules.import(file, statement, &mut bound));
    let mut listed = Vec::new();
    statements(Capture::Exports).for_each(|statement| modules.export(file, statement, &mut listed));

    // A name that is imported only to be exported makes the file a barrel too.
    let counts =
        if listed.iter().any(|(local, _)| bound.contains_key(local)) { names(file) } else { Default::default() };
    for (local, exported) in listed {
        match bound.get(&local) {
            Some((module, name)) => modules.passed_on.push(named(module, name, Some(exported))),
            None => modules.exports.push(exported),
        }
        if counts.get(&*local) == Some(&2) {
            bound.remove(&local);
        }
    }
    modules.imports.extend(bound.into_iter().map(|(local, (module, name))| named(&module, &name, Some(local))));
    modules.exports.sort();
    modules.exports.dedup();
    modules.scan(file, statements(Capture::Import).chain(statements(Capture::Exports)).next().is_none());
    modules
}

fn named(module: &str, name: &str, alias: Option<String>) -> Reference {
    Reference::Import { module: module.into(), name: Some(name.into()), alias }
}

fn names<'a>(file: &File<'a>) -> FxHashMap<&'a str, u32> {
    let mut counts = FxHashMap::default();
    walk(file.root, &mut |node| {
        if node.kind().ends_with("identifier") {
            *counts.entry(file.text(node)).or_default() += 1;
        }
    });
    counts
}

pub fn is_type_only(node: Node) -> bool {
    node.children().any(|child| matches!(child.kind(), "type" | "typeof"))
}

/// A specifier's name and the name that it is given.
pub fn renaming<'a>(file: &File<'a>, specifier: Node<'a>) -> (String, String) {
    let key = |field| specifier.child_by_field_name(field).map(|it| file.key(it));
    let name = key("name").unwrap_or_default();
    (name.clone(), key("alias").unwrap_or(name))
}

impl Modules {
    fn import<'a>(&mut self, file: &File<'a>, statement: Node<'a>, bound: &mut Bound) {
        let required = || parts(statement).next()?.child_by_field_name("source");
        let Some(source) = statement.child_by_field_name("source").or_else(required) else { return };
        let module = file.value(source);
        if is_type_only(statement) {
            return self.types.push(import(&module));
        }
        // With `verbatimModuleSyntax`, `import { type A }` still loads the module.
        self.loads.push(import(&module));
        let Some(clause) = parts(statement).find(|it| it.kind() == "import_clause") else {
            return self.imports.push(import_all(&module));
        };
        for part in parts(clause) {
            let names = match part.kind() {
                "identifier" => vec![("default".into(), file.text(part).into())],
                "namespace_import" => parts(part).map(|local| ("*".into(), file.text(local).into())).collect(),
                _ => parts(part).filter(|it| !is_type_only(*it)).map(|it| renaming(file, it)).collect(),
            };
            bound.extend(names.into_iter().map(|(name, local)| (local, (module.clone(), name))));
        }
    }

    /// `listed` gets the local and the exported name of each entry in a list without `from`.
    fn export<'a>(&mut self, file: &File<'a>, statement: Node<'a>, listed: &mut Vec<(String, String)>) {
        let clause = parts(statement).find(|it| it.kind() == "export_clause");
        let (types, values): (Vec<Node>, _) =
            clause.into_iter().flat_map(parts).partition(|it| is_type_only(statement) || is_type_only(*it));
        self.exports.extend(types.into_iter().map(|it| renaming(file, it).1));
        let values = values.into_iter().map(|it| renaming(file, it));

        if let Some(source) = statement.child_by_field_name("source") {
            let module = file.value(source);
            // The parser does not know `export type *`.
            if file.text(statement).split_whitespace().nth(1).is_some_and(|word| word.starts_with("type")) {
                return self.types.push(import(&module));
            }
            self.loads.push(import(&module));
            self.passed_on.extend(values.map(|(name, exported)| named(&module, &name, Some(exported))));
            let namespace = parts(statement).find(|it| it.kind() == "namespace_export").and_then(|it| parts(it).next());
            self.passed_on.extend(clause.is_none().then(|| named(&module, "*", namespace.map(|it| file.key(it)))));
        } else if statement.children().any(|it| it.kind() == "default") {
            self.exports.push("default".into());
        } else if let Some(declaration) = statement.child_by_field_name("declaration") {
            self.exports.extend(bound_by(file, declaration).into_iter().map(String::from));
        } else {
            listed.extend(values);
        }
    }

    /// What the tree does not show: references in comments, and the imports of a statement that did not parse.
    fn scan(&mut self, file: &File, is_script: bool) {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| super::styles::regex(r#"<reference\s+path=["']([^"']+)"#));
        static GLOBAL: LazyLock<Regex> = LazyLock::new(|| super::styles::regex(r"(?m)^\s*declare\s+(global|module)\b"));
        static FROM: LazyLock<Regex> =
            LazyLock::new(|| super::styles::regex(r#"\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']"#));
        let found = |regex: &Regex, text| super::styles::found(regex, text);

        self.types.extend(found(&REFERENCE, file.source).into_iter().map(|path| import(&format!("./{path}"))));
        let declares =
            |it: Node| matches!(it.kind(), "ambient_declaration" | "interface_declaration" | "type_alias_declaration");
        self.is_global = GLOBAL.is_match(file.source) || (is_script && parts(file.root).any(declares));
        let is_known = |it: &Node| it.kind() == "export_statement" && it.child_by_field_name("source").is_some();
        for broken in parts(file.root).filter(|it| it.has_error() && !is_known(it)) {
            let modules = found(&FROM, &file.source[broken.byte_range()]);
            self.imports.extend(modules.iter().map(|module| import_all(module)));
        }
    }
}

/// The names that a declaration binds.
pub fn bound_by<'a>(file: &File<'a>, declaration: Node<'a>) -> Vec<&'a str> {
    let holders = match declaration.kind() {
        "lexical_declaration" | "variable_declaration" | "ambient_declaration" => parts(declaration).collect(),
        _ => vec![declaration],
    };
    let mut names = Vec::new();
    for pattern in holders.into_iter().filter_map(|it| it.child_by_field_name("name")) {
        walk(pattern, &mut |node| {
            let is_bound =
                matches!(node.kind(), "identifier" | "type_identifier" | "shorthand_property_identifier_pattern");
            names.extend(is_bound.then(|| file.text(node)));
        });
    }
    names
}
