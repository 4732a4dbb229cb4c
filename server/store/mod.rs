//! What tctx keeps on disk: results and indexed facts in SQLite, and the list of roots. It judges nothing.

mod database;
mod home;
mod memento;
mod remote;
mod roots;

pub use database::{Disowned, Encoded, RECORDS_PER_SLOT, Shelf, Store};
pub use home::Home;
pub use memento::Memento;
pub use remote::{Fault, Remote};
