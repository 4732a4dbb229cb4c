//! Asks git, with the variables that it gave the hook, and keeps those variables from the tests.

use std::path::{Path, PathBuf};

use crate::model::{Context, Error, ErrorCode, Result, name_from_text, text_from_name, work_tree};
use crate::process::{Command, block_on, find_program, keeping_out_of};

/// What git and pre-commit set for a hook, beside those that `git rev-parse --local-env-vars` names.
const HOOK_VARIABLES: &str = "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_EXEC_PATH GIT_REFLOG_ACTION \
                              GIT_CHERRY_PICK_HELP GIT_TRACE2_PARENT_SID GIT_TRACE2_PARENT_NAME PRE_COMMIT";

pub struct Git {
    folder: PathBuf,
    context: Context,
}

impl Git {
    /// A hook's variables may hold paths from the current folder.
    pub fn in_folder(folder: &Path) -> Git {
        Git { folder: folder.to_owned(), context: Context::of_this_process() }
    }

    /// For a folder that may not be trusted. It must only be asked about paths.
    pub fn wary_of(folder: &Path) -> Git {
        let context = keeping_out_of(work_tree(folder).unwrap_or(folder), &Context::of_this_process());
        Git { folder: folder.to_owned(), context }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.context.get(name).filter(|value| !value.is_empty())
    }

    /// What it prints, without the last line's end.
    pub fn ask(&self, arguments: &[&str]) -> Result<String> {
        let missing = || Error::new(ErrorCode::NoGit, "git is not on PATH. Install it");
        let program = find_program("git", &self.context).ok_or_else(missing)?;
        let command = Command::new(program, &self.folder, &self.context).arg("--no-optional-locks");
        let output = block_on(command.args(arguments.iter().map(|word| name_from_text(word))).output(&[]))?;
        if !output.status.success() {
            let message = format!("`git {}` failed; `git status` should show why. {}", arguments[0], output.stderr);
            return Err(Error::new(ErrorCode::NoGit, message));
        }
        let text = text_from_name(std::os::unix::ffi::OsStrExt::from_bytes(&output.stdout));
        Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    /// For a command that is given `-z`.
    pub fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.ask(arguments)?.split_terminator('\0').map(String::from).collect())
    }

    /// The object that a revision names, if there is one.
    pub fn resolve(&self, revision: &str) -> Option<String> {
        self.ask(&["rev-parse", "--quiet", "--verify", "--end-of-options", revision]).ok()
    }

    /// The answer to one of `rev-parse`'s questions about a folder.
    pub fn path(&self, question: &[&str]) -> Result<PathBuf> {
        Ok(self.folder.join(name_from_text(&self.ask(&[&["rev-parse"], question].concat())?)))
    }

    /// Leaves this process with the variables of the shell that started git, as far as they can be told.
    pub fn leave_hook(&self) -> Result<()> {
        let local = self.ask(&["rev-parse", "--local-env-vars"])?;
        let is_hook_s = |name: &str| {
            // git never sets this one, and may need it to work in the repository at all.
            let local = local.lines().filter(|it| *it != "GIT_CONFIG_COUNT");
            local.chain(HOOK_VARIABLES.split_whitespace()).any(|it| it == name)
                || (name.contains("PRE_COMMIT_") && self.variable("PRE_COMMIT").is_some() && name != "PRE_COMMIT_HOME")
                || (name == "GIT_EDITOR" && self.variable(name) == Some(":"))
        };
        let (own, path) = (self.context.path("GIT_EXEC_PATH"), self.context.path("PATH").unwrap_or_default());
        let path = std::env::join_paths(std::env::split_paths(&path).filter(|folder| Some(folder) != own.as_ref()));
        // SAFETY: no other thread runs. Each runtime that has asked git is gone, and no server has been started.
        unsafe {
            self.context.variables.keys().filter(|name| is_hook_s(name)).for_each(|name| std::env::remove_var(name));
            path.into_iter().for_each(|path| std::env::set_var("PATH", path));
        }
        Ok(())
    }
}
