//! The names that code mentions, and the modules that it can explore without naming what it takes from them.

use rustc_hash::FxHashSet;

use super::module::{Call, Module, last_part};
use super::sections::docstring;
use super::values::Values;
use crate::syntax::{Capture, Match, Node, Word};

/// A longer string is text. Code in one runs through `exec` or in a child process, and both count for more.
const MAX_CODE_STRING: usize = 400;

/// With a literal second argument, these touch only that attribute of the first.
const BY_NAME: &[&str] = &["getattr", "setattr", "hasattr", "delattr", "object"];

/// These lead to the variables of some other module.
const WAYS_OUT: &[&str] = &["f_globals", "__globals__", "getmodule", "get_objects", "get_referrers"];
const PYTEST_NODES: &[&str] = &["request", "metafunc", "item", "node", "collector", "parent"];

#[derive(Default)]
pub struct Words<'a> {
    pub words: Vec<(usize, Word)>,
    pub imported: Vec<Word>,
    /// The names that are used as such, or imported.
    pub identifiers: Vec<&'a str>,
}

struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    found: Words<'a>,
    /// The nodes whose value goes no further than the expression around them.
    guarded: FxHashSet<usize>,
    /// What begins before this is no mention.
    resume: usize,
    has_star: bool,
}

/// `naming` has the offsets of the identifiers that only give something its name.
pub fn of<'a>(module: &Module<'a>, matches: &[Match<'a>], naming: &FxHashSet<usize>) -> Words<'a> {
    let mut reader =
        Reader { module, found: Words::default(), guarded: FxHashSet::default(), resume: 0, has_star: false };
    let bodies = module.definitions.iter().filter_map(|it| it.node.child_by_field_name("body"));
    let docstrings: FxHashSet<usize> = bodies.filter_map(docstring).map(|it| it.id()).collect();
    let mut silent: FxHashSet<usize> = naming.clone();
    for found in matches {
        let node = found.node;
        match found.capture {
            Capture::Import => {
                reader.import(found);
                silent.extend(found.name.into_iter().chain(found.alias).map(|it| it.start_byte()));
                reader.resume = reader.resume.max(node.end_byte());
            }
            Capture::Exports if node.kind() == "list" || node.kind() == "tuple" => reader.resume = node.end_byte(),
            _ if node.start_byte() < reader.resume => {}
            Capture::Call => module.call(node).into_iter().for_each(|call| reader.call(&call)),
            Capture::Lookup => reader.lookup(node, found.name),
            Capture::Member => reader.member(node),
            Capture::Literal if !docstrings.contains(&node.id()) => reader.string(node),
            Capture::Reference if !silent.contains(&node.start_byte()) => reader.identifier(node),
            _ => {}
        }
    }
    // An alias that the file never uses is for others, who will not know the module by its own name.
    let used: FxHashSet<&str> = reader.found.identifiers.iter().copied().collect();
    for found in matches.iter().filter(|it| it.capture == Capture::Import) {
        let own_name = last_part(module.text(found.name.unwrap_or(found.node)));
        if let Some(alias) = found.alias.filter(|it| module.text(*it) != own_name && !used.contains(module.text(*it))) {
            reader.add(alias, Word::module(own_name));
        }
        reader.found.identifiers.push(found.alias.map_or(own_name, |it| module.text(it)));
    }
    reader.found
}

impl<'a> Reader<'_, 'a> {
    fn add(&mut self, node: Node, word: Word) {
        self.found.words.push((node.start_byte(), word));
    }

    fn import(&mut self, found: &Match<'a>) {
        let path = self.module.dotted(found.node);
        match found.name.map(|it| self.module.text(it)) {
            Some("*") => {
                self.has_star = true;
                self.found.imported.push(Word::module(last_part(&path)));
            }
            Some(name) => {
                self.found.imported.extend([Word::of(name), Word::module(name)]);
                if let Some(alias) = found.alias.filter(|it| self.module.text(*it) != name) {
                    self.add(alias, Word::of(name));
                }
            }
            None => self.found.imported.extend(path.split('.').map(Word::module)),
        }
    }

    fn call(&mut self, call: &Call<'a>) {
        self.guarded.extend(call.node.child_by_field_name("function").map(|it| it.id()));
        let is_at_load = || self.module.function_at(call.node.start_byte()).is_none();
        match &*call.callee {
            "globals" | "eval" | "exec" => self.add(call.node, Word::OWN_FILE),
            "locals" | "vars" if call.positional().next().is_none() && is_at_load() => {
                self.add(call.node, Word::OWN_FILE)
            }
            "sys.modules.get" | "sys.modules.pop" => {
                call.receiver.into_iter().for_each(|it| self.lookup(it, call.positional().next()));
            }
            _ if BY_NAME.contains(&call.method()) => {
                let mut arguments = call.positional();
                let (object, name) = (arguments.next(), arguments.next().filter(|it| it.kind() == "string"));
                let name = name.and_then(|it| Values::new(self.module).literal(it)).filter(|it| it != "__dict__");
                if let Some((object, name)) = object.zip(name) {
                    self.guarded.insert(object.id());
                    self.add(object, Word::module(&name));
                }
            }
            _ => {}
        }
    }

    fn lookup(&mut self, mapping: Node<'a>, key: Option<Node<'a>>) {
        let Some(key) = key.filter(|_| self.module.qualified(mapping) == "sys.modules") else { return };
        let name = Some(key).filter(|it| it.kind() == "string").and_then(|it| Values::new(self.module).literal(it));
        let word = match name {
            // `name in sys.modules` gives no module away.
            _ if key.start_byte() < mapping.start_byte() => None,
            Some(name) => Some(Word::module(last_part(&name))),
            None if self.module.text(key) == "__name__" => Some(Word::OWN_FILE),
            None => return,
        };
        self.guarded.insert(mapping.id());
        word.into_iter().for_each(|word| self.add(mapping, word));
    }

    fn member(&mut self, node: Node<'a>) {
        let Some((object, name)) = self.module.attribute(node) else { return };
        self.guarded.extend(node.child_by_field_name("attribute").map(|it| it.id()));
        if !matches!(name, "__dict__" | "__getattribute__" | "__getattr__") {
            self.guarded.insert(object.id());
        }
        let is_bare = !self.guarded.contains(&node.id());
        let is_way_out = match name {
            "modules" => is_bare && self.module.qualified(node) == "sys.modules",
            "values" | "items" | "get" | "copy" => {
                self.module.qualified(object) == "sys.modules" && !self.is_looked_up(object)
            }
            "module" => PYTEST_NODES.contains(&last_part(self.module.text(object))),
            _ => false,
        };
        if is_way_out {
            self.add(node, Word::ANY_FILE);
        } else if is_bare && self.may_be_imported(self.module.chain(node).0) {
            self.add(node, Word::module(name));
        }
    }

    /// Whether `lookup` has just found which module is meant.
    fn is_looked_up(&self, mapping: Node) -> bool {
        self.found.words.last().is_some_and(|(at, _)| *at == mapping.start_byte())
    }

    fn identifier(&mut self, node: Node<'a>) {
        let name = self.module.text(node);
        self.found.identifiers.push(name);
        self.add(node, Word::of(name));
        if WAYS_OUT.contains(&name) {
            self.add(node, Word::ANY_FILE);
        } else if !self.guarded.contains(&node.id()) && self.may_be_imported(node) {
            let import = self.module.import_of(node).unwrap_or(name);
            let word = if import == "sys.modules" { Word::ANY_FILE } else { Word::module(last_part(import)) };
            self.add(node, word);
        }
    }

    fn may_be_imported(&self, name: Node) -> bool {
        name.kind() == "identifier"
            && (self.module.import_of(name).is_some() || (self.has_star && self.module.variable(name).is_none()))
    }

    fn string(&mut self, node: Node) {
        let text = self.module.text(node);
        if text.len() <= MAX_CODE_STRING {
            let names = text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty());
            names.for_each(|name| self.add(node, Word::of(name)));
        }
    }
}
