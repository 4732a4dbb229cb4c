//! `affected --symbol` in each language. Only the tests of what a run adds need a runner.

use serde_json::{Value, json};

use crate::harness::{Project, Tool, assert_contains, column, execute, items, repository, row, text};

pub fn depot(language: &str) -> Project {
    let project = Project::empty();
    project.copy_folder(&repository("tests/projects/callers").join(language));
    project.commit();
    project
}

fn affected(project: &Project, symbol: &str) -> Value {
    project.json(&["affected", "--symbol", symbol])
}

/// The names of the tests, sorted, each with its route unless that is `call`.
fn names(report: &Value) -> String {
    let name = |test: &Value| format!("{} ({})", text(&test["name"]), text(&test["via"])).replace(" (call)", "");
    let mut names: Vec<String> = items(&report["tests"]).iter().map(name).collect();
    names.sort();
    names.join(", ")
}

#[track_caller]
fn check(project: &Project, cases: &[(&str, &str)]) {
    for (symbol, expected) in cases {
        assert_eq!(names(&affected(project, symbol)), *expected, "for {symbol}");
    }
}

fn blind_places(project: &Project, symbol: &str) -> Vec<String> {
    let place = |spot: &Value| {
        assert!(spot["effect"] == "unseen" && !text(&spot["hint"]).is_empty(), "{spot}");
        format!("{}:{} {}", text(&spot["file"]), spot["line"], text(&spot["kind"]))
    };
    items(&affected(project, symbol)["not_covered"]).iter().map(place).collect()
}

#[track_caller]
fn candidates(project: &Project, symbol: &str) -> Vec<String> {
    let document = project.tctx(&["affected", "--json", "--symbol", symbol]).exits(2).json();
    assert_eq!(document["error"]["code"], "rejected_target");
    items(&document["error"]["candidates"]).iter().map(|it| text(it).into()).collect()
}

#[test]
fn python_callers_are_followed_before_any_run() {
    let project = depot("python");
    let gross = "test_decorated, test_fixture, test_mock_misses, test_mocked (mock), test_parcel, test_reexport";
    check(
        &project,
        &[
            ("depot.weights::gross", gross),
            ("depot.weights.gross", gross),
            ("depot::weigh", gross),
            ("src/depot/weights.py::gross", gross),
            ("incomes.gross", "test_namesake"),
            ("depot.parcels::Parcel.cost", "test_mock_misses, test_parcel"),
            ("Letter.cost", "TestLetter::test_is_billed, test_letter"),
            ("Parcel", "test_asked, test_label, test_mock_misses, test_parcel"),
            ("record", "test_decorated, test_mocked"),
            ("build", "test_command (import), test_lookup (import), test_table"),
            ("far", "test_lookup"),
            ("reroute", "test_command"),
            ("ZONES", "test_table"),
            ("depot.zones", "test_command, test_lookup, test_table"),
        ],
    );
    let report = affected(&project, "depot.weights::gross");
    assert_eq!(report["counts"], json!({"call": 5, "mock": 1}));
    assert_eq!(report["affected_modules"], json!(["src/depot/parcels.py", "tests/conftest.py", "tests/contract.py"]));
    let parcel = row(&report["tests"], "name", "test_parcel");
    assert_eq!(parcel["chain"], json!(["src/depot/weights.py", "src/depot/parcels.py", "tests/test_parcels.py"]));
    assert_eq!(parcel["calls"], json!(["depot.weights::gross", "depot.parcels::Parcel.cost", "depot.parcels::bill"]));
    let unmocked = project.json(&["affected", "--symbol", "depot.weights::gross", "--no-mocks"]);
    assert_eq!(names(&unmocked), gross.replace(" test_mocked (mock),", ""));

    assert_eq!(blind_places(&project, "depot.weights::gross"), ["src/depot/remote.py:2 dynamic-dispatch"]);
    assert_eq!(blind_places(&project, "incomes.gross"), ["src/depot/settings.py:1 string-dispatch"]);
    assert!(blind_places(&project, "reroute").contains(&"src/depot/zones.py:19 hook".into()));
    assert!(blind_places(&project, "Letter.cost").is_empty());
    assert_eq!(project.json(&["status"])["trusted"], false);

    project.replace("tests/test_weights.py", "incomes.gross(1)", "depot.weights.unused()");
    project.write("src/depot/a.py", "from .b import *\nfrom .b import loop\n");
    project.write("src/depot/b.py", "from .a import *\nfrom .a import loop\nloop()\n");
    check(&project, &[("unused", "test_namesake"), ("incomes.gross", "")]);
    let tests = "from unittest.mock import patch\nfrom depot import parcels\nTARGET = 'depot.parcels.with_tare'\n\
        def test_alias():\n  with patch(TARGET): parcels.Parcel(1).cost()\n\
        def test_object(mocker): mocker.patch.object(parcels.Parcel, 'cost'); parcels.Parcel(1).cost()\n\
        def test_late():\n  from depot.incomes import gross\n  gross(1)\n";
    project.write("tests/test_more.py", tests);
    let route = |symbol, test| row(&affected(&project, symbol)["tests"], "name", test)["via"].clone();
    assert_eq!([route("depot::weigh", "test_alias"), route("Parcel.cost", "test_object")], ["mock", "mock"]);
    check(&project, &[("incomes.gross", "test_late")]);
}

