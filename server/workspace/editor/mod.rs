//! One editor's view: the stored results, as they would stand if its unsaved buffers were on disk.

mod counts;
mod early;
mod functions;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tree_sitter::Tree;

pub use self::functions::FunctionMark;
pub use self::tree::{Bases, FileTests};
use super::Workspace;
use super::cache::{Binding, FileVerdict, Reasons, TestVerdict, bytes_fingerprint, source_fingerprint};
use super::run::{named_slot, plain_slot};
use super::state::State;
use super::symbols::Coverage;
use crate::graph::View;
use crate::languages::{SourceFile, Unit};
use crate::model::{Context, Digest, Failure, FilePath, Frame, InputKey, Outcome, Result, Status, TestId};
use crate::syntax::{self, Analysis, Facts, Parsed, Span};

pub struct Editor {
    workspace: Arc<Workspace>,
    context: Arc<Context>,
    view: View,
    /// For the files that it has open.
    coverage: tokio::sync::Mutex<FxHashMap<FilePath, Coverage>>,
}

#[derive(Clone)]
pub struct Buffer {
    pub content: Digest,
    /// Missing if the file is not source.
    pub analysis: Option<Arc<Analysis>>,
    /// The text as it was when it last stood for the file on disk.
    pub saved: Option<Digest>,
}

/// A place in a file that stands for one test, or for all that one definition gives rise to.
pub struct Mark {
    /// What `run` takes.
    pub target: String,
    pub span: Span,
    pub tests: Vec<(String, MarkState)>,
}

#[derive(Clone)]
pub enum MarkState {
    Running,
    /// With why `run` would execute it all the same, or else what the result rests on.
    Known {
        outcome: Outcome,
        is_cached: bool,
        reason: String,
    },
    Stale(String),
    NeverRun,
}

/// A failure that holds, at the line to show it on.
pub struct Problem {
    pub id: String,
    pub at: Frame,
    pub failure: Arc<Failure>,
}

type Buffers = FxHashMap<FilePath, Buffer>;

impl Workspace {
    pub fn editor(self: &Arc<Self>, context: Arc<Context>) -> Editor {
        Editor { workspace: self.clone(), context, view: View::unused(), coverage: Default::default() }
    }

    pub fn key(&self, path: &Path) -> FilePath {
        super::targets::locate(self.root(), path)
    }

    /// `None` for a file in no known language.
    pub fn parse(&self, path: &FilePath, text: &str, edited_tree: Option<&Tree>) -> Option<Parsed> {
        let language = self.languages.iter().find(|language| language.is_source(path))?;
        Some(syntax::analyse(language.grammar(), text.as_bytes(), edited_tree))
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.workspace.with(|state| state.footprints.set_overrides(self.view, Vec::new()));
    }
}

impl Editor {
    /// With `explain`, each known result says what it rests on, which costs a walk over its footprint.
    pub async fn marks(&self, file: &FilePath, buffers: &Buffers, explain: bool) -> Result<Vec<Mark>> {
        if let Some(units) = self.units_while_indexing().await {
            return Ok(early::marks(&units, file, buffers.get(file)));
        }
        let workspace = &self.workspace;
        let mut marks = Vec::new();
        for unit in workspace.synced(|state| Ok(state.units.clone()))?.iter().filter(|unit| is_home(&***unit, file)) {
            let (binding, _) = workspace.binding(unit, &self.context).await;
            workspace.with(|state| {
                if let Some(saved) = state.verdict_to_show(&binding, file) {
                    let view = self.view_with(state, buffers);
                    let verdict = if view == View::SAVED { saved } else { state.verdict(view, &**unit, saved.slot) };
                    marks.extend(state.marks(view, &binding, &verdict, buffers.get(file), explain));
                }
            });
        }
        Ok(marks)
    }

    pub async fn problems(&self, buffers: &Buffers) -> Result<Vec<Problem>> {
        self.problems_among(buffers, false).await
    }

    /// Also those that only an unsaved edit brings back.
    pub async fn all_problems(&self, buffers: &Buffers) -> Result<Vec<Problem>> {
        self.problems_among(buffers, true).await
    }

