//! A file's definitions and the names that each uses, from which the callers of a symbol are found.
//!
//! They answer questions and never decide whether a result is valid, so they aim at what code is likely to do.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Node, Span};

/// The definition that stands for the file, and for what loading it does.
pub const FILE: u32 = 0;
/// What an import binds if it takes every name.
pub const EVERY_NAME: &str = "*";
/// What an import binds if the module itself says what it is called.
pub const OWN_NAME: &str = "?";
/// The export that a module has as a whole.
pub const DEFAULT_EXPORT: &str = "default";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbols {
    pub names: Arc<Names>,
    /// One for each definition.
    pub spans: Vec<Span>,
    pub blind: Vec<Blind>,
}

/// Holds no offsets. Empty for a file that could not be parsed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Names {
    /// The file first, and each other after the one around it.
    pub definitions: Vec<Definition>,
    pub imports: Vec<Import>,
    /// Each exported name with the path that it stands for. `None` if every name at the top level can be imported.
    pub exports: Option<Vec<(String, String)>>,
    /// Names joined by dots. One that begins with a dot is a member of some value.
    pub paths: Vec<Box<str>>,
    /// The language writes `::` between a name and one inside it.
    uses_colons: bool,
    /// The indices of the definitions, by parent and name.
    sorted: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    /// Empty if no code can name it.
    pub name: String,
    pub parent: u32,
    pub kind: Kind,
    /// The index in `Facts::scopes` of the same definition, if that has one.
    pub scope: Option<u32>,
    /// The language or the runner calls it for whoever uses its owner, as with a constructor.
    pub is_implicit: bool,
    /// The type that it is a method of, where that is not its parent.
    pub receiver: Option<String>,
    /// Each with an index into `Names::paths`.
    pub mentions: Vec<(u32, Usage)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    File,
    Function,
    Class,
    /// A constant or a variable, which may have functions as members.
    Value,
    /// A namespace or a suite: what is inside can name its neighbours.
    Group,
    /// Code that is no symbol, such as the callback of a test.
    Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Usage {
    Now,
    /// Within a function that the code only defines.
    Later,
    /// Called while the file loads, for a result that is kept.
    Loading,
    Mock,
    Base,
    Decorator,
    /// The code puts something into it.
    Store,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    /// The definition that it is made in.
    pub owner: u32,
    pub bound: String,
    pub module: String,
    /// Nothing for the module itself.
    pub name: Option<String>,
    /// False if the module is only spoken of, as by a mock.
    pub loads: bool,
}

/// A place where the source does not say what is called, or who calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blind {
    pub definition: u32,
    pub line: u32,
    pub kind: Blindness,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Blindness {
    /// What is called is picked while the code runs.
    Dispatch,
    /// A string that looks like the path of a definition with this name.
    Text(String),
    /// Code elsewhere calls the definition without naming it.
    Hook,
    /// The definition is where a program starts.
    Program,
}

impl Symbols {
    /// Adds a default export that uses all that the file defines and imports, as a component's markup may.
    pub fn offer_everything(&mut self) {
        let names = Arc::make_mut(&mut self.names);
        let Some(exports) = &mut names.exports else { return };
        exports.push((DEFAULT_EXPORT.into(), "#".into()));
        let own = names.definitions.iter().filter(|it| it.parent == FILE).map(|it| &it.name);
        let imported = names.imports.iter().map(|it| &it.bound).filter(|it| !it.starts_with('#'));
        let first = names.paths.len() as u32;
        names.paths.extend(own.chain(imported).filter(|it| !it.is_empty()).map(|it| it.as_str().into()));
        let mut mentions = names.definitions[FILE as usize].mentions.clone();
        mentions.extend((first..names.paths.len() as u32).map(|path| (path, Usage::Now)));
        names.definitions.push(Definition { name: "#".into(), kind: Kind::Block, mentions, ..Definition::default() });
        names.sort();
        self.spans.push(Span::default());
    }
}

impl Names {
    fn sort(&mut self) {
        let definitions = &self.definitions;
        self.sorted = (1..definitions.len() as u32).collect();
        self.sorted.sort_by_key(|&it| (definitions[it as usize].parent, &definitions[it as usize].name));
    }

    pub fn children<'a>(&'a self, parent: u32, name: Option<&'a str>) -> impl Iterator<Item = u32> + 'a {
        let key = |index: &u32| (self.definitions[*index as usize].parent, &*self.definitions[*index as usize].name);
        let first = self.sorted.partition_point(|index| key(index) < (parent, name.unwrap_or_default()));
        let is_meant = move |index: &u32| key(index).0 == parent && name.is_none_or(|name| key(index).1 == name);
        self.sorted[first..].iter().copied().take_while(is_meant)
    }

