//! The functions, classes and values that a file defines, and what each of them names.

use rustc_hash::FxHashSet;

use super::module::{Call, Module, elements, last_part, operands};
use super::values::Values;
use super::{imports, is_standard, roles};
use crate::syntax::symbols::{Blindness, Builder, FILE, Kind, Symbols, Usage};
use crate::syntax::{Capture, Match, Node, Places, span};

/// What stands for the file itself where a module is named.
pub const OWN_MODULE: &str = "";

/// What pytest and unittest call around the tests of a class or a module.
const SET_UP: &str = "setUp tearDown setUpClass tearDownClass asyncSetUp asyncTearDown setUpTestData setUpModule \
    tearDownModule setup_module teardown_module setup_function teardown_function setup_class teardown_class \
    setup_method teardown_method";
/// Bases that call none of a subclass's ordinary methods.
const PLAIN_BASES: &str = "object ABC Generic Protocol NamedTuple TypedDict Enum IntEnum StrEnum Flag IntFlag str int \
    float bytes tuple list dict set frozenset";
/// Decorators that give their function to nobody.
const PLAIN_DECORATORS: &str = "staticmethod classmethod property setter getter deleter patch";
const PLAIN_MODULES: &str = "abc contextlib dataclasses enum functools typing typing_extensions unittest mock pytest";
const STORES: &str = "append add insert extend update setdefault register";
const BY_NAME: &str = "import_module importorskip run_module getattr hasattr setattr spy";
/// These give what their arguments name.
const EVALUATES: &str = "eval exec globals operator.methodcaller operator.attrgetter pkgutil.resolve_name pydoc.locate \
    inspect.getmembers importlib.metadata.entry_points";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

#[derive(Clone, Copy)]
struct Within {
    owner: u32,
    usage: Usage,
    /// The file or the class whose body this is, outside any function.
    namespace: Option<u32>,
    /// It runs when the file is loaded.
    is_loading: bool,
}

struct Reader<'m, 'a> {
    module: &'m Module<'a>,
    builder: Builder,
    pending: Vec<(Node<'a>, Within)>,
    /// The names that some function declares global.
    globals: FxHashSet<&'a str>,
}

pub fn of<'a>(module: &Module<'a>, root: Node<'a>, matches: &[Match<'a>], places: &Places) -> Symbols {
    let of_kind = |capture| matches.iter().filter(move |it| it.capture == capture).map(|it| it.node);
    let globals = of_kind(Capture::Global).flat_map(operands).map(|it| module.text(it)).collect();
    let unreachable: FxHashSet<usize> = of_kind(Capture::Unreachable).map(|it| it.id()).collect();
    let top = Within { owner: FILE, usage: Usage::Now, namespace: Some(FILE), is_loading: true };
    let mut reader = Reader { module, builder: Builder::new(), pending: vec![(root, top)], globals };
    while let Some((node, within)) = reader.pending.pop() {
        let count = reader.pending.len();
        if !unreachable.contains(&node.id()) {
            reader.visit(node, within);
        }
        reader.pending[count..].reverse();
    }
    reader.builder.match_scopes(&places.scopes);
    reader.builder.finish()
}

