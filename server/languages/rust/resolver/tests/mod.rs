//! Each case is a tiny workspace, some edits, and exactly the tests that each edit makes stale.
//!
//! `=== title` begins a case, `--- path` a file, and `>>> old ==> new ||| tests` is an edit to the one place that
//! holds `old`. A package depends on those before it, and has the feature `on`. One whose name ends in `derive` holds
//! procedural macros, and one that ends in `2015` has that edition. `??? path name` adds a test that a macro writes.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Crates, RustResolver};
use crate::graph::{Files, Resolver, Summary, Via};
use crate::languages::SourceFile;
use crate::languages::rust::analysis::RustGrammar;
use crate::languages::rust::layout::{Dependency, DependencyKind, Layout, Package, Target, TargetId, TargetKind};
use crate::model::{Digest, FilePath};
use crate::syntax::{Analysis, Facts, analyse};

struct Project {
    texts: Vec<(FilePath, String)>,
    analyses: BTreeMap<FilePath, Analysis>,
    resolver: RustResolver,
    summary: OnceCell<Option<Summary>>,
}

impl Files for Project {
    fn is_file(&self, path: &str) -> bool {
        self.texts.iter().any(|(it, _)| **it == *path)
    }

    fn is_folder(&self, path: &str) -> bool {
        !self.is_file(path) && !self.below(&path.into()).is_empty()
    }

    fn named(&self, name: &str) -> Vec<FilePath> {
        self.below(&FilePath::root()).into_iter().filter(|it| it.name() == name).collect()
    }

    fn below(&self, folder: &FilePath) -> Vec<FilePath> {
        self.texts.iter().map(|(it, _)| it.clone()).filter(|it| it.is_within(folder)).collect()
    }

    fn facts(&self, path: &str) -> Option<Arc<Facts>> {
        Some(self.analyses.get(path)?.facts.clone())
    }

    fn summary(&self, _: &str) -> Option<Summary> {
        self.summary.get_or_init(|| self.resolver.summarise(self)).clone()
    }
}

fn layout(texts: &[(FilePath, String)]) -> Layout {
    let mut packages: Vec<Package> = Vec::new();
    for (root, _) in texts.iter().filter(|(it, _)| it.ends_with("src/lib.rs")) {
        let folder = root.ancestors().nth(1).unwrap();
        let name = if folder.is_empty() { "shop" } else { folder.name() }.to_owned();
        let target = |path: &FilePath| {
            let stem = path.name().trim_end_matches(".rs");
            let (kind, name) = match path.below(&folder)? {
                "src/lib.rs" if name.ends_with("derive") => (TargetKind::ProcMacro, &*name),
                "src/lib.rs" => (TargetKind::Library, &*name),
                "src/main.rs" => (TargetKind::Binary, &*name),
                "build.rs" => (TargetKind::BuildScript, stem),
                rest if rest == format!("tests/{stem}.rs") => (TargetKind::Test, stem),
                _ => return None,
            };
            let (has_doctests, has_harness) = (kind == TargetKind::Library, name != "bare");
            Some(Target { kind, name: name.into(), root: path.clone(), is_tested: true, has_doctests, has_harness })
        };
        let dependency = |(index, it): (usize, &Package)| Dependency {
            name: it.name.clone(),
            package: Some(index),
            kind: DependencyKind::Normal,
        };
        let published = |name: &str| Dependency { name: name.into(), package: None, kind: DependencyKind::Normal };
        packages.push(Package {
            targets: texts.iter().filter_map(|(path, _)| target(path)).collect(),
            dependencies: packages
                .iter()
                .enumerate()
                .map(dependency)
                .chain(["paste", "cfg_if"].map(published))
                .collect(),
            edition: if name.ends_with("2015") { 2015 } else { 2021 },
            features: Some(["on".into()].into()),
            cfg: Some(["unix".into()].into()),
            name,
            folder,
        });
    }
    Layout { packages }
}

impl Project {
    fn new(texts: Vec<(FilePath, String)>) -> Project {
        let sources = texts.iter().filter(|(path, _)| path.ends_with(".rs"));
        let analyses =
            sources.map(|(path, text)| (path.clone(), analyse(&RustGrammar, text.as_bytes(), None).analysis));
        let resolver = RustResolver::new(Arc::new(layout(&texts)));
        Project { analyses: analyses.collect(), resolver, texts, summary: OnceCell::new() }
    }

