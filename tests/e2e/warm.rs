//! The warm parent: runs are forked from it, and nothing but their speed shows it.

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Gate, NONE, Packages, Project, Report, Tool, assert_contains, await_exit, column, shop};

const GREETER_TESTS: &str = "tests/test_greeter.py";
const GREETING: &str = "tests/test_greeter.py::test_greeting";

/// A run that must execute tests, and all of them in children of the warm parent, which is returned too.
#[track_caller]
fn forked(project: &Project, arguments: &[&str]) -> (Report, Pid) {
    let parent = project.warm_parent().expect("no warm parent");
    let report = project.run(arguments);
    let workers = &report.journal.workers;
    let is_child = workers.iter().all(|worker| worker.parent == parent.as_raw_nonzero().get());
    assert!(is_child && !workers.is_empty(), "expected children of {parent:?}: {:#?}", report.journal);
    (report, parent)
}

/// The source of a package for `test_greeter.py`, whose `statements` set `GREETING`.
fn greeter(statements: &str) -> String {
    format!("import os\n\nIMPORTED_BY = os.getpid()\n{statements}\n")
}

/// The shop with a [`greeter`] installed, before its first run.
fn with_greeter(statements: &str) -> Option<(Project, Packages)> {
    let project = Project::new("shop");
    let packages = Packages::create(&project)?;
    packages.install("greeter", 1, &greeter(statements));
    project.add_test("test_greeter.py");
    Some((project, packages))
}

fn was_preloaded(report: &Report) -> bool {
    report.test("test_preloaded")["status"] == "passed"
}

/// Runs the tests cold and then forked, which leaves forked results in the cache. Returns the parent.
#[track_caller]
fn preload(project: &Project) -> Pid {
    assert!(!was_preloaded(&project.run(&[GREETER_TESTS]).passes()));
    let (report, parent) = forked(project, &["--no-cache", GREETER_TESTS]);
    assert!(was_preloaded(&report.passes()), "the parent has not imported the package");
    parent
}

/// Checks that the changed greeting is seen at once, and then by the children of a new parent.
#[track_caller]
fn assert_replaced(project: &Project, old: Pid) {
    assert_contains(project.run(&[GREETER_TESTS]).fails().message(GREETING), "howdy");
    let (report, new) = forked(project, &["--no-cache", GREETER_TESTS]);
    assert_contains(report.message(GREETING), "howdy");
    assert!(was_preloaded(&report));
    assert_ne!(new, old);
    await_exit(old);
}

#[test]
fn runs_after_the_first_are_forked_from_one_parent_and_see_each_edit() {
    let project = shop!();
    assert_eq!(project.warm_parent(), None);
    let project = project.warm();
    shop::break_price(&project);
    let (report, parent) = forked(&project, &[]);
    assert_eq!(report.executes(&shop::PRICE_AND_CART).failed(), shop::BROKEN_BY_PRICE);

    shop::rewrite_price(&project, 1);
    forked(&project, &[]).0.passes().executes(&shop::PRICE_AND_CART);
    project.replace("tests/test_price.py", "== 4", "== 5");
    assert_eq!(forked(&project, &[]).0.failed(), ["test_total"]);
    project.append("conftest.py", "\n\ndef pytest_runtest_setup():\n    raise OSError('closed')\n");
    assert_eq!(forked(&project, &[]).0.failed(), shop::ALL);
    assert_eq!(project.warm_parent(), Some(parent));
}

#[test]
fn a_forked_run_has_the_variables_of_its_own_client() {
    let mut project = shop!().warm();
    project.warm_parent();
    project.set_variable("SHOP_SUFFIX", "!");
    assert_eq!(forked(&project, &[]).0.executes(&["test_motto"]).failed(), ["test_motto"]);
    project.unset_variable("SHOP_SUFFIX");
    forked(&project, &["--no-cache"]).0.passes();
}

#[test]
fn the_parent_is_replaced_when_a_package_changes() {
    let Some((project, packages)) = with_greeter("GREETING = 'hello'") else { return };
    let old = preload(&project);
    packages.install("greeter", 2, &greeter("GREETING = 'howdy'"));
    assert_replaced(&project, old);
}

#[test]
fn the_parent_is_replaced_when_a_variable_that_an_import_read_changes() {
    let Some((mut project, _)) = with_greeter("GREETING = os.getenv('SHOP_GREETING', 'hello')") else { return };
    let old = preload(&project);
    project.set_variable("SHOP_GREETING", "howdy");
    assert_replaced(&project, old);
}

#[test]
fn a_file_that_an_import_read_is_an_input_of_forked_runs() {
    let statements = "with open('data/greeting.txt') as file:\n    GREETING = file.read()";
    let Some((project, _)) = with_greeter(statements) else { return };
    project.write("data/greeting.txt", "hello");
    let project = project.warm();
    forked(&project, &["--no-cache"]).0.passes();
    project.write("data/greeting.txt", "howdy");
    assert_contains(project.run(&[]).fails().message(GREETING), "howdy");
}

