//! Background runs, and the processes that serve them.

use std::process::Command;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{DEADLINE, Gate, Journal, Project, Report, execute};

impl Project {
    /// Turns background runs on, from the next client.
    pub fn speculating(mut self) -> Project {
        self.unset_variable("TCTX_SPECULATE");
        self
    }

    /// Fills the cache, turns background runs on and leaves the daemon idle.
    #[track_caller]
    pub fn live(self) -> Project {
        let project = self.warm().speculating();
        project.settle();
        project
    }

    /// Like [`Project::live`], with `test_held.py` among the cached tests and the gate closed behind it.
    #[track_caller]
    pub fn live_with_gate(self) -> (Project, Gate) {
        let gate = Gate::install(&self, "test_held.py");
        gate.open();
        let project = self.live();
        gate.close();
        (project, gate)
    }

    /// Waits for the background work to end, and returns the sorted names of the tests in the journal.
    #[track_caller]
    pub fn settle(&self) -> Vec<String> {
        let mut names = self.settled_journal().names();
        names.sort_unstable();
        names
    }

    /// Waits for the background work to end, and takes the journal.
    #[track_caller]
    pub fn settled_journal(&self) -> Journal {
        self.tctx(&["sync", "--settle"]).exits(0);
        self.take_journal()
    }

    /// `tctx run` without the checks against the journal, to which a background run may be writing.
    #[track_caller]
    pub fn ask(&self, arguments: &[&str]) -> Report {
        Report::unchecked(execute(self.tctx_command(&["run", "--json"]).args(arguments)).json())
    }

    #[track_caller]
    pub fn background(&self) -> Value {
        self.json(&["status"])["background"].take()
    }

    /// How many background jobs the daemon has started.
    #[track_caller]
    pub fn background_runs(&self) -> u64 {
        self.background()["runs"].as_u64().unwrap()
    }

    #[track_caller]
    pub fn daemon(&self) -> Pid {
        pid(&self.json(&["status"])["pid"]).unwrap()
    }

    /// The warm parent of the first unit, once it is ready.
    #[track_caller]
    pub fn warm_parent(&self) -> Option<Pid> {
        self.settle();
        pid(&self.json(&["status"])["units"][0]["warm_pid"])
    }

    /// Suspends the daemon while `change` runs, so that all the events reach it together.
    pub fn behind_the_daemon_s_back(&self, change: impl FnOnce()) {
        struct Suspended(Pid);
        impl Drop for Suspended {
            fn drop(&mut self) {
                let _ = kill_process(self.0, Signal::CONT);
            }
        }
        let daemon = Suspended(self.daemon());
        kill_process(daemon.0, Signal::STOP).unwrap();
        change();
    }
}

fn pid(number: &Value) -> Option<Pid> {
    Pid::from_raw(number.as_i64()?.try_into().ok()?)
}

/// Asks until the answer is yes. The question should block on something, such as a process.
#[track_caller]
pub fn await_that(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
    }
}

/// Waits for the end of a process that is no child of ours. In a container, an orphan may stay a zombie.
#[track_caller]
pub fn await_exit(process: Pid) {
    let number = process.as_raw_nonzero().to_string();
    await_that(&format!("process {number} ends"), || {
        let state = execute(Command::new("ps").args(["-o", "stat=", "-p", &number])).stdout;
        state.trim().chars().next().is_none_or(|letter| letter == 'Z')
    });
}
