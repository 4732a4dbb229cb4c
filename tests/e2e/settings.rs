//! `tctx.toml`, and the files that can hold pytest's settings.

use serde_json::json;

use crate::harness::{NONE, Tool, row, shop};

#[test]
fn excluded_files_are_left_alone() {
    let project = shop!();
    shop::break_price(&project);
    project.write("tctx.toml", r#"exclude = ["tests/test_price.py", "**/test_c*.py"]"#);
    let report = project.run(&[]).passes();
    assert_eq!(report.names(), ["test_label", "test_long_label", "test_motto"]);
    assert_eq!(report.journal.tests.len(), 3);

    project.delete("tctx.toml");
    assert_eq!(project.run(&[]).fails().names(), shop::ALL);
}

#[test]
fn a_project_whose_tests_are_all_excluded_is_not_started() {
    let project = shop!();
    project.write("legacy/pytest.ini", "");
    project.write("legacy/conftest.py", "raise SystemError('gone')\n");
    project.write("legacy/test_old.py", "def test_old():\n    pass\n");
    project.write("tctx.toml", r#"exclude = ["legacy"]"#);
    assert_eq!(project.run(&[]).passes().names(), shop::ALL);

    project.delete("tctx.toml");
    project.run(&[]).fails();
}

#[test]
fn files_declared_volatile_always_run() {
    let project = shop!().warm();
    project.write("tctx.toml", r#"volatile = ["tests/test_label.py"]"#);
    assert_eq!(project.run(&[]).test("test_label")["source"], "run");
    project.run(&[]).passes().executes(&shop::LABEL);
}

#[test]
fn declared_files_and_variables_are_inputs() {
    let project = shop!();
    let inputs = "[[inputs]]\ntests = ['tests/test_label.py']\nfiles = ['fonts/*.ttf']\nvariables = ['SHOP_FONT']\n";
    project.write("tctx.toml", inputs);
    project.write("fonts/plain.ttf", "a");
    project.run(&[]).passes();

    project.write("fonts/plain.ttf", "b");
    project.run(&[]).executes(&shop::LABEL);
    project.write("fonts/bold.ttf", "c");
    project.run(&[]).executes(&shop::LABEL);
    project.run_with(&[], |command| command.env("SHOP_FONT", "bold")).executes(&shop::LABEL);
    project.run(&[]).executes(&NONE);
}

#[test]
fn an_opaque_child_widens_until_its_inputs_are_declared_complete() {
    let project = shop!();
    project.add_test("test_opaque_child.py");
    let widened = project.run(&[]).passes();
    assert_eq!(row(&widened["not_covered"], "file", "tests/test_opaque_child.py")["effect"], "widened");
    project.append("README.md", "More.\n");
    project.run(&[]).executes(&["test_opaque_child"]);

    let inputs = "[[inputs]]\ntests = ['tests/test_opaque_child.py']\nfiles = ['data/*']\ncomplete = true\n";
    project.write("tctx.toml", inputs);
    assert_eq!(project.run(&[]).passes()["not_covered"], json!([]));
    project.append("README.md", "Still more.\n");
    project.run(&[]).executes(&NONE);
    project.write("data/motto.txt", "stale\n");
    assert_eq!(project.run(&[]).fails().failed(), ["test_motto", "test_opaque_child"]);
}

#[test]
fn pytest_arguments_reach_pytest_and_are_part_of_the_result() {
    let project = shop!();
    project.replace("src/shop/label.py", "    return", "    __import__('warnings').warn('old')\n    return");
    project.run(&[]).passes();
    project.write("tctx.toml", "[python]\npytest-args = ['-W', 'error::UserWarning']\n");
    assert_eq!(project.run(&[]).fails().failed(), shop::LABEL);
}

#[test]
fn pytest_s_settings_count_in_each_file_that_can_hold_them() {
    let project = shop!(Tool::Pytest9);
    project.delete("pyproject.toml");
    project.write("tests/check_extra.py", "def test_extra():\n    assert False\n");
    let ini = "pythonpath = src\npython_files = PATTERN\n";
    let toml = "pythonpath = ['src']\npython_files = ['PATTERN']\n";
    let files = [
        ("pytest.ini", "[pytest]", ini),
        (".pytest.ini", "[pytest]", ini),
        ("tox.ini", "[pytest]", ini),
        ("setup.cfg", "[tool:pytest]", ini),
        ("pytest.toml", "[pytest]", toml),
        (".pytest.toml", "[pytest]", toml),
        ("pyproject.toml", "[tool.pytest]", toml),
    ];
    for (file, section, body) in files {
        println!("{file}");
        project.write(file, format!("{section}\n{}", body.replace("PATTERN", "test_*.py")));
        assert_eq!(project.run(&[]).passes().names(), shop::ALL);
        project.replace(file, "test_*.py", "check_*.py");
        assert_eq!(project.run(&[]).fails().names(), ["test_extra"]);
        project.delete(file);
    }
}
