//! Git work trees: their trust, the tools that they borrow, and a cargo target folder that they share.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::harness::{NONE, Packages, Project, Report, assert_contains, execute, shop};
use crate::rust::{PRICE, till};

fn is_trusted(project: &Project) -> bool {
    project.json(&["--no-daemon", "status"])["trusted"] == true
}

#[test]
fn trust_reaches_the_work_trees_that_git_knows_and_no_others() {
    let main = Project::empty();
    main.commit();
    let (tree, clone) = (main.work_tree("tree"), main.clone_as("clone"));
    let impostors = ["copied", "linked", "aimed", "common"].map(|name| main.sibling(name));
    impostors[0].write(".git", tree.read(".git"));
    symlink(tree.path(".git"), impostors[1].path(".git")).unwrap();
    impostors[2].write(".git", format!("gitdir: {}\n", main.path(".git").display()));
    impostors[3].write(".git/HEAD", "ref: refs/heads/main\n");
    impostors[3].write(".git/commondir", main.path(".git").to_str().unwrap());
    impostors[3].write(".git/gitdir", impostors[3].path(".git").to_str().unwrap());

    assert!(!is_trusted(&tree));
    assert_eq!(main.json(&["authorize-worktrees"])["trusted_roots"], json!([main.root, tree.root]));
    assert!(is_trusted(&tree) && is_trusted(&main.work_tree("later")));
    assert!(!impostors.iter().chain([&clone]).any(is_trusted));
    assert_contains(&impostors[0].error(&["authorize-worktrees"], "no_git"), "git worktree repair");

    assert_contains(&tree.tctx(&["unregister"]).exits(0).stdout, "authorize-worktrees --revoke");
    assert!(is_trusted(&tree));
    main.json(&["register"]);
    assert_eq!(tree.json(&["authorize-worktrees", "--revoke"])["trusted_roots"], json!([main.root]));
    assert_eq!(tree.json(&["status"])["trusted"], false);
}

#[test]
fn a_fresh_work_tree_borrows_the_environment_but_never_tests_the_main_trees_code() {
    let main = Project::new("shop");
    let Some(_) = Packages::create(&main) else { return };
    let main = main.warm();
    let nested = main.work_tree("project/.agents/one");
    assert!(nested.run(&[]).passes().executes(&NONE).journal.sessions.is_empty());
    shop::break_price(&nested);
    assert_eq!(nested.run(&[]).fails().failed(), shop::BROKEN_BY_PRICE);
    assert_eq!(main.run(&[]).passes().executes(&NONE).names(), shop::ALL);
    assert_eq!(main.json(&["status"])["files"], nested.json(&["status"])["files"]);

    // As an editable install does.
    let site = fs::read_dir(main.path(".venv/lib")).unwrap().next().unwrap().unwrap().path().join("site-packages");
    fs::write(site.join("shop.pth"), main.path("src").to_str().unwrap()).unwrap();
    main.run(&[]).passes();
    let beside = main.work_tree("beside");
    beside.run(&[]).passes().executes(&NONE);
    shop::break_price(&beside);
    assert_contains(&beside.error(&["run"], "missing_runner"), "would import the main tree's code");
    let passed_through = beside.tctx(&["pytest", "--setup-show"]);
    assert!(
        passed_through.code != Some(0) && passed_through.stderr.contains("the main tree's code"),
        "{passed_through}"
    );

    // An environment that the user has chosen is used, as plain pytest would, and every run says what is wrong with it.
    let mut beside = beside;
    beside.set_variable("VIRTUAL_ENV", main.path(".venv"));
    beside.replace("pyproject.toml", "pythonpath", "# pythonpath");
    for _ in 0..2 {
        let report = beside.run(&["tests/test_price.py"]).passes();
        assert_contains(&report["warnings"].to_string(), "does not test this work tree");
    }
}

#[test]
fn trees_that_share_a_target_folder_never_use_each_others_binaries() {
    let mut good = till();
    good.set_variable("CARGO_TARGET_DIR", good.outside("target"));
    good.append("Cargo.toml", "\n[lib]\ndoctest = false\n");
    good.commit();
    let bad = good.work_tree("bad");
    // Every source is older than every binary from here on, so cargo takes any binary for fresh.
    bad.replace("src/price.rs", "net * 2", "net * 3");
    good.run(&[]).passes();
    assert_eq!(bad.run(&[]).fails().failed(), [PRICE[0]]);

    let running = [&good, &bad].map(|tree| tree.start(&["run", "--json", "--no-cache"]));
    let [of_good, of_bad] = running.map(|run| Report::unchecked(run.finish().json()));
    assert_eq!((of_good.passes().failed().len(), of_bad.fails().failed().len()), (0, 1));

    // Plain cargo leaves no note of whose a binary is.
    good.append("src/lib.rs", "\n");
    execute(good.command("cargo").args(["test", "--no-run"])).exits(0);
    assert_eq!(bad.run(&[]).fails().failed(), [PRICE[0]]);
    let printed = execute(bad.command("cargo").args(["test", "--no-run"])).exits(0).stderr;
    assert!(!printed.contains("Compiling"), "{printed}");
    // The folder now holds the failing binary, which plain cargo would take for this tree's.
    good.tctx(&["cargo-test", "--lib", "--", "--nocapture"]).exits(0);
}
