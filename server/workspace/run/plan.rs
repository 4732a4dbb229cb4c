//! Decides, for one unit, which results to serve and which tests to execute.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::selection::Selection;
use super::shard::Split;
use crate::graph::View;
use crate::languages::{Earlier, Filters, JobFiles, Narrowing, Unit};
use crate::model::{Digest, Failure, FilePath, ListedTest, Listing, Reuse, Slot, Status, TestId, TestResult};
use crate::protocol::{RunRequest, Source};
use crate::syntax::{SectionKind, Word};
use crate::workspace::cache::{Binding, FileVerdict, Reasons, TestVerdict};
use crate::workspace::state::State;

/// Stands first in the invocation of files that were named. No runner takes it for an argument: it never reaches one.
const NAMED: &str = "(named)";

pub struct Plan {
    pub binding: Binding,
    pub invocation: Arc<[String]>,
    pub narrowing: Narrowing,
    pub selection: Selection,
    /// The runner's word on where it looks for tests holds.
    pub is_discovered: bool,
    /// The unit is compiled, and nobody has seen it compile as it is now.
    pub must_build: bool,
    /// In the background: the tests of files that only the runner knows of are left out.
    pub holds_strangers: bool,
    /// The runner keeps its own order, and a failure is not put down to chance because a pass is stored.
    pub is_audit: bool,
    pub files: BTreeMap<FilePath, FilePlan>,
    /// The footprints of the listings that hold.
    pub listings: Vec<Digest>,
    pub split: Option<Arc<Split>>,
    /// The known files that other shards take.
    pub elsewhere: Vec<FilePath>,
    /// One of them has a selected test, or has not been listed.
    pub may_match_elsewhere: bool,
    has_max_age: bool,
    /// Test files that tctx.toml leaves out.
    excluded: Vec<FilePath>,
    /// Files whose source shows that their tests share state.
    sharing: FxHashSet<FilePath>,
}

#[derive(Default)]
pub struct FilePlan {
    /// The list of its tests can be trusted.
    pub is_listed: bool,
    pub error: Option<Arc<Failure>>,
    /// The selected tests.
    pub rows: Vec<Row>,
    /// All its tests, if there is work to do.
    pub known: Vec<Arc<ListedTest>>,
    /// In the background or until a later wave: the file is left out, or the tests in it that are not known yet.
    pub is_held: bool,
    pub holds_newcomers: bool,
    /// Its own source shows that its tests are not apart.
    pub shares_state: bool,
    /// When the runner last came to it, it found no test there.
    pub was_passed_over: bool,
    /// Its tests must run in one job.
    pub is_together: bool,
    /// One of its tests has failed on today's inputs.
    pub fails_still: bool,
}

#[derive(Clone)]
pub struct Row {
    pub test: Arc<ListedTest>,
    /// The last result, which is the verdict unless the source is `Pending`.
    pub result: Option<Arc<TestResult>>,
    pub source: Source,
    pub reason: Option<String>,
    /// A background run leaves it pending, and so does an earlier wave.
    pub is_held: bool,
}

impl Row {
    pub fn is_due(&self) -> bool {
        self.source == Source::Pending && !self.is_held
    }

    pub fn verdict(&self) -> Option<&Arc<TestResult>> {
        self.result.as_ref().filter(|_| self.source != Source::Pending)
    }
}

impl FilePlan {
    pub fn has_work(&self) -> bool {
        !self.is_held && (!self.is_listed || self.rows.iter().any(Row::is_due))
    }

    /// Going by the last results.
    pub fn expected_us(&self) -> u64 {
        self.rows
            .iter()
            .filter(|row| row.is_due())
            .filter_map(|row| Some(row.result.as_ref()?.outcome.duration_us))
            .sum()
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
            || self
                .rows
                .iter()
                .any(|row| row.result.as_ref().is_some_and(|result| result.outcome.status == Status::Failed))
    }
}

pub fn plain_slot(unit: &dyn Unit, file: &FilePath) -> Slot {
    Slot { unit: unit.id().clone(), file: file.clone(), invocation: Arc::default() }
}

