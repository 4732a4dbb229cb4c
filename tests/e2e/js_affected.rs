//! What JavaScript's graph says before any test has run. Nothing here needs Node.

use serde_json::json;

use crate::harness::{NONE, Project, column, items, repository, row, text};

const VITEST: (&str, &str) = ("package.json", r#"{"scripts": {"test": "vitest"}}"#);

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    for (file, text) in files {
        let test = if file.contains(".test.") { "\ntest('works', () => {});\n" } else { "\n" };
        project.write(file, format!("{text}{test}"));
    }
    project.commit();
    project
}

/// The first word of the name of each test file that a change reaches.
fn reached(project: &Project, file: &str) -> Vec<String> {
    let affected = project.json(&["affected", "--file", file]);
    let word = |path| text(path).rsplit('/').next().unwrap().split('.').next().unwrap().to_owned();
    items(&affected["test_files"]).iter().map(word).collect()
}

#[track_caller]
fn check(project: &Project, cases: &[(&str, &str)]) {
    for (file, expected) in cases {
        assert_eq!(reached(project, file).join(" "), *expected, "for {file}");
    }
}

#[test]
fn a_react_app_is_followed_through_its_alias_barrel_styles_and_context() {
    let project = Project::empty();
    project.copy_folder(&repository("tests/projects/kiosk"));
    project.commit();
    let all = "App Price slug";
    check(&project, &[("src/lib/slug.ts", "slug"), ("src/lib/money.ts", "App Price"), ("src/lib/index.ts", all)]);
    check(&project, &[("src/Price.module.css", "App Price"), ("src/App.tsx", "App Price"), ("test/setup.ts", all)]);
    check(&project, &[("vite.config.ts", all), ("package.json", all)]);

    let affected = project.json(&["affected", "--file", "src/lib/slug.ts"]);
    assert_eq!(column(&affected["tests"], "name"), ["slug > has a dash", "slug > keeps %s"]);
    assert_eq!(affected["commands"][0]["shell"], "npx vitest run ./test/slug.test.ts");
}

#[test]
fn a_barrel_s_sibling_counts_only_if_loading_it_acts_or_fails() {
    let project = project(&[
        VITEST,
        ("ui/index.ts", "export * from './a'; export * as b from './b'; import { c } from './c'; export { c };"),
        ("ui/a.ts", "export const a = () => 1;"),
        ("ui/b.ts", "import './polyfill'; import { d } from './d'; export const b = () => d;"),
        ("ui/c.ts", "export class C {} export const c = new Map();"),
        ("ui/d.ts", "export const d = 1;"),
        ("ui/polyfill.ts", "globalThis.x = 1;"),
        ("a.test.ts", "import { a } from './ui';"),
        ("all.test.ts", "import * as ui from './ui';"),
        ("b.test.ts", "import { b } from './ui/index.js';"),
    ]);
    let every = "a all b";
    check(&project, &[("ui/a.ts", "a all"), ("ui/c.ts", "all"), ("ui/d.ts", "all b"), ("ui/polyfill.ts", every)]);
    for acting in ["export const c = start();", "export const c = missing;", "export const c = (;"] {
        project.write("ui/c.ts", acting);
        check(&project, &[("ui/c.ts", every)]);
    }
    project.delete("ui/c.ts");
    check(&project, &[("ui/c.ts", every)]);
    project.write("ui/a.ts", "export const renamed = () => 1;");
    check(&project, &[("ui/a.ts", "a all")]);
}

#[test]
fn every_form_of_import_is_a_link_but_that_of_a_type() {
    let project = project(&[
        VITEST,
        ("required.test.js", "function f() { return require('./src/units'); }"),
        ("template.test.js", "const load = (name) => import(`./lang/${name}.js`);"),
        ("glob.test.js", "import.meta.glob(['./pages/**/*.js', '!./pages/x.js']);"),
        ("query.test.js", "import a from './src/raw.js?raw'; import b from './a.png?url'; import W from './w?worker';"),
        ("worker.test.js", "new Worker(new URL('./w.js', import.meta.url));"),
        ("type.test.ts", "import type { T } from './src/types'; export type { U } from './src/types';"),
        ("read.test.js", "readFileSync(path.join(__dirname, 'data', `${name}.csv`));"),
        ("mock.test.js", "vi.mock('./src/mail'); import 'axios';"),
        ("style.test.js", "import './src/card.scss'; import Card from './src/Card.vue'; import './src/Tag.svelte';"),
        (
            "src/card.scss",
            "// @use 'unused';\n@use 'theme' as t;\n@import 'a', './b.css';\np { background: url(../a.png) }",
        ),
        ("src/theme/_index.scss", "@forward 'space';"),
        (
            "src/Card.vue",
            "<script setup lang='ts'>\nimport { n } from './in-vue';\n</script>\n<style src='./vue.css'/>",
        ),
        ("src/Tag.svelte", "<script>\nimport './in-svelte.js';\n</script>"),
        ("src/raw.js", "import './behind-raw.js';"),
        ("w.js", "import './src/in-worker.js';"),
    ]);
    let cases = [
        ("src/units.json", "required"),
        ("lang/nl.js", "template"),
        ("pages/a/b.js", "glob"),
        ("src/raw.js", "query"),
        ("src/behind-raw.js", ""),
        ("a.png", "query"),
        ("src/in-worker.js", "query worker"),
        ("src/types.ts", ""),
        ("data/x.csv", "read"),
        ("src/mail.js", "mock"),
        ("src/__mocks__/mail.js", "mock"),
        ("__mocks__/axios.js", "mock"),
        ("__snapshots__/glob.test.js.snap", "glob"),
        ("src/theme/_space.scss", "style"),
        ("src/_a.scss", "style"),
        ("src/b.css", "style"),
        ("src/unused.scss", ""),
        ("src/in-vue.ts", "style"),
        ("src/vue.css", "style"),
        ("src/in-svelte.js", "style"),
    ];
    cases.iter().filter(|(file, _)| !project.path(file).exists()).for_each(|(file, _)| project.write(file, ""));
    check(&project, &cases.map(|(file, tests)| (file, if file == "a.png" { "query style" } else { tests })));
    assert_eq!(project.json(&["affected", "--file", "src/mail.js"])["tests"][0]["via"], "mock");
    assert_eq!(project.json(&["affected", "--file", "src/mail.js", "--no-mocks"])["tests"], json!([]));
}

