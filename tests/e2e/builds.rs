//! Tests that load a built crate, and must never be judged on a build that is out of date.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::harness::{Packages, Project, Report, Tool, assert_contains, execute, repository};
use crate::rust::{package, with_cargo};

const DEVELOP: [&str; 4] = ["maturin", "develop", "--uv", "--offline"];
const BY_CARGO: &str = "[[build]]\ncrate = 'adder'\nargv = ['cargo', 'build']\n";

#[track_caller]
fn assert_out_of_date(report: Report, manifest: &str, test: &str, words: &str) {
    let report = report.fails();
    assert_contains(report.message(manifest), "is out of date");
    assert_contains(report.message(manifest), words);
    assert_eq!(report.named("status", "unknown"), [test]);
}

#[test]
fn a_maturin_project_runs_caches_fails_and_hits_on_the_revert() {
    let project = Project::empty();
    project.copy_folder(&repository("tests/projects/emporium/pricing"));
    project.append(".gitignore", "*.so\n");
    let (project, vendor) = (with_cargo(project), require!(Tool::Pyo3).join("vendor"));
    let sources = format!("[source.crates-io]\nreplace-with = 'own'\n[source.own]\ndirectory = {vendor:?}\n");
    project.write("../home/.cargo/config.toml", sources);
    project.provide(&require!(Tool::Maturin).join("bin/maturin"));
    project.provide(&require!(Tool::Uv).join("bin/uv"));
    let Some(_) = Packages::create(&project) else { return };
    project.write("tctx.toml", "[rust]\nclippy = false\n");
    project.commit();
    let run = || project.run(&["tests/test_totals.py", "tests/test_labels.py"]);

    execute(project.command(DEVELOP[0]).args(&DEVELOP[1..])).exits(0);
    run().passes().executes(&["test_label", "test_total"]);
    project.replace("src/tax.rs", "pub fn on", "// A fifth.\npub fn on");
    run().passes().executes(&[]);
    project.replace("src/tax.rs", "net / 5", "net / 4");
    assert_out_of_date(run().executes(&["test_total"]), "Cargo.toml", "test_total", "src/tax.rs is newer");
    assert_out_of_date(run(), "Cargo.toml", "test_total", "[[build]]");

    project.append("tctx.toml", &format!("[[build]]\ncrate = '.'\nargv = {DEVELOP:?}\n"));
    assert_eq!(run().fails().executes(&["test_total"]).failed(), ["test_total"]);
    project.replace("src/tax.rs", "net / 4", "net / 5");
    assert_contains(&run().passes().executes(&[])["warnings"].to_string(), "was last built from other sources");

    // With no Python of its own, the module goes among the installed packages.
    std::fs::remove_dir_all(project.path("python")).unwrap();
    project.replace("pyproject.toml", "python-source = \"python\"\nmodule-name = \"pricing._core\"\n", "");
    project.write("tests/test_totals.py", "import _core\ndef test_total():\n    assert _core.gross(100) == 120\n");
    project.write("tests/test_labels.py", "def test_label():\n    pass\n");
    run().passes().executes(&["test_label", "test_total"]);
    run().passes().executes(&[]);
    project.replace("src/lib.rs", "net + tax", "net - tax");
    assert_eq!(run().fails().executes(&["test_total"]).failed(), ["test_total"]);
    project.replace("src/lib.rs", "net - tax", "net + tax");
    run().passes().executes(&[]);
}

/// A library that Python finds by a name which the source does not spell out.
fn adder() -> Option<Project> {
    let project = with_cargo(Project::empty().with_venv(&Tool::Pytest8.find()?));
    let manifest = "[lib]\ncrate-type = ['cdylib']\n[dependencies]\nstep = { path = '../step' }";
    project.write("adder/Cargo.toml", package("adder", manifest));
    project.write("adder/src/lib.rs", "#[no_mangle]\npub extern \"C\" fn next(x: i32) -> i32 { x + step::STEP }\n");
    project.write("step/Cargo.toml", package("step", ""));
    project.write("step/src/lib.rs", "pub const STEP: i32 = 1;\n");
    project.write("pytest.ini", "");
    let load = "import ctypes\ndef test_next():\n    assert ctypes.CDLL('adder/target/debug/lib%s.so' % 'adder').next(1) == 2\n";
    project.write("test_next.py", load);
    project.write("test_other.py", "def test_other():\n    pass\n");
    execute(project.command("cargo").args(["build", "--manifest-path", "adder/Cargo.toml"])).exits(0);
    project.commit();
    project.run(&["test_next.py", "test_other.py"]).passes();
    Some(project)
}

#[test]
fn a_build_that_only_a_run_can_find_is_checked_too() {
    let Some(project) = adder() else { return };
    let run = || project.run(&["test_next.py", "test_other.py"]);
    project.replace("step/src/lib.rs", "1", "2");
    assert_out_of_date(run().executes(&["test_next"]), "adder/Cargo.toml", "test_next", "step/src/lib.rs is newer");
    project.write("tctx.toml", "[[build]]\ncrate = 'adder'\nargv = ['true']\n");
    assert_out_of_date(run(), "adder/Cargo.toml", "test_next", "did not replace it");
    project.write("tctx.toml", "[[build]]\ncrate = 'adder'\nargv = ['no such program']\n");
    assert_out_of_date(run(), "adder/Cargo.toml", "test_next", "cannot run no such program");
    project.write("tctx.toml", BY_CARGO);
    assert_eq!(run().fails().failed(), ["test_next"]);

    project.replace("step/src/lib.rs", "2;", "\"two\";");
    let report = run();
    assert_contains(&report["structured_failures"].to_string(), "mismatched types");
    assert_out_of_date(report, "adder/Cargo.toml", "test_next", "`cargo build` failed");
}

#[test]
fn an_edit_that_cargo_would_pass_over_is_built() {
    let Some(project) = adder() else { return };
    project.write("tctx.toml", BY_CARGO);
    project.replace("step/src/lib.rs", "1", "2");
    let yesterday = SystemTime::now() - Duration::from_secs(86_400);
    File::options().write(true).open(project.path("step/src/lib.rs")).unwrap().set_modified(yesterday).unwrap();
    assert_eq!(project.run(&["test_next.py", "-x"]).fails().failed(), ["test_next"]);
}

#[test]
fn another_build_of_the_same_sources_is_tested_again() {
    let Some(project) = adder() else { return };
    let mut build = project.command("cargo");
    execute(build.args(["build", "--manifest-path", "adder/Cargo.toml"]).env("RUSTFLAGS", "-Copt-level=1")).exits(0);
    project.run(&["test_next.py", "test_other.py"]).passes().executes(&["test_next"]);
}

#[test]
fn a_child_process_is_taken_to_load_the_build() {
    let Some(project) = adder() else { return };
    let start = "subprocess.run([sys.executable, '-c', 'import test_next; test_next.test_next()'], check=True)";
    project.write("test_child.py", format!("import subprocess, sys\ndef test_child():\n    {start}\n"));
    project.run(&["test_child.py"]).passes();
    project.replace("step/src/lib.rs", "1", "2");
    assert_out_of_date(project.run(&["test_child.py"]), "adder/Cargo.toml", "test_child", "is newer");
    execute(project.command("cargo").args(["build", "--manifest-path", "adder/Cargo.toml"])).exits(0);
    assert_eq!(project.run(&["test_child.py"]).fails().failed(), ["test_child"]);
}
