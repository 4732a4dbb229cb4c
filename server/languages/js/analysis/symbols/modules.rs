//! What a script takes from other modules and offers to them, in ECMAScript's way and in that of CommonJS.

use super::{Reader, Within};
use crate::languages::js::analysis::modules::{bound_by, is_type_only, renaming};
use crate::languages::js::analysis::values::{HERE, HOLE, arguments, bare, is_function};
use crate::languages::js::names::is_among;
use crate::syntax::symbols::{DEFAULT_EXPORT, EVERY_NAME, FILE};
use crate::syntax::{Node, parts};

impl<'a> Reader<'_, 'a> {
    pub(super) fn import(&mut self, statement: Node<'a>) {
        let required = parts(statement).find(|it| it.kind() == "import_require_clause");
        let Some(source) = required.unwrap_or(statement).child_by_field_name("source") else { return };
        let module = self.file.value(source);
        if is_type_only(statement) {
            return;
        }
        self.builder.unnamed_import(FILE, &module, true);
        for part in parts(statement).filter(|it| it.kind() == "import_clause").flat_map(parts).chain(required) {
            let names = match part.kind() {
                "identifier" => vec![(Some(DEFAULT_EXPORT.into()), self.file.text(part).into())],
                "named_imports" => parts(part).map(|it| renaming(self.file, it)).map(|(a, b)| (Some(a), b)).collect(),
                _ => parts(part).take(1).map(|local| (None, self.file.text(local).into())).collect(),
            };
            names.iter().for_each(|(name, local)| self.builder.import(FILE, local, &module, name.as_deref()));
        }
    }

    pub(super) fn export(&mut self, statement: Node<'a>, within: Within) {
        let field = |name| statement.child_by_field_name(name);
        let is_default = statement.children().any(|it| matches!(it.kind(), "default" | "="));
        self.push(parts(statement).filter(|it| it.kind() == "decorator"), within);
        if let Some(declaration) = field("declaration") {
            for name in bound_by(self.file, declaration).into_iter().filter(|_| within.namespace == Some(FILE)) {
                self.offer(if is_default { DEFAULT_EXPORT } else { name }, name);
            }
            return self.push([declaration], within);
        }
        if is_default {
            let value = field("value").or_else(|| parts(statement).last());
            let keyword = statement.child(1).unwrap_or(statement);
            return value.into_iter().for_each(|value| self.offer_value((DEFAULT_EXPORT, keyword), statement, value));
        }
        if is_type_only(statement) {
            return;
        }
        let module = field("source").map(|it| self.file.value(it));
        let start = module.as_ref().map(|module| self.builder.unnamed_import(FILE, module, true));
        match (parts(statement).find(|it| matches!(it.kind(), "export_clause" | "namespace_export")), start) {
            (Some(clause), start) if clause.kind() == "export_clause" => {
                for (name, exported) in parts(clause).map(|it| renaming(self.file, it)).collect::<Vec<_>>() {
                    self.offer(&exported, &start.as_ref().map_or(name.clone(), |start| format!("{start}.{name}")));
                }
            }
            (Some(clause), Some(start)) => parts(clause).for_each(|name| self.offer(&self.file.key(name), &start)),
            _ => module.iter().for_each(|module| self.builder.import(FILE, EVERY_NAME, module, None)),
        }
    }

    fn offer(&mut self, name: &str, path: &str) {
        self.builder.exports().push((name.into(), path.into()));
    }

    fn offer_value(&mut self, (text, name): (&'a str, Node<'a>), whole: Node<'a>, value: Node<'a>) {
        let (root, names) = self.chain(value);
        let start = match self.module_in(root) {
            Some((module, _)) => Some(self.builder.unnamed_import(FILE, &module, true)),
            None => root.kind().ends_with("identifier").then(|| self.file.text(root).to_owned()),
        };
        if let Some(start) = start {
            return self.offer(text, &[&[&*start][..], &names].concat().join("."));
        }
        let own = bare(value).child_by_field_name("name").filter(|_| text == DEFAULT_EXPORT);
        let (own_text, own) = own.map_or((text, name), |own| (self.file.text(own), own));
        self.define(FILE, (own_text, own), whole, value);
        self.offer(text, own_text);
    }

    /// Returns whether the assignment is to `exports` or to one of its members.
    pub(super) fn common_export(&mut self, path: &[&'a str], name: Node<'a>, whole: Node<'a>, value: Node<'a>) -> bool {
        match (path, bare(value).kind()) {
            (["module", "exports"], "object") => {
                for entry in parts(bare(value)) {
                    let field = |name| entry.child_by_field_name(name);
                    let key = field("key").or_else(|| field("name")).unwrap_or(entry);
                    let spread = parts(entry).next().filter(|_| entry.kind() == "spread_element");
                    if let Some((module, _)) = spread.and_then(|it| self.module_in(it)) {
                        self.builder.import(FILE, EVERY_NAME, &module, None);
                    } else if spread.is_some() {
                        self.push(spread, Within::body_of(FILE));
                    } else {
                        let value = field("value").filter(|_| !is_function(entry.kind())).unwrap_or(entry);
                        self.offer_value((self.file.text(key).trim_matches(['"', '\'']), key), entry, value);
                    }
                }
            }
            (["module", "exports"], _) => self.offer_value((DEFAULT_EXPORT, name), whole, value),
            (["exports", text] | ["module", "exports", text], _) => self.offer_value((text, name), whole, value),
            _ => return false,
        }
        true
    }

    /// The module that an expression loads by a literal name, and the member that it takes from it.
    pub(super) fn module_in(&self, expression: Node<'a>) -> Option<(String, Option<&'a str>)> {
        let (mut call, mut member) = (bare(expression), None);
        if call.kind() == "member_expression" {
            member = Some(self.file.field(call, "property"));
            call = bare(call.child_by_field_name("object")?);
        }
        if call.kind() == "await_expression" {
            call = bare(parts(call).next()?);
        }
        let is_load = |it: Node| match it.kind() {
            "member_expression" => is_among("importActual requireActual", self.file.field(it, "property")),
            _ => matches!(self.file.text(it), "require" | "import"),
        };
        call.child_by_field_name("function").filter(|it| is_load(*it))?;
        let module = self.file.value(*arguments(call).first()?).replace(HERE, ".");
        (!module.contains(HOLE)).then_some((module, member))
    }

    /// Returns whether a declarator only gives names to a module or to parts of one.
    pub(super) fn required(&mut self, target: Node<'a>, value: Node<'a>, owner: u32) -> bool {
        let Some((module, member)) = self.module_in(value) else { return false };
        if target.kind() == "identifier" {
            self.builder.import(owner, self.file.text(target), &module, member);
            return true;
        }
        let names = parts(target).map(|entry| match entry.kind() {
            "shorthand_property_identifier_pattern" => Some((entry, entry)),
            _ => entry.child_by_field_name("key").zip(entry.child_by_field_name("value")),
        });
        let names = names.map(|it| it.filter(|(_, local)| member.is_none() && local.is_leaf()));
        let Some(names) = names.collect::<Option<Vec<_>>>() else { return false };
        for (name, local) in names {
            self.builder.import(owner, self.file.text(local), &module, Some(&self.file.key(name)));
        }
        true
    }
}