    async fn problems_among(&self, buffers: &Buffers, all_files: bool) -> Result<Vec<Problem>> {
        let mut problems = Vec::new();
        for binding in self.workspace.bindings(&self.context).await? {
            self.workspace.with(|state| {
                let unit = &*binding.unit;
                state.bind(&binding);
                let mut files: BTreeSet<FilePath> = state.troubled_files(unit).iter().cloned().collect();
                let known = state.test_files(unit, &Arc::default()).0;
                files.extend(state.activity.failing_files(unit.id()).into_iter().filter(|file| known.contains(file)));
                let verdicts: Vec<_> = files.iter().filter_map(|file| state.verdict_if_tested(unit, file)).collect();
                let view = self.view_with(state, buffers);
                let mut add = |id: String, file: &FilePath, line: u32, failure: &Arc<Failure>| {
                    // The test's own line is where its reader is; the others go with it as related places.
                    let own = failure
                        .frames
                        .iter()
                        .rfind(|frame| frame.file == *file)
                        .or(failure.frames.last().filter(|_| line == 0));
                    let at = own.cloned().unwrap_or(Frame::new(file.clone(), line.max(1)));
                    problems.push(Problem { id, at, failure: failure.clone() });
                };
                for (at, failure) in state.activity.breakage.get(unit.id()).into_iter().flatten() {
                    add(at.to_string(), at, 0, failure);
                }
                for saved in verdicts {
                    let file = saved.slot.file.clone();
                    let fresh = state.live(view, unit, &file);
                    if !all_files
                        && fresh.is_empty()
                        && saved.error().is_none()
                        && saved.tests.iter().all(|test| test.status() != Status::Failed)
                    {
                        continue;
                    }
                    let verdict = state.verdict(view, unit, saved.slot);
                    verdict.error().into_iter().for_each(|error| add(file.to_string(), &file, 0, error));
                    for test in &verdict.tests {
                        let name = &test.test.name;
                        let outcome =
                            fresh.get(name).and_then(Option::as_ref).or(test.current().map(|result| &result.outcome));
                        if let Some(failure) = outcome.and_then(|outcome| outcome.failure.as_ref()) {
                            let place = state.scope_of(unit, &file, name).zip(state.sources.gist(&file));
                            let line =
                                place.map_or(test.test.line, |((scope, _), gist)| gist.spans[scope].name_line + 1);
                            add(TestId::format(&file, name), &file, line, failure);
                        }
                    }
                }
            });
        }
        Ok(problems)
    }

    /// Lays the unsaved buffers over the disk. Only inputs of footprints that have been loaded can be overridden.
    fn view_with(&self, state: &mut State, buffers: &Buffers) -> View {
        let (is_saved, overrides) = (state.unsaved(buffers).is_empty(), state.overrides(buffers));
        state.footprints.set_overrides(self.view, overrides);
        if is_saved { View::SAVED } else { self.view }
    }
}

fn is_home(unit: &dyn Unit, file: &FilePath) -> bool {
    file.is_within(&unit.id().folder) && unit.owns(file) && unit.is_runnable()
}

fn innermost_tests(unit: &dyn Unit, source: &SourceFile) -> Vec<usize> {
    let (mut tests, scopes) = (unit.tests_in(source), &source.facts.scopes);
    tests.retain(|&scope| {
        let prefix = format!("{}::", scopes[scope].name);
        !scopes.iter().any(|other| other.name.starts_with(&prefix))
    });
    tests
}

