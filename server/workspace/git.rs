//! Asks git what has changed, without letting an untrusted repository's configuration run anything.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Workspace;
use super::disk::is_incidental;
use super::location::Repository;
use crate::model::{Context, Error, ErrorCode, FilePath, Result, Stamped};
use crate::process::{Command, Output, find_program, keeping_out_of};
use crate::protocol::DEFAULT_BRANCH;

/// The uncommitted changes, good until a file, the index or `HEAD` changes.
pub struct Snapshot {
    revision: u64,
    git: Stamped<()>,
    files: Arc<BTreeSet<FilePath>>,
}

impl Workspace {
    /// The files that differ from `HEAD` or are new; with `since`, also those that commits changed after the merge base.
    pub(super) async fn changed_files(&self, context: &Context, since: Option<&str>) -> Result<Vec<FilePath>> {
        let mut files = BTreeSet::clone(&*self.uncommitted_files(self.repository()?, context).await?);
        // No commit comes after `HEAD`, which a new repository does not even have.
        if let Some(since) = since.filter(|since| *since != "HEAD") {
            files.extend(self.committed_files(context, &self.merge_base(context, since).await?).await?);
        }
        Ok(files.into_iter().collect())
    }

    pub(super) async fn merge_base(&self, context: &Context, since: &str) -> Result<String> {
        let since = if since == DEFAULT_BRANCH { self.default_branch(context).await? } else { since.into() };
        let base = self.git(context, &["merge-base", "--end-of-options", &since, "HEAD"]).await?;
        if !base.status.success() {
            let is_shallow = self.repository()?.common_folder.join("shallow").exists();
            let advice = match is_shallow {
                true => "This clone is shallow: fetch it with `git fetch --unshallow`",
                false => "Name a branch or commit, and fetch it if need be",
            };
            return Err(Error::new(
                ErrorCode::RejectedTarget,
                format!("`{since}` shares no history with HEAD. {advice}"),
            ));
        }
        Ok(String::from_utf8_lossy(&base.stdout).trim().into())
    }

    /// As last fetched. A checkout that CI made often has no `HEAD` for its remote.
    async fn default_branch(&self, context: &Context) -> Result<String> {
        const NAMES: [&str; 4] = ["HEAD", "main", "master", "trunk"];
        let patterns = NAMES.map(|name| format!("refs/remotes/*/{name}"));
        let list = self.git_command(context)?.args(["for-each-ref", "--format=%(refname)"]).args(patterns);
        let list = String::from_utf8_lossy(&list.output(&[]).await?.stdout).into_owned();
        let rank = |full: &&str| {
            let name = full.rsplit('/').next();
            (!full.starts_with("refs/remotes/origin/"), NAMES.iter().position(|it| Some(*it) == name))
        };
        let message = "no remote has a default branch here. Name one, as in --since main, or run `git remote set-head origin --auto`";
        list.lines().min_by_key(rank).map(Into::into).ok_or_else(|| Error::new(ErrorCode::RejectedTarget, message))
    }

    pub(super) async fn committed_files(&self, context: &Context, base: &str) -> Result<BTreeSet<FilePath>> {
        let diff = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", base, "HEAD", "--", "."];
        self.paths_in(self.repository()?, self.git(context, &diff).await?, 0)
    }

    /// Nothing outside git.
    pub(super) async fn tracked_files(&self, context: &Context) -> Result<Option<BTreeSet<FilePath>>> {
        let Some(repository) = &self.repository else { return Ok(None) };
        self.paths_in(repository, self.git(context, &["ls-files", "-z", "--full-name"]).await?, 0).map(Some)
    }

    fn repository(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| {
            let root = self.host.root.path().display();
            Error::new(
                ErrorCode::NoGit,
                format!("{root} is not in a git repository. Name the changed files with --file"),
            )
        })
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

        if let Some(fifo) = self.with(|state| state.disk.fifo_in_gits_way()) {
            let message = format!("{fifo} is a FIFO, on which git would wait for ever. Remove it");
            return Err(Error::new(ErrorCode::NoGit, message));
        }

        let (mut arguments, is_trusted) = (Vec::new(), self.is_trusted());
        if !is_trusted {
            // To compare a file, git would pipe it through the filters that the repository names, in any encoding.
            let settings = self.git(context, &["config", "--list", "--name-only", "-z"]).await?;
            for name in settings.stdout.split(|&byte| byte == 0).filter(|name| name.starts_with(b"filter.")) {
                arguments.push(OsString::from_vec([b"--config-env=", name, b"=TCTX_NOTHING"].concat()));
            }
        }
        let status = ["status", "--porcelain=v1", "-z", "--untracked-files=all", "--no-renames"];
        arguments.extend(status.map(OsString::from));
        arguments.extend((!is_trusted).then(|| "--ignore-submodules=dirty".into()));
        arguments.extend(["--".into(), ".".into()]);
        // Each entry begins with two status letters and a space.
        let files = Arc::new(self.paths_in(repository, self.git(context, &arguments).await?, 3)?);
        *self.uncommitted.lock() = Some(Snapshot { revision, git, files: files.clone() });
        Ok(files)
    }

    async fn git(&self, context: &Context, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
        self.git_command(context)?.args(arguments).output(&[]).await
    }

    pub(super) fn git_command(&self, context: &Context) -> Result<Command> {
        let (context, root) = (self.context_for_git(context), self.host.root.path());
        let missing = || {
            let proviso = if self.is_trusted() { "" } else { ", or only within this root, which is not trusted" };
            let message = format!("git is not on PATH{proviso}. Install it, or name the changed files with --file");
            Error::new(ErrorCode::NoGit, message)
        };
        // With `GIT_CONFIG`, `git config` would list other settings than those that the other commands obey.
        let command =
            Command::new(find_program("git", &context).ok_or_else(missing)?, root, &context).env_remove("GIT_CONFIG");
        // A partial clone fetches what it lacks with a program of its own choice. An older git knows only the second.
        let command = command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("TCTX_NOTHING", "");
        // An older git would take `false` for the monitor's name.
        Ok(command.args(["--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]))
    }

    /// An active virtual environment puts a folder of the root on `PATH`, and that could hold a `git`.
    pub(super) fn context_for_git<'a>(&self, context: &'a Context) -> Cow<'a, Context> {
        let folder = self.repository.as_ref().map_or(self.host.root.path(), |it| &it.work_tree);
        if self.is_trusted() { Cow::Borrowed(context) } else { Cow::Owned(keeping_out_of(folder, context)) }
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
