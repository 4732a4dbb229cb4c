//! Go, with a package for each module. A method in a new file shadows the one that a type embeds.

use serde_json::Value;

use super::program::{Program, Term};
use super::writing::{Files, Language, Source, fixed};
use crate::harness::{Outcome, Project};

pub struct Go;

const SUPPORT: &str = r#"package support

import (
	"os"
	"strconv"
)

func Data(number int) int {
	text, problem := os.ReadFile("../data/local" + strconv.Itoa(number) + ".txt")
	if problem != nil {
		text, _ = os.ReadFile("../data/shared" + strconv.Itoa(number) + ".txt")
	}
	return Number(string(text))
}

func Extras() int {
	entries, _ := os.ReadDir("../data/extras")
	return len(entries) - 1
}

func Level() int { return Number(os.Getenv("SHOP_LEVEL")) }

func Number(text string) int {
	number, _ := strconv.Atoi(text)
	return number
}
"#;

impl Language for Go {
    const COMMENT: &str = "//";

    fn equip(project: Project) -> Option<Project> {
        project.with_go()
    }

    fn files(program: &Program) -> Files {
        let mut files = fixed(&[
            ("go.mod", "module example.com/shop\n\ngo 1.22\n"),
            ("support/support.go", SUPPORT),
            ("helper/helper.go", &format!("package helper\n\nfunc Value() int {{ return {} }}\n", program.helper)),
        ]);
        for at in program.present() {
            let (name, own) = (&program.modules[at].name, &program.modules[at]);
            files.insert(format!("{name}/code.go"), module(program, at));
            files.insert(format!("{name}/note.txt"), own.note.to_string());
            let shadow =
                |factor| format!("package {name}\n\nfunc (Scale) Weigh(x int) int {{ return x * {factor} }}\n");
            files.extend(own.shadow.map(|factor| (format!("{name}/shadow.go"), shadow(factor))));
        }
        for (at, suite) in program.suites.iter().enumerate() {
            let (package, is_inside) = (&program.modules[suite.home].name, suite.looks.style % 3 > 0);
            let mut source = Source::<Go>::of_suite(program, at, is_inside.then_some(suite.home));
            for case in &suite.cases {
                let actual = source.actual(case, |source| source.foreign("helper", "Value") + "()");
                let check = format!("if got := ({actual}); got != {} {{\n\t\tt.Fatal(got)\n\t}}", case.expected);
                source.define(&format!("func Test_case{}(t *testing.T) {{\n\t{check}\n}}", case.number));
            }
            let start = format!("package {package}{}\n\nimport \"testing\"\n", if is_inside { "" } else { "_test" });
            files.insert(format!("{package}/{}_test.go", suite.name), start + &source.text());
        }
        files
    }

    fn command() -> &'static str {
        "go test -count=1 -json ./..."
    }

    fn verdicts(outcome: &Outcome) -> Vec<(String, bool)> {
        let events = outcome.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let endings = events.filter(|event| event["Action"] == "pass" || event["Action"] == "fail");
        endings.filter_map(|event| Some((event["Test"].as_str()?.into(), event["Action"] == "pass"))).collect()
    }

    fn import(source: &Source<Go>, module: &str, name: &str) -> (String, Option<String>) {
        let alias = if source.looks.style.is_multiple_of(2) { String::new() } else { format!("the{module}") };
        let spelling = format!("{}.{name}", if alias.is_empty() { module } else { &alias });
        (spelling, Some(format!("import {alias} \"example.com/shop/{module}\"")))
    }

    fn template(term: &Term) -> Option<&'static str> {
        match term {
            Term::Branch(_) => Some("func() int { if {x}%2 == 1 { return {0} }; return {1} }()"),
            Term::Weigh(_) => Some("interface{ Weigh(int) int }({0}{}).Weigh({x})"),
            _ => None,
        }
    }
}

fn module(program: &Program, at: usize) -> String {
    let (mut source, own) = (Source::<Go>::of_module(program, at), &program.modules[at]);
    let (limit, start, number) = (source.limit(at), source.term(&own.start, "1"), source.foreign("support", "Number"));
    source.define(&format!("const Limit = {limit}\n\nvar Start = {start}"));
    source.define(&format!("//go:embed note.txt\nvar note string\n\nfunc Note() int {{ return {number}(note) }}"));
    source.define("type base struct{}\n\ntype Scale struct{ base }");
    source.define(&format!("func (base) Weigh(x int) int {{ return x * {} }}", own.factor));
    for function in &own.functions {
        let sum = source.sum(function);
        source.define(&format!("func {}(x int) int {{\n\treturn {sum}\n}}", function.name));
    }
    let [first, second] = [0, 1].map(|index| &own.functions[index].name);
    source.define(&format!("var table = []func(int) int{{{first}, {second}}}"));
    source.define("func Pick(x int) int { return table[x%2](x) }");
    source.define(&format!("var Memo = sync.OnceValue(func() int {{ return {first}(2) }})"));
    format!("package {}\n\nimport _ \"embed\"\nimport \"sync\"\n{}", own.name, source.text())
}
