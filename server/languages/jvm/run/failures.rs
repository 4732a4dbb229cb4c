//! Finds the places that a compiler's message or a stack trace names.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::FxHashMap;

use super::{Round, Told};
use crate::languages::Events;
use crate::languages::diagnostics::without_chatter;
use crate::languages::jvm::layout::Place;
use crate::model::{Failure, FilePath, Frame, RunEvent};

const KEPT_LINES: usize = 120;
const KEPT_ERRORS: usize = 200;

/// The end of what the tool printed, and the compilers' errors.
#[derive(Default)]
pub struct Log {
    lines: VecDeque<String>,
    /// The path as it was printed, the line, the column and the message.
    errors: Vec<(String, u32, Option<u32>, String)>,
}

impl Log {
    pub fn add(&mut self, line: &str) {
        static ERROR: LazyLock<Regex> = LazyLock::new(|| {
            let place = r"(?:file://)?(/.+?\.(?:java|kt|groovy|scala)): ?[\[(]?(\d+)(?:[,:] ?(\d+))?[\])]?:?";
            Regex::new(&format!(r"^(\[ERROR\] |e: )?{place} (error: )?(.*)")).unwrap()
        });
        if let Some(found) = ERROR.captures(line).filter(|it| it.get(1).or(it.get(5)).is_some()) {
            let column = found.get(4).and_then(|it| it.as_str().parse().ok());
            let error = (found[2].into(), found[3].parse().unwrap_or(1), column, found[6].into());
            self.errors.extend((self.errors.len() < KEPT_ERRORS).then_some(error));
        }
        self.lines.push_back(line.chars().take(2000).collect());
        self.lines.drain(..self.lines.len().saturating_sub(KEPT_LINES));
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn tail(&self) -> String {
        without_chatter(&self.lines.iter().map(String::as_str).collect::<Vec<_>>().join("\n"))
    }
}

/// A set that is broken hides the tests of all that see it.
pub fn report(round: &Round, told: &Told, events: Events) {
    let root = &round.runner.host.root;
    let mut errors: BTreeMap<FilePath, (Frame, &String)> = BTreeMap::new();
    for (path, line, col, message) in &told.log.errors {
        // Kotlin prints a URI.
        let decoded = lsp_types::Url::parse(&format!("file://{path}")).ok().and_then(|it| it.to_file_path().ok());
        let file = decoded.filter(|it| it.is_file()).map_or_else(|| root.key(path), |it| root.key(it));
        let frame = Frame { col: *col, ..Frame::new(file.clone(), *line) }.anchored(root);
        errors.entry(file).or_insert((frame, message));
    }
    for (broken, message) in &told.broken {
        let failure =
            |message: &String, frames| Arc::new(Failure { message: message.clone(), output: told.log.tail(), frames });
        let own =
            errors.iter().filter(|(file, _)| broken.is_some_and(|set| round.layout.place(file) == Place::Sources(set)));
        let mut blamed: Vec<_> =
            own.map(|(file, (frame, text))| (file.clone(), failure(text, vec![frame.clone()]))).collect();
        if blamed.is_empty() {
            let folder = broken.map_or(&round.build.folder, |set| &round.project(set).folder);
            blamed.push((folder.clone(), failure(message, Vec::new())));
        }
        let is_hidden = |set: &&usize| broken.is_none_or(|broken| round.workspace.index.sees(**set, broken));
        let hidden = round.contents.keys().filter(is_hidden).filter_map(|&set| round.layout.side(set));
        let hidden: Vec<&FilePath> = hidden.flat_map(|side| &side.roots).collect();
        for (number, (at, failure)) in blamed.into_iter().enumerate() {
            for &hides in hidden.iter().take(if number == 0 { hidden.len() } else { 1 }) {
                events(RunEvent::Broken { at: at.clone(), hides: hides.clone(), failure: failure.clone() });
            }
        }
    }
}

pub struct Frames<'a> {
    round: &'a Round<'a>,
    /// By package and file name.
    files: FxHashMap<(&'a str, &'a str), &'a FilePath>,
}

impl<'a> Frames<'a> {
    pub fn new(round: &'a Round<'a>) -> Frames<'a> {
        let own = round.workspace.index.sources.iter().filter(|it| round.contents.contains_key(&it.module));
        Frames { round, files: own.map(|it| ((&*it.facts.package, it.path.name()), &it.path)).collect() }
    }

    /// Those of the outermost exception.
    pub fn in_trace(&self, trace: &str) -> Vec<Frame> {
        static FRAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^\s+at (?:\S*/)?(?:([\w.]+)\.)?[^.\n]+\.[^.\n]+\(([^:()\n]+):(\d+)\)").unwrap()
        });
        let frame = |found: regex::Captures| {
            let file = *self.files.get(&(found.get(1).map_or("", |it| it.as_str()), found.get(2)?.as_str()))?;
            Some(Frame::new(file.clone(), found[3].parse().ok()?).anchored(&self.round.runner.host.root))
        };
        let outermost = trace.split("\nCaused by: ").next().unwrap_or_default();
        let mut frames: Vec<Frame> = FRAME.captures_iter(outermost).filter_map(frame).take(32).collect();
        frames.reverse();
        frames
    }
}
