//! What a run executes, what it serves from the cache, and the flags that change that.

use serde_json::json;

use crate::harness::{Gate, NONE, Project, Tool, assert_contains, items, repository, row, shop, text, walk};

#[test]
fn the_first_run_executes_everything_and_the_second_starts_no_pytest() {
    let project = shop!();
    let first = project.run(&[]).passes().executes(&shop::ALL);
    assert_eq!(first["mode"], "full_run");
    assert_eq!(first.journal.tests.len(), 7);
    assert_eq!([&first["summary"]["ran"], &first["summary"]["cached"]], [7, 0]);
    assert_eq!(first["cancelled"], false);
    assert_eq!(first["not_covered"], json!([]));

    let second = project.run(&["--all"]).passes().executes(&NONE);
    assert_eq!(second["mode"], "instant_cache_hit");
    assert_eq!(second.names(), shop::ALL);
    assert_eq!([&second["summary"]["ran"], &second["summary"]["cached"]], [0, 7]);
    assert!(second["summary"]["saved_ms"].is_number() && second["summary"]["elapsed_ms"].is_number());
    assert!(second.journal.sessions.is_empty());
    assert_eq!(second.test("test_zero")["duration_ms"], first.test("test_zero")["duration_ms"]);
}

#[test]
fn a_cached_test_is_reported_at_its_present_line() {
    let project = shop!();
    let report = project.run(&[]);
    let test = report.test("test_zero");
    assert_eq!([&test["id"], &test["file"]], ["tests/test_price.py::test_zero", "tests/test_price.py"]);
    assert_eq!(test["line"], 8);

    project.replace("tests/test_price.py", "def test_zero", "# Nothing costs nothing.\ndef test_zero");
    assert_eq!(project.run(&[]).executes(&NONE).test("test_zero")["line"], 9);
}

#[test]
fn an_edit_reruns_the_tests_that_it_reaches_and_says_why() {
    let project = shop!().warm();
    shop::reword_price(&project);
    let report = project.run(&[]).passes().executes(&shop::PRICE_AND_CART);
    assert_eq!(report["mode"], "hybrid_delta");
    assert_contains(text(&report.test(shop::CART[0])["reason"]), "src/shop/price.py");
}

#[test]
fn comments_and_layout_rerun_nothing() {
    let project = shop!().warm();
    project.replace("src/shop/price.py", "total(net):", "total( net ):  # Doubles it.\n");
    project.write("src/shop/cart.py", project.read("src/shop/cart.py").replace("    ", "\t").replace('\n', "\r\n"));
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn directive_comments_count_as_code() {
    let project = shop!().warm();
    let original = project.read("src/shop/price.py");
    for directive in ["# noqa: E501", "# type: ignore", "# pragma: no cover"] {
        project.write("src/shop/price.py", original.replace("* 2", &format!("* 2  {directive}")));
        project.run(&["--dry-run"]).executes(&shop::PRICE_AND_CART);
    }
}

#[test]
fn switching_branches_finds_the_results_of_each() {
    let project = shop!().warm();
    project.git(&["switch", "--quiet", "--create", "other"]);
    shop::reword_price(&project);
    project.commit();
    project.run(&[]).executes(&shop::PRICE_AND_CART);
    for branch in ["main", "other"] {
        project.git(&["switch", "--quiet", branch]);
        project.run(&[]).passes().executes(&NONE);
    }
}

#[test]
fn a_failure_has_its_message_frames_and_culprit() {
    let project = shop!().warm();
    project.replace("src/shop/price.py", "net * 2", "net * 2 + 0 // net");
    let report = project.run(&[]).fails();
    let failure = row(&report["structured_failures"], "id", "tests/test_price.py::test_zero");
    assert_contains(text(&failure["message"]), "ZeroDivisionError");
    assert_eq!(row(&failure["frames"], "file", "tests/test_price.py")["line"], 9);
    assert_eq!(row(&failure["frames"], "file", "src/shop/price.py")["line"], 2);
    assert!(items(&failure["suspected_culprit_files"]).contains(&json!("src/shop/price.py")), "{failure}");
}

#[test]
fn only_the_failed_tests_run_again() {
    let project = shop!();
    shop::break_price(&project);
    assert_eq!(project.run(&[]).fails().failed(), shop::BROKEN_BY_PRICE);
    project.run(&[]).fails().executes(&shop::BROKEN_BY_PRICE);
}

#[test]
fn failed_tests_run_before_the_others() {
    let project = shop!();
    project.replace("tests/test_price.py", "total(0) == 0", "total(0) == 1");
    project.run(&[]).fails();
    project.write("data/motto.txt", "fresh\n\n");
    let report = project.run(&[]).fails();
    assert_eq!(report.journal.tests, ["tests/test_price.py::test_zero", "tests/test_motto.py::test_motto"]);
}

#[test]
fn no_rerun_failed_shows_failures_from_the_cache() {
    let project = shop!();
    shop::break_price(&project);
    project.run(&[]).fails();
    let report = project.run(&["--no-rerun-failed"]).fails().executes(&NONE);
    assert_eq!(report.failed(), shop::BROKEN_BY_PRICE);
    let failure = row(&report["structured_failures"], "id", "tests/test_price.py::test_total");
    assert_contains(text(&failure["message"]), "assert 6 == 4");

    shop::mend_price(&project);
    project.run(&["--no-rerun-failed"]).passes().executes(&shop::PRICE_AND_CART);
}

#[test]
fn no_cache_executes_everything_and_keeps_the_results() {
    let project = shop!().warm();
    shop::reword_price(&project);
    project.run(&["--no-cache"]).passes().executes(&shop::ALL);
    project.run(&[]).executes(&NONE);
}

#[test]
fn a_dry_run_lists_what_would_run_and_starts_nothing() {
    let project = shop!().warm();
    shop::break_price(&project);
    let report = project.run(&["--dry-run"]);
    assert_eq!(report.names(), shop::ALL);
    assert_eq!(report.named("source", "pending"), shop::PRICE_AND_CART);
    assert_eq!(report.named("status", "unknown"), shop::PRICE_AND_CART);
    assert!(report.journal.sessions.is_empty());
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);
}

