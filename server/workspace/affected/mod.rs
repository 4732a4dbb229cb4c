//! The tests that a change reaches, by today's graph and by what earlier runs observed. It runs nothing.

mod observed;
mod report;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use report::to_name;
use rustc_hash::FxHashSet;

use self::observed::Observed;
use super::Workspace;
use super::cache::{Binding, FileVerdict, TestVerdict};
use super::run::plain_slot;
use super::state::State;
use super::symbols::SymbolReach;
use crate::graph::{Hop, Impact, Via, View};
use crate::languages::Unit;
use crate::model::{BlindSpot, CONFIG_FILE, Context, Effect, FilePath, Result, TestId};
use crate::protocol::{AffectedReport, AffectedRequest, AffectedTest, Route};
use crate::syntax::Unknown;

#[derive(Default)]
pub struct Reach {
    pub files: Vec<ReachedFile>,
    pub blind_spots: BTreeSet<BlindSpot>,
    /// Every file that the graph leads to from a changed one.
    pub dependents: Vec<FilePath>,
}

pub struct ReachedFile {
    /// An index into the bindings.
    pub unit: usize,
    pub file: FilePath,
    pub tests: Vec<AffectedTest>,
    /// All of its tests are reached, those that nobody knows of yet too.
    pub is_whole: bool,
}

type Way = (Vec<FilePath>, Route);

impl Workspace {
    pub async fn affected(&self, context: &Arc<Context>, request: &AffectedRequest) -> Result<AffectedReport> {
        let bindings = self.bindings(context).await?;
        let from_git = (request.files.is_empty() && request.symbols.is_empty()) || request.since.is_some();
        let from_git = if from_git { self.changed_files(context, request.since.as_deref()).await? } else { Vec::new() };
        let mut report = self.with(|state| {
            let named = request.files.iter().map(|text| state.path(context, text)).collect::<Result<Vec<_>>>()?;
            let mut changed = BTreeSet::new();
            for path in named.iter().chain(&from_git) {
                let is_folder = state.host.root.absolute(path).is_dir();
                changed.extend(if is_folder {
                    state.disk.files().range(path.descendants()).cloned().collect()
                } else {
                    vec![path.clone()]
                });
            }
            let changed: Vec<FilePath> = changed.into_iter().collect();
            let by_symbols = match &request.symbols[..] {
                [] => SymbolReach::default(),
                symbols => state.reach_symbols(&bindings, context, symbols, !request.no_mocks)?,
            };
            let mut reach = if changed.is_empty() { Reach::default() } else { state.reach(&bindings, &changed) };
            if request.no_mocks {
                reach.files.retain_mut(|file| {
                    file.is_whole &= file.tests.extract_if(.., |test| test.via == Route::Mock).count() == 0;
                    file.is_whole || !file.tests.is_empty()
                });
            }
            Ok((state.affected_report(&bindings, changed, reach, by_symbols), named))
        })?;

        // A path that is not there is a deleted file if anything still knows of it, and otherwise a slip of the hand.
        for (text, path) in request.files.iter().zip(&report.1) {
            let is_used = || self.with(|state| state.is_used(&bindings, path));
            if self.root().absolute(path).symlink_metadata().is_err()
                && !is_used()
                && !self.changed_files(context, None).await.is_ok_and(|changed| changed.contains(path))
            {
                return Err(self.with(|state| state.no_such_path(text)));
            }
        }
        if !report.0.changed.is_empty() {
            report.0.lint = self.lint_files(context, &report.0.changed).await.map(|lint| lint.lint).unwrap_or_default();
        }
        report.0.branch = self.repository.as_ref().and_then(|repository| repository.branch());
        Ok(report.0)
    }
}

impl State {
    /// The files that have tests, each with an index into the bindings. Their footprints are loaded.
    pub fn test_verdicts(
        &mut self,
        bindings: &[Binding],
        changed: &[FilePath],
        is_wanted: impl Fn(usize, &FilePath) -> bool,
    ) -> Vec<(usize, FileVerdict)> {
        self.judge_test_files(bindings, changed, |state, unit, file| {
            is_wanted(unit, file).then(|| state.loaded_verdict(&*bindings[unit].unit, file))
        })
    }

    fn is_used(&mut self, bindings: &[Binding], path: &FilePath) -> bool {
        let paths = std::slice::from_ref(path);
        for binding in bindings {
            self.bind(binding);
            self.load_results(&*binding.unit, paths, |_| true);
        }
        self.footprints.names(path) || !self.sources.impact(&self.db, paths).files().is_empty()
    }

    fn loaded_verdict(&mut self, unit: &dyn Unit, file: &FilePath) -> FileVerdict {
        let verdict = self.verdict(View::SAVED, unit, plain_slot(unit, file));
        let results = verdict.tests.iter().filter_map(|test| test.result.as_ref());
        results.for_each(|result| self.load_footprint(&result.seal.footprint));
        verdict
    }

