//! Talking to cargo: its toolchain, its settings, its account of a workspace, and builds.

mod arguments;
mod compile;
mod dep_info;
pub mod errors;
pub mod facets;
mod freshness;
mod locks;
pub mod messages;
pub mod metadata;
mod settings;
mod tenancy;
mod toolchain;
mod view;

use std::path::PathBuf;
use std::sync::Arc;

pub use arguments::Arguments;
pub use compile::{Build, Compiled, Script};
pub use freshness::Ledger;
pub use settings::{Settings, cargo_home};
pub use tenancy::{has_guests, make_output_folder};
pub use toolchain::{TOOLCHAIN_FILES, find_cargo, rustup_home};
pub use view::{Answer, LOCK_FILE, Resolved, View, Views};

use super::manifests::Workspace;
use crate::languages::Host;
use crate::model::{Config, Context};
use crate::process::Command;

/// Cargo in one workspace, for one client.
pub struct Cargo {
    pub host: Host,
    pub program: PathBuf,
    pub workspace: Arc<Workspace>,
    pub folder: PathBuf,
    pub context: Arc<Context>,
    pub config: Arc<Config>,
    pub arguments: Arguments,
}

impl Cargo {
    pub fn command(&self, name: &str) -> Command {
        Command::new(&self.program, &self.folder, &self.context).keeping_servers().args([name, "--color=never"])
    }
}