#[test]
fn a_package_that_starts_a_thread_is_left_out_and_still_works() {
    let statements = "import threading\n\
        worker = threading.Thread(target=threading.Event().wait, daemon=True)\n\
        worker.start()\n\
        def __getattr__(name):\n    \
            if name != 'GREETING':\n        raise AttributeError(name)\n    \
            return 'hello' if worker.is_alive() else 'the thread is gone'";
    let Some((project, _)) = with_greeter(statements) else { return };
    let project = project.warm();
    assert!(!was_preloaded(&forked(&project, &["--no-cache"]).0.passes()));
}

#[test]
fn a_package_brings_no_workspace_code_into_the_parent() {
    let statements = "from shop.price import total\nGREETING = 'hello' if total(1) == 2 else 'howdy'";
    let Some((mut project, _)) = with_greeter(statements) else { return };
    project.set_variable("PYTHONPATH", project.path("src"));
    let project = project.warm();
    forked(&project, &["--no-cache"]).0.passes();
    shop::break_price(&project);
    let report = project.run(&["--no-cache"]);
    assert_eq!(report.failed(), [shop::CART[1], "test_greeting", "test_total"]);
}

#[test]
fn a_workspace_module_that_shadows_a_preloaded_package_is_used() {
    let Some((project, _)) = with_greeter("GREETING = 'hello'") else { return };
    preload(&project);
    // One folder is on the path through pytest's settings, and the other because it holds the test.
    for shadow in ["src/greeter.py", "tests/greeter.py"] {
        project.write(shadow, greeter("GREETING = 'howdy'"));
        assert_contains(project.run(&[GREETER_TESTS]).fails().message(GREETING), "howdy");
        project.delete(shadow);
        project.run(&["--no-cache", GREETER_TESTS]).passes();
        project.settle();
    }
}

#[test]
fn runs_are_cold_without_a_daemon_or_when_tctx_toml_says_so() {
    let Some((project, _)) = with_greeter("GREETING = 'hello'") else { return };
    let parent = preload(&project);
    assert!(!was_preloaded(&project.run(&["--no-daemon", "--no-cache", GREETER_TESTS]).passes()));

    project.write("tctx.toml", "[python]\nwarm = false\n");
    for _ in 0..2 {
        assert!(!was_preloaded(&project.run(&["--no-cache", GREETER_TESTS]).passes()));
        assert_eq!(project.warm_parent(), None);
    }
    await_exit(parent);
}

#[test]
fn the_parent_and_a_running_test_die_with_a_killed_daemon() {
    let project = shop!();
    let gate = Gate::install(&project, "test_held.py");
    gate.open();
    let project = project.warm();
    gate.close();
    let (daemon, parent) = (project.daemon(), project.warm_parent().expect("no warm parent"));
    let client = project.start(&["run", "--no-cache"]);
    let held = gate.arrival();
    // The client goes first, so that it starts no other daemon.
    client.kill();
    client.finish();

    kill_process(daemon, Signal::KILL).unwrap();
    await_exit(parent);
    await_exit(held.pid());
}

#[test]
fn a_killed_parent_costs_no_verdict_and_is_replaced() {
    let project = shop!().warm();
    let old = project.warm_parent().expect("no warm parent");
    kill_process(old, Signal::KILL).unwrap();
    await_exit(old);
    project.run(&["--no-cache"]).passes().executes(&shop::ALL);
    assert_ne!(forked(&project, &["--no-cache"]).1, old);
}

#[test]
fn forked_and_cold_verdicts_are_equal_for_every_kind_of_test() {
    for pytest in [Tool::Pytest7, Tool::Pytest8, Tool::Pytest9] {
        let project = Project::new("verdicts").with_venv(&require!(pytest));
        let cold = project.run(&[]).fails();
        let (warm, _) = forked(&project, &["--no-cache"]);
        assert_eq!(warm.verdicts(), cold.verdicts(), "{pytest:?}");
        let failures = [&warm, &cold].map(|report| column(&report["structured_failures"], "id"));
        assert_eq!(failures[0], failures[1], "{pytest:?}");
    }
}

#[test]
fn forked_and_cold_runs_of_a_fastapi_project_have_the_same_verdicts_and_inputs() {
    let web = require!(Tool::Web);
    let [mut cold, mut warm] = [(); 2].map(|()| Project::new("market").with_venv(&web));
    cold.write("tctx.toml", "[python]\nwarm = false\n");
    assert_eq!(cold.run(&[]).passes().names().len(), 16);
    warm.run(&[]).passes();
    forked(&warm, &["--no-cache"]).0.passes();
    warm.run(&[]).passes().executes(&NONE);

    // Each change breaks one more test.
    let changes: [fn(&mut Project); 4] = [
        |project| project.replace("data/coupons.json", "10", "20"),
        |project| project.set_variable("MARKET_CURRENCY", "CHF"),
        |project| project.replace("market/models.py", "min_length=3", "min_length=1"),
        |project| project.replace("market/routers/users.py", "409", "400"),
    ];
    for (earlier, change) in changes.into_iter().enumerate() {
        change(&mut cold);
        change(&mut warm);
        let expected = cold.run(&["--no-rerun-failed"]);
        assert_eq!(expected.failed().len(), earlier + 1);
        let (report, _) = forked(&warm, &["--no-rerun-failed"]);
        assert_eq!(report.verdicts(), expected.verdicts(), "change {earlier}");
        assert_eq!(report.named("source", "cache"), expected.named("source", "cache"), "change {earlier}");
    }
}
