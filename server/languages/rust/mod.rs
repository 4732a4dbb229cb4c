//! Rust: static analysis, cargo, libtest and Clippy.

mod analysis;
mod layout;
mod resolver;
