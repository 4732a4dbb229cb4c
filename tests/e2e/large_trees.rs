//! Trees with enough files for a daemon to leave its index to the next, and for an editor not to wait for the first.

use std::path::PathBuf;

use crate::harness::{Editor, Project, assert_contains, items, shop, text};

fn pad(project: &Project, files: usize) {
    (0..files).for_each(|number| project.write(&format!("padding/m{number}.py"), format!("VALUE = {number}\n")));
}

fn reached(project: &Project, file: &str) -> Vec<String> {
    items(&project.json(&["affected", "--file", file])["test_files"]).iter().map(|it| text(it).to_owned()).collect()
}

fn stop(project: &Project) {
    project.tctx(&["daemon", "stop"]).exits(0);
}

fn state_files(project: &Project, name: &str) -> Vec<PathBuf> {
    let all = ignore::WalkBuilder::new(project.outside("state")).standard_filters(false).build().flatten();
    all.map(|entry| entry.into_path()).filter(|path| path.to_string_lossy().ends_with(name)).collect()
}

#[test]
fn a_restart_sees_what_changed_while_no_daemon_ran() {
    let project = shop!();
    pad(&project, 250);
    project.write(
        "tests/test_hidden.py",
        "def test_hidden():\n    assert __import__('builtins').open(''.join(reversed('txt.terces'))).read() == 'a'\n",
    );
    project.write("secret.txt", "a");
    let project = project.warm();
    assert_eq!(reached(&project, "secret.txt"), ["tests/test_hidden.py"]);
    stop(&project);
    for name in ["index-1", "links-1", "footprints-1"] {
        assert_eq!(state_files(&project, name).len(), 1, "{name}");
    }
    assert_eq!(reached(&project, "secret.txt"), ["tests/test_hidden.py"]);
    assert!(reached(&project, "padding/m7.py").is_empty());

    // The same size and time, and then a new import.
    stop(&project);
    let price = std::fs::File::open(project.path("src/shop/price.py")).unwrap();
    let modified = price.metadata().unwrap().modified().unwrap();
    shop::break_price(&project);
    price.set_modified(modified).unwrap();
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);
    stop(&project);
    project.write("tests/test_hidden.py", "from padding import m7\ndef test_hidden(): pass\n");
    assert_eq!(reached(&project, "padding/m7.py"), ["tests/test_hidden.py"]);

    // An index that outlives its store, and then garbage in its place.
    stop(&project);
    std::fs::remove_dir_all(project.outside("state/stores")).unwrap();
    let failed = project.run(&[]).fails().failed().len();
    stop(&project);
    for name in ["index-1", "links-1", "footprints-1"] {
        std::fs::write(&state_files(&project, name)[0], [0xA5; 999]).unwrap();
    }
    assert_eq!(reached(&project, "padding/m7.py"), ["tests/test_hidden.py"]);
    let report = project.run(&[]).fails();
    assert_eq!((report.failed().len(), &report.test("test_hidden")["source"]), (failed, &"cache".into()));
}

#[test]
fn a_restart_names_the_tests_of_the_record_that_holds() {
    let project = shop!();
    project.write("src/shop/sizes.py", "SIZES = ['s']\n");
    let test = "@pytest.mark.parametrize('size', SIZES)\ndef test_size(size): pass\n";
    project.write("tests/test_sizes.py", format!("import pytest\nfrom shop.sizes import SIZES\n{test}"));
    let after_restart = || {
        stop(&project);
        let report = project.json(&["affected", "--file", "src/shop/sizes.py"]);
        items(&report["tests"]).iter().map(|test| text(&test["name"]).to_owned()).collect::<Vec<_>>()
    };
    project.run(&[]).passes();
    assert_eq!(after_restart(), ["test_size[s]"]);
    project.replace("src/shop/sizes.py", "'s'", "'m', 'l'");
    project.run(&[]).passes();
    assert_eq!(after_restart(), ["test_size[m]", "test_size[l]"]);
    project.replace("src/shop/sizes.py", "'m', 'l'", "'s'");
    assert_eq!(after_restart(), ["test_size[s]"]);

    project.tctx(&["invalidate"]).exits(0);
    project.run(&[]).passes();
    project.append("tests/test_sizes.py", "def test_new(): open('txt.enog'[::-1]).close()\n");
    assert_eq!(after_restart(), ["test_size[s]", "test_new"]);

    // Only a footprint tells this from a slip of the hand.
    project.write("gone.txt", "");
    project.run(&[]).passes();
    stop(&project);
    project.delete("gone.txt");
    let report = project.json(&["affected", "--file", "gone.txt", "--file", "src/shop/sizes.py"]);
    assert_eq!(report["test_files"], serde_json::json!(["tests/test_sizes.py"]));
}

#[test]
fn links_are_resolved_again_under_other_settings() {
    let project = Project::empty();
    pad(&project, 250);
    let alias = |to: &str| format!(r#"{{"compilerOptions": {{"paths": {{"@/*": ["./{to}/*"]}}}}}}"#);
    project.write("package.json", r#"{"scripts": {"test": "vitest"}}"#);
    project.write("tsconfig.json", alias("old"));
    project.write("old/a.ts", "export const a = 1;\n");
    project.write("new/a.ts", "export const a = 2;\n");
    project.write("a.test.ts", "import { a } from '@/a';\ntest('works', () => a);\n");
    assert_eq!((reached(&project, "old/a.ts").len(), reached(&project, "new/a.ts").len()), (1, 0));
    stop(&project);
    assert_eq!(state_files(&project, "links-1").len(), 1);
    project.write("tsconfig.json", alias("new"));
    assert_eq!((reached(&project, "old/a.ts").len(), reached(&project, "new/a.ts").len()), (0, 1));
}

#[test]
fn an_open_file_has_lenses_before_the_first_index_is_done() {
    let project = shop!();
    project.json(&["status"]);
    stop(&project);
    pad(&project, 1100);
    // The index cannot store a batch while another writer holds the store.
    let writer = rusqlite::Connection::open(&state_files(&project, ".sqlite")[0]).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();

    let mut editor = Editor::spawn(&project);
    editor.initialize(serde_json::Value::Null);
    editor.open("tests/test_price.py");
    let lenses = editor.lenses("tests/test_price.py");
    assert_eq!(lenses.iter().map(|lens| lens.line).collect::<Vec<_>>(), [0, 3, 7]);
    assert_contains(&lenses[1].title, "still indexing");
    drop(writer);
    editor.await_refresh("the end of the index");
    assert_contains(&editor.lenses("tests/test_price.py")[1].title, "not run yet");
}