    /// A definition and those around it, the file last.
    pub fn outwards(&self, index: u32) -> impl Iterator<Item = u32> + '_ {
        std::iter::successors(Some(index), |&it| (it != FILE).then(|| self.definitions[it as usize].parent))
    }

    /// A definition and all that are inside it.
    pub fn inwards(&self, index: u32) -> Vec<u32> {
        let (mut found, mut next) = (vec![index], 0);
        while let Some(&parent) = found.get(next) {
            found.extend(self.children(parent, None));
            next += 1;
        }
        found
    }

    /// The names from the outermost, as in `Cart`, `total`.
    pub fn qualified(&self, index: u32) -> Vec<&str> {
        let around = self.outwards(index).map(|it| &self.definitions[it as usize]);
        let names = around.flat_map(|it| [&*it.name, it.receiver.as_deref().unwrap_or_default()]);
        let mut names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
        names.reverse();
        names
    }

    /// The same as the language writes it.
    pub fn written(&self, index: u32) -> String {
        self.qualified(index).join(if self.uses_colons { "::" } else { "." })
    }
}

/// Gathers a file's symbols in any order.
pub struct Builder {
    names: Names,
    spans: Vec<Span>,
    blind: Vec<Blind>,
    mentions: Vec<(u32, u32, Usage)>,
    paths: FxHashMap<String, u32>,
}

impl Builder {
    pub fn new() -> Builder {
        let file = Definition { scope: Some(0), ..Definition::default() };
        let (names, (blind, mentions, paths)) =
            (Names { definitions: vec![file], ..Names::default() }, Default::default());
        Builder { names, spans: vec![Span::default()], blind, mentions, paths }
    }

    pub fn with_colons(mut self) -> Builder {
        self.names.uses_colons = true;
        self
    }

    pub fn define(&mut self, parent: u32, kind: Kind, name: &str, span: Span) -> u32 {
        self.names.definitions.push(Definition { name: name.into(), parent, kind, ..Definition::default() });
        self.spans.push(span);
        self.spans.len() as u32 - 1
    }

    pub fn definition(&mut self, index: u32) -> &mut Definition {
        &mut self.names.definitions[index as usize]
    }

    pub fn mention(&mut self, owner: u32, path: &str, usage: Usage) {
        let next = self.paths.len() as u32;
        let index = self.paths.get(path).copied().unwrap_or_else(|| *self.paths.entry(path.into()).or_insert(next));
        self.mentions.push((owner, index, usage));
    }

    /// A member of a value of which nothing is known.
    pub fn member(&mut self, owner: u32, name: &str, usage: Usage) {
        self.mention(owner, &format!(".{name}"), usage);
    }

    pub fn import(&mut self, owner: u32, bound: &str, module: &str, name: Option<&str>) {
        let (bound, module, name) = (bound.into(), module.into(), name.map(Into::into));
        self.names.imports.push(Import { owner, bound, module, name, loads: true });
    }

    /// The start of a path that leads into a module which the file binds to no name.
    pub fn unnamed_import(&mut self, owner: u32, module: &str, loads: bool) -> String {
        let bound = format!("#{}", self.names.imports.len());
        self.names.imports.push(Import { owner, bound: bound.clone(), module: module.into(), name: None, loads });
        bound
    }

    /// From here on, only what is listed can be imported.
    pub fn exports(&mut self) -> &mut Vec<(String, String)> {
        self.names.exports.get_or_insert_default()
    }

    pub fn blind(&mut self, definition: u32, at: Node, kind: Blindness) {
        self.blind_at(definition, at.start_position().row as u32, kind);
    }

    pub fn blind_at(&mut self, definition: u32, line: u32, kind: Blindness) {
        self.blind.push(Blind { definition, line, kind });
    }

    /// Gives each definition the scope whose name stands at the same place.
    pub fn match_scopes(&mut self, scopes: &[Span]) {
        let place = |span: &Span| (span.name_line, span.name_columns.0);
        let scopes: FxHashMap<_, u32> = scopes.iter().map(place).zip(0..).skip(1).collect();
        for (definition, span) in self.names.definitions.iter_mut().zip(&self.spans).skip(1) {
            definition.scope = scopes.get(&place(span)).copied();
        }
    }

    /// Drops the mentions of names that nothing in the file can bind.
    pub fn finish(self) -> Symbols {
        let Builder { mut names, spans, blind, mut mentions, paths } = self;
        let imported = names.imports.iter().map(|it| &*it.bound);
        let bound: FxHashSet<&str> = names.definitions.iter().map(|it| &*it.name).chain(imported).collect();
        let is_open = names.exports.is_none() && bound.contains(EVERY_NAME);
        let mut texts = vec![("", false); paths.len()];
        for (path, &index) in &paths {
            let root = path.split('.').next().unwrap_or_default();
            texts[index as usize] = (path, is_open || bound.contains(root));
        }

        mentions.sort_unstable();
        mentions.dedup();
        let mut kept: Vec<Option<u32>> = vec![None; texts.len()];
        for (owner, path, usage) in mentions {
            let (text, is_bound) = texts[path as usize];
            if is_bound || matches!(usage, Usage::Base | Usage::Decorator) {
                let index = *kept[path as usize].get_or_insert_with(|| {
                    names.paths.push(text.into());
                    names.paths.len() as u32 - 1
                });
                names.definitions[owner as usize].mentions.push((index, usage));
            }
        }
        names.sort();
        Symbols { names: Arc::new(names), spans, blind }
    }
}
