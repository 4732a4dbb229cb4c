//! Footprints: the inputs that a verdict can depend on.

use serde::{Deserialize, Serialize};

use super::{Digest, FilePath, UnitId};

/// One input, without its state. Stored by position, so a new variant goes at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum InputKey {
    /// A file that is compiled or imported. One in no known language counts as its bytes.
    Source(FilePath, Aspect),
    /// A file's bytes and executable bit, or its absence.
    Bytes(FilePath),
    /// Whether a path exists, and as what.
    Presence(FilePath),
    /// The names in a folder.
    Listing(FilePath),
    /// The entries of a folder that an import of this name could find: `stem` itself, and modules named `stem.*`.
    Stem {
        folder: FilePath,
        stem: String,
    },
    /// The names and bytes of many files: those that are not ignored, and ignored sources and `.env` files beside them.
    Files(FileSet),
    Variable(String),
    /// Every variable but those that only describe the terminal or the session.
    Environment,
    /// Where a folder is. Needed beside a key that holds an absolute path which may have been derived from it.
    Location(Folder),
    /// Something that a unit's runner vouches for, such as its interpreter or its settings.
    Tool(UnitId, String),
    /// Where the names in one scope of a compiled file lead. An edit elsewhere can change that.
    Links(FilePath, String),
    /// The names in a folder that match one glob and not the other.
    Entries {
        folder: FilePath,
        glob: String,
        except: Option<String>,
    },
    /// The entries of a folder that are named `stem`, or that with any one extension.
    Variants {
        folder: FilePath,
        stem: String,
    },
    /// Never changes. It marks a result as made beside certain other tests, for its runner to look for.
    Company(Digest),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Aspect {
    Whole,
    Outline,
    Body(String),
    Lines,
    /// The outline without the literal values and defaults.
    Frame,
    /// The frame without the definitions of tests.
    Shell,
    /// The values and the definitions of tests that have this name, or their absence.
    Named(String),
    /// `Lines`, but for how the tokens of a body are spread over the lines that it has.
    OutlineLines,
    BodyLines(String),
}

impl Aspect {
    pub fn is_of_lines(&self) -> bool {
        matches!(self, Aspect::Lines | Aspect::OutlineLines | Aspect::BodyLines(_))
    }

    /// Those that tell where this one's tokens are.
    pub fn lines(&self) -> Vec<Aspect> {
        match self {
            Aspect::Whole | Aspect::Lines => vec![Aspect::Lines],
            Aspect::Body(name) | Aspect::BodyLines(name) => vec![Aspect::OutlineLines, Aspect::BodyLines(name.clone())],
            Aspect::Outline | Aspect::Frame | Aspect::Shell | Aspect::Named(_) | Aspect::OutlineLines => {
                vec![Aspect::OutlineLines]
            }
        }
    }

    /// What the literal defaults of a function are `Named`. They are also part of its body.
    pub fn defaults_of(body: &str) -> String {
        format!("{body}()")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FileSet {
    Below(FilePath),
    /// The files below a folder that are not source, and those that `Language::is_data_to_others`.
    DataBelow(FilePath),
    Glob(String),
    /// The files below a folder that are no code in any language.
    AssetsBelow(FilePath),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Folder {
    Root,
    Home,
}

/// Serves a shared reference and a unique one alike.
macro_rules! path_of {
    ($key:expr) => {
        match $key {
            InputKey::Source(path, _)
            | InputKey::Bytes(path)
            | InputKey::Presence(path)
            | InputKey::Listing(path)
            | InputKey::Links(path, _)
            | InputKey::Entries { folder: path, .. }
            | InputKey::Variants { folder: path, .. }
            | InputKey::Stem { folder: path, .. } => Some(path),
            _ => None,
        }
    };
}

impl InputKey {
    /// The one path whose state decides this input.
    pub fn path(&self) -> Option<&FilePath> {
        path_of!(self)
    }

    pub fn path_mut(&mut self) -> Option<&mut FilePath> {
        path_of!(self)
    }
}

/// A footprint is a part: some inputs, and other parts. Tests share most of theirs, so each is stored and checked once.
///
/// A part holds no state. An ordinary edit therefore makes no new part, only a new dep_hash for the same one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub inputs: Vec<InputKey>,
    pub parts: Vec<Digest>,
}

impl Part {
    /// The same contents give the same part, whatever their order.
    pub fn new(mut inputs: Vec<InputKey>, mut parts: Vec<Digest>) -> Part {
        inputs.sort_unstable();
        inputs.dedup();
        parts.sort_unstable();
        parts.dedup();
        Part { inputs, parts }
    }

    pub fn id(&self) -> Digest {
        Digest::of_value(self)
    }
}

/// A footprint, and the Merkle hash of its inputs' state when a result was made. The result is valid while they agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Seal {
    pub footprint: Digest,
    pub dep_hash: Digest,
}
