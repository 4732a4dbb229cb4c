//! The names that a report gives to tests: `Class.method(arguments)`, and a number for each repeat.

use crate::syntax::{Facts, Role};

/// A test's name without its arguments and its number.
pub fn definition_of(test: &str) -> &str {
    let name = test.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(test, |(name, _)| name);
    let bare = name.split(['(', '[', '<']).next().unwrap_or(name).trim_end();
    if bare.is_empty() || !name.ends_with([')', ']']) { name } else { bare }
}

/// The scope that defines a test, with true; or the class that inherits it, with false.
pub fn scope_of(facts: &Facts, test: &str) -> Option<(usize, bool)> {
    let definition = definition_of(test);
    let find = |name: &str, role| facts.scopes.iter().position(|it| it.role == role && it.name == name);
    let class = || definition.rmatch_indices('.').find_map(|(at, _)| find(&definition[..at], Role::Suite));
    find(definition, Role::Test).map(|it| (it, true)).or_else(|| Some((class()?, false)))
}

/// A class means its tests, and a method its cases, with or without the class before it.
pub fn means(wanted: &str, test: &str) -> bool {
    let begins = |test: &str| {
        test.strip_prefix(wanted)
            .is_some_and(|it| it.is_empty() || it.trim_start().starts_with(['.', '(', '[', '<', '#']))
    };
    begins(test) || definition_of(test).match_indices('.').any(|(at, _)| begins(&test[at + 1..]))
}
