//! The calls of some files and of all that they lead to, packed as integers. It borrows nothing from the database.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Calls, End, Place, Step};
use crate::model::FilePath;
use crate::syntax::Word;

/// A definition, or the name of a member.
pub type Point = u32;

#[derive(Clone, Copy)]
pub(super) struct Arrow {
    pub from: Point,
    pub to: Point,
    pub step: Step,
    /// For `Step::Method`: the other of the two points that are both needed.
    pub gate: Point,
    /// As `Edge::through`, by the file's first point.
    pub through: Option<Point>,
}

#[derive(Default)]
pub struct Network {
    /// The points of each file are consecutive.
    ranges: FxHashMap<FilePath, (Point, u32)>,
    /// Nothing for a member.
    places: Vec<Option<Place>>,
    members: FxHashMap<Word, Point>,
    /// Sorted by where they start.
    arrows: Vec<Arrow>,
    first_arrow: Vec<u32>,
    /// Indices into `arrows`, sorted by where those end.
    incoming: Vec<u32>,
    first_incoming: Vec<u32>,
}

impl Network {
    /// `size` gives the number of a file's definitions.
    pub(in crate::graph) fn new<'a>(
        roots: impl Iterator<Item = &'a FilePath>,
        size: impl Fn(&FilePath) -> usize,
        calls: impl Fn(&FilePath) -> Arc<Calls>,
    ) -> Network {
        let (mut network, mut pending) = (Network::default(), Vec::new());
        let point = |network: &mut Network, pending: &mut Vec<FilePath>, end: &End| {
            let next = network.places.len() as Point;
            match end {
                End::Member(word) => *network.members.entry(*word).or_insert_with(|| {
                    network.places.push(None);
                    next
                }),
                End::Definition((file, index)) => {
                    let (first, count) = network.ranges.get(file).copied().unwrap_or_else(|| {
                        let count = size(file).max(1) as u32;
                        network.places.extend((0..count).map(|index| Some((file.clone(), index))));
                        pending.push(file.clone());
                        *network.ranges.entry(file.clone()).or_insert((next, count))
                    });
                    first + (*index).min(count - 1)
                }
            }
        };
        roots.for_each(|file| _ = point(&mut network, &mut pending, &End::Definition((file.clone(), 0))));
        let mut arrows = Vec::new();
        while let Some(file) = pending.pop() {
            for edge in &calls(&file).edges {
                let mut point = |end: &End| point(&mut network, &mut pending, end);
                let (from, to, step) = (point(&edge.from), point(&edge.to), edge.step);
                let through = edge.through.as_ref().map(|file| point(&End::Definition((file.clone(), 0))));
                let gate = if let Step::Method(word) = step { point(&End::Member(word)) } else { from };
                arrows.push(Arrow { from, to, step, gate, through });
                arrows.extend((gate != from).then_some(Arrow { from: gate, to, step, gate: from, through }));
            }
        }

        arrows.sort_by_key(|arrow| arrow.from);
        network.incoming = (0..arrows.len() as u32).collect();
        network.incoming.sort_by_key(|&index| arrows[index as usize].to);
        network.first_arrow = offsets(network.places.len(), arrows.iter().map(|arrow| arrow.from));
        network.first_incoming = offsets(network.places.len(), arrows.iter().map(|arrow| arrow.to));
        Network { arrows, ..network }
    }

    pub fn size(&self) -> usize {
        self.places.len()
    }

    pub fn point(&self, file: &FilePath, index: u32) -> Option<Point> {
        self.ranges.get(file).filter(|(_, count)| index < *count).map(|(first, _)| first + index)
    }

    /// Sorted, and without the places that the network does not have.
    pub fn points(&self, places: &[Place]) -> Vec<Point> {
        let mut points: Vec<Point> = places.iter().filter_map(|(file, index)| self.point(file, *index)).collect();
        points.sort_unstable();
        points.dedup();
        points
    }

    pub fn place(&self, point: Point) -> Option<&Place> {
        self.places[point as usize].as_ref()
    }

    pub(super) fn outgoing(&self, point: Point) -> &[Arrow] {
        &self.arrows[self.first_arrow[point as usize] as usize..self.first_arrow[point as usize + 1] as usize]
    }

    pub(super) fn incoming(&self, point: Point) -> impl Iterator<Item = &Arrow> {
        let range = self.first_incoming[point as usize] as usize..self.first_incoming[point as usize + 1] as usize;
        self.incoming[range].iter().map(|&index| &self.arrows[index as usize])
    }

    /// The class that a point is a method of.
    pub fn classes_of(&self, point: Point) -> impl Iterator<Item = Point> {
        let methods = self.incoming(point).filter(|arrow| matches!(arrow.step, Step::Method(_)));
        methods.map(|arrow| arrow.from).filter(|&from| self.place(from).is_some())
    }

    pub fn is_named(&self, point: Point) -> bool {
        self.incoming(point).any(|arrow| arrow.step != Step::Mock)
    }

    /// These points and all that call them, at any remove. `may_mean` says whether a member's name at a point may
    /// stand for a method that is among them.
    pub fn callers(&self, points: &[Point], may_mean: impl Fn(Point) -> bool) -> Vec<Point> {
        let (mut found, mut next, mut seen) = (points.to_vec(), 0, vec![false; self.size()]);
        points.iter().for_each(|&point| seen[point as usize] = true);
        let calls = |point| self.incoming(point).filter(|arrow| !matches!(arrow.step, Step::Import | Step::Mock));
        while let Some(&point) = found.get(next) {
            for arrow in calls(point) {
                let callers = match (self.place(arrow.from), arrow.step) {
                    (None, _) => calls(arrow.from).map(|it| it.from).filter(|&it| may_mean(it)).collect(),
                    (_, Step::Method(_)) => Vec::new(),
                    _ => vec![arrow.from],
                };
                found.extend(callers.into_iter().filter(|&it| !std::mem::replace(&mut seen[it as usize], true)));
            }
            next += 1;
        }
        found
    }
}

/// Where each point's entries begin, in a list that is sorted by these keys.
fn offsets(points: usize, keys: impl Iterator<Item = Point>) -> Vec<u32> {
    let mut first = vec![0; points + 1];
    keys.for_each(|key| first[key as usize + 1] += 1);
    (0..points).for_each(|point| first[point + 1] += first[point]);
    first
}
