//! The names that code mentions, the modules that it can explore, and whether it touches state that outlasts a test.
//!
//! Only the file that exports a name knows what it stands for. So a use of an import also mentions `!name`, and `*name`
//! if the value gets away. The exporter gives these words their meaning, through aliases.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::bindings::{Binding, Names, is_type, required, source_of};
use super::definitions::{Definitions, hook};
use super::literals::is_static;
use super::modules::{bound_by, is_type_only};
use super::state::{self, Use};
use super::values::{File, HERE, HOLE, arguments, bare, declared, is_function};
use crate::languages::js::names::is_among;
use crate::syntax::{Cuts, Node, Word, parts, walk};

/// An alias for all that any file exports.
const ANY_EXPORT: &str = "*";
/// They return a whole module, or hand it to a function.
const LOADERS: &str = "require import importActual requireActual importMock requireMock createMockFromModule";
/// Whoever has one of these can load any module.
const WAYS_OUT: &str = "require createRequire";
/// With these, `rewire` and its like reach the variables that a module keeps to itself.
const WAYS_IN: &str = "__get__ __set__ __with__ __GetDependency__";

#[derive(Clone, Copy)]
struct Context {
    /// An index into `Reader::scopes`.
    scope: usize,
    /// It runs as the file loads.
    lasts: bool,
    /// It is written inside a test or a hook.
    is_in_test: bool,
    /// `this` is an instance of a class.
    has_instance: bool,
    used: Use,
}

struct Reader<'f, 'a> {
    file: &'f File<'a>,
    definitions: &'f Definitions<'a>,
    scopes: Vec<Names<'a>>,
    pending: Vec<(Node<'a>, Context)>,
    found: Cuts<'a>,
    aliases: BTreeMap<String, Vec<Word>>,
    /// The ids of the sources of those imports that are used as values.
    used: FxHashSet<usize>,
    has_markup: bool,
}

/// Fills all but the cuts themselves.
pub fn of<'a>(file: &File<'a>, definitions: &Definitions<'a>) -> Cuts<'a> {
    let (scopes, pending, found, aliases, used, has_markup) = Default::default();
    let mut reader = Reader { file, definitions, scopes, pending, found, aliases, used, has_markup };
    reader.scopes.push(Names::default());
    reader.scopes[0].declare(file, file.root, true);
    // Without it, a file that defines nothing would look like one that was not read.
    reader.alias(ANY_EXPORT.into(), []);
    if file.root.is_error() {
        reader.found.words.extend([(0, Word::ANY_FILE), (0, Word::SHARED)]);
    }
    reader.block(file.root, Context { scope: 0, lasts: true, is_in_test: false, has_instance: false, used: Use::Read });
    while let Some((node, context)) = reader.pending.pop() {
        reader.visit(node, context);
    }

    // A compiler drops an import that nothing uses, and adds one for JSX. So any body can decide what the file loads.
    let sources = parts(file.root).filter(|it| it.kind() == "import_statement").filter_map(source_of);
    reader.found.residue = sources.map(|it| u8::from(reader.used.contains(&it.id()))).collect();
    reader.found.residue.push(u8::from(reader.has_markup));
    Cuts { aliases: reader.aliases.into_iter().collect(), ..reader.found }
}

fn marked(mark: char, name: &str) -> String {
    format!("{mark}{name}")
}

impl<'a> Reader<'_, 'a> {
    fn add(&mut self, node: Node, word: Word) {
        self.found.words.push((node.start_byte(), word));
    }

    fn share_if(&mut self, is_shared: bool, node: Node) {
        self.found.words.extend(is_shared.then(|| (node.start_byte(), Word::SHARED)));
    }

    fn alias(&mut self, name: String, words: impl IntoIterator<Item = Word>) {
        self.aliases.entry(name).or_default().extend(words);
    }

