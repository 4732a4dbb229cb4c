//! The places, on the way from a symbol to its tests, where the source does not say who calls what.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::calls::{Network, Point, Wave};
use crate::model::{BlindSpot, Effect, FilePath};
use crate::syntax::symbols::{Blindness, Kind};
use crate::syntax::{Role, Unknown};
use crate::workspace::state::State;

const OBSERVE: &str = "a run of the tests lets tctx add those that go this way";
const INSPECT: &str = "also run the tests that go this way";

/// The definitions that call something by a computed name.
pub struct Sites {
    all: Vec<Point>,
    /// The classes of the methods on the way.
    classes: Vec<Point>,
    /// Those of `all` that some test reaches along with one of the classes.
    near: FxHashSet<Point>,
}

impl Sites {
    pub fn note(&mut self, wave: &Wave) {
        let holders = self.classes.iter().fold(0, |all, &class| all | wave.at(class));
        self.near.extend(self.all.iter().filter(|&&site| wave.at(site) & holders != 0));
    }
}

impl State {
    pub(super) fn dispatch_sites(&self, network: &Network, callers: &[Point]) -> Sites {
        let of_file = |file: &FilePath| {
            let blind = self.sources.places(file).into_iter().flat_map(|places| &places.symbols.blind);
            blind
                .filter(|it| it.kind == Blindness::Dispatch)
                .filter_map(|it| network.point(file, it.definition))
                .collect::<Vec<_>>()
        };
        let classes = callers.iter().flat_map(|&point| network.classes_of(point)).collect();
        Sites { all: self.disk.files().iter().flat_map(of_file).collect(), classes, near: Default::default() }
    }

    /// The targets and their callers. `taken` has the points by which some test gets to one.
    pub(super) fn callers(
        &self,
        network: &Network,
        homes: &[FilePath],
        targets: &[Point],
        taken: &FxHashSet<Point>,
    ) -> Vec<Point> {
        let impact = self.sources.impact(&self.db, homes);
        let dependents: FxHashSet<&FilePath> = impact.files().into_iter().collect();
        let sees = |point| network.place(point).is_some_and(|(file, _)| dependents.contains(file));
        network.callers(targets, |point| taken.contains(&point) || sees(point))
    }

    pub(super) fn blind_places(&self, network: &Network, callers: &[Point], sites: &Sites) -> BTreeSet<BlindSpot> {
        let mut on_the_way: FxHashMap<&FilePath, FxHashSet<u32>> = FxHashMap::default();
        let mut names = FxHashSet::default();
        // Those with a caller that other code may use, unlike a test or a fixture.
        let mut libraries = FxHashSet::default();
        for (file, index) in callers.iter().filter_map(|&point| network.place(point)) {
            on_the_way.entry(file).or_default().insert(*index);
            let Some((facts, places)) = self.sources.facts(file).zip(self.sources.places(file)) else { continue };
            let Some(definition) = places.symbols.names.definitions.get(*index as usize) else { continue };
            let role = definition.scope.and_then(|scope| Some(facts.scopes.get(scope as usize)?.role));
            libraries.extend((!matches!(role, Some(Role::Test | Role::Suite | Role::Fixture { .. }))).then_some(file));
            names.insert(&*definition.name);
        }
        let impact = self.sources.impact(&self.db, &[]);
        let users: FxHashSet<FilePath> =
            libraries.iter().flat_map(|file| impact.direct_dependents(file)).map(|(file, _)| file).collect();

        let mut spots = BTreeSet::new();
        for file in self.disk.files() {
            let Some(places) = self.sources.places(file) else { continue };
            let (symbols, own) = (&places.symbols, on_the_way.get(file));
            let is_observed = !places.sections.is_empty() && places.declarations.is_none();
            let advice = if is_observed { OBSERVE } else { INSPECT };
            let is_near = libraries.contains(file) || users.contains(file);
            let is_caller = |index: &u32| own.is_some_and(|own| own.contains(index));
            let mut add = |line: u32, kind: &str, hint: String| {
                spots.insert(BlindSpot::new(file, line + 1, kind, Effect::Unseen, hint));
            };
            let name = |index: u32| self.name_of(&(file.clone(), index));
            let hook = |index| format!("code that does not name `{}` calls it; {advice}", name(index));
            for blind in &symbols.blind {
                let (index, line) = (blind.definition, blind.line);
                let is_site = || {
                    is_near
                        || is_caller(&index)
                        || network.point(file, index).is_some_and(|it| sites.near.contains(&it))
                };
                match &blind.kind {
                    Blindness::Dispatch if is_site() => {
                        add(line, "dynamic-dispatch", format!("what this calls is picked at run time; {advice}"))
                    }
                    Blindness::Text(named) if is_caller(&index) && names.contains(&**named) => {
                        add(line, "string-dispatch", format!("whatever reads this string may call `{named}`; {advice}"))
                    }
                    Blindness::Hook if is_caller(&index) => add(line, "hook", hook(index)),
                    Blindness::Program if is_caller(&index) => {
                        add(line, "entry-point", "a test may start this program; also run those that do".into())
                    }
                    _ => {}
                }
            }
            for &(unknown, line) in places.unknowns.iter().filter(|_| is_near) {
                if unknown == Unknown::Import {
                    add(line, "computed-import", format!("which module this loads is picked at run time; {advice}"));
                }
            }
            if places.unknowns.iter().any(|(unknown, _)| *unknown == Unknown::Unparsed) {
                add(0, "unparsed-file", "tctx could not parse it, so it may call anything; run its tests too".into());
            }
            let registered = own.map(|_| self.sources.calls(&self.db, file).registered.clone()).unwrap_or_default();
            for index in registered.into_iter().filter(is_caller) {
                add(symbols.spans[index as usize].first_line, "hook", hook(index));
            }
            // Only a framework has a use for a table of functions that no code names.
            for &index in own.into_iter().flatten() {
                let is_value = symbols.names.definitions.get(index as usize).is_some_and(|it| it.kind == Kind::Value);
                let is_text = || symbols.blind.iter().any(|it| it.definition == index);
                let point = network.point(file, index).filter(|_| is_value && !is_text());
                if point.is_some_and(|it| !network.is_named(it) && it != callers[0]) {
                    let hint = format!("no code names `{}`, but a framework may read it; {advice}", name(index));
                    add(symbols.spans[index as usize].name_line, "hook", hint);
                }
            }
        }
        spots
    }
}
