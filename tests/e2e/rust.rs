//! Rust's verdicts: what tctx lists and reports is what `cargo test` does.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use crate::harness::{NONE, Project, Report, assert_contains, column, execute, items, repository, row, text};

/// The tests of `tests/projects/till`.
pub const LABEL: &str = "label::tests::wraps";
pub const PRICE: [&str; 2] = ["price::tests::doubles", "price::tests::zero"];

/// Gives a project the toolchain that built these tests, and no network.
pub fn with_cargo(mut project: Project) -> Project {
    project.prepend_to_path(Path::new(env!("CARGO")).parent().unwrap());
    project.set_variable("CARGO_NET_OFFLINE", "true");
    project.set_variable("CARGO_INCREMENTAL", "0");
    project.append(".gitignore", "target\n");
    project
}

pub fn till() -> Project {
    let project = with_cargo(Project::empty());
    project.copy_folder(&repository("tests/projects/till"));
    project.commit();
    project
}

pub fn package(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{rest}\n")
}

/// Sorted, with doctests named as tctx names them.
fn plain_verdicts(project: &Project) -> Vec<(String, &'static str)> {
    let printed = execute(project.command("cargo").args(["test", "--workspace", "--no-fail-fast"])).stdout;
    let verdict = |line: &str| {
        let (name, mark) = line.strip_prefix("test ")?.split_once(" ... ")?;
        let name = name.split(" (line ").next()?.trim_end_matches(" - should panic").to_owned();
        Some((name, BTreeMap::from([("ok", "passed"), ("FAILED", "failed")]).get(mark).copied().unwrap_or("skipped")))
    };
    let mut verdicts: Vec<_> = printed.lines().filter_map(verdict).collect();
    verdicts.sort();
    verdicts
}

#[track_caller]
fn assert_agrees_with_cargo(project: &Project, report: &Report) {
    let own =
        report.tests().iter().map(|it| (text(&it["name"]).split('#').next().unwrap().to_owned(), text(&it["status"])));
    let mut own: Vec<_> = own.collect();
    own.sort();
    assert_eq!(own, plain_verdicts(project));
}

const KINDS: &str = r#"
#[test]
#[should_panic(expected = "sold out")]
fn panics_well() { panic!("sold out") }
#[test]
#[should_panic(expected = "sold out")]
fn panics_badly() { panic!("closed") }
#[test]
#[should_panic]
fn stays_calm() {}
#[test]
fn returns_an_error() -> Result<(), String> { Err("no change".into()) }
#[test]
#[ignore = "needs a till"]
fn is_ignored() { panic!() }
#[test]
fn größe() {}
#[test]
fn fails_in_a_helper() {
    println!("counted twice");
    helper();
}
fn helper() { assert_eq!(1 + 1, 3, "sums") }
"#;

#[test]
fn every_kind_of_test_gets_cargo_s_verdict_with_its_message_and_place() {
    let mut project = till();
    project.set_variable("RUST_BACKTRACE", "1");
    project.write("tests/many kinds/main.rs", KINDS);
    project.append("Cargo.toml", "[[test]]\nname = 'kinds'\npath = 'tests/many kinds/main.rs'\n");
    project.write("src/main.rs", "mod label;\nfn main() { label::label(\"\"); }\n");
    let report = project.run(&[]).fails();
    assert_agrees_with_cargo(&project, &report);
    assert_eq!(report.test("label::tests::wraps#2")["file"], "src/label.rs");
    assert_eq!(report.test("größe")["line"], 17);

    let id = |name: &str| format!("tests/many kinds/main.rs::{name}");
    assert_contains(report.message(&id("panics_badly")), "did not contain expected string");
    assert_contains(report.message(&id("stays_calm")), "did not panic");
    assert_eq!(report.message(&id("returns_an_error")), "Error: \"no change\"");
    let failure = row(&report["structured_failures"], "id", &id("fails_in_a_helper"));
    assert_eq!(failure["message"], "assertion `left == right` failed: sums\n  left: 2\n right: 3");
    assert_contains(text(&failure["output"]), "counted twice");
    let lines: Vec<_> = items(&failure["frames"]).iter().map(|frame| frame["line"].as_u64().unwrap()).collect();
    assert!(lines.ends_with(&[21, 23]), "{failure:#}");
    assert_eq!(report.test("is_ignored")["note"], "needs a till");

    project.run(&[]).executes(&["fails_in_a_helper", "panics_badly", "returns_an_error", "stays_calm"]);
    assert_eq!(project.run(&["-k", "wraps"]).passes().names(), [LABEL, "label::tests::wraps#2"]);
    project.run(&["--no-cache", "src/price.rs::price::tests::zero"]).passes().executes(&[PRICE[1]]);
}

const DOCUMENTED: &str = r#"
/// ```
/// std::env::set_var("TILL_SEEN", "1");
/// assert_eq!(std::fs::read_to_string("rate.txt").unwrap(), "2");
/// ```
/// ```
/// assert!(std::env::var("TILL_SEEN").is_err());
/// ```
/// ```should_panic
/// std::process::exit(3);
/// ```
/// ```compile_fail
/// till::tax::rate("");
/// ```
/// ```ignore
/// nonsense
/// ```
pub fn rate() -> u32 { 2 }

