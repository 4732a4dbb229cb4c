//! Keeps a project's warm parent: learns what to preload from runs, replaces the parent, and lets it go.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use super::Pytest;
use super::parent::Parent;
use super::wire::Lessons;
use crate::languages::warm::{has_expired, look_after};
use crate::model::Digest;
use crate::platform::is_memory_short;

const LOADING_TIMEOUT: Duration = Duration::from_secs(180);
/// A run waits this long for a parent that is still loading, and then starts cold.
const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Keeper(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// Of the runner that all the rest is true of.
    identity: Digest,
    lessons: Lessons,
    warm: Option<Warm>,
    /// No parent can start, as when a plugin is the project's own code.
    is_hopeless: bool,
}

#[derive(Clone)]
struct Warm {
    parent: Arc<Parent>,
    /// Whether it has loaded what was last asked of it.
    ready: Shared<BoxFuture<'static, bool>>,
    used: Instant,
}

impl Keeper {
    pub fn process(&self) -> Option<u32> {
        self.0.lock().warm.as_ref()?.parent.id()
    }

    pub async fn settle(&self) {
        let ready = self.0.lock().warm.as_ref().map(|warm| warm.ready.clone());
        futures::future::OptionFuture::from(ready).await;
    }

    pub async fn parent(&self, pytest: &Pytest, cancel: &CancellationToken) -> Option<Arc<Parent>> {
        let Warm { parent, ready, .. } = {
            let mut kept = self.kept_for(pytest);
            let warm = kept.warm.as_mut()?;
            warm.used = Instant::now();
            warm.clone()
        };
        cancel.run_until_cancelled(tokio::time::timeout(PATIENCE, ready)).await?.ok()?.then_some(parent)
    }

    pub fn discard(&self) {
        self.0.lock().warm = None;
    }

    /// Call after each run. If that was unfit, it has told only what to avoid, and the rest must be learned again.
    pub fn learn(self: &Arc<Self>, pytest: &Pytest, taught: Vec<Lessons>, was_unfit: bool) {
        let mut kept = self.kept_for(pytest);
        let before = kept.lessons.clone();
        let has_collected = !taught.is_empty();
        taught.into_iter().for_each(|lessons| kept.lessons.add(lessons));
        // A run that was not forked has not checked for a lost import itself.
        if was_unfit || before.has_lost_an_import_in(&kept.lessons) {
            (kept.lessons.modules, kept.lessons.imports, kept.warm) = Default::default();
            return;
        }
        let parent = kept.warm.as_ref().map(|warm| warm.parent.clone()).filter(|parent| parent.id().is_some());
        if !has_collected || kept.is_hopeless || (parent.is_some() && kept.lessons == before) {
            return;
        }
        let is_new = parent.is_none();
        let start = || Parent::start(pytest).inspect_err(|error| tracing::warn!("{error}")).ok().map(Arc::new);
        let Some(parent) = parent.or_else(|| (!is_memory_short()).then(start)?) else { return };
        let (keeper, weak, lessons) = (Arc::downgrade(self), Arc::downgrade(&parent), kept.lessons.clone());
        if is_new {
            tokio::spawn(look_after(keeper.clone(), move |keeper| {
                keeper.0.lock().warm.take_if(|warm| has_expired(warm.used));
                weak.strong_count() > 0
            }));
        }
        let (loading, identity) = (parent.clone(), kept.identity);
        let ready = tokio::spawn(async move {
            let is_ready = tokio::time::timeout(LOADING_TIMEOUT, loading.preload(lessons)).await == Ok(true);
            if let Some(keeper) = keeper.upgrade().filter(|_| !is_ready) {
                let mut kept = keeper.0.lock();
                kept.is_hopeless |= is_new && kept.identity == identity;
                kept.warm.take_if(|warm| Arc::ptr_eq(&warm.parent, &loading));
            }
            is_ready
        });
        let ready = ready.map(|ready| ready.unwrap_or(false)).boxed().shared();
        kept.warm = Some(Warm { parent, ready, used: Instant::now() });
    }

    fn kept_for(&self, pytest: &Pytest) -> parking_lot::MutexGuard<'_, Kept> {
        let (identity, mut kept) = (pytest.identity(), self.0.lock());
        if kept.identity != identity {
            *kept = Kept { identity, ..Kept::default() };
        }
        kept
    }
}

impl Lessons {
    fn add(&mut self, other: Lessons) {
        let known: FxHashSet<String> = self.modules.iter().map(|(name, _)| name.clone()).collect();
        self.modules.extend(other.modules.into_iter().filter(|(name, _)| !known.contains(name)));
        self.imports.extend(other.imports);
        self.avoided_modules.extend(other.avoided_modules);
        self.avoided_variables.extend(other.avoided_variables);
    }

    fn has_lost_an_import_in(&self, later: &Lessons) -> bool {
        let is_lost = |module, name| later.imports.get(module).is_some_and(|now| !now.contains(name));
        self.imports.iter().any(|(module, names)| names.iter().any(|name| is_lost(module, name)))
    }
}
