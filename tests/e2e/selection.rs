//! Targets and filters.

use crate::harness::{NONE, Tool, shop};

#[test]
fn a_target_is_a_folder_a_file_or_a_test() {
    let project = shop!();
    project.add("shop/tests/test_label.py", "tests/more/test_more.py");
    let cases: [(&[&str], &[&str]); 7] = [
        (&["tests/test_price.py::test_zero"], &["test_zero"]),
        (&["tests/test_price.py"], &shop::PRICE),
        (&["tests/test_cart.py::TestCart::test_checkout[2]"], &shop::CART[1..]),
        (&["tests/test_cart.py::TestCart::test_checkout"], &shop::CART),
        (&["tests/test_cart.py::TestCart"], &shop::CART),
        (&["tests/more"], &shop::LABEL),
        (&["tests/test_price.py", "tests/test_cart.py", "tests/test_price.py::test_zero"], &shop::PRICE_AND_CART),
    ];
    for (targets, names) in cases {
        let report = project.run(targets).passes();
        assert_eq!(report.names(), names, "{targets:?}");
        assert_eq!(report.journal.tests.len(), report.named("source", "run").len(), "{targets:?}");
    }
}

#[test]
fn running_one_test_does_not_hide_the_rest_of_its_file() {
    let project = shop!();
    project.replace("tests/test_price.py", "total(2) == 4", "total(2) == 5");
    project.run(&["tests/test_price.py::test_zero"]).passes();
    project.run(&["tests/test_price.py"]).fails().executes(&["test_total"]);
}

#[test]
fn a_source_file_stands_for_the_tests_that_it_reaches() {
    let project = shop!();
    assert_eq!(project.run(&["src/shop/price.py"]).passes().names(), shop::PRICE_AND_CART);
    assert_eq!(project.run(&["src/shop/cart.py"]).executes(&NONE).names(), shop::CART);
}

#[test]
fn a_target_may_be_absolute_a_uri_or_relative_to_the_client() {
    let project = shop!();
    let below = project.run_with(&["test_motto.py"], |command| command.current_dir(project.path("tests")));
    // It passes only if it runs in the project's folder, not the client's.
    assert_eq!(below.passes().test("test_motto")["id"], "tests/test_motto.py::test_motto");

    let absolute = project.path("tests/test_motto.py").display().to_string();
    for target in [&absolute, &project.uri("tests/test_motto.py"), "./src/../tests/test_motto.py"] {
        assert_eq!(project.run(&[target]).executes(&NONE).names(), ["test_motto"], "{target}");
    }
}

fn filters_use_the_cache(pytest: Tool) {
    let project = shop!(pytest).warm();
    let cases: [(&[&str], &[&str]); 7] = [
        (&["-k", "zero"], &["test_zero"]),
        (&["-k", "LABEL and not long"], &["test_label"]),
        (&["-k", "TestCart or test_price.py"], &shop::PRICE_AND_CART),
        (&["-k", "checkout[2]"], &shop::CART[1..]),
        (&["-m", "slow"], &["test_long_label"]),
        (&["-m", "not slow", "-k", "label"], &["test_label"]),
        (&["-m", "not (slow or parametrize)", "tests/test_cart.py", "tests/test_label.py"], &["test_label"]),
    ];
    for (filter, names) in cases {
        assert_eq!(project.run(filter).passes().executes(&NONE).names(), names, "{filter:?}");
    }
}

#[test]
fn filters_use_the_cache_on_pytest_7() {
    filters_use_the_cache(Tool::Pytest7);
}

#[test]
fn filters_use_the_cache_on_pytest_9() {
    filters_use_the_cache(Tool::Pytest9);
}

#[test]
fn a_filtered_run_executes_only_its_tests_and_fills_the_shared_cache() {
    let project = shop!();
    assert_eq!(project.run(&["-k", "cart"]).passes().executes(&shop::CART).journal.tests.len(), 2);
    assert_eq!(project.run(&["-m", "slow"]).passes().executes(&["test_long_label"]).journal.tests.len(), 1);
    project.run(&[]).passes().executes(&["test_label", "test_motto", "test_total", "test_zero"]);
}

#[test]
fn a_filter_sees_a_mark_that_was_just_added() {
    let project = shop!().warm();
    project.replace("tests/test_label.py", "def test_label", "@pytest.mark.slow\ndef test_label");
    assert_eq!(project.run(&["-m", "slow"]).names(), shop::LABEL);
}

#[test]
fn a_filter_in_the_project_s_settings_holds_until_the_command_line_replaces_it() {
    let project = shop!();
    shop::configure_pytest(&project, r#"addopts = "-m 'not slow'""#);
    assert_eq!(project.run(&["tests/test_label.py"]).names(), ["test_label"]);
    assert_eq!(project.run(&["-m", "slow"]).passes().names(), ["test_long_label"]);
    assert_eq!(project.run(&["tests/test_label.py"]).executes(&NONE).names(), ["test_label"]);
}

#[test]
fn since_selects_the_tests_that_the_changes_reach() {
    let project = shop!();
    shop::reword_price(&project);
    project.commit();
    assert_eq!(project.run(&["--since", "HEAD~1"]).passes().names(), shop::PRICE_AND_CART);

    project.replace("src/shop/orphan.py", "return 1", "return 2");
    let nothing = project.run(&["--since", "HEAD"]).passes();
    assert_eq!(nothing["mode"], "no_tests");
    assert_eq!(nothing.names(), NONE);
}
