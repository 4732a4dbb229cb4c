//! The variables that a test program may read where Go's test log does not see it.
//!
//! The log begins after `init` and `TestMain`, and never shows `os.Environ`. A read by a literal name is known from the
//! source. For any other, this asks whether such code can lead to it, going by the names that declarations mention.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{self, GoGrammar, VariableRead};
use super::names;
use super::package::Package;
use super::packages::Packages;
use crate::model::{Digest, InputKey, Root, read_file};
use crate::syntax::{self, Node, Reference, Role};
use crate::syntax::{parts, walk};

const READS: [VariableRead; 2] = [VariableRead::Logged, VariableRead::Unlogged];
/// A package that has none of these words reads no variable by itself.
const SIGNS: [&str; 8] =
    ["Getenv", "LookupEnv", "Environ", "ExpandEnv", "UserHomeDir", "UserConfigDir", "UserCacheDir", "\"C\""];
const MAX_KEPT: usize = 50_000;

#[derive(Default)]
struct Reader {
    /// For each of `READS`: the exported names that lead to one. A type stands for its methods.
    names: [BTreeSet<String>; 2],
    literals: BTreeSet<String>,
    may_read_any: bool,
}

/// By the hash of a package's code, and of the names that its imports offer.
#[derive(Default)]
pub struct Readers(Mutex<FxHashMap<Digest, Arc<Reader>>>);

impl Readers {
    /// For the test program of each of these packages. It reads and parses files, so it may take a while.
    pub fn inputs(&self, root: &Root, packages: &Packages, tested: &[usize]) -> Vec<Vec<InputKey>> {
        let mut libraries: FxHashMap<usize, Arc<Reader>> = FxHashMap::default();
        let of_program = |&index: &usize| {
            let closure = packages.closure(index);
            for &next in &closure {
                if !libraries.contains_key(&next) {
                    libraries.insert(next, self.reader(root, &packages.all[next], false, &libraries));
                }
            }
            let own = self.reader(root, &packages.all[index], true, &libraries);
            let readers = || closure.iter().map(|next| &libraries[next]).chain([&own]);
            let literals = readers().flat_map(|reader| &reader.literals).cloned().map(InputKey::Variable);
            literals.chain(readers().any(|reader| reader.may_read_any).then_some(InputKey::Environment)).collect()
        };
        tested.iter().map(of_program).collect()
    }

    fn reader(
        &self,
        root: &Root,
        package: &Package,
        tests: bool,
        known: &FxHashMap<usize, Arc<Reader>>,
    ) -> Arc<Reader> {
        let imports = package.library.imports.iter().chain(package.tests.imports.iter().filter(|_| tests));
        let imports = imports.filter_map(|(path, index)| Some((&**path, &known.get(index)?.names)));
        let imports: Vec<Imported> = imports.filter(|(_, names)| names.iter().any(|it| !it.is_empty())).collect();
        let sources = || package.active(false).chain(package.active(true).filter(|_| tests));
        let has_reads = sources().any(|source| source.facts.scopes.iter().any(|scope| scope.role == Role::Helper));
        if package.published.is_none() && !has_reads && imports.is_empty() {
            return Arc::default();
        }

        let contents: Vec<Digest> = sources().map(|source| source.content).collect();
        let key = Digest::of_value(&(package.code, contents, &imports));
        if let Some(reader) = self.0.lock().get(&key) {
            return reader.clone();
        }
        let published = package.published.iter();
        let published = published.flat_map(|it| it.go_files.iter().chain(&it.cgo_files).map(|name| it.dir.join(name)));
        let paths: Vec<PathBuf> = sources().map(|source| root.absolute(&source.path)).chain(published).collect();
        let reader = Arc::new(read(&paths, &imports));
        let mut kept = self.0.lock();
        if kept.len() >= MAX_KEPT {
            kept.clear();
        }
        // What was read may be newer than what the key stands for.
        kept.extend(package.is_untouched(root).then(|| (key, reader.clone())));
        reader
    }
}

type Imported<'a> = (&'a str, &'a [BTreeSet<String>; 2]);

#[derive(Default)]
struct Declaration {
    names: Vec<String>,
    mentions: FxHashSet<String>,
    /// For each of `READS`: it holds one, or names something in another package that leads to one.
    reads: [bool; 2],
    runs_first: bool,
    is_in_test: bool,
}

