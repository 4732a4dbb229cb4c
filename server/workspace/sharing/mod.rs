//! Results that travel: bundles and the remote cache. A result from elsewhere is checked like any other before it is
//! served, so all that travels is records and their footprints.

mod bundle;
mod checks;
mod marks;
mod packing;
mod parcel;
mod privacy;
mod remote;
mod taking;

use std::time::{Duration, SystemTime};

pub use remote::{Exchange, Wanted};

use super::state::State;
use crate::model::{Context, Reuse, Status, TestResult};
use crate::store::Shelf;

impl State {
    /// A run warns of a mistake in the variable, and takes the setting meanwhile.
    pub fn max_age(&self, context: &Context) -> Option<Duration> {
        let config = self.config.as_ref().ok()?;
        config.max_age(context).or_else(|_| config.max_age(&Context::default())).ok()?
    }

    /// When the test was executed, wherever that was.
    fn made_at(&self, result: &TestResult) -> SystemTime {
        self.store.get(Shelf::Passes, &result.seal.dep_hash).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// For the client that is bound.
    pub fn has_expired(&self, result: &TestResult) -> bool {
        let limit = self.max_age(self.inputs.context()).filter(|_| result.outcome.status != Status::Failed);
        limit.is_some() && is_older(self.made_at(result), limit)
    }
}

fn is_older(time: SystemTime, limit: Option<Duration>) -> bool {
    limit.is_some_and(|limit| time.elapsed().is_ok_and(|age| age > limit))
}

/// Whether the result speaks against a pass on the same inputs.
fn is_doubt(result: &TestResult) -> bool {
    result.reuse == Reuse::Flaky || (result.reuse == Reuse::Allowed && result.outcome.status == Status::Failed)
}
