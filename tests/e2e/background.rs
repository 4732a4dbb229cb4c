//! What starts a background run, what ends it, and who gets its results.

use serde_json::{Value, json};

use crate::harness::{
    Editor, Journal, NONE, Project, Report, Tool, assert_contains, await_exit, await_that, column, shop, text,
};

const HELD: &str = "tests/test_held.py";

#[test]
fn a_save_runs_the_tests_that_it_reaches_and_leaves_a_request_nothing_to_do() {
    let project = shop!().live();
    assert_eq!(project.background(), json!({"enabled": true, "state": "idle", "runs": 0}));
    shop::reword_price(&project);
    assert_eq!(project.settle(), shop::PRICE_AND_CART);
    assert_eq!(project.background()["state"], "idle");
    assert!(project.run(&[]).passes().executes(&NONE).journal.sessions.is_empty());

    project.write("data/motto.txt", "stale\n");
    assert_eq!(project.settle(), ["test_motto"]);
    assert_eq!(project.run(&["--no-rerun-failed"]).executes(&NONE).failed(), ["test_motto"]);
}

#[test]
fn a_save_that_changes_no_input_starts_nothing() {
    let project = shop!().live();
    project.behind_the_daemon_s_back(|| {
        project.append("README.md", "More.\n");
        project.append("src/shop/price.py", "# A comment.\n");
    });
    assert_eq!(project.settle(), NONE);
    assert_eq!(project.background_runs(), 0);
}

#[test]
fn a_client_that_connects_starts_nothing() {
    let project = shop!().warm();
    project.tctx(&["daemon", "stop"]).exits(0);
    shop::reword_price(&project);
    let project = project.speculating();
    let mut editor = Editor::connect(&project);
    editor.open("tests/test_price.py");
    editor.await_marks("tests/test_price.py", "○○");
    assert_eq!(project.settle(), NONE);
    assert_eq!(project.background_runs(), 0);
}

#[test]
fn a_save_of_an_ignored_input_counts_after_a_restart() {
    let project = shop!();
    project.append(".gitignore", "local.txt\n");
    project.write("local.txt", "a");
    project.write("tests/test_local.py", "def test_local():\n    assert open('local.txt').read() == 'a'\n");
    let project = project.warm();
    project.tctx(&["daemon", "stop"]).exits(0);
    let project = project.speculating();
    let _editor = Editor::connect(&project);
    assert_eq!(project.settle(), NONE);
    project.write("local.txt", "b");
    assert_eq!(project.settle(), ["test_local"]);
}

#[test]
fn a_saved_file_is_linted_before_anyone_asks() {
    let project = shop!();
    let (ruff, log) = (require!(Tool::Ruff).join("bin/ruff"), project.outside("side/ruff"));
    project
        .write_script("../bin/ruff", &format!("echo \"$1\" >> '{}'\nexec '{}' \"$@\"", log.display(), ruff.display()));
    let checks = || std::fs::read_to_string(&log).unwrap_or_default().lines().filter(|line| *line == "check").count();
    let project = project.ready_to_lint().live();
    let before = checks();
    project.append("src/shop/orphan.py", "import json\n");
    project.settle();
    let after = checks();
    assert!(after > before, "Ruff was not started");

    let report = project.tctx(&["lint", "--json", "src/shop/orphan.py"]).exits(1).json();
    assert_eq!(column(&report["lint"], "code"), ["F401"]);
    assert_eq!(checks(), after, "the findings were not kept");
}

#[test]
fn a_burst_of_saves_is_one_batch() {
    let project = shop!().live();
    project.behind_the_daemon_s_back(|| {
        (0..20).for_each(|round| shop::rewrite_price(&project, round));
        shop::reword_label(&project);
        project.write("data/motto.txt", "fresh\n\n");
    });
    let journal = project.settled_journal();
    assert_eq!(shop::ALL.map(|name| journal.executions(name)), [1; 7], "{journal:#?}");
    assert_eq!((journal.sessions.len(), project.background_runs()), (1, 1));
}

