//! What `cargo metadata` says of a workspace, and the layout that follows from it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use toml::Table;

use crate::languages::rust::layout::{self, DependencyKind, Described, TargetKind};
use crate::languages::rust::manifests::parse;
use crate::model::{Root, read_file};

#[derive(Deserialize)]
struct Answer {
    packages: Vec<Package>,
    workspace_members: BTreeSet<String>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
    resolve: Resolve,
}

#[derive(Deserialize)]
struct Resolve {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    deps: Vec<Edge>,
    features: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Edge {
    name: String,
    pkg: String,
    dep_kinds: Vec<EdgeKind>,
}

#[derive(Deserialize)]
struct EdgeKind {
    kind: Option<String>,
}

pub struct Metadata {
    pub packages: Vec<Package>,
    places: BTreeMap<String, usize>,
    pub workspace_root: PathBuf,
    pub target_folder: PathBuf,
    /// Holds what is not meant for the user. Mostly it is the target folder.
    pub build_folder: PathBuf,
}

#[derive(Deserialize)]
pub struct Package {
    pub id: String,
    pub name: String,
    pub version: String,
    /// None for a path.
    pub source: Option<String>,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    /// As its manifest asks for them.
    #[serde(rename = "dependencies")]
    pub requests: Vec<Request>,
    /// What each feature turns on.
    features: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    pub fields: BTreeMap<String, Value>,

    #[serde(skip)]
    pub is_member: bool,
    /// Empty unless it is local.
    #[serde(skip)]
    pub manifest: Table,
    /// All that any build may turn on.
    #[serde(skip)]
    pub enabled: BTreeSet<String>,
    #[serde(skip)]
    pub uses: Vec<Use>,
}

#[derive(Deserialize)]
pub struct Request {
    pub name: String,
    rename: Option<String>,
    pub optional: bool,
    pub kind: Option<String>,
    /// The platform that it is for.
    pub target: Option<String>,
    pub features: Vec<String>,
    pub uses_default_features: bool,
}

pub struct Use {
    /// What the source calls it.
    pub name: String,
    pub package: usize,
    pub kind: DependencyKind,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Target {
    pub name: String,
    kind: Vec<String>,
    pub src_path: PathBuf,
    #[serde(default)]
    pub test: bool,
    #[serde(default)]
    doctest: bool,
}

impl Target {
    pub fn kind(&self) -> TargetKind {
        match self.kind.first().map_or("", String::as_str) {
            "proc-macro" => TargetKind::ProcMacro,
            "bin" => TargetKind::Binary,
            "test" => TargetKind::Test,
            "example" => TargetKind::Example,
            "bench" => TargetKind::Bench,
            "custom-build" => TargetKind::BuildScript,
            _ => TargetKind::Library,
        }
    }

    pub fn is_library(&self) -> bool {
        matches!(self.kind(), TargetKind::Library | TargetKind::ProcMacro)
    }

    /// The manifest's key for targets of its kind.
    pub fn section(&self) -> &str {
        if self.is_library() { "lib" } else { self.kind.first().map_or("", String::as_str) }
    }
}

impl Package {
    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    pub fn is_local(&self) -> bool {
        self.source.is_none()
    }

    pub fn is_macro(&self) -> bool {
        self.targets.iter().any(|target| target.kind() == TargetKind::ProcMacro)
    }

    pub fn field(&self, name: &str) -> &str {
        self.fields.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    /// What its enabled features say of a dependency: `dep:name`, `name/feature` or `name?/feature`.
    pub fn passed_on<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = &'a str> {
        let name = request.rename.as_ref().unwrap_or(&request.name);
        let entries = self.enabled.iter().filter_map(|feature| self.features.get(feature)).flatten();
        entries
            .map(String::as_str)
            .filter(move |it| it.trim_start_matches("dep:").split(['?', '/']).next() == Some(name))
    }

