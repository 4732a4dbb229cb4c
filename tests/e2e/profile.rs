//! `tctx profile`. Counts and names are checked exactly, and times only against what the tests are known to spend.

use serde_json::{Value, json};

use crate::harness::{Editor, Gate, Project, Tool, assert_contains, column, execute, items, row, text};
use crate::rust::{package, with_cargo};

const BUSY: &str = r#"
import subprocess, sys, threading
from shop.price import total

def test_children():
    starter = threading.Thread(target=lambda: [subprocess.run(["/bin/true"]) for _ in range(7)])
    starter.start()
    starter.join()

def test_burn():
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass"], check=True)
    assert total(1) == 2
"#;

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("expected a number, found {value}"))
}

#[track_caller]
fn assert_phases(report: &Value, first: &str) {
    let [wall, first, run] = ["wall_ms", first, "run_ms"].map(|name| number(&report["totals"][name]));
    assert!(first > 0.0 && run > 0.0 && (first + run - wall).abs() < 0.01, "{:#}", report["totals"]);
}

#[test]
fn a_profile_counts_its_own_work_and_can_be_kept_compared_and_drawn() {
    let project = shop!();
    project.write("tests/test_<b>&.py", BUSY);
    project.append(".gitignore", "out\n");
    crate::harness::shop::reword_price(&project);
    project.commit();
    let project = project.warm();
    let warm = project.warm_parent();

    let report = project.json(&["profile", "--save-baseline"]);
    assert_eq!((project.take_journal().tests.len(), items(&report["tests"]).len()), (9, 9));
    assert_eq!(project.warm_parent(), warm);
    let started = row(&report["programs"], "name", "true");
    assert_eq!((&started["processes"], &started["started_by"]), (&json!(7), &json!("python")), "{report:#}");
    assert_eq!(report["totals"]["processes"], 9, "{:#}", report["programs"]);
    assert!(number(&report["totals"]["cpu_ms"]) > 300.0 && number(&report["load_before"]) >= 0.0);
    assert_eq!((&report["totals"]["build_ms"], &report["totals"]["disk_bytes"]), (&Value::Null, &Value::Null));
    assert_phases(&report, "collection_ms");
    assert!(number(&row(&report["tests"], "id", "tests/test_<b>&.py::test_burn")["duration_ms"]) >= 300.0);
    let label = row(&report["costly_files"], "file", "src/shop/label.py");
    assert!(number(&label["tests"]) >= 2.0 && number(&label["tests"]) < 9.0 && label["commits"] == 1, "{label}");
    let price = row(&report["costly_files"], "file", "src/shop/price.py");
    assert!(number(&price["duration_ms"]) >= 300.0 && price["commits"] == 2, "{price}");
    assert_eq!(project.run(&[]).passes()["mode"], "instant_cache_hit");

    let files = ["--html", "out/page.html", "--save-baseline", "out/base.json", "--compare"];
    let printed =
        project.tctx(&[&["profile", "tests/test_<b>&.py", "--no-trace"], &files[..]].concat()).exits(0).stdout;
    for wanted in ["CPU not measured · was ", "0 tests added, 7 removed", "Tests against the baseline", "other targets"]
    {
        assert_contains(&printed, wanted);
    }
    let page = project.read("out/page.html");
    assert!(page.contains("test_&lt;b&gt;&amp;.py") && page.contains("<svg"), "{page}");
    assert!(["<b>", "<script", "http:", "https:", "src="].iter().all(|it| !page.contains(it)), "{page}");

    let mut baseline: Value = serde_json::from_str(&project.read("out/base.json")).unwrap();
    baseline["load_before"] = 5000.into();
    project.write("out/base.json", format!("\u{feff}{baseline:#}").replace('\n', "\r\n"));
    let report = project.json(&["profile", "tests/test_label.py", "--baseline", "out/base.json"]);
    assert_contains(text(&report["comparison"]["warnings"][0]), "the load was 5000.0");
    baseline["version"] = 2.into();
    project.write("out/base.json", baseline.to_string());
    project.take_journal();
    for (flags, wanted) in [
        (["--baseline", "out/base.json"], "version 2"),
        (["--baseline", "missing"], "no baseline"),
        (["--save-baseline", "tests/test_label.py"], "not a baseline"),
        (["--save-baseline", "tests"], "could be a target"),
        (["--html", "out"], "a folder"),
    ] {
        assert_contains(&project.error(&[&["profile"], &flags[..]].concat(), "invalid_request"), wanted);
    }
    assert!(project.take_journal().tests.is_empty());

    let report = Editor::connect(&project).execute("tctx.profile", json!([{ "targets": ["tests/test_label.py"] }]));
    assert_eq!((&report["ok"], &report["totals"]["processes"]), (&json!(true), &json!(1)));

    let gate = Gate::install(&project, "test_z_gated.py");
    let running = project.start(&["profile", "tests/test_z_gated.py", "--json", "--save-baseline", "out/cut.json"]);
    let held = gate.arrival();
    running.interrupt();
    assert_eq!(running.finish().exits(130).json()["cancelled"], true);
    crate::harness::await_exit(held.pid());
    assert!(!project.path("out/cut.json").exists());
}

