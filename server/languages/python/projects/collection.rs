//! Which of a file's definitions pytest would collect. It is a forecast: the runner has the last word.

use rustc_hash::FxHashMap;

use crate::languages::python::pytest::settings::{Settings, fnmatch, has_wildcard};
use crate::syntax::{Facts, Reference, Role, Scope};

/// What a class has, by itself or from its bases.
#[derive(Clone, Copy, Default)]
struct Class {
    is_test_case: bool,
    collected: Option<bool>,
    may_inherit_tests: bool,
}

pub fn collected(settings: &Settings, facts: &Facts) -> Vec<usize> {
    let scopes = &facts.scopes;
    let mut classes = vec![Class::default(); scopes.len()];
    let mut by_symbol = FxHashMap::default();
    let mut is_selected = vec![false; scopes.len()];
    for (index, scope) in scopes.iter().enumerate() {
        let parent = scope.parent as usize;
        let in_test_case = classes[parent].is_test_case;
        let is_named = match scope.role {
            Role::File => scope.collected != Some(false),
            Role::Suite => {
                let class = inherit(scope, |name| by_symbol.get(name).copied());
                classes[index] = class;
                by_symbol.insert(scope.symbol.as_str(), class);
                let by_name = class.is_test_case || matches(&settings.python_classes, &scope.symbol);
                !in_test_case && class.collected.unwrap_or(by_name)
            }
            Role::Test if in_test_case => {
                (scope.symbol.starts_with("test") || scope.symbol == "runTest") && scope.collected != Some(false)
            }
            Role::Test => scope.collected.unwrap_or_else(|| matches(&settings.python_functions, &scope.symbol)),
            _ => false,
        };
        is_selected[index] = is_named && (index == 0 || is_selected[parent]);
    }

    let mut holds_tests = vec![false; scopes.len()];
    for (index, scope) in scopes.iter().enumerate().rev().filter(|&(index, _)| is_selected[index]) {
        holds_tests[index] |= scope.role == Role::Test || classes[index].may_inherit_tests;
        holds_tests[scope.parent as usize] |= holds_tests[index];
    }
    (1..scopes.len()).filter(|&index| holds_tests[index]).collect()
}

fn inherit(scope: &Scope, in_file: impl Fn(&str) -> Option<Class>) -> Class {
    let mut class = Class { collected: scope.collected, ..Class::default() };
    for reference in &scope.references {
        let Reference::Base(name) = reference else { continue };
        class.may_inherit_tests |= !name.starts_with("unittest.");
        if let Some(base) = in_file(name) {
            class.is_test_case |= base.is_test_case;
            class.collected = class.collected.or(base.collected);
        } else {
            // A base in another file is known only by its name. unittest's are `TestCase` or, by custom, `BaseTest`.
            class.is_test_case |= name.ends_with("TestCase") || name.ends_with("Test");
        }
    }
    class
}

fn matches(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|it| name.starts_with(it) || (has_wildcard(it) && fnmatch(it, name)))
}