pub fn named_slot(unit: &dyn Unit, file: &FilePath) -> Slot {
    Slot { invocation: [NAMED.to_owned()].into(), ..plain_slot(unit, file) }
}

impl Plan {
    /// `earlier` is this request's plan from before it waited for another run, whose results it then takes as joined.
    pub fn new(
        state: &mut State,
        binding: &Binding,
        selection: &Selection,
        request: &RunRequest,
        earlier: Option<&Plan>,
    ) -> Plan {
        state.bind(binding);
        let unit = &*binding.unit;
        let filters = Filters { keyword: request.keyword.clone(), marker: request.marker.clone() };
        let narrow = || unit.narrow(&filters, &binding.context, &state.sources.files(&state.db));
        let (narrowing, key) =
            unit.variant().map_or_else(|| (narrow(), Vec::new()), |it| (it.narrowing.clone(), it.key.clone()));
        let named = matches!(selection, Selection::Named(_)).then(|| NAMED.to_owned());
        let invocation: Arc<[String]> =
            named.into_iter().chain(narrowing.arguments.iter().cloned()).chain(key).collect();
        let (files, is_discovered) = match selection {
            Selection::Everything => state.test_files(unit, &invocation),
            Selection::Files(files) | Selection::Named(files) => (Arc::new(files.keys().cloned().collect()), true),
        };
        let (binding, selection) = (binding.clone(), selection.clone());
        let (listings, excluded, sharing) = Default::default();
        let mut plan = Plan {
            binding,
            invocation,
            narrowing,
            selection,
            is_discovered,
            must_build: unit.is_compiled() && (request.no_cache || !state.is_built(unit)),
            holds_strangers: false,
            is_audit: false,
            files: BTreeMap::new(),
            listings,
            split: None,
            elsewhere: Vec::new(),
            may_match_elsewhere: false,
            has_max_age: state.max_age(state.inputs.context()).is_some(),
            excluded,
            sharing,
        };

        let mut reasons = Reasons::new(View::SAVED);
        for file in files.iter().filter(|file| unit.variant().is_none_or(|it| (it.takes)(file))) {
            let verdict = state.verdict(View::SAVED, unit, plan.slot(file));
            let earlier = earlier.and_then(|plan| plan.files.get(file));
            let file_plan = plan.plan_file(state, &mut reasons, &verdict, request, earlier);
            plan.listings.extend(verdict.record.filter(|_| verdict.is_listed).map(|record| record.seal.footprint));
            plan.files.insert(file.clone(), file_plan);
        }
        plan.keep_together();
        plan
    }

