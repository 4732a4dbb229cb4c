//! `cache-export` and `cache-import`: what hits elsewhere, what stays at home, and what is refused.

use std::fs;

use serde_json::Value;

use crate::dice;
use crate::harness::{NONE, Project, Tool, assert_contains, repository, shop, walk};
use crate::rust::with_cargo;

const TOKEN: &str = "tok-5f1c9a77e2d04b";
const PLAN: &str = "gold7";

/// It fails while `SULK` is set, which it reads where no probe sees.
pub const MOODY: &str = "import posix\n\n\ndef test_mood():\n    assert b'SULK' not in posix.environ\n";

fn export(project: &Project) -> (Value, String) {
    let file = project.outside("out/results.bundle").display().to_string();
    (project.json(&["cache-export", "--out", &file]), file)
}

/// How many results were imported, known and refused.
fn import(project: &Project, file: &str) -> [u64; 3] {
    let report = project.json(&["cache-import", "--input", file]);
    ["imported", "known", "refused"].map(|field| report[field].as_u64().unwrap())
}

#[test]
fn a_bundle_hits_on_another_machine_and_yields_to_what_is_known_there() {
    let (first, venv) = (shop!(), require!(Tool::Pytest8));
    first.write("tests/test_mood.py", MOODY);
    first.commit();
    let first = first.warm();
    let (exported, file) = export(&first);
    assert_eq!([&exported["exported"], &exported["withheld"]], [8, 0]);
    assert_eq!(import(&first, &file), [0, 8, 0]);

    let second = first.on_another_machine("second").with_venv(&venv);
    let whole = fs::read(&file).unwrap();
    let changed = |at: usize| [&whole[..at], &[whole[at] + 2], &whole[at + 1..]].concat();
    let bad = [
        (whole[..whole.len() - 1].to_vec(), "damaged"),
        (changed(20 + whole[20..].iter().position(|byte| *byte < 200).unwrap()), "damaged"),
        (changed(12), "newer tctx"),
        (b"results\n".to_vec(), "not a bundle"),
    ];
    let refusal = || second.error(&["cache-import", "--input", "../bad"], "invalid_bundle");
    assert_contains(&refusal(), "cannot be read");
    for (bytes, problem) in bad {
        second.write("../bad", bytes);
        assert_contains(&refusal(), problem);
    }
    fs::File::create(second.path("../bad")).unwrap().set_len(1 << 30).unwrap();
    assert_contains(&refusal(), "256 MiB");

    // A failure here outranks a pass from elsewhere.
    second.run_with(&["tests/test_mood.py"], |command| command.env("SULK", "1")).fails();
    assert_eq!(import(&second, &file), [7, 0, 1]);
    assert_eq!(import(&second, &file), [0, 7, 1]);
    second.run_with(&[], |command| command.env("SULK", "1")).fails().executes(&["test_mood"]);

    // So does one on a machine whose bundle comes before or after.
    let sulky = second.outside("sulky").display().to_string();
    second.json(&["cache-export", "--out", &sulky]);
    for (name, files) in [("before", [&sulky, &file]), ("after", [&file, &sulky])] {
        let other = first.on_another_machine(name).with_venv(&venv);
        files.iter().for_each(|file| _ = import(&other, file));
        other.run(&[]).passes().executes(&["test_mood"]);
        other.run(&[]).passes().executes(&NONE);
    }

    let third = first.on_another_machine("third").with_venv(&venv);
    assert_contains(&third.tctx(&["cache-import", "--input", &file]).exits(0).stdout, "8 results");
    let report = third.run(&[]).passes().executes(&NONE);
    assert!(report.journal.sessions.is_empty() && report["mode"] == "instant_cache_hit");
    shop::break_price(&third);
    let report = third.run(&[]).fails().executes(&shop::PRICE_AND_CART);
    assert_eq!(report.test("test_total")["reason"], "src/shop/price.py changed");
    shop::mend_price(&third);

    // A result keeps its time as it travels on, so it is still older than this.
    let fourth = first.on_another_machine("fourth");
    fourth.json(&["invalidate"]);
    second.json(&["cache-export", "--out", "../again"]);
    assert_eq!(import(&fourth, second.path("../again").to_str().unwrap()), [0, 0, 7]);

    // What was invalidated stays away, even if the other machine has made it again since.
    third.json(&["invalidate", "--file", "src/shop/label.py"]);
    first.run(&["--no-cache", "tests/test_label.py"]).passes();
    export(&first);
    assert_eq!(import(&third, &file)[..2], [0, 6]);
    third.run(&[]).passes().executes(&shop::LABEL);
}

