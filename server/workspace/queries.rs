//! The commands that look at state or reset it: `graph`, `explain`, `status`, `doctor`, `sync` and `invalidate`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Workspace;
use super::cache::{Binding, FileVerdict, Reasons};
use super::run::{named_slot, plain_slot};
use super::state::State;
use super::suspects::{Inquiry, describe};
use super::targets::{Target, nearest};
use crate::graph::{Files, Hop, View};
use crate::languages::Unit;
use crate::model::{CONFIG_FILE, Context, Error, ErrorCode, FilePath, Result, Reuse, Status, TestId};
use crate::process::find_program;
use crate::protocol::*;
use crate::store::{Home, Shelf};
use crate::syntax::Reference;

impl Workspace {
    pub fn graph(&self, context: &Context, request: &FilesRequest) -> Result<GraphReport> {
        let mut named = request.file.iter().chain(&request.files);
        let usage = || Error::new(ErrorCode::InvalidRequest, "graph takes one file. Name it");
        let (Some(text), None) = (named.next(), named.next()) else { return Err(usage()) };
        self.synced(|state| {
            let Target::File(file) = state.target(context, text)? else { return Err(usage()) };
            let neighbours = |links: Vec<(FilePath, Hop)>| {
                let mut nearest: BTreeMap<FilePath, Route> = BTreeMap::new();
                for (other, via) in links.into_iter().filter(|(other, _)| *other != file) {
                    nearest
                        .entry(other)
                        .and_modify(|route| *route = Route::min(*route, via.into()))
                        .or_insert(via.into());
                }
                nearest.into_iter().map(|(file, via)| Neighbour { file, via }).collect()
            };
            let scopes = state.sources.facts(&file).into_iter().flat_map(|facts| &facts.scopes);
            let variables = scopes.flat_map(|scope| &scope.references).filter_map(|reference| match reference {
                Reference::Variable(name) => Some(name.clone()),
                _ => None,
            });
            let impact = state.sources.impact(&state.db, std::slice::from_ref(&file));
            let steps = state.sources.files(&state.db).beyond(&file).ways.into_iter().chain(impact.bridged_steps());
            let bridged: BTreeSet<Edge> = steps.map(|(from, to, hop)| Edge { from, to, via: hop.into() }).collect();
            Ok(GraphReport {
                dependencies: neighbours(
                    state.sources.hops(&state.db, &file).map(|(link, hop)| (link.to.clone(), hop)).collect(),
                ),
                dependents: neighbours(impact.direct_dependents(&file)),
                bridged: bridged.into_iter().collect(),
                variables: variables.collect::<BTreeSet<_>>().into_iter().collect(),
                file: file.clone(),
            })
        })
    }

    /// With no target, the tests that fail now.
    pub async fn explain(&self, context: &Arc<Context>, request: &ExplainRequest) -> Result<ExplainReport> {
        let bindings = self.bindings(context).await?;
        let diff = self.diff(context, None).await;
        self.with(|state| {
            let mut inquiry = Inquiry::new(&diff);
            let texts: Vec<&String> = request.test.iter().chain(&request.targets).collect();
            let targets = texts.iter().map(|text| state.target(context, text)).collect::<Result<Vec<_>>>()?;
            let is_meant = |unit: &dyn Unit, file: &FilePath, name: Option<&str>| {
                targets.iter().any(|target| match target {
                    Target::Folder(path) | Target::File(path) => file.is_within(path),
                    Target::Test(path, wanted) => path == file && name.is_none_or(|name| unit.means(wanted, name)),
                })
            };
            let (mut report, mut others) = (ExplainReport::default(), Vec::new());
            for binding in &bindings {
                let breakage =
                    state.activity.breakage.get(binding.unit.id()).filter(|_| targets.is_empty()).into_iter().flatten();
                report
                    .structured_failures
                    .extend(breakage.map(|(at, failure)| describe(at.to_string(), failure, Vec::new())));
                let mut reasons = Reasons::new(View::SAVED);
                for verdict in state
                    .verdicts(binding)
                    .iter()
                    .filter(|verdict| targets.is_empty() || is_meant(&*binding.unit, &verdict.slot.file, None))
                {
                    let (slot, file) = (&verdict.slot, &verdict.slot.file);
                    report
                        .structured_failures
                        .extend(verdict.error().map(|error| inquiry.report(state, slot, "", None, error)));
                    for test in &verdict.tests {
                        let (name, status) = (&test.test.name, test.status());
                        if !(is_meant(&*binding.unit, file, Some(name))
                            || (targets.is_empty() && status == Status::Failed))
                        {
                            others.extend((!targets.is_empty()).then(|| TestId::format(file, name)));
                            continue;
                        }
                        let why_not = reasons.why_not_served(state, test);
                        let (cached, reason) = (why_not.is_none(), why_not.unwrap_or_else(|| state.why_cached(test)));
                        report.tests.push(Explanation { id: TestId::format(file, name), status, cached, reason });
                        if let Some(result) = test.current()
                            && let Some(failure) = &result.outcome.failure
                        {
                            let footprint = Some(result.seal.footprint);
                            report.structured_failures.push(inquiry.report(state, slot, name, footprint, failure));
                        }
                    }
                }
            }
            match texts.first() {
                Some(text) if report.tests.is_empty() && report.structured_failures.is_empty() => {
                    let error = Error::new(
                        ErrorCode::RejectedTarget,
                        format!("tctx knows no test `{text}`. Check the name, or run its file first"),
                    );
                    Err(Error { candidates: nearest(text, others.into_iter()), ..error })
                }
                _ => Ok(report),
            }
        })
    }

