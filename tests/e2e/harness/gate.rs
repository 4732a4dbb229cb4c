//! The harness's side of `tests/projects/support/gate.py`, which holds a running test at a known point.
//!
//! A test announces its process id through a FIFO and waits for a signal.

use std::ffi::CString;
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};

use super::{DEADLINE, Project};

const PASS: Signal = Signal::USR1;
const FAIL: Signal = Signal::USR2;

/// A new gate holds every test that arrives.
pub struct Gate {
    fifo: File,
    /// The answer that a test gets at once; with none, it is held.
    standing_answer: Arc<Mutex<Option<Signal>>>,
    arrivals: Receiver<Pid>,
}

/// A test that waits at the gate.
pub struct Held(Pid);

impl Gate {
    /// Adds a gate to the project, and a test file of `tests/projects/extras` that stops at it.
    pub fn install(project: &Project, test_file: &str) -> Gate {
        project.add("support/gate.py", "tests/gate.py");
        project.add_test(test_file);
        Gate::new(project)
    }

    /// The gate alone. The caller adds `gate.py` and the tests.
    pub fn new(project: &Project) -> Gate {
        let path = project.outside("side/gate");
        make_fifo(&path);
        // Holding the writing end too keeps the reader from seeing an end between two tests.
        let fifo = OpenOptions::new().read(true).write(true).open(path).unwrap();
        let reader = BufReader::new(fifo.try_clone().unwrap());
        let standing_answer = Arc::new(Mutex::new(None));
        let answer = Arc::clone(&standing_answer);
        let (sender, arrivals) = mpsc::channel();
        std::thread::spawn(move || {
            for pid in reader.lines().map_while(|line| Pid::from_raw(line.ok()?.parse().ok()?)) {
                match *answer.lock().unwrap() {
                    Some(signal) => drop(kill_process(pid, signal)),
                    None => drop(sender.send(pid)),
                }
            }
        });
        Gate { fifo, standing_answer, arrivals }
    }

    /// Waits until a test is held.
    #[track_caller]
    pub fn arrival(&self) -> Held {
        Held(self.arrivals.recv_timeout(DEADLINE).expect("no test came to the gate"))
    }

    /// Lets later arrivals through.
    pub fn open(&self) {
        *self.standing_answer.lock().unwrap() = Some(PASS);
    }

    /// Lets later arrivals through, and also those that no call of [`Gate::arrival`] has claimed.
    pub fn open_to_all(&self) {
        self.open();
        self.arrivals.try_iter().map(Held).for_each(Held::release_if_alive);
    }

    /// Holds later arrivals again.
    pub fn close(&self) {
        *self.standing_answer.lock().unwrap() = None;
    }

    /// Makes later arrivals fail.
    pub fn refuse(&self) {
        *self.standing_answer.lock().unwrap() = Some(FAIL);
    }
}

impl Held {
    pub fn pid(&self) -> Pid {
        self.0
    }

    #[track_caller]
    pub fn release(self) {
        kill_process(self.0, PASS).expect("the held test is gone");
    }

    /// For a test that tctx is free to have cancelled.
    pub fn release_if_alive(self) {
        let _ = kill_process(self.0, PASS);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        // A line that is no process id ends the reader.
        let _ = writeln!(self.fifo);
    }
}

pub fn make_fifo(path: &Path) {
    let name = CString::new(path.as_os_str().as_bytes()).unwrap();
    // SAFETY: `name` is a valid C string for the length of the call.
    let result = unsafe { libc::mkfifo(name.as_ptr(), 0o600) };
    assert_eq!(result, 0, "{}: {}", path.display(), std::io::Error::last_os_error());
}
