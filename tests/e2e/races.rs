//! Writes, clients and tools that overlap. Background runs are on throughout.

use std::path::Path;

use serde_json::json;

use crate::harness::{Editor, Gate, NONE, Project, Report, Running, Tool, execute, shop, text};

const HELD: &str = "tests/test_held.py";

#[test]
fn a_write_is_seen_by_the_request_that_follows_it() {
    let project = shop!().warm().speculating();
    for round in 0..100 {
        shop::break_price(&project);
        assert_eq!(project.ask(&["--no-rerun-failed"]).failed(), shop::BROKEN_BY_PRICE, "round {round}");
        shop::mend_price(&project);
        assert_eq!(project.ask(&[]).named("status", "passed"), shop::ALL, "round {round}");
    }
}

/// With no process to start, the request is closest behind the write.
#[test]
fn a_write_is_seen_by_a_client_that_is_already_connected() {
    let project = shop!().warm().speculating();
    let mut editor = Editor::connect(&project);
    for round in 0..400 {
        let is_fresh = round % 2 == 1;
        project.write("data/motto.txt", if is_fresh { "fresh\n" } else { "stale\n" });
        let report = editor.execute("tctx.run", json!([{"no_rerun_failed": true}]));
        assert_eq!(report["ok"], is_fresh, "round {round}: {report:#}");
    }
}

#[test]
fn a_request_never_gets_the_verdict_of_the_edit_before() {
    let project = shop!().warm().speculating();
    for factor in 10..22 {
        project.write("src/shop/price.py", format!("def total(net):\n    return net * {factor}\n"));
        let report = project.ask(&["tests/test_price.py::test_total"]).fails();
        let message = text(&report["structured_failures"][0]["message"]);
        assert!(message.contains(&format!("assert {} == 4", 2 * factor)), "factor {factor}: {message}");
    }
}

#[test]
fn an_input_that_is_edited_and_put_back_voids_a_requested_run() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    project.write("data/motto.txt", "stale\n");
    let project = project.speculating();
    let run = project.start(&["run", "tests/test_z_gated.py"]);
    let before_reading = gate.arrival();
    project.write("data/motto.txt", "fresh\n");
    before_reading.release();
    let after_reading = gate.arrival();
    project.write("data/motto.txt", "stale\n");
    gate.open();
    after_reading.release();
    run.finish();

    project.ask(&["tests/test_z_gated.py"]).fails();
}

#[test]
fn an_input_that_is_edited_and_put_back_voids_a_background_run() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    gate.open();
    let project = project.live();
    gate.close();
    project.write("data/motto.txt", "stale\n");
    let before_reading = gate.arrival();
    // A daemon that saw the first edit would cancel the run before it could read the wrong text.
    project.behind_the_daemon_s_back(|| {
        project.write("data/motto.txt", "fresh\n");
        before_reading.release();
        let after_reading = gate.arrival();
        project.write("data/motto.txt", "stale\n");
        gate.open();
        after_reading.release();
    });
    project.settle();
    assert_eq!(project.run(&[]).fails().failed(), ["test_gated", "test_motto"]);
}

#[test]
fn two_clients_with_different_variables_each_get_their_own_verdict() {
    let project = shop!();
    let gate = Gate::install(&project, "test_held.py");
    let test =
        "\n\ndef test_suffix():\n    assert pass_gate()\n    assert not __import__('os').getenv('SHOP_SUFFIX')\n";
    project.append(HELD, test);
    let project = project.speculating();
    let arguments = ["run", "--json", "tests/test_held.py::test_suffix"];
    let plain = project.start(&arguments);
    let held = gate.arrival();
    let loud = Running::start(project.tctx_command(&arguments).env("SHOP_SUFFIX", "!"));
    project.tctx(&["status"]).exits(0);
    gate.open();
    held.release();

    Report::unchecked(plain.finish().json()).passes();
    assert_eq!(Report::unchecked(loud.finish().json()).fails().test("test_suffix")["source"], "run");
    project.ask(&arguments[2..]).passes().executes(&NONE);
}

#[test]
fn two_starters_of_one_daemon_share_one_run() {
    let project = shop!().speculating();
    let clients = [(); 2].map(|()| project.start(&["run", "--json"]));
    for client in clients {
        assert_eq!(Report::unchecked(client.finish().exits(0).json()).named("status", "passed"), shop::ALL);
    }
    assert_eq!(project.take_journal().tests.len(), shop::ALL.len());
}

#[test]
fn the_run_of_a_killed_client_goes_on_for_the_next() {
    let project = shop!();
    let gate = Gate::install(&project, "test_held.py");
    let project = project.speculating();
    let killed = project.start(&["run", "--json"]);
    let held = gate.arrival();
    killed.kill();
    assert_eq!(killed.finish().code, None);

    let again = project.start(&["run", "--json"]);
    project.tctx(&["status"]).exits(0);
    gate.open();
    held.release();
    let report = Report::unchecked(again.finish().exits(0).json());
    // It comes from the cache if the run ended before the request arrived.
    assert_ne!(report.test("test_held")["source"], "run");
    assert_eq!(project.take_journal().executions("test_held"), 1);
}

#[test]
fn a_slow_git_holds_up_no_other_request() {
    let project = shop!().ready_to_lint();
    holds_up_nobody(project, &which::which("git").unwrap(), "status", "affected");
}

#[test]
fn a_slow_linter_holds_up_no_other_request() {
    let project = shop!().ready_to_lint();
    holds_up_nobody(project, &require!(Tool::Ruff).join("bin/ruff"), "check", "lint");
}

/// Holds the program's `subcommand` at the gate for the one client that asks for `request`.
fn holds_up_nobody(mut project: Project, program: &Path, subcommand: &str, request: &str) {
    let gate = Gate::install(&project, "test_held.py");
    project.delete(HELD);
    let hold =
        format!("'{}' -B -c 'import gate; gate.pass_gate()' </dev/null", project.path(".venv/bin/python").display());
    let script = format!(
        "case \"$E2E_HOLD $* \" in yes*' {subcommand} '*) (cd '{}' && {hold});; esac\nexec '{}' \"$@\"",
        project.path("tests").display(),
        program.display()
    );
    project.write_script(&format!("../slow/{}", program.file_name().unwrap().display()), &script);
    project.prepend_to_path(&project.outside("slow"));
    project.commit();
    shop::reword_price(&project);
    let project = project.speculating();

    let slow = Running::start(project.tctx_command(&[request]).env("E2E_HOLD", "yes"));
    let held = gate.arrival();
    project.tctx(&["status"]).exits(0);
    project.tctx(&["graph", "src/shop/price.py"]).exits(0);
    execute(&mut project.tctx_command(&[request])).exits(0);
    assert_eq!(project.ask(&[]).passes().names(), shop::ALL);
    // Background work borrows the slow client's variables, so two may have come, in either order.
    gate.open_to_all();
    held.release_if_alive();
    slow.finish().exits(0);
}
