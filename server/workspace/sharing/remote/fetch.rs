//! Reads the records of some slots: one listing for each, and a bounded number of objects however many it shows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::OnceCell;

use super::{AT_ONCE, Direction, Exchange, Name, Wanted, hex, pack_name, place, tools_of};
use crate::graph::View;
use crate::model::{Digest, Error, Seal, Slot};
use crate::store::{Fault, Shelf};
use crate::workspace::cache::Binding;
use crate::workspace::sharing::parcel::Item;
use crate::workspace::state::State;

/// The newest sets of footprints that are tried for a slot.
const SHAPES: usize = 8;
/// The records that are read of those that fit exactly. A later one may tell of a failure.
const MATCHES: usize = 4;

/// Many records name one pack, which is read once.
type Packs = Mutex<FxHashMap<Digest, Arc<OnceCell<()>>>>;

impl Exchange<'_> {
    /// Takes into the store what it finds in the time. Returns the time that is left, which after a fault is none.
    pub async fn fetch(&self, wanted: &[Wanted], time: Duration) -> Duration {
        let started = Instant::now();
        let fetched = self.within(time, self.look_up_all(wanted)).await;
        let fetched = fetched.map_err(|fault| self.note(Direction::Read, fault));
        fetched.map_or(Duration::ZERO, |()| time.saturating_sub(started.elapsed()))
    }

    async fn look_up_all(&self, wanted: &[Wanted]) -> Result<(), Fault> {
        if !self.settings.write {
            self.remote()?.require_folder().await?;
        }
        let _taking = self.workspace.begin_taking().await.map_err(unstored)?;
        let (packs, mut lookups) = (Packs::default(), Vec::new());
        for Wanted { binding, slots } in wanted {
            let tools = tools_of(binding);
            lookups.extend(slots.iter().map(|slot| self.look_up(binding, slot, place(&tools, slot), &packs).boxed()));
        }
        futures::stream::iter(lookups).buffer_unordered(AT_ONCE).try_collect().await
    }

    async fn look_up(&self, binding: &Binding, slot: &Slot, place: String, packs: &Packs) -> Result<(), Fault> {
        let listed = self.remote()?.list(&place).await?;
        self.has_answered.store(true, Ordering::Relaxed);
        let names: Vec<Name> = listed.iter().filter_map(|name| Name::parse(name)).collect();
        let mut shapes = FxHashSet::default();
        let newest: Vec<&Name> = names.iter().filter(|name| shapes.insert(name.shape)).take(SHAPES).collect();
        let mut found = self.read(&newest, slot, &place, packs).await?;
        if found.is_empty() {
            return Ok(());
        }

        let states: Vec<String> = self.workspace.with(|state| {
            state.bind(binding);
            found.iter().filter_map(|(_, item)| state.present_seals(item)).map(|it| Name::state_of(&it)).collect()
        });
        let is_read = |name: &Name| newest.iter().any(|it| it.whole == name.whole);
        let fits = |name: &&Name| states.iter().any(|state| state == name.state) && !is_read(name);
        found.extend(
            self.read(&names.iter().filter(fits).take(MATCHES).collect::<Vec<_>>(), slot, &place, packs).await?,
        );
        found.sort_by(|(one, _), (other, _)| other.cmp(one));

        let taken = self.workspace.with(|state| {
            state.bind(binding);
            // With nothing else to go by, the last record at least says what has changed since.
            let last = found.last().map(|(name, _)| name.clone()).filter(|_| state.items_in(slot).is_empty());
            found.retain(|(name, item)| {
                item.seals().iter().any(|seal| state.holds(View::SAVED, seal)) || last.as_ref() == Some(name)
            });
            let items: Vec<Item> = found.into_iter().map(|(_, item)| item).collect();
            if items.is_empty() {
                return Ok(());
            }
            let keys: Vec<Digest> = items.iter().map(|item| self.key_of(item)).collect();
            state.take_items(&self.context, std::slice::from_ref(binding), items)?;
            state.store.write(|writer| keys.iter().try_for_each(|key| writer.put(Shelf::Published, key, &())))
        });
        taken.map_err(unstored)
    }

    /// The records that can be read, each with its name, and with its footprints in the store if they can be had.
    async fn read(
        &self,
        names: &[&Name<'_>],
        slot: &Slot,
        place: &str,
        packs: &Packs,
    ) -> Result<Vec<(String, Item)>, Fault> {
        let mut reads = Vec::new();
        for name in names {
            reads.push(self.read_one(name, slot, place, packs).boxed());
        }
        Ok(futures::future::try_join_all(reads).await?.into_iter().flatten().collect())
    }

    async fn read_one(
        &self,
        name: &Name<'_>,
        slot: &Slot,
        place: &str,
        packs: &Packs,
    ) -> Result<Option<(String, Item)>, Fault> {
        let Some(mut parcel) = self.get(&format!("{place}/{}", name.whole), name.hash).await? else { return Ok(None) };
        let Some(item) = parcel.items.pop().filter(|item| item.slot() == *slot) else { return Ok(None) };
        let is_known = |state: &mut State| {
            let mut whole = FxHashMap::default();
            item.seals().iter().all(|seal| state.has_footprint(seal.footprint, &mut whole))
        };
        if let Some(pack) = parcel.pack.filter(|_| !self.workspace.with(is_known)) {
            let once = packs.lock().entry(pack).or_default().clone();
            once.get_or_try_init(|| self.read_pack(hex(&pack))).await?;
        }
        Ok(Some((name.whole.to_owned(), item)))
    }

    async fn read_pack(&self, hash: String) -> Result<(), Fault> {
        let Some(pack) = self.get(&pack_name(&hash), &hash).await? else { return Ok(()) };
        self.workspace.with(|state| state.take_pack(&self.context, &pack)).map_err(unstored)
    }
}

impl State {
    /// The seals that the item's footprints would get today.
    fn present_seals(&mut self, item: &Item) -> Option<BTreeSet<Seal>> {
        let present =
            |Seal { footprint, .. }| Some(Seal { footprint, dep_hash: self.dep_hash(View::SAVED, &footprint)? });
        item.seals().into_iter().map(present).collect()
    }
}

fn unstored(error: Error) -> Fault {
    format!("answered, but tctx {error}")
}
