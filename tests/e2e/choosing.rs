//! Choosing what to run: `--since`, `--dry-run`, `--budget`, `--repeat`, `--shard` and guards.

use std::collections::BTreeSet;

use serde_json::json;

use crate::harness::{Gate, NONE, Project, Report, Tool, assert_contains, column, execute, items, row, shop, text};

#[test]
fn a_bare_since_takes_the_remote_s_default_branch_and_a_dry_run_gives_commands() {
    let origin = shop!();
    assert_contains(&origin.error(&["run", "--since"], "rejected_target"), "--since main");
    origin.git(&["branch", "--move", "develop"]);
    let project = origin.clone_as("clone").with_venv(&require!(Tool::Pytest8));
    let fresh = project.run(&["--dry-run"]);
    assert_eq!(fresh["estimate"]["unmeasured"], fresh.tests().len());
    project.run(&[]).passes();

    project.git(&["switch", "--quiet", "--create", "work"]);
    shop::reword_price(&project);
    project.commit();
    // What the default branch has gained since is none of this branch's changes.
    shop::reword_label(&origin);
    origin.commit();
    project.git(&["fetch", "--quiet"]);
    assert_eq!(project.json(&["affected", "--since"])["changed"], json!(["src/shop/price.py"]));
    project.error(&["run", "--since", ""], "rejected_target");

    let dry = project.run(&["--dry-run"]);
    let durations = dry.tests().iter().filter(|test| test["source"] == "pending");
    let expected: f64 = durations.map(|test| test["duration_ms"].as_f64().unwrap()).sum();
    assert!((dry["estimate"]["duration_ms"].as_f64().unwrap() - expected).abs() < 0.01 && expected > 0.0);
    let shell = text(&dry["commands"][0]["shell"]);
    let printed = project.tctx(&["run", "--dry-run"]).exits(0);
    assert_contains(&printed.stdout, shell);
    assert_contains(printed.last_line(), "4 tests would run, 3 cached · about ");
    let mut plain = project.command("sh");
    execute(plain.args(["-c", &format!("PATH=.venv/bin:$PATH; {shell}")])).exits(0);
    assert_eq!(project.take_journal().tests.len(), 4);

    assert_eq!(project.run(&["--since"]).passes().names(), shop::PRICE_AND_CART);
}

#[test]
fn a_budget_runs_failures_and_mentions_first() {
    let project = shop!();
    let program =
        "import sys\nif '--loud' in sys.argv:\n    print('HI')\nif '--dry-run' in sys.argv:\n    print('no')\n";
    project.write("tool.py", program);
    let test = |name: &str, flag: &str| {
        format!("def test_{name}():\n    subprocess.run([sys.executable, 'tool.py', '{flag}'], check=True)\n")
    };
    let file = |tests: &[String]| format!("import subprocess, sys\n{}", tests.concat());
    project.write("tests/test_a.py", file(&[test("first", "--loud")]));
    project.write("tests/test_z.py", file(&[test("other", "--help"), test("mention", "--dry-run")]));
    project.commit();
    let project = project.warm();

    project.replace("tool.py", "if '--dry-run' in sys.argv:", "if '--dry-run' in sys.argv[1:]:");
    assert_eq!(project.run(&[]).passes().journal.files(), ["tests/test_z.py", "tests/test_a.py"]);
    project.replace("tool.py", "[1:]", "[-1:]");
    let ample = project.run(&["--budget", "1h"]).passes();
    assert_eq!((&*ample.journal.names()[0], ample.journal.tests.len()), ("test_mention", 3));
    assert_eq!(ample["over_budget"], false);

    project.replace("tests/test_price.py", "total(0) == 0", "total(0) == 1");
    project.run(&[]).fails();
    shop::reword_price(&project);
    assert_eq!(project.run(&["--budget", "1h"]).fails().journal.names()[0], "test_zero");
}

#[test]
fn a_target_in_a_nested_work_tree_is_refused() {
    let project = shop!();
    project.git(&["worktree", "add", "--quiet", "trees/one"]);
    let message = project.error(&["run", "trees/one/src/shop/price.py"], "rejected_target");
    assert_contains(&message, "another work tree");
}

#[test]
fn a_budget_does_not_part_tests_that_share_state() {
    let project = shop!();
    let tests = "import os\ndef test_sets():\n    os.environ['LEFT'] = '1'\ndef test_reads():\n    assert '--new-flag' and 'LEFT' not in os.environ\n";
    project.write("tests/test_leak.py", tests);
    project.commit();
    project.write("notes.txt", "--new-flag\n");
    assert_eq!(project.run(&["--budget", "1h"]).fails().failed(), ["test_reads"]);
}

#[test]
fn a_run_that_outlasts_its_budget_is_not_green() {
    let project = shop!().warm();
    let gate = Gate::install(&project, "test_held.py");
    let over = project.tctx(&["run", "--budget", "300ms", "--json"]).exits(3).json();
    assert_eq!((&over["ok"], &over["over_budget"], &over["cancelled"]), (&json!(false), &json!(true), &json!(false)));
    let over = Report::unchecked(over);
    assert_eq!(over.named("source", "cache"), shop::ALL);
    assert!(!over.named("source", "pending").is_empty());
    let printed = project.tctx(&["run", "--budget", "0.3"]).exits(3);
    assert_contains(&printed.stdout, "NOT RUN");
    assert_contains(printed.last_line(), "Partial");

    gate.open_to_all();
    project.run(&["--budget", "1h"]).passes();
    project.tctx(&["run", "--budget", "soon"]).exits(2);
}

