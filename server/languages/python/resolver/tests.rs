use std::collections::BTreeSet;

use super::*;
use crate::languages::python::analysis::PythonGrammar;
use crate::syntax;

struct Workspace {
    facts: BTreeMap<FilePath, Arc<Facts>>,
    resolver: PythonResolver,
}

impl Files for Workspace {
    fn is_file(&self, path: &str) -> bool {
        self.facts.contains_key(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        !self.below(&path.into()).is_empty()
    }

    fn named(&self, name: &str) -> Vec<FilePath> {
        self.facts.keys().filter(|it| it.name() == name).cloned().collect()
    }

    fn below(&self, folder: &FilePath) -> Vec<FilePath> {
        self.facts.range(folder.descendants()).map(|(path, _)| path.clone()).collect()
    }

    fn facts(&self, path: &str) -> Option<Arc<Facts>> {
        self.facts.get(path).filter(|_| path.ends_with(".py")).cloned()
    }
}

impl Workspace {
    /// Each file is a path, with its text after a colon.
    fn new(files: &[&str]) -> Workspace {
        let texts: BTreeMap<FilePath, &str> = files
            .iter()
            .map(|it| it.split_once(':').unwrap_or((it, "")))
            .map(|(path, text)| (path.into(), text))
            .collect();
        let projects =
            Projects::discover(&texts.keys().cloned().collect(), &|it| Some(texts.get(it)?.as_bytes().into()));
        let analyse = |text: &str| syntax::analyse(&PythonGrammar, text.as_bytes(), None).analysis.facts;
        let search_paths = [(FilePath::root(), vec!["installed".into()])].into();
        let facts = texts.iter().map(|(path, text)| (path.clone(), analyse(text))).collect();
        Workspace { facts, resolver: PythonResolver::new(Arc::new(projects), search_paths) }
    }

    fn links(&self, path: &FilePath) -> Vec<Link> {
        self.resolver.links(self, path, &self.facts[path])
    }

