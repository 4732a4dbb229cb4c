//! The builds of a workspace as their manifests describe them: which file belongs to which source set, and who sees it.

use std::collections::{BTreeMap, BTreeSet};

use super::analysis::Dialect;
use super::{gradle, maven};
use crate::model::{FilePath, Root};

/// The source set of the files that no build compiles. They see only one another.
pub const LOOSE: usize = 0;

pub type Read<'a> = &'a dyn Fn(&FilePath) -> Option<Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Maven,
    Gradle,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Build {
    pub tool: Tool,
    pub folder: FilePath,
    pub projects: Vec<Project>,
    /// The files that can change how any of the projects is built. Some may be absent.
    pub settings: BTreeSet<FilePath>,
    /// It needs more than a JDK, or the reactor around it leaves it out. So it is built only on request.
    pub is_special: bool,
}

/// A Maven module or a Gradle project.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Project {
    /// The artifact's id, or Gradle's path.
    pub name: String,
    pub folder: FilePath,
    /// The files that change how this one is built.
    pub manifests: Vec<FilePath>,
    pub output: FilePath,
    /// The main one, and that of the tests.
    pub sides: [Side; 2],
    pub dependencies: Vec<Dependency>,
    /// Other files and folders that its manifests name, such as a generator's input.
    pub inputs: Vec<FilePath>,
    /// What its scripts may read, present or not: from the root or absolute, with `*` for a computed part.
    pub consulted: BTreeSet<String>,
    /// A script that reads a path which it does not spell out.
    pub reads_unspelled: Option<FilePath>,
    /// The paths whose presence turns a profile on or off: from the root, absolute, or from `~`.
    pub switches: BTreeSet<String>,
    pub has_processors: bool,
    pub surefire: maven::Surefire,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Side {
    /// All that is below these belongs to it.
    pub roots: Vec<FilePath>,
    /// Nothing below these is compiled.
    pub resources: Vec<FilePath>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Dependency {
    pub project: usize,
    pub is_for_tests: bool,
    /// It takes the other project's test classes too.
    pub takes_tests: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Set {
    pub build: usize,
    pub project: usize,
    pub is_test: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Sources(usize),
    Resources(usize),
    Output,
    /// In a project's folder, and in none of its source sets. With its main set.
    Beside(usize),
    Nowhere,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub builds: Vec<Build>,
    /// The main set of a project is followed by that of its tests.
    pub sets: Vec<Option<Set>>,
    /// For each set, those on its class path, itself included. Sorted.
    pub sees: Vec<Vec<usize>>,
    places: BTreeMap<FilePath, Place>,
}

impl Tool {
    /// The project's own script, and the installed program.
    pub fn programs(self) -> (&'static str, &'static str) {
        match self {
            Tool::Maven => ("mvnw", "mvn"),
            Tool::Gradle => ("gradlew", "gradle"),
        }
    }
}

impl Project {
    /// The name by which a class loader knows a file of the output.
    pub fn class_path_of<'a>(&self, built: &'a FilePath) -> Option<&'a str> {
        let by_maven = self.surefire.classes.iter().filter(|it| !it.is_empty()).find_map(|it| built.below(it));
        by_maven.or_else(|| match built.below(&self.output)?.split_once('/')? {
            ("classes", rest) => rest.splitn(3, '/').nth(2),
            ("resources", rest) => Some(rest.split_once('/')?.1),
            _ => None,
        })
    }
}

impl Side {
    pub fn usual(folder: &FilePath) -> Side {
        Side { roots: vec![folder.clone()], resources: vec![folder.join("resources")] }
    }

    pub fn folders(&self) -> impl Iterator<Item = &FilePath> {
        self.roots.iter().chain(&self.resources)
    }
}

