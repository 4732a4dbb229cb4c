//! Makes parcels of the store's records, without what may not or need not travel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

use super::checks::{is_servable, is_sound_key};
use super::marks::Marks;
use super::parcel::{Content, Item, Parcel, Tests, microseconds};
use super::privacy::{Privacy, names_in};
use crate::model::{Context, Digest, Discovery, InputKey, Part, Record, Seal, Slot, TestResult};
use crate::store::Shelf;
use crate::workspace::cache::masked;
use crate::workspace::state::State;

const UNTOLD_REASON: &str = "the reason was left on the machine where it ran";

impl State {
    /// The records of a slot as they are stored, newest first.
    pub fn items_in(&self, slot: &Slot) -> Vec<Item> {
        let tests =
            |record| Content::Tests(Tests { file: slot.file.clone(), record, times: Vec::new(), doubts: Vec::new() });
        let contents: Vec<Content> = match slot.file.as_str() {
            "" => self.store.records(slot).into_iter().map(Content::Discovery).collect(),
            "/" => self.store.records(slot).into_iter().map(Content::Built).collect(),
            _ => self.store.records(slot).into_iter().map(tests).collect(),
        };
        let item = |content| Item { unit: slot.unit.clone(), invocation: slot.invocation.to_vec(), content };
        contents.into_iter().map(item).collect()
    }
}

pub struct Packer<'a> {
    state: &'a State,
    privacy: Privacy<'a>,
    max_age: Option<Duration>,
    /// The marked parts that may travel, as may all that are below them.
    parts: FxHashMap<Digest, Part>,
    /// The passes and skips that had to stay for what they would give away.
    pub withheld: usize,
}

