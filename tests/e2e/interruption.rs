//! What happens during a run: Ctrl-C, edits and other clients.

use std::sync::mpsc;

use crate::harness::{DEADLINE, Gate, NONE, Report, make_fifo, shop};

#[test]
fn ctrl_c_ends_the_process_tree_and_keeps_what_finished() {
    interrupt(&["run", "--json"]);
}

#[test]
fn ctrl_c_does_the_same_without_a_daemon() {
    interrupt(&["run", "--json", "--no-daemon"]);
}

fn interrupt(arguments: &[&str]) {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_process_tree.py");
    // A new test would run first.
    project.commit();
    let alive = project.outside("side/alive");
    make_fifo(&alive);
    let (sender, all_gone) = mpsc::channel();
    std::thread::spawn(move || sender.send(std::fs::read(alive)));

    let run = project.start(arguments);
    gate.arrival();
    run.interrupt();
    let report = Report::unchecked(run.finish().exits(130).json()).fails();
    assert_eq!(report["cancelled"], true);
    assert_eq!(report.named("status", "passed"), shop::ALL);
    all_gone.recv_timeout(DEADLINE).expect("pytest or one of its children is still alive").unwrap();
    project.run(&["--dry-run"]).executes(&["test_process_tree"]);
}

#[test]
fn a_source_edited_during_the_run_gets_no_result_from_it() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    let run = project.start(&["run"]);
    let held = gate.arrival();
    shop::break_price(&project);
    gate.open();
    held.release();
    run.finish();

    assert_eq!(project.run(&[]).fails().failed(), [shop::CART[1], "test_gated", "test_total"]);
}

#[test]
fn a_file_that_is_changed_and_put_back_during_the_run_voids_the_result() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    project.write("data/motto.txt", "stale\n");
    let run = project.start(&["run", "tests/test_z_gated.py"]);
    let before_reading = gate.arrival();
    project.write("data/motto.txt", "fresh\n");
    before_reading.release();
    let after_reading = gate.arrival();
    project.write("data/motto.txt", "stale\n");
    gate.open();
    after_reading.release();
    run.finish();

    project.run(&["tests/test_z_gated.py"]).fails().executes(&["test_gated"]);
}

#[test]
fn an_unrelated_edit_during_the_run_voids_nothing() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    let run = project.start(&["run"]);
    let held = gate.arrival();
    project.append("README.md", "More.\n");
    gate.open();
    held.release();
    run.finish().exits(0);

    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn other_clients_are_answered_during_a_run_and_do_not_repeat_it() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    let first = project.start(&["run"]);
    let held = gate.arrival();
    let second = project.start(&["run", "--json"]);
    assert_eq!(project.json(&["status"])["trusted"], true);
    assert_eq!(project.json(&["affected", "--file", "src/shop/label.py"])["test_files"][0], "tests/test_label.py");
    gate.open();
    held.release();

    first.finish().exits(0);
    assert_eq!(Report::unchecked(second.finish().exits(0).json()).named("status", "passed").len(), 8);
    assert_eq!(project.take_journal().tests.len(), 8);
}

#[test]
fn a_pass_is_not_kept_while_a_shared_teardown_could_still_fail_it() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    for (name, teardown) in [("bad", "raise OSError"), ("good", "pass")] {
        let fixture =
            format!("import pytest\n@pytest.fixture(scope='session')\ndef it():\n    yield\n    {teardown}\n");
        project.write(&format!("tests/test_{name}.py"), fixture + &format!("def test_{name}(it):\n    pass\n"));
    }
    for (name, is_kept) in [("bad", false), ("good", true)] {
        let file = format!("tests/test_{name}.py");
        let run = project.start(&["run", "--no-cache", &file, "tests/test_z_gated.py"]);
        gate.arrival();
        run.interrupt();
        run.finish().exits(130);
        assert_eq!(project.run(&["--dry-run", &file]).tests()[0]["source"] == "cache", is_kept, "{name}");
    }
}