fn read(paths: &[PathBuf], imports: &[Imported]) -> Reader {
    let texts: Vec<Vec<u8>> = paths.iter().map(|path| read_file(path).unwrap_or_default()).collect();
    let mut signs = SIGNS.into_iter().chain(imports.iter().flat_map(|(_, names)| *names).flatten().map(|it| &**it));
    if !signs.any(|sign| texts.iter().any(|text| memchr::memmem::find(text, sign.as_bytes()).is_some())) {
        return Reader::default();
    }
    let parse =
        |(path, text): (&PathBuf, &Vec<u8>)| declarations(text, names::is_test(&path.to_string_lossy()), imports);
    let (literals, all): (Vec<_>, Vec<_>) = paths.par_iter().zip(&texts).map(parse).unzip();
    let all: Vec<Declaration> = all.into_iter().flatten().collect();
    let mut users: FxHashMap<&str, Vec<&Declaration>> = FxHashMap::default();
    for declaration in &all {
        declaration.mentions.iter().for_each(|name| users.entry(name).or_default().push(declaration));
    }

    let mut reader = Reader { literals: literals.into_iter().flatten().collect(), ..Reader::default() };
    for (kind, names) in reader.names.iter_mut().enumerate() {
        let mut pending: Vec<&Declaration> = all.iter().filter(|it| it.reads[kind]).collect();
        while let Some(next) = pending.pop() {
            reader.may_read_any |= next.runs_first || (next.is_in_test && READS[kind] == VariableRead::Unlogged);
            let new = next.names.iter().filter(|name| names.insert((*name).clone()));
            pending.extend(new.flat_map(|name| users.get(&**name)).flatten());
        }
        names.retain(|name| name.starts_with(char::is_uppercase));
    }
    reader
}

/// With the variables that the file reads by name.
fn declarations(bytes: &[u8], is_in_test: bool, imports: &[Imported]) -> (Vec<String>, Vec<Declaration>) {
    let source = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let syntax::Parsed { analysis, tree } = syntax::analyse(&GoGrammar, source, None);
    let facts = &analysis.facts;
    let Some(tree) = tree.filter(|_| !analysis::is_unparsed(facts)) else {
        let reads = SIGNS.iter().any(|sign| memchr::memmem::find(source, sign.as_bytes()).is_some());
        return (Vec::new(), vec![Declaration { reads: [reads; 2], runs_first: true, ..Declaration::default() }]);
    };
    let nodes = syntax::nodes(&GoGrammar, &tree);
    let text = |node: Node| String::from_utf8_lossy(&source[node.byte_range()]).into_owned();
    let imports: Vec<_> = imports.iter().filter(|(path, _)| analysis::imports(facts).any(|own| own == *path)).collect();
    let marked: Vec<_> =
        facts.scopes.iter().zip(&analysis.places.scopes).filter(|it| it.0.role == Role::Helper).collect();

    let declaration = |item: Node| {
        let mut mentions = FxHashSet::default();
        walk(item, &mut |node| mentions.extend(node.kind().ends_with("identifier").then(|| text(node))));
        let (first, last) = (item.start_position().row as u32, item.end_position().row as u32);
        let here = marked.iter().filter(|(_, span)| span.first_line <= last && first <= span.last_line);
        let reads = [0, 1].map(|kind| {
            here.clone().any(|(scope, _)| scope.references.contains(&READS[kind].reference()))
                || imports.iter().any(|(_, names)| mentions.iter().any(|name| names[kind].contains(name)))
        });
        let names: Vec<String> = declared(item).into_iter().map(text).collect();
        let runs_first = match item.kind() {
            "function_declaration" => names.iter().any(|name| name == "init" || name == "TestMain"),
            "var_declaration" => runs_code(item),
            _ => item.is_error(),
        };
        Declaration { names, mentions, reads, runs_first, is_in_test }
    };
    let literals = analysis::references(facts)
        .filter_map(|it| if let Reference::Variable(name) = it { Some(name.clone()) } else { None });
    (literals.collect(), parts(nodes.root()).map(declaration).collect())
}

/// A method goes by the name of its type: whoever can make the value can have it called through an interface.
fn declared(item: Node<'_>) -> Vec<Node<'_>> {
    let mut names = Vec::new();
    match (item.kind(), item.child_by_field_name("receiver")) {
        (_, Some(receiver)) => {
            walk(receiver, &mut |node| names.extend((node.kind() == "type_identifier").then_some(node)))
        }
        ("function_declaration", _) => names.extend(item.child_by_field_name("name")),
        _ => walk(item, &mut |node| {
            if matches!(node.kind(), "type_spec" | "type_alias" | "var_spec" | "const_spec") {
                names.extend(node.children_by_field_name("name"));
            }
        }),
    }
    names
}

/// `var lookup = os.Getenv` and a table of functions call nothing until they are used.
fn runs_code(item: Node) -> bool {
    let (mut calls, mut function_end) = (false, 0);
    walk(item, &mut |node| match node.kind() {
        "func_literal" => function_end = function_end.max(node.end_byte()),
        "call_expression" | "type_conversion_expression" => calls |= node.start_byte() >= function_end,
        _ => {}
    });
    calls || item.has_error()
}
