//! What a file takes from outside the program: variables, files, processes and its own line numbers.

use memchr::memmem;

use super::file::File;
use crate::syntax::parts;
use crate::syntax::{Anchor, Capture, Location, Match, Node, Reference, Unknown};

/// The variables that the standard library reads for a caller.
const INDIRECT: &[(&str, &[&str], &[&str])] = &[
    ("os", &["UserHomeDir"], &["HOME"]),
    ("os", &["UserConfigDir", "UserCacheDir"], &["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"]),
    ("os", &["TempDir"], &["TMPDIR"]),
    ("os/exec", &["LookPath", "Command", "CommandContext"], &["PATH"]),
    ("os/user", &["Current"], &["HOME", "USER"]),
    ("go/build", &["Default"], &["GOPATH", "GOROOT", "HOME"]),
];

/// A read of variables that the source does not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableRead {
    /// Go's test log notes it, once the tests have begun.
    Logged,
    Unlogged,
}

impl VariableRead {
    /// Marks the scope of a declaration that holds such a read.
    pub fn reference(self) -> Reference {
        Reference::Member(if self == VariableRead::Logged { "os.Getenv" } else { "os.Environ" }.into())
    }
}

#[derive(Default)]
pub struct Inputs<'a> {
    pub references: Vec<Reference>,
    pub unknowns: Vec<(Unknown, u32)>,
    /// With the declaration that holds each.
    pub computed: Vec<(Node<'a>, VariableRead)>,
    pub reads_positions: bool,
}

pub fn of<'a>(file: &File<'a>, matches: &[Match<'a>]) -> Inputs<'a> {
    let mut inputs = Inputs::default();
    for found in matches {
        match found.capture {
            Capture::Member => inputs.member(file, found.node),
            Capture::Path => {
                let patterns = embed_patterns(file.text(found.node).trim_start_matches("//go:embed"));
                inputs.references.extend(patterns.into_iter().map(|glob| Reference::Embed(in_package(glob))));
            }
            _ => {}
        }
    }
    // C code, and a call that is not seen as one, may read any variable.
    let hides_reads = |(name, path): &(&str, &str)| *path == "C" || (*name == "." && matches!(*path, "os" | "syscall"));
    if file.imports.iter().any(hides_reads) {
        inputs.computed.push((file.root, VariableRead::Unlogged));
        inputs.unknown(Unknown::Read, file.root);
    }
    let mentions_variables = |item: &&Node| item.has_error() && file.text(**item).to_ascii_lowercase().contains("env");
    inputs.computed.extend(file.items.iter().filter(mentions_variables).map(|item| (*item, VariableRead::Logged)));
    inputs.reads_positions |= file.imports.contains(&(".", "runtime"));
    // These are a field and a method, whose types only the compiler knows.
    let mentions = |(package, word): &(&str, &str)| {
        file.imports.iter().any(|(_, path)| path == package) && memmem::find(file.source, word.as_bytes()).is_some()
    };
    inputs.reads_positions |= [("log/slog", "AddSource"), ("runtime", ".FileLine")].iter().any(mentions);
    inputs.computed.dedup();
    inputs
}

impl<'a> Inputs<'a> {
    fn member(&mut self, file: &File<'a>, selector: Node<'a>) {
        let Some((package, name)) = file.member(selector) else { return };
        let indirect = INDIRECT.iter().filter(|(own, names, _)| *own == package && names.contains(&name));
        self.references.extend(indirect.flat_map(|(.., read)| *read).map(|name| Reference::Variable((*name).into())));

        let call = || selector.parent().filter(|it| it.child_by_field_name("function") == Some(selector));
        let argument = |index: usize| parts(call()?.child_by_field_name("arguments")?).nth(index);
        let mut computed = |read| self.computed.push((file.item_of(selector), read));
        match (package, name) {
            ("os" | "syscall", "Getenv" | "LookupEnv") => match argument(0).and_then(|key| file.string(key)) {
                Some(key) => self.references.push(Reference::Variable(key)),
                None if package == "os" => computed(VariableRead::Logged),
                None => computed(VariableRead::Unlogged),
            },
            ("os", "ExpandEnv") => computed(VariableRead::Logged),
            ("os" | "syscall", "Environ") => computed(VariableRead::Unlogged),
            (
                "os" | "io/ioutil",
                "Open" | "OpenFile" | "ReadFile" | "ReadDir" | "Stat" | "Lstat" | "DirFS" | "OpenRoot",
            )
            | ("path/filepath", "Glob" | "Walk" | "WalkDir")
            | ("text/template" | "html/template", "ParseFiles" | "ParseGlob") => {
                match argument(0).and_then(|path| spelled_path(file, path)) {
                    Some(path) => self.references.push(Reference::Data(in_package(path))),
                    None => self.unknown(Unknown::Read, selector),
                }
            }
            ("go/parser", "ParseFile" | "ParseDir") => self.unknown(Unknown::Read, selector),
            ("os/exec", "Command" | "CommandContext") | ("os", "StartProcess") | ("syscall", "Exec" | "ForkExec") => {
                let program = argument(usize::from(name == "CommandContext")).and_then(|it| file.string(it));
                self.references.extend((program.as_deref() == Some("go")).then(|| Reference::ImportPrefix("".into())));
                self.unknown(Unknown::Process, selector);
            }
            ("runtime", "Caller") => self.reads_positions |= !call().is_some_and(|call| drops_line(file, call)),
            ("runtime", "Callers" | "CallersFrames" | "Stack")
            | ("runtime/debug", "Stack" | "PrintStack")
            | ("log", "Lshortfile" | "Llongfile")
            | ("log/slog", "SourceKey") => self.reads_positions = true,
            _ => {}
        }
    }

    fn unknown(&mut self, unknown: Unknown, node: Node) {
        self.references.push(Reference::Unknown(unknown));
        self.unknowns.push((unknown, node.start_position().row as u32));
    }
}

/// A test runs in its package's folder, and that is where embedded files are looked for.
fn in_package(glob: String) -> Location {
    Location { anchor: Anchor::WorkingFolder, glob }
}

fn spelled_path(file: &File, node: Node) -> Option<String> {
    let function = node.child_by_field_name("function").and_then(|function| file.member(function));
    if !matches!(function, Some(("path/filepath" | "path", "Join"))) {
        return file.string(node);
    }
    let names: Option<Vec<String>> = parts(node.child_by_field_name("arguments")?).map(|it| file.string(it)).collect();
    Some(names?.join("/"))
}

/// `_, file, _, _ := runtime.Caller(0)` only finds the source's folder.
fn drops_line(file: &File, call: Node) -> bool {
    let names = || Some(parts(call.parent()?.parent()?.child_by_field_name("left")?).collect::<Vec<_>>());
    names().is_some_and(|names| names.len() == 4 && file.text(names[0]) == "_" && file.text(names[2]) == "_")
}

/// They are separated by spaces, and may be quoted as Go strings.
fn embed_patterns(mut text: &str) -> Vec<String> {
    let mut patterns = Vec::new();
    loop {
        text = text.trim_start();
        let mut quoted = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let (pattern, rest) = match text.chars().next() {
            None => return patterns,
            Some('"') => match quoted.next() {
                Some(Ok(pattern)) => (pattern, &text[quoted.byte_offset()..]),
                _ => ("all:*".into(), ""),
            },
            Some('`') => text[1..].split_once('`').map(|(own, rest)| (own.into(), rest)).unwrap_or_default(),
            _ => text.split_once(char::is_whitespace).map_or((text.into(), ""), |(own, rest)| (own.into(), rest)),
        };
        patterns.push(pattern);
        text = rest;
    }
}
