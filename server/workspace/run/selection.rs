//! Which tests a request means, unit by unit.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::plain_slot;
use crate::graph::View;
use crate::languages::{SourceFile, Unit};
use crate::model::{Context, FilePath, Result, TestId};
use crate::workspace::cache::Binding;
use crate::workspace::state::State;
use crate::workspace::targets::Target;

/// The tests wanted of one file: all of them, or those that these names mean.
#[derive(Clone, Debug, Default)]
pub struct Wanted(Option<Vec<String>>);

impl Wanted {
    pub fn includes(&self, unit: &dyn Unit, test: &str) -> bool {
        // The entry of a file that was skipped whole stands for any test in it.
        self.0.as_ref().is_none_or(|names| test.is_empty() || names.iter().any(|name| unit.means(name, test)))
    }

    pub fn none() -> Wanted {
        Wanted(Some(Vec::new()))
    }

    pub fn only(name: &str) -> Wanted {
        Wanted(Some(vec![name.to_owned()]))
    }

    pub fn add(&mut self, other: Wanted) {
        match (&mut self.0, other.0) {
            (Some(names), Some(more)) => names.extend(more),
            (all, _) => *all = None,
        }
    }
}

#[derive(Clone)]
pub enum Selection {
    /// Whatever the runner finds by itself.
    Everything,
    /// Among what the runner would find by itself.
    Files(BTreeMap<FilePath, Wanted>),
    /// Files that the runner looks at only when they are named.
    Named(BTreeMap<FilePath, Wanted>),
}

impl Selection {
    pub fn wanted(&self, file: &FilePath) -> Option<&Wanted> {
        match self {
            Selection::Everything => Some(&Wanted(None)),
            Selection::Files(files) | Selection::Named(files) => files.get(file),
        }
    }
}

/// A target that must turn out to mean some test, as the user wrote it.
pub struct Demand {
    pub text: String,
    pub within: FilePath,
    pub name: Option<String>,
}

#[derive(Default)]
pub struct Selected {
    /// By index into the bindings.
    pub selections: Vec<(usize, Selection)>,
    pub demands: Vec<Demand>,
}

#[derive(Default)]
struct Choice {
    everything: bool,
    files: BTreeMap<FilePath, Wanted>,
    named: BTreeMap<FilePath, Wanted>,
}

impl State {
    /// With no target and no `changed`, selects every unit that runs by default.
    pub fn select(
        &mut self,
        bindings: &[Binding],
        context: &Context,
        targets: &[String],
        changed: Option<Vec<FilePath>>,
    ) -> Result<Selected> {
        let mut choices: Vec<Choice> = bindings.iter().map(|_| Choice::default()).collect();
        let mut selected = Selected::default();
        let mut targets: Vec<(&str, Target)> =
            targets.iter().map(|text| Ok((&**text, self.target(context, text)?))).collect::<Result<_>>()?;
        if targets.is_empty() && changed.is_none() {
            targets.push((".", Target::Folder(FilePath::root())));
        }

        let mut sources = changed.unwrap_or_default();
        for (text, target) in targets {
            let (path, name) = match &target {
                Target::Folder(path) | Target::File(path) => (path, None),
                Target::Test(path, name) => (path, Some(name.clone())),
            };
            let mut has_tests = false;
            for (binding, choice) in bindings.iter().zip(&mut choices) {
                has_tests |= match &target {
                    Target::Folder(folder) => self.choose_folder(binding, choice, folder),
                    Target::File(file) | Target::Test(file, _) => {
                        self.choose_file(binding, choice, file, name.as_ref())
                    }
                };
            }
            let below = self.disk.files().range(path.descendants());
            let reaching: Vec<FilePath> =
                if matches!(target, Target::File(_)) { vec![path.clone()] } else { below.cloned().collect() };
            if has_tests || name.is_some() || path.is_empty() || reaching.is_empty() {
                let named = self.guards_of(reaching.iter().filter(|_| name.is_none() && !path.is_empty()));
                for wanted in named.iter().flat_map(|(guard, _)| &guard.tests) {
                    for (index, TestId { file, name }) in self.guarded_tests(bindings, wanted) {
                        want(&mut choices[index].files, &file, Wanted((!name.is_empty()).then(|| vec![name])));
                    }
                }
                selected.demands.push(Demand { text: text.into(), within: path.clone(), name });
            } else {
                sources.extend(reaching);
            }
        }

        if !sources.is_empty() {
            for reached in self.reach(bindings, &sources).files {
                let unit = &bindings[reached.unit].unit;
                let names = reached.tests.iter().map(|test| unit.definition_of(&test.name).to_owned());
                want(
                    &mut choices[reached.unit].files,
                    &reached.file,
                    Wanted((!reached.is_whole).then(|| names.collect())),
                );
            }
        }
        for (index, Choice { everything, files, named }) in choices.into_iter().enumerate() {
            let own = if everything {
                Some(Selection::Everything)
            } else {
                // A change that reaches no test must still compile.
                let is_built = sources.iter().any(|path| bindings[index].unit.builds(path));
                (is_built || !files.is_empty()).then_some(Selection::Files(files))
            };
            let named = (!named.is_empty()).then_some(Selection::Named(named));
            selected.selections.extend(own.into_iter().chain(named).map(|selection| (index, selection)));
        }
        Ok(selected)
    }

