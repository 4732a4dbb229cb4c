//! Finds the CMake projects of a workspace, and the folders that the user builds them in. It runs nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::names::{self, MANIFEST};
use crate::model::{CppConfig, FilePath, Root, name_from_text, read_file};

pub const CACHE: &str = "CMakeCache.txt";

static COMMANDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)^\s*(?:(project)\s*\(|enable_testing\s*\(|include\s*\(\s*CTest\s*\))").expect("it is valid")
});

/// The folder of each outermost project, with whether it turns testing on.
pub fn projects(root: &Root, files: &BTreeSet<FilePath>) -> BTreeMap<FilePath, bool> {
    let mut scripts: Vec<&FilePath> =
        files.iter().filter(|path| names::is_cmake(path) && !names::is_cmake_s(path)).collect();
    scripts.sort_by_key(|path| (path.name() != MANIFEST, path.matches('/').count()));
    let mut projects = BTreeMap::new();
    for script in scripts {
        let text = root.text(script);
        let commands = COMMANDS.captures_iter(text.trim_start_matches('\u{feff}'));
        let is_project: BTreeSet<bool> = commands.map(|command| command.get(1).is_some()).collect();
        let own = || script.parent().filter(|_| script.name() == MANIFEST && is_project.contains(&true));
        if let Some(folder) = project_of(&projects, script).cloned().or_else(own) {
            let enables = is_project.contains(&false) && !script.below(&folder).is_some_and(names::is_aside);
            *projects.entry(folder).or_default() |= enables;
        }
    }
    projects
}

pub fn project_of<'a, T>(projects: &'a BTreeMap<FilePath, T>, path: &FilePath) -> Option<&'a FilePath> {
    path.ancestors().find_map(|folder| Some(projects.get_key_value(&folder)?.0))
}

/// The entries of a build folder's cache, each with its type and value.
pub fn cache(build: &Path) -> BTreeMap<String, (String, String)> {
    let bytes = read_file(&build.join(CACHE)).unwrap_or_default();
    let entry = |line: &str| {
        let (key, value) = line.split_once('=')?;
        let (name, kind) = key.rsplit_once(':')?;
        Some((name.to_owned(), (kind.to_owned(), value.to_owned())))
    };
    String::from_utf8_lossy(&bytes).lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(entry).collect()
}

/// The folder that `tctx.toml` names, or the first in a usual place that was configured for this project.
pub fn user_folder(project: &Path, config: &CppConfig) -> Option<PathBuf> {
    if let Some(named) = &config.build_folder {
        return Some(project.join(name_from_text(named)));
    }
    let inner = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_file()));
        folders.map(|entry| entry.path()).collect::<BTreeSet<_>>()
    };
    let usual = ["build", "out", "out/build"].map(|name| project.join(name));
    let mut candidates =
        [usual[0].clone()].into_iter().chain(inner(project)).chain(usual.iter().flat_map(|it| inner(it)));
    candidates.find(|folder| {
        let cache = cache(folder);
        let is = |name: &str, path: &Path| {
            cache.get(name).is_some_and(|(_, value)| Path::new(value).canonicalize().ok() == path.canonicalize().ok())
        };
        is("CMAKE_HOME_DIRECTORY", project) && is("CMAKE_CACHEFILE_DIR", folder)
    })
}
