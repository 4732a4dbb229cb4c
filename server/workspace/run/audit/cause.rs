//! Works out the likely cause of a miss, and what to do about it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::SystemTime;

use rustc_hash::FxHashSet;

use super::served::{Served, Subject, Suspect};
use super::trial::Kind;
use crate::model::{Aspect, CONFIG_FILE, FilePath, FileSet, InputKey, Seal, Signature, TestId};
use crate::protocol::{Cause, Finding};
use crate::workspace::Workspace;
use crate::workspace::disk;
use crate::workspace::state::State;
use crate::workspace::suspects::describe;

/// Of each kind of evidence. More than these point nowhere.
const MAX_CLUES: usize = 5;

/// When a file last changed.
pub type Change = (SystemTime, FilePath);

impl Workspace {
    /// Of the files in the root and the ignored ones beside them, newest first. What the audit's own run wrote is left out.
    pub(super) fn changes_before(&self, audit: SystemTime) -> Vec<Change> {
        let files = self.with(|state| {
            let mut files = Vec::new();
            for folder in state.disk.folders().clone() {
                let entries = state.disk.entries(&folder).unwrap_or_default();
                files.extend(entries.iter().filter(|it| it.1 == disk::Kind::File).map(|it| folder.join(&it.0)));
            }
            files
        });
        let changed = |file: FilePath| {
            let time = Signature::new(&self.root().absolute(&file).metadata().ok()?).changed_at();
            (time < audit).then_some((time, file))
        };
        let mut changes: Vec<Change> = tokio::task::block_in_place(|| files.into_iter().filter_map(changed).collect());
        changes.sort_by(|a, b| b.cmp(a));
        changes
    }
}

impl State {
    pub(super) fn finding(&mut self, served: &Served, suspect: &Suspect, kind: Kind, changes: &[Change]) -> Finding {
        let (file, failure) = (suspect.subject.file(), &suspect.failed.failure);
        let id = TestId::format(file, suspect.subject.name().map_or("", String::as_str));
        let results = || suspect.stored.iter().chain(&suspect.failed.result);
        let not_covered: BTreeSet<_> = results().flat_map(|result| result.blind_spots.clone()).collect();
        let (new_inputs, changed_files) = match kind {
            Kind::Missed => self.clues(served, suspect, changes),
            _ => Default::default(),
        };

        let declare = format!("declare it under [[inputs]] in {CONFIG_FILE}");
        let volatile = match suspect.subject {
            Subject::Run(_) => format!("add the test files to `volatile` in {CONFIG_FILE}"),
            _ => format!("add {file} to `volatile` in {CONFIG_FILE}"),
        };
        let either = format!("If it depends on one of these, {declare}; otherwise {volatile}");
        let config = self.config.clone().unwrap_or_default();
        let blind_spot = match not_covered.first() {
            _ if config.inputs_of(file).any(|declared| declared.complete) => {
                Some(format!("{CONFIG_FILE} calls its inputs complete, so tctx does not look for others"))
            }
            Some(spot) => Some(format!("tctx cannot see past {}:{} ({})", spot.file, spot.line, spot.kind)),
            None if results().any(|result| result.uses_service) => {
                Some("it uses a service that is taken to keep nothing between runs".into())
            }
            None => None,
        };
        let (cause, explanation, advice) = match (kind, blind_spot) {
            (Kind::Flaky, _) => (
                Cause::Chance,
                "it failed, and then passed on the same inputs".into(),
                "Look for timing or chance in it. tctx runs it every time until its inputs change".into(),
            ),
            (Kind::FailsInCompany, _) => (
                Cause::Order,
                "it depends on the order: it passes alone, and fails beside the other tests".into(),
                "Find the test that leaves state behind, and make it clean up".into(),
            ),
            (Kind::FailsAlone, _) => (
                Cause::Order,
                "it depends on the order: it fails alone, and passes with the rest of its file".into(),
                "Make it set up what it needs".into(),
            ),
            (Kind::Missed, _) if !changed_files.is_empty() => {
                let files: Vec<&str> = changed_files.iter().map(FilePath::as_str).collect();
                (Cause::ChangedFile, format!("changed since, and not among its inputs: {}", files.join(", ")), either)
            }
            (Kind::Missed, _) if !new_inputs.is_empty() => {
                (Cause::NewInput, format!("read now, and not when it was cached: {}", new_inputs.join(", ")), either)
            }
            (Kind::Missed, Some(spot)) => {
                (Cause::BlindSpot, spot, format!("Find what it reads there and {declare}, or {volatile}"))
            }
            (Kind::Missed, None) => (
                Cause::OutsideState,
                "none of its inputs changed, so it may depend on the clock, on an earlier test or on outside state"
                    .into(),
                format!("If it reads a file or a variable unseen, {declare}; otherwise {volatile}"),
            ),
        };
        Finding {
            failure: describe(id, failure, changed_files.clone()),
            served: suspect.stored.as_ref().map(|stored| stored.outcome.status),
            cause,
            explanation,
            advice,
            new_inputs,
            changed_files,
            not_covered: not_covered.into_iter().collect(),
        }
    }

