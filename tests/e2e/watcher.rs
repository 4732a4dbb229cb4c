//! Every kind of change on disk is seen, even when the watcher cannot tell.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use crate::harness::{NONE, Project, shop};

const PRICE: &str = "src/shop/price.py";
const NESTED: &str = "tests/deep/er/test_nested.py";

fn add_nested_test(project: &Project) {
    project.write(NESTED, "from shop.price import total\n\n\ndef test_nested():\n    assert total(1) == 2\n");
}

fn break_nested_test(project: &Project, file: &str) {
    project.replace(file, "== 2", "== 3");
}

fn reached_by_price(project: &Project) -> Value {
    project.json(&["affected", "--file", PRICE])["test_files"].take()
}

fn watcher_error(project: &Project) -> Value {
    project.json(&["status"])["last_watcher_error"].take()
}

#[test]
fn a_deleted_folder_leaves_the_graph_and_is_watched_when_it_is_back() {
    let project = shop!().warm();
    let without = reached_by_price(&project);
    add_nested_test(&project);
    project.run(&[]).passes().executes(&["test_nested"]);

    fs::remove_dir_all(project.path("tests/deep")).unwrap();
    assert_eq!(project.run(&[]).passes().names(), shop::ALL);
    assert_eq!(reached_by_price(&project), without);

    add_nested_test(&project);
    assert_eq!(project.run(&[]).passes().test("test_nested")["file"], NESTED);
    break_nested_test(&project, NESTED);
    assert_eq!(project.run(&[]).fails().failed(), ["test_nested"]);
    assert_eq!(watcher_error(&project), Value::Null);
}

#[test]
fn a_folder_that_is_deleted_and_made_again_between_two_looks_is_still_watched() {
    let project = shop!();
    add_nested_test(&project);
    let project = project.warm();
    project.behind_the_daemon_s_back(|| {
        fs::remove_dir_all(project.path("tests/deep")).unwrap();
        add_nested_test(&project);
    });
    project.run(&[]).passes().executes(&NONE);
    break_nested_test(&project, NESTED);
    assert_eq!(project.run(&[]).fails().failed(), ["test_nested"]);
}

#[test]
fn a_moved_folder_is_watched_under_its_new_name() {
    let project = shop!();
    add_nested_test(&project);
    let project = project.warm();
    // One new name sorts before the old one, and one after.
    for (old, new) in [("tests/deep", "tests/abyss"), ("tests/abyss", "tests/well")] {
        let moved = format!("{new}/er/test_nested.py");
        fs::rename(project.path(old), project.path(new)).unwrap();
        assert_eq!(project.run(&[]).passes().test("test_nested")["file"], moved);
        break_nested_test(&project, &moved);
        assert_eq!(project.run(&[]).fails().failed(), ["test_nested"]);
        project.replace(&moved, "== 3", "== 2");
    }

    fs::rename(project.path("tests/well"), project.outside("well")).unwrap();
    assert_eq!(project.run(&[]).passes().names(), shop::ALL);
}

#[cfg(target_os = "linux")]
#[test]
fn folders_that_are_gone_give_their_watches_back() {
    let project = shop!();
    let descriptors = format!("/proc/{}/fdinfo", project.daemon().as_raw_nonzero());
    let watches = || {
        project.tctx(&["status"]).exits(0);
        let infos = fs::read_dir(&descriptors).unwrap().filter_map(|entry| fs::read_to_string(entry.ok()?.path()).ok());
        infos.map(|info| info.matches("inotify wd:").count()).sum::<usize>()
    };
    let before = watches();
    project.write("deleted/a/b/one.py", "");
    project.write("moved/a/b/two.py", "");
    assert_eq!(watches(), before + 6);
    fs::remove_dir_all(project.path("deleted")).unwrap();
    fs::rename(project.path("moved"), project.outside("moved")).unwrap();
    assert_eq!(watches(), before);
}

#[test]
fn each_save_by_rename_is_seen() {
    let project = shop!().warm();
    let original = project.read(PRICE);
    project.write("src/shop/.price.py.tmp", original.replace("* 2", "* 3"));
    fs::rename(project.path("src/shop/.price.py.tmp"), project.path(PRICE)).unwrap();
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);

    // Vim moves the old file away first.
    fs::rename(project.path(PRICE), project.path("src/shop/price.py~")).unwrap();
    project.write(PRICE, original);
    project.delete("src/shop/price.py~");
    project.run(&[]).passes().executes(&NONE);
}

