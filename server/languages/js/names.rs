//! What a file's name says.

use crate::model::FilePath;

pub const SCRIPT_ENDINGS: [&str; 8] = ["mjs", "js", "mts", "ts", "jsx", "tsx", "cjs", "cts"];

/// For the lists of words that are written as one string.
pub fn is_among(words: &str, word: &str) -> bool {
    words.contains(word) && words.split_ascii_whitespace().any(|it| it == word)
}

pub fn ending(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// The name without its last ending.
pub fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn is_script(path: &str) -> bool {
    SCRIPT_ENDINGS.contains(&ending(path))
}

pub fn is_typescript(path: &str) -> bool {
    matches!(ending(path), "ts" | "tsx" | "mts" | "cts")
}

pub fn is_component(path: &str) -> bool {
    matches!(ending(path), "vue" | "svelte")
}

pub fn is_style(path: &str) -> bool {
    matches!(ending(path), "css" | "scss" | "sass" | "less")
}

pub fn is_source(path: &str) -> bool {
    is_script(path) || is_component(path) || is_style(path)
}

pub fn is_test(path: &FilePath) -> bool {
    is_script(path) && matches!(ending(stem(path.name())), "test" | "spec")
}

pub fn is_story(path: &FilePath) -> bool {
    is_script(path) && matches!(ending(stem(path.name())), "stories" | "story")
}

/// Such as `vite.config.ts`, `vitest.unit.config.mjs` and `vitest.workspace.json`.
pub fn configures(tool: &str, name: &str) -> bool {
    let is_settings = || name.split('.').any(|part| matches!(part, "config" | "workspace" | "projects"));
    name.strip_prefix(tool).is_some_and(|rest| rest.starts_with('.') && is_settings())
        && (is_script(name) || ending(name) == "json")
}

pub fn is_tsconfig(name: &str) -> bool {
    (name.starts_with("tsconfig") || name.starts_with("jsconfig")) && ending(name) == "json"
}

/// A file of settings that some tool of a run reads by itself.
pub fn is_setting(name: &str) -> bool {
    let tools = ["vite", "vitest", "jest", "babel", "postcss", "svelte", "tailwind"];
    let starts = [".env", ".babelrc", ".swcrc", ".browserslistrc", ".postcssrc", ".pnp."];
    let locks = ["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock"];
    tools.iter().any(|tool| configures(tool, name))
        || starts.iter().any(|start| name.starts_with(start))
        || locks.contains(&name)
        || is_tsconfig(name)
}