#[test]
fn a_dry_run_lists_tests_that_have_never_run() {
    let report = shop!().run(&["--dry-run"]);
    assert_eq!(report.test("test_total")["source"], "pending");
    assert_eq!(report.named("source", "cache"), NONE);
}

#[test]
fn stopping_at_the_first_failure_passes_nothing_that_was_not_reached() {
    let project = shop!();
    shop::break_price(&project);
    // With no diff to go by, the files keep their order.
    project.commit();
    let report = project.run(&["-x"]).fails();
    assert_eq!(report.failed(), [shop::CART[1]]);
    assert_eq!(report.named("status", "passed"), [shop::CART[0]]);
    assert_eq!(report.journal.tests.len(), 2);

    let rest = project.run(&[]).fails().executes(&shop::ALL[1..]);
    assert_eq!(rest.failed(), shop::BROKEN_BY_PRICE);
}

#[test]
fn a_flaky_test_is_named_and_not_served_until_its_inputs_change() {
    let project = shop!();
    let gate = Gate::install(&project, "test_z_gated.py");
    gate.open();
    project.run(&[]).passes();
    project.run(&[]).executes(&NONE);

    gate.refuse();
    let report = project.run(&["--no-cache"]).fails();
    assert_eq!(report.test("test_gated")["flaky"], true);
    assert_ne!(report.test("test_total")["flaky"], true);

    gate.open();
    project.run(&[]).passes().executes(&["test_gated"]);
    project.run(&[]).passes().executes(&["test_gated"]);
    shop::reword_price(&project);
    project.run(&[]).passes();
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn tests_see_the_variables_of_the_client_and_not_of_the_daemon() {
    let project = shop!();
    // This client starts the daemon.
    let first = project.run_with(&[], |command| command.env("SHOP_SUFFIX", "!")).fails();
    assert_eq!(first.failed(), ["test_motto"]);
    project.run(&[]).passes().executes(&["test_motto"]);
}

#[test]
fn nothing_is_written_into_the_work_tree() {
    let project = shop!(Tool::Ruff);
    let snapshot = || {
        let mut paths = walk(&project.root);
        paths.retain(|path| !path.starts_with(project.path(".git")));
        paths.into_iter().map(|path| (std::fs::read(&path).ok(), path)).collect::<Vec<_>>()
    };
    shop::break_price(&project);
    let before = snapshot();
    project.run(&[]).fails();
    project.run(&[]).fails();
    for command in ["lint", "affected", "sync", "status", "doctor", "explain"] {
        project.tctx(&[command]);
    }
    project.tctx(&["daemon", "stop"]).exits(0);
    let changed: Vec<_> = snapshot().into_iter().filter(|entry| !before.contains(entry)).map(|entry| entry.1).collect();
    assert!(changed.is_empty(), "written: {changed:#?}");
}

#[test]
fn the_example_behaves_as_the_demo_says() {
    let project = Project::empty().with_venv(&require!(Tool::Pytest8));
    project.copy_folder(&repository("tests/example"));
    project.commit();
    project.run(&[]).passes();
    project.replace("src/bakery/prices.py", "count >= DOZEN", "count > DOZEN");
    let report = project.run(&[]).fails();
    assert_eq!(report.failed(), ["test_a_dozen_costs_eleven"]);
    assert_eq!(report.named("source", "cache"), report.named("file", "tests/test_delivery.py"));
}
