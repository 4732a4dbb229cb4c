//! Seeded property tests of the graph, against naive reachability.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::model::{Digest, FilePath, InputKey, Part};
use crate::syntax::{Analysis, Facts, Hashes, Places, Reference, Scope};

fn random_edges(random: &mut fastrand::Rng) -> Vec<Vec<u32>> {
    let size = random.u32(1..25);
    (0..size).map(|_| (0..random.u32(0..3)).map(|_| random.u32(0..size)).collect()).collect()
}

fn reachable(edges: &[Vec<u32>], from: u32) -> BTreeSet<u32> {
    let (mut seen, mut pending) = (BTreeSet::from([from]), vec![from]);
    while let Some(node) = pending.pop() {
        pending.extend(edges[node as usize].iter().filter(|&&next| seen.insert(next)));
    }
    seen
}

#[test]
fn components_are_the_cycles_in_dependency_order() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let edges = random_edges(&mut random);
        let components = components(&edges);
        let place = |node| components.iter().position(|component| component.contains(&node)).unwrap();
        assert_eq!(components.iter().map(Vec::len).sum::<usize>(), edges.len());
        for a in 0..edges.len() as u32 {
            for b in reachable(&edges, a) {
                assert!(place(b) <= place(a));
                assert_eq!(place(b) == place(a), reachable(&edges, b).contains(&a));
            }
        }
    }
}

/// Takes each variable that a file reads as the name of a file that it imports.
#[derive(Debug, Default)]
struct ByName {
    calls: AtomicUsize,
}

impl Resolver for ByName {
    fn links(&self, files: &dyn Files, _: &FilePath, facts: &Facts) -> Vec<Link> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        let names = facts.scopes[0].references.iter().filter_map(|reference| match reference {
            Reference::Variable(name) if files.is_file(name) => Some(name.as_str()),
            _ => None,
        });
        names.map(|name| Link { from: 0, to: name.into(), to_scope: 0, via: Via::Import }).collect()
    }

    fn name(&self) -> &'static str {
        "imports"
    }
}

fn file(node: u32) -> FilePath {
    format!("f{node}").into()
}

fn set(sources: &mut Sources, db: &mut Database, node: u32, imports: &[u32], text: &str) {
    let references = imports.iter().map(|&to| Reference::Variable(file(to).to_string())).collect();
    let facts = Facts { scopes: vec![Scope { references, ..Scope::default() }], ..Facts::default() };
    let hash = Digest::of(text);
    let hashes = Hashes::undivided(hash, hash);
    sources.set(db, &file(node), 0, hash, Analysis { hashes, facts: Arc::new(facts), places: Places::default() });
}

fn workspace(edges: &[Vec<u32>], without: Option<u32>) -> (Database, Sources, Arc<ByName>) {
    let mut db = Database::default();
    let (mut sources, resolver) = (Sources::new(&db), Arc::new(ByName::default()));
    let nodes = (0..edges.len() as u32).filter(|&node| Some(node) != without);
    nodes.clone().for_each(|node| set(&mut sources, &mut db, node, &edges[node as usize], ""));
    sources.set_files(&mut db, &nodes.map(file).collect());
    sources.set_resolvers(&mut db, vec![resolver.clone()]);
    (db, sources, resolver)
}

#[test]
fn a_change_or_a_deletion_reaches_exactly_the_importers_by_real_chains() {
    let mut random = fastrand::Rng::with_seed(11);
    for round in 0..200 {
        let edges = random_edges(&mut random);
        let changed = random.u32(0..edges.len() as u32);
        let deleted = (round % 2 == 0).then_some(changed);
        let (db, sources, _) = workspace(&edges, deleted);
        let impact = sources.impact(&db, &[file(changed)]);
        for node in (0..edges.len() as u32).filter(|&node| Some(node) != deleted) {
            let found = impact.find(&file(node), None);
            assert_eq!(found.is_some(), reachable(&edges, node).contains(&changed));
            let Some((chain, _)) = found.map(|found| impact.chain(found)) else { continue };
            let chain: Vec<u32> = chain.iter().map(|path| path[1..].parse().unwrap()).collect();
            assert_eq!((chain[0], chain[chain.len() - 1]), (changed, node));
            assert!(chain.windows(2).all(|pair| edges[pair[1] as usize].contains(&pair[0])));
        }
    }
}

#[test]
fn only_a_file_with_new_facts_is_resolved_again() {
    let (mut db, mut sources, resolver) = workspace(&[vec![], vec![0], vec![1]], None);
    let mut after = |node, imports: &[u32], text| {
        set(&mut sources, &mut db, node, imports, text);
        (sources.impact(&db, &[file(0)]).files().len(), resolver.calls.swap(0, Ordering::Relaxed))
    };
    assert_eq!(after(1, &[0], "first"), (3, 3));
    assert_eq!(after(1, &[0], "a body changes"), (3, 0));
    assert_eq!(after(2, &[], "an import goes"), (2, 1));
}

#[test]
fn a_dep_hash_follows_the_far_end_of_a_long_chain_in_each_view() {
    let mut db = Database::default();
    let (mut footprints, disk, editor) = (Footprints::default(), Footprints::new_view(&db), Footprints::new_view(&db));
    let mut top = Vec::new();
    for node in 0..20_000 {
        let part = Part::new(vec![InputKey::Bytes(file(node))], top);
        footprints.set_input(&mut db, &part.inputs[0], Digest::of("saved"));
        top = vec![part.id()];
        footprints.add(&db, top[0], Arc::new(part));
    }
    let key = InputKey::Bytes(file(0));
    let saved = footprints.dep_hash(&db, disk, &top[0]).unwrap();

    footprints.set_overrides(&mut db, editor, vec![(key.clone(), Digest::of("edited"))]);
    let edited = footprints.dep_hash(&db, editor, &top[0]).unwrap();
    assert_ne!(edited, saved);
    assert_eq!(footprints.dep_hash(&db, disk, &top[0]), Some(saved));

    footprints.set_input(&mut db, &key, Digest::of("edited"));
    assert_eq!(footprints.dep_hash(&db, disk, &top[0]), Some(edited));
    footprints.set_input(&mut db, &key, Digest::of("saved"));
    assert_eq!(footprints.dep_hash(&db, disk, &top[0]), Some(saved));
}
