//! Python with pytest. A package shadows the module of its name.

use super::program::{Program, Term};
use super::writing::{Files, Language, Source, fixed};
use crate::harness::{Outcome, Project, Tool};

pub struct Python;

const SUPPORT: &str = r#"import os
from pathlib import Path

ROOT = Path(__file__).parent.parent

def Data(number):
    local = ROOT / f"data/local{number}.txt"
    return int((local if local.exists() else ROOT / f"data/shared{number}.txt").read_text())

def Extras():
    return len(os.listdir(ROOT / "data/extras")) - 1

def Level():
    return int(os.environ["SHOP_LEVEL"])
"#;

impl Language for Python {
    const COMMENT: &str = "#";

    fn equip(project: Project) -> Option<Project> {
        Some(project.with_venv(&Tool::Pytest8.find()?))
    }

    fn files(program: &Program) -> Files {
        let settings = "[tool.pytest.ini_options]\npythonpath = ['.']\n";
        let fixture = format!("import pytest\n\n@pytest.fixture\ndef helper():\n    return {}\n", program.helper);
        let mut files = fixed(&[
            ("pyproject.toml", settings),
            ("shop/__init__.py", ""),
            ("shop/support.py", SUPPORT),
            ("tests/conftest.py", &fixture),
        ]);
        for at in program.present() {
            let (name, own) = (&program.modules[at].name, &program.modules[at]);
            files.insert(format!("shop/{name}.py"), module(program, at, own.factor));
            files.insert(format!("notes/{name}.txt"), own.note.to_string());
            files.extend(own.shadow.map(|factor| (format!("shop/{name}/__init__.py"), module(program, at, factor))));
        }
        for (at, suite) in program.suites.iter().enumerate() {
            let mut source = Source::<Python>::of_suite(program, at, None);
            for case in &suite.cases {
                let (actual, fixture) =
                    (source.actual(case, |_| "helper".into()), if case.adds_helper { "helper" } else { "" });
                source.define(&format!(
                    "def test_case{}({fixture}):\n    assert {actual} == {}",
                    case.number, case.expected
                ));
            }
            files.insert(format!("tests/test_{}.py", suite.name), source.text());
        }
        files
    }

    fn command() -> &'static str {
        // Python would trust its bytecode after an edit that keeps a file's size and second.
        ".venv/bin/python -B -m pytest -v --tb=no -rN -p no:cacheprovider --continue-on-collection-errors"
    }

    fn verdicts(outcome: &Outcome) -> Vec<(String, bool)> {
        outcome.stdout.lines().filter(|it| it.contains("::")).map(|it| (it.into(), it.contains(" PASSED"))).collect()
    }

    fn import(source: &Source<Python>, module: &str, name: &str) -> (String, Option<String>) {
        let (spelling, import) = match source.looks.style % 4 {
            0 => (format!("{module}.{name}"), format!("from shop import {module}")),
            1 => (format!("{module}_{name}"), format!("from shop.{module} import {name} as {module}_{name}")),
            2 => (format!("shop.{module}.{name}"), format!("import shop.{module}")),
            _ => (format!("importlib.import_module('shop.' + '{module}').{name}"), "import importlib".into()),
        };
        (spelling, Some(import))
    }

    fn template(term: &Term) -> Option<&'static str> {
        matches!(term, Term::Branch(_)).then_some("({0} if {x} % 2 else {1})")
    }
}

fn module(program: &Program, at: usize, factor: u32) -> String {
    let (mut source, own) = (Source::<Python>::of_module(program, at), &program.modules[at]);
    let (limit, start) = (source.limit(at), source.term(&own.start, "1"));
    source.define(&format!("import functools\nimport pathlib\n\nLimit = {limit}\nStart = {start}"));
    source.define(&format!(
        "NOTE = pathlib.Path('notes/{}.txt').read_text()\n\ndef Note():\n    return int(NOTE)",
        own.name
    ));
    source.define(&format!("class Scale:\n    def Weigh(self, x):\n        return x * {factor}"));
    for function in &own.functions {
        let sum = source.sum(function);
        source.define(&format!("def {}(x):\n    return {sum}", function.name));
    }
    let [first, second] = [0, 1].map(|index| &own.functions[index].name);
    source.define(&format!("TABLE = [{first}, {second}]\n\ndef Pick(x):\n    return TABLE[x % 2](x)"));
    source.define(&format!("@functools.cache\ndef Memo():\n    return {first}(2)"));
    source.text()
}
