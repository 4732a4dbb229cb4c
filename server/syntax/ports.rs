//! What a file provides to code in other languages and consumes from it, without either importing the other.

use serde::{Deserialize, Serialize};

/// Stands for a part of an address that only a run can tell.
pub const HOLE: char = '\0';
/// In a request or a base, a hole may be followed by the name of a constant, and then by this.
pub const NAME_END: char = '\u{2}';

/// A *router* or a *client* is named as the file writes it. One that is local to a function is `function/variable`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Port {
    /// The scope adds an address to a router. Without `handlers`, it holds the code that answers too.
    Route { scope: u32, router: String, methods: Vec<String>, path: String, handlers: Vec<String> },
    /// The file makes a router, whose addresses all begin with the prefix.
    Router { name: String, prefix: String },
    /// The scope puts one router below another. With `replaces`, the inner one's own prefix is dropped.
    Mount { scope: u32, outer: String, prefix: String, inner: String, replaces: bool },
    /// The scope hands an address to something that may be a client. The method is empty if it is not known.
    Request { scope: u32, client: String, method: String, url: String },
    /// The file defines something that requests the addresses which it is given, after a base.
    Client { name: String, base: String },
    /// A constant at the top level, or a property of one, that looks like part of an address.
    Address { name: String, value: String },
    /// It defines a Python extension module of this name.
    Extension(String),
    /// It exports something to JavaScript.
    WebAssembly,
    /// A schema, with what code that is generated from it is called.
    Schema(Schema),
    /// It is a document that imports others.
    Document,
    /// It says that it was generated from the schema at this path.
    Generated(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Schema {
    pub package: String,
    /// The file's options that have a string for a value.
    pub options: Vec<(String, String)>,
    /// Of its messages, enums and services at the top level.
    pub names: Vec<String>,
}

/// The ports that one bridge goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    Routes,
    Clients,
    Builds,
    Schemas,
    Documents,
}

impl Port {
    /// Nothing for a port that only its own file's links need.
    pub fn topic(&self) -> Option<Topic> {
        match self {
            Port::Route { .. } | Port::Router { .. } | Port::Mount { .. } => Some(Topic::Routes),
            Port::Request { .. } | Port::Client { .. } | Port::Address { .. } => Some(Topic::Clients),
            Port::Extension(_) | Port::WebAssembly => Some(Topic::Builds),
            Port::Schema(_) => Some(Topic::Schemas),
            Port::Document => Some(Topic::Documents),
            Port::Generated(_) => None,
        }
    }
}