impl Layout {
    pub fn survey(files: &BTreeSet<FilePath>, read: Read) -> Layout {
        let mut builds = maven::builds(files, read);
        let with_maven: BTreeSet<FilePath> = builds.iter().map(|build| build.folder.clone()).collect();
        builds.extend(gradle::builds(files, read).into_iter().filter(|build| !with_maven.contains(&build.folder)));

        let mut layout = Layout { sets: vec![None], sees: vec![vec![LOOSE]], ..Layout::default() };
        for (number, build) in builds.iter().enumerate() {
            layout.add(number, build);
        }
        for set in 0..layout.sets.len() {
            let (mut seen, mut pending) = (BTreeSet::from([set]), vec![set]);
            while let Some(next) = pending.pop() {
                pending.extend(layout.sees[next].iter().filter(|&&other| seen.insert(other)));
            }
            layout.sees[set] = seen.into_iter().collect();
        }
        Layout { builds, ..layout }
    }

    fn add(&mut self, number: usize, build: &Build) {
        let first = self.sets.len();
        for (index, project) in build.projects.iter().enumerate() {
            let main = self.sets.len();
            self.places.entry(project.folder.clone()).or_insert(Place::Beside(main));
            self.places.entry(project.output.clone()).or_insert(Place::Output);
            for (side, is_test) in project.sides.iter().zip([false, true]) {
                let (set, mut sees) = (self.sets.len(), vec![main]);
                let dependencies = project.dependencies.iter().filter(|it| is_test || !it.is_for_tests);
                sees.extend(dependencies.map(|it| first + 2 * it.project + usize::from(it.takes_tests)));
                let roots = side.roots.iter().map(|folder| (folder, Place::Sources(set)));
                for (folder, place) in roots.chain(side.resources.iter().map(|it| (it, Place::Resources(set)))) {
                    match self.places.get(folder) {
                        // Two sets share the folder.
                        Some(Place::Sources(other) | Place::Resources(other)) => sees.push(*other),
                        _ => drop(self.places.insert(folder.clone(), place)),
                    }
                }
                self.sets.push(Some(Set { build: number, project: index, is_test }));
                self.sees.push(sees);
            }
        }
    }

    pub fn place(&self, path: &FilePath) -> Place {
        if self.places.is_empty() {
            return Place::Nowhere;
        }
        let mut around = std::iter::once(path.clone()).chain(path.ancestors());
        around.find_map(|folder| self.places.get(&folder).copied()).unwrap_or(Place::Nowhere)
    }

    pub fn project(&self, set: usize) -> Option<&Project> {
        self.sets[set].map(|set| &self.builds[set.build].projects[set.project])
    }

    pub fn is_test(&self, set: usize) -> bool {
        self.sets[set].is_some_and(|set| set.is_test)
    }

    pub fn side(&self, set: usize) -> Option<&Side> {
        Some(&self.project(set)?.sides[usize::from(self.is_test(set))])
    }

    pub fn sets_of(&self, build: usize) -> impl Iterator<Item = usize> {
        (0..self.sets.len()).filter(move |&set| self.sets[set].is_some_and(|it| it.build == build))
    }

    /// The set of a file that may hold test classes.
    pub fn test_number(&self, path: &FilePath) -> Option<usize> {
        let Some(Place::Sources(set)) = is_code(path).then(|| self.place(path)) else { return None };
        self.sets[set]?.is_test.then_some(set)
    }

    pub fn test_set(&self, path: &FilePath) -> Option<Set> {
        self.sets[self.test_number(path)?]
    }
}

/// Source in a language of the JVM, whether or not tctx can parse it.
pub fn is_code(path: &str) -> bool {
    Dialect::of(path).is_some() || [".groovy", ".scala", ".aj", ".clj"].iter().any(|ending| path.ends_with(ending))
}

/// What a relative path means in a folder. Nothing if it leaves the root.
pub fn resolve(folder: &FilePath, relative: &str) -> Option<FilePath> {
    let path = Root::new("/\0".as_ref()).key(std::path::Path::new(folder.as_str()).join(relative));
    (!path.is_outside()).then_some(path)
}

/// Whether the path is one of the files, or a folder with some.
pub fn is_present(files: &BTreeSet<FilePath>, path: &FilePath) -> bool {
    files.contains(path) || files.range(path.descendants()).next().is_some()
}
