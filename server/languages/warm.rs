//! How long a process is kept between runs.

use std::sync::Weak;
use std::time::{Duration, Instant};

use crate::platform::is_memory_short;

const IDLE: Duration = Duration::from_secs(20 * 60);
const CHECK: Duration = Duration::from_secs(30);

/// Whether a process that was last used then should go.
pub fn has_expired(used: Instant) -> bool {
    used.elapsed() > IDLE || is_memory_short()
}

/// Now and then has the keeper let go of what has expired, for as long as `tidy` says that something is left.
pub async fn look_after<Keeper>(keeper: Weak<Keeper>, tidy: impl Fn(&Keeper) -> bool) {
    loop {
        tokio::time::sleep(CHECK).await;
        if !keeper.upgrade().is_some_and(|keeper| tidy(&keeper)) {
            return;
        }
    }
}
