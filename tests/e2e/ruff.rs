//! Lint from the project's own Ruff.

use serde_json::{Value, json};

use crate::harness::{NONE, Project, Tool, assert_contains, column, execute, row, shop, text};

const PRICE: &str = "src/shop/price.py";

fn add_unused_import(project: &Project, file: &str) {
    project.write(file, format!("import json\n{}", project.read(file)));
}

#[track_caller]
fn findings(project: &Project, arguments: &[&str]) -> Value {
    let mut report = execute(project.tctx_command(arguments).arg("--json")).exits(1).json();
    assert_eq!(report["ok"], false);
    report["lint"].take()
}

#[test]
fn findings_have_a_place_and_a_code() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    assert_eq!(
        project.json(&["lint"]),
        json!({"version": 1, "ok": true, "linters": ["ruff"], "lint": [], "fixed": []})
    );

    add_unused_import(&project, PRICE);
    project.commit();
    for command in ["lint", "ruff"] {
        let findings = findings(&project, &[command]);
        assert_eq!(column(&findings, "code"), ["F401"]);
        assert_eq!(
            [&findings[0]["file"], &findings[0]["row"], &findings[0]["col"]],
            [&json!(PRICE), &json!(1), &json!(8)]
        );
        assert_contains(text(&findings[0]["message"]), "json");
    }
    assert_contains(&project.tctx(&["lint"]).exits(1).stdout, "src/shop/price.py:1:8");
    assert_eq!(project.json(&["lint", "src/shop/cart.py"])["ok"], true);
}

#[test]
fn findings_follow_the_text_even_where_the_code_is_the_same() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    add_unused_import(&project, PRICE);
    assert_eq!(findings(&project, &["lint"])[0]["row"], 1);
    project.replace(PRICE, "import json", "# For later.\nimport json");
    assert_eq!(findings(&project, &["lint"])[0]["row"], 2);
    project.replace(PRICE, "import json", "import json  # noqa: F401");
    assert_eq!(project.json(&["lint"])["ok"], true);
}

#[test]
fn findings_follow_the_settings() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    add_unused_import(&project, PRICE);
    let is_clean = || project.tctx(&["lint", "--json"]).json()["ok"] == true;
    assert!(!is_clean());
    project.append("ruff.toml", "ignore = ['F401']\n");
    assert!(is_clean(), "after an edit of the settings");
    project.write("src/ruff.toml", "extend = '../shared.toml'\n");
    project.write("shared.toml", "[lint]\nselect = ['F']\n");
    assert!(!is_clean(), "with nearer settings");
    project.write("shared.toml", "[lint]\nselect = ['E9']\n");
    assert!(is_clean(), "after an edit of the file that they extend");
}

#[test]
fn files_that_ruff_s_settings_exclude_have_no_findings() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    project.write("ruff.toml", format!("exclude = ['{PRICE}']\n{}", project.read("ruff.toml")));
    add_unused_import(&project, PRICE);
    assert_eq!(project.json(&["lint"])["lint"], json!([]));
    assert_eq!(project.run(&[])["lint"], json!([]));
}

#[test]
fn unchanged_files_are_not_linted_again() {
    let project = Project::new("shop").ready_to_lint();
    let tools = require!(Tool::Ruff);
    execute(project.command(tools.join("bin/python")).args(["-m", "venv", "--without-pip", ".venv"])).exits(0);
    let log = project.outside("side/ruff");
    let wrapper = format!("echo \"$*\" >> '{}'\nexec '{}/bin/ruff' \"$@\"", log.display(), tools.display());
    project.write_script(".venv/bin/ruff", &wrapper);
    let checks = || std::fs::read_to_string(&log).unwrap().lines().filter(|line| line.contains("check")).count();

    add_unused_import(&project, PRICE);
    let first = findings(&project, &["lint"]);
    let after_first = checks();
    project.tctx(&["daemon", "stop"]).exits(0);
    assert_eq!(findings(&project, &["lint"]), first);
    assert_eq!(checks(), after_first);
}

#[test]
fn fix_applies_only_safe_fixes() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    add_unused_import(&project, PRICE);
    project.replace(PRICE, "    return", "    unused = abs(net)\n    return");
    let report = project.tctx(&["lint", "--fix", "--json"]).exits(1).json();
    assert_eq!(report["fixed"], json!([PRICE]));
    assert_eq!(column(&report["lint"], "code"), ["F841"]);
    assert!(!project.read(PRICE).contains("import json"));
    assert_contains(&project.read(PRICE), "unused = abs(net)");
}

#[test]
fn a_project_that_turns_fixing_on_is_still_not_rewritten_unasked() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    project.write("ruff.toml", format!("fix = true\n{}", project.read("ruff.toml")));
    add_unused_import(&project, PRICE);
    assert_eq!(column(&findings(&project, &["lint"]), "code"), ["F401"]);
    assert_contains(&project.read(PRICE), "import json");
}

#[test]
fn a_run_lints_the_uncommitted_files_and_findings_do_not_fail_it() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    add_unused_import(&project, "src/shop/label.py");
    project.commit();
    add_unused_import(&project, PRICE);
    let report = project.run(&[]).passes();
    assert_eq!(column(&report["lint"], "file"), [PRICE]);
    assert_eq!(row(&report["lint"], "file", PRICE)["code"], "F401");
    assert_contains(&project.tctx(&["run"]).exits(0).stdout, "F401");
}

#[test]
fn a_run_fixes_before_it_tests() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    let original = project.read(PRICE);
    project.write(PRICE, format!("import a_module_that_is_nowhere\n{original}"));
    project.run(&[]).fails();

    assert_eq!(project.run(&["--fix"]).passes()["lint"], json!([]));
    assert_eq!(project.read(PRICE), original);
    project.run(&[]).executes(&NONE);
}

#[test]
fn a_project_without_ruff_has_no_lint() {
    let project = shop!().ready_to_lint();
    add_unused_import(&project, PRICE);
    assert_eq!(project.run(&["--fix"]).passes()["lint"], json!([]));
    assert_eq!(project.json(&["lint"])["lint"], json!([]));
    assert_eq!(project.json(&["doctor"])["ok"], true);
}

#[test]
fn tctx_toml_can_turn_ruff_off() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    add_unused_import(&project, PRICE);
    project.write("tctx.toml", "[python]\nruff = false\n");
    assert_eq!(project.json(&["lint"])["lint"], json!([]));
}

#[test]
fn broken_ruff_settings_fail_lint_and_not_the_tests() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    project.write("ruff.toml", "[lint\n");
    shop::reword_price(&project);
    assert_contains(&project.tctx(&["lint"]).exits(2).stderr, "ruff.toml");
    project.run(&[]).passes();
}
