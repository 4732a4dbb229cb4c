//! Whether the machine is short of memory.

/// The share of memory below which processes that only save time should go.
const SPARE: u64 = 10;

pub fn is_memory_short() -> bool {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let group = |name: &str| read(&format!("/sys/fs/cgroup/memory.{name}"));
    is_short(&read("/proc/meminfo"), &group("max"), &group("stat"))
}

/// In a container the limit of its control group is the one that bites. Only anonymous memory cannot be reclaimed.
fn is_short(machine: &str, group_limit: &str, group: &str) -> bool {
    let field = |text: &str, name: &str| -> Option<u64> {
        text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
    };
    let on_machine = field(machine, "MemAvailable:").zip(field(machine, "MemTotal:"));
    let in_group = field(group_limit, "").zip(field(group, "anon ")).map(|(all, used)| (all.saturating_sub(used), all));
    on_machine.into_iter().chain(in_group).any(|(free, all)| free < all / SPARE)
}

#[cfg(test)]
mod tests {
    use super::is_short;

    #[test]
    fn either_the_machine_or_the_container_can_be_short() {
        let machine = |free: u32| format!("MemTotal:   1000 kB\nMemFree:   5 kB\nMemAvailable:   {free} kB\n");
        assert!(!is_short(&machine(500), "max\n", "anon 950\n"));
        assert!(is_short(&machine(50), "max\n", ""));
        assert!(is_short(&machine(500), "1000\n", "file 7\nanon 950\n"));
        assert!(!is_short("", "", ""));
    }
}