    pub async fn status(&self, context: &Arc<Context>) -> Result<StatusReport> {
        let bindings = self.bindings(context).await?;
        self.with(|state| {
            let (mut tests, mut units) = (TestCounts::default(), Vec::new());
            for binding in &bindings {
                let (unit, verdicts) = (&binding.unit, state.verdicts(binding));
                for test in verdicts.iter().filter(|_| !unit.on_request()).flat_map(|verdict| &verdict.tests) {
                    let is_unsettled = test.current().is_some_and(|result| matches!(result.reuse, Reuse::Unsettled(_)));
                    *match test.status() {
                        Status::Failed => &mut tests.failed,
                        Status::Passed if !is_unsettled => &mut tests.passed,
                        Status::Skipped if !is_unsettled => &mut tests.skipped,
                        _ => &mut tests.stale,
                    } += 1;
                }
                units.push(UnitStatus {
                    runner: unit.id().runner.to_string(),
                    folder: unit.id().folder.to_string(),
                    test_files: verdicts.iter().filter(|verdict| !verdict.tests.is_empty()).count(),
                    on_request: unit.on_request(),
                    warm_pid: unit.warm_process(),
                });
            }
            Ok(StatusReport {
                root: self.root().path().display().to_string(),
                trusted: self.is_trusted(),
                pid: std::process::id(),
                files: state.disk.files().len(),
                sources: state.sources.count(&state.db),
                parsed: state.index.parsed,
                last_watcher_error: state.disk.last_watcher_error(),
                background: self.background_status(&state.config),
                audit: state.audit_history(),
                tests,
                units,
            })
        })
    }

    pub async fn doctor(&self, context: &Arc<Context>) -> DoctorReport {
        let (config, units, watcher_error) = self.with(|state| {
            self.sync_state(state, false);
            let mut units = state.units.clone();
            // Folders with no tests need no tools, unless there is nothing else to report on.
            let mut with_tests = units.clone();
            with_tests.retain(|unit| !unit.on_request() && !state.candidates(&**unit, None).is_empty());
            if !with_tests.is_empty() {
                units = with_tests;
            }
            (state.disk.refuse_if_overfull().and(state.config.clone()), units, state.disk.last_watcher_error())
        });
        let check = |name: &str, ok, found: Option<String>, advice: Option<&str>| CheckReport {
            name: name.into(),
            unit: None,
            ok,
            found,
            advice: advice.map(str::to_owned),
        };
        let git = find_program("git", &self.context_for_git(context)).filter(|_| self.repository.is_some());
        let trusted = self.is_trusted();
        let mut checks = vec![
            check("root", true, Some(self.root().path().display().to_string()), None),
            check("state", true, Some(self.host.home.path().display().to_string()), None),
            check("trust", true, trusted.then(|| "trusted".into()), (!trusted).then_some("Nothing was run, so no version is known. Run `tctx register`, or run the tests once.")),
            check("git", true, git.as_ref().map(|git| git.display().to_string()), git.is_none().then_some("Outside git, or without it, `affected` needs --file.")),
            check("watcher", true, watcher_error.clone().or(Some("working".into())), watcher_error.map(|_| "Results stay correct, but each request checks every file. On Linux, raise the fs.inotify limits.")),
        ];
        checks.extend(config.err().map(|error| check(CONFIG_FILE, false, None, Some(&error.message))));
        checks.extend(units.is_empty().then(|| {
            check(
                "projects",
                false,
                None,
                Some("There is no project here in a language that tctx knows. Check the root."),
            )
        }));
        for unit in units {
            let folder = Some(unit.id().folder.to_string());
            let own = unit.doctor(context, trusted).await.into_iter();
            checks.extend(own.map(|own| CheckReport {
                unit: folder.clone(),
                ..check(own.name, own.ok, own.found, own.advice.as_deref())
            }));
        }
        DoctorReport { ok: checks.iter().all(|check| check.ok), checks }
    }

