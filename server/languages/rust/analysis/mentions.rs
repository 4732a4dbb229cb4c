//! Collects what a run of tokens names and defines: an item, a macro's body or arguments, or a doctest.

use std::ops::Range;

use super::imports::{self, GIVEN};
use super::locals::Locals;
use super::paths::{self, ImplParts};
use super::tokens::{Class, Tokens};
use super::{attributes, inputs, known};
use crate::syntax::items::{Import, Mentions, Mount};
use crate::syntax::{Reference, Unknown};

/// A longer string is data, not a piece of code for a macro to emit.
const MAX_CODE_STRING: usize = 4000;
const MAX_FOLDER: usize = 1000;

#[derive(Clone, Default)]
pub struct Mode {
    /// The tokens are handed to a macro that is not known.
    pub is_loose: bool,
    pub is_in_macro: bool,
    pub is_in_attribute: bool,
    /// Within a function, a type or a module that the tokens define.
    pub is_nested: bool,
    /// See `Mount::folder`.
    pub folder: String,
}

pub struct Scanner<'a, 't> {
    pub tokens: &'a Tokens<'t>,
    locals: &'a Locals<'t>,
    /// Sorted tokens that define a name without a keyword.
    pub definitions: Vec<usize>,
    /// Sorted runs of tokens to pass over.
    pub holes: Vec<Range<usize>>,
    pub mentions: Mentions,
    pub references: Vec<Reference>,
    pub unknowns: Vec<(Unknown, u32)>,
    pub reads_positions: bool,
    pending: Vec<(Range<usize>, Mode)>,
}

/// What has been seen of the statement that is being read.
#[derive(Default)]
struct Statement<'t> {
    defines: bool,
    is_test: bool,
    module: Option<&'t str>,
    place: Option<String>,
}

impl<'a, 't> Scanner<'a, 't> {
    pub fn new(tokens: &'a Tokens<'t>, locals: &'a Locals<'t>) -> Self {
        let (definitions, holes, mentions, references, unknowns, pending) = Default::default();
        Scanner { tokens, locals, definitions, holes, mentions, references, unknowns, reads_positions: false, pending }
    }

    pub fn scan(&mut self, range: Range<usize>, mode: Mode) {
        self.pending.push((range, mode));
        while let Some((range, mode)) = self.pending.pop() {
            let (mut at, mut statement) = (range.start, Statement::default());
            while at < range.end {
                at = match self.holes.binary_search_by_key(&at, |it| it.start) {
                    Ok(hole) => self.holes[hole].end,
                    Err(_) => self.step(at..range.end, &mode, &mut statement),
                };
            }
        }
    }

    /// Sorts every list, so that the same names give the same facts.
    pub fn tidy(&mut self) {
        fn tidy<T: Ord>(list: &mut Vec<T>) {
            list.sort_unstable();
            list.dedup();
        }
        let it = &mut self.mentions;
        let names = [&mut it.paths, &mut it.locals, &mut it.loose, &mut it.macros, &mut it.outer_macros];
        let definitions = [&mut it.declared, &mut it.outer_declared, &mut it.outer_rules, &mut it.keywords];
        let others = [&mut it.attributes, &mut it.members, &mut it.file_names, &mut it.programs, &mut it.words];
        names.into_iter().chain(definitions).chain(others).chain([&mut it.methods]).for_each(tidy);
        tidy(&mut it.imports);
        tidy(&mut it.impls);
        tidy(&mut self.references);
    }

    /// Returns where to go on.
    fn step(&mut self, rest: Range<usize>, mode: &Mode, statement: &mut Statement<'t>) -> usize {
        let (tokens, at) = (self.tokens, rest.start);
        let (text, next) = (tokens.text(at), tokens.text(at + 1));
        match text {
            ";" => *statement = Statement::default(),
            "#" if let Some(bracket) = attributes::bracket(tokens, at) => {
                self.attribute(bracket, statement);
                return tokens.after(bracket);
            }
            "(" | "[" | "{" => return self.group(at, mode, statement),
            "." if tokens.before(at, 1) != "." && tokens.is(at + 1, Class::Word) => {
                if mode.is_loose || matches!(tokens.text(at + 2), "(" | "::" | "$") {
                    self.method(tokens.name(at + 1).unwrap_or_default());
                    self.method_inputs(next, at + 2);
                }
                // To a macro, a dot may be no more than a separator.
                self.mentions
                    .loose
                    .extend(tokens.name(at + 1).filter(|_| mode.is_loose && !tokens.touches_next(at)).map(Into::into));
                return at + 2;
            }
            "$" if next != "crate" && tokens.is(at + 1, Class::Word) => return self.given(at),
            "pub" if next == "(" && matches!(tokens.text(at + 2), "crate" | "super" | "self" | "in") => {
                return tokens.after(at + 1);
            }
            "use" if next != "<" => return self.import(rest, mode),
            "extern" if next == "crate" => {
                self.mentions.imports.push(Import { is_outer: !mode.is_nested, ..imports::of_crate(tokens, at + 2) });
                return at + 3;
            }
            "impl" if self.begins_item(at) && next != "]" => {
                self.mentions.impls.push(ImplParts::new(tokens, at + 1..rest.end).header(tokens));
                statement.defines = true;
            }
            "macro_rules" if next == "!" => return self.definition(at, at + 2, mode, statement),
            "static" if matches!(next, "mut" | "ref") => {
                self.mentions.keywords.push(next.into());
                return self.definition(at, at + 2, mode, statement);
            }
            "fn" | "struct" | "enum" | "union" | "trait" | "type" | "mod" | "const" | "static" => {
                return self.definition(at, at + 1, mode, statement);
            }
            _ if tokens.is(at, Class::Text) => self.string(at, mode),
            _ if let Some((path, end)) = paths::read(tokens, at) => return self.path(path, at..end, mode),
            _ => {}
        }
        at + 1
    }