    /// The names of the modules in `m/` that a scope leads to without a guess.
    fn reached(&self, path: &str, scope: &str) -> String {
        let start = self.facts[path].scopes.iter().position(|it| it.name == scope).unwrap();
        let (mut seen, mut pending) = (BTreeSet::new(), vec![(FilePath::from(path), start as u32)]);
        while let Some((path, scope)) = pending.pop() {
            if seen.insert((path.clone(), scope)) {
                let links = self.links(&path).into_iter().filter(|it| it.from == scope && it.via != Via::Guess);
                pending.extend(links.map(|it| (it.to, it.to_scope)).chain([(path, 0)]));
            }
        }
        seen.iter().filter_map(|(path, _)| path.strip_prefix("m/")?.strip_suffix(".py")).collect::<Vec<_>>().join(" ")
    }
}

/// Checks the other files that the first file of each case links to.
fn check(cases: &[(&[&str], &str)]) {
    for (files, expected) in cases {
        let path = FilePath::from(files[0].split(':').next().unwrap());
        let describe =
            |it: Link| if it.via == Via::Import { it.to.to_string() } else { format!("{:?}({})", it.via, it.to) };
        let found: BTreeSet<String> =
            Workspace::new(files).links(&path).into_iter().filter(|it| it.to != path).map(describe).collect();
        assert_eq!(Vec::from_iter(found).join(" "), *expected, "{files:?}");
    }
}

/// Checks what scopes of `t/test_it.py` reach among `m/a.py` to `m/f.py`.
fn check_reach(files: &[&str], cases: &[(&str, &str)]) {
    let workspace = Workspace::new(&[files, &["m/a.py", "m/b.py", "m/c.py", "m/d.py", "m/e.py", "m/f.py"]].concat());
    for (scope, expected) in cases {
        assert_eq!(workspace.reached("t/test_it.py", scope), *expected, "{scope}");
    }
}

#[test]
fn imports_lead_to_modules_and_their_packages() {
    check(&[
        (&["x.py:import a.b.c", "a/__init__.py", "a/b/c.py", "a/d.py"], "a/__init__.py a/b/c.py"),
        (&["x.py:from a import b, C", "a/__init__.py", "a/b.py"], "a/__init__.py a/b.py"),
        (&["x.py:import a\na.b.C", "a/__init__.py", "a/b.py"], "a/__init__.py a/b.py"),
        (&["x.py:from a import *", "a/__init__.py:__all__ = ['b']", "a/b.py", "a/c.py"], "a/__init__.py a/b.py"),
        (&["a/b/x.py:from ..c import D\nfrom ..... import e", "a/b/__init__.py", "a/c.py"], "a/b/__init__.py a/c.py"),
        (&["a/b/__init__.py", "a/__init__.py"], "a/__init__.py"),
        (&["x.py:mocker.patch('a.b.C.d')", "a/b.py"], "Mock(a/b.py)"),
        (&["x.py:__import__(f'a.b_{c}')", "a/b_1.py", "a/c.py"], "Guess(a/b_1.py)"),
        (
            &["a/x.py:__import__(b)", "a/__init__.py", "a/c/d.py", "e.py"],
            "Guess(a/__init__.py) Guess(a/c/d.py) a/__init__.py",
        ),
    ]);
}

#[test]
fn the_search_follows_sys_path() {
    const PATHS: &str = "pytest.ini:[pytest]\npythonpath = one two";
    check(&[
        (&["x.py:import a", "a.py", "a/__init__.py"], "a/__init__.py"),
        (&["x.py:import a.b", "a.py", "a/b.py"], "a.py"),
        (&["x.py:import a", PATHS, "one/a.py", "two/a/__init__.py"], "one/a.py"),
        (&["x.py:import a.b, a.c", PATHS, "one/a/b.py", "two/a/c.py"], "one/a/b.py two/a/c.py"),
        (&["t/test_x.py:import a", PATHS, "t/a.py", "one/a.py"], "t/a.py"),
        (&["t/u/test_x.py:import a", "t/u/__init__.py", "t/u/a.py", "t/a.py"], "t/a.py t/u/__init__.py"),
        (&["t/u/test_x.py:import a", "t/conftest.py", "t/a.py"], "t/a.py t/conftest.py"),
        (&["t/test_x.py:import a", "pytest.ini:[pytest]\naddopts = --import-mode=importlib", "t/a.py", "a.py"], "a.py"),
        (&["t/test_x.py:import a, b", "src/a.py", "installed/b.py"], "installed/b.py src/a.py"),
        (&["scripts/x.py:import a", "scripts/a.py"], "scripts/a.py"),
        (
            &["p/x.py:import a, b", "p/setup.py", "p/b.py", "q/setup.py", "q/src/a.py", "q/src/b.py"],
            "p/b.py q/src/a.py",
        ),
        (&["t/test_x.py:import json", PATHS, "two/json.py"], "two/json.py"),
        (&["p/a/x.py:import json.b", "p/setup.py", "p/a/json.py", "p/json/b.py", "q/setup.py", "q/json.py"], ""),
    ]);
}

#[test]
fn paths_lead_to_the_files_that_they_can_mean() {
    check(&[
        (&["t/x.py:Path(__file__).parent / 'a.json'", "t/a.json", "a.json"], "Data(t/a.json)"),
        (&["t/x.py:open('d/a')", "d/a", "t/d/a"], "Data(d/a)"),
        (&["t/x.py:load('d/a.sql')", "u/d/a.sql", "u/a.sql"], "Data(u/d/a.sql)"),
        (&["t/x.py:Path('d').rglob('*.sql')", "d/e/a.sql", "d/b.txt"], "Data(d/e/a.sql)"),
        (&["x.py:import os\nos.system('python s/a.py')", "s/a.py"], "s/a.py"),
        (&["x.py:import os\nos.system(f'python s/{a}.py')", "s/a.py"], "Guess(s/a.py)"),
    ]);
}

#[test]
fn a_fixture_counts_for_the_tests_that_use_it() {
    let conftest = "conftest.py:import pytest
def connect() -> None:
    import m.a
@pytest.fixture
def base():
    connect()
@pytest.fixture(name='renamed')
def derived(base):
    import m.b
@pytest.fixture
def other():
    import m.c
";
    let tests = "t/test_it.py:import pytest
def test_none(other=1): ...
def test_direct(base): ...
def test_indirect(renamed): ...
def test_late(request):
    request.getfixturevalue('other')
@pytest.mark.usefixtures('other')
def test_marked(): ...
@mock.patch('m.d.X')
def test_patched(): ...
class TestMarked:
    pytestmark = pytest.mark.usefixtures('base')
    def test(self): ...
class TestOverride:
    @pytest.fixture
    def base(self):
        import m.e
    @pytest.fixture
    def other(self, other):
        import m.f
    def test_replaced(self, renamed): ...
    def test_extended(self, other): ...
";
    check_reach(
        &[conftest, tests],
        &[
            ("test_none", ""),
            ("test_direct", "a"),
            ("test_indirect", "a b"),
            ("test_late", "c"),
            ("test_marked", "c"),
            ("test_patched", "d"),
            ("TestMarked::test", "a"),
            ("TestOverride::test_replaced", "b e"),
            ("TestOverride::test_extended", "c f"),
        ],
    );
}

#[test]
fn hooks_automatic_fixtures_and_import_time_code_count_for_all() {
    let files = [
        "conftest.py:def pytest_configure():\n import m.a\n@fixture(autouse=True)\ndef always(b): ...",
        "t/conftest.py:@fixture\ndef b():\n import m.b\n@fixture(autouse=False)\ndef unused():\n import m.f",
        "u/conftest.py:import m.f",
        "t/test_it.py:def cases():\n import m.c\n@parametrize('x', cases())\ndef test_other(x): ...\n\
         def setup_module():\n import m.d\ndef test(): ...",
    ];
    check_reach(&files, &[("test", "a b c d")]);
}

#[test]
fn fixtures_come_from_plugins_and_imports() {
    let files = [
        "pyproject.toml:[tool.pytest.ini_options]\naddopts = '-p one'\n[project.entry-points.pytest11]\nx = 'two'",
        "one.py:pytest_plugins = 'three'\n@fixture\ndef a():\n import m.a",
        "two.py:@fixture\ndef b():\n import m.b",
        "three.py:def load():\n import m.c\n@fixture\ndef c():\n load()",
        "four.py:from conftest import *\n@fixture\ndef d():\n import m.d\n@fixture\ndef e():\n import m.e",
        "conftest.py:from four import *",
        "t/test_it.py:from four import e as f\ndef test_none(): ...\ndef test_all(a, b, c, d, f): ...",
    ];
    check_reach(&files, &[("test_none", ""), ("test_all", "a b c d e")]);
}

#[test]
fn importers_keep_what_a_module_sets_apart() {
    let files = [
        "library.py:def test_connection():\n import m.a",
        "helpers.py:def b():\n import m.b\ndef c():\n import m.c\n@fixture\ndef both():\n b(), c()",
        "t/test_it.py:def test_library():\n import library\ndef test_named():\n from helpers import b\n\
         def test_whole():\n import helpers",
    ];
    check_reach(&files, &[("test_library", "a"), ("test_named", "b"), ("test_whole", "b c")]);
}

#[test]
fn a_suite_has_what_it_inherits() {
    let files = [
        "t/conftest.py:@fixture\ndef a():\n import m.a",
        "t/contracts.py:class Contract:\n def test(self, a):\n  import m.b",
        "t/test_it.py:from contracts import Contract\nclass TestOne(Contract):\n def make(self):\n  import m.c\n\
         class TestTwo:\n def test(self):\n  import m.d\nclass TestThree(TestTwo): ...",
    ];
    check_reach(&files, &[("TestOne", "a b c"), ("TestTwo", "b"), ("TestThree", "b d")]);
}
