//! What tctx keeps on disk: results and indexed facts in SQLite, and the list of roots. It judges nothing.

mod database;
mod home;
mod roots;

pub use database::{Shelf, Store};
pub use home::Home;
