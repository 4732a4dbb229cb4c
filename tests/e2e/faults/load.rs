//! Many clients, many files and many edits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use super::{Watched, size};
use crate::harness::{Editor, NONE, Report, shop};

#[test]
fn thirty_two_clients_while_files_change() {
    let project = Watched(shop!().warm());
    let (price, draft) = (project.path("src/shop/price.py"), project.outside("price.py"));
    for round in 0..size(1, 10) {
        // All versions of one round give the same verdicts, and the round before gave the opposite.
        let is_right = round % 2 == 1;
        let write = |version: usize| {
            let factor = if is_right { 2 } else { 3 };
            std::fs::write(&draft, format!("def total(net):\n    return net * {factor} + 0 * {version}\n")).unwrap();
            std::fs::rename(&draft, &price).unwrap();
        };
        write(0);
        let is_done = AtomicBool::new(false);
        let requests: [&[&str]; 4] = [&["run"], &["run", "--no-rerun-failed"], &["affected"], &["status"]];
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            scope.spawn(|| {
                for version in (1..size(10, 200)).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                    std::thread::sleep(Duration::from_millis(50));
                    write(version);
                }
            });
            let request = |number: usize| requests[number % size(4, 3)];
            let start = |number| (request(number)[0], project.start(&[request(number), &["--json"]].concat()));
            let clients: Vec<_> = (0..32).map(start).collect();
            let outcomes = clients.into_iter().map(|(command, client)| (command, client.finish())).collect();
            is_done.store(true, Ordering::Relaxed);
            outcomes
        });
        for (command, outcome) in outcomes {
            if command != "run" {
                outcome.exits(0);
                continue;
            }
            let report = Report::unchecked(outcome.exits(i32::from(!is_right)).json());
            assert_eq!(report.names(), shop::ALL);
            assert_eq!(report.failed(), if is_right { &NONE[..] } else { &shop::BROKEN_BY_PRICE });
        }
    }
    shop::rewrite_price(&project, 1000);
    project.run(&[]).passes().executes(&shop::PRICE_AND_CART);
    project.stop();
}

#[test]
fn a_branch_switch_of_thousands_of_files() {
    let (project, count) = (Watched(shop!()), size(200, 5000));
    let path = |folder: &str, number: usize| format!("src/{folder}/p{}/m{number}.py", number % 50);
    let last = count - 1;
    let test = format!("from bulk.p{}.m{last} import VALUE\ndef test_bulk():\n    assert VALUE == {last}\n", last % 50);
    project.write("tests/test_bulk.py", test);
    (0..count).for_each(|number| project.write(&path("bulk", number), format!("VALUE = {number}\n")));
    project.commit();
    project.git(&["checkout", "--quiet", "-b", "other"]);
    for number in 0..count {
        match number % 2 {
            0 => {
                project.delete(&path("bulk", number));
                project.write(&path("moved", number), format!("OTHER = {number}\n"));
            }
            _ => project.write(&path("bulk", number), format!("VALUE = -{number}\n")),
        }
    }
    project.write("tests/test_new.py", "def test_new():\n    pass\n");
    project.commit();

    assert_eq!(project.run(&[]).failed(), ["test_bulk"]);
    let (files, daemon) = (project.json(&["status"])["files"].as_u64().unwrap(), project.daemon());
    for round in 0..size(1, 5) {
        project.git(&["checkout", "--quiet", "main"]);
        project.run(&[]).passes().executes(if round == 0 { &["test_bulk"] } else { &NONE });
        assert_eq!(project.json(&["status"])["files"], files - 1);
        project.git(&["checkout", "--quiet", "other"]);
        assert_eq!(project.run(&["--no-rerun-failed"]).executes(&NONE).failed(), ["test_bulk"]);
        assert_eq!(project.json(&["status"])["files"], files);
    }
    assert_eq!(project.daemon(), daemon);
    project.stop();
}

#[test]
fn memory_stays_flat_over_thousands_of_edits() {
    const PRICE: &str = "src/shop/price.py";
    let (project, count) = (Watched(shop!().warm()), size(50, 10_000));
    let mut editor = Editor::connect(&project);
    editor.open("tests/test_price.py");
    editor.open(PRICE);
    let mut tenths = vec![Vec::new(); 10];
    for edit in 1..=count {
        let functions: String =
            (0..20).map(|number| format!("def f{number}_{edit}(a):\n    return a.b{edit}\n")).collect();
        let code = format!("def total(net):\n    return net * 2 + 0 * {edit}\n{functions}");
        editor.set_text(PRICE, &code);
        project.write(PRICE, &code);
        editor.saved(PRICE);
        if edit % 10 == 0 {
            project.write(&format!("src/shop/draft{edit}.py"), &code);
            let _ = std::fs::remove_file(project.path(&format!("src/shop/draft{}.py", edit - 10)));
        }
        editor.execute("tctx.status", json!([]));
        editor.lenses("tests/test_price.py");
        // The first run takes memory of its own, so it must come before the level that the last is compared with.
        if edit == 1 || edit % 50 == 0 {
            project.run(&[]).passes().executes(&shop::PRICE_AND_CART);
        }
        if edit % size(1, 23) == 0 {
            tenths[(edit - 1) * 10 / count].push(project.memory("RssAnon"));
        }
    }
    // One reading swings by megabytes with the work that is under way.
    tenths.iter_mut().for_each(|readings| readings.sort_unstable());
    let levels: Vec<u64> = tenths.iter().map(|readings| readings[readings.len() / 2]).collect();
    println!("median kB in each tenth of {count} edits: {levels:?}");
    // By then SQLite's cache and the allocator's arenas have filled.
    assert!(levels[9] < levels[2] + (4 << 10), "it has grown: {levels:?}");
    drop(editor);
    project.stop();
}
