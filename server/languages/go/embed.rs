//! Finds the files of a `//go:embed` pattern on disk, where ignore rules mean nothing.

use super::{analysis, names};
use crate::model::{FilePath, InputKey, Root, glob, text_from_name};
use crate::syntax::{Facts, Reference};

/// The files that a source embeds, and the folders in which a new one would be taken too.
pub fn inputs(root: &Root, package: &FilePath, facts: &Facts) -> Vec<InputKey> {
    let of_reference = |reference: &Reference| match reference {
        Reference::Embed(location) => of_pattern(root, package, &location.glob),
        _ => Vec::new(),
    };
    analysis::references(facts).flat_map(of_reference).collect()
}

fn of_pattern(root: &Root, package: &FilePath, pattern: &str) -> Vec<InputKey> {
    let (pattern, below) = pattern.strip_prefix("all:").map_or((pattern, "[!._]*"), |pattern| (pattern, "*"));
    let mut keys = Vec::new();
    let mut found = vec![package.clone()];
    for element in pattern.split('/') {
        if matches!(element, "" | "." | "..") {
            return keys;
        }
        found = match element.contains(['*', '?', '[', '\\']) {
            true => found.iter().flat_map(|it| matching(root, it, &names::glob_of(element), &mut keys)).collect(),
            false => found.iter().map(|folder| folder.join(element)).collect(),
        };
    }
    while let Some(path) = found.pop() {
        if !root.absolute(&path).symlink_metadata().is_ok_and(|it| it.is_dir()) {
            keys.push(InputKey::Bytes(path));
        } else if root.absolute(&path.join("go.mod")).exists() {
            keys.push(InputKey::Presence(path.join("go.mod")));
        } else {
            found.extend(matching(root, &path, below, &mut keys));
            keys.push(InputKey::Presence(path));
        }
    }
    keys
}

fn matching(root: &Root, folder: &FilePath, pattern: &str, keys: &mut Vec<InputKey>) -> Vec<FilePath> {
    keys.push(InputKey::Entries { folder: folder.clone(), glob: pattern.into(), except: None });
    let matcher = glob(pattern).ok();
    let is_match = |name: &&String| matcher.as_ref().is_none_or(|it| it.matches(&name.as_str().into()));
    names_in(root, folder).iter().filter(is_match).map(|name| folder.join(name)).collect()
}

/// Sorted, as the go command has them.
pub fn names_in(root: &Root, folder: &FilePath) -> Vec<String> {
    let entries = root.absolute(folder).read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| text_from_name(&entry.file_name())).collect();
    names.sort_unstable();
    names
}