#[test]
fn a_save_runs_nothing_until_the_root_is_trusted() {
    let project = shop!().speculating();
    project.settle();
    shop::reword_price(&project);
    assert!(project.settled_journal().sessions.is_empty());
    assert_eq!(project.background_runs(), 0);
    assert_eq!(project.warm_parent(), None);

    project.tctx(&["register"]).exits(0);
    shop::reword_label(&project);
    assert_eq!(project.settled_journal().executions("test_label"), 1);

    project.tctx(&["unregister"]).exits(0);
    shop::rewrite_price(&project, 1);
    assert!(project.settled_journal().sessions.is_empty());
}

#[test]
fn a_checkout_runs_nothing_until_the_next_save() {
    let project = shop!();
    project.git(&["checkout", "--quiet", "-b", "theirs"]);
    shop::reword_price(&project);
    project.commit();
    project.git(&["checkout", "--quiet", "main"]);
    let project = project.live();

    project.git(&["checkout", "--quiet", "theirs"]);
    assert_eq!(project.settle(), NONE);
    shop::reword_label(&project);
    assert_eq!(project.settled_journal().executions("test_label"), 1);
}

#[test]
fn a_pull_runs_nothing_until_the_next_request() {
    let project = shop!();
    let upstream = project.clone_as("upstream");
    upstream.write("tests/test_theirs.py", "def test_theirs():\n    pass\n");
    shop::reword_label(&upstream);
    upstream.commit();
    let project = project.live();

    project.git(&["pull", "--quiet", "--ff-only", upstream.root.to_str().unwrap(), "main"]);
    assert_eq!(project.settle(), NONE);
    let report = project.ask(&[]).passes();
    assert_eq!(report.test("test_theirs")["status"], "passed");
    assert_eq!(project.settle(), [shop::LABEL[0], shop::LABEL[1], "test_theirs"]);
}

#[test]
fn a_commit_does_not_hold_back_the_next_save() {
    let project = shop!().live();
    project.append("README.md", "More.\n");
    project.commit();
    project.settle();
    shop::reword_price(&project);
    assert_eq!(project.settle(), shop::PRICE_AND_CART);
}

#[test]
fn a_newer_edit_cancels_the_run_that_it_has_made_useless() {
    let (project, gate) = shop!().live_with_gate();
    shop::rewrite_price(&project, 1);
    let useless = gate.arrival();
    assert_eq!(project.background()["state"], "running");
    project.replace("src/shop/price.py", "net * 2", "net * 3");
    await_exit(useless.pid());
    gate.open_to_all();

    assert_eq!(project.settled_journal().executions("test_then"), 1);
    let report = project.run(&["--no-rerun-failed"]).executes(&NONE);
    assert_eq!(report.failed(), [shop::CART[1], "test_before", "test_held", "test_then", "test_total"]);
}

#[test]
fn an_unrelated_edit_lets_the_run_go_on() {
    let (project, gate) = shop!().live_with_gate();
    project.append(HELD, "\nEDITED = True\n");
    let held = gate.arrival();
    shop::reword_label(&project);
    project.tctx(&["sync"]).exits(0);
    gate.open_to_all();
    held.release();
    assert_eq!(project.settle(), ["test_before", "test_held", shop::LABEL[0], shop::LABEL[1], "test_then"]);
}

