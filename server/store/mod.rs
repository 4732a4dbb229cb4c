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
mod rows;
mod writer;

pub use checked::{decode_note, encode_note};
pub use database::Store;
pub use eviction::await_eviction;
pub use home::Home;
pub use memento::Memento;
pub use remote::{Fault, Remote};
pub use rows::{Disowned, Shelf};
pub use writer::{Encoded, RECORDS_PER_SLOT};
