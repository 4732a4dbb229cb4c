//! Narrowing for a runner that loads the modules afresh for each test file, and sees all of them.
//!
//! A name can then mean only something in a module that the same test file loaded. The tests of that file are apart
//! unless some code that ran for it can touch state that outlasts a test.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Narrowing, Usage};
use crate::model::{Aspect, FilePath, Idle, InputKey, Observation, Scope};
use crate::syntax::{Section, SectionKind, Word};
use crate::workspace::run::evidence::Evidence;

/// What one test file has loaded.
#[derive(Default)]
struct Realm {
    loaded: FxHashSet<FilePath>,
    /// The scopes of what ran during only some of its tests.
    batches: Vec<Scope>,
    shares_state: bool,
}

#[derive(Default)]
pub struct Realms {
    realms: FxHashMap<FilePath, Realm>,
    /// For each word, the aliases of that name, by file and index.
    aliases: FxHashMap<Word, Vec<(FilePath, u32)>>,
}

impl Realms {
    pub fn new(narrowing: &Narrowing, evidence: &Evidence) -> Realms {
        let mut realms = Realms::default();
        for (file, divided) in &narrowing.files {
            for (alias, index) in divided.sections.iter().zip(0..).filter(|(it, _)| it.kind == SectionKind::Alias) {
                realms.aliases.entry(Word::of(&alias.name)).or_default().push((file.clone(), index));
            }
        }
        let ran = |scope: &Scope| {
            evidence.observations.get(scope).into_iter().flatten().filter_map(|observation| match observation {
                Observation::Ran(file, execution) => Some((file, execution)),
                _ => None,
            })
        };
        for scope in evidence.observations.keys() {
            if let Scope::Listing(file) | Scope::Batch(file, _) = scope {
                let realm = realms.realms.entry(file.clone()).or_default();
                realm.loaded.extend(ran(scope).map(|(module, _)| module.clone()));
                realm.batches.extend(matches!(scope, Scope::Batch(..)).then(|| scope.clone()));
            }
        }
        let shares_state = |(file, realm): &(&FilePath, &Realm)| {
            let mut usage = Usage::default();
            realms.load(narrowing, &mut usage, file);
            narrowing.list(&mut usage, file);
            for (module, execution) in realm.batches.iter().chain([&Scope::Listing((*file).clone())]).flat_map(ran) {
                narrowing.run(&mut usage, module, execution);
            }
            evidence.sharing.contains(*file) || realms.follow_names(narrowing, &mut usage, file) || usage.explores_all
        };
        let sharing: FxHashSet<FilePath> = realms.realms.iter().filter(shares_state).map(|it| it.0.clone()).collect();
        realms.realms.iter_mut().for_each(|(file, realm)| realm.shares_state = sharing.contains(file));
        realms
    }

    pub fn shares_state(&self, file: &FilePath) -> bool {
        self.realms.get(file).is_some_and(|realm| realm.shares_state)
    }

    /// What all the tests of a file depend on, besides what ran outside them. Returns the scopes that they all use.
    pub fn enter(&self, narrowing: &Narrowing, usage: &mut Usage, file: &FilePath) -> &[Scope] {
        self.load(narrowing, usage, file);
        let Some(realm) = self.realms.get(file).filter(|realm| realm.shares_state) else { return &[] };
        narrowing.list(usage, file);
        usage.inputs.push(InputKey::Source(file.clone(), Aspect::Whole));
        &realm.batches
    }

    fn load(&self, narrowing: &Narrowing, usage: &mut Usage, file: &FilePath) {
        let Some(Realm { loaded, .. }) = self.realms.get(file) else { return };
        let led: FxHashSet<&FilePath> = loaded.iter().filter_map(|it| narrowing.leads.get(it)).flatten().collect();
        for module in loaded {
            narrowing.load(usage, module);
            usage.explores_all |= narrowing.files.get(module).is_none_or(|it| it.sections.is_empty());
            // Code that tctx has not read has loaded it, and may take anything from it.
            if module != file && !led.contains(module) {
                usage.explored.push(module.clone());
                narrowing.list(usage, module);
            }
        }
    }

    /// Adds the values that the used sections can name. Returns whether they can touch state that outlasts a test.
    pub fn follow_names(&self, narrowing: &Narrowing, usage: &mut Usage, file: &FilePath) -> bool {
        let is_loaded = |module: &FilePath| self.realms.get(file).is_some_and(|realm| realm.loaded.contains(module));
        let used = usage.sections.iter().flat_map(|(module, indices)| indices.iter().map(move |&it| (module, it)));
        let mut pending: Vec<(&FilePath, u32)> = used.collect();
        let given = std::mem::take(&mut usage.explored);
        let (mut unexplored, mut explored) = (given.iter().collect::<Vec<_>>(), FxHashSet::default());
        let mut seen = FxHashSet::default();
        loop {
            for module in unexplored.drain(..).filter(|module| explored.insert(*module)) {
                usage.inputs.push(InputKey::Source(module.clone(), Aspect::Outline));
                pending.push((module, Section::IMPORTS as u32));
            }
            let Some((module, index)) = pending.pop() else { break };
            let Some(section) = narrowing.files.get(module).and_then(|it| it.sections.get(index as usize)) else {
                continue;
            };
            unexplored.extend(section.mentions(Word::OWN_FILE).then_some(module));
            for word in section.words.iter().filter(|word| seen.insert(**word)) {
                let aliases = self.aliases.get(word).into_iter().flatten().filter(|(other, _)| is_loaded(other));
                pending.extend(aliases.map(|(other, index)| (other, *index)));
                for (other, name) in narrowing.meanings.get(word).into_iter().flatten().filter(|it| is_loaded(&it.0)) {
                    match name {
                        Some(name) => usage.inputs.push(InputKey::Source(other.clone(), Aspect::Named(name.clone()))),
                        None => unexplored.push(other),
                    }
                }
            }
        }
        usage.explores_all |= seen.contains(&Word::ANY_FILE);
        seen.contains(&Word::SHARED)
    }
}

/// The bodies that are not known to have stayed idle.
pub(super) fn bodies_outside(sections: &[Section], idle: &[Idle]) -> Vec<u32> {
    let mut is_idle = vec![false; sections.len()];
    let mut bodies = Vec::new();
    for (index, body) in sections.iter().enumerate().filter(|(_, it)| it.kind == SectionKind::Body) {
        // The stretch must begin in the function's head: one that begins in its body is that of a function within.
        let stretch = idle[..idle.partition_point(|it| it.first < body.start)].last();
        is_idle[index] =
            is_idle[body.parent as usize] || stretch.is_some_and(|it| body.start <= it.last && body.end <= it.until);
        bodies.extend((!is_idle[index]).then_some(index as u32));
    }
    bodies
}
