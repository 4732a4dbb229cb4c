//! Lenses and hover, as buffers and files change.

use serde_json::json;

use crate::harness::{Editor, Gate, Lens, NONE, assert_contains, range, shop};

const TESTS: &str = "tests/test_price.py";
const PRICE: &str = "src/shop/price.py";

fn click(editor: &mut Editor, lens: &Lens) {
    editor.execute(lens.command["command"].as_str().unwrap(), lens.command["arguments"].clone());
}

/// Changes `net * 2` in the buffer of `price.py`.
fn set_factor(editor: &mut Editor, factor: &str) {
    editor.edit(PRICE, (1, 17), (1, 18), factor);
}

#[test]
fn each_test_has_a_lens_and_so_has_the_file() {
    let project = shop!();
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.open(PRICE);
    let lenses = editor.lenses(TESTS);
    assert_eq!(lenses.iter().map(|lens| lens.line).collect::<Vec<_>>(), [0, 3, 7]);
    assert_contains(&lenses[0].title, "2 tests");
    assert!(lenses.iter().all(|lens| lens.title.starts_with('○') && lens.command["command"] == "tctx.run"));
    assert_eq!(lenses[0].command["arguments"], json!([{"targets": [TESTS], "wait": false}]));
    assert_eq!(lenses[2].command["arguments"], json!([{"targets": ["tests/test_price.py::test_zero"], "wait": false}]));
    assert!(editor.lenses(PRICE).is_empty());
}

#[test]
fn a_lens_runs_its_test_and_shows_the_result() {
    let project = shop!();
    shop::break_price(&project);
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    let lenses = editor.lenses(TESTS);
    click(&mut editor, &lenses[2]);
    let passed = editor.await_marks(TESTS, "○✓").remove(1);
    assert!(passed.title.contains(|c: char| c.is_ascii_digit()), "no duration in {passed:?}");
    assert_eq!(project.take_journal().tests, ["tests/test_price.py::test_zero"]);

    click(&mut editor, &lenses[0]);
    editor.await_marks(TESTS, "✗✓");
    assert_eq!(project.take_journal().tests, ["tests/test_price.py::test_total"]);
}

#[test]
fn a_lens_answers_at_once_and_shows_that_its_test_is_running() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    let mut editor = Editor::connect(&project);
    let file = "tests/test_z_gated.py";
    editor.open(file);
    let lenses = editor.await_marks(file, "○");
    click(&mut editor, &lenses[0]);
    let held = gate.arrival();
    editor.await_marks(file, "↻");
    gate.open();
    held.release();
    editor.await_marks(file, "✓");
}

#[test]
fn a_run_in_the_terminal_updates_the_lenses() {
    let project = shop!();
    shop::break_price(&project);
    project.replace("tests/test_label.py", "mark.slow", "mark.skip");
    let mut editor = Editor::connect(&project);
    for file in ["tests/test_label.py", "tests/test_cart.py"] {
        editor.open(file);
    }
    editor.await_marks("tests/test_label.py", "○○");
    project.run(&[]).fails();
    editor.await_refresh("the terminal's run");
    editor.await_marks("tests/test_label.py", "✓–");
    // One lens stands for all the parameters, and the worst result wins.
    editor.await_marks("tests/test_cart.py", "✗");
}

#[test]
fn an_unsaved_edit_makes_tests_stale_and_undoing_it_restores_them() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    for file in [TESTS, PRICE, "tests/test_cart.py", "tests/test_label.py"] {
        editor.open(file);
    }
    editor.await_marks(TESTS, "✓✓");
    set_factor(&mut editor, "3");
    editor.await_refresh("the edit");
    editor.await_marks(TESTS, "○○");
    editor.await_marks("tests/test_cart.py", "○");
    editor.await_marks("tests/test_label.py", "✓✓");
    project.run(&[]).passes().executes(&NONE);

    set_factor(&mut editor, "2");
    editor.await_marks(TESTS, "✓✓");
    set_factor(&mut editor, "(");
    editor.await_marks(TESTS, "○○");
    editor.close(PRICE);
    editor.await_marks(TESTS, "✓✓");
}

#[test]
fn a_buffer_that_lags_behind_its_file_brings_no_pass_back() {
    let project = shop!().warm();
    let (mut editor, old) = (Editor::connect(&project), project.read(PRICE));
    editor.open(TESTS);
    editor.open(PRICE);
    // A reload.
    project.append(PRICE, "# note\n");
    editor.set_text(PRICE, &project.read(PRICE));
    editor.await_marks(TESTS, "✓✓");
    shop::break_price(&project);
    project.run(&[]).fails();
    editor.await_marks(TESTS, "✗✓");

    // As after a restart of the server.
    editor.close(PRICE);
    let document = json!({"uri": project.uri(PRICE), "languageId": "python", "version": 0, "text": old});
    editor.notify("textDocument/didOpen", json!({"textDocument": document}));
    editor.await_marks(TESTS, "○○");
}

