//! `tctx mcp`, through the official client SDK. The steps are in `mcp/session.mjs`.

use crate::harness::{Gate, Running, Tool, assert_contains, await_exit, repository, shop};

#[test]
fn every_tool_roots_trust_focus_progress_and_cancellation() {
    let project = shop!();
    project.provide_tctx();
    let large = project.clone_as("large café").with_venv(&require!(Tool::Pytest8));
    (0..65).for_each(|number| large.write(&format!("tests/test_n{number}.py"), "def test_it():\n    pass\n"));
    large.commit();
    let held = project.clone_as("held").with_venv(&require!(Tool::Pytest8));
    let gate = Gate::install(&held, "test_held.py");

    // Node looks for packages beside the script.
    let script = project.outside("side/session.mjs");
    std::fs::copy(repository("tests/e2e/mcp/session.mjs"), &script).unwrap();
    std::os::unix::fs::symlink(require!(Tool::Mcp).join("node_modules"), project.outside("side/node_modules")).unwrap();
    let mut node = project.command(which::which("node").expect("the tests need Node"));
    node.arg(script).args([&project.root, &large.root, &held.root]).current_dir(project.outside("home"));
    let session = Running::start(&mut node);
    std::thread::scope(|scope| {
        let pid = session.pid();
        let cancelled = scope.spawn(move || {
            let test = gate.arrival().pid();
            // The script cancels its last call on this.
            rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), rustix::process::Signal::USR2)
                .unwrap();
            await_exit(test);
        });
        assert_contains(&session.finish().exits(0).stdout, "every step held");
        cancelled.join().unwrap();
    });
    // The command line never narrows.
    assert!(large.run(&["--dry-run"]).tests().len() > 65 + shop::LABEL.len());
}
