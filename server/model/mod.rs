//! The vocabulary that every other layer shares. It names no language, runner or protocol.

mod config;
mod context;
mod digest;
mod error;
mod event;
mod footprint;
mod globs;
mod path;
mod record;
mod remote;
mod repository;
#[cfg(test)]
mod schema;
mod signature;

pub use config::{
    BuildConfig, CONFIG_FILE, CommandConfig, Config, CppConfig, Guard, GuardedTests, JvmConfig, PythonConfig, REPORTS,
};
pub use context::Context;
pub use digest::Digest;
pub use error::{Error, ErrorCode, Result};
pub use event::{Execution, Idle, Observation, RunEvent, Scope, TestId};
pub use footprint::{Aspect, FileSet, Folder, InputKey, Part, Seal};
pub use globs::{Pattern, glob};
pub use path::{FilePath, Root, name_from_text, read_file, text_from_name};
pub use record::{
    BlindSpot, CHANGED_MEANWHILE, Discovery, Effect, Entry, Failure, Frame, ListedTest, Listing, Outcome, Record,
    Reuse, Slot, Status, TestResult, UnitId,
};
pub use remote::RemoteSettings;
pub use repository::{Repository, is_linked_work_tree, work_tree};
pub use signature::{Signature, Stamped};
