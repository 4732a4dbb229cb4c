//! Stands around a runner whose tests may load a built crate, so that no verdict is given on a build that is out of date.
//!
//! In a footprint, the built file is replaced by a facet: the content that belongs to today's sources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::ledger::{Build, has_backdated_source};
use super::sieve::Sieve;
use super::{Kind, Product, rebuild};
use crate::graph::Files;
use crate::languages::rust::MANIFEST;
use crate::languages::{Ending, Events, Host, Job, Runner, Step};
use crate::model::{
    Context, Digest, Failure, FilePath, InputKey, Observation, Result, RunEvent, Scope, Signature, UnitId,
};
use crate::process::Command;
use crate::process::meter::Process;

/// A runner that can load one kind of product.
#[async_trait]
pub trait Loader: Runner {
    fn kind(&self) -> Kind;
    fn host(&self) -> &Host;
    fn context(&self) -> &Context;
    /// Its builds among the installed packages. The probe names no such file, so each has the scope that stands for it.
    /// Without one, the files that import the product do.
    fn installed(&self, product: &Product) -> Vec<(PathBuf, Option<Scope>)>;
    /// With the tests' own environment.
    fn command(&self, program: &Path, folder: &Path) -> Command;
    /// The same runner, after something may have been installed.
    async fn renewed(&self) -> Result<Arc<dyn Loader>>;
}

struct Guarded {
    unit: UnitId,
    products: Vec<Product>,
    state: Mutex<State>,
}

struct State {
    loader: Arc<dyn Loader>,
    builds: Vec<Known>,
    /// The products whose command has been run, each with its failure.
    attempts: BTreeMap<usize, Option<Arc<Failure>>>,
    /// The products of which a test has loaded a build that is out of date.
    missed: BTreeSet<usize>,
}

struct Known {
    product: usize,
    build: Build,
    key: FilePath,
    /// The scopes that stand for it.
    stand_ins: Vec<Scope>,
}

pub fn guarded(unit: &UnitId, loader: Arc<dyn Loader>) -> Arc<dyn Runner> {
    let products = loader.host().bridges.builds.products();
    let products: Vec<Product> = products.iter().filter(|it| it.kind == loader.kind()).cloned().collect();
    if products.is_empty() {
        note_outdated(loader.host(), unit, &[]);
        return loader;
    }
    let builds: Vec<Known> = products.iter().enumerate().flat_map(|it| builds_of(&*loader, it, false)).collect();
    note_outdated(loader.host(), unit, &builds);
    let (attempts, missed) = Default::default();
    Arc::new(Guarded { unit: unit.clone(), products, state: Mutex::new(State { loader, builds, attempts, missed }) })
}

fn builds_of(loader: &dyn Loader, (index, product): (usize, &Product), is_spoiled: bool) -> Vec<Known> {
    let host = loader.host();
    let folders = product.places.iter().cloned().chain([product.folder().join("pkg")]);
    let beside = folders.flat_map(|it| host.root.absolute(&it).read_dir().into_iter().flatten().flatten());
    let seen = host.bridges.builds.ledger.paths(host).into_iter().filter(|it| !is_installed(it));
    let loose = beside.map(|entry| entry.path()).chain(seen).filter(|it| is_build(product, it));
    let importers = || product.importers.iter().cloned().map(Scope::Module).collect();
    let installed =
        loader.installed(product).into_iter().map(|(path, scope)| (path, scope.map_or_else(importers, |it| vec![it])));
    let all = installed.chain(loose.map(|path| (path, Vec::new())));
    let real: BTreeMap<PathBuf, Vec<Scope>> =
        all.filter_map(|(path, scopes)| Some((path.canonicalize().ok()?, scopes))).collect();
    let known = |(path, stand_ins): (PathBuf, _)| {
        let build = host.bridges.builds.ledger.judge(host, product, &path, is_spoiled)?;
        Some(Known { product: index, build, key: host.root.key(&path), stand_ins })
    };
    real.into_iter().filter_map(known).collect()
}

/// Passes on today's sources are served, while the tool by itself would test something else.
fn note_outdated(host: &Host, unit: &UnitId, builds: &[Known]) {
    let outdated = builds.iter().filter(|it| it.build.staleness.is_some() && it.build.vouched.is_some());
    let warning = |it: &Known| {
        format!("{} was last built from other sources. Build it again before you use it outside tctx", it.key.name())
    };
    host.bridges.builds.outdated.lock().insert(unit.clone(), outdated.map(warning).collect());
}

fn is_installed(path: &Path) -> bool {
    path.iter().any(|name| name == "site-packages" || name == "node_modules")
}

fn is_build(product: &Product, path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| product.is_built_as(name))
}

impl Guarded {
    fn loader(&self) -> Arc<dyn Loader> {
        self.state.lock().loader.clone()
    }

