//! `tctx run --watch`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver};

use crate::harness::{DEADLINE, NONE, Project, Report, Running, assert_contains, shop};

/// A watching client, whose output is read as it comes.
struct Watch {
    client: Running,
    lines: Receiver<String>,
}

impl Watch {
    fn start(project: &Project, arguments: &[&str]) -> Watch {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = project.tctx_command(&["run", "--watch"]);
        let client = Running::start_with_streams(command.args(arguments).stdout(writer).stderr(Stdio::piped()));
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });
        Watch { client, lines }
    }

    #[track_caller]
    fn line(&self) -> String {
        self.lines.recv_timeout(DEADLINE).expect("the client printed nothing more")
    }

    /// The text up to and including the next line that holds `wanted`.
    #[track_caller]
    fn text_until(&self, wanted: &str) -> String {
        let mut text = String::new();
        while !text.contains(wanted) {
            text += &(self.line() + "\n");
        }
        text
    }

    #[track_caller]
    fn report(&self) -> Report {
        let line = self.line();
        Report::unchecked(serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line}")))
    }

    #[track_caller]
    fn interrupt(self) {
        self.client.interrupt();
        self.client.finish().exits(130);
    }
}

#[test]
fn each_batch_of_changes_brings_a_report() {
    let project = shop!().live();
    let watch = Watch::start(&project, &[]);
    assert_contains(&watch.text_until(" cached"), "7 passed");
    shop::break_price(&project);
    watch.text_until("assert 6 == 4");
    assert_contains(&watch.text_until(" cached"), "2 failed");
    shop::mend_price(&project);
    watch.text_until("7 passed");
    watch.interrupt();
}

#[test]
fn json_reports_are_one_a_line_and_keep_to_the_targets() {
    let project = shop!().live();
    let watch = Watch::start(&project, &["--json", "tests/test_price.py"]);
    assert_eq!(watch.report().passes().executes(&NONE).names(), shop::PRICE);
    project.behind_the_daemon_s_back(|| shop::break_price(&project));
    assert_eq!(watch.report().fails().failed(), ["test_total"]);
    project.settle();
    project.behind_the_daemon_s_back(|| shop::mend_price(&project));
    assert_eq!(watch.report().passes().executes(&NONE).names(), shop::PRICE);
    watch.interrupt();
}

#[test]
fn watching_works_with_background_runs_off() {
    let project = shop!();
    let watch = Watch::start(&project, &["--json"]);
    watch.report().passes().executes(&shop::ALL);
    project.behind_the_daemon_s_back(|| shop::reword_label(&project));
    watch.report().passes().executes(&shop::LABEL);
    watch.interrupt();
}
