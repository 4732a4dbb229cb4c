//! `[[command]]`: a tool that tctx knows only by its inputs and its report.

use serde_json::json;

use crate::harness::{Project, Tool, assert_contains, column};

const SETTINGS: &str = "[[command]]\nname = 'checks'\nfolder = 'mail room'\nargv = ['sh', 'check.sh', '{reports}/all.xml']\n\
                        inputs = ['mail room/rules']\nvariables = ['MODE']\n";
const SCRIPT: &str = r#"
echo run >> "$E2E_SIDE/runs"
grep -q 2 rules/stamps.txt || failure='<failure message="too few">at rules/stamps.txt:1</failure>'
cat > "$1" <<END
<testsuite><testcase classname="mail.Stamps" name="suffice">$failure</testcase>
<testcase classname="Other" name="a &lt;b&gt;"/><testcase classname="Other" name="a &lt;b&gt;"><skipped/></testcase></testsuite>
END
test -z "$failure"
"#;
const ALL: [&str; 3] = ["Other.a <b>", "Other.a <b>#2", "Stamps.suffice"];

fn project() -> Project {
    let project = Project::empty();
    project.write("tctx.toml", SETTINGS);
    project.write("mail room/check.sh", SCRIPT);
    project.write("mail room/rules/stamps.txt", "2\n");
    project.write("mail room/notes.txt", "");
    project.commit();
    project
}

#[test]
fn a_command_runs_caches_fails_and_hits_on_the_revert() {
    let project = project();
    project.write("tctx.toml", format!("workers = 2\n{SETTINGS}"));
    let report = project.run(&[]).passes().executes(&ALL);
    assert_eq!(report.test(ALL[2])["file"], "mail room/rules/stamps.txt");
    assert_eq!(report.test(ALL[1])["status"], "skipped");
    project.write("mail room/notes.txt", "no input");
    project.run_with(&[], |command| command.env("OTHER", "1")).passes().executes(&[]);
    assert_eq!(project.run(&["mail room/rules/stamps.txt::Stamps"]).passes().executes(&[]).names(), [ALL[2]]);
    let affected = project.json(&["affected", "--file", "mail room/rules/stamps.txt"]);
    assert_eq!(column(&affected["tests"], "name"), ALL);

    project.write("mail room/rules/stamps.txt", "1\n");
    let report = project.run(&[]).fails();
    assert_eq!(report["structured_failures"][0]["frames"], json!([{"file": "mail room/rules/stamps.txt", "line": 1}]));
    project.write("mail room/rules/stamps.txt", "2\n");
    project.run(&[]).passes().executes(&[]);
    assert_eq!(project.read("../side/runs").lines().count(), 2);

    project.run_with(&[], |command| command.env("MODE", "1")).passes().executes(&ALL);
    project.write("mail room/rules/new.txt", "");
    project.run(&[]).passes().executes(&ALL);
    project.append("mail room/check.sh", "# The script is an input too.\n");
    project.run(&[]).passes().executes(&ALL);
}

#[test]
fn a_run_that_its_report_does_not_explain_is_no_green() {
    let project = project().warm();
    let cases = [
        (format!("{SCRIPT}exit 3"), "failed although no test did"),
        (format!("{SCRIPT}kill -9 $$"), "was killed"),
        ("true".into(), "wrote no report"),
        ("echo '<testsuite><testcase' > \"$1\"".into(), "not well-formed"),
    ];
    for (script, message) in cases {
        project.write("mail room/check.sh", script);
        assert_contains(project.run(&[]).fails().message("mail room"), message);
    }
    project.write("mail room/check.sh", "echo '<testsuite/>' > \"$1\"");
    assert_contains(&project.error(&["run"], "rejected_target"), "no tests");
    project.replace("tctx.toml", "'sh'", "'no-such-tool'");
    assert_contains(&project.error(&["run"], "missing_runner"), "`no-such-tool`, which is not on PATH");
    project.replace("tctx.toml", "mail room/rules", "rules");
    assert_contains(&project.error(&["run"], "invalid_config"), "`rules` of the command `checks` matches no file");
    project.replace("tctx.toml", "{reports}/", "");
    assert_contains(&project.error(&["run"], "invalid_config"), "needs {reports}");
}

#[test]
fn a_report_in_the_work_tree_counts_only_if_this_run_wrote_it() {
    let project = project();
    let settings = SETTINGS.replace("{reports}/", "").replace("mail room/rules", ".");
    project.write("tctx.toml", settings + "report = 'mail room/*.xml'\n");
    project.run(&[]).passes().executes(&ALL);
    project.run(&[]).passes().executes(&[]);

    project.append(".gitignore", "all.xml\n");
    project.write("mail room/all.xml", "<testsuite><testcase name='old'/></testsuite>");
    project.write("mail room/check.sh", "true");
    assert_contains(project.run(&[]).fails().message("mail room"), "wrote no report");
}

#[test]
fn a_command_takes_over_the_test_files_that_it_names() {
    let project = shop!(Tool::Pytest8);
    let argv = "['.venv/bin/python', '-m', 'pytest', 'tests/test_price.py', '--junitxml={reports}/r.xml']";
    project.write(
        "tctx.toml",
        format!("[[command]]\nname = 'own'\nargv = {argv}\ninputs = ['src']\ntests = ['tests/test_price.py']"),
    );
    let report = project.run(&[]).passes();
    let ids = report.verdicts().into_keys().filter(|id| id.contains("test_price")).collect::<Vec<_>>();
    assert_eq!(ids, ["tests/test_price.py::test_total", "tests/test_price.py::test_zero"]);
    project.run(&[]).passes().executes(&[]);
}
