//! Who waits for a file's lock.

/// Pairs of a holder and a waiter. A waiter's line follows the holder's, with `->` after the number.
pub fn lock_contests() -> Vec<(u32, u32)> {
    let (mut pairs, mut holder) = (Vec::new(), None);
    for line in std::fs::read_to_string("/proc/locks").unwrap_or_default().lines() {
        let id = line.split_whitespace().skip_while(|word| *word != "FLOCK").nth(3).and_then(|id| id.parse().ok());
        if line.contains("->") { pairs.extend(holder.zip(id)) } else { holder = id }
    }
    pairs
}
