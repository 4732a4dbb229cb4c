//! What is kept of a source file once its tree is gone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::Digest;

/// Three parts that change at different rates: a blank line moves only `places` (and `hashes.lines`), an edit to a body
/// changes `hashes`, and only a new import or definition changes `facts`, and with them the graph.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Analysis {
    pub hashes: Hashes,
    pub facts: Arc<Facts>,
    pub places: Places,
}

/// None of these sees ordinary comments, and only `lines` sees layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hashes {
    pub whole: Digest,
    /// Everything but function bodies.
    pub outline: Digest,
    /// Each outermost function's body, by qualified name, sorted. Definitions that share a name share a hash.
    pub bodies: Vec<(String, Digest)>,
    /// The line that each token is on.
    pub lines: Digest,
}

/// Holds no offsets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// The first is the file itself. Definitions that need no node of their own in the graph are folded into it.
    pub scopes: Vec<Scope>,
    /// The code looks at line numbers, so layout can change what it does.
    pub reads_positions: bool,
    /// Its tests or their helpers change state that outlives a test, so a test may act differently alone.
    pub shares_state: bool,
    /// The code looks at the name or marker filter that the runner was given.
    pub reads_filters: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// For a test or a suite, the runner's name without parameters: `TestCart::test_sum`.
    pub name: String,
    pub role: Role,
    pub references: Vec<Reference>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    File,
    /// May be a test, if the runner's settings select its name.
    Test,
    /// May be a group of tests, such as a class.
    Suite,
    Fixture {
        automatic: bool,
    },
    /// Called by the runner, under the scope's name.
    Hook,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reference {
    /// An environment variable that is read by a literal name.
    Variable(String),
    /// A place where the source does not say what it depends on.
    Unknown(Unknown),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Unknown {
    Import,
    Read,
    Process,
    /// The file is too large or too slow to parse, so any reference may be missing.
    Unparsed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places {
    /// One for each of `Facts::scopes`.
    pub scopes: Vec<Span>,
    /// The line of each `Reference::Unknown`.
    pub unknowns: Vec<(Unknown, u32)>,
}

/// Lines count from 0, and columns are bytes from the start of the line (after a byte order mark).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// Where the definition begins, decorators included.
    pub first_line: u32,
    pub last_line: u32,
    pub name_line: u32,
    pub name_columns: (u32, u32),
}
