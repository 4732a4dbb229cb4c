//! The files that are not ignored.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::watcher::Watcher;
use crate::model::{FilePath, Root, is_linked_work_tree};

/// Tools make and change these as they please. They are in no listing and no set of files.
const INCIDENTAL: &[&str] =
    &[".git", "__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".hypothesis", ".benchmarks", ".DS_Store"];

/// A folder that holds one of these was made by a tool, whether or not an ignore file says so.
const GENERATED_MARKS: &[&str] = &["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

pub fn is_incidental(name: &str) -> bool {
    let is_swap_file = name.starts_with('.') && [".swp", ".swo", ".swx"].iter().any(|ending| name.ends_with(ending));
    is_swap_file || INCIDENTAL.contains(&name)
}

/// Whether a change to a file of this name can change what is ignored in its folder.
pub fn decides_ignoring(name: &str) -> bool {
    matches!(name, ".gitignore" | ".ignore") || GENERATED_MARKS.contains(&name)
}

pub struct Scanner {
    pub root: Root,
    pub in_git: bool,
    /// tctx's own state, should it be inside the root.
    pub home: PathBuf,
    /// A scan stops when it has found more files than this.
    pub limit: usize,
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<FilePath>,
    pub folders: Vec<FilePath>,
}

impl Scanner {
    /// What is within the targets. Each folder is watched before it is read, so nothing slips in between.
    pub fn scan(&self, targets: &BTreeSet<FilePath>, watcher: &mut Watcher) -> Found {
        let on_the_way: BTreeSet<FilePath> = targets.iter().flat_map(FilePath::ancestors).collect();
        let shared_targets = Arc::new(targets.clone());
        let is_wanted = move |path: &FilePath| {
            shared_targets.contains(path) || path.ancestors().any(|folder| shared_targets.contains(&folder))
        };
        let (root, home, keeps) = (self.root.clone(), self.home.clone(), is_wanted.clone());
        let is_entered = move |entry: &ignore::DirEntry| {
            let path = root.key(entry.path());
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            (on_the_way.contains(&path) || keeps(&path))
                && !is_incidental(path.name())
                && !(is_folder && (entry.path() == home || is_generated(entry.path())))
        };

        // Starting at the root each time is what applies the ignore files above a target.
        let mut walk = ignore::WalkBuilder::new(self.root.path());
        walk.hidden(false).require_git(self.in_git).parents(self.in_git).git_global(self.in_git);

        let mut found = Found::default();
        for entry in super::special::walk(walk, self.root.path(), is_entered) {
            let path = self.root.key(entry.path());
            match entry.file_type() {
                _ if found.files.len() > self.limit => break,
                _ if !is_wanted(&path) => {}
                Some(kind) if kind.is_dir() => {
                    watcher.watch(entry.path());
                    found.folders.push(path);
                }
                Some(kind) if kind.is_file() || kind.is_symlink() => found.files.push(path),
                _ => {}
            }
        }
        found
    }
}

/// Another work tree has files and tests of its own, even where it lies within this one.
fn is_generated(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || is_linked_work_tree(folder)
        || GENERATED_MARKS.iter().any(|mark| folder.join(mark).exists())
}
