//! What may have broken a test: what changed in its footprint since it last passed, or else what the git diff changes there.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::Change;
use super::diff::Diff;
use super::state::State;
use super::symbols::is_symbol;
use crate::model::{Aspect, Digest, Failure, FilePath, InputKey, Slot, TestId};
use crate::protocol::{Basis, FailureReport, FrameReport, Suspect};
use crate::syntax::symbols::Kind;

/// More than these explain nothing further.
const MAX_SUSPECTS: usize = 16;

/// Holds its answers, so it must not outlive the state that they were true of.
pub struct Inquiry<'a> {
    diff: &'a Diff,
    by_footprint: FxHashMap<Digest, Vec<Suspect>>,
    /// The definitions that the diff touches in a file. Nothing stands for the lines outside any.
    edited: FxHashMap<FilePath, BTreeSet<Option<u32>>>,
}

impl Inquiry<'_> {
    pub fn new(diff: &Diff) -> Inquiry<'_> {
        Inquiry { diff, by_footprint: FxHashMap::default(), edited: FxHashMap::default() }
    }

    /// An empty name stands for the file, whose tests could not be listed.
    pub fn report(
        &mut self,
        state: &mut State,
        slot: &Slot,
        name: &str,
        footprint: Option<Digest>,
        failure: &Failure,
    ) -> FailureReport {
        let footprint = footprint.or_else(|| Some(state.records(slot).first()?.seal.footprint));
        let mut suspects = match (state.changes_since_pass(slot, name), footprint) {
            (Some(changes), _) => changes.iter().flat_map(|change| self.of_change(state, change)).collect(),
            (None, Some(footprint)) => self.in_diff(state, footprint),
            (None, None) => Vec::new(),
        };
        // Where a function is known, its file says nothing more.
        let exact: FxHashSet<_> =
            suspects.iter().filter(|it| it.function.is_some()).map(|it| it.file.clone()).collect();
        let mut seen = FxHashSet::default();
        suspects.retain(|it| (it.function.is_some() || !exact.contains(&it.file)) && seen.insert(it.what.clone()));
        suspects.sort_by_key(|it| {
            failure.frames.iter().rev().position(|frame| Some(&frame.file) == it.file.as_ref()).is_none()
        });
        suspects.truncate(MAX_SUSPECTS);

        let mut seen = FxHashSet::default();
        let files = suspects.iter().filter_map(|it| it.file.clone()).filter(|file| seen.insert(file.clone()));
        let mut report = describe(TestId::format(&slot.file, name), failure, files.collect());
        for (shown, frame) in report.frames.iter_mut().zip(&failure.frames) {
            shown.line = frame.line_in(&state.host.root.text(&frame.file));
        }
        FailureReport { suspects, ..report }
    }

    fn of_change(&mut self, state: &State, change: &Change) -> Vec<Suspect> {
        let file = match &change.key {
            InputKey::Source(path, _) | InputKey::Bytes(path) | InputKey::Presence(path) => Some(path),
            _ => None,
        };
        let definitions: Vec<u32> = match &change.key {
            InputKey::Source(file, Aspect::Body(name) | Aspect::Named(name)) => {
                Vec::from_iter(state.definition_of_section(file, name))
            }
            // The footprint is no finer than the file, but the diff is.
            InputKey::Source(file, Aspect::Whole) => self.edited(state, file).iter().flatten().copied().collect(),
            _ => Vec::new(),
        };
        let exact = file
            .into_iter()
            .flat_map(|file| definitions.iter().filter_map(|&it| state.suspect(file, it, Basis::LastPass)));
        let plain = Suspect {
            file: file.cloned(),
            function: None,
            line: None,
            basis: Basis::LastPass,
            what: change.describe(),
        };
        exact.chain([plain]).collect()
    }

    fn in_diff(&mut self, state: &mut State, footprint: Digest) -> Vec<Suspect> {
        if self.diff.files.is_empty() || self.by_footprint.contains_key(&footprint) {
            return self.by_footprint.get(&footprint).cloned().unwrap_or_default();
        }
        state.load_footprint(&footprint);
        let inputs = state.footprints.inputs_below(&[footprint]);
        let mut used: BTreeMap<&FilePath, Vec<&InputKey>> = BTreeMap::new();
        for key in &inputs {
            if let InputKey::Source(path, _) | InputKey::Bytes(path) | InputKey::Presence(path) = key
                && self.diff.files.contains_key(path)
            {
                used.entry(path).or_default().push(key);
            }
        }
        let mut suspects = Vec::new();
        for (file, keys) in used {
            let is_whole = keys.iter().any(|it| matches!(it, InputKey::Source(_, Aspect::Whole) | InputKey::Bytes(_)));
            let executed = keys.iter().filter_map(|key| match key {
                InputKey::Source(_, Aspect::Body(name)) => state.definition_of_section(file, name),
                _ => None,
            });
            let executed: FxHashSet<u32> = executed.collect();
            let edited = self.edited(state, file);
            let matters = |it: &u32| is_whole || executed.contains(it) || state.kind_of(file, *it) != Kind::Function;
            suspects.extend(
                edited.iter().flatten().filter(|it| matters(it)).filter_map(|&it| state.suspect(file, it, Basis::Diff)),
            );
            if edited.is_empty() || edited.contains(&None) {
                let (file, what) = (Some(file.clone()), format!("{file} changed"));
                suspects.push(Suspect { file, function: None, line: None, basis: Basis::Diff, what });
            }
        }
        self.by_footprint.entry(footprint).or_insert(suspects).clone()
    }

    fn edited(&mut self, state: &State, file: &FilePath) -> &BTreeSet<Option<u32>> {
        self.edited.entry(file.clone()).or_insert_with(|| {
            let lines = self.diff.files.get(file).into_iter().flat_map(|edit| edit.lines.iter().cloned().flatten());
            lines.map(|line| state.definition_at(file, line)).collect()
        })
    }
}

