//! Go in an editor, and in the background.

use serde_json::json;

use crate::go::{add_tests, shop};
use crate::harness::{Editor, NONE, assert_contains, text};

const TESTS: &str = "price/price_test.go";
const PRICE: &str = "price/price.go";

#[test]
fn lenses_and_diagnostics_follow_runs_and_buffers() {
    let Some(project) = shop() else { return };
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    editor.open(PRICE);
    let lenses = editor.lenses(TESTS);
    assert_eq!(lenses.iter().map(|lens| lens.line).collect::<Vec<_>>(), [0, 7, 20, 24]);
    assert!(editor.lenses(PRICE).is_empty());
    editor.execute("tctx.run", lenses[1].command["arguments"].clone());
    editor.await_marks(TESTS, "✓○○");
    editor.execute("tctx.run", json!([]));
    editor.await_marks(TESTS, "✓–✓");
    let function = editor.function_lenses(PRICE).remove(0);
    assert!(function.title.starts_with('✓'), "{function:?}");
    let functions = &function.command["arguments"][0]["functions"];
    assert_eq!(editor.execute("tctx.run", json!([{"functions": functions}]))["mode"], "instant_cache_hit");

    let saved = project.read(PRICE);
    editor.set_text(PRICE, &saved.replace("* 2", "* 3"));
    editor.await_marks(TESTS, "○–○");
    editor.set_text(PRICE, &format!("// A comment.\n{saved}"));
    editor.await_marks(TESTS, "✓–✓");
    editor.close(PRICE);

    project.replace(PRICE, "* 2", "* 3");
    project.run(&[]).fails();
    editor.await_marks(TESTS, "✗–✓");
    editor.await_diagnostics(TESTS, |all| all.iter().any(|it| it["range"]["start"]["line"] == 15));

    project.replace(PRICE, "* 3", "* fee");
    project.run(&[]).fails();
    editor.open(PRICE);
    let diagnostics = editor.await_diagnostics(PRICE, |all| all.iter().any(|it| it["source"] == "tctx"));
    assert_eq!(diagnostics[0]["range"]["start"], json!({"line": 2, "character": 39}));
    assert_contains(text(&diagnostics[0]["message"]), "undefined: fee");
}

#[test]
fn a_save_runs_what_it_reaches_at_low_priority() {
    let Some(project) = shop() else { return };
    let project = project.live();
    project.replace(PRICE, "net * 2", "net + net");
    project.settle();
    project.run(&[]).passes().executes(&NONE);

    let code = r#"func TestNiceness(t *testing.T) {
        status, _ := os.ReadFile("/proc/self/stat")
        os.WriteFile(os.Getenv("E2E_SIDE") + "/status", status, 0o600)
    }"#;
    add_tests(&project, "extra/extra_test.go", code);
    project.settle();
    if cfg!(target_os = "linux") {
        let niceness: i32 = project.read("../side/status").split(' ').nth(18).unwrap().parse().unwrap();
        assert!(niceness >= 10, "{niceness}");
    }
}
