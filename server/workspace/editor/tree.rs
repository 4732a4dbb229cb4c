//! The tests of every file, for an editor that lists them all. Only the files that may have changed are worked out again.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Buffer, Buffers, Editor, Mark};
use crate::graph::View;
use crate::languages::{SourceFile, Unit};
use crate::model::{Failure, FilePath, Outcome, Result};
use crate::syntax::{Role, Span};
use crate::workspace::cache::{Binding, FileVerdict, Reasons};
use crate::workspace::disk::Kind;
use crate::workspace::state::State;

#[derive(Default)]
pub struct FileTests {
    /// Each with the suites around it, outermost first.
    pub marks: Vec<(Vec<Suite>, Mark)>,
    /// Why the file, or the folder, could not be built or collected.
    pub error: Option<Arc<Failure>>,
}

pub struct Suite {
    pub name: String,
    pub span: Span,
}

/// A hash of what each file's tests were last worked out from.
#[derive(Default)]
pub struct Bases {
    files: FxHashMap<FilePath, u64>,
}

#[derive(Default)]
struct Found<'a> {
    verdicts: Vec<(&'a Binding, FileVerdict)>,
    breakage: Option<Arc<Failure>>,
}

impl Editor {
    /// Names every file that may have tests, with `None` for those that are as they were at the last call.
    pub async fn tree(&self, buffers: &Buffers, bases: &mut Bases) -> Result<BTreeMap<FilePath, Option<FileTests>>> {
        let mut bindings = self.workspace.bindings(&self.context).await?;
        bindings.retain(|binding| binding.unit.is_runnable());
        Ok(self.workspace.with(|state| {
            let mut found = state.find_tests(&bindings, buffers);
            let view = self.view_with(state, buffers);
            let unsaved: BTreeMap<_, _> = state.unsaved(buffers).into_iter().map(|(at, it)| (at, it.content)).collect();
            let around = Surroundings {
                view,
                of_reasons: hash((state.revision, unsaved.keys().collect::<Vec<_>>())),
                of_frames: hash((state.revision, &unsaved)),
            };
            if view != View::SAVED {
                for (binding, verdict) in found.values_mut().flat_map(|found| &mut found.verdicts) {
                    if verdict.seals().any(|seal| state.footprints.is_exposed(view, &seal.footprint)) {
                        *verdict = state.verdict(view, &*binding.unit, verdict.slot.clone());
                    }
                }
            }

            let earlier = std::mem::take(&mut bases.files);
            let look_at = |(file, found): (FilePath, Found)| {
                let buffer = buffers.get(&file);
                let basis = state.basis(&file, &found, buffer, around);
                let tests = (earlier.get(&file) != Some(&basis)).then(|| {
                    let mut tests = FileTests { marks: Vec::new(), error: found.breakage.clone() };
                    for (binding, verdict) in &found.verdicts {
                        let marks = state.marks(view, binding, verdict, buffer, false);
                        tests.marks.extend(state.with_suites(&*binding.unit, &file, buffer, marks));
                        tests.error = tests.error.or(verdict.error().cloned());
                    }
                    tests
                });
                // Tests start and end without the lock, so the marks may be of a later moment than the basis.
                if tests.is_none() || basis == state.basis(&file, &found, buffer, around) {
                    bases.files.insert(file.clone(), basis);
                }
                (file, tests)
            };
            found.into_iter().map(look_at).collect()
        }))
    }
}

/// What matters only to some tests: why one is stale, and where the lines of a failure are now.
#[derive(Clone, Copy)]
struct Surroundings {
    view: View,
    of_reasons: u64,
    of_frames: u64,
}

impl State {
    /// Tests that run only when they are named are found only in open files.
    fn find_tests<'a>(&mut self, bindings: &'a [Binding], buffers: &Buffers) -> BTreeMap<FilePath, Found<'a>> {
        let mut found: BTreeMap<FilePath, Found> = BTreeMap::new();
        for binding in bindings {
            let unit = &*binding.unit;
            let mut verdicts = if unit.on_request() { Vec::new() } else { self.verdicts(binding) };
            let listed: BTreeSet<FilePath> = verdicts.iter().map(|verdict| verdict.slot.file.clone()).collect();
            for file in buffers.keys().filter(|file| !listed.contains(*file) && super::is_home(unit, file)) {
                // A buffer can outlive its file.
                if self.disk.node(file).kind == Kind::File {
                    verdicts.extend(self.verdict_to_show(binding, file));
                }
            }
            for verdict in verdicts {
                found.entry(verdict.slot.file.clone()).or_default().verdicts.push((binding, verdict));
            }
            for (at, failure) in self.activity.breakage.get(unit.id()).into_iter().flatten() {
                found.entry(at.clone()).or_default().breakage = Some(failure.clone());
            }
        }
        found
    }

    fn basis(&mut self, file: &FilePath, found: &Found, buffer: Option<&Buffer>, around: Surroundings) -> u64 {
        let hasher = &mut DefaultHasher::new();
        let of_failure = |failure: Option<&Arc<Failure>>| failure.map(|it| hash((&it.message, around.of_frames)));
        let of_outcome = |it: &Outcome| hash((it.status as u8, it.duration_us, of_failure(it.failure.as_ref())));
        let contents = (self.sources.content(file), buffer.map(|buffer| buffer.content));
        (self.survey, contents, of_failure(found.breakage.as_ref())).hash(hasher);
        for (binding, verdict) in &found.verdicts {
            (verdict.is_listed, of_failure(verdict.error()), self.fails_to_build(&*binding.unit, file)).hash(hasher);
            for test in &verdict.tests {
                let result = test.result.as_ref().map(|it| (of_outcome(&it.outcome), Reasons::why_not_reused(it)));
                (&test.test.name, test.test.line, result, (!test.holds).then_some(around.of_reasons)).hash(hasher);
            }
            for (name, outcome) in self.live(around.view, &*binding.unit, file) {
                (name, outcome.as_ref().map(of_outcome)).hash(hasher);
            }
        }
        hasher.finish()
    }

    fn with_suites(
        &self,
        unit: &dyn Unit,
        file: &FilePath,
        buffer: Option<&Buffer>,
        marks: Vec<Mark>,
    ) -> Vec<(Vec<Suite>, Mark)> {
        let Some((facts, spans)) = self.scopes_in(file, buffer) else {
            return marks.into_iter().map(|mark| (Vec::new(), mark)).collect();
        };
        let source = SourceFile { path: file, facts, files: &self.sources.files(&self.db) };
        let key = |span: &Span| (span.name_line, span.name_columns);
        let scopes: FxHashMap<_, usize> = spans.iter().map(key).zip(0..).collect();
        let parent = |&scope: &usize| Some(facts.scopes[scope].parent as usize).filter(|&parent| parent < scope);
        let place = |mark: Mark| {
            let around = std::iter::successors(scopes.get(&key(&mark.span)).and_then(parent), parent);
            let suites = around.filter(|&scope| facts.scopes[scope].role == Role::Suite);
            let mut suites: Vec<Suite> =
                suites.map(|scope| Suite { name: unit.name_of(&source, scope), span: spans[scope] }).collect();
            suites.reverse();
            (suites, mark)
        };
        marks.into_iter().map(place).collect()
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
