//! Bad input gets a clear answer that is never green, and leaves the daemon and the store sound.

use crate::harness::{NONE, Project, Tool, assert_contains, column, execute, row, shop, text};

/// Runs `mischief`, which must undo its own edits, and checks that the same daemon still has every result.
fn survives(project: Project, mischief: impl FnOnce(&Project)) {
    let project = project.warm();
    let daemon = project.json(&["status"])["pid"].take();
    mischief(&project);
    assert_eq!(project.run(&[]).passes().executes(&NONE).names(), shop::ALL);
    assert_eq!(project.json(&["status"])["pid"], daemon);
}

#[test]
fn a_syntax_error_fails_the_files_that_import_it_and_hides_no_others() {
    survives(shop!(), |project| {
        project.replace("src/shop/price.py", "total(net)", "total(net");
        project.write("data/motto.txt", "fresh\n\n");
        for _ in 0..2 {
            let report = project.run(&[]).fails();
            assert_eq!(column(&report["structured_failures"], "id"), ["tests/test_cart.py", "tests/test_price.py"]);
            assert_contains(text(&report["structured_failures"][0]["message"]), "SyntaxError");
            assert_eq!(report.named("status", "passed"), ["test_label", "test_long_label", "test_motto"]);
        }
        project.run(&["--no-rerun-failed"]).fails();
        project.run(&["tests/test_price.py::test_zero"]).fails();
        project.run(&["tests/test_label.py"]).passes();
        project.replace("src/shop/price.py", "total(net", "total(net)");
    });
}

#[test]
fn an_error_that_only_python_s_compiler_sees_is_no_green() {
    survives(shop!(), |project| {
        let original = project.read("src/shop/label.py");
        for layout in [original.replace("def label", " def label"), original.replace("    return", "return")] {
            project.write("src/shop/label.py", layout);
            row(&project.run(&[]).fails()["structured_failures"], "id", "tests/test_label.py");
        }
        for comment in [&b"# a\0b\n"[..], b"# \xff\n"] {
            project.write("src/shop/label.py", [original.as_bytes(), comment].concat());
            let mut plain = project.command(project.path(".venv/bin/python"));
            let imports = execute(plain.args(["-Bc", "import src.shop.label"])).code == Some(0);
            assert_eq!(project.run(&[])["ok"], imports, "{}", comment.escape_ascii());
        }
        project.write("src/shop/label.py", original);
    });
}

#[test]
fn a_test_file_of_random_bytes_is_a_collection_error() {
    survives(shop!(), |project| {
        let mut random = fastrand::Rng::with_seed(1);
        project.write("tests/test_noise.py", (0..20_000).map(|_| random.u8(..)).collect::<Vec<_>>());
        let report = project.run(&[]).fails();
        assert_eq!(column(&report["structured_failures"], "id"), ["tests/test_noise.py"]);
        assert_eq!(report.named("status", "passed"), shop::ALL);
        project.delete("tests/test_noise.py");
    });
}

#[test]
fn a_broken_conftest_is_named() {
    survives(shop!(), |project| {
        project.write("tests/conftest.py", "def broken(:\n");
        let output = project.tctx(&["run", "--json"]);
        assert!(matches!(output.code, Some(1 | 2)) && output.json()["ok"] != true, "{output}");
        assert_contains(&output.stdout, "conftest.py");
        project.delete("tests/conftest.py");
    });
}