impl State {
    /// A file's facts and where its scopes are: in the buffer if there is one.
    fn scopes_in<'a>(&'a self, file: &FilePath, buffer: Option<&'a Buffer>) -> Option<(&'a Facts, &'a [Span])> {
        match buffer.and_then(|buffer| buffer.analysis.as_ref()) {
            Some(analysis) => Some((&analysis.facts, &analysis.places.scopes)),
            None => self.sources.gist(file).map(|gist| (&*gist.facts, &*gist.spans)),
        }
    }

    /// On the saved files. It is also given for a file that the runner would not find by itself.
    fn verdict_to_show(&mut self, binding: &Binding, file: &FilePath) -> Option<FileVerdict> {
        let (unit, is_found) = (&*binding.unit, self.is_found_unnamed(binding, file));
        let slot = if is_found { plain_slot(unit, file) } else { named_slot(unit, file) };
        (self.is_included(unit, file) && (is_found || unit.is_named_like_tests(file)))
            .then(|| self.verdict(View::SAVED, unit, slot))
    }

    fn live(&self, view: View, unit: &dyn Unit, file: &FilePath) -> FxHashMap<String, Option<Outcome>> {
        self.activity.live(unit.id(), file, (view == View::SAVED).then_some(self.revision))
    }

    fn unsaved<'a>(&mut self, buffers: &'a Buffers) -> Vec<(&'a FilePath, &'a Buffer)> {
        let edited = buffers.iter().filter(|(_, it)| it.saved != Some(it.content));
        edited.filter(|(path, it)| self.disk.content(path) != Some(it.content)).collect()
    }

    /// The fingerprints that the inputs in unsaved buffers have there.
    fn overrides(&mut self, buffers: &Buffers) -> Vec<(InputKey, Digest)> {
        let mut overrides = Vec::new();
        for (path, buffer) in self.unsaved(buffers) {
            let first = overrides.len();
            let bytes = bytes_fingerprint(buffer.content, self.disk.node(path).executable);
            for key in self.footprints.keys_of(path) {
                match (&key, &buffer.analysis) {
                    (InputKey::Source(_, aspect), Some(analysis)) => {
                        overrides.push((key.clone(), source_fingerprint(&analysis.hashes, aspect)))
                    }
                    (InputKey::Source(..) | InputKey::Bytes(_), _) => overrides.push((key, bytes)),
                    _ => {}
                }
            }
            let sets = self.inputs.file_sets().to_vec().into_iter().filter(|set| self.is_in_set(set, path));
            overrides.extend(sets.map(|set| (InputKey::Files(set), bytes)));
            // Such a buffer may just lag behind its file, so it must not bring back the results of an older text.
            if buffer.saved.is_none_or(|saved| self.disk.content(path) != Some(saved)) {
                for (key, fingerprint) in &mut overrides[first..] {
                    if self.footprints.differs(key, fingerprint) {
                        *fingerprint = Digest::of_value(&("unsaved", *fingerprint));
                    }
                }
            }
        }
        overrides
    }

    fn marks(
        &mut self,
        view: View,
        binding: &Binding,
        verdict: &FileVerdict,
        buffer: Option<&Buffer>,
        explain: bool,
    ) -> Vec<Mark> {
        let (unit, file) = (&*binding.unit, &verdict.slot.file);
        let live = self.live(view, unit, file);
        let none = (&Facts::default(), &[][..]);
        let (facts, spans) = self.scopes_in(file, buffer).unwrap_or(none);

        let files = self.sources.files(&self.db);
        let source = SourceFile { path: file, facts, files: &files };
        let locate = |test: &TestVerdict, scope: Option<usize>| {
            let (name, line) = (&test.test.name, test.test.line.saturating_sub(1));
            match scope {
                Some(scope) => Some((unit.name_of(&source, scope), spans[scope])),
                // The buffer has lost it.
                None if self.scope_of(unit, file, name).is_some() => None,
                None => Some((
                    unit.definition_of(name).to_owned(),
                    Span { first_line: line, last_line: line, name_line: line, name_columns: (0, 0) },
                )),
            }
        };
        let scopes = unit.scopes_of(&source, &verdict.tests.iter().map(|test| &*test.test).collect::<Vec<_>>());
        let located = verdict.tests.iter().zip(scopes).filter_map(|(test, scope)| Some((test, locate(test, scope)?)));
        let located: Vec<_> = located.collect();
        // The buffer may have tests that no record knows, and so may a class that only inherits them.
        let unlisted = if verdict.is_listed { Vec::new() } else { innermost_tests(unit, &source) };
        let unlisted: Vec<_> = unlisted.into_iter().map(|it| (unit.name_of(&source, it), spans[it])).collect();

        drop(files);

        // By the name that runs them all.
        let mut marks: BTreeMap<String, Mark> = BTreeMap::new();
        let mark = |name: &String, span| Mark { target: TestId::format(file, name), span, tests: Vec::new() };
        let (mut reasons, is_broken) = (Reasons::new(view), self.fails_to_build(unit, file));
        for (test, (definition, span)) in located {
            let name = &test.test.name;
            let state = match live.get(name) {
                Some(None) => MarkState::Running,
                Some(Some(outcome)) => {
                    MarkState::Known { outcome: outcome.clone(), is_cached: false, reason: "it has just run".into() }
                }
                None if is_broken && test.holds => MarkState::Stale("its last build failed".into()),
                None => self.mark_state(&mut reasons, test, explain),
            };
            marks.entry(definition).or_insert_with_key(|it| mark(it, span)).tests.push((name.clone(), state));
        }
        for (name, span) in unlisted {
            marks.entry(name).or_insert_with_key(|name| {
                let is_running = live.iter().any(|(test, outcome)| outcome.is_none() && unit.means(name, test));
                let tests = vec![(name.clone(), if is_running { MarkState::Running } else { MarkState::NeverRun })];
                Mark { tests, ..mark(name, span) }
            });
        }
        let mut marks: Vec<Mark> = marks.into_values().collect();
        marks.sort_by_key(|mark| mark.span.name_line);
        marks
    }

    fn mark_state(&mut self, reasons: &mut Reasons, test: &TestVerdict, explain: bool) -> MarkState {
        let why_not = reasons.why_not_served(self, test);
        match test.current().filter(|it| it.is_shown()) {
            Some(result) => {
                let is_cached = why_not.is_none();
                let reason = why_not.or_else(|| explain.then(|| self.why_cached(test))).unwrap_or_default();
                MarkState::Known { outcome: result.outcome.clone(), is_cached, reason }
            }
            None if test.result.is_some() => MarkState::Stale(why_not.unwrap_or_default()),
            None => MarkState::NeverRun,
        }
    }
}
