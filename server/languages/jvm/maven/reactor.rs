//! Finds Maven's reactors, and the modules that each module depends on.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::MANIFEST;
use super::lineage::Lineage;
use super::pom::Pom;
use crate::languages::jvm::layout::{Build, Dependency, Project, Read, Tool, resolve};
use crate::model::FilePath;

/// Beside `.mvn`'s other files.
const SETTINGS: [&str; 4] = ["mvnw", ".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml"];

struct Poms<'a> {
    files: &'a BTreeSet<FilePath>,
    parsed: BTreeMap<FilePath, Pom>,
}

pub fn builds(files: &BTreeSet<FilePath>, read: Read) -> Vec<Build> {
    let mut pending: Vec<FilePath> = files.iter().filter(|path| path.name() == MANIFEST).cloned().collect();
    let (tops, mut poms) = (pending.clone(), Poms { files, parsed: BTreeMap::new() });
    while let Some(path) = pending.pop() {
        if !poms.parsed.contains_key(&path) {
            let pom = read(&path).and_then(|bytes| Pom::parse(&bytes)).unwrap_or_default();
            pending.extend(poms.modules(&path, &pom).into_iter().chain(poms.parent_path(&path, &pom)));
            poms.parsed.insert(path, pom);
        }
    }
    let inner: BTreeSet<FilePath> = poms.parsed.iter().flat_map(|(path, pom)| poms.modules(path, pom)).collect();
    tops.iter().filter(|path| !inner.contains(*path)).map(|path| poms.build(path)).collect()
}

impl Poms<'_> {
    /// A folder stands for its pom.
    fn named(&self, from: &FilePath, relative: &str) -> Option<FilePath> {
        let path = resolve(&from.parent()?, relative)?;
        [path.join(MANIFEST), path].into_iter().find(|path| self.files.contains(path))
    }

    fn modules(&self, path: &FilePath, pom: &Pom) -> Vec<FilePath> {
        let named = pom.values.iter().filter(|(key, _)| key == "modules/module" || key == "subprojects/subproject");
        named.filter_map(|(_, text)| self.named(path, text)).filter(|module| module != path).collect()
    }

    fn parent_path(&self, path: &FilePath, pom: &Pom) -> Option<FilePath> {
        pom.get("parent/artifactId")?;
        self.named(path, pom.get("parent/relativePath").unwrap_or(".."))
    }

    fn lineage<'a>(&'a self, path: &FilePath, by_artifact: &FxHashMap<&str, &FilePath>) -> Lineage<'a> {
        let mut poms: Vec<(&FilePath, &Pom)> = self.parsed.get_key_value(path).into_iter().collect();
        while let Some((path, pom, wanted)) =
            poms.last().and_then(|it| Some((it.0, it.1, it.1.get("parent/artifactId")?)))
        {
            let near = self.parent_path(path, pom).filter(|it| self.parsed[it].get("artifactId") == Some(wanted));
            let parent =
                near.as_ref().or(by_artifact.get(wanted).copied()).and_then(|it| self.parsed.get_key_value(it));
            match parent.filter(|(parent, _)| poms.iter().all(|(known, _)| known != parent)) {
                Some(parent) => poms.push(parent),
                None => break,
            }
        }
        Lineage { folder: path.parent().unwrap_or_default(), poms }
    }

    fn build(&self, top: &FilePath) -> Build {
        let (mut paths, mut seen, mut next) = (vec![top.clone()], BTreeSet::from([top.clone()]), 0);
        while let Some(path) = paths.get(next) {
            let modules = self.modules(path, &self.parsed[path]);
            paths.extend(modules.into_iter().filter(|it| seen.insert(it.clone())));
            next += 1;
        }
        let by_artifact = paths.iter().filter_map(|path| Some((self.parsed[path].get("artifactId")?, path))).collect();
        let lineages: Vec<Lineage> = paths.iter().map(|path| self.lineage(path, &by_artifact)).collect();
        let mut projects: Vec<Project> = lineages.iter().map(|lineage| lineage.project(self.files)).collect();

        let mut numbers: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        projects.iter().zip(0..).for_each(|(it, number)| numbers.entry(it.name.clone()).or_default().push(number));
        for (own, (project, lineage)) in projects.iter_mut().zip(&lineages).enumerate() {
            for wanted in lineage.poms.iter().flat_map(|(_, pom)| &pom.dependencies) {
                let artifact = lineage.expand(&wanted.artifact);
                // A property that tctx cannot see may name any module.
                let all = artifact.contains("${").then(|| (0..lineages.len()).collect());
                let found = numbers.get(&artifact).cloned().or(all).unwrap_or_default();
                project.has_processors |= wanted.is_tool && numbers.contains_key(&artifact) && artifact != project.name;
                let (is_for_tests, takes_tests) = (wanted.scope == "test", wanted.is_test_jar);
                let others = found.into_iter().filter(|&other| other != own);
                project.dependencies.extend(others.map(|project| Dependency { project, is_for_tests, takes_tests }));
            }
        }

        let folder = top.parent().unwrap_or_default();
        let mut settings = BTreeSet::from([top.clone()]);
        for above in top.ancestors() {
            settings.extend(SETTINGS.iter().chain(&["lombok.config"]).map(|name| above.join(name)));
            settings.extend(self.files.range(above.join(".mvn").descendants()).cloned());
        }
        // A module's dependencies can take their versions from a sibling's list.
        let is_imported = |it: &&Lineage| {
            it.poms[0].1.get("packaging") == Some("pom") && it.poms[0].1.get("modules/module").is_none()
        };
        settings.extend(lineages.iter().filter(is_imported).map(|it| it.poms[0].0.clone()));
        let is_left_out = lineages[0].poms[1..].iter().any(|(path, pom)| {
            pom.get("modules/module").is_some() && path.parent().is_some_and(|above| folder.is_within(&above))
        });
        Build { tool: Tool::Maven, folder, projects, settings, is_special: is_left_out }
    }
}
