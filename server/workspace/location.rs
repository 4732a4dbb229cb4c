//! Finding the root, without running anything.

use std::path::Path;

use crate::languages;
pub use crate::model::Repository;
use crate::model::{CONFIG_FILE, Error, ErrorCode, Result, Root, work_tree};

/// The named folder; else the enclosing git work tree, the nearest folder with a manifest, or `start` itself.
pub fn find_root(named: Option<&Path>, start: &Path) -> Result<Root> {
    let folder = named.unwrap_or(start);
    let unusable = |cause: String| {
        let message = format!("cannot use {} as the root: {cause}. Name a folder with --root", folder.display());
        Error::new(ErrorCode::InvalidRequest, message)
    };
    let folder = folder.canonicalize().map_err(|cause| unusable(cause.to_string()))?;
    if !folder.is_dir() {
        return Err(unusable("it is not a folder".into()));
    }
    if named.is_some() {
        return Ok(Root::new(&folder));
    }
    let found = work_tree(&folder).or_else(|| folder.ancestors().find(|above| has_manifest(above)));
    if found.is_none() && (folder.parent().is_none() || dirs::home_dir().is_some_and(|home| home == folder)) {
        return Err(unusable("it is no project, and too large to index by accident".into()));
    }
    Ok(Root::new(found.unwrap_or(&folder)))
}

pub fn is_project(folder: &Path) -> bool {
    has_manifest(folder) || work_tree(folder).is_some()
}

/// Whether they are in work trees of one repository.
pub fn share_repository(one: &Root, other: &Root) -> bool {
    let common = |root| Repository::around(root).map(|repository| repository.common_folder);
    common(one).is_some_and(|folder| Some(folder) == common(other))
}

fn has_manifest(folder: &Path) -> bool {
    languages::manifests().chain([CONFIG_FILE]).any(|name| folder.join(name).is_file())
}