    /// Returns whether the folder holds test files of this unit. If it does not, it means the tests that it reaches.
    fn choose_folder(&mut self, binding: &Binding, choice: &mut Choice, folder: &FilePath) -> bool {
        let (unit, home) = (&*binding.unit, &binding.unit.id().folder);
        if unit.on_request() && !folder.is_within(home) {
            return false;
        }
        if home.is_within(folder) {
            choice.everything = true;
            return true;
        }
        self.bind(binding);
        let mut files: Vec<FilePath> =
            self.test_files(unit, &Arc::default()).0.range(folder.descendants()).cloned().collect();
        files.retain(|file| self.is_found_unnamed(binding, file));
        if files.is_empty() {
            let below = self.disk.files().range(folder.descendants());
            files = below.filter(|file| unit.is_named_like_tests(file)).cloned().collect();
        }
        files.iter().filter(|file| self.choose_file(binding, choice, file, None)).count() > 0
    }

    /// Returns whether this is a test file of the unit, as opposed to a source or data file that may hold examples.
    fn choose_file(&mut self, binding: &Binding, choice: &mut Choice, file: &FilePath, name: Option<&String>) -> bool {
        let unit = &*binding.unit;
        if !file.is_within(&unit.id().folder) || !self.is_included(unit, file) {
            return false;
        }
        // It may be ignored, and so not indexed.
        self.analyse(&[file]);
        let defines_tests = self.sources.facts(file).is_some_and(|facts| {
            !unit.tests_in(&SourceFile { path: file, facts, files: &self.sources.files(&self.db) }).is_empty()
        });
        let is_unused = || self.sources.impact(&self.db, &[]).direct_dependents(file).is_empty();
        let is_test_file = name.is_some() || unit.is_named_like_tests(file) || (defines_tests && is_unused());
        let wanted = Wanted(name.map(|name| vec![name.clone()]));
        if self.is_found_unnamed(binding, file) {
            want(&mut choice.files, file, wanted);
        } else if is_test_file {
            want(&mut choice.named, file, wanted);
        }
        is_test_file
    }

    /// Whether the runner finds the file's tests by itself: by its own word where there is one, else by its settings.
    pub fn is_found_unnamed(&mut self, binding: &Binding, file: &FilePath) -> bool {
        let unit = &*binding.unit;
        self.bind(binding);
        let verdict = self.verdict(View::SAVED, unit, plain_slot(unit, file));
        let had_tests = verdict.record.is_some_and(|record| !record.entries.is_empty() || record.error.is_some());
        let is_candidate = |state: &mut State| {
            // The runner's patterns also cover what a plugin collects, but say nothing of where it goes.
            unit.claims(file)
                || (!unit.is_named_like_tests(file) && state.test_files(unit, &Arc::default()).0.contains(file))
        };
        had_tests || (!verdict.is_listed && is_candidate(self))
    }
}

fn want(files: &mut BTreeMap<FilePath, Wanted>, file: &FilePath, wanted: Wanted) {
    match files.get_mut(file) {
        Some(known) => known.add(wanted),
        None => drop(files.insert(file.clone(), wanted)),
    }
}