    fn plan_file(
        &self,
        state: &mut State,
        reasons: &mut Reasons,
        verdict: &FileVerdict,
        request: &RunRequest,
        earlier: Option<&FilePlan>,
    ) -> FilePlan {
        let file = &verdict.slot.file;
        // Until the file has been listed, nothing is known of what a filter would match.
        let is_selected = |test: &&TestVerdict| {
            self.wants(file, &test.test)
                && ((self.narrowing.keeps)(&test.test) || (!verdict.is_listed && test.result.is_none()))
        };
        let tests: Vec<&TestVerdict> = verdict.tests.iter().filter(is_selected).collect();
        let together = verdict.record.as_ref().is_some_and(|record| record.together);
        let had_company = || tests.iter().any(|test| test.result.as_ref().is_some_and(|it| it.company.is_some()));
        let company = (together && had_company()).then(|| Plan::company(tests.iter().map(|test| &*test.test)));
        let earlier_rows: Option<FxHashMap<&str, &Row>> =
            earlier.map(|plan| plan.rows.iter().map(|row| (&*row.test.name, row)).collect());

        let mut rows = Vec::with_capacity(tests.len());
        for test in tests {
            let usable = test
                .current()
                .filter(|result| !request.no_cache && result.company.is_none_or(|own| Some(own) == company));
            let before = earlier_rows.as_ref().map(|rows| rows.get(&*test.test.name));
            let is_new = |result: &Arc<TestResult>| {
                before.is_some_and(|row| row.is_none_or(|row| row.result.as_ref() != Some(result)))
            };
            let source = match usable {
                Some(result) if is_new(result) && !matches!(result.reuse, Reuse::Unsettled(_)) => Source::Joined,
                Some(result)
                    if result.reuse == Reuse::Allowed
                        && !(self.has_max_age && state.has_expired(result))
                        && (request.no_rerun_failed || result.outcome.status != Status::Failed) =>
                {
                    Source::Cache
                }
                _ => Source::Pending,
            };
            let reason = match source {
                Source::Cache => None,
                Source::Joined => before.flatten().and_then(|row| row.reason.clone()),
                _ if request.no_cache => Some("--no-cache".into()),
                _ if self.binding.runner.is_none() => Some("the root is not trusted".into()),
                _ => reasons
                    .why_not_served(state, test)
                    .or_else(|| Some("it last ran with other tests beside it".into())),
            };
            rows.push(Row { test: test.test.clone(), result: test.result.clone(), source, reason, is_held: false });
        }

        let error = verdict.error().cloned();
        let is_listed = verdict.is_listed && !request.no_cache && (error.is_none() || request.no_rerun_failed);
        let fails_still = verdict.tests.iter().any(|test| test.status() == Status::Failed);
        let mut plan = FilePlan { is_listed, error, rows, fails_still, ..FilePlan::default() };
        let shares_state = state.sources.facts(file).is_some_and(|facts| facts.shares_state);
        plan.was_passed_over = verdict.record.as_ref().is_some_and(|it| it.entries.is_empty() && it.error.is_none());
        plan.is_together = together || shares_state;
        if plan.is_together && plan.has_work() {
            plan.rerun_all("it shares state with a test that must run");
        }
        if plan.has_work() {
            let sections = state.sources.places(file).map_or(&[][..], |places| &places.sections);
            plan.shares_state = sections.iter().any(|it| it.kind != SectionKind::Alias && it.mentions(Word::SHARED));
            plan.known = verdict.tests.iter().map(|test| test.test.clone()).collect();
        }
        plan
    }

    /// Of the results that it serves, and the listings that it relies on.
    pub fn footprints(&self) -> Vec<Digest> {
        let served = self.files.values().flat_map(|file| &file.rows).filter_map(Row::verdict);
        served.map(|result| result.seal.footprint).chain(self.listings.iter().copied()).collect()
    }

    pub fn slot(&self, file: &FilePath) -> Slot {
        Slot { unit: self.binding.unit.id().clone(), file: file.clone(), invocation: self.invocation.clone() }
    }

