//! The connection's life, and messages that break the protocol.

use serde_json::{Value, json};

use crate::harness::{Editor, NONE};

const TESTS: &str = "tests/test_price.py";

#[test]
fn the_server_offers_incremental_sync_and_ends_at_exit() {
    let project = shop!();
    let mut editor = Editor::spawn(&project);
    let answer = editor.initialize(Value::Null);
    assert_eq!(answer["serverInfo"]["name"], "tctx");
    let capabilities = &answer["capabilities"];
    assert_eq!(capabilities["textDocumentSync"]["change"], 2);
    assert!(capabilities["positionEncoding"].as_str().is_none_or(|encoding| encoding == "utf-16"));
    for provider in ["codeLensProvider", "hoverProvider", "codeActionProvider"] {
        assert!(!capabilities[provider].is_null(), "{provider}");
    }
    let daemon = editor.execute("tctx.status", json!([]))["pid"].take();

    assert_eq!(editor.request("shutdown", Value::Null), Value::Null);
    editor.send_body(br#"{"jsonrpc": "2.0", "method": "exit"}"#);
    assert_eq!(editor.exit_code(), Some(0));
    assert_eq!(project.json(&["status"])["pid"], daemon);
}

#[test]
fn the_root_is_the_editor_s_and_not_the_folder_that_it_started_in() {
    let project = shop!();
    let mut editor = Editor::spawn_in(&project, &project.outside("home"));
    editor.initialize(Value::Null);
    assert_eq!(editor.execute("tctx.status", json!([]))["root"], project.root.to_str().unwrap());
}

#[test]
fn lenses_that_were_asked_for_at_once_are_refreshed() {
    let project = shop!().warm();
    project.tctx(&["daemon", "stop"]).exits(0);
    let mut editor = Editor::spawn(&project);
    editor.initialize(Value::Null);
    editor.open(TESTS);
    editor.await_marks(TESTS, "✓✓");
}

#[test]
fn a_malformed_message_gets_an_error_and_the_connection_lives() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    editor.open(TESTS);
    let bodies: [&[u8]; 6] = [b"{not json", b"", b"\"\xff\xfe\"", b"[]", b"42", br#"{"jsonrpc": "2.0", "method": 7}"#];
    for body in bodies {
        editor.send_body(body);
        let answer = editor.wait_for("an error", |message| message.get("error").is_some());
        assert!(matches!(answer["error"]["code"].as_i64(), Some(-32700 | -32600)), "{answer}");
        editor.await_marks(TESTS, "✓✓");
    }
    project.run(&[]).executes(&NONE);
}

#[test]
fn headers_may_have_any_case_and_a_message_may_come_in_pieces() {
    let project = shop!();
    let mut editor = Editor::connect(&project);
    let body =
        r#"{"jsonrpc": "2.0", "id": 900, "method": "workspace/executeCommand", "params": {"command": "tctx.status"}}"#;
    let message = format!("content-type: application/vscode-jsonrpc\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    for piece in message.as_bytes().chunks(7) {
        editor.send_bytes(piece);
    }
    assert_eq!(editor.response(900)["result"]["version"], 1);
}

#[test]
fn a_wrong_request_gets_the_protocol_s_error() {
    let project = shop!();
    let mut editor = Editor::connect(&project);
    let cases = [("no/suchMethod", json!({}), -32601), ("textDocument/hover", json!({"position": "here"}), -32602)];
    for (method, parameters, code) in cases {
        let id = editor.ask(method, parameters);
        assert_eq!(editor.response(id)["error"]["code"], code, "{method}");
    }
    let id = editor.ask("workspace/executeCommand", json!({"command": "tctx.frobnicate"}));
    let response = editor.response(id);
    assert!(response["error"].is_object() || response["result"]["error"]["code"] == "invalid_request", "{response}");
}

#[test]
fn impossible_edits_and_foreign_documents_do_no_harm() {
    let project = shop!().warm();
    let mut editor = Editor::connect(&project);
    editor.edit("tests/test_label.py", (0, 0), (0, 0), "never opened");
    editor.close("tests/test_cart.py");
    for uri in ["untitled:Untitled-1".to_owned(), format!("file://{}", project.outside("test_far.py").display())] {
        let document = json!({"uri": uri, "languageId": "python", "version": 0, "text": "def test_far(): pass\n"});
        editor.notify("textDocument/didOpen", json!({"textDocument": document}));
        let lenses = editor.request("textDocument/codeLens", json!({"textDocument": {"uri": uri}}));
        assert!(lenses.as_array().is_none_or(Vec::is_empty), "{lenses}");
    }

    editor.open(TESTS);
    editor.edit(TESTS, (900, 900), (901, 0), "🛒");
    editor.edit(TESTS, (9, 1), (9, 1), "inside a surrogate pair");
    editor.edit(TESTS, (4, 9), (0, 0), "backwards");
    assert_eq!(editor.hover(TESTS, 5000, 5000), "");
    editor.set_text(TESTS, &project.read(TESTS));
    editor.await_marks(TESTS, "✓✓");
}

#[test]
fn a_client_that_loses_the_framing_harms_no_other() {
    let project = shop!().warm();
    let mut bystander = Editor::connect(&project);
    bystander.open(TESTS);
    let daemon = bystander.execute("tctx.status", json!([]))["pid"].take();
    for garbage in ["Content-Length: 18446744073709551615\r\n\r\n{", "Content-Length: many\r\n\r\n", "hello\r\n\r\n"] {
        let mut editor = Editor::connect(&project);
        editor.send_bytes(garbage.as_bytes());
        editor.hang_up();
        editor.exit_code();
    }
    bystander.await_marks(TESTS, "✓✓");
    assert_eq!(project.json(&["status"])["pid"], daemon);
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_costs_one_request() {
    let project = shop!().warm();
    let (mut editor, daemon) = (Editor::connect(&project), project.daemon());
    let request = editor.ask("workspace/executeCommand", json!({"command": "tctx.panic"}));
    assert_eq!(editor.response(request)["error"]["code"], -32603);
    assert_eq!(editor.execute("tctx.run", json!([]))["mode"], "instant_cache_hit");
    assert_eq!(project.daemon(), daemon);
}
