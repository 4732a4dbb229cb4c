//! The drop-ins: the tables in `tests/drop-ins`, and calls through links and wrappers.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::harness::{Outcome, Project, Tool, assert_contains, execute, items, repository, text};
use crate::rust::with_cargo;

const FRUITS: [&str; 7] = ["apple", "berry", "cherry", "date", "fig", "grape", "rotten"];
const TCTX: &str = env!("CARGO_BIN_EXE_tctx");

#[derive(Deserialize)]
struct Table {
    steps: String,
    files: BTreeMap<String, String>,
}

/// A project with the runner's tools, and the plain runner's command there.
fn project_for(name: &str) -> Option<(Project, Vec<String>)> {
    let project = Project::empty();
    let at = |file: &str| project.path(file).display().to_string();
    let (python, local) = (at(".venv/bin/python"), at(&format!("node_modules/.bin/{name}")));
    let (project, command) = match name {
        "pytest" => (project.with_venv(&Tool::Pytest8.find()?), vec![&*python, "-m", "pytest"]),
        "cargo-test" => (with_cargo(project), vec!["cargo", "test"]),
        "go-test" => (project.with_go()?, vec!["go", "test"]),
        "vitest" => (project.with_node(&[Tool::Vitest4])?, vec![&*local]),
        _ => (project.with_node(&[Tool::Jest30])?, vec![&*local]),
    };
    Some((project, command.into_iter().map(String::from).collect()))
}

fn fruit_of(name: &str) -> &'static str {
    FRUITS.into_iter().find(|fruit| name.to_lowercase().contains(fruit)).unwrap_or_else(|| panic!("{name} is no fruit"))
}

/// Also returns the tests that were executed, in their order.
fn observe(project: &Project, folder: &str, words: &[String]) -> (Outcome, Vec<&'static str>) {
    project.write("../side/fruits", "");
    let outcome = execute(project.command(&words[0]).args(&words[1..]).current_dir(project.path(folder)));
    (outcome, project.read("../side/fruits").lines().map(fruit_of).collect())
}

/// Goes through a table with the drop-in, or with the plain runner.
fn follow(name: &str, is_plain: bool, is_thorough: bool) {
    let Some((mut project, plain)) = project_for(name) else { return };
    let table = std::fs::read_to_string(repository(&format!("tests/drop-ins/{name}.toml"))).unwrap();
    let table: Table = toml::from_str(&table).unwrap();
    table.files.iter().for_each(|(file, contents)| project.write(file, contents));
    let mut folder = ".".to_owned();
    for step in table.steps.lines().filter(|step| is_thorough || !step.starts_with("slow ")) {
        let words = shlex::split(step.trim_start_matches("slow ")).unwrap();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["run"] if is_plain => {}
            ["run"] => drop(project.tctx(&["run"]).exits(1)),
            ["cd", path] => folder = path.into(),
            ["set", variable, value] => project.set_variable(variable, value),
            ["unset", variable] => project.unset_variable(variable),
            ["append", file, line] => {
                project.write(file, std::fs::read_to_string(project.path(file)).unwrap_or_default() + line + "\n")
            }
            [code, how, fruits, ..] => {
                let call = |command: &[String]| observe(&project, &folder, &[command, &words[3..]].concat());
                let own = [TCTX, "--json", name].map(String::from);
                // Go would answer from a cache of its own.
                let afresh = [&plain[..], &Vec::from_iter((name == "go-test").then(|| "-count=1".into()))].concat();
                let (outcome, executed) = call(if is_plain { &afresh } else { &own });
                assert!(outcome.code == code.parse().ok(), "{step}\n{outcome}");
                let wanted = (fruits != "*").then(|| fruits.split(',').filter(|it| *it != "-").collect());
                let is_wanted = |found: &[&str]| {
                    wanted.as_ref().is_none_or(|wanted: &BTreeSet<&str>| *wanted == found.iter().copied().collect())
                };
                let report = serde_json::from_str::<Value>(&outcome.stdout).ok().filter(|it| it["version"] == 1);
                assert_eq!(report.is_none(), is_plain || how == "real", "{step}\n{outcome}");
                if let Some(report) = &report {
                    assert_eq!(report["exit_code"].to_string(), code);
                    let tests = items(&report["tests"]).iter().filter(|it| it["status"] != "skipped");
                    let reported: Vec<_> = tests.map(|it| fruit_of(text(&it["name"]))).collect();
                    assert!(is_wanted(&reported), "{step}\nreported {reported:?}");
                }
                let is_right = match how {
                    _ if is_plain => is_wanted(&executed),
                    "cached" => executed.iter().all(|fruit| *fruit == "rotten"),
                    "ordered" => !executed.is_sorted() && executed == call(&afresh).1,
                    "ran" | "real" => is_wanted(&executed),
                    _ => how == "served",
                };
                assert!(is_right, "{step}\nexecuted {executed:?}\n{outcome}");
            }
            _ => panic!("a strange step: {step}"),
        }
    }
}

