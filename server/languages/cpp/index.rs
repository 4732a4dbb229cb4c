//! Which sources define each name, and which can act on a program without being named.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{Activity, TEST_MAIN, activity, has_tests};
use super::names;
use super::resolver::CppResolver;
use crate::graph::Files;
use crate::model::FilePath;
use crate::syntax::Reference;

#[derive(Default)]
pub struct Index {
    /// Only sources that are compiled by themselves.
    pub definers: FxHashMap<String, Vec<FilePath>>,
    /// The names for which the linker has a choice, and the classes with such a member.
    pub contested: FxHashSet<String>,
    /// The last part of each name that a header declares.
    pub declared: FxHashSet<String>,
    /// By project, sorted: the files that may run code as their program starts, if only through a header.
    pub active: BTreeMap<Option<FilePath>, Vec<FilePath>>,
    /// By project: those that most likely do, and hold no tests.
    pub registrars: BTreeMap<Option<FilePath>, Vec<FilePath>>,
}

impl Index {
    pub fn new(resolver: &CppResolver, files: &dyn Files) -> Index {
        let mut index = Index::default();
        let mut includers: FxHashMap<FilePath, Vec<FilePath>> = FxHashMap::default();
        let mut active = Vec::new();
        for path in
            files.below(&FilePath::root()).into_iter().filter(|it| names::is_source(it) && !names::is_cmake_s(it))
        {
            let Some(facts) = files.facts(&path) else { continue };
            let is_compiled = names::is_compiled(&path);
            for name in facts.exports.iter().filter(|_| is_compiled) {
                index.definers.entry(name.clone()).or_default().push(path.clone());
            }
            for reference in facts.scopes.iter().flat_map(|scope| &scope.references) {
                match reference {
                    Reference::Member(name) if !is_compiled => {
                        index.declared.extend(name.rsplit("::").next().map(Into::into))
                    }
                    Reference::Mock(name) => drop(index.contested.insert(name.clone())),
                    _ => {}
                }
            }
            for header in resolver.included(files, &path, &facts) {
                // Nothing is known of what such a file holds.
                active.extend((!names::is_source(&header)).then(|| path.clone()));
                includers.entry(header).or_default().push(path.clone());
            }
            let defines = |name: &str| facts.exports.iter().any(|it| it == name);
            let is_program = defines("main") && !defines(TEST_MAIN);
            let acts = defines(TEST_MAIN) || activity(&facts) == Activity::Likely;
            if acts && is_compiled && !is_program && !has_tests(&facts) {
                index.registrars.entry(resolver.project_of(&path).cloned()).or_default().push(path.clone());
            }
            active.extend((activity(&facts) != Activity::None || defines("main")).then_some(path));
        }

        let is_plain = |name: &str| !name.ends_with("::") && name != "main" && !name.contains("operator");
        let twice = index.definers.iter().filter(|(name, definers)| definers.len() > 1 && is_plain(name));
        index.contested.extend(twice.map(|(name, _)| name.clone()));
        let owners = index.contested.iter().filter_map(|name| Some(format!("{}::", name.rsplit_once("::")?.0)));
        index.contested.extend(owners.collect::<Vec<_>>());
        let mut seen: BTreeSet<FilePath> = active.iter().cloned().collect();
        while let Some(path) = active.pop() {
            active.extend(includers.remove(&path).into_iter().flatten().filter(|it| seen.insert(it.clone())));
        }
        for path in seen {
            index.active.entry(resolver.project_of(&path).cloned()).or_default().push(path);
        }
        index
    }
}
