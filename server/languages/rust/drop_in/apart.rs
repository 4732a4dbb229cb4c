//! Gives plain cargo a build folder of its own where work trees share one. Nothing watches what such a run builds.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::languages::drop_in::Call;
use crate::languages::rust::cargo::{find_cargo, has_guests};
use crate::model::{Digest, Repository, Root};
use crate::process::Command;

#[derive(Deserialize)]
struct Folders {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    /// Since cargo 1.91.
    build_directory: Option<PathBuf>,
}

/// The variable to set, if the workspace at `place` needs one.
pub async fn own_build_folder(root: &Root, place: &Path, call: &Call) -> Option<(&'static str, PathBuf)> {
    let is_chosen = call.arguments.iter().any(|word| word.starts_with("--target-dir"));
    let repository = Repository::around(root).filter(|it| !is_chosen && it.work_trees().len() > 1)?;
    let command = Command::new(find_cargo(&call.context).ok()?, place, &call.context);
    let command = command.args(call.arguments.first().filter(|word| word.starts_with('+')));
    let output = command.args(["metadata", "--no-deps", "--format-version=1"]).output(&[]).await.ok()?;
    let folders: Folders = serde_json::from_slice(&output.stdout).ok()?;
    let (variable, folder) = match folders.build_directory {
        Some(folder) => ("CARGO_BUILD_BUILD_DIR", folder),
        None => ("CARGO_TARGET_DIR", folders.target_directory),
    };
    let is_own = folder.canonicalize().as_ref().unwrap_or(&folder).starts_with(&repository.work_tree);
    let name = Digest::of_value(folders.workspace_root.as_os_str()).short();
    (!is_own || has_guests(&folder)).then(|| (variable, folder.join("tctx-apart").join(name)))
}
