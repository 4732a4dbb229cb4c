//! What a module compiles and how it is tested, going by its pom and those of its parents in the workspace.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::pom::{FOR_TESTS, Pom};
use crate::languages::jvm::layout::{Project, Side, is_present, resolve};
use crate::model::FilePath;

pub const SUREFIRE: &str = "plugin:maven-surefire-plugin/";
/// Stands for the root in the value of `${basedir}`.
const ROOT: &str = "\u{1}";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Surefire {
    pub includes: Vec<String>,
    pub excludes: Vec<String>,
    pub reports: Vec<FilePath>,
    /// The folders that the main and the test classes are compiled into.
    pub classes: [FilePath; 2],
    /// The pom says which `java` runs the tests.
    pub chooses_jvm: bool,
    /// No pom mentions Surefire, so it may be one from before `excludesFile`.
    pub is_default: bool,
    /// The names of those that its poms set.
    pub properties: BTreeSet<String>,
    /// The first parent that is not in the workspace, by its path in a repository.
    pub outside_parent: Option<String>,
}

/// A module's pom and then its ancestors.
pub struct Lineage<'a> {
    pub folder: FilePath,
    pub poms: Vec<(&'a FilePath, &'a Pom)>,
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
    pub fn expand(&self, text: &str) -> String {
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

    pub fn project(&self, files: &BTreeSet<FilePath>) -> Project {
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
        inputs.extend(self.paths(|it| {
            it.starts_with("plugin:") && it.contains("/configuration/") && !is_for_reports(it) && !is_added(it)
        }));
        inputs.extend(self.paths(|it| it == "build/filters/filter" || it.ends_with("/systemPath")));
        inputs.push(self.folder.join("lombok.config"));
        let folders: Vec<&FilePath> = sides.iter().flat_map(Side::folders).collect();
        inputs.retain(|it| {
            is_present(files, it) && !it.is_within(&output) && !folders.iter().any(|own| own.is_within(it))
        });
        // The graph has these.
        inputs.retain(|it| !(matches!(it.name(), "java" | "kotlin") && folders.iter().any(|own| it.is_within(own))));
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
            is_default: self.all(|it| it.starts_with(SUREFIRE)).next().is_none()
                && self.poms.last().is_some_and(|it| it.1.get("parent/artifactId").is_none()),
            outside_parent: self.poms.last().and_then(|(_, oldest)| oldest.parent_in_repository()),
        };
        let mut processors = self.all(|it| it.contains("/annotationProcessorPath") && it.ends_with("/artifactId"));
        Project {
            name: self.expand(self.poms[0].1.get("artifactId").unwrap_or_default()),
            folder: self.folder.clone(),
            manifests: self.poms.iter().map(|(path, _)| (*path).clone()).collect(),
            has_processors: processors.any(|it| !["lombok", "error_prone_core", "nullaway"].contains(&&*it)),
            switches: self.switches(&output),
            output,
            sides,
            inputs,
            surefire,
            ..Project::default()
        }
    }

    fn switches(&self, output: &FilePath) -> BTreeSet<String> {
        let texts = self.all(|it| it == "activation/file/exists" || it == "activation/file/missing");
        let path = |text: String| match (self.path(&text), text.strip_prefix(ROOT)) {
            (Some(path), _) => (!path.is_within(output)).then(|| path.as_str().into()),
            (_, Some(rest)) => Some(rest.trim_start_matches('/').into()),
            _ if text.starts_with(['/', '$']) => Some(text.replace("${user.home}", "~")),
            _ => Some(format!("./{}/{text}", self.folder.as_str())),
        };
        texts.filter(|it| !it.is_empty()).filter_map(path).collect()
    }
}

/// These plugins name files that they check or describe, which no test reads.
fn is_for_reports(path: &str) -> bool {
    let plugin = path.split('/').next().unwrap_or_default();
    let names =
        "checkstyle spotless spotbugs findbugs pmd license -rat- javadoc -site- changes assembly release -clean-";
    names.split(' ').any(|name| plugin.contains(name))
}
