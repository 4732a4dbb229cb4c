//! `[[guard]]`: tests that go with some paths, whatever the graph says.

use super::cache::Binding;
use super::state::State;
use crate::model::{CONFIG_FILE, FilePath, Guard, GuardedTests, TestId};

impl State {
    /// The guards that one of these paths sets off, each with the first that does.
    pub fn guards_of<'a>(&self, paths: impl Iterator<Item = &'a FilePath> + Clone) -> Vec<(Guard, FilePath)> {
        let guards = self.config.iter().flat_map(|config| &config.guard);
        guards.filter_map(|it| Some((it.clone(), paths.clone().find(|path| it.paths.matches(path))?.clone()))).collect()
    }

    /// Each with an index into the bindings. An empty name is a whole file.
    pub fn guarded_tests(&mut self, bindings: &[Binding], wanted: &GuardedTests) -> Vec<(usize, TestId)> {
        let named = self.guarded_files(std::slice::from_ref(wanted));
        let verdicts = self.test_verdicts(bindings, &named, |_, file| wanted.files.matches(file));
        let verdicts = verdicts.into_iter().filter(|(index, verdict)| {
            let is_meant =
                |name: &String| verdict.tests.iter().any(|it| bindings[*index].unit.means(name, &it.test.name));
            !verdict.is_listed || wanted.name.as_ref().is_none_or(is_meant)
        });
        let name = wanted.name.clone().unwrap_or_default();
        verdicts.map(|(index, verdict)| (index, TestId { file: verdict.slot.file, name: name.clone() })).collect()
    }

    /// They may be in a unit that runs only when it is named.
    pub fn guarded_files(&self, wanted: &[GuardedTests]) -> Vec<FilePath> {
        let units = self.units.iter().filter(|unit| unit.on_request() && !wanted.is_empty());
        let below = units.flat_map(|unit| self.disk.files().range(unit.id().folder.descendants()));
        below.filter(|file| wanted.iter().any(|it| it.files.matches(file))).cloned().collect()
    }

    /// A guard that names no test guards nothing, and nobody would notice.
    pub fn idle_guards(&mut self, bindings: &[Binding]) -> Vec<String> {
        let Ok(config) = self.config.clone() else { return Vec::new() };
        let all = config.guard.iter().flat_map(|guard| &guard.tests);
        let idle = all.filter(|wanted| self.guarded_tests(bindings, wanted).is_empty());
        idle.map(|it| format!("a guard in {CONFIG_FILE} names `{}`, which matches no test. Correct it", it.text))
            .collect()
    }
}