    /// The target's own table in the manifest.
    pub fn entry(&self, target: &Target) -> Option<&toml::Value> {
        let section = self.manifest.get(target.section())?;
        let is_named = |entry: &&toml::Value| entry.get("name").and_then(toml::Value::as_str) == Some(&target.name);
        section.as_array().map_or(Some(section), |entries| entries.iter().find(is_named))
    }
}

impl Metadata {
    /// `note` is called with each manifest before it is read.
    pub fn parse(json: &[u8], note: &mut dyn FnMut(&Path)) -> serde_json::Result<Metadata> {
        let Answer { mut packages, workspace_members, workspace_root, target_directory, build_directory, resolve } =
            serde_json::from_slice(json)?;
        let places: BTreeMap<String, usize> = packages.iter().map(|package| package.id.clone()).zip(0..).collect();
        for node in resolve.nodes {
            let Some(package) = places.get(&node.id).map(|&place| &mut packages[place]) else { continue };
            package.enabled = node.features;
            for Edge { name, pkg, dep_kinds } in node.deps {
                let kinds = dep_kinds.iter().map(|it| match it.kind.as_deref() {
                    Some("dev") => DependencyKind::Development,
                    Some("build") => DependencyKind::Build,
                    _ => DependencyKind::Normal,
                });
                let used = |kind| Some(Use { name: name.clone(), package: *places.get(&pkg)?, kind });
                package.uses.extend(kinds.collect::<BTreeSet<_>>().into_iter().filter_map(used));
            }
        }
        for package in packages.iter_mut().filter(|package| package.is_local()) {
            package.is_member = workspace_members.contains(&package.id);
            note(&package.manifest_path);
            package.manifest = read_file(&package.manifest_path).and_then(|bytes| parse(&bytes)).unwrap_or_default();
        }
        let build_folder = build_directory.unwrap_or_else(|| target_directory.clone());
        Ok(Metadata { packages, places, workspace_root, target_folder: target_directory, build_folder })
    }

    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    pub fn is_output(&self, path: &Path) -> bool {
        path.starts_with(&self.target_folder) || path.starts_with(&self.build_folder)
    }

    /// The packages that may be built with fewer features than `Package::enabled`, or twice: cargo keeps apart what the
    /// compiler itself runs, and passes over what only another platform or an unused optional dependency asks for.
    pub fn built_apart(&self) -> BTreeSet<usize> {
        let mut conditional: BTreeSet<&str> = BTreeSet::new();
        for package in &self.packages {
            let is_weak = |it: &Request| it.optional && package.passed_on(it).any(|entry| entry.contains('?'));
            let requests = package.requests.iter().filter(|it| it.target.is_some() || is_weak(it));
            conditional.extend(requests.map(|it| &*it.name));
        }
        let mut pending = Vec::new();
        for (place, package) in self.packages.iter().enumerate() {
            pending.extend((package.is_macro() || conditional.contains(&*package.name)).then_some(place));
            pending.extend(package.uses.iter().filter(|it| it.kind == DependencyKind::Build).map(|it| it.package));
        }
        let mut apart = BTreeSet::new();
        while let Some(place) = pending.pop() {
            if apart.insert(place) {
                let uses = self.packages[place].uses.iter().filter(|it| it.kind != DependencyKind::Development);
                pending.extend(uses.map(|it| it.package));
            }
        }
        apart
    }

    /// The packages within the root, with whether each is a member. `cfg` holds for those that are not built apart.
    pub fn describe(&self, root: &Root, cfg: &Certainty) -> Vec<(Described, bool)> {
        let apart = self.built_apart();
        let folder_of = |package: &Package| {
            Some(root.key(package.folder())).filter(|folder| package.is_local() && !folder.is_outside())
        };
        let describe = |(place, package): (usize, &Package)| {
            let target = |target: &Target| layout::Target {
                kind: target.kind(),
                name: target.name.clone(),
                root: root.key(&target.src_path),
                is_tested: target.test,
                has_doctests: target.doctest && target.is_library(),
                has_harness: package.entry(target).and_then(|it| it.get("harness")?.as_bool()).unwrap_or(true),
            };
            let dependency = |it: &Use| {
                let dependency = layout::Dependency { name: it.name.clone(), package: None, kind: it.kind };
                (dependency, folder_of(&self.packages[it.package]))
            };
            let (dependencies, folders) = package.uses.iter().map(dependency).unzip();
            let is_apart = apart.contains(&place);
            let has_features = package.enabled.is_empty() || (cfg.takes_every_member && !is_apart);
            let described = layout::Package {
                name: package.name.clone(),
                folder: folder_of(package)?,
                edition: package.field("edition").parse().unwrap_or(2015),
                features: has_features.then(|| package.enabled.clone()),
                cfg: cfg.names.clone().filter(|_| !(is_apart && cfg.is_cross)),
                targets: package.targets.iter().map(target).collect(),
                dependencies,
            };
            Some((Described { package: described, folders }.sorted(), package.is_member))
        };
        self.packages.iter().enumerate().filter_map(describe).collect()
    }
}

/// How far the metadata and `rustc --print cfg` tell what the build will see.
pub struct Certainty {
    pub names: Option<BTreeSet<String>>,
    pub is_cross: bool,
    pub takes_every_member: bool,
}