    pub fn method(&mut self, name: &str) {
        self.mentions.members.push(name.into());
        self.mentions.methods.push(name.into());
    }

    fn group(&mut self, at: usize, mode: &Mode, statement: &mut Statement) -> usize {
        let mut mode = mode.clone();
        mode.is_nested |= statement.defines;
        self.mentions.pastes |= mode.is_loose && self.tokens.text(at) == "[" && self.tokens.text(at + 1) == "<";
        if self.tokens.text(at) == "{" {
            let module = std::mem::take(statement).module.filter(|_| mode.folder.len() < MAX_FOLDER);
            mode.folder.extend(module.into_iter().flat_map(|name| [name, "/"]));
        }
        self.pending.push((self.tokens.inside(at), mode));
        self.tokens.after(at)
    }

    /// `impl` also begins a type.
    fn begins_item(&self, at: usize) -> bool {
        match self.tokens.before(at, 1) {
            "(" | "[" => matches!(self.tokens.before(at, 2), "$" | "!" | "=>" | "#"),
            "const" => self.tokens.before(at, 2) != "*",
            ":" | "->" | "&" | "mut" | "<" | "=" => false,
            before => !before.starts_with('\'') && (before != "," || self.is_in_braces(at)),
        }
    }

    fn is_in_braces(&self, at: usize) -> bool {
        self.tokens.list[at].group.is_some_and(|it| self.tokens.text(it) == "{" && self.tokens.before(it, 1) == "!")
    }

    /// `$name`, in a macro's body.
    fn given(&self, at: usize) -> usize {
        let tokens = self.tokens;
        let fragments =
            ["block", "expr", "ident", "item", "lifetime", "literal", "meta", "pat", "path", "stmt", "tt", "ty", "vis"];
        if tokens.text(at + 2) == ":" && fragments.contains(&tokens.text(at + 3)) { at + 4 } else { at + 2 }
    }

    fn attribute(&mut self, bracket: usize, statement: &mut Statement) {
        for attribute in attributes::within(self.tokens, bracket) {
            statement.is_test |= known::is_test_attribute(&attribute.path);
            if attribute.path == "path" {
                statement.place = self.tokens.string(attribute.arguments.start);
            } else if attribute.path == "macro_export" {
                self.mentions.attributes.push(attribute.path);
            } else if !known::is_inert(&attribute.path) {
                self.mentions.attributes.extend(attribute.macros(self.tokens));
                let mode = Mode { is_loose: true, is_in_attribute: true, is_nested: true, ..Mode::default() };
                self.pending.extend((attribute.path != "derive").then_some((attribute.arguments, mode)));
            }
        }
    }

    fn import(&mut self, rest: Range<usize>, mode: &Mode) -> usize {
        let (tokens, at) = (self.tokens, rest.start);
        let end = tokens.level(at + 1..rest.end).find(|&it| matches!(tokens.text(it), ";" | "use")).unwrap_or(rest.end);
        let is_outer = !mode.is_nested || matches!(tokens.before(at, 1), "pub" | ")");
        for import in imports::leaves(tokens, at + 1..end) {
            if import.path.ends_with(GIVEN) || import.name == GIVEN {
                self.mentions.loose.push(import.path.trim_end_matches(['$', ':']).into());
                self.mentions.outer_declared.extend(is_outer.then(|| GIVEN.into()));
                self.mentions.keywords.push("use".into());
            } else {
                self.mentions.imports.push(Import { is_outer, ..import });
            }
        }
        // A macro may have a use of its own for the word.
        if tokens.text(end) == ";" { end } else { at + 1 }
    }

