//! Keeps a pass from elsewhere from being served while a failure from elsewhere, or an invalidation, holds too.
//!
//! An import cannot settle that: the two may come in either order, and before the root's tools are known.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::TestVerdict;
use crate::model::{Record, Seal, Slot};
use crate::store::Store;

pub struct Doubts {
    /// By test.
    against: FxHashMap<String, Vec<Seal>>,
    /// The results that were made here, which no doubt touches.
    own: FxHashSet<(String, Seal)>,
}

impl Doubts {
    /// Nothing if none of the slot's `records` can be in doubt.
    pub fn of(store: &Store, slot: &Slot, records: &[Arc<Record>]) -> Option<Doubts> {
        let mut against = FxHashMap::<String, Vec<Seal>>::default();
        for (name, seal) in (!records.is_empty()).then(|| store.disowned(&slot.file))? {
            name.into_iter().for_each(|name| against.entry(name).or_default().push(seal));
        }
        let own = (!against.is_empty()).then(|| store.own_records::<Record>(slot));
        let entries = own.filter(|own| own.len() < records.len())?.into_iter().flat_map(|record| record.entries);
        let own = entries.filter_map(|entry| Some((entry.test.name.clone(), entry.result?.seal))).collect();
        Some(Doubts { against, own })
    }

    pub fn withdraw(&self, tests: &mut [TestVerdict], mut holds: impl FnMut(&Seal) -> bool) {
        for verdict in tests {
            let name = &verdict.test.name;
            if let Some((result, against)) = verdict.current().zip(self.against.get(name))
                && !self.own.contains(&(name.clone(), result.seal))
                && against.iter().any(&mut holds)
            {
                (verdict.result, verdict.holds) = (None, false);
            }
        }
    }
}
