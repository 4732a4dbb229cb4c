//! `tctx/tests`: every test with its state, sent file by file as they change.

use std::sync::Arc;
use std::time::Instant;

use lsp_types::notification::Notification;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tokio_util::sync::DropGuard;

use super::session::{PACE, Session};
use crate::model::{Digest, Failure, FilePath, Frame, Status};
use crate::protocol::{Document, FileNodes, FrameReport, Node, NodeFailure, NodeState, TESTS_CHANGED, TreeReport};
use crate::syntax::Span;
use crate::workspace::{Bases, FileTests, MarkState};

/// Between the name of a suite and the names in it, in one language or another.
const SEPARATORS: [&str; 4] = ["::", " > ", ".", "/"];

/// What the editor has been told.
#[derive(Default)]
pub struct Told {
    bases: Bases,
    files: FxHashMap<FilePath, Digest>,
    /// Ends the wait for the next change.
    waiting: Option<DropGuard>,
}

enum TestsChanged {}

impl Notification for TestsChanged {
    type Params = Value;
    const METHOD: &'static str = TESTS_CHANGED;
}

impl Session {
    pub async fn tests(self: &Arc<Self>) -> Document<TreeReport> {
        let told = &mut *self.told.lock().await;
        told.waiting = None;
        let workspace = &self.server.workspace;
        let (mut changes, mut edits) = (workspace.changes(), self.edits.subscribe());
        // The first answer waits for the index, which is no measure of what the next would cost.
        let (began, trusted) = (Some(Instant::now()).filter(|_| !told.files.is_empty()), workspace.is_trusted());

        let tree = self.editor().tree(&self.buffers(), &mut told.bases).await;
        let error = tree.as_ref().err().cloned();
        if error.is_some() {
            told.bases = Bases::default();
        }
        let tree = tree.unwrap_or_default();
        let gone = told.files.extract_if(|file, _| !tree.contains_key(file));
        let mut files: Vec<FileNodes> = gone.map(|(file, _)| FileNodes { file, nodes: Vec::new() }).collect();
        tokio::task::block_in_place(|| {
            let mut texts = FxHashMap::default();
            for (file, tests) in tree.into_iter().filter_map(|(file, tests)| Some((file, tests?))) {
                let nodes = self.nodes(&file, &tests, &mut texts);
                let digest = (!nodes.is_empty()).then(|| Digest::of(serde_json::to_vec(&nodes).unwrap_or_default()));
                let before = match digest {
                    Some(digest) => told.files.insert(file.clone(), digest),
                    None => told.files.remove(&file),
                };
                files.extend((before != digest).then_some(FileNodes { file, nodes }));
            }
        });

        // In a large suite, the runs get at least as much time as the editor does.
        let rested = tokio::time::sleep(began.map_or(PACE, |began| began.elapsed().clamp(PACE, 25 * PACE)));
        let (client, waiting) = (self.client.clone(), self.closed.child_token());
        told.waiting = Some(waiting.clone().drop_guard());
        tokio::spawn(waiting.run_until_cancelled_owned(async move {
            tokio::select! { _ = changes.changed() => {}, _ = edits.changed() => {} }
            rested.await;
            client.send_notification::<TestsChanged>(json!({})).await;
        }));
        Document::new(TreeReport { trusted, error, files })
    }

    fn nodes(&self, file: &FilePath, tests: &FileTests, texts: &mut FxHashMap<FilePath, String>) -> Vec<Node> {
        let mut describe = |failure: &Failure| {
            let mut place = |frame: &Frame| {
                let text = texts.entry(frame.file.clone()).or_insert_with(|| self.text(&frame.file).to_string());
                FrameReport { file: frame.file.clone(), line: frame.line_in(text) }
            };
            NodeFailure {
                message: failure.message.clone(),
                output: failure.output.clone(),
                frames: failure.frames.iter().map(&mut place).collect(),
                // The test's own line is where its reader is.
                at: failure.frames.iter().rposition(|frame| frame.file == *file),
            }
        };

        let mut nodes = Nodes::default();
        for (suites, mark) in &tests.marks {
            let suite = suites.iter().fold(None, |parent, suite| Some(nodes.add(&suite.name, parent, &suite.span)));
            let name = mark.target.strip_prefix(file.as_str()).and_then(|rest| rest.strip_prefix("::"));
            let definition = nodes.add(name.unwrap_or_default(), suite, &mark.span);
            nodes.list[definition].runnable = true;
            for (name, state) in &mark.tests {
                let test = nodes.add(name, Some(definition), &mark.span);
                (nodes.list[test].runnable, nodes.list[test].state) = (true, Some(state_of(state, &mut describe)));
            }
        }
        if let Some(error) = &tests.error {
            let (whole, mut failure) = (nodes.add("", None, &Span::default()), describe(error));
            failure.at = failure.at.or(failure.frames.len().checked_sub(1));
            (nodes.list[whole].runnable, nodes.list[whole].state) = (true, Some(NodeState::Broken { failure }));
        }
        nodes.list
    }
}

fn state_of(state: &MarkState, describe: impl FnOnce(&Failure) -> NodeFailure) -> NodeState {
    match state {
        MarkState::Running => NodeState::Running,
        MarkState::NeverRun => NodeState::NeverRun,
        MarkState::Stale(reason) => NodeState::Stale { reason: reason.clone() },
        MarkState::Known { outcome, .. } => {
            let duration_ms = outcome.duration_us as f64 / 1000.0;
            match outcome.status {
                Status::Passed => NodeState::Passed { duration_ms },
                Status::Failed => NodeState::Failed { duration_ms, failure: outcome.failure.as_deref().map(describe) },
                Status::Skipped => NodeState::Skipped { reason: outcome.skip_reason.clone() },
                Status::Unknown => NodeState::Stale { reason: "its last run gave no verdict".into() },
            }
        }
    }
}

#[derive(Default)]
struct Nodes {
    list: Vec<Node>,
    by_name: FxHashMap<String, usize>,
}

impl Nodes {
    /// A name stands for one node, so a definition that gives one test is that test.
    fn add(&mut self, name: &str, parent: Option<usize>, span: &Span) -> usize {
        if let Some(&known) = self.by_name.get(name) {
            return known;
        }
        let within = |outer: usize| {
            let rest = name.strip_prefix(&self.list[outer].name)?;
            let bare = SEPARATORS.iter().find_map(|separator| rest.strip_prefix(separator));
            bare.or(Some(rest).filter(|rest| rest.starts_with(['[', '('])))
        };
        let label = std::iter::successors(parent, |&outer| self.list[outer].parent).find_map(within);
        let label = label.filter(|label| !label.trim().is_empty()).unwrap_or(name).into();
        let (line, last_line) = (span.name_line + 1, span.last_line.max(span.name_line) + 1);
        self.by_name.insert(name.into(), self.list.len());
        self.list.push(Node { name: name.into(), label, parent, line, last_line, runnable: false, state: None });
        self.list.len() - 1
    }
}
