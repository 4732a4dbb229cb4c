//! The packages and targets that `cargo test` takes, given its flags and the folder that it starts in.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::features;
use crate::graph::Files;
use crate::languages::drop_in::{FileFilter, Reading};
use crate::languages::rust::cargo::metadata::{Metadata, Package, Target};
use crate::languages::rust::layout::{TargetId, TargetKind};
use crate::languages::rust::manifests::{MANIFEST, get, parse};
use crate::languages::rust::resolver::Crates;
use crate::model::{FilePath, Root, read_file};

const FEATURE_FLAGS: &str = "--features --all-features --no-default-features";
const TARGET_FLAGS: &str = "--lib --bins --bin --tests --test --examples --example --benches --bench --all-targets";

pub struct Scope<'a> {
    metadata: &'a Metadata,
    flags: &'a Reading,
    /// Indices into the metadata's packages.
    chosen: BTreeSet<usize>,
    /// The flags that name them. Empty for the whole workspace.
    pub packages: Vec<String>,
    /// Empty for cargo's usual targets, and for doctests.
    pub targets: Vec<String>,
}

impl<'a> Scope<'a> {
    /// Nothing where cargo would refuse the flags.
    pub fn of(flags: &'a Reading, folder: &Path, metadata: &'a Metadata) -> Option<Scope<'a>> {
        let chosen = packages(flags, folder, metadata).filter(|chosen| !chosen.is_empty())?;
        let is_whole = chosen.len() == metadata.packages.iter().filter(|it| it.is_member).count();
        let named = chosen.iter().filter(|_| !is_whole).map(|&it| format!("--package={}", metadata.packages[it].name));
        let mut targets = flags.words(TARGET_FLAGS);
        let only_doctests = flags.has("--doc");
        // A name before `--` leaves out the examples and the doctests.
        targets.extend((targets.is_empty() && !only_doctests && !flags.operands.is_empty()).then(|| "--tests".into()));
        let scope = Scope { metadata, flags, packages: named.collect(), chosen, targets };

        let has = |kind, name: &str| scope.all().any(|(_, it)| it.kind() == kind && it.name == name);
        let kinds = [("--bin", TargetKind::Binary), ("--test", TargetKind::Test)];
        let is_there = kinds.iter().all(|&(flag, kind)| flags.values(flag).iter().all(|name| has(kind, name)))
            && (!flags.has("--lib") || scope.all().any(|(_, it)| it.is_library()))
            && (!only_doctests || scope.all().any(|(_, it)| it.is_library()));
        // `--doc` overrides `doctest = false`.
        let is_off = |(package, target): (&Package, &Target)| {
            target.is_library() && package.entry(target).is_some_and(|entry| entry.get("doctest").is_some())
        };
        let is_doubtful = only_doctests && (!scope.targets.is_empty() || scope.all().any(is_off));
        (is_there && !is_doubtful).then_some(scope)
    }

    fn all(&self) -> impl Iterator<Item = (&Package, &Target)> {
        let packages = self.chosen.iter().map(|&place| &self.metadata.packages[place]);
        packages.flat_map(|package| package.targets.iter().map(move |target| (package, target)))
    }

    /// Whether a flag asks for the target, even if `cargo test` would otherwise pass over it.
    fn names(&self, target: &Target) -> bool {
        let is_among = |flag| self.flags.values(flag).contains(&target.name.as_str());
        match target.kind() {
            TargetKind::Library | TargetKind::ProcMacro => self.flags.has("--lib"),
            TargetKind::Binary => self.flags.has("--bins") || is_among("--bin"),
            TargetKind::Test => is_among("--test"),
            _ => false,
        }
    }

    fn takes(&self, target: &Target) -> bool {
        self.targets.is_empty() || self.names(target) || (target.test && self.targets.contains(&"--tests".into()))
    }

    /// The names of the targets that it may run and that do without libtest.
    pub fn own_harnesses(&self) -> Vec<String> {
        let has_own = |package: &Package, target| {
            package.entry(target).and_then(|entry| entry.get("harness")?.as_bool()) == Some(false)
        };
        let has_further = self.has_further_targets();
        let taken = self.all().filter(|(_, target)| has_further || (target.test && self.takes(target)));
        taken.filter(|(package, target)| has_own(package, target)).map(|(_, target)| target.name.clone()).collect()
    }

    /// The flags ask for tests that a plain `cargo test` does not run.
    fn has_further_targets(&self) -> bool {
        let is_further = |(package, target): (&Package, &Target)| {
            let needs_features = package.entry(target).is_some_and(|entry| entry.get("required-features").is_some());
            self.names(target) && (!target.test || needs_features)
        };
        !self.flags.words("--examples --example --benches --bench --all-targets").is_empty()
            || self.all().any(is_further)
    }

    /// The files of its tests, if those are built just as for the whole workspace, and no file has other tests too.
    pub fn files_in_plain_unit(&self, root: &Root, files: &dyn Files) -> Option<FileFilter> {
        if self.packages.is_empty() && self.targets.is_empty() {
            return Some(Arc::new(|_| true));
        }
        // These flags would act on the other packages too.
        let has_flags = !self.packages.is_empty() && !self.flags.words(FEATURE_FLAGS).is_empty();
        if has_flags || self.has_further_targets() || !features::are_as_in_workspace(self.metadata, &self.chosen) {
            return None;
        }
        let crates = Crates::of(files)?;
        let id = |(package, target): (&Package, &Target)| {
            crates.layout().find_target(&root.key(package.folder()), target.kind(), &target.name)
        };
        let taken: BTreeSet<TargetId> = self.all().filter(|(_, it)| self.takes(it)).map(id).collect::<Option<_>>()?;
        let mut own: BTreeSet<FilePath> = taken.iter().flat_map(|&id| crates.files(id)).collect();
        own.extend(taken.iter().map(|&id| crates.layout().target_at(id).root.clone()));
        let is_another_s = |(id, _): &(TargetId, String)| {
            let target = crates.layout().target_at(*id);
            !taken.contains(id) && (target.is_tested || target.has_doctests)
        };
        let is_shared = own.iter().any(|file| crates.mounts(file).iter().any(is_another_s));
        (!is_shared).then(|| Arc::new(move |file: &FilePath| own.contains(file)) as _)
    }
}

