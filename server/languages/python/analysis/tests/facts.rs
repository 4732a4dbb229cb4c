use super::analyse;
use crate::syntax::{Anchor, Location, Reference, Span, Unknown};

const PRELUDE: &str = "import glob, importlib, os, runpy, subprocess, sys, pytest\nfrom pathlib import Path\n";

/// Checks the references of each source, leaving out fixtures and imports of the standard library and pytest.
fn check(cases: &[(&str, &str)]) {
    let place = |Location { anchor, glob }: &Location| match anchor {
        Anchor::File => format!("file/{glob}"),
        Anchor::WorkingFolder => format!("./{glob}"),
        Anchor::AnyFolder => format!("any/{glob}"),
    };
    let describe = |reference: &Reference| match reference {
        Reference::Import { module, .. } if super::super::is_standard(module) || module == "pytest" => None,
        Reference::Import { module, name: Some(name), .. } => Some(format!("{module}:{name}")),
        Reference::Import { module, .. } => Some(module.clone()),
        Reference::Fixture(_) => None,
        Reference::Data(location) => Some(place(location)),
        Reference::Script(location) => Some(format!("run {}", place(location))),
        other => Some(format!("{other:?}").replace('"', "")),
    };
    for (source, expected) in cases {
        let facts = analyse(format!("{PRELUDE}{source}\n")).facts;
        let found: Vec<String> = facts.scopes.iter().flat_map(|it| &it.references).filter_map(describe).collect();
        assert_eq!(found.join(", "), *expected, "{source}");
    }
}

#[test]
fn imports() {
    check(&[
        ("import a.b, c as d", "a.b, c"),
        ("from .. import (a,  # )\n b as c)\nfrom .d import *", "..:a, ..:b, .d:*"),
        ("def f():\n    from a . b import c", "a.b:c"),
        ("import a\ndef f(:\n    import b", "a, b"),
        ("import a as b\nb.c.D.e()", "a, Member(a.c.D.e)"),
        ("import a\ndef f(a):\n    a.b", "a"),
        ("if TYPE_CHECKING:\n    import a\nelse:\n    import b\nx: a.T", "b"),
        ("if typing.TYPE_CHECKING:\n    import a\nelif c:\n    import b", "b"),
        ("if not TYPE_CHECKING:\n    import a\nelse:\n    import b", "a"),
        ("if TYPE_CHECKING or c:\n    import a", "a"),
        ("from importlib import import_module as load\nload('a.b')", "a.b"),
        ("importlib.import_module('.a', __package__)\nimportlib.import_module('..d', 'b.c')", ".a, b.d"),
        ("NAME = 'a'\n__import__(NAME)\npytest.importorskip('b')\nsys.modules['c.d']", "a, b, c.d"),
        ("runpy.run_module('a')", "a, Member(a.__main__)"),
        ("importlib.import_module(f'{__package__}.a.{b}')", "ImportPrefix(.a.), Unknown(Import)"),
        ("importlib.import_module('a.b_%s' % c)", "ImportPrefix(a.b_), Unknown(Import)"),
        ("importlib.import_module(name)", "ImportPrefix(), Unknown(Import)"),
        ("sys.modules[__name__]", ""),
        ("pytest_plugins = ['a.b'] + ['c']\npytest_plugins += ('d',)", "Plugin(a.b), Plugin(c), Plugin(d)"),
    ]);
}

#[test]
fn mocks() {
    check(&[
        ("from unittest import mock\nmock.patch('a.b')\nmock.patch.dict('c.D', {})", "Mock(a.b), Mock(c.D)"),
        ("from unittest.mock import patch as p\np.multiple(target='a')", "Mock(a)"),
        ("mocker.patch(f'a.b.{name}')\nmonkeypatch.setattr('c.D', 1)", "Mock(a.b), Mock(c.D)"),
        ("client.patch('users')\nmonkeypatch.setattr(a, 'b', 1)", ""),
    ]);
}

#[test]
fn variables() {
    check(&[
        ("os.getenv('A')\nos.environ['B']\nos.environ.get(key='C')", "Variable(A), Variable(B), Variable(C)"),
        ("'A' in os.environ\n'B' not in os.environ", "Variable(A), Variable(B)"),
        ("from os import environ as env, getenv as get\nenv['A']\nget('B')", "Variable(A), Variable(B)"),
        ("env = os.environ\nKEY = 'A'\nenv.get(KEY)", "Variable(A)"),
        ("def app(environ):\n    environ['A']\n    os.getenv(name)", ""),
    ]);
}

