//! Builds targets. Make and Ninja trust times of modification, so what they would wrongly keep is removed first.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use super::{Builder, Model, Object, STEERING};
use crate::graph::Files;
use crate::languages::Events;
use crate::languages::cpp::names;
use crate::model::{Digest, FilePath, Result, Signature, read_file};
use crate::process::Command;

/// Commands that run only when their target is linked, whatever they read.
static LINK_STEP: LazyLock<Regex> = LazyLock::new(|| Regex::new("POST_BUILD|PRE_BUILD|PRE_LINK").expect("it is valid"));

pub struct Built {
    /// By target.
    pub objects: BTreeMap<usize, Vec<Object>>,
    /// What the build printed for each target that failed; for `None`, for the project as a whole.
    pub failures: Vec<(Option<usize>, String)>,
}

struct Product {
    path: PathBuf,
    /// Of its inputs.
    state: Digest,
    last_change: SystemTime,
    /// Of those inputs that the build does not make.
    last_edit: SystemTime,
}

impl Builder<'_> {
    /// With `everything`, also what the project builds by default.
    pub async fn build(
        &mut self,
        model: &Model,
        targets: &BTreeSet<usize>,
        everything: bool,
        events: Events<'_>,
    ) -> Result<Built> {
        let needed = Vec::from_iter(model.needed_by(targets.iter().copied()));
        let touched = if everything { Vec::from_iter(0..model.targets.len()) } else { needed.clone() };
        for product in self.products(model, &self.objects(model, &touched).await?) {
            let Ok(metadata) = product.path.metadata() else { continue };
            let is_stale = match self.ledger.notes.products.get(&product.path) {
                Some([own, state]) if *own == signature(&product.path) => *state != product.state,
                _ => metadata.modified().is_ok_and(|built| product.last_change > built),
            };
            if is_stale {
                let _ = std::fs::remove_file(&product.path);
            }
        }

        let name = |&index: &usize| &*model.targets[index].name;
        let names: Vec<&str> = targets.iter().map(name).chain(everything.then_some("all")).collect();
        let (mut failures, started) = (Vec::new(), SystemTime::now());
        if let Some(output) = self.make(model, &names, events).await? {
            for target in targets.iter().filter(|_| names.len() > 1 && !self.cancel.is_cancelled()) {
                failures.extend(self.make(model, &[name(target)], events).await?.map(|output| (Some(*target), output)));
            }
            if failures.is_empty() {
                failures.push((targets.first().copied().filter(|_| names.len() == 1), output));
            }
        }

        self.note_made(started);
        let objects = self.objects(model, &needed).await?;
        let mut is_steady = true;
        // After a failure, what was not reached is either gone or older than its inputs.
        for product in self.products(model, &objects) {
            is_steady &= product.last_edit < self.ledger.opened;
            let state = if product.last_edit < self.ledger.opened { product.state } else { Digest::ABSENT };
            self.ledger.notes.products.insert(product.path.clone(), [signature(&product.path), state]);
        }
        let mut read: BTreeSet<PathBuf> = objects.values().flatten().flat_map(|it| it.inputs.iter().cloned()).collect();
        read.extend(needed.iter().flat_map(|&target| model.outside_libraries(&model.targets[target])));
        read.extend(needed.iter().flat_map(|&target| model.targets[target].flag_files.iter().cloned()));
        let is_known = is_steady && failures.is_empty() && !needed.iter().any(|&it| model.targets[it].generates());
        let state = self.state_of(&read);
        self.ledger.notes.last_build = is_known.then(|| (targets.clone(), read, state));
        self.ledger.save();
        Ok(Built { objects, failures })
    }

    /// Whether the last build shows that these targets build as they are now.
    pub fn has_built(&self, targets: &BTreeSet<usize>) -> bool {
        let last = self.ledger.notes.last_build.as_ref();
        last.is_some_and(|(built, read, state)| built.is_superset(targets) && *state == self.state_of(read))
    }

    fn state_of(&self, read: &BTreeSet<PathBuf>) -> Digest {
        let signatures: Vec<_> = read.iter().map(|path| Signature::of(path)).collect();
        Digest::of_value(&(signatures, self.sources.below(&FilePath::root()), self.ledger.notes.configured))
    }

    async fn make(&self, model: &Model, targets: &[&str], events: Events<'_>) -> Result<Option<String>> {
        if targets.is_empty() {
            return Ok(None);
        }
        let mut command = Command::new(&self.setup.cmake, &self.setup.build, self.context).args(["--build", "."]);
        if model.is_multiple {
            command = command.args(["--config", &model.configuration]);
        }
        if self.context.get("CMAKE_BUILD_PARALLEL_LEVEL").is_none() {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            command = command.arg("--parallel").arg(cores.to_string());
        }
        self.execute(command.arg("--target").args(targets), events).await
    }

    fn products(&self, model: &Model, objects: &BTreeMap<usize, Vec<Object>>) -> Vec<Product> {
        let (root, files) = (&self.host.root, self.sources.below(&FilePath::root()));
        let mut namesakes: FxHashMap<&str, Vec<&FilePath>> = FxHashMap::default();
        files.iter().for_each(|file| namesakes.entry(file.name()).or_default().push(file));
        let variables: Vec<_> = STEERING.split_whitespace().map(|name| self.context.get(name)).collect();

        let mut known: FxHashMap<PathBuf, (Digest, SystemTime)> = FxHashMap::default();
        let mut product = |path: &Path, inputs: &mut dyn Iterator<Item = &PathBuf>| {
            let (mut states, mut last_change, mut last_edit) =
                (Vec::new(), SystemTime::UNIX_EPOCH, SystemTime::UNIX_EPOCH);
            for input in inputs {
                let (state, changed) = *known.entry(input.clone()).or_insert_with(|| {
                    // A new header of the same name may be found first.
                    let key = root.key(input);
                    let rivals = namesakes.get(key.name()).filter(|_| !names::is_compiled(&key));
                    let signature = Signature::of(input);
                    (
                        Digest::of_value(&(signature, rivals)),
                        signature.map_or(SystemTime::UNIX_EPOCH, |it| it.changed_at()),
                    )
                });
                states.push(state);
                last_change = last_change.max(changed);
                last_edit = if self.setup.is_built_here(input) { last_edit } else { last_edit.max(changed) };
            }
            Product { path: path.to_owned(), state: Digest::of_value(&(states, &variables)), last_change, last_edit }
        };

        let is_backdated = |path: &PathBuf| {
            path.metadata().is_ok_and(|it| (it.mtime(), it.mtime_nsec()) < (it.ctime(), it.ctime_nsec()))
        };
        let backdated = std::cell::LazyCell::new(|| {
            files.iter().map(|it| root.absolute(it)).filter(is_backdated).collect::<Vec<_>>()
        });
        let mut scripts = model.scripts.iter().filter(|path| !self.setup.is_built_here(path));
        let has_steps = scripts.any(|path| read_file(path).is_some_and(|text| LINK_STEP.is_match(&text)));
        let data = files.iter().filter(|file| has_steps && !names::is_source(file)).map(|file| root.absolute(file));
        let data: Vec<PathBuf> = data.filter(|path| !self.setup.is_built_here(path)).collect();
        let (data, removals) = (product(Path::new(""), &mut data.iter()), self.ledger.notes.removals);
        let mut products = Vec::new();
        for (&index, objects) in objects {
            let target = &model.targets[index];
            let common = || model.compilers.iter().chain(&target.flag_files);
            products.extend(objects.iter().map(|it| product(&it.path, &mut it.inputs.iter().chain(common()))));
            let libraries = model.outside_libraries(target);
            for artifact in
                target.artifacts.iter().filter(|_| !target.is_unlinked() && (has_steps || !libraries.is_empty()))
            {
                let own = product(artifact, &mut libraries.iter());
                products.push(Product {
                    state: Digest::of_value(&(own.state, has_steps.then_some((data.state, removals)))),
                    last_change: own.last_change.max(data.last_change),
                    last_edit: own.last_edit.max(data.last_edit),
                    path: own.path,
                });
            }
            // The file API does not say what a command reads.
            let generated = target.generated.iter().filter(|output| self.setup.is_built_here(output));
            for output in generated {
                // An external project's stamps stand for a download and a whole build.
                let is_external = output.parent().is_some_and(|it| it.to_string_lossy().ends_with("-stamp"));
                let own = product(output, &mut backdated.iter());
                products
                    .push(Product { state: Digest::of_value(&(own.state, (!is_external).then_some(removals))), ..own });
            }
        }
        products
    }
}

fn signature(path: &Path) -> Digest {
    Digest::of_value(&Signature::of(path))
}
