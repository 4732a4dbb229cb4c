//! Vitest, Jest and node:test: verdicts of every kind, single tests, snapshots, crashes, and workspaces.

use serde_json::json;

use crate::harness::{NONE, Project, Report, Tool, assert_contains, execute, repository, text};

const FILE: &str = "(a) [é]/kinds.test.js";
/// Each test that runs says so, outside the root.
const KINDS: &str = r#"
const { appendFileSync } = require("node:fs");
const ran = (name) => () => appendFileSync(`${process.env.E2E_SIDE}/ran`, `${name} `);
describe("sum (a + b)", () => {
  test("costs $5 | \\d*", ran("odd"));
  test("same", ran("first"));
  test("same", ran("second"));
  test.skip("skipped", ran("skipped"));
  test.todo("later");
});
test("fails", () => {
  throw new Error("on purpose");
});
"#;

#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Vitest(u8),
    Jest(u8),
    Node,
    NewNode,
}

impl Runner {
    fn project(self) -> Option<Project> {
        let (script, tools): (_, &[Tool]) = match self {
            Runner::Vitest(3) => ("vitest --globals", &[Tool::Vitest3]),
            Runner::Vitest(_) => ("vitest --globals", &[Tool::Vitest4]),
            Runner::Jest(29) => ("jest -u", &[Tool::Jest29]),
            Runner::Jest(_) => ("jest -u", &[Tool::Jest30]),
            Runner::Node | Runner::NewNode => ("node --test", &[]),
        };
        let mut project = Project::empty().with_node(tools)?;
        if matches!(self, Runner::NewNode | Runner::Vitest(4) | Runner::Jest(30)) {
            project.prepend_to_path(&Tool::NewNode.find()?.join("bin"));
        }
        project.write("package.json", json!({"scripts": {"test": script}}).to_string());
        Some(project)
    }

    /// On the first line, so that the others keep their numbers.
    fn write(self, project: &Project, file: &str, code: &str) {
        let is_node = matches!(self, Runner::Node | Runner::NewNode);
        let imports = if is_node { "const { after: afterAll, describe, test } = require('node:test');" } else { "" };
        project.write(file, format!("{imports}{code}"));
    }
}

fn run_alone(project: &Project, name: &str) -> (Report, String) {
    project.write("../side/ran", "");
    (project.run(&["--no-cache", &format!("{FILE}::{name}")]).passes(), project.read("../side/ran"))
}

fn kinds(runner: Runner) {
    let Some(project) = runner.project() else { return };
    runner.write(&project, FILE, KINDS);
    let report = project.run(&[]).fails();
    assert_eq!(
        report.named("status", "passed"),
        ["sum (a + b) > costs $5 | \\d*", "sum (a + b) > same", "sum (a + b) > same#2"]
    );
    assert_eq!(report.named("status", "skipped"), ["sum (a + b) > later", "sum (a + b) > skipped"]);
    assert_eq!((report.failed(), &report.test("fails")["line"]), (vec!["fails"], &json!(11)));
    assert_eq!(report.message(&format!("{FILE}::fails")), "on purpose");
    assert_eq!(report["structured_failures"][0]["frames"][0]["line"], 12);
    assert_eq!(report["not_covered"], json!([]));

    assert_eq!(run_alone(&project, "sum (a + b) > costs $5 | \\d*").1, "odd ");
    let (report, ran) = run_alone(&project, "sum (a + b) > same#2");
    assert_eq!(report.names(), ["sum (a + b) > same#2"]);
    // Node picks tests by title alone.
    assert_eq!(ran, if matches!(runner, Runner::Node | Runner::NewNode) { "first second " } else { "second " });

    project.delete(FILE);
    runner.write(
        &project,
        "a.test.js",
        "describe('a', () => { test('b', () => {}); afterAll(() => { throw new Error('hook'); }); });",
    );
    runner.write(&project, "b.test.js", "require('./missing');");
    runner.write(&project, "c.test.js", "test('passes', () => {});");
    let report = project.run(&[]).fails();
    assert_contains(report.message("a.test.js"), "hook");
    assert_contains(report.message("b.test.js"), "./missing");
    assert_eq!(project.run(&["c.test.js"]).passes().executes(&NONE).names(), ["passes"]);
}

