//! Real Helix in tmux, with the settings in `editors/helix` and Ruff's language server beside tctx.

use std::collections::BTreeSet;

use crate::harness::{Project, Screen, Tool, execute, repository, shop};

fn configure(project: &Project) {
    for name in ["config.toml", "languages.toml"] {
        let text = std::fs::read(repository("editors/helix").join(name)).unwrap();
        project.write(&format!("../home/.config/helix/{name}"), text);
    }
}

#[test]
fn each_language_keeps_its_default_servers_first() {
    let (project, helix) = (Project::empty(), require!(Tool::Helix).join("bin/hx"));
    let servers = |language: &str| {
        let health = execute(project.command(&helix).args(["--health", language])).exits(0).stdout;
        let health = console::strip_ansi_codes(&health).into_owned();
        let lines = health.lines().skip_while(|line| !line.starts_with("Configured language servers")).skip(1);
        let names = lines.map_while(|line| line.strip_prefix("  ")?.split([' ', ':']).nth(1).map(String::from));
        names.collect::<Vec<_>>()
    };
    let settings = std::fs::read_to_string(repository("editors/helix/languages.toml")).unwrap();
    let settings: toml::Table = settings.parse().unwrap();
    let languages: BTreeSet<_> =
        settings["language"].as_array().unwrap().iter().map(|language| language["name"].as_str().unwrap()).collect();
    let with_tests = ["python", "rust", "go", "javascript", "typescript", "java", "kotlin", "c-sharp", "c", "cpp"];
    assert!(languages.is_superset(&with_tests.into()), "{languages:?}");

    let defaults: Vec<_> = languages.iter().map(|language| servers(language)).collect();
    configure(&project);
    for (language, mut expected) in languages.iter().zip(defaults) {
        assert!(!expected.is_empty(), "Helix names no server for {language}");
        expected.push("tctx".into());
        assert_eq!(servers(language), expected, "{language}");
    }
}

#[test]
fn the_screen_follows_edits_and_each_key_and_action_works() {
    let project = shop!().speculating();
    let odd = "tests/test_\"l'été\" \\ $HOME %{x}.py";
    project.write(odd, "def test_one():\n    pass\n\n\ndef test_two():\n    pass\n");
    project.append(".gitignore", ".ruff_cache\n");
    project.commit();
    project.provide_tctx();
    project.provide(&require!(Tool::Ruff).join("bin/ruff"));
    configure(&project);
    // Below the root, so that a buffer's name is not relative to that.
    let helix = require!(Tool::Helix).join("bin/hx");
    let Some(screen) = Screen::open(&project, "tests", &helix, &["test_price.py"]) else { return };
    let command = |name: &str| screen.press(&format!(":lsp-workspace-command tctx.{name}\r"));
    let close_report = || screen.press(":quit\r").lacks("│");
    // Ruff's two actions lead the menu, once its server is up.
    let choose = |action: &str, place: usize| {
        screen.press(" a").shows(&["Ruff: Organize imports", action]).press(&"\t".repeat(place)).press("\r")
    };

    screen.shows(&["def test_total(): ○ not run yet (running it trusts this folder)"]);
    assert!(project.take_journal().sessions.is_empty(), "opening the folder ran its code");
    screen.press(" tl").shows(&["tctx: this editor has started no run yet"]);
    screen.press("5gg tt").shows(&["tctx: ✓ 1 passed", "test_total(): ✓ passed", "test_zero(): ○ not run yet\n"]);
    screen.press(" tf").shows(&["tctx: ✓ 2 passed, 1 cached", "test_zero(): ✓ passed"]);
    screen.press(" tl").shows(&["tctx: ✓ 2 passed, 2 cached"]);
    screen.press(" ta").shows(&["tctx: no test is affected"]);
    screen.press(" ts").shows(&["tctx: this editor has no run under way"]);

    screen.press("5ggglr5").shows(&["test_total(): ○ stale", "test_zero(): ✓ passed"]);
    screen
        .press(":write\r")
        .shows(&["test_total(): ✗ failed", "● 5…assert total(2) == 5\n└─test_total failed: assert 4 == 5"]);
    screen.press(" to").shows(&["│ 1 ✗ tests/test_price.py::test_total", "E assert 4 == 5"]);
    close_report();
    choose("Show the output of test_total", 3).shows(&["E assert 4 == 5"]);
    close_report();
    screen.press(" te").shows(&["1 failure", "tests/test_price.py:5 test_total failed: assert 4 == 5"]);
    close_report();
    screen.press(" tc").shows(&["tests/test_price.py:4 ✗ test_total"]);
    close_report();
    choose("Run the affected tests", 5).shows(&["tctx: ✗ 1 passed, 1 failed"]);
    screen.press("r4:write\r").shows(&["test_total(): ✓ passed"]).lacks("failed");
    choose("Run test_total", 2).shows(&["tctx: ✓ 1 passed, 1 cached"]);
    choose("Run the tests in this file", 3).shows(&["tctx: ✓ 2 passed, 2 cached"]);

    // With no key pressed, a change from outside shows.
    shop::break_price(&project);
    screen.shows(&["test_total(): ✗ failed", "test_total failed: assert 6 == 4"]);
    shop::mend_price(&project);
    screen.shows(&["test_total(): ✓ passed"]).lacks("failed");

    screen.press(" f").shows(&["test_cart.py"]).press("HOME").lacks("test_cart.py").press("\r");
    screen.shows(&["test_two(): ○ not run yet"]);
    screen.press("6gg tt").shows(&["tctx: ✓ 1 passed", "test_two(): ✓ passed", "test_one(): ○ not run yet"]);
    screen.press(" tf").shows(&["tctx: ✓ 2 passed, 1 cached"]);
    choose("Run all tests", 5).shows(&["tctx: ✓ 9 passed"]);

    project.tctx(&["daemon", "stop"]).exits(0);
    screen.shows(&["tctx: the daemon has stopped"]).lacks("✓");
    screen.press(" tA").shows(&["tctx: ✓ 9 passed, 9 cached", "test_two(): ✓ passed"]);

    // The picker sends no arguments, and Helix would drop each of these answers.
    screen.press(":lsp-workspace-command\r").shows(&["ruff.applyFormat", "tctx.runNearest"]);
    screen.press("tctx.runNearest").lacks("ruff.applyFormat").press("\r").shows(&["was not told where the cursor is"]);
    command("runFile").shows(&["tctx: ✓ 4 passed, 4 cached"]);
    command("showOutput").shows(&["tctx: No test is known to fail"]);
    command("graph").shows(&["tctx: graph takes one file"]);
    command("run").shows(&["tctx: …9 passed"]);
    command("status").shows(&["trusted yes", "tests 9 passed, 0 failed"]);
    close_report();
    command("unregister").shows(&["is not trusted", "(running it trusts this folder)"]);
    choose("Trust this folder", 6).shows(&["is trusted: tctx may run", "test_two(): ✓ passed"]);
}
