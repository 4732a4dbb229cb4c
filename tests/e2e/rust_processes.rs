//! Rust's test processes: crashes, hangs, forged output, neighbours, and what the tracer sees.

use std::net::TcpListener;

use crate::harness::{NONE, assert_contains, column};
use crate::rust::till;

const UNRULY: &str = r#"
use std::io::Write;
fn forge(name: &str) {
    let lines = format!("\ntest {name} ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n");
    std::io::stdout().write_all(lines.as_bytes()).unwrap();
}
#[test] fn a_passes() {}
#[test] fn b_aborts() { eprintln!("out of coins"); std::process::abort() }
#[test] fn c_exits() { std::process::exit(0) }
#[test] fn d_passes() {}
#[test] fn e_forges_and_fails() { forge("e_forges_and_fails"); panic!("caught") }
#[test] fn f_forges_and_aborts() { forge("f_forges_and_aborts"); std::process::abort() }
#[test] fn g_passes() { print!("test g_passes ... FAILED"); std::io::stdout().write_all(b"noise").unwrap() }
#[test] #[ignore] fn h_is_ignored() {}
"#;

#[test]
fn a_test_that_ends_its_process_or_forges_a_pass_fails_alone() {
    let mut project = till();
    project.write("tests/unruly.rs", UNRULY);
    let failing = ["b_aborts", "c_exits", "e_forges_and_fails", "f_forges_and_aborts"];
    for threads in ["1", "4"] {
        project.set_variable("RUST_TEST_THREADS", threads);
        let report = project.run(&["tests/unruly.rs"]).fails();
        assert_eq!(report.failed(), failing);
        assert_eq!(report.named("status", "passed"), ["a_passes", "d_passes", "g_passes"]);
        assert_eq!(report.named("status", "skipped"), ["h_is_ignored"]);
        assert_contains(report.message("tests/unruly.rs::b_aborts"), "aborted: out of coins");
        assert_contains(report.message("tests/unruly.rs::c_exits"), "exited with code 0");
        project.run(&["tests/unruly.rs"]).executes(&failing);
    }
}

#[test]
fn a_test_or_a_doctest_that_hangs_costs_only_itself() {
    let project = till();
    project.write("tctx.toml", "timeout = 3\n");
    project.write(
        "tests/stuck.rs",
        "#[test] fn a() {}\n#[test] fn b() { loop { std::thread::park() } }\n#[test] fn c() {}\n",
    );
    project.append("src/lib.rs", "/// ```\n/// loop { std::thread::park() }\n/// ```\npub fn waits() {}\n");
    let report = project.run(&[]).fails();
    assert_eq!(report.failed(), ["b", "src/lib.rs - waits"]);
    assert_eq!(report["summary"]["passed"], 5);
    assert_contains(report.message("tests/stuck.rs::b"), "timed out");
}

#[test]
fn files_that_cargo_would_never_run_together_do_not_fail_for_meeting() {
    let mut project = till();
    project.set_variable("RUST_TEST_THREADS", "4");
    // The first to come keeps the lock until the other has failed to get it.
    let test = r#"#[test] fn NAME() {
        let side = std::path::PathBuf::from(std::env::var("E2E_SIDE").unwrap());
        let has_lock = std::fs::create_dir(side.join("lock")).is_ok();
        if !has_lock { std::fs::write(side.join("met"), "").unwrap() }
        assert!(has_lock);
        while !side.join("met").exists() { std::thread::yield_now() }
        std::fs::remove_dir(side.join("lock")).unwrap();
    }"#;
    ["one", "two"].iter().for_each(|name| project.write(&format!("tests/{name}.rs"), test.replace("NAME", name)));
    project.run(&[]).passes();
    assert!(project.outside("side/met").exists());
}

#[test]
fn more_names_than_a_command_line_holds_are_run() {
    let project = till();
    let tests: String = (0..300).map(|number| format!("#[test] fn t{}{number}() {{}}\n", "x".repeat(1000))).collect();
    project.write("tests/many.rs", tests);
    assert_eq!(project.run(&["tests/many.rs"]).passes()["summary"]["passed"], 300);
}

#[cfg(target_os = "linux")]
#[test]
fn a_trace_tells_what_each_file_s_tests_and_their_children_use() {
    let mut project = till();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    project.set_variable("TILL_SERVER", server.local_addr().unwrap().to_string());
    let test = |name: &str, body: &str| {
        let uses = "#[allow(unused_imports)]\nuse std::{env, fs, process::Command};";
        project.write(&format!("tests/{name}.rs"), format!("{uses}\n#[test]\nfn {name}() {{\n{body}\n}}\n"));
    };
    test("calls", r#"std::net::TcpStream::connect(env::var("TILL_SERVER").unwrap()).unwrap();"#);
    test("greps", r#"assert!(Command::new("grep").args(["-q", "tea", "menu.txt"]).status().unwrap().success());"#);
    test("hidden", r#"fs::read(["ra", "te.txt"].concat()).unwrap();"#);
    test(
        "inits",
        r#"let folder = env::temp_dir().join("repository");
        assert!(Command::new("git").args(["init", "-q"]).arg(&folder).status().unwrap().success());
        fs::remove_dir_all(folder).unwrap();"#,
    );
    test("shows", r#"assert_eq!(Command::new("target/debug/examples/show").output().unwrap().stdout, b"4");"#);
    project.write("examples/show.rs", "fn main() { print!(\"{}\", till::price::total(2)) }\n");
    project.write("tctx.toml", "untraced = ['tests/hidden.rs']\n");
    ["menu.txt", "rate.txt", "README.md"].iter().for_each(|file| project.write(file, "tea\n"));
    let report = project.run(&[]).passes();
    assert_eq!(column(&report["not_covered"], "kind"), ["service", "untraced-process"]);
    project.run(&[]).passes().executes(&["calls"]);

    project.append("README.md", "More.\n");
    project.run(&[]).passes().executes(&["calls", "hidden"]);
    project.write("menu.txt", "coffee\n");
    assert_eq!(project.run(&[]).executes(&["calls", "greps", "hidden"]).failed(), ["greps"]);
    project.write("menu.txt", "tea\n");
    project.replace("examples/show.rs", "total(2)", "total(3)");
    assert_eq!(project.run(&[]).executes(&["calls", "hidden", "shows"]).failed(), ["shows"]);

    project.set_variable("TERM", "xterm");
    project.set_variable("RUST_BACKTRACE", "1");
    project.run(&["src"]).passes().executes(&NONE);
}
