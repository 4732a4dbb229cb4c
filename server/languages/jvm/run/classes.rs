//! Which file each test class comes from.

use std::collections::BTreeMap;

use super::Contents;
use crate::languages::jvm::analysis::imports;
use crate::languages::jvm::names::stem;
use crate::languages::jvm::resolver::Workspace;

use crate::model::FilePath;

pub struct Classes {
    /// By set of tests and qualified name.
    files: BTreeMap<(usize, String), FilePath>,
    /// The files whose classes run other classes.
    suites: Vec<FilePath>,
}

impl Classes {
    pub fn new(workspace: &Workspace, contents: &BTreeMap<usize, Contents>) -> Classes {
        let mut classes = Classes { files: BTreeMap::new(), suites: Vec::new() };
        for (&set, contents) in contents {
            for file in contents.files.iter().filter(|file| workspace.layout.test_number(file) == Some(set)) {
                let source = workspace.index.number(file).map(|number| &workspace.index.sources[number]);
                let names: Vec<String> = match source.filter(|it| !it.facts.exports.is_empty()) {
                    Some(source) => source.facts.exports.iter().chain(&source.declares).cloned().collect(),
                    // It may be in any of the packages that its folders spell.
                    None => file.match_indices('/').map(|(at, _)| stem(&file[at + 1..]).replace('/', ".")).collect(),
                };
                let is_class = |name: &String| name.chars().all(|it| it.is_alphanumeric() || "._".contains(it));
                classes.files.extend(names.into_iter().filter(is_class).map(|name| ((set, name), file.clone())));
                let is_suite =
                    source.is_some_and(|it| imports(&it.facts).any(|it| it.starts_with("org.junit.platform.suite")));
                classes.suites.extend(is_suite.then(|| file.clone()));
            }
        }
        classes
    }

    /// `class` may be a nested one.
    pub fn file(&self, set: usize, class: &str) -> Option<&FilePath> {
        [class, outermost(class)].into_iter().find_map(|class| self.files.get(&(set, class.to_owned())))
    }

    pub fn all(&self) -> impl Iterator<Item = (usize, &str, &FilePath)> {
        self.files.iter().map(|((set, class), file)| (*set, &**class, file))
    }

    /// A test that only such a class runs is reported under its own class, so the suite must never be left out.
    pub fn is_suite(&self, file: &FilePath) -> bool {
        self.suites.contains(file)
    }
}

pub fn outermost(class: &str) -> &str {
    class.split('$').next().unwrap_or_default()
}
