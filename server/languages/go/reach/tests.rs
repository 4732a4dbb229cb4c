//! Each case is a tiny module, some edits, and exactly the tests that each edit makes stale.
//!
//! `=== title` begins a case, `--- path` a file, and `>>> old ==> new ||| tests` is an edit to the one place that holds
//! `old`, in which `\n` is a line end. A package is imported by its folder, and installed code calls only `String`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Calls, Id, Index, Program};
use crate::graph::Snapshot;
use crate::languages::go::analysis::GoGrammar;
use crate::languages::go::package::Package;
use crate::languages::go::packages::Packages;
use crate::languages::go::platform::Platform;
use crate::model::{Digest, FilePath, Root};
use crate::syntax::analyse;

fn load(texts: &BTreeMap<FilePath, String>) -> Packages {
    let scratch = tempfile::tempdir().unwrap();
    let (root, mut packages) = (Root::new(scratch.path()), Packages::default());
    for (path, text) in texts {
        std::fs::create_dir_all(root.absolute(path).parent().unwrap()).unwrap();
        std::fs::write(root.absolute(path), text).unwrap();
    }
    let folders = Vec::from_iter(texts.keys().filter_map(FilePath::parent).collect::<BTreeSet<_>>());
    for folder in &folders {
        let mut package = Package::read(&root, folder.clone(), &Snapshot::default(), &Platform::of_this_machine());
        for tests in [false, true] {
            let find = |path: String| Some((path.clone(), folders.iter().position(|it| **it == *path)?));
            package.side_mut(tests).imports = package.open(&root, tests).into_iter().filter_map(find).collect();
        }
        packages.all.push(package);
    }
    packages
}

/// What a footprint would hold for each test.
fn states(texts: &BTreeMap<FilePath, String>) -> BTreeMap<String, BTreeSet<Digest>> {
    let hashes = |path: &FilePath| analyse(&GoGrammar, texts[path].as_bytes(), None).analysis.hashes;
    let hashes: BTreeMap<_, _> = texts.keys().map(|path| (path, hashes(path))).collect();
    let (packages, mut states) = (load(texts), BTreeMap::new());
    let index = Index::new(&packages);
    for tested in 0..packages.all.len() {
        let program = Program::new(&index, tested);
        let reach = program.reach(&Calls { names: ["String".into()].into_iter().collect(), are_open: false }, false);
        for name in reach.tests.keys() {
            let group = reach.groups.iter().find(|group| group.has(name));
            let is_writer = group.is_some_and(|group| group.writers.contains(name));
            let shells = program.sources().map(|it| &hashes[&it.path]);
            let mut state: BTreeSet<_> = shells.map(|it| if is_writer { it.outline } else { it.shell }).collect();
            state.extend(group.and_then(|group| group.readers.get(name)));
            let others =
                group.into_iter().flat_map(|it| it.members().filter(|name| is_writer || it.writers.contains(*name)));
            let starts = others.chain([name]).flat_map(|it| &reach.tests[it]);
            let (mut pending, mut seen): (Vec<Id>, _) =
                (starts.chain(&reach.common).copied().collect(), BTreeSet::new());
            while let Some(id) = pending.pop() {
                let node = &index.nodes[id];
                let bodies = &hashes[&node.source.path].bodies;
                state.extend(node.declaration.body.iter().map(|own| bodies.iter().find(|it| it.0 == *own).unwrap().1));
                pending.extend(index.links(id).uses.iter().filter(|&&it| seen.insert(it)));
            }
            states.insert(name.trim_start_matches("Test").to_owned(), state);
        }
    }
    states
}

fn check(cases: &str) {
    let mut faults = Vec::new();
    for case in cases.split("=== ").skip(1) {
        let (title, mut texts, mut edits) = (case.lines().next().unwrap(), Vec::new(), Vec::new());
        for line in case.lines().skip(1) {
            match line.split_at_checked(4) {
                Some(("--- ", path)) => texts.push((FilePath::from(path), String::new())),
                Some((">>> ", edit)) => edits.push(edit.replace("\\n", "\n")),
                _ => texts.last_mut().unwrap().1.extend([line, "\n"]),
            }
        }
        let before = states(&texts.iter().cloned().collect());
        assert!(!before.is_empty(), "{title} does not parse");
        for edit in edits {
            let (change, expected) = edit.split_once(" |||").unwrap();
            let (old, new) = change.split_once(" ==> ").unwrap();
            assert_eq!(texts.iter().map(|(_, it)| it.matches(old).count()).sum::<usize>(), 1, "{title}: {old}");
            let after = states(&texts.iter().map(|(path, it)| (path.clone(), it.replace(old, new))).collect());
            let stale = before.iter().filter(|(name, state)| after.get(*name) != Some(state));
            let stale: BTreeSet<&str> = stale.map(|(name, _)| &**name).collect();
            let is_all = expected == " *" && stale.len() == before.len();
            if !is_all && stale != expected.split_whitespace().collect() {
                faults.push(format!("{title}: {edit}: but {stale:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_test_takes_the_code_that_it_can_reach() {
    check(include_str!("names.txt"));
}

#[test]
fn tests_that_share_state_go_stale_together() {
    check(include_str!("sharing.txt"));
}
