//! Plays the files of `tests/scenarios`, whose README gives the format.

use std::collections::BTreeMap;
use std::process::Command;

use serde::Deserialize;

use crate::harness::{Outcome, Project, Tool, execute, repository, text, walk};

const FOLDER: &str = "tests/scenarios/python";

/// Makes a test of each file; the file's name has dashes where the test's has underscores.
macro_rules! scenarios {
    ($($name:ident)*) => {
        const LISTED: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            fn $name() {
                play(stringify!($name), Judge::Tctx);
            }
        )*
    };
}

scenarios! {
    autouse_fixture
    certificate_file
    collect_ignore
    computed_data_path
    computed_import
    conftest_cached_property
    conftest_config_stash
    conftest_fixture
    conftest_generated_file
    conftest_session_loader
    conftest_side_effect
    deleted_module
    docstring
    doctest
    environment_copy
    environment_copy_in_library
    environment_variable
    executable_bit
    file_metadata
    fixture_data
    globbed_directory
    ignored_data_file
    ignored_module_in_child
    ignored_test_folder
    import_forms
    import_traceback
    indentation
    inherited_tests
    installed_package
    installed_tool
    lazy_pool
    leaf_edit
    line_numbers
    lru_cache_data
    memo_data
    mocked_builtins_with_child
    namespace_package
    new_conftest
    new_test_file
    output_folder
    parametrize_ids
    patch_by_string
    plain_argv
    pytest_config
    pytest_plugins
    reexported_sibling
    same_basename
    same_size_same_mtime
    scandir_size
    scratch_files
    session_finish_read
    session_fixture_data
    session_teardown
    shadowing_module
    shared_global
    shared_store
    sibling_conftest_hook
    source_as_text
    source_encodings
    spaces_and_accents
    sqlite_file
    stale_bytecode
    subprocess_script
    symlinked_data
    template_cache
    two_projects
    type_checking_import
    version_bump
    wsgiref_import
}

#[test]
fn no_file_is_left_out() {
    let files = walk(&repository("tests/scenarios"));
    let scenarios = files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "toml"));
    let unlisted: Vec<_> = scenarios.filter(|path| !LISTED.iter().any(|name| path.ends_with(file_of(name)))).collect();
    assert!(unlisted.is_empty(), "add these to `scenarios!`: {unlisted:?}");
}

#[test]
#[ignore = "checks the scenarios rather than tctx; run it after writing one"]
fn the_plain_runner_agrees_with_every_scenario() {
    for name in LISTED {
        play(name, Judge::PlainRunner);
    }
}

type Variables = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    about: String,
    native: String,
    #[serde(default)]
    pip: Vec<String>,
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

fn file_of(name: &str) -> String {
    format!("{FOLDER}/{}.toml", name.replace('_', "-"))
}

fn play(name: &str, judge: Judge) {
    let file = file_of(name);
    let scenario: Scenario = toml::from_str(&std::fs::read_to_string(repository(&file)).unwrap()).unwrap();
    // A failing test shows what it printed, so the last of these lines names the step.
    println!("{file}: {}", scenario.about);
    let Some(project) = create(&scenario) else { return };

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
fn create(scenario: &Scenario) -> Option<Project> {
    let mut project = Project::empty();
    project.prepend_to_path(&Tool::Bare.find()?.join("bin"));
    project.set_variable("PIP_FIND_LINKS", Tool::Wheels.find()?);
    project.set_variable("PIP_NO_INDEX", "1");
    // Edits follow one another within a second, which would fool the plain runner's bytecode.
    project.set_variable("PYTHONDONTWRITEBYTECODE", "1");
    for (name, value) in &scenario.env {
        project.set_variable(name, value);
    }
    for (file, text) in &scenario.files {
        project.write(file, text);
    }
    if !scenario.pip.is_empty() {
        let has_every_pin = |tool: Tool| scenario.pip.iter().all(|pin| tool.has_pin(pin));
        let tool = if has_every_pin(Tool::Pytest8) { Tool::Pytest8 } else { Tool::Plugins };
        project = project.with_venv(&tool.find()?);
        assert!(has_every_pin(tool), "no environment of scripts/install-test-tools has {:?}", scenario.pip);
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
