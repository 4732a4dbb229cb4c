//! Recognises the calls and macros that read files and variables or start programs.

use std::ops::Range;

use super::mentions::Scanner;
use super::paths;
use super::tokens::Tokens;
use crate::syntax::{Anchor, Location, Reference, Unknown};

const MAX_NAME: usize = 200;

impl Scanner<'_, '_> {
    /// `arguments` is the opening bracket.
    pub fn macro_inputs(&mut self, name: &str, arguments: usize) {
        let first = self.first_argument(arguments);
        match name {
            "include_str" | "include_bytes" => {
                self.references.extend(location(self.tokens, first).map(Reference::Embed))
            }
            "include" => self.mentions.includes.push(location(self.tokens, first)),
            "env" | "option_env" => match self.literal(first) {
                Some(name) => self.variable(name),
                None => self.unknown(Unknown::Variable, arguments),
            },
            "line" | "column" => self.reads_positions = true,
            "format_ident" | "concat_idents" => self.mentions.pastes = true,
            "write" | "writeln" => self.method("write_fmt"),
            _ if name.starts_with("cargo_bin") => self.program(first),
            _ => {}
        }
    }

    /// `end` is the token after the path. A function need not be called where it is named.
    pub fn call_inputs(&mut self, path: &str, end: usize) {
        let mut segments = path.rsplit("::");
        let (name, owner) = (segments.next().unwrap_or_default(), segments.next().unwrap_or_default());
        let is_called = self.tokens.text(end) == "(";
        let is_of = |module| owner == module || (owner.is_empty() && is_called);
        match (owner, name) {
            (_, "var" | "var_os") if is_of("env") => match self.literal(self.first_argument(end)) {
                Some(name) => self.variable(name),
                None => self.mentions.computes_variable = true,
            },
            (_, "vars" | "vars_os") if is_of("env") => self.unknown(Unknown::Variable, end),
            (_, "cargo_bin") => self.program(self.first_argument(end)),
            ("Command", "new") => self.unknown(Unknown::Process, end),
            ("Location", "caller") | ("Backtrace", _) => self.reads_positions = true,
            ("Ident", "new" | "new_raw") => self.mentions.pastes |= self.literal(self.first_argument(end)).is_none(),
            ("File", "open" | "options") | ("OpenOptions" | "WalkDir", "new") => self.read(end),
            ("fs", "read" | "copy" | "metadata" | "exists") | ("glob", "glob") => self.read(end),
            (_, "read_to_string" | "read_dir") if is_of("fs") => self.read(end),
            _ => {}
        }
    }

    pub fn method_inputs(&mut self, name: &str, end: usize) {
        match name {
            "location" => self.reads_positions |= self.tokens.text(end + 1) == ")",
            "read_dir" => self.unknown(Unknown::Read, end),
            _ => {}
        }
    }

    pub fn string_inputs(&mut self, text: &str) {
        let built = ["target/debug/", "target/release/"].iter().find_map(|it| Some(text.split_once(it)?.1));
        if let Some(name) = text.strip_prefix("CARGO_BIN_EXE_").or(built) {
            self.mentions.programs.push(if text.contains('{') { String::new() } else { file_name(name).into() });
        } else if is_file_name(text) && looks_like_file(text) {
            let glob = text.trim_start_matches("./").trim_start_matches("{}").trim_start_matches('/').into();
            self.references.push(Reference::Data(Location { anchor: Anchor::AnyFolder, glob }));
        }
    }

    fn read(&mut self, arguments: usize) {
        match self.literal(self.first_argument(arguments)) {
            Some(glob) => self.references.push(Reference::Data(Location { anchor: Anchor::WorkingFolder, glob })),
            None => self.unknown(Unknown::Read, arguments),
        }
    }

    fn program(&mut self, name: Range<usize>) {
        self.mentions.programs.push(self.literal(name).unwrap_or_default());
    }

    fn variable(&mut self, name: String) {
        let set_by_cargo = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_NAME", "CARGO_TARGET_TMPDIR"];
        if name != "OUT_DIR" && !set_by_cargo.iter().any(|it| name.starts_with(it)) {
            self.references.push(Reference::Variable(name));
        }
    }

    fn unknown(&mut self, unknown: Unknown, at: usize) {
        self.references.push(Reference::Unknown(unknown));
        self.unknowns.extend(self.tokens.list.get(at).map(|it| (unknown, it.line)));
    }

    fn first_argument(&self, bracket: usize) -> Range<usize> {
        let inside = self.tokens.inside(bracket);
        inside.start..self.tokens.level(inside.clone()).find(|&at| self.tokens.text(at) == ",").unwrap_or(inside.end)
    }

    fn literal(&self, range: Range<usize>) -> Option<String> {
        self.tokens.string(range.start).filter(|_| range.len() == 1)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_file_name(text: &str) -> bool {
    text.len() < MAX_NAME && text.contains(char::is_alphanumeric) && !text.contains(['\n', '"', ':', '<', '(', '='])
}

fn looks_like_file(text: &str) -> bool {
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    (1..=8).contains(&extension.len()) && paths::is_name(extension)
}

/// The file that an `include!` of any kind names, with `*` for each part that is not spelt out. Nothing in `OUT_DIR`.
pub fn location(tokens: &Tokens, argument: Range<usize>) -> Option<Location> {
    let mut location = Location { anchor: Anchor::File, glob: "../".into() };
    let mut pending = vec![argument];
    while let Some(part) = pending.pop() {
        let call = paths::read(tokens, part.start).filter(|&(_, end)| tokens.text(end) == "!");
        let (name, inside) =
            call.as_ref().map_or(("", 0..0), |(path, end)| (paths::last(path), tokens.inside(end + 1)));
        let is_first = location.glob == "../";
        match (name, tokens.string(inside.start).as_deref(), tokens.string(part.start)) {
            ("concat", ..) => pending.extend(tokens.arguments(inside).into_iter().rev()),
            ("env", Some("OUT_DIR"), _) => return None,
            ("env", Some("CARGO_MANIFEST_DIR"), _) if is_first => {
                location = Location { anchor: Anchor::WorkingFolder, glob: ".".into() }
            }
            (.., Some(text)) if is_first && text.starts_with('/') => location.glob = text,
            (.., Some(text)) => location.glob.push_str(&text),
            _ if is_first => location = Location { anchor: Anchor::WorkingFolder, glob: "*".into() },
            _ => location.glob.push('*'),
        }
    }
    Some(location)
}
