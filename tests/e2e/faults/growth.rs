//! The limits on what tctx keeps, and on the files of a root.

use std::time::{Duration, SystemTime};

use super::{Watched, size};
use crate::harness::{NONE, assert_contains, await_that, execute, shop, walk};

#[test]
fn a_store_stays_within_its_limit_and_keeps_results_longest() {
    let mut project = Watched(shop!());
    project.0.set_variable("TCTX_STORE_MB", "plenty");
    assert_contains(&project.tctx(&["status"]).exits(2).stderr, "TCTX_STORE_MB");
    project.0.set_variable("TCTX_STORE_MB", "1");
    project.run(&[]).passes();
    project.tctx(&["invalidate", "--file", "src/shop/label.py"]).exits(0);

    let (store, name) = (project.store(), "n".repeat(2000));
    let connection = rusqlite::Connection::open(&store).unwrap();
    let number = |sql: &str| connection.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    let rounds = size(12, 400);
    for round in 0..rounds {
        let code: String = (0..50).map(|number| format!("def {name}_{round}_{number}(): pass\n")).collect();
        project.write("src/shop/orphan.py", code);
        project.tctx(&["status"]).exits(0);
    }
    let used = "SELECT (page_count - freelist_count) * 4096 FROM pragma_page_count, pragma_freelist_count";
    await_that("the store has shrunk", || number(used) <= 1 << 20 && number("PRAGMA page_count") * 4096 <= 5 << 18);
    assert!(number("SELECT count(*) FROM memos WHERE shelf = 1") < rounds);
    project.stop();
    project.run(&[]).passes().executes(&shop::LABEL);

    project.stop();
    connection.execute_batch("DELETE FROM memos WHERE shelf = 2").unwrap();
    project.run(&[]).passes().executes(&shop::ALL);
    project.stop();
    project.run(&[]).passes().executes(&NONE);
    project.stop();
}

#[test]
fn the_state_of_deleted_roots_and_old_binaries_is_cleared_away() {
    let project = Watched(shop!().warm());
    let state = project.outside("state");
    let listing = |folder: &str| std::fs::read_dir(state.join(folder)).unwrap().map(|it| it.unwrap().path());
    let stores = || walk(&state.join("stores")).iter().filter(|it| it.extension().unwrap() == "sqlite").count();
    let own = listing("daemons").next().unwrap();
    let other = project.clone_as("other");
    other.tctx(&["status"]).exits(0);
    other.tctx(&["daemon", "stop"]).exits(0);
    let (gone, root) = (listing("daemons").find(|it| *it != own).unwrap(), other.root.clone());
    drop(other);
    std::fs::remove_dir_all(root).unwrap();
    let litter = ["probes/0123456789abcdef/old.py", "sockets/.tmpKilled/output", "bytecode/0123456789abcdef"];
    litter.iter().chain(&["probes/notes.txt"]).for_each(|file| project.write(&format!("../state/{file}"), ""));
    project.write(gone.join("baselines/main.json").to_str().unwrap(), "{}");
    let age = |days: u64| {
        let time = SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
        let seconds = time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs();
        execute(project.command("touch").args(["-c", "-d", &format!("@{seconds}")]).args(walk(&state))).exits(0);
    };

    age(13);
    project.stop();
    assert_eq!((stores(), litter.map(|file| state.join(file).exists())), (2, [true, false, true]));
    age(15);
    shop::reword_label(&project);
    project.run(&[]).passes().executes(&shop::LABEL);
    let probes = listing("probes").filter(|path| path.is_dir()).count();
    project.stop();
    assert_eq!((stores(), litter.map(|file| state.join(file).exists())), (1, [false; 3]));
    assert_eq!(walk(&gone), [gone.join("baselines"), gone.join("baselines/main.json")]);
    assert_eq!((listing("known").count(), listing("probes").filter(|path| path.is_dir()).count()), (1, probes - 1));
    assert!(state.join("probes/notes.txt").exists());
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn a_root_with_too_many_files_is_refused_until_they_are_ignored() {
    let mut project = Watched(shop!());
    project.0.set_variable("TCTX_FILE_LIMIT", "40");
    project.run(&[]).passes();
    (0..60).for_each(|number| project.write(&format!("data/dump/{number}.txt"), ""));
    for command in ["run", "affected"] {
        assert_contains(&project.error(&[command], "invalid_config"), "more than 40 files");
    }
    shop::break_price(&project);
    project.append(".gitignore", "dump\n");
    assert_eq!(project.run(&[]).executes(&shop::PRICE_AND_CART).failed(), shop::BROKEN_BY_PRICE);
    project.stop();
}