    /// Looks at every file, whatever the watcher said.
    pub fn sync(&self) -> Result<SyncReport> {
        self.with(|state| {
            let before = state.disk.files().clone();
            let contents: BTreeMap<_, _> =
                before.iter().map(|file| (file.clone(), state.sources.content(file))).collect();
            let mut changed = self.sync_state(state, true);
            state.disk.refuse_if_overfull()?;
            state.config.as_ref().map_err(Error::clone)?;
            changed.retain(|file| {
                contents.get(file).copied() != state.disk.files().contains(file).then(|| state.sources.content(file))
            });
            Ok(SyncReport { files: state.disk.files().len(), changed: changed.into_iter().collect() })
        })
    }

    /// Forgets the results of every test that the files reach, or all results.
    pub async fn invalidate(&self, context: &Arc<Context>, request: &FilesRequest) -> Result<InvalidateReport> {
        let bindings = self.bindings(context).await?;
        let report = self.with(|state| {
            let mut paths = Vec::new();
            for text in request.file.iter().chain(&request.files) {
                let (Target::Folder(path) | Target::File(path) | Target::Test(path, _)) =
                    state.target(context, text)?;
                paths.extend(state.disk.files().range(path.descendants()).cloned().chain([path]));
            }
            let reached = state.reach(&bindings, &paths).files.into_iter().map(|reached| reached.file);
            let files: BTreeSet<FilePath> = reached.chain(paths.iter().cloned()).collect();
            let verdicts: Vec<FileVerdict> = bindings.iter().flat_map(|binding| state.verdicts(binding)).collect();
            let verdicts = verdicts.iter().filter(|verdict| paths.is_empty() || files.contains(&verdict.slot.file));
            let forgotten = verdicts.flat_map(|verdict| &verdict.tests).filter(|test| test.result.is_some()).count();
            state.store.withdraw(|writer| match paths.is_empty() {
                true => writer.forget(None).and_then(|()| writer.clear(Shelf::Lint)),
                false => files.iter().try_for_each(|file| writer.forget(Some(file))),
            })?;
            state.shelves = Default::default();
            state.activity.breakage.clear();
            Ok(InvalidateReport { forgotten })
        });
        self.announce();
        report
    }

    pub fn workspaces(&self) -> WorkspacesReport {
        workspaces(&self.host.home)
    }
}

pub fn workspaces(home: &Home) -> WorkspacesReport {
    let entries = home.roots().into_iter().map(|root| WorkspaceEntry {
        trusted: super::trust::is_trusted(home, &root),
        running: home.socket(&root).is_ok_and(|socket| std::os::unix::net::UnixStream::connect(socket).is_ok()),
        root: root.path().display().to_string(),
    });
    WorkspacesReport { workspaces: entries.collect() }
}

impl State {
    /// Of every test file of the unit, as they are on disk. It leaves the unit bound.
    pub(super) fn verdicts(&mut self, binding: &Binding) -> Vec<FileVerdict> {
        let unit = &*binding.unit;
        self.bind(binding);
        let files = self.test_files(unit, &Arc::default()).0;
        files.iter().filter_map(|file| self.verdict_if_tested(unit, file)).collect()
    }

    /// The same for one of the unit's test files.
    pub(super) fn verdict_if_tested(&mut self, unit: &dyn Unit, file: &FilePath) -> Option<FileVerdict> {
        let plain = self.verdict(View::SAVED, unit, plain_slot(unit, file));
        let is_empty = plain.record.as_ref().is_none_or(|record| record.entries.is_empty() && record.error.is_none());
        if !is_empty || unit.claims(file) {
            return Some(plain);
        }
        Some(self.verdict(View::SAVED, unit, named_slot(unit, file))).filter(|named| named.record.is_some())
    }
}
