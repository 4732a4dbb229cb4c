//! TypeScript with Vitest. A `.js` file shadows the `.ts` file of its name.

use serde_json::Value;

use super::program::{Program, Term};
use super::writing::{Files, Language, Source, fixed};
use crate::harness::{Outcome, Project, Tool, items, text};

pub struct TypeScript;

const SUPPORT: &str = r#"import { existsSync, readdirSync, readFileSync } from 'node:fs';

export function Data(number: number): number {
  const local = `data/local${number}.txt`;
  return Number(readFileSync(existsSync(local) ? local : `data/shared${number}.txt`, 'utf8'));
}

export const Extras = (): number => readdirSync('data/extras').length - 1;

export const Level = (): number => Number(process.env.SHOP_LEVEL);
"#;

impl Language for TypeScript {
    const COMMENT: &str = "//";

    fn equip(project: Project) -> Option<Project> {
        project.with_node(&[Tool::Vitest4])
    }

    fn files(program: &Program) -> Files {
        let names = program.modules.iter().map(|module| &*module.name).chain(["support"]);
        let barrel: String = names.map(|name| format!("export * as {name} from './{name}';\n")).collect();
        let mut files = fixed(&[
            ("package.json", r#"{"type": "module", "scripts": {"test": "vitest"}}"#),
            ("src/support.ts", SUPPORT),
            ("src/index.ts", &barrel),
            ("test/helper.ts", &format!("export function helper(): number {{\n  return {};\n}}\n", program.helper)),
        ]);
        for at in program.present() {
            let (name, own) = (&program.modules[at].name, &program.modules[at]);
            files.insert(format!("src/{name}.ts"), module(program, at, own.factor, ": number"));
            files.insert(format!("notes/{name}.json"), format!(r#"{{"value": {}}}"#, own.note));
            files.extend(own.shadow.map(|factor| (format!("src/{name}.js"), module(program, at, factor, ""))));
        }
        for (at, suite) in program.suites.iter().enumerate() {
            let mut source = Source::<TypeScript>::of_suite(program, at, None);
            for case in &suite.cases {
                let actual = source.actual(case, |_| "helper()".into());
                source.define(&format!(
                    "test('case{}', () => {{\n  expect({actual}).toBe({});\n}});",
                    case.number, case.expected
                ));
            }
            let imports = "import { expect, test } from 'vitest';\nimport { helper } from './helper';\n";
            files.insert(format!("test/{}.test.ts", suite.name), imports.to_owned() + &source.text());
        }
        files
    }

    fn command() -> &'static str {
        "node_modules/.bin/vitest run --reporter=json --no-cache"
    }

    fn verdicts(outcome: &Outcome) -> Vec<(String, bool)> {
        let report: Value =
            serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("no report from {outcome}"));
        let tests = items(&report["testResults"]).iter().flat_map(|file| items(&file["assertionResults"]));
        tests.map(|test| (text(&test["title"]).into(), test["status"] == "passed")).collect()
    }

    fn import(source: &Source<TypeScript>, module: &str, name: &str) -> (String, Option<String>) {
        let (spelling, what, from) = match source.looks.style % 3 {
            0 => (format!("{module}_{name}"), format!("{{ {name} as {module}_{name} }}"), module),
            1 if source.is_test => (format!("{module}.{name}"), format!("{{ {module} }}"), "index"),
            _ => (format!("{module}.{name}"), format!("* as {module}"), module),
        };
        let folder = if source.is_test { "../src" } else { "." };
        (spelling, Some(format!("import {what} from '{folder}/{from}';")))
    }

    fn template(term: &Term) -> Option<&'static str> {
        match term {
            Term::Branch(_) => Some("({x} % 2 ? {0} : {1})"),
            Term::Weigh(_) => Some("new {0}().Weigh({x})"),
            _ => None,
        }
    }
}

/// `typed` follows each parameter.
fn module(program: &Program, at: usize, factor: u32, typed: &str) -> String {
    let (mut source, own) = (Source::<TypeScript>::of_module(program, at), &program.modules[at]);
    let (limit, start) = (source.limit(at), source.term(&own.start, "1"));
    source.define(&format!("import note from '../notes/{}.json';\n\nexport const Note = () => note.value;", own.name));
    source.define(&format!("export const Limit = {limit};\nexport const Start = {start};"));
    source.define(&format!("export class Scale {{\n  Weigh(x{typed}) {{\n    return x * {factor};\n  }}\n}}"));
    for (index, function) in own.functions.iter().enumerate() {
        let (name, sum) = (&function.name, source.sum(function));
        source.define(&match index % 2 {
            0 => format!("export function {name}(x{typed}) {{\n  return {sum};\n}}"),
            _ => format!("export const {name} = (x{typed}) => {sum};"),
        });
    }
    let [first, second] = [0, 1].map(|index| &own.functions[index].name);
    source.define(&format!("const table = [{first}, {second}];\nexport const Pick = (x{typed}) => table[x % 2](x);"));
    source.define(&format!("let kept{typed};\nexport function Memo() {{\n  kept ??= {first}(2);\n  return kept;\n}}"));
    source.text()
}
