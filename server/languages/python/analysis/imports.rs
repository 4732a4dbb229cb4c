//! The ways in which code names a module: statements, `importlib` and its kin, attributes, and the targets of mocks.

use super::findings::Findings;
use super::is_standard;
use super::module::{Call, qualify};
use super::values::{THIS_PACKAGE, is_literal};
use crate::syntax::{Match, Node, Reference, Unknown};

pub fn statement<'a>(findings: &mut Findings<'_, 'a>, found: &Match<'a>) {
    let text = |node: Option<Node>| node.map(|it| findings.module.dotted(it));
    let (module, name) = (findings.module.dotted(found.node), text(found.name));
    let alias = text(found.name.and(found.alias));
    findings.add(found.alias.or(found.name).unwrap_or(found.node), Reference::Import { module, name, alias });
}

pub fn exports<'a>(findings: &mut Findings<'_, 'a>, list: Node<'a>) {
    let names = findings.values.list(list);
    findings.exports.extend(names.into_iter().filter(|it| is_dotted(it)));
}

pub fn plugins<'a>(findings: &mut Findings<'_, 'a>, list: Node<'a>) {
    for value in findings.values.list(list) {
        for name in value.split(',').map(str::trim).filter(|it| !it.is_empty()).map(relative) {
            if is_dotted(&name) {
                findings.add(list, Reference::Plugin(name));
            } else {
                computed(findings, list, &name);
            }
        }
    }
}

/// `shop.tax.RATE` needs `shop/tax.py`, though only `shop` is imported here. Returns whether it starts from a name.
pub fn member<'a>(findings: &mut Findings<'_, 'a>, node: Node<'a>) -> bool {
    let (root, _) = findings.module.chain(node);
    if findings.module.import_of(root).is_some_and(|it| !is_standard(it) && it != "pytest") {
        findings.add(node, Reference::Member(findings.module.qualified(node)));
    }
    root.kind() == "identifier"
}

pub fn lookup<'a>(findings: &mut Findings<'_, 'a>, mapping: &str, key: Node<'a>) {
    if mapping == "sys.modules"
        && let Some(name) = findings.values.literal(key).filter(|it| is_dotted(it))
    {
        findings.add(key, whole(name));
    }
}

pub fn call<'a>(findings: &mut Findings<'_, 'a>, call: &Call<'a>) -> Option<()> {
    match call.callee.as_str() {
        "importlib.import_module" => {
            let mut name = findings.values.of(call.argument(0, "name")?);
            if let Some(package) = call.argument(1, "package").filter(|_| name.starts_with('.')) {
                name = within(&findings.values.of(package), name);
            }
            load(findings, call.node, &name);
        }
        "__import__" | "importlib.__import__" | "builtins.__import__" => {
            let name = findings.values.of(call.argument(0, "name")?);
            load(findings, call.node, &name);
            for member in call.argument(3, "fromlist").map(|it| findings.values.list(it)).unwrap_or_default() {
                if is_dotted(&name) && is_dotted(&member) {
                    findings.add(call.node, Reference::Member(qualify(&name, &member)));
                }
            }
        }
        "pytest.importorskip" => {
            let name = findings.values.of(call.argument(0, "modname")?);
            load(findings, call.node, &name);
        }
        "runpy.run_module" => {
            let name = findings.values.of(call.argument(0, "mod_name")?);
            run_module(findings, call.node, &name);
        }
        "sys.modules.get" => lookup(findings, "sys.modules", call.positional().next()?),
        _ if is_patch(call) => {
            let target = relative(&findings.values.of(call.argument(0, "target").or_else(|| call.keyword("in_dict"))?));
            // In `f"shop.tax.{name}"` the module is still known.
            let known = if is_literal(&target) { &target } else { literal_prefix(&target).rsplit_once('.')?.0 };
            if is_dotted(known) {
                findings.add(call.node, Reference::Mock(known.to_owned()));
            }
        }
        _ => {}
    }
    Some(())
}

/// `python -m name`, which for a package runs its `__main__`.
pub fn run_module<'a>(findings: &mut Findings<'_, 'a>, node: Node<'a>, name: &str) {
    load(findings, node, name);
    if is_dotted(name) {
        findings.add(node, Reference::Member(qualify(name, "__main__")));
    }
}

pub fn is_patch(call: &Call) -> bool {
    if matches!(call.method(), "setattr" | "delattr") {
        return call.receiver.is_some();
    }
    let callee = call.callee.as_str();
    let callee = callee.strip_suffix(".multiple").or_else(|| callee.strip_suffix(".dict")).unwrap_or(callee);
    // An HTTP client has a `patch` too.
    callee.strip_suffix("patch").is_some_and(|it| it.is_empty() || (it.ends_with('.') && it.contains("mock")))
}

fn load<'a>(findings: &mut Findings<'_, 'a>, node: Node<'a>, value: &str) {
    let name = relative(value);
    if is_dotted(&name) {
        findings.add(node, whole(name));
    } else if !is_literal(&name) {
        computed(findings, node, &name);
    }
}

fn computed<'a>(findings: &mut Findings<'_, 'a>, node: Node<'a>, value: &str) {
    findings.add(node, Reference::Unknown(Unknown::Import));
    findings.add(node, Reference::ImportPrefix(literal_prefix(value).to_owned()));
}

fn whole(module: String) -> Reference {
    Reference::Import { module, name: None, alias: None }
}

/// Writes `f"{__package__}.a"` as `.a`.
fn relative(value: &str) -> String {
    match value.strip_prefix(THIS_PACKAGE) {
        Some("") => ".".into(),
        Some(rest) if rest.starts_with('.') => rest.into(),
        _ => value.into(),
    }
}

/// A relative name, seen from a package. One that is not known is most often the file's own.
fn within(package: &str, name: String) -> String {
    if !is_dotted(package) {
        return name;
    }
    let rest = name.trim_start_matches('.');
    let levels = name.len() - rest.len();
    qualify(package.rsplitn(levels, '.').last().unwrap_or(package), rest)
}

fn literal_prefix(value: &str) -> &str {
    value.split(|it| !is_name_part(it)).next().unwrap_or_default()
}

fn is_dotted(name: &str) -> bool {
    !name.is_empty() && name.chars().all(is_name_part)
}

/// `importlib` loads `my-plugin.py`, though no statement can.
fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '-')
}
