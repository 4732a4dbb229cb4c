//! The commands that show or change tctx's own state, and the global flags.

use serde_json::json;

use crate::harness::{NONE, Tool, assert_contains, column, execute, row, shop, text};

#[test]
fn help_names_every_command() {
    let project = shop!();
    let help = project.tctx(&["--help"]).exits(0);
    let commands = "lsp run affected graph explain lint ruff status doctor sync invalidate workspaces register \
                    unregister daemon";
    for command in commands.split(' ') {
        assert_contains(&help.stdout, &format!("  {command} "));
    }
    assert_contains(&project.tctx(&["--version"]).exits(0).stdout, env!("CARGO_PKG_VERSION"));
}

#[test]
fn global_flags_work_on_either_side_of_the_command() {
    let project = shop!();
    let root = project.root.to_str().unwrap();
    for arguments in [["--root", root, "--json", "status"], ["status", "--json", "--root", root]] {
        let status = execute(project.tctx_command(&arguments).current_dir(project.outside("home"))).exits(0).json();
        assert_eq!(status["root"], root);
    }
}

#[test]
fn logs_stay_off_stdout() {
    let project = shop!();
    project.run_with(&["--no-daemon"], |command| command.env("TCTX_LOG", "debug")).passes();
}

#[test]
fn status_counts_files_and_results() {
    let project = shop!();
    shop::break_price(&project);
    project.run(&[]).fails();
    project.replace("src/shop/label.py", "+ name", "+ str(name)");
    let status = project.json(&["status"]);
    assert_eq!(status["root"], project.root.to_str().unwrap());
    assert_eq!(status["trusted"], true);
    assert_eq!(status["sources"], 11);
    assert!(status["files"].as_u64() > status["sources"].as_u64(), "{status}");
    assert_eq!(status["tests"], json!({"passed": 3, "failed": 2, "skipped": 0, "stale": 2}));
    assert_eq!(status["units"].as_array().map(Vec::len), Some(1));
    assert_eq!(status["last_watcher_error"], json!(null));
    assert_contains(&project.tctx(&["status"]).exits(0).stdout, project.root.to_str().unwrap());
}

#[test]
fn ignored_folders_are_not_indexed() {
    let project = shop!();
    let before = project.json(&["status"])["sources"].take();
    project.append(".gitignore", "/vendor/\n");
    project.add("shop/src/shop/price.py", "vendor/price.py");
    assert_eq!(project.json(&["status"])["sources"], before);

    project.replace(".gitignore", "/vendor/\n", "");
    assert_eq!(project.json(&["status"])["sources"], before.as_u64().unwrap() + 1);
}

#[test]
fn sync_rescans_and_keeps_the_results() {
    let project = shop!().warm();
    let quiet = project.json(&["sync"]);
    assert_eq!(quiet["changed"], json!([]));
    project.write("notes/today.txt", "");
    assert_eq!(project.json(&["sync"])["files"], quiet["files"].as_u64().unwrap() + 1);
    project.run(&[]).executes(&NONE);
}

#[test]
fn invalidate_forgets_the_results_of_some_files_or_of_all() {
    let project = shop!().warm();
    assert_eq!(project.json(&["invalidate", "--file", "tests/test_label.py"])["forgotten"], 2);
    project.run(&[]).executes(&shop::LABEL);
    assert_eq!(project.json(&["invalidate", "--file", "src/shop/price.py"])["forgotten"], 4);
    project.run(&[]).executes(&shop::PRICE_AND_CART);

    assert_eq!(project.json(&["invalidate"])["forgotten"], 7);
    project.tctx(&["daemon", "stop"]).exits(0);
    project.run(&[]).executes(&shop::ALL);
    project.run(&[]).executes(&NONE);
}

#[test]
fn workspaces_lists_the_known_roots() {
    let project = shop!().warm();
    let other = project.sibling("other");
    other.git(&["init", "--quiet"]);
    other.tctx(&["register"]).exits(0);
    other.tctx(&["daemon", "stop"]).exits(0);

    let listing = project.json(&["workspaces"]);
    let state = |root: &std::path::Path| {
        let workspace = row(&listing["workspaces"], "root", root.to_str().unwrap());
        (workspace["trusted"] == true, workspace["running"] == true)
    };
    assert_eq!((state(&project.root), state(&other.root)), ((true, true), (true, false)));
    assert_contains(&project.tctx(&["workspaces"]).exits(0).stdout, other.root.to_str().unwrap());
}

#[test]
fn explain_says_why_a_test_is_cached_or_stale() {
    let project = shop!().warm();
    let explain = || project.json(&["explain", "tests/test_price.py::test_zero"])["tests"].take();
    let cached = explain();
    assert_eq!(column(&cached, "id"), ["tests/test_price.py::test_zero"]);
    assert_eq!((&cached[0]["cached"], &cached[0]["status"]), (&json!(true), &json!("passed")));

    shop::break_price(&project);
    let stale = explain();
    assert_eq!(stale[0]["cached"], false);
    assert_contains(text(&stale[0]["reason"]), "src/shop/price.py");
    assert!(project.take_journal().sessions.is_empty());
}

#[test]
fn explain_shows_the_present_failures() {
    let project = shop!().warm();
    shop::break_price(&project);
    project.run(&[]).fails();
    let failures = || project.tctx(&["explain", "--json"]).json()["structured_failures"].take();
    let broken = ["tests/test_cart.py::TestCart::test_checkout[2]", "tests/test_price.py::test_total"];
    assert_eq!(column(&failures(), "id"), broken);
    assert_contains(&project.tctx(&["explain"]).stdout, "src/shop/price.py");

    shop::mend_price(&project);
    assert_eq!(failures(), json!([]));
}

#[test]
fn doctor_names_the_tools_that_it_found() {
    let project = shop!(Tool::Ruff);
    project.tctx(&["register"]).exits(0);
    let doctor = project.json(&["doctor"]);
    assert_eq!(doctor["ok"], true);
    assert_contains(text(&row(&doctor["checks"], "name", "pytest")["found"]), "8.4.2");
    assert_contains(text(&row(&doctor["checks"], "name", "ruff")["found"]), "ruff");
    assert_contains(&project.tctx(&["doctor"]).exits(0).stdout, "bin/python");
}

#[test]
fn doctor_says_what_to_do_about_a_missing_pytest() {
    let project = shop!(Tool::Bare);
    project.tctx(&["register"]).exits(0);
    let doctor = project.tctx(&["doctor", "--json"]).exits(1).json();
    assert_eq!(doctor["ok"], false);
    assert_eq!(row(&doctor["checks"], "name", "python")["ok"], true);
    let pytest = row(&doctor["checks"], "name", "pytest");
    assert_eq!(pytest["ok"], false);
    assert_contains(text(&pytest["advice"]), "install");
}
