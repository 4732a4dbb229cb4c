//! Rust: static analysis, cargo, libtest and Clippy.

mod layout;
