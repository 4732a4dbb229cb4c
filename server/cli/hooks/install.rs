//! Puts the hook in its place, and takes it out again.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Hook;
use super::git::Git;
use super::script::{Found, HookedRoot, Script};
use crate::model::{Error, ErrorCode, Result, Root, read_file, text_from_name};

pub struct Installation {
    hook: Hook,
    pub path: PathBuf,
    /// Where the hook that was there before is kept.
    pub earlier: PathBuf,
    root: HookedRoot,
}

impl Installation {
    pub fn locate(root: &Root, hook: Hook, is_trusted: bool) -> Result<Installation> {
        let outside = |cause: Error| {
            let message = format!("{} is not in a git work tree. Run `git init` there first", root.path().display());
            if cause.message.contains("not a git repository") { Error { message, ..cause } } else { cause }
        };
        let git_in = if is_trusted { Git::in_folder } else { Git::wary_of };
        let git = git_in(root.path());
        let (top, prefix) =
            (git.path(&["--show-toplevel"]).map_err(outside)?, git.ask(&["rev-parse", "--show-prefix"])?);
        let git = git_in(&top);
        let (folder, common) = (git.path(&["--git-path", "hooks"])?, git.path(&["--git-common-dir"])?);
        if folder.exists() && !folder.is_dir() {
            let message =
                format!("git looks for hooks in {}, which is no folder. Unset core.hooksPath", folder.display());
            return Err(Error::new(ErrorCode::InvalidRequest, message));
        }
        let real = |path: &Path| Root::new(Path::new("/")).key(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let is_shared = ![&top, &common].iter().any(|own| real(&folder).is_within(&real(own)));
        let repository = if is_shared { format!("/{}", real(&common)) } else { String::new() };
        let (path, earlier) = (folder.join(hook.name()), folder.join(format!("{}.before-tctx", hook.name())));
        Ok(Installation { hook, path, earlier, root: HookedRoot { path: format!("./{prefix}"), repository } })
    }

    /// Returns whether anything has changed.
    pub fn install(&self) -> Result<bool> {
        let mut script = match self.script()? {
            Some(script) => script,
            None => Script { roots: Vec::new(), made_folders: self.make_folder()? },
        };
        if !script.roots.contains(&self.root) {
            script.roots.push(self.root.clone());
        }
        self.write(&script)
    }

    /// Returns whether it was installed.
    pub fn uninstall(&self) -> Result<bool> {
        let Some(mut script) = self.script()?.filter(|script| script.roots.contains(&self.root)) else {
            return Ok(false);
        };
        script.roots.retain(|root| *root != self.root);
        if !script.roots.is_empty() {
            return self.write(&script);
        }
        let undone =
            if exists(&self.earlier) { fs::rename(&self.earlier, &self.path) } else { fs::remove_file(&self.path) };
        undone.map_err(self.cannot_write())?;
        // One that holds anything else stays.
        self.path.ancestors().skip(1).take(script.made_folders).for_each(|folder| _ = fs::remove_dir(folder));
        Ok(true)
    }

    fn script(&self) -> Result<Option<Script>> {
        match read_file(&self.path).map(|bytes| Script::read(&bytes)) {
            Some(Found::Own(script)) => Ok(Some(script)),
            Some(Found::Edited) => {
                let (path, earlier) = (self.path.display(), self.earlier.display());
                let message = format!(
                    "{path} has been edited since tctx wrote it. Move your lines to {earlier}, and rename that over it"
                );
                Err(Error::new(ErrorCode::InvalidRequest, message))
            }
            _ => Ok(None),
        }
    }

    /// Returns how many folders are there only for tctx's hooks.
    fn make_folder(&self) -> Result<usize> {
        let missing = self.path.ancestors().skip(1).take_while(|folder| !exists(folder)).count();
        self.path.parent().map_or(Ok(()), fs::create_dir_all).map_err(self.cannot_write())?;
        let made_before = |hook: Hook| match Script::read(&read_file(&self.path.with_file_name(hook.name()))?) {
            Found::Own(script) => Some(script.made_folders),
            _ => None,
        };
        Ok([Hook::PreCommit, Hook::PrePush].into_iter().find_map(made_before).unwrap_or(missing))
    }

    fn write(&self, script: &Script) -> Result<bool> {
        let program = std::env::current_exe().map_err(Error::cannot("find tctx's own binary"))?;
        let (text, before) = (script.render(self.hook, &text_from_name(program.as_os_str())), read_file(&self.path));
        let is_runnable = self.path.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
        if before.as_ref() == Some(&text) && is_runnable {
            return Ok(false);
        }
        let is_foreign = exists(&self.path) && self.script()?.is_none();
        // A tool that has written its own hook again, over tctx's, has left the same one twice.
        if is_foreign && exists(&self.earlier) && (before.is_none() || before != read_file(&self.earlier)) {
            let (path, earlier) = (self.path.display(), self.earlier.display());
            let message =
                format!("{path} has replaced tctx's hook, and {earlier} holds an earlier one. Remove one of them");
            return Err(Error::new(ErrorCode::InvalidRequest, message));
        }
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
            file.write_all(&text)?;
            file.as_file().set_permissions(fs::Permissions::from_mode(0o755))?;
            if is_foreign {
                fs::rename(&self.path, &self.earlier)?;
            }
            file.persist(&self.path).map(|_| true).map_err(|failure| failure.error)
        };
        write().map_err(self.cannot_write())
    }

    fn cannot_write(&self) -> impl FnOnce(std::io::Error) -> Error {
        move |cause| {
            let message = format!("cannot write {}: {cause}. Check the folder's permissions", self.path.display());
            Error::new(ErrorCode::InvalidRequest, message)
        }
    }
}

/// A link counts, even if it leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
