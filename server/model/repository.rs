//! The git repository around a root and its work trees, from git's files alone.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Root, Signature, read_file};

pub fn work_tree(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").is_file() || above.join(".git/HEAD").exists())
}

#[derive(Clone, Debug)]
pub struct Repository {
    pub work_tree: PathBuf,
    /// This work tree's own, with its index and `HEAD`.
    pub git_folder: PathBuf,
    /// The one that all its work trees share.
    pub common_folder: PathBuf,
}

impl Repository {
    /// Nothing while `HEAD` is detached.
    pub fn branch(&self) -> Option<String> {
        let head = std::fs::read_to_string(self.git_folder.join("HEAD")).ok()?;
        Some(head.trim().strip_prefix("ref: refs/heads/")?.into())
    }

    pub fn around(root: &Root) -> Option<Repository> {
        let work_tree = work_tree(root.path())?.to_owned();
        let git_folder = follow(&work_tree, ".git", "gitdir:").unwrap_or_else(|| work_tree.join(".git"));
        let common_folder = follow(&git_folder, "commondir", "").unwrap_or_else(|| git_folder.clone());
        Some(Repository { work_tree, git_folder, common_folder })
    }

    /// When git last wrote its index or moved `HEAD`, which is how every checkout and pull ends.
    pub fn last_moved(&self) -> Option<SystemTime> {
        let changed_at = |name| Some(Signature::of(&self.git_folder.join(name))?.changed_at());
        ["index", "HEAD", "logs/HEAD"].into_iter().filter_map(changed_at).max()
    }

    pub fn is_locked(&self) -> bool {
        self.git_folder.join("index.lock").exists()
    }

    /// The same for this folder in every work tree of the repository.
    pub fn project(&self, root: &Root) -> PathBuf {
        self.common_folder.join(root.path().strip_prefix(&self.work_tree).unwrap_or(root.path()))
    }

    /// Whether git knows the folder as one of this repository's work trees. Anybody can write a `.git` that says so.
    pub fn owns_work_tree(&self) -> bool {
        let is_folder = self.work_tree.join(".git").symlink_metadata().is_ok_and(|it| it.is_dir());
        let is_linked = self.git_folder.parent() == Some(&self.common_folder.join("worktrees"));
        (is_folder && self.git_folder == self.common_folder)
            || (is_linked && linked_tree(&self.git_folder).as_ref() == Some(&self.work_tree))
    }

    /// The main one first, unless the repository is bare.
    pub fn work_trees(&self) -> Vec<PathBuf> {
        let linked = self.common_folder.join("worktrees").read_dir().into_iter().flatten().flatten();
        let linked: BTreeSet<PathBuf> = linked.filter_map(|entry| linked_tree(&entry.path())).collect();
        self.main_tree().map(Path::to_owned).into_iter().chain(linked).collect()
    }

    fn main_tree(&self) -> Option<&Path> {
        self.common_folder.parent().filter(|_| self.common_folder.ends_with(".git"))
    }

    /// The same folder in another of its work trees.
    pub fn counterpart(&self, root: &Root, tree: &Path) -> Root {
        let within = root.path().strip_prefix(&self.work_tree).unwrap_or(root.path());
        Root::new(&tree.iter().chain(within).collect::<PathBuf>())
    }
}

impl Root {
    /// For a root in a linked work tree: the same folder in the main one.
    pub fn in_main_tree(&self) -> Option<Root> {
        let repository = Repository::around(self).filter(Repository::owns_work_tree)?;
        Some(repository.counterpart(self, repository.main_tree()?)).filter(|main| main != self)
    }
}

/// Whether `git worktree add` made the folder, as opposed to a clone or a submodule.
pub fn is_linked_work_tree(folder: &Path) -> bool {
    follow(folder, ".git", "gitdir:")
        .is_some_and(|own| own.parent().is_some_and(|it| it.ends_with("worktrees")) && own.join("gitdir").is_file())
}

/// The work tree that git has noted in one of the folders below `worktrees`.
fn linked_tree(git_folder: &Path) -> Option<PathBuf> {
    named_in(git_folder, "gitdir", "")?.parent()?.canonicalize().ok()
}

fn follow(base: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    named_in(base, file, prefix)?.canonicalize().ok()
}

fn named_in(base: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    let bytes = read_file(&base.join(file))?;
    Some(base.join(OsStr::from_bytes(bytes.strip_prefix(prefix.as_bytes())?.trim_ascii())))
}
