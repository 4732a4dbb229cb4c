//! How the tests of each function in a file stand, in one editor's view.

use fixedbitset::FixedBitSet;

use super::{Buffers, Editor};
use crate::model::{Error, ErrorCode, FilePath, Result};
use crate::syntax::Span;
use crate::workspace::cache::Binding;
use crate::workspace::state::State;
use crate::workspace::symbols::{Coverage, Standing};
use crate::workspace::targets::{Target, nearest};

pub struct FunctionMark {
    /// With its class, as in `Cart.total`.
    pub name: String,
    pub span: Span,
    /// How many of its tests have each of `Standing::ALL`. Nothing if only the buffer has the function.
    pub counts: Option<[usize; 5]>,
    /// Some of them by id, those that most need attention first.
    pub tests: Vec<(Standing, String)>,
}

impl Editor {
    /// `listed` says how many tests to name for a function. It follows `marks`, which looks at the disk.
    pub async fn functions(
        &self,
        file: &FilePath,
        buffers: &Buffers,
        listed: impl Fn(&Span) -> usize,
    ) -> Result<Vec<FunctionMark>> {
        if self.units_while_indexing().await.is_some() {
            return Ok(Vec::new());
        }
        self.coverage.lock().await.retain(|other, _| other == file || buffers.contains_key(other));
        let functions = self.workspace.with(|state| state.functions_in(file, buffers));
        if functions.is_empty() {
            return Ok(Vec::new());
        }
        self.with_coverage(file, |state, bindings, coverage| {
            let mut edits: Vec<_> = state.overrides(buffers);
            edits.retain(|(key, fingerprint)| state.footprints.differs(key, fingerprint));
            let mut edits: Vec<_> = edits.into_iter().map(|(key, _)| key).collect();
            edits.sort_unstable();
            let standings = coverage.standings(state, bindings, &edits);
            let mark = |(name, span): (String, Span)| {
                let own = coverage.tests_of(&name);
                let with = |own, standing: Standing| {
                    FixedBitSet::intersection(own, &standings[standing as usize]).map(move |test| (standing, test))
                };
                let tests = own.into_iter().flat_map(|own| Standing::ALL.into_iter().flat_map(move |it| with(own, it)));
                let tests = tests.take(listed(&span)).map(|(standing, test)| (standing, coverage.id(test))).collect();
                let counts = own.map(|own| standings.each_ref().map(|tests| own.intersection_count(tests)));
                FunctionMark { name, span, counts, tests }
            };
            functions.into_iter().map(mark).collect()
        })
        .await
    }

    /// The targets for `run` that the lens of a function stands for. The text is `FILE::NAME`.
    pub async fn tests_of(&self, text: &str) -> Result<Vec<String>> {
        let rejected = |problem: String| Error::new(ErrorCode::RejectedTarget, problem);
        let Target::Test(file, name) = self.workspace.synced(|state| state.target(&self.context, text))? else {
            return Err(rejected(format!("`{text}` names no function. Write FILE::NAME")));
        };
        let root = self.workspace.root().path().display();
        self.with_coverage(&file, |state, _, coverage| match coverage.tests_of(&name) {
            Some(tests) if tests.is_clear() => {
                Err(rejected(format!("no test reaches `{name}`, so there is none to run")))
            }
            Some(tests) => Ok(tests.ones().map(|test| format!("{root}/{}", coverage.id(test))).collect()),
            None => {
                let others = state.functions_in(&file, &Buffers::default()).into_iter();
                let candidates = nearest(text, others.map(|(name, _)| format!("{file}::{name}")));
                Err(Error { candidates, ..rejected(format!("{file} has no function `{name}`. Save the file first")) })
            }
        })
        .await?
    }

    async fn with_coverage<T>(
        &self,
        file: &FilePath,
        act: impl FnOnce(&mut State, &[Binding], &mut Coverage) -> T,
    ) -> Result<T> {
        let (workspace, mut known) = (&self.workspace, self.coverage.lock().await);
        let coverage = known.entry(file.clone()).or_default();
        let units = workspace.with(|state| coverage.units(state, file));
        let bindings = futures::future::join_all(units.iter().map(|unit| workspace.binding(unit, &self.context))).await;
        let bindings: Vec<Binding> = bindings.into_iter().map(|(binding, _)| binding).collect();
        Ok(workspace.with(|state| {
            state.update_resolvers();
            coverage.update(state, &bindings, file);
            act(state, &bindings, coverage)
        }))
    }
}

impl State {
    /// Those that get a lens. A file of tests has lenses enough.
    fn functions_in(&self, file: &FilePath, buffers: &Buffers) -> Vec<(String, Span)> {
        let is_on = self.config.as_ref().is_ok_and(|config| config.editor.function_lenses.is_on());
        let has_tests = self.units.iter().any(|unit| unit.is_named_like_tests(file) && unit.owns(file));
        let buffer = buffers.get(file).and_then(|buffer| buffer.analysis.as_ref());
        let source = buffer
            .map(|it| (&*it.facts, &it.places))
            .or_else(|| self.sources.facts(file).zip(self.sources.places(file)));
        let is_known = || self.disk.files().contains(file) && !self.units.is_empty();
        let Some((facts, places)) = source.filter(|_| is_on && !has_tests && is_known()) else { return Vec::new() };
        let functions = Coverage::functions_in(facts, &places.symbols.names).into_iter();
        functions.map(|(name, index)| (name, places.symbols.spans[index as usize])).collect()
    }
}
