//! What MSBuild's files say, read without their conditions: whatever may apply is taken to.

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::{Document, Node};

use crate::model::FilePath;

/// In a project's folder or above it, MSBuild imports these unasked.
const IMPORTED: [&str; 3] = ["Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props"];
/// These bear on a build from there too.
const SETTINGS: [&str; 7] = [
    "global.json",
    "nuget.config",
    "NuGet.config",
    "NuGet.Config",
    "Directory.Build.rsp",
    ".editorconfig",
    ".globalconfig",
];
/// Files that are compiled into a project and can name its types, although tctx cannot parse them.
const UNPARSED: [&str; 7] = [".razor", ".cshtml", ".xaml", ".axaml", ".feature", ".fs", ".vb"];
const FRAMEWORKS: [&str; 6] =
    ["microsoft.net.test.sdk", "xunit", "xunit.v3", "nunit", "mstest", "mstest.testframework"];
const MAX_IMPORTS: usize = 64;

/// By the place of their files.
#[derive(Debug, Default, PartialEq)]
pub struct Projects {
    pub all: Vec<Project>,
    by_folder: BTreeMap<FilePath, usize>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Project {
    pub file: FilePath,
    pub folder: FilePath,
    pub has_tests: bool,
    /// Itself and those that it refers to at any remove. Sorted.
    pub sees: Vec<usize>,
    /// Namespaces that are open in all its files.
    pub usings: Vec<String>,
    /// The files that say how it is built. Most are absent.
    pub settings: BTreeSet<FilePath>,
    /// What its items name outside its folder, as globs.
    pub borrowed: BTreeSet<String>,
    /// It compiles code that tctx does not see as part of it, or runs a generator of the workspace's own.
    pub is_opaque: bool,
    /// It refers to a project by a path that only MSBuild can work out.
    refers_to_any: bool,
    references: Vec<FilePath>,
}

pub fn is_project(path: &str) -> bool {
    [".csproj", ".fsproj", ".vbproj"].iter().any(|ending| path.ends_with(ending))
}

pub fn is_manifest(path: &FilePath) -> bool {
    is_project(path) || [".props", ".targets", ".projitems"].iter().any(|ending| path.ends_with(ending))
}

impl Projects {
    pub fn survey(files: &BTreeSet<FilePath>, read: &dyn Fn(&FilePath) -> Option<Vec<u8>>) -> Projects {
        let mut all: Vec<Project> =
            files.iter().filter(|it| is_project(it)).map(|it| Project::read(it, files, read)).collect();
        let numbers: BTreeMap<FilePath, usize> = all.iter().map(|it| it.file.clone()).zip(0..).collect();
        let direct = |project: &Project| match project.refers_to_any {
            true => (0..numbers.len()).collect(),
            false => project.references.iter().filter_map(|it| numbers.get(it).copied()).collect(),
        };
        let mut direct: Vec<Vec<usize>> = all.iter().map(direct).collect();
        // The files of a folder go to its first project, and any other there compiles them too.
        let by_folder: BTreeMap<FilePath, usize> =
            all.iter().map(|it| it.folder.clone()).zip(0..all.len()).rev().collect();
        all.iter().zip(&mut direct).for_each(|(project, direct)| direct.push(by_folder[&project.folder]));
        for (index, project) in all.iter_mut().enumerate() {
            let (mut sees, mut pending) = (BTreeSet::from([index]), vec![index]);
            while let Some(next) = pending.pop() {
                pending.extend(direct[next].iter().filter(|it| sees.insert(**it)));
            }
            project.sees = sees.into_iter().collect();
        }
        Projects { all, by_folder }
    }

    pub fn tested(&self) -> impl Iterator<Item = usize> {
        self.by_folder.values().copied().filter(|&it| self.all[it].has_tests && self.all[it].file.ends_with(".csproj"))
    }

    /// Nothing for a file outside any project, or among what one has built.
    pub fn owner(&self, path: &FilePath) -> Option<usize> {
        let index = path.ancestors().find_map(|folder| self.by_folder.get(&folder).copied())?;
        let rest = path.below(&self.all[index].folder)?;
        (!rest.starts_with("obj/") && !rest.starts_with("bin/")).then_some(index)
    }

