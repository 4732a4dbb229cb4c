//! The bulk of an analysis, which is fetched when something needs it and let go again.
//!
//! A file's hashes, sections and symbols take some twenty times the memory of its gist, and most requests need those of
//! a few files only.

use std::collections::VecDeque;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::model::{Digest, FilePath};
use crate::syntax::{Analysis, Gist, Hashes, Places};

/// The most sections and definitions to keep between requests: some 5 MB, or all of a project of 500 files.
const MAX_WEIGHT: usize = 30_000;
/// The same while nothing is asked, in a project that has more. Most of what it holds then is left from one pass over all.
const RESTING_WEIGHT: usize = MAX_WEIGHT / 10;

pub trait Archive: Send + Sync {
    /// Nothing if the file has other contents by now, and their analysis was not kept.
    fn analysis(&self, path: &FilePath, language: usize, content: Digest) -> Option<Analysis>;
}

pub(super) struct Depot {
    archive: Arc<dyn Archive>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// The files whose details are in memory, oldest first, each with its weight.
    loaded: VecDeque<(FilePath, usize)>,
    weight: usize,
    has_overflowed: bool,
    /// The files that had a stand-in for their details.
    missed: FxHashSet<FilePath>,
}

impl Depot {
    pub fn new(archive: Arc<dyn Archive>) -> Depot {
        Depot { archive, ledger: Mutex::default() }
    }

    /// The files whose details should go.
    pub fn surplus(&self, is_resting: bool) -> Vec<FilePath> {
        let (ledger, mut surplus) = (&mut *self.ledger.lock(), Vec::new());
        ledger.has_overflowed |= ledger.weight > MAX_WEIGHT;
        let most = if is_resting && ledger.has_overflowed { RESTING_WEIGHT } else { MAX_WEIGHT };
        while let Some((path, weight)) = ledger.loaded.pop_front_if(|_| ledger.weight > most) {
            ledger.weight -= weight;
            surplus.push(path);
        }
        surplus
    }

    pub fn has_missed(&self, path: &FilePath) -> bool {
        self.ledger.lock().missed.contains(path)
    }

    pub fn take_missed(&self, path: &FilePath) -> bool {
        self.ledger.lock().missed.remove(path)
    }

    fn note(&self, path: &FilePath, places: &Places) {
        let (weight, ledger) = (4 + places.sections.len() + places.symbols.spans.len(), &mut *self.ledger.lock());
        ledger.loaded.push_back((path.clone(), weight));
        ledger.weight += weight;
    }
}

/// One content of one source file.
pub(super) struct Analysed {
    pub path: FilePath,
    pub language: usize,
    pub content: Digest,
    pub gist: Arc<Gist>,
    details: OnceLock<Box<(Hashes, Places)>>,
    depot: Arc<Depot>,
}

// A panic leaves the details either whole or missing.
impl RefUnwindSafe for Analysed {}

impl Analysed {
    pub fn new(path: FilePath, language: usize, content: Digest, gist: Arc<Gist>, depot: Arc<Depot>) -> Analysed {
        Analysed { path, language, content, gist, details: OnceLock::new(), depot }
    }

    pub fn with_details(self, Analysis { hashes, places, .. }: Analysis) -> Analysed {
        self.depot.note(&self.path, &places);
        Analysed { details: Box::new((hashes, places)).into(), ..self }
    }

    pub fn without_details(&self) -> Analysed {
        Analysed::new(self.path.clone(), self.language, self.content, self.gist.clone(), self.depot.clone())
    }

    pub fn hashes(&self) -> &Hashes {
        &self.details().0
    }

    pub fn places(&self) -> &Places {
        &self.details().1
    }

    fn details(&self) -> &(Hashes, Places) {
        self.details.get_or_init(|| {
            let fetched = self.depot.archive.analysis(&self.path, self.language, self.content);
            // A parse that ran out of time once may not the next time.
            let fetched = fetched.filter(|analysis| analysis.facts == self.gist.facts);
            let details = fetched.map_or_else(|| self.stand_in(), |analysis| (analysis.hashes, analysis.places));
            self.depot.note(&self.path, &details.1);
            Box::new(details)
        })
    }

    /// The file counts as its bytes, until the change that is on its way brings a new analysis.
    fn stand_in(&self) -> (Hashes, Places) {
        self.depot.ledger.lock().missed.insert(self.path.clone());
        let places =
            Places { scopes: self.gist.spans.to_vec(), unknowns: self.gist.unknowns.to_vec(), ..Places::default() };
        (Hashes::undivided(self.content, self.content), places)
    }
}
