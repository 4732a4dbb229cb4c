//! The small commands: `graph`, `sync`, `invalidate` and `workspaces`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Workspace;
use super::cache::{Binding, FileVerdict};
use super::run::{named_slot, plain_slot};
use super::state::State;
use super::targets::Target;
use crate::graph::{Files, Hop, View};
use crate::languages::Unit;
use crate::model::{Context, Error, ErrorCode, FilePath, Result};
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
