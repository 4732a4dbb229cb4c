//! Until a root is trusted, tctx only parses it.

use serde_json::{Value, json};

use crate::harness::{Editor, Project, Tool, assert_contains, execute, shop};

/// A project in which every program that tctx might start leaves a mark.
fn project_with_tripwires() -> Project {
    let project = Project::new("shop");
    let mark = format!("echo \"$0 $*\" >> '{}'\nexit 1", project.outside("side/tripped").display());
    for program in [".venv/bin/python", ".venv/bin/python3", ".venv/bin/pytest", ".venv/bin/ruff", "tools/program"] {
        project.write_script(program, &mark);
    }
    project.write(".venv/pyvenv.cfg", "version = 3.12.0\n");
    shop::break_price(&project);
    project
}

fn tripped(project: &Project) -> String {
    std::fs::read_to_string(project.outside("side/tripped")).unwrap_or_default()
}

fn is_trusted(project: &Project) -> bool {
    project.json(&["status"])["trusted"] == true
}

fn use_every_passive_command(project: &Project) {
    let commands = "status, sync, affected, graph src/shop/price.py, explain, run --dry-run, invalidate, workspaces";
    for command in commands.split(", ") {
        project.tctx(&command.split(' ').collect::<Vec<_>>()).exits(0);
    }
    assert_contains(&project.tctx(&["doctor"]).stdout, "tctx register");
    for command in ["lint", "ruff"] {
        assert_contains(&project.error(&[command], "untrusted_root"), "tctx register");
    }
    assert!(!is_trusted(project));
    assert_eq!(tripped(project), "");
}

#[test]
fn no_command_but_run_executes_anything_from_an_untrusted_root() {
    let project = project_with_tripwires();
    use_every_passive_command(&project);
    project.write("tctx.toml", "[python]\ninterpreter = 'tools/program'\n");
    use_every_passive_command(&project);

    project.tctx(&["run"]).exits(2);
    assert_contains(&tripped(&project), "tools/program");
}

#[test]
fn git_is_not_allowed_to_execute_anything_from_an_untrusted_root_either() {
    let project = project_with_tripwires();
    project.git(&["config", "core.fsmonitor", project.path("tools/program").to_str().unwrap()]);
    use_every_passive_command(&project);

    execute(project.command("git").arg("status"));
    assert_contains(&tripped(&project), "tools/program");
}

#[test]
fn an_editor_gets_lenses_in_an_untrusted_root_and_may_decline_to_trust_it() {
    let project = project_with_tripwires();
    let mut editor = Editor::connect(&project);
    editor.open("tests/test_price.py");
    let offer = await_offer(&mut editor);
    editor.reply(&offer, &Value::Null);
    editor.await_marks("tests/test_price.py", "○○");
    editor.edit("tests/test_price.py", (0, 0), (0, 0), "import json\n");
    editor.saved("tests/test_price.py");
    editor.hover("tests/test_price.py", 4, 6);

    assert_eq!(editor.execute("tctx.lint", json!([]))["error"]["code"], "untrusted_root");
    assert!(!is_trusted(&project));
    assert_eq!(tripped(&project), "");
}

#[test]
fn accepting_the_offer_trusts_the_root_and_brings_lint() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    project.tctx(&["unregister"]).exits(0);
    project.append("src/shop/price.py", "import json\n");
    let mut editor = Editor::connect(&project);
    editor.open("src/shop/price.py");
    let offer = await_offer(&mut editor);
    assert_eq!(offer["params"]["actions"][0]["title"], "Trust");
    editor.reply(&offer, &offer["params"]["actions"][0]);

    editor.await_diagnostics("src/shop/price.py", |all| all.iter().any(|finding| finding["code"] == "F401"));
    assert!(is_trusted(&project));
    assert!(project.take_journal().tests.is_empty());
}

#[test]
fn an_editor_is_not_asked_about_a_trusted_root() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    editor.open("tests/test_price.py");
    editor.await_marks("tests/test_price.py", "✓✓");
    assert!(editor.received("window/showMessageRequest").is_empty());
}

#[test]
fn running_tests_or_registering_gives_trust_and_unregistering_takes_it() {
    let project = shop!();
    assert!(!is_trusted(&project));
    project.run(&["-k", "zero"]).passes();
    assert!(is_trusted(&project));
    project.tctx(&["unregister"]).exits(0);
    assert!(!is_trusted(&project));
    project.error(&["lint"], "untrusted_root");
    project.tctx(&["register"]).exits(0);
    assert!(is_trusted(&project));
}

#[test]
fn trust_does_not_spread_to_another_work_tree() {
    let project = shop!().warm();
    let other = project.sibling("other");
    project.git(&["worktree", "add", "--quiet", "--detach", other.root.to_str().unwrap()]);
    assert!(!is_trusted(&other));
}

fn await_offer(editor: &mut Editor) -> Value {
    editor.wait_for("the offer to trust", |message| message["method"] == "window/showMessageRequest")
}
