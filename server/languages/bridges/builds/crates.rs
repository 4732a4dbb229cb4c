//! What the manifests say of the crates that can be loaded from another language.

use std::collections::{BTreeMap, BTreeSet};

use toml::Value;

use crate::languages::bridges::{Side, holds};
use crate::languages::rust::{self, Library, MANIFEST};
use crate::model::{BuildConfig, Config, Digest, FilePath, Root};

const PYPROJECT: &str = "pyproject.toml";
/// A manifest that describes such a crate, or leads to one, has one of these words.
const SIGNS: [&str; 5] = ["cdylib", "pyo3", "wasm-bindgen", "maturin", "setuptools-rust"];
/// In the crate's folder or above it, these bear on any build.
const SETTINGS: [&str; 4] = [".cargo/config.toml", ".cargo/config", "rust-toolchain.toml", "rust-toolchain"];

#[derive(Debug, Default, PartialEq)]
pub struct Crates(pub Vec<Crate>);

#[derive(Clone, Debug, PartialEq)]
pub struct Crate {
    /// Its own, and then those within the root that it is built with.
    pub libraries: Vec<Library>,
    /// The folders of other packages within theirs.
    pub nested: Vec<FilePath>,
    /// Manifests and settings. They may be ignored, or absent.
    pub settings: Vec<FilePath>,
    pub is_cdylib: bool,
    /// The `pyproject.toml` that builds it, if one does.
    pub project: Option<Project>,
    /// The names under which a `package.json` depends on a folder of its own.
    pub aliases: Vec<String>,
    pub build: Option<BuildConfig>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub manifest: FilePath,
    pub module: Option<String>,
    /// Of the part that says how the crate is built.
    pub fingerprint: Digest,
}

impl Crate {
    pub fn own(&self) -> &Library {
        &self.libraries[0]
    }
}

impl Crates {
    pub fn read(root: &Root, files: &BTreeSet<FilePath>, config: &Config) -> Crates {
        let named = |name: &'static str| files.iter().filter(move |path| path.name() == name);
        if named(MANIFEST).next().is_none()
            || !files.iter().any(|it| matches!(Side::of(it), Side::Python | Side::Script))
        {
            return Crates::default();
        }
        let with_sign = |path: &FilePath| {
            Some((path.clone(), root.read(path).filter(|it| SIGNS.iter().any(|sign| holds(it, sign)))?))
        };
        let manifests: BTreeMap<FilePath, Vec<u8>> =
            named(MANIFEST).chain(named(PYPROJECT)).filter_map(with_sign).collect();
        if manifests.is_empty() {
            return Crates::default();
        }
        let pyprojects = manifests.iter().filter(|(path, _)| path.name() == PYPROJECT);
        let projects: BTreeMap<FilePath, Project> =
            pyprojects.flat_map(|(path, bytes)| projects(path, bytes)).collect();
        let libraries: BTreeMap<FilePath, Library> =
            rust::libraries(root, files).into_iter().map(|it| (it.folder.clone(), it)).collect();
        let linked: Vec<(FilePath, String)> =
            named("package.json").flat_map(|path| linked_packages(root, path)).collect();
        let folders: BTreeSet<FilePath> = named(MANIFEST).filter_map(FilePath::parent).collect();

        let describe = |library: &Library| {
            let (folder, manifest) = (&library.folder, library.folder.join(MANIFEST));
            let project = projects.get(&manifest).cloned();
            let bytes = manifests.get(&manifest).map(Vec::as_slice).or(project.as_ref().map(|_| &[][..]))?;
            let libraries = built_with(library, &libraries);
            let nested = libraries.iter().flat_map(|it| folders.range(it.folder.descendants()));
            let around = [folder.clone()]
                .into_iter()
                .chain(folder.ancestors())
                .flat_map(|above| SETTINGS.map(|it| above.join(it)));
            let own = libraries.iter().flat_map(|it| [it.folder.join(MANIFEST), it.workspace.join(MANIFEST)]);
            let settings: BTreeSet<FilePath> =
                own.chain(around).chain([library.workspace.join("Cargo.lock")]).collect();
            let is_output = |path: &FilePath| {
                path.below(folder)
                    .is_some_and(|rest| rest.starts_with("pkg") || !files.contains(&path.join("package.json")))
            };
            Some(Crate {
                nested: nested.cloned().collect(),
                settings: settings.into_iter().collect(),
                is_cdylib: holds(bytes, "cdylib"),
                aliases: linked.iter().filter(|(path, _)| is_output(path)).map(|(_, name)| name.clone()).collect(),
                build: config.build.iter().find(|it| it.package.0 == *folder).cloned(),
                libraries,
                project,
            })
        };
        Crates(libraries.values().filter_map(describe).collect())
    }
}

fn built_with(library: &Library, all: &BTreeMap<FilePath, Library>) -> Vec<Library> {
    let (mut found, mut seen, mut next) = (vec![library], BTreeSet::from([&library.folder]), 0);
    while let Some(&library) = found.get(next) {
        found.extend(library.needs.iter().filter(|folder| seen.insert(*folder)).filter_map(|folder| all.get(folder)));
        next += 1;
    }
    found.into_iter().cloned().collect()
}

/// By the `Cargo.toml` that each builds.
fn projects(path: &FilePath, bytes: &[u8]) -> Vec<(FilePath, Project)> {
    let Some(table) = rust::parse_manifest(bytes).map(Value::Table) else { return Vec::new() };
    let at = |keys: &[&str]| keys.iter().try_fold(&table, |value, key| value.get(key));
    let empty = Value::Table(Default::default());
    let by_default = at(&["build-system", "build-backend"]).filter(|it| it.as_str() == Some("maturin")).map(|_| &empty);
    let maturin = at(&["tool", "maturin"]).or(by_default).map(|it| (it, "manifest-path", "module-name"));
    let extensions = at(&["tool", "setuptools-rust", "ext-modules"]).and_then(Value::as_array).into_iter().flatten();
    let describe = |(settings, manifest, module): (&Value, &str, &str)| {
        let text = |key: &str| settings.get(key).and_then(Value::as_str);
        let built =
            path.parent()?.follow(text(manifest).unwrap_or(MANIFEST)).filter(|_| text("bindings") != Some("bin"))?;
        let fingerprint = Digest::of(settings.to_string());
        Some((built, Project { manifest: path.clone(), module: text(module).map(Into::into), fingerprint }))
    };
    maturin.into_iter().chain(extensions.map(|it| (it, "path", "target"))).filter_map(describe).collect()
}

/// The folders that a `package.json` depends on, each with the name that it gives it.
fn linked_packages(root: &Root, path: &FilePath) -> Vec<(FilePath, String)> {
    let json: serde_json::Value =
        serde_json::from_str(root.text(path).trim_start_matches('\u{feff}')).unwrap_or_default();
    let sections = ["dependencies", "devDependencies", "optionalDependencies"].map(|key| json[key].as_object());
    let linked = |(name, place): (&String, &serde_json::Value)| {
        let place = ["file:", "link:", "portal:"].iter().find_map(|scheme| place.as_str()?.strip_prefix(scheme))?;
        Some((path.parent()?.follow(place)?, name.clone()))
    };
    sections.into_iter().flatten().flatten().filter_map(linked).collect()
}