    fn of(files: &[(&str, &str)]) -> Project {
        Project::new(files.iter().map(|&(path, text)| (path.into(), text.into())).collect())
    }

    fn source<'a>(&'a self, path: &'a FilePath) -> SourceFile<'a> {
        SourceFile { path, facts: &self.analyses[path].facts, files: self }
    }

    fn tests(&self) -> Vec<(FilePath, String)> {
        let crates = Crates::of(self).unwrap();
        let names = |path: &FilePath| {
            let source = self.source(path);
            crates
                .tests_in(&source)
                .into_iter()
                .map(|it| (path.clone(), crates.name_of(&source, it)))
                .collect::<Vec<_>>()
        };
        self.analyses.keys().flat_map(names).collect()
    }

    /// What a footprint would hold for the test.
    fn state(&self, path: &FilePath, test: &str) -> BTreeSet<(FilePath, String, Digest)> {
        let crates = Crates::of(self).unwrap();
        let Some((scope, _)) = crates.scope_of(&self.source(path), test) else { return BTreeSet::new() };
        let mut pending = [crates.listing(path, self), vec![(path.clone(), scope as u32)]].concat();
        let symbol = |path: &FilePath, scope: u32| self.analyses[path].facts.scopes[scope as usize].symbol.clone();
        let (mut state, mut seen) = (BTreeSet::new(), BTreeSet::new());
        while let Some((path, scope)) = pending.pop() {
            if !seen.insert((path.clone(), scope)) {
                continue;
            }
            let (own, mut ends) = (symbol(&path, scope), BTreeSet::new());
            for link in crates.links(&path).into_iter().filter(|it| it.from == scope && it.via != Via::Data) {
                if link.via == Via::Embed {
                    let text = self.texts.iter().find(|(it, _)| *it == link.to).map(|(_, text)| text);
                    state.insert((link.to, "bytes".into(), Digest::of_value(&text)));
                } else {
                    ends.insert((link.to.clone(), symbol(&link.to, link.to_scope)));
                    pending.push((link.to, link.to_scope));
                }
            }
            let hash = self.analyses[&path].hashes.bodies.iter().find(|(it, _)| *it == own).unwrap().1;
            state.insert((path.clone(), own, Digest::of_value(&(hash, ends))));
            pending.push((path, 0));
        }
        state
    }
}

