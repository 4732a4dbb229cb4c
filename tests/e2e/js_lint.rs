//! ESLint and Biome.

use serde_json::{Value, json};

use crate::harness::{Editor, Project, Tool, items, range, row};

const FILE: &str = "web/src/a b.js";
const CODE: &str = "console.log('🛒'); let total = 1;\nexport const is = (n) => n == total;\n";

fn project(tool: Tool, settings: (&str, &str)) -> Option<Project> {
    let project = Project::empty().with_node(&[tool])?;
    project.write("package.json", "{}");
    project.write(settings.0, settings.1);
    project.write(FILE, CODE);
    project.write("outside.js", CODE);
    project.tctx(&["register"]).exits(0);
    Some(project)
}

fn findings(project: &Project) -> Vec<Value> {
    let report = project.tctx(&["lint", "--json"]).exits(1).json();
    items(&report["lint"])
        .iter()
        .map(|it| json!([it["file"], it["row"], it["col"], it["code"], it["fixable"]]))
        .collect()
}

/// The edit of the quick fix for a finding in a buffer that has one line more than the file.
fn quick_fix(project: &Project, code: &str) -> Value {
    let mut editor = Editor::connect(project);
    editor.open(FILE);
    editor.set_text(FILE, &format!("\n{CODE}"));
    let is_moved = |it: &Value| it["code"] == code && it["range"]["start"]["line"] == 1;
    let diagnostics = editor.await_diagnostics(FILE, |all| all.iter().any(is_moved));
    let range = &row(&diagnostics, "code", code)["range"];
    let parameters = json!({"textDocument": editor.document(FILE), "range": range, "context": {"diagnostics": []}});
    let actions = editor.request("textDocument/codeAction", parameters);
    row(&actions, "kind", "quickfix")["edit"]["changes"].as_object().unwrap().values().next().unwrap()[0].clone()
}

fn fix(project: &Project) {
    assert_eq!(project.tctx(&["lint", "--fix", "--json"]).exits(1).json()["fixed"], json!([FILE]));
    assert_eq!(project.read(FILE), CODE.replace("let", "const"));
}

#[test]
fn eslint_reports_fixes_and_is_cached_until_its_settings_change() {
    let settings = "import fs from 'node:fs';\nimport rules from './rules.mjs';\n\
        fs.appendFileSync(process.env.E2E_SIDE + '/calls', '.');\nexport default [{ rules }];\n";
    let Some(project) = project(Tool::Eslint, ("web/eslint.config.mjs", settings)) else { return };
    project.write("web/rules.mjs", "export default { 'prefer-const': 1, eqeqeq: 2 };\n");
    let expected = [json!([FILE, 1, 23, "prefer-const", true]), json!([FILE, 2, 28, "eqeqeq", false])];
    assert_eq!([findings(&project), findings(&project)], [expected.to_vec(), expected.to_vec()]);
    assert_eq!(project.read("../side/calls"), ".");
    assert_eq!(
        quick_fix(&project, "prefer-const"),
        json!({"range": range((1, 19), (1, 33)), "newText": "const total = 1;"})
    );
    fix(&project);

    project.replace("web/rules.mjs", "eqeqeq: 2", "eqeqeq: 0");
    project.tctx(&["lint"]).exits(0);
    project.replace("web/rules.mjs", "eqeqeq: 0", "nonsense: 2");
    assert!(project.error(&["lint"], "runner_failed").contains("nonsense"));
}

#[test]
fn biome_reports_and_fixes() {
    let Some(project) = project(Tool::Biome, ("web/biome.json", "{}\n")) else { return };
    let (constant, equals) = ("lint/style/useConst", "lint/suspicious/noDoubleEquals");
    assert_eq!(findings(&project), [json!([FILE, 1, 19, constant, true]), json!([FILE, 2, 28, equals, false])]);
    let edit = json!({"range": range((1, 0), (2, 0)), "newText": "console.log('🛒'); const total = 1;\n"});
    assert_eq!(quick_fix(&project, constant), edit);
    fix(&project);

    project.write("web/biome.json", r#"{"extends": ["shared/base.json"]}"#);
    project.write("web/shared/base.json", r#"{"linter": {"rules": {"suspicious": {"noDoubleEquals": "off"}}}}"#);
    project.tctx(&["lint"]).exits(0);
    project.replace("web/shared/base.json", "off", "error");
    project.tctx(&["lint"]).exits(1);
    project.write("web/biome.json", r#"{"nonsense": 1}"#);
    assert!(project.error(&["lint"], "runner_failed").contains("nonsense"));
}
