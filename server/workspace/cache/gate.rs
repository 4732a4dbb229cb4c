//! The build gate: a change that reruns no test is still shown to the real compiler.
//!
//! A file that the compiler refuses counts as its bytes from then on. Its users' results then miss, and the runner gives
//! the true verdict, which is a pass if the file is never loaded.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::languages::Runner;
use crate::model::{Digest, FilePath, Result, UnitId};
use crate::store::Shelf;
use crate::workspace::Workspace;
use crate::workspace::state::State;

/// Files, each with the content that it has now.
pub type Ungated = Vec<(FilePath, Digest)>;

impl State {
    /// The sources that these footprints name, and that this compiler has not seen as they are now.
    pub fn ungated(&mut self, unit: &UnitId, compiler: Digest, footprints: &[Digest]) -> Ungated {
        let now = (compiler, self.revision, FxBuildHasher.hash_one(footprints));
        if self.inputs.all_gated.get(unit) == Some(&now) {
            return Vec::new();
        }
        let ungated = self.unjudged(compiler, self.footprints.sources_below(footprints).into_iter().cloned().collect());
        if ungated.is_empty() {
            self.inputs.all_gated.insert(unit.clone(), now);
        }
        ungated
    }

    /// Those of these sources that this compiler has not seen as they are now.
    pub fn unjudged(&mut self, compiler: Digest, sources: Vec<FilePath>) -> Ungated {
        let (mut ungated, mut stored) = (Vec::new(), Vec::new());
        for path in sources {
            let Some(content) = self.sources.content(&path) else { continue };
            let key = key(compiler, content);
            if !self.inputs.gated.contains_key(&key) {
                match self.store.get(Shelf::Gate, &key) {
                    Some(accepted) => stored.push(((path, content), accepted)),
                    None => ungated.push((path, content)),
                }
            }
        }
        self.apply_judgements(compiler, &stored);
        ungated
    }

    /// The key under which the store says that this compiler accepts the file as it is now.
    pub fn acceptance(&self, compiler: Digest, path: &FilePath) -> Option<Digest> {
        Some(key(compiler, self.sources.content(path)?)).filter(|key| self.store.get(Shelf::Gate, key) == Some(true))
    }

    pub fn record_judgements(&mut self, compiler: Digest, mut judged: Vec<((FilePath, Digest), bool)>) {
        judged.retain(|((_, content), _)| !self.inputs.gated.contains_key(&key(compiler, *content)));
        if judged.is_empty() {
            return;
        }
        let stored = self.store.write(|writer| {
            judged
                .iter()
                .try_for_each(|((_, content), accepted)| writer.put(Shelf::Gate, &key(compiler, *content), accepted))
        });
        stored.unwrap_or_else(|error| tracing::warn!("{error}"));
        self.apply_judgements(compiler, &judged);
    }

    fn apply_judgements(&mut self, compiler: Digest, judged: &[((FilePath, Digest), bool)]) {
        let mut refused = BTreeSet::new();
        for ((_, content), accepted) in judged {
            self.inputs.gated.insert(key(compiler, *content), *accepted);
            if !accepted && self.inputs.rejected.insert(*content) {
                refused.extend(
                    self.footprints.paths().filter(|path| self.sources.content(path) == Some(*content)).cloned(),
                );
            }
        }
        self.refresh_inputs(&refused);
    }
}

impl Workspace {
    /// Asks the compiler about the files. An answer counts only for a file that stayed as it was meanwhile.
    pub(in crate::workspace) async fn gate(&self, runner: &dyn Runner, files: Ungated) -> Result<()> {
        let Some(compiler) = runner.compiler() else { return Ok(()) };
        let journal = self.with(|state| state.disk.start_journal());
        let paths: Vec<FilePath> = files.iter().map(|(path, _)| path.clone()).collect();
        let accepted = runner.compiles(&paths).await?;
        self.with(|state| {
            self.sync_state(state, false);
            let journal = journal.lock();
            let is_same = |((path, content), _): &((FilePath, Digest), bool)| {
                state.sources.content(path) == Some(*content) && !journal.touches.contains_key(path)
            };
            let judged = files.into_iter().zip(accepted).filter(is_same).collect();
            state.record_judgements(compiler, judged);
        });
        Ok(())
    }
}

fn key(compiler: Digest, content: Digest) -> Digest {
    Digest::of([compiler.0, content.0].as_flattened())
}