    fn definition(&mut self, keyword: usize, at: usize, mode: &Mode, statement: &mut Statement<'t>) -> usize {
        let tokens = self.tokens;
        let is_given = matches!(tokens.text(at), "$" | "#" | "[");
        let is_name = !known::is_keyword(tokens.text(at)) && tokens.before(keyword, 1) != "raw";
        let Some(name) = (if is_given { Some(GIVEN) } else { tokens.name(at).filter(|_| is_name) }) else {
            statement.defines |= tokens.text(at) == "_";
            return match tokens.text(keyword) {
                "union" => self.path("union".into(), keyword..keyword + 1, mode),
                _ => keyword + 1,
            };
        };
        let end = if is_given { at } else { at + 1 };
        // In `*const Name` nothing is defined.
        if tokens.text(keyword) == "const" && !is_given && tokens.text(end) != ":" {
            return at;
        }
        self.mentions.keywords.push(tokens.text(keyword).into());
        self.mentions.declared.push(name.into());
        if !mode.is_nested && !statement.is_test && !statement.defines {
            let is_macro = tokens.text(keyword) == "macro_rules";
            (if is_macro { &mut self.mentions.outer_rules } else { &mut self.mentions.outer_declared })
                .push(name.into());
        }
        statement.defines = true;
        if tokens.text(keyword) == "mod" {
            statement.module = Some(name);
            if tokens.text(if is_given { at + 2 } else { end }) == ";" {
                let (folder, place) = (mode.folder.clone(), statement.place.take());
                self.mentions.mounts.push(Mount { name: name.into(), folder, place });
            }
        }
        // A macro may read `fn name` or `type Name` as a use of the name.
        self.mentions.paths.extend((mode.is_loose && !is_given).then(|| name.into()));
        end
    }

    fn path(&mut self, path: String, range: Range<usize>, mode: &Mode) -> usize {
        let (tokens, end) = (self.tokens, range.end);
        let next = tokens.text(end);
        if next == "!" && tokens.is(end + 1, Class::Open) {
            self.macro_inputs(paths::last(&path), end + 1);
            let is_loose = mode.is_loose || !known::is_standard_macro(&path);
            self.pending.push((tokens.inside(end + 1), Mode { is_loose, is_in_macro: true, ..mode.clone() }));
            self.mentions.outer_macros.extend((!mode.is_nested).then(|| path.clone()));
            self.mentions.macros.push(path);
            return tokens.after(end + 1);
        }
        self.call_inputs(&path, end);
        self.mentions.members.extend(path.split("::").skip(1).map(Into::into));
        self.mentions.methods.extend(path.starts_with("Self::").then(|| paths::last(&path).into()));
        let is_single = range.len() == 1;
        let is_unfinished = next == "::" && tokens.text(end + 1) != "<";
        if (is_single && path == "self" && !is_unfinished) || path.starts_with("Self::") || path == "Self" {
            return end;
        }
        let is_local =
            is_single && !matches!(next, "(" | "::") && self.locals.binds(&path, tokens.list[range.start].start);
        if is_unfinished || (mode.is_loose && !(is_local && next == ".")) {
            self.mentions.loose.push(path.clone());
        }
        let is_label =
            is_single && next == ":" && matches!(tokens.before(range.start, 1), "{" | "," | "(" | "pub" | ")" | "]");
        let is_key = mode.is_in_attribute && is_single && next != "(" && !path.starts_with(char::is_uppercase);
        let is_label = is_label && !path.starts_with(char::is_uppercase);
        if is_local {
            self.mentions.locals.push(path);
        } else if !is_label && !is_key && self.definitions.binary_search(&range.start).is_err() {
            self.mentions.paths.push(path);
        }
        end
    }

    fn string(&mut self, at: usize, mode: &Mode) {
        let Some(text) = self.tokens.string(at) else { return };
        self.string_inputs(&text);
        let key = if self.tokens.before(at, 1) == "=" { self.tokens.before(at, 2) } else { "" };
        if mode.is_in_attribute && matches!(key, "rename" | "alias" | "tag" | "long" | "name" | "help" | "about") {
            return;
        }
        if mode.is_in_attribute {
            self.mentions.loose.extend(paths::in_text(&text).map(Into::into));
        }
        if mode.is_in_macro {
            for name in paths::captures(&text) {
                let is_local = self.locals.binds(name, self.tokens.list[at].start);
                (if is_local { &mut self.mentions.locals } else { &mut self.mentions.paths }).push(name.into());
            }
        }
        if text.len() < MAX_CODE_STRING && (paths::is_name(&text) || text.contains(['(', '{', ';', ':', '#'])) {
            self.mentions.words.extend(paths::in_text(&text).flat_map(|it| it.split("::")).map(Into::into));
        }
        if mode.is_loose && inputs::is_file_name(&text) {
            self.mentions.file_names.push(text);
        }
    }
}
