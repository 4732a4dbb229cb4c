//! Seeded property tests of the graph, against naive reachability.

use std::collections::{BTreeMap, BTreeSet};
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

    fn identity(&self) -> Option<Digest> {
        Some(Digest::of("imports"))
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
    let analysis = Analysis { hashes, facts: Arc::new(facts), places: Places::default() };
    sources.set(db, (&file(node), 0, hash), Arc::new(analysis.gist()), Some(analysis));
}

struct Empty;

impl Archive for Empty {
    fn analysis(&self, _: &FilePath, _: usize, _: Digest) -> Option<Analysis> {
        None
    }
}

fn workspace(edges: &[Vec<u32>], without: Option<u32>) -> (Database, Sources, Arc<ByName>) {
    let mut db = Database::default();
    let (mut sources, resolver) = (Sources::new(&db, Arc::new(Empty)), Arc::new(ByName::default()));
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
fn links_are_taken_over_only_while_no_facts_have_changed() {
    let edges = [vec![], vec![0], vec![1]];
    let (db, sources, _) = workspace(&edges, None);
    sources.impact(&db, &[file(0)]);
    let left = sources.new_edges(&db).unwrap();

    let (mut db, mut sources, resolver) = workspace(&edges, None);
    sources.set_earlier_edges(&mut db, left);
    set(&mut sources, &mut db, 1, &[0], "a body changes");
    assert_eq!((sources.impact(&db, &[file(0)]).files().len(), resolver.calls.load(Ordering::Relaxed)), (3, 0));
    assert!(sources.new_edges(&db).is_none());
    set(&mut sources, &mut db, 2, &[], "an import goes");
    assert_eq!(sources.impact(&db, &[file(0)]).files().len(), 2);
    assert!(sources.new_edges(&db).is_some());
}

#[test]
fn a_file_whose_details_are_lost_counts_as_its_bytes_until_it_is_set_again() {
    let (mut db, mut sources, _) = workspace(&[vec![]], None);
    let (gist, content) = (sources.gist(&file(0)).unwrap().clone(), Digest::of("bytes"));
    sources.set(&mut db, (&file(0), 0, content), gist.clone(), None);
    assert!(sources.is_current(&file(0), content));
    assert_eq!(sources.hashes(&file(0)), Some(&Hashes::undivided(content, content)));
    assert!(!sources.is_current(&file(0), content));
    sources.set(&mut db, (&file(0), 0, content), gist, None);
    assert!(sources.is_current(&file(0), content));
}

#[test]
fn a_dep_hash_follows_the_far_end_of_a_long_chain_in_each_view() {
    let (mut footprints, disk, editor) = (Footprints::default(), View::SAVED, View::unused());
    let mut top = Vec::new();
    for node in 0..20_000 {
        let part = Part::new(vec![InputKey::Bytes(file(node))], top);
        footprints.set_input(&part.inputs[0], Digest::of("saved"));
        top = vec![part.id()];
        footprints.add(top[0], &part);
    }
    let key = InputKey::Bytes(file(0));
    let saved = footprints.dep_hash(disk, &top[0]).unwrap();

    footprints.set_overrides(editor, vec![(key.clone(), Digest::of("edited"))]);
    let edited = footprints.dep_hash(editor, &top[0]).unwrap();
    assert_ne!(edited, saved);
    assert_eq!(footprints.dep_hash(disk, &top[0]), Some(saved));

    footprints.set_input(&key, Digest::of("edited"));
    assert_eq!(footprints.dep_hash(disk, &top[0]), Some(edited));
    footprints.set_input(&key, Digest::of("saved"));
    assert_eq!(footprints.dep_hash(disk, &top[0]), Some(saved));
}

type Prints = BTreeMap<InputKey, Digest>;

fn hash_afresh(parts: &BTreeMap<Digest, Part>, prints: &Prints, id: &Digest) -> Digest {
    let own = parts[id].inputs.iter().map(|key| prints[key]);
    Digest::of_value(&own.chain(parts[id].parts.iter().map(|it| hash_afresh(parts, prints, it))).collect::<Vec<_>>())
}

#[test]
fn dep_hashes_holders_and_sketches_agree_with_a_fresh_walk_after_any_steps() {
    let mut random = fastrand::Rng::with_seed(13);
    for _ in 0..60 {
        let (mut footprints, editor) = (Footprints::default(), View::unused());
        let (mut parts, mut saved, mut unsaved) = (BTreeMap::new(), Prints::new(), Prints::new());
        let keys: Vec<InputKey> = (0..8).map(|node| InputKey::Bytes(file(node))).collect();
        for key in &keys {
            footprints.set_input(key, *saved.entry(key.clone()).or_default());
        }
        for _ in 0..60 {
            let (key, print) = (keys[random.usize(..keys.len())].clone(), Digest::of([random.u8(..3)]));
            match random.u8(..4) {
                0 if parts.len() < 12 => {
                    let part = Part::new(vec![key.clone()], random.choose_multiple(parts.keys().copied(), 2));
                    footprints.add(part.id(), &part);
                    parts.insert(part.id(), part);
                }
                1 => {
                    footprints.set_input(&key, print);
                    saved.insert(key.clone(), print);
                }
                2 => {
                    unsaved = Prints::from([(key.clone(), print)]);
                    unsaved.retain(|key, print| saved[key] != *print);
                    footprints.set_overrides(editor, unsaved.clone().into_iter().collect());
                }
                _ => {}
            }
            let Some(id) = random.choice(parts.keys()) else { continue };
            let in_editor: Prints = saved.clone().into_iter().chain(unsaved.clone()).collect();
            let (view, prints) = if random.bool() { (editor, &in_editor) } else { (View::SAVED, &saved) };
            assert_eq!(footprints.dep_hash(view, id), Some(hash_afresh(&parts, prints, id)));

            let other: Prints = saved.clone().into_iter().chain([(key.clone(), Digest::of("other"))]).collect();
            let holds = |id: &&Digest| hash_afresh(&parts, &other, id) != hash_afresh(&parts, &saved, id);
            let expected: BTreeSet<&Digest> = parts.keys().filter(holds).collect();
            let (holders, sketch) = (footprints.holders([&key].into_iter()), footprints.sketch(parts.keys()));
            assert_eq!(footprints.ids_of(&holders).collect::<BTreeSet<_>>(), expected);
            assert_eq!(sketch.near(&[key.path().unwrap().clone()]).collect::<BTreeSet<_>>(), expected);
        }
    }
}