    fn judge_test_files(
        &mut self,
        bindings: &[Binding],
        changed: &[FilePath],
        judge: impl Fn(&mut State, usize, &FilePath) -> Option<FileVerdict>,
    ) -> Vec<(usize, FileVerdict)> {
        let mut verdicts = Vec::new();
        for (index, binding) in bindings.iter().enumerate() {
            let unit = &*binding.unit;
            self.bind(binding);
            let files = takes_part(unit, changed).then(|| self.test_files(unit, &Arc::default()).0);
            for file in files.iter().flat_map(|files| files.iter()) {
                let Some(verdict) = judge(self, index, file) else { continue };
                // The runner has passed over it, for reasons that an edit to it does not change.
                let is_tested = match &verdict.record {
                    Some(record) if !record.entries.is_empty() || record.error.is_some() => true,
                    record => (record.is_none() || !verdict.tests.is_empty()) && unit.claims(file),
                };
                verdicts.extend(is_tested.then_some((index, verdict)));
            }
        }
        verdicts
    }

    pub fn reach(&mut self, bindings: &[Binding], changed: &[FilePath]) -> Reach {
        let guards = self.guards_of(changed.iter());
        let guarded = guards.iter().flat_map(|(guard, _)| self.guarded_files(&guard.tests));
        let named: Vec<FilePath> = guarded.chain(changed.iter().cloned()).collect();
        let units = || bindings.iter().enumerate().filter(|(_, binding)| takes_part(&*binding.unit, &named));
        // A binding can change the links.
        units().for_each(|(_, binding)| drop(self.bind(binding)));
        let impact = self.sources.impact(&self.db, changed);
        let unnamed = self.unnamed_uses(&impact, bindings, changed);
        let rules: Vec<Option<Way>> =
            bindings.iter().map(|binding| self.unit_rule(&*binding.unit, &impact, changed)).collect();
        // What such a file's tests were seen to use can add nothing.
        let is_whole = |unit: usize, file: &FilePath| rules[unit].is_some() || impact.find(file, Some(0)).is_some();
        for (index, binding) in units() {
            self.bind(binding);
            self.load_results(&*binding.unit, changed, |file| !is_whole(index, file));
        }

        let mut observed = Observed::new(self, changed);
        let dependents: Vec<FilePath> = impact.files().into_iter().cloned().collect();
        let mut near: FxHashSet<FilePath> = dependents.iter().cloned().collect();
        near.extend(unnamed.iter().flat_map(|(_, impact)| impact.files()).cloned());
        units().for_each(|(_, binding)| near.extend(self.files_resting_on(&*binding.unit, &observed.holders)));
        let config = self.config.clone().unwrap_or_default();
        let declared = config.inputs.iter().filter(|rule| changed.iter().any(|path| rule.files.matches(path)));
        let declared: Vec<_> = declared.collect();
        let is_wanted = |unit: usize, file: &FilePath| {
            rules[unit].is_some()
                || near.contains(file)
                || declared.iter().any(|rule| rule.tests.matches(file))
                || guards.iter().any(|(guard, _)| guard.takes(file, |_| true))
        };
        let verdicts = self.judge_test_files(bindings, &named, |state, index, file| {
            let unit = &*bindings[index].unit;
            is_wanted(index, file).then(|| match is_whole(index, file) {
                true => state.roll_call(unit, plain_slot(unit, file)),
                false => state.loaded_verdict(unit, file),
            })
        });

        let mut executed = observed.without_mere_loads(&impact);
        let mut reach = Reach { dependents, ..Reach::default() };
        for (index, verdict) in verdicts {
            let (unit, file) = (&*bindings[index].unit, &verdict.slot.file);
            let on_to_file = |(chain, route): Way| ([chain, vec![file.clone()]].concat(), route);
            let by_guard = |means: &dyn Fn(&str) -> bool| {
                let (_, path) = guards.iter().find(|(guard, _)| guard.takes(file, means))?;
                Some(on_to_file((vec![path.clone()], Route::Rule)))
            };
            let whole = way(&impact, file, Some(0))
                .or_else(|| rules[index].clone().or_else(|| self.declared_rule(file, changed)).map(on_to_file))
                .or_else(|| by_guard(&|_| false));
            let mut tests = Vec::new();
            for test in &verdict.tests {
                let scope = whole.is_none().then(|| self.scope_of(unit, file, &test.test.name)).flatten();
                let scope = scope.filter(|(_, defined)| *defined).map(|(scope, _)| scope);
                let found = whole.clone().or_else(|| way(&impact, file, scope));
                let found = found.or_else(|| by_guard(&|name| unit.means(name, &test.test.name)));
                let found = found.or_else(|| match &test.result {
                    Some(result) if test.holds => executed.find(self, &result.seal.footprint).map(on_to_file),
                    Some(result) => observed.find(self, &result.seal.footprint).map(on_to_file),
                    None => unnamed.iter().find_map(|(cause, impact)| {
                        Some(([vec![cause.clone()], way(impact, file, scope)?.0].concat(), Route::Data))
                    }),
                });
                if let Some((mut chain, via)) = found {
                    chain.dedup();
                    self.note_blind_spots(&mut reach.blind_spots, test, &chain);
                    tests.push(AffectedTest {
                        id: TestId::format(file, &test.test.name),
                        file: file.clone(),
                        name: test.test.name.clone(),
                        via,
                        chain,
                        calls: Vec::new(),
                        observed: false,
                    });
                }
            }
            if !tests.is_empty() || (whole.is_some() && may_have_tests(unit, &verdict)) {
                reach.files.push(ReachedFile {
                    unit: index,
                    file: file.clone(),
                    is_whole: tests.len() == verdict.tests.len(),
                    tests,
                });
            }
        }
        reach
    }

