//! What tctx keeps on disk: results and indexed facts in SQLite, and the list of roots. It judges nothing.

mod database;
mod home;
mod remote;
mod roots;

pub use database::{Disowned, RECORDS_PER_SLOT, Shelf, Store};
pub use home::Home;
pub use remote::{Fault, Remote};
