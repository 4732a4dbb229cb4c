//! `affected` and `graph`, which answer from the sources and run no test.

use serde_json::json;

use crate::harness::{NONE, assert_contains, column, execute, items, row, shop, text};

#[test]
fn a_file_reaches_tests_through_chains_of_imports() {
    let project = shop!();
    let affected = project.json(&["affected", "--file", "src/shop/price.py"]);
    assert_eq!(affected["changed"], json!(["src/shop/price.py"]));
    assert_eq!(affected["test_files"], json!(["tests/test_cart.py", "tests/test_price.py"]));
    assert_eq!(affected["affected_modules"], json!(["src/shop/cart.py"]));
    assert_eq!(affected["untested_modified_files"], json!([]));
    assert_eq!(row(&affected["tests"], "name", "test_zero")["id"], "tests/test_price.py::test_zero");
    let indirect = row(&affected["tests"], "file", "tests/test_cart.py");
    assert_eq!(indirect["via"], "import");
    assert_eq!(indirect["chain"], json!(["src/shop/price.py", "src/shop/cart.py", "tests/test_cart.py"]));
    assert!(project.take_journal().sessions.is_empty());

    let output = project.tctx(&["affected", "--file", "src/shop/price.py"]).exits(0);
    assert_contains(&output.stdout, "tests/test_cart.py");
}

#[test]
fn data_files_and_patched_names_reach_tests_too() {
    let project = shop!();
    project.add_test("test_mocked.py");
    let affected = project.json(&["affected", "--file", "data/motto.txt", "--file", "src/shop/orphan.py"]);
    assert_eq!(column(&affected["tests"], "name"), ["test_mocked", "test_motto"]);
    assert_eq!(row(&affected["tests"], "name", "test_motto")["via"], "data");
    assert_eq!(row(&affected["tests"], "name", "test_mocked")["via"], "mock");
}

#[test]
fn the_default_is_every_uncommitted_change() {
    let project = shop!();
    let clean = project.json(&["affected"]);
    assert_eq!([&clean["changed"], &clean["tests"], &clean["commands"]], [&json!([]); 3]);

    project.replace("src/shop/label.py", "+ name", "+ str(name)");
    project.git(&["add", "src/shop/label.py"]);
    project.replace("src/shop/orphan.py", "return 1", "return 2");
    project.add("shop/tests/test_motto.py", "tests/test_new.py");
    let affected = project.json(&["affected"]);
    assert_eq!(affected["changed"], json!(["src/shop/label.py", "src/shop/orphan.py", "tests/test_new.py"]));
    assert_eq!(affected["test_files"], json!(["tests/test_label.py", "tests/test_new.py"]));
    assert_eq!(affected["untested_modified_files"], json!(["src/shop/orphan.py"]));
}

#[test]
fn since_takes_commits_and_what_is_uncommitted() {
    let project = shop!();
    project.replace("src/shop/label.py", "+ name", "+ str(name)");
    project.commit();
    project.write("data/motto.txt", "crisp\n");
    let affected = project.json(&["affected", "--since", "HEAD~1"]);
    assert_eq!(affected["test_files"], json!(["tests/test_label.py", "tests/test_motto.py"]));
}

#[test]
fn a_renamed_module_reaches_those_who_imported_its_old_name() {
    let project = shop!();
    project.git(&["mv", "src/shop/price.py", "src/shop/cost.py"]);
    assert_eq!(project.json(&["affected"])["test_files"], json!(["tests/test_cart.py", "tests/test_price.py"]));
}

#[test]
fn a_conftest_or_the_settings_reach_every_test() {
    let project = shop!();
    for file in ["conftest.py", "pyproject.toml"] {
        assert_eq!(items(&project.json(&["affected", "--file", file])["test_files"]).len(), 4, "{file}");
    }
}

#[test]
fn the_native_command_runs_those_tests() {
    let mut project = shop!();
    project.prepend_to_path(&project.path(".venv/bin"));
    project.add("shop/tests/test_label.py", "tests/it's here/test_more.py");
    let affected = project.json(&["affected", "--file", "src/shop/label.py"]);
    let [command] = items(&affected["commands"]) else { panic!("expected one command: {affected:#}") };
    let argv: Vec<_> = items(&command["argv"]).iter().map(text).collect();
    for argv in [&argv[..], &["sh", "-c", text(&command["shell"])]] {
        execute(project.command("env").args(argv).current_dir(project.path(text(&command["cwd"])))).exits(0);
        assert_eq!(project.take_journal().tests.len(), 2 * shop::LABEL.len(), "{argv:?}");
    }
}

#[test]
fn the_graph_lists_both_directions_with_data_and_variables() {
    let project = shop!();
    let cart = project.json(&["graph", "src/shop/cart.py"]);
    assert_eq!(cart["file"], "src/shop/cart.py");
    assert_eq!(row(&cart["dependencies"], "file", "src/shop/price.py")["via"], "import");
    assert_eq!(column(&cart["dependents"], "file"), ["tests/test_cart.py"]);

    let motto = project.json(&["graph", "src/shop/motto.py"]);
    assert_eq!(row(&motto["dependencies"], "file", "data/motto.txt")["via"], "data");
    assert_eq!(motto["variables"], json!(["SHOP_SUFFIX"]));
}

#[test]
fn the_graph_follows_an_edit_at_once() {
    let project = shop!();
    let dependents = || project.json(&["graph", "src/shop/orphan.py"])["dependents"].take();
    assert_eq!(column(&dependents(), "file"), NONE);
    project.append("src/shop/label.py", "from . import orphan\n");
    assert_eq!(column(&dependents(), "file"), ["src/shop/label.py"]);
}

#[test]
fn the_graph_comes_in_three_formats() {
    let project = shop!();
    for (format, signature) in [("text", "src/shop/cart.py"), ("dot", "digraph"), ("mermaid", "-->")] {
        let output = project.tctx(&["graph", "src/shop/cart.py", "--format", format]).exits(0);
        for wanted in [signature, "src/shop/price.py", "tests/test_cart.py"] {
            assert_contains(&output.stdout, wanted);
        }
    }
}
