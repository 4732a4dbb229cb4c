//! The cache proper: the present state of each input, and which stored results that state makes valid.

mod census;
mod doubts;
mod gate;
mod inputs;
mod links;
mod masks;
mod reasons;
mod verdicts;

pub use inputs::{Binding, DISCOVERY_TOOL, Inputs, bytes_fingerprint, source_fingerprint};
pub use masks::masked;
pub use reasons::{Change, Reasons};
pub use verdicts::{FileVerdict, Shelves, TestVerdict, build_slot, discovery_slot};