#[test]
fn a_changed_executable_bit_is_seen() {
    let project = shop!();
    project.write_script("tools/deploy", "true");
    let test = "import os\n\n\ndef test_executable():\n    assert os.access('tools/deploy', os.X_OK)\n";
    project.write("tests/test_executable.py", test);
    let project = project.warm();
    fs::set_permissions(project.path("tools/deploy"), Permissions::from_mode(0o644)).unwrap();
    project.run(&[]).fails().executes(&["test_executable"]);
}

#[test]
fn a_retargeted_link_to_a_file_is_seen_and_so_is_its_new_target() {
    let project = shop!();
    project.write("data/monday.txt", "fresh\n");
    project.write("archive/sunday.txt", "stale\n");
    retarget(&project, "data/motto.txt", "monday.txt");
    let project = project.warm();
    retarget(&project, "data/motto.txt", "../archive/sunday.txt");
    project.run(&[]).fails().executes(&["test_motto"]);
    project.write("archive/sunday.txt", "fresh\n\n");
    project.run(&[]).passes();
    project.write("archive/sunday.txt", "mouldy\n");
    project.run(&[]).fails().executes(&["test_motto"]);
}

#[test]
fn a_retargeted_link_to_a_folder_is_seen() {
    let project = shop!();
    fs::rename(project.path("data"), project.path("monday")).unwrap();
    project.write("sunday/motto.txt", "stale\n");
    retarget(&project, "data", "monday");
    let project = project.warm();
    retarget(&project, "data", "sunday");
    project.run(&[]).fails().executes(&["test_motto"]);
}

fn retarget(project: &Project, link: &str, target: &str) {
    symlink(target, project.outside("link")).unwrap();
    fs::rename(project.outside("link"), project.path(link)).unwrap();
}

#[test]
fn changes_that_an_overflow_hid_are_seen() {
    let project = shop!().warm();
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap_or_default();
    let limit: usize = limit.trim().parse().unwrap_or(16_384);
    project.behind_the_daemon_s_back(|| {
        // Two files in turn, because the system merges an event with an equal one before it.
        let files = ["noise-a", "noise-b"].map(|name| fs::File::create(project.path(name)).unwrap());
        (0..=limit).for_each(|round| files[round % 2].set_len(round as u64).unwrap());
        project.write("data/motto.txt", "stale\n");
        add_nested_test(&project);
    });
    project.run(&[]).fails().executes(&["test_motto", "test_nested"]);
    break_nested_test(&project, NESTED);
    assert_eq!(project.run(&[]).fails().failed(), ["test_motto", "test_nested"]);
}

#[test]
fn sync_repairs_a_change_that_raised_no_event() {
    let project = shop!().warm();
    // A write through a name outside the root tells no watched folder.
    fs::hard_link(project.path(PRICE), project.outside("price.py")).unwrap();
    project.run(&[]).passes();
    fs::write(project.outside("price.py"), project.read(PRICE).replace("* 2", "* 3")).unwrap();
    project.tctx(&["sync"]).exits(0);
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);
}

#[test]
fn results_stay_correct_with_too_few_watches_from_the_start() {
    let mut project = shop!();
    project.set_variable("TCTX_WATCH_LIMIT", "2");
    stays_correct_without_watches(&project.warm());
}

#[test]
fn results_stay_correct_when_the_watches_run_out_later() {
    let mut project = shop!();
    project.set_variable("TCTX_WATCH_LIMIT", "30");
    let project = project.warm();
    assert_eq!(watcher_error(&project), Value::Null);
    (0..30).for_each(|number| project.write(&format!("docs/{number}/page.md"), ""));
    stays_correct_without_watches(&project);
}

fn stays_correct_without_watches(project: &Project) {
    project.run(&[]).passes().executes(&NONE);
    shop::break_price(project);
    project.run(&[]).fails().executes(&shop::PRICE_AND_CART);
    shop::mend_price(project);
    add_nested_test(project);
    project.run(&[]).passes().executes(&["test_nested"]);
    break_nested_test(project, NESTED);
    project.run(&[]).fails().executes(&["test_nested"]);
    assert!(watcher_error(project).is_string(), "the status does not say that the watches ran out");
}
