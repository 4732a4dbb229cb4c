//! Cargo's side of Rust: workspaces, settings, the environment, its build folder and its mistakes.

use std::collections::BTreeMap;

use serde_json::json;

use crate::harness::{NONE, Project, assert_contains, column, execute, row, text};
use crate::rust::{LABEL, PRICE, package, till, with_cargo};

#[track_caller]
fn assert_cargo_builds_nothing(project: &Project) {
    let printed = execute(project.command("cargo").args(["test", "--workspace", "--no-run"])).exits(0).stderr;
    assert!(!printed.contains("Compiling"), "{printed}");
}

#[test]
fn a_test_gets_the_variables_the_folder_and_the_runner_that_cargo_gives_it() {
    let mut project = till();
    project.replace("Cargo.toml", "0.1.0\"", "0.1.0-rc.1+b\"\nauthors = ['A', 'B']\ndescription = \"two\\nlines\"");
    project.write("src/main.rs", "fn main() {}\n");
    let script = r#"fn main() {
        println!("cargo:rustc-env=FROM_SCRIPT=1\ncargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-link-search=native={}", std::env::var("OUT_DIR").unwrap());
    }"#;
    project.write("build.rs", script);
    let settings = "[env]\nPLAIN = 'a'\nKEPT = 'b'\nFORCED = { value = 'c', force = true }\n\
                    NEAR = { value = 'data', relative = true }\n[target.'cfg(unix)']\nrunner = 'bin/run me'\n";
    project.write(".cargo/config.toml", settings);
    project.write_script("bin/run", "export BY_RUNNER=$1; shift; exec \"$@\"");
    ["KEPT", "FORCED"].iter().for_each(|name| project.set_variable(name, "mine"));
    let test = r#"#[test] fn tells() {
        let lines = std::env::vars().map(|(name, value)| format!("{name}={value:?}\n")).collect::<String>();
        std::fs::write(std::env::var("E2E_SIDE").unwrap() + "/seen", lines).unwrap();
    }"#;
    project.write("tests/tells.rs", test);
    let seen = || {
        let lines = std::fs::read_to_string(project.outside("side/seen")).unwrap();
        let pairs = lines.lines().filter_map(|line| line.split_once('='));
        let pairs = pairs.filter(|(name, _)| *name != "TCTX_RUN" && !name.starts_with("SSL_CERT_"));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect::<BTreeMap<_, _>>()
    };

    project.run(&[]).passes();
    let by_tctx = seen();
    assert_cargo_builds_nothing(&project);
    execute(project.command("cargo").args(["test", "--test=tells"])).exits(0);
    assert_eq!(by_tctx, seen());
    assert_eq!(by_tctx["BY_RUNNER"], "\"me\"");

    project.write_script("bin/run", "exit 1");
    project.run(&[]).fails();
}

#[test]
fn settings_count_by_what_they_mean() {
    let mut project = till();
    project.write("tests/flags.rs", "#[test]\nfn is_plain() { assert!(!cfg!(strict) && cfg!(debug_assertions)); }\n");
    project.run(&[]).passes();
    project.append("Cargo.toml", "# A comment.\nkeywords = ['shop']\n[lints.clippy]\nall = 'deny'\n");
    project.write(".cargo/config.toml", "[alias]\nt = 'test'\n[build]\njobs = 2\n");
    project.run(&[]).passes().executes(&NONE);

    let fails_with = |project: &Project, file: &str, text: &str| {
        let before = std::fs::read_to_string(project.path(file)).unwrap_or_default();
        project.write(file, format!("{before}{text}\n"));
        assert_eq!(project.run(&["tests/flags.rs"]).fails().failed(), ["is_plain"], "{file}");
        project.write(file, before);
    };
    fails_with(&project, "Cargo.toml", "[profile.test]\ndebug-assertions = false");
    fails_with(&project, "../home/.cargo/config.toml", "[build]\nrustflags = ['--cfg=strict']");
    fails_with(&project, "tctx.toml", "[rust]\ncargo-args = ['--release']");
    project.run(&[]).passes().executes(&NONE);
    project.set_variable("RUSTFLAGS", "--cfg=strict");
    assert_eq!(project.run(&["tests/flags.rs"]).fails().failed(), ["is_plain"]);
}

