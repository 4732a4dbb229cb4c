//! `run --report-format`: JUnit XML and SARIF, checked against their schemas.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Tool, assert_contains, execute, items, repository, row, text};

const ODD: &str = r#"
import os
import pytest

NASTY = "nul\0 \x1b[31mred\x1b[0m \x07 \ufffe ]]> <a href=\"x\">& {0} [link](1)\r\nsecond"

@pytest.mark.parametrize("text", ["\x1b[1m]]><\"&\ufffe\n{1}"])
def test_name(text):
    pass

def test_message():
    raise ValueError(NASTY)

@pytest.mark.skip(reason=NASTY)
def test_skipped():
    pass
"#;

/// The name of each test case, with the elements in it and their messages.
fn cases(xml: &str) -> Value {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|node| {
        let mut case = json!({ "name": node.attribute("name"), "file": node.attribute("classname") });
        for inner in node.children().filter(|inner| inner.is_element()) {
            case[inner.tag_name().name()] = inner.attribute("message").or(inner.text()).into();
        }
        case
    });
    cases.collect()
}

fn sarif_run(project: &Project, file: &str) -> Value {
    serde_json::from_str::<Value>(&project.read(file)).unwrap()["runs"][0].take()
}

#[test]
fn reports_fit_their_schemas_whatever_the_text_and_however_the_run_ends() {
    let (validators, schemas) = (require!(Tool::Validators), require!(Tool::SarifSchema));
    let project = shop!(Tool::Ruff);
    let raw_names = "disable_test_id_escaping_and_forfeit_all_rights_to_community_support = true";
    crate::harness::shop::configure_pytest(&project, raw_names);
    // Neither the journal nor pytest's own cache can hold a name that is not UTF-8.
    project.delete("conftest.py");
    crate::harness::shop::configure_pytest(&project, "addopts = '-p no:cacheprovider'");
    project.append(".gitignore", "out\n");
    let project = project.ready_to_lint();
    project.tctx(&["run", "--report-out", "out/deep/green.xml"]).exits(0);
    let green = cases(&project.read("out/deep/green.xml"));
    assert!(items(&green).len() == 7 && items(&green).iter().all(|it| it.as_object().unwrap().len() == 2), "{green:#}");

    project.write("tests/test_odd é#1.py", ODD);
    project.write("tests/test_broken.py", "import missing\n");
    let is_raw =
        std::fs::write(project.root.join(OsStr::from_bytes(b"tests/test_\xff.py")), "def test_a():\n    1 / 0\n");
    let printed = project.tctx(&["run", "--report-format", "junit"]).exits(1).stdout;
    project.write("out/red.xml", &printed);
    let red = cases(&printed);
    let safe = "nul\\u{0} red \\u{7} \\u{fffe} ]]> <a href=\"x\">& {0} [link](1)\r\nsecond";
    assert_eq!(row(&red, "name", "test_message")["failure"], format!("ValueError: {safe}"));
    assert_eq!(row(&red, "name", "test_skipped")["skipped"], safe);
    row(&red, "name", "test_name[\\u{1b}[1m]]><\"&\\u{fffe}\n{1}]");
    assert_contains(text(&row(&red, "name", "tests/test_broken.py")["error"]), "missing");
    assert_contains(text(&row(&red, "name", "test_total")["system-out"]), "cache");

    let arguments = ["run", "--no-rerun-failed", "--json", "--report-out", "out/red.sarif"];
    let report = project.tctx(&arguments).exits(1).json();
    let run = sarif_run(&project, "out/red.sarif");
    assert_eq!(run["properties"]["summary"], report["summary"]);
    let results = items(&run["results"]);
    let failure = results.iter().find(|it| it["properties"]["id"] == "tests/test_odd é#1.py::test_message").unwrap();
    let place = json!({
        "artifactLocation": { "uri": "tests/test_odd%20%C3%A9%231.py", "uriBaseId": "%SRCROOT%" },
        "region": { "startLine": 12 },
    });
    assert_eq!(
        (&failure["locations"][0]["physicalLocation"], &failure["properties"]["cached"]),
        (&place, &json!(true))
    );
    assert_contains(text(&failure["message"]["text"]), r"{{0}} \[link\](1)");
    assert_eq!(row(&run["results"], "ruleId", "build-failure")["properties"]["id"], "tests/test_broken.py");
    assert_eq!(row(&run["results"], "ruleId", "ruff/F401")["level"], "warning");
    assert!(
        results
            .iter()
            .all(|it| run["tool"]["driver"]["rules"][it["ruleIndex"].as_u64().unwrap() as usize]["id"] == it["ruleId"])
    );
    // Some file systems refuse such a name.
    if is_raw.is_ok() {
        assert_eq!(row(&red, "name", "test_a")["file"], r"tests/test_\xff.py");
        assert_contains(&run.to_string(), "\"tests/test_%FF.py\"");
    }

    let gate = Gate::install(&project, "test_z_gated.py");
    project.write("out/cut.xml", project.read("out/deep/green.xml"));
    let running = project.start(&["run", "tests/test_z_gated.py", "--report-out", "out/cut.xml"]);
    gate.arrival();
    assert_eq!(cases(&project.read("out/cut.xml"))[0]["error"], "the run has not finished");
    running.interrupt();
    running.finish().exits(130);
    let cut = cases(&project.read("out/cut.xml"));
    assert_contains(text(&row(&cut, "name", "run")["error"]), "interrupted");
    assert!(items(&cut).iter().any(|case| case["skipped"].as_str().is_some_and(|it| it.starts_with("pending"))));

    project.write("out/error.xml", project.read("out/deep/green.xml"));
    for file in ["out/error.xml", "out/error.sarif"] {
        project.error(&["run", "nowhere", "--report-out", file], "rejected_target");
    }
    assert_contains(text(&cases(&project.read("out/error.xml"))[0]["error"]), "nowhere");
    let run = sarif_run(&project, "out/error.sarif");
    assert_eq!((&run["invocations"][0]["executionSuccessful"], &run["results"]), (&json!(false), &Value::Null));

    for (flags, advice) in [
        (["--report-format", "junit"], "--report-out"),
        (["--report-out", "out/report.txt"], "--report-format"),
        (["--report-out", "out/red.xml/inner.xml"], "another file"),
    ] {
        assert_contains(&project.error(&[&["run"][..], &flags].concat(), "invalid_request"), advice);
    }

    let mut validate = project.command(validators.join("bin/python"));
    validate.arg(repository("tests/schemas/validate.py"));
    validate.arg(schemas.join("node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"));
    let files = ["deep/green.xml", "red.xml", "cut.xml", "error.xml", "red.sarif", "error.sarif"];
    execute(validate.args(files.map(|file| format!("out/{file}")))).exits(0);
}
