//! The cache proper: the present state of each input, and which stored results that state makes valid.

mod gate;
mod inputs;
mod reasons;
mod verdicts;

pub use inputs::{Binding, DISCOVERY_TOOL, Inputs, bytes_fingerprint, source_fingerprint};
pub use reasons::Reasons;
pub use verdicts::{FileVerdict, Shelves, TestVerdict, discovery_slot, find_scope};
