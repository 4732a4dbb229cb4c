//! Finds Maven's reactors, and what each module inherits, depends on and compiles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashMap;

use super::MANIFEST;
use super::pom::{FOR_TESTS, Pom};
use crate::languages::jvm::layout::{Build, Dependency, Project, Read, Side, Tool, is_present, resolve};
use crate::model::FilePath;

pub const SUREFIRE: &str = "plugin:maven-surefire-plugin/";
/// Stands for the root in the value of `${basedir}`.
const ROOT: &str = "\u{1}";
/// Beside `.mvn`'s other files.
const SETTINGS: [&str; 4] = ["mvnw", ".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Surefire {
    pub includes: Vec<String>,
    pub excludes: Vec<String>,
    pub reports: Vec<FilePath>,
    /// The folders that the main and the test classes are compiled into.
    pub classes: [FilePath; 2],
    /// The pom says which `java` runs the tests.
    pub chooses_jvm: bool,
    /// The names of those that its poms set.
    pub properties: BTreeSet<String>,
    /// The first parent that is not in the workspace, by its path in a repository.
    pub outside_parent: Option<String>,
}

struct Poms<'a> {
    files: &'a BTreeSet<FilePath>,
    parsed: BTreeMap<FilePath, Pom>,
}

/// A module's pom and then its ancestors.
struct Lineage<'a> {
    folder: FilePath,
    poms: Vec<(&'a FilePath, &'a Pom)>,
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
        Build { tool: Tool::Maven, folder, projects, settings, is_special: false }
    }
}

