//! Turns what a probe saw of functions into the parts of files that a scope depends on.
//!
//! A scope takes the frame of each file that it loads, the bodies that it ran, and the values that any of those can name.

mod realms;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::realms::Realms;

use super::evidence::Evidence;
use crate::model::{Aspect, Execution, FilePath, InputKey, Observation, Scope};
use crate::syntax::{Section, SectionKind, Word};
use crate::workspace::state::State;

/// A file that leads to more others than this is taken to lead to all.
const MAX_SIGHT: usize = 2000;

/// What one scope has used.
#[derive(Default)]
pub struct Usage {
    /// By file, the indices of sections.
    pub sections: BTreeMap<FilePath, BTreeSet<u32>>,
    pub inputs: Vec<InputKey>,
    pub explored: Vec<FilePath>,
    /// It can read any value of any file that is loaded.
    pub explores_all: bool,
    pub reads_positions: bool,
    pub reads_line_tables: bool,
}

struct Divided {
    sections: Arc<[Section]>,
    /// The first and last line of each function, and the index of its body.
    functions: Vec<(u32, u32, u32)>,
    /// The last part of each function's name.
    names: FxHashSet<String>,
    tests: FxHashMap<String, Vec<u32>>,
}

/// What a word can stand for: a file's value, or without one all of them.
type Meaning = (FilePath, Option<String>);

/// For each section of a file, what its words may mean, and whether the file leads there.
type Resolved = Arc<[Vec<(Meaning, bool)>]>;

#[derive(Default)]
pub struct Narrowing {
    files: FxHashMap<FilePath, Divided>,
    meanings: FxHashMap<Word, Vec<Meaning>>,
    /// What each file leads to, by its links and by what it was seen to import.
    leads: FxHashMap<FilePath, FxHashSet<FilePath>>,
    resolved: FxHashMap<FilePath, Resolved>,
    /// Test files that nothing else loads, so that only the runner can tell which tests they define.
    shells: FxHashSet<FilePath>,
}

impl Narrowing {
    pub fn new(state: &mut State, evidence: &Evidence) -> Narrowing {
        let loaded = evidence.observations.values().flatten().filter_map(|observation| match observation {
            Observation::Ran(file, _) => Some(file),
            _ => None,
        });
        let loaded: FxHashSet<&FilePath> = loaded.collect();
        let unknown = loaded.iter().copied().filter(|file| state.sources.content(file).is_none());
        state.analyse(&unknown.collect::<Vec<_>>());

        let mut narrowing = Narrowing::default();
        for &file in &loaded {
            if let Some(places) = state.sources.places(file) {
                narrowing.add_file(file, places.sections.clone());
            }
            let mut leads = imports_seen(evidence, file);
            leads.extend(state.sources.links(&state.db, file).iter().map(|link| link.to.clone()));
            leads.retain(|other| other != file && loaded.contains(other));
            narrowing.leads.insert(file.clone(), leads);
        }
        narrowing.shells = evidence.listings.keys().cloned().collect();
        for file in narrowing.leads.values().flatten() {
            narrowing.shells.remove(file);
        }
        narrowing
    }

    fn add_file(&mut self, file: &FilePath, sections: Arc<[Section]>) {
        let (mut functions, mut tests) = (Vec::new(), FxHashMap::<String, Vec<u32>>::default());
        for (section, index) in sections.iter().zip(0..) {
            let name = &section.name;
            match section.kind {
                SectionKind::Body => {
                    functions.push((section.definition.first_line, section.definition.last_line, index))
                }
                SectionKind::Value => {
                    self.meanings.entry(Word::of(name)).or_default().push((file.clone(), Some(name.clone())))
                }
                SectionKind::Test => tests.entry(name.clone()).or_default().push(index),
                _ => {}
            }
        }
        for stem in file.split('/').map(|name| name.split('.').next().unwrap_or(name)) {
            self.meanings.entry(Word::module(stem)).or_default().push((file.clone(), None));
        }
        let names = functions.iter().filter_map(|&(.., index)| sections[index as usize].name.rsplit('.').next());
        let names = names.map(String::from).collect();
        self.files.insert(file.clone(), Divided { sections, functions, names, tests });
    }

