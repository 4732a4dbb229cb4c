//! Plays the files of `tests/scenarios`, whose README gives the format.

use std::collections::BTreeMap;
use std::process::Command;

use serde::Deserialize;

use crate::harness::{Outcome, Project, execute, repository, text, walk};

/// Makes a test of each file in a language's folder; the file's name has dashes where the test's has underscores.
/// `$equip` gives a project the language's tools, or `None` if one is missing.
macro_rules! scenarios {
    ($folder:literal, $equip:expr, $($name:ident)*) => {
        const LISTED: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            fn $name() {
                super::play($folder, stringify!($name), $equip, super::Judge::Tctx);
            }
        )*

        #[test]
        fn no_file_is_left_out() {
            super::assert_all_listed($folder, LISTED);
        }

        #[test]
        #[ignore = "checks the scenarios rather than tctx; run it after writing one"]
        fn the_plain_runner_agrees_with_every_scenario() {
            for name in LISTED {
                super::play($folder, name, $equip, super::Judge::PlainRunner);
            }
        }
    };
}

mod cpp;
mod go;
mod js;
mod python;
mod rust;

fn assert_all_listed(folder: &str, listed: &[&str]) {
    let mut files = walk(&repository(&format!("tests/scenarios/{folder}")));
    files.retain(|path| !listed.iter().any(|name| path.ends_with(file_of(folder, name))));
    assert!(files.is_empty(), "add these to `scenarios!`: {files:?}");
}

type Equip = fn(Project, &Scenario) -> Option<Project>;
type Variables = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    about: String,
    native: String,
    #[serde(default)]
    pip: Vec<String>,
    #[serde(default)]
    npm: Vec<String>,
    setup: Option<String>,
    #[serde(default)]
    env: Variables,
    #[serde(default)]
    volatile: bool,
    files: BTreeMap<String, String>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    #[serde(default)]
    about: String,
    #[serde(default)]
    write: BTreeMap<String, String>,
    #[serde(default)]
    replace: Vec<[String; 3]>,
    #[serde(default)]
    delete: Vec<String>,
    shell: Option<String>,
    #[serde(default)]
    env: Variables,
    verdict: Verdict,
    #[serde(default)]
    cached: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Pass,
    Fail,
}

#[derive(Clone, Copy)]
enum Judge {
    Tctx,
    PlainRunner,
}

fn file_of(folder: &str, name: &str) -> String {
    format!("tests/scenarios/{folder}/{}.toml", name.replace('_', "-"))
}

fn play(folder: &str, name: &str, equip: Equip, judge: Judge) {
    let file = file_of(folder, name);
    let scenario: Scenario = toml::from_str(&std::fs::read_to_string(repository(&file)).unwrap()).unwrap();
    // A failing test shows what it printed, so the last of these lines names the step.
    println!("{file}: {}", scenario.about);
    let Some(project) = create(&scenario, equip) else { return };

    let opening = |text| toml::from_str::<Step>(text).unwrap();
    let first = opening("about = 'the first run'\nverdict = 'pass'");
    let again = opening("about = 'an unchanged rerun'\nverdict = 'pass'\ncached = ['*']");
    for step in [&first].into_iter().chain((!scenario.volatile).then_some(&again)).chain(&scenario.steps) {
        println!("  step: {}", step.about);
        apply(&project, step);
        match judge {
            Judge::Tctx => check_tctx(&project, step),
            Judge::PlainRunner => {
                let outcome = shell(&project, &scenario.native, &step.env);
                assert!((outcome.code == Some(0)) == (step.verdict == Verdict::Pass), "it disagrees: {outcome}");
            }
        }
    }
}

/// Returns `None` if a tool is missing.
fn create(scenario: &Scenario, equip: Equip) -> Option<Project> {
    let mut project = equip(Project::empty(), scenario)?;
    for (name, value) in &scenario.env {
        project.set_variable(name, value);
    }
    for (file, text) in &scenario.files {
        project.write(file, text);
    }
    if let Some(setup) = &scenario.setup {
        shell(&project, setup, &Variables::new()).exits(0);
    }
    project.commit();
    Some(project)
}

fn apply(project: &Project, step: &Step) {
    for (file, text) in &step.write {
        project.write(file, text);
    }
    for [file, old, new] in &step.replace {
        project.replace(file, old, new);
    }
    for file in &step.delete {
        project.delete(file);
    }
    if let Some(commands) = &step.shell {
        shell(project, commands, &step.env).exits(0);
    }
}

fn check_tctx(project: &Project, step: &Step) {
    let report = project.run_with(&["--all"], |command: &mut Command| command.envs(&step.env));
    let report = match step.verdict {
        Verdict::Pass => report.passes(),
        Verdict::Fail => report.fails(),
    };
    assert!(step.verdict == Verdict::Fail || !report.named("status", "passed").is_empty(), "no test passed");
    for wanted in &step.cached {
        let named: Vec<_> =
            report.tests().iter().filter(|test| wanted == "*" || text(&test["name"]) == wanted).collect();
        assert!(!named.is_empty(), "no test is named {wanted}: {:?}", report.names());
        for test in named {
            assert!(test["source"] == "cache", "needless rerun of {test}");
        }
    }
}

fn shell(project: &Project, commands: &str, variables: &Variables) -> Outcome {
    execute(project.command("sh").args(["-c", commands]).envs(variables))
}