#[test]
fn pytest_s_own_usage_error_is_passed_on() {
    survives(shop!(), |project| {
        let original = project.read("pyproject.toml");
        shop::configure_pytest(project, r#"addopts = "--no-such-option""#);
        assert_contains(&project.tctx(&["run"]).exits(1).stdout, "--no-such-option");
        project.write("pyproject.toml", "[tool.pytest.ini_options\n");
        assert_contains(&project.tctx(&["run"]).exits(1).stdout, "pyproject.toml");
        project.write("pyproject.toml", original);
    });
}

#[test]
fn a_pytest_that_stops_early_with_exit_code_0_has_not_passed() {
    for (file, name) in [("test_crash.py", "test_crash"), ("test_early_exit.py", "test_early_exit")] {
        let project = shop!();
        project.add_test(file);
        for _ in 0..2 {
            let output = project.tctx(&["run", "--json"]);
            assert!(matches!(output.code, Some(1 | 2)) && output.json()["ok"] != true, "{output}");
            assert_contains(&output.stdout, name);
        }
        project.delete(&format!("tests/{file}"));
        assert_eq!(project.run(&[]).passes().names(), shop::ALL);
    }
}

#[test]
fn a_failing_exit_code_outranks_the_passes() {
    let project = shop!();
    project.add("extras/failing_session_conftest.py", "tests/conftest.py");
    for _ in 0..2 {
        let output = project.tctx(&["run", "--json"]);
        assert!(matches!(output.code, Some(1 | 2)) && output.json()["ok"] != true, "{output}");
    }
}

#[test]
fn a_test_s_output_cannot_disturb_the_report() {
    let project = shop!();
    project.add_test("test_noisy.py");
    assert_eq!(project.run(&["--no-daemon"]).passes().test("test_noisy")["status"], "passed");
    assert_eq!(project.run(&["--no-cache"]).passes().test("test_noisy")["status"], "passed");
}

#[test]
fn a_missing_pytest_is_named_with_the_interpreter() {
    let project = shop!().warm().with_venv(&require!(Tool::Bare));
    let message = project.error(&["run"], "missing_runner");
    for wanted in ["pytest", "bin/python", "install"] {
        assert_contains(&message, wanted);
    }
    project.with_venv(&require!(Tool::Pytest8)).run(&[]).passes().executes(&NONE);
}

#[test]
fn a_missing_interpreter_is_named() {
    let mut project = Project::new("shop");
    project.set_variable("PATH", project.outside("bin"));
    assert_contains(&project.error(&["run"], "missing_runner").to_lowercase(), "python");
    project.tctx(&["doctor"]).exits(1);

    project.write("tctx.toml", "[python]\ninterpreter = 'no/such/python'\n");
    assert_contains(&project.tctx(&["run"]).exits(2).stderr, "no/such/python");
}

#[test]
fn a_target_that_matches_nothing_is_rejected() {
    let reject_each = |project: &Project| {
        let outside = project.outside("home").display().to_string();
        let targets = ["tests/test_prize.py", "nowhere", "tests/test_price.py::test_zer", "../home", &outside];
        for target in targets {
            let message = project.error(&["run", target], "rejected_target");
            assert_contains(&message, target.rsplit(['/', ':']).next().unwrap());
        }
        project.error(&["run", "tests/test_price.py", "tests/test_prize.py"], "rejected_target");
        project.error(&["run", "-k", "nothing_is_called_this"], "rejected_target");
        project.error(&["run", "-m", "unused"], "rejected_target");
        project.error(&["graph", "src/shop/nothing.py"], "rejected_target");
        project.error(&["explain", "tests/test_price.py::test_nothing"], "rejected_target");
    };
    let project = shop!();
    reject_each(&project);
    survives(project, reject_each);
}

#[test]
fn a_near_miss_comes_with_candidates() {
    let output = shop!().tctx(&["run", "tests/test_prize.py", "--json"]).exits(2);
    assert_contains(&output.json()["error"]["candidates"].to_string(), "tests/test_price.py");
}

#[test]
fn wrong_usage_exits_2() {
    survives(shop!(), |project| {
        let cases: [(&[&str], &str); 6] = [
            (&["run", "--no-such-flag"], "--no-such-flag"),
            (&["frobnicate"], "frobnicate"),
            (&["run", "-k", "zero and ("], "zero and ("),
            (&["run", "--since", "no-such-branch"], "no-such-branch"),
            (&["affected", "--since=--output=written"], "--output=written"),
            (&["status", "--root", "no-such-folder"], "no-such-folder"),
        ];
        for (arguments, culprit) in cases {
            assert_contains(&project.tctx(arguments).exits(2).stderr, culprit);
        }
        assert!(!project.path("written").exists());
    });
}

#[test]
fn a_mistake_in_tctx_toml_is_named_with_its_line() {
    survives(shop!(), |project| {
        let mistakes = [
            ("# Settings\nexclud = []\n", "tctx.toml:2"),
            ("\n\nvolatile = 'tests'\n", "tctx.toml:3"),
            ("[python]\n\n\npytest-args = [1]\n", "tctx.toml:4"),
            ("[[inputs]]\ntests = ['a[']\n", "tctx.toml:2"),
            ("[python\n", "tctx.toml:1"),
        ];
        for (settings, place) in mistakes {
            project.write("tctx.toml", settings);
            assert_contains(&project.error(&["run"], "invalid_config"), place);
        }
        assert_contains(&project.tctx(&["doctor"]).exits(1).stdout, "tctx.toml:1");
        project.delete("tctx.toml");
    });
}

#[test]
fn a_daemon_that_starts_on_a_broken_tctx_toml_recovers() {
    let project = shop!();
    project.write("tctx.toml", "what\n");
    assert_contains(&project.error(&["run"], "invalid_config"), "tctx.toml:1");
    project.write("tctx.toml", "");
    project.run(&[]).passes();
}

#[test]
fn outside_git_tests_run_but_changes_must_be_named() {
    let project = shop!();
    std::fs::remove_dir_all(project.path(".git")).unwrap();
    let from_below = project.run_with(&[], |command| command.current_dir(project.path("src/shop")));
    assert_eq!(from_below.passes().test("test_zero")["file"], "tests/test_price.py");

    assert_contains(&project.error(&["affected"], "no_git"), "--file");
    project.error(&["run", "--since", "HEAD"], "no_git");
    assert_eq!(project.json(&["affected", "--file", "src/shop/label.py"])["test_files"][0], "tests/test_label.py");
    shop::break_price(&project);
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);
}

#[test]
fn a_repository_without_a_commit_has_only_new_files() {
    let project = shop!();
    std::fs::remove_dir_all(project.path(".git")).unwrap();
    project.git(&["init", "--quiet"]);
    assert_eq!(project.json(&["affected"])["test_files"].as_array().map(Vec::len), Some(4));
    project.run(&[]).passes();
}

#[test]
fn a_root_without_tests_is_not_green() {
    assert!(Project::empty().tctx(&["run", "--json"]).exits(2).json()["error"].is_object());

    let project = shop!().warm();
    std::fs::remove_dir_all(project.path("tests")).unwrap();
    assert_contains(&project.tctx(&["run"]).exits(2).stderr, "test");
}