    /// Free of the place where the environment is.
    fn facet(&self, known: &Known) -> String {
        let folder = known.key.parent().unwrap_or_default();
        format!("what {} builds as {}/{}", self.products[known.product].folder(), folder.name(), known.key.name())
    }

    fn is_used(&self, state: &State, product: usize) -> bool {
        self.products[product].importers.iter().any(|it| it.is_within(&self.unit.folder))
            || state.builds.iter().any(|it| it.product == product && !it.stand_ins.is_empty())
    }

    /// Whether a process that the probe does not follow may well load it.
    fn is_at_hand(&self, state: &State, known: &Known) -> bool {
        let (own, folder) = (&self.unit.folder, self.products[known.product].folder());
        self.is_used(state, known.product) || known.key.is_within(own) || folder.is_within(own)
    }

    /// The products to build before the job: those with a command, which the unit uses and has no present build of.
    fn due(&self) -> Vec<usize> {
        let state = self.state.lock();
        let is_due = |index: &usize| {
            let (product, builds) = (&self.products[*index], || state.builds.iter().filter(|it| it.product == *index));
            let is_lacking = self.is_used(&state, *index) && builds().all(|it| it.build.staleness.is_some());
            product.origin.build.is_some()
                && !state.attempts.contains_key(index)
                && (is_lacking || state.missed.contains(index))
        };
        (0..self.products.len()).filter(is_due).collect()
    }

    /// Returns whether all its builds that the unit knows of are now current, or else whether any is.
    async fn look_again(&self, index: usize, is_spoiled: bool) -> Result<bool> {
        let loader = self.loader().renewed().await?;
        let builds = builds_of(&*loader, (index, &self.products[index]), is_spoiled);
        let mut state = self.state.lock();
        let is_current = |it: &Known| it.build.staleness.is_none();
        let is_done =
            if state.missed.contains(&index) { builds.iter().all(is_current) } else { builds.iter().any(is_current) };
        state.builds.retain(|it| it.product != index);
        state.builds.extend(builds);
        note_outdated(loader.host(), &self.unit, &state.builds);
        state.loader = loader;
        Ok(is_done)
    }

    async fn rebuild(&self, index: usize, job: &Job<'_>, cancel: &CancellationToken) -> Result<()> {
        let (loader, product) = (self.loader(), &self.products[index]);
        let (host, Some(build)) = (loader.host(), &product.origin.build) else { return Ok(()) };
        let Some(_turn) = cancel.run_until_cancelled(host.bridges.builds.building.lock()).await else { return Ok(()) };
        let (mut is_done, mut failure) = (self.look_again(index, false).await?, None);
        let first = || self.state.lock().builds.iter().find(|it| it.product == index).map(|it| it.build.clone());
        // Cargo may leave its output alone, and then nothing shows that it is current.
        let is_doubted = has_backdated_source(host, product, first().as_ref());
        for is_forced in [is_doubted, true].into_iter().take(if is_doubted { 1 } else { 2 }) {
            if is_done || failure.is_some() || cancel.is_cancelled() {
                break;
            }
            if is_forced {
                rebuild::forget_fingerprints(host, loader.context(), product);
            }
            let attempt = rebuild::attempt(&*loader, (product, build), job.is_background, cancel).await;
            failure = attempt.failure;
            is_done = self.look_again(index, attempt.is_spoiled).await? || attempt.is_spoiled || first().is_none();
        }
        self.state.lock().attempts.insert(index, failure);
        Ok(())
    }

    /// The build that an observation shows to be in use, and whether it is of that very file.
    fn used(&self, observation: &Observation) -> Option<(usize, bool)> {
        let state = &mut *self.state.lock();
        let path = match observation {
            Observation::Input(InputKey::Bytes(path) | InputKey::Source(path, _)) => path,
            Observation::Uses(Scope::Module(path)) | Observation::Ran(path, _) => path,
            _ => return None,
        };
        let Some(index) = self.products.iter().position(|it| it.is_built_as(path.name())) else {
            // wasm-bindgen's glue may hold the module itself.
            let is_glue = |known: &Known| {
                known.key.strip_suffix("_bg.wasm").is_some_and(|it| path.strip_suffix(".js") == Some(it))
            };
            return Some((state.builds.iter().position(is_glue)?, false));
        };
        let host = state.loader.host();
        let real = host.root.absolute(path).canonicalize().ok()?;
        let known = state.builds.iter().position(|it| it.build.path == real);
        let known = known.or_else(|| {
            let build = host.bridges.builds.ledger.judge(host, &self.products[index], &real, false)?;
            state.builds.push(Known { product: index, build, key: host.root.key(&real), stand_ins: Vec::new() });
            Some(state.builds.len() - 1)
        });
        Some((known?, true))
    }