impl<'a> Packer<'a> {
    /// It can pack these items only.
    pub fn new(state: &'a State, context: &Context, items: &[Item]) -> Packer<'a> {
        // Each comes after its own parts.
        let (mut stored, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<(Digest, Option<Part>)> =
            items.iter().flat_map(Item::seals).map(|seal| (seal.footprint, None)).collect();
        while let Some((id, read)) = pending.pop() {
            if let Some(part) = read {
                stored.push((id, part));
            } else if seen.insert(id)
                && let Some(part) = state.store.get::<Part>(Shelf::Parts, &id).filter(|part| part.id() == id)
            {
                let below: Vec<_> = part.parts.iter().map(|&id| (id, None)).collect();
                pending.push((id, Some(part)));
                pending.extend(below);
            }
        }
        let inputs: FxHashSet<&InputKey> = stored.iter().flat_map(|(_, part)| &part.inputs).collect();
        let privacy = Privacy::new(state, context, inputs.iter().copied()).with_noted();
        let forbidden: FxHashSet<&InputKey> =
            inputs.into_iter().filter(|key| privacy.forbidden_in(key).is_some()).collect();

        let (marks, mut parts) = (Marks::new(&state.host.root, context), FxHashMap::default());
        for (id, part) in &stored {
            let may_travel = |marked: &Part| {
                part.parts.iter().all(|below| parts.contains_key(below))
                    && !part.inputs.iter().any(|key| forbidden.contains(key))
                    && marked.inputs.iter().all(is_sound_key)
            };
            if let Some(marked) = marks.mark(part).filter(may_travel) {
                parts.insert(*id, marked);
            }
        }
        Packer { state, privacy, max_age: state.max_age(context), parts, withheld: 0 }
    }

    /// The item as it may travel, if it may.
    pub fn clean(&mut self, item: &Item) -> Option<Item> {
        let content = match &item.content {
            _ if item.invocation.iter().any(|word| self.privacy.forbids(word, &String::new)) => None,
            Content::Tests(tests) => self.clean_tests(&item.slot(), &tests.record).map(Content::Tests),
            Content::Discovery(Discovery { patterns, .. })
                if patterns.iter().any(|pattern| self.privacy.forbids(pattern, &String::new)) =>
            {
                None
            }
            content => item.seals().iter().all(|seal| self.can_carry(seal)).then(|| content.clone()),
        };
        let clean = content.map(|content| Item { content, ..item.clone() }).filter(Item::is_sound);
        if let Content::Tests(Tests { record, .. }) = &item.content {
            let results = record.entries.iter().filter_map(|entry| entry.result.as_deref());
            let wanted = results.filter(|result| is_servable(result) && self.time_of(result).is_some()).count();
            self.withheld += wanted.saturating_sub(clean.as_ref().map_or(0, Item::results));
        }
        clean
    }

    fn can_carry(&self, seal: &Seal) -> bool {
        self.parts.contains_key(&seal.footprint)
    }

    /// Nothing if it is too old.
    fn time_of(&self, result: &TestResult) -> Option<SystemTime> {
        Some(self.state.made_at(result)).filter(|&time| !super::is_older(time, self.max_age))
    }

    fn clean_tests(&self, slot: &Slot, record: &Record) -> Option<Tests> {
        let source = LazyLock::new(|| self.state.host.root.text(&slot.file));
        let forbids = |text: &str| self.privacy.forbids(text, &|| source.clone());
        if record.error.is_some() || !self.can_carry(&record.seal) || names_in(slot, record).into_iter().any(forbids) {
            return None;
        }
        let (mut record, mut times, mut doubts) = (record.clone(), BTreeMap::new(), Vec::new());
        for entry in &mut record.entries {
            let Some(result) = entry.result.take().filter(|result| self.can_carry(&result.seal)) else { continue };
            doubts.extend(super::is_doubt(&result).then(|| (entry.test.name.clone(), result.seal)));
            let Some(time) = is_servable(&result).then(|| self.time_of(&result)).flatten() else { continue };
            let mut result = Arc::unwrap_or_clone(result);
            // An expected failure has one.
            result.outcome.failure = None;
            // One that was put together at run time may hold a value in any disguise.
            let is_private = |reason: &&mut String| !source.contains(reason.as_str()) || forbids(reason);
            result.outcome.skip_reason.iter_mut().filter(is_private).for_each(|it| *it = UNTOLD_REASON.into());
            for spot in &mut result.blind_spots {
                if spot.file.is_outside() {
                    (spot.file, spot.line) = (slot.file.clone(), 1);
                }
                if forbids(&spot.hint) {
                    spot.hint = UNTOLD_REASON.into();
                }
            }
            times.insert(result.seal.dep_hash, microseconds(time));
            entry.result = Some(Arc::new(result));
        }
        Some(Tests { file: slot.file.clone(), record, times: times.into_iter().collect(), doubts })
    }

    /// The parts and states behind some clean items.
    pub fn pack(&self, items: &[Item]) -> Parcel {
        let seals: BTreeSet<Seal> = items.iter().flat_map(Item::seals).collect();
        let (mut parts, mut pending) = (BTreeMap::new(), Vec::from_iter(seals.iter().map(|seal| seal.footprint)));
        while let Some(id) = pending.pop() {
            if let Some(part) = self.parts.get(&id).filter(|_| !parts.contains_key(&id)) {
                pending.extend(&part.parts);
                parts.insert(id, part.clone());
            }
        }
        Parcel { parts: parts.into_iter().collect(), states: self.states(&seals), ..Parcel::default() }
    }

    /// A state that has a mask in it or below it goes by the hash of what is left. Its own dep_hash would be the hash of
    /// a few values at a time, which could be guessed.
    fn states(&self, seals: &BTreeSet<Seal>) -> Vec<(Digest, Vec<Digest>)> {
        let (mut states, mut aliases) = (BTreeMap::new(), FxHashMap::<Seal, Digest>::default());
        let mut pending: Vec<(Seal, Option<Vec<Digest>>)> = seals.iter().map(|&seal| (seal, None)).collect();
        while let Some((seal, read)) = pending.pop() {
            let Some(part) = self.parts.get(&seal.footprint).filter(|_| !aliases.contains_key(&seal)) else { continue };
            let below = |state: &[Digest]| -> Vec<Seal> {
                let hashes = state.iter().skip(part.inputs.len());
                part.parts.iter().zip(hashes).map(|(&footprint, &dep_hash)| Seal { footprint, dep_hash }).collect()
            };
            let Some(state) = read else {
                let Some(state) = self.state.store.get::<Vec<Digest>>(Shelf::States, &seal.dep_hash) else { continue };
                let below = below(&state);
                pending.push((seal, Some(state)));
                pending.extend(below.into_iter().map(|seal| (seal, None)));
                continue;
            };
            let own = part.inputs.iter().zip(&state).map(|(key, &fingerprint)| self.shown(key, fingerprint));
            let below = below(&state).into_iter().map(|it| aliases.get(&it).copied().unwrap_or(masked(None)));
            let shown: Vec<Digest> = own.chain(below).collect();
            let alias = Digest::of_value(&shown);
            aliases.insert(seal, alias);
            states.extend(seals.contains(&seal).then(|| (seal.dep_hash, shown.clone())));
            states.insert(alias, shown);
        }
        states.into_iter().collect()
    }

    fn shown(&self, key: &InputKey, fingerprint: Digest) -> Digest {
        match key {
            InputKey::Tool(..) => masked(Some(fingerprint)),
            InputKey::Variable(_) | InputKey::Environment | InputKey::Location(_) | InputKey::Files(_) => masked(None),
            InputKey::Bytes(path) | InputKey::Source(path, _) | InputKey::Presence(path)
                if fingerprint != Digest::ABSENT && !self.state.disk.files().contains(path) =>
            {
                masked(None)
            }
            _ => fingerprint,
        }
    }
}
