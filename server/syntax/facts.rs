//! What is kept of a source file once its tree is gone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Section;
use super::declarations::Declaration;
use super::items::Item;
use super::ports::Port;
use super::symbols::Symbols;
use crate::model::Digest;

/// Three parts that change at different rates: a blank line moves only `places` (and the hashes of lines), an edit to a body
/// changes `hashes`, and only a new import or definition changes `facts`, and with them the graph.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Analysis {
    pub hashes: Hashes,
    pub facts: Arc<Facts>,
    pub places: Places,
}

/// The little of an analysis that stays in memory for every file.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gist {
    pub facts: Arc<Facts>,
    pub facts_hash: Digest,
    /// `Places::scopes`.
    pub spans: Box<[Span]>,
    /// `Places::unknowns`.
    pub unknowns: Box<[(Unknown, u32)]>,
    /// `Hashes::whole`.
    pub whole: Digest,
    /// The hash of `Symbols::names`.
    pub names: Digest,
}

impl Analysis {
    pub fn gist(&self) -> Gist {
        Gist {
            // A copy has no spare capacity.
            facts: Arc::new((*self.facts).clone()),
            facts_hash: Digest::of_value(&self.facts),
            spans: self.places.scopes[..].into(),
            unknowns: self.places.unknowns[..].into(),
            whole: self.hashes.whole,
            names: Digest::of_value(&self.places.symbols.names),
        }
    }
}

/// None of these sees ordinary comments, and only those of lines see layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hashes {
    pub whole: Digest,
    /// Everything but function bodies.
    pub outline: Digest,
    /// The outline without literal values and defaults.
    pub frame: Digest,
    /// The frame without tests.
    pub shell: Digest,
    /// Each function's body, by qualified name, sorted. Definitions that share a name share a hash.
    pub bodies: Vec<(String, Digest)>,
    /// Each literal value, function's literal defaults and test without its body, in the same way.
    pub named: Vec<(String, Digest)>,
    /// The line that each token is on.
    pub lines: Digest,
    /// The same for the tokens of the outline, and which lines hold any token.
    pub outline_lines: Digest,
    /// The same for the tokens of each of `bodies`. Empty if the language does not tell them apart.
    pub body_lines: Vec<Digest>,
}

impl Hashes {
    /// For a file with no sections.
    pub fn undivided(whole: Digest, lines: Digest) -> Hashes {
        let (bodies, named, body_lines) = Default::default();
        let (outline, frame, shell, outline_lines) = (whole, whole, whole, lines);
        Hashes { whole, outline, frame, shell, bodies, named, lines, outline_lines, body_lines }
    }

    pub(super) fn with_residue(mut self, residue: &[u8]) -> Hashes {
        for hash in [&mut self.outline, &mut self.frame, &mut self.shell].into_iter().filter(|_| !residue.is_empty()) {
            *hash = Digest::of_value(&(*hash, residue));
        }
        self
    }
}

/// Holds no offsets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// The first is the file itself. Definitions that need no node of their own in the graph are folded into it.
    pub scopes: Vec<Scope>,
    /// The names that the file lists for those who import everything from it.
    pub exports: Vec<String>,
    /// The code looks at line numbers, so layout can change what it does.
    pub reads_positions: bool,
    /// Its tests or their helpers change state that outlives a test, so a test may act differently alone.
    pub shares_state: bool,
    /// The code looks at the name or marker filter that the runner was given.
    pub reads_filters: bool,
    /// Loading it changes something that the whole process shares, such as a variable or the search path.
    pub alters_process: bool,
    /// The package that the file says it is part of.
    pub package: String,
    /// When the file is part of the build, as the source writes it.
    pub condition: Option<String>,
    /// One for each scope, in a language that needs them.
    pub items: Vec<Item>,
    pub ports: Vec<Port>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// For a test or a suite, the runner's name without parameters: `TestCart::test_sum`. For a fixture, the name by
    /// which it is requested.
    pub name: String,
    /// The identifier that the definition binds. In a compiled language, a key that no other scope of the file has.
    pub symbol: String,
    /// The suite that it is defined in, which comes earlier in `Facts::scopes`; 0 at the top level.
    pub parent: u32,
    pub role: Role,
    /// The source itself says whether this holds tests, whatever its name.
    pub collected: Option<bool>,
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
    /// Within its file only tests, fixtures and hooks lead to it, so its references count for them alone.
    Helper,
    /// Stands for what loading the file does. Unlike any other scope, an edit to the file reaches it only by a link.
    Loading,
    /// Holds the imports that stand in the file's functions. A footprint takes only those that a probe saw happen.
    Deferred,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reference {
    /// A module as the source writes it, and what is taken from it: a name, or `*` for everything.
    Import { module: String, name: Option<String>, alias: Option<String> },
    /// An import of which only the beginning is known. It may be empty.
    ImportPrefix(String),
    /// A qualified name that begins with an imported module, and may pass through others.
    Member(String),
    /// A qualified name that a test replaces.
    Mock(String),
    /// A module that the runner is asked to load.
    Plugin(String),
    /// A request for a fixture; without a name if that is computed.
    Fixture(Option<String>),
    /// A suite's base, by qualified name.
    Base(String),
    /// Another of the file's scopes.
    Scope(u32),
    /// Files that may be read.
    Data(Location),
    /// Files that the compiler puts into the program.
    Embed(Location),
    /// Files that may be run as programs.
    Script(Location),
    /// An environment variable that is read by a literal name.
    Variable(String),
    /// A place where the source does not say what it depends on.
    Unknown(Unknown),
    /// It supplies a value, under this name, to code that does not import it.
    Provides(String),
    /// It takes such a value.
    Consumes(String),
    /// The modules that match a glob, which is relative to the file unless it begins with an alias or `/`.
    Modules(String),
}

/// As much of a path as the source spells out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub anchor: Anchor,
    /// Relative to the anchor. It may hold wildcards, and begin with `..`.
    pub glob: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Anchor {
    /// The source file itself, so that `..` is its folder.
    File,
    WorkingFolder,
    AnyFolder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Unknown {
    Import,
    Read,
    Process,
    /// The file is too large or too slow to parse, so any reference may be missing.
    Unparsed,
    /// It reads a variable whose name is computed, or all of them.
    Variable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places {
    /// One for each of `Facts::scopes`.
    pub scopes: Vec<Span>,
    /// The line of each `Reference::Unknown`.
    pub unknowns: Vec<(Unknown, u32)>,
    /// The file, its imports, the others in source order, and then its aliases. Empty if the file is not divided.
    pub sections: Arc<[Section]>,
    pub symbols: Symbols,
    /// In a language that needs them, if the file could be divided.
    pub declarations: Option<Arc<[Declaration]>>,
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