impl Lineage<'_> {
    fn get(&self, path: &str) -> Option<&str> {
        self.poms.iter().find_map(|(_, pom)| pom.get(path))
    }

    fn all(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
        let values = self.poms.iter().flat_map(|(_, pom)| &pom.values);
        values.filter(move |(path, _)| is_wanted(path)).map(|(_, text)| self.expand(text))
    }

    /// What has no known value is left as it is.
    fn expand(&self, text: &str) -> String {
        static PROPERTY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([^}]+)\}").unwrap());
        let folder = |pom: Option<&(&FilePath, _)>| Some(format!("{ROOT}/{}", pom?.0.parent()?.as_str()));
        let value = |name: &str| match name.strip_prefix("project.").unwrap_or(name) {
            "basedir" => folder(self.poms.first()),
            "parent.basedir" => folder(self.poms.get(1)),
            "maven.multiModuleProjectDirectory" | "session.executionRootDirectory" => folder(self.poms.last()),
            "build.directory" => Some(self.get("build/directory").unwrap_or("${basedir}/target").into()),
            own => self.get(&format!("properties/{name}")).or_else(|| self.get(&own.replace('.', "/"))).map(Into::into),
        };
        let mut text = text.to_owned();
        // Properties may refer to one another in a circle.
        for _ in 0..8 {
            if text.len() < 4096 && text.contains("${") {
                let known = |found: &Captures| value(&found[1]).unwrap_or_else(|| found[0].into());
                text = PROPERTY.replace_all(&text, known).into_owned();
            }
        }
        text
    }

    fn path(&self, text: &str) -> Option<FilePath> {
        let text = Some(text).filter(|text| !text.is_empty() && !text.contains("${"))?;
        match text.strip_prefix(ROOT) {
            Some(rest) => resolve(&FilePath::root(), rest.trim_start_matches('/')),
            None => resolve(&self.folder, text),
        }
    }

    fn paths(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<FilePath> {
        self.all(is_wanted).filter_map(|text| self.path(&text)).collect()
    }

    fn project(&self, files: &BTreeSet<FilePath>) -> Project {
        let one = |key: &str, usual: FilePath| self.paths(|it| it == key).into_iter().next().unwrap_or(usual);
        let output = one("build/directory", self.folder.join("target"));
        let mut sides = ["src/main", "src/test"].map(|folder| Side::usual(&self.folder.join(folder)));
        sides[0].roots.extend(self.paths(|it| it == "build/sourceDirectory"));
        sides[1].roots.extend(self.paths(|it| it == "build/testSourceDirectory"));
        let is_added =
            |it: &str| ["/sources/source", "/sourceDir", "/compileSourceRoot"].iter().any(|end| it.ends_with(end));
        let for_tests = self.paths(|it| is_added(it) && it.contains(FOR_TESTS));
        for added in self.paths(is_added).into_iter().filter(|it| !it.is_within(&output)) {
            let is_known = sides.iter().flat_map(|side| &side.roots).any(|root| added.is_within(root));
            let is_test = added
                .below(&self.folder)
                .unwrap_or(&added)
                .split('/')
                .any(|it| it == "it" || it.to_lowercase().contains("test"));
            sides[usize::from(is_test || for_tests.contains(&added))].roots.extend((!is_known).then_some(added));
        }
        let mut inputs = Vec::new();
        for (side, key) in
            ["build/resources/resource/directory", "build/testResources/testResource/directory"].iter().enumerate()
        {
            // Only some of the files are taken from a folder that holds other things.
            let holds_code = |it: &FilePath| {
                it.name() == "java"
                    || it.name() == "kotlin"
                    || sides.iter().flat_map(|side| &side.roots).any(|root| root.is_within(it))
            };
            let (mixed, own): (Vec<_>, Vec<_>) = self.paths(|it| it == *key).into_iter().partition(holds_code);
            sides[side].resources.extend(own.into_iter().filter(|it| !it.is_within(&output)));
            let names: Vec<String> = self.all(|it| it == key.replace("directory", "includes/include")).collect();
            inputs.extend(mixed.iter().flat_map(|folder| names.iter().filter_map(|name| resolve(folder, name))));
        }
        inputs.extend(
            self.paths(|it| it.starts_with("plugin:") && it.contains("/configuration/") && !is_for_reports(it)),
        );
        inputs.extend(self.paths(|it| it == "build/filters/filter" || it.ends_with("/systemPath")));
        inputs.push(self.folder.join("lombok.config"));
        let folders: Vec<&FilePath> = sides.iter().flat_map(Side::folders).collect();
        inputs.retain(|it| {
            is_present(files, it) && !it.is_within(&output) && !folders.iter().any(|own| own.is_within(it))
        });
        inputs.sort();
        inputs.dedup();

        let setting = |end: &'static str| self.all(move |it| it.starts_with(SUREFIRE) && it.ends_with(end));
        let surefire = Surefire {
            includes: setting("/includes/include").collect(),
            excludes: setting("/excludes/exclude").collect(),
            reports: setting("/reportsDirectory")
                .filter_map(|it| self.path(&it))
                .chain([output.join("surefire-reports")])
                .collect(),
            classes: [
                one("build/outputDirectory", output.join("classes")),
                one("build/testOutputDirectory", output.join("test-classes")),
            ],
            chooses_jvm: self.all(|it| it.contains("oolchain") || it == "properties/jvm").next().is_some(),
            properties: self
                .poms
                .iter()
                .flat_map(|(_, pom)| &pom.values)
                .filter_map(|(path, _)| Some(path.strip_prefix("properties/")?.into()))
                .collect(),
            outside_parent: self.poms.last().and_then(|(_, oldest)| oldest.parent_in_repository()),
        };
        let mut processors = self.all(|it| it.contains("/annotationProcessorPath") && it.ends_with("/artifactId"));
        Project {
            name: self.expand(self.poms[0].1.get("artifactId").unwrap_or_default()),
            folder: self.folder.clone(),
            manifests: self.poms.iter().map(|(path, _)| (*path).clone()).collect(),
            has_processors: processors.any(|it| !["lombok", "error_prone_core", "nullaway"].contains(&&*it)),
            dependencies: Vec::new(),
            output,
            sides,
            inputs,
            surefire,
        }
    }
}

/// These plugins name files that they check or describe, which no test reads.
fn is_for_reports(path: &str) -> bool {
    let plugin = path.split('/').next().unwrap_or_default();
    let names =
        "checkstyle spotless spotbugs findbugs pmd license -rat- javadoc -site- changes assembly release -clean-";
    names.split(' ').any(|name| plugin.contains(name))
}
