//! Whether some members of a workspace are built with the features that they have when all are built together.

use std::collections::BTreeSet;

use crate::languages::rust::cargo::metadata::{Metadata, Package, Request};

/// A package, and one of its features.
type Wish<'a> = (usize, &'a str);

/// True only if all that the rest of the workspace asks of a package, the chosen ones surely ask of it too.
pub fn are_as_in_workspace(metadata: &Metadata, chosen: &BTreeSet<usize>) -> bool {
    let packages = &metadata.packages;
    let is_own = |place: usize, request: &Request| request.kind.as_deref() != Some("dev") || chosen.contains(&place);
    let is_sure = |place: usize, request: &Request| {
        let is_for_compiler = request.kind.as_deref() == Some("build") || packages[place].is_macro();
        is_own(place, request) && !request.optional && request.target.is_none() && !is_for_compiler
    };
    let (possible, sure) = (closure(metadata, chosen, &is_own), closure(metadata, chosen, &is_sure));
    let apart = metadata.built_apart();

    let default = |place: usize| packages[place].enabled.contains("default").then_some((place, "default"));
    let mut granted: BTreeSet<Wish> = chosen.iter().filter_map(|&place| default(place)).collect();
    let mut foreign: BTreeSet<Wish> = BTreeSet::new();
    for (place, package) in packages.iter().enumerate() {
        foreign.extend(default(place).filter(|_| package.is_member && !chosen.contains(&place)));
        for request in package.requests.iter().filter(|it| package.is_member || it.kind.as_deref() != Some("dev")) {
            let targets: Vec<usize> = resolved(metadata, package, request).collect();
            for &target in &targets {
                let asked = request.features.iter().map(|feature| (target, feature.as_str()));
                let asked = asked.chain(default(target).filter(|_| request.uses_default_features));
                if !possible.contains(&place) || !is_own(place, request) {
                    let passed_on = package.passed_on(request).filter_map(|entry| entry.split_once('/'));
                    foreign.extend(asked.chain(passed_on.map(|(_, feature)| (target, feature))));
                } else if sure.contains(&place) && is_sure(place, request) && targets.len() == 1 {
                    granted.extend(asked);
                }
            }
        }
    }
    foreign.iter().all(|wish| !possible.contains(&wish.0) || (granted.contains(wish) && !apart.contains(&wish.0)))
}

/// There are several where two versions have one name.
fn resolved<'a>(metadata: &'a Metadata, package: &Package, request: &'a Request) -> impl Iterator<Item = usize> {
    let used: BTreeSet<usize> = package.uses.iter().map(|it| it.package).collect();
    used.into_iter().filter(|&place| metadata.packages[place].name == request.name)
}

fn closure(metadata: &Metadata, start: &BTreeSet<usize>, follows: &dyn Fn(usize, &Request) -> bool) -> BTreeSet<usize> {
    let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(start.iter().copied()));
    while let Some(place) = pending.pop() {
        if reached.insert(place) {
            let package = &metadata.packages[place];
            let requests = package.requests.iter().filter(|request| follows(place, request));
            pending.extend(requests.flat_map(|request| resolved(metadata, package, request)));
        }
    }
    reached
}
