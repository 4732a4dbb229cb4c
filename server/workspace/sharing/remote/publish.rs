//! Writes the records of some slots that hold, and that the remote is not known to have.

use std::collections::BTreeSet;
use std::time::SystemTime;

use futures::{FutureExt, StreamExt, TryStreamExt};

use super::{AT_ONCE, Direction, Exchange, Name, Wanted, hex, pack_name, place, tools_of};
use crate::graph::View;
use crate::languages::Unit;
use crate::model::{Digest, InputKey, Record, Slot};
use crate::store::{Fault, Shelf};
use crate::workspace::sharing::packing::Packer;
use crate::workspace::sharing::parcel::{Content, Item, Parcel, Tests, microseconds};
use crate::workspace::state::State;

/// More would repeat fewer parts, and make whoever needs one record read more.
const RECORDS_PER_PACK: usize = 64;
/// How many times the limit for reading all the writes may take. Each of them has that limit to itself.
const PATIENCE: u32 = 6;

struct Object {
    name: String,
    bytes: Vec<u8>,
}

struct Shipment {
    pack: Object,
    /// Each with its place, and its key on the shelf of published records.
    records: Vec<(Object, String, Digest)>,
}

impl Exchange<'_> {
    pub async fn publish(&self, wanted: &[Wanted]) {
        if self.is_silent() {
            return self.note(Direction::Write, "was not tried again".into());
        }
        let mut sending = Vec::new();
        for shipment in wanted.iter().flat_map(|it| self.workspace.with(|state| self.shipments(state, it))) {
            sending.push(self.send(shipment).boxed());
        }
        let sending = futures::stream::iter(sending).buffer_unordered(2).try_collect();
        let sent = self.within(self.settings.timeout * PATIENCE, sending).await;
        sent.unwrap_or_else(|fault| self.note(Direction::Write, fault));
    }

    /// The same for a record that says the same of the same moments, to the same remote.
    pub(super) fn key_of(&self, item: &Item) -> Digest {
        let said = match &item.content {
            Content::Tests(tests) => Some((item.results(), &tests.times, &tests.doubts)),
            _ => None,
        };
        let (remote, slot) = ((&self.settings.url, &self.settings.endpoint), item.slot());
        Digest::of_value(&(remote, slot.unit, slot.file, slot.invocation, item.seals(), said))
    }

    fn shipments(&self, state: &mut State, Wanted { binding, slots }: &Wanted) -> Vec<Shipment> {
        state.bind(binding);
        let mut stored = Vec::new();
        for slot in slots {
            stored.extend(state.present_item(&*binding.unit, slot));
        }
        let mut packer = Packer::new(state, &self.context, &stored);
        let mut items: Vec<Item> = stored.iter().filter_map(|item| packer.clean(item)).collect();
        items.retain(|item| state.store.get::<()>(Shelf::Published, &self.key_of(item)).is_none());

        let (tools, now) = (tools_of(binding), microseconds(SystemTime::now()));
        let compiler = binding.runner.as_ref().and_then(|runner| runner.compiler());
        let shipment = |items: &[Item]| {
            let mut pack = packer.pack(items);
            let inputs = pack.parts.iter().flat_map(|(_, part)| &part.inputs);
            let sources: BTreeSet<_> =
                inputs.filter(|it| matches!(it, InputKey::Source(..))).filter_map(InputKey::path).collect();
            pack.accepted = sources.into_iter().filter_map(|path| state.acceptance(compiler?, path)).collect();
            let bytes = pack.to_bytes();
            let hash = Digest::of(&bytes);
            let record = |item: &Item| {
                let bytes = Parcel { items: vec![item.clone()], pack: Some(hash), ..Parcel::default() }.to_bytes();
                let place = place(&tools, &item.slot());
                let name = format!("{place}/{}", Name::format(now, &item.seals(), &bytes));
                (Object { name, bytes }, place, self.key_of(item))
            };
            Shipment {
                pack: Object { name: pack_name(&hex(&hash)), bytes },
                records: items.iter().map(record).collect(),
            }
        };
        items.chunks(RECORDS_PER_PACK).map(shipment).collect()
    }

    /// The pack goes first, so that no reader finds a record without it.
    async fn send(&self, Shipment { pack, records }: Shipment) -> Result<(), Fault> {
        let (remote, limit) = (self.remote()?, self.settings.timeout);
        self.within(limit, remote.put(&pack.name, pack.bytes)).await?;
        let (mut keys, mut writes) = (Vec::new(), Vec::new());
        for (Object { name, bytes }, place, key) in records {
            keys.push(key);
            let write = async move {
                self.within(limit, remote.put(&name, bytes)).await?;
                remote.prune(&place).await;
                Ok::<(), Fault>(())
            };
            writes.push(write.boxed());
        }
        futures::stream::iter(writes).buffer_unordered(AT_ONCE / 2).try_collect::<()>().await?;
        let noted = self.workspace.with(|state| {
            state.store.write(|writer| keys.iter().try_for_each(|key| writer.put(Shelf::Published, key, &())))
        });
        noted.unwrap_or_else(|error| tracing::warn!("{error}"));
        Ok(())
    }
}

impl State {
    /// All that holds in a slot today, as one record. A file's results may have come from several.
    fn present_item(&mut self, unit: &dyn Unit, slot: &Slot) -> Option<Item> {
        let mut items = self.items_in(slot).into_iter();
        if matches!(slot.file.as_str(), "" | "/") {
            return items.find(|item| item.seals().iter().all(|seal| self.holds(View::SAVED, seal)));
        }
        let verdict = Some(self.verdict(View::SAVED, unit, slot.clone())).filter(|verdict| verdict.is_listed)?;
        let mut record = Record::clone(verdict.record.as_deref()?);
        record.entries.iter_mut().zip(&verdict.tests).for_each(|(entry, test)| entry.result = test.current().cloned());
        let tests = Tests { file: slot.file.clone(), record, times: Vec::new(), doubts: Vec::new() };
        Some(Item { content: Content::Tests(tests), ..items.next()? })
    }
}