#[test]
fn a_request_goes_ahead_of_background_work_which_then_goes_on() {
    let (project, gate) = shop!().live_with_gate();
    project.append(HELD, "\nEDITED = True\n");
    let held = gate.arrival();
    let report = project.ask(&["--no-cache", "tests/test_label.py"]).passes();
    assert_eq!(report.named("source", "run"), shop::LABEL);

    gate.open_to_all();
    held.release_if_alive();
    project.settle();
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn a_request_joins_the_background_run_of_its_tests() {
    let (project, gate) = shop!().live_with_gate();
    let mut editor = Editor::connect(&project);
    let mut round = 0;
    // Nothing shows that a request has begun to wait, so it may find the run ended. Then there is another round.
    await_that("a request joins a run", || {
        round += 1;
        project.append(HELD, &format!("\nROUND = {round}\n"));
        let held = gate.arrival();
        let run = json!({"command": "tctx.run", "arguments": [{"targets": [HELD]}]});
        let request = editor.ask("workspace/executeCommand", run);
        project.tctx(&["status"]).exits(0);
        gate.open_to_all();
        held.release_if_alive();

        let report = Report::unchecked(editor.response(request)["result"].take()).passes();
        assert_eq!(project.settle(), ["test_before", "test_held", "test_then"]);
        gate.close();
        assert_eq!(report.named("source", "run"), NONE);
        report.test("test_held")["source"] == "joined"
    });
}

#[test]
fn background_runs_have_a_low_priority_and_requests_do_not() {
    let normal = rustix::process::getpriority_process(None).unwrap();
    let niceness = |journal: &Journal| journal.workers.iter().map(|worker| worker.niceness).collect::<Vec<_>>();
    let project = shop!().live();
    shop::reword_label(&project);
    let background = niceness(&project.settled_journal());
    // The suite itself may have been started at the lowest priority.
    assert!(background.len() == 2 && background.iter().all(|&nice| nice > normal.min(18)), "{background:?}");
    assert_eq!(niceness(&project.run(&["--no-cache", "tests/test_label.py"]).journal), [normal; 2]);
}

#[test]
fn a_test_that_writes_into_the_tree_sets_off_no_loop() {
    sets_off_no_loop("Path('data/stamp.txt').write_text(str(os.getpid()))");
}

#[test]
fn a_test_that_rewrites_its_own_input_sets_off_no_loop() {
    sets_off_no_loop("Path('data/tally.txt').write_text(Path('data/tally.txt').read_text() + '|')");
}

#[test]
fn a_test_whose_child_writes_unseen_sets_off_no_loop() {
    sets_off_no_loop("subprocess.check_call(['sh', '-c', 'echo more >> data/tally.txt'])");
}

fn sets_off_no_loop(statement: &str) {
    let project = shop!();
    project.write("data/tally.txt", "");
    let imports = "import os\nimport subprocess\nfrom pathlib import Path\n\nfrom shop.price import total\n";
    let test = format!("{imports}\n\ndef test_writer():\n    {statement}\n    assert total(1) == 2\n");
    project.write("tests/test_writer.py", test);
    let project = project.live();
    for round in 0..2 {
        shop::rewrite_price(&project, round);
        // One more run may be needed to learn what the test writes.
        let executions = project.settled_journal().executions("test_writer");
        assert!((1..=2).contains(&executions), "{executions} executions after save {round}");
        assert_eq!(project.settle(), NONE);
    }
}

#[test]
fn every_editor_sees_each_result_as_its_test_ends() {
    let (project, gate) = shop!().live_with_gate();
    let mut editors = [(); 2].map(|()| Editor::connect(&project));
    for editor in &mut editors {
        editor.open(HELD);
        editor.await_marks(HELD, "✓✓✓");
    }
    shop::break_price(&project);
    let held = gate.arrival();
    for editor in &mut editors {
        editor.await_marks(HELD, "✗↻?");
        let diagnostics = editor.await_diagnostics(HELD, |all| all.len() == 1);
        assert_contains(text(&diagnostics[0]["message"]), "assert 3 == 2");
    }

    gate.open_to_all();
    held.release();
    for editor in &mut editors {
        editor.await_marks(HELD, "✗✗✗");
        editor.await_diagnostics(HELD, |all| all.len() == 3);
    }
    shop::rewrite_price(&project, 1);
    for editor in &mut editors {
        editor.await_marks(HELD, "✓✓✓");
        editor.await_diagnostics(HELD, <[Value]>::is_empty);
    }
}

#[test]
fn the_tests_of_the_latest_request_go_first_wherever_it_came_from() {
    const CART: &str = "tests/test_cart.py";
    const PRICE: &str = "tests/test_price.py";
    fn order_after_a_save(project: &Project, round: usize) -> Vec<String> {
        shop::rewrite_price(project, round);
        project.settled_journal().files().into_iter().map(str::to_owned).collect()
    }

    // Left to itself, tctx starts with the file that is nearer to the edit.
    let project = shop!().live();
    project.run(&[CART]).passes();
    assert_eq!(order_after_a_save(&project, 1), [CART, PRICE]);
    project.run(&[PRICE]).passes();
    assert_eq!(order_after_a_save(&project, 2), [PRICE, CART]);
    let mut editor = Editor::connect(&project);
    assert_eq!(editor.execute("tctx.run", json!([{"keyword": "checkout"}]))["ok"], true);
    assert_eq!(order_after_a_save(&project, 3), [CART, PRICE]);
}
