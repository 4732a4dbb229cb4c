//! Git hooks: `hook-install` puts one in place, and it calls `hook-run`.

mod git;
mod install;
mod script;
mod trials;

use std::io::IsTerminal;
use std::path::Path;

use clap::{Parser, ValueEnum};
use serde_json::json;

use self::git::Git;
use self::install::{Installation, exists};
use self::trials::{Trial, Trials, Update};
use super::arguments::Arguments;
use super::{Cli, SUCCESS, print};
use crate::model::{Error, ErrorCode, Result, text_from_name};
use crate::reports;
use crate::store::Home;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Hook {
    PreCommit,
    PrePush,
}

impl Hook {
    fn name(self) -> &'static str {
        if self == Hook::PrePush { "pre-push" } else { "pre-commit" }
    }
}

impl Cli {
    pub(super) fn install_hook(&self, pre_push: bool, uninstall: bool) -> Result<u8> {
        let hook = if pre_push { Hook::PrePush } else { Hook::PreCommit };
        let root = self.root()?;
        let is_trusted = Home::locate().is_ok_and(|home| crate::workspace::is_trusted(&home, &root));
        let installation = Installation::locate(&root, hook, is_trusted)?;
        let changed = if uninstall { installation.uninstall()? } else { installation.install()? };
        let (name, path) = (hook.name(), installation.path.display().to_string());
        let earlier = Some(&installation.earlier).filter(|it| exists(it)).map(|it| it.display().to_string());
        let text = match (uninstall, changed, &earlier) {
            (true, true, _) => format!("Took tctx out of the {name} hook.\n"),
            (true, false, _) if pre_push => "tctx has no pre-push hook here.\n".into(),
            (true, false, _) => "tctx has no pre-commit hook here. Add --pre-push for the other.\n".into(),
            (false, false, _) => format!("The {name} hook is already in {path}.\n"),
            (false, true, None) => format!("Installed the {name} hook as {path}.\n"),
            (false, true, Some(earlier)) => format!("Installed the {name} hook as {path}. It first runs {earlier}.\n"),
        };
        let report =
            json!({ "hook": name, "path": path, "installed": !uninstall, "changed": changed, "earlier": earlier });
        self.print(report, text)
    }

    pub(super) fn run_hook(&self, hook: Hook, all: bool, remote: Option<&str>) -> Result<u8> {
        let (root, hooked) = (self.root()?, Git::in_folder(Path::new(".")));
        hooked.leave_hook()?;
        let prefix = Git::in_folder(root.path()).ask(&["rev-parse", "--show-prefix"])?;
        let trials = Trials { git: &hooked, root: root.path(), prefix };
        let mut due: Vec<Trial> = Vec::new();
        if hook == Hook::PreCommit && hooked.variable("PRE_COMMIT_TO_REF").is_none() {
            due.push(trials.of_commit()?);
        } else {
            let (updates, remote) = (updates(&hooked)?, remote.or(hooked.variable("PRE_COMMIT_REMOTE_NAME")));
            for update in &updates {
                due.extend(trials.of_push(update, remote, &updates)?.filter(|trial| !due.contains(trial)));
            }
        }

        for Trial { root, since, differing } in due {
            let since = since.filter(|_| !all).map(|commit| format!("--since={commit}"));
            let run = Arguments::try_parse_from(["tctx".into(), "run".into()].into_iter().chain(since));
            let code = Cli { root: Some(root), ..*self }.execute(run.map_err(Error::cannot("start the run"))?.command);
            if !differing.is_empty() {
                let warning = self.text(&reports::differing(&differing, hook == Hook::PrePush));
                if self.json { eprint!("{warning}") } else { print(&warning) }
            }
            if code != Ok(SUCCESS) {
                return code;
            }
        }
        Ok(SUCCESS)
    }
}

/// pre-commit reads the hook's input itself, and passes on one range, or none if all of the history is new.
fn updates(git: &Git) -> Result<Vec<Update>> {
    if git.variable("PRE_COMMIT").is_some() || std::io::stdin().is_terminal() {
        let named = |variable| git.variable(variable).map(String::from);
        let new = named("PRE_COMMIT_TO_REF").or(named("PRE_COMMIT_LOCAL_BRANCH")).unwrap_or("HEAD".into());
        if git.resolve(&new).is_none() {
            return Err(Error::new(ErrorCode::RejectedTarget, format!("there is no commit `{new}`. Check the range")));
        }
        let name = named("PRE_COMMIT_REMOTE_BRANCH").unwrap_or_else(|| new.clone());
        return Ok(vec![Update { name, new, old: named("PRE_COMMIT_FROM_REF") }]);
    }
    let mut input = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut input).map_err(Error::cannot("read the pushed refs"))?;
    let input = text_from_name(std::os::unix::ffi::OsStrExt::from_bytes(&input));
    input.lines().filter(|line| !line.trim().is_empty()).map(Update::parse).collect()
}