#[test]
fn names_are_resolved_as_the_settings_say() {
    let project = project(&[
        ("package.json", r#"{"workspaces": ["*"]}"#),
        ("web/package.json", r##"{"scripts": {"test": "vitest"}, "imports": {"#eol": "./src/eol.js"}}"##),
        ("web/tsconfig.json", r#"{"files": [], "references": [{"path": "./tsconfig.app.json"}]}"#),
        ("web/tsconfig.app.json", r#"{"extends": ["@tsconfig/strictest", "base/paths.json"], "include": ["."]}"#),
        ("base/package.json", r#"{"name": "base", "exports": {"./*": {"source": "./src/*.ts"}}}"#),
        ("base/paths.json", "{ // Shared.\n\"compilerOptions\": {\"paths\": {\"~/*\": [\"../web/src/*\"]},}}"),
        (
            "web/vite.config.js",
            "import { alias } from './alias'; export default { resolve: { alias, conditions: ['source'] } };",
        ),
        (
            "web/alias.js",
            r"export const alias = [{ find: /^icon-(.*)$/, replacement: resolve(__dirname, 'icons/$1.svg') }];",
        ),
        ("web/a.test.ts", "import '~/a'; import '#eol'; import 'base/b'; import 'icon-cat'; import(`~/lang/${x}.ts`);"),
        (
            "api/package.json",
            r#"{"scripts": {"test": "jest"}, "jest": {"preset": "ts-jest", "moduleNameMapper": {"^@/(.*)$": "<rootDir>/src/$1"}}}"#,
        ),
        ("api/b.test.ts", "import '@/b'; import type { T } from './src/types';"),
        ("api/src/types.ts", "export type { T } from './far';"),
    ]);
    let cases = [
        ("web/src/a.ts", "a"),
        ("web/src/eol.js", "a"),
        ("web/src/lang/nl.ts", "a"),
        ("web/icons/cat.svg", "a"),
        ("base/src/b.ts", "a"),
        ("base/paths.json", "a"),
        ("base/src/c.ts", ""),
        ("api/src/b.ts", "b"),
        ("api/src/far.ts", "b"),
    ];
    cases.iter().filter(|(file, _)| !project.path(file).exists()).for_each(|(file, _)| project.write(file, ""));
    check(&project, &cases);
}

#[test]
fn a_page_depends_on_the_layouts_above_it() {
    let layouts = ["src/app/layout.tsx", "src/app/(shop)/layout.tsx", "src/app/blog/layout.tsx"];
    let mut files =
        vec![VITEST, ("src/app/(shop)/[id]/page.tsx", ""), ("item.test.tsx", "import './src/app/(shop)/[id]/page';")];
    files.extend(layouts.map(|it| (it, "export default () => <main />;")));
    check(&project(&files), &[(layouts[0], "item"), (layouts[1], "item"), (layouts[2], "")]);
}

#[test]
fn stories_that_play_are_listed_where_nothing_runs_them() {
    let stories = "import { Button } from './Button';\nexport default { component: Button };\n\
        export const Plain = {};\nexport const Pressed = { play: async () => {} };\n\
        export const Old = () => <Button />;\nOld.play = () => {};";
    let project = project(&[
        VITEST,
        ("Button.tsx", "export const Button = () => <button />;"),
        ("Button.stories.tsx", stories),
        ("Still.stories.tsx", "import './Button';\nexport const Plain = {};"),
    ]);
    let affected = project.json(&["affected", "--file", "Button.tsx"]);
    assert_eq!(column(&affected["tests"], "id"), ["Button.stories.tsx::Old", "Button.stories.tsx::Pressed"]);
    assert_eq!([&affected["test_files"], &affected["commands"]], [&json!(["Button.stories.tsx"]), &json!([])]);

    project.write("package.json", r#"{"devDependencies": {"vitest": "4", "@storybook/addon-vitest": "10"}}"#);
    let affected = project.json(&["affected", "--file", "Button.tsx"]);
    assert_eq!(row(&affected["tests"], "name", "Pressed")["file"], "Button.stories.tsx");
    assert_eq!(affected["commands"][0]["shell"], "npx vitest run ./Button.stories.tsx");
}

#[test]
fn a_missing_runner_and_a_broken_manifest_are_named() {
    let project = project(&[VITEST, ("a.test.js", "")]);
    assert!(project.error(&["run"], "missing_runner").contains("vitest is not installed for package.json"));
    project.write("package.json", "{\n\"scripts\": {,}}");
    assert!(project.error(&["run"], "invalid_config").contains("line 2"));
    project.write("package.json", r#"{"scripts": {"test": "mocha"}}"#);
    assert!(project.error(&["run", "a.test.js"], "missing_runner").contains("none of Vitest, Jest"));
    assert_eq!(reached(&project, "a.test.js"), NONE);
}
