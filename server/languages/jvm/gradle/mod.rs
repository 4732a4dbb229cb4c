//! Gradle: what its scripts appear to say, and running its `test` tasks.

mod hashes;
mod paths;
mod run;
mod scripts;

use std::net::SocketAddr;

pub use self::run::run;
pub use self::scripts::builds;
use crate::languages::traces::Trace;

pub const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];

pub fn is_script(name: &str) -> bool {
    name.ends_with(".gradle") || name.ends_with(".gradle.kts")
}

/// Each JVM connects to Gradle itself, on some free port. With another such connection, there is no telling which.
pub fn forget_daemon(trace: &mut Trace) {
    let is_local = |it: &&String| it.parse::<SocketAddr>().is_ok_and(|it| it.ip().is_loopback() && it.port() >= 32768);
    if let [own] = &trace.services.iter().filter(is_local).cloned().collect::<Vec<_>>()[..] {
        trace.services.remove(own);
    }
}
