//! Gives each test of a file the functions that ran while it did.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::compiled::Compiled;
use super::idle::Owners;
use super::session::FileRun;
use super::wire::Script;
use crate::model::{Execution, FilePath, Idle, Observation, Root, RunEvent, Scope, Status, TestId, name_from_text};

struct Batch {
    tests: Option<Vec<String>>,
    modules: Vec<(FilePath, Arc<[Idle]>)>,
}

#[derive(Default)]
pub struct Batches {
    /// By test file.
    batches: FxHashMap<FilePath, Vec<Batch>>,
    /// By the module's path and that of its code.
    compiled: FxHashMap<(String, String), Option<Compiled>>,
}

impl Batches {
    /// Where the functions of a script cannot be told apart, none of them is idle.
    pub fn add(&mut self, root: &Root, file: FilePath, scripts: Vec<Script>, tests: Vec<Option<Vec<String>>>) {
        let mut batches: Vec<Batch> = tests.into_iter().map(|tests| Batch { tests, modules: Vec::new() }).collect();
        for Script { path, code, functions, ran } in scripts {
            let module = root.key(name_from_text(&path));
            let read = |path: &str| std::fs::read_to_string(name_from_text(path)).ok();
            let compile = |(path, code): &(String, String)| Compiled::new(&read(code)?, &read(path)?, module.name());
            let compiled = code.and_then(|code| self.compiled.entry((path, code)).or_insert_with_key(compile).as_ref());
            let owners = compiled.and_then(|compiled| Owners::new(compiled, &functions));
            tracing::debug!(%file, %module, is_traced = owners.is_some(), "executed");
            for (batch, ran) in batches.iter_mut().zip(ran).filter(|(_, ran)| !ran.is_empty()) {
                let idle = owners.as_ref().map(|owners| owners.idle_but(&ran)).unwrap_or_default();
                batch.modules.push((module.clone(), idle.into()));
            }
        }
        self.batches.entry(file).or_default().extend(batches);
    }

    /// Those in which some function ran for a test file.
    pub fn modules(&self, file: &FilePath) -> impl Iterator<Item = &FilePath> {
        self.batches.get(file).into_iter().flatten().flat_map(|batch| &batch.modules).map(|(module, _)| module)
    }

    pub fn take_events(&mut self, file: &FilePath, run: &FileRun) -> Vec<RunEvent> {
        let uses = |name: &String, scope: &Scope| {
            let test = Scope::Test(TestId { file: file.clone(), name: name.clone() });
            RunEvent::Observed(test, Observation::Uses(scope.clone()))
        };
        let (mut events, mut scopes, mut placed) = (Vec::new(), Vec::new(), FxHashSet::default());
        for (Batch { tests, modules }, number) in self.batches.remove(file).into_iter().flatten().zip(0..) {
            let scope = if tests.is_some() { Scope::Batch(file.clone(), number) } else { Scope::Listing(file.clone()) };
            let ran = modules.into_iter().map(|(module, idle)| Observation::Ran(module, Execution::Outside(idle)));
            events.extend(ran.map(|observation| RunEvent::Observed(scope.clone(), observation)));
            if let Some(tests) = tests {
                events.extend(tests.iter().map(|name| uses(name, &scope)));
                placed.extend(tests);
                scopes.push(scope);
            }
        }
        // A test whose start was not seen may have run during any other.
        let executed = run.tests_that(Status::Passed).chain(run.tests_that(Status::Failed));
        let unplaced = executed.filter(|name| !placed.contains(*name));
        events.extend(unplaced.flat_map(|name| scopes.iter().map(|scope| uses(name, scope))));
        events
    }
}
