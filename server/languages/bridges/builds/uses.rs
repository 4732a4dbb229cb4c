//! Which of a job's tests rest on certain scopes, going by what the probe has reported.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Observation, Scope, TestId};

/// The scopes that use each scope.
#[derive(Default)]
pub struct Uses(FxHashMap<Scope, Vec<Scope>>);

pub struct Users(FxHashSet<Scope>);

impl Uses {
    pub fn note(&mut self, scope: &Scope, observation: &Observation) {
        let used = match observation {
            Observation::Uses(used) => used.clone(),
            Observation::Ran(file, _) => Scope::Module(file.clone()),
            _ => return,
        };
        self.0.entry(used).or_default().push(scope.clone());
    }

    /// The scopes that use one of these themselves.
    pub fn naming(&self, scopes: &[Scope]) -> Vec<Scope> {
        scopes.iter().filter_map(|scope| self.0.get(scope)).flatten().cloned().collect()
    }

    pub fn users(&self, scopes: &[Scope]) -> Users {
        let (mut found, mut pending) = (FxHashSet::default(), scopes.to_vec());
        while let Some(scope) = pending.pop() {
            if found.insert(scope.clone()) {
                pending.extend(self.0.get(&scope).into_iter().flatten().cloned());
                if let Scope::Batch(file, _) | Scope::Cases(file) | Scope::Module(file) = scope {
                    pending.push(Scope::Listing(file));
                }
            }
        }
        Users(found)
    }
}

impl Users {
    pub fn includes(&self, test: &TestId) -> bool {
        [Scope::Process, Scope::Listing(test.file.clone()), Scope::Test(test.clone())]
            .iter()
            .any(|it| self.0.contains(it))
    }
}
