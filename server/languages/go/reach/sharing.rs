//! Groups the tests of a program that can change what another one sees.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::Effects;
use super::index::{Id, Index};
use crate::graph::components;
use crate::syntax::declarations::{Kind, Use};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Variable(Id),
    Process,
    Files,
}

/// What some declarations use that outlives a test, each with whether they may change it.
#[derive(Default)]
pub struct Touches {
    variables: FxHashMap<Id, bool>,
    effects: Effects,
}

impl Touches {
    pub fn of(index: &Index, declarations: impl Iterator<Item = Id>) -> Touches {
        let mut touches = Touches::default();
        for id in declarations {
            let links = index.links(id);
            if let Kind::Variable(least) = index.nodes[id].declaration.kind {
                *touches.variables.entry(id).or_default() |= least == Use::Look;
            }
            touches.variables.extend(links.changes.iter().filter(|(_, is_early)| !is_early).map(|&(it, _)| (it, true)));
            touches.effects.add(links.effects);
            touches.effects.makes_scratch |= links.members.contains(&"TempDir");
        }
        touches
    }
}

pub struct Sharing {
    /// Those of the code that the program's start reaches.
    common: Touches,
    /// The variables in which that code may have left any part of itself.
    filled: FxHashSet<Id>,
    /// Each with whether a test may change it, and the numbers of the tests that use it.
    states: FxHashMap<State, (bool, Vec<usize>)>,
    count: usize,
}

impl Sharing {
    pub fn new(index: &Index, common: &FxHashSet<Id>) -> Sharing {
        let filled = common.iter().flat_map(|&id| &index.links(id).changes).map(|&(variable, _)| variable).collect();
        Sharing { common: Touches::of(index, common.iter().copied()), filled, states: FxHashMap::default(), count: 0 }
    }

    /// Takes the next test.
    pub fn add(&mut self, own: Touches) {
        let runs_common = self.common.effects.registers || own.variables.keys().any(|it| self.filled.contains(it));
        for Touches { variables, effects } in [&own].into_iter().chain(runs_common.then_some(&self.common)) {
            let files =
                (effects.reads || effects.writes).then_some((State::Files, effects.writes && !effects.makes_scratch));
            let variables = variables.iter().map(|(&id, &changes)| (State::Variable(id), changes));
            for (state, changes) in variables.chain(files).chain([(State::Process, effects.alters_process)]) {
                let (is_changed, users) = self.states.entry(state).or_default();
                *is_changed |= changes;
                users.push(self.count);
            }
        }
        self.count += 1;
    }

    /// Whether a test may change a variable that this code uses.
    pub fn is_seen_by(&self, code: &Touches) -> bool {
        code.variables
            .keys()
            .any(|&id| self.states.get(&State::Variable(id)).is_some_and(|(is_changed, _)| *is_changed))
    }

    /// `names` are those of the tests, in order. A test that changes what no other uses is a group by itself.
    pub fn groups(self, names: &[&String]) -> Vec<BTreeSet<String>> {
        let mut edges = vec![Vec::new(); self.count];
        for (_, users) in self.states.values().filter(|(is_changed, _)| *is_changed) {
            users.iter().zip(users.iter().cycle().skip(1)).for_each(|(&user, &next)| edges[user].push(next as u32));
        }
        let groups = components(&edges).into_iter().filter(|members| !edges[members[0] as usize].is_empty());
        let groups = groups.map(|members| members.into_iter().map(|it| names[it as usize].clone()).collect());
        groups.collect::<BTreeSet<BTreeSet<String>>>().into_iter().collect()
    }
}
