//! Finding the root, and the repository that it is in, without running anything.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::languages;
use crate::model::{CONFIG_FILE, Error, ErrorCode, Result, Root, Signature};

/// The named folder; else the enclosing git work tree, the nearest folder with a manifest, or `start` itself.
pub fn find_root(named: Option<&Path>, start: &Path) -> Result<Root> {
    let folder = named.unwrap_or(start);
    let unusable = |cause: String| {
        let message = format!("cannot use {} as the root: {cause}. Name a folder with --root", folder.display());
        Error::new(ErrorCode::InvalidRequest, message)
    };
    let folder = folder.canonicalize().map_err(|cause| unusable(cause.to_string()))?;
    if !folder.is_dir() {
        return Err(unusable("it is not a folder".into()));
    }
    if named.is_some() {
        return Ok(Root::new(&folder));
    }
    let has_manifest =
        |above: &&Path| languages::manifests().chain([CONFIG_FILE]).any(|name| above.join(name).is_file());
    let found = work_tree(&folder).or_else(|| folder.ancestors().find(has_manifest));
    if found.is_none() && (folder.parent().is_none() || dirs::home_dir().is_some_and(|home| home == folder)) {
        return Err(unusable("it is no project, and too large to index by accident".into()));
    }
    Ok(Root::new(found.unwrap_or(&folder)))
}

fn work_tree(folder: &Path) -> Option<&Path> {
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
        let follow = |base: &Path, file: &str, prefix: &str| {
            let text = Some(base.join(file)).filter(|path| path.is_file()).map(std::fs::read_to_string)?.ok()?;
            base.join(text.strip_prefix(prefix)?.trim()).canonicalize().ok()
        };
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
}
