//! Habits of a file that make its tests sensitive to more than code: to order, or to the filter.

use rustc_hash::{FxHashMap, FxHashSet};

use super::is_standard;
use super::module::{Call, Module, elements, last_part};
use super::values::Values;
use crate::syntax::{Capture, Match, Node};

const ORDER_MARKS: &[&str] = &["order", "run", "dependency", "depends", "incremental"];

/// Methods that only containers have.
const CONTAINER_METHODS: &[&str] = &["append", "appendleft", "extend", "clear", "setdefault", "popitem", "popleft"];

/// Methods of containers whose names the functions of a module often have, too.
const COMMON_METHODS: &[&str] = &["add", "update", "insert", "remove", "discard", "pop", "put", "sort", "reverse"];

/// These set a class up afresh before any of its tests, however few are selected.
const CLASS_SETUP: &[&str] = &["setUpClass", "setup_class", "setUpTestData", "tearDownClass", "teardown_class"];

const PROCESS_STATE: &[&str] = &["os.environ", "sys.path", "sys.modules", "sys.meta_path"];

/// By their last part, since each library has its own.
const PROCESS_SETTERS: &[&str] =
    &["chdir", "putenv", "load_dotenv", "configure", "setup", "setlocale", "addsitedir", "monkey_patch", "patch_all"];

#[derive(Default)]
pub struct Habits {
    pub shares_state: bool,
    pub reads_filters: bool,
    pub alters_process: bool,
}

pub fn of<'a>(module: &Module<'a>, matches: &[Match<'a>]) -> Habits {
    let mut habits = Habits::default();
    let state = State::new(module, matches);
    let is_at_load = |node: Node| module.function_at(node.start_byte()).is_none();
    for &Match { capture, node, .. } in matches {
        match capture {
            Capture::Reference => habits.reads_filters |= module.text(node) == "markexpr",
            Capture::Literal => {
                let text = module.text(node);
                habits.reads_filters |= text.trim_matches(['"', '\'']) == "markexpr";
            }
            Capture::Member => match module.attribute(node) {
                Some((object, "keyword")) => habits.reads_filters |= last_part(&module.qualified(object)) == "option",
                Some((object, mark)) if ORDER_MARKS.contains(&mark) => {
                    habits.shares_state |= module.qualified(object) == "pytest.mark";
                }
                _ => {}
            },
            Capture::Call => {
                if let Some(call) = module.call(node) {
                    habits.reads_filters |= asks_for_filter(module, &call);
                    habits.shares_state |= state.is_changed_by(&call);
                    habits.alters_process |= is_at_load(node) && alters_process(module, &call);
                }
            }
            Capture::Global => habits.shares_state |= module.function_at(node.start_byte()).is_some(),
            Capture::Binding | Capture::Mutation => {
                habits.shares_state |= elements(node).into_iter().any(|it| state.is_changed_by_assigning(it));
                // Such as `os.environ["MODE"] = …`, or `shop.tax.RATE = …`.
                let is_imported = |target: Node<'a>| {
                    container(target).is_some_and(|it| module.import_of(module.chain(it).0).is_some())
                };
                habits.alters_process |= is_at_load(node) && elements(node).into_iter().any(is_imported);
            }
            _ => {}
        }
    }
    habits
}

fn alters_process<'a>(module: &Module<'a>, call: &Call<'a>) -> bool {
    let changes = CONTAINER_METHODS.contains(&call.method()) || COMMON_METHODS.contains(&call.method());
    PROCESS_SETTERS.contains(&last_part(&call.callee))
        || (changes && call.receiver.is_some_and(|it| PROCESS_STATE.contains(&&*module.qualified(it))))
}

fn asks_for_filter<'a>(module: &Module<'a>, call: &Call<'a>) -> bool {
    matches!(call.method(), "getoption" | "getvalue")
        && (call.argument(0, "name").and_then(|it| Values::new(module).literal(it)))
            .is_some_and(|it| matches!(it.as_str(), "-m" | "-k" | "keyword"))
}

/// Tells the objects that outlive a test from those that do not.
struct State<'m, 'a> {
    module: &'m Module<'a>,
    classes: FxHashSet<&'a str>,
    /// Each `name` of a `self.name = …`, which hides the class's attribute.
    instance_attributes: FxHashSet<&'a str>,
    /// For each name: the one function that mentions it, if there is only one.
    users: FxHashMap<&'a str, Option<usize>>,
}

