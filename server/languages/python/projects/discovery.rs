//! Decides which folders are projects.

use std::collections::BTreeSet;

use super::{Project, Projects, is_manifest, is_passed_over, manifests, prefixes};
use crate::languages::aside;
use crate::languages::python::pytest::settings::{CONFIG_FILES, Settings, matches_glob};
use crate::model::FilePath;

/// A project in or below one of these is there to be read or tested upon, not to be run with the rest.
const ASIDE: &str = "doc sample demo demos test_data vendored _vendor third-party template templates";

const VENDOR_FOLDERS: &[&str] =
    &["third_party", "third-party", "3rdparty", "vendor", "extern", "external", "deps", "googletest"];

const TEST_FOLDERS: &[&str] = &["tests", "test", "testing"];

pub fn discover(files: &BTreeSet<FilePath>, read: &dyn Fn(&FilePath) -> Option<Vec<u8>>) -> Projects {
    let mut found = Projects::default();
    let mut sources = files.iter().filter(|it| it.ends_with(".py") && !it.is_outside()).peekable();
    if sources.peek().is_none() {
        return found;
    }
    // A folder sorts before those below it, so its fate is known before theirs.
    let folders: BTreeSet<FilePath> =
        files.iter().filter(|it| is_manifest(it) && !it.is_outside()).filter_map(FilePath::parent).collect();
    let mut configured: Vec<(FilePath, Settings)> = Vec::new();
    for folder in folders.into_iter().filter(|it| !it.split('/').any(|name| name == "site-packages")) {
        let content = |name: &str| Some(folder.join(name)).filter(|it| files.contains(it)).and_then(|it| read(&it));
        let own_settings = CONFIG_FILES.iter().find_map(|name| Settings::read(name, &content(name)?));
        let package = manifests::package(&folder, files.contains(&folder.join("__init__.py")), &content);
        if own_settings.is_none() && package.is_none() {
            continue;
        }

        let ancestor = found.owner(&folder);
        let has_environment = read(&folder.join(".venv/pyvenv.cfg")).is_some();
        let is_auxiliary = !has_environment && is_auxiliary(&folder, ancestor, own_settings.is_some());
        let is_absorbed = ancestor.is_some_and(|ancestor| {
            let has_settings = configured.iter().any(|(at, _)| *at == ancestor.rootdir);
            let may_be_absorbed = is_auxiliary || (has_settings && own_settings.is_none() && !has_environment);
            may_be_absorbed && enters(ancestor, &folder)
        });
        found.packages.extend(package.map(|it| super::Package { is_auxiliary, ..it }));
        configured.extend(own_settings.map(|it| (folder.clone(), it)));
        if !is_absorbed {
            let nearest = configured.iter().rfind(|(at, _)| folder.is_within(at)).cloned();
            let (rootdir, settings) = nearest.unwrap_or_else(|| (folder.clone(), Settings::default()));
            found.projects.push(Project { on_request: is_auxiliary, ..Project::new(folder, rootdir, settings, files) });
        }
    }
    // A library in another language, such as GoogleTest, may come with Python tests and no Python manifest.
    let strays = sources.clone().filter(|it| found.owner(it).is_none());
    let vendored: BTreeSet<FilePath> = strays.filter_map(|it| vendored_library(it, files)).collect();
    for folder in vendored {
        let project = Project::new(folder.clone(), folder, Settings::default(), files);
        found.projects.push(Project { on_request: true, ..project });
    }
    found.projects.sort_by(|one, other| one.folder.cmp(&other.folder));
    if sources.any(|it| found.owner(it).is_none()) {
        found.projects.insert(0, Project::new(FilePath::root(), FilePath::root(), Settings::default(), files));
    }
    found
}

/// The outermost folder above the file that holds another's CMake project.
fn vendored_library(path: &FilePath, files: &BTreeSet<FilePath>) -> Option<FilePath> {
    let is_vendored = |folder: &FilePath| folder.split('/').any(|name| VENDOR_FOLDERS.contains(&name));
    path.ancestors().filter(|it| is_vendored(it) && files.contains(&it.join("CMakeLists.txt"))).last()
}

fn is_auxiliary(folder: &FilePath, ancestor: Option<&Project>, has_settings: bool) -> bool {
    let defaults = Settings::default();
    let (top, settings) = ancestor.map_or(("", &defaults), |it| (it.folder.as_str(), &it.settings));
    let is_aside = |step: &str| {
        let name = step.rsplit('/').next().unwrap_or(step);
        // `tests/pytest.ini` is the real thing, and so are settings further down that have no project above them.
        let is_above_in_tests =
            (ancestor.is_some() || !has_settings) && step != folder.as_str() && TEST_FOLDERS.contains(&name);
        aside::is_aside(name, ASIDE) || is_above_in_tests || is_passed_over(settings, step)
    };
    ancestor.is_some_and(|it| it.on_request) || prefixes(folder).take_while(|it| *it != top).any(is_aside)
}

/// Whether a project's bare `pytest` walks into a folder, or starts somewhere inside it.
fn enters(project: &Project, folder: &FilePath) -> bool {
    let starts_inside = |start: &FilePath| prefixes(start).skip(1).any(|it| matches_glob(it, folder));
    project.reaches(folder, true) || project.starts.iter().any(starts_inside)
}
