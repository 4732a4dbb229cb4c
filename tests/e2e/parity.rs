//! Every kind of test gets the verdict that plain pytest gives, from a run and from the cache.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::harness::{NONE, Project, Report, Tool, assert_contains, execute, repository, row, text};

const SKIPPED_MODULE: &str = "tests/test_skipped_module.py";

#[derive(Deserialize)]
struct PlainRun {
    verdicts: BTreeMap<String, String>,
    uncollectable: Vec<String>,
}

#[test]
fn pytest_7() {
    agrees_with_plain_pytest(Tool::Pytest7, "");
}

#[test]
fn pytest_8() {
    agrees_with_plain_pytest(Tool::Pytest8, "");
}

#[test]
fn pytest_9() {
    agrees_with_plain_pytest(Tool::Pytest9, "");
}

#[test]
fn pytest_with_xdist() {
    agrees_with_plain_pytest(Tool::Plugins, "-n 2");
}

#[test]
fn a_skip_has_its_reason_and_a_skipped_module_is_no_failure() {
    let project = Project::new("verdicts").with_venv(&require!(Tool::Pytest8));
    for source in ["run", "cache"] {
        let report = project.run(&["tests/test_expectations.py::test_skip_mark", SKIPPED_MODULE]).passes();
        assert_eq!(report.test("test_skip_mark")["source"], source);
        assert_contains(text(&report.test("test_skip_mark")["note"]), "closed on Sundays");
    }
}

fn agrees_with_plain_pytest(pytest: Tool, options: &str) {
    let project = Project::new("verdicts").with_venv(&require!(pytest));
    project.replace("pyproject.toml", "--doctest-modules", &format!("{options} --doctest-modules"));
    let plain = run_plain_pytest(&project);
    assert!(plain.verdicts.len() > 50 && !plain.uncollectable.is_empty(), "the project has lost its variety");

    let first = project.run(&[]).fails();
    assert_agrees(&first, &plain);
    let again = project.run(&[]).fails().executes(&first.failed());
    assert_agrees(&again, &plain);
    let cached = project.run(&["--no-rerun-failed"]).fails().executes(&NONE);
    assert_agrees(&cached, &plain);
}

fn run_plain_pytest(project: &Project) -> PlainRun {
    let plugins = project.outside("plugins");
    std::fs::create_dir(&plugins).unwrap();
    std::fs::copy(repository("tests/projects/support/plain_verdicts.py"), plugins.join("plain_verdicts.py")).unwrap();
    let mut pytest = project.command(project.path(".venv/bin/python"));
    pytest.args(["-m", "pytest", "-p", "plain_verdicts", "--continue-on-collection-errors"]).env("PYTHONPATH", plugins);
    execute(&mut pytest).exits(1);
    serde_json::from_slice(&std::fs::read(project.outside("side/verdicts.json")).unwrap()).unwrap()
}

#[track_caller]
fn assert_agrees(report: &Report, plain: &PlainRun) {
    // pytest names no test in a module that skips itself; tctx may list the module.
    let listed = report.tests().iter().filter(|test| !(test["file"] == SKIPPED_MODULE && test["status"] == "skipped"));
    let ours: BTreeMap<_, _> = listed.map(|test| (text(&test["id"]), text(&test["status"]))).collect();
    let theirs: BTreeMap<_, _> = plain.verdicts.iter().map(|(id, verdict)| (id.as_str(), verdict.as_str())).collect();
    let differences: BTreeMap<_, _> = (ours.keys().chain(theirs.keys()))
        .map(|id| (id, (ours.get(id), theirs.get(id))))
        .filter(|(_, (our, their))| our != their)
        .collect();
    assert!(differences.is_empty(), "(tctx, pytest) differ: {differences:#?}");

    let failed = plain.verdicts.iter().filter(|(_, verdict)| *verdict == "failed").map(|(id, _)| id);
    for id in failed.chain(&plain.uncollectable) {
        assert_ne!(text(&row(&report["structured_failures"], "id", id)["message"]), "", "{id}");
    }
}