    fn resolve(&self, name: &str, scope: usize) -> Option<Binding<'a>> {
        let mut outwards = std::iter::successors(Some(scope), |&it| self.scopes[it].outer).take(state::MAX_SCOPES);
        outwards.find_map(|it| self.scopes[it].bound.get(name).copied())
    }

    fn enter(&mut self, owner: Node<'a>, context: Context) -> Context {
        let mut names = Names { outer: Some(context.scope), ..Names::default() };
        names.declare(self.file, owner, context.lasts);
        if names.bound.is_empty() {
            return context;
        }
        self.scopes.push(names);
        Context { scope: self.scopes.len() - 1, ..context }
    }

    fn block(&mut self, block: Node<'a>, context: Context) {
        for statement in parts(block) {
            if statement.has_error() && block == self.file.root {
                self.broken(statement);
            } else if let Some(value) = state::exported_by(self.file, statement).filter(|_| context.lasts) {
                // A default import gets the object that holds the exports, and can change it.
                self.alias(marked('*', "default"), [Word::SHARED]);
                self.pending.push((value, context));
            } else {
                let is_definition = self.definitions.statements.contains(&statement.id());
                self.share_if(
                    context.lasts && !is_definition && !state::only_declares(self.file, statement),
                    statement,
                );
                let is_test = is_definition || hook(self.file, statement).is_some();
                let is_in_test = if context.lasts { is_test } else { context.is_in_test };
                self.pending.push((statement, Context { is_in_test, ..context }));
            }
        }
    }

    fn visit(&mut self, node: Node<'a>, outer: Context) {
        let (file, kind, mut context) = (self.file, node.kind(), Context { used: Use::Read, ..outer });
        let field = |name| node.child_by_field_name(name);
        let mut skipped = None;
        match kind {
            "import_statement" | "string" => return,
            _ if is_type(kind) => return,
            "identifier"
            | "shorthand_property_identifier"
            | "shorthand_property_identifier_pattern"
            | "this"
            | "member_expression"
            | "subscript_expression" => return self.chain(node, outer),
            "parenthesized_expression" | "as_expression" | "satisfies_expression" | "non_null_expression" => {
                return self.pending.extend(parts(node).next().map(|inner| (inner, outer)));
            }
            "statement_block" => {
                let context = self.enter(node, context);
                return self.block(node, context);
            }
            "for_statement" | "for_in_statement" | "catch_clause" | "switch_case" | "switch_default" => {
                context = self.enter(node, context);
            }
            "export_statement" if self.export(node) => return,
            "variable_declarator" if context.lasts && required(file, node).is_some() => return,
            "variable_declarator" | "class_declaration" | "abstract_class_declaration" | "enum_declaration" => {
                skipped = field("name").filter(|it| it.kind() == "identifier");
            }
            "class_body" => {
                let member = |it| (it, Context { has_instance: !is_static(it), ..context });
                return self.pending.extend(parts(node).map(member));
            }
            "object" | "class_static_block" => {
                let method = |it: Node<'a>| (it, Context { has_instance: false, ..context });
                self.pending.extend(parts(node).filter(|it| it.kind() == "method_definition").map(method));
                let others = parts(node).filter(|it| it.kind() != "method_definition");
                return self.pending.extend(others.map(|it| (it, Context { used: Use::Read, ..context })));
            }
            _ if is_function(kind) => {
                context.lasts &= self.definitions.suites.contains_key(&node.id());
                context.has_instance &= matches!(kind, "arrow_function" | "method_definition");
                context = self.enter(node, context);
                skipped = field("name").filter(|it| it.kind() == "identifier");
            }
            "call_expression" => skipped = self.call(node),
            "await_expression" => self.share_if(context.lasts, node),
            "meta_property" => self.add(node, Word::SHARED),
            _ => self.has_markup |= kind.starts_with("jsx_"),
        }
        for part in parts(node).filter(|it| Some(*it) != skipped) {
            self.pending.push((part, Context { used: state::use_of(file, node, part, outer.used), ..context }));
        }
    }

    /// Returns the callee, if it has been dealt with.
    fn call(&mut self, call: Node<'a>) -> Option<Node<'a>> {
        let (file, name) = (self.file, self.file.callee(call));
        let has_original = || arguments(call).get(1).is_some_and(|factory| file.field(*factory, "parameters") != "()");
        if is_among(LOADERS, name) || (matches!(name, "mock" | "doMock") && has_original()) {
            let word = self.whole_module(*arguments(call).first()?);
            self.found.words.extend(word.into_iter().chain([Word::SHARED]).map(|word| (call.start_byte(), word)));
            return call.child_by_field_name("function").filter(|it| it.kind() == "identifier");
        }
        if file.field(call, "function").starts_with("import.meta.glob") {
            self.add(call, Word::of(ANY_EXPORT));
        }
        None
    }

    /// The word for all that a module exports.
    fn whole_module(&self, source: Node<'a>) -> Option<Word> {
        let module = self.file.value(source).replace(HERE, ".");
        let name = module.split('?').next().and_then(|path| path.trim_end_matches('/').rsplit('/').next());
        match name.and_then(|it| it.split('.').next()).filter(|stem| !stem.is_empty()) {
            _ if state::is_builtin(&module) => None,
            Some(stem) if module.starts_with('.') && !module.contains(HOLE) => Some(Word::module(stem)),
            _ => Some(Word::of(ANY_EXPORT)),
        }
    }

    /// A name with the members that are taken from it, as in `shop.prices[item].net`.
    fn chain(&mut self, node: Node<'a>, context: Context) {
        let (file, mut root, mut members) = (self.file, node, Vec::new());
        while let Some(object) = root.child_by_field_name("object") {
            let index = root.child_by_field_name("index");
            self.pending.extend(index.map(|it| (it, Context { used: Use::Read, ..context })));
            members.push(root.child_by_field_name("property").map(|it| file.text(it)));
            root = bare(object);
        }
        members.reverse();
        for member in members.iter().flatten() {
            self.add(node, if is_among(WAYS_IN, member) { Word::ANY_FILE } else { Word::of(member) });
            self.found.words.extend((*member == "createRequire").then(|| (node.start_byte(), Word::of(ANY_EXPORT))));
        }
        self.share_if(state::leaves_its_object(&members, context.used), node);
        if root.kind() == "this" {
            // It may be the module itself, as in `limits.get(name)`.
            if !context.has_instance && members.first() == Some(&None) {
                self.add(node, Word::OWN_FILE);
            }
            return self.share_if(!context.has_instance, node);
        } else if !root.kind().contains("identifier") {
            return self.pending.push((root, Context { used: Use::Read, ..context }));
        }

        let name = file.text(root);
        let binding = match self.resolve(name, context.scope) {
            Some(Binding::Renewed) if context.is_in_test => Some(Binding::Local),
            binding => binding,
        };
        if !matches!(binding, Some(Binding::Local)) || context.used == Use::Called {
            self.add(node, Word::of(name));
        }
        if name == "eval" {
            self.add(node, Word::OWN_FILE);
        }
        if name == "eval" || (is_among(WAYS_OUT, name) && members.first().is_none_or(|it| *it == Some("cache"))) {
            self.add(node, Word::of(ANY_EXPORT));
        }
        let module = if let Some(Binding::Imported { source, .. }) = binding { file.value(source) } else { "".into() };
        let access = state::Access { name, members: &members, used: context.used, is_at_load: context.lasts };
        self.share_if(access.is_shared(binding, &module), node);
        if let Some(Binding::Imported { source, name }) = binding {
            self.import(node, source, name, &members, context.used);
        }
    }

    fn import(&mut self, node: Node, source: Node<'a>, name: Option<&str>, members: &[Option<&str>], used: Use) {
        self.used.insert(source.id());
        let mut path: Vec<&str> = name.into_iter().chain(members.iter().map_while(|it| *it)).collect();
        let gets_away = used != Use::Called || members.contains(&None);
        match path.last() {
            Some(last) if gets_away => self.add(node, Word::of(&marked('*', last))),
            None if gets_away => {
                let words = self.whole_module(source).into_iter().flat_map(|word| [word, Word::SHARED]);
                self.found.words.extend(words.map(|word| (node.start_byte(), word)));
            }
            None => path.push("default"),
            Some(_) => {}
        }
        for name in path {
            self.add(node, Word::of(name));
            self.add(node, Word::of(&marked('!', name)));
        }
    }

    /// Returns whether there is no more to the statement.
    fn export(&mut self, statement: Node<'a>) -> bool {
        let (file, field) = (self.file, |name| statement.child_by_field_name(name));
        let is_default = statement.children().any(|it| it.kind() == "default");
        let binding = |reader: &Self, local: &'a str| match field("source") {
            Some(source) => Some(Binding::Imported { source, name: Some(local) }),
            None => reader.resolve(local, 0),
        };
        if is_type_only(statement) {
            return true;
        } else if let Some(declaration) = field("declaration") {
            for name in bound_by(file, declaration) {
                self.pass_on(name, binding(self, name), if is_default { "default" } else { name });
            }
            return false;
        } else if let Some(value) = field("value").map(bare) {
            let is_name = value.kind() == "identifier";
            if is_name {
                self.pass_on(file.text(value), binding(self, file.text(value)), "default");
            } else if !super::literals::is_stateless(file, value) {
                self.alias("!default".into(), [Word::SHARED]);
            }
            return is_name;
        }
        match (parts(statement).next().filter(|it| it.kind().contains("export")), field("source")) {
            (Some(clause), _) if clause.kind() == "export_clause" => {
                for specifier in parts(clause).filter(|it| !is_type_only(*it)) {
                    let name = |node: Option<Node>| node.map_or("", |it| file.text(it).trim_matches(['"', '\'']));
                    let local = name(parts(specifier).next());
                    self.pass_on(local, binding(self, local), name(parts(specifier).last()));
                }
            }
            (Some(namespace), Some(source)) => {
                let exported = parts(namespace).next().map_or("default".into(), |it| file.key(it));
                self.pass_on("", Some(Binding::Imported { source, name: None }), &exported);
            }
            (None, Some(source)) => {
                self.found.imported.extend(self.whole_module(source));
                self.share_if(!state::is_of_project(&file.value(source)), statement);
            }
            // `export = …`
            _ => {
                self.add(statement, Word::SHARED);
                return false;
            }
        }
        true
    }

    /// Gives a meaning to the words with which other files mention an export.
    fn pass_on(&mut self, local: &str, binding: Option<Binding<'a>>, exported: &str) {
        let Some(Binding::Imported { source, name }) = binding else {
            self.alias(ANY_EXPORT.into(), [Word::of(local)]);
            if local != exported {
                self.alias(exported.into(), [Word::of(local)]);
            }
            if !matches!(binding, Some(Binding::Lasting(0))) {
                self.alias(marked('!', exported), [Word::SHARED]);
            }
            return;
        };
        self.used.insert(source.id());
        if !state::is_of_project(&self.file.value(source)) {
            self.alias(marked('!', exported), [Word::SHARED]);
        }
        let Some(name) = name else {
            let word = self.whole_module(source);
            self.found.imported.extend(word);
            return self.alias(marked('*', exported), word.into_iter().chain([Word::SHARED]));
        };
        self.found.imported.extend([Word::of(name), Word::of(&marked('*', name))]);
        if name != exported {
            self.alias(exported.into(), [Word::of(name)]);
            for mark in ['*', '!'] {
                self.alias(marked(mark, exported), [Word::of(&marked(mark, name))]);
            }
        }
    }

    /// Goes by the text of a statement that did not parse. Most are types that the parser does not know.
    fn broken(&mut self, statement: Node<'a>) {
        let text = self.file.text(statement);
        let is_letter = |it: char| it.is_alphanumeric() || it == '_' || it == '$';
        // An error in no more than a word, as in `interface A<out T>`, has not swallowed any code.
        let mut is_type_alone = is_type(declared(statement).kind());
        walk(statement, &mut |it| {
            is_type_alone &= !it.is_missing() && (!it.is_error() || self.file.text(it).chars().all(is_letter))
        });
        if is_type_alone || (text.starts_with("export type *") && !text.trim_end().contains('\n')) {
            return;
        }
        self.add(statement, Word::SHARED);
        let is_link = |link: &&str| text.contains(*link);
        if ["import ", "import(", "require(", "export *", "export {", "eval("].iter().any(is_link) {
            self.add(statement, Word::ANY_FILE);
        }
        for piece in text.split_inclusive(|it| !is_letter(it)) {
            let (name, gets_away) = (piece.trim_end_matches(|it| !is_letter(it)), !piece.ends_with('.'));
            let mut words = vec![Word::of(name)];
            words.extend(gets_away.then(|| Word::of(&marked('*', name))));
            match self.resolve(name, 0) {
                Some(Binding::Imported { name: Some(name), .. }) => {
                    words.push(Word::of(name));
                    words.extend(gets_away.then(|| Word::of(&marked('*', name))));
                }
                Some(Binding::Imported { source, .. }) if gets_away => words.extend(self.whole_module(source)),
                _ => {}
            }
            self.found.words.extend(words.into_iter().map(|word| (statement.start_byte(), word)));
        }
    }
}
