//! `cache-export`, `cache-import` and `authorize-worktrees`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExportRequest {
    pub out: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExportReport {
    pub file: String,
    pub bytes: usize,
    /// Passes and skips, for every state of the files that the store remembers.
    pub exported: usize,
    /// Those that were left out, since they would have given away a path or a variable's value.
    pub withheld: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImportRequest {
    pub input: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImportReport {
    pub file: String,
    pub imported: usize,
    /// The store had them already.
    pub known: usize,
    /// Invalidated, too old, contradicted by a failure, or tied to another place.
    pub refused: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorktreesRequest {
    pub revoke: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorktreesReport {
    /// The git folder that the work trees share.
    pub repository: String,
    pub authorized: bool,
    /// The roots in its work trees that are trusted now. After a revocation, those that were registered one by one.
    pub trusted_roots: Vec<String>,
}
