//! The order of tests, the processes that they are shared among, and what a hang or a crash costs.

use std::collections::BTreeSet;

use crate::harness::{Editor, Gate, Journal, NONE, Project, Report, Tool, assert_contains, await_exit, shop};

#[test]
fn ten_clients_cause_one_run() {
    let project = shop!();
    let gate = Gate::install(&project, "test_held.py");
    let clients = [(); 10].map(|()| project.start(&["run", "--json"]));
    let held = gate.arrival();
    project.tctx(&["status"]).exits(0);
    gate.open_to_all();
    held.release();

    let reports = clients.map(|client| Report::unchecked(client.finish().exits(0).json()));
    assert!(reports.iter().all(|report| report.named("status", "passed").len() == 10));
    assert_eq!(reports.iter().filter(|report| report.test("test_held")["source"] == "run").count(), 1);
    let journal = project.take_journal();
    assert_eq!((journal.sessions.len(), journal.tests.len()), (1, 10));
}

/// Each file has one claim to go before the next, and every lesser claim against it. pytest would reverse them.
const RANKED: [(&str, &str, f32); 5] = [
    // The file, the module that it imports, and how many seconds it takes.
    ("tests/test_e_failed.py", "cart", 0.6),
    ("tests/test_d_open.py", "cart", 0.4),
    ("tests/test_c_near.py", "price", 0.4),
    ("tests/test_b_quick.py", "cart", 0.0),
    ("tests/test_a_slow.py", "cart", 0.4),
];

/// A project that holds only the [`RANKED`] files, and has run them once.
fn ranked() -> Option<Project> {
    let project = Project::new("shop").with_venv(&Tool::Pytest8.find()?);
    std::fs::remove_dir_all(project.path("tests")).unwrap();
    for (file, module, seconds) in RANKED {
        let first = format!("def test_z_first():\n    time.sleep({seconds})\n");
        let second = "def test_a_second():\n    assert 'failed' not in __name__\n";
        project.write(file, format!("import time\n\nimport shop.{module}\n\n\n{first}\n\n{second}"));
    }
    project.commit();
    assert_eq!(project.run(&[]).failed(), ["test_a_second"]);
    Some(project)
}

fn open_the_ranked_file(project: &Project) -> Editor<'_> {
    let mut editor = Editor::connect(project);
    editor.open(RANKED[1].0);
    editor.await_marks(RANKED[1].0, "✓✓");
    editor
}

fn edit_what_all_load(project: &Project) {
    project.append("src/shop/price.py", "\nis_edited = True\n");
}

#[track_caller]
fn assert_ranked(journal: &Journal) {
    assert_eq!(journal.files(), RANKED.map(|(file, ..)| file));
    assert_eq!(journal.names(), ["test_z_first", "test_a_second"].repeat(RANKED.len()));
}

#[test]
fn a_request_runs_failures_then_open_files_then_near_ones_then_short_ones() {
    let Some(project) = ranked() else { return };
    let _editor = open_the_ranked_file(&project);
    edit_what_all_load(&project);
    assert_ranked(&project.run(&[]).journal);
}

#[test]
fn a_background_run_has_the_same_order() {
    let Some(project) = ranked().map(Project::speculating) else { return };
    let _editor = open_the_ranked_file(&project);
    project.settle();
    edit_what_all_load(&project);
    assert_ranked(&project.settled_journal());
}

#[test]
fn a_hung_test_fails_at_the_timeout_and_the_others_still_run() {
    let project = shop!();
    let gate = Gate::install(&project, "test_held.py");
    project.add_test("test_deaf.py");
    project.write("tctx.toml", "timeout = 1.5\n");
    let report = project.run(&[]).fails();
    assert_eq!(report.failed(), ["test_deaf", "test_held"]);
    assert_eq!(report.named("status", "passed").len(), shop::ALL.len() + 2);
    for id in ["tests/test_deaf.py::test_deaf", "tests/test_held.py::test_held"] {
        assert_contains(report.message(id), "timed out");
    }
    await_exit(gate.arrival().pid());

    gate.open();
    project.delete("tests/test_deaf.py");
    assert_eq!(project.run(&[]).passes().test("test_held")["source"], "run");
}