impl<'a> Reader<'_, 'a> {
    fn push(&mut self, nodes: impl IntoIterator<Item = Node<'a>>, within: Within) {
        self.pending.extend(nodes.into_iter().map(|node| (node, within)));
    }

    fn visit(&mut self, node: Node<'a>, within: Within) {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "decorated_definition" | "function_definition" | "class_definition" => self.definition(node, within),
            "import_statement" | "import_from_statement" => self.import(node, within.owner),
            "identifier" | "attribute" => self.name(node, &[], within.usage, within),
            "assignment" => self.assignment(node, within),
            "keyword_argument" => self.push(field("value"), within),
            "lambda" => self.push(field("body"), Within { usage: Usage::Later, is_loading: false, ..within }),
            "string" => self.string(node, within),
            "call" => self.module.call(node).into_iter().for_each(|call| self.call(&call, within)),
            "if_statement" if within.owner == FILE && self.is_main(field("condition")) => {
                let owner = self.builder.define(FILE, Kind::Block, "", span(node, node));
                self.builder.blind(owner, node, Blindness::Program);
                self.push(field("consequence"), Within { owner, namespace: None, is_loading: false, ..within });
                self.push(operands(node).filter(|it| it.kind().ends_with("_clause")), within);
            }
            _ => self.push(operands(node), within),
        }
    }

    fn is_main(&self, condition: Option<Node>) -> bool {
        let text = condition.map_or("", |it| self.module.text(it));
        text.contains("__name__") && text.contains("__main__") && text.contains("==")
    }

    fn definition(&mut self, outer: Node<'a>, around: Within) {
        let node = outer.child_by_field_name("definition").unwrap_or(outer);
        let (field, is_class) = (|name| node.child_by_field_name(name), node.kind() == "class_definition");
        let mut header = around;
        if let Some((parent, name)) = around.namespace.zip(field("name")) {
            let (text, kind) = (self.module.text(name), if is_class { Kind::Class } else { Kind::Function });
            header.owner = self.builder.define(parent, kind, text, span(outer, name));
            let is_special = parent != FILE && (is_class || (text.starts_with("__") && text.ends_with("__")));
            let is_suite = is_class && text.starts_with("Test");
            self.builder.definition(header.owner).is_implicit = (is_special && !is_suite) || is_among(SET_UP, text);
            if roles::is_hook(text) || text == "__init_subclass__" || (text == "__getattr__" && parent == FILE) {
                self.builder.blind(header.owner, name, Blindness::Hook);
            }
        }
        let is_own = header.owner != around.owner;
        let decorators = operands(outer).filter(|it| it.kind() == "decorator").filter_map(|it| operands(it).next());
        let decorators: Vec<Node> = decorators.collect();
        decorators.iter().for_each(|&decorator| self.decorator(decorator, header, is_own && !is_class));

        for base in field("superclasses").into_iter().flat_map(operands) {
            let named = base.child_by_field_name("value").filter(|_| base.kind() == "subscript").unwrap_or(base);
            let name = last_part(self.module.text(named));
            let is_plain = is_among(PLAIN_BASES, name)
                || ["Error", "Exception", "Warning", "TestCase"].iter().any(|it| name.ends_with(it));
            if is_own && !is_plain && matches!(named.kind(), "identifier" | "attribute") {
                self.name(named, &[], Usage::Base, header);
            }
            self.push([base], header);
        }
        for parameter in field("parameters").into_iter().flat_map(operands) {
            self.push(parameter.child_by_field_name("value"), header);
            // Only a decorator makes anything of an annotation.
            self.push(parameter.child_by_field_name("type").filter(|_| !decorators.is_empty()), header);
        }
        let usage = if is_own { Usage::Now } else { Usage::Later };
        let body = Within { usage, namespace: None, is_loading: false, ..header };
        self.push(
            field("body"),
            if is_own && is_class { Within { namespace: Some(header.owner), ..header } } else { body },
        );
    }

    fn decorator(&mut self, decorator: Node<'a>, within: Within, may_register: bool) {
        let callee = decorator.child_by_field_name("function").unwrap_or(decorator);
        let name = self.module.qualified(callee);
        let is_plain = is_among(PLAIN_DECORATORS, last_part(&name))
            || is_among(PLAIN_MODULES, name.split('.').next().unwrap_or_default());
        if matches!(callee.kind(), "identifier" | "attribute") {
            self.called(callee, within);
            if may_register && !is_plain {
                self.name(callee, &[], Usage::Decorator, within);
            }
        }
        self.push([decorator], within);
    }

    fn import(&mut self, statement: Node<'a>, owner: u32) {
        let from = statement.child_by_field_name("module_name");
        for item in operands(statement).filter(|it| Some(*it) != from) {
            let alias = item.child_by_field_name("alias").map(|it| self.module.text(it));
            let name = self.module.dotted(item.child_by_field_name("name").unwrap_or(item));
            match (from.map(|it| self.module.dotted(it)), alias) {
                (Some(module), _) if name == "*" => self.builder.import(owner, &name, &module, None),
                (Some(module), _) => self.builder.import(owner, alias.unwrap_or(&name), &module, Some(&name)),
                (None, Some(alias)) => self.builder.import(owner, alias, &name, None),
                (None, None) => {
                    let first = name.split('.').next().unwrap_or_default();
                    self.builder.import(owner, first, first, None);
                    self.builder.unnamed_import(owner, &name, first != name);
                }
            }
        }
    }

    fn assignment(&mut self, node: Node<'a>, mut within: Within) {
        let field = |name| node.child_by_field_name(name);
        let mut first = None;
        for target in field("left").into_iter().flat_map(elements) {
            match target.kind() {
                "identifier" if within.namespace == Some(FILE) => {
                    let name = self.module.text(target);
                    let value = self.builder.define(FILE, Kind::Value, name, span(node, target));
                    match first {
                        Some(first) => self.builder.mention(value, first, Usage::Now),
                        None => (first, within.owner) = (Some(name), value),
                    }
                    self.builder.definition(value).is_implicit = name == "pytestmark";
                }
                "identifier" => {}
                kind => {
                    let holder = target.child_by_field_name("value").filter(|_| kind == "subscript");
                    holder.into_iter().for_each(|it| self.store(it, within));
                    self.push([target], within);
                }
            }
        }
        self.push(field("right"), within);
        self.push(field("type").filter(|_| within.namespace.is_some_and(|it| it != FILE)), within);
    }

    fn store(&mut self, holder: Node<'a>, within: Within) {
        if holder.kind() == "identifier" && !within.is_loading {
            self.name(holder, &[], Usage::Store, within);
        }
    }

    /// Mentions a name or a run of attributes, with `more` of them after it.
    fn name(&mut self, node: Node<'a>, more: &[&str], usage: Usage, within: Within) {
        let (root, mut names) = self.module.chain(node);
        names.reverse();
        let (text, is_name) = (self.module.text(root), root.kind() == "identifier");
        let is_local = || self.module.variable(root).is_some_and(|it| it.is_local) && !self.globals.contains(text);
        let owner = if usage == Usage::Loading { FILE } else { within.owner };
        if is_name && !is_local() {
            self.builder.mention(owner, &[&[text][..], &names, more].concat().join("."), usage);
            // A class's body names its methods without `self`.
            if within.namespace.is_some_and(|it| it != FILE) && usage == Usage::Now {
                self.builder.member(owner, text, usage);
            }
            return;
        }
        if usage == Usage::Mock {
            names.iter().for_each(|name| self.builder.member(owner, name, within.usage));
            more.iter().for_each(|name| self.builder.member(owner, name, usage));
        } else if matches!(usage, Usage::Now | Usage::Later | Usage::Loading) {
            names.iter().chain(more).for_each(|name| self.builder.member(owner, name, usage));
        }
        self.push((!is_name && usage != Usage::Loading).then_some(root), within);
    }

    fn called(&mut self, callee: Node<'a>, within: Within) {
        if within.is_loading {
            self.name(callee, &[], Usage::Loading, within);
        }
    }

    fn call(&mut self, call: &Call<'a>, within: Within) {
        let function = call.node.child_by_field_name("function");
        function.into_iter().for_each(|it| self.called(it, within));
        self.push(function, within);
        if let Some(receiver) = call.receiver.filter(|_| is_among(STORES, call.method())) {
            self.store(receiver, within);
        }
        let table = function.filter(|it| it.kind() == "subscript").and_then(|it| it.child_by_field_name("value"));
        // `Queue[int]()` names a class.
        let is_generic = |it: Node| {
            let name = last_part(self.module.text(it));
            name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
        };
        if is_among(EVALUATES, &call.callee) || table.is_some_and(|it| !is_generic(it)) {
            self.builder.blind(within.owner, call.node, Blindness::Dispatch);
        }
        if matches!(&*call.callee, "globals" | "eval" | "exec") && !within.is_loading {
            let start = self.builder.unnamed_import(within.owner, OWN_MODULE, false);
            self.builder.mention(within.owner, &start, within.usage);
        }
        let used = self.by_name(call, within);
        let arguments = call.node.child_by_field_name("arguments").into_iter().flat_map(operands);
        self.push(arguments.filter(|it| Some(*it) != used), within);
    }

    /// A call that takes the name of what it touches as a string. Returns the argument that needs no further reading.
    fn by_name(&mut self, call: &Call<'a>, within: Within) -> Option<Node<'a>> {
        let first = call.argument(0, "target")?;
        let is_patch = imports::is_patch(call) || call.callee.ends_with("patch.object");
        if !is_patch && !is_among(BY_NAME, call.method()) {
            return None;
        }
        let second = call.argument(1, "attribute").or_else(|| call.keyword("name"));
        let second = second.filter(|it| it.kind() == "string").and_then(|it| Values::new(self.module).literal(it));
        let replaces = if call.keyword("wraps").is_some() { within.usage } else { Usage::Mock };
        match (&*call.callee, Values::new(self.module).literal(first), second) {
            ("importlib.import_module" | "pytest.importorskip" | "runpy.run_module", Some(module), _) => {
                let start = self.builder.unnamed_import(within.owner, &module, true);
                self.builder.mention(within.owner, &start, within.usage);
            }
            (callee, Some(path), _) if is_patch && callee.ends_with(".multiple") => {
                let keywords = call.node.child_by_field_name("arguments").into_iter().flat_map(operands);
                for name in keywords.filter_map(|it| it.child_by_field_name("name")) {
                    self.text_path(&format!("{path}.{}", self.module.text(name)), replaces, within);
                }
            }
            (_, Some(path), _) if is_patch => self.text_path(&path, replaces, within),
            (_, None, Some(name)) if is_patch => self.name(first, &[&name], replaces, within),
            ("getattr" | "hasattr" | "setattr", _, Some(name)) => self.name(first, &[&name], within.usage, within),
            (_, None, Some(name)) if call.method() == "spy" => self.name(first, &[&name], within.usage, within),
            // A proxy only passes on a name that its user spells out.
            ("getattr", ..) if self.builder.definition(within.owner).name != "__getattr__" => {
                self.builder.blind(within.owner, call.node, Blindness::Dispatch);
                return None;
            }
            _ => return None,
        }
        Some(first)
    }

    /// A string such as `"shop.tasks.send"` or `"shop.cli:main"` may be given to something that imports it.
    fn string(&mut self, node: Node<'a>, within: Within) {
        self.push(operands(node).filter(|it| it.kind() == "interpolation"), within);
        let content = operands(node).nth(1).filter(|_| node.named_children().count() == 3);
        let text = content.map_or("", |it| self.module.text(it));
        let is_name = |part: &str| {
            part.starts_with(|it: char| it.is_alphabetic() || it == '_')
                && part.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        if text.contains(['.', ':']) && text.split(['.', ':']).all(is_name) {
            let path = text.replace(':', ".");
            // Nothing comes of it until somebody reads the string.
            self.text_path(&path, Usage::Later, within);
            self.builder.blind(within.owner, node, Blindness::Text(last_part(&path).into()));
        }
    }

    fn text_path(&mut self, path: &str, usage: Usage, within: Within) {
        if let Some((first, rest)) = path.split_once('.').filter(|(first, _)| !first.is_empty() && !is_standard(first))
        {
            let start = self.builder.unnamed_import(within.owner, first, false);
            self.builder.mention(within.owner, &format!("{start}.{rest}"), usage);
        }
    }
}
