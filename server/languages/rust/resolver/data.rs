//! Finds the files that a string in the source can mean.

use globset::Glob;

use super::tree::{NodeId, Tree};
use crate::model::FilePath;
use crate::syntax::{Anchor, Location};

/// A path that leaves the root keeps its `..`, since the root's own place is not known here.
pub fn resolve(folder: &FilePath, relative: &str) -> FilePath {
    let start = if relative.starts_with('/') { "/".into() } else { folder.clone() };
    relative.split('/').fold(start, |path, part| match (part, path.parent()) {
        ("" | ".", _) => path,
        ("..", Some(parent)) if path.name() != ".." => parent,
        _ => path.join(part),
    })
}

/// A file that is spelt out counts even if it is missing or ignored.
pub fn embedded(tree: &Tree, node: NodeId, location: &Location) -> Vec<FilePath> {
    let path = match location.anchor {
        Anchor::File => resolve(tree.mounts[tree.nodes[node].mount].path, &location.glob),
        _ => resolve(package(tree, node), &location.glob),
    };
    if location.glob.contains('*') { matching(tree, &path) } else { vec![path] }
}

/// What code may open as it runs.
pub fn read(tree: &Tree, node: NodeId, location: &Location) -> Vec<FilePath> {
    let near = existing(tree, &resolve(package(tree, node), &location.glob));
    if !near.is_empty() || location.anchor != Anchor::AnyFolder {
        return near;
    }
    let ending = location.glob.trim_start_matches(['.', '/']);
    let mut found = tree.files.named(FilePath::from(&*location.glob).name());
    found.retain(|it| it.ends_with(ending));
    if found.iter().any(|it| it.is_within(package(tree, node))) {
        found.retain(|it| it.is_within(package(tree, node)));
    }
    found
}

/// What a procedural macro may read when it is given this string: such macros look in one of a few places.
pub fn guessed(tree: &Tree, node: NodeId, name: &str) -> Vec<FilePath> {
    let name = name.trim_start_matches("$CARGO_MANIFEST_DIR").trim_start_matches('/');
    let (package, own) = (package(tree, node), tree.mounts[tree.nodes[node].mount].path.parent().unwrap_or_default());
    let folders = [package.clone(), own, package.join("src"), package.join("templates"), FilePath::root()];
    let mut found: Vec<FilePath> = folders.iter().flat_map(|it| existing(tree, &resolve(it, name))).collect();
    // A word that happens to name a folder of modules says nothing.
    found.retain(|it| !it.ends_with(".rs") || name.contains(['/', '.']));
    // One template brings in others.
    if found.iter().any(|it| it.is_within(&folders[3])) {
        found.extend(tree.files.below(&folders[3]));
    }
    found
}

fn package<'a>(tree: &Tree<'a>, node: NodeId) -> &'a FilePath {
    &tree.crates[tree.crate_of(node)].package.folder
}

fn existing(tree: &Tree, path: &FilePath) -> Vec<FilePath> {
    match path {
        _ if tree.files.is_file(path) => vec![path.clone()],
        _ if path.contains('*') => matching(tree, path),
        _ if !path.is_empty() && tree.files.is_folder(path) => tree.files.below(path),
        _ => Vec::new(),
    }
}

fn matching(tree: &Tree, pattern: &FilePath) -> Vec<FilePath> {
    let mut found = tree.files.below(&pattern.ancestors().find(|it| !it.contains('*')).unwrap_or_default());
    let parts: Vec<String> = pattern.replace("**/", "*").split('*').map(globset::escape).collect();
    let glob = parts.iter().enumerate().filter(|&(at, it)| at == 0 || at + 1 == parts.len() || !it.is_empty());
    if let Ok(glob) = Glob::new(&glob.map(|(_, it)| &**it).collect::<Vec<_>>().join("*")) {
        let matcher = glob.compile_matcher();
        found.retain(|it| matcher.is_match(it.as_str()));
    }
    found
}
