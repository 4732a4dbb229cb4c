//! The folders that are likely to be on `sys.path` when a file is imported, in order.

use super::PythonResolver;
use crate::graph::Files;
use crate::languages::python::projects::{Package, resolve};
use crate::model::FilePath;

pub struct Roots<'a> {
    /// These come before the standard library, and can hide its modules.
    pub leading: Vec<FilePath>,
    /// `leading`, and then those that are installed or guessed.
    pub all: Vec<FilePath>,
    /// The folder of a file that may be a script. If it is one, this comes first.
    pub script: Option<FilePath>,
    packages: &'a [Package],
}

impl<'a> Roots<'a> {
    pub fn of(resolver: &'a PythonResolver, files: &dyn Files, path: &FilePath) -> Roots<'a> {
        let project = resolver.projects.owner(path);
        let packages = resolver.projects.packages();
        let own = base(files, path);
        let is_loaded_by_pytest = path.name() == "conftest.py" || resolver.collector(path).is_some();

        // pytest puts the base of each conftest.py and then of the test file in front of the rest.
        let mut inserted = Vec::from_iter(is_loaded_by_pytest.then(|| own.clone()));
        inserted.extend(conftests(resolver, files, path).iter().map(|it| base(files, it)));
        let (mut leading, mut trailing) = (Vec::new(), Vec::new());
        if project.is_none_or(|it| it.settings.option("--import-mode").last().is_none_or(|mode| mode == "prepend")) {
            leading.append(&mut inserted);
        }
        if let Some(project) = project {
            leading.extend(project.settings.pythonpath.iter().filter_map(|it| resolve(&project.rootdir, it)));
            leading.push(project.folder.clone());
            trailing.extend(resolver.search_paths.get(&project.folder).into_iter().flatten().cloned());
        }
        trailing.append(&mut inserted);
        let around = packages.iter().rev().filter(|it| path.is_within(&it.folder));
        trailing.extend(around.flat_map(|it| it.roots.iter().cloned()));
        trailing.extend(project.map(|it| it.folder.join("src")));

        let is_listed = leading.contains(&own) || trailing.contains(&own);
        let script = (!is_listed && path.parent().as_ref() == Some(&own)).then(|| own.clone());
        let all = distinct(files, leading.iter().cloned().chain(trailing).chain([own]));
        Roots { leading: distinct(files, leading.into_iter()), all, script, packages }
    }

    /// The roots of the repository's other packages, any of which may be installed as editable.
    pub fn elsewhere(&self) -> impl Iterator<Item = &FilePath> {
        let roots = self.packages.iter().filter(|it| !it.is_auxiliary).flat_map(|it| &it.roots);
        roots.filter(|it| !self.all.contains(it))
    }
}

/// The `conftest.py` files that apply to a file, nearest first.
pub fn conftests(resolver: &PythonResolver, files: &dyn Files, path: &FilePath) -> Vec<FilePath> {
    let top = resolver.projects.owner(path).map(|it| it.rootdir.clone()).unwrap_or_default();
    let folders = path.ancestors().take_while(|it| it.is_within(&top));
    folders.map(|it| it.join("conftest.py")).filter(|it| files.is_file(it)).collect()
}

/// The nearest folder above a file that is no package.
pub fn base(files: &dyn Files, path: &FilePath) -> FilePath {
    path.ancestors().find(|it| !files.is_file(&it.join("__init__.py"))).unwrap_or_default()
}

fn distinct(files: &dyn Files, folders: impl Iterator<Item = FilePath>) -> Vec<FilePath> {
    let mut kept = Vec::new();
    for folder in folders {
        if !kept.contains(&folder) && (folder.is_empty() || files.is_folder(&folder)) {
            kept.push(folder);
        }
    }
    kept
}