fn check(cases: &str) {
    let mut faults = Vec::new();
    for case in cases.split("=== ").skip(1) {
        let (title, mut texts, mut edits, mut written) =
            (case.lines().next().unwrap(), Vec::new(), Vec::new(), Vec::new());
        for line in case.lines().skip(1) {
            match line.split_at_checked(4) {
                Some(("--- ", path)) => texts.push((FilePath::from(path), String::new())),
                Some((">>> ", edit)) => edits.push(edit),
                Some(("??? ", test)) => {
                    written.extend(test.split_once(' ').map(|(path, name)| (path.into(), name.into())))
                }
                _ => texts.last_mut().unwrap().1.extend([line, "\n"]),
            }
        }
        let before = Project::new(texts.clone());
        let tests = [before.tests(), written].concat();
        assert!(tests.iter().all(|(path, name)| !before.state(path, name).is_empty()), "{title}: a test has no scope");
        for edit in edits {
            let (change, expected) = edit.split_once(" |||").unwrap();
            let (old, new) = change.split_once(" ==>").unwrap();
            assert_eq!(texts.iter().map(|(_, it)| it.matches(old).count()).sum::<usize>(), 1, "{title}: {old}");
            let after =
                Project::new(texts.iter().map(|(path, it)| (path.clone(), it.replace(old, new.trim()))).collect());
            let stale = tests.iter().filter(|(path, name)| before.state(path, name) != after.state(path, name));
            let stale: BTreeSet<&str> = stale.map(|(_, name)| name.rsplit([' ', ':']).next().unwrap()).collect();
            if stale != expected.split_whitespace().collect() {
                faults.push(format!("{title}: {edit}: but {stale:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn names_are_followed() {
    check(include_str!("names.txt"));
}

#[test]
fn impls_count_for_those_who_may_meet_them() {
    check(include_str!("impls.txt"));
}

#[test]
fn inherent_methods_count_for_those_who_can_call_them() {
    check(include_str!("methods.txt"));
}

#[test]
fn macros_are_seen_through() {
    check(include_str!("macros.txt"));
}

#[test]
fn tests_and_doctests_take_what_they_use() {
    check(include_str!("kinds.txt"));
}

#[test]
fn tests_have_the_names_and_files_that_the_runner_gives_them() {
    let project = Project::of(&[
        (
            "src/lib.rs",
            "//! ```\n//! a();\n//! ```\nmod r#type;\n#[path = \"x/y.rs\"] mod rate;\n#[cfg(windows)] #[test] fn off() {}",
        ),
        ("src/type.rs", "mod inner { mod deep; #[rstest] #[serial] fn sums() {} }\ninclude!(\"more.rs\");"),
        ("src/type/inner/deep.rs", "#[tokio::test] async fn waits() {}"),
        ("src/more.rs", "#[test] fn included() {}"),
        (
            "src/x/y.rs",
            "impl<T> Rate<T> {\n/// ```\n/// a();\n/// ```\n///\n///     b();\n///\n/// ```text\n/// c\n/// ```\nfn new() {} }",
        ),
        ("tests/bare.rs", "fn main() {}"),
    ]);
    let tests = project.tests();
    let expected = [
        ("src/lib.rs", "src/lib.rs -"),
        ("src/more.rs", "type::included"),
        ("src/type.rs", "type::inner::sums"),
        ("src/type/inner/deep.rs", "type::inner::deep::waits"),
        ("src/x/y.rs", "src/x/y.rs - rate::Rate<T>::new"),
        ("src/x/y.rs", "src/x/y.rs - rate::Rate<T>::new#2"),
        ("tests/bare.rs", "bare"),
    ];
    assert_eq!(tests.iter().map(|(path, name)| (&**path, &**name)).collect::<Vec<_>>(), expected);

    let (crates, library) = (Crates::of(&project).unwrap(), TargetId { package: 0, target: 0 });
    for (path, name) in &tests {
        let source = project.source(path);
        let (scope, is_defined) = crates.scope_of(&source, name).unwrap();
        assert_eq!((&crates.name_of(&source, scope), is_defined), (name, true));
        assert_eq!(crates.is_serial(&source, name), name.ends_with("sums"));
        assert_eq!(crates.has_doctests(path, &project), name.contains(' '));
    }
    let files = ["r#type::included", "type::inner::sums::case_1", "type::inner::deep::made", "made"];
    let files = files.map(|it| crates.file_of(library, it).to_string());
    assert_eq!(files, ["src/more.rs", "src/type.rs", "src/type/inner/deep.rs", "src/lib.rs"]);
}

#[test]
fn cycles_and_long_chains_end() {
    let chain: String = (0..3000).map(|it| format!("mod m{it} {{ pub use crate::m{}::end; }}\n", it + 1)).collect();
    let root = format!(
        "{chain} mod m3000 {{ pub fn end() {{}} }} #[path = \"lib.rs\"] mod again; #[test] fn t() {{ m0::end() }}"
    );
    let nested = format!("{}{}", "mod a { b! { ".repeat(3000), "} }".repeat(3000));
    let project = Project::of(&[("src/lib.rs", &root), ("tests/deep.rs", &nested)]);
    assert!(project.state(&"src/lib.rs".into(), "t").iter().any(|(_, symbol, _)| symbol == "m3000::fn end"));
}

#[test]
fn any_text_resolves() {
    let cases = [include_str!("macros.txt"), include_str!("names.txt"), include_str!("kinds.txt")];
    let text = cases.concat() + include_str!("methods.txt");
    let pieces: Vec<&str> = text.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut file = || -> String {
            let runs = (0..12).map(|_| (random.usize(..pieces.len() - 40), random.usize(1..40)));
            runs.map(|(start, length)| pieces[start..start + length].concat()).collect()
        };
        let project = Project::new(["src/lib.rs", "src/a.rs", "tests/t.rs"].map(|it| (it.into(), file())).into());
        for (path, name) in project.tests() {
            assert!(!project.state(&path, &name).is_empty(), "{name} in {:?}", project.texts);
        }
    }
}