    pub fn company<'a>(tests: impl Iterator<Item = &'a ListedTest>) -> Digest {
        Digest::of_value(&tests.map(|test| &test.name).collect::<BTreeSet<_>>())
    }

    pub fn has_work(&self) -> bool {
        self.must_build || !self.is_discovered || self.files.values().any(FilePlan::has_work)
    }

    /// How many tests are to be executed, and files listed.
    pub fn due(&self) -> usize {
        let files = self.files.values().filter(|plan| plan.has_work());
        files.map(|plan| usize::from(!plan.is_listed) + plan.rows.iter().filter(|row| row.is_due()).count()).sum()
    }

    pub fn is_listed(&self) -> bool {
        !self.must_build && self.is_discovered && self.files.values().all(|plan| plan.is_listed)
    }

    /// The files for the next job. Also notes what `choose` will need to know of them.
    pub fn job_files(&mut self, state: &State) -> JobFiles {
        let (unit, files) = (&*self.binding.unit, state.sources.files(&state.db));
        let below = || state.disk.files().range(unit.id().folder.descendants());
        let shares_state = |file: &&FilePath| state.sources.facts(file).is_some_and(|facts| facts.shares_state);
        self.sharing = below().filter(shares_state).cloned().collect();
        let is_left_out = |file: &&FilePath| !state.is_included(unit, file) || (!self.takes(file) && unit.claims(file));
        self.excluded = below().filter(|file| unit.owns(file)).filter(is_left_out).cloned().collect();

        let mut stale: BTreeSet<FilePath> =
            self.files.iter().filter(|(_, plan)| plan.has_work()).map(|(file, _)| file.clone()).collect();
        if matches!(self.selection, Selection::Everything) {
            let companions: Vec<FilePath> = stale.iter().flat_map(|file| unit.companions(file, &files)).collect();
            stale.extend(companions.into_iter().filter(|file| self.files.contains_key(file)));
        }
        match self.selection {
            Selection::Named(_) => JobFiles::Named(stale.into_iter().collect()),
            _ if self.is_discovered => JobFiles::Among(stale.into_iter().collect()),
            _ => {
                let served = self.files.keys().filter(|file| !stale.contains(*file)).chain(&self.excluded);
                let served = served.chain(&self.elsewhere);
                JobFiles::AllBut(served.cloned().collect::<BTreeSet<_>>().into_iter().collect())
            }
        }
    }

    fn wants(&self, file: &FilePath, test: &ListedTest) -> bool {
        self.split.as_ref().is_none_or(|split| split.takes(file))
            && self.selection.wanted(file).is_some_and(|wanted| wanted.includes(&*self.binding.unit, &test.name))
    }

    pub fn is_together(&self, file: &FilePath, listing: &Listing) -> bool {
        listing.together || self.sharing.contains(file)
    }

    /// The tests of a fresh listing that the request means.
    pub fn selected(&self, file: &FilePath, listing: &Listing) -> Vec<usize> {
        let is_own = self.binding.unit.owns(file) && self.takes(file) && self.excluded.binary_search(file).is_err();
        let is_selected = |&index: &usize| {
            is_own && self.wants(file, &listing.tests[index]) && (self.narrowing.keeps)(&listing.tests[index])
        };
        (0..listing.tests.len()).filter(is_selected).collect()
    }

    /// Those of them that must be executed.
    pub fn choose(&self, file: &FilePath, listing: &Listing) -> Vec<usize> {
        let due = self.pick(file, listing, Row::is_due);
        // The plan was made from an older listing, whose tests may have shared nothing.
        if listing.together && !due.is_empty() { self.allow(file, listing) } else { due }
    }

    /// Those of them that are not held back, and that this request has not executed.
    pub fn allow(&self, file: &FilePath, listing: &Listing) -> Vec<usize> {
        self.pick(file, listing, |row| !row.is_held && row.source != Source::Run)
    }

    pub fn earlier(&self, file: &FilePath) -> Earlier {
        let earlier = |plan: &FilePlan| Earlier {
            tests: plan.known.clone(),
            has_failed: plan.fails_still,
            shares_state: plan.shares_state,
        };
        self.files.get(file).map(earlier).unwrap_or_default()
    }

    pub fn served_pass(&self, test: &TestId) -> Option<&Arc<TestResult>> {
        let result = self.files.get(&test.file)?.rows.iter().find(|row| row.test.name == test.name)?.verdict()?;
        (result.outcome.status != Status::Failed).then_some(result)
    }

    fn pick(&self, file: &FilePath, listing: &Listing, takes: fn(&Row) -> bool) -> Vec<usize> {
        let plan = self.files.get(file);
        let rows = plan.into_iter().flat_map(|plan| &plan.rows);
        let is_due: FxHashMap<&str, bool> = rows.map(|row| (&*row.test.name, takes(row))).collect();
        let takes_newcomers = !plan.map_or(self.holds_strangers, |plan| plan.holds_newcomers);
        let mut chosen = self.selected(file, listing);
        chosen.retain(|&index| is_due.get(&*listing.tests[index].name).copied().unwrap_or(takes_newcomers));
        chosen
    }

    /// An audit does not take the cache's word for which files hold tests either.
    pub fn mark_audit(&mut self) {
        self.is_audit = true;
        self.is_discovered &= !matches!(self.selection, Selection::Everything);
    }

    /// After a job, the runner's word on where it looks is as good as it will get.
    pub fn mark_discovered(&mut self) {
        self.is_discovered = true;
    }
}

impl FilePlan {
    pub fn rerun_all(&mut self, reason: &str) {
        for row in self.rows.iter_mut().filter(|row| row.source != Source::Pending) {
            row.source = Source::Pending;
            row.reason.get_or_insert_with(|| reason.into());
        }
    }
}
