//! Real Neovim, with the plugin in `editors/nvim`. The steps of the headless sessions are in `neovim/`.

use std::path::Path;

use rustix::process::{Signal, kill_process};

use crate::harness::{Gate, Project, Screen, Tool, assert_contains, await_exit, execute, repository};

fn with_plugin(mut project: Project) -> Project {
    project.set_variable("E2E_PLUGIN", repository("editors/nvim"));
    project.set_variable("E2E_LUA", repository("tests/e2e/neovim"));
    project
}

fn beside_ruff(project: Project, ruff: &Path) -> Project {
    let mut project = with_plugin(project);
    project.set_variable("E2E_RUFF", ruff.join("bin/ruff"));
    project.provide_tctx();
    project
}

#[track_caller]
fn play(project: &Project, neovim: &Path, settings: Option<&str>, steps: &str) {
    let script = |name| repository("tests/e2e/neovim").join(name);
    let mut neovim = project.command(neovim.join("bin/nvim"));
    neovim.args(["--headless", "-n", "-i", "NONE", "-u"]).arg(settings.map_or("NORC".into(), script));
    assert_contains(&execute(neovim.arg("-l").arg(script(steps))).exits(0).stdout, "every step held");
}

#[test]
fn lens_run_unsaved_edit_save_failure_and_lint() {
    let project = with_plugin(shop!(Tool::Ruff).ready_to_lint());
    project.tctx(&["unregister"]).exits(0);
    project.provide_tctx();
    play(&project, &require!(Tool::Neovim), Some("init.lua"), "session.lua");

    let (total, zero) = ("tests/test_price.py::test_total", "tests/test_price.py::test_zero");
    assert_eq!(project.take_journal().tests, [total, zero, total]);
}

#[test]
fn commands_signs_lists_output_status_and_health() {
    let project = beside_ruff(shop!(), &require!(Tool::Ruff));
    let skipped = "import pytest\n\n\n@pytest.mark.skip(reason='needs a printer')\ndef test_print():\n    pass\n";
    project.write("tests/test_\"l'été\" 100%.py", skipped);
    project.commit();
    play(&project, &require!(Tool::Neovim), Some("setup.lua"), "commands.lua");
}

#[test]
fn late_loading_help_and_a_missing_binary() {
    play(&with_plugin(Project::new("shop")), &require!(Tool::Neovim), None, "installation.lua");
}

#[test]
fn the_screen_follows_edits_and_outlives_the_daemon() {
    let project = beside_ruff(shop!(), &require!(Tool::Ruff));
    project.append("tests/test_price.py", "\n\nimport json\n");
    let (project, gate) = project.live_with_gate();
    let (neovim, settings) = (require!(Tool::Neovim).join("bin/nvim"), repository("tests/e2e/neovim/setup.lua"));
    let arguments = ["-n", "-i", "NONE", "-u", settings.to_str().unwrap(), "tests/test_price.py"];
    let Some(screen) = Screen::open(&project, "", &neovim, &arguments) else { return };

    let (passed, stale) = ("✓ passed…\n✓ def test_total", "○ stale…\n○ def test_total");
    screen.shows(&[passed, "neighbour", "import json ■", "✓ 10 |"]);
    // The neighbour answers first, and Neovim by itself would keep the old lens.
    screen.press("5G$r5").shows(&[stale, "○ 1 ✓ 9 |"]);
    screen
        .press(":w\r")
        .shows(&["✗ failed…\n✗ def test_total():\nE assert total(2) == 5 ■ test_total failed", "✗ 1 ✓ 9 |"]);
    screen.press(":Tctx output\r").shows(&["E assert 4 == 5", "tctx://output"]).press("q").lacks("tctx://output");
    screen.press("r4:w\r").shows(&[passed, "neighbour", "✓ 10 |"]).lacks("failed");

    // The next daemon must learn of the edit that was unsaved when this one died.
    screen.press("r6").shows(&[stale]);
    let daemon = project.daemon();
    kill_process(daemon, Signal::KILL).unwrap();
    screen.shows(&["tctx stopped |", "the daemon has stopped", "neighbour"]).lacks("✓");
    screen.press(":call append(2, '# A comment.')\r").shows(&[stale, "✓ passed…\n✓ def test_zero", "○ 1 ✓ 9 |"]);

    stop_a_run(&project, &screen, &gate);
}

fn stop_a_run(project: &Project, screen: &Screen, gate: &Gate) {
    project.tctx(&["invalidate", "--file", "tests/test_held.py"]).exits(0);
    screen.press(":edit! | edit tests/test_held.py\r").shows(&["○ def test_held"]).press("12G:Tctx\r");
    let held = gate.arrival();
    screen.shows(&["↻ running\n↻ def test_held", "↻ 1"]);
    screen.press(":Tctx stop\r").shows(&["tctx: stopped", "○ def test_held"]);
    await_exit(held.pid());
}
