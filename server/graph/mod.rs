//! Each file's facts and the links between files, in a salsa database; and the dep_hashes of footprints.
//!
//! It is handed everything that it knows. It reads no file, starts no process and has never heard of pytest.

mod bridges;
pub mod calls;
mod condense;
mod details;
mod footprints;
mod impact;
mod keys;
mod lookup;
mod parts;
mod resolver;
mod sketch;
mod slack;
mod snapshot;
mod sources;
#[cfg(test)]
mod tests;

pub use bridges::{Beyond, Bridge, Linked, Providers};
pub use condense::components;
pub use details::Archive;
pub use footprints::{Footprints, Holders, View};
pub use impact::{Edges, Hop, Impact};
pub use resolver::{Files, Link, Resolver, Summary, Via};
pub use sketch::Sketch;
pub use snapshot::Snapshot;
pub use sources::Sources;

#[salsa::db]
#[derive(Clone, Default)]
pub struct Database {
    storage: salsa::Storage<Database>,
}

#[salsa::db]
impl salsa::Database for Database {}