impl<'m, 'a> State<'m, 'a> {
    fn new(module: &'m Module<'a>, matches: &[Match<'a>]) -> Self {
        let classes = module.definitions.iter().filter(|it| it.is_class && it.parent.is_none()).map(|it| it.name);
        let targets = matches.iter().filter(|it| it.capture == Capture::Binding).flat_map(|it| elements(it.node));
        let attributes = targets.filter_map(|it| module.attribute(it)).filter(|(it, _)| module.text(*it) == "self");
        let mut users = FxHashMap::default();
        let mut defined = FxHashSet::default();
        for found in matches.iter().filter(|it| it.capture == Capture::Reference) {
            let (name, user) = (module.text(found.node), module.function_at(found.node.start_byte()));
            if user.is_some() || !defined.insert(name) {
                users.entry(name).and_modify(|it| *it = user.filter(|_| *it == user)).or_insert(user);
            }
        }
        let instance_attributes = attributes.map(|(_, name)| name).collect();
        State { module, classes: classes.collect(), instance_attributes, users }
    }

    /// Whether a variable of the module is made empty, and then known only to one test that runs once.
    fn is_private(&self, name: &str, value: Option<Node>) -> bool {
        let user = self.users.get(name).copied().flatten().map(|it| &self.module.definitions[it]);
        let takes_nothing =
            |function: Node| function.child_by_field_name("parameters").is_some_and(|it| it.named_child(0).is_none());
        value.is_some_and(|it| matches!(self.module.text(it), "[]" | "{}" | "set()"))
            && user.is_some_and(|it| it.name.starts_with("test") && it.outer == it.node && takes_nothing(it.node))
    }

    fn is_changed_by_assigning(&self, target: Node<'a>) -> bool {
        container(target).is_some_and(|it| self.is_shared(it))
    }

    fn is_changed_by(&self, call: &Call<'a>) -> bool {
        if call.callee == "next" {
            return call.positional().next().is_some_and(|it| self.is_shared(it));
        }
        let Some(receiver) = call.receiver else { return false };
        let is_certain = CONTAINER_METHODS.contains(&call.method());
        if !is_certain && !COMMON_METHODS.contains(&call.method()) {
            return false;
        }
        // `numpy.append(…)` and `Cart.add(…)` call functions. Only some imported names look like variables.
        let is_variable = match self.module.import_of(self.module.chain(receiver).0) {
            Some(_) => {
                let name = self.module.qualified(receiver);
                let is_constant = !last_part(&name).contains(char::is_lowercase) || last_part(&name).starts_with('_');
                name.contains('.') && (is_certain || is_constant)
            }
            None => !self.classes.contains(self.module.text(receiver)) && self.module.text(receiver) != "cls",
        };
        is_variable && self.is_shared(receiver)
    }

    /// Whether an object, named in a function, is or belongs to a module's variable or a class.
    fn is_shared(&self, object: Node<'a>) -> bool {
        let module = self.module;
        let Some(function) = module.function_at(object.start_byte()).map(|it| &module.definitions[it]) else {
            return false;
        };
        let (mut root, mut first_attribute) = (object, None);
        while let Some(inner) = container(root) {
            first_attribute = module.attribute(root).map(|(_, name)| name);
            root = inner;
        }
        // A class that is made inside a function does not outlive it.
        let is_method = function.parent.is_some()
            && module.outwards(module.owner_at(object.start_byte())).all(|it| {
                let definition = &module.definitions[it];
                !(definition.is_class && definition.is_local)
            });
        let may_change_class = is_method && !CLASS_SETUP.contains(&function.name);
        match (module.text(root), first_attribute) {
            ("cls" | "type(self)" | "(self)", _) | ("self", Some("__class__")) => may_change_class,
            ("self", Some(name)) => {
                is_method && module.assigns(function.parent, name) && !self.instance_attributes.contains(name)
            }
            _ if root.kind() != "identifier" => false,
            (name, _) => match (module.import_of(root), module.variable(root)) {
                (Some(import), _) => !is_standard(import),
                (None, Some(variable)) => !variable.is_local && !self.is_private(name, variable.value),
                (None, None) => self.classes.contains(name) && !CLASS_SETUP.contains(&function.name),
            },
        }
    }
}

/// The `a` of `a.b` or `a[b]`.
fn container(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "attribute" => node.child_by_field_name("object"),
        "subscript" => node.child_by_field_name("value"),
        _ => None,
    }
}
