//! Projects whose own settings turn on xdist or pytest-cov.

use crate::harness::{NONE, Tool, shop};

#[test]
fn xdist_workers_report_results_and_inputs() {
    let project = shop!(Tool::Plugins);
    shop::configure_pytest(&project, r#"addopts = "-n 2""#);
    let first = project.run(&[]).passes().executes(&shop::ALL);
    assert!(first.journal.sessions.len() >= 3, "expected a controller and two workers: {:?}", first.journal);
    project.run(&[]).executes(&NONE);

    shop::break_price(&project);
    assert_eq!(project.run(&[]).fails().executes(&shop::PRICE_AND_CART).failed(), shop::BROKEN_BY_PRICE);
    shop::mend_price(&project);
    project.write("data/motto.txt", "stale\n");
    project.run(&[]).fails().executes(&["test_motto"]);
}

#[test]
fn a_crashed_xdist_worker_fails_its_test_only() {
    let project = shop!(Tool::Plugins);
    shop::configure_pytest(&project, r#"addopts = "-n 2""#);
    project.add_test("test_crash.py");
    for _ in 0..2 {
        let report = project.run(&[]).fails();
        assert_eq!(report.failed(), ["test_crash"]);
        assert_eq!(report.named("status", "passed"), shop::ALL);
    }
    project.delete("tests/test_crash.py");
    assert_eq!(project.run(&[]).passes().names(), shop::ALL);
}

#[test]
fn a_partial_run_does_not_trip_a_threshold_on_the_command_line() {
    let project = shop!(Tool::Plugins);
    shop::configure_pytest(&project, r#"addopts = "--cov=src --cov-fail-under=80""#);
    project.run(&[]).passes();
    project.run(&[]).passes().executes(&NONE);
    project.write("data/motto.txt", "fresh\n\n");
    project.run(&[]).passes().executes(&["test_motto"]);
    project.run(&["--no-cache", "-k", "zero"]).passes();
    assert!(!project.path(".coverage").exists());
}

#[test]
fn a_partial_run_does_not_trip_a_threshold_in_coverage_s_settings() {
    let project = shop!(Tool::Plugins);
    shop::configure_pytest(&project, r#"addopts = "--cov=src -n 2""#);
    project.write(".coveragerc", "[report]\nfail_under = 80\n");
    project.run(&[]).passes();
    shop::reword_price(&project);
    project.run(&[]).passes().executes(&shop::PRICE_AND_CART);
}
