//! The vocabulary that every other layer shares. It names no language, runner or protocol.

mod digest;
mod path;

pub use digest::Digest;
pub use path::{FilePath, Root, name_from_text, text_from_name};