#[test]
fn a_wrong_name_is_rejected_and_an_empty_answer_says_so() {
    let project = depot("python");
    let both = ["depot.incomes::gross", "depot.weights::gross"];
    assert_eq!(candidates(&project, "gross"), both);
    assert_eq!(candidates(&project, "depot.weights::grosss")[0], both[1]);
    assert_eq!(candidates(&project, "depot.zones::freight"), ["depot.parcels::freight"]);
    assert_eq!(candidates(&project, "depot.wieghts"), ["depot.weights"]);
    assert!(candidates(&project, "::").is_empty());
    project.write("tools/one/tidy.py", "def sweep(): ...\n");
    project.write("tools/two/tidy.py", "def sweep(): ...\n");
    assert_eq!(candidates(&project, "tidy::sweep"), ["tools/one/tidy.py::sweep", "tools/two/tidy.py::sweep"]);
    assert_eq!(affected(&project, "tools/two/tidy.py::sweep")["symbols"][0]["file"], "tools/two/tidy.py");

    // The uncommitted change is no part of the question.
    project.append("src/depot/weights.py", "RATE = 1\n");
    let report = affected(&project, "unused");
    assert_eq!([&report["changed"], &report["tests"], &report["commands"]], [&json!([]); 3]);
    let symbol = json!({"name": "depot.weights::unused", "file": "src/depot/weights.py", "line": 8, "tests": 0});
    assert_eq!(report["symbols"], json!([symbol]));
    let output = project.tctx(&["affected", "--symbol", "unused"]).exits(0);
    assert_contains(&output.stdout, "no test reaches depot.weights::unused");

    let both = project.json(&["affected", "--symbol", "far", "--symbol", "record", "--file", "tests/test_zones.py"]);
    assert_eq!(names(&both), "test_command (import), test_decorated, test_lookup, test_mocked, test_table (import)");
}

#[test]
fn a_run_adds_what_the_source_hides_and_the_command_runs_just_those() {
    let mut project = depot("python").with_venv(&require!(Tool::Pytest8));
    project.prepend_to_path(&project.path(".venv/bin"));
    project.write("tests/it's here/test_more.py", "from depot.parcels import *\ndef test_é(): Parcel(1).cost()\n");
    project.tctx(&["run"]).exits(0);
    let report = affected(&project, "Parcel.cost");
    assert_eq!(names(&report), "test_asked, test_mock_misses, test_parcel, test_é");
    assert!(items(&report["tests"]).iter().all(|test| test["observed"] == true), "{report:#}");
    assert_eq!(row(&affected(&project, "depot::weigh")["tests"], "name", "test_mocked")["via"], "mock");
    let output = execute(project.command("sh").args(["-c", text(&report["commands"][0]["shell"])])).exits(0);
    assert_contains(&output.stdout, " 4 passed");
}

#[test]
fn the_markdown_report_has_a_header_and_replaces_no_file() {
    let project = depot("python");
    project.git(&["switch", "--quiet", "--create", "fix/\"tare\""]);
    let arguments = ["affected", "--symbol", "depot::weigh", "--report-out", "notes/impact.md"];
    let output = project.tctx(&arguments).exits(0);
    assert_contains(&output.stdout, "5 by call, 1 by mock");
    let report = project.read("notes/impact.md");
    let (header, body) = report.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
    let keys: Vec<_> = header.lines().filter(|it| !it.starts_with(' ')).filter_map(|it| it.split(':').next()).collect();
    assert_eq!(keys, ["title", "date", "branch", "scope", "outcome", "confidence", "next_steps"]);
    assert_contains(
        header,
        "branch: \"fix/\\\"tare\\\"\"\nscope:\n  - \"depot.weights::gross\"\noutcome: \"6 tests in 2",
    );
    for wanted in ["`tests/test_weights.py::test_mocked` (mock)", "`src/depot/remote.py:2`", "    pytest tests/"] {
        assert_contains(body, wanted);
    }
    for name in ["notes/impact-2.md", "notes/impact-3.md"] {
        assert_eq!(project.json(&arguments)["report_file"], name);
        assert_contains(&project.read(name), "title: ");
    }
    assert_eq!(project.read("notes/impact.md"), report);
    project.error(&["affected", "--symbol", "far", "--report-out", "notes"], "invalid_request");
}

