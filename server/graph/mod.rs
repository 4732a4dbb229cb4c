//! The salsa database: each file's facts, the links between files, and the dep_hashes of footprints.
//!
//! It is handed everything that it knows. It reads no file, starts no process and has never heard of pytest.

mod bridges;
pub mod calls;
mod condense;
mod footprints;
mod impact;
mod lookup;
mod resolver;
mod snapshot;
mod sources;
#[cfg(test)]
mod tests;

pub use bridges::{Beyond, Bridge, Linked, Providers};
pub use condense::components;
pub use footprints::{Footprints, View};
pub use impact::{Hop, Impact};
pub use resolver::{Files, Link, Resolver, Summary, Via};
pub use snapshot::Snapshot;
pub use sources::Sources;

#[salsa::db]
#[derive(Clone, Default)]
pub struct Database {
    storage: salsa::Storage<Database>,
}

#[salsa::db]
impl salsa::Database for Database {}