macro_rules! for_each_runner {
    ($test:ident: $($name:ident $runner:expr),*) => {
        mod $test {
            use super::Runner::*;
            $(
                #[test]
                fn $name() {
                    super::$test($runner);
                }
            )*
        }
    };
}

for_each_runner!(kinds: vitest3 Vitest(3), vitest4 Vitest(4), jest29 Jest(29), jest30 Jest(30), node Node, new_node NewNode);
for_each_runner!(a_function_counts_for_each_test_that_runs_it_and_no_other:
    vitest3 Vitest(3), vitest4 Vitest(4), jest29 Jest(29), jest30 Jest(30), node Node, new_node NewNode);
for_each_runner!(a_test_that_hangs_or_dies_fails_alone: vitest Vitest(4), jest Jest(30), node Node);
for_each_runner!(snapshots_are_never_written: vitest3 Vitest(3), vitest4 Vitest(4), jest Jest(30));

fn a_function_counts_for_each_test_that_runs_it_and_no_other(runner: Runner) {
    let Some(project) = runner.project() else { return };
    let is_node = matches!(runner, Runner::Node | Runner::NewNode);
    // Node's first test counts for all, and its work pays for telling the next two apart.
    let first = if is_node { "test('works', () => { for (let i = 0; i < 5e8; i++); });" } else { "" };
    project.write("sums.js", "exports.abs = (x) => (x < 0 ? -x : x);\nexports.one = () => 1;\n");
    let tests = "const assert = require('node:assert'); const { abs, one } = require('./sums.js'); FIRST
        test('positive', () => assert.equal(abs(one()), 1));
        test('negative', () => assert.equal(abs(-1), 1));";
    runner.write(&project, "a.test.js", &tests.replace("FIRST", first));
    project.run(&[]).passes();

    project.replace("sums.js", "x < 0 ? -x : x", "x");
    assert_eq!(project.run(&[]).fails().failed(), ["negative"]);
    project.replace("sums.js", "=> (x);", "=> (x < 0 ? -x : x);");
    project.replace("sums.js", "=> 1", "=> -1");
    assert_eq!(project.run(&[]).passes().test("negative")["source"], "cache");
}

fn a_test_that_hangs_or_dies_fails_alone(runner: Runner) {
    let Some(project) = runner.project() else { return };
    project.write("tctx.toml", "timeout = 2\n");
    runner.write(
        &project,
        "a.test.js",
        "test('before', () => {}); test('spins', () => { for (;;); }); test('after', () => {});",
    );
    let report = project.run(&[]).fails();
    assert_eq!((report.failed(), report.named("status", "passed")), (vec!["spins"], vec!["after", "before"]));
    assert_contains(report.message("a.test.js::spins"), "timed out");

    project.delete("tctx.toml");
    project.replace("a.test.js", "for (;;);", "process.kill(process.pid, 'SIGKILL');");
    assert_eq!(project.run(&[]).fails().failed(), ["spins"]);
    project.run(&[]).fails();
}

fn snapshots_are_never_written(runner: Runner) {
    let Some(project) = runner.project() else { return };
    let code = "test('new', () => { expect(1).toMatchSnapshot(); expect(2).toMatchInlineSnapshot(); });\n";
    project.write("a.test.js", code);
    assert_contains(text(&project.run(&[]).passes()["warnings"][0]), "a.test.js has new snapshots");
    assert_eq!((project.read("a.test.js"), project.path("__snapshots__").exists()), (code.into(), false));
    project.run_with(&[], |command| command.env("CI", "true"));
    assert!(!project.path("__snapshots__").exists());

    let code = code.replace("InlineSnapshot()", "InlineSnapshot(`3`)");
    project.write("a.test.js", &code);
    project.run(&[]).fails();
    assert_eq!(project.read("a.test.js"), code);
}

