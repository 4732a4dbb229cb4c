//! The packages of one job, with all that they import.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use tokio_util::sync::CancellationToken;

use super::module::Origin;
use super::package::Package;
use super::toolchain::Toolchain;
use crate::graph::Snapshot;
use crate::model::{Context, FilePath, Result, Root};

#[derive(Default)]
pub struct Packages {
    /// Those that were asked for come first, in that order.
    pub all: Vec<Package>,
    by_folder: FxHashMap<FilePath, usize>,
}

pub struct Loader<'a> {
    pub root: &'a Root,
    pub toolchain: &'a Toolchain,
    pub context: &'a Context,
    pub snapshot: &'a Snapshot,
    pub is_background: bool,
}

/// The index of the importer, whether it is in a test file, and the path.
type Import = (usize, bool, String);

impl Loader<'_> {
    /// The folders must differ. Only their tests are taken.
    pub async fn load(&self, folders: &[FilePath], cancel: &CancellationToken) -> Result<Packages> {
        let (mut packages, toolchain) = (Packages::default(), self.toolchain);
        folders.iter().for_each(|folder| _ = self.local(&mut packages, folder));
        let (mut opened, mut elsewhere) = (0, Vec::<Import>::new());
        loop {
            while opened < packages.all.len() {
                for tests in [false, true].into_iter().filter(|tests| !tests || opened < folders.len()) {
                    for path in packages.all[opened].open(self.root, tests) {
                        elsewhere.extend(self.follow(&mut packages, (opened, tests, path)));
                    }
                }
                opened += 1;
            }
            if elsewhere.is_empty() {
                return Ok(packages);
            }
            let list = toolchain.command("list", self.context).args(toolchain.flags.arguments());
            let paths = elsewhere.iter().map(|(.., path)| &**path).collect();
            toolchain.published.learn(paths, list.in_background(self.is_background), cancel).await?;
            for (importer, tests, path) in elsewhere.drain(..) {
                match self.described(&mut packages, &path) {
                    Some(found) => packages.all[importer].side_mut(tests).imports.extend(found.map(|it| (path, it))),
                    None => packages.all[importer].side_mut(tests).is_open = true,
                }
            }
        }
    }

    /// Gives the import back if the go command must be asked.
    fn follow(&self, packages: &mut Packages, (importer, tests, path): Import) -> Option<Import> {
        let found = match self.toolchain.module.origin(&path, self.toolchain.platform.wants_vendor) {
            Origin::Standard => return None,
            Origin::Elsewhere => None,
            Origin::Local(folders) => folders.iter().find_map(|folder| {
                let index = self.local(packages, folder);
                (!packages.all[index].sources.is_empty()).then_some(index)
            }),
        };
        let Some(found) = found else { return Some((importer, tests, path)) };
        packages.all[importer].side_mut(tests).imports.push((path, found));
        None
    }

    fn local(&self, packages: &mut Packages, folder: &FilePath) -> usize {
        packages.add(folder, || Package::read(self.root, folder.clone(), self.snapshot, &self.toolchain.platform))
    }

    /// The inner `None` is for the standard library.
    fn described(&self, packages: &mut Packages, path: &str) -> Option<Option<usize>> {
        let described = self.toolchain.published.get(path)?;
        let (folder, cache) = (self.root.key(&described.dir), Path::new(self.toolchain.setting("GOMODCACHE")));
        Some(match () {
            () if described.standard => None,
            () if cache.is_absolute() && described.dir.starts_with(cache) => {
                Some(packages.add(&folder, || Package::published(self.root, described)))
            }
            () => Some(self.local(packages, &folder)),
        })
    }
}

impl Packages {
    fn add(&mut self, folder: &FilePath, make: impl FnOnce() -> Package) -> usize {
        *self.by_folder.entry(folder.clone()).or_insert_with(|| {
            self.all.push(make());
            self.all.len() - 1
        })
    }

    /// What a package's test program is built from, itself included. Each comes after those that it imports.
    pub fn closure(&self, index: usize) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let starts = self.all[index].tests.imports.iter().map(|(_, import)| *import).chain([index]);
        let mut pending: Vec<(usize, bool)> = starts.map(|start| (start, false)).collect();
        while let Some((next, imports_done)) = pending.pop() {
            if imports_done {
                order.push(next);
            } else if seen.insert(next) {
                pending.push((next, true));
                pending.extend(self.all[next].library.imports.iter().map(|(_, import)| (*import, false)));
            }
        }
        order
    }
}
