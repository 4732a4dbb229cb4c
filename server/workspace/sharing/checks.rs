//! What a parcel must be like, whoever wrote it: nothing in it may lead out of the root or overflow a sum.

use super::marks;
use super::parcel::{Content, Item, Parcel, Tests};
use crate::model::{Discovery, Entry, FileSet, InputKey, Outcome, Part, Reuse, Status, TestResult};

/// A glob that is much longer, or nests much deeper, is more than the library can compile.
const MAX_PATTERN: usize = 1024;
const MAX_GROUPS: usize = 24;
const MAX_LINE: u32 = 1 << 28;

impl Parcel {
    pub(super) fn is_sound(&self) -> bool {
        let is_named_well = |id, part: &Part| part.inputs.iter().any(marks::is_marked) || part.id() == id;
        self.items.iter().all(Item::is_sound)
            && self.parts.iter().all(|(id, part)| part.inputs.iter().all(is_sound_key) && is_named_well(*id, part))
    }
}

impl Item {
    pub(super) fn is_sound(&self) -> bool {
        is_within_root(&self.unit.folder)
            && match &self.content {
                Content::Tests(Tests { file, record, .. }) => {
                    let is_sound = |Entry { test, result, .. }: &Entry| {
                        test.line <= MAX_LINE && result.as_deref().is_none_or(is_sound_result)
                    };
                    !file.is_empty()
                        && is_within_root(file)
                        && record.error.is_none()
                        && record.entries.iter().all(is_sound)
                }
                Content::Discovery(Discovery { patterns, files, .. }) => {
                    patterns.iter().all(|it| is_modest(it)) && files.iter().all(|it| is_within_root(it))
                }
                Content::Built(_) => true,
            }
    }
}

pub fn is_servable(result: &TestResult) -> bool {
    result.reuse == Reuse::Allowed && matches!(result.outcome.status, Status::Passed | Status::Skipped)
}

fn is_sound_result(result: &TestResult) -> bool {
    is_servable(result)
        && result.outcome.failure.is_none()
        && result.outcome.duration_us <= Outcome::LONGEST_US
        && result.blind_spots.iter().all(|spot| is_within_root(&spot.file) && spot.line <= MAX_LINE)
}

pub fn is_sound_key(key: &InputKey) -> bool {
    let is_sound_path = |path: &str| is_within_root(marks::split(path).map_or(path, |(_, rest)| rest));
    key.path().is_none_or(|path| is_sound_path(path))
        && match key {
            InputKey::Files(FileSet::Glob(glob)) => is_modest(glob) && !glob.starts_with('/'),
            InputKey::Files(FileSet::Below(folder) | FileSet::DataBelow(folder) | FileSet::AssetsBelow(folder)) => {
                is_within_root(folder)
            }
            InputKey::Entries { glob, except, .. } => is_modest(glob) && except.as_deref().is_none_or(is_modest),
            _ => true,
        }
}

fn is_within_root(path: &str) -> bool {
    path.is_empty() || path.split('/').all(|name| !matches!(name, "" | "." | "..") && !name.contains('\0'))
}

fn is_modest(pattern: &str) -> bool {
    pattern.len() <= MAX_PATTERN && pattern.matches(['{', '(']).count() <= MAX_GROUPS
}
