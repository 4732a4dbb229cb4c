//! Notices that someone else waits for a lock which one of our cargos holds.

use std::time::Duration;

use crate::platform::{lock_contests, process_facts};

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Ends a walk through parents that changed under it.
const MAX_ANCESTORS: usize = 64;

pub async fn someone_waits() {
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let is_our_cargo = |id| process_facts(id).is_some_and(|it| it.name == "cargo") && is_ours(id);
        if lock_contests().into_iter().any(|(holder, waiter)| is_our_cargo(holder) && !is_ours(waiter)) {
            return;
        }
    }
}

fn is_ours(id: u32) -> bool {
    let line = std::iter::successors(Some(id), |&id| Some(process_facts(id)?.parent));
    line.take(MAX_ANCESTORS).any(|id| id == std::process::id())
}