#[test]
fn repeat_gives_each_test_s_failure_rate() {
    let project = shop!().warm();
    let coin = "import os\ndef test_coin():\n    path = os.environ['E2E_SIDE'] + '/coin'\n    with open(path, 'a') as file:\n        file.write('x')\n    assert os.path.getsize(path) % 3 != 2\n";
    project.write("tests/test_coin.py", coin);
    let report = project.run(&["--repeat", "3", "tests/test_coin.py", "tests/test_price.py"]).fails();
    assert_eq!(report.journal.executions("test_zero"), 3);
    let rate = |name| ["runs", "failures", "failure_rate"].map(|field| report.test(name)[field].as_f64().unwrap());
    assert_eq!((rate("test_coin"), rate("test_zero")), ([3.0, 1.0, 1.0 / 3.0], [3.0, 0.0, 0.0]));
    assert_eq!(report.test("test_coin")["flaky"], true);
    let printed = project.tctx(&["run", "--repeat", "2", "tests/test_coin.py"]).exits(1);
    assert_contains(&printed.stdout, "test_coin failed 1 of 2 runs (50%)");
    project.tctx(&["run", "--repeat", "0"]).exits(2);
}

#[test]
fn shards_are_disjoint_cover_the_suite_and_agree_between_checkouts() {
    let project = shop!();
    // Only the runner can know of the tests in this one.
    project.write("tests/made_test.py", "globals()['test_made'] = lambda: None\n");
    project.commit();
    let mut other = project.clone_as("elsewhere").with_venv(&require!(Tool::Pytest8));
    other.set_variable("TCTX_HOME", project.outside("other-state"));
    other.write("tests/test_a_stray.py", "def test_stray():\n    pass\n");
    let files = |project: &Project, arguments: &[&str]| -> BTreeSet<String> {
        let report = project.run(arguments);
        column(&report["tests"], "file").into_iter().filter(|it| !it.contains("stray")).map(String::from).collect()
    };

    let (first, second) = (files(&project, &["--shard", "1/2"]), files(&other, &["--shard", "2/2"]));
    assert!(first.is_disjoint(&second) && !first.is_empty() && !second.is_empty(), "{first:?} {second:?}");
    let whole = project.run(&[]).passes();
    assert!(whole.journal.files().iter().all(|file| second.contains(*file)));
    assert_eq!(&first | &second, column(&whole["tests"], "file").into_iter().map(String::from).collect());
    assert_eq!(files(&project, &["--shard", "2/2"]), second);
    assert_eq!(project.run(&["--shard", "99/99"]).passes().names(), NONE);

    project.error(&["run", "--shard", "1/2", "-k", "nothing"], "rejected_target");

    let timed =
        |file: &str| json!({ "id": file, "file": file, "duration_ms": if file.contains("label") { 9000 } else { 1 } });
    let timings = json!({ "tests": (&first | &second).iter().map(|file| timed(file)).collect::<Vec<_>>() });
    project.write("../timings.json", format!("\u{feff}{timings}\r\n"));
    for checkout in [&project, &other] {
        let heavy = files(checkout, &["--dry-run", "--shard", "1/2", "--timings", "../timings.json"]);
        assert_eq!(Vec::from_iter(heavy), ["tests/test_label.py"]);
    }
    let missing = project.error(&["run", "--shard", "1/2", "--timings", "none.json"], "invalid_request");
    assert_contains(&missing, "none.json");
    project.tctx(&["run", "--shard", "3/2"]).exits(2);
}

#[test]
fn a_guard_ties_paths_to_tests() {
    let project = shop!();
    project.write("deploy/site.yml", "a: 1\n");
    let guard = "[[guard]]\npaths = ['deploy', 'tests/test_cart.py']\ntests = ['tests/test_price.py::test_zero', 'tests/*label.py']\n";
    project.write("tctx.toml", guard);
    project.commit();
    let project = project.warm();
    let guarded = [shop::LABEL[0], shop::LABEL[1], "test_zero"];

    project.append("deploy/site.yml", "# only a comment\n");
    let affected = project.json(&["affected"]);
    assert_eq!(column(&affected["tests"], "name"), guarded);
    assert_eq!(row(&affected["tests"], "name", "test_zero")["via"], "rule");
    assert_eq!(project.run(&["--dry-run", "--since", "HEAD"]).names(), guarded);
    project.run(&[]).passes().executes(&guarded);
    let named = project.run(&["tests/test_cart.py"]).passes().executes(&NONE);
    assert_eq!(named.names(), [&shop::CART[..], &guarded].concat());
    assert!(items(&named["warnings"]).is_empty());

    project.replace("tctx.toml", "test_zero", "test_gone");
    assert_contains(text(&project.run(&[])["warnings"][0]), "`tests/test_price.py::test_gone`, which matches no test");
}
