//! Makes this process the real runner, and never tctx again, whatever leads from the runner's name back to it.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use crate::model::{Digest, Error, ErrorCode};

/// The programs that have been started for a folder. If tctx is started there again, one of them has led back to it.
const TRIED: &str = "TCTX_TRIED";

/// Starts the first program that is not tctx, with its folder on `PATH`. Returns only if there is none, or it fails.
pub fn replace_with(
    name: &str,
    programs: &[PathBuf],
    arguments: &[OsString],
    variable: Option<(&str, PathBuf)>,
) -> Error {
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let own = std::env::current_exe().ok().and_then(|path| identity(&path));
    let (folder, tried) = (identity(Path::new(".")), std::env::var(TRIED).unwrap_or_default());
    let mark = |program: &Path| Digest::of_value(&(folder, identity(program))).short();
    let is_real = |program: &&PathBuf| identity(program) != own && !tried.contains(&mark(program));
    let Some(program) = programs.iter().find(is_real) else {
        let message = format!("there is no {name} here other than tctx. Install it in the project, or put it on PATH");
        return Error::new(ErrorCode::MissingRunner, message);
    };

    let mut command = std::process::Command::new(program);
    let path: Vec<PathBuf> = std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
    let home = program.parent().filter(|home| !path.iter().any(|it| it == home));
    let path = home.and_then(|home| std::env::join_paths([home.to_owned()].iter().chain(&path)).ok());
    command.envs(path.map(|path| ("PATH", path))).env(TRIED, format!("{tried} {}", mark(program)));
    super::cannot_run(program.as_os_str())(command.envs(variable).args(arguments).exec())
}
