//! What a commit or a push must be tested by: where, since which commit, and how the files there differ from it.

use std::path::{Path, PathBuf};

use super::git::Git;
use crate::model::{Error, ErrorCode, Result, name_from_text};

/// One run.
#[derive(Debug, PartialEq)]
pub struct Trial {
    pub root: PathBuf,
    /// Without one, every test is run.
    pub since: Option<String>,
    /// The files that are not as the commit has them.
    pub differing: Vec<String>,
}

/// A ref that is being pushed, with its new commit and the one that the remote has.
pub struct Update {
    pub name: String,
    pub new: String,
    pub old: Option<String>,
}

impl Update {
    /// From a line of the pre-push hook's input. The local name may hold spaces, as in `main@{1 day ago}`.
    pub fn parse(line: &str) -> Result<Update> {
        let is_id = |word: &str| word.bytes().all(|byte| byte.is_ascii_hexdigit());
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, .., new, name, old] if is_id(new) && is_id(old) => {
                Ok(Update { name: name.into(), new: new.into(), old: Some(old.into()) })
            }
            _ => {
                let message =
                    format!("`{line}` is not what git tells a pre-push hook. Pass the hook's input on as it is");
                Err(Error::new(ErrorCode::InvalidRequest, message))
            }
        }
    }
}

pub struct Trials<'a> {
    pub git: &'a Git,
    pub root: &'a Path,
    /// The root from the top of the work tree: empty, or with a closing slash.
    pub prefix: String,
}

impl Trials<'_> {
    /// The index is the one that git has named, which under `-a` or with paths is a temporary one.
    pub fn of_commit(&self) -> Result<Trial> {
        let staged = self.changed(&["--cached"])?;
        // With nothing staged there is no change to go by, as under `pre-commit run --all-files`.
        let since = self.git.resolve("HEAD").filter(|_| !staged.is_empty() && self.are_in_root(&staged));
        Ok(Trial { root: self.root.into(), since, differing: self.differing(self.git, None)? })
    }

    fn changed(&self, between: &[&str]) -> Result<Vec<String>> {
        self.git.list(&[&["diff", "--name-only", "-z", "--no-relative", "--no-renames"], between, &["--"]].concat())
    }

    /// `--since` sees only these, but a test may use a file from anywhere in the repository.
    fn are_in_root(&self, files: &[String]) -> bool {
        files.iter().all(|file| file.starts_with(&self.prefix))
    }

    /// Nothing for a deletion, or where the remote gets no new files.
    pub fn of_push(&self, update: &Update, remote: Option<&str>, others: &[Update]) -> Result<Option<Trial>> {
        let git = self.git;
        let commit = |name: &str| git.resolve(&format!("{name}^{{commit}}"));
        let Some(new) = commit(&update.new) else { return Ok(None) };
        let known = update.old.as_deref().and_then(commit);
        let known = known.unwrap_or_else(|| remote.map_or("--remotes".into(), |name| format!("--remotes={name}")));
        let listed = git.ask(&["rev-list", "--boundary", &new, "--not", &known, "--"])?;
        let shared: Vec<&str> = listed.lines().filter_map(|line| line.strip_prefix('-')).collect();
        let since = git.ask(&[&["merge-base", "--octopus"], &shared[..]].concat()).ok().filter(|it| !it.is_empty());
        let files = |commit: &str| git.resolve(&format!("{commit}^{{tree}}"));
        let (pushed, has_root) = (files(&new), git.resolve(&format!("{new}:{}", self.prefix)).is_some());
        if listed.is_empty() || !has_root || since.as_deref().is_some_and(|since| files(since) == pushed) {
            return Ok(None);
        }

        let mut trees = vec![(self.root.to_owned(), commit("HEAD"))];
        trees.extend(self.work_trees()?);
        let Some((root, head)) =
            trees.into_iter().find(|(root, head)| head.as_deref().and_then(files) == pushed && root.is_dir())
        else {
            let is_built_on = |other: &Update| {
                other.name.starts_with("refs/heads/")
                    && git.ask(&["merge-base", "--is-ancestor", &new, &other.new]).is_ok()
            };
            // It only marks one of the commits that are tested together.
            if update.name.starts_with("refs/tags/") && others.iter().any(is_built_on) {
                return Ok(None);
            }
            let message = format!(
                "{} was not tested, since no work tree has its files. Check it out and push again, or push with --no-verify",
                update.name
            );
            return Err(Error::new(ErrorCode::RejectedTarget, message));
        };
        // A run compares with the merge base of what is checked out, which may be another commit with the same files.
        let is_behind =
            |since: &String| git.ask(&["merge-base", "--is-ancestor", since, head.as_deref().unwrap_or(&new)]).is_ok();
        let differing = self.differing(&Git::in_folder(&root), Some("HEAD"))?;
        let is_seen = |since: &String| self.changed(&[since, &new]).is_ok_and(|files| self.are_in_root(&files));
        Ok(Some(Trial { root, since: since.filter(is_behind).filter(is_seen), differing }))
    }

    /// The root's place in each work tree, with the commit that is checked out there.
    fn work_trees(&self) -> Result<Vec<(PathBuf, Option<String>)>> {
        let listed = self.git.ask(&["worktree", "list", "--porcelain"])?;
        let tree = |entry: &str| {
            let field = |name| entry.lines().find_map(|line| line.strip_prefix(name));
            let root = Path::new(&name_from_text(field("worktree ")?)).join(name_from_text(&self.prefix));
            Some((root, field("HEAD ").map(String::from)))
        };
        Ok(listed.split("\n\n").filter_map(tree).collect())
    }

    /// From the index, or from a commit.
    fn differing(&self, git: &Git, commit: Option<&str>) -> Result<Vec<String>> {
        let within = format!(":(top,literal){}", self.prefix);
        let diff =
            [&["diff", "--name-only", "-z", "--no-relative", "--no-renames"], commit.as_slice(), &["--", &within]];
        let untracked =
            git.list(&["ls-files", "--others", "--exclude-standard", "--full-name", "-z", "--", &within])?;
        let mut files = [git.list(&diff.concat())?, untracked].concat();
        files.iter_mut().for_each(|file| *file = file.strip_prefix(&self.prefix).unwrap_or(file).to_owned());
        files.sort();
        files.dedup();
        Ok(files)
    }
}