#[test]
fn no_bundle_writes_outside_the_store_or_upsets_the_daemon() {
    let first = shop!().warm();
    let whole = fs::read(export(&first).1).unwrap();
    let project = first.on_another_machine("second").with_venv(&require!(Tool::Pytest8));
    project.tctx(&["register"]).exits(0);
    let (start, body) = (&whole[..16], &whole[48..]);
    // With a good checksum, as anybody can make one.
    let offer = |body: &[u8]| {
        project.write("../state/offer", [start, blake3::hash(body).as_bytes(), body].concat());
        let answer = project.tctx(&["cache-import", "--json", "--input", "../state/offer"]).json();
        assert!(answer["error"].is_null() || answer["error"]["code"] == "invalid_bundle", "{answer}");
        answer["error"].is_null()
    };
    let outside_the_state = || {
        let mut paths = walk(&project.outside(""));
        paths.retain(|path| !path.iter().any(|name| name == "state"));
        Vec::from_iter(paths.into_iter().map(|path| (path.symlink_metadata().unwrap().modified().unwrap(), path)))
    };
    let before = outside_the_state();

    // Each is as long as the name that it replaces.
    for path in ["../../side/escapes0", "tests/../../escaped", "/escapes/0000000.py"] {
        let mut forged = body.to_vec();
        for at in memchr::memmem::find_iter(body, "tests/test_price.py") {
            forged[at..at + path.len()].copy_from_slice(path.as_bytes());
        }
        assert!(!offer(&forged), "{path}");
    }
    assert_eq!(project.json(&["status"])["tests"]["passed"], 0);
    dice::play(30, |dice| {
        // Most changes of length leave nothing that can be read.
        let forged = std::iter::repeat_with(|| dice.mutate(body)).find(|it| it.len() == body.len()).unwrap();
        if offer(&forged) {
            let command = dice.pick(&["status", "explain tests/test_price.py", "run --dry-run"]);
            project.json(&Vec::from_iter(command.split(' ')));
        }
    });
    assert!(offer(body));
    assert_eq!(outside_the_state(), before);
    shop::break_price(&project);
    assert_eq!(project.run(&["src/shop/price.py"]).fails().failed(), shop::BROKEN_BY_PRICE);
}

