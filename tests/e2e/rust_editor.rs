//! Rust in an editor: lenses, diagnostics, background runs and Clippy.

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Editor, NONE, Project, Running, assert_contains, await_that, column, execute, items, row, text};
use crate::rust::{PRICE, till};

const FILE: &str = "src/price.rs";

/// If it is missing, this says that the test is skipped; in CI it fails the test.
fn has_clippy() -> bool {
    let is_there = Path::new(env!("CARGO")).with_file_name("cargo-clippy").is_file();
    if !is_there {
        let problem = "Clippy is missing; `rustup component add clippy` installs it";
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{problem}");
        std::io::stderr().write_all(format!("\nSKIPPED: {problem}\n").as_bytes()).unwrap();
    }
    is_there
}

fn without_clippy() -> Project {
    let project = till();
    project.write("tctx.toml", "[rust]\nclippy = false\n");
    project
}

fn line(diagnostic: &Value) -> &Value {
    &diagnostic["range"]["start"]["line"]
}

#[test]
fn lenses_run_tests_and_failures_and_compile_errors_are_diagnostics() {
    let project = without_clippy();
    project.replace(FILE, "net * 2", "net * 3");
    let mut editor = Editor::connect(&project);
    editor.open(FILE);
    let lenses = editor.lenses(FILE);
    assert_eq!(lenses.iter().map(|lens| lens.line).collect::<Vec<_>>(), [0, 9, 14]);
    editor.execute("tctx.run", lenses[2].command["arguments"].clone());
    editor.await_marks(FILE, "○✓");
    let function = editor.function_lenses(FILE).remove(0);
    editor.execute("tctx.run", function.command["arguments"].clone());
    editor.await_marks(FILE, "✗✓");
    assert_eq!(editor.function_lenses(FILE)[0].title, "✗ 1 of 2 tests");
    let diagnostics = editor.await_diagnostics(FILE, |all| !all.is_empty());
    assert_eq!(line(&diagnostics[0]), 10);
    assert_contains(text(&diagnostics[0]["message"]), "left: 6");

    project.replace(FILE, "net * 3", "nett * 2");
    editor.set_text(FILE, &project.read(FILE));
    editor.execute("tctx.run", json!([]));
    editor.await_diagnostics(FILE, |all| all.iter().any(|it| line(it) == 1 && text(&it["message"]).contains("E0425")));
    project.replace(FILE, "nett", "net");
    editor.set_text(FILE, &project.read(FILE));
    project.run(&[]).passes();
    editor.await_diagnostics(FILE, <[Value]>::is_empty);
    editor.await_marks(FILE, "✓✓");
    // No test uses this function, and none can run.
    let whole = project.read("src/lib.rs");
    project.append("src/lib.rs", "pub fn stray() -> u8 { \"\" }\n");
    project.run(&[]).fails();
    editor.await_marks(FILE, "○○");
    project.write("src/lib.rs", whole);
    editor.await_marks(FILE, "✓✓");
    editor.edit(FILE, (1, 10), (1, 11), "5");
    editor.await_marks(FILE, "○○");
}

#[test]
fn a_save_is_built_and_tested_in_the_background() {
    let project = without_clippy().live();
    project.replace(FILE, "net * 2", "net * 3");
    project.settle();
    assert_eq!(project.run(&["--no-rerun-failed"]).executes(&NONE).failed(), [PRICE[0]]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_background_build_gives_way_to_the_user_s_cargo() {
    let project = without_clippy();
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        let side = std::path::PathBuf::from(std::env::var("E2E_SIDE").unwrap());
        if std::fs::remove_file(side.join("hold")).is_ok() { loop { std::thread::park() } }
    }"#;
    project.write("build.rs", script);
    let project = project.live();
    std::fs::write(project.outside("side/hold"), "").unwrap();
    project.write("build.rs", script.replace("fn main() {", "fn main() { let _edited = 1;"));
    await_that("the build is held", || {
        project.background()["enabled"] == true && !project.outside("side/hold").exists()
    });

    let printed = Running::start(project.command("cargo").args(["test", "--no-run"])).finish().exits(0).stderr;
    assert_contains(&printed, "Blocking waiting for file lock");
    project.settle();
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn clippy_finds_fixes_and_follows_its_settings_beside_the_tests_build() {
    if !has_clippy() {
        return;
    }
    let project = till().warm();
    assert_eq!(
        project.json(&["lint"]),
        json!({"version": 1, "ok": true, "linters": ["clippy"], "lint": [], "fixed": []})
    );
    let clean = project.read(FILE).replace("net * 2", "/* é */ net * 2").replace('\n', "\r\n");
    project.write(FILE, clean.replace("net * 2", "return net * 2;"));
    project.replace("src/label.rs", "format!(\"<{name}>\")", "return format!(\"<{name}>\");");
    let findings = execute(&mut project.tctx_command(&["lint", "--json", FILE])).exits(1).json()["lint"].take();
    assert_eq!(column(&findings, "code"), ["clippy::needless_return"]);
    assert_eq!([&findings[0]["row"], &findings[0]["col"]], [2, 13]);

    let mut editor = Editor::connect(&project);
    editor.open(FILE);
    let diagnostics = editor.await_diagnostics(FILE, |all| !all.is_empty());
    let finding = row(&diagnostics, "code", "clippy::needless_return");
    let question = json!({"textDocument": editor.document(FILE), "range": finding["range"], "context": {"diagnostics": [finding]}});
    let actions = editor.request("textDocument/codeAction", question);
    assert!(items(&actions).iter().any(|action| text(&action["title"]).contains("remove `return`")), "{actions:#}");

    assert_eq!(project.json(&["lint", "--fix", FILE])["fixed"], json!([FILE]));
    assert_eq!(project.read(FILE), clean);
    assert_contains(&project.read("src/label.rs"), "return");

    project.run(&[]).passes();
    project.write("clippy.toml", "too-many-arguments-threshold = 0\n");
    assert_contains(&project.tctx(&["lint", FILE]).exits(1).stdout, "too_many_arguments");
    let printed = execute(project.command("cargo").args(["test", "--no-run"])).exits(0).stderr;
    assert!(!printed.contains("Compiling"), "{printed}");
    project.write("tctx.toml", "[rust]\nclippy = false\n");
    assert_eq!(project.tctx(&["lint", "--json"]).json()["lint"], json!([]));
}
