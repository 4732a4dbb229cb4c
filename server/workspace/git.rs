//! Asks git what has changed, without letting an untrusted repository's configuration run anything.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Workspace;
use super::disk::is_incidental;
use super::location::Repository;
use crate::model::{Context, Error, ErrorCode, FilePath, Result, Stamped};
use crate::process::{Command, Output, find_program};

/// The uncommitted changes, good until a file, the index or `HEAD` changes.
pub struct Snapshot {
    revision: u64,
    git: Stamped<()>,
    files: Arc<BTreeSet<FilePath>>,
}

impl Workspace {
    /// The files that differ from `HEAD` or are new; with `since`, also those that commits changed after the merge base.
    pub(super) async fn changed_files(&self, context: &Context, since: Option<&str>) -> Result<Vec<FilePath>> {
        let repository = self.repository.as_ref().ok_or_else(|| {
            let root = self.host.root.path().display();
            Error::new(
                ErrorCode::NoGit,
                format!("{root} is not in a git repository. Name the changed files with --file"),
            )
        })?;
        let mut files = BTreeSet::clone(&*self.uncommitted_files(repository, context).await?);
        if let Some(since) = since {
            let base = self.git(context, &["merge-base", "--end-of-options", since, "HEAD"]).await?;
            if !base.status.success() {
                let message =
                    format!("`{since}` shares no history with HEAD. Name a branch or commit, and fetch it if need be");
                return Err(Error::new(ErrorCode::RejectedTarget, message));
            }
            let base = String::from_utf8_lossy(&base.stdout);
            let diff = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", base.trim(), "HEAD", "--", "."];
            files.extend(self.paths_in(repository, self.git(context, &diff).await?, 0)?);
        }
        Ok(files.into_iter().collect())
    }

    /// How many of the latest commits changed each file. Missing where git cannot tell.
    pub(super) async fn commits_by_file(&self, context: &Context) -> Option<FxHashMap<FilePath, usize>> {
        let work_tree = &self.repository.as_ref()?.work_tree;
        let log = "log --max-count=500 --format= --name-only -z --no-renames --no-relative --no-show-signature";
        let log = self.git(context, &Vec::from_iter(log.split(' '))).await.ok().filter(|it| it.status.success())?;
        let mut commits = FxHashMap::default();
        for name in log.stdout.split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
            *commits.entry(self.host.root.key(work_tree.join(OsStr::from_bytes(name)))).or_default() += 1;
        }
        Some(commits)
    }

    async fn uncommitted_files(&self, repository: &Repository, context: &Context) -> Result<Arc<BTreeSet<FilePath>>> {
        let revision = self.with(|state| state.revision);
        if let Some(known) =
            self.uncommitted.lock().as_ref().filter(|known| known.revision == revision && known.git.holds())
        {
            return Ok(known.files.clone());
        }
        let git = Stamped::derive(|watch| {
            ["index", "HEAD", "logs/HEAD"].iter().for_each(|name| watch(&repository.git_folder.join(name)))
        });

        let mut arguments = Vec::new();
        if !self.is_trusted() {
            // To compare a file, git would pipe it through the filters that the repository names.
            let filters = self.git(context, &["config", "--name-only", "--get-regexp", r"^filter\."]).await?;
            for name in String::from_utf8_lossy(&filters.stdout).lines() {
                arguments.push(format!("--config-env={name}=TCTX_NOTHING"));
            }
        }
        let status = ["status", "--porcelain=v1", "-z", "--untracked-files=all", "--no-renames"];
        arguments.extend(status.map(String::from));
        arguments.extend((!self.is_trusted()).then(|| "--ignore-submodules=dirty".into()));
        arguments.extend(["--".into(), ".".into()]);
        // Each entry begins with two status letters and a space.
        let files = Arc::new(self.paths_in(repository, self.git(context, &arguments).await?, 3)?);
        *self.uncommitted.lock() = Some(Snapshot { revision, git, files: files.clone() });
        Ok(files)
    }

    async fn git(&self, context: &Context, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
        let missing =
            || Error::new(ErrorCode::NoGit, "git is not on PATH. Install it, or name the changed files with --file");
        let command = Command::new(find_program("git", context).ok_or_else(missing)?, self.host.root.path(), context);
        let command = command.env("GIT_NO_LAZY_FETCH", "1").env("TCTX_NOTHING", "");
        command.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(arguments).output(&[]).await
    }

    fn paths_in(&self, repository: &Repository, output: Output, skip: usize) -> Result<BTreeSet<FilePath>> {
        if !output.status.success() {
            return Err(Error::new(
                ErrorCode::NoGit,
                format!("git failed; `git status` should show why. {}", output.stderr),
            ));
        }
        let names = output
            .stdout
            .split(|&byte| byte == 0)
            .filter_map(|entry| entry.get(skip..).filter(|name| !name.is_empty()));
        let paths = names.map(|name| self.host.root.key(repository.work_tree.join(OsStr::from_bytes(name))));
        Ok(paths.filter(|path| !path.split('/').any(is_incidental)).collect())
    }
}