#[test]
fn javascript_callers_are_followed_through_barrels_hooks_and_commonjs() {
    let project = depot("js");
    let gross = "bills a parcel, freight > isn't (too) dear, is mocked (mock), weighs";
    check(
        &project,
        &[
            ("src/weights::gross", gross),
            ("src::weigh", gross),
            ("depot::weigh", gross),
            ("incomes.gross", "pays"),
            ("parcels::Parcel.cost", "bills a parcel"),
            ("Letter.cost", "bills a letter"),
            ("label", "labels"),
            ("freight", "freight > isn't (too) dear, is mocked"),
            ("build", "has zones, obeys (import)"),
            ("reroute", "obeys"),
            ("src/zones", "has zones, obeys"),
        ],
    );
    assert_eq!(candidates(&project, "gross"), ["src/incomes::gross", "src/weights::gross"]);
    assert_eq!(blind_places(&project, "reroute"), ["src/zones.cjs:8 dynamic-dispatch"]);
    let command = project.json(&["affected", "--symbol", "src::weigh", "--no-mocks"])["commands"][0].take();
    let argv: Vec<_> = items(&command["argv"]).iter().map(|it| text(it).to_owned()).collect();
    assert_eq!(argv[..5], ["npx", "vitest", "run", "./test/parcels.test.ts", "-t"]);
    assert_eq!(shlex::split(text(&command["shell"])).unwrap(), argv);

    project.write("src/Tag.vue", "<script setup>\nimport { gross } from './incomes'\n</script>\n<p>{{ gross(1) }}</p>");
    let tests = "import * as pay from '../src/incomes'\nimport Tag from '../src/Tag.vue'\n\
        it('mounts', () => mount(Tag))\n\
        it('spies', () => { vi.spyOn(pay, 'gross') })\n\
        it('stubs', () => { vi.spyOn(pay, 'gross').mockReturnValue(1); pay.gross(1) })\n\
        it('stubs once', () => { vi.spyOn(pay, 'gross').mockReturnValueOnce(1); pay.gross(1); pay.gross(2) })\n\
        it('loads later', () => import('../src/incomes').then((it) => it.gross(1)))\n\
        it('loads late', async () => { const { gross } = await import('../src/incomes'); gross(1) })\n";
    project.write("test/more.test.ts", format!("{tests}it('casts', () => pay.set(1 as pay.Wage))\n"));
    check(&project, &[("incomes.gross", "loads late, loads later, mounts, pays, spies, stubs (mock), stubs once")]);
}

#[test]
fn go_callers_are_followed_through_interfaces_and_variables() {
    let project = depot("go");
    check(
        &project,
        &[
            ("weights::Gross", "TestMocked, TestParcel"),
            ("example.com/depot/incomes.Gross", "TestNamesake"),
            ("parcels.(*Parcel).Cost", "TestParcel"),
            ("parcels::Letter.Cost", "TestLetter"),
            ("weigh", "TestMocked (mock), TestParcel"),
            ("Unused", ""),
        ],
    );
    assert_eq!(affected(&project, "build")["counts"], json!({"call": 1, "import": 5}));
    assert_eq!(row(&affected(&project, "incomes")["tests"], "via", "call")["name"], "TestNamesake");
    assert_eq!(candidates(&project, "Gross").len(), 2);
    assert_eq!(blind_places(&project, "Letter.Cost"), ["parcels/parcels.go:14 dynamic-dispatch"]);
    let commands = affected(&project, "Letter.Cost")["commands"].take();
    assert_contains(column(&commands, "shell")[0], "TestLetter");
}

#[test]
fn rust_callers_are_followed_through_renames_and_methods() {
    let project = depot("rust");
    check(
        &project,
        &[
            ("weights::gross", "parcels::tests::costs, reexport"),
            ("the_depot::weigh", "parcels::tests::costs, reexport"),
            ("crate::incomes::gross", "incomes::namesake"),
            ("parcels::Parcel::cost", "parcels::tests::costs"),
            ("Parcel.label", "parcels::tests::labels"),
            ("parcels", "parcels::tests::costs, parcels::tests::labels"),
            ("unused", ""),
        ],
    );
    assert_eq!(candidates(&project, "gross"), ["the_depot::incomes::gross", "the_depot::weights::gross"]);
    assert_eq!(candidates(&project, "Parcel::cots")[0], "the_depot::parcels::Parcel::cost");
    assert_eq!(blind_places(&project, "tare"), ["src/weights.rs:6 hook"]);
}
