//! The roots that tctx has served and those that it trusts: a small file for each, so that no two writers collide.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Home;
use super::home::{name_for, replace_file};
use crate::model::{Error, Result, Root, name_from_text, text_from_name};

const VERSION: u32 = 1;
const KNOWN: &str = "known";
const TRUSTED: &str = "trusted";
/// Its entries name a folder in every work tree of a repository, by the git folder that they share.
const WORK_TREES: &str = "worktrees";

#[derive(Serialize, Deserialize)]
struct RootFile {
    version: u32,
    root: String,
}

impl Home {
    pub fn remember(&self, root: &Root) -> Result<()> {
        self.add(KNOWN, root)
    }

    pub fn trust(&self, root: &Root) -> Result<()> {
        self.add(TRUSTED, root)
    }

    pub fn distrust(&self, root: &Root) -> Result<()> {
        self.remove(TRUSTED, root)
    }

    pub fn set_work_trees_trusted(&self, project: &Path, trusted: bool) -> Result<()> {
        if trusted { self.add(WORK_TREES, &Root::new(project)) } else { self.remove(WORK_TREES, &Root::new(project)) }
    }

    pub fn trusts_work_trees(&self, project: &Path) -> bool {
        self.lists(WORK_TREES, &Root::new(project))
    }

    fn remove(&self, list: &str, root: &Root) -> Result<()> {
        match std::fs::remove_file(self.entry(list, root)) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::cannot("withdraw trust")(cause)),
            _ => Ok(()),
        }
    }

    pub fn trusts(&self, root: &Root) -> bool {
        self.lists(TRUSTED, root)
    }

    fn lists(&self, list: &str, root: &Root) -> bool {
        self.existing_folder(list).is_some() && read(&self.entry(list, root)).as_deref() == Some(root.path())
    }

    /// Those that still exist.
    pub fn roots(&self) -> Vec<Root> {
        let folders = [KNOWN, TRUSTED].into_iter().filter_map(|list| self.existing_folder(list));
        let entries = folders.flat_map(|folder| folder.read_dir()).flatten().flatten();
        let roots: BTreeSet<PathBuf> = entries.filter_map(|entry| read(&entry.path())).collect();
        roots.iter().filter(|root| root.is_dir()).map(|root| Root::new(root)).collect()
    }

    fn entry(&self, list: &str, root: &Root) -> PathBuf {
        self.path().join(list).join(name_for(root.path()) + ".json")
    }

    fn add(&self, list: &str, root: &Root) -> Result<()> {
        if self.lists(list, root) {
            return Ok(());
        }
        let file = RootFile { version: VERSION, root: text_from_name(root.path().as_os_str()) };
        replace_file(&self.entry(list, root), &serde_json::to_vec(&file).map_err(Error::cannot("describe the root"))?)
    }
}

fn read(path: &Path) -> Option<PathBuf> {
    let file: RootFile = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    (file.version == VERSION).then(|| name_from_text(&file.root).into())
}