    /// What loading a file depends on.
    pub fn load(&self, usage: &mut Usage, file: &FilePath) {
        let aspect = if self.shells.contains(file) { Aspect::Shell } else { Aspect::Frame };
        usage.inputs.push(InputKey::Source(file.clone(), aspect));
        self.take(usage, file, [Section::FILE as u32]);
        if let Some(divided) = self.files.get(file).filter(|_| !self.shells.contains(file)) {
            self.take(usage, file, divided.tests.values().flatten().copied());
        }
    }

    pub fn run(&self, usage: &mut Usage, file: &FilePath, execution: &Execution) {
        let Some(divided) = self.files.get(file) else {
            return usage.inputs.push(InputKey::Source(file.clone(), Aspect::Whole));
        };
        let body_at = |line: &u32| {
            let before = &divided.functions[..divided.functions.partition_point(|(first, ..)| first <= line)];
            before.last().filter(|(_, last, _)| line <= last).map(|(.., index)| *index)
        };
        let bodies: Option<Vec<u32>> = match execution {
            Execution::Started(lines) => lines.iter().map(body_at).collect(),
            Execution::Inspected(line) => body_at(line).map(|index| {
                let name = Aspect::defaults_of(&divided.sections[index as usize].name);
                usage.inputs.push(InputKey::Source(file.clone(), Aspect::Named(name)));
                Vec::new()
            }),
            Execution::Outside(idle) => Some(realms::bodies_outside(&divided.sections, idle)),
            Execution::Unknown => None,
        };
        let Some(bodies) = bodies else {
            usage.inputs.push(InputKey::Source(file.clone(), Aspect::Whole));
            // Nothing is known of what a file without sections names.
            usage.explores_all |= divided.sections.is_empty();
            return self.take(
                usage,
                file,
                (0..divided.sections.len() as u32).filter(|&it| it != Section::IMPORTS as u32),
            );
        };
        let parent = |index: &u32| Some(divided.sections[*index as usize].parent).filter(|it| *it != 0);
        self.take(usage, file, bodies.into_iter().flat_map(|body| std::iter::successors(Some(body), parent)));
    }

    /// What a test depends on because of its name, whether or not its body ran.
    pub fn define(&self, usage: &mut Usage, file: &FilePath, names: &[&str]) {
        let Some(divided) = self.files.get(file) else { return };
        if names.last().is_some_and(|name| divided.tests.contains_key(*name) || divided.names.contains(*name)) {
            usage.inputs.extend(names.iter().map(|&name| InputKey::Source(file.clone(), Aspect::Named(name.into()))));
            self.take(usage, file, names.iter().filter_map(|&name| divided.tests.get(name)).flatten().copied());
        } else {
            // Any definition may have given rise to it.
            self.list(usage, file);
        }
    }

    /// What decides which tests a file has, besides loading it.
    pub fn list(&self, usage: &mut Usage, file: &FilePath) {
        if let Some(divided) = self.files.get(file) {
            usage.inputs.push(InputKey::Source(file.clone(), Aspect::Frame));
            self.take(usage, file, divided.tests.values().flatten().copied());
        }
    }

    fn take(&self, usage: &mut Usage, file: &FilePath, sections: impl IntoIterator<Item = u32>) {
        if self.files.get(file).is_some_and(|divided| !divided.sections.is_empty()) {
            usage.sections.entry(file.clone()).or_default().extend(sections);
        }
    }

    /// The inputs that some of a file's sections are.
    pub fn inputs_of(&self, file: &FilePath, indices: &BTreeSet<u32>) -> Vec<InputKey> {
        let sections =
            self.files.get(file).into_iter().flat_map(|it| indices.iter().map(|&at| &it.sections[at as usize]));
        let aspects = sections.filter_map(|section| match section.kind {
            SectionKind::Body => Some(Aspect::Body(section.name.clone())),
            SectionKind::Test => Some(Aspect::Named(section.name.clone())),
            _ => None,
        });
        aspects.map(|aspect| InputKey::Source(file.clone(), aspect)).collect()
    }

