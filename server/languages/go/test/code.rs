//! The code that each test depends on, as observations.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use tokio_util::sync::CancellationToken;

use super::suite::Suite;
use super::{GoTest, inputs};
use crate::languages::Job;
use crate::languages::go::packages::Packages;
use crate::languages::go::reach::{Calls, Id, Index, Program, Reach};
use crate::model::{Aspect, InputKey, Observation, Result, RunEvent, Scope};
use crate::syntax::declarations::Kind;

/// All that a top-level test of a package can reach. Its subtests share that.
pub fn test_scope(suite: &Suite, name: &str) -> Scope {
    let known = Some(name).filter(|name| suite.reach.tests.contains_key(*name));
    Scope::Shared(format!("test {} {}", suite.package, known.unwrap_or_default()))
}

impl GoTest {
    /// By package. It asks the go command where the installed packages are, unless that is known or does not matter.
    pub(super) async fn reach(
        &self,
        (packages, tested): (&Packages, &[usize]),
        job: &Job<'_>,
        cancel: &CancellationToken,
    ) -> Result<(BTreeMap<usize, Reach>, Vec<RunEvent>)> {
        let toolchain = &self.toolchain;
        let imports: Vec<BTreeSet<&str>> = {
            let index = Index::new(packages);
            tested.iter().map(|&it| Program::new(&index, it).installed_imports()).collect()
        };
        let list = toolchain.command("list", &self.context).args(toolchain.flags.arguments());
        let paths = imports.iter().flatten().copied().filter(|it| *it != "C").collect();
        toolchain.published.learn(paths, list.in_background(job.is_background), cancel).await?;

        let mut arguments = self.config.go.test_args.iter().map(|it| &**it).chain([toolchain.setting("GOFLAGS")]);
        let runs_benchmarks = arguments.any(|it| it.contains("bench"));
        let index = Index::new(packages);
        let mut observer =
            Observer { index: &index, seen: FxHashSet::default(), sets: FxHashSet::default(), events: Vec::new() };
        let mut reaches = BTreeMap::new();
        for (&package, imports) in tested.iter().zip(imports) {
            let program = Program::new(&index, package);
            let reach = program.reach(&Calls::of(&toolchain.published, imports.into_iter()), runs_benchmarks);
            observer.program(package, &program, &reach);
            reaches.insert(package, reach);
        }
        Ok((reaches, observer.events))
    }
}

struct Observer<'i, 'a> {
    index: &'i Index<'a>,
    seen: FxHashSet<Id>,
    sets: FxHashSet<Vec<Id>>,
    events: Vec<RunEvent>,
}

impl Observer<'_, '_> {
    fn observe(&mut self, scope: &Scope, observations: impl IntoIterator<Item = Observation>) {
        self.events.extend(observations.into_iter().map(|it| RunEvent::Observed(scope.clone(), it)));
    }

    fn program(&mut self, package: usize, program: &Program, reach: &Reach) {
        let of_test = |name: &str| Scope::Shared(format!("test {package} {name}"));
        let all = |aspect: Aspect| {
            program.sources().map(move |it| Observation::Input(InputKey::Source(it.path.clone(), aspect.clone())))
        };
        // For a test that the source does not show.
        self.observe(&of_test(""), all(Aspect::Whole));
        let mut common = self.declarations(&reach.common);
        common.extend(reach.is_undivided.then(|| Observation::Uses(of_test(""))));
        let tests = self.index.packages.all[package].active(true).filter(|_| reach.is_watched);
        common.extend(tests.map(|it| Observation::Input(InputKey::Source(it.path.clone(), Aspect::Outline))));
        self.observe(&inputs::scope_of(&self.index.packages.all[package], true), common);
        let own = |name: &String| Scope::Shared(format!("code {package} {name}"));
        for (name, starts) in &reach.tests {
            let code = self.declarations(starts);
            self.observe(&own(name), code);
            self.observe(&of_test(name), [Observation::Uses(own(name))]);
        }
        // The outlines change whenever a test may have come to share state. A writer then runs, and its readers with it
        // unless their results show the same company.
        let outlines = Scope::Shared(format!("outlines {package}"));
        self.observe(&outlines, all(Aspect::Outline));
        for (number, group) in reach.groups.iter().enumerate() {
            let [writers, members] = ["writers", "members"].map(|it| Scope::Shared(format!("{it} {package} {number}")));
            self.observe(&writers, group.writers.iter().map(own).map(Observation::Uses));
            self.observe(&members, group.members().map(own).chain([outlines.clone()]).map(Observation::Uses));
            for name in &group.writers {
                self.observe(&of_test(name), [Observation::Uses(members.clone())]);
            }
            for (name, &company) in &group.readers {
                let company = Observation::Input(InputKey::Company(company));
                self.observe(&of_test(name), [Observation::Uses(writers.clone()), company]);
            }
        }
    }

    /// Many tests reach the same methods of a type, so each such set is a scope.
    fn declarations(&mut self, starts: &[Id]) -> Vec<Observation> {
        let (index, mut pending) = (self.index, starts.to_vec());
        let scope = |ids: &[Id]| Scope::Shared(format!("declarations {ids:?}"));
        let uses = |ids: &[Id]| ids.iter().map(|&it| Observation::Uses(scope(&[it]))).collect::<Vec<_>>();
        let mut sets: BTreeMap<_, BTreeSet<Id>> = BTreeMap::new();
        for &id in starts {
            let node = &index.nodes[id];
            let owner = if let Kind::Method(owner) = &node.declaration.kind { &**owner } else { "" };
            sets.entry((node.package, owner)).or_default().insert(id);
        }
        let sets: Vec<Vec<Id>> = sets.into_values().map(Vec::from_iter).collect();
        for set in &sets {
            if set.len() > 1 && self.sets.insert(set.clone()) {
                self.observe(&scope(set), uses(set));
            }
        }
        while let Some(id) = pending.pop() {
            if self.seen.insert(id) {
                let (node, links) = (&index.nodes[id], &index.links(id).uses);
                let key = |name: &String| InputKey::Source(node.source.path.clone(), Aspect::Body(name.clone()));
                let own = node.declaration.body.iter().map(key).map(Observation::Input);
                self.observe(&scope(&[id]), own.chain(uses(links)));
                pending.extend(links);
            }
        }
        sets.iter().map(|set| Observation::Uses(scope(set))).collect()
    }
}
