//! What is on disk in a source set's folders. The build tools know nothing of ignore files.

use std::path::Path;

use crate::graph::Files;
use crate::languages::jvm::layout::{Layout, Place, is_code};
use crate::model::{FilePath, Root};

#[derive(Default)]
pub struct Contents {
    pub files: Vec<FilePath>,
    pub folders: Vec<FilePath>,
    /// Those of the files that are ignored.
    pub strays: Vec<FilePath>,
}

/// All that is below a folder and that `takes` lets in, each with whether it is a folder.
pub fn walk(folder: &Path, takes: &dyn Fn(&Path, bool) -> bool) -> Vec<(std::path::PathBuf, bool)> {
    let (mut found, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            // A link to a folder above it would lead round in a circle.
            let is_circle = || {
                path.is_symlink()
                    && path.canonicalize().is_ok_and(|it| folder.canonicalize().is_ok_and(|own| own.starts_with(it)))
            };
            let is_folder = path.is_dir();
            if takes(&path, is_folder) && !is_circle() {
                pending.extend(is_folder.then(|| path.clone()));
                found.push((path, is_folder));
            }
        }
    }
    found.sort();
    found
}

impl Contents {
    pub fn of(root: &Root, layout: &Layout, set: usize, listed: &dyn Files) -> Contents {
        let takes = |path: &Path, is_folder: bool| {
            let path = root.key(path);
            let is_scrap = path.name() == ".DS_Store" || path.ends_with(".swp") || path.name() == "node_modules";
            match layout.place(&path) {
                Place::Resources(own) => own == set && !is_scrap,
                Place::Sources(own) => {
                    own == set && !is_scrap && (is_folder || is_code(&path) || listed.is_file(&path))
                }
                _ => false,
            }
        };
        let mut contents = Contents::default();
        for top in layout.side(set).into_iter().flat_map(|side| side.folders()) {
            contents.folders.push(top.clone());
            for (path, is_folder) in walk(&root.absolute(top), &takes) {
                if is_folder { contents.folders.push(root.key(path)) } else { contents.files.push(root.key(path)) }
            }
        }
        for paths in [&mut contents.files, &mut contents.folders] {
            paths.sort();
            paths.dedup();
        }
        contents.strays = contents.files.iter().filter(|file| !listed.is_file(file)).cloned().collect();
        contents
    }
}
