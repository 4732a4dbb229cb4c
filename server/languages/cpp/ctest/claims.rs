//! Turns the trace of a test process into observations, with sources in place of what was built.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::session::Session;
use crate::languages::traces::{AccessKind, Trace, Traced};
use crate::model::{FilePath, FileSet, InputKey, Observation, RunEvent, Scope, name_from_text};

/// GoogleTest reads these only to decide how it reports.
const DISPLAY_VARIABLES: [&str; 5] = ["TERM", "GTEST_COLOR", "GTEST_OUTPUT", "GTEST_PRINT_TIME", "XML_OUTPUT_FILE"];

/// What a process turned out to need, and that the job has not built.
#[derive(Default)]
pub struct Unbuilt {
    pub targets: BTreeSet<usize>,
    /// A file that any target may make.
    pub is_unknown: bool,
}

impl Session<'_> {
    /// `program` is the target whose tests the process ran, which the caller accounts for.
    pub(super) fn observe_trace(
        &mut self,
        (scope, site): (&Scope, &FilePath),
        trace: Option<&Trace>,
        program: Option<usize>,
    ) -> Unbuilt {
        let (setup, accesses) = (&self.runner.setup, trace.map_or(&[][..], |trace| &trace.accesses));
        let written = accesses.iter().filter(|access| access.kind == AccessKind::Write);
        let written: BTreeSet<PathBuf> = written.map(|access| name_from_text(&access.path).into()).collect();
        let linked = program.map(|program| self.model.linked_into(program)).unwrap_or_default();
        let (used, is_unknown) = (RefCell::new(BTreeSet::new()), RefCell::new(false));
        let claim = |path: &Path, kind| {
            if path.starts_with(self.scratch.path()) {
                return Some(Vec::new());
            }
            if let Some(target) = self.programs.target_at(path) {
                // It may start itself with other arguments.
                let is_other = !linked.contains(&target) || kind == AccessKind::Run;
                used.borrow_mut().extend(is_other.then_some(target));
                return Some(Vec::new());
            }
            if !setup.is_built_here(path) || written.contains(path) {
                return None;
            }
            let key = self.runner.host.root.key(path);
            if (kind != AccessKind::List && path.is_dir()) || is_loader_s(&key, path, &setup.build) {
                return Some(Vec::new());
            }
            let is_configured = self.builder.ledger.notes.configured_files.contains(path);
            *is_unknown.borrow_mut() |= !is_configured;
            if kind == AccessKind::List && self.is_configured_folder(path) {
                return Some(Vec::new());
            }
            // A new file of that name may be copied here.
            let namesakes = || InputKey::Files(FileSet::Glob(format!("**/{}", globset::escape(key.name()))));
            let mut instead = if path.exists() { self.made(path, true) } else { vec![Observation::Input(namesakes())] };
            let own = if kind == AccessKind::List { InputKey::Listing(key) } else { InputKey::Bytes(key) };
            instead.extend((!is_configured && !self.builder.made.contains(path)).then_some(Observation::Input(own)));
            Some(instead)
        };
        let events: Vec<RunEvent> =
            Traced { host: &self.runner.host, scope: scope.clone(), site, claim: &claim }.events(trace);
        let (used, is_unknown) = (used.into_inner(), is_unknown.into_inner());
        events.into_iter().for_each(&mut *self.events);

        let variables = trace.and_then(|trace| trace.variables.as_ref()).map_or(vec![InputKey::Environment], |names| {
            names
                .iter()
                .filter(|name| !DISPLAY_VARIABLES.contains(&name.as_str()))
                .cloned()
                .map(InputKey::Variable)
                .collect()
        });
        let mut observations: Vec<_> = variables.into_iter().map(Observation::Input).collect();
        let (built, targets): (BTreeSet<usize>, _) = used.into_iter().partition(|&it| self.programs.is_built(it));
        observations.extend(built.into_iter().map(|target| self.uses_of_whole(target)));
        self.observe(scope, observations);
        Unbuilt { targets, is_unknown }
    }

    /// Whether CMake made all that it holds, so that what CMake read stands for its names.
    fn is_configured_folder(&self, folder: &Path) -> bool {
        let configured = &self.builder.ledger.notes.configured_files;
        let is_configured =
            |path: &Path| configured.range(path.to_owned()..).next().is_some_and(|it| it.starts_with(path));
        is_configured(folder)
            && folder.read_dir().is_ok_and(|entries| entries.flatten().all(|it| is_configured(&it.path())))
    }
}

/// The loader looks for every library in the build folder first, and in folders below that are named after processors.
fn is_loader_s(key: &FilePath, path: &Path, build: &Path) -> bool {
    let is_variant =
        |name: &str| matches!(name, "glibc-hwcaps" | "tls" | "x86_64" | "haswell" | "avx512_1" | "aarch64" | "atomics");
    let below = path.strip_prefix(build).unwrap_or(path).to_string_lossy();
    !path.exists() && (key.name().contains(".so") || below.split('/').any(is_variant))
}