impl State {
    /// The innermost that has a name.
    fn definition_at(&self, file: &FilePath, line: u32) -> Option<u32> {
        let symbols = &self.sources.places(file)?.symbols;
        let around =
            symbols.spans.iter().zip(0..).filter(|(span, _)| (span.first_line..=span.last_line).contains(&line));
        let is_local = |it: u32| {
            let definitions = &symbols.names.definitions;
            let own = &definitions[it as usize];
            own.kind == Kind::Value && definitions[own.parent as usize].kind == Kind::Function
        };
        let named = around.filter(|(_, it)| is_symbol(&symbols.names, *it) && !is_local(*it));
        named.min_by_key(|(span, it)| (span.last_line - span.first_line, std::cmp::Reverse(*it))).map(|(_, it)| it)
    }

    /// `name` is that of an `Aspect`.
    fn definition_of_section(&self, file: &FilePath, name: &str) -> Option<u32> {
        let ((facts, places), name) =
            (self.sources.facts(file).zip(self.sources.places(file))?, name.strip_suffix("()").unwrap_or(name));
        let section = places.sections.iter().find(|it| it.name == name).map(|it| it.definition);
        let scope = || places.scopes.get(facts.scopes.iter().position(|it| it.symbol == name)?).copied();
        self.definition_at(file, section.or_else(scope)?.name_line)
    }

    fn kind_of(&self, file: &FilePath, definition: u32) -> Kind {
        let names = self.sources.places(file).map(|places| &places.symbols.names);
        names.map_or(Kind::File, |names| names.definitions[definition as usize].kind)
    }

    fn suspect(&self, file: &FilePath, definition: u32, basis: Basis) -> Option<Suspect> {
        let symbols = &self.sources.places(file)?.symbols;
        let (name, line) = (symbols.names.written(definition), symbols.spans[definition as usize].name_line + 1);
        let what = format!("{name} in {file}:{line} changed");
        Some(Suspect { file: Some(file.clone()), function: Some(name), line: Some(line), basis, what })
    }
}

/// With nothing else to go by, the innermost frame is the best guess at a culprit.
pub fn describe(id: String, failure: &Failure, mut culprits: Vec<FilePath>) -> FailureReport {
    if culprits.is_empty() {
        culprits.extend(failure.frames.last().map(|frame| frame.file.clone()));
    }
    FailureReport {
        id,
        message: failure.message.clone(),
        output: failure.output.clone(),
        frames: failure.frames.iter().map(|frame| FrameReport { file: frame.file.clone(), line: frame.line }).collect(),
        suspected_culprit_files: culprits,
        suspects: Vec::new(),
    }
}