#[test]
fn the_timeout_is_for_each_test_and_zero_is_none() {
    let project = shop!();
    let test = "@pytest.mark.parametrize('turn', range(8))\ndef test_nap(turn):\n    time.sleep(0.25)\n";
    project.write("tests/test_naps.py", format!("import time\n\nimport pytest\n\n\n{test}"));
    project.write("tctx.toml", "timeout = 1.5\n");
    assert_eq!(project.run(&["tests/test_naps.py"]).passes().journal.tests.len(), 8);
    project.write("tctx.toml", "timeout = 0\n");
    project.run(&["--no-cache", "tests/test_naps.py::test_nap[0]"]).passes().executes(&["test_nap[0]"]);
}

#[test]
fn a_crashed_worker_costs_only_its_test_whether_cold_or_forked() {
    let project = shop!();
    project.add_test("test_crash.py");
    project.append("tests/test_crash.py", "\n\ndef test_survivor():\n    pass\n");
    let crashes_alone = |arguments: &[&str]| {
        let report = project.run(arguments).fails();
        assert_eq!(report.failed(), ["test_crash"]);
        assert_eq!(report.named("status", "passed").len(), shop::ALL.len() + 1);
        assert_eq!(report.named("status", "unknown"), NONE);
        assert_eq!(report.journal.executions("test_crash"), 1);
    };
    crashes_alone(&[]);
    let parent = project.warm_parent().expect("no warm parent");
    crashes_alone(&["--no-cache"]);
    assert_eq!(project.warm_parent(), Some(parent));
}

#[test]
fn two_projects_run_side_by_side() {
    let project = Project::empty().with_venv(&require!(Tool::Pytest8));
    let gate = Gate::new(&project);
    for name in ["billing", "stock"] {
        let settings = format!("[project]\nname = '{name}'\nversion = '1'\n\n[tool.pytest.ini_options]\n");
        project.write(&format!("{name}/pyproject.toml"), settings);
        project.add("support/gate.py", &format!("{name}/tests/gate.py"));
        let test = format!("from gate import pass_gate\n\n\ndef test_{name}():\n    assert pass_gate()\n");
        project.write(&format!("{name}/tests/test_{name}.py"), test);
    }
    let run = project.start(&["run", "--json"]);
    for held in [gate.arrival(), gate.arrival()] {
        held.release();
    }
    let report = Report::unchecked(run.finish().exits(0).json());
    assert_eq!(report.named("status", "passed"), ["test_billing", "test_stock"]);
}

fn processes(journal: &Journal) -> usize {
    journal.workers.iter().map(|worker| worker.pid).collect::<BTreeSet<_>>().len()
}

#[test]
fn two_workers_share_the_files_and_their_results_are_kept() {
    let project = shop!();
    shop::break_price(&project);
    project.write("tctx.toml", "workers = 2\n");
    let report = project.run(&[]).fails().executes(&shop::ALL);
    assert_eq!(report.failed(), shop::BROKEN_BY_PRICE);
    let journal = &report.journal;
    assert_eq!((processes(journal), journal.tests.len()), (2, shop::ALL.len()));
    let shares = journal.tests.iter().zip(&journal.workers).map(|(id, worker)| (id.split("::").next(), worker.pid));
    assert_eq!(shares.collect::<BTreeSet<_>>().len(), 4, "a file was split: {journal:#?}");

    project.run(&["--no-rerun-failed"]).executes(&NONE);
    project.write("data/motto.txt", "stale\n");
    project.run(&["--no-rerun-failed"]).executes(&["test_motto"]);
}

#[test]
fn two_workers_give_the_verdicts_of_one() {
    let project = Project::new("verdicts").with_venv(&require!(Tool::Pytest8));
    let one = project.run(&[]).fails();
    project.write("tctx.toml", "workers = 2\n");
    let two = project.run(&["--no-cache"]).fails();
    assert_eq!((processes(&one.journal), processes(&two.journal)), (1, 2));
    assert_eq!(two.verdicts(), one.verdicts());
}