#[test]
fn a_pnpm_workspace_runs_each_package_its_own_way_and_says_when_a_build_is_old() {
    let Some(project) = Project::empty().with_node(&[]) else { return };
    project.copy_folder(&repository("tests/projects/mall"));
    project.append(".gitignore", "dist\n");
    let pnpm = require!(Tool::Pnpm).join("node_modules/.bin/pnpm");
    let build = || execute(project.command(&pnpm).args(["-r", "build"])).exits(0);
    execute(project.command(&pnpm).args(["install", "--offline"])).exits(0);
    let installed = project.install("packages/tax", Tool::Vitest4).and(project.install("packages/till", Tool::Jest30));
    let Some(()) = installed else { return };
    build();
    project.commit();
    let both = ["adds tax", "takes the rate"];
    assert_eq!(project.run(&[]).passes().executes(&both)["warnings"], json!([]));

    const TAX: &str = "packages/tax/src/index.js";
    let affected = project.json(&["affected", "--file", TAX]);
    assert_eq!(affected["test_files"], json!(["packages/tax/src/index.test.js", "packages/till/bill.check.js"]));
    for command in affected["commands"].as_array().unwrap() {
        let mut shell = project.command("sh");
        execute(shell.current_dir(project.path(text(&command["cwd"]))).args(["-c", text(&command["shell"])])).exits(0);
    }

    project.replace(TAX, "(net * rate) / 100", "10");
    let report = project.run(&[]).passes().executes(&both[1..]);
    assert_contains(text(&report["warnings"][0]), &format!("packages/tax/dist is older than {TAX}"));
    build();
    assert_eq!(project.run(&[]).fails().executes(&both[..1])["warnings"], json!([]));
}

#[test]
fn a_result_is_shared_with_another_checkout() {
    let Some(project) = Runner::Vitest(4).project() else { return };
    project.write("a.test.js", "test('passes', () => {});");
    project.commit();
    project.run(&[]).passes();
    let other = project.sibling("other tree");
    project.git(&["worktree", "add", "--quiet", "--detach", other.root.to_str().unwrap()]);
    other.install("", Tool::Vitest4);
    other.run(&[]).passes().executes(&NONE);
}

#[test]
fn a_test_that_talks_to_a_service_is_run_each_time() {
    let Some(project) = Runner::Node.project() else { return };
    let service = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = service.local_addr().unwrap().port();
    let code = format!(
        "test('connects', (_, done) => {{ const it = require('net').connect({port}, '127.0.0.1', () => {{ it.destroy(); done(); }}); }});"
    );
    Runner::Node.write(&project, "a.test.js", &code);
    project.run(&[]).passes();
    assert_eq!(project.run(&[]).passes().executes(&["connects"])["not_covered"][0]["kind"], "service");
    project.write("tctx.toml", format!("disposable-services = ['localhost:{port}']"));
    project.run(&[]).passes();
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn node_s_own_time_limit_holds() {
    let Some(project) = Runner::Node.project() else { return };
    project.replace("package.json", "--test", "--test --test-timeout=500");
    Runner::Node.write(&project, "a.test.js", "test('waits', (_, done) => void setTimeout(done, 60_000));");
    assert_contains(text(&project.run(&[]).fails()["structured_failures"][0]["message"]), "timed out");
}

#[test]
fn a_write_depends_on_its_folder() {
    let Some(project) = Runner::Node.project() else { return };
    let code =
        "test('writes', () => { const fs = require('fs'); fs.writeFileSync('out/x', ''); fs.rmSync('out/x'); });";
    Runner::Node.write(&project, "a.test.js", code);
    std::fs::create_dir(project.path("out")).unwrap();
    project.run(&[]).passes();
    std::fs::remove_dir(project.path("out")).unwrap();
    project.run(&[]).fails();
    std::fs::create_dir(project.path("out")).unwrap();
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn a_filtered_run_does_not_erase_a_hook_s_failure() {
    let Some(project) = crate::harness::Project::empty().with_node(&[Tool::Jest30]) else { return };
    project.write("package.json", r#"{ "scripts": { "test": "jest" } }"#);
    let inner = "describe('box', () => { afterAll(() => { throw new Error('after'); }); test('inner', () => {}); });";
    project.write("a.test.js", format!("test('good', () => {{}});\n{inner}\n"));
    project.run(&[]).fails();
    project.run(&["-k", "good"]).passes();
    project.run(&[]).fails();
}