    /// Until a test has run, a read or a process that its source does not name may be of any file.
    fn unnamed_uses(&self, impact: &Impact, bindings: &[Binding], changed: &[FilePath]) -> Vec<(FilePath, Impact)> {
        let is_test_file = |file: &FilePath| bindings.iter().any(|binding| binding.unit.is_named_like_tests(file));
        let scopes_with = |unknown: Unknown, within: &dyn Fn(&FilePath) -> bool| {
            let scopes = self.sources.scopes_with(&self.db, unknown).iter().filter(|(file, _)| within(file));
            self.sources.impact_of_scopes(&self.db, &scopes.cloned().collect::<Vec<_>>())
        };
        let data = changed.iter().find(|path| self.is_asset(path) && impact.direct_dependents(path).is_empty());
        let program = changed.iter().find(|path| !self.is_asset(path) && !is_test_file(path));
        let reads = data.map(|cause| (cause.clone(), scopes_with(Unknown::Read, &|_| true))).or_else(|| {
            let cause = changed.iter().find(|path| self.is_data(path) && !self.is_asset(path))?;
            Some((cause.clone(), scopes_with(Unknown::Read, &|file| !self.is_data(file))))
        });
        let unparsed = changed.first().map(|cause| (cause.clone(), scopes_with(Unknown::Unparsed, &|_| true)));
        reads
            .into_iter()
            .chain(unparsed)
            .chain(program.or(data).map(|cause| (cause.clone(), scopes_with(Unknown::Process, &is_test_file))))
            .collect()
    }

    /// A change that reaches every test of a unit.
    fn unit_rule(&self, unit: &dyn Unit, impact: &Impact, changed: &[FilePath]) -> Option<Way> {
        let setting = changed.iter().find(|path| ***path == *CONFIG_FILE || unit.is_configured_by(path));
        let shared = || {
            unit.shared_sources(&self.sources.files(&self.db)).iter().find_map(|source| way(impact, source, Some(0)))
        };
        setting.map(|path| (vec![path.clone()], Route::Rule)).or_else(shared)
    }

    fn declared_rule(&self, file: &FilePath, changed: &[FilePath]) -> Option<Way> {
        let mut rules = self.config.iter().flat_map(|config| config.inputs_of(file));
        rules
            .find_map(|rule| changed.iter().find(|path| rule.files.matches(path)))
            .map(|path| (vec![path.clone()], Route::Rule))
    }

    /// What the last run could not see; or, with no run, what the source on the way does not say.
    fn note_blind_spots(&self, spots: &mut BTreeSet<BlindSpot>, test: &TestVerdict, chain: &[FilePath]) {
        if let Some(result) = &test.result {
            return spots.extend(result.blind_spots.iter().cloned());
        }
        for file in chain {
            for &(unknown, line) in self.sources.gist(file).iter().flat_map(|gist| &gist.unknowns) {
                let kind = match unknown {
                    Unknown::Import => "computed-import",
                    Unknown::Read => "computed-path",
                    Unknown::Process => "child-process",
                    Unknown::Unparsed => "unparsed-file",
                    Unknown::Variable => continue,
                };
                let hint = "run the tests once so that tctx can observe it, or declare its inputs in tctx.toml";
                spots.insert(BlindSpot::new(file, line + 1, kind, Effect::Widened, hint));
            }
        }
    }
}

/// A unit that runs only on request does if one of these files is in it.
pub fn takes_part(unit: &dyn Unit, files: &[FilePath]) -> bool {
    !unit.on_request() || files.iter().any(|path| path.is_within(&unit.id().folder))
}

pub fn may_have_tests(unit: &dyn Unit, verdict: &FileVerdict) -> bool {
    unit.is_named_like_tests(&verdict.slot.file) || verdict.record.as_ref().is_some_and(|record| record.error.is_some())
}

fn way(impact: &Impact, file: &FilePath, scope: Option<usize>) -> Option<Way> {
    let (chain, via) = impact.chain(impact.find(file, scope)?);
    Some((chain, via.into()))
}

impl From<Hop> for Route {
    fn from(hop: Hop) -> Route {
        match hop.via {
            _ if hop.is_crossing => Route::Bridge,
            Via::Import | Via::Guess => Route::Import,
            Via::Mock => Route::Mock,
            Via::Data | Via::Embed => Route::Data,
        }
    }
}
