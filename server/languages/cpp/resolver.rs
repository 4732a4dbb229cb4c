//! Links a source to the headers that it includes, and to the sources that define what it declares.
//!
//! The object files tell exactly which definitions a test uses, so a link to one is only a guess for `affected`. It is
//! part of a footprint where a new definition could take the place of another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::analysis::{STARTING, has_tests};
use super::database::Database;
use super::index::Index;
use super::names::{self, MANIFEST};
use super::project::project_of;
use crate::graph::calls::{Calls, Edge, End, Step};
use crate::graph::{Files, Link, Resolver, Summary, Via};
use crate::model::FilePath;
use crate::syntax::symbols::Kind;
use crate::syntax::{Facts, Reference, Unknown, Word};

const NAME: &str = "c++";

#[derive(Debug, Default, PartialEq)]
pub struct CppResolver {
    pub projects: BTreeMap<FilePath, Option<Arc<Database>>>,
    /// The root's own, for sources in no CMake project.
    pub database: Option<Arc<Database>>,
}

impl Resolver for CppResolver {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summarise(&self, files: &dyn Files) -> Option<Summary> {
        Some(Arc::new(Index::new(self, files)))
    }

    fn links(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<Link> {
        let Some(index) = index(files).filter(|_| !names::is_cmake_s(path)) else { return Vec::new() };
        let mut links = Vec::new();
        let mut link = |all: Vec<FilePath>, via| {
            links.extend(all.into_iter().filter(|to| to != path).map(|to| Link { from: 0, to, to_scope: 0, via }))
        };
        link(self.included(files, path, facts), Via::Import);
        let own: BTreeSet<&str> = facts.exports.iter().filter_map(|name| name.rsplit("::").next()).collect();
        let definers = |name: &str| self.nearest(path, index.definers.get(name).cloned().unwrap_or_default());
        for reference in facts.scopes.iter().flat_map(|scope| &scope.references) {
            match reference {
                Reference::Member(name) if let Some(called) = name.strip_suffix("()") => {
                    let is_known = own.contains(called) || called == "main" || index.declared.contains(called);
                    link(if is_known { Vec::new() } else { definers(called) }, Via::Import);
                }
                Reference::Member(name) if !index.contested.contains(name) => link(definers(name), Via::Guess),
                Reference::Member(name) | Reference::Mock(name) => link(definers(name), Via::Import),
                Reference::Data(location) => link(self.nearest(path, ending_in(files, &location.glob)), Via::Data),
                Reference::Unknown(Unknown::Import) => {
                    let mut all = files.below(&self.project_of(path).cloned().or(path.parent()).unwrap_or_default());
                    all.retain(|it| names::is_source(it) && !files.facts(it).is_some_and(|facts| has_tests(&facts)));
                    link(all, Via::Guess);
                }
                _ => {}
            }
        }
        if !names::is_compiled(path) {
            link(self.namesakes(files, path), Via::Guess);
        }
        if has_tests(facts) {
            link(index.registrars.get(&self.project_of(path).cloned()).cloned().unwrap_or_default(), Via::Guess);
        }
        links.sort();
        links.dedup_by(|later, first| later.to == first.to);
        links
    }

    /// A name is whole without its file.
    fn module_names(&self, _files: &dyn Files, path: &FilePath) -> Vec<String> {
        vec![path.to_string(), String::new()]
    }

    /// Without types, a call is taken to mean any function or class of that name.
    fn add_calls(&self, files: &dyn Files, path: &FilePath, links: &[Link], calls: &mut Calls) {
        let Some(names) = files.names(path) else { return };
        let mut add = |from, to, step| calls.edges.push(Edge { from, to, step, through: None });
        for (definition, index) in names.definitions.iter().zip(0..) {
            let own = || End::Definition((path.clone(), index));
            if matches!(definition.kind, Kind::Function | Kind::Class) {
                add(End::Member(Word::of(&definition.name)), own(), Step::Now);
            }
            for &(mention, _) in &definition.mentions {
                add(own(), End::Member(Word::of(names.paths[mention as usize].trim_start_matches('.'))), Step::Now);
            }
        }
        for link in links.iter().filter(|link| link.via != Via::Data) {
            calls.add((path.clone(), 0), (link.to.clone(), 0), Step::Import);
        }
    }
}

impl CppResolver {
    pub fn project_of(&self, path: &FilePath) -> Option<&FilePath> {
        project_of(&self.projects, path)
    }

