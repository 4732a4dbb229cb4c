//! One daemon for each root: serving it, and reaching it from a client.

mod client;
mod commands;
mod keeper;
mod ledger;
mod reconnect;
mod relay;
mod serve;

use client::Connection;
pub use client::stop;
pub use commands::{Client, parse};
pub use keeper::keep_warm;
pub use relay::relay;
pub use serve::serve;

use crate::model::{Digest, Signature};

/// The socket's folder keeps other users out. This holds even if somebody has opened that.
fn is_own_user(socket: &impl std::os::fd::AsFd) -> bool {
    crate::platform::peer_user(socket.as_fd()) == Some(rustix::process::geteuid().as_raw())
}

/// Differs as soon as the binary is replaced.
fn build() -> String {
    let signature = std::env::current_exe()
        .ok()
        .and_then(|binary| binary.metadata().ok())
        .map(|binary| Signature::new(&binary).identity());
    Digest::of_value(&(env!("CARGO_PKG_VERSION"), signature)).short()
}
