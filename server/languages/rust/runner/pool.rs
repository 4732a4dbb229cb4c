//! Shares the cores among test processes, and remembers which of them ran at the same time.

use std::collections::BTreeSet;

use tokio::sync::{Mutex, watch};

use crate::languages::traces::{AccessKind, Trace};

pub struct Pool {
    pub threads: usize,
    /// Fair, so processes start in the order in which they ask.
    turn: Mutex<()>,
    processes: watch::Sender<Processes>,
}

#[derive(Default)]
struct Processes {
    all: Vec<Process>,
    /// Indices into `all`.
    running: BTreeSet<usize>,
}

#[derive(Default)]
struct Process {
    /// The threads that it keeps busy.
    load: usize,
    company: Vec<usize>,
    marks: Marks,
}

/// What a process did that another could notice.
#[derive(Clone, Default)]
pub struct Marks {
    read: BTreeSet<String>,
    /// The paths that it wrote, and the services that it used.
    changed: BTreeSet<String>,
}

/// A running process's share.
pub struct Seat<'a> {
    pool: &'a Pool,
    pub number: usize,
    is_alone: bool,
}

impl Pool {
    pub fn new(threads: usize) -> Pool {
        Pool { threads, turn: Mutex::default(), processes: watch::Sender::default() }
    }

    /// A process starts as soon as one thread is free, with all the threads that libtest would have.
    pub async fn seat(&self, tests: usize, is_alone: bool) -> Seat<'_> {
        let _turn = self.turn.lock().await;
        let limit = if is_alone { 1 } else { self.threads };
        let has_room = |it: &Processes| it.running.iter().map(|&other| it.all[other].load).sum::<usize>() < limit;
        drop(self.processes.subscribe().wait_for(has_room).await);
        let mut number = 0;
        self.processes.send_modify(|Processes { all, running }| {
            number = all.len();
            running.iter().for_each(|&other| all[other].company.push(number));
            all.push(Process { company: running.iter().copied().collect(), ..Process::default() });
            running.insert(number);
        });
        let seat = Seat { pool: self, number, is_alone };
        seat.set_unfinished(tests);
        seat
    }

    pub fn had_company(&self, number: usize) -> bool {
        !self.processes.borrow().all[number].company.is_empty()
    }

    /// Whether a process that has ended shared a file or a service with one beside it. It waits for those to end.
    pub async fn clashed(&self, number: usize) -> bool {
        let mut processes = self.processes.subscribe();
        let have_ended = |it: &Processes| it.all[number].company.iter().all(|other| !it.running.contains(other));
        let Ok(processes) = processes.wait_for(have_ended).await else { return false };
        let Process { company, marks: own, .. } = &processes.all[number];
        let meets = |other: &Marks| {
            !other.changed.is_disjoint(&own.changed)
                || !other.changed.is_disjoint(&own.read)
                || other
                    .changed
                    .iter()
                    .filter_map(|path| path.rsplit_once('/'))
                    .any(|(it, _)| own.read.contains(&format!("{it}/")))
        };
        company.iter().any(|&other| meets(&processes.all[other].marks))
    }
}

impl Seat<'_> {
    pub fn set_unfinished(&self, tests: usize) {
        let load = if self.is_alone { self.pool.threads } else { tests.clamp(1, self.pool.threads) };
        self.pool.processes.send_if_modified(|it| std::mem::replace(&mut it.all[self.number].load, load) > load);
    }

    pub fn leave(self, marks: Marks) {
        self.pool.processes.send_modify(|it| it.all[self.number].marks = marks);
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.pool.processes.send_modify(|it| _ = it.running.remove(&self.number));
    }
}

impl Marks {
    /// `is_fixed` tells the paths that no test changes.
    pub fn of(trace: &Trace, is_fixed: impl Fn(&str) -> bool) -> Marks {
        let mut marks = Marks { read: BTreeSet::new(), changed: trace.services.clone() };
        for access in trace.accesses.iter().filter(|access| !is_fixed(&access.path)) {
            match access.kind {
                AccessKind::Write => marks.changed.insert(access.path.clone()),
                AccessKind::List => marks.read.insert(format!("{}/", access.path)),
                _ => marks.read.insert(access.path.clone()),
            };
        }
        marks
    }

    pub fn is_empty(&self) -> bool {
        self.read.is_empty() && self.changed.is_empty()
    }
}
