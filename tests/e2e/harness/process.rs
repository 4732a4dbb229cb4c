//! Child processes under a deadline, and what they printed.

use std::fmt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use super::{DEADLINE, text};

/// Runs a command to its end.
#[track_caller]
pub fn execute(command: &mut Command) -> Outcome {
    Running::start(command).finish()
}

/// A child in a process group of its own, as a shell would start it. Dropping it kills the group.
pub struct Running {
    description: String,
    group: Pid,
    output: Receiver<Output>,
    finished: bool,
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        Running::start_with_streams(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// Starts a command whose stdout and stderr the caller has set.
    pub fn start_with_streams(command: &mut Command) -> Running {
        let description = format!("{:?} {:?}", command.get_program(), command.get_args().collect::<Vec<_>>());
        let spawned = command.stdin(Stdio::null()).process_group(0).spawn();
        let child: Child = spawned.unwrap_or_else(|error| panic!("cannot start {description}: {error}"));
        let group = Pid::from_child(&child);
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        Running { description, group, output, finished: false }
    }

    pub fn pid(&self) -> i32 {
        self.group.as_raw_nonzero().get()
    }

    /// Does what Ctrl-C does in a terminal.
    pub fn interrupt(&self) {
        kill_process_group(self.group, Signal::INT).unwrap();
    }

    /// Ends the child without giving it a say.
    pub fn kill(&self) {
        kill_process_group(self.group, Signal::KILL).unwrap();
    }

    /// Waits for the child to exit and for its pipes to close, so a daemon that keeps one open fails the test.
    #[track_caller]
    pub fn finish(self) -> Outcome {
        self.finish_within(DEADLINE)
    }

    #[track_caller]
    pub fn finish_within(mut self, deadline: std::time::Duration) -> Outcome {
        let Ok(output) = self.output.recv_timeout(deadline) else {
            panic!("{} did not end, or left its pipes open", self.description);
        };
        self.finished = true;
        Outcome {
            description: self.description.clone(),
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Waits like [`Running::finish`] but never panics, for cleaning up.
    pub fn finish_quietly(mut self) {
        self.finished = self.output.recv_timeout(DEADLINE).is_ok();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.finished && self.output.try_recv().is_err() {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}

pub struct Outcome {
    description: String,
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        assert!(self.code == Some(code), "expected exit code {code} from {self}");
        self
    }

    /// Stdout, which must be exactly one document of the present version.
    #[track_caller]
    pub fn json(&self) -> Value {
        let Ok(document) = serde_json::from_str::<Value>(&self.stdout) else {
            panic!("expected one JSON document from {self}");
        };
        assert!(document["version"] == 1, "expected version 1 from {self}");
        document
    }

    /// Checks that this is the error document with `code`, and returns its message.
    #[track_caller]
    pub fn error(self, code: &str) -> String {
        let document = self.json();
        assert!(document["error"]["code"] == code, "expected the error {code} from {self}");
        self.exits(2);
        text(&document["error"]["message"]).to_owned()
    }

    pub fn last_line(&self) -> &str {
        self.stdout.trim_end().lines().last().unwrap_or_default()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Outcome { description, code, stdout, stderr } = self;
        write!(formatter, "{description}\nexit code: {code:?}\nstdout:\n{stdout:.8000}\nstderr:\n{stderr:.8000}")
    }
}
