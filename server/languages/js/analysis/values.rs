//! As much of a string as the source spells out.

use rustc_hash::FxHashMap;

use crate::syntax::{Node, parts};

/// Stands for a part that only a run can tell.
pub const HOLE: char = '\0';
/// Begins a path that starts in the file's own folder.
pub const HERE: char = '\u{1}';

/// Bounds the work on one value, however its constants refer to one another.
const STEPS: u32 = 64;

pub struct File<'a> {
    pub source: &'a [u8],
    pub root: Node<'a>,
    /// The values of the constants at the top level.
    constants: FxHashMap<&'a str, Node<'a>>,
}

pub fn is_function(kind: &str) -> bool {
    matches!(
        kind,
        "function_declaration"
            | "generator_function_declaration"
            | "function_expression"
            | "generator_function"
            | "arrow_function"
            | "method_definition"
    )
}

/// What is inside any parentheses and type assertions.
pub fn bare(mut node: Node<'_>) -> Node<'_> {
    let wrappers = ["parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"];
    while let Some(inner) = wrappers.contains(&node.kind()).then(|| parts(node).next()).flatten() {
        node = inner;
    }
    node
}

pub fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").filter(|it| it.kind() == "arguments").into_iter().flat_map(parts).collect()
}

/// The declaration or statement itself, without `export`.
pub fn declared(statement: Node<'_>) -> Node<'_> {
    let inner = || statement.child_by_field_name("declaration").or_else(|| statement.child_by_field_name("value"));
    (statement.kind() == "export_statement").then(inner).flatten().unwrap_or(statement)
}

impl<'a> File<'a> {
    pub fn new(source: &'a [u8], root: Node<'a>) -> File<'a> {
        let mut file = File { source, root, constants: FxHashMap::default() };
        for declaration in parts(root).map(declared).filter(|it| file.source[it.byte_range()].starts_with(b"const")) {
            for declarator in parts(declaration) {
                let value = declarator.child_by_field_name("value");
                file.constants.extend(value.map(|value| (file.field(declarator, "name"), value)));
            }
        }
        file
    }

    pub fn text(&self, node: Node) -> &'a str {
        str::from_utf8(self.source.get(node.byte_range()).unwrap_or_default()).unwrap_or_default()
    }

    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |it| self.text(it))
    }

    /// The expression itself, or the value of the constant that it names.
    pub fn followed(&self, node: Node<'a>) -> Node<'a> {
        let node = bare(node);
        let is_name = matches!(node.kind(), "identifier" | "shorthand_property_identifier");
        self.constants.get(self.text(node)).filter(|_| is_name).map_or(node, |value| bare(*value))
    }

    /// The last name of what a call or a `new` calls.
    pub fn callee(&self, call: Node) -> &'a str {
        let Some(callee) = call.child_by_field_name("function").or_else(|| call.child_by_field_name("constructor"))
        else {
            return "";
        };
        if callee.kind() == "member_expression" { self.field(callee, "property") } else { self.text(callee) }
    }

    pub fn value(&self, node: Node<'a>) -> String {
        self.evaluate(node, &mut { STEPS })
    }

    /// A name or a string, as the key of a property or in a list of exports.
    pub fn key(&self, node: Node<'a>) -> String {
        if node.kind() == "string" { self.value(node) } else { self.text(node).into() }
    }

    fn evaluate(&self, node: Node<'a>, steps: &mut u32) -> String {
        let Some(left) = steps.checked_sub(1) else { return HOLE.into() };
        *steps = left;
        if matches!(self.text(node), "__dirname" | "import.meta.dirname") {
            return HERE.into();
        }
        let node = self.followed(node);
        let mut of = |field| node.child_by_field_name(field).map_or(HOLE.into(), |it| self.evaluate(it, steps));
        match (node.kind(), self.text(node)) {
            (_, "__filename" | "import.meta.filename" | "import.meta.url") => format!("{HERE}/_"),
            (_, "process.cwd()") => ".".into(),
            ("string" | "template_string", _) => parts(node).map(|part| self.piece(part, steps)).collect(),
            ("binary_expression", _) if self.field(node, "operator") == "+" => of("left") + &of("right"),
            ("member_expression", _) if matches!(self.field(node, "property"), "pathname" | "href") => of("object"),
            ("call_expression" | "new_expression", _) => self.call(node, steps),
            _ => HOLE.into(),
        }
    }

    fn piece(&self, part: Node<'a>, steps: &mut u32) -> String {
        let text = self.text(part);
        match part.kind() {
            "template_substitution" => parts(part).next().map_or(HOLE.into(), |it| self.evaluate(it, steps)),
            "escape_sequence" => unescaped(text),
            _ => text.replace("\r\n", "\n"),
        }
    }

    fn call(&self, call: Node<'a>, steps: &mut u32) -> String {
        let mut values = || arguments(call).into_iter().map(|it| self.evaluate(it, steps)).collect::<Vec<_>>();
        let function = self.field(call, "function");
        let is_of_paths = !function.contains('.') || function.to_lowercase().contains("path");
        match self.callee(call) {
            "resolve" if function == "require.resolve" => match values().concat() {
                path if path.starts_with('.') => format!("{HERE}/{path}"),
                package => package,
            },
            "join" | "resolve" if is_of_paths => {
                let values = values();
                values[values.iter().rposition(|it| it.starts_with(HERE)).unwrap_or(0)..].join("/")
            }
            "dirname" if is_of_paths => values().concat() + "/..",
            "fileURLToPath" | "normalizePath" | "normalize" => values().concat(),
            "URL" => match &values()[..] {
                [path, base] if base.starts_with(HERE) && !path.contains(':') => format!("{base}/../{path}"),
                _ => HOLE.into(),
            },
            _ => HOLE.into(),
        }
    }
}

fn unescaped(sequence: &str) -> String {
    let rest = sequence.get(1..).unwrap_or_default();
    match rest.chars().next() {
        Some('n') => "\n".into(),
        Some('t') => "\t".into(),
        Some('r') => "\r".into(),
        Some('\n' | '\r') => String::new(),
        Some('u' | 'x') => {
            let code = u32::from_str_radix(rest[1..].trim_matches(['{', '}']), 16).ok();
            code.and_then(char::from_u32).unwrap_or(HOLE).into()
        }
        Some('b' | 'f' | 'v' | '0'..='9') => HOLE.into(),
        _ => rest.into(),
    }
}
