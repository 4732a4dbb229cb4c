//! Whether code can touch state that outlasts a test. Whatever is not known to be harmless can.

use super::bindings::{Binding, is_type};
use super::definitions::{HOOKS, hook};
use super::literals::{BOTTOMLESS, MEASURES, is_stateless};
use super::values::{File, bare};
use crate::languages::js::names::{ending, is_among, is_script};
use crate::syntax::{Node, parts};

/// A name that is bound further out than this is taken for a global.
pub const MAX_SCOPES: usize = 64;

const HARMLESS_GLOBALS: &str = "NaN Infinity arguments Object Array String Number Boolean Symbol BigInt Math JSON Date \
    RegExp Map Set WeakMap WeakSet Promise Intl URL URLSearchParams TextEncoder TextDecoder Buffer ArrayBuffer DataView \
    Uint8Array Error TypeError RangeError SyntaxError ReferenceError AggregateError parseInt parseFloat isNaN isFinite \
    encodeURI decodeURI encodeURIComponent decodeURIComponent atob btoa structuredClone console __dirname __filename \
    expect expectTypeOf assert";
const HARMLESS_BUILTINS: &str = "assert path url util os crypto buffer querystring";
const OTHER_BUILTINS: &str = "fs events stream http https net zlib child_process worker_threads module process timers";
const RUNNERS: &str = "vitest @jest/globals node:test";
const DEFINERS: &str = "test it xtest xit fit describe suite xdescribe fdescribe";
/// These lead from an object to what it has in common with others, or to the runner's own state.
const COMMON_MEMBERS: &str = "prototype __proto__ getPrototypeOf concurrent extend addSnapshotSerializer \
    addEqualityTesters setState toMatchSnapshot toMatchFileSnapshot toThrowErrorMatchingSnapshot snapshot";
/// Methods that leave an array or a set as it is.
const READERS: &str =
    "at concat every filter find findIndex forEach has includes indexOf join map reduce slice some toSorted";

/// What is done with the value of an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Only its items are taken.
    Iterated,
    Called,
    Changed,
    /// It is the list of a call that does this with its first argument.
    FirstIterated,
    FirstChanged,
}

/// `own` is what is done with the node itself.
pub fn use_of(file: &File, node: Node, part: Node, own: Use) -> Use {
    let is = |field| node.child_by_field_name(field) == Some(part);
    match node.kind() {
        "call_expression" | "new_expression" if is("arguments") => match file.field(node, "function") {
            "Object.keys" | "Object.values" | "Object.entries" => Use::FirstIterated,
            "Object.assign"
            | "Object.defineProperty"
            | "Object.defineProperties"
            | "Object.setPrototypeOf"
            | "Object.freeze" => Use::FirstChanged,
            _ if file.callee(node) == "each" => Use::FirstIterated,
            _ => Use::Read,
        },
        "call_expression" | "new_expression" => Use::Called,
        "arguments" if own == Use::FirstIterated && parts(node).next() == Some(part) => Use::Iterated,
        "arguments" if own == Use::FirstChanged && parts(node).next() == Some(part) => Use::Changed,
        "assignment_expression" | "augmented_assignment_expression" | "for_in_statement" if is("left") => Use::Changed,
        "update_expression" => Use::Changed,
        "unary_expression" if file.field(node, "operator") == "delete" => Use::Changed,
        "for_in_statement" | "spread_element" => Use::Iterated,
        "binary_expression" if file.field(node, "operator") == "in" => Use::Iterated,
        kind if kind.ends_with("pattern") && own == Use::Changed && !is("right") => Use::Changed,
        _ => Use::Read,
    }
}

/// A use of a name. A computed member has no name.
pub struct Access<'a> {
    pub name: &'a str,
    pub members: &'a [Option<&'a str>],
    pub used: Use,
    pub is_at_load: bool,
}

