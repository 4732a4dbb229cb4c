//! What the names of files and tests say.

use std::borrow::Cow;

use crate::languages::aside;
use crate::model::FilePath;

pub const MANIFEST: &str = "CMakeLists.txt";
pub const COMPILED: [&str; 6] = ["c", "cc", "cpp", "cxx", "c++", "C"];
const INCLUDED: [&str; 11] = ["h", "hpp", "hh", "hxx", "h++", "H", "inl", "ipp", "tpp", "tcc", "txx"];

/// What is below a folder with one of these names is not the project's own code.
const ASIDE: &str =
    "third-party thirdparty 3rdparty vendored external extern deps _deps node_modules subprojects android ios";

fn ending(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, ending)| ending)
}

pub fn stem(path: &FilePath) -> &str {
    path.name().rsplit_once('.').map_or(path.name(), |(stem, _)| stem)
}

pub fn is_compiled(path: &str) -> bool {
    COMPILED.contains(&ending(path))
}

pub fn is_source(path: &str) -> bool {
    is_compiled(path) || INCLUDED.contains(&ending(path))
}

pub fn is_cmake(path: &FilePath) -> bool {
    matches!(path.name(), MANIFEST | "CMakePresets.json" | "CMakeUserPresets.json") || path.ends_with(".cmake")
}

/// CMake's own sources, in a build folder that is not ignored.
pub fn is_cmake_s(path: &str) -> bool {
    path.split('/').any(|name| name == "CMakeFiles")
}

pub fn is_aside(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.') || aside::is_aside(name, ASIDE))
}

pub fn is_test(path: &FilePath) -> bool {
    let stem = stem(path);
    let is_word = |word: &str| matches!(word, "test" | "tests" | "unittest" | "unittests");
    let words = || stem.split(['_', '-', '.']);
    let is_helper = words().any(|word| word.starts_with("util") || word.starts_with("helper") || word == "main");
    is_compiled(path) && !is_helper && (words().any(is_word) || stem.ends_with("Test") || stem.ends_with("Tests"))
}

/// Every source below a folder.
pub fn glob_below(folder: &FilePath) -> String {
    let below = if folder.is_empty() { String::new() } else { globset::escape(folder) + "/" };
    format!("{below}**/*.{{{},{}}}", COMPILED.join(","), INCLUDED.join(","))
}

/// `Suite.Test`, for `Prefix/Suite.Test/0` and the like. The name of a typed test does not hold it in one piece.
pub fn definition(test: &str) -> Cow<'_, str> {
    let test = without_repeat(test);
    let Some((suite, case)) = test.split_once('.') else { return test.into() };
    let (case, has_value) = case.split_once('/').map_or((case, false), |(case, _)| (case, true));
    let mut parts = suite.rsplit('/');
    match (parts.next(), parts.next()) {
        (_, Some(typed)) if !has_value => format!("{typed}.{case}").into(),
        (own, _) => test[suite.len() - own.map_or(0, str::len)..suite.len() + 1 + case.len()].into(),
    }
}

/// Without the `#2` that tells it from an earlier test of that name.
pub fn without_repeat(test: &str) -> &str {
    test.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(test, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_leads_back_to_its_definition() {
        for name in ["Sum.Adds", "Small/Sum.Adds/0", "Sum.Adds/a", "Sum/0.Adds", "My/Sum/int.Adds", "Sum.Adds#2"] {
            assert_eq!(definition(name), "Sum.Adds", "{name}");
        }
        assert_eq!(definition("smoke"), "smoke");
    }
}
