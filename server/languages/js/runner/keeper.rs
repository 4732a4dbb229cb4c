//! The drivers that are kept warm between runs.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::driver::Driver;
use crate::languages::warm::{has_expired, look_after};
use crate::model::{Digest, UnitId};

const MAX_WARM: usize = 4;

/// The drivers that are at rest, the most lately used last.
#[derive(Default)]
pub struct Keeper(Mutex<Vec<Warm>>);

struct Warm {
    unit: UnitId,
    /// Of all that it was started with.
    identity: Digest,
    driver: Driver,
    used: Instant,
}

impl Keeper {
    pub fn process(&self, unit: &UnitId) -> Option<u32> {
        self.0.lock().iter().find(|warm| warm.unit == *unit)?.driver.process()
    }

    pub fn take(&self, unit: &UnitId, identity: Digest) -> Option<Driver> {
        let warm = self.0.lock().extract_if(.., |warm| warm.unit == *unit).last()?;
        (warm.identity == identity && warm.driver.is_alive()).then_some(warm.driver)
    }

    pub fn keep(self: &Arc<Self>, unit: UnitId, identity: Digest, driver: Driver) {
        let mut kept = self.0.lock();
        let used = Instant::now();
        tokio::spawn(look_after(Arc::downgrade(self), move |keeper| {
            let mut kept = keeper.0.lock();
            kept.retain(|warm| warm.used != used || !has_expired(used));
            kept.iter().any(|warm| warm.used == used)
        }));
        kept.retain(|warm| warm.unit != unit);
        kept.push(Warm { unit, identity, driver, used });
        let surplus = kept.len().saturating_sub(MAX_WARM);
        kept.drain(..surplus);
    }
}
