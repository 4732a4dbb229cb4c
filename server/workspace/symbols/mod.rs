//! The tests that reach a symbol: by the calls that the source shows, and by what earlier runs observed.

mod blind;
mod coverage;
mod footprints;
mod naming;
mod roster;

use std::collections::{BTreeMap, BTreeSet};

pub use coverage::{Coverage, Standing};
pub use naming::is_symbol;
use rustc_hash::FxHashSet;

use self::footprints::Search;
use self::naming::Symbol;
use self::roster::Member;
use super::affected::{Reach, ReachedFile};
use super::cache::Binding;
use super::state::State;
use crate::graph::calls::{Network, Point, members};
use crate::model::{Context, FilePath, Result, TestId};
use crate::protocol::{AffectedTest, Route, SymbolReport};

#[derive(Default)]
pub struct SymbolReach {
    pub reach: Reach,
    pub symbols: Vec<SymbolReport>,
    /// The files with code that calls one of the symbols, at any remove.
    pub callers: BTreeSet<FilePath>,
}

/// How one test comes to one symbol.
struct Way {
    route: Route,
    symbol: usize,
    /// From the symbol to the test. Empty if only a run has shown it.
    points: Vec<Point>,
    is_observed: bool,
}

impl State {
    pub fn reach_symbols(
        &mut self,
        bindings: &[Binding],
        context: &Context,
        texts: &[String],
        with_mocks: bool,
    ) -> Result<SymbolReach> {
        let symbols: Vec<Symbol> = texts.iter().map(|text| self.symbol(context, text)).collect::<Result<_>>()?;
        let homes: BTreeSet<FilePath> =
            symbols.iter().flat_map(|it| &it.places).map(|(file, _)| file.clone()).collect();
        let homes: Vec<FilePath> = homes.into_iter().collect();
        let roster = self.roster(bindings, &homes, |_, _| true);
        let starts = self.starts(bindings, &roster.iter().collect::<Vec<_>>());

        let sources = self.disk.files().iter().filter(|file| self.sources.facts(file).is_some());
        let network = self.sources.network(&self.db, sources.chain(starts.iter().flatten().map(|(file, _)| file)));
        let targets: Vec<Vec<Point>> = symbols.iter().map(|symbol| network.points(&symbol.places)).collect();
        let starts: Vec<Vec<Point>> = starts.iter().map(|start| network.points(start)).collect();
        let callers = self.callers(&network, &homes, &targets.concat(), &FxHashSet::default());
        let mut sites = self.dispatch_sites(&network, &callers);
        let mut ways: Vec<Vec<Way>> = roster.iter().map(|_| Vec::new()).collect();
        network.spread(&starts, true, |wave| {
            for (symbol, targets) in targets.iter().enumerate() {
                let arrivals = wave.arrivals(targets);
                let routes = [
                    (Route::Call, arrivals.by_call),
                    (Route::Import, arrivals.by_import),
                    (Route::Mock, arrivals.by_mock),
                ];
                for (route, bit) in
                    routes.into_iter().flat_map(|(route, mask)| members(mask).map(move |it| (route, it)))
                {
                    let points = wave.way(bit, targets, &arrivals);
                    ways[wave.first + bit].push(Way { route, symbol, points, is_observed: false });
                }
            }
            sites.note(wave);
        });
        self.add_observed(&symbols, &roster, &mut ways);
        ways.iter_mut().for_each(|ways| ways.retain(|way| with_mocks || way.route != Route::Mock));

        let taken: FxHashSet<Point> = ways.iter().flatten().flat_map(|way| way.points.iter().copied()).collect();
        let callers = self.callers(&network, &homes, &targets.concat(), &taken);
        let report = |(index, symbol): (usize, &Symbol)| SymbolReport {
            name: symbol.name.clone(),
            file: symbol.places[0].0.clone(),
            line: symbol.line,
            tests: ways.iter().flatten().filter(|way| way.symbol == index).count(),
        };
        let files = self.reached_files(&network, &symbols, &roster, &ways);
        Ok(SymbolReach {
            reach: Reach { files, blind_spots: self.blind_places(&network, &callers, &sites), dependents: Vec::new() },
            symbols: symbols.iter().enumerate().map(report).collect(),
            callers: callers.iter().filter_map(|&point| Some(network.place(point)?.0.clone())).collect(),
        })
    }

    /// A test that was seen to run a symbol calls it, whatever it mocks.
    fn add_observed(&self, symbols: &[Symbol], roster: &[Member], ways: &mut [Vec<Way>]) {
        let keys = symbols.iter().map(|symbol| symbol.places.iter().flat_map(|it| self.observable_keys(it)).collect());
        let mut search = Search::new(keys.collect());
        for (member, ways) in roster.iter().zip(ways) {
            let Some(result) = &member.result else { continue };
            for symbol in search.find(self, &result.seal.footprint).ones() {
                match ways.iter_mut().find(|way| way.symbol == symbol) {
                    Some(way) if way.route != Route::Mock => way.is_observed = true,
                    _ => {
                        ways.retain(|way| way.symbol != symbol);
                        ways.push(Way { route: Route::Call, symbol, points: Vec::new(), is_observed: true });
                    }
                }
            }
        }
    }

    fn reached_files(
        &self,
        network: &Network,
        symbols: &[Symbol],
        roster: &[Member],
        ways: &[Vec<Way>],
    ) -> Vec<ReachedFile> {
        let (mut files, mut names) = (BTreeMap::new(), BTreeMap::new());
        for (member, ways) in roster.iter().zip(ways) {
            let Some(way) = ways.iter().min_by_key(|way| way.route) else { continue };
            let (unit, file, name) = (member.unit, member.file.clone(), member.test.name.clone());
            let new = || ReachedFile { unit, file: file.clone(), tests: Vec::new(), is_whole: false };
            let reached = files.entry((unit, file.clone())).or_insert_with(new);
            if name.is_empty() {
                reached.is_whole = true;
                continue;
            }
            let places = way.points.iter().filter_map(|&point| network.place(point));
            let first = way.points.is_empty().then(|| &symbols[way.symbol].places[0]);
            let mut chain: Vec<FilePath> = first.into_iter().chain(places.clone()).map(|it| it.0.clone()).collect();
            chain.push(file.clone());
            chain.dedup();
            let named = places.filter(|(other, _)| *other != file || chain.len() == 1);
            let calls = named.map(|place| names.entry(place).or_insert_with(|| self.name_of(place)).clone());
            let mut calls: Vec<String> = calls.collect();
            calls.dedup();
            let (id, via, observed) = (TestId::format(&file, &name), way.route, way.is_observed);
            reached.tests.push(AffectedTest { id, file, name, via, chain, calls, observed });
        }
        files.into_values().collect()
    }
}
