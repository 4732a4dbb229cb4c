//! Finds the message and the frames in what a failed test printed.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use crate::languages::rust::cargo::errors::frame;
use crate::model::{Failure, Frame, Root};

const PANIC: &str = " panicked at ";
const MESSAGE_LINES: usize = 20;
const KEPT_OUTPUT: usize = 64 << 10;
const MAX_FRAMES: usize = 50;

pub struct Places<'a> {
    pub root: &'a Root,
    /// What the paths in a panic's message start from.
    pub workspace: &'a Path,
    /// What those in a backtrace start from.
    pub package: &'a Path,
}

pub fn ending(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (_, Some(libc::SIGABRT)) => "aborted".into(),
        (_, Some(libc::SIGSEGV)) => "crashed with a segmentation fault".into(),
        (_, Some(signal)) => format!("was killed by signal {signal}"),
        (code, _) => format!("exited with code {}", code.unwrap_or_default()),
    }
}

impl Places<'_> {
    /// `thread` is the test's own. Others may have panicked before it did.
    pub fn explain(&self, output: &str, thread: &str) -> Failure {
        let lines: Vec<&str> = output.trim().lines().collect();
        let is_panic = |line: &&str| line.starts_with("thread '") && line.contains(PANIC);
        let own = format!("thread '{thread}'");
        let panic =
            lines.iter().rposition(|it| is_panic(it) && it.starts_with(&own)).or(lines.iter().position(is_panic));
        let after = panic.map_or(&[][..], |at| &lines[at + 1..]);
        let after = &after[..after.iter().position(is_panic).unwrap_or(after.len())];

        let is_text = |line: &&&str| !line.starts_with("note: ") && **line != "stack backtrace:";
        let is_verdict = |line: &&str| {
            ["note: panic did not contain", "note: test did not panic", "note: expected panic", "Error: "]
                .iter()
                .any(|start| line.starts_with(start))
        };
        let verdict = lines.iter().rposition(is_verdict).filter(|&at| panic.is_none() || lines[at].starts_with("note"));
        let compile_error = lines.iter().find(|line| line.starts_with("error[") || line.starts_with("error: "));
        let message: Vec<&str> = match (verdict, panic) {
            (Some(at), _) => lines[at..].iter().take_while(|it| **it != "Stack backtrace:").copied().collect(),
            (None, Some(_)) => after.iter().take_while(is_text).copied().collect(),
            (None, None) => compile_error.or(lines.last()).into_iter().copied().collect(),
        };
        let message = message[..message.len().min(MESSAGE_LINES)].join("\n");

        let traced = after.iter().filter_map(|line| line.trim_start().strip_prefix("at "));
        let mut frames: Vec<Frame> =
            traced.filter_map(|it| frame(self.root, self.package, it)).take(MAX_FRAMES).collect();
        frames.reverse();
        let place = match panic {
            Some(at) => lines[at].split_once(PANIC).map(|(_, place)| place),
            None => lines.iter().find_map(|line| line.trim_start().strip_prefix("--> ")),
        };
        frames.extend(place.and_then(|place| frame(self.root, self.workspace, place)));
        frames.dedup();

        let output = output.trim();
        let output = output[output.ceil_char_boundary(output.len().saturating_sub(KEPT_OUTPUT))..].to_owned();
        let message = message.trim().trim_start_matches("note: ");
        Failure { message: if message.is_empty() { "the test failed" } else { message }.to_owned(), output, frames }
    }
}
