//! Finding the project's interpreter, and the packages that are installed in it as editable.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::harness::{NONE, Outcome, Project, Tool, assert_contains, execute, row, shop, text};

const PACKAGE: &str = "[project]\nname = 'shop'\nversion = '1.0'\nrequires-python = '>=3.9'\n";

/// Checks that the tests really run in `environment`, and that `doctor` says so.
#[track_caller]
fn assert_runs_in(project: &Project, environment: &Path) {
    let environment = environment.canonicalize().unwrap();
    let sessions = project.run(&[]).passes().executes(&shop::ALL).journal.sessions;
    assert!(!sessions.is_empty() && sessions.iter().all(|prefix| *prefix == environment), "{sessions:?}");

    let doctor = project.json(&["doctor"]);
    let found = text(&row(&doctor["checks"], "name", "python")["found"]);
    let is_linked = project.path(".venv").canonicalize().is_ok_and(|target| target == environment);
    if !(is_linked && found.contains(".venv/bin/python")) {
        assert_contains(found, &format!("{}/bin/python", environment.display()));
    }
}

/// Runs uv, which may install only the local wheels. Returns `None` if a tool is missing.
#[track_caller]
fn uv(project: &Project, arguments: &[&str]) -> Option<Outcome> {
    let mut uv = project.command(Tool::Uv.find()?.join("bin/uv"));
    uv.args(arguments).args(["--offline", "--no-index", "--find-links"]).arg(Tool::Wheels.find()?);
    Some(execute(uv.env("UV_PYTHON_DOWNLOADS", "never")).exits(0))
}

fn python_of(environment: &Path) -> String {
    environment.join("bin/python").display().to_string()
}

#[test]
fn the_project_s_venv_comes_before_an_active_environment() {
    let mut project = shop!();
    project.set_variable("VIRTUAL_ENV", require!(Tool::Pytest9));
    assert_runs_in(&project, &project.path(".venv"));
}

#[test]
fn an_active_virtual_environment_comes_before_the_path() {
    let mut project = Project::new("shop");
    project.prepend_to_path(&require!(Tool::Pytest8).join("bin"));
    project.set_variable("VIRTUAL_ENV", require!(Tool::Pytest7));
    assert_runs_in(&project, &require!(Tool::Pytest7));
}

#[test]
fn an_active_conda_environment() {
    let mut project = Project::new("shop");
    project.set_variable("CONDA_PREFIX", require!(Tool::Conda));
    assert_runs_in(&project, &require!(Tool::Conda));
}

#[test]
fn the_path_is_the_last_resort() {
    let mut project = Project::new("shop");
    project.prepend_to_path(&require!(Tool::Pytest8).join("bin"));
    assert_runs_in(&project, &require!(Tool::Pytest8));
}

#[test]
fn an_interpreter_in_tctx_toml_comes_first() {
    let project = shop!();
    let chosen = require!(Tool::Pytest9);
    project.write("tctx.toml", format!("[python]\ninterpreter = '{}'\n", python_of(&chosen)));
    assert_runs_in(&project, &chosen);
}

#[test]
fn a_uv_environment_outside_the_project() {
    let mut project = Project::new("shop");
    let environment = project.outside("environment");
    project.set_variable("UV_PROJECT_ENVIRONMENT", &environment);
    project.provide(&require!(Tool::Uv).join("bin/uv"));
    project.append("pyproject.toml", PACKAGE);
    let Some(_) = uv(&project, &["sync", "--python", &python_of(&require!(Tool::Bare))]) else { return };
    uv(&project, &["pip", "install", "pytest", "--python", &python_of(&environment)]);
    assert_runs_in(&project, &environment);
}

#[test]
fn a_poetry_environment_outside_the_project() {
    let mut project = Project::new("shop");
    project.provide(&require!(Tool::Poetry).join("bin/poetry"));
    project.prepend_to_path(&require!(Tool::Bare).join("bin"));
    project.append("pyproject.toml", &format!("{PACKAGE}[tool.poetry]\npackage-mode = false\n"));
    execute(project.command("poetry").args(["env", "use", "python3"])).exits(0);
    let answer = execute(project.command("poetry").args(["env", "info", "--path"])).exits(0);
    let environment = PathBuf::from(answer.last_line());
    assert!(environment.starts_with(project.outside("home")), "{answer}");
    let Some(_) = uv(&project, &["pip", "install", "pytest", "--python", &python_of(&environment)]) else { return };
    assert_runs_in(&project, &environment);
}

#[test]
fn each_interpreter_has_its_own_results() {
    let (old, new) = (require!(Tool::Pytest7), require!(Tool::Pytest9));
    let project = Project::new("shop").with_venv(&old).warm().with_venv(&new);
    assert_runs_in(&project, &new);
    project.with_venv(&old).run(&[]).passes().executes(&NONE);
}

#[test]
fn an_editable_install_through_a_path_file() {
    editable("[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n", "src/shop");
}

#[test]
fn an_editable_install_through_an_import_hook() {
    // No entry of `sys.path` can give a package another name than its folder's, so setuptools installs a finder.
    let build = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n\
                 [tool.setuptools]\npackages = ['shop']\npackage-dir = { shop = 'library' }\n";
    editable(build, "library");
}

fn editable(build_settings: &str, package_folder: &str) {
    let project = Project::new("shop");
    std::fs::rename(project.path("src/shop"), project.path(package_folder)).unwrap();
    project.write("pyproject.toml", format!("{PACKAGE}description = 'A shop'\n{build_settings}"));
    execute(project.command(python_of(&require!(Tool::Bare))).args(["-m", "venv", "--without-pip", ".venv"])).exits(0);
    let Some(_) = uv(&project, &["pip", "install", "pytest", "--editable", "."]) else { return };
    project.run(&[]).passes().executes(&shop::ALL);

    let price = format!("{package_folder}/price.py");
    let affected = project.json(&["affected", "--file", &price]);
    assert_eq!(affected["test_files"], json!(["tests/test_cart.py", "tests/test_price.py"]));
    project.replace(&price, "* 2", "* 3");
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);
}
