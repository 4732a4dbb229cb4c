//! What earlier runs say about a change.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Way;
use crate::graph::{Holders, Impact};
use crate::model::{Aspect, Digest, FilePath, InputKey};
use crate::protocol::Route;
use crate::workspace::state::State;

/// Finds changed files in recorded footprints.
pub struct Observed {
    /// The inputs that the change touches, each with a changed file.
    keys: FxHashMap<InputKey, FilePath>,
    pub holders: Rc<Holders>,
    found: FxHashMap<Digest, Option<(FilePath, Route)>>,
}

impl Observed {
    pub fn new(state: &mut State, changed: &[FilePath]) -> Observed {
        let mut keys = FxHashMap::default();
        for path in changed {
            keys.extend(state.footprints.keys_of(path).map(|key| (key, path.clone())));
            let mut listings: Vec<_> = state.footprints.keys_of(&path.parent().unwrap_or_default()).collect();
            listings.retain(|key| state.is_entry(key, path.name()));
            keys.extend(listings.into_iter().map(|key| (key, path.clone())));
            let sets = state.inputs.file_sets().to_vec().into_iter().filter(|set| state.is_in_set(set, path));
            keys.extend(sets.map(|set| (InputKey::Files(set), path.clone())));
        }
        Observed { holders: state.footprints.holders(keys.keys()).into(), keys, found: FxHashMap::default() }
    }

    /// Leaves out what says only that a file was loaded, where the graph knows who uses it. A result that holds has
    /// already been through the change, and ran none of that file's functions.
    pub fn without_mere_loads(&self, impact: &Impact) -> Observed {
        let is_linked = |path: &FilePath| !impact.direct_dependents(path).is_empty();
        let is_mere_load = |key: &InputKey, path: &FilePath| match key {
            InputKey::Variants { .. } => true,
            InputKey::Source(_, Aspect::Outline | Aspect::Frame) => is_linked(path),
            InputKey::Links(..) => [Aspect::Outline, Aspect::Frame]
                .into_iter()
                .any(|aspect| self.keys.contains_key(&InputKey::Source(path.clone(), aspect))),
            _ => false,
        };
        let keys = self.keys.iter().filter(|(key, path)| !is_mere_load(key, path));
        let keys = keys.map(|(key, path)| (key.clone(), path.clone())).collect();
        Observed { keys, holders: self.holders.clone(), found: FxHashMap::default() }
    }

    pub fn find(&mut self, state: &State, footprint: &Digest) -> Option<Way> {
        state.footprints.fold(footprint, &self.holders, &mut self.found, |part, known| {
            let route = |key: &InputKey| {
                if matches!(key, InputKey::Source(..) | InputKey::Stem { .. } | InputKey::Variants { .. }) {
                    Route::Import
                } else {
                    Route::Data
                }
            };
            let own = part.inputs().filter_map(|key| Some((self.keys.get(&key)?.clone(), route(&key))));
            own.chain(part.parts().filter_map(|part| known.get(part)?.clone())).min_by_key(|(_, route)| *route)
        });
        self.found.get(footprint)?.clone().map(|(path, route)| (vec![path], route))
    }
}