/// ```
/// assert_eq!(till::tax::floor(), 0);
/// ```
pub fn floor() -> u32 { 0 }
"#;

#[test]
fn doctests_are_listed_run_apart_and_traced_in_both_editions() {
    for edition in ["2021", "2024"] {
        let project = till();
        project.replace("Cargo.toml", "2021", edition);
        let setter = "std::env::set_var(\"TILL_SEEN\", \"1\");";
        project.write("src/tax.rs", DOCUMENTED.replace(setter, &format!("unsafe {{ {setter} }}")));
        project.write(
            "src/lib.rs",
            format!("#![doc = include_str!(\"../README.md\")]\n{}pub mod tax;\n", project.read("src/lib.rs")),
        );
        project.write("README.md", "```\nassert_eq!(till::price::total(1), 2);\n```\n");
        project.write("rate.txt", "2");
        project.write("notes.txt", "");
        assert_agrees_with_cargo(&project, &project.run(&[]).passes());

        project.write("notes.txt", "Unread.");
        project.run(&[]).passes().executes(&NONE);
        project.write("rate.txt", "3");
        let report = project.run(&["src/tax.rs"]).fails();
        assert_eq!(report.failed(), ["src/tax.rs - tax::rate"]);
        assert_eq!(report["structured_failures"][0]["frames"], json!([{"file": "src/tax.rs", "line": 2}]));
        project.write("rate.txt", "2");
        project.replace("README.md", "2)", "3)");
        let report = project.run(&[]).fails();
        assert_eq!(report.failed().len(), 1);
        assert_eq!(report.test(report.failed()[0])["file"], "src/lib.rs");
        assert_eq!(report.test(LABEL)["source"], "cache");
    }
}

#[test]
fn a_target_without_a_harness_is_one_test_that_goes_by_its_exit_code() {
    let project = till();
    project.append("Cargo.toml", "[[test]]\nname = 'raw'\nharness = false\n");
    project
        .write("tests/raw.rs", "fn main() { println!(\"test raw ... ok\"); assert_eq!(till::price::total(1), 2); }\n");
    assert_eq!(project.run(&[]).passes().test("raw")["file"], "tests/raw.rs");
    project.replace("src/price.rs", "net * 2", "net * net");
    let report = project.run(&[]).fails().executes(&[PRICE[0], PRICE[1], "raw"]);
    assert_contains(report.message("tests/raw.rs::raw"), "exited with code 101: assertion");
}

#[test]
fn a_compile_error_fails_the_run_at_its_place_and_leaves_no_pass() {
    let project = till().warm();
    project.replace("src/price.rs", "net * 2", "/* é */ \"two\"");
    let report = project.run(&[]).fails();
    let [failure] = items(&report["structured_failures"]) else { panic!("{}", report["structured_failures"]) };
    assert_contains(text(&failure["message"]), "error[E0308]: mismatched types");
    assert_eq!((&failure["frames"][0]["file"], &failure["frames"][0]["line"]), (&json!("src/price.rs"), &json!(2)));
    assert_eq!(report.named("status", "passed"), NONE);
    project.replace("src/price.rs", "/* é */ \"two\"", "net * 2");
    project.run(&[]).passes().executes(&NONE);

    project.write("build.rs", "fn main() {\n    panic!(\"no protoc\");\n}\n");
    let report = project.run(&[]).fails();
    assert_contains(text(&report["structured_failures"][0]["message"]), "no protoc");
    assert_eq!(report["structured_failures"][0]["frames"], json!([{"file": "build.rs", "line": 2}]));
}

#[test]
fn affected_needs_no_cargo_and_its_command_runs_the_tests() {
    let project = till();
    project.write("tests/sum.rs", "#[test]\nfn sums() { assert_eq!(till::price::total(1), 2); }\n");
    project.write("tests/other.rs", "#[test]\nfn stands_apart() {}\n");
    project.write(
        "build.rs",
        "fn main() { std::fs::write(\"ran\", \"\").unwrap(); println!(\"cargo:rerun-if-changed=build.rs\"); }\n",
    );
    let affected = project.json(&["affected", "--file", "src/price.rs"]);
    assert_eq!(column(&affected["tests"], "name"), [PRICE[0], PRICE[1], "sums"]);
    assert!(!project.path("target").exists() && !project.path("ran").exists());

    let ran = |file: &str| {
        let argv = project.json(&["affected", "--file", file])["commands"][0]["argv"].take();
        let argv: Vec<&str> = items(&argv).iter().map(text).collect();
        let printed = execute(project.command(argv[0]).args(&argv[1..])).exits(0).stdout;
        printed
            .lines()
            .filter_map(|it| Some(it.strip_prefix("test ")?.strip_suffix(" ... ok")?.to_owned()))
            .collect::<Vec<_>>()
    };
    assert_eq!(ran("src/label.rs"), [LABEL]);
    assert_eq!(ran("tests/other.rs"), ["stands_apart"]);
    assert!(ran("src/price.rs").contains(&"sums".to_owned()));
}
