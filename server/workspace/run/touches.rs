//! Whether an input was touched during a run. A result belongs to what was on disk for the whole of it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::model::{FilePath, InputKey};
use crate::workspace::disk::{Journal, Kind};
use crate::workspace::state::State;

pub struct Touches<'a> {
    pub journal: &'a Journal,
    /// What the tests wrote themselves, with whether it existed before.
    pub written: &'a FxHashMap<FilePath, bool>,
    pub retimed: &'a BTreeSet<FilePath>,
}

impl Touches<'_> {
    /// A path whose change puts this input in doubt, even if it has been put back.
    pub fn of(&self, state: &mut State, key: &InputKey) -> Option<FilePath> {
        if let InputKey::Files(set) = key {
            let listed = self.journal.touches.iter().filter(|(path, touch)| touch.listed || state.may_be_local(path));
            let listed: Vec<&FilePath> = listed.map(|(path, _)| path).collect();
            let touched = listed
                .into_iter()
                .find(|path| !self.is_scratch(path) && !self.is_only_retimed(path) && state.is_in_set(set, path))
                .cloned();
            return touched.or_else(|| {
                let mut files = self.journal.has_gaps.then(|| state.disk.files().clone())?.into_iter();
                files.find(|path| {
                    state.is_in_set(set, path) && state.disk.node(path).changed_after(self.journal.started)
                })
            });
        }
        let path = key.path()?;
        if matches!(key, InputKey::Links(..)) {
            let language = &state.languages[state.language_of(path)?];
            let mut listed = self.journal.touches.iter().filter(|(_, touch)| touch.listed).map(|(path, _)| path);
            let relinks = |other: &&FilePath| language.is_source(other) && language.may_relink(other, path);
            return listed.find(|other| relinks(other) && !self.is_scratch(other)).cloned();
        }
        let was_replaced = |path: &FilePath| self.journal.touches.get(path).is_some_and(|touch| touch.structural);
        let node = state.disk.node(path);
        let (kind, is_newer) = (node.kind, node.changed_after(self.journal.started));
        // The tests looked, found nothing, made it and removed it again: the next run will find what this one did.
        if kind == Kind::Absent && self.is_scratch(path) {
            return None;
        }
        if let Some(folder) = path.ancestors().find(was_replaced) {
            return Some(folder);
        }
        let is_touched = match key {
            InputKey::Listing(_) | InputKey::Stem { .. } | InputKey::Entries { .. } | InputKey::Variants { .. }
                if !was_replaced(path) =>
            {
                if self.journal.has_gaps || !state.disk.is_watched(path) {
                    // Only the folder's own time can tell, and the tests' scratch files move that too.
                    return (is_newer && !self.written.keys().any(|own| own.parent().as_ref() == Some(path)))
                        .then(|| path.clone());
                }
                let entries = self.journal.touches.range(path.descendants()).filter(|(_, touch)| touch.structural);
                let mut entries = entries.map(|(entry, _)| entry).filter(|entry| entry.parent().as_ref() == Some(path));
                let matters = |entry: &&FilePath| {
                    state.is_entry(key, entry.name())
                        && !(self.is_scratch(entry) && state.host.root.absolute(entry).symlink_metadata().is_err())
                };
                return entries.find(matters).cloned();
            }
            // What the tests replace or rewrite is there before and after.
            InputKey::Presence(_) if self.written.get(path) == Some(&true) => kind == Kind::Absent,
            // A folder's time moves with its entries.
            _ if kind == Kind::Folder => was_replaced(path) || self.is_scratch(path),
            InputKey::Presence(_)
                if state.disk.is_watched(&path.parent().unwrap_or_default()) && !self.journal.has_gaps =>
            {
                was_replaced(path)
            }
            _ if self.is_only_retimed(path) && !state.disk.node(path).is_shared => false,
            _ => is_newer || self.journal.touches.contains_key(path) || self.written.contains_key(path),
        };
        is_touched.then(|| path.clone())
    }

    /// The watcher tells a change of metadata from one of content, and the tests own up to the former.
    fn is_only_retimed(&self, path: &FilePath) -> bool {
        let is_unwritten = self.journal.touches.get(path).is_some_and(|touch| !touch.written && !touch.structural);
        self.retimed.contains(path) && is_unwritten && !self.journal.has_gaps
    }

    fn is_scratch(&self, path: &FilePath) -> bool {
        std::iter::once(path.clone()).chain(path.ancestors()).any(|path| self.written.get(&path) == Some(&false))
    }
}
