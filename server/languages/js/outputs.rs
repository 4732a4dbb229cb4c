//! Packages that are used through what a build has written.

use std::collections::BTreeSet;
use std::path::Path;

use super::catalogue::Catalogue;
use super::names;
use crate::model::{FilePath, Root};

const OUTPUT_NAMES: [&str; 7] = ["dist", "build", "lib", "out", "esm", "cjs", "es"];

/// The folders that a package's build writes to, and the one that it reads.
fn layout(catalogue: &Catalogue, home: &FilePath) -> Option<(BTreeSet<FilePath>, FilePath)> {
    let option = |name| home.follow(catalogue.compiler_option(home, name)?.as_str()?);
    let has_files = |folder: &FilePath| catalogue.files.range(folder.descendants()).next().is_some();
    let sources = option("rootDir").into_iter().chain(["src", "source"].map(|it| home.join(it))).find(has_files)?;
    let entries = catalogue.packages.value.get(home)?.entries();
    let named = entries.into_iter().filter_map(|it| it.split_once('/')).map(|(first, _)| first);
    let named = named.filter(|name| OUTPUT_NAMES.contains(name) || !has_files(&home.join(name)));
    let outputs = named.chain(["dist"]).map(|name| home.join(name)).chain(option("outDir"));
    Some((outputs.filter(|folder| !sources.is_within(folder)).collect(), sources))
}

/// The sources that a file is built from. A bundle's name may say nothing of them, so an entry point takes them all.
pub fn sources_of(catalogue: &Catalogue, built: &FilePath, is_entry: bool) -> Vec<FilePath> {
    let Some((home, _)) = catalogue.package_of(built).filter(|_| names::is_source(built)) else { return Vec::new() };
    if built.below(home).is_none_or(|rest| rest.starts_with("src/") || rest.contains("node_modules/")) {
        return Vec::new();
    }
    let Some((outputs, sources)) = layout(catalogue, home) else { return Vec::new() };
    let Some(rest) = outputs.iter().rev().find_map(|folder| built.below(folder)) else { return Vec::new() };
    // As in `dist/esm/index.js`.
    let tails = std::iter::once(rest).chain(rest.match_indices('/').map(|(at, _)| &rest[at + 1..]));
    let alike = tails.into_iter().find_map(|tail| {
        let path = FilePath::from(tail);
        let plain = path.parent()?.join(path.name().split('.').next()?);
        catalogue.script_at(&sources.join(tail)).or_else(|| catalogue.script_at(&sources.join(&plain)))
    });
    let all =
        || catalogue.files.range(sources.descendants()).filter(|it| is_entry && is_built_from(it)).cloned().collect();
    alike.map_or_else(all, |source| vec![source])
}

pub fn folders(catalogue: &Catalogue, home: &FilePath) -> BTreeSet<FilePath> {
    layout(catalogue, home).map(|(outputs, _)| outputs).unwrap_or_default()
}

fn is_built_from(path: &FilePath) -> bool {
    names::is_source(path) && !names::is_test(path) && !names::is_story(path) && !path.contains("/__")
}

/// One for each of the package's outputs that tests use, if it has a source that is newer than all of that output.
pub fn warnings(
    root: &Root,
    catalogue: &Catalogue,
    home: &FilePath,
    is_used: &dyn Fn(&FilePath) -> bool,
) -> Vec<String> {
    let Some((outputs, sources)) = layout(catalogue, home) else { return Vec::new() };
    let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let warning = |output: &FilePath| {
        let walk = ignore::WalkBuilder::new(root.absolute(output)).standard_filters(false).build().flatten();
        let files = walk.filter(|entry| entry.file_type().is_some_and(|it| it.is_file()));
        let built_at = files.filter_map(|entry| modified(entry.path())).max();
        let compiled =
            |path: &FilePath| output.join(&format!("{}.js", names::stem(path.below(&sources).unwrap_or_default())));
        let is_source = |path: &&FilePath| is_built_from(path) || (names::is_test(path) && is_used(&compiled(path)));
        let mut newer =
            catalogue.files.range(sources.descendants()).filter(|it| modified(&root.absolute(it)) > built_at);
        let newer = newer.find(is_source)?;
        Some(format!("{output} is older than {newer}, so the tests that use it see an earlier build. Build it again"))
    };
    outputs.iter().filter(|it| root.absolute(it).is_dir() && is_used(it)).filter_map(warning).collect()
}
