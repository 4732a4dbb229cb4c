//! Finds the files that a path in the source can mean.

use super::Linker;
use crate::graph::Files;
use crate::languages::python::projects::{fixed_part, resolve};
use crate::languages::python::pytest::settings::{has_wildcard, matches_glob};
use crate::model::FilePath;
use crate::syntax::{Anchor, Location};

pub fn files(linker: &Linker, location: &Location) -> Vec<FilePath> {
    let (files, path, glob) = (linker.files, linker.path, location.glob.as_str());
    let project = linker.resolver.projects.owner(path).map(|it| it.folder.clone()).unwrap_or_default();
    let near = |folder: &FilePath| resolve(folder, glob).map(|it| expand(files, &it)).filter(|it| !it.is_empty());
    match location.anchor {
        Anchor::File => near(path).unwrap_or_default(),
        // Tests run in the project's folder, unless they change to another.
        Anchor::WorkingFolder => {
            near(&project).or_else(|| path.ancestors().find_map(|it| near(&it))).unwrap_or_default()
        }
        Anchor::AnyFolder => anywhere(files, path, &project, glob),
    }
}

fn anywhere(files: &dyn Files, path: &FilePath, project: &FilePath, glob: &str) -> Vec<FilePath> {
    let name = glob.rsplit('/').next().unwrap_or(glob);
    let candidates = if !has_wildcard(name) {
        files.named(name)
    } else if fixed_part(glob).is_empty() {
        // A bare `*.json` would take far too much from a whole project.
        files.below(&path.parent().unwrap_or_default())
    } else {
        files.below(project)
    };
    let ending = format!("**/{glob}");
    let (inside, outside): (Vec<_>, Vec<_>) =
        candidates.into_iter().filter(|it| matches_glob(&ending, it)).partition(|it| it.is_within(project));
    if inside.is_empty() { outside } else { inside }
}

fn expand(files: &dyn Files, glob: &FilePath) -> Vec<FilePath> {
    if files.is_file(glob) {
        vec![glob.clone()]
    } else if has_wildcard(glob) {
        files.below(&fixed_part(glob)).into_iter().filter(|it| matches_glob(glob, it)).collect()
    } else {
        Vec::new()
    }
}
