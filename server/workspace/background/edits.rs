//! Which changes on disk call for a background run: not a checkout's, and not the echo of a run.

use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::model::{FilePath, Signature};
use crate::workspace::Workspace;
use crate::workspace::location::Repository;
use crate::workspace::state::State;

/// Each changed path, with whether it changed only while tests were running, so that they may have written it.
pub type Edits = BTreeMap<FilePath, bool>;

/// How many batches may follow one another with nothing but changes made during runs. A person may well save source
/// again and again while tests run, but changed data is more likely their own output.
const SOURCE_ECHOES: u32 = 8;
const DATA_ECHOES: u32 = 1;

pub fn merge(edits: &mut Edits, more: Edits) {
    more.into_iter().for_each(|(path, during_run)| *edits.entry(path).or_insert(during_run) &= during_run);
}

pub enum Cause {
    /// Nothing is left of the changes, or they may be part of a loop.
    Echo,
    /// It may have brought someone else's code.
    Checkout,
    Save,
}

#[derive(Default)]
pub struct Judge {
    echoes: u32,
}

impl Judge {
    /// Also drops the tests' own writes.
    pub fn cause(&mut self, workspace: &Workspace, state: &State, edits: &mut Edits) -> Cause {
        state.activity.drop_own_writes(edits);
        if edits.is_empty() {
            return Cause::Echo;
        }
        let moved = workspace.repository.as_ref().and_then(Repository::last_moved);
        if moved.is_some_and(|moved| edits.keys().all(|path| changed_at(workspace, path) <= Some(moved))) {
            return Cause::Checkout;
        }
        let has_source = edits.keys().any(|path| state.language_of(path).is_some());
        self.echoes = if edits.values().all(|during_run| *during_run) { self.echoes + 1 } else { 0 };
        if self.echoes > if has_source { SOURCE_ECHOES } else { DATA_ECHOES } { Cause::Echo } else { Cause::Save }
    }
}

/// For a path that is gone, the nearest folder tells.
fn changed_at(workspace: &Workspace, path: &FilePath) -> Option<SystemTime> {
    let path = workspace.root().absolute(path);
    path.ancestors().find_map(|path| Some(Signature::new(&path.symlink_metadata().ok()?).changed_at()))
}
