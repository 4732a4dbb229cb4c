//! The files that are not compiled: which source names which, and which no source names.

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{may_name_file, references};
use super::layout::{Layout, Place, is_code, resolve};
use crate::graph::Files;
use crate::languages::types::Source;
use crate::model::FilePath;
use crate::syntax::{Anchor, Location, Reference};

/// Libraries look for files whose names begin like this, whether or not some class names them too.
const CONVENTIONAL: [&str; 9] = [
    "application",
    "bootstrap",
    "junit-platform",
    "log4j",
    "logback",
    "logging",
    "reference.",
    "simplelogger",
    "testng",
];

#[derive(Default)]
pub struct Assets {
    /// For each source, the files that its strings name.
    pub named: Vec<Vec<FilePath>>,
    /// For each source, whether a string looks like the name of some other file, which may be an ignored one.
    pub names_others: Vec<bool>,
    /// For each source set, all that it holds and does not compile.
    pub all: Vec<Vec<FilePath>>,
    /// Those of them that may act on any test.
    pub ambient: Vec<Vec<FilePath>>,
}

struct Finder<'a> {
    layout: &'a Layout,
    files: &'a dyn Files,
    by_name: FxHashMap<&'a str, Vec<&'a FilePath>>,
}

impl Assets {
    /// `others` are the files of the workspace that are no JVM source and no build's output.
    pub fn new(layout: &Layout, files: &dyn Files, sources: &[Source], others: &[FilePath]) -> Assets {
        let mut finder = Finder { layout, files, by_name: FxHashMap::default() };
        others.iter().for_each(|path| finder.by_name.entry(path.name()).or_default().push(path));
        let named_by = |source: &Source| {
            let locations = references(&source.facts).iter().filter_map(|it| match it {
                Reference::Data(location) => Some(location),
                _ => None,
            });
            let found: Vec<Vec<FilePath>> = locations.clone().map(|location| finder.find(source, location)).collect();
            let is_file = |it: &Location| it.anchor == Anchor::WorkingFolder || may_name_file(&it.glob);
            (found.concat(), locations.zip(&found).any(|(location, files)| files.is_empty() && is_file(location)))
        };
        let (named, names_others): (Vec<Vec<FilePath>>, _) = sources.iter().map(named_by).unzip();

        let is_named: FxHashSet<&FilePath> = named.iter().flatten().collect();
        let (mut all, mut ambient) = (vec![Vec::new(); layout.sets.len()], vec![Vec::new(); layout.sets.len()]);
        for path in others {
            let (Place::Sources(set) | Place::Resources(set)) = layout.place(path) else { continue };
            let is_conventional =
                path.contains("META-INF/") || CONVENTIONAL.iter().any(|it| path.name().starts_with(it));
            let is_compiled = (is_code(path) || is_schema(path)) && layout.place(path) == Place::Sources(set);
            let is_ambient = is_conventional || is_compiled || !is_named.contains(path);
            ambient[set].extend(is_ambient.then(|| path.clone()));
            all[set].push(path.clone());
        }
        Assets { named, names_others, all, ambient }
    }
}

/// Code is generated from it, and only the users of that code depend on it.
pub fn is_schema(path: &str) -> bool {
    path.ends_with(".proto")
}

impl Finder<'_> {
    fn find(&self, source: &Source, location: &Location) -> Vec<FilePath> {
        let parts: Vec<&str> = location.glob.split('/').filter(|it| !matches!(*it, "" | "." | "..")).collect();
        let (tail, sees) = (parts.join("/"), &self.layout.sees[source.module]);
        let is_near = |path: &FilePath| match self.layout.place(path) {
            Place::Sources(set) | Place::Resources(set) => sees.binary_search(&set).is_ok(),
            Place::Beside(set) => parts.len() > 1 || sees.binary_search(&set).is_ok(),
            _ => parts.len() > 1 || self.layout.sets[source.module].is_none(),
        };
        let ends_so = |path: &FilePath| path.strip_suffix(&tail).is_some_and(|it| it.is_empty() || it.ends_with('/'));
        let alike = parts.last().and_then(|name| self.by_name.get(name)).into_iter().flatten();
        let mut found: Vec<FilePath> = alike.filter(|it| ends_so(it) && is_near(it)).map(|&it| it.clone()).collect();

        if location.anchor == Anchor::WorkingFolder {
            let projects = || sees.iter().filter_map(|&set| self.layout.project(set));
            let package = source.facts.package.replace('.', "/");
            let resources = projects().flat_map(|it| &it.sides).flat_map(|side| &side.resources);
            let folders =
                resources.flat_map(|it| [it.clone(), it.join(&package)]).chain(projects().map(|it| it.folder.clone()));
            for path in folders.filter_map(|folder| resolve(&folder, location.glob.trim_start_matches('/'))) {
                found.extend(self.files.is_file(&path).then(|| path.clone()));
                found.extend(self.files.is_folder(&path).then(|| self.files.below(&path)).into_iter().flatten());
            }
            found.retain(|path| self.layout.place(path) != Place::Output);
        }
        found.sort();
        found.dedup();
        found
    }
}
