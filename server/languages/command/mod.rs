//! Any tool that writes a JUnit XML or TRX report, as `[[command]]` in `tctx.toml` describes it.

mod execution;
mod files;
mod names;
mod runner;
mod unit;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::execution::{Execution, Placed, failed, name_of};
pub use self::names::{definition_of, means, scope_of};

use self::unit::CommandUnit;
use super::{Host, Unit};
use crate::model::{Config, FilePath};

pub fn units(host: &Host, files: &BTreeSet<FilePath>, config: &Arc<Config>) -> Vec<Arc<dyn Unit>> {
    config.command.iter().map(|command| Arc::new(CommandUnit::new(host.clone(), command.clone(), files)) as _).collect()
}
