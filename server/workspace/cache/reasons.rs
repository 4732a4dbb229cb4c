//! Says why a result no longer holds, by comparing the fingerprints behind its dep_hash with today's.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::TestVerdict;
use super::masks::is_known_to_differ;
use crate::graph::View;
use crate::model::{Aspect, Digest, FileSet, InputKey, Reuse, Seal, Slot, Status, TestResult};
use crate::store::Shelf;
use crate::workspace::state::State;

/// More changes than these explain nothing further.
const MAX_CHANGES: usize = 16;

pub struct Change {
    pub key: InputKey,
    was: Digest,
    is: Digest,
}

impl Change {
    pub fn describe(&self) -> String {
        describe(self)
    }

    /// The keys are declared from the most telling to the least.
    fn rank(&self) -> (bool, &InputKey) {
        (matches!(&self.key, InputKey::Source(_, aspect) if aspect.is_of_lines()), &self.key)
    }
}

/// The inputs of one part that have changed, and the parts below it that have.
type Comparison = (Vec<Change>, Vec<Seal>);

/// Holds its answers, so it must not outlive the state that they were true of.
pub struct Reasons {
    view: View,
    /// The most telling change behind each seal.
    known: FxHashMap<Seal, Option<Arc<Change>>>,
}

impl Reasons {
    pub fn new(view: View) -> Reasons {
        Reasons { view, known: FxHashMap::default() }
    }

    /// Why `run` would execute the test. `None` if it would serve the result.
    pub fn why_not_served(&mut self, state: &mut State, test: &TestVerdict) -> Option<String> {
        let Some(result) = &test.result else { return Some("it has never run".into()) };
        if !test.holds {
            return Some(self.why_stale(state, &result.seal));
        }
        Reasons::why_not_reused(result)
            .or_else(|| state.has_expired(result).then(|| "its result is older than max-age".into()))
            .or_else(|| (result.outcome.status == Status::Failed).then(|| "it failed last time".into()))
    }

    pub fn why_not_reused(result: &TestResult) -> Option<String> {
        match &result.reuse {
            Reuse::Allowed => None,
            Reuse::Flaky => Some("it is flaky: it has both passed and failed on these inputs".into()),
            Reuse::Volatile(reason) | Reuse::Unsettled(reason) => Some(reason.clone()),
        }
    }

    pub fn why_stale(&mut self, state: &mut State, seal: &Seal) -> String {
        state.load_footprint(&seal.footprint);
        // Tests share most of their parts, so each is compared once: first by itself, then with the parts below it.
        let mut pending: Vec<(Seal, Option<Comparison>)> = vec![(*seal, None)];
        while let Some((next, compared)) = pending.pop() {
            if let Some((own, below)) = compared {
                let inherited = below.iter().filter_map(|part| self.known.get(part)?.clone());
                let first = own.into_iter().map(Arc::new).chain(inherited).min_by(|a, b| a.rank().cmp(&b.rank()));
                self.known.insert(next, first);
            } else if !self.known.contains_key(&next) {
                let (own, below) = state.compare(self.view, &next);
                pending.push((next, Some((own, below.clone()))));
                pending.extend(below.into_iter().map(|part| (part, None)));
            }
        }
        self.known.get(seal).and_then(Option::as_deref).map_or_else(|| unexplained(state, seal).into(), describe)
    }
}

impl State {
    /// What a result that holds rests on, in a line.
    pub fn why_cached(&self, test: &TestVerdict) -> String {
        let inputs = self.footprints.inputs_below(test.result.as_ref().map(|it| it.seal.footprint).as_slice());
        let count = |is: &dyn Fn(&InputKey) -> bool| inputs.iter().filter(|key| is(key)).count();
        let sources = inputs.iter().filter(|key| matches!(key, InputKey::Source(..))).filter_map(|key| key.path());
        let sources: FxHashSet<_> = sources.filter(|path| self.sources.content(path).is_some()).collect();
        let sources = sources.len();
        let data = count(&|key| matches!(key, InputKey::Bytes(_) | InputKey::Listing(_)));
        let variables = count(&|key| matches!(key, InputKey::Variable(_)));
        let widened = if count(&|key| matches!(key, InputKey::Files(_))) > 0 {
            ", the files that it may read unseen"
        } else {
            ""
        };
        format!(
            "nothing that it depends on has changed: source files ({sources}), data ({data}){widened}, variables ({variables}) and tools"
        )
    }