    /// The files of the workspace that a source's includes can mean.
    pub fn included(&self, files: &dyn Files, path: &FilePath, facts: &Facts) -> Vec<FilePath> {
        let own = self.project_of(path).and_then(|project| self.projects[project].as_ref());
        let database = own.or(self.database.as_ref());
        let search = database.and_then(|database| database.searches.get(path));
        let mut found: Vec<FilePath> = search.map(|search| search.forced.clone()).unwrap_or_default();
        found.retain(|header| files.is_file(header));
        for reference in facts.scopes.iter().flat_map(|scope| &scope.references) {
            let Reference::Import { module, .. } = reference else { continue };
            let (is_quoted, name) = (module.starts_with('"'), module.get(1..).unwrap_or_default());
            let within = |folder: &FilePath| joined(folder, name).filter(|it| it != path && files.is_file(it));
            let before = found.len();
            match (path.parent().as_ref().filter(|_| is_quoted).and_then(within), search, database) {
                (Some(beside), ..) => found.push(beside),
                (_, Some(search), _) => found.extend(search.lists.iter().filter_map(|it| it.iter().find_map(within))),
                (_, _, Some(database)) => found.extend(database.all.iter().filter_map(within)),
                _ => {}
            }
            // The database may be older than the project's settings.
            if found.len() == before && (search.is_none() || is_quoted || name.contains('.')) {
                found.extend(
                    self.nearest(path, ending_in(files, name.trim_start_matches("../").trim_start_matches("./"))),
                );
            }
        }
        found
    }

    /// Those in the same project, if there are any.
    fn nearest(&self, from: &FilePath, mut all: Vec<FilePath>) -> Vec<FilePath> {
        let project = self.project_of(from);
        if all.len() > 1 && all.iter().any(|it| self.project_of(it) == project) {
            all.retain(|it| self.project_of(it) == project);
        }
        all
    }

    /// The sources that are named after a header and include it. Macros may hide what they define.
    fn namesakes(&self, files: &dyn Files, header: &FilePath) -> Vec<FilePath> {
        let named = names::COMPILED.iter().flat_map(|ending| files.named(&format!("{}.{ending}", names::stem(header))));
        let includes = |source: &FilePath| {
            files.facts(source).is_none_or(|it| !has_tests(&it) && self.included(files, source, &it).contains(header))
        };
        self.nearest(header, named.filter(includes).collect())
    }
}

/// Links a project's `CMakeLists.txt` to the sources that may act as a program starts. Every test depends on those
/// links, though not on where they lead, so a source that begins to act is noticed.
#[derive(Debug)]
pub struct ManifestResolver;

impl Resolver for ManifestResolver {
    fn name(&self) -> &'static str {
        MANIFEST
    }

    fn links(&self, files: &dyn Files, path: &FilePath, _facts: &Facts) -> Vec<Link> {
        let active = index(files).and_then(|index| index.active.get(&path.parent()).cloned()).unwrap_or_default();
        active.into_iter().map(|to| Link { from: STARTING, to, to_scope: STARTING, via: Via::Import }).collect()
    }
}

pub fn index(files: &dyn Files) -> Option<Arc<Index>> {
    files.summary(NAME)?.downcast().ok()
}

fn ending_in(files: &dyn Files, suffix: &str) -> Vec<FilePath> {
    let mut found = files.named(suffix.rsplit('/').next().unwrap_or(suffix));
    found.retain(|path| path.strip_suffix(suffix).is_some_and(|rest| rest.is_empty() || rest.ends_with('/')));
    found
}

/// Nothing if it leaves the root.
fn joined(folder: &FilePath, relative: &str) -> Option<FilePath> {
    relative.split('/').try_fold(folder.clone(), |path, name| match name {
        "." => Some(path),
        ".." => path.parent(),
        _ => Some(path.join(name)),
    })
}
