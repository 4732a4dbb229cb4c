//! The Python projects of a repository: the folders in which pytest is run, and what it collects there.

mod collection;
mod discovery;
mod manifests;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use super::pytest::settings::{CONFIG_FILES, Settings, fnmatch, has_wildcard, matches_glob, matches_pattern};
use crate::model::FilePath;
use crate::syntax::Facts;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Projects {
    /// Sorted by folder.
    projects: Vec<Project>,
    packages: Vec<Package>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub folder: FilePath,
    pub settings: Settings,
    /// It looks like an example or test data, so it runs only when a target names it.
    pub on_request: bool,
    /// The folder of the settings, which may be above the project's. pytest reads no `conftest.py` above it.
    pub rootdir: FilePath,
    /// Where a bare `pytest` starts to walk. Each may be a glob.
    starts: Vec<FilePath>,
    ignored: Vec<FilePath>,
    ignored_globs: Vec<FilePath>,
}

/// A folder with a packaging manifest, whether or not it is a project.
#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    pub folder: FilePath,
    /// The folders that an editable install may put on `sys.path`.
    pub roots: Vec<FilePath>,
    /// The modules that it registers with pytest through entry points.
    pub plugins: Vec<String>,
    /// It looks like an example or test data, so code outside it is unlikely to import it.
    pub is_auxiliary: bool,
}

/// Whether a change to this file's content can change `Projects::discover`.
pub fn is_manifest(path: &FilePath) -> bool {
    CONFIG_FILES.contains(&path.name()) || matches!(path.name(), "setup.py" | "pyvenv.cfg")
}

impl Projects {
    /// `files` are those that are not ignored, and `read` reaches the others too.
    pub fn discover(files: &BTreeSet<FilePath>, read: &dyn Fn(&FilePath) -> Option<Vec<u8>>) -> Projects {
        discovery::discover(files, read)
    }

    /// A project whose test files are all excluded would still load its `conftest.py` and walk its ignored folders.
    pub fn set_aside_excluded(&mut self, files: &BTreeSet<FilePath>, is_excluded: &dyn Fn(&FilePath) -> bool) {
        for index in 0..self.projects.len() {
            let project = &self.projects[index];
            let is_own = |it: &&FilePath| self.owner(it).is_some_and(|owner| owner.folder == project.folder);
            let inside = files.range(project.folder.descendants());
            let mut tests = inside.filter(|it| project.claims(it)).filter(is_own).peekable();
            let is_aside = tests.peek().is_some() && tests.all(is_excluded);
            self.projects[index].on_request |= is_aside;
        }
    }

    pub fn all(&self) -> &[Project] {
        &self.projects
    }

    pub fn packages(&self) -> &[Package] {
        &self.packages
    }

    /// The nearest project at or above a path.
    pub fn owner(&self, path: &FilePath) -> Option<&Project> {
        let find = |folder: &str| self.projects.binary_search_by(|it| it.folder.as_str().cmp(folder)).ok();
        prefixes(path).filter(|_| !path.is_outside()).find_map(find).map(|index| &self.projects[index])
    }
}

impl Project {
    fn new(folder: FilePath, rootdir: FilePath, settings: Settings, files: &BTreeSet<FilePath>) -> Project {
        let locate = |path: &str| resolve(&folder, path.split("::").next()?);
        let mut starts: Vec<FilePath> =
            settings.arguments().filter_map(locate).filter(|it| exists(files, it)).collect();
        if starts.is_empty() && folder == rootdir {
            starts = settings.testpaths.iter().filter_map(|it| locate(it)).collect();
        }
        if !starts.iter().any(|it| exists(files, it)) {
            starts = vec![folder.clone()];
        }
        let inside = files.range(folder.descendants());
        let environments = inside.filter(|it| it.name() == "pyvenv.cfg").filter_map(FilePath::parent);
        let ignored = settings.option("--ignore").filter_map(locate).chain(environments).collect();
        let ignored_globs = settings.option("--ignore-glob").filter_map(locate).collect();
        Project { folder, settings, on_request: false, rootdir, starts, ignored, ignored_globs }
    }

    /// Whether a bare `pytest` in the project's folder would walk to this file.
    pub fn in_scope(&self, path: &FilePath) -> bool {
        self.reaches(path, false)
    }

    pub fn claims(&self, path: &FilePath) -> bool {
        (self.is_test_file(path) || self.may_hold_doctests(path)) && self.in_scope(path)
    }

    /// pytest also collects a file of any name that its settings point at.
    pub fn is_test_file(&self, path: &FilePath) -> bool {
        path.ends_with(".py")
            && (self.settings.python_files.iter().any(|it| matches_pattern(it, path)) || self.is_start(path))
    }

    pub fn may_hold_doctests(&self, path: &FilePath) -> bool {
        if path.ends_with(".py") {
            return self.settings.addopts.iter().any(|it| it == "--doctest-modules") && path.name() != "__main__.py";
        }
        let mut globs = self.settings.option("--doctest-glob").peekable();
        (globs.peek().is_none() && matches_pattern("test*.txt", path))
            || globs.any(|it| matches_pattern(it, path))
            || ((path.ends_with(".txt") || path.ends_with(".rst")) && self.is_start(path))
    }

    /// The indices of the tests and suites that pytest would collect from a test file with these facts.
    pub fn tests(&self, facts: &Facts) -> Vec<usize> {
        collection::collected(&self.settings, facts)
    }

    fn is_start(&self, path: &str) -> bool {
        self.starts.iter().any(|it| it.as_str() == path || (has_wildcard(it) && matches_glob(it, path)))
    }

    /// Goes up from the path to a start, which nothing can exclude.
    fn reaches(&self, path: &FilePath, is_folder: bool) -> bool {
        let is_excluded = |step: &str| {
            self.ignored.iter().any(|it| it.as_str() == step)
                || self.ignored_globs.iter().any(|it| fnmatch(it, step))
                || ((is_folder || step.len() < path.len()) && is_passed_over(&self.settings, step))
        };
        let end = prefixes(path).find(|step| self.is_start(step) || is_excluded(step));
        !path.is_outside() && end.is_some_and(|step| self.is_start(step))
    }
}

/// `relative` as seen from a folder. Nothing if it is absolute or leaves the root.
pub fn resolve(folder: &FilePath, relative: &str) -> Option<FilePath> {
    if relative.starts_with('/') {
        return None;
    }
    relative.split('/').try_fold(folder.clone(), |path, part| match part {
        "" | "." => Some(path),
        ".." => path.parent(),
        _ => Some(path.join(part)),
    })
}

/// The components of a glob before the first one with a wildcard.
pub fn fixed_part(glob: &str) -> FilePath {
    prefixes(glob).find(|it| !has_wildcard(it)).unwrap_or_default().into()
}

/// A path and the folders above it, ending with the root.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| path.rsplit_once('/').map_or("", |it| it.0)))
}

fn is_passed_over(settings: &Settings, folder: &str) -> bool {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    let matches = |it: &String| if it.contains('/') { matches_pattern(it, &folder.into()) } else { fnmatch(it, name) };
    name == "__pycache__" || settings.norecursedirs.iter().any(matches)
}

fn exists(files: &BTreeSet<FilePath>, glob: &FilePath) -> bool {
    let mut below = files.range(fixed_part(glob).descendants());
    files.contains(glob) || below.any(|file| prefixes(file).any(|it| matches_glob(glob, it)))
}
