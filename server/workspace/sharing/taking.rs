//! Takes parcels into the store. What was learnt here outranks what comes from elsewhere.

use std::collections::{BTreeMap, hash_map};
use std::fs::File;
use std::time::{Duration, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

use super::checks::is_servable;
use super::marks::Marks;
use super::parcel::{Content, Item, Parcel, Tests, microseconds};
use crate::graph::View;
use crate::model::{Context, Digest, Entry, Error, Part, Record, Result, Seal, Slot};
use crate::protocol::ImportReport;
use crate::store::{Disowned, Shelf};
use crate::workspace::Workspace;
use crate::workspace::cache::Binding;
use crate::workspace::state::State;

/// A result from further in the future was dated by a clock that is wrong, so its age is not known.
const CLOCK_SKEW: Duration = Duration::from_secs(3600);

/// By test: the seals on which it failed, was flaky or was invalidated, each with whether it holds today.
type Doubts = FxHashMap<String, Vec<(Seal, bool)>>;

impl Workspace {
    /// Keep the file from before a pack is taken until its items are. Eviction would take parts that no record reaches.
    pub(super) async fn begin_taking(&self) -> Result<File> {
        let reprieve = self.with(|state| state.store.reprieve());
        let taken =
            tokio::task::spawn_blocking(|| reprieve.take()).await.map_err(Error::cannot("write to the store"))?;
        self.with(|state| state.shelves.stored_footprints.clear());
        taken
    }
}

impl State {
    /// Stores all but the items.
    pub(super) fn take_pack(&mut self, context: &Context, parcel: &Parcel) -> Result<()> {
        let marks = Marks::new(&self.host.root, context);
        let parts = parcel.parts.iter().filter_map(|(id, part)| Some((id, marks.resolve(id, part)?)));
        let parts: Vec<(&Digest, Part)> = parts.collect();
        self.store.write(|writer| {
            parts.iter().try_for_each(|(id, part)| writer.put(Shelf::Parts, id, part))?;
            parcel.states.iter().try_for_each(|(key, state)| writer.offer(Shelf::States, key, state))?;
            parcel.accepted.iter().try_for_each(|key| writer.offer(Shelf::Gate, key, &true))
        })
    }

    /// Their packs must have been taken. Within a slot, they come oldest first.
    pub(super) fn take_items(
        &mut self,
        context: &Context,
        bindings: &[Binding],
        items: Vec<Item>,
    ) -> Result<ImportReport> {
        let mut slots: BTreeMap<Slot, Vec<Item>> = BTreeMap::new();
        items.into_iter().for_each(|item| slots.entry(item.slot()).or_default().push(item));
        let (mut report, mut whole, mut bound) = (ImportReport::default(), FxHashMap::default(), None);
        let (mut taken, mut times) = (Vec::new(), Vec::new());
        let max_age = self.max_age(context);
        for (slot, items) in slots {
            let binding = bindings.iter().find(|it| *it.unit.id() == slot.unit && it.runner.is_some());
            if let Some(binding) = binding.filter(|_| bound.replace(slot.unit.clone()).as_ref() != Some(&slot.unit)) {
                self.bind(binding);
            }
            self.take_doubts(&slot, &items)?;
            let mut known = self.items_in(&slot);
            let disowned = self.store.disowned(&slot.file);
            let doubts = self.doubts(known.iter().chain(&items), &disowned, binding.is_some());
            for mut item in items {
                let offered = item.results();
                let mut is_whole = |seal: &Seal| self.has_footprint(seal.footprint, &mut whole);
                let usable: FxHashSet<Seal> = item.seals().into_iter().filter(&mut is_whole).collect();
                let is_wanted = match &mut item.content {
                    Content::Tests(tests) => {
                        tests.record.settled &= !disowned.contains(&(None, tests.record.seal));
                        let made = self.sift(&slot, tests, &usable, &doubts, max_age);
                        times.extend(made);
                        usable.contains(&tests.record.seal) && !self.store.was_forgotten(&slot, &tests.record)
                    }
                    _ => usable.iter().any(|&seal| !disowned.contains(&(None, seal))),
                };
                let kept = if is_wanted { item.results() } else { 0 };
                report.refused += offered - kept;
                if is_wanted && known.iter().any(|old| covers(old, &item)) {
                    report.known += kept;
                } else if is_wanted {
                    report.imported += kept;
                    known.push(item.clone());
                    taken.push((slot.clone(), item.content));
                }
            }
        }
        self.store.write(|writer| {
            for (dep_hash, time) in &times {
                if writer.get::<SystemTime>(Shelf::Passes, dep_hash)?.is_none_or(|known| known < *time) {
                    writer.put(Shelf::Passes, dep_hash, time)?;
                }
            }
            taken.iter().try_for_each(|(slot, content)| match content {
                Content::Tests(tests) => writer.adopt(slot, &tests.record),
                Content::Discovery(discovery) => writer.adopt(slot, discovery),
                Content::Built(seal) => writer.adopt(slot, seal),
            })
        })?;
        taken.iter().for_each(|(slot, _)| self.shelves.forget(slot));
        Ok(report)
    }

    /// Keeps what failed elsewhere, against the passes that other imports bring.
    fn take_doubts(&mut self, slot: &Slot, items: &[Item]) -> Result<()> {
        let tests = items.iter().filter_map(|it| if let Content::Tests(it) = &it.content { Some(it) } else { None });
        let told: Disowned = tests.flat_map(|it| &it.doubts).map(|(name, seal)| (Some(name.clone()), *seal)).collect();
        if told.is_empty() || told.is_subset(&self.store.disowned(&slot.file)) {
            return Ok(());
        }
        self.shelves.forget(slot);
        self.store.withdraw(|writer| writer.disown(&slot.file, &told))
    }

    fn doubts<'a>(&mut self, items: impl Iterator<Item = &'a Item>, disowned: &Disowned, is_bound: bool) -> Doubts {
        let mut seals: Vec<(&String, Seal)> =
            disowned.iter().filter_map(|(name, seal)| Some((name.as_ref()?, *seal))).collect();
        for item in items {
            let Content::Tests(tests) = &item.content else { continue };
            seals.extend(tests.doubts.iter().map(|(name, seal)| (name, *seal)));
            seals.extend(tests.record.entries.iter().filter_map(|Entry { test, result, .. }| {
                Some((&test.name, result.as_ref().filter(|result| super::is_doubt(result))?.seal))
            }));
        }
        let mut doubts = Doubts::default();
        for (name, seal) in seals {
            doubts.entry(name.clone()).or_default().push((seal, is_bound && self.holds(View::SAVED, &seal)));
        }
        doubts
    }

    /// Removes the results that must not be served here. Returns when the others were made.
    fn sift(
        &mut self,
        slot: &Slot,
        Tests { record, times, .. }: &mut Tests,
        usable: &FxHashSet<Seal>,
        doubts: &Doubts,
        max_age: Option<Duration>,
    ) -> Vec<(Digest, SystemTime)> {
        let (now, forgotten_at) = (SystemTime::now(), self.store.forgotten_at(&slot.file));
        let times: FxHashMap<Digest, u64> = times.iter().copied().collect();
        let mut made = Vec::new();
        for Entry { test, result, .. } in &mut record.entries {
            let Some(seal) = result.as_ref().map(|result| result.seal) else { continue };
            let time = times.get(&seal.dep_hash).filter(|&&time| time <= microseconds(now + CLOCK_SKEW));
            let time = (SystemTime::UNIX_EPOCH + Duration::from_micros(time.copied().unwrap_or(0))).min(now);
            // Two runs on the same inputs can have different footprints, as when one of them fails.
            let mut against = doubts.get(&test.name).into_iter().flatten();
            let is_refused = !usable.contains(&seal)
                || super::is_older(time, max_age)
                || forgotten_at.is_some_and(|moment| time <= moment)
                || against.any(|&(other, holds)| other == seal || (holds && self.holds(View::SAVED, &seal)));
            if is_refused { *result = None } else { made.push((seal.dep_hash, time)) }
        }
        made
    }

    /// Whether the store has every part of a footprint. `whole` keeps the answers.
    pub(super) fn has_footprint(&mut self, footprint: Digest, whole: &mut FxHashMap<Digest, bool>) -> bool {
        let mut pending: Vec<(Digest, Option<Part>)> = vec![(footprint, None)];
        while let Some((id, read)) = pending.pop() {
            if let Some(part) = read {
                let is_whole = part.parts.iter().all(|below| whole.get(below) == Some(&true));
                whole.insert(id, is_whole);
                self.shelves.stored_footprints.extend(is_whole.then_some(id));
            } else if let hash_map::Entry::Vacant(unseen) = whole.entry(id) {
                // One that is in memory may have been evicted.
                let is_known = *unseen.insert(self.shelves.stored_footprints.contains(&id));
                let stored = (!is_known).then(|| self.store.get::<Part>(Shelf::Parts, &id)).flatten();
                if let Some(part) = stored {
                    let below: Vec<_> = part.parts.iter().map(|&id| (id, None)).collect();
                    pending.push((id, Some(part)));
                    pending.extend(below);
                }
            }
        }
        whole[&footprint]
    }
}

/// Whether the new item could serve nothing that the old one does not.
fn covers(old: &Item, new: &Item) -> bool {
    let (Content::Tests(Tests { record: old, .. }), Content::Tests(Tests { record: new, .. })) =
        (&old.content, &new.content)
    else {
        return old.seals() == new.seals();
    };
    let serves = |(old, new): (&Entry, &Entry)| {
        old.test.name == new.test.name
            && new.result.as_ref().is_none_or(|new| {
                old.result
                    .as_ref()
                    .is_some_and(|old| is_servable(old) && (old.seal, old.company) == (new.seal, new.company))
            })
    };
    let Record { seal, settled, entries, .. } = new;
    old.seal == *seal
        && old.settled >= *settled
        && old.entries.len() == entries.len()
        && old.entries.iter().zip(entries).all(serves)
}