#[test]
fn a_bundle_holds_no_value_of_a_variable_and_no_absolute_path() {
    let mut project = shop!();
    let start = "import os, pathlib, pytest\nHERE = pathlib.Path(__file__).resolve().parent\n";
    let tests = [
        (
            "skip",
            "def test_skip():\n    pytest.skip(f\"no {os.environ['TOKEN'][1:]}\")\ndef test_place():\n    pytest.skip(str(HERE))\n\
             def test_plain():\n    pytest.skip('not today')",
        ),
        ("fail", "def test_fail():\n    assert os.environ['TOKEN'] == str(HERE)"),
        ("xfail", "@pytest.mark.xfail\ndef test_xfail():\n    raise OSError(os.environ['TOKEN'])"),
        ("named", "@pytest.mark.parametrize('it', [os.environ['PLAN']])\ndef test_named(it): pass"),
        ("placed", "@pytest.mark.parametrize('it', [str(HERE)])\ndef test_placed(it): pass"),
        ("route", "@pytest.mark.parametrize('it', ['/api/users'])\ndef test_route(it): pass"),
        ("keyed", "def test_keyed():\n    assert not (HERE / os.environ['TOKEN']).exists()"),
        ("beside", "def test_beside():\n    assert (HERE / '../../side/rates').read_text()"),
        ("system", "def test_system():\n    assert open('/etc/passwd').read()"),
        ("child", "import subprocess\ndef test_child():\n    subprocess.run(['true'], check=True)"),
    ];
    tests.iter().for_each(|(name, body)| project.write(&format!("tests/test_{name}.py"), format!("{start}{body}\n")));
    project.write("../side/rates", "2");
    project.commit();
    let variables = [("TOKEN", TOKEN), ("PLAN", PLAN)];
    project.run_with(&[], |command| command.envs(variables)).fails();

    // The step that exports seldom has the secrets of the one that tested.
    let (exported, file) = export(&project);
    assert_eq!(exported["withheld"], 3);
    let bytes = fs::read(&file).unwrap();
    let scratch = project.outside("").file_name().unwrap().to_str().unwrap().to_owned();
    let hash = blake3::hash(PLAN.as_bytes());
    let secrets =
        [&TOKEN[1..], PLAN, &scratch, env!("CARGO_MANIFEST_DIR"), "/etc/passwd", "/usr/bin"].map(str::as_bytes);
    for secret in secrets.into_iter().chain([&hash.as_bytes()[..], blake3::hash(TOKEN.as_bytes()).as_bytes()]) {
        assert!(memchr::memmem::find(&bytes, secret).is_none(), "it holds {}", secret.escape_ascii());
    }

    variables.iter().for_each(|(name, value)| project.set_variable(name, value));
    let other = project.on_another_machine("other").with_venv(&require!(Tool::Pytest8));
    other.write("../side/rates", "");
    import(&other, &file);
    let report = other.run(&[]).fails();
    let ran: Vec<_> = report.named("source", "run").iter().map(|name| name.split('[').next().unwrap()).collect();
    assert_eq!(ran, ["test_beside", "test_fail", "test_keyed", "test_named", "test_placed"]);
    assert_eq!(report.failed(), ["test_beside", "test_fail"]);
    assert_eq!(report.test("test_skip")["status"], "skipped");
    assert_contains(&report.test("test_plain").to_string(), "not today");
}

#[test]
fn other_languages_need_no_build_on_another_machine_or_in_a_fresh_work_tree() {
    let Some(first) = with_cargo(Project::empty()).with_go().and_then(|it| it.with_node(&[])) else { return };
    first.copy_folder(&repository("tests/projects/till"));
    first.write("go/go.mod", "module example.com/one\n\ngo 1.22\n");
    first.write("go/one_test.go", "package one\nimport \"testing\"\nfunc TestOne(t *testing.T) { t.TempDir() }\n");
    let runners = [("vitest", Tool::Vitest4, "import { test } from 'vitest';"), ("jest", Tool::Jest30, "")];
    for (name, _, start) in runners {
        first.write(&format!("{name}/package.json"), format!(r#"{{"scripts": {{"test": "{name}"}}}}"#));
        first.write(&format!("{name}/one.test.js"), format!("{start}\ntest('{name}', () => {{}});\n"));
    }
    first.commit();
    let install = |project: &Project| runners.iter().try_for_each(|(name, tool, _)| project.install(name, *tool));
    let Some(()) = install(&first) else { return };
    assert_eq!(first.run(&[]).passes().tests().len(), 6);

    let second = first.on_another_machine("second");
    second.write("../home/.config/go/env", first.read("../home/.config/go/env"));
    install(&second);
    import(&second, &export(&first).1);
    let tree = first.work_tree("fresh");
    for project in [&second, &tree] {
        assert_eq!(project.run(&[]).passes().executes(&NONE)["mode"], "instant_cache_hit");
        assert!(!project.path("target").exists());
    }
    tree.append("jest/one.test.js", "throw 1;\n");
    assert_contains(&tree.error(&["run", "jest"], "missing_runner"), "this work tree has no node_modules");
}
