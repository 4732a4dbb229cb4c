//! Rust, in one package. An inherent method in a new file shadows a trait's.

use super::program::{Program, Term};
use super::writing::{Files, Language, Source, fixed};
use crate::harness::{Outcome, Project};
use crate::rust::{package, with_cargo};

pub struct Rust;

const SUPPORT: &str = r#"use std::fs;

pub trait Weighs {
    fn Weigh(&self, x: u32) -> u32;
}

pub fn Data(number: u32) -> u32 {
    let local = fs::read_to_string(format!("data/local{number}.txt"));
    local.or_else(|_| fs::read_to_string(format!("data/shared{number}.txt"))).unwrap().parse().unwrap()
}

pub fn Extras() -> u32 {
    fs::read_dir("data/extras").unwrap().count() as u32 - 1
}

pub fn Level() -> u32 {
    std::env::var("SHOP_LEVEL").unwrap().parse().unwrap()
}
"#;

impl Language for Rust {
    const COMMENT: &str = "//";

    fn equip(project: Project) -> Option<Project> {
        Some(with_cargo(project))
    }

    fn files(program: &Program) -> Files {
        let mut files = fixed(&[
            ("Cargo.toml", &package("shop", "[lib]\ndoctest = false\n[profile.dev]\ndebug = false")),
            ("src/support.rs", SUPPORT),
            ("src/helper.rs", &format!("pub fn value() -> u32 {{\n    {}\n}}\n", program.helper)),
        ]);
        let mut library = "#![allow(warnings)]\npub mod helper;\npub mod support;\n".to_owned();
        library.extend(program.modules.iter().map(|module| format!("pub mod {};\n", module.name)));
        for at in program.present() {
            let (name, own) = (&program.modules[at].name, &program.modules[at]);
            files.insert(format!("src/{name}.rs"), module(program, at));
            files.insert(format!("notes/{name}.txt"), own.note.to_string());
            if let Some(factor) = own.shadow {
                let method = format!("pub fn Weigh(&self, x: u32) -> u32 {{ x * {factor} }}");
                files.insert(
                    format!("src/{name}_shadow.rs"),
                    format!("impl crate::{name}::Scale {{\n    {method}\n}}\n"),
                );
                library += &format!("mod {name}_shadow;\n");
            }
        }
        for (at, suite) in program.suites.iter().enumerate() {
            let mut source = Source::<Rust>::of_suite(program, at, None);
            for case in &suite.cases {
                let actual = source.actual(case, |source| source.foreign("helper", "value") + "()");
                source.define(&format!(
                    "#[test]\nfn case{}() {{\n    assert_eq!({actual}, {});\n}}",
                    case.number, case.expected
                ));
            }
            let (name, text) = (&suite.name, format!("use crate::support::Weighs;\n{}", source.text()));
            // Each file in `tests/` costs a link, so there is one.
            if at == 0 {
                files.insert(format!("tests/{name}.rs"), format!("#![allow(warnings)]\nuse shop::*;\n{text}"));
            } else if let Some(home) = files.get_mut(&format!("src/{}.rs", program.modules[suite.home].name)) {
                *home += &format!("\n#[cfg(test)]\nmod {name} {{\n{text}}}\n");
            }
        }
        files.insert("src/lib.rs".into(), library);
        files
    }

    fn command() -> &'static str {
        // Cargo runs no test at all if one of the targets does not build.
        "cargo test --lib; own=$?; cargo test --test '*' && exit $own"
    }

    fn verdicts(outcome: &Outcome) -> Vec<(String, bool)> {
        let marks = outcome.stdout.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
        marks.map(|(name, mark)| (name.into(), mark == "ok")).collect()
    }

    fn import(source: &Source<Rust>, module: &str, name: &str) -> (String, Option<String>) {
        match source.looks.style % 3 {
            0 => (format!("crate::{module}::{name}"), None),
            1 => (format!("{module}_{name}"), Some(format!("use crate::{module}::{name} as {module}_{name};"))),
            _ => (format!("the_{module}::{name}"), Some(format!("use crate::{module} as the_{module};"))),
        }
    }

    fn template(term: &Term) -> Option<&'static str> {
        match term {
            Term::Branch(_) => Some("(if {x} % 2 == 1 { {0} } else { {1} })"),
            Term::Weigh(_) => Some("{0}.Weigh({x})"),
            Term::Start(_) => Some("*{0}"),
            _ => None,
        }
    }
}

fn module(program: &Program, at: usize) -> String {
    let (mut source, own) = (Source::<Rust>::of_module(program, at), &program.modules[at]);
    let (limit, start) = (source.limit(at), source.term(&own.start, "1"));
    source.define(&format!("pub const Limit: u32 = {limit};"));
    source.define(&format!("pub static Start: LazyLock<u32> = LazyLock::new(|| {start});"));
    source.define(&format!(
        "pub fn Note() -> u32 {{\n    include_str!(\"../notes/{}.txt\").parse().unwrap()\n}}",
        own.name
    ));
    source.define(&format!("macro_rules! weighed {{\n    ($x:expr) => {{ $x * {} }};\n}}", own.factor));
    source
        .define("pub struct Scale;\n\nimpl Weighs for Scale {\n    fn Weigh(&self, x: u32) -> u32 { weighed!(x) }\n}");
    for function in &own.functions {
        let sum = source.sum(function);
        source.define(&format!("pub fn {}(x: u32) -> u32 {{\n    {sum}\n}}", function.name));
    }
    let [first, second] = [0, 1].map(|index| &own.functions[index].name);
    source.define(&format!("const TABLE: [fn(u32) -> u32; 2] = [{first}, {second}];"));
    source.define("pub fn Pick(x: u32) -> u32 {\n    TABLE[x as usize % 2](x)\n}");
    let kept = "static KEPT: OnceLock<u32> = OnceLock::new();";
    source.define(&format!("pub fn Memo() -> u32 {{\n    {kept}\n    *KEPT.get_or_init(|| {first}(2))\n}}"));
    format!("use std::sync::{{LazyLock, OnceLock}};\nuse crate::support::Weighs;\n{}", source.text())
}
