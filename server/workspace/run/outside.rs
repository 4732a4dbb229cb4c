//! What it means for a result that a test used a path outside the root.

use std::path::{Path, PathBuf};

use crate::model::{Context, FilePath, Folder, InputKey, Repository, Root, work_tree};

/// Installed packages lie below these, and may be shared by work trees.
const INSTALLED: [&str; 2] = ["node_modules", "site-packages"];

pub struct Outside {
    root: Root,
    /// The work tree around the root, or else the root.
    checkout: PathBuf,
    /// All of the repository's, the deepest first.
    work_trees: Vec<PathBuf>,
    home: Option<PathBuf>,
    programs: Vec<PathBuf>,
}

impl Outside {
    pub fn new(root: &Root, context: &Context) -> Outside {
        let mut work_trees = Repository::around(root).map(|it| it.work_trees()).unwrap_or_default();
        work_trees.sort_by_key(|tree| std::cmp::Reverse(tree.components().count()));
        Outside {
            root: root.clone(),
            checkout: work_tree(root.path()).unwrap_or(root.path()).into(),
            work_trees,
            home: context.path("HOME"),
            programs: context.path("PATH").iter().flat_map(std::env::split_paths).collect(),
        }
    }

    /// An absolute path may have been worked out from the root or the home folder, and be another one if they move.
    pub fn locations(&self, path: &FilePath) -> impl Iterator<Item = InputKey> + use<> {
        let path = path.is_outside().then(|| self.root.absolute(path));
        let is_in_home = path.as_ref().zip(self.home.as_ref()).is_some_and(|(path, home)| path.starts_with(home));
        let is_near_root = path.is_some_and(|path| self.is_near_root(&path));
        [(is_in_home, Folder::Home), (is_near_root, Folder::Root)]
            .into_iter()
            .filter_map(|(holds, folder)| holds.then_some(InputKey::Location(folder)))
    }

    fn is_near_root(&self, path: &Path) -> bool {
        let mut above = self.checkout.ancestors().enumerate().skip(1).take(2);
        let is_near = above.any(|(height, it)| (height == 1 || it.parent().is_some()) && path.starts_with(it));
        let is_program = self.programs.iter().any(|folder| path.parent() == Some(folder));
        let hidden = self.home.as_ref().and_then(|home| {
            let name = path.strip_prefix(home).ok()?.iter().next()?;
            name.as_encoded_bytes().starts_with(b".").then(|| home.join(name))
        });
        // Some editors keep their work trees among their settings.
        let is_setting = hidden.is_some_and(|folder| !self.checkout.starts_with(folder));
        path.starts_with(&self.checkout) || (is_near && !is_program && !is_setting)
    }

    /// The other work tree that a path lies in, if this one has its own copy of the file.
    pub fn lender_of(&self, path: &FilePath) -> Option<&Path> {
        let path = (path.is_outside() && self.work_trees.len() > 1).then(|| self.root.absolute(path))?;
        let tree = self.work_trees.iter().find(|tree| path.starts_with(tree)).filter(|it| **it != self.checkout)?;
        let within = path.strip_prefix(tree).ok()?;
        let is_installed = within.iter().any(|name| INSTALLED.iter().any(|it| name == *it));
        (!is_installed && self.checkout.join(within).is_file()).then_some(tree)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_may_have_come_from_the_root_ties_a_result_to_it() {
        let variables = [("HOME", "/h"), ("PATH", "/h/.trees/tools")].map(|(name, it)| (name.into(), it.into()));
        let context = Context { variables: variables.into(), folder: String::new() };
        let is_tied = |checkout: &str, path: &str| {
            let root = Root::new(&Path::new(checkout).join("a/b/c"));
            let outside = Outside { checkout: checkout.into(), ..Outside::new(&root, &context) };
            outside.locations(&path.into()).any(|key| key == InputKey::Location(Folder::Root))
        };
        for path in ["/h/.trees/one/data", "/h/.trees/one/bin/data", "/h/.trees/bin/data", "/h/data"] {
            assert!(is_tied("/h/.trees/one", path), "{path}");
        }
        for path in ["/h/.trees/tools/cc", "/h/.config/settings", "/etc/hosts"] {
            assert!(!is_tied("/h/.trees/one", path), "{path}");
        }
    }
}
