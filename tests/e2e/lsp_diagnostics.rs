//! Failures and lint findings as diagnostics, and Ruff's fixes as code actions.

use serde_json::{Value, json};

use crate::harness::{Editor, Tool, assert_contains, items, range, row, shop, text};

const TESTS: &str = "tests/test_price.py";
const PRICE: &str = "src/shop/price.py";

fn start(diagnostic: &Value) -> (u64, u64) {
    let start = &diagnostic["range"]["start"];
    (start["line"].as_u64().unwrap(), start["character"].as_u64().unwrap())
}

#[test]
fn a_failure_is_an_error_at_its_line_until_the_test_passes() {
    let project = shop!();
    shop::break_price(&project);
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.execute("tctx.run", json!([]));
    let diagnostics = editor.await_diagnostics(TESTS, |all| !all.is_empty());
    let [failure] = items(&diagnostics) else { panic!("expected one failure: {diagnostics:#}") };
    assert_eq!(start(failure), (4, 4));
    assert_eq!((&failure["source"], &failure["severity"]), (&json!("tctx"), &json!(1)));
    assert_contains(text(&failure["message"]), "assert 6 == 4");

    shop::mend_price(&project);
    project.run(&[]).passes();
    editor.await_diagnostics(TESTS, <[Value]>::is_empty);
}

#[test]
fn a_cached_failure_is_shown_to_a_new_editor_and_moves_with_its_line() {
    let project = shop!();
    shop::break_price(&project);
    project.run(&[]).fails();
    project.tctx(&["daemon", "stop"]).exits(0);
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.await_diagnostics(TESTS, |all| all.iter().any(|failure| start(failure) == (4, 4)));
    editor.edit(TESTS, (2, 0), (2, 0), "# One.\n# Two.\n");
    editor.await_diagnostics(TESTS, |all| all.len() == 1 && start(&all[0]) == (6, 4));
}

#[test]
fn a_collection_error_is_shown_in_its_file() {
    let project = shop!();
    project.replace(TESTS, "import total\n", "import total\nimport a_module_that_is_nowhere\n");
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.execute("tctx.run", json!([]));
    let diagnostics = editor.await_diagnostics(TESTS, |all| !all.is_empty());
    assert_eq!(start(&diagnostics[0]), (1, 0));
    assert_contains(text(&diagnostics[0]["message"]), "a_module_that_is_nowhere");
}

#[test]
fn an_unsaved_buffer_is_linted_with_utf_16_columns() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    let label = "src/shop/label.py";
    let mut editor = Editor::connect(&project);
    editor.open(label);
    editor.edit(label, (1, 20), (1, 24), "nmae");
    let diagnostics = editor.await_diagnostics(label, |all| !all.is_empty());
    let finding = row(&diagnostics, "code", "F821");
    assert_eq!(finding["range"], range((1, 20), (1, 24)));
    assert_eq!(text(&finding["source"]).to_lowercase(), "ruff");
    assert_eq!(project.json(&["lint"])["ok"], true, "the terminal lints what is on disk");

    editor.edit(label, (1, 20), (1, 24), "name");
    editor.await_diagnostics(label, <[Value]>::is_empty);
}

#[test]
fn findings_and_failures_share_a_file_and_follow_ruff_s_settings() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    project.append(TESTS, "import json\n");
    shop::break_price(&project);
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.execute("tctx.run", json!([]));
    editor.await_diagnostics(TESTS, |all| all.len() == 2);

    project.append("ruff.toml", "ignore = ['F401']\n");
    assert_eq!(editor.await_diagnostics(TESTS, |all| all.len() == 1)[0]["source"], "tctx");
}

#[test]
fn a_code_action_carries_ruff_s_fix() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    let mut editor = Editor::connect(&project);
    editor.open(PRICE);
    editor.edit(PRICE, (2, 0), (2, 0), "PAIR = '🛒', f'plain'\n");
    let diagnostics = editor.await_diagnostics(PRICE, |all| !all.is_empty());
    let finding = row(&diagnostics, "code", "F541");

    let document = editor.document(PRICE);
    let mut actions_at = |range: &Value, diagnostics: Value| {
        let parameters = json!({"textDocument": document, "range": range, "context": {"diagnostics": diagnostics}});
        editor.request("textDocument/codeAction", parameters)
    };
    let actions = actions_at(&finding["range"], json!([finding]));
    let edit = &row(&actions, "kind", "quickfix")["edit"];
    let edits = edit["changes"].get(project.uri(PRICE)).unwrap_or(&edit["documentChanges"][0]["edits"]);
    assert_eq!(*edits, json!([{"range": range((2, 13), (2, 21)), "newText": "'plain'"}]));

    let elsewhere = actions_at(&range((0, 0), (0, 0)), json!([]));
    assert!(elsewhere.as_array().into_iter().flatten().all(|action| action["kind"] != "quickfix"), "{elsewhere:#}");
}
