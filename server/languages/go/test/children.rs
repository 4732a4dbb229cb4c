//! A child `go build`, `go run` or `go install`. It looks at every file beside the sources, but only code matters to it.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::GoTest;
use crate::graph::{Files, Snapshot};
use crate::languages::go::{analysis, embed, names};
use crate::languages::traces::{Access, AccessKind, Trace};
use crate::model::{Aspect, FilePath, InputKey, Observation, Scope, name_from_text};

impl GoTest {
    /// The rest of the trace, and what stands for the accesses that were taken out.
    pub(super) fn without_builds(&self, trace: &Trace, files: &Snapshot) -> (Trace, Vec<Observation>) {
        let key = |access: &Access| self.host.root.key(name_from_text(&access.path));
        let by_build = || trace.accesses.iter().filter(|access| access.is_by_go_build);
        let outputs: FxHashSet<&str> =
            by_build().filter(|it| it.kind == AccessKind::Write).map(|it| &*it.path).collect();
        let sources: BTreeSet<FilePath> =
            by_build().map(key).filter(|it| names::is_go(it) && !it.is_outside()).collect();

        let mut observations = Vec::new();
        // A source that is not known may embed any below its folder.
        let mut unknown = FxHashSet::default();
        for source in sources.iter().filter(|source| !names::is_test(source)) {
            let (folder, facts) = (source.parent().unwrap_or_default(), files.facts(source));
            let embedded = facts.iter().flat_map(|facts| embed::inputs(&self.host.root, &folder, facts));
            observations.extend(embedded.map(Observation::Input));
            unknown.extend(facts.as_deref().is_none_or(analysis::is_unparsed).then_some(folder));
            let whole = Observation::Input(InputKey::Source(source.clone(), Aspect::Whole));
            observations
                .extend(facts.iter().flat_map(|_| [Observation::Uses(Scope::Module(source.clone())), whole.clone()]));
        }

        let mut is_covered = |access: &Access| {
            let path = key(access);
            if names::is_go(&path) {
                // The build gate answers for a comment or a test that does not compile.
                let is_gated = |facts: &_| self.toolchain.platform.takes(path.name(), facts);
                return self.toolchain.module.is_in_pattern(&path)
                    && !path.ancestors().any(|folder| unknown.contains(&folder))
                    && files.facts(&path).is_some_and(|facts| names::is_test(&path) || is_gated(&facts));
            }
            let is_data = !names::is_native(path.name()) && !names::is_manifest(path.name());
            let is_beside = is_data && access.kind == AccessKind::Look && files.is_file(&path);
            observations.extend(is_beside.then_some(Observation::Input(InputKey::Presence(path))));
            // It reads the program that it built before, only to see whether that is up to date.
            is_beside || (is_data && outputs.contains(&*access.path))
        };
        let mut rest = trace.clone();
        rest.accesses.retain(|it| {
            !(it.is_by_go_build && matches!(it.kind, AccessKind::Look | AccessKind::Read) && is_covered(it))
        });
        (rest, observations)
    }
}
