//! What background runs leave out, and how many there are at once.

use crate::harness::{Gate, NONE, Project, Tool, await_exit, await_that, shop};

#[test]
fn a_test_that_is_known_to_be_slow_is_left_for_a_request() {
    let project = shop!();
    project.add_test("test_sluggish.py");
    project.write("tctx.toml", "[background]\nslow = 1.25\n");
    let project = project.live();
    shop::reword_price(&project);
    assert_eq!(project.settle(), [shop::CART[0], shop::CART[1], "test_brisk", shop::PRICE[0], shop::PRICE[1]]);
    project.run(&[]).passes().executes(&["test_sluggish"]);
}

#[test]
fn a_background_timeout_leaves_the_test_unknown() {
    let project = shop!();
    project.write("tctx.toml", "[background]\ntimeout = 2.5\n");
    let (project, gate) = project.live_with_gate();
    shop::reword_price(&project);
    let hung = gate.arrival();
    assert_eq!(project.settled_journal().executions("test_held"), 1);
    await_exit(hung.pid());

    let known = project.run(&["--dry-run", "--no-rerun-failed"]);
    assert_eq!(known.test("test_held")["status"], "unknown");
    assert_eq!(known.failed(), NONE);
    gate.open();
    assert_eq!(project.run(&["--no-rerun-failed"]).passes().test("test_held")["source"], "run");
}

#[test]
fn excluded_files_are_left_for_a_request() {
    let project = shop!();
    project.write("tctx.toml", "[background]\nexclude = ['**/test_c*.py']\n");
    let project = project.live();
    shop::reword_price(&project);
    assert_eq!(project.settle(), shop::PRICE);
    project.run(&[]).passes().executes(&shop::CART);
}

#[test]
fn tctx_toml_turns_background_runs_off_and_on() {
    let project = shop!().live();
    project.write("tctx.toml", "[background]\nenabled = false\n");
    assert_eq!(project.background()["enabled"], false);
    shop::reword_price(&project);
    assert_eq!(project.settle(), NONE);

    project.delete("tctx.toml");
    assert_eq!(project.background()["enabled"], true);
    project.settle();
    shop::reword_label(&project);
    assert_eq!(project.settled_journal().executions("test_label"), 1);
}

#[test]
fn the_latest_client_s_variable_turns_background_runs_off() {
    let mut project = shop!().live();
    project.set_variable("TCTX_SPECULATE", "0");
    assert_eq!(project.background()["enabled"], false);
    shop::reword_price(&project);
    assert_eq!(project.settle(), NONE);
    project.run(&[]).passes().executes(&shop::PRICE_AND_CART);
}

/// Two idle roots that share their state and their journal. The gate is in the first.
fn two_roots(slots: &str) -> Option<(Project, Gate, Project)> {
    let pytest = Tool::Pytest8.find()?;
    let mut first = Project::new("shop").with_venv(&pytest);
    first.set_variable("TCTX_BACKGROUND_JOBS", slots);
    let second = first.clone_as("second").with_venv(&pytest).live();
    let (first, gate) = first.live_with_gate();
    Some((first, gate, second))
}

#[test]
fn a_root_waits_for_the_slot_that_another_holds_but_its_requests_do_not() {
    let Some((first, gate, second)) = two_roots("1") else { return };
    shop::reword_price(&first);
    let held = gate.arrival();
    shop::reword_label(&second);
    await_that("the second root waits", || second.background()["state"] == "waiting");
    second.ask(&["--no-cache", "tests/test_motto.py"]).passes().executes(&["test_motto"]);
    assert_eq!(second.background_runs(), 0);
    assert_eq!(second.take_journal().executions("test_label"), 0);

    gate.open();
    held.release();
    first.tctx(&["sync", "--settle"]).exits(0);
    assert_eq!(second.settled_journal().executions("test_label"), 1);
}

#[test]
fn two_slots_let_two_roots_work_at_once() {
    let Some((first, gate, second)) = two_roots("2") else { return };
    shop::reword_price(&first);
    let held = gate.arrival();
    shop::reword_label(&second);
    assert_eq!(second.settled_journal().executions("test_label"), 1);
    assert_eq!(first.background()["state"], "running");
    held.release();
}

#[test]
fn the_slot_of_a_killed_daemon_is_free_again() {
    let Some((first, gate, second)) = two_roots("1") else { return };
    shop::reword_price(&first);
    let held = gate.arrival();
    rustix::process::kill_process(first.daemon(), rustix::process::Signal::KILL).unwrap();
    await_exit(held.pid());
    shop::reword_label(&second);
    assert_eq!(second.settled_journal().executions("test_label"), 1);
}