#[test]
fn a_workspace_unifies_features_and_a_manifest_reruns_only_its_own_users() {
    let project = with_cargo(Project::empty());
    let top = "[workspace]\nresolver = '2'\nmembers = ['crates/*']\n[workspace.dependencies]\nbase = { path = 'crates/base' }\n";
    project.write("Cargo.toml", top);
    project.write("crates/base/Cargo.toml", package("base", "[features]\nloud = []"));
    project.write("crates/base/src/lib.rs", "#[cfg(feature = \"loud\")]\n#[test]\nfn shouts() {}\n");
    project.write(
        "crates/app/Cargo.toml",
        package("app", "[dependencies]\nbase = { workspace = true, features = ['loud'] }"),
    );
    project.write("crates/app/src/lib.rs", "#[test]\nfn starts() {}\n");
    project.append("crates/base/Cargo.toml", "rare = []\n[[test]]\nname = 'rare'\nrequired-features = ['rare']\n");
    project.write("crates/base/tests/rare.rs", "#[test]\nfn is_rare() {}\n");
    project.write("fuzz/Cargo.toml", package("fuzz", "[workspace]"));
    project.write("fuzz/src/lib.rs", "#[test]\nfn finds_a_bug() { panic!() }\n");
    assert_eq!(project.run(&["crates/base/src/lib.rs::shouts"]).passes().names(), ["shouts"]);
    assert_eq!(project.run(&[]).passes().executes(&["starts"]).names(), ["shouts", "starts"]);
    assert_cargo_builds_nothing(&project);
    assert!(!project.path("fuzz/Cargo.lock").exists());

    project.write("crates/new/Cargo.toml", package("new", ""));
    project.write("crates/new/src/lib.rs", "#[test]\nfn arrives() {}\n");
    project.append("crates/app/Cargo.toml", "new = { path = '../new' }\n");
    project.run(&[]).passes().executes(&["arrives", "starts"]);
    project.replace("crates/app/Cargo.toml", "'loud'", "'rare'");
    assert_eq!(project.run(&[]).passes().names(), ["arrives", "is_rare", "starts"]);
    assert_eq!(project.run(&["fuzz"]).fails().failed(), ["finds_a_bug"]);
}

#[test]
fn a_member_can_be_the_root() {
    let project = with_cargo(Project::empty());
    project.write("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['app', 'base']\n");
    project.write("base/Cargo.toml", package("base", ""));
    project.write("base/src/lib.rs", "pub const N: u8 = 1;\n#[test]\nfn is_elsewhere() { panic!() }\n");
    project.write("app/Cargo.toml", package("app", "[dependencies]\nbase = { path = '../base' }"));
    project.write("app/src/lib.rs", "#[test]\nfn counts() { assert_eq!(base::N, 1); }\n");
    let run = || project.run(&["--root=app", "--no-daemon"]);
    assert_eq!(run().passes().names(), ["counts"]);
    run().passes().executes(&NONE);
    project.replace("base/src/lib.rs", "= 1", "= 2");
    assert_eq!(run().fails()["structured_failures"][0]["frames"], json!([{"file": "src/lib.rs", "line": 2}]));
}

