//! Garbage in the store, and in every other file of tctx's state.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::runners::Step::CheckPrice;
use super::runners::{Runner, for_runners};
use super::{Watched, dice, size};
use crate::harness::{NONE, shop, walk};

for_runners!(garbage_in_every_file: pytest Pytest; vitest Vitest, cargo Cargo, go Go);

fn garbage_in_every_file(runner: Runner) {
    let Some(project) = runner.project() else { return };
    runner.write_tests(&project, &[("price", &[CheckPrice])]);
    project.run(&[]).passes();
    let mut dice = dice();
    for round in 0..size(2, 24) {
        // SQLite maps the file that it shares, so garbage there is in a running daemon's memory.
        let is_live = round % 4 == 3;
        if !is_live {
            project.kill_daemon();
        }
        let files = walk(&project.outside("state")).into_iter().filter(|path| path.is_file());
        for file in files.filter(|path| !is_live || !path.to_string_lossy().ends_with("-shm")) {
            let length = file.metadata().unwrap().len();
            match round % 4 {
                0 => scribble(&file, 0, length.max(100), &mut dice),
                2 => fs::File::options().write(true).open(file).unwrap().set_len(dice.u64(..=length)).unwrap(),
                _ => scribble(&file, dice.u64(length / 2..=length).saturating_sub(8), 8, &mut dice),
            }
        }
        for is_right in [true, false] {
            runner.write_price(&project, is_right, 0);
            assert_eq!(project.run(&[])["ok"], is_right, "{runner:?}, round {round}");
        }
    }
    runner.write_price(&project, true, 0);
    project.run(&[]).passes();
    project.run(&[]).passes().executes(&NONE);
    project.stop();
}

#[test]
fn garbage_in_the_middle_of_a_store_that_opens() {
    let project = Watched(shop!().warm());
    shop::break_price(&project);
    project.run(&[]).fails();
    project.stop();
    let (store, mut dice) = (project.store(), dice());
    let connection = rusqlite::Connection::open(&store).unwrap();
    let failure: Vec<u8> = connection
        .query_row("SELECT data FROM records WHERE file = 'tests/test_price.py' ORDER BY -sequence", [], |it| it.get(0))
        .unwrap();
    drop(connection);
    let sound = fs::read(&store).unwrap();
    let restore = || {
        project.kill_daemon();
        fs::remove_dir_all(store.parent().unwrap()).unwrap();
        fs::create_dir(store.parent().unwrap()).unwrap();
        fs::write(&store, &sound).unwrap();
    };
    let reached = || project.json(&["affected", "--file", "src/shop/price.py"])["test_files"].take();
    let expected = reached();
    let check = |what: &str| {
        println!("{what}");
        let report = project.ask(&["--no-rerun-failed"]).fails();
        assert_eq!((report.names(), report.failed()), (shop::ALL.into(), shop::BROKEN_BY_PRICE.into()), "{what}");
        assert_eq!(reached(), expected, "{what}");
        // The damage may come to light only as results are saved.
        project.ask(&["--no-rerun-failed"]);
        project.ask(&["--no-rerun-failed"]).fails().executes(&NONE);
    };

    // One byte makes a pass of a failure, and SQLite has no way to tell.
    restore();
    let status = memchr::memmem::find(&failure, b"\x0atest_total").unwrap();
    let status = status + memchr::memmem::find(&failure[status..], b"\x00\x01\x01\x01").unwrap() + 3;
    let mut forged = failure.clone();
    forged[status] = 0;
    let change = "UPDATE records SET data = ? WHERE data = ?";
    assert_eq!(rusqlite::Connection::open(&store).unwrap().execute(change, [forged, failure]), Ok(1));
    check("a failure that reads as a pass");

    let pages = sound.len() as u64 / 4096;
    // The header's write version and the store's own, and the text of the schema.
    let schema = memchr::memmem::find(&sound, b"invocation TEXT").unwrap() as u64;
    for (place, byte) in [(18, 9), (60, 0xA5), (63, 0), (schema, b'o')].into_iter().take(size(0, 4)) {
        restore();
        fs::File::options().write(true).open(&store).unwrap().write_all_at(&[byte], place).unwrap();
        check(&format!("byte {place}"));
    }
    for round in 0..size(1, 120) {
        restore();
        let (place, length) = match round % 2 {
            0 => (dice.u64(1..pages) * 4096, 4096),
            _ => (dice.u64(100..pages * 4096 - 16), dice.u64(1..16)),
        };
        scribble(&store, place, length, &mut dice);
        check(&format!("{length} bytes at {place}"));
    }
    project.stop();
}

fn scribble(file: &Path, place: u64, length: u64, dice: &mut fastrand::Rng) {
    let bytes: Vec<u8> = (0..length).map(|_| dice.u8(..)).collect();
    fs::File::options().write(true).open(file).unwrap().write_all_at(&bytes, place).unwrap();
}
