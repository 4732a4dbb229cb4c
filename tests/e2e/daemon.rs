//! The daemon's life, and the store that outlives it.

use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{DEADLINE, NONE, Project, Tool, row, shop};

fn daemon_pid(project: &Project) -> i64 {
    project.json(&["status"])["pid"].as_i64().unwrap()
}

/// Asks from another root, so that the question does not start the daemon that it is about.
fn is_running(observer: &Project, project: &Project) -> bool {
    row(&observer.json(&["workspaces"])["workspaces"], "root", project.root.to_str().unwrap())["running"] == true
}

fn observer_of(project: &Project) -> Project {
    let observer = project.sibling("observer");
    observer.git(&["init", "--quiet"]);
    observer
}

#[test]
fn clients_that_start_together_elect_one_daemon() {
    let project = shop!();
    let clients: Vec<_> = (0..6).map(|_| project.start(&["status", "--json"])).collect();
    let pids: Vec<_> = clients.into_iter().map(|client| client.finish().exits(0).json()["pid"].take()).collect();
    assert_eq!(pids, [daemon_pid(&project); 6]);
}

#[test]
fn results_and_trust_survive_a_stop() {
    let project = shop!().warm();
    let first = daemon_pid(&project);
    project.tctx(&["daemon", "stop"]).exits(0);
    project.tctx(&["daemon", "stop"]).exits(0);
    assert_ne!(daemon_pid(&project), first);
    assert_eq!(project.json(&["status"])["trusted"], true);
    assert!(project.run(&[]).passes().executes(&NONE).journal.sessions.is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_has_ended_by_the_time_that_its_stop_returns() {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::process::{PidfdFlags, pidfd_open};

    let project = shop!();
    for _ in 0..5 {
        let daemon = pidfd_open(project.daemon(), PidfdFlags::empty()).unwrap();
        project.tctx(&["daemon", "stop"]).exits(0);
        assert_eq!(poll(&mut [PollFd::new(&daemon, PollFlags::IN)], Some(&Timespec::default())), Ok(1));
    }
}

#[test]
fn an_edit_made_while_no_daemon_ran_is_seen() {
    let project = shop!().warm();
    project.tctx(&["daemon", "stop"]).exits(0);
    let price = std::fs::File::open(project.path("src/shop/price.py")).unwrap();
    let modified = price.metadata().unwrap().modified().unwrap();
    shop::break_price(&project);
    price.set_modified(modified).unwrap();
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);
}

#[test]
fn only_what_changed_is_parsed() {
    let project = shop!();
    let parsed = || project.json(&["status"])["parsed"].as_u64().unwrap();
    let first = parsed();
    assert!(first >= 10, "{first}");
    shop::reword_price(&project);
    assert_eq!(parsed(), first + 1);

    project.tctx(&["daemon", "stop"]).exits(0);
    assert_eq!(parsed(), 0);
    project.tctx(&["daemon", "stop"]).exits(0);
    project.replace("src/shop/orphan.py", "return 1", "return 2");
    assert_eq!(parsed(), 1);
}

#[test]
fn a_killed_daemon_is_replaced() {
    let project = shop!().warm();
    let observer = observer_of(&project);
    let first = daemon_pid(&project);
    kill_process(Pid::from_raw(first.try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
    let deadline = Instant::now() + DEADLINE;
    while is_running(&observer, &project) {
        assert!(Instant::now() < deadline, "the dead daemon is still listed as running");
    }
    project.run(&[]).passes().executes(&NONE);
    assert_ne!(daemon_pid(&project), first);
}

#[test]
fn a_daemon_in_the_foreground_serves_until_it_is_stopped() {
    let project = shop!();
    let observer = observer_of(&project);
    project.tctx(&["register"]).exits(0);
    project.tctx(&["daemon", "stop"]).exits(0);
    let daemon = project.start(&["daemon"]);
    let deadline = Instant::now() + DEADLINE;
    while !is_running(&observer, &project) {
        assert!(Instant::now() < deadline, "the daemon did not come up");
    }
    assert_eq!(daemon_pid(&project), i64::from(daemon.pid()));
    project.tctx(&["daemon", "stop"]).exits(0);
    daemon.finish().exits(0);
}

#[test]
fn no_daemon_starts_none_and_shares_the_store() {
    let project = shop!();
    project.run(&["--no-daemon"]).passes().executes(&shop::ALL);
    project.run(&["--no-daemon"]).passes().executes(&NONE);
    assert!(!is_running(&observer_of(&project), &project));

    project.run(&[]).executes(&NONE);
    shop::reword_price(&project);
    project.run(&["--no-daemon"]).executes(&shop::PRICE_AND_CART);
    project.run(&[]).executes(&NONE);
}

#[test]
fn work_trees_share_results_but_not_edits() {
    let project = shop!().warm();
    let other = project.sibling("other tree");
    project.git(&["worktree", "add", "--quiet", "--detach", other.root.to_str().unwrap()]);
    let other = other.with_venv(&require!(Tool::Pytest8));
    assert_eq!(other.run(&[]).passes().executes(&NONE).names(), shop::ALL);
    assert_ne!(daemon_pid(&other), daemon_pid(&project));

    shop::break_price(&other);
    other.run(&[]).fails().executes(&shop::PRICE_AND_CART);
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn a_folder_that_is_replaced_is_still_watched() {
    let project = shop!().warm();
    std::fs::rename(project.path("src"), project.outside("old-src")).unwrap();
    let replacement = project.sibling("new-src");
    replacement.copy_folder(&project.outside("old-src"));
    std::fs::rename(&replacement.root, project.path("src")).unwrap();
    std::fs::create_dir(&replacement.root).unwrap();
    project.run(&[]).passes().executes(&NONE);

    // This is how many editors save.
    project.write("price.tmp", project.read("src/shop/price.py").replace("* 2", "* 3"));
    std::fs::rename(project.path("price.tmp"), project.path("src/shop/price.py")).unwrap();
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);
}
