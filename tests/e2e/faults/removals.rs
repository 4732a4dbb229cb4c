//! The root, the state folder, the binary or the toolchain goes or changes under a running daemon.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::runners::Runner;
use super::runners::Step::CheckPrice;
use super::{Watched, is_full};
use crate::harness::{Editor, NONE, Tool, await_exit, binary, execute, shop};

#[test]
fn a_root_that_is_deleted_or_replaced() {
    let outer = Watched(shop!());
    let project = Watched(outer.clone_as("above/root").with_venv(&require!(Tool::Pytest8)).warm());
    let daemon = project.daemon();
    let mut editor = Editor::connect(&project);
    let mut clone_again = |remove: &dyn Fn()| {
        remove();
        outer.git(&["clone", "--quiet", ".", project.root.to_str().unwrap()]);
        std::os::unix::fs::symlink(require!(Tool::Pytest8), project.path(".venv")).unwrap();
        shop::break_price(&project);
        assert_eq!(project.run(&["--no-rerun-failed"]).fails().failed(), shop::BROKEN_BY_PRICE);
        shop::mend_price(&project);
        project.run(&[]).passes().executes(&NONE);
        assert_eq!(editor.execute("tctx.status", json!([]))["pid"], daemon.as_raw_nonzero().get());
    };
    clone_again(&|| fs::rename(outer.outside("above"), outer.outside("moved")).unwrap());
    clone_again(&|| fs::remove_dir_all(&project.root).unwrap());

    // The editor keeps it from leaving by itself.
    fs::remove_dir_all(&project.root).unwrap();
    assert_eq!(outer.json(&["daemon", "stop", "--all"])["stopped"], true);
    await_exit(daemon);
    drop(editor);
    outer.await_none(|_| true);
    fs::create_dir(&project.root).unwrap();
}

#[test]
fn a_daemon_leaves_when_its_root_or_its_state_is_gone() {
    let project = Watched(shop!());
    let other = project.clone_as("other");
    let rootless = other.daemon();
    fs::remove_dir_all(&other.root).unwrap();
    await_exit(rootless);
    fs::create_dir(&other.root).unwrap();

    let first = project.daemon();
    fs::remove_dir_all(project.outside("state")).unwrap();
    let second = project.daemon();
    await_exit(first);
    assert_eq!(project.daemon(), second);
    project.stop();

    let (mut project, long) = (project, "long".repeat(20));
    project.0.set_variable("TCTX_HOME", project.outside(&long));
    let homeless = project.daemon();
    fs::remove_dir_all(project.outside(&long)).unwrap();
    await_exit(homeless);
}

#[test]
fn a_binary_that_is_replaced_under_a_daemon_with_a_warm_runner() {
    let project = Watched(shop!());
    let own = project.outside("bin/tctx");
    let install = || {
        // A file that this process had open for writing could not be executed while another test forks.
        execute(project.command("cp").arg("--remove-destination").arg(binary()).arg(&own)).exits(0);
    };
    let run = || crate::harness::Report::unchecked(execute(project.command(&own).args(["run", "--json"])).json());
    install();
    run().passes();
    let before = project.processes();
    let mut agent = project.command(&own).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (agent.stdin.take().unwrap(), BufReader::new(agent.stdout.take().unwrap()).lines());
    let mut ask = |id: u32, method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let client = json!({"name": "test", "version": "1"});
    ask(1, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    install();
    let answer = ask(2, "tools/call", json!({"name": "test_status", "arguments": {}}));
    assert!(answer["content"].is_array() && answer["isError"] != true, "{answer}");
    drop(input);
    agent.wait().unwrap();
    run().passes().executes(&NONE);
    before.iter().for_each(|process| await_exit(process.id));
    shop::break_price(&project);
    assert_eq!(run().failed(), shop::BROKEN_BY_PRICE);
    project.stop();
}

/// `interpreters` and `warm` have more for Python.
#[test]
fn a_toolchain_that_is_upgraded_in_place() {
    let Some(project) = Runner::Node.project() else { return };
    let code = "require('node:test').test('is old', () => require('node:assert').ok(process.version < 'v24'));";
    project.write("age.test.js", code);
    project.run(&[]).passes();
    fs::remove_file(project.outside("bin/node")).unwrap();
    project.provide(&require!(Tool::NewNode).join("bin/node"));
    assert_eq!(project.run(&[]).failed(), ["is old"]);
    project.stop();

    let Some(project) = is_full().then(|| Runner::Pytest.project()).flatten() else { return };
    Runner::Pytest.write_tests(&project, &[("price", &[CheckPrice])]);
    project.run(&[]).passes();
    let parent = project.warm_parent().unwrap();
    project.delete(".venv");
    std::os::unix::fs::symlink(require!(Tool::Pytest9), project.path(".venv")).unwrap();
    project.run(&[]).passes().executes(&["test_price"]);
    await_exit(parent);
    project.stop();
}