#[test]
fn older_files_and_folders_that_are_moved_in_are_built_without_being_touched() {
    let project = till();
    project.write(
        "build.rs",
        r#"fn main() {
        println!("cargo:rerun-if-changed=rate\ncargo:rustc-env=RATE={}", std::fs::read_to_string("rate").unwrap());
    }"#,
    );
    project.write("src/bin/pay/main.rs", "fn main() { print!(\"{}\", env!(\"RATE\")) }\n");
    project.write(
        "tests/pays.rs",
        r#"#[test] fn pays() {
        assert_eq!(std::process::Command::new(env!("CARGO_BIN_EXE_pay")).output().unwrap().stdout, b"2");
    }"#,
    );
    project.write("rate", "2");
    project.write("old/rate", "3");
    project.write("old/pay/main.rs", "fn main() { print!(\"4\") }\n");
    let move_in = |from: &str, to: &str| std::fs::rename(project.path(from), project.path(to)).unwrap();
    let modified = || project.path("src/bin/pay/main.rs").metadata().unwrap().modified().unwrap();

    // Built by the user, so that tctx has only the times to go by.
    execute(project.command("cargo").args(["test", "--no-run"])).exits(0);
    move_in("old/rate", "rate");
    assert_contains(project.run(&[]).fails().message("tests/pays.rs::pays"), "[51]");
    move_in("src/bin/pay", "old/newer");
    move_in("old/pay", "src/bin/pay");
    let before = modified();
    assert_contains(project.run(&[]).fails().message("tests/pays.rs::pays"), "[52]");
    assert_eq!(modified(), before);
    assert_cargo_builds_nothing(&project);
}

#[test]
fn a_broken_manifest_is_a_failure_at_its_line() {
    let project = till().warm();
    let good = project.read("Cargo.toml");
    for (addition, cause) in [("[dependencies\n", "Cargo.toml"), ("[dependencies]\ngone = { path = 'gone' }\n", "gone")]
    {
        project.write("Cargo.toml", format!("{good}{addition}"));
        let report = project.run(&[]).fails();
        assert_eq!(report.named("status", "passed"), NONE);
        let failure = &report["structured_failures"][0];
        assert_contains(text(&failure["output"]), cause);
        assert_eq!(failure["frames"][0], json!({"file": "Cargo.toml", "line": if cause == "gone" { 1 } else { 5 }}));
        assert_eq!(project.tctx(&["doctor", "--json"]).json()["ok"], false);
    }
    project.write("Cargo.toml", format!("\u{feff}{}", good.replace('\n', "\r\n")));
    assert_eq!(project.run(&[]).passes().executes(&NONE).names(), [LABEL, PRICE[0], PRICE[1]]);

    project.write("tctx.toml", "[rust]\ncargo-args = ['--no-such-flag']\n");
    assert_contains(text(&project.run(&[]).fails()["structured_failures"][0]["message"]), "--no-such-flag");
}

#[test]
fn doctor_names_the_toolchain_and_a_missing_cargo_is_an_error() {
    let mut project = till();
    project.tctx(&["register"]).exits(0);
    let checks = project.json(&["doctor"])["checks"].take();
    assert!(column(&checks, "name").contains(&"rustc"), "{checks:#}");
    assert_contains(text(&row(&checks, "name", "cargo")["found"]), "cargo 1.");

    project.set_variable("PATH", project.outside("bin"));
    assert_contains(&project.error(&["run"], "missing_runner"), "cargo is not on PATH");
}

#[test]
fn a_program_found_beside_the_test_s_own_stands_for_its_sources_behind_a_linked_target_folder() {
    let project = till();
    std::fs::create_dir(project.outside("fast disk")).unwrap();
    std::os::unix::fs::symlink(project.outside("fast disk"), project.path("target")).unwrap();
    project.write("src/main.rs", "fn main() {}\n");
    let test = r#"#[test] fn starts() {
        let program = std::env::current_exe().unwrap().parent().unwrap().with_file_name(["ti", "ll"].concat());
        assert!(std::process::Command::new(program).status().unwrap().success());
    }"#;
    project.write("tests/starts.rs", test);
    project.run(&[]).passes();
    project.run(&[]).passes().executes(&NONE);
    project.write("src/main.rs", "fn main() { std::process::exit(1) }\n");
    project.run(&[]).fails().executes(&["starts"]);
}
