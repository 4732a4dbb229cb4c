//! What tctx keeps on disk: results and indexed facts in SQLite, and the list of roots. It judges nothing.

mod checked;
mod database;
mod eviction;
mod file;
mod home;
mod litter;
mod memento;
mod remote;
mod roots;

pub use checked::{decode_note, encode_note};
pub use database::{Disowned, Encoded, RECORDS_PER_SLOT, Shelf, Store};
pub use eviction::await_eviction;
pub use home::Home;
pub use memento::Memento;
pub use remote::{Fault, Remote};