    pub fn seen_by(&self, index: usize) -> impl Iterator<Item = &Project> + Clone {
        self.all[index].sees.iter().map(|&it| &self.all[it])
    }
}

impl Project {
    fn read(file: &FilePath, files: &BTreeSet<FilePath>, read: &dyn Fn(&FilePath) -> Option<Vec<u8>>) -> Project {
        let folder = file.parent().unwrap_or_default();
        let is_opaque = files.range(folder.descendants()).any(|it| UNPARSED.iter().any(|ending| it.ends_with(ending)));
        let mut project = Project { file: file.clone(), folder, is_opaque, ..Project::default() };
        let mut pending: Vec<FilePath> =
            file.ancestors().flat_map(|above| IMPORTED.map(|it| above.join(it))).chain([file.clone()]).collect();
        project.settings.extend(file.ancestors().flat_map(|above| SETTINGS.map(|it| above.join(it))));
        let mut imports = 0;
        while let Some(path) = pending.pop() {
            let Some(bytes) = project.settings.insert(path.clone()).then(|| read(&path)).flatten() else { continue };
            let text = String::from_utf8_lossy(&bytes);
            imports += 1;
            match Document::parse(&text) {
                Ok(document) if imports <= MAX_IMPORTS => {
                    document.descendants().for_each(|node| pending.extend(project.take(&path, node)));
                }
                // The build will say what is wrong with it, if it is run.
                _ => {
                    (project.is_opaque, project.refers_to_any, project.has_tests) =
                        (true, true, project.has_tests || project.is_named_like_tests())
                }
            }
        }
        project
    }

    fn is_named_like_tests(&self) -> bool {
        ["test", "spec"].iter().any(|word| self.file.name().to_lowercase().contains(word))
    }

    /// Returns the files that the node imports.
    fn take(&mut self, source: &FilePath, node: Node) -> Vec<FilePath> {
        let (tag, included) = (node.tag_name().name(), node.attribute("Include").unwrap_or_default());
        let is_for_tests = match tag {
            "Project" => node.attribute("Sdk").is_some_and(|it| it.starts_with("MSTest.Sdk")),
            "PackageReference" => FRAMEWORKS.contains(&&*included.to_lowercase()),
            "IsTestProject" => node.text().is_some_and(|it| it.trim().eq_ignore_ascii_case("true")),
            _ => false,
        };
        self.has_tests |= is_for_tests && (*source == self.file || self.is_named_like_tests());
        let is_item = node.parent_element().is_some_and(|it| it.has_tag_name("ItemGroup")) && !included.is_empty();
        match tag {
            "Import" => {
                let beside = source.parent().unwrap_or_default();
                return self.paths(source, &beside, node.attribute("Project").unwrap_or_default()).flatten().collect();
            }
            "Using" => self.usings.push(included.into()),
            "ProjectReference" => {
                let paths: Vec<_> = self.paths(source, &self.folder, included).collect();
                self.refers_to_any |= paths.iter().any(|it| it.as_ref().is_none_or(|it| it.contains('*')));
                self.references.extend(paths.into_iter().flatten());
                self.is_opaque |= node.attribute("OutputItemType") == Some("Analyzer");
            }
            "HintPath" | "RunSettingsFilePath" => self.borrow(source, node.text().unwrap_or_default()),
            _ if is_item && included.contains(['/', '\\', ')']) => {
                let is_foreign = |it: Option<FilePath>| it.is_none_or(|it| !it.is_within(&self.folder));
                self.is_opaque |= tag == "Compile" && self.paths(source, &self.folder, included).any(is_foreign);
                self.borrow(source, included);
            }
            _ => {}
        }
        Vec::new()
    }

    fn borrow(&mut self, source: &FilePath, text: &str) {
        let paths: Vec<FilePath> = self.paths(source, &self.folder, text).flatten().collect();
        let foreign = paths.into_iter().filter(|it| !it.is_within(&self.folder) || it.ends_with(".dll"));
        self.borrowed.extend(foreign.map(|it| globset::escape(&it).replace("[*]", "*")));
    }

    /// Nothing for one that holds a property, or leaves the root.
    fn paths(&self, source: &FilePath, start: &FilePath, text: &str) -> impl Iterator<Item = Option<FilePath>> + use<> {
        let path = |text: &str| {
            let text = text.trim().replace('\\', "/");
            let anchors = [
                ("$(MSBuildThisFileDirectory)", source.parent()?),
                ("$(MSBuildProjectDirectory)", self.folder.clone()),
            ];
            let anchored = anchors.into_iter().find_map(|(name, folder)| Some((folder, text.strip_prefix(name)?)));
            let (start, rest) = anchored.unwrap_or((start.clone(), &text));
            start.follow(rest).filter(|_| !rest.contains("$(") && !text.starts_with('/'))
        };
        text.split(';').filter(|it| !it.trim().is_empty()).map(path).collect::<Vec<_>>().into_iter()
    }
}
