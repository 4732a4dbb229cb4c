//! The tests that a change reaches, by today's graph and by what earlier runs observed. It runs nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Workspace;
use super::cache::{Binding, FileVerdict, TestVerdict};
use super::run::plain_slot;
use super::state::State;
use super::symbols::SymbolReach;
use crate::graph::{Impact, Via};
use crate::languages::Unit;
use crate::model::{Aspect, BlindSpot, CONFIG_FILE, Context, Digest, Effect, FilePath, InputKey, Result, TestId};
use crate::protocol::{AffectedReport, AffectedRequest, AffectedTest, NativeCommand, Route, count};
use crate::syntax::{Reference, Unknown};

/// Past this many, a command names the whole file.
const MAX_NAMED_TESTS: usize = 20;

#[derive(Default)]
pub struct Reach {
    pub files: Vec<ReachedFile>,
    pub blind_spots: BTreeSet<BlindSpot>,
}

impl Reach {
    /// A test that both have keeps its way in this one.
    fn add(&mut self, other: Reach) {
        self.blind_spots.extend(other.blind_spots);
        let known: FxHashMap<_, _> = self.files.iter().map(|it| (it.unit, it.file.clone())).zip(0..).collect();
        for mut reached in other.files {
            let Some(own) = known.get(&(reached.unit, reached.file.clone())).map(|&at: &usize| &mut self.files[at])
            else {
                self.files.push(reached);
                continue;
            };
            let names: FxHashSet<&String> = own.tests.iter().map(|test| &test.name).collect();
            reached.tests.retain(|test| !names.contains(&test.name));
            own.tests.extend(reached.tests);
            own.is_whole |= reached.is_whole;
        }
    }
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
            let is_used = || {
                self.with(|state| {
                    !state.sources.impact(&state.db, std::slice::from_ref(path)).files().is_empty()
                        || !state.inputs.keys_of(path).is_empty()
                })
            };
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
        mut is_wanted: impl FnMut(&mut State, usize, &FilePath) -> bool,
    ) -> Vec<(usize, FileVerdict)> {
        let mut verdicts = Vec::new();
        for (index, binding) in bindings.iter().enumerate() {
            let unit = &*binding.unit;
            self.bind(binding);
            if !unit.on_request() || changed.iter().any(|path| path.is_within(&unit.id().folder)) {
                for file in self.test_files(unit, &Arc::default()).0.iter() {
                    if !is_wanted(self, index, file) {
                        continue;
                    }
                    let verdict = self.verdict(self.saved, unit, plain_slot(unit, file));
                    let results = verdict.tests.iter().filter_map(|test| test.result.as_ref());
                    results.for_each(|result| self.load_footprint(&result.seal.footprint));
                    // The runner has passed over it, for reasons that an edit to it does not change.
                    if !verdict.tests.is_empty() && unit.claims(file)
                        || verdict
                            .record
                            .as_ref()
                            .map_or(unit.claims(file), |record| !record.entries.is_empty() || record.error.is_some())
                    {
                        verdicts.push((index, verdict));
                    }
                }
            }
        }
        verdicts
    }

    pub fn reach(&mut self, bindings: &[Binding], changed: &[FilePath]) -> Reach {
        let verdicts = self.test_verdicts(bindings, changed, |_, _, _| true);
        let mut observed = Observed::new(self, changed);

        let impact = self.sources.impact(&self.db, changed);
        let mut executed = observed.without_mere_loads(&impact);
        let unnamed = self.unnamed_uses(&impact, bindings, changed);
        let rules: Vec<Option<Way>> =
            bindings.iter().map(|binding| self.unit_rule(&*binding.unit, &impact, changed)).collect();
        let mut reach = Reach::default();
        for (index, verdict) in verdicts {
            let (unit, file) = (&*bindings[index].unit, &verdict.slot.file);
            let on_to_file = |(chain, route): Way| ([chain, vec![file.clone()]].concat(), route);
            let whole = way(&impact, file, Some(0))
                .or_else(|| rules[index].clone().or_else(|| self.declared_rule(file, changed)).map(on_to_file));
            let mut tests = Vec::new();
            for test in &verdict.tests {
                let scope =
                    self.scope_of(unit, file, &test.test.name).filter(|(_, defined)| *defined).map(|(scope, _)| scope);
                let found = whole.clone().or_else(|| way(&impact, file, scope)).or_else(|| match &test.result {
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
    fn unnamed_uses(&self, impact: &Impact, bindings: &[Binding], changed: &[FilePath]) -> Vec<(FilePath, Impact<'_>)> {
        let is_test_file = |file: &FilePath| bindings.iter().any(|binding| binding.unit.is_named_like_tests(file));
        let scopes_with = |unknown: Unknown, within: &dyn Fn(&FilePath) -> bool| {
            let mut scopes = Vec::new();
            for file in self.disk.files().iter().filter(|file| within(file)) {
                let all =
                    self.sources.facts(&self.db, file).into_iter().flat_map(|(facts, _)| facts.scopes.iter().zip(0..));
                scopes.extend(
                    all.filter(|(scope, _)| scope.references.contains(&Reference::Unknown(unknown)))
                        .map(|(_, index)| (file.clone(), index)),
                );
            }
            self.sources.impact_of_scopes(&self.db, &scopes)
        };
        let data =
            changed.iter().find(|path| self.language_of(path).is_none() && impact.direct_dependents(path).is_empty());
        let program = changed.iter().find(|path| self.language_of(path).is_some() && !is_test_file(path));
        let reads = data.map(|cause| (cause.clone(), scopes_with(Unknown::Read, &|_| true))).or_else(|| {
            let cause = changed.iter().find(|path| self.is_data(path) && self.language_of(path).is_some())?;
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
            for &(unknown, line) in self.sources.facts(&self.db, file).iter().flat_map(|(_, places)| &places.unknowns) {
                let kind = match unknown {
                    Unknown::Import => "computed-import",
                    Unknown::Read => "computed-path",
                    Unknown::Process => "child-process",
                    Unknown::Unparsed => "unparsed-file",
                    Unknown::Variable => continue,
                };
                let hint = "run the tests once so that tctx can observe it, or declare its inputs in tctx.toml".into();
                spots.insert(BlindSpot {
                    file: file.clone(),
                    line: line + 1,
                    kind: kind.into(),
                    effect: Effect::Widened,
                    hint,
                });
            }
        }
    }

    fn affected_report(
        &self,
        bindings: &[Binding],
        changed: Vec<FilePath>,
        by_files: Reach,
        by_symbols: SymbolReach,
    ) -> AffectedReport {
        let SymbolReach { mut reach, symbols, callers } = by_symbols;
        reach.add(by_files);
        let mut by_unit: BTreeMap<usize, Vec<TestId>> = BTreeMap::new();
        for reached in &reach.files {
            let unit = &bindings[reached.unit].unit;
            let mut names: BTreeSet<&str> = reached.tests.iter().map(|test| unit.definition_of(&test.name)).collect();
            if reached.is_whole || names.len() > MAX_NAMED_TESTS {
                names = BTreeSet::from([""]);
            }
            by_unit
                .entry(reached.unit)
                .or_default()
                .extend(names.into_iter().map(|name| TestId { file: reached.file.clone(), name: name.into() }));
        }
        let commands = by_unit.into_iter().map(|(index, tests)| {
            let (unit, quoter) = (&bindings[index].unit, shlex::Quoter::new().allow_nul(true));
            let argv = unit.command(&tests, &self.sources.files(&self.db));
            NativeCommand {
                cwd: unit.id().folder.to_string(),
                shell: quoter.join(argv.iter().map(String::as_str)).unwrap_or_default(),
                argv,
            }
        });

        let test_files: BTreeSet<FilePath> = reach.files.iter().map(|reached| reached.file.clone()).collect();
        let tests: Vec<AffectedTest> = reach.files.iter().flat_map(|reached| reached.tests.clone()).collect();
        let causes: FxHashSet<&FilePath> = tests.iter().filter_map(|test| test.chain.first()).collect();
        let is_untested = |path: &&FilePath| {
            let reaches_tests = || {
                self.sources
                    .impact(&self.db, std::slice::from_ref(path))
                    .files()
                    .iter()
                    .any(|file| test_files.contains(*file))
            };
            self.language_of(path).is_some()
                && self.disk.files().contains(*path)
                && !causes.contains(path)
                && !reaches_tests()
        };
        let mut modules: Vec<FilePath> = self.sources.impact(&self.db, &changed).files().into_iter().cloned().collect();
        modules.extend(callers.into_iter().filter(|file| symbols.iter().all(|symbol| symbol.file != *file)));
        modules.retain(|file| !test_files.contains(file) && changed.binary_search(file).is_err());
        modules.sort();
        modules.dedup();
        let mut counts = BTreeMap::new();
        tests.iter().for_each(|test| *counts.entry(test.via).or_default() += 1);
        let names: Vec<&str> = symbols.iter().map(|symbol| &*symbol.name).collect();
        let summary = match (test_files.len(), changed.len(), names.join(", ")) {
            (0, 0, names) if names.is_empty() => "nothing has changed".into(),
            (0, 0, names) => format!("no test reaches {names}"),
            (0, changed, _) => format!("no test is reached by {}", count(changed, "changed file")),
            (files, ..) => format!("{} in {}", count(tests.len(), "test"), count(files, "file")),
        };
        AffectedReport {
            commands: commands.filter(|command| !command.argv.is_empty()).collect(),
            untested_modified_files: changed.iter().filter(is_untested).cloned().collect(),
            test_files: test_files.into_iter().collect(),
            affected_modules: modules,
            not_covered: reach.blind_spots.into_iter().collect(),
            lint: Vec::new(),
            branch: None,
            report_file: None,
            changed,
            tests,
            symbols,
            counts,
            summary,
        }
    }
}

pub fn may_have_tests(unit: &dyn Unit, verdict: &FileVerdict) -> bool {
    unit.is_named_like_tests(&verdict.slot.file) || verdict.record.as_ref().is_some_and(|record| record.error.is_some())
}

fn way(impact: &Impact, file: &FilePath, scope: Option<usize>) -> Option<Way> {
    let (chain, via) = impact.chain(impact.find(file, scope)?);
    Some((chain, via.into()))
}

impl From<Via> for Route {
    fn from(via: Via) -> Route {
        match via {
            Via::Import | Via::Guess => Route::Import,
            Via::Mock => Route::Mock,
            Via::Data | Via::Embed => Route::Data,
        }
    }
}

/// Finds changed files in recorded footprints.
struct Observed {
    /// The inputs that the change touches, each with a changed file.
    keys: FxHashMap<InputKey, FilePath>,
    found: FxHashMap<Digest, Option<(FilePath, Route)>>,
}

impl Observed {
    fn new(state: &mut State, changed: &[FilePath]) -> Observed {
        let mut keys = FxHashMap::default();
        for path in changed {
            keys.extend(state.inputs.keys_of(path).iter().map(|key| (key.clone(), path.clone())));
            let mut listings = state.inputs.keys_of(&path.parent().unwrap_or_default()).to_vec();
            listings.retain(|key| state.is_entry(key, path.name()));
            keys.extend(listings.into_iter().map(|key| (key, path.clone())));
            let sets = state.inputs.file_sets().to_vec().into_iter().filter(|set| state.is_in_set(set, path));
            keys.extend(sets.map(|set| (InputKey::Files(set), path.clone())));
        }
        Observed { keys, found: FxHashMap::default() }
    }

    /// Leaves out what says only that a file was loaded, where the graph knows who uses it. A result that holds has
    /// already been through the change, and ran none of that file's functions.
    fn without_mere_loads(&self, impact: &Impact) -> Observed {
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
        Observed { keys: keys.map(|(key, path)| (key.clone(), path.clone())).collect(), found: FxHashMap::default() }
    }

    fn find(&mut self, state: &State, footprint: &Digest) -> Option<Way> {
        let mut pending = vec![(*footprint, false)];
        while let Some((id, parts_done)) = pending.pop() {
            let Some(part) = state.footprints.part(&id).filter(|_| !self.found.contains_key(&id)) else { continue };
            if !parts_done {
                pending.push((id, true));
                pending.extend(part.parts.iter().map(|&part| (part, false)));
                continue;
            }
            let route = |key: &InputKey| {
                if matches!(key, InputKey::Source(..) | InputKey::Stem { .. } | InputKey::Variants { .. }) {
                    Route::Import
                } else {
                    Route::Data
                }
            };
            let own = part.inputs.iter().filter_map(|key| Some((self.keys.get(key)?.clone(), route(key))));
            let found = own
                .chain(part.parts.iter().filter_map(|part| self.found.get(part)?.clone()))
                .min_by_key(|(_, route)| *route);
            self.found.insert(id, found);
        }
        self.found.get(footprint)?.clone().map(|(path, route)| (vec![path], route))
    }
}
