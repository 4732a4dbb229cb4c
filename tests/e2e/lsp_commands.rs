//! The `tctx.*` commands, with their notifications, progress and cancellation.

use serde_json::{Value, json};

use crate::harness::{Editor, Gate, NONE, Report, Tool, column, items, shop, text};

const GATED: &str = "tests/test_z_gated.py";

fn start_run_with_progress(editor: &mut Editor) -> u64 {
    editor.ask("workspace/executeCommand", json!({"command": "tctx.run", "arguments": [], "workDoneToken": "run"}))
}

fn await_progress(editor: &mut Editor, kind: &str) -> Value {
    editor.wait_for(&format!("progress: {kind}"), |message| {
        let parameters = &message["params"];
        message["method"] == "$/progress" && parameters["token"] == "run" && parameters["value"]["kind"] == kind
    })
}

#[test]
fn every_command_is_advertised_and_answers_without_an_argument() {
    let project = shop!();
    let mut editor = Editor::spawn(&project);
    let capabilities = editor.initialize(Value::Null)["capabilities"].take();
    let advertised = items(&capabilities["executeCommandProvider"]["commands"]);
    for name in ["run", "affected", "graph", "explain", "lint", "status", "sync", "invalidate", "workspaces"] {
        let command = format!("tctx.{name}");
        assert!(advertised.contains(&json!(command)), "{command} is not in {advertised:?}");
        let answer = editor.request("workspace/executeCommand", json!({"command": command}));
        assert_eq!(answer["version"], 1, "{command}: {answer}");
        // Only the graph cannot do without a file.
        assert_eq!(answer.get("error").is_some(), name == "graph", "{command}: {answer}");
    }
}

#[test]
fn commands_return_what_the_command_line_prints() {
    let project = shop!(Tool::Ruff).ready_to_lint().warm();
    project.append("src/shop/price.py", "import json\n");
    let mut editor = Editor::connect(&project);
    let (price, test) = ("src/shop/price.py", "tests/test_price.py::test_zero");
    let cases: [(&str, Value, &[&str]); 8] = [
        ("affected", json!([]), &[]),
        ("affected", json!([{"files": [project.uri("data/motto.txt")]}]), &["--file", "data/motto.txt"]),
        ("graph", json!([{"file": price}]), &[price]),
        ("explain", json!([{"test": test}]), &[test]),
        ("lint", json!([{"files": [price]}]), &[price]),
        ("sync", json!([{}]), &[]),
        ("workspaces", json!([]), &[]),
        ("status", json!([]), &[]),
    ];
    for (name, arguments, flags) in cases {
        let answer = editor.execute(&format!("tctx.{name}"), arguments);
        assert!(answer.get("error").is_none(), "{name}: {answer}");
        assert_eq!(answer, project.tctx(&[&[name, "--json"], flags].concat()).json(), "{name}");
    }
}

#[test]
fn run_and_invalidate_share_the_cache_with_the_command_line() {
    let project = shop!();
    let mut editor = Editor::connect(&project);
    let targets = json!([{"targets": [project.uri("tests/test_price.py")]}]);
    Report::unchecked(editor.execute("tctx.run", targets)).passes().executes(&shop::PRICE);
    assert_eq!(editor.execute("tctx.status", json!([]))["trusted"], true);
    project.run(&[]).executes(&shop::ALL[..5]);

    assert_eq!(editor.execute("tctx.invalidate", json!([{"files": ["tests/test_label.py"]}]))["forgotten"], 2);
    Report::unchecked(editor.execute("tctx.run", json!([{"all": true}]))).passes().executes(&shop::LABEL);
}

