use std::collections::BTreeMap;

use super::*;
use crate::languages::python::analysis::PythonGrammar;
use crate::syntax;

/// Each file is a path, with its text after a colon. Those in a `.venv` are ignored.
fn discover(files: &[&str]) -> Projects {
    let texts: BTreeMap<&str, &str> = files.iter().map(|it| it.split_once(':').unwrap_or((it, ""))).collect();
    let paths = texts.keys().filter(|it| !it.contains(".venv")).map(|&it| it.into()).collect();
    Projects::discover(&paths, &|path| texts.get(path.as_str()).map(|it| it.as_bytes().to_vec()))
}

fn project(settings: &str, files: &[&str]) -> Project {
    discover(&[&[format!("pytest.ini:[pytest]\n{settings}").as_str(), "a.py"], files].concat()).all()[0].clone()
}

#[test]
fn folders_that_are_projects() {
    const NARROW: &str = "pytest.ini:[pytest]\ntestpaths = tests";
    let cases: &[(&[&str], &str)] = &[
        (&["pyproject.toml", "main.rs"], ""),
        (&["a/b.py"], "."),
        (&["a/setup.py", "b/pytest.ini", "b/c.py"], "a b"),
        (&["a/pyproject.toml", "a/b.py", "c.py"], ". a"),
        (&["a/__init__.py", "a/setup.py", "b/tox.ini:[tox]"], "."),
        (&["pyproject.toml", "a/setup.py"], ". a"),
        (&["pytest.ini", "a/setup.py"], "."),
        (&["pytest.ini", "a/setup.py", "a/.venv/pyvenv.cfg"], ". a"),
        (&["pytest.ini", "a/pytest.ini", "a/b.py"], ". a"),
        (&["pytest.ini:[pytest]\ntestpaths = libs/*/tests", "libs/a/setup.py", "libs/a/tests/b.py"], "."),
        (&[NARROW, "tests/a.py", "b/setup.py"], ". b"),
        (&["pyproject.toml", "tests/pytest.ini", "tests/a.py"], ". tests"),
        (&["pytest.ini", "examples/a/pytest.ini", "tests/data/b/setup.py"], "."),
        (&[NARROW, "tests/a.py", "examples/b/setup.py", "build/c/setup.py"], ". build/c? examples/b?"),
        (&[NARROW, "tests/a.py", "examples/b/setup.py", "examples/b/.venv/pyvenv.cfg"], ". examples/b"),
        (&["tests/apps/a/setup.py", "tests/system/pytest.ini"], "tests/apps/a? tests/system"),
    ];
    for (files, expected) in cases {
        let describe = |it: &Project| format!("{}{}", it.folder, if it.on_request { "?" } else { "" });
        assert_eq!(discover(files).all().iter().map(describe).collect::<Vec<_>>().join(" "), *expected, "{files:?}");
    }
}

#[test]
fn a_project_takes_the_nearest_settings_but_not_their_testpaths() {
    let projects = discover(&[
        "tox.ini:[pytest]\npython_files = tox_*.py",
        "pyproject.toml:[tool.pytest.ini_options]\ntestpaths = ['tests']\npython_files = 'check_*.py'",
        "tests/a.py",
        "lib/setup.py",
        "lib/tests/a.py",
    ]);
    let path = "lib/b/check_c.py".into();
    let project = projects.owner(&path).unwrap();
    assert_eq!((project.folder.as_str(), project.rootdir.as_str()), ("lib", ""));
    assert!(project.in_scope(&path) && project.is_test_file(&path));
    assert_eq!(projects.owner(&"library/a.py".into()).unwrap().folder, FilePath::root());
    assert_eq!(projects.owner(&"/lib/a.py".into()), None);
}

