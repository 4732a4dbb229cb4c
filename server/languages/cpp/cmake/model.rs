//! A configured project, as CMake's file API describes it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::flags::Flags;
use crate::model::read_file;

const API: &str = ".cmake/api/v1";
const QUERIES: [&str; 3] = ["codemodel-v2", "cmakeFiles-v1", "toolchains-v1"];

pub struct Model {
    /// The first, where the generator has several.
    pub configuration: String,
    pub is_multiple: bool,
    pub targets: Vec<Target>,
    /// The folder of the build for each `CMakeLists.txt`.
    pub folders: Vec<PathBuf>,
    /// The scripts and templates that configuring reads, besides CMake's own.
    pub scripts: Vec<PathBuf>,
    pub compilers: Vec<PathBuf>,
    /// Where the linker looks unasked.
    pub library_folders: Vec<PathBuf>,
}

pub struct Target {
    pub name: String,
    kind: String,
    pub artifacts: Vec<PathBuf>,
    pub object_folder: PathBuf,
    /// Those that are compiled.
    pub sources: BTreeSet<PathBuf>,
    /// What its own commands make while it is built.
    pub generated: Vec<PathBuf>,
    pub dependencies: Vec<usize>,
    /// The linker's flags and libraries.
    pub link: Vec<String>,
    /// The files that those name.
    link_files: BTreeSet<PathBuf>,
    /// The files that the compiler's flags name.
    pub flag_files: BTreeSet<PathBuf>,
}

impl Target {
    pub fn is_program(&self) -> bool {
        self.kind == "EXECUTABLE"
    }

    pub fn is_library(&self) -> bool {
        self.kind.ends_with("_LIBRARY")
    }

    pub fn is_archive(&self) -> bool {
        self.kind == "STATIC_LIBRARY"
    }

    /// Its artifacts are object files.
    pub fn is_unlinked(&self) -> bool {
        self.kind == "OBJECT_LIBRARY"
    }

    /// Whether building it runs commands of the project's own.
    pub fn generates(&self) -> bool {
        self.kind == "UTILITY" || !self.generated.is_empty()
    }
}

pub fn ask(build: &Path) -> std::io::Result<()> {
    let folder = build.join(API).join("query/client-tctx");
    std::fs::create_dir_all(&folder)?;
    QUERIES.iter().try_for_each(|name| std::fs::write(folder.join(name), ""))
}

