//! What the manifests and the lock file mean for each package and target, so that an edit reruns only their tests.

use std::collections::{BTreeMap, BTreeSet};

use super::metadata::{Metadata, Package, Target};
use crate::graph::components;
use crate::languages::rust::layout::DependencyKind;
use crate::model::Digest;

/// What `cargo metadata` says of a package that its code or its build can see, with inheritance resolved.
const FIELDS: &[&str] = &[
    "authors",
    "description",
    "edition",
    "homepage",
    "license",
    "license_file",
    "links",
    "readme",
    "repository",
    "rust_version",
];

pub fn of_package(package: &Package) -> String {
    format!("the manifest or dependencies of {} {}", package.name, package.version)
}

pub fn of_development(package: &Package) -> String {
    format!("the dev-dependencies of {} {}", package.name, package.version)
}

pub fn of_target(package: &Package, target: &Target) -> String {
    format!("the {} target {} of {} {}", target.section(), target.name, package.name, package.version)
}

pub const TARGETS: &str = "the set of targets";

/// `lints` are the workspace's.
pub fn all(metadata: &Metadata, lints: Option<&toml::Value>) -> Vec<(String, Digest)> {
    let packages = &metadata.packages;
    let is_development = |kind| kind == DependencyKind::Development;
    let needed = |package: &Package| {
        package.uses.iter().filter(|it| !is_development(it.kind)).map(|it| it.package as u32).collect()
    };
    let edges: Vec<Vec<u32>> = packages.iter().map(needed).collect();
    let used = |package: &Package, digests: &[Digest], development: bool| {
        let uses = package.uses.iter().filter(|it| is_development(it.kind) == development);
        let uses = uses.map(|it| (it.name.clone(), it.kind as u8, digests[it.package]));
        Digest::of_value(&uses.collect::<BTreeSet<_>>())
    };

    let (apart, requests) = (metadata.built_apart(), requests(metadata));
    let mut digests = vec![Digest::ABSENT; packages.len()];
    for place in components(&edges).into_iter().flatten().map(|place| place as usize) {
        let package = &packages[place];
        let asked = requests.get(&*package.name).filter(|_| apart.contains(&place));
        let own = (&package.name, &package.version, &package.source, &package.enabled, asked);
        let manifest = package.is_local().then(|| meaning(package, lints));
        digests[place] = Digest::of_value(&(own, manifest, used(package, &digests, false)));
    }

    let (mut facets, mut targets) = (Vec::new(), BTreeSet::new());
    for (package, digest) in packages.iter().zip(&digests).filter(|(package, _)| package.is_local()) {
        facets.push((of_package(package), *digest));
        facets.push((of_development(package), used(package, &digests, true)));
        for target in &package.targets {
            let facet = (of_target(package, target), target_meaning(package, target));
            targets.insert((facet.clone(), package.is_member));
            facets.push(facet);
        }
    }
    facets.push((TARGETS.into(), Digest::of_value(&targets)));
    facets
}

/// Whether it is for a program that the compiler runs, the platform, and the feature.
type Wish<'a> = (bool, Option<&'a str>, &'a str);

/// By name: the features that local packages ask for, and for which side of the build. Their union does not show that.
fn requests(metadata: &Metadata) -> BTreeMap<&str, BTreeSet<Wish<'_>>> {
    let mut all: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for package in metadata.packages.iter().filter(|package| package.is_local()) {
        for request in &package.requests {
            let is_for_compiler = package.is_macro() || request.kind.as_deref() == Some("build");
            // Nearly every plain request has the default features, so only the others tell anything.
            let is_plain = !is_for_compiler && request.target.is_none();
            let default = (request.uses_default_features != is_plain).then_some("default");
            let passed_on = package.passed_on(request).chain(request.optional.then_some("(optional)"));
            for feature in request.features.iter().map(String::as_str).chain(default).chain(passed_on) {
                all.entry(&*request.name).or_default().insert((is_for_compiler, request.target.as_deref(), feature));
            }
        }
    }
    all
}

fn meaning(package: &Package, workspace_lints: Option<&toml::Value>) -> Digest {
    let fields: Vec<String> = FIELDS.iter().map(|name| format!("{:?}", package.fields.get(*name))).collect();
    let own = package.manifest.get("lints");
    let lints = if own.is_some_and(|own| own.get("workspace").is_some()) { workspace_lints } else { own };
    // Those of Clippy and rustdoc fail no test.
    let lints = lints.and_then(|lints| lints.get("rust")).map(toml::Value::to_string);
    let shared = package.targets.iter().filter(|target| target.is_library() || target.section() == "custom-build");
    let shared: Vec<Digest> = shared.map(|target| target_meaning(package, target)).collect();
    Digest::of_value(&(fields, lints, shared))
}

fn target_meaning(package: &Package, target: &Target) -> Digest {
    let path = target.src_path.strip_prefix(package.folder()).unwrap_or(&target.src_path);
    Digest::of_value(&(&target.name, path.to_string_lossy(), package.entry(target).map(toml::Value::to_string)))
}
