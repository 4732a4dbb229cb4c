//! Links between files in a language that finds its types by namespace, wherever their files are.
//!
//! Scope 0 of a file's `Facts` says all that the index needs:
//!
//! | fact | meaning |
//! | --- | --- |
//! | `exports` | the qualified names that the file declares at its top level. The last part may be `ANY_NAME` |
//! | `package` | a namespace that is open in the file |
//! | `Reference::Import` | takes one name from a namespace or a type, or opens it with `ANY_NAME` |
//! | `Reference::Member` | a name that the code mentions, as it is written |
//! | `Reference::Base` | a supertype of a top-level type |
//!
//! Scope `SUBTYPES` of each file must be the one that `subtypes_scope` gives.

mod gaps;
mod index;
mod names;

pub use gaps::Gaps;
pub use index::Index;
pub use names::{Chain, chains};

use std::sync::Arc;

use crate::model::FilePath;
use crate::syntax::{Facts, Role, Scope};

/// In an import, every name of the namespace. In a declaration, whichever name is looked up there.
pub const ANY_NAME: &str = "*";

/// The scope that links to the implementations of a file's types.
pub const SUBTYPES: u32 = 1;

pub fn subtypes_scope() -> Scope {
    Scope { symbol: "(subtypes)".into(), role: Role::Helper, ..Scope::default() }
}

pub struct Source {
    pub path: FilePath,
    pub facts: Arc<Facts>,
    /// Files that are compiled together have the same.
    pub module: usize,
    /// Qualified names that it declares by its name or place, beside `Facts::exports`.
    pub declares: Vec<String>,
    /// Namespaces that are open in it although it does not say so.
    pub opens: Vec<String>,
    /// A name after a dot may be an extension from an open namespace.
    pub has_extensions: bool,
    /// A type that is imported by name hides those of the open namespaces.
    pub imports_hide: bool,
}

/// The namespace and the simple name.
pub fn split(qualified: &str) -> (&str, &str) {
    qualified.rsplit_once('.').unwrap_or(("", qualified))
}

pub fn qualify(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.into() } else { [namespace, ".", name].concat() }
}
