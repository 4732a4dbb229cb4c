//! One daemon for each root: serving it, and reaching it from a client.

mod client;
mod commands;
mod keeper;
mod ledger;
mod reconnect;
mod relay;
mod serve;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use client::Connection;
pub use client::stop;
pub use commands::{Client, parse, unless_error};
pub use keeper::keep_warm;
pub use relay::relay;
pub use serve::serve;

use crate::model::Signature;

/// The socket's folder keeps other users out. This holds even if somebody has opened that.
fn is_own_user(socket: &impl std::os::fd::AsFd) -> bool {
    crate::platform::peer_user(socket.as_fd()) == Some(rustix::process::geteuid().as_raw())
}

fn build() -> String {
    build_of(std::env::current_exe().ok())
}

fn build_of(binary: Option<PathBuf>) -> String {
    Signature::of_binary(binary).short()
}

/// The binary that is now where this one was started from. A client that outlives an upgrade, as `tctx mcp` does, asks for
/// that one's daemon, since it can start no other.
fn installed() -> std::io::Result<PathBuf> {
    let own = std::env::current_exe()?;
    let replacement = own.as_os_str().as_bytes().strip_suffix(b" (deleted)").filter(|_| !own.exists());
    Ok(replacement.map_or_else(|| own.clone(), |path| OsStr::from_bytes(path).into()))
}
