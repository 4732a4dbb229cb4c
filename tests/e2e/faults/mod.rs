//! Survival under faults: no wrong verdict, no process left behind, no repair by hand. `docs/limits.md` lists them.
//!
//! By default each test takes a quick share. `TCTX_FAULTS=full` gives the full size, and `TCTX_FAULTS_SEED` other dice.

mod disks;
mod garbage;
mod growth;
mod kills;
mod load;
mod removals;
mod runners;
mod sources;
mod wild;

use std::ops::Deref;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Project, await_that};

fn is_full() -> bool {
    match std::env::var("TCTX_FAULTS").as_deref() {
        Ok("full") => true,
        Ok("quick" | "") | Err(_) => false,
        Ok(other) => panic!("TCTX_FAULTS is {other:?}, and neither `quick` nor `full`"),
    }
}

fn size<T>(quick: T, full: T) -> T {
    if is_full() { full } else { quick }
}

fn dice() -> fastrand::Rng {
    let seed = std::env::var("TCTX_FAULTS_SEED").map_or(1, |seed| seed.parse().expect("the seed is a number"));
    println!("TCTX_FAULTS_SEED={seed}");
    fastrand::Rng::with_seed(seed)
}

/// A project that knows every process which was started for it, and kills what is left of them when it is dropped.
struct Watched(Project);

#[derive(Clone, Debug)]
struct Process {
    id: Pid,
    words: Vec<String>,
}

impl Process {
    fn kill(&self) {
        let _ = kill_process(self.id, Signal::KILL);
    }

    fn is_daemon(&self) -> bool {
        self.words.last().is_some_and(|last| last == "daemon")
    }

    fn is_warden(&self) -> bool {
        self.words.get(1).is_some_and(|first| first == "--warden")
    }

    fn is_stray(&self) -> bool {
        self.words.first().is_some_and(|program| program.ends_with("sleep"))
    }
}

impl Watched {
    /// Those with this project's own value in a variable, and their children. A zombie has no command line.
    fn processes(&self) -> Vec<Process> {
        let mark = format!("E2E_SIDE={}\0", self.outside("side").display());
        let read = |id: i32, name| {
            String::from_utf8_lossy(&std::fs::read(format!("/proc/{id}/{name}")).unwrap_or_default()).into_owned()
        };
        let is_marked = |id| read(id, "environ").contains(&mark);
        let parent = |id| read(id, "stat").rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok();
        let ids = std::fs::read_dir("/proc").unwrap().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
        let describe = |id| Process {
            id: Pid::from_raw(id).unwrap(),
            words: read(id, "cmdline").split_terminator('\0').map(str::to_owned).collect(),
        };
        let own = ids.filter(|&id| is_marked(id) || parent(id).is_some_and(is_marked)).map(describe);
        own.filter(|process| !process.words.is_empty()).collect()
    }

    #[track_caller]
    fn await_none(&self, is_unwanted: impl Fn(&Process) -> bool) {
        let unwanted = || self.processes().into_iter().filter(&is_unwanted).collect::<Vec<_>>();
        await_that(&format!("these end: {:?}", unwanted()), || {
            std::thread::sleep(std::time::Duration::from_millis(10));
            unwanted().is_empty()
        });
    }

    #[track_caller]
    fn stop(&self) {
        self.tctx(&["daemon", "stop"]).exits(0);
        self.await_none(|_| true);
    }

    #[track_caller]
    fn kill_daemon(&self) {
        let all = self.processes();
        all.iter().find(|process| process.is_daemon()).expect("there is no daemon").kill();
        self.await_none(|_| true);
        // It has no variables, and by now no parent, to be known by.
        all.iter().filter(|it| it.is_warden()).for_each(|warden| crate::harness::await_exit(warden.id));
    }

    /// A figure of the daemon's `/proc/*/status`, in kB.
    fn memory(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.daemon().as_raw_nonzero())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    fn store(&self) -> PathBuf {
        let is_store =
            |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().split_once('.').unwrap().1 == "sqlite";
        crate::harness::walk(&self.outside("state/stores")).into_iter().find(is_store).unwrap()
    }
}

impl Deref for Watched {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.processes().iter().filter(|process| !process.is_warden()).for_each(Process::kill);
    }
}