#[test]
fn files() {
    check(&[
        ("open('Makefile')", "./Makefile"),
        ("Path(__file__).parents[1] / 'a' / 'b.json'", "file/../../a/b.json"),
        ("Path(__file__).resolve().with_name('a.sql').read_text()", "file/../a.sql"),
        ("HERE = os.path.dirname(__file__)\ndef f():\n    open(os.path.join(HERE, 'a.csv'))", "file/../a.csv"),
        ("glob.glob('a/*.txt')\nos.listdir('b')\nPath('c').rglob('*.sql')", "./a/*.txt, ./b/*, ./c/**/*.sql"),
        ("for p in Path(__file__).parent.iterdir():\n    p.read_bytes()", "file/../*"),
        ("(root / 'a' / f'{name}.snap').read_text()", "any/a/*.snap, Unknown(Read)"),
        ("importlib.resources.files('a.b').joinpath('c.toml').read_text()", "any/a/b/c.toml"),
        ("importlib.resources.read_text(__package__, 'a.txt')", "file/../a.txt"),
        ("load('a/b.golden', '1.5', 'two words.txt')", "any/a/b.golden"),
        ("def f(path):\n    open(path)", "Unknown(Read)"),
        ("def f(path):\n    path.open('rb')", "Unknown(Read)"),
        ("open('a.txt', 'w')\nPath('b.txt').write_text(text)\nopen(path, mode='ab')", ""),
        ("def f(tmp_path):\n    path = tmp_path / 'a.txt'\n    path.read_text()\n    client.open('/')", ""),
        ("a = b / 2\nopen('/etc/hosts')\nos.path.join(folder, '__init__.py')", ""),
        ("subprocess.run([sys.executable, 'a/b.py', 'c.ini'])", "./c.ini, run ./a/b.py, Unknown(Process)"),
        ("os.system('python -m a')", "a, Member(a.__main__), Unknown(Process)"),
        ("subprocess.run(['git', 'commit', '-m', 'a'])", "Unknown(Process)"),
    ]);
}

#[test]
fn scopes_have_names_roles_and_places() {
    let source = "\
from plugin import pytest_configure
class TestCart:
    @fixture(name='cart', autouse=True)
    def make_cart(self): ...
    class TestEmpty:
        @mark
        async def test_sum(self):
            def test_local(): open(path)
def helper(): ...
";
    let analysis = analyse(source);
    let scopes: Vec<String> = analysis.facts.scopes.iter().map(|it| format!("{} {:?}", it.name, it.role)).collect();
    assert_eq!(
        scopes.join(", "),
        " File, TestCart Suite, cart Fixture { automatic: true }, TestCart::TestEmpty Suite, \
         TestCart::TestEmpty::test_sum Test, pytest_configure Hook"
    );
    assert_eq!(analysis.places.scopes[4], Span { first_line: 5, last_line: 7, name_line: 6, name_columns: (18, 26) });
    assert_eq!(analysis.places.unknowns, [(Unknown::Read, 7)]);
}

#[test]
fn habits() {
    for (source, expected) in [
        ("frame.f_lineno", "positions"),
        ("FORMAT = '%(lineno)d'", "positions"),
        ("def test(caplog):\n    caplog.records[0].lineno", "positions"),
        ("import ast\nnode.lineno  # f_lineno", ""),
        ("config.option.markexpr", "filters"),
        ("config.option.keyword", "filters"),
        ("config.getoption('-k')", "filters"),
        ("config.getoption('--slow')\ntoken.keyword", ""),
        ("def f():\n    global a", "state"),
        ("A = []\ndef f():\n    A.append(1)", "state"),
        ("def f():\n    A['b'].c += 1\nA = {}", "state"),
        ("A = {}\ndef f():\n    del A['b']", "state"),
        ("ids = count()\ndef f():\n    next(ids)", "state"),
        ("from a import settings\ndef f():\n    settings.DEBUG = True", "state"),
        ("import a\ndef f():\n    a.SEEN.add(1)", "state"),
        ("class A:\n    def f(self):\n        A.b = 1", "state"),
        ("class A:\n    def f(self):\n        type(self).b = 1", "state"),
        ("class A:\n    b = []\n    def f(self):\n        self.b.append(1)", "state"),
        ("class A:\n    @classmethod\n    def f(cls):\n        cls.b = 1", "state"),
        ("import pytest\n@pytest.mark.order(1)\ndef test(): ...", "state"),
        ("A = []\nA.append(1)\ndef f():\n    A.count(1)", ""),
        ("a = []\ndef f(a):\n    a.append(1)\ndef g():\n    a = []\n    def h():\n        a.append(1)", ""),
        ("a = []\ndef f():\n    with b as a:\n        a.append(1)", ""),
        ("import os, numpy\ndef f():\n    os.environ['A'] = numpy.append(a, b)", ""),
        ("class A:\n    def setUpClass(cls):\n        cls.b = 1\n    def f(self):\n        self.c = 1", ""),
        ("class A:\n    b = None\n    def f(self):\n        self.b = []\n        self.b.append(1)", ""),
        ("def f():\n    class A:\n        def g(cls):\n            cls.b = 1\n    A.c = 1", ""),
    ] {
        let facts = analyse(source).facts;
        let habits =
            [(facts.reads_positions, "positions"), (facts.reads_filters, "filters"), (facts.shares_state, "state")];
        let found: String = habits.iter().filter(|(holds, _)| *holds).map(|(_, name)| *name).collect();
        assert_eq!(found, expected, "{source}");
    }
}