#[test]
fn a_command_s_error_is_a_result() {
    let project = shop!();
    let mut editor = Editor::connect(&project);
    let cases = [
        (json!([{"targets": ["nowhere"]}]), "rejected_target"),
        (json!([{"targets": 7}]), "invalid_request"),
        (json!([{"targest": ["tests"]}]), "invalid_request"),
        (json!([7]), "invalid_request"),
    ];
    for (arguments, code) in cases {
        let answer = editor.execute("tctx.run", arguments.clone());
        assert_eq!((&answer["version"], &answer["error"]["code"]), (&json!(1), &json!(code)), "{arguments}");
    }
    assert!(project.take_journal().tests.is_empty());
}

#[test]
fn a_run_that_does_not_wait_still_tells_the_user_of_its_error() {
    let project = shop!(Tool::Bare);
    let mut editor = Editor::connect(&project);
    editor.execute("tctx.run", json!([{"wait": false}]));
    editor.wait_for("a message about pytest", |message| {
        message["method"] == "window/showMessage" && text(&message["params"]["message"]).contains("pytest")
    });
}

#[test]
fn results_are_sent_one_by_one_to_the_clients_that_ask() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    // A new test would run first.
    project.commit();
    let mut listener = Editor::spawn(&project);
    listener.initialize(json!({"testResults": true}));
    let mut other = Editor::connect(&project);
    let run = start_run_with_progress(&mut listener);
    let held = gate.arrival();
    let mut next = || listener.wait_for("a result", |message| message["method"] == "tctx/testResult")["params"].take();
    let results: Value = shop::ALL.iter().map(|_| next()).collect();
    assert_eq!(column(&results, "name"), shop::ALL);
    assert_eq!(column(&results, "status"), ["passed"; 7]);

    gate.open();
    held.release();
    assert_eq!(next()["id"], "tests/test_z_gated.py::test_gated");
    assert_eq!(listener.response(run)["result"]["ok"], true);
    other.execute("tctx.run", json!([{"targets": ["tests/test_price.py"]}]));
    assert!(other.received("tctx/testResult").is_empty());
}

#[test]
fn a_run_reports_progress_under_the_client_s_token() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    let mut editor = Editor::connect(&project);
    let run = start_run_with_progress(&mut editor);
    let held = gate.arrival();
    assert_eq!(await_progress(&mut editor, "begin")["params"]["value"]["cancellable"], true);
    await_progress(&mut editor, "report");
    gate.open();
    held.release();
    await_progress(&mut editor, "end");
    assert_eq!(editor.response(run)["result"]["ok"], true);
}

#[test]
fn cancelling_the_request_ends_the_run() {
    cancel(|editor, run| editor.notify("$/cancelRequest", json!({"id": run})));
}

#[test]
fn cancelling_the_progress_ends_the_run() {
    cancel(|editor, _| editor.notify("window/workDoneProgress/cancel", json!({"token": "run"})));
}

fn cancel(send_cancellation: impl FnOnce(&mut Editor, u64)) {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    // A new test would run first.
    project.commit();
    let mut editor = Editor::connect(&project);
    let run = start_run_with_progress(&mut editor);
    gate.arrival();
    // Had it been open before, it would have run first.
    editor.open(GATED);
    editor.await_marks(GATED, "↻");
    send_cancellation(&mut editor, run);

    let response = editor.response(run);
    assert!(response["error"]["code"] == -32800 || response["result"]["cancelled"] == true, "{response}");
    await_progress(&mut editor, "end");
    editor.await_marks(GATED, "○");
    gate.open();
    project.run(&[]).passes().executes(&["test_gated"]);
    project.run(&[]).executes(&NONE);
}

#[test]
fn the_run_of_an_editor_that_vanishes_goes_on_for_the_next_request() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    let mut editor = Editor::connect(&project);
    start_run_with_progress(&mut editor);
    let held = gate.arrival();
    drop(editor);
    gate.open();
    held.release();
    let report = project.json(&["run"]);
    assert_eq!(report["ok"], true);
    assert!(report["tests"].as_array().unwrap().iter().all(|test| test["source"] != "run"), "{report}");
}
