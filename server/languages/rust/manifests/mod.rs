//! Finds the Cargo workspaces in the root, and their packages, by reading manifests alone.

mod package;

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};

use super::layout::{DependencyKind, Described, TargetKind};
use crate::languages::aside;
use crate::model::{FilePath, Root, glob};

pub const MANIFEST: &str = "Cargo.toml";

/// A workspace in or below one of these is there to be read or tested upon, not to be run with the rest.
const ASIDE: &str = "bench benches demo demos doc fixture fuzz sample template templates test \
                     test-data test_data tests third-party vendored";

#[derive(Debug, PartialEq, Eq)]
pub struct Workspace {
    pub folder: FilePath,
    pub on_request: bool,
    pub members: Vec<Described>,
}

/// A package with a library, as the bridges to other languages need it.
#[derive(Clone, Debug, PartialEq)]
pub struct Library {
    pub folder: FilePath,
    pub workspace: FilePath,
    pub package: String,
    pub name: String,
    pub root: FilePath,
    pub script: Option<FilePath>,
    /// The folders of the packages within the root that it is built with.
    pub needs: Vec<FilePath>,
}

struct Manifest {
    table: Table,
    is_broken: bool,
    is_workspace: bool,
}

pub fn parse(bytes: &[u8]) -> Option<Table> {
    str::from_utf8(bytes).ok()?.parse().ok()
}

/// The value at a path of keys.
pub fn get<'a>(table: &'a Table, keys: &[&str]) -> Option<&'a Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter().try_fold(table.get(*first)?, |value, key| value.get(key))
}

fn texts(value: Option<&Value>) -> impl Iterator<Item = &str> {
    value.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

pub fn libraries(root: &Root, files: &BTreeSet<FilePath>) -> Vec<Library> {
    let library = |workspace: &Workspace, Described { package, folders }: &Described| {
        let target = |kinds: &[TargetKind]| package.targets.iter().find(|it| kinds.contains(&it.kind));
        let library = target(&[TargetKind::Library, TargetKind::ProcMacro])?;
        let needs = package.dependencies.iter().zip(folders).filter(|(it, _)| it.kind != DependencyKind::Development);
        Some(Library {
            folder: package.folder.clone(),
            workspace: workspace.folder.clone(),
            package: package.name.clone(),
            name: library.name.clone(),
            root: library.root.clone(),
            script: target(&[TargetKind::BuildScript]).map(|it| it.root.clone()),
            needs: needs.filter_map(|(_, folder)| folder.clone()).collect(),
        })
    };
    let workspaces = discover(root, files);
    workspaces.iter().flat_map(|it| it.members.iter().filter_map(move |member| library(it, member))).collect()
}

pub fn discover(root: &Root, files: &BTreeSet<FilePath>) -> Vec<Workspace> {
    let read = |path: &FilePath| {
        let bytes = root.read(path)?;
        let table = parse(&bytes);
        let says_workspace = || memchr::memmem::find(&bytes, b"[workspace").is_some();
        let is_workspace = table.as_ref().map_or_else(says_workspace, |table| table.contains_key("workspace"));
        Some((path.parent()?, Manifest { is_broken: table.is_none(), is_workspace, table: table.unwrap_or_default() }))
    };
    let found = files.iter().filter(|path| path.name() == MANIFEST && !path.is_outside());
    let manifests: BTreeMap<FilePath, Manifest> = found.filter_map(read).collect();

    let mut workspaces = Vec::new();
    let mut taken = BTreeSet::new();
    for (folder, manifest) in manifests.iter().filter(|(_, manifest)| manifest.is_workspace) {
        let members = members(root, files, &manifests, folder, manifest);
        taken.extend(members.iter().map(|member| member.package.folder.clone()));
        workspaces.push(Workspace { folder: folder.clone(), on_request: is_auxiliary(folder), members });
    }
    for (folder, manifest) in manifests.iter().filter(|(folder, it)| !it.is_workspace && !taken.contains(*folder)) {
        // Cargo refuses a package that a workspace above it neither takes nor excludes.
        let is_stray = workspace_above(root, &manifests, folder).is_some();
        let members = vec![package::describe(root, files, folder, &manifest.table, None)];
        workspaces.push(Workspace { folder: folder.clone(), on_request: is_stray || is_auxiliary(folder), members });
    }
    workspaces.sort_by(|a, b| a.folder.cmp(&b.folder));
    workspaces
}

fn is_auxiliary(folder: &FilePath) -> bool {
    folder.split('/').any(|name| aside::is_aside(name, ASIDE) || name.ends_with("-fuzz") || name.contains("{{"))
}

fn resolve(root: &Root, folder: &FilePath, path: &str) -> FilePath {
    root.key(root.absolute(folder).join(path))
}

/// The workspace that cargo would look for the package in.
fn workspace_above(root: &Root, manifests: &BTreeMap<FilePath, Manifest>, package: &FilePath) -> Option<FilePath> {
    if let Some(named) = get(&manifests.get(package)?.table, &["package", "workspace"]).and_then(Value::as_str) {
        return Some(resolve(root, package, named));
    }
    package.ancestors().find(|above| {
        manifests.get(above).filter(|manifest| manifest.is_workspace).is_some_and(|manifest| {
            let names = |key| {
                let mut paths = texts(get(&manifest.table, &["workspace", key]));
                paths.any(|path| package.is_within(&resolve(root, above, path)))
            };
            !names("exclude") || names("members")
        })
    })
}

/// Those that the workspace names, and the path dependencies that lie within it.
fn members(
    root: &Root,
    files: &BTreeSet<FilePath>,
    manifests: &BTreeMap<FilePath, Manifest>,
    folder: &FilePath,
    manifest: &Manifest,
) -> Vec<Described> {
    let mut pending = Vec::new();
    if manifest.is_broken {
        pending.extend(manifests.range(folder.descendants()).map(|(below, _)| below.clone()));
    }
    for text in texts(get(&manifest.table, &["workspace", "members"])) {
        let named = resolve(root, folder, text);
        if manifests.contains_key(&named) {
            pending.push(named);
        } else if let Ok(pattern) = glob(&resolve(root, folder, text).join(MANIFEST)) {
            pending.extend(manifests.keys().filter(|other| pattern.matches(&other.join(MANIFEST))).cloned());
        }
    }
    pending.extend((manifest.is_broken || manifest.table.contains_key("package")).then(|| folder.clone()));

    let mut members = BTreeMap::new();
    while let Some(member) = pending.pop() {
        let Some(own) = manifests.get(&member).filter(|_| !members.contains_key(&member)) else { continue };
        let belongs = match own.is_workspace {
            true => member == *folder && (own.is_broken || own.table.contains_key("package")),
            false => workspace_above(root, manifests, &member).as_ref() == Some(folder),
        };
        if belongs {
            let described = package::describe(root, files, &member, &own.table, Some((folder, &manifest.table)));
            pending.extend(described.folders.iter().flatten().cloned());
            members.insert(member, described);
        }
    }
    members.into_values().collect()
}
