//! `tctx audit`, against misses that are made by promising too much in `tctx.toml`.

use serde_json::{Value, json};

use crate::harness::{Editor, Project, assert_contains, column, execute, repository, row, shop};

const PROMISE: &str = "[[inputs]]\ntests = ['tests/test_unseen.py']\ncomplete = true\n";
const UNSEEN: &str = r#"
import os

def test_stock():
    assert os.system("grep -q plenty data/stock.txt") == 0

def test_weather():
    assert os.system("test ! -e $E2E_SIDE/rain") == 0

def test_luck():
    # Once armed, it fails every other time.
    assert os.system("cd $E2E_SIDE; mv odd even || { mv even odd && exit 1; exit 0; }") == 0
"#;

#[track_caller]
fn audit(project: &Project, arguments: &[&str], code: i32) -> Value {
    project.take_journal();
    execute(project.tctx_command(&["audit", "--json"]).args(arguments)).exits(code).json()
}

#[test]
fn misses_are_explained_told_from_flaky_tests_dropped_and_counted() {
    let project = shop!();
    project.write("tctx.toml", PROMISE);
    project.write("tests/test_unseen.py", UNSEEN);
    project.write("data/stock.txt", "plenty");
    assert_contains(&project.tctx(&["audit"]).exits(0).stdout, "nothing to compare");
    assert_eq!(project.json(&["status"])["audit"]["miss_rate"], Value::Null);
    let project = project.warm();
    let clean = audit(&project, &[], 0);
    assert_eq!((&clean["summary"]["compared"], project.take_journal().tests.len()), (&json!(10), 10));

    project.write("../side/rain", "");
    project.write("../side/even", "");
    let report = audit(&project, &["tests/test_unseen.py"], 1);
    assert_eq!(column(&report["misses"], "id"), ["tests/test_unseen.py::test_weather"]);
    assert_eq!(report["misses"][0]["cause"], "blind_spot", "{report:#}");
    assert_eq!(column(&report["flaky"], "id"), ["tests/test_unseen.py::test_luck"]);

    project.write("data/stock.txt", "none");
    let printed = project.tctx(&["audit", "--sample", "100%"]).exits(1).stdout;
    for wanted in ["MISSED tests/test_unseen.py::test_stock", "not among its inputs: data/stock.txt\n", "[[inputs]]"] {
        assert_contains(&printed, wanted);
    }

    project.tctx(&["daemon", "stop"]).exits(0);
    let after = project.run(&[]).fails().executes(&["test_luck", "test_stock", "test_weather"]);
    assert_eq!((&after.test("test_luck")["flaky"], &after.test("test_stock")["flaky"]), (&json!(true), &Value::Null));
    let history = &project.json(&["status"])["audit"];
    assert_eq!(["audits", "compared", "missed", "flaky"].map(|field| &history[field]), [3, 21, 2, 1]);
    assert_contains(&project.tctx(&["status"]).stdout, "miss rate 9.52%");
}

#[test]
fn a_failure_that_needs_company_is_put_down_to_order() {
    let project = shop!();
    project.write("tests/test_z.py", "import sys\n\ndef test_tidy():\n    assert 'litter' not in sys.path\n");
    let project = project.warm();
    project.write("tests/test_a.py", "import sys\n\ndef test_litter():\n    sys.path.append('litter')\n");
    project.write("tests/test_b.py", "def test_in_plain_sight():\n    assert False\n");
    assert_eq!(project.run(&[]).failed(), ["test_in_plain_sight"]);

    let report = audit(&project, &[], 1);
    assert_eq!(column(&report["misses"], "id"), ["tests/test_z.py::test_tidy"]);
    assert_eq!((&report["misses"][0]["cause"], &report["summary"]["other_failures"]), (&json!("order"), &json!(1)));
    project.run(&["tests/test_z.py"]).executes(&["test_tidy"]);
}

#[test]
fn a_new_test_and_a_collection_error_that_the_cache_hides_are_misses() {
    let project = shop!();
    project.write("tctx.toml", PROMISE);
    project.write("data/sizes.txt", "1");
    let source = "import os, pytest\n\n@pytest.mark.parametrize('size', [*map(int, os.popen('cat data/sizes.txt'))])\n";
    project.write("tests/test_unseen.py", format!("{source}def test_size(size):\n    assert size < 5\n"));
    let project = project.warm();
    for (sizes, id) in [("1\n9", "tests/test_unseen.py::test_size[9]"), ("large", "tests/test_unseen.py")] {
        project.write("data/sizes.txt", sizes);
        let report = audit(&project, &[], 1);
        assert_eq!(row(&report["misses"], "id", id)["changed_files"], json!(["data/sizes.txt"]));
        project.run(&[]).fails();
        project.write("data/sizes.txt", "1");
        project.run(&[]).passes();
    }
}

#[test]
fn a_file_that_only_the_failing_run_reads_is_named() {
    let project = shop!();
    project.write("tctx.toml", PROMISE);
    let test =
        "def test_late():\n    assert os.system('test ! -e $E2E_SIDE/late') == 0 or not open('README.md').read()\n";
    project.write("tests/test_unseen.py", format!("import os\n\n{test}"));
    let project = project.warm();
    project.write("../side/late", "");
    project.write("notes.txt", "unrelated");
    let miss = &audit(&project, &["tests/test_unseen.py"], 1)["misses"][0];
    assert_eq!((&miss["cause"], &miss["new_inputs"]), (&json!("new_input"), &json!(["README.md"])));
}

#[test]
fn a_sample_is_never_empty_and_keeps_tests_that_share_state_together() {
    let project = shop!();
    let shared = "SEEN = []\n\ndef test_first():\n    SEEN.append(1)\n\ndef test_second():\n    assert SEEN\n";
    project.write("tests/test_shared.py", shared);
    let project = project.warm();
    let report = audit(&project, &["tests/test_shared.py", "--sample", "1%"], 0);
    assert_eq!((&report["summary"]["compared"], project.take_journal().tests.len()), (&json!(2), 2));

    let mut editor = Editor::connect(&project);
    let report = editor.execute("tctx.audit", json!([{ "targets": ["src/shop/price.py"], "sample": "1%" }]));
    assert_eq!((&report["summary"]["cached"], &report["summary"]["compared"]), (&json!(4), &json!(1)));
    assert!(matches!(&project.take_journal().names()[..], [name] if shop::PRICE_AND_CART.contains(&&**name)));

    assert_contains(&project.error(&["audit", "--sample", "-5%"], "invalid_request"), "such as 5%");
    project.error(&["audit", "tests/test_price.py::test_nothing"], "rejected_target");
}

#[test]
fn a_compiled_runner_is_audited_alike() {
    let Some(project) = Project::empty().with_go() else { return };
    project.copy_folder(&repository("tests/projects/go-shop"));
    project.write("tctx.toml", "untraced = ['sky']\n");
    let check = r#"if _, err := os.Stat(os.Getenv("E2E_SIDE") + "/rain"); err == nil { t.Fatal("wet") }"#;
    let source = format!("package sky\nimport (\"os\"; \"testing\")\nfunc TestDry(t *testing.T) {{ {check} }}\n");
    project.write("sky/sky_test.go", source);
    let project = project.warm();
    project.write("../side/rain", "");
    let report = audit(&project, &["--sample", "100%"], 1);
    assert_eq!(column(&report["misses"], "id"), ["sky/sky_test.go::TestDry"]);
    assert_eq!(report["summary"]["compared"], report["summary"]["cached"]);
    assert_eq!(project.run(&[]).failed(), ["TestDry"]);
}