#[test]
fn an_edit_withdraws_the_passes_of_a_run_in_flight() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    let mut editor = Editor::spawn(&project);
    editor.initialize(json!({"overview": true}));
    editor.open(TESTS);
    editor.open(PRICE);
    editor.execute("tctx.run", json!([{"all": true, "wait": false}]));
    let held = gate.arrival();
    editor.await_marks(TESTS, "✓✓");
    set_factor(&mut editor, "3");
    editor.await_marks(TESTS, "↻↻");
    set_factor(&mut editor, "2");
    editor.await_marks(TESTS, "✓✓");
    shop::break_price(&project);
    editor.await_marks(TESTS, "↻↻");

    gate.open();
    held.release();
    let message = editor.wait_for("the outcome", |message| message["method"] == "window/showMessage");
    assert_contains(message["params"]["message"].as_str().unwrap(), "but src/shop/price.py changed while it ran");
    editor.await_marks(TESTS, "○○");
}

#[test]
fn lenses_move_with_the_buffer() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.edit(TESTS, (2, 0), (2, 0), "# One.\r\n# Two.\n");
    let lines = |lenses: Vec<Lens>| lenses.iter().map(|lens| lens.line).collect::<Vec<_>>();
    assert_eq!(lines(editor.await_marks(TESTS, "✓✓")), [5, 9]);

    editor.edit(TESTS, (11, 0), (11, 0), "def test_new(): pass\n");
    let lenses = editor.lenses(TESTS);
    assert_contains(&lenses[0].title, "3 tests");
    assert!(lenses[3].line == 11 && lenses[3].title.starts_with('○'), "{lenses:?}");
}

#[test]
fn columns_count_utf_16_units_and_changes_apply_in_order() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    let (label, tests) = ("src/shop/label.py", "tests/test_label.py");
    editor.open(label);
    editor.open(tests);
    editor.set_text(label, &project.read(label).replace("+ name", "+ wrong"));
    editor.await_marks(tests, "○○");

    // The line is `    return "🛒🛒" + wrong`, and each cart is two units. Only the exact text is cached.
    let changes =
        json!([{"range": range((1, 20), (1, 25)), "text": "me"}, {"range": range((1, 20), (1, 20)), "text": "na"}]);
    editor.change(label, changes);
    editor.await_marks(tests, "✓✓");
}

#[test]
fn each_editor_has_its_own_buffers() {
    let project = shop!().warm();
    let (mut first, mut second) = (Editor::connect(&project), Editor::connect(&project));
    for editor in [&mut first, &mut second] {
        editor.open(TESTS);
        editor.open(PRICE);
    }
    set_factor(&mut first, "3");
    first.await_marks(TESTS, "○○");
    second.await_marks(TESTS, "✓✓");

    second.close(PRICE);
    second.await_marks(TESTS, "✓✓");
    first.await_marks(TESTS, "○○");
    drop(first);
    second.await_marks(TESTS, "✓✓");
}

#[test]
fn saving_leaves_tests_stale_until_they_are_run() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.open(PRICE);
    set_factor(&mut editor, "3");
    shop::break_price(&project);
    editor.saved(PRICE);
    editor.await_marks(TESTS, "○○");
    assert_eq!(editor.execute("tctx.run", json!([{"targets": [TESTS]}]))["summary"]["ran"], 2);
    editor.await_marks(TESTS, "✗✓");
}

#[test]
fn the_watcher_reports_a_change_made_outside_the_editor() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    editor.open("tests/test_motto.py");
    editor.await_marks("tests/test_motto.py", "✓");
    project.write("data/motto.txt", "stale\n");
    editor.await_refresh("the change on disk");
    editor.await_marks("tests/test_motto.py", "○");
}

#[test]
fn hover_says_why_a_test_is_cached_or_stale() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.open(PRICE);
    editor.await_marks(TESTS, "✓✓");
    assert_contains(&editor.hover(TESTS, 3, 6), "cached");
    assert_eq!(editor.hover(TESTS, 0, 6), "");

    set_factor(&mut editor, "3");
    editor.await_marks(TESTS, "○○");
    let hover = editor.hover(TESTS, 3, 6);
    assert_contains(&hover, "stale");
    assert_contains(&hover, PRICE);
}
