//! Real headless Neovim, with the plugin in `editors/nvim`. The steps are in `neovim/session.lua`.

use crate::harness::{Tool, assert_contains, execute, repository};

#[test]
fn lens_run_unsaved_edit_save_failure_and_lint() {
    let project = shop!(Tool::Ruff).ready_to_lint();
    project.tctx(&["unregister"]).exits(0);
    project.provide_tctx();

    let mut neovim = project.command(require!(Tool::Neovim).join("bin/nvim"));
    neovim.env("E2E_PLUGIN", repository("editors/nvim")).args(["--headless", "-n", "-i", "NONE"]);
    neovim.arg("-u").arg(repository("tests/e2e/neovim/init.lua"));
    neovim.arg("-l").arg(repository("tests/e2e/neovim/session.lua"));
    assert_contains(&execute(&mut neovim).exits(0).stdout, "every step held");

    let (total, zero) = ("tests/test_price.py::test_total", "tests/test_price.py::test_zero");
    assert_eq!(project.take_journal().tests, [total, zero, total]);
}
