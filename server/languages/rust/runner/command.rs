//! The `cargo test` command for some tests. libtest filters by parts of names, so it may run more than was asked.

use std::collections::BTreeSet;

use crate::graph::Files;
use crate::languages::SourceFile;
use crate::languages::rust::cargo::Arguments;
use crate::languages::rust::layout::TargetKind;
use crate::languages::rust::resolver::Crates;
use crate::model::{FilePath, TestId};

pub fn native_command(arguments: &Arguments, tests: &[TestId], files: &dyn Files) -> Vec<String> {
    let mut words: Vec<String> = vec!["cargo".into(), "test".into()];
    words.extend((!arguments.selects_packages()).then(|| "--workspace".into()));
    words.extend(arguments.cargo.iter().cloned());
    let Some(crates) = Crates::of(files) else { return words };

    let targets: Option<BTreeSet<String>> = tests.iter().map(|test| test_target(&crates, &test.file)).collect();
    words.extend(
        targets.into_iter().flatten().filter(|_| !arguments.selects_targets()).map(|it| format!("--test={it}")),
    );
    let filters = |test: &TestId| match test.name.as_str() {
        "" => whole_file(&crates, &test.file, files),
        name => Some(vec![filter(name)]),
    };
    let filters: Option<Vec<Vec<String>>> = tests.iter().map(filters).collect();
    let filters: BTreeSet<String> = filters.into_iter().flatten().flatten().collect();
    if !filters.is_empty() || !arguments.harness.is_empty() {
        words.extend(["--".into()].into_iter().chain(arguments.harness.iter().cloned()).chain(filters));
    }
    words
}

/// The one integration test that the file belongs to.
fn test_target(crates: &Crates, file: &FilePath) -> Option<String> {
    let [(id, _)] = crates.mounts(file)[..] else { return None };
    Some(crates.layout().target_at(id)).filter(|target| target.kind == TargetKind::Test).map(|it| it.name.clone())
}

/// rustdoc splits a filter at spaces, so a doctest is asked for by its file.
fn filter(name: &str) -> String {
    name.split(' ').take_while(|word| *word != "-").last().unwrap_or(name).to_owned()
}

/// None if nothing narrower than no filter is sure to take all of its tests.
fn whole_file(crates: &Crates, path: &FilePath, files: &dyn Files) -> Option<Vec<String>> {
    let facts = files.facts(path)?;
    let source = SourceFile { path, facts: &facts, files };
    let names = crates.tests_in(&source).into_iter().map(|scope| crates.name_of(&source, scope));
    let doctests = names.filter(|name| name.contains(' ')).map(|name| Some(filter(&name)));
    // A macro may add tests that the source does not name, and at a crate's root their names share no part.
    let modules = crates
        .mounts(path)
        .into_iter()
        .map(|(_, module)| (!module.is_empty()).then(|| format!("{}::", module.trim_end_matches("::"))));
    modules.chain(doctests).collect()
}