    /// Adds the values that the used sections can name, in the files that they lead to or that the scope itself used.
    pub fn add_values(&mut self, usage: &mut Usage) {
        let used = usage.sections.iter().map(|(file, indices)| (file.clone(), indices.iter().copied().collect()));
        let mut pending: Vec<(FilePath, Vec<u32>)> = used.collect();
        let (mut explored, mut values) = (FxHashSet::default(), FxHashSet::default());
        loop {
            for file in usage.explored.drain(..).filter(|file| explored.insert(file.clone())) {
                usage.inputs.push(InputKey::Source(file.clone(), Aspect::Outline));
                pending.push((file, vec![Section::IMPORTS as u32]));
            }
            let Some((file, indices)) = pending.pop() else { break };
            let Some(sections) = self.files.get(&file).map(|it| it.sections.clone()) else { continue };
            let resolved = self.resolve(&file, &sections);
            for (section, meanings) in
                indices.iter().filter_map(|&at| sections.get(at as usize).zip(resolved.get(at as usize)))
            {
                usage.explores_all |= section.mentions(Word::ANY_FILE);
                usage.reads_positions |= section.mentions(Word::POSITIONS);
                usage.reads_line_tables |= section.mentions(Word::LINE_TABLES);
                usage.explored.extend(section.mentions(Word::OWN_FILE).then(|| file.clone()));
                let in_sight =
                    meanings.iter().filter(|((other, _), is_led)| *is_led || usage.sections.contains_key(other));
                for ((other, name), _) in in_sight {
                    match name {
                        Some(name) => drop(values.insert((other.clone(), name.clone()))),
                        None => usage.explored.push(other.clone()),
                    }
                }
            }
        }
        usage.inputs.extend(values.into_iter().map(|(file, name)| InputKey::Source(file, Aspect::Named(name))));
    }

    fn resolve(&mut self, file: &FilePath, sections: &[Section]) -> Resolved {
        if let Some(known) = self.resolved.get(file) {
            return known.clone();
        }
        let sight = std::cell::LazyCell::new(|| self.sight(file));
        let is_led = |other: &FilePath| other == file || sight.as_ref().is_none_or(|files| files.contains(other));
        let meanings = |section: &Section| {
            let all = section.words.iter().filter_map(|word| self.meanings.get(word)).flatten();
            all.map(|meaning| (meaning.clone(), is_led(&meaning.0))).collect()
        };
        let resolved: Arc<[_]> = sections.iter().map(meanings).collect();
        self.resolved.insert(file.clone(), resolved.clone());
        resolved
    }

    /// All that a file leads to, unless that is too much to follow.
    fn sight<'a>(&'a self, file: &'a FilePath) -> Option<FxHashSet<&'a FilePath>> {
        let (mut seen, mut pending) = (FxHashSet::default(), VecDeque::from([file]));
        while let Some(next) = pending.pop_front() {
            pending.extend(self.leads.get(next).into_iter().flatten().filter(|other| seen.insert(*other)));
            if seen.len() > MAX_SIGHT {
                return None;
            }
        }
        Some(seen)
    }
}

/// The sources that one was seen to use, straight or through a runner's name for them.
fn imports_seen(evidence: &Evidence, file: &FilePath) -> FxHashSet<FilePath> {
    let start = Scope::Module(file.clone());
    let (mut found, mut pending) = (FxHashSet::default(), vec![(&start, 0)]);
    while let Some((scope, depth)) = pending.pop() {
        for observation in evidence.observations.get(scope).into_iter().flatten() {
            match observation {
                Observation::Uses(Scope::Module(other)) => drop(found.insert(other.clone())),
                Observation::Uses(name @ Scope::Shared(_)) if depth == 0 => pending.push((name, 1)),
                _ => {}
            }
        }
    }
    found
}