macro_rules! tables {
    ($($test:ident: $name:literal),*) => {
        $(#[test]
        fn $test() {
            follow($name, false, false);
        })*

        #[test]
        #[ignore = "it checks the tables, not tctx"]
        fn the_plain_runners_do_what_the_tables_say() {
            $(follow($name, true, true);)*
        }

        #[test]
        #[ignore = "it is slow"]
        fn the_slow_steps_hold_too() {
            $(follow($name, false, true);)*
        }
    };
}

tables!(pytest: "pytest", cargo_test: "cargo-test", go_test: "go-test", vitest: "vitest", jest: "jest");

#[test]
fn a_link_with_a_drop_ins_name_starts_the_daemon_and_the_wrappers() {
    let Some(project) = Project::empty().with_go() else { return };
    project.write("go.mod", "module example.com/m\n\ngo 1.22\n");
    project.write("a_test.go", "package m\n\nimport \"testing\"\n\nfunc TestApple(t *testing.T) {}\n");
    // Unlike a symbolic link, this leaves the binary with no other name.
    let folder = tempfile::tempdir_in(Path::new(TCTX).parent().unwrap()).unwrap();
    let (hard, soft) = (folder.path().join("tctx-go-test"), project.outside("bin/tctx-go-test"));
    std::fs::hard_link(TCTX, &hard).unwrap();
    symlink(TCTX, &soft).unwrap();
    assert_contains(execute(project.command(hard).arg("./...")).exits(0).last_line(), "1 ran, 0 cached");
    assert_contains(execute(project.command(&soft).arg("-v")).exits(0).last_line(), "0 ran, 1 cached");
    assert_contains(execute(project.command(&soft).arg("-run=None")).exits(0).last_line(), "no tests to run");
    let mut from_outside = project.tctx_command(&["--root", "project", "go-test"]);
    assert_contains(execute(from_outside.current_dir(project.outside("."))).exits(0).last_line(), "0 ran, 1 cached");
}

#[test]
fn passing_through_never_leads_back_to_tctx() {
    let mut project = Project::empty();
    let [linked, wrapped, real] = ["linked", "wrapped", "real"].map(|name| project.outside(name));
    project.write_script("../wrapped/jest", &format!("'{TCTX}' jest --ci \"$@\""));
    project.write_script("../real/jest", "echo \"real $*\"; exit 7");
    std::fs::create_dir(&linked).unwrap();
    symlink(TCTX, linked.join("jest")).unwrap();
    [&real, &wrapped, &linked].iter().for_each(|folder| project.prepend_to_path(folder));

    let call = || execute(project.command(linked.join("jest")).args(["--root", "a b"]));
    assert_eq!(call().exits(7).stdout, "real --ci --root a b\n");
    project.delete("../real/jest");
    assert_contains(&call().exits(127).stderr, "there is no jest here other than tctx");
    assert_contains(&project.tctx(&["--help"]).exits(0).stdout, "pytest, cargo-test, vitest, jest, go-test");
}
