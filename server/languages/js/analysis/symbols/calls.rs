//! The calls that mean more than their callee: tests, mocks, decorators, and those whose callee is computed.

use super::{Reader, Within};
use crate::languages::js::analysis::values::{arguments, bare, is_function};
use crate::languages::js::names::is_among;
use crate::syntax::symbols::{Blindness, Kind, Usage};
use crate::syntax::{Node, Role, parts, walk};

const MODULE_MOCKS: &str = "mock doMock unstable_mockModule module";
/// A spy runs the real function unless one of these gives it another for good.
const STAND_INS: &str = "mockImplementation mockReturnValue mockResolvedValue mockRejectedValue mockReturnThis";
const STORES: &str = "push add set unshift register";

impl<'a> Reader<'_, 'a> {
    pub(super) fn call(&mut self, call: Node<'a>, within: Within) {
        let field = |name| call.child_by_field_name(name);
        let Some(callee) = field("function").or_else(|| field("constructor")) else { return };
        if self.test(call, callee, within) || self.mock(call, within) {
            return;
        }
        match self.module_in(call) {
            // A statement of its own takes nothing from the module.
            Some((module, _)) if within.namespace.is_some() => {
                return drop(self.builder.unnamed_import(within.owner, &module, true));
            }
            Some(_) => return self.name(call, None, within.usage, within),
            None => {}
        }
        if within.is_loading {
            self.name(callee, None, Usage::Loading, within);
        }
        if let Some(receiver) =
            callee.child_by_field_name("object").filter(|_| is_among(STORES, self.file.callee(call)))
        {
            self.store(receiver, within);
        }
        let index = bare(callee).child_by_field_name("index");
        let is_computed = index.is_some_and(|it| !matches!(it.kind(), "string" | "number"));
        if is_computed || is_among("eval Function Reflect.get", self.file.text(callee)) {
            self.builder.blind(within.owner, call, Blindness::Dispatch);
        }

        let spy = callee.child_by_field_name("object").filter(|_| is_among(STAND_INS, self.file.callee(call)));
        if !spy.is_some_and(|spy| self.replaced_member(spy, Usage::Mock, within)) {
            self.push([callee], within.inner());
        }
        self.push(field("arguments"), within.inner());
    }

    /// Returns whether the call defines a test or a suite.
    fn test(&mut self, call: Node<'a>, callee: Node<'a>, within: Within) -> bool {
        let title = call.child_by_field_name("arguments").and_then(|it| it.named_child(0));
        let places = title.into_iter().chain([call]).map(|it| it.start_position());
        let mut places = places.map(|it| (it.row as u32, it.column as u32));
        let is_own = |place: &(u32, u32)| {
            self.tests.get(place).is_some_and(|(_, span)| {
                (span.first_line, span.last_line) == (call.start_position().row as u32, call.end_position().row as u32)
            })
        };
        let Some((role, span)) = places.find(is_own).and_then(|place| self.tests.remove(&place)) else { return false };
        let kind = if role == Role::Suite { Kind::Group } else { Kind::Block };
        let owner = self.builder.define(within.owner, kind, "", span);
        self.push([callee], Within::body_of(owner));
        for argument in arguments(call) {
            match role {
                Role::Suite if is_function(argument.kind()) => self.function(argument, Within::statements_of(owner)),
                _ => self.push([argument], Within::body_of(owner)),
            }
        }
        true
    }

    /// Returns whether the call replaces a module or spies on a member.
    fn mock(&mut self, call: Node<'a>, within: Within) -> bool {
        let Some(callee) = call.child_by_field_name("function").filter(|it| it.kind() == "member_expression") else {
            return false;
        };
        let (runner, method) = (self.file.field(callee, "object"), self.file.field(callee, "property"));
        if !is_among("vi vitest jest mock t.mock sinon", runner) {
            return false;
        }
        let arguments = arguments(call);
        if !is_among(MODULE_MOCKS, method) {
            let is_replaced = matches!(method, "stub" | "replace" | "replaceProperty") || arguments.len() > 2;
            return self.replaced_member(call, if is_replaced { Usage::Mock } else { within.usage }, within);
        }
        let Some(&target) = arguments.first() else { return false };
        let module = self.module_in(target).map_or_else(|| self.file.value(target), |(module, _)| module);
        let start = self.builder.unnamed_import(within.owner, &module, false);
        let rest = arguments.get(1).map_or("", |it| self.file.text(*it));
        let takes_original = arguments.get(1).and_then(|it| it.child_by_field_name("parameter")).is_some()
            || arguments
                .get(1)
                .and_then(|it| it.child_by_field_name("parameters"))
                .is_some_and(|it| parts(it).count() > 0);
        if takes_original || rest.contains("Actual") {
            // It keeps the original, but for the entries that it lists.
            walk(arguments[1], &mut |node| {
                let key = node.child_by_field_name(if node.kind() == "pair" { "key" } else { "name" });
                if let Some(key) = key.filter(|_| matches!(node.kind(), "pair" | "method_definition")) {
                    self.builder.mention(within.owner, &format!("{start}.{}", self.file.key(key)), Usage::Mock);
                }
            });
        } else if !rest.split_whitespace().collect::<String>().contains("spy:true") {
            self.builder.mention(within.owner, &start, Usage::Mock);
        }
        true
    }

    /// Returns whether the call is like `vi.spyOn(object, "name")`.
    fn replaced_member(&mut self, call: Node<'a>, usage: Usage, within: Within) -> bool {
        let arguments = arguments(call);
        let is_spy = is_among("spyOn spy stub replace replaceProperty method", self.file.callee(call));
        let [object, name, ..] = arguments[..] else { return false };
        if !is_spy || name.kind() != "string" {
            return false;
        }
        let owner = object.child_by_field_name("object").filter(|_| self.file.field(object, "property") == "prototype");
        self.name(owner.unwrap_or(object), Some(&self.file.value(name)), usage, within);
        self.push(arguments[2..].iter().copied(), within.inner());
        true
    }

    pub(super) fn decorator(&mut self, decorator: Node<'a>, within: Within) {
        self.builder.blind(within.owner, decorator, Blindness::Hook);
        for expression in parts(decorator) {
            let callee = expression.child_by_field_name("function").unwrap_or(expression);
            self.name(callee, None, Usage::Loading, within);
            // A framework that knows a class by its decorators calls its methods, as it would for a base of its own.
            self.name(callee, None, Usage::Base, within);
            self.push([expression], within.inner());
        }
    }
}
