//! Groups the tests of a program that can change what another one sees.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::Effects;
use super::index::{Id, Index};
use crate::graph::components;
use crate::model::Digest;
use crate::syntax::declarations::{Kind, Use};

/// Tests that are connected by state which some of them can change.
#[derive(Default)]
pub struct Group {
    pub writers: BTreeSet<String>,
    /// The others, each with a hash of the writers' names and of its own place among them.
    pub readers: BTreeMap<String, Digest>,
}

impl Group {
    pub fn has(&self, name: &str) -> bool {
        self.writers.contains(name) || self.readers.contains_key(name)
    }

    pub fn members(&self) -> impl Iterator<Item = &String> {
        self.writers.iter().chain(self.readers.keys())
    }
}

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
    /// Those of them whose value may have state of its own, as a closure does.
    stateful: FxHashSet<Id>,
    /// Each with whether a test may change it, and the numbers of the tests that use it.
    states: FxHashMap<State, (bool, Vec<usize>)>,
    /// By the number of a test.
    is_writer: Vec<bool>,
}

impl Sharing {
    pub fn new(index: &Index, common: &FxHashSet<Id>) -> Sharing {
        let filled: FxHashSet<Id> =
            common.iter().flat_map(|&id| &index.links(id).changes).map(|&(variable, _)| variable).collect();
        let has_state =
            |&id: &Id| matches!(index.nodes[id].declaration.kind, Kind::Variable(least) if least < Use::Write);
        Sharing {
            common: Touches::of(index, common.iter().copied()),
            stateful: filled.iter().copied().filter(has_state).collect(),
            filled,
            states: FxHashMap::default(),
            is_writer: Vec::new(),
        }
    }

    /// Takes the next test, in the order of the source.
    pub fn add(&mut self, own: Touches) {
        let (number, mut is_writer) = (self.is_writer.len(), false);
        let runs_common = self.common.effects.registers || own.variables.keys().any(|it| self.filled.contains(it));
        for Touches { variables, effects } in [&own].into_iter().chain(runs_common.then_some(&self.common)) {
            let files =
                (effects.reads || effects.writes).then_some((State::Files, effects.writes && !effects.makes_scratch));
            let variables =
                variables.iter().map(|(&id, &changes)| (State::Variable(id), changes || self.stateful.contains(&id)));
            for (state, changes) in variables.chain(files).chain([(State::Process, effects.alters_process)]) {
                let (is_changed, users) = self.states.entry(state).or_default();
                *is_changed |= changes;
                is_writer |= changes;
                users.push(number);
            }
        }
        self.is_writer.push(is_writer);
    }

    /// Whether a test may change a variable that this code uses.
    pub fn is_seen_by(&self, code: &Touches) -> bool {
        code.variables
            .keys()
            .any(|&id| self.states.get(&State::Variable(id)).is_some_and(|(is_changed, _)| *is_changed))
    }

    /// `names` are those of the tests, in order. A test that changes what no other uses is a group by itself.
    pub fn groups(self, names: &[&str]) -> Vec<Group> {
        let mut edges = vec![Vec::new(); names.len()];
        for (_, users) in self.states.values().filter(|(is_changed, _)| *is_changed) {
            users.iter().zip(users.iter().cycle().skip(1)).for_each(|(&user, &next)| edges[user].push(next as u32));
        }
        let group = |mut members: Vec<u32>| {
            members.sort_unstable();
            let members = members.into_iter().map(|it| (names[it as usize], self.is_writer[it as usize]));
            let all = Digest::of_value(&members.clone().filter(|(_, is_writer)| *is_writer).collect::<Vec<_>>());
            let mut group = Group::default();
            for (name, is_writer) in members {
                match is_writer {
                    true => drop(group.writers.insert(name.into())),
                    false => drop(group.readers.insert(name.into(), Digest::of_value(&(all, group.writers.len())))),
                }
            }
            group
        };
        components(&edges).into_iter().filter(|members| !edges[members[0] as usize].is_empty()).map(group).collect()
    }
}