#[test]
fn a_cargo_build_is_broken_down_and_its_warnings_are_told_once() {
    let project = with_cargo(Project::empty());
    project.write("Cargo.toml", package("my-shop", "[lib]\ndoctest = false"));
    project.write("build.rs", "fn main() {}");
    project.write("src/lib.rs", "fn idle() {}\n#[test]\nfn sums() {}\n");
    let report = project.json(&["profile"]);
    let parts = ["my-shop (build script)", "my-shop (compiling its build script)", "my-shop (tests)"];
    assert_eq!(column(&report["build_units"], "name"), parts, "{report:#}");
    assert_phases(&report, "build_ms");
    let binary = row(&report["test_binaries"], "name", "my-shop");
    assert!(number(&binary["debug_bytes"]) < number(&binary["bytes"]));
    assert_contains(text(&row(&report["remedies"], "kind", "debug_information")["evidence"]), " MB (");
    assert!(number(&row(&report["disk"], "folder", "target")["bytes"]) > number(&binary["bytes"]));

    let again = project.json(&["profile"]);
    assert_eq!((&again["build_units"], &again["totals"]["build_ms"].is_number()), (&json!([]), &true));
    project.append("src/lib.rs", "#[test]\nfn more() {}\n");
    assert_eq!(project.run(&[]).passes()["warnings"], json!(["src/lib.rs:1: function `idle` is never used"]));
    assert_eq!(project.run(&["--no-cache"]).passes()["warnings"], json!([]));
}

#[test]
fn go_packages_are_build_units_and_test_binaries() {
    let Some(project) = Project::empty().with_go() else { return };
    project.write("go.mod", "module example.com/shop\n\ngo 1.22\n");
    let test = "func TestSum(t *testing.T) { t.Run(\"one\", func(*testing.T) {}) }";
    project.write("price/price_test.go", format!("package price\n\nimport \"testing\"\n\n{test}\n"));
    let report = project.json(&["profile"]);
    assert_eq!(row(&report["build_units"], "name", "example.com/shop/price")["dependency"], false);
    row(&report["build_units"], "name", "example.com/shop/price.test (linking)");
    assert_eq!(column(&report["test_binaries"], "name"), ["example.com/shop/price"]);
    let outer = &row(&report["tests"], "id", "price/price_test.go::TestSum")["duration_ms"];
    assert_eq!((&report["test_files"][0]["duration_ms"], &report["test_files"][0]["tests"]), (outer, &json!(2)));
    assert_eq!(report["disk"][0]["shared"], true);
    assert_phases(&report, "build_ms");
}

#[test]
fn a_leak_checker_keeps_its_verdict_and_costs_only_figures() {
    let Some(project) = Project::empty().with_cmake() else { return };
    let targets = "add_executable(sums sums_test.c)\ntarget_link_options(sums PRIVATE -fsanitize=address)\n";
    let start = "cmake_minimum_required(VERSION 3.21)\nproject(sample C)\nenable_testing()\n";
    project.write("CMakeLists.txt", format!("{start}{targets}add_test(NAME sums COMMAND sums)\n"));
    project.write("sums_test.c", "int main(void) { return 0; }\n");
    let report = project.json(&["profile"]);
    assert_eq!(column(&report["build_units"], "name"), ["configuring", "sums (linking)", "sums_test.c"]);
    assert_eq!(row(&report["test_binaries"], "name", "sums")["cpu_ms"], Value::Null);
    assert_eq!((&report["totals"]["cpu_ms"], &report["totals"]["processes"]), (&Value::Null, &Value::Null));
    assert_contains(&report["warnings"].to_string(), "sums needs ptrace");
}

#[test]
fn a_warm_vitest_is_passed_over_so_that_its_work_counts() {
    let Some(project) = Project::empty().with_node(&[Tool::Vitest4]) else { return };
    project.write(
        "package.json",
        r#"{ "type": "module", "scripts": { "test": "vitest run" }, "devDependencies": { "vitest": "4" } }"#,
    );
    let burn = "const start = process.cpuUsage(); while (process.cpuUsage(start).user < 3e5);";
    project.write("a.test.js", format!("import {{ test }} from 'vitest';\ntest('burns', () => {{ {burn} }});\n"));
    let project = project.warm();
    let warm = project.warm_parent().unwrap();
    let report = project.json(&["profile"]);
    assert!(number(&report["totals"]["cpu_ms"]) > 300.0 && number(&report["totals"]["processes"]) >= 2.0, "{report:#}");
    assert_eq!(project.warm_parent(), Some(warm));
}

#[test]
fn pytest_warnings_of_executed_tests_are_grouped() {
    let project = shop!();
    project.replace("src/shop/label.py", "    return", "    __import__('warnings').warn('old\\nway')\n    return");
    let warnings = project.run(&[]).passes()["warnings"].clone();
    assert!(items(&warnings).len() == 1 && text(&warnings[0]).starts_with("src/shop/label.py:"), "{warnings}");
    assert!(text(&warnings[0]).ends_with(": UserWarning: old (2 times)"), "{warnings}");
    let many: String = (0..30).map(|number| format!("    warnings.warn('cause {number}')\n")).collect();
    project.write("tests/test_many.py", format!("import warnings\ndef test_many():\n{many}"));
    let printed = execute(&mut project.tctx_command(&["run", "--json"])).exits(0).json()["warnings"].take();
    assert_eq!(items(&printed).len(), 30);
}
