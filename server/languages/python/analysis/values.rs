//! Works out as much of a string or a path as the source spells out.

use rustc_hash::FxHashSet;

use super::module::{Call, Module, elements, operands};
use crate::syntax::Node;

/// In a value, stands for text that is computed.
pub const COMPUTED: char = '\u{1}';
/// Stands for `__file__`.
pub const THIS_FILE: char = '\u{2}';
/// Stands for `__package__` or `__name__`.
pub const THIS_PACKAGE: char = '\u{3}';
/// Stands for a temporary folder.
pub const SCRATCH: char = '\u{4}';

/// The nodes that one value may take, which bounds the recursion and ends a loop of variables.
const FUEL: usize = 64;
/// Longer text is neither a path nor a name.
const MAX_LITERAL_BYTES: usize = 400;

pub struct Values<'m, 'a> {
    module: &'m Module<'a>,
    /// The nodes that are part of a value that was asked for.
    seen: FxHashSet<usize>,
    fuel: usize,
    /// Evaluation has gone through a variable, to an expression that stands on its own as well.
    is_indirect: bool,
}

impl<'m, 'a> Values<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        Values { module, seen: FxHashSet::default(), fuel: 0, is_indirect: false }
    }

    pub fn of(&mut self, node: Node<'a>) -> String {
        self.fuel = FUEL;
        self.evaluate(node)
    }

    /// The value, if all of it is known.
    pub fn literal(&mut self, node: Node<'a>) -> Option<String> {
        Some(self.of(node)).filter(|value| is_literal(value))
    }

    /// The values in a list, a sum of lists, or a variable that holds one.
    pub fn list(&mut self, node: Node<'a>) -> Vec<String> {
        let (mut values, mut pending, mut expansions) = (Vec::new(), vec![node], 0);
        while let Some(node) = pending.pop() {
            let held = (node.kind() == "identifier").then(|| self.module.variable(node)?.value).flatten();
            let parts = match held.unwrap_or(node) {
                _ if expansions == FUEL => None,
                list if is_list(list) => Some(elements(list)),
                sum if sum.kind() == "binary_operator" && operands(sum).any(is_list) => Some(operands(sum).collect()),
                _ => None,
            };
            expansions += usize::from(parts.is_some());
            match parts {
                Some(parts) => pending.extend(parts.into_iter().rev()),
                None => values.push(self.of(node)),
            }
        }
        values
    }

    pub fn has_seen(&self, node: Node) -> bool {
        self.seen.contains(&node.id())
    }

    fn evaluate(&mut self, node: Node<'a>) -> String {
        let Some(fuel) = self.fuel.checked_sub(1) else { return COMPUTED.into() };
        self.fuel = fuel;
        if !self.is_indirect {
            self.seen.insert(node.id());
        }
        let value = match node.kind() {
            "string" => self.string(node),
            "concatenated_string" => Some(operands(node).map(|it| self.evaluate(it)).collect()),
            "parenthesized_expression" => operands(node).next().map(|it| self.evaluate(it)),
            "identifier" => self.variable(node),
            "attribute" => self.attribute(node),
            "subscript" => self.ancestor(node),
            "binary_operator" => self.operation(node),
            "call" => self.module.call(node).and_then(|call| self.call(&call)),
            _ => None,
        };
        value.unwrap_or_else(|| COMPUTED.into())
    }

    fn string(&mut self, node: Node<'a>) -> Option<String> {
        if node.byte_range().len() > MAX_LITERAL_BYTES {
            return None;
        }
        let mut value = String::new();
        for part in operands(node) {
            match part.kind() {
                // Names with escapes are too rare to be worth decoding.
                "string_content" if self.module.text(part).contains(|it: char| it == '\\' || it.is_control()) => {
                    return None;
                }
                "string_content" => value += self.module.text(part),
                "interpolation" => value += &self.evaluate(part.child_by_field_name("expression")?),
                _ => {}
            }
        }
        Some(value)
    }

    fn variable(&mut self, node: Node<'a>) -> Option<String> {
        match self.module.text(node) {
            "__file__" => Some(THIS_FILE.into()),
            "__package__" | "__name__" => Some(THIS_PACKAGE.into()),
            name if is_scratch(name) => Some(SCRATCH.into()),
            _ => {
                let value = self.module.variable(node)?.value?;
                let was_indirect = std::mem::replace(&mut self.is_indirect, true);
                let value = self.evaluate(value);
                self.is_indirect = was_indirect;
                Some(value)
            }
        }
    }

    fn attribute(&mut self, node: Node<'a>) -> Option<String> {
        match self.module.attribute(node)? {
            (object, "parent") => Some(self.evaluate(object) + "/.."),
            (_, "pardir") => Some("..".into()),
            (_, "sep") => Some("/".into()),
            (_, name) if is_scratch(name) => Some(SCRATCH.into()),
            (object, _) => self.scratch_within(object),
        }
    }

    /// `path.parents[1]`
    fn ancestor(&mut self, node: Node<'a>) -> Option<String> {
        let (path, "parents") = self.module.attribute(node.child_by_field_name("value")?)? else { return None };
        let index: u8 = self.module.text(node.child_by_field_name("subscript")?).parse().ok()?;
        Some(self.evaluate(path) + &"/..".repeat(usize::from(index) + 1))
    }

    fn operation(&mut self, node: Node<'a>) -> Option<String> {
        let (left, right) = (node.child_by_field_name("left")?, node.child_by_field_name("right")?);
        match node.child_by_field_name("operator")?.kind() {
            "/" => Some(self.join([left, right])),
            "+" => Some(self.evaluate(left) + &self.evaluate(right)),
            "%" => Some(blank_fields(&self.evaluate(left), '%', |it| it.is_ascii_alphabetic())),
            _ => None,
        }
    }

    fn call(&mut self, call: &Call<'a>) -> Option<String> {
        let first = call.positional().next();
        let owner = call.callee.rsplit_once('.').map_or("", |(owner, _)| owner);
        let value = match (owner, call.method()) {
            ("tempfile", _) => SCRATCH.into(),
            ("os", "getcwd") | ("pathlib.Path", "cwd") => ".".into(),
            ("os.path" | "posixpath", "join") | (_, "Path" | "PurePath" | "PosixPath") => self.join(call.positional()),
            ("os.path" | "posixpath", "dirname") => self.evaluate(first?) + "/..",
            ("os.path", "abspath" | "realpath" | "normpath")
            | ("os", "fspath")
            | ("", "str" | "sorted" | "list")
            | ("glob", "glob" | "iglob")
            | ("importlib.resources" | "importlib_resources", "as_file") => self.evaluate(first?),
            ("importlib.resources" | "importlib_resources", "files") => self.package_folder(first),
            ("importlib.resources" | "importlib_resources" | "pkgutil" | "pkg_resources", _) => {
                self.package_folder(first) + "/" + &self.evaluate(call.positional().nth(1)?)
            }
            (_, "resolve" | "absolute" | "as_posix") => self.evaluate(call.receiver?),
            (_, "joinpath" | "glob") => self.join(call.receiver.into_iter().chain(call.positional())),
            (_, "rglob") => self.evaluate(call.receiver?) + "/**/" + &self.evaluate(first?),
            (_, "iterdir") => self.evaluate(call.receiver?) + "/*",
            (_, "with_name") => self.evaluate(call.receiver?) + "/../" + &self.evaluate(first?),
            (_, "with_suffix") => without_suffix(&self.evaluate(call.receiver?)) + &self.evaluate(first?),
            (_, "format") => blank_fields(&self.evaluate(call.receiver?), '{', |it| it == '}'),
            _ => self.scratch_within(call.receiver?)?,
        };
        Some(value)
    }

    /// What comes from a temporary folder is temporary too: `tmpdir.join("a")`, `file.name`.
    fn scratch_within(&mut self, node: Node<'a>) -> Option<String> {
        let was_indirect = std::mem::replace(&mut self.is_indirect, true);
        let is_scratch = self.evaluate(node).contains(SCRATCH);
        self.is_indirect = was_indirect;
        is_scratch.then(|| SCRATCH.into())
    }

    fn join(&mut self, parts: impl IntoIterator<Item = Node<'a>>) -> String {
        let parts: Vec<String> = parts.into_iter().map(|it| self.evaluate(it)).collect();
        if parts.is_empty() { ".".into() } else { parts.join("/") }
    }

    /// The folder of a package that is given by name or as a module; without one, the file's own.
    fn package_folder(&mut self, package: Option<Node<'a>>) -> String {
        let imported = package.filter(|&it| self.module.import_of(self.module.chain(it).0).is_some());
        let name = match (imported, package) {
            (Some(module), _) => self.module.qualified(module),
            (None, Some(name)) => self.evaluate(name),
            (None, None) => THIS_PACKAGE.into(),
        };
        match name.strip_prefix(THIS_PACKAGE) {
            Some(rest) => format!("{THIS_FILE}/..{}", rest.replace('.', "/")),
            None => format!("{COMPUTED}/{}", name.replace('.', "/")),
        }
    }
}

pub fn is_literal(value: &str) -> bool {
    !value.contains([COMPUTED, THIS_FILE, THIS_PACKAGE, SCRATCH])
}

fn is_list(node: Node) -> bool {
    matches!(node.kind(), "list" | "tuple" | "expression_list")
}

fn is_scratch(name: &str) -> bool {
    ["tmp_path", "tmpdir", "tmp_dir", "temp_dir", "tempdir"].iter().any(|it| name.starts_with(it))
        || matches!(name, "pytester" | "testdir")
}

/// Replaces each field of a format string.
fn blank_fields(format: &str, opening: char, is_closing: fn(char) -> bool) -> String {
    let (mut value, mut rest) = (String::new(), format);
    while let Some((before, field)) = rest.split_once(opening) {
        value.extend(before.chars().chain([COMPUTED]));
        rest = field.split_once(is_closing).map_or("", |(_, after)| after);
    }
    value + rest
}

fn without_suffix(path: &str) -> String {
    match path.rsplit_once('.') {
        _ if path.ends_with(THIS_FILE) => format!("{path}/../{COMPUTED}"),
        Some((stem, suffix)) if !suffix.is_empty() && !suffix.contains('/') => stem.into(),
        _ => path.into(),
    }
}
