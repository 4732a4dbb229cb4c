//! Gives each test of a file the functions that ran while it did.

use rustc_hash::FxHashSet;

use super::session::FileRun;
use super::wire::Batch;
use crate::model::{Execution, FilePath, Observation, Root, RunEvent, Scope, Status, TestId, name_from_text};

pub fn events(file: &FilePath, run: &FileRun, batches: Vec<Batch>, root: &Root) -> Vec<RunEvent> {
    let uses = |name: &String, scope: &Scope| {
        let test = Scope::Test(TestId { file: file.clone(), name: name.clone() });
        RunEvent::Observed(test, Observation::Uses(scope.clone()))
    };
    let (mut events, mut scopes, mut placed) = (Vec::new(), Vec::new(), FxHashSet::default());
    for (Batch { tests, modules }, number) in batches.into_iter().zip(0..) {
        let scope = if tests.is_some() { Scope::Batch(file.clone(), number) } else { Scope::Listing(file.clone()) };
        for (path, idle) in modules {
            let ran = Observation::Ran(root.key(name_from_text(&path)), Execution::Outside(idle.into()));
            events.push(RunEvent::Observed(scope.clone(), ran));
        }
        if let Some(tests) = tests {
            events.extend(tests.iter().map(|name| uses(name, &scope)));
            placed.extend(tests);
            scopes.push(scope);
        }
    }
    // A test whose start was not seen may have run during any other.
    let unplaced =
        run.tests_that(Status::Passed).chain(run.tests_that(Status::Failed)).filter(|name| !placed.contains(*name));
    events.extend(unplaced.flat_map(|name| scopes.iter().map(|scope| uses(name, scope))));
    events
}
