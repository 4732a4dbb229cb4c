//! What terminal editors use, in the cases that their own tests cannot bring about.

use serde_json::{Value, json};

use crate::harness::{Editor, Gate, Project, assert_contains, items, text};

const TESTS: &str = "tests/test_price.py";

/// Returns the commands that it is told of.
fn pose_as_helix(editor: &mut Editor, project: &Project) -> Vec<String> {
    let parameters =
        json!({"clientInfo": {"name": "helix"}, "rootUri": project.uri(""), "capabilities": {"textDocument": {}}});
    let answer = editor.request("initialize", parameters);
    editor.notify("initialized", json!({}));
    items(&answer["capabilities"]["executeCommandProvider"]["commands"]).iter().map(|it| text(it).into()).collect()
}

#[test]
fn helix_is_shown_the_outcome_of_every_command_in_its_picker() {
    let project = shop!().warm();
    let mut editor = Editor::spawn(&project);
    let commands = pose_as_helix(&mut editor, &project);
    assert!(commands.len() > 20, "{commands:?}");
    editor.open(TESTS);
    for command in commands {
        assert_eq!(editor.execute(&command, json!([])), Value::Null);
        let is_shown = |it: &Value| it["method"] == "window/showMessage" || it["method"] == "window/showDocument";
        let shown = editor.wait_for(&command, is_shown)["params"].take();
        let words = match shown["uri"].as_str() {
            Some(uri) => std::fs::read_to_string(uri.strip_prefix("file://").unwrap()).unwrap(),
            None => text(&shown["message"]).into(),
        };
        assert!(!words.contains("cannot") && !words.contains("\"version\""), "{command}: {words}");
    }
}

#[test]
fn each_version_of_a_document_gets_its_diagnostics_since_helix_drops_older_ones() {
    let project = shop!();
    let mut editor = Editor::spawn(&project);
    pose_as_helix(&mut editor, &project);
    editor.open(TESTS);
    let first = editor.await_diagnostics(TESTS, |hints| hints.len() == 2);
    editor.edit(TESTS, (9, 0), (9, 0), "# A comment.\n");
    let again = editor.wait_for("the new version's", |message| message["params"]["version"].as_u64() > Some(0));
    assert_eq!(again["params"]["diagnostics"], first);
}

#[test]
fn a_client_with_lenses_is_told_of_no_shortcut_and_bad_arguments_are_refused() {
    let project = shop!();
    let mut editor = Editor::spawn(&project);
    let commands = editor.initialize(Value::Null)["capabilities"]["executeCommandProvider"]["commands"].take();
    assert!(!items(&commands).contains(&json!("tctx.runAll")), "{commands}");
    for arguments in [json!([7]), json!([TESTS, 0]), json!([TESTS, -1]), json!([{}]), json!(["a", "b", "c"])] {
        assert_contains(text(&editor.execute("tctx.runNearest", arguments)["error"]["message"]), "a file and a line");
    }

    // A repository with no commit has affected tests too.
    project.git(&["update-ref", "-d", "HEAD"]);
    assert_eq!(editor.execute("tctx.run", json!([{"since": "HEAD"}]))["summary"]["passed"], 7);
}

#[test]
fn a_request_that_a_dead_daemon_owes_gets_an_error_and_the_session_goes_on() {
    let project = shop!();
    let gate = Gate::install(&project, "test_held.py");
    let mut editor = Editor::spawn(&project);
    editor.initialize(json!({"reconnect": true}));
    let id = editor.ask("workspace/executeCommand", json!({"command": "tctx.run", "workDoneToken": "run"}));
    let held = gate.arrival();
    rustix::process::kill_process(project.daemon(), rustix::process::Signal::KILL).unwrap();
    assert_contains(text(&editor.response(id)["error"]["message"]), "the daemon has stopped");
    editor.wait_for("the run's end", |it| it["params"]["token"] == "run" && it["params"]["value"]["kind"] == "end");
    held.release_if_alive();

    // What an editor asks by itself starts no daemon.
    assert!(editor.lenses(TESTS).is_empty());
    assert_eq!(project.json(&["workspaces"])["workspaces"][0]["running"], false);

    // A start that fails says why, and may be tried again.
    std::fs::rename(&project.root, project.outside("moved")).unwrap();
    let id = editor.ask("workspace/executeCommand", json!({"command": "tctx.status"}));
    let refusal = editor.response(id);
    std::fs::rename(project.outside("moved"), &project.root).unwrap();
    assert_contains(text(&refusal["error"]["message"]), "as the root");
    assert_eq!(editor.execute("tctx.status", json!([]))["trusted"], true);

    editor.request("shutdown", Value::Null);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.exit_code(), Some(0));
}