    /// Returns whether a test has loaded an old build of something that can still be built.
    fn conclude(&self, mut sieve: Sieve, events: Events<'_>) -> bool {
        let (state, mut is_retried) = (&mut *self.state.lock(), false);
        for (index, known) in state.builds.iter().enumerate() {
            let scopes = sieve.users(index, &known.stand_ins, self.is_at_hand(state, known));
            for scope in &scopes {
                self.observations(known).for_each(|it| events(RunEvent::Observed(scope.clone(), it)));
            }
            let Some(staleness) = known.build.staleness.as_ref().filter(|_| !scopes.is_empty()) else { continue };
            sieve.void(scopes);
            if self.products[known.product].origin.build.is_some() && !state.attempts.contains_key(&known.product) {
                is_retried = true;
                state.missed.insert(known.product);
            } else {
                events(self.complaint(state, known, staleness));
            }
        }
        sieve.finish(events);
        let unbuilt = state.attempts.iter().filter(|(index, _)| state.builds.iter().all(|it| it.product != **index));
        for (index, failure) in unbuilt.filter_map(|(index, failure)| Some((index, failure.clone()?))) {
            let at = self.products[*index].folder().join(MANIFEST);
            events(RunEvent::Broken { hides: at.clone(), at, failure });
        }
        is_retried
    }

    fn observations(&self, known: &Known) -> impl Iterator<Item = Observation> + use<> {
        let spoiled = known
            .build
            .staleness
            .as_ref()
            .map(|_| Observation::Spoiled(format!("{} is out of date", known.key.name())));
        spoiled.into_iter().chain([Observation::Input(InputKey::Tool(self.unit.clone(), self.facet(known)))])
    }

    fn complaint(&self, state: &State, known: &Known, staleness: &str) -> RunEvent {
        let (folder, name) = (self.products[known.product].folder(), known.key.name());
        let (advice, output) = match state.attempts.get(&known.product) {
            Some(Some(failure)) => (failure.message.clone(), failure.output.clone()),
            Some(None) => ("The command under [[build]] in tctx.toml did not replace it".into(), String::new()),
            None => (
                format!("Build it again, or tell tctx how with [[build]] and crate = \"{folder}\" in tctx.toml"),
                String::new(),
            ),
        };
        let message = format!("{name} is out of date: {staleness}. {advice}");
        let (at, failure) = (folder.join(MANIFEST), Arc::new(Failure { message, output, frames: Vec::new() }));
        RunEvent::Broken { hides: at.clone(), at, failure }
    }
}

#[async_trait]
impl Runner for Guarded {
    fn tools(&self) -> Vec<(String, Digest)> {
        self.loader().tools()
    }

    fn inputs(&self) -> Vec<InputKey> {
        self.loader().inputs()
    }

    fn surroundings(&self, file: &FilePath, files: &dyn Files) -> Vec<Observation> {
        self.loader().surroundings(file, files)
    }

    fn is_untouched(&self) -> bool {
        let state = self.state.lock();
        state.loader.is_untouched() && state.builds.iter().all(|it| Signature::of(&it.build.path) == it.build.signature)
    }

    fn facets(&self) -> Vec<(String, Digest)> {
        let state = self.state.lock();
        let own =
            state.builds.iter().map(|it| (self.facet(it), it.build.vouched.unwrap_or_else(|| Digest::of("no build"))));
        state.loader.facets().into_iter().chain(own).collect()
    }

    fn compiler(&self) -> Option<Digest> {
        self.loader().compiler()
    }

    async fn compiles(&self, files: &[FilePath]) -> Result<Vec<bool>> {
        self.loader().compiles(files).await
    }

    fn step(&self, process: &Process) -> Option<Step> {
        crate::languages::rust::step(process)
    }

    async fn run(&self, job: &Job<'_>, events: Events<'_>, cancel: &CancellationToken) -> Result<Ending> {
        let due = self.due();
        for &index in &due {
            self.rebuild(index, job, cancel).await?;
            events(RunEvent::Advanced);
        }
        // What a build has written would count as changed during this job, so the tests get one of their own. A run
        // that stops at the first failure starts no other.
        if cancel.is_cancelled() || (!due.is_empty() && !job.fail_fast) {
            return Ok(Ending { crashed: true, ..Ending::default() });
        }

        let mut sieve = Sieve::new(self.state.lock().builds.iter().any(|it| it.build.staleness.is_some()));
        let mut pass_on = |event| {
            let used = if let RunEvent::Observed(_, observation) = &event { self.used(observation) } else { None };
            sieve.take(event, used, events)
        };
        let mut ending = self.loader().run(job, &mut pass_on, cancel).await?;
        let is_retried = self.conclude(sieve, events);
        if is_retried && job.fail_fast {
            return self.run(job, events, cancel).await;
        }
        ending.crashed |= is_retried;
        Ok(ending)
    }
}