    /// What changed in a test's footprint since it last passed, nearest first. An empty name is any test of the file.
    pub fn changes_since_pass(&mut self, slot: &Slot, name: &str) -> Option<Vec<Change>> {
        let records = self.records(slot);
        let entries = records.iter().flat_map(|record| &record.entries);
        let results = entries.filter(|it| name.is_empty() || it.test.name == name).filter_map(|it| it.result.as_ref());
        let pass = { results }.find(|result| result.outcome.status == Status::Passed)?;
        // A pass from another machine may have come without the fingerprints behind it.
        Some(self.changes(View::SAVED, &pass.seal))
            .filter(|changes| !changes.is_empty() || self.holds(View::SAVED, &pass.seal))
    }

    /// Descends only into the parts whose dep_hash differs.
    fn changes(&mut self, view: View, seal: &Seal) -> Vec<Change> {
        self.load_footprint(&seal.footprint);
        let (mut changes, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = VecDeque::from([*seal]);
        while let Some(next) = pending.pop_front().filter(|_| changes.len() < MAX_CHANGES) {
            let (own, below) = self.compare(view, &next);
            changes.extend(own);
            pending.extend(below.into_iter().filter(|part| seen.insert(part.footprint)));
        }
        changes
    }

    fn compare(&mut self, view: View, Seal { footprint, dep_hash }: &Seal) -> Comparison {
        let then: Option<Vec<Digest>> = self.store.get(Shelf::States, dep_hash);
        let now = self.footprints.state(view, footprint);
        let (Some(then), Some(now), Some(part)) = (then, now, self.footprints.part(footprint)) else {
            return Comparison::default();
        };
        let mut pairs = then.into_iter().zip(now);
        let inputs = part.inputs().zip(&mut pairs).filter(|(_, (was, is))| is_known_to_differ(was, is));
        let changes = inputs.map(|(key, (was, is))| Change { key, was, is }).collect();
        let parts = part.parts().zip(pairs).filter(|(_, (was, is))| was != is);
        (changes, parts.map(|(&footprint, (dep_hash, _))| Seal { footprint, dep_hash }).collect())
    }
}

/// The fingerprints behind a result from another machine come with the variables' masked.
fn unexplained(state: &State, Seal { dep_hash, .. }: &Seal) -> &'static str {
    match state.store.get::<Vec<Digest>>(Shelf::States, dep_hash) {
        Some(then) if Digest::of_value(&then) != *dep_hash => {
            "a variable or a file differs from the machine where it ran"
        }
        _ => "its inputs changed",
    }
}

fn describe(Change { key, was, is }: &Change) -> String {
    let (appeared, went) = (*was == Digest::ABSENT, *is == Digest::ABSENT);
    let happened = match () {
        () if appeared => "was created",
        () if went => "was deleted",
        () => "changed",
    };
    match key {
        InputKey::Source(path, aspect) if aspect.is_of_lines() && !appeared && !went => {
            format!("lines moved in {path}")
        }
        InputKey::Source(path, Aspect::Named(_)) => format!("{path} changed"),
        InputKey::Source(path, _) | InputKey::Bytes(path) | InputKey::Presence(path) => format!("{path} {happened}"),
        InputKey::Listing(folder) | InputKey::Entries { folder, .. } => {
            format!("the list of files in {folder} changed")
        }
        InputKey::Stem { folder, stem } | InputKey::Variants { folder, stem } => {
            format!("a module named {} {happened}", folder.join(stem))
        }
        InputKey::Files(FileSet::Glob(pattern)) => format!("a file matching {pattern} changed"),
        InputKey::Files(FileSet::Below(folder) | FileSet::DataBelow(folder) | FileSet::AssetsBelow(folder))
            if folder.is_empty() =>
        {
            "a file changed, and tctx cannot see which ones it reads".into()
        }
        InputKey::Files(FileSet::Below(folder) | FileSet::DataBelow(folder) | FileSet::AssetsBelow(folder)) => {
            format!("a file in {folder} changed")
        }
        InputKey::Variable(name) => format!("the variable {name} changed"),
        InputKey::Environment => "the environment changed".into(),
        InputKey::Location(_) => "it reads outside the root, and the root or the home folder has moved".into(),
        InputKey::Links(path, _) => format!("a name in {path} now leads to other code"),
        InputKey::Company(_) => "the tests beside it changed".into(),
        InputKey::Tool(_, name) => format!("{name} changed"),
    }
}
