//! The lens and the hover of a function, which speak of the tests that reach it.

use serde_json::json;

use crate::harness::{Editor, Tool, assert_contains, column};
use crate::symbols::depot;

const PARCELS: &str = "src/depot/parcels.py";
const UNREACHED: &str = "no test reaches this function";

/// Waits until the lens on a line has this title.
#[track_caller]
fn await_title(editor: &mut Editor, file: &str, line: u64, title: &str) {
    while let lenses = editor.function_lenses(file)
        && !lenses.iter().any(|lens| lens.line == line && lens.title == title)
    {
        editor.await_refresh(&format!("{title} on line {line} of {file}, which has {lenses:?}"));
    }
}

fn titles(editor: &mut Editor, file: &str) -> Vec<String> {
    editor.function_lenses(file).iter().map(|lens| format!("{} {}", lens.line, lens.title)).collect()
}

#[test]
fn a_lens_counts_and_runs_the_tests_of_its_function() {
    let project = depot("python").with_venv(&require!(Tool::Pytest8));
    let mut editor = Editor::connect(&project);
    editor.open(PARCELS);
    let before = ["6 ○ 4 tests", "9 ○ 2 tests", "12 ○ 1 test", "17 ○ 2 tests", "21 ○ 3 tests", "26 ○ 2 tests"];
    assert_eq!(titles(&mut editor, PARCELS), before);
    let cost = editor.function_lenses(PARCELS).remove(1).command;
    editor.execute(cost["command"].as_str().unwrap(), cost["arguments"].clone());
    await_title(&mut editor, PARCELS, 9, "✓ 2 tests");
    await_title(&mut editor, PARCELS, 21, "○ 2 of 3 tests");

    // Only a run shows that `test_asked` gets there.
    project.tctx(&["run"]).exits(0);
    await_title(&mut editor, PARCELS, 9, "✓ 3 tests");
    let saved = project.read(PARCELS);
    editor.set_text(PARCELS, &format!("def fresh(): ...\n{}", saved.replace("* 3", "* 4")));
    await_title(&mut editor, PARCELS, 0, "no test reaches this function until it is saved");
    editor.set_text(PARCELS, &format!("# A comment.\n{}", saved.replace("* 3", "* 4")));
    await_title(&mut editor, PARCELS, 10, "○ 3 tests");
    await_title(&mut editor, PARCELS, 22, "○ 1 of 3 tests");
    editor.set_text(PARCELS, &saved);
    await_title(&mut editor, PARCELS, 9, "✓ 3 tests");

    project.replace("tests/test_parcels.py", "bill(Parcel(1)) == 9", "bill(Parcel(1)) == 8");
    let report = editor.execute("tctx.run", json!([{"functions": [format!("{PARCELS}::bill")]}]));
    assert_eq!(column(&report["tests"], "name"), ["TestLetter::test_is_billed", "test_letter", "test_parcel"]);
    await_title(&mut editor, PARCELS, 21, "✗ 1 of 3 tests");
    let hover = editor.hover(PARCELS, 21, 5);
    assert_contains(&hover, r"3 tests reach `bill`:\n\n- ✗ `tests/test_parcels.py::test_parcel`\n- ✓ ");
    assert_eq!(editor.hover(PARCELS, 22, 5), "");

    let weights = "src/depot/weights.py";
    await_title(&mut editor, weights, 7, UNREACHED);
    assert_contains(&editor.hover(weights, 7, 5), "No test reaches `unused`.");
    let refusal = editor.execute("tctx.run", json!([{"functions": [format!("{weights}::unused")]}]));
    assert_eq!(refusal["error"]["code"], "rejected_target");
    assert!(editor.function_lenses("tests/test_parcels.py").is_empty());
}

#[test]
fn a_lens_runs_javascript_tests_whatever_their_titles() {
    let Some(project) = depot("js").with_node(&[Tool::Vitest4]) else { return };
    let (file, mut editor) = ("src/weights.ts", Editor::connect(&project));
    project.replace(file, "+ 2", "+ 3");
    let report = editor.execute("tctx.run", json!([{"functions": [format!("{file}::gross")]}]));
    assert_eq!(column(&report["tests"], "name"), ["bills a parcel", "freight > isn't (too) dear", "weighs"]);
    await_title(&mut editor, file, 0, "✗ 3 of 3 tests");
    let tests = editor.execute("tctx.affected", json!([{"symbols": ["Parcel.cost"]}]))["tests"].take();
    assert_eq!((column(&tests, "name"), &tests[0]["observed"]), (vec!["bills a parcel"], &json!(true)));
}

#[test]
fn every_language_has_them_before_any_run() {
    for (language, file, expected) in [
        ("js", "src/weights.ts", ["0 ○ 3 tests".into(), format!("4 {UNREACHED}")]),
        ("go", "go-weights/weights.go", ["4 ○ 2 tests".into(), format!("6 {UNREACHED}")]),
        ("rust", "src/incomes.rs", ["0 ○ 1 test".into(), format!("4 {UNREACHED}")]),
    ] {
        let project = depot(language);
        let mut editor = Editor::connect(&project);
        assert_eq!(titles(&mut editor, file), expected);
        let report = editor.execute("tctx.affected", json!([{"symbols": [file], "no_mocks": true}]));
        assert_eq!(report["symbols"][0]["file"], file);
    }
}

#[test]
fn the_project_or_the_editor_can_turn_them_off() {
    let project = depot("python");
    let (mut editor, mut declining) = (Editor::connect(&project), Editor::spawn(&project));
    declining.initialize(json!({"functionLenses": false}));
    assert_eq!(editor.function_lenses(PARCELS).len(), 6);
    assert!(declining.function_lenses(PARCELS).is_empty());
    project.write("tctx.toml", "[editor]\nfunction-lenses = false\n");
    assert!(editor.function_lenses(PARCELS).is_empty());
    assert_eq!(editor.hover(PARCELS, 21, 5), "");
    assert!(!editor.lenses("tests/test_parcels.py").is_empty());
}