    /// The inputs that only the failing run had, and the files that changed outside the stored footprint.
    fn clues(&mut self, served: &Served, suspect: &Suspect, changes: &[Change]) -> (Vec<String>, Vec<FilePath>) {
        let seals: Vec<Seal> = match suspect.seal {
            Some(seal) => vec![seal],
            None => served.files.values().map(|file| file.seal).collect(),
        };
        let below = |footprints: Vec<_>| FxHashSet::from_iter(self.footprints.inputs_below(&footprints));
        let stored = below(seals.iter().map(|seal| seal.footprint).collect());
        let fresh = below(suspect.failed.result.iter().map(|result| result.seal.footprint).collect());
        let known: FxHashSet<&FilePath> = stored.iter().filter_map(|key| key.path()).collect();
        let failure = &suspect.failed.failure;
        let files = failure.frames.iter().map(|frame| &frame.file).chain([suspect.subject.file()]);
        let code: Vec<_> = files.collect::<BTreeSet<_>>().into_iter().map(|file| self.host.root.text(file)).collect();
        let is_in_code = |name: &str| code.iter().any(|text| text.contains(name));
        let is_mentioned = |file: &FilePath| is_in_code(file.name()) || failure.message.contains(file.name());
        // To show a failure, a runner reads variables and files outside the root that a pass does not need.
        let new: BTreeSet<&InputKey> = fresh.difference(&stored).collect();
        let new_inputs = new.into_iter().filter_map(|key| match (key, key.path()) {
            (InputKey::Variable(name), _) => is_in_code(name).then(|| format!("${name}")),
            (InputKey::Source(..) | InputKey::Bytes(_) | InputKey::Listing(_), Some(path)) => {
                (!known.contains(path) && (!path.is_outside() || is_mentioned(path))).then(|| path.to_string())
            }
            _ => None,
        });
        let mut new_inputs: Vec<String> = new_inputs.collect();
        new_inputs.dedup();

        let whole = stored.iter().filter(|key| matches!(key, InputKey::Bytes(_) | InputKey::Source(_, Aspect::Whole)));
        let whole: FxHashSet<&FilePath> = whole.filter_map(|key| key.path()).collect();
        let own = served.files.get(suspect.subject.file()).filter(|_| suspect.stored.is_none());
        let own = own.into_iter().flat_map(|file| file.results.values()).map(|result| &result.seal);
        // Without a stored time, the result is most likely younger than its youngest input.
        let since = seals.iter().chain(own).find_map(|seal| served.times.get(seal)?.checked_sub(Signature::TICK));
        let since = since.or_else(|| changes.iter().find(|(_, file)| known.contains(file)).map(|(time, _)| *time));
        let later = changes.iter().take_while(|(time, _)| Some(*time) > since).map(|(_, file)| file);
        let mut changed: Vec<FilePath> = later.filter(|file| !whole.contains(file)).cloned().collect();
        let sets =
            stored.iter().filter_map(|key| if let InputKey::Files(set) = key { Some(set.clone()) } else { None });
        for set in sets.collect::<Vec<FileSet>>() {
            changed.retain(|file| !(self.disk.files().contains(file) && self.is_in_set(&set, file)));
        }
        changed.retain(|file| **file != *CONFIG_FILE && !served.plan.files.contains_key(file));

        let is_read = |file: &FilePath| new_inputs.iter().any(|input| input == file.as_str());
        let is_named = |file: &FilePath| is_read(file) || is_mentioned(file) || failure.output.contains(file.name());
        // An edit that nothing ties to the test says less than what the test was seen to read.
        changed.retain(|file| new_inputs.is_empty() || is_named(file));
        changed.sort_by_cached_key(|file| Reverse((is_named(file), self.is_data(file))));
        changed.truncate(MAX_CLUES);
        new_inputs.truncate(MAX_CLUES);
        (new_inputs, changed)
    }
}
