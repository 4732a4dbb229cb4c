//! The remote cache: a real S3 server, a shared folder, and remotes that let their clients down.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;

use serde_json::json;

use crate::bundles::MOODY;
use crate::harness::{NONE, Project, Report, Seaweed, Tool, assert_contains, items, shop, text, walk};

#[track_caller]
fn assert_warns(report: &Report, wanted: &str) {
    let warnings: Vec<_> = items(&report["warnings"]).iter().map(text).collect();
    assert_contains(&warnings.join("\n"), wanted);
}

#[track_caller]
fn quiet(report: Report) -> Report {
    assert_eq!(report["warnings"], json!([]));
    report
}

#[test]
fn two_shards_fill_a_bucket_from_which_a_third_machine_answers() {
    let (server, venv) = (Seaweed::start(&require!(Tool::Ci)), require!(Tool::Pytest8));
    let mut origin = Project::new("shop");
    server.serve(&mut origin);
    let machine = |name: &str| origin.on_another_machine(name).with_venv(&venv);
    let mut shards = [machine("first"), machine("second")];
    server.await_bucket();

    let running = [0, 1].map(|index| {
        let shard = &mut shards[index];
        server.give_keys(shard);
        shard.set_variable("TCTX_REMOTE_WRITE", "true");
        shard.start(&["run", "--json", "--shard", &format!("{}/2", index + 1)])
    });
    let reports = running.map(|run| quiet(Report::unchecked(run.finish().exits(0).json())));
    let ran = reports.each_ref().map(|report| report.named("source", "run"));
    assert!(ran.iter().all(|names| !names.is_empty()));
    assert_eq!(ran.concat().len(), shop::ALL.len());

    // It has no keys, and the bucket can be read without.
    let third = machine("third");
    let report = quiet(third.run(&[]).passes().executes(&NONE));
    assert_eq!(report.names(), shop::ALL);
    assert!(report.journal.sessions.is_empty(), "pytest was started");

    shop::break_price(&third);
    let report = third.run_with(&[], |command| command.env("TCTX_REMOTE_WRITE", "1"));
    assert_warns(&report.fails().executes(&shop::PRICE_AND_CART), "not written");
}

#[test]
fn a_folder_serves_old_states_and_no_result_that_is_doubted_old_or_damaged() {
    let (mut writer, venv) = (shop!(), require!(Tool::Pytest8));
    let folder = writer.outside("shared cache é");
    writer.write("tctx.toml", format!("[remote]\nurl = '{}'\n", folder.display()));
    writer.write("tests/test_mood.py", MOODY);
    writer.commit();
    let readers = ["a", "b", "c", "d"].map(|name| writer.on_another_machine(name).with_venv(&venv));
    let objects = || walk(&folder).into_iter().filter(|path| path.is_file()).collect::<Vec<PathBuf>>();

    assert_warns(&writer.run(&["tests/test_motto.py"]).passes(), "is not there");
    assert!(!folder.exists(), "it is read-only unless asked");
    writer.set_variable("TCTX_REMOTE_WRITE", "true");
    quiet(writer.run(&[]).passes());
    shop::reword_price(&writer);
    quiet(writer.run(&[]).passes());
    let before = objects();
    quiet(readers[0].run(&[]).passes().executes(&NONE));
    shop::reword_label(&readers[0]);
    quiet(readers[0].run(&[]).passes().executes(&shop::LABEL));
    assert_eq!(objects(), before);

    // What an audit finds wrong reaches the others, and what the user forgets stays forgotten.
    writer.set_variable("SULK", "1");
    writer.tctx(&["audit", "tests/test_mood.py"]).exits(1);
    readers[1].json(&["invalidate", "--file", "tests/test_motto.py"]);
    readers[1].run(&[]).passes().executes(&["test_mood", "test_motto"]);

    // Every result is older than a microsecond, wherever it was made.
    for project in [&readers[2], &readers[0]] {
        let report = project.run_with(&["tests/test_motto.py"], |command| command.env("TCTX_MAX_AGE", "1us"));
        report.passes().executes(&["test_motto"]);
    }
    readers[2].run_with(&["tests/test_label.py"], |command| command.env("TCTX_MAX_AGE", "7d")).executes(&NONE);

    for object in objects() {
        let bytes = fs::read(&object).unwrap();
        fs::write(object, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_warns(&readers[3].run(&["tests/test_label.py"]).passes().executes(&shop::LABEL), "damaged");
}

#[test]
fn a_remote_that_is_silent_or_down_costs_a_warning_and_is_not_asked_needlessly() {
    let (mut project, listener) = (shop!(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let was_contacted = || listener.incoming().take_while(Result::is_ok).count() > 0;
    let address = listener.local_addr().unwrap();
    project.write(
        "tctx.toml",
        format!("[remote]\nurl = 's3://b'\nendpoint = 'http://{address}'\ntimeout = 0.3\nwrite = true\n"),
    );

    project.run(&["--dry-run"]);
    project.json(&["affected"]);
    assert!(!was_contacted(), "by a root that is not trusted");
    assert_warns(&project.run(&[]).passes().executes(&shop::ALL), "took too long");
    assert!(was_contacted());
    quiet(project.run(&[]).passes().executes(&NONE));
    assert!(!was_contacted(), "by a run that was all cached");

    // The daemon is running by now, with none of these variables.
    let mut round = 0;
    let mut run_with = |name: &str, value: &str| {
        round += 1;
        shop::rewrite_price(&project, round);
        project.set_variable(name, value);
        project.run(&["tests/test_price.py"]).passes().executes(&shop::PRICE)
    };
    quiet(run_with("TCTX_REMOTE", "off"));
    assert_warns(&run_with("TCTX_REMOTE", "ftp://b"), "expected a folder");
    assert!(!was_contacted());
    drop(listener);
    assert_warns(&run_with("TCTX_REMOTE", "s3://other"), "s3://other");
    assert_warns(&run_with("TCTX_REMOTE_TIMEOUT", "soon"), "TCTX_REMOTE_TIMEOUT: expected a length of time");
}
