//! A React and Vite app in an editor, in the background, and with Vitest kept warm.

use serde_json::json;

use crate::harness::{Editor, NONE, Project, Tool, assert_contains, await_exit, repository, text};

const SLUG: &str = "src/lib/slug.ts";
const SLUG_TESTS: [&str; 3] = ["slug > has a dash", "slug > keeps a", "slug > keeps b"];

fn kiosk() -> Option<Project> {
    let project = Project::empty().with_node(&[Tool::Vitest3])?;
    project.copy_folder(&repository("tests/projects/kiosk"));
    project.commit();
    Some(project)
}

#[test]
fn vitest_stays_warm_while_only_scripts_change() {
    let Some(project) = kiosk() else { return };
    assert_eq!(project.run(&[]).passes()["not_covered"], json!([]));
    let warm = project.warm_parent().unwrap();
    project.replace(SLUG, "\"-\"", "\"_\"");
    assert_eq!(project.run(&[]).fails().executes(&SLUG_TESTS).failed(), SLUG_TESTS[..1]);
    project.replace(SLUG, "\"_\"", "`-`");
    project.run(&[]).passes().executes(&SLUG_TESTS);
    assert_eq!(project.json(&["affected"])["test_files"], json!(["test/slug.test.ts"]));
    project.replace("src/App.tsx", "* 250", "* 300");
    project.run(&[]).fails().executes(&["a click adds one"]);
    assert_eq!(project.warm_parent(), Some(warm));

    project.replace("vite.config.ts", "\"./src\"", "\"./gone\"");
    assert_contains(project.run(&["test/slug.test.ts"]).fails().message("test/slug.test.ts"), "@/lib");
    await_exit(warm);
    let warm = project.warm_parent().unwrap();
    project.tctx(&["daemon", "stop"]).exits(0);
    await_exit(warm);
}

#[test]
fn each_definition_has_its_lens_and_runs_alone() {
    let Some(project) = Project::empty().with_node(&[Tool::Vitest4]) else { return };
    const FILE: &str = "a.test.js";
    let code = "import { describe, expect, test } from 'vitest';
        describe.each(['en', 'nl'])('in %s', (language) => {
          test('greets', () => expect(language).toBe('en'));
        });
        test.each([
          [1, 2],
        ])('[%i] < (%i)?', () => {});
        test('same', () => {});
        test('same', () => {});
        for (const n of [1, 2]) test(`is ${n}`, () => {});
        test.each([3])('is %i', () => expect.fail());\n";
    project.write("package.json", r#"{"scripts": {"test": "vitest"}}"#);
    project.write(FILE, code);
    let mut editor = Editor::connect(&project);
    editor.open(FILE);
    let lenses = editor.lenses(FILE);
    assert_eq!(lenses.iter().map(|lens| lens.line).collect::<Vec<_>>(), [0, 2, 4, 7, 8, 9, 10]);
    for (lens, marks) in [(2, "○✓○○○○"), (4, "○✓○✓○○"), (1, "✗✓○✓○○")] {
        editor.execute("tctx.run", lenses[lens].command["arguments"].clone());
        editor.await_marks(FILE, marks);
    }
    project.run(&[]).fails();
    editor.await_marks(FILE, "✗✓✓✓✓✗");
    let diagnostics = editor.await_diagnostics(FILE, |all| all.len() == 2);
    assert_contains(text(&diagnostics[0]["message"]), "expected 'nl' to be 'en'");

    editor.set_text(FILE, &format!("// A comment.\n{code}"));
    assert_eq!(editor.await_marks(FILE, "✗✓✓✓✓✗").last().unwrap().line, 11);
    editor.set_text(FILE, &code.replace("'nl'", "'fr'"));
    editor.await_marks(FILE, "○○○○○○");
}

#[test]
fn a_save_runs_what_it_reaches() {
    let Some(project) = kiosk() else { return };
    let project = project.live();
    project.replace(SLUG, "toLowerCase", "toLocaleLowerCase");
    project.settle();
    project.run(&[]).passes().executes(&NONE);
}
