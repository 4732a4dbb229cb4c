//! The probe of compiled languages: turns the system calls of a test process into observations.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;

use super::Host;
use crate::model::{
    BlindSpot, Effect, Error, FilePath, InputKey, Observation, Result, RunEvent, Scope, name_from_text,
};
use crate::process::trace;
pub use crate::process::trace::{Access, AccessKind, Trace};

/// Collects the traces of the processes that are started through `wrapper`.
pub struct Tracer {
    folder: TempDir,
    /// The words to put before a program and its arguments.
    pub wrapper: Vec<OsString>,
}

impl Tracer {
    /// `with_variables` suits a program that reads variables through the C library.
    pub fn new(host: &Host, with_variables: bool) -> Result<Tracer> {
        let folder =
            tempfile::tempdir_in(host.home.socket_folder()?).map_err(Error::cannot("make a scratch folder"))?;
        let wrapper = trace::wrapper(folder.path(), with_variables).map_err(Error::cannot("find tctx's own binary"))?;
        Ok(Tracer { folder, wrapper })
    }

    /// One for each process that has ended by itself or by an interrupt. There are none where tracing cannot be had.
    pub fn traces(&self) -> Vec<Trace> {
        trace::traces(self.folder.path())
    }
}

pub struct Traced<'a> {
    pub host: &'a Host,
    /// Gets the observations.
    pub scope: Scope,
    /// The test file to name under `not_covered`.
    pub site: &'a FilePath,
    /// What to observe instead of a path that the runner knows better: nothing for its toolchain and caches, and the
    /// sources for a program that it built. It is not asked about what the tests made themselves.
    pub claim: &'a dyn Fn(&Path, AccessKind) -> Option<Vec<Observation>>,
}

impl Traced<'_> {
    /// All but `Trace::variables`, among which only the runner knows its own. Without a trace, it widens.
    pub fn events(&self, trace: Option<&Trace>) -> Vec<RunEvent> {
        let (mut events, mut observations) = (Vec::new(), Vec::new());
        if trace.is_none_or(|trace| !trace.is_complete) {
            let hint = "declare its inputs in tctx.toml, with `complete = true`".into();
            observations.push(Observation::Untraced(self.spot("untraced-process", Effect::Widened, hint)));
        }
        observations.extend(trace.iter().flat_map(|trace| &trace.services).map(|address| self.service(address)));

        let accesses = trace.map_or(&[][..], |trace| &trace.accesses);
        let is_write = |access: &&Access| access.kind == AccessKind::Write;
        let written: FxHashSet<&str> = accesses.iter().filter(is_write).map(|access| &*access.path).collect();
        // With whether each existed before.
        let mut own: FxHashMap<&Path, bool> = FxHashMap::default();
        let (mut runs_programs, mut uses_git) = (false, false);
        for access in accesses {
            let (text, path) = (Path::new(&access.path), PathBuf::from(name_from_text(&access.path)));
            runs_programs |= access.kind == AccessKind::Run;
            if own.contains_key(text) || text.ancestors().any(|above| own.get(above) == Some(&false)) {
                continue;
            }
            if let Some(instead) = (self.claim)(&path, access.kind) {
                observations.extend(instead);
                continue;
            }
            let key = self.host.root.key(&path);
            if access.is_by_git && !key.is_outside() && key.split('/').any(|name| name == ".git") && access.existed {
                uses_git = true;
                continue;
            }
            observations.push(Observation::Input(match access.kind {
                AccessKind::Write => {
                    // A later read sees what was there before. A new name outside the root is most likely a random one.
                    if !access.keeps_content || (!access.existed && key.is_outside()) {
                        own.insert(text, access.existed);
                    }
                    events.push(RunEvent::Wrote { path: key, existed: access.existed });
                    continue;
                }
                AccessKind::Retime => {
                    events.push(RunEvent::Retimed(key));
                    continue;
                }
                // It is listed in order to be emptied and removed.
                AccessKind::List if written.contains(&*access.path) => InputKey::Presence(key),
                AccessKind::List => InputKey::Listing(key),
                // A size or a time can stand for the content, as it does for a build tool.
                AccessKind::Look if key.is_outside() || written.contains(&*access.path) => InputKey::Presence(key),
                AccessKind::Look | AccessKind::Read | AccessKind::Run => InputKey::Bytes(key),
            }));
        }
        observations.extend(runs_programs.then_some(Observation::Input(InputKey::Environment)));
        observations.extend(uses_git.then(|| self.service("git")));
        events.extend(observations.into_iter().map(|observation| RunEvent::Observed(self.scope.clone(), observation)));
        events
    }

    fn service(&self, address: &str) -> Observation {
        let hint = format!("if it keeps nothing between runs, add \"{address}\" to disposable-services in tctx.toml");
        Observation::Service { spot: self.spot("service", Effect::Volatile, hint), address: address.into() }
    }

    fn spot(&self, kind: &str, effect: Effect, hint: String) -> BlindSpot {
        BlindSpot::new(self.site, 1, kind, effect, hint)
    }
}