impl Access<'_> {
    /// `module` is where an imported name comes from. The project's own modules answer for their exports.
    pub fn is_shared(&self, binding: Option<Binding>, module: &str) -> bool {
        match binding {
            Some(Binding::Local) => false,
            Some(Binding::Renewed) => true,
            _ if self.used == Use::Changed => true,
            Some(Binding::Lasting(depth)) => self.reach() < depth,
            Some(Binding::Imported { name, .. }) if is_among(RUNNERS, module) => {
                !self.is_harmless_global(name.filter(|it| *it != "default").unwrap_or("test"))
            }
            Some(Binding::Imported { .. }) => !is_of_project(module) && !is_among(HARMLESS_BUILTINS, builtin(module)),
            None => !self.is_harmless_global(self.name),
        }
    }

    /// How many members deep it goes before anything gets away or can be changed.
    fn reach(&self) -> u32 {
        let (count, last) = (self.members.len() as u32, self.members.last().copied().flatten().unwrap_or_default());
        match self.used {
            Use::Called if !is_among(READERS, last) => count.saturating_sub(1),
            Use::Read if is_among(MEASURES, last) => BOTTOMLESS - 1,
            Use::Iterated => count + 1,
            _ => count,
        }
    }

    fn is_harmless_global(&self, name: &str) -> bool {
        match (name, self.members) {
            ("process", [Some("env"), _, ..] | [Some("platform")]) | ("vi" | "jest", [Some("fn")]) => true,
            // Tests that a function defines share its variables.
            _ if is_among(DEFINERS, name) || is_among(HOOKS, name) => {
                self.is_at_load && !self.members.contains(&Some("mock"))
            }
            _ => is_among(HARMLESS_GLOBALS, name),
        }
    }
}

pub fn leaves_its_object(members: &[Option<&str>], used: Use) -> bool {
    let is_only_named = members.last() == Some(&Some("name")) && used == Use::Read;
    members.iter().flatten().any(|it| is_among(COMMON_MEMBERS, it) || (*it == "constructor" && !is_only_named))
}

/// Whether an import is spelled as one of the project's own scripts.
pub fn is_of_project(module: &str) -> bool {
    let name = module.rsplit('/').next().unwrap_or(module);
    [".", "@/", "~/", "#"].iter().any(|start| module.starts_with(start))
        && !module.contains("node_modules")
        && (is_script(name) || !is_among("json css scss sass less node wasm", ending(name)))
}

pub fn is_builtin(module: &str) -> bool {
    module.starts_with("node:")
        || is_among(RUNNERS, module)
        || [HARMLESS_BUILTINS, OTHER_BUILTINS].iter().any(|names| is_among(names, builtin(module)))
            && !module.contains('/')
}

fn builtin(module: &str) -> &str {
    module.strip_prefix("node:").map_or(module, |name| name.split('/').next().unwrap_or(name))
}

/// Whether a statement that runs as the file loads does no more than give names to things.
pub fn only_declares(file: &File, statement: Node) -> bool {
    match statement.kind() {
        "import_statement" | "export_statement" | "empty_statement" | "hash_bang_line" => true,
        "expression_statement" => parts(statement).all(|it| it.kind() == "string") || hook(file, statement).is_some(),
        kind => kind.ends_with("_declaration") || is_type(kind),
    }
}

/// The value in `module.exports = …` or `exports.name = …`, if it is made of names and of what holds no state.
pub fn exported_by<'a>(file: &File, statement: Node<'a>) -> Option<Node<'a>> {
    let assignment = (statement.kind() == "expression_statement").then(|| statement.named_child(0))??;
    let (target, value) = (assignment.child_by_field_name("left")?, bare(assignment.child_by_field_name("right")?));
    let is_plain = |node: Node| node.kind().ends_with("identifier") || is_stateless(file, node);
    let is_whole = file.text(target) == "module.exports";
    let is_list = || parts(value).all(|it| is_plain(it.child_by_field_name("value").unwrap_or(it)));
    let is_export = is_whole || matches!(file.field(target, "object"), "exports" | "module.exports");
    (is_export && (is_plain(value) || (is_whole && value.kind() == "object" && is_list()))).then_some(value)
}
