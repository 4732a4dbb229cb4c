//! What a person sees from `tctx run`.

use std::fs::File;
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver};

use crate::harness::{DEADLINE, Gate, Project, Running, assert_contains, shop};

const ESCAPE: char = '\u{1b}';

#[test]
fn the_closing_line_counts_what_ran_and_what_was_cached() {
    let project = shop!();
    let first = project.tctx(&["run"]).exits(0);
    assert_contains(first.last_line(), "7 ran");
    assert_contains(first.last_line(), "0 cached");

    shop::reword_price(&project);
    let second = project.tctx(&["run"]).exits(0);
    for wanted in ["4 ran", "3 cached", "saved"] {
        assert_contains(second.last_line(), wanted);
    }
}

#[test]
fn failures_are_shown_in_full_and_without_colour_in_a_pipe() {
    let project = shop!();
    project.replace("src/shop/price.py", "    return net * 2", "    print('pricing', net)\n    return net * 3");
    for arguments in [&["run"][..], &["run", "--no-rerun-failed"]] {
        let output = project.tctx(arguments).exits(1);
        for wanted in ["tests/test_price.py::test_total", "assert total(2) == 4", "assert 6 == 4", "pricing 2"] {
            assert_contains(&output.stdout, wanted);
        }
        assert_contains(output.last_line(), "2 failed");
        assert!(!output.stdout.contains(ESCAPE) && output.stderr.is_empty(), "{output}");
    }
}

#[test]
fn an_error_goes_to_stderr() {
    let output = shop!().tctx(&["run", "tests/test_nothing.py"]).exits(2);
    assert_contains(&output.stderr, "tests/test_nothing.py");
    assert_eq!(output.stdout, "");
}

#[test]
fn a_terminal_shows_progress_while_tests_run() {
    let mut project = shop!();
    project.set_variable("TERM", "xterm-256color");
    let gate = Gate::install(&project, "test_z_gated.py");
    let (terminal, screen) = open_terminal();
    let run = Running::start_with_streams(project.tctx_command(&["run"]).stdout(Stdio::piped()).stderr(terminal));
    let held = gate.arrival();
    screen.recv_timeout(DEADLINE).expect("nothing was shown during the run");
    gate.open();
    held.release();
    assert_contains(run.finish().exits(0).last_line(), "8 ran");
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let mut project = shop!().warm();
    project.set_variable("TERM", "xterm-256color");
    assert!(stdout_on_a_terminal(&project).contains(ESCAPE));
    project.set_variable("NO_COLOR", "1");
    assert!(!stdout_on_a_terminal(&project).contains(ESCAPE));
}

fn stdout_on_a_terminal(project: &Project) -> String {
    let (terminal, screen) = open_terminal();
    let run = Running::start_with_streams(project.tctx_command(&["run"]).stdout(terminal).stderr(Stdio::piped()));
    run.finish().exits(0);
    let mut shown = String::new();
    while !shown.contains("saved") {
        shown += &screen.recv_timeout(DEADLINE).unwrap_or_else(|_| panic!("no closing line in {shown:?}"));
    }
    shown
}

/// A pseudo-terminal for a child, and what is written to it.
fn open_terminal() -> (OwnedFd, Receiver<String>) {
    let (mut ours, mut theirs) = (0, 0);
    let mut size = libc::winsize { ws_row: 24, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid or null, and on success both descriptors are new and owned by no one else.
    let (mut ours, theirs) = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, std::ptr::null_mut(), std::ptr::null_mut(), &raw mut size), 0);
        (File::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
    };
    let (sender, screen) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = ours.read(&mut buffer) {
            let _ = sender.send(String::from_utf8_lossy(&buffer[..length]).into_owned());
        }
    });
    (theirs, screen)
}