#[test]
fn what_a_bare_pytest_walks_to() {
    let files = ["a/x.py", "a/build/x.py", "b/t/x.py", ".c/x.py", "env/x.py", "env/pyvenv.cfg"];
    for (settings, expected) in [
        ("", "a/x.py b/t/x.py"),
        ("testpaths = missing", "a/x.py b/t/x.py"),
        ("testpaths = ./a/ .c", "a/x.py .c/x.py"),
        ("testpaths = */t", "b/t/x.py"),
        ("testpaths = a\naddopts = -q b", "b/t/x.py"),
        ("testpaths = a\naddopts = --cov b", "a/x.py"),
        ("norecursedirs = b/t", "a/x.py a/build/x.py .c/x.py"),
        ("addopts = --ignore b", "a/x.py"),
        ("addopts = --ignore-glob=*/t/*.py", "a/x.py"),
    ] {
        let project = project(settings, &files);
        let found: Vec<&str> = files.into_iter().filter(|&it| project.in_scope(&it.into())).collect();
        assert_eq!(found.join(" "), expected, "{settings}");
    }
}

#[test]
fn files_that_may_hold_doctests() {
    let files = ["a.py", "test_a.txt", "a.rst"];
    for (settings, expected) in [
        ("", "test_a.txt"),
        ("addopts = --doctest-modules --doctest-glob='*.rst'", "a.py a.rst"),
        ("testpaths = a.rst", "test_a.txt a.rst"),
    ] {
        let project = project(settings, &files);
        let found: Vec<&str> = files.into_iter().filter(|&it| project.may_hold_doctests(&it.into())).collect();
        assert_eq!(found.join(" "), expected, "{settings}");
    }
}

#[test]
fn definitions_that_pytest_collects() {
    for (settings, source, expected) in [
        ("", "def test_a(): ...\ndef b(): assert 1\n@fixture\ndef test_c(): ...", "test_a"),
        (
            "",
            "class TestA:\n class TestB:\n  def test(s): ...\n class C:\n  def test(s): ...",
            "TestA TestA::TestB TestA::TestB::test",
        ),
        ("", "class TestA:\n def __init__(s): ...\n def test(s): ...\nclass TestB: ...", ""),
        ("", "class A:\n def test(s): ...\nclass TestB(A): ...", "TestB"),
        ("", "from unittest import TestCase as T\nclass A(T): ...\nclass B(A):\n def test(s): ...", "B B::test"),
        (
            "",
            "class TestA:\n __test__ = False\n def test(s): ...\nclass TestB(TestA): ...\n\
             class C(TestA):\n __test__ = True",
            "C",
        ),
        ("", "def test_a(): ...\ntest_a.__test__ = False", ""),
        ("", "__test__ = False\ndef test_a(): ...", ""),
        (
            "python_classes = *Suite\npython_functions = check",
            "class ASuite:\n def check_a(s): assert 1\n def test_b(s): ...",
            "ASuite ASuite::check_a",
        ),
    ] {
        let facts = syntax::analyse(&PythonGrammar, source.as_bytes(), None).analysis.facts;
        let names: Vec<&str> = project(settings, &[]).tests(&facts).iter().map(|&it| &*facts.scopes[it].name).collect();
        assert_eq!(names.join(" "), expected, "{source}");
    }
}

#[test]
fn manifests_name_the_folders_that_hold_packages() {
    for manifest in [
        "pyproject.toml:[tool.setuptools]\npackage-dir = { '' = 'lib' }",
        "pyproject.toml:[tool.setuptools]\npackage-dir = { 'a.b' = 'lib/a/b' }",
        "pyproject.toml:[tool.setuptools.packages.find]\nwhere = ['lib']",
        "pyproject.toml:[tool.poetry]\npackages = [{ include = 'a', from = 'lib' }]",
        "pyproject.toml:[tool.hatch.build.targets.wheel]\npackages = ['lib/a']",
        "pyproject.toml:[tool.maturin]\npython-source = 'lib'",
        "setup.cfg:[options]\npackage_dir =\n  =lib",
        "setup.py:setup(package_dir={'': \"lib\"})",
    ] {
        assert_eq!(
            discover(&[manifest, "a.py"]).packages()[0].roots,
            ["lib", "src", ""].map(FilePath::from),
            "{manifest}"
        );
    }
}
