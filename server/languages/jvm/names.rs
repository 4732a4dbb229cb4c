//! The names of test files, classes and tests, and the scopes that they stand for.

use std::collections::BTreeSet;

use super::analysis::classes;
use crate::graph::Files;
use crate::languages::types::qualify;
use crate::model::FilePath;
use crate::syntax::{Facts, Role};

pub fn is_named_like_tests(path: &FilePath) -> bool {
    is_test_name(stem(path.name()))
}

pub fn is_named_for_failsafe(path: &FilePath) -> bool {
    ["IT", "ITCase"].iter().any(|it| stem(path.name()).ends_with(it))
}

/// As Surefire has it by default.
pub fn is_test_name(name: &str) -> bool {
    name.starts_with("Test") || ["Test", "Tests", "TestCase"].iter().any(|it| name.ends_with(it))
}

/// The names of the classes that a file may have tests in, with their package.
pub fn class_names(path: &FilePath, files: &dyn Files) -> Vec<String> {
    match files.facts(path).filter(|facts| facts.scopes[0].collected.is_none() && facts.scopes.len() > 1) {
        Some(facts) => classes(&facts).map(|name| qualify(&facts.package, name)).collect(),
        None => vec![stem(path.name()).into()],
    }
}

pub fn stem(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

/// The tests that run under a class of this file, and the classes around them.
pub fn tests_in(facts: &Facts) -> Vec<usize> {
    let scopes = &facts.scopes;
    let tests = (0..scopes.len()).filter(|&it| scopes[it].role == Role::Test && scopes[it].collected.is_none());
    let outwards =
        |test| std::iter::successors(Some(test), |&it: &usize| Some(scopes[it].parent as usize).filter(|&it| it > 0));
    tests.flat_map(outwards).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A test's name without its parameters and its number. No method's name can hold a bracket.
pub fn definition_of(test: &str) -> &str {
    let name = test.split('[').next().unwrap_or_default();
    name.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(name, _)| name)
}

/// The scope that defines a test, with true; or the class that inherits it, with false.
pub fn scope_of(facts: &Facts, test: &str) -> Option<(usize, bool)> {
    let definition = definition_of(test);
    let find = |name: &str, role| facts.scopes.iter().position(|it| it.role == role && it.name == name);
    let mut classes = [definition].into_iter().chain(definition.rmatch_indices('.').map(|(at, _)| &definition[..at]));
    find(definition, Role::Test)
        .map(|it| (it, true))
        .or_else(|| Some((classes.find_map(|it| find(it, Role::Suite))?, false)))
}