fn packages(flags: &Reading, folder: &Path, metadata: &Metadata) -> Option<BTreeSet<usize>> {
    let members = || (0..metadata.packages.len()).filter(|&place| metadata.packages[place].is_member);
    let at = |folder: &Path| members().find(|&place| metadata.packages[place].folder() == folder);
    let named = |flag| -> Option<BTreeSet<usize>> {
        let only = |name: &&str| {
            let mut alike = (0..metadata.packages.len()).filter(|&place| metadata.packages[place].name == *name);
            alike.next().filter(|&place| metadata.packages[place].is_member && alike.next().is_none())
        };
        flags.values(flag).iter().map(only).collect()
    };
    let is_named_well = flags.last("--manifest-path").is_none_or(|path| Path::new(path).ends_with(MANIFEST));
    let nearest = folder.ancestors().find(|above| above.join(MANIFEST).is_file()).filter(|_| is_named_well)?;
    let (top, is_top) = (&metadata.workspace_root, nearest == metadata.workspace_root);
    let manifest = parse(&read_file(&top.join(MANIFEST))?)?;
    // The first resolver applies these flags to the package of the current folder, whichever is tested.
    let has_features = !flags.words(FEATURE_FLAGS).is_empty();
    let is_old = at(top).is_some_and(|place| metadata.packages[place].field("edition") < "2021");
    if !is_top && (at(nearest).is_none() || (has_features && is_old)) {
        return None;
    }

    let (wanted, excluded) = (named("--package")?, named("--exclude")?);
    match get(&manifest, &["workspace", "default-members"]).and_then(toml::Value::as_array) {
        _ if flags.has("--workspace") => Some(members().filter(|place| !excluded.contains(place)).collect()),
        _ if !excluded.is_empty() => None,
        _ if !wanted.is_empty() => Some(wanted),
        Some(paths) if is_top => paths.iter().map(|path| at(&top.join(path.as_str()?).canonicalize().ok()?)).collect(),
        _ => Some(at(nearest).map_or_else(|| members().collect(), |own| [own].into())),
    }
}
