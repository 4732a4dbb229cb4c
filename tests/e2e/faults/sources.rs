//! Files that no parser and no walk was made for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Watched, dice, is_full, size};
use crate::harness::{Editor, NONE, Project, assert_contains, make_fifo, row, text};

/// For each ending: what comes first, what opens a level, the innermost, what closes a level, and what comes last.
const NESTS: &str = include_str!("nests.txt");

#[test]
fn deep_nesting_overflows_no_stack() {
    let project = Watched(Project::empty());
    let manifests = [
        ("pyproject.toml", ""),
        ("package.json", r#"{"scripts": {"test": "vitest"}}"#),
        ("Cargo.toml", "[package]\nname = 'deep'\n[lib]\npath = 'deep.rs'"),
        ("go.mod", "module deep"),
        ("pom.xml", "<project><artifactId>deep</artifactId></project>"),
        ("deep.csproj", "<Project Sdk='Microsoft.NET.Sdk'/>"),
        ("CMakeLists.txt", "project(deep)\nenable_testing()"),
    ];
    manifests.iter().for_each(|(file, code)| project.write(file, code));
    let daemon = project.daemon();
    let mut editor = Editor::connect(&project);
    let mut nests: Vec<&str> = NESTS.lines().filter(|line| !line.is_empty()).collect();
    dice().shuffle(&mut nests);
    for nest in nests.iter().take(size(8, usize::MAX)) {
        let [file, first, open, inner, close, last] = nest.split('¦').collect::<Vec<_>>()[..] else {
            panic!("{nest}")
        };
        // A depth at which tctx gives up would hide an overflow at a lesser one.
        for &depth in size(&[300, 3000][..], &[300, 900, 1900, 40_000]) {
            println!("{depth} deep: {nest}");
            let code = [first, &open.repeat(depth), inner, &close.repeat(depth), last, "\n"].concat();
            project.write(file, code.replace('⏎', "\n"));
            let status = editor.execute("tctx.status", json!([]));
            assert!(status["pid"] == daemon.as_raw_nonzero().get() || file == "tctx.toml", "{status}");
            editor.execute("tctx.affected", json!([{"files": [file]}]));
            editor.execute("tctx.affected", json!([{"symbols": ["f"]}]));
            if is_full() {
                editor.open(file);
                editor.lenses(file);
                editor.close(file);
            }
        }
        project.delete(file);
        manifests.iter().filter(|(name, _)| *name == file).for_each(|(file, code)| project.write(file, code));
    }
    assert_eq!(project.daemon(), daemon);
    drop(editor);
    project.stop();
}

#[test]
fn huge_binary_and_special_files_and_odd_names() {
    let (project, mut dice) = (Watched(shop!()), dice());
    let odd = |name: &[u8]| project.root.join(OsStr::from_bytes(name));
    let padding = "# padding\n".repeat(size(300_000, 10_000_000));
    let huge = |value: u32| project.write("src/shop/huge.py", format!("{padding}VALUE = {value}\n"));
    huge(1);
    project.write("tests/test_huge.py", "from shop.huge import VALUE\ndef test_huge():\n    assert VALUE == 1\n");
    std::fs::write(odd(b"data/\xff\xfe.txt"), "1").unwrap();
    std::fs::write(odd(b"src/shop/\xe9.py"), "VALUE = 1\n").unwrap();
    project.write("tests/test_odd.py", "def test_odd():\n    assert open(b'data/\\xff\\xfe.txt').read() == '1'\n");
    std::fs::File::create(project.path("data/sparse.py")).unwrap().set_len(size(8 << 20, 4 << 30)).unwrap();
    let endings = ["py", "js", "ts", "vue", "scss", "rs", "go", "java", "kt", "cs", "cpp", "proto", "graphql"];
    for ending in endings.iter().take(size(1, usize::MAX)) {
        project
            .write(&format!("data/noise.{ending}"), (0..size(5000, 1 << 20)).map(|_| dice.u8(..)).collect::<Vec<_>>());
    }
    project.write(&format!("data/{}/deep.py", ["d"; 1000][..size(50, 1000)].join("/")), "");
    for (link, target) in [("data/self.py", "self.py"), ("data/up", ".."), ("data/a", "b"), ("data/b", "a")] {
        symlink(target, project.path(link)).unwrap();
    }
    symlink("/dev/zero", project.path("data/endless.py")).unwrap();
    let pipes = ["pipe.py", "package.json", "tsconfig.json", "Cargo.toml", "go.mod", "pom.xml", ".ignore"];
    std::fs::create_dir(project.path("data/pipes")).unwrap();
    pipes.iter().for_each(|name| make_fifo(&project.path("data/pipes").join(name)));
    symlink("pipes/pipe.py", project.path("data/linked.py")).unwrap();
    project.write("tctx.toml", "[python]\npytest-args = ['--ignore=data']\n");

    assert_eq!(project.run(&[]).passes().names().len(), 9);
    let daemon = project.daemon();
    project.run(&[]).passes().executes(&NONE);
    huge(2);
    std::fs::write(odd(b"data/\xff\xfe.txt"), "2").unwrap();
    assert_eq!(project.run(&[]).failed(), ["test_huge", "test_odd"]);
    assert_eq!(project.daemon(), daemon);
    assert!(project.memory("VmHWM") < 1 << 20);
    project.stop();
}

#[test]
fn git_is_not_started_where_its_ignore_file_is_a_fifo() {
    let project = Watched(shop!());
    project.commit();
    make_fifo(&project.path("src/.gitignore"));
    project.run(&[]).passes();
    assert_contains(&project.error(&["affected"], "no_git"), "src/.gitignore is a FIFO");
    project.delete("src/.gitignore");
    assert_eq!(project.json(&["affected"])["changed"], json!([]));
    project.stop();
}

#[test]
fn an_invalid_tsconfig_is_named_and_hides_no_test() {
    let Some(project) = Project::empty().with_node(&[]) else { return };
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project.write("src/price.js", "exports.price = 2;\n");
    project.write("price.test.js", "require('node:test').test('lazy', () => () => require('@/price'));\n");
    project.write("other.test.js", "require('node:test').test('other', () => {});\n");
    project.write("tsconfig.json", r#"{"extends": "./base.json"}"#);
    let reached = || project.json(&["affected", "--file", "src/price.js"])["test_files"].take();
    let settings = "// A comment.\n{\"compilerOptions\": {\"paths\": {\"@/*\": [\"./src/*\"]},}}";
    project.write("base.json", settings);
    assert_eq!(reached(), json!(["price.test.js"]));

    project.write("base.json", settings.replace("\"paths\":", "\"paths\""));
    assert_eq!(reached(), json!(["other.test.js", "price.test.js"]));
    assert_contains(&project.run(&[]).passes()["warnings"].to_string(), "base.json is not valid");
    let doctor = project.tctx(&["doctor", "--json"]).exits(1).json();
    assert_contains(text(&row(&doctor["checks"], "name", "tsconfig")["advice"]), "line 2");
    project.write("base.json", "// Nothing yet.\n");
    project.tctx(&["doctor"]).exits(0);
}