/// Its name changes whenever the folder is configured.
pub fn index_file(build: &Path) -> Option<PathBuf> {
    let entries = build.join(API).join("reply").read_dir().ok()?.flatten();
    entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"index-")).map(|it| it.path()).max()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Model {
    pub fn read(build: &Path) -> Option<Model> {
        let index = index_file(build)?;
        let json = |path: &Path| serde_json::from_slice::<Value>(&read_file(path)?).ok();
        let follow = |reference: &Value| json(&index.with_file_name(reference["jsonFile"].as_str()?));
        let replies = json(&index)?;
        let [code, files, toolchains] = QUERIES.map(|name| follow(&replies["reply"]["client-tctx"][name]));
        let (code, files, toolchains) = (code?, files?, toolchains?);
        let project = Path::new(code["paths"]["source"].as_str()?);
        let configuration = code["configurations"].get(0)?;

        let references = list(&configuration["targets"]);
        let numbers: FxHashMap<&str, usize> = references.iter().map(|it| text(&it["id"])).zip(0..).collect();
        let target = |reference| {
            let target = follow(reference)?;
            let name = text(&target["name"]).to_owned();
            let path = |source: &Value| project.join(text(&source["path"]));
            let (sources, fragments) = (list(&target["sources"]), list(&target["link"]["commandFragments"]));
            let compiled = sources.iter().filter(|source| source["compileGroupIndex"].is_number());
            let rules = sources.iter().filter_map(|source| text(&source["path"]).strip_suffix(".rule"));
            let folder = build.join(text(&target["paths"]["build"]));
            let link = Flags::read(fragments.iter().map(|it| text(&it["fragment"])), build, &folder);
            let flags = list(&target["compileGroups"]).iter().flat_map(|it| list(&it["compileCommandFragments"]));
            Some(Target {
                kind: text(&target["type"]).into(),
                artifacts: list(&target["artifacts"]).iter().map(|it| build.join(text(&it["path"]))).collect(),
                object_folder: folder.join(format!("CMakeFiles/{name}.dir")),
                sources: compiled.map(|source| real(&path(source))).collect(),
                generated: rules.map(|output| project.join(output)).collect(),
                dependencies: list(&target["dependencies"])
                    .iter()
                    .filter_map(|it| numbers.get(text(&it["id"])).copied())
                    .collect(),
                link: link.words,
                link_files: link.files,
                flag_files: Flags::read(flags.map(|it| text(&it["fragment"])), build, &folder).files,
                name,
            })
        };
        let scripts = list(&files["inputs"]).iter().filter(|input| input["isCMake"] != true);
        let compilers = || list(&toolchains["toolchains"]).iter().map(|toolchain| &toolchain["compiler"]);
        Some(Model {
            configuration: text(&configuration["name"]).into(),
            is_multiple: replies["cmake"]["generator"]["multiConfig"] == true,
            targets: references.iter().map(target).collect::<Option<_>>()?,
            folders: list(&configuration["directories"]).iter().map(|it| build.join(text(&it["build"]))).collect(),
            scripts: scripts.map(|input| real(&project.join(text(&input["path"])))).collect(),
            compilers: compilers().filter_map(|it| it["path"].as_str()).map(PathBuf::from).collect(),
            library_folders: compilers()
                .flat_map(|it| list(&it["implicit"]["linkDirectories"]))
                .map(|it| text(it).into())
                .collect(),
        })
    }

    /// These targets, and all that are built before them.
    pub fn needed_by(&self, targets: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        self.closure(targets, |_| true)
    }

    /// A target, and the libraries that may be linked into it.
    pub fn linked_into(&self, target: usize) -> BTreeSet<usize> {
        self.closure([target], Target::is_library)
    }

    /// Those of these targets from which the linker may take only the object files that are referred to.
    pub fn archives(&self, linked: &BTreeSet<usize>) -> BTreeSet<usize> {
        let (mut whole, mut is_whole) = (BTreeSet::new(), false);
        for word in linked.iter().flat_map(|&it| &self.targets[it].link).flat_map(|word| word.split(',')) {
            match word.trim_start_matches('-') {
                "whole-archive" => is_whole = true,
                "no-whole-archive" | "pop-state" => is_whole = false,
                _ => whole.extend(Path::new(word).file_name().filter(|_| is_whole)),
            }
        }
        let is_whole =
            |target: &Target| target.artifacts.iter().filter_map(|it| it.file_name()).any(|it| whole.contains(it));
        let mut found = linked.clone();
        found.retain(|&it| self.targets[it].is_archive() && !is_whole(&self.targets[it]));
        let held = found.iter().flat_map(|&it| &self.targets[it].dependencies);
        let held: Vec<usize> = held.copied().filter(|&it| self.targets[it].is_unlinked()).collect();
        found.extend(held);
        found
    }

    fn closure(&self, targets: impl IntoIterator<Item = usize>, follows: fn(&Target) -> bool) -> BTreeSet<usize> {
        let mut found: BTreeSet<usize> = targets.into_iter().collect();
        let mut pending: Vec<usize> = found.iter().copied().collect();
        while let Some(next) = pending.pop() {
            let dependencies = self.targets[next].dependencies.iter().copied();
            pending.extend(dependencies.filter(|&it| follows(&self.targets[it]) && found.insert(it)));
        }
        found
    }

    /// The files from elsewhere that a target's link may read, and the places where it may look for one first.
    pub fn outside_libraries(&self, target: &Target) -> BTreeSet<PathBuf> {
        let values = |flag| target.link.iter().filter_map(move |word| word.strip_prefix(flag));
        let mut found = target.link_files.clone();
        for name in values("-l") {
            let names = name
                .strip_prefix(':')
                .map_or_else(|| ["a", "so"].map(|it| format!("lib{name}.{it}")).into(), |it| vec![it.to_owned()]);
            found.extend(values("-L").flat_map(|folder| names.iter().map(move |name| Path::new(folder).join(name))));
            let implicit = self.library_folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
            found.extend(implicit.filter(|path| path.is_file()));
        }
        found.retain(|path| path.is_absolute());
        found
    }
}

/// Without links, if it exists.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.components().collect())
}
