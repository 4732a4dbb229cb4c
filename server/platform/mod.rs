//! All that differs between Linux, which includes WSL, and macOS. Each has the same items.
//!
//! The tracer and the meter in `process` exist only for Linux, and are the only other code that names a system.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;

pub struct ProcessFacts {
    pub name: String,
    pub parent: u32,
    /// In the system's own unit. With the id, it is never reused.
    pub start: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_process_is_found() {
        let own = std::process::id();
        assert!(process_ids().contains(&own));
        let facts = process_facts(own).unwrap();
        assert_eq!(facts.parent, std::os::unix::process::parent_id());
        assert!(facts.name.starts_with("tctx") && facts.start > 0);
        assert!(memchr::memmem::find(&process_variables(own), b"PATH=").is_some());
    }
}
