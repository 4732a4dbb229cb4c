//! Notices that someone else waits for a lock which one of our cargos holds. That needs Linux's `/proc`.

use std::time::Duration;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Ends a walk through parents that changed under it.
const MAX_ANCESTORS: usize = 64;

pub async fn someone_waits() {
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let locks = std::fs::read_to_string("/proc/locks").unwrap_or_default();
        let is_our_cargo = |id| describe(id).is_some_and(|(name, _)| name == "cargo") && is_ours(id);
        if contests(&locks).into_iter().any(|(holder, waiter)| is_our_cargo(holder) && !is_ours(waiter)) {
            return;
        }
    }
}

/// Pairs of a holder and a waiter. A waiter's line follows the holder's, with `->` after the number.
fn contests(locks: &str) -> Vec<(u32, u32)> {
    let (mut pairs, mut holder) = (Vec::new(), None);
    for line in locks.lines() {
        let id = line.split_whitespace().skip_while(|word| *word != "FLOCK").nth(3).and_then(|id| id.parse().ok());
        if line.contains("->") { pairs.extend(holder.zip(id)) } else { holder = id }
    }
    pairs
}

fn is_ours(id: u32) -> bool {
    let line = std::iter::successors(Some(id), |&id| Some(describe(id)?.1));
    line.take(MAX_ANCESTORS).any(|id| id == std::process::id())
}

/// The name and the parent.
fn describe(id: u32) -> Option<(String, u32)> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    Some((name.to_owned(), rest.split_whitespace().nth(1)?.parse().ok()?))
}
