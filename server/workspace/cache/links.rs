//! The fingerprints of `InputKey::Links`: where the scopes of compiled files lead today.

use rustc_hash::FxHashMap;

use crate::graph::Via;
use crate::model::{Digest, FilePath, InputKey};
use crate::workspace::state::State;

#[derive(Default)]
pub struct Links {
    pub(super) keys: Vec<InputKey>,
    /// That of the graph, when `known` was started.
    revision: u64,
    /// By file and symbol.
    pub(super) known: FxHashMap<FilePath, FxHashMap<String, Digest>>,
}

impl State {
    /// Any edit can change any link, so these wait until a lookup needs them.
    pub(super) fn refresh_links(&mut self) {
        if std::mem::replace(&mut self.inputs.links.revision, self.sources.revision()) != self.sources.revision() {
            self.inputs.links.known.clear();
            self.inputs.links.keys.clone().iter().for_each(|key| self.refresh_input(key));
        }
    }

    pub(super) fn links_fingerprint(&mut self, path: &FilePath, symbol: &str) -> Digest {
        self.refresh_links();
        if !self.inputs.links.known.contains_key(path) {
            let fingerprints = self.fingerprints_by_symbol(path);
            self.inputs.links.known.insert(path.clone(), fingerprints);
        }
        self.inputs.links.known[path].get(symbol).copied().unwrap_or(Digest::ABSENT)
    }

    /// A scope's number changes with its neighbours, so both ends of a link go by their symbols.
    fn fingerprints_by_symbol(&self, path: &FilePath) -> FxHashMap<String, Digest> {
        let scopes = |path: &FilePath| self.sources.facts(path).map_or(&[][..], |facts| &facts.scopes);
        let symbol = |path, scope: u32| scopes(path).get(scope as usize).map_or("", |scope| &scope.symbol);
        let mut ends: FxHashMap<&str, Vec<_>> = scopes(path).iter().map(|it| (&*it.symbol, Vec::new())).collect();
        for link in self.sources.links(&self.db, path).iter().filter(|it| !matches!(it.via, Via::Data | Via::Guess)) {
            ends.entry(symbol(path, link.from)).or_default().push((&link.to, symbol(&link.to, link.to_scope)));
        }
        let fingerprint = |(symbol, mut ends): (&str, Vec<_>)| {
            ends.sort_unstable();
            ends.dedup();
            (symbol.to_owned(), Digest::of_value(&ends))
        };
        ends.into_iter().map(fingerprint).collect()
    }
}
