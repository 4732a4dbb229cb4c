//! Tests that misbehave.

use super::runners::Step::*;
use super::runners::{Runner, for_runners};
use super::{Process, Watched, size};
use crate::harness::{DEADLINE, Gate, Report, Running, Tool, assert_contains, await_exit, await_that, shop};

for_runners!(floods_forks_and_hangs: pytest Pytest, vitest Vitest, node Node, cargo Cargo, go Go; jest Jest);

for_runners!(closes_its_output_or_never_ends: pytest Pytest; vitest Vitest, jest Jest, node Node, cargo Cargo, go Go);

fn floods_forks_and_hangs(runner: Runner) {
    let Some(project) = runner.project() else { return };
    let name = |test| runner.name(test);
    let flood = Print(size(2, 1024));
    let tests: [(_, &[_]); 3] = [("floods", &[flood, Fail]), ("forks", &[ForkDaemon]), ("price", &[CheckPrice])];
    runner.write_tests(&project, &tests);
    let outcome = project.start(&["run", "--json"]).finish_within(DEADLINE * size(1, 8));
    let report = Report::unchecked(outcome.exits(1).json());
    assert_eq!(report.failed(), [name("floods")], "{runner:?}");
    assert_eq!(report.named("status", "passed"), [name("forks"), name("price")], "{runner:?}");
    assert!(report["structured_failures"].to_string().len() < 256 << 10);
    assert!(project.memory("VmHWM") < 256 << 10, "{runner:?}: {} kB", project.memory("VmHWM"));
    project.await_none(Process::is_stray);

    runner.write_tests(&project, &[("hangs", &[ForkDaemon, Hang])]);
    let client = hanging(&project, &["run"]);
    await_that("its daemon has started", || project.processes().iter().any(Process::is_stray));
    project.kill_daemon();
    assert_contains(&client.finish().exits(2).stderr, "Try again");
}

#[test]
fn a_server_is_kept_for_one_who_asks() {
    let Some(project) = Runner::Pytest.project() else { return };
    Runner::Pytest.write_tests(&project, &[("forks", &[ForkDaemon])]);
    project.run_with(&[], |command| command.env("TCTX_KEEP_PROCESSES", "1")).passes();
    await_that("its daemon has started", || project.processes().iter().any(Process::is_stray));
    project.tctx(&["daemon", "stop"]).exits(0);
    project.await_none(|process| !process.is_stray());
    assert!(project.processes().iter().any(Process::is_stray));
}

#[test]
fn a_runner_does_not_bear_the_mark_of_a_test_that_is_the_client() {
    let Some(project) = Runner::Pytest.project() else { return };
    project.write("test_shop.py", "import os\ndef test_mark():\n    assert 'TCTX_RUN_TESTS' not in os.environ\n");
    project.run_with(&[], |command| command.env("TCTX_RUN_TESTS", "1-0123456789abcdef-")).passes();
}

fn closes_its_output_or_never_ends(runner: Runner) {
    let Some(project) = runner.project() else { return };
    let name = |test| runner.name(test);
    runner.write_tests(&project, &[("hangs", &[ForkDaemon, Hang])]);
    hanging(&project, &["run", "--no-daemon"]).kill();
    project.await_none(|_| true);

    project.write("tctx.toml", "timeout = 1\n");
    assert_eq!(project.run(&[]).fails().failed(), [name("hangs")]);
    project.await_none(Process::is_stray);
    project.delete("tctx.toml");

    runner.write_tests(&project, &[("closes", &[CloseOutput, Fail]), ("price", &[CheckPrice])]);
    assert_eq!(project.run(&[]).fails().test(&name("closes"))["status"], "failed");
    project.stop();
}

fn hanging(project: &Watched, arguments: &[&str]) -> Running {
    let _ = std::fs::remove_file(project.outside("side/hanging"));
    let client = project.start(arguments);
    await_that("the test hangs", || {
        std::thread::sleep(std::time::Duration::from_millis(10));
        project.outside("side/hanging").exists()
    });
    client
}

/// Such a process has the variables that the warm parent started with, and not those of its run.
#[test]
fn a_fork_of_a_warm_run_that_executes_nothing_is_ended_and_the_parent_is_not() {
    let project = Watched(shop!().warm());
    let parent = project.warm_parent().unwrap();
    let code = "import os, time\ndef test_forks():\n    if not (child := os.fork()):\n        os.setsid()\n        \
                time.sleep(900)\n    while os.getsid(child) != child:\n        pass\n    \
                open(os.environ['E2E_SIDE'] + '/child', 'w').write(str(child))\n";
    project.write("tests/test_forks.py", code);
    let report = project.run(&[]).passes();
    assert_eq!(report.journal.workers[0].parent, parent.as_raw_nonzero().get());
    await_exit(rustix::process::Pid::from_raw(project.read("../side/child").parse().unwrap()).unwrap());
    shop::break_price(&project);
    assert_eq!(project.run(&[]).fails().journal.workers[0].parent, parent.as_raw_nonzero().get());
    project.stop();
}

#[test]
fn a_linter_ends_with_its_daemon() {
    let mut project = shop!().ready_to_lint();
    let gate = Gate::new(&project);
    let (ruff, gate_file) = (require!(Tool::Ruff).join("bin/ruff"), project.outside("side/gate"));
    let hold = format!("echo $$ > '{}'; sleep 900", gate_file.display());
    project.write_script("../slow/ruff", &format!("case $1 in check) {hold};; esac\nexec '{}' \"$@\"", ruff.display()));
    project.prepend_to_path(&project.outside("slow"));
    let project = Watched(project);
    for end in [Watched::stop, Watched::kill_daemon] {
        let client = project.start(&["lint", "src/shop/price.py"]);
        gate.arrival();
        end(&project);
        client.finish().exits(2);
    }
}
