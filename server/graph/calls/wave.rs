//! Walks a network from many starts at once, with a bit for each.
//!
//! No types are known, so a start reaches a method if it reaches the method's class and also a member of that name. Such
//! a rule needs to know who has got where, which a walk back from the method could not tell.

use std::collections::VecDeque;

use super::Step;
use super::network::{Arrow, Network, Point};

type Mask = u128;

#[derive(Clone, Copy, Default)]
struct Presence {
    /// The starts that use the point.
    uses: Mask,
    /// Those, and the starts that only load a file which calls it.
    runs: Mask,
    /// `runs`, as it was before any import was followed.
    calls: Mask,
    starts: Mask,
    is_queued: bool,
}

/// How far some of the starts get.
pub struct Wave<'a> {
    network: &'a Network,
    /// The index of the start that has the lowest bit.
    pub first: usize,
    points: Vec<Presence>,
    touched: Vec<Point>,
    queue: VecDeque<Point>,
    /// For each point, who came to it from where. Empty unless the ways are wanted.
    trail: Vec<Vec<(Mask, Point)>>,
}

/// The starts that reach some points. None is in more than one of these.
#[derive(Clone, Copy, Default)]
pub struct Arrivals {
    pub by_call: Mask,
    pub by_import: Mask,
    pub by_mock: Mask,
}

/// The positions of a mask's bits.
pub fn members(mask: Mask) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|rest| *rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

impl Network {
    /// Each start is the points that it begins at.
    pub fn spread(&self, starts: &[Vec<Point>], keeps_ways: bool, mut visit: impl FnMut(&Wave)) {
        let (points, trail) = (vec![Presence::default(); self.size()], vec![Vec::new(); self.size()]);
        let trail = if keeps_ways { trail } else { Vec::new() };
        let mut wave = Wave { network: self, first: 0, points, touched: Vec::new(), queue: VecDeque::new(), trail };
        for batch in starts.chunks(Mask::BITS as usize) {
            for (bit, point) in batch.iter().enumerate().flat_map(|(bit, it)| it.iter().map(move |it| (1 << bit, *it)))
            {
                wave.arrive(point, bit, bit, point);
                wave.points[point as usize].starts |= bit;
            }
            wave.settle(false);
            for &point in &wave.touched {
                let presence = &mut wave.points[point as usize];
                (presence.calls, presence.is_queued) = (presence.runs, true);
            }
            wave.queue.extend(&wave.touched);
            wave.settle(true);
            visit(&wave);
            for point in wave.touched.drain(..) {
                wave.points[point as usize] = Presence::default();
                wave.trail.get_mut(point as usize).into_iter().for_each(Vec::clear);
            }
            wave.first += batch.len();
        }
    }
}

impl Wave<'_> {
    fn settle(&mut self, follows_imports: bool) {
        while let Some(point) = self.queue.pop_front() {
            self.points[point as usize].is_queued = false;
            for arrow in self.network.outgoing(point) {
                if follows_imports || !matches!(arrow.step, Step::Import | Step::Loading) {
                    let (uses, runs) = self.flow(arrow);
                    // A method is called by whoever names it, and not by its class.
                    let from = if self.network.place(arrow.gate).is_none() { arrow.gate } else { point };
                    self.arrive(arrow.to, uses, runs, from);
                }
            }
        }
    }

    fn flow(&self, arrow: &Arrow) -> (Mask, Mask) {
        let (from, gate) = (&self.points[arrow.from as usize], &self.points[arrow.gate as usize]);
        match arrow.step {
            Step::Now => (from.uses, from.runs),
            Step::Later => (from.uses, from.uses),
            Step::Loading => (0, from.runs),
            Step::Import => (from.runs, from.runs),
            Step::Method(_) => (from.uses & gate.uses, from.runs & gate.runs),
            Step::Mock => (0, 0),
        }
    }

    fn arrive(&mut self, point: Point, uses: Mask, runs: Mask, from: Point) {
        let presence = &mut self.points[point as usize];
        let newcomers = runs & !presence.runs;
        if newcomers | (uses & !presence.uses) == 0 {
            return;
        }
        self.touched.extend((presence.runs == 0).then_some(point));
        (presence.uses, presence.runs) = (presence.uses | uses, presence.runs | runs);
        self.queue.extend((!std::mem::replace(&mut presence.is_queued, true)).then_some(point));
        if let Some(trail) = self.trail.get_mut(point as usize).filter(|_| newcomers != 0) {
            trail.push((newcomers, from));
        }
    }

    pub fn at(&self, point: Point) -> Mask {
        self.points[point as usize].runs
    }

    /// `targets` are sorted.
    pub fn arrivals(&self, targets: &[Point]) -> Arrivals {
        let presences = || targets.iter().map(|&point| &self.points[point as usize]);
        let (runs, calls) = presences().fold((0, 0), |(runs, calls), it| (runs | it.runs, calls | it.calls));
        let mocks: Vec<_> = self.mocks(targets).filter(|(_, mask)| *mask != 0).collect();
        let mocked = mocks.iter().fold(0, |all, (_, mask)| all | mask);
        let mut real = runs & !mocked;
        if runs & mocked != 0 {
            // A start that mocks the symbol still runs it by any way that the mock does not lie on.
            let entries = targets.iter().flat_map(|&point| self.network.incoming(point));
            for arrow in entries.filter(|it| it.step != Step::Import && targets.binary_search(&it.from).is_err()) {
                let covering = mocks.iter().filter(|(mock, _)| mock.through == arrow.through);
                real |= covering.fold(self.flow(arrow).1, |flow, (_, mask)| flow & !mask);
            }
            real |= presences().fold(0, |all, it| all | it.starts);
        }
        let by_call = real & calls;
        Arrivals { by_call, by_import: real & !by_call, by_mock: mocked & !real }
    }

    /// Each mock of these points, with the starts that set it up.
    fn mocks<'s>(&'s self, targets: &'s [Point]) -> impl Iterator<Item = (&'s Arrow, Mask)> {
        let of = |point| self.network.incoming(point).filter(|arrow| arrow.step == Step::Mock);
        let direct = targets.iter().flat_map(move |&point| of(point)).map(|mock| (mock, self.at(mock.from)));
        let named = targets.iter().flat_map(|&point| self.network.incoming(point));
        let named = named.filter(|arrow| self.network.place(arrow.from).is_none());
        direct.chain(named.flat_map(move |it| of(it.from).map(|mock| (mock, self.at(mock.from) & self.at(it.gate)))))
    }

    /// The points from one of the targets back to a start, which must have reached or mocked one.
    pub fn way(&self, bit: usize, targets: &[Point], arrivals: &Arrivals) -> Vec<Point> {
        let has = |mask: Mask| mask >> bit & 1 == 1;
        let is_end = |point: &Point| match has(arrivals.by_call) {
            true => has(self.points[*point as usize].calls),
            false => has(self.at(*point)),
        };
        let mut way: Vec<Point> = match self.mocks(targets).find(|(_, mask)| has(*mask & arrivals.by_mock)) {
            Some((mock, _)) => vec![self.network.place(mock.to).map_or(targets[0], |_| mock.to), mock.from],
            None => targets.iter().copied().find(is_end).into_iter().collect(),
        };
        while let Some(&point) = way.last()
            && let Some(&(_, from)) = self.trail[point as usize].iter().find(|(mask, _)| has(*mask))
            && from != point
        {
            way.push(from);
        }
        way
    }
}
