//! The marks that an editor gets while a long first index holds the lock: where the tests are, and no verdict.

use std::sync::Arc;

use super::{Buffer, Editor, Mark, MarkState, innermost_tests, is_home};
use crate::graph::Snapshot;
use crate::languages::{SourceFile, Unit};
use crate::model::{FilePath, TestId};

impl Editor {
    /// Nothing once the index is there to be asked, or soon will be.
    pub(super) async fn units_while_indexing(&self) -> Option<Arc<[Arc<dyn Unit>]>> {
        let mut indexing = self.workspace.indexing();
        indexing.wait_for(|it| it.ready || it.is_long).await.ok()?.units.clone()
    }
}

pub fn marks(units: &[Arc<dyn Unit>], file: &FilePath, buffer: Option<&Buffer>) -> Vec<Mark> {
    let Some(analysis) = buffer.and_then(|buffer| buffer.analysis.as_ref()) else { return Vec::new() };
    let source = SourceFile { path: file, facts: &analysis.facts, files: &Snapshot::default() };
    let mut marks = Vec::new();
    for unit in units.iter().filter(|unit| is_home(&***unit, file) && unit.is_named_like_tests(file)) {
        for scope in innermost_tests(&**unit, &source) {
            let name = unit.name_of(&source, scope);
            let (target, state) = (TestId::format(file, &name), MarkState::Stale("tctx is still indexing".into()));
            marks.push(Mark { target, span: analysis.places.scopes[scope], tests: vec![(name, state)] });
        }
    }
    marks
}
